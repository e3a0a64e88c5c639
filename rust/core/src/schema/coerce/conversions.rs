//! The conversion, if there is just one, that brings a value closer to a subschema.

use foldhash::HashMap;

use super::edit::{Change, Edit};
use super::envelope;
use crate::fix::{self, Kind};
use crate::schema::fit::LEVELS;
use crate::schema::members;
use crate::schema::node::{Choices, Node, NodeIndex, ObjectRules, Types};
use crate::schema::run::Run;
use crate::schema::strings::as_text;
use crate::schema::suggest::unstyled;
use crate::strict;
use crate::tape::{NodeId, Tape, Value, View};

/// Finds conversions of the kinds that were chosen.
pub struct Converter<'r, 's> {
    pub run: &'r mut Run<'s>,
    pub chosen: fix::Kinds,
}

/// The number, boolean, array or object that a string spells.
fn decoded(string: &[u8]) -> Option<(Kind, Tape)> {
    let text = string.trim_ascii();
    let literal = [&b"true"[..], b"false"].into_iter().find(|one| one.eq_ignore_ascii_case(text));
    let mut tape = Tape::default();
    strict::parse(literal.unwrap_or(text), &mut tape).ok()?;
    let kind = match Types::of(tape.root()) {
        Types::BOOLEAN => Kind::CoercedBoolean,
        kind if kind.meets(Types::NUMBER)
            && !may_group_thousands(text)
            && !is_rounded(tape.root(), text) =>
        {
            Kind::CoercedNumber
        }
        kind if kind.meets(Types::CONTAINER) => Kind::CoercedJson,
        _ => return None,
    };
    Some((kind, tape))
}

fn string_tape(string: &[u8]) -> Tape {
    let mut tape = Tape::default();
    tape.push_string(string);
    tape
}

/// `2.400` is 2400 in much of the world, and as a fraction it has no use for its last zero.
fn may_group_thousands(number: &[u8]) -> bool {
    let digits = number.strip_prefix(b"-").unwrap_or(number);
    matches!(digits, [b'1'..=b'9', lead @ .., b'.', _, b'0'..=b'9', b'0'] if lead.len() <= 2)
        && !digits.iter().any(u8::is_ascii_alphabetic)
}

/// Whether a float has lost digits of its spelling.
fn is_rounded(number: Value<'_>, spelling: &[u8]) -> bool {
    let View::Float(float) = number.view() else { return false };
    let digits = |number: &[u8]| {
        let mantissa = number.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
        let all =
            String::from_iter(mantissa.filter(|it| it.is_ascii_digit()).map(|&it| char::from(it)));
        all.trim_matches('0').to_owned()
    };
    digits(spelling) != digits(format!("{float:e}").as_bytes())
}

/// A string may mean no items, as null does, or be a list of several.
fn may_not_be_one_item(string: &[u8]) -> bool {
    let text = string.trim_ascii();
    ["", "null", "none", "n/a"].iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
        || matches!(text, [b'[' | b'{', ..])
        || memchr::memchr3(b',', b';', b'\n', text).is_some()
}

impl<'s> Converter<'_, 's> {
    /// The edits that convert `value`, which the node rejects. Two conversions that both fit cancel
    /// each other, but an envelope is told by its own keys, and so has no rival.
    pub fn conversion(&mut self, index: NodeIndex, value: Value<'_>) -> Vec<(NodeId, Edit)> {
        if let Some(edit) = self.envelope(index, value) {
            return vec![(value.id(), edit)];
        }
        let whole = [
            value.as_string().and_then(|string| self.string_conversion(index, string)),
            self.chosen_edit(Kind::CoercedNull, |this| this.spelled_null(index, value)),
            self.chosen_edit(Kind::CoercedWrapper, |this| this.wrapper(index, value)),
            self.chosen_edit(Kind::CoercedBareArray, |this| this.bare_array(index, value)),
            self.chosen_edit(Kind::CoercedArray, |this| {
                this.is_lone_item(index, value).then_some(Change::PutInArray)
            }),
        ];
        let (mut whole, renamed) = (whole.into_iter().flatten(), self.renamed_keys(index, value));
        match (whole.next(), whole.next()) {
            (None, _) => renamed,
            (Some(edit), None) if renamed.is_empty() => vec![(value.id(), edit)],
            _ => Vec::new(),
        }
    }

    /// Whether `value` is an envelope or a bare array, and that conversion is chosen.
    pub fn changes_shape(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        self.envelope(index, value).is_some()
            || self.chosen.contains(Kind::CoercedBareArray)
                && self.bare_array(index, value).is_some()
    }

    /// The edit that takes off a call or a wrapper, which a type would ignore with all inside it.
    pub fn uncovering(&mut self, index: NodeIndex, value: Value<'_>) -> Option<Edit> {
        self.envelope(index, value)
            .or_else(|| self.chosen_edit(Kind::CoercedWrapper, |this| this.wrapper(index, value)))
            .filter(|edit| match edit.change {
                Change::Unwrap(inner) if edit.kind == Kind::CoercedWrapper => {
                    self.run.schema.has_shape(&[index], value.tape().value(inner), LEVELS)
                }
                _ => true,
            })
    }

    /// The edit that takes the arguments out of a call.
    fn envelope(&mut self, index: NodeIndex, value: Value<'_>) -> Option<Edit> {
        self.chosen_edit(Kind::CoercedEnvelope, |this| {
            let (key, arguments) = envelope::arguments(value)?;
            if this.run.schema.names_key(index, key) {
                return None;
            }
            let Some(encoded) = arguments.as_string() else {
                return this
                    .are_arguments(index, arguments)
                    .then_some(Change::Unwrap(arguments.id()));
            };
            let (_, tape) = decoded(encoded)?;
            this.are_arguments(index, tape.root()).then_some(Change::Replace(tape))
        })
    }

    /// The edit that leaves out an optional member whose value is a null that it does not allow.
    pub fn dropped_null(
        &mut self,
        rules: &ObjectRules,
        key: &[u8],
        member: Value<'_>,
    ) -> Option<Edit> {
        self.chosen_edit(Kind::CoercedNull, |this| {
            let index = rules.optional(key).filter(|_| Types::of(member) == Types::NULL)?;
            (!this.run.passes(index, member)).then_some(Change::Drop)
        })
    }

    /// The edit to the one listed string that differs from `string` in letter case alone.
    pub fn recased(
        &mut self,
        string: &[u8],
        lists: impl IntoIterator<Item = &'s Choices>,
    ) -> Option<Edit> {
        self.chosen_edit(Kind::CoercedCase, |_| {
            let lower = as_text(string).to_lowercase();
            let names = lists.into_iter().flat_map(|choices| choices.strings.iter());
            let mut alike = names.filter(|name| as_text(name).to_lowercase() == lower);
            let name =
                alike.next().filter(|&first| first != string && alike.all(|name| name == first))?;
            Some(Change::Replace(string_tape(name)))
        })
    }

    fn chosen_edit(
        &mut self,
        kind: Kind,
        find: impl FnOnce(&mut Self) -> Option<Change>,
    ) -> Option<Edit> {
        let change = self.chosen.contains(kind).then(|| find(self))??;
        Some(Edit { kind, change })
    }

    fn string_conversion(&mut self, index: NodeIndex, string: &[u8]) -> Option<Edit> {
        let (family, admits) = (self.run.schema.family(&[index]), self.run.node(index).admits);
        self.run.spend(family.len());
        if let Some(edit) = self.recased(string, family.into_iter().flat_map(|node| &node.choices))
            && let Change::Replace(tape) = &edit.change
            && self.run.passes_aside(index, tape.root())
        {
            return Some(edit);
        }
        let (kind, tape) = decoded(string)?;
        self.chosen_edit(kind, |this| {
            // Where no string will do, a value of the right kind is closer even if it is invalid.
            let is_closer = (admits.meets(Types::of(tape.root())) && !admits.meets(Types::STRING))
                || this.run.passes_aside(index, tape.root())
                || this.is_lone_aside(index, tape.root());
            is_closer.then_some(Change::Replace(tape))
        })
    }

    fn spelled_null(&mut self, index: NodeIndex, value: Value<'_>) -> Option<Change> {
        value.as_string().filter(|string| string.eq_ignore_ascii_case(b"null"))?;
        let mut null = Tape::default();
        null.push_null();
        self.run.passes_aside(index, null.root()).then_some(Change::Replace(null))
    }

    /// Whether decoded JSON is an object in the place of an array of such objects.
    fn is_lone_aside(&self, index: NodeIndex, value: Value<'_>) -> bool {
        let items = self.run.schema.element_schemas(&[index]);
        Types::of(value) == Types::OBJECT && self.run.schema.has_shape(&items, value, LEVELS)
    }

    /// Whether `value` is valid against the node, or an attempt that conversions may complete.
    fn is_attempt(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        self.run.passes(index, value)
            || match value.as_string() {
                Some(string) => self.string_conversion(index, string).is_some(),
                None => {
                    Types::of(value).meets(Types::CONTAINER)
                        && self.run.schema.has_shape(&[index], value, LEVELS)
                }
            }
    }

    fn are_arguments(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        let View::Object(members) = value.view() else { return false };
        // Arguments with none of the schema's keys are another tool's, even if they are valid.
        self.run.schema.has_shape(&[index], value, LEVELS)
            || members.len() == 0 && self.run.passes_aside(index, value)
    }

    fn is_lone_item(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        let (kind, admits) = (Types::of(value), self.run.node(index).admits);
        if !admits.meets(Types::ARRAY) || kind.meets(admits | Types::ARRAY | Types::NULL) {
            return false;
        }
        let items = self.run.schema.element_schemas(&[index]);
        if value.as_string().is_some_and(may_not_be_one_item) {
            let mut listed =
                self.run.schema.family(&items).into_iter().flat_map(|node| &node.choices);
            return listed.any(|choices| choices.contains(value));
        }
        let is_item = |&item: &NodeIndex| {
            // An object with none of an item's keys is no item, even where all keys are optional.
            self.is_attempt(item, value) && self.run.schema.has_shape(&[item], value, LEVELS)
        };
        items.is_empty() || items.iter().any(is_item)
    }

    fn wrapper(&mut self, index: NodeIndex, value: Value<'_>) -> Option<Change> {
        let &[(key, inner)] = &*members::of(value)? else { return None };
        let schema = self.run.schema;
        let is_map =
            |node: &&Node| node.object.as_ref().is_some_and(|rules| rules.properties.is_empty());
        // A scalar owes its meaning to its key, as in `{"error": 404}`.
        let is_container = Types::of(inner).meets(Types::CONTAINER)
            || inner
                .as_string()
                .and_then(decoded)
                .is_some_and(|(kind, _)| kind == Kind::CoercedJson);
        let is_needless = if schema.names_key(index, key) || !is_container {
            false
        } else if schema.family(&[index]).iter().any(is_map) {
            // In a map any key may be meant, so only valid content shows the key to be needless.
            self.run.passes(index, inner)
        } else {
            self.is_attempt(index, inner)
        };
        is_needless.then_some(Change::Unwrap(inner.id()))
    }

    /// An array in the place of an object whose one property is such an array.
    fn bare_array(&mut self, index: NodeIndex, value: Value<'_>) -> Option<Change> {
        let (schema, admits) = (self.run.schema, self.run.node(index).admits);
        if Types::of(value) != Types::ARRAY || admits & Types::CONTAINER != Types::OBJECT {
            return None;
        }
        let &[name] = &*Vec::from_iter(schema.names(&[index])) else { return None };
        let family = schema.family(&[index]).into_iter();
        let declared: Vec<_> =
            family.filter_map(|node| node.object.as_ref()?.declared(name)).collect();
        let fits = declared.into_iter().any(|property| self.is_attempt(property, value));
        fits.then(|| Change::PutInObject(name.into()))
    }

    /// The edits of the keys that are another style of a name. No other name, and no other key of
    /// the object, may be a style of it too.
    fn renamed_keys(&mut self, index: NodeIndex, value: Value<'_>) -> Vec<(NodeId, Edit)> {
        let Some(members) =
            self.chosen.contains(Kind::CoercedKey).then(|| members::of(value)).flatten()
        else {
            return Vec::new();
        };
        let family = self.run.schema.family(&[index]);
        let names =
            sole_styles(self.run.schema.names(&[index]).into_iter().map(|name| (name, name)));
        let keys = sole_styles(members.iter().map(|&(key, member)| (key, (key, member.id() - 1))));
        self.run.spend(family.len());
        let patterns =
            || family.iter().flat_map(|node| &node.object).flat_map(|rules| &rules.patterns);
        let rename = |(style, (key, node)): (String, (&[u8], NodeId))| {
            let name = names.get(&style).filter(|&&name| name != key)?;
            let has_rule = patterns().any(|(pattern, _)| pattern.is_match(key, self.run.budget));
            let change = Change::Replace(string_tape(name));
            (!has_rule).then_some((node, Edit { kind: Kind::CoercedKey, change }))
        };
        keys.into_iter().filter_map(rename).collect()
    }
}

/// The items by their keys without style, but for those that then have the same key.
fn sole_styles<'k, T>(items: impl Iterator<Item = (&'k [u8], T)>) -> HashMap<String, T> {
    let mut all = HashMap::default();
    for (style, item) in items.filter_map(|(key, item)| Some((unstyled(key)?, item))) {
        all.entry(style).and_modify(|shared| *shared = None).or_insert(Some(item));
    }
    all.into_iter().filter_map(|(style, item)| Some((style, item?))).collect()
}
