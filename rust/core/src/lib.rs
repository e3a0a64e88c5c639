//! Reads JSON out of what a language model wrote, and says what that took.
#![warn(missing_docs)]

pub mod limits;
pub mod path;
pub mod scan;
pub mod schema;
pub mod sink;
pub mod strict;
pub mod tape;
pub mod text;
