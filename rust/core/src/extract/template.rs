//! Values that only show the form of an answer, such as `{"answer": "___"}`.

use crate::fix::Kind;
use crate::reading::Reading;
use crate::scan;
use crate::tape::{Value, View};
use crate::text::Unit;

const TYPE_NAMES: [&str; 8] =
    ["string", "str", "integer", "int", "number", "float", "boolean", "bool"];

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
        let mut has_placeholder = reading.kinds().contains(Kind::Placeholder);
        let mut has_blank = false;
        let holds_filled = any_scalar(reading, |key, scalar| {
            match scalar {
                _ if is_blank(&scalar) => has_blank = true,
                View::String(text) if is_placeholder(key, text) => has_placeholder = true,
                _ => return true,
            }
            false
        });
        match (holds_filled || !has_placeholder, has_blank) {
            (true, _) => Self::Filled,
            (_, true) => Self::Sketch,
            _ => Self::Bare,
        }
    }
}

/// Whether a value holds only names of types and blanks, as `{"name": "string", "age": 0}` does.
/// One blank alone is an ordinary answer.
pub(super) fn looks_like_form(reading: &Reading) -> bool {
    let mut weight = 0;
    let holds_other = any_scalar(reading, |_, scalar| {
        match scalar {
            _ if is_blank(&scalar) => weight += 1,
            View::String(text) if TYPE_NAMES.iter().any(|name| name.as_bytes() == text) => {
                weight += 2
            }
            _ => return true,
        }
        false
    });
    !holds_other && weight > 1
}

/// Whether `holds` is true of some scalar and its key, which is empty outside an object.
#[inline]
fn any_scalar(reading: &Reading, mut holds: impl FnMut(&[u8], View) -> bool) -> bool {
    let tape = &reading.tape;
    let mut visit = |key: &[u8], value: Value| match value.view() {
        View::Array(_) | View::Object(_) => false,
        scalar => holds(key, scalar),
    };
    (0..tape.len()).any(|node| match tape.value(node).view() {
        View::Array(mut items) => items.any(|item| visit(&[], item)),
        View::Object(mut members) => members.any(|(key, value)| visit(key, value)),
        _ => node == 0 && visit(&[], tape.root()),
    })
}

fn is_blank(scalar: &View) -> bool {
    matches!(scalar, View::Null | View::Int(0) | View::Float(0.0) | View::String([]))
}

/// Whether a string is `...`, `…`, `___`, `???`, `<some words>`, or its own key in brackets.
fn is_placeholder(key: &[u8], text: &[u8]) -> bool {
    match text {
        [sign @ (b'.' | b'_' | b'?'), _, _, ..] => text.iter().all(|byte| byte == sign),
        [b'<', first, inside @ .., b'>'] => {
            (first.is_ascii_alphabetic() || *first > 127)
                && !inside.iter().any(|byte| b"<>=\n".contains(byte))
                && inside.last() != Some(&b'/')
        }
        [b'[', inside @ .., b']']
        | [b'{', b'{', inside @ .., b'}', b'}']
        | [b'$', b'{', inside @ .., b'}']
        | [b'{', inside @ .., b'}'] => {
            let mut words = inside.split(|&byte| byte == b' ');
            inside
                .iter()
                .all(|byte| matches!(byte, b' ' | b'_' | b'A'..=b'Z' | b'a'..=b'z' | 128..))
                && !key.is_empty()
                && words.any(|word| word.eq_ignore_ascii_case(key))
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
        b'.' | b'_' | b'?' | b'<' | b'[' | b'{' | b'$' | b'"' | b'\'' | b'\\' => false,
        0..128 => true,
        _ => crate::text::code_point_at(text, at).is_some_and(|(code, _)| code != '…' as u32),
    }
}
