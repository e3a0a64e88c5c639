//! What `check` is told about its inputs and outputs.

use crate::batch::Field;
use crate::responses::Api;
use crate::schema::ColumnType;

/// Where a [`Carried`] cell comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// A field of the row.
    Field(Field),
    /// The id of a batch result.
    BatchId,
    /// The reply's position among those that a path leads to. This and the next two are left out
    /// of a record that has none.
    Index,
    /// Its position among several choices.
    Choice,
    /// The tool whose arguments it is.
    Tool,
}

/// What goes along with each reply.
#[derive(Debug, Clone)]
pub struct Carried {
    /// Its key in the records. Without one, it labels the row's group instead.
    pub key: Option<String>,
    /// Where it is.
    pub origin: Origin,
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
    /// Holds the row's own tools.
    pub tools_field: Option<Field>,
    /// Holds the name of the row's schema.
    pub label_field: Option<Field>,
    /// The name of each schema.
    pub labels: Vec<Vec<u8>>,
    /// The provider whose responses the replies are, with its APIs. Rejected records then have
    /// what it takes to ask again.
    pub provider: Option<(String, Vec<Api>)>,
    /// The tools whose arguments may be an answer. If there is none, any may.
    pub answer_tools: Vec<Vec<u8>>,
    /// A longer row is rejected unread.
    pub row_bytes: usize,
    /// Whether accepted rows are written, or only counted.
    pub writes_accepted: bool,
    /// The same for rejected ones.
    pub writes_rejected: bool,
    /// Whether each rejected row is read again, to count the options that would rescue it.
    pub counts_rescues: bool,
    /// With one for each schema, accepted rows are written as columns, and not as JSON Lines.
    pub column_types: Vec<ColumnType>,
}
