//! The parts of a reply: reasoning, tool calls, fences, prose, and what follows the end of the turn.

pub(crate) mod calls;
pub(crate) mod divider;
pub(crate) mod fence;
pub(crate) mod markers;
pub(crate) mod spelling;
