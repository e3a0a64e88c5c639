//! Each way in which a value can break a keyword, and its words. A fault only borrows, so making
//! one costs nothing until it is worded.

use std::borrow::Cow;

use foldhash::HashSet;

use super::choices::Choices;
use super::documents::{Documents, Origin};
use super::formats::Format;
use super::names::Names;
use super::number::Bound;
use super::types::Types;
use super::wording::{counted, shown, shown_list, shown_pattern, shown_types};
use super::{equality, suggest};
use crate::path::{SharedPath, Step, quoted};
use crate::tape::{Members, Value};

/// What is known of the value at fault.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Whole(Value<'a>),
    /// The start of an unfinished string.
    StringStart(&'a [u8]),
    /// The kinds that an unfinished value may turn out to have.
    Kind(Types),
    /// Nothing but its path.
    Unseen,
}

/// What a limit on size counts.
#[derive(Clone, Copy)]
pub enum Measure<'a> {
    Characters(&'a [u8]),
    Items,
    /// The items that are valid against a subschema.
    Matches(Origin),
    Properties,
}

/// How a value breaks a keyword.
pub enum Fault<'a> {
    Forbidden(Subject<'a>),
    WrongType(Subject<'a>, Types),
    /// It is in none of these lists, of which there is at least one.
    Unlisted(Subject<'a>, &'a [&'a Choices]),
    OutOfBounds(Value<'a>, &'a Bound),
    NotMultiple(Value<'a>, Origin),
    TooFew {
        measure: Measure<'a>,
        count: usize,
        least: usize,
    },
    TooMany {
        measure: Measure<'a>,
        count: usize,
        most: usize,
    },
    /// An unfinished value is too large already.
    AlreadyTooMany {
        measure: Measure<'a>,
        most: usize,
    },
    NoMatch {
        string: &'a [u8],
        pattern: &'a [u8],
    },
    WrongFormat(&'a [u8], &'a Format),
    RepeatedItem {
        first: usize,
        again: usize,
    },
    UnknownItem(usize, Value<'a>),
    /// A key of `members` that is not `declared` may be a misspelling of it.
    MissingKey {
        name: &'a [u8],
        members: Option<Members<'a>>,
        declared: &'a Names,
    },
    MissingDependent {
        name: &'a [u8],
        trigger: &'a [u8],
    },
    /// It may be a misspelling of a `declared` key that is absent.
    UnknownKey {
        key: &'a [u8],
        declared: &'a [&'a Names],
        is_present: &'a dyn Fn(&[u8]) -> bool,
    },
    /// It is valid against the subschema of a `not`.
    Excluded(Value<'a>, Origin),
    /// It is valid against the branches of a `oneOf` at these positions.
    SeveralBranches(Value<'a>, &'a [usize]),
}

/// All else that the words of a fault depend on.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub documents: &'a Documents,
    pub path: &'a SharedPath,
    /// Whether the value is a key of the object at `path`.
    pub is_key: bool,
    /// Whether to look for the name that a misspelling meant, which is slow.
    pub suggests: bool,
}

impl Fault<'_> {
    /// What is wrong, in words that a model can act on.
    pub fn message(&self, at: Setting<'_>) -> String {
        let source = |origin| shown(at.documents.value(origin));
        let words = match *self {
            // Where no value will do, naming the value would send a model looking for another.
            Self::Forbidden(_) if !at.is_key && matches!(at.path.last(), Some(Step::Key(_))) => {
                "this property is not allowed".into()
            }
            Self::Forbidden(subject) => format!("{} is not allowed", subject.named()),
            Self::WrongType(subject, wanted) => {
                format!("{} is not of type {}", subject.named(), shown_types(wanted))
            }
            Self::Unlisted(subject, lists) => unlisted(subject, lists, at),
            Self::OutOfBounds(number, bound) => {
                let relation = match (bound.lower, bound.exclusive) {
                    (true, false) => "at least",
                    (true, true) => "greater than",
                    (false, false) => "at most",
                    (false, true) => "less than",
                };
                format!("{} must be {relation} {}", shown(number), source(bound.limit))
            }
            Self::NotMultiple(number, divisor) => {
                format!("{} is not a multiple of {}", shown(number), source(divisor))
            }
            Self::TooFew { measure, count, least } => {
                format!("{}, but the minimum is {least}", measure.size(count, at))
            }
            Self::TooMany { measure, count, most } => {
                format!("{}, but the maximum is {most}", measure.size(count, at))
            }
            Self::AlreadyTooMany { measure, most } => {
                let (whole, parts) = (measure.whole(), measure.parts(most, at));
                format!("{whole} has more than {parts}, which is the maximum")
            }
            Self::NoMatch { string, pattern } => {
                format!("{} does not match {}", quoted(string), shown_pattern(pattern))
            }
            Self::WrongFormat(string, Format { name, example, .. }) => {
                format!("{} is not a valid '{name}' (like {example})", quoted(string))
            }
            Self::RepeatedItem { first, again } => {
                format!("items {first} and {again} are equal, but all items must be unique")
            }
            Self::UnknownItem(position, item) => {
                format!("item {position} ({}) is not allowed", shown(item))
            }
            Self::MissingKey { name, ref members, declared } => {
                let members = members.clone().filter(|_| at.suggests).into_iter().flatten();
                let unknown =
                    members.map(|(key, _)| key).filter(|key| declared.find(key).is_none());
                let found = suggest::nearest(name, unknown)
                    .map(|key| format!("; found {}, did you mean {}?", quoted(key), quoted(name)));
                format!("{} is a required property{}", quoted(name), found.unwrap_or_default())
            }
            Self::MissingDependent { name, trigger } => {
                format!("{} is required when {} is present", quoted(name), quoted(trigger))
            }
            Self::UnknownKey { key, declared, is_present } => {
                let names = declared.iter().filter(|_| at.suggests).flat_map(|names| names.iter());
                let hint = suggest::hint(key, names.filter(|name| !is_present(name)));
                format!("{} is not an allowed property{hint}", quoted(key))
            }
            Self::Excluded(value, schema) => {
                format!("{} must not match {}", shown(value), source(schema))
            }
            Self::SeveralBranches(value, positions) => {
                let which = shown_list(positions.iter().map(usize::to_string));
                format!("{} matches alternatives {which}, but must match exactly one", shown(value))
            }
        };
        if at.is_key { format!("the key {words}") } else { words }
    }
}

impl<'a> Fault<'a> {
    /// For a value that is of none of the `wanted` kinds, of which there may be none.
    pub fn of_kind(subject: Subject<'a>, wanted: Types) -> Self {
        if wanted == Types::NONE {
            Self::Forbidden(subject)
        } else {
            Self::WrongType(subject, wanted)
        }
    }
}

fn unlisted(subject: Subject<'_>, lists: &[&Choices], at: Setting<'_>) -> String {
    let mut origins = Cow::from(&lists[0].origins);
    if lists.len() > 1 {
        let mut seen = HashSet::default();
        let all = lists.iter().flat_map(|choices| &choices.origins).copied();
        origins =
            all.filter(|&one| seen.insert(equality::canonical(at.documents.value(one)))).collect();
    }
    let mut values = origins.iter().map(|&origin| at.documents.value(origin));
    if let (1, "const") = (values.len(), lists[0].keyword) {
        let only = values.next().map(shown).unwrap_or_default();
        return format!("{} is not the required value {only}", subject.named());
    }
    let written = match subject {
        Subject::Whole(value) if at.suggests => value.as_string(),
        _ => None,
    };
    let hint = written.map(|text| suggest::hint(text, values.clone().filter_map(Value::as_string)));
    let (list, hint) = (shown_list(values.map(shown)), hint.unwrap_or_default());
    format!("{} is not one of {list}{hint}", subject.named())
}

impl Subject<'_> {
    fn named(self) -> String {
        match self {
            Self::Whole(value) => shown(value),
            Self::StringStart(text) => format!("a string that starts with {}", quoted(text)),
            Self::Kind(Types::OBJECT) => "an object".into(),
            Self::Kind(Types::ARRAY) => "an array".into(),
            Self::Kind(Types::STRING) => "a string".into(),
            Self::Kind(_) => "a number".into(),
            Self::Unseen => "the value".into(),
        }
    }
}

impl Measure<'_> {
    /// Such as `the array has 3 items`.
    fn size(self, count: usize, at: Setting<'_>) -> String {
        match self {
            Self::Characters(string) => format!("{} has {}", quoted(string), self.parts(count, at)),
            _ => format!("{} has {}", self.whole(), self.parts(count, at)),
        }
    }

    fn whole(self) -> &'static str {
        match self {
            Self::Characters(_) => "the string",
            Self::Items | Self::Matches(_) => "the array",
            Self::Properties => "the object",
        }
    }

    fn parts(self, count: usize, at: Setting<'_>) -> String {
        match self {
            Self::Characters(_) => counted(count, ["character", "characters"]),
            Self::Items => counted(count, ["item", "items"]),
            Self::Matches(schema) => {
                let wanted = shown(at.documents.value(schema));
                format!("{} matching {wanted}", Self::Items.parts(count, at))
            }
            Self::Properties => counted(count, ["property", "properties"]),
        }
    }
}
