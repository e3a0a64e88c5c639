//! Which branch of an `anyOf` or a `oneOf` a value was meant for, when it is valid against none.

use std::cmp::Reverse;

use super::members::{self, Member};
use super::node::{Choices, Node, NodeIndex, ObjectRules, Types, Union};
use super::run::Run;
use super::view;
use crate::memory;
use crate::tape::{Value, View};

/// What a failed union comes down to.
pub enum Meant<'s, 't> {
    /// No branch takes this kind of value; they take these.
    OtherKind(Types),
    /// The value, or the member that tells the branches apart, is none of those that they list.
    Unlisted(Value<'t>, Vec<&'s Choices>),
    /// The branches that are still in question, the closest first. There is at least one.
    Branches(Vec<NodeIndex>),
}

impl<'s> Run<'s> {
    /// The nodes, and all that they apply without condition through `allOf` and references.
    pub fn conjuncts(&mut self, indexes: &[NodeIndex]) -> Vec<NodeIndex> {
        self.expand(indexes, |_, node| (true, node.logic.as_ref().map(|logic| &*logic.all_of)))
    }

    /// The branches of a union, with those that are mere unions themselves spelled out.
    pub fn alternatives(&mut self, branches: &[NodeIndex], value: Value<'_>) -> Vec<NodeIndex> {
        self.expand(branches, |run, node| {
            let inner = sole_union(node)
                .filter(|inner| !inner.branches.iter().any(|&branch| run.passes(branch, value)));
            (inner.is_none(), inner.map(|inner| &*inner.branches))
        })
    }

    /// Walks depth first, each node once. `open` says whether to keep a node, and where to go on.
    pub fn expand(
        &mut self,
        indexes: &[NodeIndex],
        mut open: impl FnMut(&mut Self, &'s Node) -> (bool, Option<&'s [NodeIndex]>),
    ) -> Vec<NodeIndex> {
        let mut kept = Vec::new();
        view::reach(indexes, |index| {
            let (keep, parts) =
                if self.spend(1) { open(self, self.node(index)) } else { (false, None) };
            kept.extend(keep.then_some(index));
            parts.unwrap_or_default().iter().copied()
        });
        kept
    }

    /// The rules for objects of a node and its conjuncts.
    fn object_rules(&mut self, index: NodeIndex) -> Vec<&'s ObjectRules> {
        let all = self.conjuncts(&[index]);
        all.into_iter().filter_map(|part| self.node(part).object.as_deref()).collect()
    }

    /// The first `enum` or `const` among the nodes and their conjuncts.
    fn choices_of(&mut self, indexes: &[NodeIndex]) -> Option<&'s Choices> {
        self.conjuncts(indexes).into_iter().find_map(|part| self.node(part).choices.first())
    }

    pub fn meant<'t>(&mut self, union: &[NodeIndex], value: Value<'t>) -> Meant<'s, 't> {
        let all = self.alternatives(union, value);
        let admits = |branch: &NodeIndex| self.node(*branch).admits;
        let mut branches: Vec<NodeIndex> =
            all.iter().copied().filter(|branch| admits(branch).meets(Types::of(value))).collect();
        let kinds = all.iter().map(admits).fold(Types::NONE, |all, kinds| all | kinds);
        let in_question = if branches.is_empty() { &all } else { &branches };
        let listed: Option<Vec<_>> =
            in_question.iter().map(|&one| self.choices_of(&[one])).collect();
        if let Some(listed) = listed.filter(|listed| listed.len() > 1)
            && !listed.iter().any(|choices| choices.contains(value))
        {
            return Meant::Unlisted(value, listed);
        }
        if branches.is_empty() {
            return Meant::OtherKind(kinds);
        }
        if branches.len() > 1 {
            let members = members::of(value).unwrap_or_default();
            if let Err(unlisted) = self.narrow_by_tags(&mut branches, &members) {
                return unlisted;
            }
            branches.sort_by_cached_key(|&branch| Reverse(self.closeness(branch, value)));
        }
        Meant::Branches(branches)
    }

    /// Keeps the branches that agree with the value's tags. A tag is a key for which two branches
    /// or more list values, and not the same ones.
    fn narrow_by_tags<'t>(
        &mut self,
        branches: &mut Vec<NodeIndex>,
        members: &[Member<'t>],
    ) -> Result<(), Meant<'s, 't>> {
        let mut rules: Vec<_> = branches.iter().map(|&one| (one, self.object_rules(one))).collect();
        for &(key, member) in members {
            let mut listed_by = |rules: &[&ObjectRules]| {
                let declared: Vec<_> =
                    rules.iter().filter_map(|rules| rules.declared(key)).collect();
                self.choices_of(&declared)
            };
            let by_branch: Vec<_> = rules.iter().map(|(_, rules)| listed_by(rules)).collect();
            let listed: Vec<&Choices> = by_branch.iter().flatten().copied().collect();
            if !listed.windows(2).any(|pair| !pair[0].lists_the_same_as(pair[1])) {
                continue;
            }
            let is_named = listed.iter().any(|choices| choices.contains(member));
            if !is_named && listed.len() == rules.len() {
                return Err(Meant::Unlisted(member, listed));
            }
            let mut stays =
                by_branch.iter().map(|one| one.map_or(!is_named, |c| c.contains(member)));
            rules.retain(|_| stays.next() == Some(true));
        }
        *branches = rules.into_iter().map(|(branch, _)| branch).collect();
        Ok(())
    }

    /// How well a value suits a branch that admits its kind: keys that it knows and values that
    /// it accepts count for it, keys that it misses or forbids against it.
    pub fn closeness(&mut self, branch: NodeIndex, value: Value<'_>) -> isize {
        let View::Array(elements) = value.view() else {
            return self.object_closeness(branch, value);
        };
        let (mut score, parts) = (0, self.conjuncts(&[branch]));
        for rules in parts.into_iter().filter_map(|part| self.nodes[part as usize].array.as_ref()) {
            for (position, element) in elements.clone().enumerate() {
                let Some(index) = rules.element(position) else { break };
                score += self.agreement(index, element) + self.object_closeness(index, element);
            }
        }
        score
    }

    fn object_closeness(&mut self, index: NodeIndex, value: Value<'_>) -> isize {
        let Some(members) = members::of(value) else {
            // Among scalars, a list of other values is further off than a bound or a pattern.
            return -isize::from(self.choices_of(&[index]).is_some_and(|all| !all.contains(value)));
        };
        let keys = memory::set_of(members.iter().map(|&(key, _)| key));
        let mut score = 0;
        for rules in self.object_rules(index) {
            score -= rules.required().filter(|name| !keys.contains(name)).count() as isize;
            for &(key, member) in &members {
                score += match rules.declared(key) {
                    Some(declared) => 2 + self.agreement(declared, member),
                    None => -isize::from(!self.check_member(rules, key, member)),
                };
            }
        }
        score
    }

    /// 2 for a valid value, 1 for one of the right kind, and -2 for one that contradicts a `const`.
    fn agreement(&mut self, index: NodeIndex, value: Value<'_>) -> isize {
        let node = self.node(index);
        if self.passes(index, value) {
            2
        } else if node.choices.iter().any(|choices| choices.origins.len() == 1) {
            -2
        } else {
            isize::from(node.admits.meets(Types::of(value)))
        }
    }
}

/// The union of a node that has no other keyword.
fn sole_union(node: &Node) -> Option<&Union> {
    node.logic.as_ref()?.only_union().filter(|_| !node.has_own_rules(Types::ALL))
}
