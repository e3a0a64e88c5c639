//! Validation while the text is parsed, with no tape, for the schemas that allow it.
//!
//! A screen only ever vouches for a value. When it stops, the value is nearly always invalid, but
//! the verdict is the tape's. It also stops at a duplicate key, at what may be an echo, and at a
//! pattern that draws on the budget, which the rows of a text share.

use super::compiled::Schema;
use super::gates::{CLOSED, Field, Gate, GateIndex, Gates, ROOT};
use super::node::{Keywords, NodeIndex, Types};
use super::pattern::Budget;
use super::run;
use crate::keys::OpenKeys;
use crate::scan::{self, BLOCK};
use crate::sink::{Flow, Sink, Stopped};
use crate::tape::{Container, Tape};
use crate::text::{Run, Unit};

/// A sink that passes one value on to another, and stops at the first sign that it is invalid.
pub struct Screen<'s, S> {
    sink: &'s mut S,
    schema: &'s Schema,
    gates: &'s [Gate],
    fields: &'s [Field],
    /// The gate of the value that comes next.
    next: &'s Gate,
    cursor: Cursor,
    budget: Budget,
    /// For the numbers and booleans that no gate settles.
    scalar: Tape,
    /// The keys that have no bit in [`Cursor::seen`].
    other_keys: OpenKeys,
    /// Whether it stops at a key that the schema passes over in silence.
    pub stops_at_stray_key: bool,
}

/// Where a screen is in the innermost container.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cursor {
    container: GateIndex,
    /// The gate of the value that comes next.
    next: GateIndex,
    /// The field after the last one that was seen.
    expected: u32,
    /// The bits of the keys that were seen, and the number of keys that have none.
    seen: u64,
    others: u32,
}

impl Schema {
    /// Puts a screen in front of `sink`, unless the schema has rules that need a tape.
    #[inline]
    pub fn screen<'s, S: Sink>(&'s self, sink: &'s mut S) -> Option<Screen<'s, S>> {
        let Gates { gates, fields } =
            self.gates.get_or_init(|| Gates::new(&self.nodes, self.root)).as_ref()?;
        Some(Screen {
            sink,
            schema: self,
            gates,
            fields,
            next: &gates[ROOT as usize],
            cursor: Cursor { container: CLOSED, next: ROOT, ..Cursor::default() },
            budget: Budget::default(),
            scalar: Tape::default(),
            other_keys: OpenKeys::default(),
            stops_at_stray_key: false,
        })
    }
}

#[inline(always)]
fn require(holds: bool) -> Flow {
    if holds { Ok(()) } else { Err(Stopped) }
}

impl<S: Sink> Screen<'_, S> {
    #[inline(always)]
    fn expect(&mut self, gate: GateIndex) {
        (self.cursor.next, self.next) = (gate, &self.gates[gate as usize]);
    }

    #[inline(always)]
    fn enter_field(&mut self, position: u32) {
        let field = &self.fields[position as usize];
        self.cursor.expected = position + 1;
        self.cursor.seen |= field.bit;
        self.expect(field.gate);
    }

    /// Takes a key that is long, out of the schema's order, or not named by it.
    #[inline(never)]
    fn find_field<U: Unit>(&mut self, key: Run<'_, U>, ascii: bool) -> Flow {
        let gate = &self.gates[self.cursor.container as usize];
        let rules = gate.object.and_then(|index| self.schema.node(index).object.as_deref());
        let expected = (self.cursor.expected - gate.fields) as usize;
        let position = rules.and_then(|rules| {
            scan::with_utf8(key, ascii, |key| rules.names.find_expecting(key, expected))
        });
        let lacks_bit = |position: usize| self.fields[gate.fields as usize + position].bit == 0;
        if !S::STOPS_AT_DUPLICATE && position.is_none_or(lacks_bit) {
            self.cursor.others += 1;
            self.other_keys.push(key, ascii);
        }
        let Some(position) = position else {
            self.expect(gate.additional);
            let is_stray =
                self.stops_at_stray_key && rules.is_some_and(|it| it.is_silent_about_others());
            let is_of_echo = key.units().iter().map(|unit| unit.byte()).eq(*b"properties");
            return require(!is_stray && !is_of_echo);
        };
        self.enter_field(gate.fields + position as u32);
        Ok(())
    }

    #[inline(never)]
    fn string_passes<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> bool {
        let Some(node) = self.next.string.map(|index| self.schema.node(index)) else {
            return false;
        };
        // The gate has settled the type, and leads only to nodes without logic.
        let Keywords { choices, string: rules, types: _, number: _, array: _, object: _, logic: _ } =
            node.keywords();
        scan::with_utf8(content, ascii, |string| {
            choices.iter().all(|choices| choices.strings.find(string).is_some())
                && rules.is_none_or(|rules| {
                    rules.judge(string, &mut self.budget, |_, _| Err(Stopped)).is_ok()
                        && self.budget.is_whole()
                })
        })
    }

    /// The verdict on the number or boolean that `write` puts on a tape.
    #[cold]
    #[inline(never)]
    fn scalar_passes(&mut self, judge: Option<NodeIndex>, write: impl FnOnce(&mut Tape)) -> bool {
        judge.is_some_and(|index| {
            self.scalar.clear();
            write(&mut self.scalar);
            let value = self.scalar.root();
            run::evaluate(self.schema, value, &mut self.budget, |run| run.passes(index, value))
                == Ok(true)
        })
    }
}

impl<S: Sink> Sink for Screen<'_, S> {
    type Open = (Cursor, S::Open);
    const STOPS_AT_DUPLICATE: bool = true;

    #[inline(always)]
    fn null(&mut self) -> Flow {
        require(self.next.accepts.meets(Types::NULL))?;
        self.sink.null()
    }

    #[inline(always)]
    fn bool(&mut self, value: bool) -> Flow {
        require(
            self.next.accepts.meets(Types::BOOLEAN)
                || self.scalar_passes(self.next.boolean, |tape| tape.push_bool(value)),
        )?;
        self.sink.bool(value)
    }

    #[inline(always)]
    fn int<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) -> Flow {
        let write = move |tape: &mut Tape| tape.push_int(value, spelling.units());
        require(
            self.next.sure_ints.contains(value)
                || self.next.accepts.meets(Types::INT)
                || self.scalar_passes(self.next.number, write),
        )?;
        self.sink.int(value, spelling)
    }

    #[inline(always)]
    fn float<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) -> Flow {
        let write = move |tape: &mut Tape| tape.push_float(value, spelling.units());
        require(
            self.next.sure_floats.contains(value)
                || self.next.accepts.meets(Types::FRACTION)
                || self.scalar_passes(self.next.number, write),
        )?;
        self.sink.float(value, spelling)
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        require(
            self.next.accepts.meets(Types::INT)
                || self.scalar_passes(self.next.number, |tape| tape.push_big_int(digits)),
        )?;
        self.sink.big_int(digits)
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        require(self.next.accepts.meets(Types::STRING) || self.string_passes(content, ascii))?;
        self.sink.string(content, ascii)
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        let field = &self.fields[self.cursor.expected as usize];
        if ascii
            && content.len() <= BLOCK
            && content.len() == field.len as usize
            && content.block(0).first(content.len()).bits() == field.name
        {
            self.enter_field(self.cursor.expected);
        } else {
            self.find_field(content, ascii)?;
        }
        self.sink.key(content, ascii)
    }

    /// A container of a kind that the gate forbids has no valid member, and cannot end.
    #[inline(always)]
    fn begin(&mut self, container: Container) -> Self::Open {
        let (outer, gate) = (self.cursor, self.next);
        self.cursor = Cursor {
            container: outer.next,
            expected: gate.fields,
            next: outer.next,
            ..Cursor::default()
        };
        self.expect(gate.items);
        (outer, self.sink.begin(container))
    }

    #[inline(always)]
    fn end(&mut self, container: Container, (outer, open): Self::Open, count: usize) -> Flow {
        let Cursor { seen, others, .. } = self.cursor;
        self.cursor = outer;
        self.expect(outer.next);
        require(match container {
            Container::Array => self.next.length.contains(count),
            Container::Object => {
                !seen & self.next.required_bits == 0
                    && (S::STOPS_AT_DUPLICATE
                        || (seen.count_ones() + others) as usize == count
                            && (others == 0 || !self.other_keys.pop_has_repeat(others as usize)))
            }
        })?;
        self.sink.end(container, open, count)
    }
}
