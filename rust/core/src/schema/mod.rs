//! JSON Schema, drafts 4 to 2020-12. Each module imports only from the layers above it here.
//!
//! 1. Values, and the words for them: `types`, `number`, `pattern`, `wording` and the like.
//! 2. `fault` words each way of breaking a keyword, and `rules` decides each keyword.
//! 3. `compile` lowers a schema to flat `node`s, in which every reference is a plain index.
//! 4. The evaluators hand values to the rules: `verdict` stops at the first fault, `screen` does
//!    so while the text is parsed, `explain` lists all, and `early` judges an unfinished value.
//! 5. `view` follows the logic without a value, for `types_at`, `part`, `columns` and `lowering`.
//! 6. `fit` ranks candidates, and `coerce` mends near misses.

mod branches;
mod choices;
mod coerce;
mod columns;
mod compile;
mod compiled;
mod count;
mod documents;
pub mod early;
mod equality;
mod error;
mod explain;
mod fault;
mod fit;
mod formats;
mod gates;
mod labels;
mod likeness;
mod lowering;
mod members;
mod mistaken;
mod names;
mod node;
mod number;
mod part;
mod pattern;
mod rules;
mod run;
mod screen;
mod stray_keys;
mod strings;
mod suggest;
mod types;
mod types_at;
mod unevaluated;
mod verdict;
mod view;
mod violation;
mod wording;

pub use coerce::{Coerced, Coercion, Conversions};
pub(crate) use coerce::{EnvelopeKey, envelope_key};
pub use columns::{ColumnType, OptionalTypes};
pub use compiled::Schema;
pub use equality::{canonical, fingerprint};
pub use error::SchemaError;
pub use fit::Fit;
pub use likeness::Likeness;
pub use lowering::{Lowering, Nulls, Restored};
#[cfg(feature = "batch")]
pub(crate) use members::distinct as distinct_members;
pub use mistaken::check_is_meant;
pub use pattern::Budget;
pub(crate) use types::Types;
pub(crate) use view::Child;
pub use violation::{Violation, Violations};
