//! Lowers a schema to nodes, without recursion.
//!
//! What a dynamic reference means depends on the resources that evaluation came through. A
//! subschema is compiled once for each such scope, so the evaluator sees only plain indexes.

mod dialect;
mod documents;
mod keywords;
mod resolver;
mod shortcuts;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::dialect::Dialect;
pub use self::documents::Documents;
use self::resolver::{RECURSIVE_ANCHOR, Resolver, Site, split_fragment};
use super::SchemaError;
use super::node::{Node, NodeIndex, Place};
use super::pattern::Pattern;
use super::wording::shown;
use crate::limits::LIMITS;
use crate::remedy::Remedy;
use crate::tape::{Value, View};

/// The dynamic anchors in force: the outermost of each name.
type Scope<'d> = Vec<(&'d [u8], Site)>;

/// A subschema in a dynamic scope.
#[derive(Debug, Clone, Copy)]
struct Context {
    site: Site,
    scope: usize,
}

struct Compiler<'d> {
    documents: &'d Documents,
    resolver: Resolver<'d>,
    formats: bool,
    /// False for definitions that nothing uses, of which only the form is checked.
    in_use: bool,
    /// What each node is compiled from.
    contexts: Vec<Context>,
    known: HashMap<(Place, usize), NodeIndex>,
    scopes: Vec<Scope<'d>>,
    scope_numbers: HashMap<Scope<'d>, usize>,
    /// Nodes and scope entries that exist only because of dynamic anchors.
    dynamic_work: usize,
    patterns: HashMap<&'d [u8], Arc<Pattern>>,
}

/// The nodes of a schema, and the one to begin with.
pub fn compile(
    documents: &Documents,
    formats: bool,
) -> Result<(Vec<Node>, NodeIndex), SchemaError> {
    let (resolver, site) = Resolver::new(documents);
    let expected = documents.source().len() / 4;
    let mut compiler = Compiler {
        documents,
        resolver,
        formats,
        in_use: true,
        contexts: Vec::with_capacity(expected),
        known: HashMap::with_capacity_and_hasher(expected, Default::default()),
        scopes: vec![Scope::new()],
        scope_numbers: HashMap::default(),
        dynamic_work: 0,
        patterns: HashMap::default(),
    };
    let root = compiler.node_at(site, 0)?;
    let mut nodes = Vec::with_capacity(expected);
    while let Some(&context) = compiler.contexts.get(nodes.len()) {
        nodes.push(compiler.read_node(context)?);
    }
    compiler.check_unused_definitions()?;
    shortcuts::derive(&mut nodes, documents);
    Ok((nodes, root))
}

impl<'d> Compiler<'d> {
    fn check_unused_definitions(&mut self) -> Result<(), SchemaError> {
        self.in_use = false;
        let mut next = self.contexts.len();
        let used: HashSet<Place> = self.known.keys().map(|&(place, _)| place).collect();
        for site in std::mem::take(&mut self.resolver.definitions) {
            if !used.contains(&site.place) {
                self.node_at(site, 0)?;
            }
        }
        while let Some(&context) = self.contexts.get(next) {
            self.read_node(context)?;
            next += 1;
        }
        Ok(())
    }

    fn dialect(&self, context: Context) -> Dialect {
        self.resolver.resources[context.site.resource].dialect
    }

    /// An error at `value`, which stands in the subschema being read.
    fn error(&self, context: Context, value: Value<'_>, message: String) -> SchemaError {
        let place = Place { node: value.id(), ..context.site.place };
        SchemaError { path: self.documents.path(place), problem: message, remedy: None }
    }

    fn expected(&self, context: Context, value: Value<'_>, what: &str) -> SchemaError {
        self.error(context, value, format!("expected {what}, found {}", shown(value)))
    }

    /// The node of a subschema that stands inside the one being read.
    fn child(&mut self, context: Context, schema: Value<'_>) -> Result<NodeIndex, SchemaError> {
        self.node_at(self.resolver.site_within(context.site, schema), context.scope)
    }

    /// The node of a subschema, which is queued if it is new. A bare reference gets its target's.
    fn node_at(&mut self, site: Site, scope: usize) -> Result<NodeIndex, SchemaError> {
        let mut context = Context { site, scope };
        let mut aliases = HashSet::default();
        let index = loop {
            context.scope = self.enter(context);
            let key = (context.site.place, context.scope);
            if let Some(&index) = self.known.get(&key) {
                break index;
            }
            let schema = self.documents.value(context.site.place);
            self.dynamic_work += usize::from(context.scope > 1);
            if self.dynamic_work > LIMITS.dynamic_nodes {
                let message = "its dynamic anchors can be combined in too many ways".to_owned();
                return Err(self.error(context, schema, message));
            }
            let Some(reference) = self.bare_reference(context, schema) else {
                self.contexts.push(context);
                self.known.insert(key, self.contexts.len() as NodeIndex - 1);
                break self.contexts.len() as NodeIndex - 1;
            };
            if !aliases.insert(key) {
                let message = format!("{} is part of a loop of references", shown(reference));
                return Err(self.error(context, reference, message));
            }
            context.site = self.target(context, b"$ref", reference)?;
        };
        self.known.extend(aliases.into_iter().map(|alias| (alias, index)));
        Ok(index)
    }

    /// The `$ref` of a schema that says nothing else.
    fn bare_reference(&self, context: Context, schema: Value<'d>) -> Option<Value<'d>> {
        let reference = super::members::get(schema, b"$ref").filter(|_| self.in_use)?;
        let View::Object(mut members) = schema.view() else { return None };
        let dialect = self.dialect(context);
        let is_bare = dialect.ref_stands_alone()
            || members.all(|(keyword, _)| keyword == b"$ref" || !dialect.judges_by(keyword));
        is_bare.then_some(reference)
    }

    /// The scope after the dynamic anchors of the context's resource have joined it.
    fn enter(&mut self, context: Context) -> usize {
        let anchors = &self.resolver.resources[context.site.resource].dynamic_anchors;
        let outer = &self.scopes[context.scope];
        let is_new =
            |anchor: &&(&[u8], Site)| outer.binary_search_by_key(&anchor.0, |a| a.0).is_err();
        if !anchors.iter().any(|anchor| is_new(&anchor)) {
            return context.scope;
        }
        let mut scope: Scope<'d> =
            outer.iter().chain(anchors.iter().filter(is_new)).copied().collect();
        scope.sort_by_key(|&(name, _)| name);
        *self.scope_numbers.entry(scope).or_insert_with_key(|scope| {
            self.dynamic_work += scope.len();
            self.scopes.push(scope.clone());
            self.scopes.len() - 1
        })
    }

    /// What the reference under `keyword` points to.
    fn target(
        &mut self,
        context: Context,
        keyword: &[u8],
        reference: Value<'_>,
    ) -> Result<Site, SchemaError> {
        let text =
            reference.as_string().ok_or_else(|| self.expected(context, reference, "a URI"))?;
        let (address, fragment) = split_fragment(text);
        let Some(site) = self.resolver.resolve(context.site.resource, text) else {
            let message = format!("the reference {} leads nowhere", shown(reference));
            let remedy = (!address.is_empty()).then_some(Remedy::SupplyDocument);
            return Err(SchemaError { remedy, ..self.error(context, reference, message) });
        };
        let name = match keyword {
            b"$dynamicRef" => fragment,
            b"$recursiveRef" => RECURSIVE_ANCHOR,
            _ => return Ok(site),
        };
        let is_dynamic =
            self.resolver.resources[site.resource].dynamic_anchors.contains(&(name, site));
        let outermost = self.scopes[context.scope].iter().find(|&&(bound, _)| bound == name);
        Ok(outermost.filter(|_| is_dynamic).map_or(site, |&(_, outer)| outer))
    }
}
