//! The definitions of tools, as APIs and public data sets write them.

mod aliases;
mod notation;
mod parameters;

pub use aliases::aliases_of;
pub use parameters::schema_of;

use crate::path::quoted;
use crate::responses::Object;
use crate::tape::Value;

/// Where the APIs keep a definition: OpenAI Chat and Ollama, then Bedrock.
const ENVELOPES: [&str; 2] = ["function", "toolSpec"];
/// Where a definition keeps its schema: OpenAI, Anthropic, MCP and Bedrock, then Gemini.
const SCHEMA_KEYS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];
/// All that a tool without parameters may have.
const HEADING: [&str; 7] =
    ["type", "name", "title", "description", "strict", "cache_control", "defer_loading"];

/// What a definition says of its tool.
#[derive(Debug, Clone)]
pub struct Definition<'t> {
    /// In the tape's encoding, as is the next.
    pub name: &'t [u8],
    /// Empty if there is none.
    pub description: &'t [u8],
    /// For [`schema_of`].
    pub parameters: Option<Value<'t>>,
    /// The keys that lead to those.
    pub path: Vec<&'static str>,
}

impl<'t> Definition<'t> {
    /// The error says what it lacks.
    pub fn read(definition: Object<'t>) -> Result<Self, String> {
        let mut path = Vec::from_iter(ENVELOPES.into_iter().find(|key| definition.has(key)));
        let body = path.first().map_or(definition, |key| definition.inner(key));
        let Some(name) = body.get("name").and_then(Value::as_string) else {
            let keys = Vec::from_iter(definition.members().map(|(key, _)| quoted(key))).join(", ");
            return Err(format!("a tool definition needs a name; this one has [{keys}]"));
        };
        let key = SCHEMA_KEYS.into_iter().find(|key| body.has(key));
        let is_heading = |key: &[u8]| {
            str::from_utf8(key).is_ok_and(|key| HEADING.contains(&key) || !body.has(key))
        };
        if key.is_none() && (is_built_in(body) || !body.members().all(|(key, _)| is_heading(key))) {
            return Err(format!(
                "tool {} has no schema under {}; \
                a provider's built-in tool goes into the request beside the toolbox's",
                quoted(name),
                SCHEMA_KEYS[..3].join(", ")
            ));
        }
        let mut parameters = key.and_then(|key| body.get(key));
        path.extend(key);
        // Bedrock has one more level.
        if let Some(outer) = parameters.and_then(Object::of).filter(|it| it.members().count() == 1)
            && key == Some("inputSchema")
            && outer.has("json")
        {
            parameters = outer.get("json");
            path.push("json");
        }
        Ok(Self { name, description: body.word("description"), parameters, path })
    }
}

/// Whether a definition is that of a provider's own tool, such as a web search.
pub fn is_built_in(definition: Object<'_>) -> bool {
    definition.has("type")
        && !definition.is("type", "function")
        && !ENVELOPES.iter().chain(&SCHEMA_KEYS).any(|key| definition.has(key))
}
