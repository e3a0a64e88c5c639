//! Arrow data in and out, through the PyCapsule interface and without copies.

mod cells;
pub mod export;
pub mod import;
mod nested;
