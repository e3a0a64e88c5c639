//! The violations of a value that is still being written: only those that no ending can undo.
//!
//! A finished part is judged whole, once. An unfinished one is held to the keywords that more text
//! can only break further, and breaks a union when it has broken every branch.

mod children;
mod combine;
mod convertible;
mod look;
mod unfinished;

use foldhash::HashSet;

use self::children::{Children, Findings, Parent};
use self::look::Found;
pub use self::look::{Content, Look, Unfinished};
use super::compiled::Schema;
use super::fit::Fit;
use super::node::NodeIndex;
use super::pattern::Budget;
use super::strings::code_points;
use super::violation::Violation;
use crate::path::SharedPath;
use crate::tape::NodeId;

/// Follows one value as it grows.
#[derive(Debug, Default)]
pub struct Watch {
    /// One for each unfinished value, outermost first.
    levels: Vec<Level>,
    /// The violations of the root, once it is finished.
    whole: Option<Vec<Found>>,
    budget: Budget,
}

#[derive(Debug)]
struct Level {
    node: NodeId,
    path: SharedPath,
    /// The subschemas that may apply to the value.
    nodes: Vec<NodeIndex>,
    /// One for each of `nodes`.
    children: Vec<Children>,
    /// How much of a string has been counted, in bytes and in characters.
    counted: (usize, usize),
}

impl Watch {
    /// Forgets what it knew of the nodes from `first` on.
    pub fn withdraw(&mut self, first: NodeId) {
        self.whole = None;
        self.levels.truncate(self.levels.partition_point(|level| level.node < first));
        if let Some(level) = self.levels.last_mut() {
            level.children.iter_mut().for_each(|children| children.withdraw(first));
        }
    }

    /// The violations so far. `spine` lists the unfinished values, outermost first.
    pub fn violations(&mut self, look: Look<'_>, spine: &[Unfinished<'_>]) -> Vec<Violation> {
        let found = match spine {
            [] if look.tape.is_empty() => Vec::new(),
            [] => self.whole.get_or_insert_with(|| judge_whole(look, &mut self.budget)).clone(),
            _ if look.may_be_echo(spine) => Vec::new(),
            _ => {
                self.descend(look, spine);
                let mut inner = None;
                for (level, &value) in self.levels.iter().zip(spine).rev() {
                    inner = Some(level.findings(look, value, inner.as_ref()));
                }
                inner.and_then(|mut all| all.remove(&look.schema.root)).unwrap_or_default()
            }
        };
        found.iter().map(|found| Violation::clone(&found.violation)).collect()
    }

    /// Brings the levels into line with `spine`.
    fn descend(&mut self, look: Look<'_>, spine: &[Unfinished<'_>]) {
        let is_known = |(level, value): &(&Level, &Unfinished<'_>)| level.node == value.node;
        self.levels.truncate(self.levels.iter().zip(spine).take_while(is_known).count());
        for (depth, &value) in spine.iter().enumerate() {
            if depth == self.levels.len() {
                let level = match self.levels.last() {
                    Some(outer) => outer.inner_level(look, spine[depth - 1], value.node),
                    None => Level::new(
                        look.schema,
                        value.node,
                        SharedPath::default(),
                        vec![look.schema.root],
                    ),
                };
                self.levels.push(level);
            }
            self.levels[depth].update(look, value, &mut self.budget);
        }
    }
}

/// An echo of the schema has no violations, since the answer may still follow it.
fn judge_whole(look: Look<'_>, budget: &mut Budget) -> Vec<Found> {
    let Look { schema, tape, .. } = look;
    let found = look.judge(schema.root, tape.root(), SharedPath::default, budget);
    if found.is_empty() || schema.fit(tape.root(), budget) != Fit::Echo {
        found
    } else {
        Vec::new()
    }
}

impl Level {
    /// The level of a value to which the `nodes` apply, and so their branches and parts too.
    fn new(schema: &Schema, node: NodeId, path: SharedPath, mut nodes: Vec<NodeIndex>) -> Self {
        let (mut seen, mut next) = (HashSet::default(), 0);
        nodes.retain(|&index| seen.insert(index));
        while let Some(&index) = nodes.get(next) {
            let parts =
                schema.node(index).logic.iter().flat_map(|logic| logic.branches_and_parts());
            nodes.extend(parts.filter(|&part| seen.insert(part)));
            next += 1;
        }
        let children = nodes.iter().copied().map(Children::new).collect();
        Self { node, path, nodes, children, counted: (0, 0) }
    }

    /// The level of the unfinished `child` of this level's `value`.
    fn inner_level(&self, look: Look<'_>, value: Unfinished<'_>, child: NodeId) -> Self {
        let position = match value.content {
            Content::Container { finished, .. } => finished.len(),
            _ => 0,
        };
        let path =
            Parent { look, value, path: &self.path, nodes: &self.nodes }.path_of(position, child);
        let nodes = self.children.iter().flat_map(Children::schemas_of_next).copied().collect();
        Self::new(look.schema, child, path, nodes)
    }

    /// Takes in what is new in the value.
    fn update(&mut self, look: Look<'_>, value: Unfinished<'_>, budget: &mut Budget) {
        if let Content::String(text) = value.content {
            let (bytes, characters) = self.counted;
            self.counted = (text.len(), characters + code_points(&text[bytes..]));
        }
        let parent = Parent { look, value, path: &self.path, nodes: &self.nodes };
        self.children.iter_mut().for_each(|children| children.update(parent, budget));
    }

    /// `inner` has the findings for the unfinished value inside this one, if there is one.
    fn findings(
        &self,
        look: Look<'_>,
        value: Unfinished<'_>,
        inner: Option<&Findings>,
    ) -> Findings {
        let mut own = Findings::default();
        // A conversion that one subschema asks for changes what the others are given.
        if self.nodes.iter().any(|&index| look.may_be_converted(index, value)) {
            return own;
        }
        let nodes = self.nodes.iter().map(|&index| look.schema.node(index));
        let with_children = nodes.filter(|node| node.object.is_some() || node.array.is_some());
        let children_are_certain = look.coerce.is_empty() || with_children.count() < 2;
        for (&index, children) in self.nodes.iter().zip(&self.children) {
            let mut found = Vec::new();
            let report = look.reporter(index, &self.path, &mut found);
            let _ = look.judge_unfinished(index, value, self.counted.1, report);
            if children_are_certain && look.schema.node(index).types.meets(look.kinds(value)) {
                children.add_violations(inner, &mut found);
            }
            if !found.is_empty() {
                own.insert(index, found);
            }
        }
        if own.is_empty() {
            return own;
        }
        combine::combine(Parent { look, value, path: &self.path, nodes: &self.nodes }, own)
    }
}
