//! How values, types and counts appear in messages.

use super::members;
use super::strings::as_text;
use super::types::Types;
use crate::path::{push_printable, quoted};
use crate::tape::{Value, View};

/// The length after which a value shows no more of its parts.
const VALUE_WIDTH: usize = 60;
/// The same for a list of alternatives, which a model needs more of.
const LIST_WIDTH: usize = 400;

/// A value, shortened. Strings have single quotes; everything else is as in JSON.
pub fn shown(value: Value<'_>) -> String {
    let mut out = String::new();
    push_value(&mut out, value);
    out
}

/// Each level writes a bracket, so the width bounds the recursion.
fn push_value(out: &mut String, value: Value<'_>) {
    match value.view() {
        View::Null => out.push_str("null"),
        View::Bool(truth) => out.push_str(&truth.to_string()),
        View::Int(int) => out.push_str(&int.to_string()),
        View::BigInt(digits) => {
            out.push_str(&as_text(&digits[..digits.len().min(VALUE_WIDTH)]));
            out.push_str(if digits.len() > VALUE_WIDTH { "..." } else { "" });
        }
        View::Float(float) => out.push_str(&format!("{float:?}").replace("inf", "Infinity")),
        View::String(string) => out.push_str(&quoted(string)),
        View::Array(elements) => push_parts(out, ['[', ']'], elements.map(|part| (None, part))),
        View::Object(all) => {
            let kept = members::distinct(all).into_iter();
            push_parts(out, ['{', '}'], kept.map(|(key, part)| (Some(key), part)));
        }
    }
}

fn push_parts<'t>(
    out: &mut String,
    [open, close]: [char; 2],
    parts: impl Iterator<Item = (Option<&'t [u8]>, Value<'t>)>,
) {
    out.push(open);
    for (position, (key, part)) in parts.enumerate() {
        out.push_str(if position > 0 { ", " } else { "" });
        if out.len() >= VALUE_WIDTH {
            out.push_str("...");
            break;
        }
        if let Some(key) = key {
            out.push_str(&(quoted(key) + ": "));
        }
        push_value(out, part);
    }
    out.push(close);
}

/// Alternatives in brackets, with a count of those that there is no room for.
pub fn shown_list(mut all: impl ExactSizeIterator<Item = String>) -> String {
    let (mut parts, mut width) = (Vec::new(), 0);
    while let Some(part) = (width < LIST_WIDTH).then(|| all.next()).flatten() {
        width += part.len() + 2;
        parts.push(part);
    }
    parts.extend((all.len() > 0).then(|| format!("... and {} more", all.len())));
    format!("[{}]", parts.join(", "))
}

/// A pattern with its backslashes left single, as its author wrote it.
pub fn shown_pattern(source: &[u8]) -> String {
    let (text, mut out) = (as_text(source), String::from("'"));
    let mut characters = text.chars();
    characters.by_ref().take(LIST_WIDTH).for_each(|c| push_printable(&mut out, c.into()));
    out + if characters.next().is_some() { "...'" } else { "'" }
}

/// The names of types, such as `'string' or 'null'`.
pub fn shown_types(mut kinds: Types) -> String {
    let mut names = Vec::new();
    for (name, named) in Types::NAMED {
        let telling = if named == Types::NUMBER { Types::FRACTION } else { named };
        if kinds.meets(telling) {
            names.push(format!("'{name}'"));
            kinds = kinds.without(named);
        }
    }
    names.join(" or ")
}

/// `1 item`, `2 items`.
pub fn counted(count: usize, [one, many]: [&str; 2]) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
