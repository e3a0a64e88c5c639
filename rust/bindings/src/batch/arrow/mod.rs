//! Arrow data in and out, through the PyCapsule interface and without copies.

pub mod export;
pub mod import;
mod nested;
