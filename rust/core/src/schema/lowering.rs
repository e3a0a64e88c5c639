//! Undoing what a provider's dialect did to the shape of a schema.
//!
//! There are two such changes: a root that is no object is wrapped in one, and an optional
//! property is made required, with null for its absence.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::compiled::Schema;
use super::equality::canonical;
use super::members;
use crate::path::Step;
use crate::tape::{Container, NodeId, Tape, Value, View};
use crate::text::Unit;

/// The keyword that lists the properties of an object for which null means absent.
const ABSENT_IF_NULL: &[u8] = b"x-absent-if-null";
/// Nulls that lie deeper stay, which bounds the recursion.
const DEEPEST: usize = 128;

/// The way back from a lowered schema to the caller's own.
#[derive(Debug, Clone)]
pub struct Lowering {
    sent: Arc<Schema>,
    shapes: Arc<HashMap<NodeId, Shape>>,
    /// Of the value inside the wrapper, if there is one.
    root: Alternatives,
    wrapper: Option<Box<[u8]>>,
    is_certain: bool,
}

/// A value in the shape of the caller's schema.
#[derive(Debug, Clone)]
pub struct Restored {
    /// The new document.
    pub tape: Tape,
    /// For each of its nodes, the one that it was copied from.
    pub sources: Vec<NodeId>,
}

/// The shapes that a value may have, each named by its node in the lowered schema.
type Alternatives = Vec<NodeId>;

/// A node of the lowered schema that is no union and no reference.
#[derive(Debug, Default)]
struct Shape {
    types: Vec<Box<[u8]>>,
    listed: Option<HashSet<Vec<u8>>>,
    properties: HashMap<Box<[u8]>, Alternatives>,
    absent_if_null: HashSet<Box<[u8]>>,
    items: Alternatives,
}

impl Lowering {
    /// `sent` is the lowered schema, in which `x-absent-if-null` names the properties that were
    /// optional. `wrapper` is the one key of its root, if that stands in for another value.
    ///
    /// A response does not say whether its schema was lowered. Unless that `is_certain`, a null is
    /// dropped only from an object that has every property, as one from a strict mode does.
    pub fn new(sent: Arc<Schema>, wrapper: Option<&[u8]>, is_certain: bool) -> Self {
        let document = sent.source().root();
        let definitions = members::get(document, b"$defs").and_then(members::of);
        let mut graph =
            Graph { definitions: definitions.into_iter().flatten().collect(), pending: Vec::new() };
        let inner =
            wrapper.and_then(|key| members::get(members::get(document, b"properties")?, key));
        let root = graph.alternatives(inner.unwrap_or(document));
        let mut shapes = HashMap::default();
        while let Some(node) = graph.pending.pop() {
            shapes.entry(node.id()).or_insert_with(|| graph.shape(node));
        }
        Self { sent, shapes: Arc::new(shapes), root, wrapper: wrapper.map(Into::into), is_certain }
    }

    /// The key that the root is wrapped in.
    #[inline]
    pub fn wrapper(&self) -> Option<&[u8]> {
        self.wrapper.as_deref()
    }

    /// Whether null stands for an absent property anywhere.
    pub fn drops_nulls(&self) -> bool {
        self.shapes.values().any(|shape| !shape.absent_if_null.is_empty())
    }

    /// The lowering of the value at `path` in the caller's shape.
    pub fn part(&self, path: &[Step]) -> Self {
        let step_down = |outer: Alternatives, step: &Step| {
            let inner = outer.iter().map(|id| &self.shapes[id]).filter_map(|shape| match step {
                Step::Key(key) => shape.properties.get(key),
                Step::Index(_) => Some(&shape.items),
            });
            Vec::from_iter(HashSet::from_iter(inner.flatten().copied()))
        };
        Self { root: path.iter().fold(self.root.clone(), step_down), wrapper: None, ..self.clone() }
    }

    /// The schema as it was sent, if `text` names the wrapper. It then ranks the candidates.
    pub(crate) fn schema_if_wrapped<U: Unit>(&self, text: &[U]) -> Option<&Schema> {
        let key = self.wrapper().filter(|key| !key.is_empty())?;
        let is_key = |units: &[U]| units.iter().map(|unit| unit.byte()).eq(key.iter().copied());
        text.windows(key.len()).any(is_key).then_some(&self.sent)
    }

    /// `value` in the caller's shape; `None` if it has that already.
    pub fn undo(&self, value: Value<'_>) -> Option<Restored> {
        let inner = match self.wrapper() {
            None => value,
            Some(wrapper) => match *members::of(value)? {
                [(key, inner)] if key == wrapper => inner,
                _ => return None,
            },
        };
        let mut walk = Walk { lowering: self, known: HashMap::default() };
        let dropped = HashSet::from_iter(walk.visit(inner, &self.root, DEEPEST).dropped);
        (inner.id() != value.id() || !dropped.is_empty()).then(|| copy_without(inner, &dropped))
    }
}

/// Turns the nodes of a lowered schema into shapes.
struct Graph<'t> {
    definitions: HashMap<&'t [u8], Value<'t>>,
    /// The nodes that have been named as alternatives.
    pending: Vec<Value<'t>>,
}

fn elements(array: Option<Value<'_>>) -> Option<impl Iterator<Item = Value<'_>>> {
    if let View::Array(elements) = array?.view() { Some(elements) } else { None }
}

impl<'t> Graph<'t> {
    fn alternatives(&mut self, node: Value<'t>) -> Alternatives {
        let (mut found, mut unions, mut seen) = (Vec::new(), vec![node], HashSet::default());
        while let Some(node) = unions.pop() {
            if !seen.insert(node.id()) {
                continue;
            }
            if let Some(reference) = members::get(node, b"$ref").and_then(Value::as_string) {
                let name = reference.strip_prefix(b"#/$defs/");
                unions.extend(name.and_then(|name| self.definitions.get(name)));
            } else if let Some(branches) = elements(members::get(node, b"anyOf")) {
                unions.extend(branches);
            } else {
                found.push(node.id());
                self.pending.push(node);
            }
        }
        found
    }

    fn shape(&mut self, node: Value<'t>) -> Shape {
        let get = |keyword: &[u8]| members::get(node, keyword);
        let names = |given: Option<Value<'t>>| {
            let all = given.into_iter().chain(elements(given).into_iter().flatten());
            all.filter_map(Value::as_string).map(Box::from)
        };
        let properties = get(b"properties").and_then(members::of).into_iter().flatten();
        Shape {
            types: names(get(b"type")).collect(),
            listed: elements(get(b"enum")).map(|values| values.map(canonical).collect()),
            properties: properties.map(|(key, one)| (key.into(), self.alternatives(one))).collect(),
            absent_if_null: names(get(ABSENT_IF_NULL)).collect(),
            items: get(b"items").map(|items| self.alternatives(items)).unwrap_or_default(),
        }
    }
}

/// What undoing a value as one shape would do.
#[derive(Debug, Clone, Default)]
struct Undoing {
    /// The values of the members that go.
    dropped: Vec<NodeId>,
    /// Whether the value has that shape.
    fits: bool,
}

impl Undoing {
    fn add(&mut self, inner: Self) {
        self.dropped.extend(inner.dropped);
        self.fits &= inner.fits;
    }
}

struct Walk<'l> {
    lowering: &'l Lowering,
    /// By value and shape, for the branches of unions, which would take exponential time.
    known: HashMap<(NodeId, NodeId), Undoing>,
}

impl Walk<'_> {
    fn visit(&mut self, value: Value<'_>, alternatives: &[NodeId], levels_left: usize) -> Undoing {
        let Some(levels_left) = levels_left.checked_sub(1) else { return Undoing::default() };
        match *alternatives {
            [] => return Undoing { dropped: Vec::new(), fits: true },
            [only] => return self.as_shape(value, only, levels_left),
            _ => {}
        }
        let mut readings = Vec::new();
        for &shape in alternatives {
            let known = self.known.get(&(value.id(), shape)).cloned();
            let reading = known.unwrap_or_else(|| self.as_shape(value, shape, levels_left));
            if value.end() > value.id() + 1 {
                self.known.insert((value.id(), shape), reading.clone());
            }
            readings.push(reading);
        }
        // With no fit the value is invalid anyway, but its violations should not be about nulls.
        let fits = readings.iter().any(|reading| reading.fits);
        readings.retain(|reading| if fits { reading.fits } else { !reading.dropped.is_empty() });
        let agree = readings.windows(2).all(|pair| pair[0].dropped == pair[1].dropped);
        let agreed = readings.pop().filter(|_| agree).unwrap_or_default();
        Undoing { dropped: agreed.dropped, fits }
    }

    fn as_shape(&mut self, value: Value<'_>, shape: NodeId, levels_left: usize) -> Undoing {
        let shape = &self.lowering.shapes[&shape];
        let fits = shape.types.is_empty() || shape.types.iter().any(|name| has_type(value, name));
        let mut undoing = Undoing { dropped: Vec::new(), fits };
        match value.view() {
            _ if !fits => {}
            View::Object(_) => return self.as_object(value, shape, levels_left),
            View::Array(all) => {
                all.for_each(|item| undoing.add(self.visit(item, &shape.items, levels_left)));
            }
            _ => {
                undoing.fits =
                    shape.listed.as_ref().is_none_or(|all| all.contains(&canonical(value)))
            }
        }
        undoing
    }

    fn as_object(&mut self, object: Value<'_>, shape: &Shape, levels_left: usize) -> Undoing {
        let present = members::of(object).unwrap_or_default();
        let count = |is_counted: &dyn Fn(&[u8]) -> bool| {
            present.iter().filter(|(key, _)| is_counted(key)).count()
        };
        let declared = count(&|key| shape.properties.contains_key(key));
        let missing = shape.properties.len() - declared;
        let missing_optional =
            shape.absent_if_null.len() - count(&|key| shape.absent_if_null.contains(key));
        let may_drop = missing == 0 || self.lowering.is_certain;
        let fits = may_drop && missing == missing_optional && declared == present.len();
        let (mut undoing, mut absent) = (Undoing { dropped: Vec::new(), fits }, HashSet::default());
        for &(key, member) in &present {
            if may_drop && matches!(member.view(), View::Null) && shape.absent_if_null.contains(key)
            {
                absent.insert(key);
            } else if let Some(alternatives) = shape.properties.get(key) {
                undoing.add(self.visit(member, alternatives, levels_left));
            }
        }
        // An earlier member with the same key must not take the place of the null.
        if let View::Object(all) = object.view() {
            undoing
                .dropped
                .extend(all.filter(|(key, _)| absent.contains(key)).map(|(_, one)| one.id()));
        }
        undoing
    }
}

fn has_type(value: Value<'_>, name: &[u8]) -> bool {
    match value.view() {
        View::Null => name == b"null",
        View::Bool(_) => name == b"boolean",
        View::Float(float) if float.fract() != 0.0 => name == b"number",
        View::Int(_) | View::BigInt(_) | View::Float(_) => name == b"number" || name == b"integer",
        View::String(_) => name == b"string",
        View::Array(_) => name == b"array",
        View::Object(_) => name == b"object",
    }
}

/// A copy of `root` without the members whose values are `dropped`.
fn copy_without(root: Value<'_>, dropped: &HashSet<NodeId>) -> Restored {
    let (mut tape, mut sources) = (Tape::default(), Vec::new());
    // For each open container: its new node, its children, and its old end.
    let mut open: Vec<(NodeId, usize, NodeId)> = Vec::new();
    let mut id = root.id();
    while id < root.end() {
        let value = root.tape().value(id);
        if dropped.contains(&(id + 1)) {
            id = root.tape().value(id + 1).end();
            open.last_mut().into_iter().for_each(|(_, children, _)| *children -= 1);
        } else {
            match value.view() {
                View::Array(all) => {
                    open.push((tape.open(Container::Array), all.len(), value.end()))
                }
                View::Object(all) => {
                    open.push((tape.open(Container::Object), all.len(), value.end()))
                }
                _ => _ = value.replay(&mut tape),
            }
            sources.push(id);
            id += 1;
        }
        while let Some((node, children, _)) = open.pop_if(|&mut (.., end)| end == id) {
            tape.close(node, children);
        }
    }
    Restored { tape, sources }
}
