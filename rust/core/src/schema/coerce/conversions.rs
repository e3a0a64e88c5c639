//! The conversion, if there is just one, that brings a value closer to a subschema.

use super::CoercionKind;
use crate::schema::fit::LEVELS;
use crate::schema::members;
use crate::schema::node::{Choices, Kinds, Node, NodeIndex};
use crate::schema::pattern::as_text;
use crate::schema::run::Run;
use crate::strict;
use crate::tape::{Tape, Value};

/// What to do with one value.
#[derive(Debug, Clone)]
pub struct Edit {
    pub kind: CoercionKind,
    /// What takes the place of a string. Empty for a lone item and for a wrapper.
    pub replacement: Tape,
}

impl Edit {
    fn of_structure(kind: CoercionKind) -> Self {
        Self { kind, replacement: Tape::default() }
    }
}

/// The one listed string that differs from `string` in letter case alone.
pub fn recased<'s>(string: &[u8], listed: impl IntoIterator<Item = &'s Choices>) -> Option<Edit> {
    let lower = as_text(string).to_lowercase();
    let names = listed.into_iter().flat_map(|choices| choices.strings.iter());
    let mut alike = names.filter(|name| as_text(name).to_lowercase() == lower);
    let name = alike.next().filter(|&first| first != string && alike.all(|name| name == first))?;
    let mut replacement = Tape::default();
    replacement.push_string(name);
    Some(Edit { kind: CoercionKind::EnumCase, replacement })
}

/// The number, boolean, array or object that a string spells.
fn decoded(string: &[u8]) -> Option<Edit> {
    let text = string.trim_ascii();
    let literal = [&b"true"[..], b"false"].into_iter().find(|one| one.eq_ignore_ascii_case(text));
    let mut replacement = Tape::default();
    strict::parse(literal.unwrap_or(text), &mut replacement).ok()?;
    let kind = match Kinds::of(replacement.root()) {
        Kinds::BOOLEAN => CoercionKind::Boolean,
        kind if kind.meets(Kinds::NUMBER) && !may_group_thousands(text) => CoercionKind::Number,
        kind if kind.meets(Kinds::CONTAINER) => CoercionKind::EncodedJson,
        _ => return None,
    };
    Some(Edit { kind, replacement })
}

/// `2.400` is 2400 in much of the world, and as a fraction it has no use for its last zero.
fn may_group_thousands(number: &[u8]) -> bool {
    let digits = number.strip_prefix(b"-").unwrap_or(number);
    matches!(digits, [b'1'..=b'9', lead @ .., b'.', _, b'0'..=b'9', b'0'] if lead.len() <= 2)
        && !digits.iter().any(u8::is_ascii_alphabetic)
}

/// A string may mean no items, as null does, or be a list of several.
fn may_not_be_one_item(string: &[u8]) -> bool {
    let text = string.trim_ascii();
    ["", "null", "none", "n/a"].iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
        || matches!(text, [b'[' | b'{', ..])
        || memchr::memchr3(b',', b';', b'\n', text).is_some()
}

impl Run<'_> {
    /// The conversion of `value`, which the node rejects. Two that both fit cancel each other.
    pub(super) fn conversion(&mut self, index: NodeIndex, value: Value<'_>) -> Option<Edit> {
        let other = match value.as_string() {
            Some(string) => self.string_conversion(index, string),
            None => {
                self.is_wrapper(index, value).then(|| Edit::of_structure(CoercionKind::Wrapper))
            }
        };
        match (other, self.is_lone_item(index, value)) {
            (None, true) => Some(Edit::of_structure(CoercionKind::LoneItem)),
            (other, false) => other,
            (Some(_), true) => None,
        }
    }

    fn string_conversion(&mut self, index: NodeIndex, string: &[u8]) -> Option<Edit> {
        let (family, admits) = (self.schema.family(&[index]), self.node(index).admits);
        self.spend(family.len());
        let listed = family.into_iter().flat_map(|node| &node.choices);
        recased(string, listed)
            .filter(|edit| self.passes_aside(index, edit.replacement.root()))
            .or_else(|| {
                // Where no string will do, a value of the right kind is closer even if it is invalid.
                decoded(string).filter(|edit| {
                    let value = edit.replacement.root();
                    (admits.meets(Kinds::of(value)) && !admits.meets(Kinds::STRING))
                        || self.passes_aside(index, value)
                        || (edit.kind == CoercionKind::EncodedJson
                            && self.is_lone_aside(index, value))
                })
            })
    }

    /// Whether decoded JSON is an object in the place of an array of such objects.
    fn is_lone_aside(&self, index: NodeIndex, value: Value<'_>) -> bool {
        let items = self.schema.element_schemas(&[index]);
        Kinds::of(value) == Kinds::OBJECT && self.schema.has_shape(&items, value, LEVELS)
    }

    /// Whether `value` is valid against the node, or an attempt that conversions may complete.
    fn is_attempt(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        self.passes(index, value)
            || match value.as_string() {
                Some(string) => self.string_conversion(index, string).is_some(),
                None => {
                    Kinds::of(value).meets(Kinds::CONTAINER)
                        && self.schema.has_shape(&[index], value, LEVELS)
                }
            }
    }

    fn is_lone_item(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        let (kind, admits) = (Kinds::of(value), self.node(index).admits);
        if !admits.meets(Kinds::ARRAY) || kind.meets(admits | Kinds::ARRAY | Kinds::NULL) {
            return false;
        }
        let items = self.schema.element_schemas(&[index]);
        if value.as_string().is_some_and(may_not_be_one_item) {
            let mut listed = self.schema.family(&items).into_iter().flat_map(|node| &node.choices);
            return listed.any(|choices| choices.contains(value));
        }
        let is_item = |&item: &NodeIndex| {
            // An object with none of an item's keys is no item, even where all keys are optional.
            self.is_attempt(item, value) && self.schema.has_shape(&[item], value, LEVELS)
        };
        items.is_empty() || items.iter().any(is_item)
    }

    fn is_wrapper(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        let Some(&[(key, inner)]) = members::of(value).as_deref() else { return false };
        let is_map =
            |node: &&Node| node.object.as_ref().is_some_and(|rules| rules.properties.is_empty());
        // In a map any key may be meant, so only content that is valid shows the key to be needless.
        if self.schema.names(&[index]).contains(key) || Kinds::of(inner) == Kinds::NULL {
            false
        } else if self.schema.family(&[index]).iter().any(is_map) {
            self.passes(index, inner)
        } else {
            self.is_attempt(index, inner)
        }
    }
}
