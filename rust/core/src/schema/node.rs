//! The compiled form: one node for each subschema, with its keywords grouped by what they judge.

use std::ops::{BitAnd, BitOr};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::equality;
use super::formats::Format;
use super::number::{Divisor, Span};
use super::pattern::Pattern;
use crate::tape::{NodeId, Value, View};

/// The position of a node in its schema.
pub type NodeIndex = u32;

/// A value in one of the schema's documents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub document: usize,
    pub node: NodeId,
}

/// A set of kinds of value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    /// Written without a fraction or an exponent.
    pub const INT: Self = Self(4);
    /// Such as `1.0`, which is an integer in every draft but 4.
    pub const WHOLE_FLOAT: Self = Self(8);
    pub const FRACTION: Self = Self(16);
    /// NaN and the infinities, which no `type` names.
    pub const NON_FINITE: Self = Self(32);
    pub const STRING: Self = Self(64);
    pub const ARRAY: Self = Self(128);
    pub const OBJECT: Self = Self(256);
    pub const ALL: Self = Self(511);
    pub const INTEGER: Self = Self(Self::INT.0 | Self::WHOLE_FLOAT.0);
    pub const NUMBER: Self = Self(Self::INTEGER.0 | Self::FRACTION.0);
    pub const CONTAINER: Self = Self(Self::ARRAY.0 | Self::OBJECT.0);

    /// The names that `type` takes.
    pub const NAMED: [(&str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::NAMED.iter().find(|(known, _)| known.as_bytes() == name).map(|&(_, kinds)| kinds)
    }

    #[inline]
    pub fn of(value: Value<'_>) -> Self {
        match value.view() {
            View::Null => Self::NULL,
            View::Bool(_) => Self::BOOLEAN,
            View::Int(_) | View::BigInt(_) => Self::INT,
            View::Float(float) if !float.is_finite() => Self::NON_FINITE,
            View::Float(float) if float.fract() == 0.0 => Self::WHOLE_FLOAT,
            View::Float(_) => Self::FRACTION,
            View::String(_) => Self::STRING,
            View::Array(_) => Self::ARRAY,
            View::Object(_) => Self::OBJECT,
        }
    }

    /// Whether the sets share a kind.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A subschema.
#[derive(Debug, Default)]
pub struct Node {
    /// Kinds of which every value is valid.
    pub accepts: Kinds,
    /// Kinds of which some value may be valid.
    pub admits: Kinds,
    /// Integers that are valid for certain: `type` and the bounds in one comparison.
    pub sure_ints: Span<i64>,
    /// Floats that are valid for certain.
    pub sure_floats: Span<f64>,
    /// What `type` allows; nothing for the schema `false`.
    pub types: Kinds,
    /// `enum` and `const`.
    pub choices: Vec<Choices>,
    pub number: Option<Box<NumberRules>>,
    pub string: Option<Box<StringRules>>,
    pub array: Option<Box<ArrayRules>>,
    pub object: Option<Box<ObjectRules>>,
    pub logic: Option<Box<Logic>>,
    pub place: Place,
}

/// The values of an `enum` or a `const`.
#[derive(Debug, Default)]
pub struct Choices {
    pub keyword: &'static str,
    /// The distinct values, in the order written.
    pub places: Vec<Place>,
    pub kinds: Kinds,
    pub strings: Names,
    /// The canonical forms of the values that are not strings.
    pub others: HashSet<Vec<u8>>,
}

impl Choices {
    #[inline]
    pub fn contains(&self, value: Value<'_>) -> bool {
        match value.as_string() {
            Some(string) => self.strings.find(string).is_some(),
            None => {
                self.kinds.meets(Kinds::of(value))
                    && self.others.contains(&equality::canonical(value))
            }
        }
    }
}

/// One of `minimum`, `maximum` and their exclusive forms.
#[derive(Debug, Clone, Copy)]
pub struct Bound {
    pub keyword: &'static str,
    pub lower: bool,
    pub exclusive: bool,
    pub limit: Place,
}

#[derive(Debug, Default)]
pub struct NumberRules {
    pub bounds: Vec<Bound>,
    pub multiple_of: Option<(Divisor, Place)>,
}

/// The least and the most of something that is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count {
    pub min: usize,
    pub max: usize,
}

impl Default for Count {
    fn default() -> Self {
        Self::ANY
    }
}

impl Count {
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    #[inline]
    pub fn contains(self, count: usize) -> bool {
        self.min <= count && count <= self.max
    }
}

#[derive(Debug, Default)]
pub struct StringRules {
    /// In code points.
    pub length: Count,
    pub pattern: Option<Arc<Pattern>>,
    pub format: Option<&'static Format>,
}

#[derive(Debug, Default)]
pub struct ArrayRules {
    pub length: Count,
    /// The schemas of the first elements.
    pub prefix: Vec<NodeIndex>,
    /// The schema of the elements after those.
    pub rest: Option<NodeIndex>,
    pub contains: Option<Contains>,
    pub unique: bool,
}

impl ArrayRules {
    pub fn element(&self, index: usize) -> Option<NodeIndex> {
        self.prefix.get(index).copied().or(self.rest)
    }
}

#[derive(Debug)]
pub struct Contains {
    pub node: NodeIndex,
    pub count: Count,
    /// Whether a match counts as evaluated, as it does from 2020-12 on.
    pub evaluates: bool,
}

/// A key that `properties` or `required` names.
#[derive(Debug, Clone, Copy, Default)]
pub struct Property {
    /// Its schema in `properties`.
    pub node: Option<NodeIndex>,
    pub required: bool,
    /// Its own bit, for the first 64 required keys.
    pub bit: u64,
}

#[derive(Debug, Default)]
pub struct ObjectRules {
    /// In the schema's order, which is the order that a model writes them in.
    pub names: Names,
    /// One for each of `names`.
    pub properties: Vec<Property>,
    /// The bits of the required keys.
    pub required_bits: u64,
    pub patterns: Vec<(Arc<Pattern>, NodeIndex)>,
    pub additional: Option<NodeIndex>,
    pub key_schema: Option<NodeIndex>,
    pub size: Count,
    pub dependent_keys: Vec<DependentKeys>,
    /// Whether some rule needs all the keys at once, and so a second look at the object.
    pub needs_all_keys: bool,
}

impl ObjectRules {
    /// The schema that `properties` gives to `key`.
    pub fn declared(&self, key: &[u8]) -> Option<NodeIndex> {
        self.properties[self.names.find(key)?].node
    }

    pub fn required(&self) -> impl Iterator<Item = &[u8]> {
        let both = self.names.iter().zip(&self.properties);
        both.filter(|(_, property)| property.required).map(|(name, _)| name)
    }
}

/// Keys that must be there when another one is.
#[derive(Debug)]
pub struct DependentKeys {
    pub keyword: &'static str,
    pub trigger: Box<[u8]>,
    pub needed: Vec<Box<[u8]>>,
}

/// The keywords that apply other schemas to the same value, and those that depend on them.
#[derive(Debug, Default)]
pub struct Logic {
    /// `allOf`, and references that have other keywords beside them.
    pub all_of: Vec<NodeIndex>,
    pub unions: Vec<Union>,
    pub not: Option<NodeIndex>,
    pub condition: Option<Condition>,
    /// Schemas that apply when an object has a key.
    pub dependent: Vec<(Box<[u8]>, NodeIndex)>,
    pub unevaluated_properties: Option<NodeIndex>,
    pub unevaluated_items: Option<NodeIndex>,
}

/// `anyOf` or `oneOf`.
#[derive(Debug)]
pub struct Union {
    pub exactly_one: bool,
    pub branches: Vec<NodeIndex>,
}

impl Union {
    pub fn keyword(&self) -> &'static str {
        if self.exactly_one { "oneOf" } else { "anyOf" }
    }
}

#[derive(Debug)]
pub struct Condition {
    pub test: NodeIndex,
    pub then: Option<NodeIndex>,
    pub otherwise: Option<NodeIndex>,
}

/// Distinct strings in the order of their arrival.
#[derive(Debug, Default)]
pub struct Names {
    list: Vec<Box<[u8]>>,
    /// Empty while a scan of the list is quicker.
    index: HashMap<Box<[u8]>, usize>,
}

impl Names {
    const MOST_SCANNED: usize = 12;

    /// The position of `name`, which is added if it is new.
    pub fn insert(&mut self, name: &[u8]) -> usize {
        if let Some(position) = self.find(name) {
            return position;
        }
        self.list.push(name.into());
        if self.list.len() > Self::MOST_SCANNED {
            let indexed = self.index.len();
            self.index.extend(self.list[indexed..].iter().cloned().zip(indexed..));
        }
        self.list.len() - 1
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        if self.index.is_empty() {
            self.list.iter().position(|known| same_bytes(known, name))
        } else {
            self.index.get(name).copied()
        }
    }

    /// As [`Names::find`], and quickest when the answer is `expected`.
    #[inline(always)]
    pub fn find_expecting(&self, name: &[u8], expected: usize) -> Option<usize> {
        match self.list.get(expected) {
            Some(known) if same_bytes(known, name) => Some(expected),
            _ => self.find(name),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.list.iter().map(|name| &**name)
    }
}

/// `left == right`, without a call to `memcmp` for the short strings that keys are.
#[inline(always)]
pub fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk::<N>()
            && left.last_chunk::<N>() == right.last_chunk::<N>()
    }
    left.len() == right.len()
        && match left.len() {
            4..8 => same_ends::<4>(left, right),
            8..=16 => same_ends::<8>(left, right),
            2..4 => same_ends::<2>(left, right),
            _ => left == right,
        }
}
