//! Every bound on the work that one input can cause.

/// The bounds. Below them, time and memory are linear in the input.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Containers inside one another.
    pub depth: usize,
    /// Size of one text.
    pub text_bytes: usize,
    /// Values that one call reports on, each by itself. A report is far larger than `{}`.
    pub results: usize,
    /// Units that repair may read again, for each unit of the text.
    pub rereads_per_unit: usize,
    /// Units that repair may read again in any text, however short.
    pub rereads_floor: usize,
    /// Subschemas being applied inside one another.
    pub schema_depth: usize,
    /// Subschemas that validation may apply, for each node of the value.
    pub schema_steps_per_node: usize,
    /// Subschemas that validation may apply to any value, however small.
    pub schema_steps_floor: usize,
    /// Copies of subschemas that dynamic anchors may call for.
    pub dynamic_nodes: usize,
    /// Steps that a pattern with lookaround or backreferences may take for each byte of a string.
    pub pattern_steps_per_byte: usize,
    /// Steps that such patterns may take beyond those, on all the strings of one text together.
    pub pattern_steps_floor: usize,
    /// Violations that are listed for one value; the rest are counted.
    pub violations: usize,
}

/// The bounds in force.
pub const LIMITS: Limits = Limits {
    depth: 1024,
    text_bytes: 1 << 30,
    results: 1_500_000,
    rereads_per_unit: 32,
    rereads_floor: 1 << 20,
    schema_depth: 16 * 1024,
    schema_steps_per_node: 1024,
    schema_steps_floor: 1 << 22,
    dynamic_nodes: 1 << 17,
    pattern_steps_per_byte: 128,
    pattern_steps_floor: 1 << 23,
    violations: 100,
};

/// The bound that an input passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// See [`Limits::depth`].
    #[error("nesting is deeper than the limit of {} levels", LIMITS.depth)]
    Depth,
    /// See [`Limits::text_bytes`].
    #[error("the text is larger than the limit of {} GiB", LIMITS.text_bytes >> 30)]
    TextSize,
    /// See [`Task::integer_digits`](crate::pipeline::Task::integer_digits).
    #[error("an integer has more digits than the limit")]
    IntegerDigits,
    /// See [`Limits::results`].
    #[error("there are more values than the limit of {} for one call", LIMITS.results)]
    Results,
    /// See [`Limits::rereads_per_unit`].
    #[error("the text is too tangled to repair within the limit on re-reading")]
    Rereading,
    /// See [`Limits::schema_depth`].
    #[error(
        "the schema's references loop, or lead deeper than the limit of {} levels",
        LIMITS.schema_depth
    )]
    SchemaDepth,
    /// See [`Limits::schema_steps_per_node`].
    #[error("applying the schema to this value takes more steps than the limit")]
    SchemaSteps,
    /// See [`Limits::pattern_steps_per_byte`].
    #[error("a pattern of the schema backtracks more than the limit on this value")]
    Backtracking,
}
