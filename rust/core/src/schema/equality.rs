//! Equality as JSON Schema has it: `1` is `1.0` but not `true`, and keys have no order.

use foldhash::HashMap;

use super::members;
use super::number::Number;
use crate::memory::{self, Buffer, OutOfMemory};
use crate::tape::{Elements, Tape, Value, View};

/// Bytes that are the same for equal values, and only for them.
pub fn canonical(value: Value<'_>) -> Vec<u8> {
    let (mut out, mut pending, mut next) = (Vec::new(), Buffer::new(), Some(value));
    while let Some(value) = next {
        match value.view() {
            View::Float(float) if float.fract() == 0.0 => match Number::exact_int(float) {
                Some(int) => push_head(&mut out, View::Int(int)),
                None => push_head(&mut out, View::BigInt(format!("{float:.0}").as_bytes())),
            },
            View::Array(elements) => {
                let first = pending.len();
                push_head(&mut out, View::Array(elements.clone()));
                pending.extend(elements);
                pending[first..].reverse();
            }
            View::Object(all) => {
                let mut kept = members::distinct(all);
                kept.sort_unstable_by_key(|&(key, _)| key);
                push_tagged(&mut out, b'{', kept.len() as u64);
                pending.extend(kept.iter().flat_map(|&(_, item)| [item, members::key_of(item)]));
            }
            scalar => push_head(&mut out, scalar),
        }
        next = pending.pop();
    }
    out
}

/// Bytes that are the same only for documents that are alike in every type and every order.
pub fn fingerprint(tape: &Tape) -> Vec<u8> {
    let mut out = Vec::with_capacity(tape.len() * 16);
    (0..tape.len()).for_each(|id| push_head(&mut out, tape.value(id).view()));
    out
}

/// Appends a scalar, or the kind and size of a container.
fn push_head(out: &mut Vec<u8>, view: View<'_>) {
    match view {
        View::Null => memory::push(out, b'n'),
        View::Bool(truth) => memory::push(out, if truth { b't' } else { b'f' }),
        View::Int(int) => push_tagged(out, b'i', int as u64),
        View::Float(float) => push_tagged(out, b'.', float.to_bits()),
        View::Array(elements) => push_tagged(out, b'[', elements.len() as u64),
        View::Object(members) => push_tagged(out, b'{', members.len() as u64),
        View::BigInt(bytes) | View::String(bytes) => {
            let tag = if matches!(view, View::String(_)) { b'"' } else { b'I' };
            push_tagged(out, tag, bytes.len() as u64);
            memory::reserve(out, bytes.len());
            out.extend_from_slice(bytes);
        }
    }
}

fn push_tagged(out: &mut Vec<u8>, tag: u8, word: u64) {
    memory::reserve(out, 9);
    out.push(tag);
    out.extend_from_slice(&word.to_le_bytes());
}

/// The indexes of the first element that repeats an earlier one: the earlier, then the later.
pub fn first_repeat(elements: Elements<'_>) -> Option<(usize, usize)> {
    const MOST_COMPARED_IN_PAIRS: usize = 12;
    if elements.len() <= MOST_COMPARED_IN_PAIRS
        && elements.clone().all(|element| element.as_string().is_some())
    {
        return elements.clone().enumerate().find_map(|(later, element)| {
            let mut before = elements.clone().take(later);
            Some((before.position(|other| other.as_string() == element.as_string())?, later))
        });
    }
    let mut seen = HashMap::default();
    if seen.try_reserve(elements.len()).is_err() {
        OutOfMemory.unwind();
    }
    elements
        .enumerate()
        .find_map(|(later, element)| Some((seen.insert(canonical(element), later)?, later)))
}
