//! The documents that a schema can refer to: itself, its registry and the meta-schemas.

use std::sync::LazyLock;

use referencing::meta;

use super::members;
use crate::path::{self, Path, Step};
use crate::tape::{NodeId, Tape, Value};

/// Where a subschema, or a value that it holds, stands in the schema's documents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub document: usize,
    pub node: NodeId,
}

/// The standard meta-schemas, by their URIs.
static META_SCHEMAS: LazyLock<Vec<(String, Tape)>> = LazyLock::new(|| {
    let all = [
        &meta::DRAFT4,
        &meta::DRAFT6,
        &meta::DRAFT7,
        &meta::DRAFT201909,
        &meta::DRAFT201909_APPLICATOR,
        &meta::DRAFT201909_CONTENT,
        &meta::DRAFT201909_CORE,
        &meta::DRAFT201909_FORMAT,
        &meta::DRAFT201909_META_DATA,
        &meta::DRAFT201909_VALIDATION,
        &meta::DRAFT202012,
        &meta::DRAFT202012_APPLICATOR,
        &meta::DRAFT202012_CONTENT,
        &meta::DRAFT202012_CORE,
        &meta::DRAFT202012_FORMAT_ANNOTATION,
        &meta::DRAFT202012_FORMAT_ASSERTION,
        &meta::DRAFT202012_META_DATA,
        &meta::DRAFT202012_UNEVALUATED,
        &meta::DRAFT202012_VALIDATION,
    ];
    let read = |text: String| {
        let mut tape = Tape::default();
        crate::strict::parse(text.as_bytes(), &mut tape).ok()?;
        let id = members::get(tape.root(), b"$id").or_else(|| members::get(tape.root(), b"id"))?;
        Some((String::from_utf8_lossy(id.as_string()?).trim_end_matches('#').to_owned(), tape))
    };
    all.into_iter().filter_map(|document| read(document.to_string())).collect()
});

/// Document 0 is the schema; then come those of the registry, then the meta-schemas.
#[derive(Debug)]
pub struct Documents {
    source: Tape,
    registry: Vec<(String, Tape)>,
}

impl Documents {
    pub fn new(source: Tape, registry: Vec<(String, Tape)>) -> Self {
        Self { source, registry }
    }

    pub fn source(&self) -> &Tape {
        &self.source
    }

    pub fn registry(&self) -> &[(String, Tape)] {
        &self.registry
    }

    /// The number of the meta-schema at `uri`, by http or https.
    pub fn meta_schema(&self, uri: &str) -> Option<usize> {
        let (_, rest) = uri.split_once("://").filter(|_| uri.contains("://json-schema.org/"))?;
        let rest = if rest == "json-schema.org/schema" { "/draft/2020-12/schema" } else { rest };
        let position = META_SCHEMAS.iter().position(|(known, _)| known.ends_with(rest))?;
        Some(1 + self.registry.len() + position)
    }

    /// A document, and the URI that it was given under.
    pub fn get(&self, document: usize) -> (Option<&str>, &Tape) {
        let Some(other) = document.checked_sub(1) else { return (None, &self.source) };
        let (uri, tape) =
            self.registry.get(other).unwrap_or_else(|| &META_SCHEMAS[other - self.registry.len()]);
        (Some(uri), tape)
    }

    pub fn value(&self, origin: Origin) -> Value<'_> {
        self.get(origin.document).1.value(origin.node)
    }

    pub fn path(&self, origin: Origin) -> Path {
        let (uri, tape) = self.get(origin.document);
        let document = uri.map(|uri| Step::Key(uri.as_bytes().into()));
        document.into_iter().chain(path::path_to(tape.root(), origin.node)).collect()
    }
}
