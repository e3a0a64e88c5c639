//! The short cut for the commonest wrapping: one value on lines of its own, perhaps in a
//! fence, with plain sentences around it. It gives what the full search would, or nothing.

use super::surroundings::unseen_rival;
use super::{pieces, syntaxes};
use crate::fix::{Kind, Kinds, Span};
use crate::reply::divider::SIGNS;
use crate::reply::syntax::{leading_marker, trailing_marker};
use crate::scan;
use crate::source::Source;
use crate::text::Unit;

/// A bracket that starts its line, with nothing before it that the search would stop at.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lone {
    pub start: usize,
    /// Where the prose before it ends: at its fence, if it has one.
    lead: usize,
}

impl Lone {
    #[inline]
    pub fn in_text<U: Unit>(text: &[U]) -> Option<Self> {
        let source = Source::new(text, true);
        let lead = scan::find_any(text, 0, SIGNS);
        let fence = [b"```json\n".as_slice(), b"```\n"]
            .into_iter()
            .find(|fence| source.starts_with(lead, fence));
        let start = lead + fence.map_or(0, <[u8]>::len);
        let has_marker = || {
            let end = source.skip_back(lead, |byte| byte.is_ascii_whitespace());
            leading_marker(&source, 0).is_some() || trailing_marker(&source, end).is_some()
        };
        let is_lone = source.byte_before(lead) == b'\n'
            && matches!(source.byte(start), b'{' | b'[')
            && (lead == 0 || !has_marker());
        is_lone.then_some(Self { start, lead })
    }

    /// The kinds that the text around the `value` gives it, unless that text casts doubt on it.
    #[inline]
    pub fn surroundings<U: Unit>(self, text: &[U], value: &Span) -> Option<Kinds> {
        let (source, is_fenced) = (Source::new(text, true), self.start > self.lead);
        let is_closed = is_fenced && source.starts_with(value.end, b"\n```");
        let end = value.end + if is_closed { 4 } else { 0 };
        let next = scan::skip_whitespace(text, end);
        let has_more = next < text.len();
        let is_plain = || {
            source.byte(end) == b'\n'
                && source.byte(next).is_ascii_alphabetic()
                && scan::find_any(text, next, SIGNS) == text.len()
        };
        let has_prose = self.lead > 0 || has_more;
        let is_doubted = || match is_closed {
            _ if !has_prose => false,
            _ if [0..self.lead, next..text.len()]
                .into_iter()
                .any(|prose| unseen_rival(&source, prose, value).is_some()) =>
            {
                true
            }
            // A fence is all that touches the value.
            true => syntaxes::is_led_by_other_syntax(&source, value.start),
            false => {
                syntaxes::is_in_other_syntax(&source, value, is_fenced)
                    || syntaxes::is_argument(&source, value, 0, false)
                    || pieces::json_beside(&source, value).is_some()
            }
        };
        let kinds = [
            is_fenced.then_some(Kind::Fence),
            has_prose.then_some(Kind::Prose),
            has_more.then_some(Kind::AmidProse),
        ];
        ((!has_more || is_plain()) && !is_doubted()).then(|| kinds.into_iter().flatten().collect())
    }
}
