//! Reading a value with unbalanced brackets once more.
//!
//! A lost or surplus bracket often shows only far from where it belongs. The second reading
//! suspects every token, going by indentation and by the shape of rows, and is kept if it takes
//! no more guesses than the first.

use super::layout::{column, indentation};
use super::lookahead::{BRACKET_WINDOW, Closers, skip_blank};
use super::{Frame, Reader, State};
use crate::fix::{Grade, Kind, Kinds};
use crate::reading::Reading;
use crate::source::{Halt, Source};
use crate::tape::{Container, View};
use crate::text::Unit;

impl Reader {
    /// Replaces the finished reading with a wary one, if its brackets are in doubt.
    #[inline]
    pub(super) fn look_again<U: Unit>(
        &mut self,
        source: &Source<U>,
        kinds: Kinds,
    ) -> Result<(), Halt> {
        let is_in_doubt = has_doubtful_brackets(source, &self.reading, kinds);
        source.confirm()?;
        if is_in_doubt { self.compare_with_wary_reading(source) } else { Ok(()) }
    }

    #[cold]
    fn compare_with_wary_reading<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        let first = self.reading.span.clone();
        if first.len() > self.rereads_left() {
            return Ok(());
        }
        let mut wary = self.reader_at(first.start);
        if self.is_headless {
            wary.begin_headless(self.frames[0].container, first.start)?;
        }
        // The wary reading may need text beyond the end of the first. If that text has not come
        // yet, the reading is thrown away and made again from its start when there is more.
        let has_mended = match wary.run_warily(source) {
            Err(Halt::NeedMore) => return Err(Halt::NeedMore),
            outcome => outcome == Ok(true),
        };
        self.reread = wary.reread + (wary.pos - first.start);
        let is_better = has_mended
            && !wary.reading.kinds().contains(Kind::Truncated)
            && source.skip_whitespace(wary.pos) >= first.end
            && guesses(source, &wary.reading) <= guesses(source, &self.reading);
        source.confirm()?;
        if is_better {
            self.adopt(wary);
        }
        Ok(())
    }

    /// Says whether any suspicion was acted on.
    fn run_warily<U: Unit>(&mut self, source: &Source<U>) -> Result<bool, Halt> {
        let (mut mended, mut unsettled) = (None, 0);
        loop {
            match self.state {
                State::Done => return Ok(mended.is_some()),
                State::String => self.continue_string(source)?,
                State::AfterRoot => self.leave_root(source)?,
                _ => {
                    let at = crate::scan::skip_whitespace(source.text, self.pos);
                    if at >= unsettled && self.suspect_token(source, at)? {
                        mended = Some(at);
                        continue;
                    }
                    self.step(source)?;
                }
            }
            // A later rule may go back and undo a mend. Making that mend again would loop forever.
            if let Some(at) = mended.filter(|&at| self.pos > at) {
                unsettled = at + 1;
            }
        }
    }

    /// Puts a bracket before the token at `at`, or passes over it. Says whether it did.
    fn suspect_token<U: Unit>(&mut self, source: &Source<U>, at: usize) -> Result<bool, Halt> {
        if self.depth == 0 || source.is_end(at) || self.state == State::Colon {
            return Ok(false);
        }
        if self.state == State::Value {
            return self.open_lost_array(source, at);
        }
        if self.depth > 1 && (self.is_dedented(source, at) || self.starts_next_row(source, at)) {
            self.close_without_bracket(self.comma_or(self.pos));
        } else if source.byte(at) == self.top().closer && self.closes_too_early(source, at) {
            self.note_in_container(Kind::ExtraBracket, at..at + 1);
            (self.pos, self.state, self.last) = (at + 1, State::Separator, None);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Opens an array at `at`, if a `]` that nothing opens comes before the next key.
    fn open_lost_array<U: Unit>(&mut self, source: &Source<U>, at: usize) -> Result<bool, Halt> {
        let window = BRACKET_WINDOW.min(self.rereads_left());
        let closers =
            Closers::until(source, at, window, |seen| seen.passed_key || !seen.found.is_empty());
        self.reread += closers.cost;
        // After one value on its key's line, the bracket is as likely surplus.
        let is_table = source.byte(at) == b'['
            && matches!(source.byte(skip_blank(source, at + 1)), b'[' | b'{');
        let is_list = closers.passed_comma && !is_table || source.has_line_break(self.pos, at);
        let is_lost = closers.found == b"]" && is_list;
        if is_lost {
            self.open(Container::Array, b']', at)?;
            self.note_in_container(Kind::MissingBracket, at..at);
        }
        Ok(is_lost)
    }

    /// Whether the token at `at` starts a line that is indented as if the container had ended.
    fn is_dedented<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        let [.., parent, top] = self.open_frames() else { return false };
        let Some((indent, own)) = column(source, at).zip(indentation(source, top.start.pos)) else {
            return false;
        };
        let last_token = source.skip_back(at, |byte| byte.is_ascii_whitespace());
        let shows_nesting = indentation(source, last_token).is_some_and(|last| last > indent)
            || top.count > 0
                && indentation(source, parent.start.pos).is_some_and(|outer| outer < own);
        let is_closer = b"]})".contains(&source.byte(at));
        shows_nesting && (indent < own || indent == own && !is_closer)
    }

    /// Whether an array opens at `at` inside a row of scalars, as in `[[1, 2, [3, 4]]`.
    fn starts_next_row<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        let [.., parent, top] = self.open_frames() else { return false };
        source.byte(at) == b'['
            && !parent.is_object()
            && !top.is_object()
            && top.count > 0
            && !self.starts_with_container(top)
    }

    fn starts_with_container(&self, array: &Frame) -> bool {
        let first = self.reading.tape.value(array.node() + 1);
        matches!(first.view(), View::Array(_) | View::Object(_))
    }

    /// Whether what follows the closing bracket at `at` still belongs inside the container.
    fn closes_too_early<U: Unit>(&self, source: &Source<U>, at: usize) -> bool {
        let (top, after) = (self.top(), skip_blank(source, at + 1));
        let has_comma = source.byte(after) == b',';
        let next = if has_comma { skip_blank(source, after + 1) } else { after };
        let is_member = self.depth > 1 && self.frames[self.depth - 2].is_object();
        if is_member
            && has_comma
            && !top.is_object()
            && top.count > 0
            && b"[{".contains(&source.byte(next))
        {
            return self.starts_with_container(top);
        }
        let own = indentation(source, top.start.pos);
        let members = column(source, source.skip_whitespace(source.char(top.start.pos).1));
        let is_in_place = column(source, at) == own;
        let Some(indent) = column(source, next).filter(|_| own < members && !is_in_place) else {
            return false;
        };
        Some(indent) == if source.byte(next) == top.closer { own } else { members }
    }
}

#[inline]
fn has_doubtful_brackets<U: Unit>(source: &Source<U>, reading: &Reading, kinds: Kinds) -> bool {
    if kinds.contains(Kind::Truncated) {
        // A text that was cut does not end with a bracket right below the first line's start.
        let end = source.skip_back(source.len(), |byte| byte.is_ascii_whitespace());
        return matches!(source.byte_before(end), b'}' | b']')
            && column(source, end - 1).is_some()
            && column(source, end - 1) == indentation(source, reading.span.start)
            && matches!(source.byte(reading.span.start), b'{' | b'[');
    }
    let mends = Kinds::from(Kind::MissingBracket) | Kind::ExtraBracket | Kind::WrongBracket;
    !(kinds & mends).is_empty()
        || is_before_closer(source, reading)
            && matches!(source.byte(reading.span.start), b'{' | b'[')
}

fn is_before_closer<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    matches!(source.byte(source.skip_whitespace(reading.span.end)), b'}' | b']')
}

fn guesses<U: Unit>(source: &Source<U>, reading: &Reading) -> usize {
    // What backslashes mean is settled later, and says nothing of brackets.
    let is_guess = |kind: Kind| {
        kind.grade() >= Some(Grade::Guessed)
            && !matches!(kind, Kind::InvalidEscape | Kind::AmbiguousEscape)
    };
    reading.fixes.iter().filter(|fix| is_guess(fix.kind)).count()
        + usize::from(is_before_closer(source, reading))
}
