//! Reads JSON out of what a language model wrote, and says what that took.
#![warn(missing_docs)]

pub mod batch;
pub mod extract;
pub mod fix;
pub mod limits;
mod locator;
pub mod path;
pub mod pipeline;
pub mod reading;
pub mod remedy;
mod reply;
pub mod scan;
pub mod schema;
pub mod sink;
pub mod source;
pub mod stream;
pub mod strict;
pub mod tape;
pub mod text;
pub mod tolerant;
mod warnings;

pub use reply::calls::{
    Call, Format, Formats, Fragment, FragmentKind, Reply, ReplyOptions, ReplyReader, Tools,
    UnknownFormat, read_reply,
};
