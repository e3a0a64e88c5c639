//! Reads JSON out of what a language model wrote, and says what that took.
//!
//! Every reading has a [`Grade`], the worst of its [`Fix`]es. By default a value is accepted only
//! if it stands whole in the text and was read without guessing.
//!
//! ```
//! use jsonladder_core::{Cause, Grade, Schema, Settings, parse};
//!
//! let schema = Schema::new(r#"{"type": "object", "required": ["city"]}"#)?;
//! let settings = Settings { schema: Some(&schema), ..Settings::default() };
//!
//! let parsed = parse("Here it is:\n{'city': 'Oslo',}", &settings);
//! assert_eq!(parsed.value()?, r#"{"city": "Oslo"}"#);
//! assert_eq!(parsed.grade(), Some(Grade::Normalized));
//!
//! let cut = parse(r#"{"city": "Os"#, &settings);
//! assert_eq!(cut.cause(), Some(Cause::Truncated));
//! assert!(cut.feedback().starts_with("Your reply was cut off"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Stream`] reads a reply as it arrives. [`guard`] checks the arguments of a tool call, and
//! [`read_reply`] finds the calls in the raw output of an open model.
#![deny(missing_docs)]

mod api;
#[cfg(feature = "batch")]
mod batch;
mod calls;
mod definitions;
mod extract;
mod fix;
mod gate;
mod keys;
mod limits;
mod locator;
mod memory;
mod options;
mod path;
mod pipeline;
mod reading;
mod remedy;
mod reply;
mod responses;
mod scan;
mod schema;
mod sink;
mod source;
mod stream;
mod strict;
mod tape;
mod text;
mod tolerant;
mod warnings;
mod writer;

pub use api::{
    Parsed, Refusal, Reply, Schema, Settings, Stream, ToolCall, guard, parse, parse_all, read_reply,
};
pub use calls::{Formats, ReplyOptions, UnknownFormat};
pub use fix::{Fix, Grade, Kind, Kinds};
pub use limits::Limit;
pub use path::{Path, SharedPath, Step};
pub use pipeline::{Cause, Options, Stop};
pub use remedy::{Remedy, Syntax};
pub use schema::{SchemaError, Violation};
pub use tolerant::Partial;

/// The inside, for the Python bindings and the fuzzers. Any release may change it.
#[doc(hidden)]
pub mod internal {
    macro_rules! expose {
        ($($module:ident),*) => {$(
            pub mod $module {
                pub use crate::$module::*;
            }
        )*};
    }

    #[cfg(feature = "batch")]
    expose!(batch);
    expose!(definitions, responses);
    expose!(
        calls, extract, fix, gate, limits, memory, path, pipeline, reading, remedy, scan, schema,
        sink, source, stream, strict, tape, text, tolerant, writer
    );
}
