//! A tool call as the APIs and the chat templates write it: a name, and the arguments beside it.

use crate::schema::members::{self, Member};
use crate::tape::Value;
use crate::text::Unit;

/// What a key of an envelope holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EnvelopeKey {
    Name,
    Arguments,
    /// The tool's name, or an object with the name and the arguments.
    Function,
    Bookkeeping,
}

pub(crate) fn envelope_key<U: Unit>(key: &[U]) -> Option<EnvelopeKey> {
    let (mut letters, mut count) = ([0; "functionname".len()], 0);
    for letter in key.iter().map(|unit| unit.byte()).filter(|byte| !b"_- ".contains(byte)) {
        *letters.get_mut(count)? = letter.to_ascii_lowercase();
        count += 1;
    }
    Some(match &letters[..count] {
        b"name" | b"tool" | b"toolname" | b"functionname" | b"action" => EnvelopeKey::Name,
        b"arguments" | b"args" | b"parameters" | b"params" | b"input" | b"toolinput"
        | b"actioninput" => EnvelopeKey::Arguments,
        b"function" | b"functioncall" | b"toolcall" | b"tooluse" => EnvelopeKey::Function,
        b"type" | b"id" | b"callid" | b"toolcallid" | b"tooluseid" | b"index" => {
            EnvelopeKey::Bookkeeping
        }
        _ => return None,
    })
}

/// Whether an envelope can have this key.
pub fn is_envelope_key(key: &[u8]) -> bool {
    envelope_key(key).is_some()
}

/// If `value` is a call and nothing more: the key of it under which the arguments are, and those.
pub fn arguments(value: Value<'_>) -> Option<Member<'_>> {
    match *essentials(value)? {
        [(EnvelopeKey::Function, (key, inner))] => Some((key, beside_name(&essentials(inner)?)?.1)),
        ref members => beside_name(members),
    }
}

/// The members of an object with their roles, but for the bookkeeping. Each must have a role.
fn essentials(value: Value<'_>) -> Option<Vec<(EnvelopeKey, Member<'_>)>> {
    let members =
        members::of(value)?.into_iter().map(|member| Some((envelope_key(member.0)?, member)));
    members.filter(|member| !matches!(member, Some((EnvelopeKey::Bookkeeping, _)))).collect()
}

fn beside_name<'t>(members: &[(EnvelopeKey, Member<'t>)]) -> Option<Member<'t>> {
    let (&[
        (EnvelopeKey::Name | EnvelopeKey::Function, (_, name)),
        (EnvelopeKey::Arguments, arguments),
    ]
    | &[
        (EnvelopeKey::Arguments, arguments),
        (EnvelopeKey::Name | EnvelopeKey::Function, (_, name)),
    ]) = members
    else {
        return None;
    };
    name.as_string().and(Some(arguments))
}
