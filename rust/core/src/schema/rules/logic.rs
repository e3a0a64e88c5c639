//! The keywords that apply other schemas to the same value, and those that depend on them.

use super::evaluator::{Evaluator, NodeIndex, Report};
use crate::schema::fault::{Fault, Subject};
use crate::schema::members;
use crate::schema::types::Types;
use crate::sink::Flow;
use crate::tape::{Value, View};

#[derive(Debug, Default)]
pub struct Logic {
    /// `allOf`, and references that have other keywords beside them.
    pub all_of: Vec<NodeIndex>,
    pub unions: Vec<Union>,
    pub not: Option<NodeIndex>,
    pub condition: Option<Condition>,
    /// Schemas that apply when an object has a key.
    pub dependent: Vec<(Box<[u8]>, NodeIndex)>,
    pub unevaluated: Unevaluated,
}

/// `anyOf` or `oneOf`.
#[derive(Debug)]
pub struct Union {
    pub exactly_one: bool,
    pub branches: Vec<NodeIndex>,
}

#[derive(Debug)]
pub struct Condition {
    pub test: NodeIndex,
    pub then: Option<NodeIndex>,
    pub otherwise: Option<NodeIndex>,
}

/// The schemas for what no other keyword has evaluated.
#[derive(Debug, Default)]
pub struct Unevaluated {
    pub properties: Option<NodeIndex>,
    pub items: Option<NodeIndex>,
}

impl Logic {
    /// `index` is the node that has this logic.
    #[inline(always)]
    pub fn judge(&self, index: NodeIndex, value: Value<'_>, judge: &mut impl Evaluator) -> Flow {
        let Self { all_of, unions, not, condition, dependent: _, unevaluated: _ } = self;
        for &part in all_of {
            judge.part(part, value)?;
        }
        if let Some(arm) = condition.as_ref().and_then(|it| it.arm(judge.holds(it.test, value))) {
            judge.part(arm, value)?;
        }
        for part in self.dependents(value) {
            judge.part(part, value)?;
        }
        for union in unions {
            union.judge(value, judge)?;
        }
        if let Some(excluded) = not.filter(|&excluded| judge.holds(excluded, value)) {
            judge.report("not", Fault::Excluded(value, judge.origin(excluded)))?;
        }
        if self.unevaluated(value).is_some() { judge.left_over(index, value) } else { Ok(()) }
    }

    /// For an unfinished value of these `kinds`. `accepts` gives the kinds of which a subschema
    /// takes every value. The [`Logic::branches_and_parts`] are judged each by itself.
    pub fn judge_start(
        &self,
        kinds: Types,
        accepts: impl Fn(NodeIndex) -> Types,
        mut report: impl Report,
    ) -> Flow {
        let Self { not, all_of: _, unions: _, condition: _, dependent: _, unevaluated: _ } = self;
        if not.is_some_and(|excluded| kinds.without(accepts(excluded)) == Types::NONE) {
            report("not", Fault::Forbidden(Subject::Kind(kinds)))?;
        }
        Ok(())
    }

    /// The subschemas that apply whatever the value holds.
    pub fn branches_and_parts(&self) -> impl Iterator<Item = NodeIndex> {
        self.unions.iter().flat_map(|union| &union.branches).chain(&self.all_of).copied()
    }

    /// The subschemas that some value has to be valid against.
    pub fn possible_parts(&self) -> impl Iterator<Item = NodeIndex> {
        self.branches_and_parts().chain(self.conditional_parts())
    }

    /// The subschemas that apply to some values and not to others.
    pub fn conditional_parts(&self) -> impl Iterator<Item = NodeIndex> {
        let Self { condition, dependent, all_of: _, unions: _, not: _, unevaluated: _ } = self;
        let arms = condition.iter().flat_map(|it| [it.then, it.otherwise]).flatten();
        arms.chain(dependent.iter().map(|it| it.1))
    }

    /// The subschemas that `value` has to be valid against. `holds` judges it by one.
    pub fn parts(&self, value: Value<'_>, holds: impl FnOnce(NodeIndex) -> bool) -> Vec<NodeIndex> {
        let Self { all_of, condition, dependent: _, unions: _, not: _, unevaluated: _ } = self;
        let arm = condition.as_ref().and_then(|it| it.arm(holds(it.test)));
        all_of.iter().copied().chain(arm).chain(self.dependents(value)).collect()
    }

    /// The subschemas whose evaluation counts for the `unevaluated` keywords. Where the value is
    /// invalid anyway a failed schema counts too, so that its keys get no second blame.
    pub fn evaluating(
        &self,
        value: Value<'_>,
        mut holds: impl FnMut(NodeIndex) -> bool,
    ) -> Vec<NodeIndex> {
        let mut passed_test = None;
        let mut counted = self.parts(value, |test| {
            passed_test = holds(test).then_some(test);
            passed_test.is_some()
        });
        counted.extend(passed_test);
        for Union { branches, .. } in &self.unions {
            let before = counted.len();
            counted.extend(branches.iter().filter(|&&branch| holds(branch)));
            if counted.len() == before {
                counted.extend(branches);
            }
        }
        counted
    }

    /// The `unevaluated` schema for this kind of value.
    #[inline]
    pub fn unevaluated(&self, value: Value<'_>) -> Option<NodeIndex> {
        match value.view() {
            View::Object(_) => self.unevaluated.properties,
            View::Array(_) => self.unevaluated.items,
            _ => None,
        }
    }

    /// The kinds that the logic lets through always, and those that it may let through. `of_part`
    /// gives the same for a subschema.
    pub fn lets_through(&self, of_part: impl Fn(NodeIndex) -> (Types, Types)) -> (Types, Types) {
        let Self { all_of, unions, not, condition, dependent, unevaluated } = self;
        let (mut accepts, mut admits) = (Types::ALL, Types::ALL);
        for (all, some) in all_of.iter().map(|&part| of_part(part)) {
            (accepts, admits) = (accepts & all, admits & some);
        }
        for union in unions {
            let (mut by_one, mut maybe, mut contested) = (Types::NONE, Types::NONE, Types::NONE);
            for (all, some) in union.branches.iter().map(|&branch| of_part(branch)) {
                contested = contested | (maybe & some);
                (by_one, maybe) = (by_one | all, maybe | some);
            }
            accepts = accepts & if union.exactly_one { by_one.without(contested) } else { by_one };
            admits = admits & maybe;
        }
        if not.is_some() || condition.is_some() {
            accepts = Types::NONE;
        }
        if !dependent.is_empty() || unevaluated.properties.is_some() {
            accepts = accepts.without(Types::OBJECT);
        }
        if unevaluated.items.is_some() {
            accepts = accepts.without(Types::ARRAY);
        }
        (accepts, admits)
    }

    /// The one part, or the branches of the one union, if the logic is no more than that.
    pub fn only_list(&self) -> Option<&[NodeIndex]> {
        let Self { all_of, unions, not, condition, dependent, unevaluated } = self;
        let is_plain = not.or(unevaluated.properties).or(unevaluated.items).is_none()
            && condition.is_none()
            && dependent.is_empty();
        match (&**all_of, &**unions) {
            ([_], []) if is_plain => Some(all_of),
            ([], [union]) if is_plain => Some(&union.branches),
            _ => None,
        }
    }

    /// The one union, if the logic is no more than that.
    pub fn only_union(&self) -> Option<&Union> {
        self.only_list().and(self.unions.first())
    }

    fn dependents(&self, value: Value<'_>) -> impl Iterator<Item = NodeIndex> {
        let present = self.dependent.iter().filter(move |it| members::get(value, &it.0).is_some());
        present.map(|&(_, index)| index)
    }
}

impl Union {
    pub fn keyword(&self) -> &'static str {
        if self.exactly_one { "oneOf" } else { "anyOf" }
    }

    #[inline]
    fn judge(&self, value: Value<'_>, judge: &mut impl Evaluator) -> Flow {
        let positions = 0..self.branches.len();
        let mut valid = positions.filter(|&position| judge.holds(self.branches[position], value));
        let Some(first) = valid.next() else {
            return judge.no_branch_holds(self.keyword(), &self.branches, value);
        };
        let Some(second) = self.exactly_one.then(|| valid.next()).flatten() else { return Ok(()) };
        let all: Vec<_> = [first, second].into_iter().chain(valid).collect();
        judge.report(self.keyword(), Fault::SeveralBranches(value, &all))
    }
}

impl Condition {
    /// The `then` or the `else`, by whether the test holds.
    fn arm(&self, holds: bool) -> Option<NodeIndex> {
        if holds { self.then } else { self.otherwise }
    }
}
