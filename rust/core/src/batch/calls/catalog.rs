//! Tools that differ from row to row. Each distinct definition is compiled once.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use crate::calls::{Tool, Tools};
use crate::definitions::{Definition, aliases_of, is_built_in, schema_of};
use crate::path::quoted;
use crate::responses::Object;
use crate::schema::Schema;
use crate::strict;
use crate::tape::{Tape, Value, View};

/// The size, as JSON, of the definitions that are kept. Past it the catalog starts again.
const KEPT_BYTES: usize = 6 << 20;
/// How often lists, namespaces and strings of JSON may lie in one another.
const DEEPEST: usize = 8;

type Compiled = Result<Arc<Schema>, String>;
type Named = (Vec<u8>, Arc<Schema>);

/// The schemas that have been compiled, by the JSON of their parameters. Threads share it.
#[derive(Debug)]
pub struct Catalog {
    /// Whether `format` is asserted.
    formats: bool,
    /// With the size of the keys.
    schemas: RwLock<(HashMap<Vec<u8>, Compiled>, usize)>,
}

impl Catalog {
    /// An empty one.
    pub fn new(formats: bool) -> Self {
        Self { formats, schemas: RwLock::default() }
    }

    /// The tools in the JSON of a row's definitions. The error says why they cannot be used.
    pub fn tools(&self, json: &[u8]) -> Result<Tools, String> {
        let mut all = Vec::new();
        let problem = |problem| format!("The row's tools cannot be used: {problem}");
        self.decode(json, b"", &mut all, DEEPEST).map_err(problem)?;
        let (mut seen, mut clash) = (HashMap::default(), None);
        all.retain(|(name, schema)| {
            let earlier = seen.insert(name.clone(), schema.clone());
            if earlier.as_ref().is_some_and(|it| canonical(it) != canonical(schema)) {
                clash = Some(format!("two are named {}", quoted(name)));
            }
            earlier.is_none()
        });
        let aliases = aliases_of(&Vec::from_iter(all.iter().map(|(name, _)| &name[..])));
        let aliases = aliases.map_err(|shared| format!("two would be sent as '{shared}'"));
        let aliases = clash.map_or(aliases, Err).map_err(problem)?;
        let tool = |((name, schema), alias): (Named, _)| Tool {
            alias,
            ..Tool::new(&String::from_utf8_lossy(&name), schema)
        };
        Ok(all.into_iter().zip(aliases).map(tool).collect())
    }

    fn decode(
        &self,
        json: &[u8],
        prefix: &[u8],
        all: &mut Vec<Named>,
        levels: usize,
    ) -> Result<(), String> {
        if json.trim_ascii().is_empty() {
            return Ok(());
        }
        let mut tape = Tape::default();
        strict::parse(json, &mut tape).map_err(|_| "they are not JSON")?;
        self.collect(tape.root(), prefix, all, levels)
    }

    fn collect(
        &self,
        value: Value<'_>,
        prefix: &[u8],
        all: &mut Vec<Named>,
        levels: usize,
    ) -> Result<(), String> {
        let levels = levels.checked_sub(1).ok_or("they are nested too deeply")?;
        let object = match value.view() {
            View::Null => return Ok(()),
            View::String(json) => return self.decode(json, prefix, all, levels),
            View::Array(mut each) => {
                return each.try_for_each(|one| self.collect(one, prefix, all, levels));
            }
            _ => Object::of(value).ok_or("a definition must be an object")?,
        };
        let mut add = |name: &[u8], parameters| {
            let schema =
                self.compiled(parameters).map_err(|it| format!("tool {}: {it}", quoted(name)))?;
            all.push(([prefix, name].concat(), schema));
            Ok(())
        };
        // A namespace, one of Gemini's tools, or a request or an MCP server's answer.
        if let Some(list) = object.get("tools").or(object.in_any_case().get("functionDeclarations"))
            && Object::of(list).is_none()
        {
            let own = [prefix, object.word("name"), b"."].concat();
            let prefix = if object.is("type", "namespace") { &own } else { prefix };
            return self.collect(list, prefix, all, levels);
        }
        let is_schema = |value: Value<'_>| matches!(value.view(), View::Object(_) | View::Null);
        match Definition::read(object) {
            Ok(definition) => add(definition.name, definition.parameters),
            // It maps names to schemas.
            Err(_)
                if object.members().all(|(_, value)| is_schema(value))
                    && !object.has("function") =>
            {
                let mut given = object.members().filter(|&(_, value)| Object::of(value).is_some());
                given.try_for_each(|(name, schema)| add(name, Some(schema)))
            }
            Err(_) if is_built_in(object) => Ok(()),
            Err(problem) => Err(problem),
        }
    }

    fn compiled(&self, parameters: Option<Value<'_>>) -> Compiled {
        let mut key = Vec::with_capacity(1024);
        parameters.inspect(|parameters| parameters.write_json(&mut key));
        if let Some(known) = self.schemas.read().unwrap_or_else(PoisonError::into_inner).0.get(&key)
        {
            return known.clone();
        }
        let schema =
            schema_of(parameters).and_then(|it| Schema::compile(it, Vec::new(), self.formats));
        let compiled = schema.map(Arc::new).map_err(|error| error.to_string());
        let (schemas, bytes) = &mut *self.schemas.write().unwrap_or_else(PoisonError::into_inner);
        if *bytes > KEPT_BYTES {
            (*schemas, *bytes) = Default::default();
        }
        *bytes += key.len();
        schemas.entry(key[..].into()).or_insert(compiled).clone()
    }
}

fn canonical(schema: &Schema) -> Vec<u8> {
    crate::schema::canonical(schema.source().root())
}

/// One thread's way to a catalog. Rows that follow one another often have the same tools.
#[derive(Debug, Default)]
pub struct LastTools(Option<(Vec<u8>, Result<Tools, String>)>);

impl LastTools {
    /// As [`Catalog::tools`].
    pub fn of(&mut self, catalog: &Catalog, json: &[u8]) -> Result<&Tools, String> {
        self.0.take_if(|(last, _)| last != json);
        let (_, tools) = self.0.get_or_insert_with(|| (json.into(), catalog.tools(json)));
        tools.as_ref().map_err(String::clone)
    }
}
