//! The tool calls that open models write as text, with the reasoning and the prose around them.
//!
//! `reader` walks a turn, and has `frame` read each call. That reads the name with `heads`, and the
//! arguments with `json`, `envelope`, `tagged`, `elements` or `expression`. These go by what markers
//! do, so a row of `formats` only names the result. `typing` gives raw values their types.

mod attempt;
mod draft;
mod elements;
mod envelope;
mod expression;
mod formats;
mod fragments;
mod frame;
mod heads;
mod json;
pub mod learn;
mod model;
mod python_string;
mod raw;
mod reader;
mod setting;
mod stream;
mod tagged;
mod tools;
mod typing;
mod visible;
mod words;

pub use formats::{Formats, UnknownFormat};
pub use fragments::{Fragment, FragmentKind};
pub use model::{Body, Call, Format, Head, Padding};
pub use stream::{Reply, ReplyOptions, ReplyReader, read_calls, read_reply};
pub use tools::{Tool, Tools};

pub use crate::reply::marker::{Declared, Role};
pub use crate::reply::spelling::Spelling;
