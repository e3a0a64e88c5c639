//! What a stream needs to know of a reader that waits for more text.

use super::numbers::{Commas, loose_number};
use super::{Reader, State};
use crate::scan::{self, Number};
use crate::source::{Halt, Source};
use crate::tape::Tape;

impl Reader {
    /// Applies a rule. If it has to wait for more text, what it charged is refunded, since it will
    /// be applied again.
    #[inline(always)]
    pub(super) fn attempt(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let reread = self.reread;
        rule(self).inspect_err(|_| self.reread = reread)
    }

    /// The earliest offset that the next run may read again, if the reader has stopped short.
    pub(crate) fn rereads_from(&self) -> usize {
        let doubted = self.last.filter(|last| !last.settled);
        match self.state {
            State::String | State::Value | State::Element => self.pos,
            State::Colon => self.member.pos,
            State::Key | State::Separator | State::AfterRoot => {
                doubted.map_or(self.pos, |last| last.start.pos)
            }
            State::Done => self.reading.span.start,
        }
    }

    /// Whether the value that the reader waits in starts like a number.
    pub(crate) fn is_in_number(&self, text: &[u8]) -> bool {
        matches!(self.state, State::Value | State::Element)
            && matches!(text[self.pos..], [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
    }

    /// Writes the number that `text` ends in to `tape`, which is empty, if it ends in one.
    pub(crate) fn unfinished_number(&self, text: &[u8], tape: &mut Tape) {
        if !matches!(self.state, State::Value | State::Element) {
            return;
        }
        let source = Source::new(text, true);
        let Some(number) = loose_number(&source, self.pos, Commas::BeforeZeros) else { return };
        if source.is_end(source.skip(number.end, |byte| b"eE+-".contains(&byte))) {
            let spelling = number.spelling.as_slice();
            match scan::number(spelling, 0) {
                Some((Number::Int(value), _)) => tape.push_int(value, spelling),
                Some((Number::Float(value), _)) => tape.push_float(value, spelling),
                Some((Number::BigInt, _)) => tape.push_big_int(spelling),
                None => {}
            }
        }
    }
}
