//! Gives each subschema its node, and follows references.
//!
//! What a dynamic reference means depends on the resources that evaluation came through. A
//! subschema is compiled once for each such scope, so the evaluator sees only plain indexes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::dialect::Dialect;
use super::resolver::{RECURSIVE_ANCHOR, Resolver, Site, split_fragment};
use crate::limits::LIMITS;
use crate::remedy::Remedy;
use crate::schema::documents::{Documents, Origin};
use crate::schema::error::SchemaError;
use crate::schema::members;
use crate::schema::node::NodeIndex;
use crate::schema::pattern::Pattern;
use crate::schema::wording::shown;
use crate::tape::{Value, View};

/// The dynamic anchors in force: the outermost of each name.
type Scope<'d> = Vec<(&'d [u8], Site)>;

/// A subschema in a dynamic scope.
#[derive(Debug, Clone, Copy)]
pub struct Context {
    pub site: Site,
    pub scope: usize,
}

pub struct Compiler<'d> {
    pub documents: &'d Documents,
    resolver: Resolver<'d>,
    pub formats: bool,
    /// False for definitions that nothing uses, of which only the form is checked.
    pub in_use: bool,
    /// What each node is compiled from.
    pub contexts: Vec<Context>,
    known: HashMap<(Origin, usize), NodeIndex>,
    scopes: Vec<Scope<'d>>,
    scope_numbers: HashMap<Scope<'d>, usize>,
    /// Nodes and scope entries that exist only because of dynamic anchors.
    dynamic_work: usize,
    pub patterns: HashMap<&'d [u8], Arc<Pattern>>,
}

impl<'d> Compiler<'d> {
    /// A compiler with nothing queued, and the site of the root.
    pub fn new(documents: &'d Documents, formats: bool) -> (Self, Site) {
        let (resolver, root) = Resolver::new(documents);
        let expected = documents.source().len() / 4;
        let compiler = Self {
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
        (compiler, root)
    }

    /// Queues the definitions that nothing uses, so that their form is checked too.
    pub fn queue_unused_definitions(&mut self) -> Result<(), SchemaError> {
        self.in_use = false;
        let used: HashSet<Origin> = self.known.keys().map(|&(origin, _)| origin).collect();
        for site in std::mem::take(&mut self.resolver.definitions) {
            if !used.contains(&site.origin) {
                self.node_at(site, 0)?;
            }
        }
        Ok(())
    }

    pub fn dialect(&self, context: Context) -> Dialect {
        self.resolver.resources[context.site.resource].dialect
    }

    /// An error at `value`, which stands in the subschema being read.
    pub fn error(&self, context: Context, value: Value<'_>, message: String) -> SchemaError {
        let origin = Origin { node: value.id(), ..context.site.origin };
        SchemaError { path: self.documents.path(origin), problem: message, remedy: None }
    }

    pub fn expected(&self, context: Context, value: Value<'_>, what: &str) -> SchemaError {
        self.error(context, value, format!("expected {what}, found {}", shown(value)))
    }

    /// The node of a subschema that stands inside the one being read.
    pub fn child(&mut self, context: Context, schema: Value<'_>) -> Result<NodeIndex, SchemaError> {
        self.node_at(self.resolver.site_within(context.site, schema), context.scope)
    }

    /// The node of a subschema, which is queued if it is new. A bare reference gets its target's.
    pub fn node_at(&mut self, site: Site, scope: usize) -> Result<NodeIndex, SchemaError> {
        let mut context = Context { site, scope };
        let mut aliases = HashSet::default();
        let index = loop {
            context.scope = self.enter(context);
            let key = (context.site.origin, context.scope);
            if let Some(&index) = self.known.get(&key) {
                break index;
            }
            let schema = self.documents.value(context.site.origin);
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
        let reference = members::get(schema, b"$ref").filter(|_| self.in_use)?;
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
    pub fn target(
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
