//! JSON Schema, drafts 4 to 2020-12.
//!
//! [`compile`] lowers a schema to flat [`node`]s in which every reference is a plain index.
//! [`verdict`] says quickly whether a value is valid, and everything else is built on it:
//! [`explain`] words the failures, [`fit`] ranks candidates and [`coerce`] mends near misses.

mod branches;
mod coerce;
mod compile;
pub mod early;
mod equality;
mod explain;
mod fit;
mod formats;
mod likeness;
mod members;
mod node;
mod number;
mod part;
mod pattern;
mod run;
mod screen;
mod suggest;
mod unevaluated;
mod verdict;
mod wording;

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

pub use coerce::{Coerced, Coercion, CoercionKind};
pub use equality::{canonical, fingerprint};
pub use fit::Fit;
pub use likeness::Likeness;

use self::compile::Documents;
use self::node::{Kinds, Node, NodeIndex};
use crate::limits::{LIMITS, Limit};
use crate::path::{self, Path};
use crate::tape::{Tape, Value};

/// A compiled schema.
#[derive(Debug)]
pub struct Schema {
    nodes: Vec<Node>,
    root: NodeIndex,
    documents: Documents,
    gates: OnceLock<Option<screen::Gates>>,
}

/// The beginning of the source.
impl fmt::Display for Schema {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&wording::shown(self.source().root()))
    }
}

/// Why a schema cannot be compiled.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid schema at {}: {message}", path::display(.place))]
pub struct SchemaError {
    /// Where in the schema. In a document of the registry, the first step is its URI.
    pub place: Path,
    /// What is wrong there.
    pub message: String,
}

/// One way in which a value breaks its schema.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Violation {
    /// Where in the value.
    pub path: Path,
    /// The keyword that is broken; `false` for the schema that allows nothing.
    pub keyword: Cow<'static, str>,
    /// Where that keyword stands in the schema. In another document, the first step is its URI.
    pub schema_path: Path,
    /// What is wrong, in words that a model can act on.
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", path::display(&self.path), self.message)
    }
}

/// The violations of a value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Violations {
    /// The first ones; empty only when the value is valid.
    pub listed: Vec<Violation>,
    /// How many more there are.
    pub more: usize,
}

/// One on each line.
impl fmt::Display for Violations {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, violation) in self.listed.iter().enumerate() {
            write!(out, "{}{violation}", if index == 0 { "" } else { "\n" })?;
        }
        if self.more > 0 { write!(out, "\nand {} more", self.more) } else { Ok(()) }
    }
}

impl Schema {
    /// Compiles `source`. References may lead into `registry`, a list of URIs and their
    /// documents, and `formats` says whether `format` is asserted.
    pub fn compile(
        source: Tape,
        registry: Vec<(String, Tape)>,
        formats: bool,
    ) -> Result<Self, SchemaError> {
        let documents = Documents::new(source, registry);
        let (nodes, root) = compile::compile(&documents, formats)?;
        Ok(Self { nodes, root, documents, gates: OnceLock::new() })
    }

    /// The schema as it was given.
    pub fn source(&self) -> &Tape {
        self.documents.source()
    }

    /// The registry as it was given.
    pub fn registry(&self) -> &[(String, Tape)] {
        self.documents.registry()
    }

    /// The key that holds the real schema, if this one accepts everything because it is a tool's
    /// definition or the like.
    pub fn wrapping_key(&self) -> Option<&'static str> {
        const KEYS: [&str; 5] =
            ["schema", "json_schema", "parameters", "input_schema", "inputSchema"];
        let holds_schema = |key: &&str| {
            members::get(self.source().root(), key.as_bytes()).is_some_and(fit::is_schema)
        };
        (self.node(self.root).accepts == Kinds::ALL).then(|| KEYS.into_iter().find(holds_schema))?
    }

    /// Whether `value` is valid.
    #[inline]
    pub fn is_valid(&self, value: Value<'_>) -> Result<bool, Limit> {
        run::evaluate(self, value, |run| run.check(self.root, value))
    }

    /// What is wrong with `value`, up to [`Limits::violations`](crate::limits::Limits).
    pub fn violations(&self, value: Value<'_>) -> Result<Violations, Limit> {
        self.violations_up_to(value, LIMITS.violations)
    }

    /// What is wrong with `value`, listing at most `most` violations.
    pub fn violations_up_to(&self, value: Value<'_>, most: usize) -> Result<Violations, Limit> {
        run::evaluate(self, value, |run| explain::violations(run, self.root, value, most))
    }

    #[inline]
    fn node(&self, index: NodeIndex) -> &Node {
        &self.nodes[index as usize]
    }
}
