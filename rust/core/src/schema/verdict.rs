//! Whether a value is valid: the fast mode, which stops at the first fault and words nothing.

use foldhash::HashSet;

use super::compiled::Schema;
use super::documents::Origin;
use super::fault::Fault;
use super::names::same_bytes;
use super::node::{Keywords, Logic, Node, NodeIndex, NumberRules, ObjectRules, Types};
use super::pattern::Budget;
use super::rules::Evaluator;
use super::run::{self, Run};
use super::{members, suggest};
use crate::limits::Limit;
use crate::memory;
use crate::sink::{Flow, Stopped};
use crate::tape::{Members, NodeId, Value, View};

impl Schema {
    /// Whether `value` is valid.
    #[inline]
    pub fn is_valid(&self, value: Value<'_>) -> Result<bool, Limit> {
        self.is_valid_within(value, &mut Budget::default())
    }

    /// As [`Schema::is_valid`], as one of several evaluations that share a budget.
    #[inline]
    pub fn is_valid_within(&self, value: Value<'_>, budget: &mut Budget) -> Result<bool, Limit> {
        run::evaluate(self, value, budget, |run| run.check(self.root, value))
    }
}

#[inline(always)]
fn stop(_keyword: &'static str, _: Fault<'_>) -> Flow {
    Err(Stopped)
}

#[inline(always)]
fn require(holds: bool) -> Flow {
    if holds { Ok(()) } else { Err(Stopped) }
}

impl Evaluator for Run<'_> {
    #[inline(always)]
    fn report(&mut self, keyword: &'static str, fault: Fault<'_>) -> Flow {
        stop(keyword, fault)
    }

    #[inline(always)]
    fn holds(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        self.passes(index, value)
    }

    #[inline(always)]
    fn origin(&self, index: NodeIndex) -> Origin {
        self.node(index).origin
    }

    #[inline(always)]
    fn element(&mut self, index: NodeIndex, _position: usize, element: Value<'_>) -> Flow {
        require(self.check(index, element))
    }

    #[inline(always)]
    fn part(&mut self, index: NodeIndex, value: Value<'_>) -> Flow {
        require(self.passes(index, value))
    }

    #[inline(always)]
    fn no_branch_holds(&mut self, _: &'static str, _: &[NodeIndex], _: Value<'_>) -> Flow {
        Err(Stopped)
    }

    fn left_over(&mut self, index: NodeIndex, value: Value<'_>) -> Flow {
        let Some((rest, children)) = self.unevaluated(index, value) else { return Ok(()) };
        children.into_iter().try_for_each(|(_, child)| self.part(rest, child))
    }
}

impl Run<'_> {
    /// Whether `value` is valid against a node. Most scalars are settled here, in the caller's loop.
    #[inline(always)]
    pub fn check(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        let node = self.node(index);
        let sure = match value.view() {
            View::String(_) => node.accepts.meets(Types::STRING),
            View::Int(int) => node.sure_ints.contains(int),
            View::Float(float) => node.sure_floats.contains(float),
            View::Null => node.accepts.meets(Types::NULL),
            View::Bool(_) => node.accepts.meets(Types::BOOLEAN),
            View::BigInt(_) => false,
            View::Array(_) | View::Object(_) => return self.check_container(index, node, value),
        };
        sure || self.check_scalar(index, node, value)
    }

    /// [`Run::check`] as a call, for where speed matters less than the size of the code.
    #[inline(never)]
    pub fn passes(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        self.check(index, value)
    }

    #[inline(never)]
    fn check_scalar(&mut self, index: NodeIndex, node: &Node, value: Value<'_>) -> bool {
        // `admits` is `types`, or narrower.
        let Keywords { types: _, choices, number, string, logic, array: _, object: _ } =
            node.keywords();
        let by_kind = match value.as_string() {
            Some(text) => {
                node.admits.meets(Types::STRING)
                    && string.is_none_or(|rules| rules.judge(text, self.budget, stop).is_ok())
            }
            None => {
                node.admits.meets(Types::of(value))
                    && number.is_none_or(|rules| self.check_number(rules, value))
            }
        };
        by_kind
            && choices.iter().all(|choices| choices.contains(value))
            && logic.is_none_or(|logic| {
                self.nested(index, value, |run| run.check_logic(index, logic, value))
            })
    }

    #[inline(never)]
    fn check_container(&mut self, index: NodeIndex, node: &Node, value: Value<'_>) -> bool {
        let kind = if let View::Array(_) = value.view() { Types::ARRAY } else { Types::OBJECT };
        if node.accepts.meets(kind) || !node.admits.meets(kind) {
            return node.accepts.meets(kind);
        }
        self.nested(index, value, |run| {
            let Keywords { types: _, choices, array, object, logic, number: _, string: _ } =
                node.keywords();
            let by_kind = match (value.view(), object, array) {
                (View::Object(members), Some(rules), _) => run.check_object(rules, members),
                (View::Array(elements), _, Some(rules)) => rules.judge(elements, run).is_ok(),
                _ => true,
            };
            by_kind
                && choices.iter().all(|choices| choices.contains(value))
                && logic.is_none_or(|logic| run.check_logic(index, logic, value))
        })
    }

    #[inline(never)]
    fn check_number(&self, rules: &NumberRules, value: Value<'_>) -> bool {
        rules.judge(value, &self.schema.documents, stop).is_ok()
    }

    #[inline(never)]
    fn check_logic(&mut self, index: NodeIndex, logic: &Logic, value: Value<'_>) -> bool {
        logic.judge(index, value, self).is_ok()
    }

    #[inline(always)]
    fn check_object(&mut self, rules: &ObjectRules, members: Members<'_>) -> bool {
        let (mut rest, mut expected, mut seen, mut counted) = (members.clone(), 0, 0, None);
        while let Some((key, member)) = rest.next() {
            let mut declared = None;
            if let Some(position) = rules.names.find_expecting(key, expected) {
                let property = &rules.properties[position];
                (declared, expected, seen) = (property.node, position + 1, seen | property.bit);
            }
            let valid = match declared {
                Some(index) if rules.patterns.is_empty() => self.check(index, member),
                _ => self.check_member(rules, key, member),
            };
            if !valid && !is_overridden(key, member, rest.clone(), &mut counted) {
                return false;
            }
        }
        seen == rules.required_bits && (!rules.needs_all_keys || self.check_keys(rules, members))
    }

    /// Whether a member is valid against all the subschemas that its key gives it.
    #[inline(never)]
    pub fn check_member(&mut self, rules: &ObjectRules, key: &[u8], member: Value<'_>) -> bool {
        match *rules.schemas_of(key, self.budget) {
            [] => !(self.rejects_restyled_keys && suggest::is_restyled(key, rules.names.iter())),
            ref schemas => schemas.iter().all(|&index| self.check(index, member)),
        }
    }

    #[inline(never)]
    fn check_keys(&mut self, rules: &ObjectRules, mut members: Members<'_>) -> bool {
        let keys = memory::set_of(members.clone().map(|(key, _)| key));
        rules.judge_keys(members.clone(), &keys, stop).is_ok()
            && rules.key_schema.is_none_or(|index| {
                members.all(|(_, member)| self.check(index, members::key_of(member)))
            })
    }
}

/// Whether one of the `later` members has the same key as `member`. Once an object has shown a
/// duplicate, `counted` holds the members that count, so that many duplicates stay linear.
#[cold]
fn is_overridden(
    key: &[u8],
    member: Value<'_>,
    later: Members<'_>,
    counted: &mut Option<HashSet<NodeId>>,
) -> bool {
    if let Some(counted) = counted {
        return !counted.contains(&member.id());
    }
    let overridden = later.clone().any(|(other, _)| same_bytes(other, key));
    if overridden {
        *counted = Some(memory::set_of(members::distinct(later).iter().map(|(_, kept)| kept.id())));
    }
    overridden
}
