//! The compiled form: one node for each subschema, with its keywords grouped by what they judge.

use std::sync::OnceLock;

pub use super::choices::Choices;
use super::documents::{Documents, Origin};
use super::fault::{Fault, Setting};
use super::number::Span;
pub use super::rules::{
    ArrayRules, Logic, NodeIndex, NumberRules, ObjectRules, StringRules, Union,
};
pub use super::types::Types;
use super::violation::Violation;
use crate::path::{SharedPath, Step};

/// Subschemas inside one another, on one value, that are followed. There may be a loop of them.
pub const DEEPEST: usize = 64;

/// A subschema.
#[derive(Debug, Default)]
pub struct Node {
    /// Types of which every value is valid.
    pub accepts: Types,
    /// Types of which some value may be valid.
    pub admits: Types,
    /// Integers that are valid for certain: `type` and the bounds in one comparison.
    pub sure_ints: Span<i64>,
    /// Floats that are valid for certain.
    pub sure_floats: Span<f64>,
    /// What `type` allows; nothing for the schema `false`.
    pub types: Types,
    /// `enum` and `const`.
    pub choices: Vec<Choices>,
    pub number: Option<Box<NumberRules>>,
    pub string: Option<Box<StringRules>>,
    pub array: Option<Box<ArrayRules>>,
    pub object: Option<Box<ObjectRules>>,
    pub logic: Option<Box<Logic>>,
    pub origin: Origin,
    /// The path of `origin`, once a violation has needed it.
    pub path: OnceLock<SharedPath>,
}

/// The fields of a node that hold keywords. Each evaluator names them all, so that it fails to
/// compile when one is added.
pub struct Keywords<'n> {
    pub types: Types,
    pub choices: &'n [Choices],
    pub number: Option<&'n NumberRules>,
    pub string: Option<&'n StringRules>,
    pub array: Option<&'n ArrayRules>,
    pub object: Option<&'n ObjectRules>,
    pub logic: Option<&'n Logic>,
}

impl Node {
    #[inline(always)]
    pub fn keywords(&self) -> Keywords<'_> {
        let Self {
            types,
            choices,
            number,
            string,
            array,
            object,
            logic,
            accepts: _,
            admits: _,
            sure_ints: _,
            sure_floats: _,
            origin: _,
            path: _,
        } = self;
        Keywords {
            types: *types,
            choices,
            number: number.as_deref(),
            string: string.as_deref(),
            array: array.as_deref(),
            object: object.as_deref(),
            logic: logic.as_deref(),
        }
    }

    /// Whether this is the schema `false`.
    pub fn is_false(&self) -> bool {
        self.types == Types::NONE
    }

    /// The kinds that have rules of their own here.
    pub fn ruled_kinds(&self) -> Types {
        let Keywords { number, string, array, object, types: _, choices: _, logic: _ } =
            self.keywords();
        let kinds = [
            number.map(|_| Types::NUMBER | Types::NON_FINITE),
            string.map(|_| Types::STRING),
            array.map(|_| Types::ARRAY),
            object.map(|_| Types::OBJECT),
        ];
        kinds.into_iter().flatten().fold(Types::NONE, |all, kinds| all | kinds)
    }

    /// Whether the node asks anything of these kinds, beside what its logic does.
    pub fn has_own_rules(&self, kinds: Types) -> bool {
        self.types & kinds != kinds || !self.choices.is_empty() || self.ruled_kinds().meets(kinds)
    }

    /// The violation of one of the node's keywords.
    pub fn violation(
        &self,
        keyword: &'static str,
        fault: &Fault<'_>,
        at: Setting<'_>,
    ) -> Violation {
        let own = self.path(at.documents);
        let schema_path = match keyword {
            "false" => own.clone(),
            _ => own.child(Step::Key(keyword.as_bytes().into())),
        };
        let message = fault.message(at);
        Violation { path: at.path.clone(), keyword: keyword.into(), schema_path, message }
    }

    /// Where the node stands in its document.
    pub fn path(&self, documents: &Documents) -> &SharedPath {
        self.path.get_or_init(|| documents.path(self.origin).into())
    }
}
