//! What an API sent back, or a log kept of it: the text, the reasoning, the calls and the stop.
//!
//! Each API has a module, and `messages` reads them as they stand in a conversation. `settle` has
//! the rules for what a server left in the text, and for a cut that it did not report.

mod anthropic;
mod bedrock;
mod gemini;
mod gemini_interactions;
mod messages;
mod object;
mod ollama;
mod openai_chat;
mod openai_responses;
mod results;
pub mod settle;

use std::borrow::Cow;

pub use messages::{lone_turn, turns};
pub use object::{Misshapen, Object, error_text, is_blank};
pub use results::{Unwrapped, batch_id, unwrap_result};

use self::object::Read;
use crate::pipeline::Stop;
use crate::tape::Value;

/// A string in the tape's encoding.
pub type Text<'t> = Cow<'t, [u8]>;

/// One turn of a model.
#[derive(Debug, Clone, Default)]
pub struct Response<'t> {
    /// Its answer.
    pub text: Text<'t>,
    /// What the server took out of that.
    pub reasoning: Text<'t>,
    /// In order.
    pub calls: Vec<FieldCall<'t>>,
    /// `None` for a logged message that does not say.
    pub stop: Option<Stop>,
    /// The provider's word for the stop, or the text of its refusal or error.
    pub reason: Option<Text<'t>>,
    /// `None` where the response does not count its tokens.
    pub usage: Option<Usage>,
}

/// A call in the fields that an API has for one.
#[derive(Debug, Clone)]
pub struct FieldCall<'t> {
    /// What its result must name.
    pub id: Option<Text<'t>>,
    /// The tool.
    pub name: &'t [u8],
    /// The group of tools that it is in.
    pub namespace: Option<&'t [u8]>,
    /// As they came.
    pub arguments: Arguments<'t>,
    /// "function", "custom", "legacy" or "builtin".
    pub kind: &'static str,
}

/// The arguments of a [`FieldCall`].
#[derive(Debug, Clone)]
pub enum Arguments<'t> {
    /// As text, which is empty if there are none.
    Text(&'t [u8]),
    /// As data that the server has parsed.
    Data(Value<'t>),
    /// As the members of an object.
    Members(Vec<Value<'t>>),
}

/// Tokens, counted alike for every API.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// All of the prompt.
    pub input: i64,
    /// All of the reply.
    pub output: i64,
    /// The part of the input that was read from a cache.
    pub cached: i64,
    /// The part of the output that went into reasoning.
    pub reasoning: i64,
}

/// The stop that a word means.
pub type StopWords<'w> = &'w dyn Fn(&[u8]) -> Option<Stop>;

/// [`StopWords`] for the words that we know.
pub fn known_stop(word: &[u8]) -> Option<Stop> {
    Stop::from_name(str::from_utf8(word).ok()?)
}

impl<'t> Response<'t> {
    /// One that has nothing but the reason why it failed.
    pub fn failure(reason: impl Into<Text<'t>>) -> Self {
        Self { stop: Some(Stop::Failed), reason: Some(reason.into()), ..Self::default() }
    }

    /// Takes the provider's word for the stop. A missing or unknown one is a failure.
    fn stopped_by(word: Option<Text<'t>>, words: StopWords<'_>) -> Self {
        let stop = word.as_deref().and_then(words).unwrap_or(Stop::Failed);
        Self { stop: Some(stop), reason: word, ..Self::default() }
    }

    fn end(&mut self, stop: Stop, reason: impl Into<Text<'t>>) {
        (self.stop, self.reason) = (Some(stop), Some(reason.into()));
    }

    fn is_complete(&self) -> bool {
        self.stop == Some(Stop::Complete)
    }

    /// A call that the model finished ends in "tool_use", and not at a stop sequence.
    fn doubt_stop_sequence(&mut self, ends_in_call: bool) {
        if ends_in_call && self.reason.as_deref() == Some(b"stop_sequence") {
            self.stop = Some(Stop::Truncated);
        }
    }
}

impl<'t> FieldCall<'t> {
    fn new(id: Option<&'t [u8]>, name: &'t [u8], arguments: Arguments<'t>) -> Self {
        Self { id: id.map(Cow::from), name, namespace: None, arguments, kind: "function" }
    }
}

impl<'t> Arguments<'t> {
    /// For an API that would send text.
    fn or_blank(value: Option<Value<'t>>) -> Self {
        let given = |value: Value<'t>| value.as_string().map_or(Self::Data(value), Self::Text);
        value.map_or(Self::Text(b""), given)
    }

    /// For an API that leaves out an empty object.
    fn or_empty(value: Option<Value<'t>>) -> Self {
        value.map_or(Self::Members(Vec::new()), |value| Self::or_blank(Some(value)))
    }

    /// The text, or the data as JSON.
    pub fn text(&self) -> Text<'t> {
        let mut json = Vec::new();
        match self {
            Self::Text(text) => return Cow::Borrowed(text),
            Self::Data(value) => value.write_json(&mut json),
            Self::Members(values) => {
                json.push(b'{');
                for (index, value) in values.iter().enumerate() {
                    json.extend_from_slice(if index == 0 { b"" } else { b", " });
                    value.tape().value(value.id() - 1).write_json(&mut json);
                    json.extend_from_slice(b": ");
                    value.write_json(&mut json);
                }
                json.push(b'}');
            }
        }
        json.into()
    }
}

/// An API whose responses we read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Api {
    OpenAiChat,
    OpenAiResponses,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
    GeminiInteractions,
}

impl Api {
    /// Those with the surest marks first.
    pub const ALL: [Self; 7] = [
        Self::OpenAiChat,
        Self::OpenAiResponses,
        Self::Anthropic,
        Self::Gemini,
        Self::Bedrock,
        Self::Ollama,
        Self::GeminiInteractions,
    ];

    /// That of its adapter, and of its dialect.
    pub const fn name(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai_chat",
            Self::OpenAiResponses => "openai_responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
            Self::Ollama => "ollama",
            Self::GeminiInteractions => "gemini_interactions",
        }
    }

    /// Whether `data` is a whole response of this API. It may be of any shape.
    pub fn recognizes(self, data: Value<'_>) -> bool {
        Object::of(data).is_some_and(match self {
            Self::OpenAiChat => openai_chat::is_response,
            Self::OpenAiResponses => openai_responses::is_response,
            Self::Anthropic => anthropic::is_response,
            Self::Gemini => gemini::is_response,
            Self::Bedrock => bedrock::is_response,
            Self::Ollama => ollama::is_response,
            Self::GeminiInteractions => gemini_interactions::is_response,
        })
    }

    /// The one among `apis` that a logged value is a response of.
    pub fn among(apis: &[Self], data: Value<'_>) -> Option<Self> {
        let object = Object::of(data)?;
        apis.iter().copied().find(|api| match api {
            Self::OpenAiChat if object.is("object", "text_completion") => true,
            // An id and a status alone could be any row of a log.
            Self::GeminiInteractions => object.has("steps") && object.has("status"),
            _ => api.recognizes(data),
        })
    }

    fn choices(self, response: Object<'_>) -> Read<Vec<Object<'_>>> {
        Ok(match self {
            Self::OpenAiChat => response.children("choices")?.collect(),
            Self::Gemini => response.in_any_case().children("candidates")?.collect(),
            _ => Vec::new(),
        })
    }

    fn read_choice<'t>(
        self,
        response: Object<'t>,
        choice: Object<'t>,
        words: StopWords<'_>,
    ) -> Read<Response<'t>> {
        match self {
            Self::OpenAiChat => openai_chat::read(response, choice, words),
            Self::OpenAiResponses => openai_responses::read(response, words),
            Self::Anthropic => anthropic::read(response, words),
            Self::Gemini => gemini::read(response, choice, words),
            Self::Bedrock => bedrock::read(response, words),
            Self::Ollama => ollama::read(response, words),
            Self::GeminiInteractions => gemini_interactions::read(response, words),
        }
    }

    /// The turn in a response; of several choices, the one with the index 0.
    pub fn read<'t>(self, response: Object<'t>, words: StopWords<'_>) -> Read<Response<'t>> {
        let first = self.choices(response)?.into_iter().find(|choice| !choice.is_set("index"));
        self.read_choice(response, first.unwrap_or(Object::EMPTY), words)
    }

    /// A turn for each choice of a logged response, with all that says how it ended.
    pub fn read_all(self, response: Object<'_>) -> Read<Vec<Response<'_>>> {
        let mut choices = self.choices(response)?;
        choices.extend(choices.is_empty().then_some(Object::EMPTY));
        let (error, count) = (response.error(), choices.len());
        let read = |choice| {
            let mut turn = self.read_choice(response, choice, &known_stop)?;
            error.clone().into_iter().for_each(|reason| turn.end(Stop::Failed, reason));
            // The count is that of all choices together.
            turn.usage = turn.usage.filter(|_| count == 1);
            turn.doubt_spent_tokens(response.count("max_output_tokens"), false);
            Ok(turn)
        };
        choices.into_iter().map(read).collect()
    }
}

/// Adds a piece to a text, which stays borrowed while it has only one.
fn append<'t>(text: &mut Text<'t>, piece: impl Into<Text<'t>>) {
    let piece = piece.into();
    if text.is_empty() {
        *text = piece;
    } else if !piece.is_empty() {
        text.to_mut().extend_from_slice(&piece);
    }
}

/// The string under `key` of each of the parts whose type is `kind`, joined.
fn joined<'t>(
    parts: impl IntoIterator<Item = Object<'t>>,
    kind: &str,
    key: &str,
) -> Read<Text<'t>> {
    let mut text = Text::default();
    for part in parts.into_iter().filter(|part| part.is("type", kind)) {
        append(&mut text, part.string(key)?);
    }
    Ok(text)
}
