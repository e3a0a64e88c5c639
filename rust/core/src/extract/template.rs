//! Values that only show the form of an answer, such as `{"answer": "___"}`.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use crate::fix::{Kind, Kinds};
use crate::reading::Reading;
use crate::tape::{Value, View};
use crate::text::Unit;

/// The names of the types of strings, numbers and booleans.
const TYPE_NAMES: [&[&str]; 3] =
    [&["string", "str"], &["integer", "int", "number", "float"], &["boolean", "bool"]];

fn named_type(text: &[u8]) -> Option<usize> {
    TYPE_NAMES.iter().position(|names| names.iter().any(|name| name.as_bytes() == text))
}

/// What the scalars of a value are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    /// Placeholders only.
    Bare,
    /// Placeholders, beside `0`, `null` or `""`, which may be meant.
    Sketch,
    /// At least as many placeholders as other scalars that say something.
    Skeleton,
    Filled,
}

impl Content {
    pub(super) fn of(reading: &Reading) -> Self {
        let mut has_placeholder = reading.kinds().contains(Kind::Placeholder);
        let (mut has_blank, mut gaps, mut filled) = (false, 0, 0);
        any_scalar(reading, |key, scalar| {
            match scalar {
                _ if is_blank(&scalar) => has_blank = true,
                View::String(text) if is_placeholder(key, text) => {
                    has_placeholder = true;
                    // Beside real content, `<b>` is a tag, and `...` in a list is a token.
                    let is_tag = text[0] == b'<'
                        && (!text.contains(&b' ') || text.contains(&b'"'))
                        && text[1..text.len() - 1] != *key;
                    gaps += usize::from(!is_tag && !key.is_empty());
                }
                _ => filled += 1,
            }
            2 * filled > reading.tape.len()
        });
        match (filled, has_blank) {
            _ if !has_placeholder || filled > gaps => Self::Filled,
            (1.., _) => Self::Skeleton,
            (_, true) => Self::Sketch,
            _ => Self::Bare,
        }
    }
}

/// Whether a value with other text around it is mostly placeholders, but not only.
pub(crate) fn is_skeleton(reading: &Reading) -> bool {
    const AROUND: Kinds = Kinds::of(&[Kind::Fence, Kind::Prose, Kind::Reasoning, Kind::Tag]);
    reading.kinds().meets(AROUND) && Content::of(reading) == Content::Skeleton
}

/// A hash of the keys of an object of scalars and of their types: those that they have, or with
/// `as_named` those that they name.
pub(super) fn outline(reading: &Reading, as_named: bool) -> Option<u64> {
    let View::Object(members) = reading.tape.root().view() else { return None };
    let mut hasher = FixedState::default().build_hasher();
    for (key, value) in members {
        hasher.write(key);
        hasher.write_usize(match value.view() {
            View::String(text) if as_named => named_type(text)?,
            _ if as_named => return None,
            View::String(_) => 0,
            View::Int(_) | View::BigInt(_) | View::Float(_) => 1,
            View::Bool(_) => 2,
            _ => return None,
        });
    }
    Some(hasher.finish())
}

/// Whether a value holds only names of types and blanks, as `{"name": "string", "age": 0}` does.
/// One blank alone is an ordinary answer.
pub(super) fn looks_like_form(reading: &Reading) -> bool {
    let mut weight = 0;
    let holds_other = any_scalar(reading, |_, scalar| {
        match scalar {
            _ if is_blank(&scalar) => weight += 1,
            View::String(text) if named_type(text).is_some() => weight += 2,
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
        _ if !may_be_placeholder(text) => false,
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
            inside.iter().all(|&byte| is_in_words(byte))
                && !key.is_empty()
                && words.any(|word| word.eq_ignore_ascii_case(key))
        }
        _ => text == "…".as_bytes() || text == "……".as_bytes(),
    }
}

/// Whether a string starts and ends as a placeholder does.
#[inline(always)]
pub(crate) fn may_be_placeholder<U: Unit>(text: &[U]) -> bool {
    let (Some(first), Some(last)) = (text.first(), text.last()) else { return false };
    match first.byte() {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' => false,
        sign @ (b'.' | b'_' | b'?') => last.byte() == sign,
        b'<' => last.byte() == b'>',
        b'[' | b'{' | b'$' => b"]}".contains(&last.byte()) && has_only_words(text),
        _ => crate::text::code_point_at(text, 0).is_some_and(|(code, _)| code == '…' as u32),
    }
}

fn is_in_words(byte: u8) -> bool {
    matches!(byte, b' ' | b'_' | b'A'..=b'Z' | b'a'..=b'z' | 128..)
}

/// Whether there are words between its brackets, and nothing else.
#[inline(never)]
fn has_only_words<U: Unit>(text: &[U]) -> bool {
    let mut inside = text.iter().map(|unit| unit.byte()).filter(|byte| !b"[]{}$".contains(byte));
    inside.next().is_some_and(is_in_words) && inside.all(is_in_words)
}
