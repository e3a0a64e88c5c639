//! The parts of a reply: reasoning, tool calls, fences, prose, and what follows the end of the turn.
//!
//! `table` lists the markers, and `syntax` finds one in a text: by its shape (`tag`), as it is
//! spelled (`spelling`), or as the header of a message (`header`). `divider` walks a whole reply.

pub(crate) mod divider;
pub(crate) mod fence;
mod header;
pub(crate) mod marker;
pub(crate) mod spelling;
pub(crate) mod syntax;
mod table;
mod tag;
