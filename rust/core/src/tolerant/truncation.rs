//! What is left of a value when the text ends inside it.

use std::cell::Cell;

use super::numbers::{Commas, LooseNumber, loose_number};
use super::{Latex, Partial, Reader, Scalar, State};
use crate::fix::{Fix, Kind};
use crate::reading::Reading;
use crate::source::{Halt, Source};
use crate::tape::Container;
use crate::text::Unit;

impl Reader {
    /// Lends `take` the reading from the item at `start` on, inside `open` containers that have
    /// nothing else in them.
    pub(super) fn last_item<U: Unit, R>(
        source: &Source<U>,
        (open, start): (&[Container], usize),
        partial: Partial,
        take: impl FnOnce(&Reading) -> Option<R>,
    ) -> Option<R> {
        /// The memory of a reader that has read a longer item is given back.
        const KEPT_UNITS: usize = 1 << 16;
        thread_local!(static KEPT: Cell<Option<Box<Reader>>> = const { Cell::new(None) });
        let mut reader = KEPT.try_with(Cell::take).ok().flatten().unwrap_or_default();
        reader.reset(partial, Latex::default());
        reader.begin(0);
        for &container in open {
            let closer = if container == Container::Object { b'}' } else { b']' };
            reader.open(container, closer, start).ok()?;
        }
        // What comes before is JSON, so it holds no second attempt and no lost bracket.
        reader.is_reviewed = true;
        let taken = reader.run(source).ok().and_then(|()| take(&reader.reading));
        if source.len() - start <= KEPT_UNITS {
            let _ = KEPT.try_with(|kept| kept.set(Some(reader)));
        }
        taken
    }

    /// The text has run out between tokens.
    #[cold]
    pub(super) fn reach_end<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        source.confirm()?;
        self.cut(source, source.len());
        Ok(())
    }

    /// The text has run out in a string: it was cut, or lacks its closing quote.
    #[cold]
    pub(super) fn reach_end_in_string<U: Unit>(&mut self, source: &Source<U>) -> Result<(), Halt> {
        if !source.ended {
            return Err(Halt::NeedMore);
        }
        let mended = if self.string.is_key {
            let end =
                source.skip_back(source.len(), |byte| byte.is_ascii_whitespace() || byte == b'`');
            let is_overrun = matches!(source.byte_before(end), b'}' | b']')
                || source.has_line_break(self.string.content, end);
            is_overrun && self.split_key(source, end)?
        } else {
            // Triple quotes are there to hold quotes, so none of those is the end, unless the
            // text ends as a value does.
            let end = source.skip_back(source.len(), |byte| b" \t\r\n`".contains(&byte));
            let quote = source.skip_back(end, |byte| b" \t\r\n]}".contains(&byte));
            let may_have_end = !self.string.is_triple
                || quote < end && matches!(source.byte_before(quote), b'"' | b'\'')
                || !source.has_line_break(self.string.content, end);
            may_have_end && self.careful_string(source, self.string.start, None)?
        };
        if !mended {
            self.cut_string(source);
        }
        Ok(())
    }

    /// Ends in the open string, whose content has been copied as far as it is whole.
    pub(super) fn cut_string<U: Unit>(&mut self, source: &Source<U>) {
        let (start, whole_to) = (self.string.start, self.pos);
        if self.string.is_key || self.partial == Partial::Complete {
            self.rewind(start);
            self.state = if self.string.is_key { State::Key } else { State::Value };
            self.cut(source, start.pos);
        } else {
            self.end_string(source, whole_to..whole_to, true);
            self.close_all(source, whole_to, Some(start.mark.nodes));
        }
    }

    /// Ends in a word, which starts with `number`.
    pub(super) fn cut_word<U: Unit>(&mut self, source: &Source<U>, number: Option<LooseNumber>) {
        let start = self.checkpoint();
        let is_unfinished_exponent =
            |at: usize| source.is_end(source.skip(at, |byte| b"eE+-".contains(&byte)));
        match number
            .filter(|number| self.partial == Partial::All && is_unfinished_exponent(number.end))
        {
            Some(number) => {
                self.push_loose_number(&number, start.pos..number.end);
                self.end_scalar(Scalar { start, end: number.end, quote: None, settled: true });
                self.close_all(source, number.end, Some(start.mark.nodes));
            }
            None => self.cut(source, start.pos),
        }
    }

    /// Takes the number that was just read as the root for one that the end of the text cut.
    pub(crate) fn cut_root_number<U: Unit>(&mut self, source: &Source<U>) {
        let start = self.reading.span.start;
        self.begin(start);
        self.cut_word(source, loose_number(source, start, Commas::BeforeZeros));
    }

    /// Ends here, dropping the text from `dropped` and a key that has no value.
    pub(super) fn cut<U: Unit>(&mut self, source: &Source<U>, mut dropped: usize) {
        let in_object = self.open_frames().last().is_some_and(|frame| frame.is_object());
        if in_object && matches!(self.state, State::Colon | State::Value) {
            dropped = self.member.pos;
            self.rewind(self.member);
        }
        self.close_all(source, dropped, None);
    }

    /// The fix names the innermost value that is unfinished.
    fn close_all<U: Unit>(&mut self, source: &Source<U>, dropped: usize, scalar: Option<usize>) {
        let node = scalar.or(self.open_frames().last().map(|frame| frame.node())).unwrap_or(0);
        self.reading.fixes.push(Fix::new(Kind::Truncated, dropped..source.len(), node));
        while self.depth > 0 {
            self.close(source.len());
        }
        self.pos = source.len();
        self.finish();
    }
}
