//! Adds to what each subschema finds by itself what it finds through `allOf` and its unions.

use super::children::{Findings, Parent};
use super::look::Found;
use crate::limits::LIMITS;
use crate::path::{SharedPath, Step};
use crate::schema::fault::{Fault, Subject};
use crate::schema::node::{Choices, NodeIndex, Types, Union};

/// Subschemas inside one another, on one value, that are followed.
const LOGIC_LEVELS: usize = 32;

/// All the findings for a value, from each subschema's `own`.
pub(super) fn combine(value: Parent<'_>, own: Findings) -> Findings {
    let mut combiner = Combiner { value, own, all: Findings::default() };
    value.nodes.iter().for_each(|&index| _ = combiner.combined(index, LOGIC_LEVELS));
    combiner.all.retain(|_, found| !found.is_empty());
    combiner.all
}

struct Combiner<'a> {
    value: Parent<'a>,
    own: Findings,
    all: Findings,
}

impl<'a> Combiner<'a> {
    fn combined(&mut self, index: NodeIndex, levels: usize) -> Vec<Found> {
        if let Some(known) = self.all.get(&index) {
            return known.clone();
        }
        // A loop of references finds nothing on its way round.
        self.all.insert(index, Vec::new());
        let mut found = self.own.remove(&index).unwrap_or_default();
        let logic = self.value.look.schema.node(index).logic.as_deref();
        if let Some(logic) = logic.filter(|_| levels > 0) {
            for &part in &logic.all_of {
                let mut more = self.combined(part, levels - 1);
                more.retain(|new| found.iter().all(|old| old.fingerprint != new.fingerprint));
                found.extend(more);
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
    fn of_union(&mut self, index: NodeIndex, union: &Union, levels: usize) -> Vec<Found> {
        let Parent { look, value, path, .. } = self.value;
        let (kinds, admits) = (look.kinds(value), |branch| look.schema.node(branch).admits);
        let mut fitting = Vec::new();
        for &branch in &union.branches {
            match self.combined(branch, levels) {
                found if found.is_empty() => return found,
                found if admits(branch).meets(kinds) => fitting.push(found),
                _ => {}
            }
        }
        let own = |path: &SharedPath, fault: Fault<'_>| {
            let mut found = Vec::new();
            let _ = look.reporter(index, path, &mut found)(union.keyword(), fault);
            found
        };
        let by_closeness = |found: &&Vec<Found>| (self.wrong_tag(found).is_some(), found.len());
        let Some(closest) = fitting.iter().min_by_key(by_closeness) else {
            let wanted = union.branches.iter().fold(Types::NONE, |all, &one| all | admits(one));
            return own(path, Fault::of_kind(Subject::Kind(kinds), wanted));
        };
        let is_wrong_for_all = |tag: &&SharedPath| {
            let tag_of = |found: &Vec<Found>| self.wrong_tag(found).map(SharedPath::fingerprint);
            fitting.len() > 1
                && fitting.iter().all(|found| tag_of(found) == Some(tag.fingerprint()))
        };
        match self
            .wrong_tag(closest)
            .filter(is_wrong_for_all)
            .map(|tag| (tag, self.lists(union, tag)))
        {
            Some((tag, lists)) if !lists.is_empty() => {
                own(tag, Fault::Unlisted(Subject::Unseen, &lists))
            }
            _ => closest.clone(),
        }
    }

    /// The path of the value, or of its first child, that is not among those listed for it.
    fn wrong_tag<'f>(&self, found: &'f [Found]) -> Option<&'f SharedPath> {
        let mut violations = found.iter().map(|found| &*found.violation);
        let tag = violations.find(|violation| {
            violation.path.len() <= self.value.path.len() + 1
                && matches!(&*violation.keyword, "enum" | "const")
        });
        tag.map(|tag| &tag.path)
    }

    /// What the branches of `union` list for the value itself, or for the member at `tag`.
    fn lists(&self, union: &Union, tag: &SharedPath) -> Vec<&'a Choices> {
        let schema = self.value.look.schema;
        let of_branch = |&branch: &NodeIndex| {
            let nodes = schema.family(&[branch]);
            let below = tag.last().filter(|_| tag.len() > self.value.path.len());
            let declared = nodes.iter().filter_map(|node| match below? {
                Step::Key(key) => node.object.as_ref()?.declared(key),
                Step::Index(position) => node.array.as_ref()?.element(*position),
            });
            if below.is_some() { schema.family(&declared.collect::<Vec<_>>()) } else { nodes }
        };
        union.branches.iter().flat_map(of_branch).flat_map(|node| &node.choices).collect()
    }
}
