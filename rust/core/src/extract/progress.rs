//! What a stream needs to know of a search that waits for more text.

use super::candidate::Standing;
use super::{Extractor, State};
use crate::fix::Kind;
use crate::reading::Reading;
use crate::tape::View;
use crate::tolerant::Reader;

/// What the search has in hand, beside the best candidate so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum InHand {
    /// Nothing that is likely to be the answer.
    Prose,
    /// The first thing in a region, at this offset, which is too short yet to tell.
    Opening(usize),
    /// An object or array that is being read.
    Container,
    /// A value that counts only if nothing follows it.
    LoneValue,
}

impl Extractor {
    /// `wants_scalars` says that the schema asks for an array of scalars.
    pub(crate) fn in_hand(&self, text: &[u8], wants_scalars: bool) -> InHand {
        let (is_first, at) = (!self.choice.has_value(), self.position());
        let may_open = !self.is_in_code() && !self.divider.is_in_reasoning();
        match self.state {
            State::Container(standing) => {
                let is_set_off = standing != Standing::InSentence;
                let may_win = is_set_off && !self.is_in_code() || !self.choice.stands_out();
                let is_likely = may_win && self.looks_like_json(is_set_off, wants_scalars);
                if is_likely { InHand::Container } else { InHand::Prose }
            }
            State::LoneValue if is_first => InHand::LoneValue,
            State::TextStart | State::RegionStart if is_first && may_open => {
                InHand::Opening(crate::scan::skip_whitespace(text, at))
            }
            State::Prose | State::Bracket(_) if is_first && may_open && at == self.region.start => {
                InHand::Opening(at)
            }
            _ => InHand::Prose,
        }
    }

    /// Whether the container so far is more than a citation, an interval or a placeholder.
    fn looks_like_json(&self, is_set_off: bool, wants_scalars: bool) -> bool {
        let Reading { tape, fixes, span, .. } = &self.reader.reading;
        if tape.is_empty() || span.start == self.region.start {
            return !tape.is_empty();
        }
        let first = (tape.len() > 1).then(|| tape.value(1).view());
        match (tape.root().view(), first) {
            (View::Object(_), _) if is_set_off => true,
            (View::Object(_), first) => {
                first.is_some() && fixes.first().is_none_or(|fix| fix.kind != Kind::BareKey)
            }
            (_, Some(View::Array(_) | View::Object(_))) => true,
            (_, None) => is_set_off && self.reader.unfinished_string().is_some(),
            (_, Some(View::Int(_))) if tape.len() == 2 => wants_scalars,
            _ => is_set_off || wants_scalars,
        }
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.reader
    }

    pub(crate) fn reader_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }

    /// The best candidate so far, and where its first copy starts.
    pub(crate) fn held(&self) -> Option<(&Reading, usize)> {
        self.choice.has_value().then_some((&self.choice.best, self.choice.origin))
    }

    /// How much of `text` the next run may have to read again.
    pub(crate) fn units_in_doubt(&self, text: &[u8]) -> usize {
        let from = match self.state {
            _ if self.position() == text.len() => return 0,
            State::Container(_) | State::LoneValue => self.reader.rereads_from(),
            _ => self.position(),
        };
        // Rules look back over these, but not from inside a string.
        let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || b"`*,;>".contains(byte);
        let gap = match self.reader.unfinished_string() {
            Some(_) => 0,
            None => text[..from].iter().rev().take_while(is_gap).count(),
        };
        text.len() - from + gap
    }
}
