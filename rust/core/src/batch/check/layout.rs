//! What `check` is told about its inputs and outputs.

use crate::batch::Field;
use crate::schema::ColumnType;

/// A part of each row that is read beside its reply.
#[derive(Debug, Clone)]
pub struct Carried {
    /// Its key in the records. Without one, it labels the row's group instead.
    pub key: Option<String>,
    /// Where it is in a line of JSON. Without one, the caller supplies it.
    pub field: Option<Field>,
}

/// How rows are laid out, and which records are wanted.
#[derive(Debug, Clone, Default)]
pub struct Layout {
    /// Holds the reply. Without it, a line is the reply.
    pub field: Option<Field>,
    /// The id, the kept fields and the group, as far as there are any.
    pub carried: Vec<Carried>,
    /// Holds a word for why the model stopped. An unknown one, or none, means that it failed.
    pub stop_field: Option<Field>,
    /// Holds a provider's response. With it, rejected records have what it takes to ask again.
    pub response_field: Option<Field>,
    /// A longer row is rejected unread.
    pub row_bytes: usize,
    /// Whether accepted rows are written, or only counted.
    pub writes_accepted: bool,
    /// The same for rejected ones.
    pub writes_rejected: bool,
    /// Whether each rejected row is read again, to count the options that would rescue it.
    pub counts_rescues: bool,
    /// With this, accepted rows are written as columns, and not as JSON Lines.
    pub column_type: Option<ColumnType>,
}
