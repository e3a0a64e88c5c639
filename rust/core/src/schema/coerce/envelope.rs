//! A tool call as the APIs and the chat templates write it: a name, and the arguments beside it.

use crate::schema::members::{self, Member};
use crate::schema::suggest::unstyled;
use crate::tape::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Name,
    Arguments,
    /// The tool's name, or an object with the name and the arguments.
    Function,
    Bookkeeping,
}

fn role_of(key: &[u8]) -> Option<Role> {
    Some(match &*unstyled(key)? {
        "name" | "tool" | "toolname" | "functionname" | "action" => Role::Name,
        "arguments" | "args" | "parameters" | "params" | "input" | "toolinput" | "actioninput" => {
            Role::Arguments
        }
        "function" | "functioncall" | "toolcall" | "tooluse" => Role::Function,
        "type" | "id" | "callid" | "toolcallid" | "tooluseid" | "index" => Role::Bookkeeping,
        _ => return None,
    })
}

/// Whether an envelope can have this key.
pub fn is_envelope_key(key: &[u8]) -> bool {
    role_of(key).is_some()
}

/// If `value` is a call and nothing more: the key of it under which the arguments are, and those.
pub fn arguments(value: Value<'_>) -> Option<Member<'_>> {
    match *essentials(value)? {
        [(Role::Function, (key, inner))] => Some((key, beside_name(&essentials(inner)?)?.1)),
        ref members => beside_name(members),
    }
}

/// The members of an object with their roles, but for the bookkeeping. Each must have a role.
fn essentials(value: Value<'_>) -> Option<Vec<(Role, Member<'_>)>> {
    let members = members::of(value)?.into_iter().map(|member| Some((role_of(member.0)?, member)));
    members.filter(|member| !matches!(member, Some((Role::Bookkeeping, _)))).collect()
}

fn beside_name<'t>(members: &[(Role, Member<'t>)]) -> Option<Member<'t>> {
    let (&[(Role::Name | Role::Function, (_, name)), (Role::Arguments, arguments)]
    | &[(Role::Arguments, arguments), (Role::Name | Role::Function, (_, name))]) = members
    else {
        return None;
    };
    name.as_string().and(Some(arguments))
}
