//! A tape as a sink, and as the source for another sink.

use smallvec::SmallVec;

use super::{Container, Node, Tape, Value};
use crate::scan::{BLOCK, Block};
use crate::sink::{Flow, Sink};
use crate::text::{Run, Unit};
use crate::writer::{Style, Writer};

impl Tape {
    /// Appends ASCII in whole blocks, and returns where it starts.
    #[inline(always)]
    fn push_ascii<U: Unit>(&mut self, run: Run<'_, U>) -> u32 {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&run.block(0).bytes());
        if let Some(utf8) = U::as_utf8(run.units()).filter(|_| run.len() > 4 * BLOCK) {
            self.bytes.extend_from_slice(&utf8[BLOCK..]);
        } else {
            let mut offset = BLOCK;
            while offset < run.len() {
                self.bytes.extend_from_slice(&run.block(offset).bytes());
                offset += BLOCK;
            }
        }
        self.bytes.truncate(start + run.len());
        start as u32
    }

    /// [`Tape::extend_string`], and quicker. `ascii` is true only if all of the run is ASCII.
    #[inline(always)]
    pub(crate) fn extend_string_by<U: Unit>(&mut self, run: Run<'_, U>, ascii: bool) {
        if U::UTF8 || ascii {
            self.push_ascii(run);
        } else {
            self.extend_string(run.units());
        }
    }

    #[inline(always)]
    fn push_number<U: Unit>(&mut self, spelling: Run<'_, U>) -> u32 {
        let start = self.push_ascii(spelling);
        self.bytes.push(b' ');
        start
    }

    /// [`Tape::push_int`], and quicker.
    #[inline(always)]
    pub(crate) fn push_int_run<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) {
        let spelling = self.push_number(spelling);
        self.nodes.push(Node::Int { spelling, value });
    }

    /// [`Tape::push_float`], and quicker.
    #[inline(always)]
    pub(crate) fn push_float_run<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) {
        let spelling = self.push_number(spelling);
        self.nodes.push(Node::Float { spelling, value });
    }
}

impl Sink for Tape {
    type Open = u32;

    #[inline(always)]
    fn null(&mut self) -> Flow {
        self.push_null();
        Ok(())
    }

    #[inline(always)]
    fn bool(&mut self, value: bool) -> Flow {
        self.push_bool(value);
        Ok(())
    }

    #[inline(always)]
    fn int<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) -> Flow {
        self.push_int_run(value, spelling);
        Ok(())
    }

    #[inline(always)]
    fn float<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) -> Flow {
        self.push_float_run(value, spelling);
        Ok(())
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        self.push_big_int(digits);
        Ok(())
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        if U::UTF8 || ascii {
            let start = self.push_ascii(content);
            self.nodes.push(Node::String { start, len: content.len() as u32 });
        } else {
            self.push_string(content.units());
        }
        Ok(())
    }

    fn take_back(&mut self, _: bool) -> Flow {
        self.nodes.pop();
        Ok(())
    }

    #[inline(always)]
    fn begin(&mut self, container: Container) -> u32 {
        self.open(container) as u32
    }

    #[inline(always)]
    fn end(&mut self, _: Container, open: u32, count: usize) -> Flow {
        self.close(open as usize, count);
        Ok(())
    }
}

/// Whether more than a block of UTF-8 is all ASCII. The last block overlaps the one before it.
#[inline(always)]
fn is_long_ascii(utf8: &[u8]) -> bool {
    let last = Block::load(utf8, utf8.len() - BLOCK);
    let (blocks, _) = utf8.as_chunks::<BLOCK>();
    blocks.iter().fold(last, |largest, block| largest.max(Block::load(block, 0))).non_ascii() == 0
}

/// A container being replayed; none at the top.
#[derive(Clone, Copy, Default)]
struct Level<Open> {
    container: Option<Container>,
    open: Open,
    count: u32,
    left: u32,
}

impl Value<'_> {
    /// Appends the value as valid UTF-8, laid out as by `json.dumps(value, ensure_ascii=False)`.
    /// Numbers keep their spelling, duplicate keys stay, and surrogates are escaped.
    pub fn write_json(self, out: &mut Vec<u8>) {
        let mut writer = Writer::new(std::mem::take(out), Style::DEFAULT);
        let written = self.replay(&mut writer);
        debug_assert!(written.is_ok(), "a writer never stops");
        (*out, _) = writer.finish();
    }

    /// Hands the value to a sink, as the parser would. A container that is still open is empty.
    pub fn replay<S: Sink>(self, sink: &mut S) -> Flow {
        let Tape { nodes, bytes } = self.tape();
        let run = |start: u32, len: u32| Run::new(bytes, start as usize, (start + len) as usize);
        let is_ascii = |run: Run<'_, u8>| match run.len() {
            len @ ..=BLOCK => run.block(0).first(len).non_ascii() == 0,
            _ => is_long_ascii(run.units()),
        };
        let spelled = |start: u32| {
            if !S::READS_SPELLING {
                return Run::whole(&[]);
            }
            let start = start as usize;
            Run::new(bytes, start, crate::scan::find_any(bytes, start, [b' ']))
        };
        let mut outer = SmallVec::<[Level<S::Open>; 32]>::new();
        let mut level = Level { left: 1, ..Level::default() };
        let mut id = self.id();
        loop {
            while level.left == 0 {
                let Some(container) = level.container else { return Ok(()) };
                sink.end(container, level.open, level.count as usize)?;
                level = outer.pop().unwrap_or_default();
            }
            level.left -= 1;
            if level.container == Some(Container::Object) {
                let Node::String { start, len } = nodes[id] else {
                    unreachable!("a member starts with its key");
                };
                sink.key(run(start, len), is_ascii(run(start, len)))?;
                id += 1;
            }
            match nodes[id] {
                Node::Null => sink.null()?,
                Node::Bool(value) => sink.bool(value)?,
                Node::Int { spelling, value } => sink.int(value, spelled(spelling))?,
                Node::Float { spelling, value } => sink.float(value, spelled(spelling))?,
                Node::BigInt { start, len } => sink.big_int(run(start, len).units())?,
                Node::String { start, len } => {
                    sink.string(run(start, len), is_ascii(run(start, len)))?;
                }
                node @ (Node::Array { len, .. } | Node::Object { len, .. }) => {
                    let is_array = matches!(node, Node::Array { .. });
                    let container = if is_array { Container::Array } else { Container::Object };
                    outer.push(level);
                    let open = sink.begin(container);
                    level = Level { container: Some(container), open, count: len, left: len };
                }
            }
            id += 1;
        }
    }
}
