//! Objects as `json.loads` returns them: of duplicate keys, the last one counts.

use foldhash::HashMap;

use super::names::same_bytes;
use crate::memory::{Buffer, OutOfMemory};
use crate::tape::{Members, Value, View};

/// A key and its value.
pub type Member<'t> = (&'t [u8], Value<'t>);

/// The members that count, each key where it first appears.
pub fn distinct(members: Members<'_>) -> Vec<Member<'_>> {
    const MOST_SCANNED: usize = 16;
    let scan = members.len() <= MOST_SCANNED;
    let mut kept: Vec<Member<'_>> = Buffer::with_capacity(members.len()).0;
    let mut positions = HashMap::default();
    if !scan && positions.try_reserve(members.len()).is_err() {
        OutOfMemory.unwind();
    }
    for (key, value) in members {
        let position = if scan {
            kept.iter().position(|(known, _)| same_bytes(known, key)).unwrap_or(kept.len())
        } else {
            *positions.entry(key).or_insert(kept.len())
        };
        match kept.get_mut(position) {
            Some(member) => member.1 = value,
            None => kept.push((key, value)),
        }
    }
    kept
}

/// The members that count, if `value` is an object.
pub fn of(value: Value<'_>) -> Option<Vec<Member<'_>>> {
    match value.view() {
        View::Object(members) => Some(distinct(members)),
        _ => None,
    }
}

/// The value of `key`, if `value` is an object that has it.
pub fn get<'t>(value: Value<'t>, key: &[u8]) -> Option<Value<'t>> {
    let View::Object(members) = value.view() else { return None };
    members.filter(|(name, _)| same_bytes(name, key)).last().map(|(_, member)| member)
}

/// The key of the member whose value is `member`, as a value of its own.
pub fn key_of(member: Value<'_>) -> Value<'_> {
    member.tape().value(member.id() - 1)
}
