//! The keywords, in a file for each kind of value that they judge.
//!
//! A file holds all that any evaluator needs to know of its keywords: `judge` decides them for a
//! whole value, `judge_start` for an unfinished one, and the rest say which short cuts they allow.
//! Each of these names every field, so a keyword that one of them forgets fails to compile.

mod array;
mod evaluator;
mod logic;
mod number;
mod object;
mod string;

pub use array::{ArrayRules, Contains};
pub use evaluator::{Evaluator, NodeIndex, Report};
pub use logic::{Condition, Logic, Union};
pub use number::NumberRules;
pub use object::{DependentKeys, ObjectRules};
pub use string::StringRules;
