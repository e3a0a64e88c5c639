//! The short cut for the commonest wrapping: one value on lines of its own, perhaps in a
//! fence, with plain sentences around it. It gives what the full search would, or nothing.

use super::syntaxes;
use super::template::is_plainly_filled;
use crate::fix::{Kind, Kinds, Span};
use crate::reply::divider::SIGNS;
use crate::reply::markers::{leading_marker, trailing_marker};
use crate::scan;
use crate::sink::Sink;
use crate::source::Source;
use crate::strict::{self, Leniency};
use crate::text::Unit;
use crate::tolerant::may_hold_command;

/// Writes the text's one value to `sink`, and gives the kinds of its fixes and its span. On
/// `None`, what the sink holds is to be thrown away.
#[inline]
pub(crate) fn lone_value<U: Unit, S: Sink>(
    text: &[U],
    sink: &mut S,
    mut leniency: impl Leniency,
) -> Option<(Kinds, Span)> {
    let source = Source::new(text, true);
    // With nothing before it, a value has been tried as the whole text already.
    if matches!(source.byte(0), b'{' | b'[') {
        return None;
    }
    let sign = scan::find_any(text, 0, SIGNS);
    let starts_plainly = sign == 0 || source.byte(0).is_ascii_alphabetic();
    let fence = [b"```json\n".as_slice(), b"```\n"]
        .into_iter()
        .find(|fence| source.starts_with(sign, fence));
    let start = sign + fence.map_or(0, <[u8]>::len);
    // A key, a call, a member, other syntax or reasoning may lead to the value.
    let has_telling_lead = || {
        let end = source.skip_back(sign, |byte| byte.is_ascii_whitespace() || byte == b':');
        b"\"'(,".contains(&source.byte_before(end))
            || syntaxes::is_led_by_other_syntax(&source, start)
            || leading_marker(&source, 0).is_some()
            || trailing_marker(&source, end).is_some()
    };
    if !starts_plainly
        || source.byte_before(sign) != b'\n'
        || !matches!(source.byte(start), b'{' | b'[')
        || sign > 0 && has_telling_lead()
        || !is_plainly_filled(text, start)
        || may_hold_command(&text[start..])
    {
        return None;
    }
    let mut end = start + strict::parse_value_with(&text[start..], 0, sink, &mut leniency).ok()?;
    let span = start..end;
    if fence.is_some() && source.starts_with(end, b"\n```") {
        end += 4;
    }
    let next = scan::skip_whitespace(text, end);
    let has_more = next < text.len();
    let is_plain = || {
        source.byte(end) == b'\n'
            && source.byte(next).is_ascii_alphabetic()
            && scan::find_any(text, next, SIGNS) == text.len()
    };
    let kinds = [fence.map(|_| Kind::Fence), (sign > 0 || has_more).then_some(Kind::Prose)];
    let kinds = leniency.kinds() | kinds.into_iter().flatten().collect::<Kinds>();
    (!has_more || is_plain()).then_some((kinds, span))
}
