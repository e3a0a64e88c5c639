//! The one reader for damaged, cut and streaming text.
//!
//! It reads hopefully: each token is taken for what it seems, with no look ahead, so healthy data
//! is never touched. At a token that does not fit, it first *reconsiders* the last string or
//! number, which may have ended too early, and then mends the structure (see `recovery`).
//! It has an explicit stack and can stop anywhere with [`Halt::NeedMore`].

mod backslashes;
mod brackets;
mod comments;
mod escaped_quotes;
mod escapes;
mod habits;
mod keys;
mod latex;
mod layout;
pub(crate) mod lookahead;
mod numbers;
mod progress;
pub(crate) mod quotes;
mod recovery;
mod restart;
mod second_look;
mod string_end;
mod strings;
mod suspicion;
mod truncation;
mod words;

pub(crate) use comments::{comment_end, stands_for_items};
pub(crate) use habits::Habits;
pub use latex::Latex;
pub(crate) use suspicion::{may_be_backslash, suspicious_escape};

use crate::fix::{Fix, Kind, Span};
use crate::limits::{LIMITS, Limit};
use crate::reading::Reading;
use crate::scan;
use crate::source::{Halt, Source};
use crate::tape::{Container, Mark, NodeId};
use crate::text::Unit;
use latex::Evidence;
use quotes::Quote;
use strings::OpenString;

/// The character that starts a terminal's control sequence.
pub(crate) const ESCAPE: u8 = 0x1B;

/// What is kept of a value that the end of the text cuts through.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Partial {
    /// An unfinished string, but no number that touches the end.
    #[default]
    Strings,
    /// Neither.
    Complete,
    /// Both.
    All,
}

/// What the reader expects next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// The root, or the value after a colon.
    Value,
    /// An element, or the end of the array.
    Element,
    /// A key, or the end of the object.
    Key,
    Colon,
    /// A comma, or the end of the container.
    Separator,
    /// More of `Reader::string`.
    String,
    /// The root has ended, unless what follows shows otherwise.
    AfterRoot,
    #[default]
    Done,
}

/// A place that the reader can go back to.
#[derive(Debug, Clone, Copy, Default)]
struct Checkpoint {
    pos: usize,
    mark: Mark,
    fixes: usize,
    depth: usize,
}

/// An open container.
#[derive(Debug, Clone, Copy)]
struct Frame {
    container: Container,
    closer: u8,
    /// Opening braces inside it that opened nothing, whose closers are still to come.
    surplus: usize,
    /// Values begun in it.
    count: usize,
    start: Checkpoint,
}

impl Frame {
    fn node(&self) -> NodeId {
        self.start.mark.nodes
    }

    fn is_object(&self) -> bool {
        self.container == Container::Object
    }
}

/// The last string, number or literal. It may be read again until a value or a colon follows it.
#[derive(Debug, Clone, Copy)]
struct Scalar {
    start: Checkpoint,
    end: usize,
    quote: Option<Quote>,
    /// Whether its end was chosen with care already.
    settled: bool,
}

/// Reads one value. It can be used again, for another value or another text.
#[derive(Debug, Default)]
pub struct Reader {
    /// The value so far.
    pub reading: Reading,
    partial: Partial,
    latex: Latex,
    pos: usize,
    state: State,
    /// Frames beyond `depth` are closed, and stay so that they can be opened again.
    frames: Vec<Frame>,
    depth: usize,
    /// The comma that was the last token.
    comma: Option<Span>,
    last: Option<Scalar>,
    /// The start of the latest key.
    member: Checkpoint,
    /// The start of the latest key that a colon has followed, which is the key of `last`.
    passed_member: Checkpoint,
    string: OpenString,
    /// Whether an array has shown that this text writes `1,000` for a thousand.
    groups_digits: bool,
    is_headless: bool,
    /// Whether the finished reading has been checked for a restart and for doubtful brackets.
    is_reviewed: bool,
    /// Whether this reader serves another's review, and so looks for no restart itself.
    is_trial: bool,
    evidence: Evidence,
    reread: usize,
}

impl Reader {
    /// Prepares for a new text.
    pub fn reset(&mut self, partial: Partial, latex: Latex) {
        (self.partial, self.latex, self.reread) = (partial, latex, 0);
    }

    /// Prepares to read the value that starts at `start`.
    pub fn begin(&mut self, start: usize) {
        self.reading.clear();
        self.reading.span = start..start;
        (self.pos, self.state, self.depth) = (start, State::Value, 0);
        (self.comma, self.last) = (None, None);
        (self.groups_digits, self.is_headless, self.is_reviewed) = (false, false, false);
        self.evidence.clear();
    }

    /// Prepares to read a container whose opening bracket is missing before `start`.
    pub fn begin_headless(&mut self, container: Container, start: usize) -> Result<(), Halt> {
        self.begin(start);
        self.is_headless = true;
        self.note(Kind::MissingBracket, start..start);
        self.open(container, if container == Container::Object { b'}' } else { b']' }, start)
    }

    /// Reads on to the end of the value. The source must extend that of the last call.
    pub fn run<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        loop {
            match self.state {
                State::Done => {
                    self.attempt(|reader| reader.review(source))?;
                    return self.settle_latex(source);
                }
                State::String => self.continue_string(source)?,
                State::AfterRoot => self.attempt(|reader| reader.leave_root(source))?,
                _ => {
                    self.step(source)?;
                    self.pass_separator(source)?;
                }
            }
        }
    }

    /// Replaces the finished reading with a better one, where its fixes give cause to look.
    #[inline]
    fn review<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        if !self.is_reviewed {
            let kinds = self.reading.kinds();
            if self.is_trial || !self.end_at_restart(source, kinds)? {
                self.look_again(source, kinds)?;
            }
            self.name_escaped_quotes(source);
            self.is_reviewed = true;
        }
        Ok(())
    }

    /// A reader for a trial of the value at `start`, which draws on the same budget.
    fn reader_at(&self, start: usize) -> Self {
        let &Self { partial, latex, reread, .. } = self;
        let mut trial = Self { partial, latex, reread, is_trial: true, ..Self::default() };
        trial.begin(start);
        trial
    }

    /// Takes a trial's finished reading in place of its own.
    fn adopt(&mut self, trial: Self) {
        (self.reading, self.pos, self.evidence) = (trial.reading, trial.pos, trial.evidence);
        self.withdraw(0);
    }

    /// Saves the step for a colon or comma that touches the last token.
    #[inline(always)]
    fn pass_separator<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        match (self.state, scan::byte_at(source.text, self.pos)) {
            (State::Colon, b':') => self.punctuation(b':', self.pos + 1),
            (State::Separator, b',') => self.punctuation(b',', self.pos + 1),
            _ => Ok(false),
        }
    }

    /// How far the text has been consumed.
    pub fn position(&self) -> usize {
        self.pos
    }

    #[inline(always)]
    fn step<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let byte;
        (self.pos, byte) = scan::next_token(source.text, self.pos);
        if source.is_end(self.pos) {
            return self.reach_end(source);
        }
        let taken = match (self.state, byte) {
            (State::Value | State::Element | State::Key, b'"' | b'\'') => {
                self.begin_string(byte, source.ended);
                return self.continue_string(source);
            }
            (State::Value | State::Element, b'-' | b'0'..=b'9') => self.plain_number(source),
            (State::Value | State::Element, b't' | b'f' | b'n' | b'T' | b'F' | b'N') => {
                self.plain_literal(source)
            }
            (State::Key, b'a'..=b'z' | b'A'..=b'Z') => {
                self.word_key(source) || self.bare_key(source)?
            }
            _ => self.punctuation(byte, self.pos + 1)?,
        };
        if taken { Ok(()) } else { self.attempt(|reader| reader.recover(source)) }
    }

    /// Takes a bracket, comma or colon that ends at `next`, if it fits here.
    #[inline(always)]
    fn punctuation(&mut self, symbol: u8, next: usize) -> Result<bool, Halt> {
        match (self.state, symbol) {
            (State::Colon, b':') => self.pass_colon(next),
            (State::Separator, b',') => {
                self.comma = Some(self.pos..next);
                self.expect_member(next);
            }
            (State::Value | State::Element, b'{') => self.open(Container::Object, b'}', next)?,
            (State::Value | State::Element, b'[') => self.open(Container::Array, b']', next)?,
            (State::Separator | State::Element | State::Key, _) if symbol == self.top().closer => {
                self.close_at_bracket(next);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline(always)]
    fn pass_colon(&mut self, next: usize) {
        (self.pos, self.state, self.last) = (next, State::Value, None);
        self.passed_member = self.member;
    }

    #[inline(always)]
    fn expect_member(&mut self, next: usize) {
        self.pos = next;
        self.state = if self.top().is_object() { State::Key } else { State::Element };
    }

    #[inline(always)]
    fn top(&self) -> &Frame {
        &self.frames[self.depth - 1]
    }

    fn open_frames(&self) -> &[Frame] {
        &self.frames[..self.depth]
    }

    #[inline(always)]
    fn checkpoint(&self) -> Checkpoint {
        let Reading { tape, fixes, .. } = &self.reading;
        Checkpoint { pos: self.pos, mark: tape.mark(), fixes: fixes.len(), depth: self.depth }
    }

    /// Counts a value that starts here in its container.
    #[inline(always)]
    fn count_value(&mut self) {
        self.comma = None;
        if let Some(frame) = self.frames[..self.depth].last_mut() {
            frame.count += 1;
        }
    }

    #[inline(always)]
    fn locate_node(&mut self, span: Span) {
        self.reading.node_spans.push(span);
    }

    #[inline]
    fn open(&mut self, container: Container, closer: u8, next: usize) -> Result<(), Halt> {
        if self.depth == LIMITS.depth {
            return Err(Halt::Limit(Limit::Depth));
        }
        let frame = Frame { container, closer, surplus: 0, count: 0, start: self.checkpoint() };
        self.count_value();
        self.reading.tape.open(container);
        self.locate_node(self.pos..next);
        self.frames.truncate(self.depth);
        self.frames.push(frame);
        self.depth += 1;
        self.last = None;
        self.expect_member(next);
        Ok(())
    }

    /// Closes the innermost container, whose text ends at `end`.
    #[inline]
    fn close(&mut self, end: usize) {
        let (node, count) = (self.top().node(), self.top().count);
        self.reading.tape.close(node, count);
        if let Some(span) = self.reading.node_spans.get_mut(node) {
            span.end = end;
        }
        self.depth -= 1;
        self.comma = None;
        self.end_value(end);
    }

    #[inline(always)]
    fn end_value(&mut self, end: usize) {
        self.pos = end;
        self.state = if self.depth == 0 { State::AfterRoot } else { State::Separator };
    }

    /// Records the scalar that was just put on the tape.
    #[inline(always)]
    fn end_scalar(&mut self, scalar: Scalar) {
        self.count_value();
        self.locate_node(scalar.start.pos..scalar.end);
        self.last = Some(scalar);
        self.end_value(scalar.end);
    }

    fn finish(&mut self) {
        self.reading.span.end = self.pos;
        self.state = State::Done;
    }

    /// Records a fix to the value or key that comes next on the tape.
    #[inline(always)]
    fn note(&mut self, kind: Kind, span: Span) {
        self.reading.fixes.push(Fix::new(kind, span, self.reading.tape.len()));
    }

    /// Records a fix to the innermost container.
    #[inline]
    fn note_in_container(&mut self, kind: Kind, span: Span) {
        let node = self.open_frames().last().map_or(0, Frame::node);
        self.reading.fixes.push(Fix::new(kind, span, node));
    }

    /// Forgets all that was read since `checkpoint`. Counts are the caller's to put right.
    fn rewind(&mut self, checkpoint: Checkpoint) {
        while self.depth < checkpoint.depth {
            self.reopen();
        }
        self.withdraw(checkpoint.mark.nodes);
        self.reading.tape.rewind(checkpoint.mark);
        self.evidence.rewind(checkpoint.mark.nodes);
        self.reading.fixes.truncate(checkpoint.fixes);
        self.reading.node_spans.truncate(checkpoint.mark.nodes);
        (self.pos, self.depth) = (checkpoint.pos, checkpoint.depth);
        (self.comma, self.last) = (None, None);
    }

    /// Goes back to just before the value that began at `start`.
    fn unread_value(&mut self, start: Checkpoint) {
        self.rewind(start);
        (self.state, self.member) = (State::Value, self.passed_member);
        if let Some(frame) = self.frames[..self.depth].last_mut() {
            frame.count -= 1;
            if !frame.is_object() {
                self.state = State::Element;
            }
        }
    }

    /// Opens again the container that was closed last.
    fn reopen(&mut self) {
        let node = self.frames[self.depth].node();
        self.reading.tape.reopen(node);
        self.withdraw(node);
        self.depth += 1;
    }

    fn withdraw(&mut self, node: NodeId) {
        let withdrawn = &mut self.reading.withdrawn;
        *withdrawn = Some(withdrawn.map_or(node, |earlier| earlier.min(node)));
    }

    /// How many more units may be read that are not then consumed.
    pub(crate) fn rereads_left(&self) -> usize {
        let earned = LIMITS.rereads_per_unit.saturating_mul(self.pos);
        LIMITS.rereads_floor.saturating_add(earned).saturating_sub(self.reread)
    }

    /// Charges `units` that must be read again.
    pub(crate) fn charge(&mut self, units: usize) -> Result<(), Halt> {
        if units > self.rereads_left() {
            return Err(Halt::Limit(Limit::Rereading));
        }
        self.reread += units;
        Ok(())
    }
}
