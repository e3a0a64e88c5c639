//! A quick look through JSON text for the places at which a rule about strings or numbers applies.
//!
//! It does not know where strings start, so it may suspect too much. The full search then decides.

use super::{markup, numbers};
use crate::scan;
use crate::source::Source;
use crate::text::Unit;
use crate::tolerant::may_be_backslash;

/// False only if the escapes of `text` mean what JSON says, and neither they nor its tags and
/// commas give a warning.
#[inline]
pub(crate) fn has_marks<U: Unit>(text: &[U]) -> bool {
    let source = Source::new(text, true);
    scan::any_mark(text, |at| match text[at].byte() {
        b'<' => markup::may_be_markup(&source, at + 1).into(),
        b',' if numbers::split_number(&source, at).is_some() => scan::Visit::Found,
        b',' => scan::Visit::SkipTo(scan::numbers_end(text, at)),
        _ if source.starts_with_any_case(at, b"\\u003c") => {
            markup::may_be_markup(&source, at + 6).into()
        }
        _ => may_be_backslash(text, at).into(),
    })
}
