//! What is given as a schema by mistake, and would accept every value.

use super::compile::Dialect;
use super::error::SchemaError;
use super::fit::is_schema;
use super::members::{self, Member};
use crate::path::{Path, quoted};
use crate::tape::{Value, View};

/// Where a tool's definition, or a request's format, keeps its schema.
const SCHEMA_KEYS: [&str; 5] =
    ["schema", "json_schema", "parameters", "input_schema", "inputSchema"];
/// The keywords that judge nothing.
const ANNOTATIONS: [&str; 16] = [
    "title",
    "description",
    "default",
    "examples",
    "example",
    "deprecated",
    "readOnly",
    "writeOnly",
    "nullable",
    "definitions",
    "id",
    "discriminator",
    "externalDocs",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
];

/// Fails for an object that has keys of its own and no keyword that judges.
pub fn check_is_meant(root: Value<'_>) -> Result<(), SchemaError> {
    let all = members::of(root).unwrap_or_default();
    let judges =
        |&(key, _): &Member<'_>| Dialect::UNDECLARED.judges_by(key) || key == b"$recursiveRef";
    let is_annotation = |key: &[u8]| {
        key.starts_with(b"$")
            || key.starts_with(b"x-")
            || ANNOTATIONS.iter().any(|it| it.as_bytes() == key)
    };
    let unknown = Vec::from_iter(all.iter().copied().filter(|(key, _)| !is_annotation(key)));
    // A declared dialect may have keywords of its own.
    let is_declared =
        members::get(root, b"$schema").is_some() && !unknown.iter().all(|it| is_schema(it.1));
    if all.iter().any(judges) || unknown.is_empty() || is_declared {
        return Ok(());
    }
    let problem = format!(
        "{} is no keyword, and this object has none, so it would accept every value; {}",
        quoted(unknown[0].0),
        meant(&unknown)
    );
    Err(SchemaError { path: Path::new(), problem, remedy: None })
}

fn meant(unknown: &[Member<'_>]) -> String {
    let holds_schema = |&&(key, _): &&Member<'_>| SCHEMA_KEYS.iter().any(|it| it.as_bytes() == key);
    let is_tool = |value: Value<'_>| {
        let definition = members::get(value, b"function").unwrap_or(value);
        members::of(definition).is_some_and(|all| all.iter().any(|it| holds_schema(&it)))
    };
    let lists_tools = |&(_, value): &Member<'_>| matches!(value.view(), View::Array(all) if all.clone().any(is_tool));
    if let Some((key, _)) =
        unknown.iter().filter(|it| members::of(it.1).is_some()).find(holds_schema)
    {
        format!("did you mean to pass its {}?", quoted(key))
    } else if unknown.iter().any(lists_tools) {
        "it looks like a list of tools: give those to a Toolbox, or pass the schema of one".into()
    } else if unknown.iter().all(|&(_, value)| is_schema(value)) {
        r#"it holds several schemas: pass one of them, or put them under "properties""#.into()
    } else {
        r#"it looks like an example of the data: describe its keys under "properties""#.into()
    }
}
