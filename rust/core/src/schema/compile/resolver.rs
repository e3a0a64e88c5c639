//! Finds what a reference points to: resources by URI, anchors and JSON Pointers.

use foldhash::{HashMap, HashSet};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use referencing::uri;

use super::dialect::{Dialect, Draft, Holds};
use crate::schema::documents::{Documents, Origin};
use crate::tape::{Value, View};

/// The base of a schema that gives none.
const DEFAULT_BASE: &str = "json-schema:///";

/// What real schemas have in their identifiers although a URI may not.
const NOT_IN_A_URI: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The name under which `$recursiveAnchor` acts as a dynamic anchor.
pub const RECURSIVE_ANCHOR: &[u8] = b"#";

/// A subschema, and the resource that it belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub origin: Origin,
    pub resource: usize,
}

/// A schema with a base URI of its own.
pub struct Resource<'d> {
    uri: String,
    root: Origin,
    pub dialect: Dialect,
    pub dynamic_anchors: Vec<(&'d [u8], Site)>,
}

pub struct Resolver<'d> {
    documents: &'d Documents,
    pub resources: Vec<Resource<'d>>,
    /// Every entry of a `$defs` or `definitions` in the schema itself.
    pub definitions: Vec<Site>,
    registry: HashMap<String, usize>,
    indexed: HashSet<usize>,
    by_uri: HashMap<String, Site>,
    by_root: HashMap<Origin, usize>,
    anchors: HashMap<(usize, &'d [u8]), Site>,
    /// The members of the objects that pointers have passed through.
    tables: HashMap<Origin, HashMap<&'d [u8], Value<'d>>>,
}

/// Splits a reference at its `#`.
pub fn split_fragment(reference: &[u8]) -> (&[u8], &[u8]) {
    match memchr::memchr(b'#', reference) {
        Some(at) => (&reference[..at], &reference[at + 1..]),
        None => (reference, b""),
    }
}

/// `reference`, which has no fragment, made absolute. What is no URI stands for itself.
fn join(base: &str, reference: &[u8]) -> String {
    let reference = percent_encode(reference, NOT_IN_A_URI).to_string();
    let joined =
        uri::from_str(base).and_then(|base| uri::resolve_against(&base.borrow(), &reference));
    joined.map_or(reference, |uri| uri.into_string())
}

/// The keywords by which a schema names itself.
#[derive(Default)]
struct Identity<'d> {
    id: Option<&'d [u8]>,
    legacy_id: Option<&'d [u8]>,
    meta_schema: Option<&'d [u8]>,
    anchor: Option<&'d [u8]>,
    dynamic_anchor: Option<&'d [u8]>,
    recursive_anchor: bool,
    has_ref: bool,
}

impl<'d> Identity<'d> {
    fn of(schema: Value<'d>) -> Self {
        let mut found = Self::default();
        let View::Object(members) = schema.view() else { return found };
        for (key, value) in members {
            match key {
                b"$id" => found.id = value.as_string(),
                b"id" => found.legacy_id = value.as_string(),
                b"$schema" => found.meta_schema = value.as_string(),
                b"$anchor" => found.anchor = value.as_string(),
                b"$dynamicAnchor" => found.dynamic_anchor = value.as_string(),
                b"$recursiveAnchor" => {
                    found.recursive_anchor = matches!(value.view(), View::Bool(true));
                }
                b"$ref" => found.has_ref = true,
                _ => {}
            }
        }
        found
    }
}

impl<'d> Resolver<'d> {
    /// A resolver, and the site of the schema itself.
    pub fn new(documents: &'d Documents) -> (Self, Site) {
        let uris = documents.registry().iter().map(|(uri, _)| split_fragment(uri.as_bytes()).0);
        let mut resolver = Self {
            documents,
            resources: Vec::new(),
            definitions: Vec::new(),
            registry: uris.map(|uri| join(DEFAULT_BASE, uri)).zip(1..).collect(),
            indexed: HashSet::default(),
            by_uri: HashMap::default(),
            by_root: HashMap::default(),
            anchors: HashMap::default(),
            tables: HashMap::default(),
        };
        resolver.index(0, DEFAULT_BASE);
        (resolver, Site { origin: Origin::default(), resource: 0 })
    }

    /// The site of `value`, which stands inside `parent`.
    pub fn site_within(&self, parent: Site, value: Value<'_>) -> Site {
        let origin = Origin { node: value.id(), ..parent.origin };
        Site { origin, resource: self.by_root.get(&origin).copied().unwrap_or(parent.resource) }
    }

    pub fn root_of(&self, resource: usize) -> Site {
        Site { origin: self.resources[resource].root, resource }
    }

    /// What `reference` points to from within `resource`.
    pub fn resolve(&mut self, resource: usize, reference: &[u8]) -> Option<Site> {
        let (address, fragment) = split_fragment(reference);
        if !address.is_empty() {
            let start = self.retrieve(&join(&self.resources[resource].uri, address))?;
            return self.follow(start, fragment);
        }
        // Authors who label every subschema with an id still mean `#` to be their document.
        let document = Origin { node: 0, ..self.resources[resource].root };
        self.follow(self.root_of(resource), fragment)
            .or_else(|| self.follow(self.root_of(*self.by_root.get(&document)?), fragment))
    }

    fn retrieve(&mut self, uri: &str) -> Option<Site> {
        if !self.by_uri.contains_key(uri) {
            match self.registry.get(uri).copied().or_else(|| self.documents.meta_schema(uri)) {
                Some(document) => {
                    self.index(document, uri);
                    return Some(self.root_of(*self.by_root.get(&Origin { document, node: 0 })?));
                }
                // It may be the id of something inside a document of the registry.
                None => {
                    let mut all: Vec<_> = self.registry.clone().into_iter().collect();
                    all.sort_unstable_by_key(|&(_, document)| document);
                    all.iter().for_each(|(uri, document)| self.index(*document, uri));
                }
            }
        }
        self.by_uri.get(uri).copied()
    }

    fn follow(&mut self, start: Site, fragment: &[u8]) -> Option<Site> {
        let decoded: std::borrow::Cow<'_, [u8]> = percent_decode(fragment).into();
        match decoded.split_first() {
            None => Some(start),
            Some((b'/', pointer)) => pointer
                .split(|&byte| byte == b'/')
                .try_fold(start, |site, token| self.step(site, token))
                .or_else(|| self.anchors.get(&(start.resource, fragment)).copied())
                // Where no key is empty, `#/` is a common slip for `#`.
                .or_else(|| pointer.is_empty().then_some(start)),
            Some(_) => {
                let anchors: &HashMap<(usize, &[u8]), Site> = &self.anchors;
                anchors.get(&(start.resource, &*decoded)).copied()
            }
        }
    }

    fn step(&mut self, from: Site, token: &[u8]) -> Option<Site> {
        let child = match self.documents.value(from.origin).view() {
            View::Array(mut elements) => elements.nth(str::from_utf8(token).ok()?.parse().ok()?)?,
            View::Object(members) => {
                let table = self.tables.entry(from.origin).or_insert_with(|| members.collect());
                if token.contains(&b'~') {
                    let key = String::from_utf8_lossy(token).replace("~1", "/").replace("~0", "~");
                    *table.get(key.as_bytes())?
                } else {
                    *table.get(token)?
                }
            }
            _ => return None,
        };
        Some(self.site_within(from, child))
    }

    fn dialect_named(&self, uri: &[u8]) -> Option<Dialect> {
        Dialect::named(uri).or_else(|| {
            let document = *self.registry.get(&join(DEFAULT_BASE, split_fragment(uri).0))?;
            Some(Dialect::defined_by(self.documents.value(Origin { document, node: 0 })))
        })
    }

    /// Records the resources and anchors of a document that was retrieved as `uri`.
    fn index(&mut self, document: usize, uri: &str) {
        if !self.indexed.insert(document) {
            return;
        }
        let mut pending = vec![(self.documents.value(Origin { document, node: 0 }), None, false)];
        while let Some((schema, parent, is_definition)) = pending.pop() {
            let site = self.identify(Origin { document, node: schema.id() }, parent, uri);
            if is_definition && document == 0 {
                self.definitions.push(site);
            }
            let View::Object(members) = schema.view() else { continue };
            let (dialect, first) = (self.resources[site.resource].dialect, pending.len());
            for (keyword, value) in members {
                let Some(holds) = dialect.subschemas_in(keyword) else { continue };
                let is_definition = matches!(holds, Holds::Definitions)
                    && (keyword == b"definitions" || !dialect.ref_stands_alone());
                let entry = |child| (child, Some(site.resource), is_definition);
                match (holds, value.view()) {
                    (Holds::Schemas, View::Array(elements)) => pending.extend(elements.map(entry)),
                    (Holds::Schemas, _) => pending.push(entry(value)),
                    (_, View::Object(named)) => pending.extend(named.map(|(_, one)| entry(one))),
                    _ => {}
                }
            }
            // Of two subschemas with one id, the first in the document keeps it.
            pending[first..].reverse();
        }
    }

    /// Records the names that the schema at `place` gives itself.
    fn identify(&mut self, origin: Origin, parent: Option<usize>, retrieved_as: &str) -> Site {
        let identity = Identity::of(self.documents.value(origin));
        let inherited = self.resources.get(parent.unwrap_or(0)).map(|outer| outer.dialect);
        let named = identity.meta_schema.and_then(|uri| self.dialect_named(uri));
        let dialect = named.or(inherited).unwrap_or(Dialect::UNDECLARED);
        let id = match dialect.draft {
            _ if identity.has_ref && dialect.ref_stands_alone() && parent.is_some() => None,
            Draft::V3 | Draft::V4 => identity.legacy_id,
            _ if parent.is_none() => identity.id.or(identity.legacy_id),
            _ => identity.id,
        };
        let (address, fragment) = split_fragment(id.unwrap_or_default());
        let base = parent.map_or(retrieved_as, |outer| &self.resources[outer].uri);
        let uri = (!address.is_empty()).then(|| join(base, address)).filter(|uri| uri != base);
        let mut site = Site { origin, resource: parent.unwrap_or_default() };
        if uri.is_some() || parent.is_none() {
            let uri = uri.unwrap_or_else(|| retrieved_as.to_owned());
            site.resource = self.resources.len();
            self.by_root.insert(origin, site.resource);
            self.by_uri.entry(uri.clone()).or_insert(site);
            self.resources.push(Resource {
                uri,
                root: origin,
                dialect,
                dynamic_anchors: Vec::new(),
            });
        }
        self.add_anchor(site, Some(fragment));
        self.add_other_names(site, &identity);
        site
    }

    fn add_other_names(&mut self, site: Site, identity: &Identity<'d>) {
        let resource = &mut self.resources[site.resource];
        let dialect = resource.dialect;
        let dynamic = match dialect.draft {
            Draft::V2020 => identity.dynamic_anchor,
            Draft::V2019 if identity.recursive_anchor && resource.root == site.origin => {
                Some(RECURSIVE_ANCHOR)
            }
            _ => None,
        };
        resource.dynamic_anchors.extend(dynamic.map(|name| (name, site)));
        self.add_anchor(site, dynamic);
        self.add_anchor(site, identity.anchor.filter(|_| dialect.draft >= Draft::V2019));
        // With no draft named, an `id` can be referred to, though it sets no base.
        if let Some(id) = identity.legacy_id.filter(|_| !dialect.declared) {
            let (address, fragment) = split_fragment(id);
            self.add_anchor(site, Some(fragment));
            if !address.is_empty() {
                self.by_uri
                    .entry(join(&self.resources[site.resource].uri, address))
                    .or_insert(site);
            }
        }
    }

    fn add_anchor(&mut self, site: Site, name: Option<&'d [u8]>) {
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            self.anchors.entry((site.resource, name)).or_insert(site);
        }
    }
}
