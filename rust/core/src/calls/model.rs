//! A call and a format, as plain data.

use std::sync::Arc;

use crate::fix::{Fix, Kind, Kinds, Span};
use crate::reading::Reading;
use crate::reply::marker::Declared;
use crate::reply::spelling::Spelling;
use crate::tape::NodeId;

/// How a call gives its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Head {
    /// In the JSON object that also holds the arguments.
    Envelope,
    /// In such an object, which is one of a list.
    Envelopes,
    /// As a bare word.
    Word,
    /// Inside a marker.
    Marker,
    /// After `Action:`.
    Action,
}

/// How a call writes its arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body {
    /// As a JSON object.
    Json,
    /// With markers around each raw value.
    Tagged,
    /// As an element for each value, named after its key.
    Elements,
    /// `(key=value)`
    Python,
    /// `{key:value}`, with raw strings.
    Braced,
}

/// What a format adds around a raw value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Padding {
    /// Nothing.
    None,
    /// Nothing, but only white space tells the format from one that does.
    NoneUnlessMistaken,
    /// CDATA, where the value needs it.
    Cdata,
    /// This white space, before and after.
    Around(String, String),
}

/// One way to write tool calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Format {
    /// The public name.
    pub name: String,
    /// The parser of the name.
    pub head: Head,
    /// The parser of the arguments.
    pub body: Body,
    /// How each of its markers starts, as a pattern. `a|b` are two spellings of one.
    pub markers: Vec<Vec<String>>,
    /// How many of those, from the first on, every call has.
    pub required: usize,
    /// Whether nothing closes its wrappers.
    pub is_open_ended: bool,
    /// What it adds around a raw value.
    pub padding: Padding,
    /// The markers that the table may not know.
    pub own: Vec<Spelling>,
}

/// A node whose type the text leaves open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Raw {
    /// A string that holds the value as it was written.
    Text(Declared),
    /// The same, where white space at an end may or may not belong to it.
    Blurred,
    /// The same, where no text may also be an empty object or array.
    Element,
    /// An object that may be an array, since all its keys are `item`.
    Items,
}

/// A tool call in a reply.
#[derive(Debug, Clone, Default)]
pub struct Call {
    /// The tool's name, in UTF-8. Empty if the call has none that can be read.
    pub name: Vec<u8>,
    /// The id, in the formats that have one.
    pub id: Option<Vec<u8>>,
    /// The format that it is written in.
    pub format: Option<Arc<Format>>,
    /// Whether the model may have been asked for null in place of each optional parameter.
    pub omits_by_null: bool,
    /// The arguments. The span and the fixes cover the markup around them too.
    pub(super) reading: Reading,
    /// Where the arguments stand, if they are JSON. If that is valid, they are not in `reading`.
    pub(super) json: Option<Span>,
    /// In the order of their nodes.
    pub(super) raws: Vec<(NodeId, Raw)>,
}

impl Call {
    /// The arguments of one that has no fix, and whose [`Call::valid_json`] is `json`.
    pub fn of_valid_json(span: Span, json: Span) -> Self {
        Self {
            reading: Reading { span, ..Reading::default() },
            json: Some(json),
            ..Self::default()
        }
    }

    /// Where the call stands in the text, with its markers.
    pub fn span(&self) -> Span {
        self.reading.span.clone()
    }

    /// Where the arguments stand, if they are valid JSON.
    pub fn valid_json(&self) -> Option<Span> {
        self.json.clone().filter(|_| self.reading.tape.is_empty())
    }

    /// The kinds of the fixes that do not depend on the tool's schema.
    pub fn kinds(&self) -> Kinds {
        self.reading.kinds()
    }

    /// Records a fix to the call as a whole, unless it has one of this kind.
    pub(super) fn note(&mut self, kind: Kind, span: Span) {
        if !self.kinds().contains(kind) {
            self.reading.fixes.push(Fix::new(kind, span, 0));
        }
    }
}
