//! The types of value that a schema can tell apart.

use std::ops::{BitAnd, BitOr};

use crate::tape::{Container, Value, View};

/// A set of types of value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Types(u16);

impl Types {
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

    /// The keyword that limits a subschema to these kinds.
    pub fn keyword(self) -> &'static str {
        if self == Self::NONE { "false" } else { "type" }
    }

    /// Whether the sets share a kind.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn has_string(self) -> bool {
        self.meets(Self::STRING)
    }

    pub fn has_container(self, container: Container) -> bool {
        self.meets(if container == Container::Array { Self::ARRAY } else { Self::OBJECT })
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
