//! A number with commas between its thousands, which an array takes for several.

use crate::fix::Span;
use crate::source::Source;
use crate::text::Unit;

/// No quantity is written with more commas, and a row of a compact table often is.
const MOST_GROUPS: usize = 3;

#[inline]
fn is_between_digits<U: Unit>(source: &Source<U>, comma: usize) -> bool {
    source.byte(comma) == b','
        && source.byte(comma + 1).is_ascii_digit()
        && source.byte_before(comma).is_ascii_digit()
}

/// The number such as `1,200` that has its first comma at `comma`, if the layout sets it off as one
/// element: it starts a line, or a comma beside it has white space after it.
#[inline]
pub(super) fn split_number<U: Unit>(source: &Source<U>, comma: usize) -> Option<Span> {
    is_between_digits(source, comma).then(|| number_around(source, comma))?
}

fn number_around<U: Unit>(source: &Source<U>, comma: usize) -> Option<Span> {
    let digits_end = |at| source.skip(at, |byte| byte.is_ascii_digit());
    let mut end = comma;
    while is_between_digits(source, end) {
        if digits_end(end + 1) != end + 4 || end == comma + 4 * MOST_GROUPS {
            return None;
        }
        end += 4;
    }
    if source.byte(end) == b'.' {
        end = digits_end(end + 1);
    }
    let lead = source.skip_back(comma, |byte| byte.is_ascii_digit());
    let start = lead - usize::from(source.byte_before(lead) == b'-');
    let gap = source.skip_back(start, |byte| byte.is_ascii_whitespace());
    let is_set_off = match source.byte_before(gap) {
        b',' => gap < start,
        b'[' => {
            source.has_line_break(gap, start)
                || source.byte(end) == b',' && source.byte(end + 1).is_ascii_whitespace()
        }
        _ => false,
    };
    let is_whole = b",]/#".contains(&source.byte(source.skip_whitespace(end)))
        && !is_between_digits(source, end);
    (comma - lead <= 3 && source.byte(lead) != b'0' && is_set_off && is_whole).then_some(start..end)
}
