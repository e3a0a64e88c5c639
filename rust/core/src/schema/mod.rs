//! JSON Schema, drafts 4 to 2020-12.
//!
//! [`compile`] lowers a schema to flat [`node`]s in which every reference is a plain index.
//! [`verdict`] says quickly whether a value is valid, and everything else is built on it:
//! [`explain`] words the failures, [`fit`] ranks candidates and [`coerce`] mends near misses.

mod branches;
mod coerce;
mod columns;
mod compile;
pub mod early;
mod equality;
mod error;
mod explain;
mod fit;
mod formats;
mod likeness;
mod lowering;
mod members;
mod misspelled;
mod node;
mod number;
mod part;
mod pattern;
mod run;
mod screen;
mod suggest;
mod unevaluated;
mod verdict;
mod violation;
mod wording;

use std::fmt;
use std::sync::OnceLock;

pub use coerce::{Coerced, Coercion, CoercionKind};
pub use columns::{ColumnType, OptionalTypes};
pub use equality::{canonical, fingerprint};
pub use error::SchemaError;
pub use fit::Fit;
pub use likeness::Likeness;
pub use lowering::{Lowering, Restored};
pub(crate) use members::distinct as distinct_members;
pub use violation::{Violation, Violations};

use self::compile::Documents;
use self::node::{Kinds, Node, NodeIndex};
use crate::limits::{LIMITS, Limit};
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
