//! Every bound on the work that one input can cause.

/// The bounds. Below them, time and memory are linear in the input.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Containers inside one another.
    pub depth: usize,
    /// Size of one text.
    pub text_bytes: usize,
    /// Units that repair may read again, for each unit of the text.
    pub rereads_per_unit: usize,
    /// Units that repair may read again in any text, however short.
    pub rereads_floor: usize,
}

/// The bounds in force.
pub const LIMITS: Limits =
    Limits { depth: 1024, text_bytes: 1 << 30, rereads_per_unit: 32, rereads_floor: 1 << 20 };

/// The bound that an input passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// See [`Limits::depth`].
    #[error("nesting is deeper than the limit of {} levels", LIMITS.depth)]
    Depth,
    /// See [`Limits::text_bytes`].
    #[error("the text is larger than the limit of {} GiB", LIMITS.text_bytes >> 30)]
    TextSize,
    /// See [`Limits::rereads_per_unit`].
    #[error("the text is too tangled to repair within the limit on re-reading")]
    Rereading,
}
