//! What models and chat templates put around reasoning, answers and calls.

use crate::fix::Span;

/// What a marker does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// Opens reasoning.
    Reasoning,
    /// Ends reasoning, which the prompt may have opened.
    ReasoningEnd,
    /// Opens one call, or several.
    Wrapper,
    /// Closes that.
    WrapperEnd,
    /// Opens a call, and names its tool.
    Function,
    /// Closes that.
    FunctionEnd,
    /// The header of a message to a tool.
    Recipient,
    /// Opens the key of an argument.
    Key,
    /// Closes that.
    KeyEnd,
    /// Opens the name of an argument's type.
    Type,
    /// Opens a raw value, and may name its key.
    Value,
    /// Closes that.
    ValueEnd,
    /// Stands on both sides of a raw string.
    Quote,
    /// Stands between the parts of a call.
    Joint,
    /// Stands before the id of a call.
    Id,
    /// Starts a header, whose words say what follows.
    Header,
    /// Opens the model's turn, or another message in it.
    Assistant,
    /// Opens a message that is meant for the user.
    Final,
    /// Ends one message of the model's turn.
    MessageEnd,
    /// Ends the turn, unless the header of another message follows.
    LastMessageEnd,
    /// Ends the model's turn.
    TurnEnd,
    /// Opens a turn of the user's or of the system's.
    Prompt,
    /// Opens a tool's response.
    Response,
    /// An ordinary tag that an answer may follow.
    Answer,
    /// An ordinary tag that ends an answer.
    AnswerEnd,
    /// The heading of one of DSPy's fields.
    Field,
    /// A special token with no meaning here. It is never part of the visible text.
    Token,
    /// It has the shape of a special token, and is not in the table.
    #[default]
    Unknown,
}

impl Role {
    pub(crate) fn opens_call(self) -> bool {
        matches!(self, Self::Wrapper | Self::Function | Self::Recipient)
    }

    pub(crate) fn closes_call(self) -> bool {
        matches!(self, Self::WrapperEnd | Self::FunctionEnd)
    }

    pub(crate) fn opens_argument(self) -> bool {
        matches!(self, Self::Key | Self::Value)
    }

    pub(crate) fn is_closer(self) -> bool {
        self.closes_call() || matches!(self, Self::KeyEnd | Self::ValueEnd)
    }

    pub(crate) fn is_of_call(self) -> bool {
        let is_inside = matches!(self, Self::Type | Self::Quote | Self::Joint | Self::Id);
        self.opens_call() || self.opens_argument() || self.is_closer() || is_inside
    }

    pub(crate) fn ends_turn(self) -> bool {
        matches!(self, Self::TurnEnd | Self::Prompt | Self::Response)
    }
}

/// What markup says of a raw value's type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Declared {
    /// The schema has to decide.
    #[default]
    Nothing,
    /// It is a string, whatever it looks like.
    String,
    /// It is JSON of another type.
    NotString,
}

/// A marker in a text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Marker {
    pub role: Role,
    /// An opener and its closer have the same.
    pub family: Family,
    pub span: Span,
    /// The tool or the key that it names. Empty if it names none.
    pub name: Span,
    /// The id that it gives a call.
    pub id: Span,
    pub declared: Declared,
    /// Whether it has the shape of a special token, which ordinary text has no use for.
    pub is_token: bool,
    /// Whether ordinary XML has such tags too, so that it counts only as a part of a call.
    pub is_weak: bool,
    /// As `<parameter name="a"/>` does.
    pub closes_itself: bool,
    /// Whether its last bracket is missing.
    pub is_unfinished: bool,
}

impl Marker {
    /// Whether it is a header that names the channel or the recipient of a message.
    pub fn is_message_header(&self) -> bool {
        self.family == MESSAGE_HEADER
    }

    /// Whether words of a header follow it, such as `commentary json`.
    pub fn takes_words(&self) -> bool {
        [CHANNEL, CONSTRAIN].contains(&self.family)
    }
}

pub(super) const MESSAGE_HEADER: Family = "header of a message";
pub(super) const CHANNEL: Family = "channel";
pub(super) const CONSTRAIN: Family = "constrain";

/// The name under which a marker and its counterpart are listed.
pub(crate) type Family = &'static str;
