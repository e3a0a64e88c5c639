//! Whether a candidate in a reply is an attempt at what the schema asks for.

use foldhash::HashSet;

use super::compiled::Schema;
use super::members::{self, Member};
use super::node::{NodeIndex, Types};
use super::pattern::Budget;
use super::{equality, suggest};
use crate::tape::{Value, View};

/// How a candidate stands to a schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Valid, or a near miss.
    Rival,
    /// Something else: another kind of value, or an object with none of the schema's keys.
    OtherShape,
    /// The model repeating the schema, perhaps loosely.
    Echo,
}

/// The elements of an array, and the unknown keys of an object, that are looked at closely.
const SAMPLE: usize = 16;
/// The arrays inside one another that are looked into.
pub(super) const LEVELS: usize = 4;

/// The keywords that a model copies when it repeats a schema.
const ECHOED: [&str; 30] = [
    "$schema",
    "$id",
    "$ref",
    "$defs",
    "definitions",
    "title",
    "description",
    "default",
    "examples",
    "type",
    "enum",
    "const",
    "format",
    "pattern",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "prefixItems",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "anyOf",
    "oneOf",
    "allOf",
    "nullable",
];

impl Schema {
    /// How `value` stands to the schema. In doubt, and at a limit, it is a rival.
    pub fn fit(&self, value: Value<'_>, budget: &mut Budget) -> Fit {
        let is_valid = self.is_valid_within(value, budget).unwrap_or(true);
        if self.is_echo(value, is_valid) {
            Fit::Echo
        } else if is_valid || self.has_shape(&[self.root], value, LEVELS) {
            Fit::Rival
        } else {
            Fit::OtherShape
        }
    }

    /// Whether `value` repeats the schema and meets it too, as it can when no field is required.
    pub fn passes_as_echo(&self, value: Value<'_>, budget: &mut Budget) -> bool {
        members::get(value, b"properties").is_some()
            && self.is_valid_within(value, budget) == Ok(true)
            && self.is_echo(value, true)
    }

    /// Whether the schema asks for an array.
    pub fn wants_array(&self) -> bool {
        self.node(self.root).admits & Types::CONTAINER == Types::ARRAY
    }

    /// Whether the schema asks for an array that may hold scalars, so that `[1]` is no citation.
    pub fn wants_scalar_array(&self) -> bool {
        let admits = self.node(self.root).admits;
        let elements = self.element_schemas(&[self.root]);
        let takes_scalars = |&index: &NodeIndex| {
            self.node(index).admits.without(Types::CONTAINER | Types::NULL) != Types::NONE
        };
        admits.meets(Types::ARRAY)
            && if elements.is_empty() {
                admits != Types::ALL
            } else {
                elements.iter().any(takes_scalars)
            }
    }

    /// Whether `value` is of a kind that one of the nodes takes, and has a key that they name, if
    /// they name any. An array goes by its elements.
    pub(super) fn has_shape(&self, indexes: &[NodeIndex], value: Value<'_>, levels: usize) -> bool {
        let kind = Types::of(value);
        let near =
            if kind.meets(Types::CONTAINER) { kind } else { Types::ALL.without(Types::CONTAINER) };
        if !indexes.iter().any(|&index| self.node(index).admits.meets(near)) {
            return false;
        }
        match value.view() {
            View::Object(members) => {
                let names = self.names(indexes);
                let mut keys = members.map(|(key, _)| key);
                names.is_empty()
                    || keys.clone().any(|key| names.contains(key))
                    || keys
                        .by_ref()
                        .take(SAMPLE)
                        .any(|key| suggest::nearest(key, names.iter().copied()).is_some())
            }
            View::Array(elements) if levels > 0 && elements.len() > 0 => {
                let wanted = self.element_schemas(indexes);
                wanted.is_empty()
                    || elements
                        .take(SAMPLE)
                        .any(|element| self.has_shape(&wanted, element, levels - 1))
            }
            _ => true,
        }
    }

    fn is_echo(&self, value: Value<'_>, is_valid: bool) -> bool {
        let Some(members) = members::of(value).filter(|members| !members.is_empty()) else {
            return false;
        };
        let names = self.names(&[self.root]);
        let is_named = |&(key, _): &Member<'_>| names.contains(key);
        if is_valid && members.iter().any(is_named) {
            return false;
        }
        let source = self.source().root();
        let is_copy = value.end() - value.id() == source.end()
            && equality::canonical(value) == equality::canonical(source);
        // Only the content of `properties`: each field with its schema in the place of a value.
        let is_bare = members.iter().all(|member| is_named(member) && is_schema(member.1));
        // A schema that is valid here may be what was asked for, unless it speaks of our own keys.
        let is_loose = !is_valid && !members.iter().all(is_named) || !names.is_empty();
        is_copy
            || is_bare
            || (is_loose && is_schema(value) && self.restates(value, &names, is_valid))
    }

    /// Whether `echo`, which has the form of a schema, says what this schema says.
    fn restates(&self, echo: Value<'_>, names: &HashSet<&[u8]>, is_valid: bool) -> bool {
        if let Some(fields) = members::get(echo, b"properties").and_then(members::of) {
            // With values in the place of schemas, it is an answer in the wrong wrapping.
            let described = fields.iter().filter(|(_, field)| is_schema(*field)).count();
            let is_ours = fields.iter().any(|(key, _)| names.contains(key));
            return described * 2 > fields.len() && (is_ours || (!is_valid && names.is_empty()));
        }
        let same = |keyword: &[u8]| {
            let [ours, theirs] = [self.source().root(), echo].map(|one| members::get(one, keyword));
            ours.zip(theirs).is_some_and(|(ours, theirs)| {
                Types::of(ours) == Types::of(theirs) && ours.as_string() == theirs.as_string()
            })
        };
        let holds_schemas =
            members::get(echo, b"items").is_some_and(|items| Types::of(items) == Types::OBJECT);
        !is_valid
            && ((same(b"type") && holds_schemas)
                || [&b"$ref"[..], b"$defs", b"anyOf", b"oneOf", b"allOf"].into_iter().any(same))
    }
}

/// Whether `value` has the form of a schema: mostly keywords, and one that gives a type.
pub(super) fn is_schema(value: Value<'_>) -> bool {
    let Some(members) = members::of(value) else { return false };
    let is_type = |name: Value<'_>| name.as_string().and_then(Types::named).is_some();
    let gives_type = |&(keyword, value): &Member<'_>| match (keyword, value.view()) {
        (b"type", View::Array(mut names)) => names.any(is_type),
        (b"type", _) => is_type(value),
        (b"$ref", View::String(_)) | (b"properties", View::Object(_)) => true,
        (b"enum" | b"anyOf" | b"oneOf" | b"allOf", View::Array(_)) => true,
        _ => false,
    };
    let is_keyword = |key: &[u8]| ECHOED.iter().any(|keyword| keyword.as_bytes() == key);
    members.iter().any(gives_type)
        && members.iter().filter(|(key, _)| is_keyword(key)).count() * 2 > members.len()
}
