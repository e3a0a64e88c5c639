//! The violations of a value that is still being written: only those that no ending can undo.
//!
//! A finished part is judged whole, once. An unfinished one is held to the keywords that more text
//! can only break further (see `unfinished`), and breaks a union when it has broken every branch.

mod finished;
mod unfinished;

use foldhash::HashMap;

use super::node::{Kinds, NodeIndex, Union};
use super::wording::{shown, shown_list, shown_types};
use super::{Fit, Schema, Violation, members};
use crate::limits::LIMITS;
use crate::path::Step;
use crate::tape::{NodeId, Tape, Value};
use finished::Tally;

/// Subschemas inside one another, on one value, that are followed.
const LOGIC_LEVELS: usize = 32;

/// A value whose end has not come.
#[derive(Debug, Clone, Copy)]
pub struct Unfinished<'t> {
    /// Its node, or the one that it will have.
    pub node: NodeId,
    /// What there is of it.
    pub content: Content<'t>,
}

/// What there is of an unfinished value.
#[derive(Debug, Clone, Copy)]
pub enum Content<'t> {
    /// Its text so far.
    String(&'t [u8]),
    /// Digits, which say nothing until the last has come.
    Number,
    /// An array or an object.
    Container {
        /// The nodes of its finished values.
        finished: &'t [NodeId],
        /// The node of the value after those, if that or its key has been read.
        next: Option<NodeId>,
        /// Whether it has fewer members than values.
        repeats_a_key: bool,
    },
}

/// Follows one value as it grows.
#[derive(Debug, Default)]
pub struct Watch {
    /// One for each unfinished value, outermost first.
    levels: Vec<Level>,
    /// The violations of the root, once it is finished.
    whole: Option<Vec<Violation>>,
}

#[derive(Debug)]
struct Level {
    node: NodeId,
    /// The subschemas that may apply to the value.
    tallies: Vec<Tally>,
    /// How much of a string has been counted, in bytes and in characters.
    counted: (usize, usize),
}

/// The violations of one value under each subschema that has any. Paths start at the value.
type Findings = HashMap<NodeIndex, Vec<Violation>>;

/// What a look at a growing value goes by.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    /// The schema, which must be the same at every look.
    pub schema: &'a Schema,
    /// Whether what a conversion could mend is to be let pass.
    pub coerce: crate::fix::Kinds,
    /// The value so far.
    pub tape: &'a Tape,
}

impl Watch {
    /// Forgets what it knew of the nodes from `first` on.
    pub fn withdraw(&mut self, first: NodeId) {
        self.whole = None;
        self.levels.truncate(self.levels.partition_point(|level| level.node < first));
        if let Some(level) = self.levels.last_mut() {
            level.tallies.iter_mut().for_each(|tally| tally.withdraw(first));
        }
    }

    /// The violations so far. `spine` lists the unfinished values, outermost first.
    pub fn violations(&mut self, look: Look<'_>, spine: &[Unfinished<'_>]) -> Vec<Violation> {
        let Look { schema, tape, .. } = look;
        if spine.is_empty() {
            let judge = || match look.judge(schema.root, tape.root()) {
                found if found.is_empty() || schema.fit(tape.root()) != Fit::Echo => found,
                _ => Vec::new(),
            };
            return if tape.is_empty() {
                Vec::new()
            } else {
                self.whole.get_or_insert_with(judge).clone()
            };
        }
        if look.may_be_echo(spine) {
            return Vec::new();
        }
        self.descend(look, spine);
        let mut inner = Findings::default();
        for (level, &value) in self.levels.iter_mut().zip(spine).rev() {
            inner = level.findings(look, value, &inner);
        }
        inner.remove(&schema.root).unwrap_or_default()
    }

    /// Brings the levels into line with `spine`.
    fn descend(&mut self, look: Look<'_>, spine: &[Unfinished<'_>]) {
        let is_known = |(level, value): &(&Level, &Unfinished<'_>)| level.node == value.node;
        self.levels.truncate(self.levels.iter().zip(spine).take_while(is_known).count());
        for depth in self.levels.len()..spine.len() {
            let applied: Vec<NodeIndex> = match self.levels.last() {
                None => vec![look.schema.root],
                Some(outer) => {
                    let of_next =
                        |tally: &Tally| look.schemas_of_next(tally.index, spine[depth - 1]);
                    outer.tallies.iter().flat_map(of_next).collect()
                }
            };
            let tallies = look.schema.in_place(applied).into_iter().map(Tally::new).collect();
            self.levels.push(Level { node: spine[depth].node, tallies, counted: (0, 0) });
        }
    }
}

impl Level {
    /// `inner` has the findings for the unfinished value inside this one.
    fn findings(&mut self, look: Look<'_>, value: Unfinished<'_>, inner: &Findings) -> Findings {
        if let Content::String(text) = value.content {
            let (bytes, characters) = self.counted;
            self.counted = (text.len(), characters + super::verdict::code_points(&text[bytes..]));
        }
        let mut own = Findings::default();
        // A conversion that one subschema asks for changes what the others are given.
        if self.tallies.iter().any(|tally| look.may_be_converted(tally.index, value)) {
            return own;
        }
        let has_parts = |tally: &&Tally| {
            let node = look.schema.node(tally.index);
            node.object.is_some() || node.array.is_some()
        };
        let parts_are_certain =
            look.coerce.is_empty() || self.tallies.iter().filter(has_parts).count() < 2;
        for tally in &mut self.tallies {
            let mut found = look.judge_unfinished(tally.index, value, self.counted.1);
            if parts_are_certain && look.schema.node(tally.index).types.meets(look.kinds(value)) {
                tally.add_violations(look, value, inner, &mut found);
            }
            if !found.is_empty() {
                own.insert(tally.index, found);
            }
        }
        if own.is_empty() {
            return own;
        }
        let mut combiner = Combiner { look, value, own, all: Findings::default() };
        self.tallies.iter().for_each(|tally| _ = combiner.combined(tally.index, LOGIC_LEVELS));
        combiner.all.retain(|_, found| !found.is_empty());
        combiner.all
    }
}

/// Adds to what each subschema finds by itself what it finds through `allOf` and its unions.
struct Combiner<'a, 't> {
    look: Look<'a>,
    value: Unfinished<'t>,
    own: Findings,
    all: Findings,
}

impl Combiner<'_, '_> {
    fn combined(&mut self, index: NodeIndex, levels: usize) -> Vec<Violation> {
        if let Some(known) = self.all.get(&index) {
            return known.clone();
        }
        // A loop of references finds nothing on its way round.
        self.all.insert(index, Vec::new());
        let mut found = self.own.remove(&index).unwrap_or_default();
        let logic = self.look.schema.node(index).logic.as_deref();
        if let Some(logic) = logic.filter(|_| levels > 0) {
            for &part in &logic.all_of {
                let more = self.combined(part, levels - 1);
                let new: Vec<_> = more.into_iter().filter(|one| !found.contains(one)).collect();
                found.extend(new);
            }
            for union in &logic.unions {
                found.extend(self.of_union(index, union, levels - 1));
            }
        }
        found.truncate(LIMITS.violations);
        self.all.insert(index, found.clone());
        found
    }

    /// The violations of the branch that was most likely meant, if every branch has some.
    fn of_union(&mut self, index: NodeIndex, union: &Union, levels: usize) -> Vec<Violation> {
        let (look, kinds) = (self.look, self.look.kinds(self.value));
        let admits = |branch: NodeIndex| look.schema.node(branch).admits;
        let mut fitting = Vec::new();
        for &branch in &union.branches {
            match self.combined(branch, levels) {
                found if found.is_empty() => return found,
                found if admits(branch).meets(kinds) => fitting.push(found),
                _ => {}
            }
        }
        let tag_of = |found: &Vec<Violation>| {
            let is_tag =
                |one: &&Violation| one.path.len() <= 1 && matches!(&*one.keyword, "enum" | "const");
            found.iter().find(is_tag).map(|tag| tag.path.clone())
        };
        let Some(closest) =
            fitting.iter().min_by_key(|found| (tag_of(found).is_some(), found.len()))
        else {
            let wanted = union.branches.iter().fold(Kinds::NONE, |all, &one| all | admits(one));
            return vec![look.violation(index, union.keyword(), wrong_type(kinds, wanted))];
        };
        let tag = tag_of(closest);
        match tag
            .clone()
            .filter(|_| fitting.len() > 1 && fitting.iter().all(|one| tag_of(one) == tag))
        {
            Some(path) => {
                let message =
                    format!("the value is not one of {}", look.listed(union, &path.to_vec()));
                vec![Violation { path, ..look.violation(index, union.keyword(), message) }]
            }
            None => closest.clone(),
        }
    }
}

fn wrong_type(kinds: Kinds, wanted: Kinds) -> String {
    let name = match kinds {
        Kinds::OBJECT => "an object",
        Kinds::ARRAY => "an array",
        Kinds::STRING => "a string",
        _ => "a number",
    };
    match wanted {
        Kinds::NONE => format!("{name} is not allowed"),
        _ => format!("{name} is not of type {}", shown_types(wanted)),
    }
}

impl Schema {
    /// The nodes, and all that they apply to the same value through `allOf` and unions.
    fn in_place(&self, mut all: Vec<NodeIndex>) -> Vec<NodeIndex> {
        let mut seen = foldhash::HashSet::default();
        all.retain(|&index| seen.insert(index));
        let mut next = 0;
        while let Some(&index) = all.get(next) {
            if let Some(logic) = &self.node(index).logic {
                let branches = logic.unions.iter().flat_map(|union| &union.branches);
                all.extend(logic.all_of.iter().chain(branches).filter(|&&part| seen.insert(part)));
            }
            next += 1;
        }
        all
    }
}

impl Look<'_> {
    fn violation(self, index: NodeIndex, keyword: &'static str, message: String) -> Violation {
        let mut schema_path = self.schema.documents.path(self.schema.node(index).place);
        schema_path.extend((keyword != "false").then(|| Step::Key(keyword.as_bytes().into())));
        Violation {
            path: Default::default(),
            keyword: keyword.into(),
            schema_path: schema_path.into(),
            message,
        }
    }

    /// The kinds that `value` may turn out to have.
    fn kinds(self, value: Unfinished<'_>) -> Kinds {
        match value.content {
            Content::String(_) => Kinds::STRING,
            Content::Number => Kinds::NUMBER | Kinds::NON_FINITE,
            Content::Container { .. } => Kinds::of(self.tape.value(value.node)),
        }
    }

    /// The values that the branches of `union` list for the value itself, or for one of its keys.
    fn listed(self, union: &Union, path: &[Step]) -> String {
        let of_branch = |&branch: &NodeIndex| {
            let nodes = self.schema.family(&[branch]);
            let [Step::Key(key)] = path else { return nodes };
            let declared = nodes.iter().filter_map(|node| node.object.as_ref()?.declared(key));
            self.schema.family(&declared.collect::<Vec<_>>())
        };
        let choices = union.branches.iter().flat_map(of_branch).flat_map(|node| &node.choices);
        let places = choices.flat_map(|one| &one.places);
        let values: Vec<_> = places.map(|&place| self.schema.documents.value(place)).collect();
        shown_list(values.into_iter().map(shown))
    }

    /// Whether the root begins as a copy of the schema does, which the answer may still follow.
    fn may_be_echo(self, spine: &[Unfinished<'_>]) -> bool {
        let is_object = self.kinds(spine[0]) == Kinds::OBJECT && self.tape.len() > 1;
        let Some(key) = is_object.then(|| self.tape.value(1).as_string()).flatten() else {
            return false;
        };
        let Some(ours) = members::get(self.schema.source().root(), key) else { return false };
        let is_like = |theirs: Value<'_>| {
            Kinds::of(theirs) == Kinds::of(ours) && theirs.as_string() == ours.as_string()
        };
        let agrees = match spine.get(1).map(|value| value.content) {
            _ if self.tape.len() > 2 => is_like(self.tape.value(2)),
            Some(Content::String(text)) => {
                ours.as_string().is_some_and(|all| all.starts_with(text))
            }
            _ => true,
        };
        agrees && !self.schema.names(&[self.schema.root]).contains(key)
    }
}
