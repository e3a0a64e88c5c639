//! What the choice needs to know of a value: its shape, how it stands in the text, and how it ranks.

use super::template::{Content, looks_like_form, outline};
use crate::fix::{Kind, Kinds};
use crate::reading::Reading;
use crate::schema::{Budget, Fit, Schema};
use crate::tape::{Value, View};

/// How a value stands in the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// Ordinary writing that can be read as a value. It is never the answer, but can be a rival.
    Aside,
    /// Inside other syntax.
    Piece,
    InSentence,
    /// It ends its line, after a colon.
    Labelled,
    /// On lines of its own, or all that a fence or a tag holds.
    Apart,
}

/// The kind of a value, as far as the choice tells kinds apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Scalar,
    EmptyList,
    /// Whole numbers below 1000, as in `[1, 4]`.
    Citations,
    /// Other scalars, with a number among them.
    Numbers,
    /// Scalars, none of which is a number.
    Words,
    /// A list that holds a container.
    Rows,
    EmptyObject,
    Object,
}

impl Shape {
    pub(super) fn of(reading: &Reading) -> Self {
        if reading.tape.is_empty() {
            return Self::Scalar;
        }
        let is_container = |item: Value| matches!(item.view(), View::Array(_) | View::Object(_));
        let is_small = |item: Value| matches!(item.view(), View::Int(0..1000));
        match reading.tape.root().view() {
            View::Object(members) if members.len() == 0 => Self::EmptyObject,
            View::Object(_) => Self::Object,
            View::Array(items) if items.len() == 0 => Self::EmptyList,
            View::Array(items) if items.clone().any(is_container) => Self::Rows,
            View::Array(items) if items.clone().all(is_small) => Self::Citations,
            View::Array(items) if items.clone().any(is_number) => Self::Numbers,
            View::Array(_) => Self::Words,
            _ => Self::Scalar,
        }
    }

    pub(super) fn is_object(self) -> bool {
        matches!(self, Self::Object | Self::EmptyObject)
    }

    pub(super) fn is_list(self) -> bool {
        self != Self::Scalar && !self.is_object()
    }

    pub(super) fn is_empty(self) -> bool {
        matches!(self, Self::EmptyObject | Self::EmptyList)
    }

    /// Whether it has a structure that prose does not write by chance.
    pub(super) fn is_record(self) -> bool {
        self.is_object() || self == Self::Rows
    }
}

/// Whether the value looks like `[3]`.
pub(super) fn is_citation(reading: &Reading) -> bool {
    reading.tape.len() == 2 && Shape::of(reading) == Shape::Citations
}

pub(super) fn is_number(value: Value) -> bool {
    matches!(value.view(), View::Int(_) | View::BigInt(_) | View::Float(_))
}

/// How strong a claim a value has to be the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Claim {
    pub(super) fit: Fit,
    pub(super) content: Content,
    pub(super) standing: Standing,
    pub(super) shape: Shape,
    /// Whether it looks like `[3]`.
    pub(super) is_citation: bool,
    /// Whether it holds a name or an expression that is not in quotes.
    pub(super) has_bare_value: bool,
    /// Whether it is more likely a form than an answer.
    pub(super) looks_like_form: bool,
    /// For such a form, a hash of its keys and of the types that it names.
    pub(super) describes: Option<u64>,
    pub(super) is_label: bool,
    /// Whether the text ends inside it.
    pub(super) is_cut: bool,
}

impl Claim {
    pub(super) fn new(
        reading: &Reading,
        standing: Standing,
        schema: Option<&Schema>,
        is_last: bool,
        coerce: Kinds,
        budget: &mut Budget,
    ) -> Self {
        let schema = schema.filter(|_| !reading.tape.is_empty());
        let (kinds, looks_like_form) = (reading.kinds(), looks_like_form(reading));
        Self {
            fit: schema.map_or(Fit::Rival, |schema| {
                schema.fit_if_converted(reading.tape.root(), coerce, budget)
            }),
            content: Content::of(reading),
            standing,
            shape: Shape::of(reading),
            is_citation: is_citation(reading),
            has_bare_value: kinds.contains(Kind::BareValue),
            looks_like_form,
            describes: looks_like_form.then(|| outline(reading, true)).flatten(),
            is_label: kinds.contains(Kind::BareLabel),
            is_cut: is_last && kinds.contains(Kind::Truncated),
        }
    }

    /// The ranking. An earlier row outweighs all later ones, and of equals the last is taken.
    pub(super) fn rank(self) -> [bool; 7] {
        [
            // The model repeats the schema before it answers.
            self.fit != Fit::Echo,
            // A cut answer is never passed over for an earlier one that is complete.
            self.is_cut,
            self.content == Content::Filled,
            self.fit == Fit::Rival,
            self.stands_out(),
            self.stands_out() || self.shape.is_record(),
            self.standing != Standing::Piece,
        ]
    }

    pub(super) fn stands_out(self) -> bool {
        self.standing == Standing::Apart
            || self.standing == Standing::Labelled && self.shape.is_record()
    }
}
