//! Undoing what a provider's dialect did to the shape of a schema.
//!
//! There are two such changes: a root that is no object is wrapped in one, and an optional
//! property is made required, with null for its absence.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::compiled::Schema;
use super::members;
use super::node::{Logic, NodeIndex, ObjectRules, Types};
use super::view::{self, Child};
use crate::path::Step;
use crate::sink::{Flow, Sink, Stopped};
use crate::strict;
use crate::tape::{Container, NodeId, Tape, Value, View};
use crate::text::{Run, Unit};

/// Nulls that lie deeper stay, which bounds the recursion.
const DEEPEST: usize = 128;

/// The way back from a lowered schema to the caller's own.
#[derive(Debug, Clone)]
pub struct Lowering {
    lowered: Arc<Schema>,
    /// The shapes that the value may have, inside the wrapper if there is one.
    root: Vec<NodeIndex>,
    wrapper: Option<Box<[u8]>>,
    nulls: Nulls,
}

/// Which nulls stand for the absence of an optional property.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// The dialect left such properties optional.
    None,
    /// Those in an object that has every property, as one from a strict mode does. A response
    /// does not say whether its schema was lowered.
    InFullObjects,
    /// The schema is known to have been lowered.
    All,
}

/// A value in the shape of the caller's schema.
#[derive(Debug, Clone)]
pub struct Restored {
    /// The new document.
    pub tape: Tape,
    /// For each of its nodes, the one that it was copied from.
    pub sources: Vec<NodeId>,
}

impl Lowering {
    /// `lowered` is the schema as it was sent, but that a property for which null means absent is
    /// not required. `wrapper` is the one key of its root, if that stands in for another value.
    pub fn new(lowered: Arc<Schema>, wrapper: Option<&[u8]>, nulls: Nulls) -> Self {
        let path = wrapper.map(|key| Step::Key(key.into()));
        let whole = Self { root: shapes(&lowered, &[lowered.root]), lowered, wrapper: None, nulls };
        Self { wrapper: wrapper.map(Into::into), ..whole.part(path.as_slice()) }
    }

    /// The one key of the object that stands in for any other root.
    pub const WRAPPER: &str = "wrapped_value";

    /// Whether some lowering could change what a text is read as. None changes JSON that has no
    /// null and no wrapper, so one need not be worked out for that.
    pub fn may_matter<U: Unit>(text: &[U]) -> bool {
        strict::parse(text, &mut AsItWasAsked).is_err()
    }

    /// The key that the root is wrapped in.
    #[inline]
    pub fn wrapper(&self) -> Option<&[u8]> {
        self.wrapper.as_deref()
    }

    /// Whether null stands for an absent property anywhere.
    pub fn drops_nulls(&self) -> bool {
        self.nulls != Nulls::None
    }

    /// The lowering of the value at `path` in the caller's shape.
    pub fn part(&self, path: &[Step]) -> Self {
        let step_down = |outer: Vec<NodeIndex>, step| {
            let children = |&shape| self.lowered.children(shape, Child::from(step));
            shapes(&self.lowered, &Vec::from_iter(outer.iter().flat_map(children)))
        };
        Self { root: path.iter().fold(self.root.clone(), step_down), wrapper: None, ..self.clone() }
    }

    /// The schema as it was sent, if `text` names the wrapper. It then ranks the candidates.
    pub(crate) fn schema_if_wrapped<U: Unit>(&self, text: &[U]) -> Option<&Schema> {
        let key = self.wrapper().filter(|key| !key.is_empty())?;
        let is_key = |units: &[U]| units.iter().map(|unit| unit.byte()).eq(key.iter().copied());
        text.windows(key.len()).any(is_key).then_some(&self.lowered)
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
        let undoing = self.drops_nulls().then(|| walk.as_one_of(inner, &self.root, DEEPEST));
        let dropped = HashSet::from_iter(undoing.unwrap_or_default().dropped);
        (inner.id() != value.id() || !dropped.is_empty()).then(|| copy_without(inner, &dropped))
    }
}

/// The nodes, with each union replaced by its branches. A lowered union has no other keyword.
fn shapes(schema: &Schema, indexes: &[NodeIndex]) -> Vec<NodeIndex> {
    let logic = |index| schema.node(index).logic.as_deref();
    let mut all = view::reach(indexes, |it| logic(it).into_iter().flat_map(Logic::possible_parts));
    all.retain(|&index| logic(index).is_none());
    all
}

/// Stops at what a lowering may have brought about.
struct AsItWasAsked;

impl Sink for AsItWasAsked {
    type Open = ();
    const READS_SPELLING: bool = false;

    fn null(&mut self) -> Flow {
        Err(Stopped)
    }

    fn bool(&mut self, _: bool) -> Flow {
        Ok(())
    }

    fn int<U: Unit>(&mut self, _: i64, _: Run<'_, U>) -> Flow {
        Ok(())
    }

    fn float<U: Unit>(&mut self, _: f64, _: Run<'_, U>) -> Flow {
        Ok(())
    }

    fn big_int<U: Unit>(&mut self, _: &[U]) -> Flow {
        Ok(())
    }

    fn string<U: Unit>(&mut self, _: Run<'_, U>, _: bool) -> Flow {
        Ok(())
    }

    fn key<U: Unit>(&mut self, key: Run<'_, U>, _: bool) -> Flow {
        let is_wrapper = key.len() == Lowering::WRAPPER.len()
            && key.units().iter().map(|unit| unit.byte()).eq(Lowering::WRAPPER.bytes());
        if is_wrapper { Err(Stopped) } else { Ok(()) }
    }

    fn begin(&mut self, _: Container) {}

    fn end(&mut self, _: Container, (): (), _: usize) -> Flow {
        Ok(())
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
    known: HashMap<(NodeId, NodeIndex), Undoing>,
}

impl Walk<'_> {
    fn visit(&mut self, value: Value<'_>, index: Option<NodeIndex>, levels_left: usize) -> Undoing {
        let schema = &self.lowering.lowered;
        match (index, levels_left.checked_sub(1)) {
            (_, None) => Undoing::default(),
            (None, _) => Undoing { dropped: Vec::new(), fits: true },
            (Some(shape), Some(left)) if schema.node(shape).logic.is_none() => {
                self.as_shape(value, shape, left)
            }
            (Some(union), Some(left)) => self.as_one_of(value, &shapes(schema, &[union]), left),
        }
    }

    fn as_one_of(&mut self, value: Value<'_>, shapes: &[NodeIndex], levels_left: usize) -> Undoing {
        let mut readings = Vec::new();
        for &shape in shapes {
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

    fn as_shape(&mut self, value: Value<'_>, shape: NodeIndex, levels_left: usize) -> Undoing {
        let node = self.lowering.lowered.node(shape);
        let mut undoing = Undoing { dropped: Vec::new(), fits: node.types.meets(Types::of(value)) };
        match (value.view(), &node.object, &node.array) {
            _ if !undoing.fits => {}
            (View::Object(_), Some(rules), _) => return self.as_object(value, rules, levels_left),
            (View::Array(all), _, Some(rules)) => all.enumerate().for_each(|(position, item)| {
                undoing.add(self.visit(item, rules.element(position), levels_left));
            }),
            _ => undoing.fits = node.choices.iter().all(|listed| listed.contains(value)),
        }
        undoing
    }

    fn as_object(&mut self, object: Value<'_>, rules: &ObjectRules, levels_left: usize) -> Undoing {
        let present = members::of(object).unwrap_or_default();
        let known = Vec::from_iter(present.iter().filter_map(|(key, _)| rules.names.find(key)));
        let required = known.iter().filter(|&&position| rules.properties[position].required);
        let may_drop = known.len() == rules.properties.len() || self.lowering.nulls == Nulls::All;
        let fits = may_drop
            && required.count() == rules.required().count()
            && known.len() == present.len();
        let (mut undoing, mut absent) = (Undoing { dropped: Vec::new(), fits }, HashSet::default());
        for &(key, member) in &present {
            if may_drop && matches!(member.view(), View::Null) && rules.optional(key).is_some() {
                absent.insert(key);
            } else {
                undoing.add(self.visit(member, rules.declared(key), levels_left));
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
