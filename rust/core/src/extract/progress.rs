//! What a stream needs to know of a search that waits for more text.

use super::{Extractor, Place};
use crate::fix::Kind;
use crate::reading::Reading;
use crate::tape::View;
use crate::tolerant::Reader;

/// What the search has in hand, beside the best candidate so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Front {
    /// Nothing that is likely to be the answer.
    Prose,
    /// The first thing in a region, at this offset, which is too short yet to tell.
    Opening(usize),
    /// An object or array that is being read.
    Container,
    /// A value that counts only if nothing follows it.
    Filler,
}

impl Extractor {
    /// `wants_scalars` says that the schema asks for an array of scalars.
    pub(crate) fn front(&self, text: &[u8], wants_scalars: bool) -> Front {
        let is_first = !self.choice.has_value();
        match self.place {
            Place::Container { is_set_off } => {
                let may_win = is_set_off && !self.is_in_code() || !self.choice.stands_out();
                let is_likely = may_win && self.looks_like_json(is_set_off, wants_scalars);
                if is_likely { Front::Container } else { Front::Prose }
            }
            Place::Filler if is_first => Front::Filler,
            Place::RegionStart if is_first && !self.is_in_code() => {
                Front::Opening(crate::scan::skip_whitespace(text, self.pos))
            }
            Place::Prose if is_first && self.pos == self.region.0 => Front::Opening(self.pos),
            _ => Front::Prose,
        }
    }

    /// Whether the container so far is more than a citation, an interval or a placeholder.
    fn looks_like_json(&self, is_set_off: bool, wants_scalars: bool) -> bool {
        let Reading { tape, fixes, span, .. } = &self.reader.reading;
        if tape.is_empty() || span.start == self.region.0 {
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
        let from = match self.place {
            _ if self.position() == text.len() => return 0,
            Place::Container { .. } | Place::Filler => self.reader.rereads_from(),
            _ => self.pos,
        };
        // Rules look back over these, but not from inside a string.
        let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || b"`*,;".contains(byte);
        let gap = match self.reader.unfinished_string() {
            Some(_) => 0,
            None => text[..from].iter().rev().take_while(is_gap).count(),
        };
        text.len() - from + gap
    }
}
