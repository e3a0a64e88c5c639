//! Wrong, missing and surplus brackets.
//!
//! Where several mends are possible, the one wins that agrees best with the next token and with
//! the closing brackets that are still to come.

use super::lookahead::{
    BRACKET_WINDOW, Closers, Continuity, closes_again_on_line, continuity, member_at, skip_blank,
    starts_quoted_member,
};
use super::{Frame, Reader, Scalar, State};
use crate::fix::Kind;
use crate::source::{Halt, Source};
use crate::tape::{Container, Value, View};
use crate::text::Unit;

/// What a closing bracket of the wrong kind can be.
#[derive(Clone, Copy)]
enum Mismatch {
    /// A slip for the right one.
    Wrong,
    /// The right one for the container at this depth, with those inside it left open.
    Early(usize),
    Surplus,
}

fn closers_of(frames: &[Frame]) -> impl Iterator<Item = u8> {
    frames.iter().rev().flat_map(|frame| std::iter::repeat_n(frame.closer, 1 + frame.surplus))
}

impl Reader {
    pub(super) fn closers_ahead<U: Unit>(
        &self,
        source: &Source<U>,
        at: usize,
        wanted: usize,
    ) -> Closers {
        Closers::ahead(source, at, wanted, BRACKET_WINDOW.min(self.rereads_left()))
    }

    /// Looks ahead for closers, waits until that is settled, and pays for it.
    pub(super) fn confirmed_closers<U: Unit>(
        &mut self,
        source: &Source<U>,
        at: usize,
        wanted: usize,
    ) -> Result<Closers, Halt> {
        let closers = self.closers_ahead(source, at, wanted);
        source.confirm()?;
        self.reread += closers.cost;
        Ok(closers)
    }

    /// Whether the document goes on after `at`, or what is there is prose after an open one.
    pub(super) fn goes_on<U: Unit>(&mut self, source: &Source<U>, at: usize) -> Result<bool, Halt> {
        let closers = self.confirmed_closers(source, at, 1)?;
        Ok(!closers.found.is_empty() || closers.gave_up || closers.passed_key)
    }

    /// Takes the bracket that the innermost container waits for, which ends at `next`.
    #[inline(always)]
    pub(super) fn close_at_bracket(&mut self, next: usize) {
        let &Frame { closer, count, surplus, start, .. } = self.top();
        if let Some(comma) = self.comma.take() {
            // The comma in `(5,)` is what makes it a tuple.
            if closer != b')' || count > 1 {
                self.note_in_container(Kind::TrailingComma, comma);
            }
        } else if closer == b')' && count == 1 {
            self.note_in_container(Kind::Parentheses, start.pos..next);
        }
        if surplus > 0 {
            self.frames[self.depth - 1].surplus -= 1;
            (self.pos, self.state, self.last) = (next, State::Separator, None);
        } else {
            self.close(next);
        }
    }

    /// Where the comma stands that was the last token, if one was.
    pub(super) fn comma_or(&self, at: usize) -> usize {
        self.comma.as_ref().map_or(at, |comma| comma.start)
    }

    pub(super) fn open_tuple(&mut self, next: usize) -> Result<(), Halt> {
        let start = self.pos;
        self.open(Container::Array, b')', next)?;
        self.note_in_container(Kind::Tuple, start..next);
        Ok(())
    }

    /// Closes the innermost container before `at`, where its bracket is missing.
    pub(super) fn close_without_bracket(&mut self, at: usize) {
        self.note_in_container(Kind::MissingBracket, at..at);
        self.close(at);
        self.last = None;
    }

    /// Goes on from a closing bracket, ending at `next`, that is not the one waited for.
    pub(super) fn mend_closer<U: Unit>(
        &mut self,
        source: &Source<U>,
        closer: u8,
        next: usize,
    ) -> Result<(), Halt> {
        let closers = self.confirmed_closers(source, next, self.depth + 1)?;
        let frames = self.open_frames();
        let early = frames.iter().rposition(|frame| frame.closer == closer).map(Mismatch::Early);
        let score = |mend: &Mismatch| {
            let left_open = match *mend {
                Mismatch::Wrong => &frames[..frames.len() - 1],
                Mismatch::Early(depth) => &frames[..depth],
                Mismatch::Surplus => frames,
            };
            (suits_next_token(source, left_open, next), closers.agreement(closers_of(left_open)))
        };
        // Two brackets in the wrong order are two slips.
        let is_swapped = matches!(frames, [outer @ .., parent, top]
            if parent.closer == closer
                && source.byte(source.skip_whitespace(next)) == top.closer
                && closers.found.iter().copied().skip(1).eq(closers_of(outer)));
        // Of equals the last wins.
        let mend = [Some(Mismatch::Surplus), early, Some(Mismatch::Wrong)]
            .into_iter()
            .flatten()
            .max_by_key(score)
            .filter(|_| !is_swapped);
        source.confirm()?;
        let at = self.pos;
        match mend {
            Some(Mismatch::Early(depth)) => {
                while self.depth > depth + 1 {
                    self.close_without_bracket(at);
                }
            }
            Some(Mismatch::Surplus) => {
                self.note_in_container(Kind::ExtraBracket, at..next);
                self.pos = next;
            }
            _ => {
                self.note_in_container(Kind::WrongBracket, at..next);
                self.close(next);
            }
        }
        self.last = None;
        Ok(())
    }

    /// Goes on from an opening bracket, ending at `next`, that stands where a key should.
    pub(super) fn mend_opener<U: Unit>(
        &mut self,
        source: &Source<U>,
        opener: u8,
        next: usize,
    ) -> Result<bool, Halt> {
        let at = self.pos;
        let &Frame { count, surplus, start, .. } = self.top();
        let is_first = count == 0 && surplus == 0;
        let is_doubled = |frame_start: usize| {
            source.byte(source.skip_whitespace(source.char(frame_start).1)) == b'{'
        };
        if opener == b'{' && is_first && is_doubled(start.pos) {
            self.note_in_container(Kind::DoubleBraces, start.pos..next);
        } else if self.depth > 1 && !self.frames[self.depth - 2].is_object() && count > 0 {
            self.close_without_bracket(self.comma_or(at));
            return Ok(true);
        } else if (is_first || is_doubled(start.pos)) && self.reread_as_other_container(source)? {
            // `{{...}, {...}}` is a list in braces.
            return Ok(true);
        } else if opener == b'{' && self.goes_on(source, at)? {
            self.note_in_container(Kind::ExtraBracket, at..next);
        } else {
            return Ok(false);
        }
        self.frames[self.depth - 1].surplus += 1;
        (self.pos, self.comma, self.last) = (next, None, None);
        Ok(true)
    }

    /// Reads the innermost container again: an object as an array, or an array as an object.
    pub(super) fn reread_as_other_container<U: Unit>(
        &mut self,
        source: &Source<U>,
    ) -> Result<bool, Halt> {
        let &Frame { container, closer, start, .. } = self.top();
        let (opener, next) = source.symbol(start.pos);
        let other = match (container, opener) {
            (Container::Object, b'{') => Container::Array,
            (Container::Array, b'[') => Container::Object,
            _ => return Ok(false),
        };
        self.charge(self.pos - start.pos)?;
        self.unread_value(start);
        self.open(other, closer, next)?;
        self.note_in_container(Kind::WrongBracket, start.pos..next);
        Ok(true)
    }

    /// Goes on from a colon after the string `key`, which was taken for a value.
    pub(super) fn mend_misplaced_key<U: Unit>(
        &mut self,
        source: &Source<U>,
        key: Scalar,
    ) -> Result<(), Halt> {
        let closers = self.confirmed_closers(source, self.pos, self.depth + 2)?;
        let (frames, top) = (self.open_frames(), *self.top());
        let outer = &frames[..frames.len() - 1];
        let unopened = closers.agreement(std::iter::once(b'}').chain(closers_of(frames)));
        let as_it_is = closers.agreement(closers_of(frames));
        let unclosed = outer
            .last()
            .filter(|parent| parent.is_object())
            .map(|_| closers.agreement(closers_of(outer)));
        let misopened =
            closers.agreement(std::iter::once(b'}').chain(closers_of(outer))).max(as_it_is);
        let at = key.start.pos;
        if top.is_object() && unopened <= as_it_is {
            self.unread_value(key.start);
            self.drop_key(Kind::MissingValue, at);
            self.state = State::Key;
            return Ok(());
        }
        if !top.is_object() {
            let best_other = unopened.max(if top.count == 1 { misopened } else { 0 });
            if unclosed.is_some_and(|unclosed| unclosed >= best_other) {
                self.unread_value(key.start);
                self.close_without_bracket(at);
                self.state = State::Key;
                return Ok(());
            }
            if top.count == 1 && misopened > unopened && self.reread_as_other_container(source)? {
                return Ok(());
            }
        }
        let continues_previous = !top.is_object() && self.previous_element_lacks(key);
        self.unread_value(key.start);
        if continues_previous {
            self.reopen();
            self.note_in_container(Kind::ExtraBracket, at..at);
            self.state = State::Key;
        } else {
            self.open(Container::Object, b'}', at)?;
            self.note_in_container(Kind::MissingBracket, at..at);
        }
        Ok(())
    }

    /// Whether an object without `key` is just before it, and so was closed too early.
    fn previous_element_lacks(&mut self, key: Scalar) -> bool {
        let (tape, node) = (&self.reading.tape, key.start.mark.nodes);
        let Some(previous) = self
            .frames
            .get(self.depth)
            .map(Frame::node)
            .filter(|&id| id > self.top().node() && id < node)
        else {
            return false;
        };
        let name = tape.value(node).as_string();
        match tape.value(previous).view() {
            View::Object(mut members)
                if tape.value(previous).end() == node && members.len() < self.rereads_left() =>
            {
                self.reread += members.len();
                members.all(|(other, _)| Some(other) != name)
            }
            _ => false,
        }
    }

    /// Ends the reading, unless what follows the root shows that it was closed too early.
    pub(super) fn leave_root<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let end = self.pos;
        let root = self.reading.tape.root().view();
        if !matches!(root, View::Object(_) | View::Array(_)) {
            self.finish();
            return Ok(());
        }
        let comma = source.skip_whitespace(end);
        let has_comma = source.byte(comma) == b',';
        if has_comma || source.byte(comma) == b'"' {
            let next = skip_blank(source, comma + usize::from(has_comma));
            let opener = source.byte(next);
            let is_in_list = opener == source.byte(self.reading.span.start);
            let goes_on = match root {
                View::Array(mut elements) => matches!(
                    (elements.next().map(Value::view), opener),
                    (Some(View::Object(_)), b'{') | (Some(View::Array(_)), b'[')
                ),
                _ => starts_quoted_member(source, next),
            };
            if goes_on || is_in_list {
                let closers = self.confirmed_closers(source, next, 1)?;
                if !goes_on && closers.found == b"]" && !self.is_headless {
                    return self.reread_as_element();
                }
                if goes_on && (closers.gave_up || closers.found == [self.frames[0].closer]) {
                    self.reopen();
                    self.note_in_container(Kind::ExtraBracket, source.char_before(end).1..end);
                    (self.state, self.last) = (State::Separator, None);
                    return Ok(());
                }
            }
        }
        let may_be_in_string =
            self.last.is_some_and(|last| last.quote.is_some()) && closes_again_on_line(source, end);
        source.confirm()?;
        if !(may_be_in_string && self.reconsider(source)?) {
            self.finish();
        }
        Ok(())
    }

    /// Reads the root again, as the first element of an array whose opening bracket is missing.
    fn reread_as_element(&mut self) -> Result<(), Halt> {
        let start = self.reading.span.start;
        self.charge(self.pos - start)?;
        self.begin_headless(Container::Array, start)?;
        self.withdraw(0);
        Ok(())
    }
}

/// Whether the text at `at` can follow a value inside `frames`.
fn suits_next_token<U: Unit>(source: &Source<U>, frames: &[Frame], at: usize) -> bool {
    let next = skip_blank(source, at);
    let is_key =
        source.byte(next) == b',' && member_at(source, skip_blank(source, next + 1)).is_some();
    match frames.last() {
        None => !b",]}".contains(&source.byte(next)),
        Some(top) if is_key => {
            top.is_object() || !starts_quoted_member(source, skip_blank(source, next + 1))
        }
        Some(_) => continuity(source, frames, at) >= Continuity::Cut,
    }
}
