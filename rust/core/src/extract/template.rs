//! Values that only show the form of an answer, such as `{"answer": "___"}`.

use crate::fix::Kind;
use crate::reading::Reading;
use crate::scan;
use crate::tape::{Value, View};
use crate::text::Unit;

/// What the scalars of a value are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    /// Placeholders only.
    Bare,
    /// Placeholders, beside `0`, `null` or `""`, which may be meant.
    Sketch,
    Filled,
}

impl Content {
    pub(super) fn of(reading: &Reading) -> Self {
        let tape = &reading.tape;
        let mut has_placeholder = reading.kinds().contains(Kind::Placeholder);
        let mut has_blank = false;
        let mut is_filled = |value: Value| {
            match value.view() {
                View::Array(_) | View::Object(_) => {}
                View::Null | View::Int(0) | View::Float(0.0) | View::String([]) => has_blank = true,
                View::String(text) if is_placeholder(text) => has_placeholder = true,
                _ => return true,
            }
            false
        };
        let holds_filled = (0..tape.len()).any(|node| match tape.value(node).view() {
            View::Array(mut items) => items.any(&mut is_filled),
            View::Object(mut members) => members.any(|(_, value)| is_filled(value)),
            _ => node == 0 && is_filled(tape.root()),
        });
        match (holds_filled || !has_placeholder, has_blank) {
            (true, _) => Self::Filled,
            (_, true) => Self::Sketch,
            _ => Self::Bare,
        }
    }
}

/// Whether a string is `...`, `…`, `___` or `<some words>`.
fn is_placeholder(text: &[u8]) -> bool {
    match text {
        [sign @ (b'.' | b'_'), _, _, ..] => text.iter().all(|byte| byte == sign),
        [b'<', first, inside @ .., b'>'] => {
            (first.is_ascii_alphabetic() || *first > 127)
                && !inside.iter().any(|byte| b"<>=/\n".contains(byte))
        }
        _ => text == "…".as_bytes() || text == "……".as_bytes(),
    }
}

/// Whether the JSON at `at` soon shows a scalar that no template holds. It looks only at the first
/// character of each.
#[inline]
pub(super) fn is_plainly_filled<U: Unit>(text: &[U], mut at: usize) -> bool {
    let mut is_value = false;
    for _ in 0..64 {
        let byte;
        (at, byte) = scan::next_token(text, at);
        match byte {
            b'1'..=b'9' | b't' | b'f' if is_value => return true,
            b'"' | b'\'' if is_value && opens_words(text, at + 1) => return true,
            b'"' | b'\'' => at = scan::find_any(text, at + 1, [byte, b'\\']),
            _ => {}
        }
        if matches!(scan::byte_at(text, at), b'\\' | b'`' | b'/' | b'#' | 0) {
            break;
        }
        (at, is_value) = (at + 1, matches!(byte, b':' | b'['));
    }
    false
}

#[inline]
fn opens_words<U: Unit>(text: &[U], at: usize) -> bool {
    match scan::byte_at(text, at) {
        b'.' | b'_' | b'<' | b'"' | b'\'' | b'\\' => false,
        0..128 => true,
        _ => crate::text::code_point_at(text, at).is_some_and(|(code, _)| code != '…' as u32),
    }
}
