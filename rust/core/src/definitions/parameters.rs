//! A tool's parameters as a JSON Schema. Only what no draft would take is changed: other
//! languages' types, a flat list of parameters, and the nulls with which Arrow pads a struct.

use super::notation::{Type, is_optional};
use crate::path::Path;
use crate::responses::Object;
use crate::schema::{SchemaError, check_is_meant};
use crate::strict;
use crate::tape::{Container, Tape, Value, View};

/// Parts that lie deeper are copied as they are, which bounds the recursion.
const DEEPEST: usize = 64;
const NO_PARAMETERS: &[u8] =
    br#"{"type": "object", "properties": {}, "additionalProperties": false}"#;
/// The keywords that give an object one subschema, and could pass for a parameter.
const APPLICATORS: [&[u8]; 7] = [
    b"additionalProperties",
    b"unevaluatedProperties",
    b"propertyNames",
    b"not",
    b"if",
    b"then",
    b"else",
];

/// The schema that the parameters of a definition stand for. They may be JSON in a string.
pub fn schema_of(parameters: Option<Value<'_>>) -> Result<Tape, SchemaError> {
    let (mut decoded, mut writer) = (Tape::default(), Writer::default());
    let parameters = match parameters.and_then(Value::as_string) {
        Some(json) if strict::parse(json, &mut decoded).is_ok() => Some(decoded.root()),
        _ => parameters,
    };
    let root = parameters.map_or(Some(Object::EMPTY), Object::of);
    match (root, parameters) {
        (Some(root), _) if given(root).next().is_none() => {
            _ = strict::parse(NO_PARAMETERS, &mut writer.tape);
        }
        (Some(root), _) if is_flat(root) => writer.flat(root),
        (Some(root), Some(value)) => {
            check_is_meant(value)?;
            writer.node(root, 0);
        }
        (_, Some(value)) if matches!(value.view(), View::Bool(_)) => writer.copy(value),
        _ => {
            let problem = "the parameters of a tool must be an object".into();
            return Err(SchemaError { path: Path::new(), problem, remedy: None });
        }
    }
    Ok(writer.tape)
}

fn is_null(value: Value<'_>) -> bool {
    matches!(value.view(), View::Null)
}

fn given<'t>(object: Object<'t>) -> impl Iterator<Item = (&'t [u8], Value<'t>)> {
    object.members().filter(|&(_, value)| !is_null(value))
}

/// Whether each member describes a parameter, as in xLAM.
fn is_flat(root: Object<'_>) -> bool {
    let is_parameter = |value| {
        let has_text = |it: Object<'_>, key| it.get(key).and_then(Value::as_string).is_some();
        Object::of(value).is_some_and(|it| has_text(it, "type") || has_text(it, "description"))
    };
    given(root).all(|(_, value)| is_parameter(value))
        && given(root).any(|(key, _)| !APPLICATORS.contains(&key))
}

/// What a parameter says of itself under `required`, which no draft since 3 has.
fn says_required(parameter: Value<'_>) -> Option<bool> {
    let View::Bool(is_required) = Object::of(parameter)?.get("required")?.view() else {
        return None;
    };
    Some(is_required)
}

#[derive(Default)]
struct Writer {
    tape: Tape,
    /// The members or elements of the innermost container so far.
    count: usize,
}

impl Writer {
    fn within(&mut self, container: Container, fill: impl FnOnce(&mut Self)) {
        let (open, outer) = (self.tape.open(container), std::mem::take(&mut self.count));
        fill(self);
        self.tape.close(open, std::mem::replace(&mut self.count, outer + 1));
    }

    fn key(&mut self, key: impl AsRef<[u8]>) -> &mut Self {
        self.tape.push_string(key.as_ref());
        self
    }

    fn string(&mut self, string: impl AsRef<[u8]>) {
        self.key(string).count += 1;
    }

    fn copy(&mut self, value: Value<'_>) {
        let _ = value.replay(&mut self.tape);
        self.count += 1;
    }

    fn required<'t>(&mut self, names: impl Iterator<Item = &'t [u8]>) {
        let mut names = names.peekable();
        if names.peek().is_some() {
            self.key("required")
                .within(Container::Array, |it| names.for_each(|name| it.string(name)));
        }
    }

    fn flat(&mut self, parameters: Object<'_>) {
        let is_required = |&(_, value): &(&[u8], Value<'_>)| {
            let may_lack = |it: Object<'_>| is_optional(it.word("type")) || it.has("default");
            says_required(value).unwrap_or(!Object::of(value).is_some_and(may_lack))
        };
        self.within(Container::Object, |writer| {
            writer.key("type").string("object");
            writer.key("properties").by_name(parameters, 0);
            writer.required(given(parameters).filter(is_required).map(|(name, _)| name));
        });
    }

    fn by_name(&mut self, schemas: Object<'_>, depth: usize) {
        self.within(Container::Object, |writer| {
            given(schemas).for_each(|(name, schema)| writer.key(name).schemas(schema, depth));
        });
    }

    /// A subschema, or a list of them.
    fn schemas(&mut self, value: Value<'_>, depth: usize) {
        match (value.view(), Object::of(value)) {
            _ if depth >= DEEPEST => self.copy(value),
            (View::Array(all), _) => {
                self.within(Container::Array, |it| all.for_each(|one| it.schemas(one, depth + 1)));
            }
            (_, Some(node)) => self.node(node, depth + 1),
            _ => self.copy(value),
        }
    }

    fn node(&mut self, node: Object<'_>, depth: usize) {
        // Two keywords may rightly be null, unless something shows that it is padding.
        let may_be_null = |key: &[u8]| matches!(key, b"const" | b"default");
        let is_padded = node.members().any(|(key, value)| is_null(value) && !may_be_null(key));
        let has_other_type = !matches!(node.word("type"), b"" | b"null");
        self.within(Container::Object, |writer| {
            // Every API takes that for granted.
            if depth == 0 && !node.has("type") {
                writer.key("type").string("object");
            }
            for (key, value) in node.members() {
                match (key, value.view()) {
                    (_, View::Null) if is_padded || key == b"const" && has_other_type => {}
                    (b"required", View::Bool(_)) => {}
                    (b"type", _) => match value.as_string().and_then(Type::parse) {
                        Some(named) => writer.keywords_of(&named, node),
                        None => writer.key(key).copy(value),
                    },
                    (
                        b"properties" | b"patternProperties" | b"$defs" | b"definitions",
                        View::Object(_),
                    ) => {
                        writer.key(key).by_name(Object::of(value).unwrap_or(Object::EMPTY), depth);
                    }
                    (
                        b"items" | b"prefixItems" | b"contains" | b"anyOf" | b"oneOf" | b"allOf",
                        _,
                    ) => {
                        writer.key(key).schemas(value, depth);
                    }
                    _ if APPLICATORS.contains(&key) => writer.key(key).schemas(value, depth),
                    _ => writer.key(key).copy(value),
                }
            }
            if node.elements("required").is_none() {
                let marked =
                    given(node.inner("properties")).filter(|it| says_required(it.1) == Some(true));
                writer.required(marked.map(|(name, _)| name));
            }
        });
    }

    /// The keywords that say the same as a type, but for those that `node` has itself.
    fn keywords_of(&mut self, named: &Type, node: Object<'_>) {
        let schema = |writer: &mut Self, named: &Type| {
            writer.within(Container::Object, |it| it.keywords_of(named, Object::EMPTY));
        };
        match named {
            Type::Any => {}
            Type::Union(_) if node.has("anyOf") => {}
            Type::Named(name, inner) => {
                self.key("type").string(name);
                let key = if *name == "array" { "items" } else { "additionalProperties" };
                if **inner != Type::Any && !node.has(key) {
                    schema(self.key(key), inner);
                }
            }
            Type::Union(all) => {
                self.key("anyOf")
                    .within(Container::Array, |it| all.iter().for_each(|one| schema(it, one)));
            }
        }
    }
}
