//! Whether a value is valid: the fast mode, which stops at the first fault and words nothing.

use foldhash::HashSet;

use super::node::{
    ArrayRules, Bound, Count, Kinds, Logic, Node, NodeIndex, NumberRules, ObjectRules, StringRules,
    Union, same_bytes,
};
use super::number::Number;
use super::run::Run;
use super::{equality, members};
use crate::tape::{Elements, Members, NodeId, Value, View};

/// The number of code points in a string of a tape.
pub fn code_points(string: &[u8]) -> usize {
    string.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

#[inline]
pub fn has_length(string: &[u8], length: Count) -> bool {
    // A code point takes one to four bytes, which mostly settles it.
    (length.min <= string.len().div_ceil(4) && string.len() <= length.max)
        || length.contains(code_points(string))
}

impl Run<'_> {
    /// Whether `value` is valid against a node. Most scalars are settled here, in the caller's loop.
    #[inline(always)]
    pub fn check(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        let node = self.node(index);
        let sure = match value.view() {
            View::String(_) => node.accepts.meets(Kinds::STRING),
            View::Int(int) => node.sure_ints.contains(int),
            View::Float(float) => node.sure_floats.contains(float),
            View::Null => node.accepts.meets(Kinds::NULL),
            View::Bool(_) => node.accepts.meets(Kinds::BOOLEAN),
            View::BigInt(_) => false,
            View::Array(_) | View::Object(_) => return self.check_container(index, node, value),
        };
        sure || self.check_scalar(index, node, value)
    }

    #[inline(never)]
    fn check_scalar(&mut self, index: NodeIndex, node: &Node, value: Value<'_>) -> bool {
        let by_kind = match value.as_string() {
            Some(string) => {
                node.admits.meets(Kinds::STRING)
                    && node.string.as_ref().is_none_or(|rules| self.check_string(rules, string))
            }
            None => {
                node.admits.meets(Kinds::of(value))
                    && node.number.as_ref().is_none_or(|rules| self.check_number(rules, value))
            }
        };
        by_kind
            && node.choices.iter().all(|choices| choices.contains(value))
            && node.logic.as_ref().is_none_or(|logic| {
                self.nested(index, value, |run| run.check_logic(index, logic, value))
            })
    }

    #[inline(never)]
    fn check_container(&mut self, index: NodeIndex, node: &Node, value: Value<'_>) -> bool {
        let kind = if let View::Array(_) = value.view() { Kinds::ARRAY } else { Kinds::OBJECT };
        if node.accepts.meets(kind) || !node.admits.meets(kind) {
            return node.accepts.meets(kind);
        }
        self.nested(index, value, |run| {
            let by_kind = match (value.view(), &node.object, &node.array) {
                (View::Object(members), Some(rules), _) => run.check_object(rules, members),
                (View::Array(elements), _, Some(rules)) => run.check_array(rules, elements),
                _ => true,
            };
            by_kind
                && node.choices.iter().all(|choices| choices.contains(value))
                && node.logic.as_ref().is_none_or(|logic| run.check_logic(index, logic, value))
        })
    }

    #[inline]
    fn check_string(&mut self, rules: &StringRules, string: &[u8]) -> bool {
        has_length(string, rules.length)
            && rules.pattern.as_ref().is_none_or(|pattern| self.matches(pattern, string))
            && rules.format.is_none_or(|format| format.accepts(string))
    }

    #[inline(never)]
    fn check_number(&self, rules: &NumberRules, value: Value<'_>) -> bool {
        Number::of(value).is_none_or(|number| {
            rules.bounds.iter().all(|bound| self.keeps(number, bound))
                && rules.multiple_of.as_ref().is_none_or(|(divisor, _)| divisor.divides(number))
        })
    }

    pub fn keeps(&self, number: Number<'_>, bound: &Bound) -> bool {
        let limit = Number::of(self.schema.documents.value(bound.limit));
        limit.is_some_and(|limit| number.keeps(bound, limit))
    }

    #[inline(always)]
    fn check_array(&mut self, rules: &ArrayRules, elements: Elements<'_>) -> bool {
        if !rules.length.contains(elements.len()) {
            return false;
        }
        let mut rest = elements.clone();
        if !rules.prefix.is_empty() && !self.check_prefix(&rules.prefix, &mut rest) {
            return false;
        }
        if let Some(index) = rules.rest {
            for element in rest {
                if !self.check(index, element) {
                    return false;
                }
            }
        }
        rules.contains.as_ref().is_none_or(|contains| {
            contains.count.contains(self.count_valid(contains.node, elements.clone()))
        }) && !(rules.unique && equality::first_repeat(elements).is_some())
    }

    #[inline(never)]
    fn check_prefix(&mut self, prefix: &[NodeIndex], elements: &mut Elements<'_>) -> bool {
        prefix.iter().zip(elements).all(|(&index, element)| self.check(index, element))
    }

    #[inline(never)]
    pub fn count_valid(&mut self, index: NodeIndex, elements: Elements<'_>) -> usize {
        elements.filter(|&element| self.check(index, element)).count()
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
                _ => self.each_schema_of(rules, key, |run, index| run.check(index, member)),
            };
            if !valid && !is_overridden(key, member, rest.clone(), &mut counted) {
                return false;
            }
        }
        seen == rules.required_bits && (!rules.needs_all_keys || self.check_keys(rules, members))
    }

    /// Calls `visit` with each schema that applies to the value of `key`, while it returns true.
    #[inline(never)]
    pub fn each_schema_of(
        &mut self,
        rules: &ObjectRules,
        key: &[u8],
        mut visit: impl FnMut(&mut Self, NodeIndex) -> bool,
    ) -> bool {
        let declared = rules.declared(key);
        let mut covered = declared.is_some();
        if declared.is_some_and(|index| !visit(self, index)) {
            return false;
        }
        for (pattern, index) in &rules.patterns {
            if self.matches(pattern, key) {
                covered = true;
                if !visit(self, *index) {
                    return false;
                }
            }
        }
        covered || rules.additional.is_none_or(|index| visit(self, index))
    }

    #[inline(never)]
    fn check_keys(&mut self, rules: &ObjectRules, mut members: Members<'_>) -> bool {
        let keys: HashSet<&[u8]> = members.clone().map(|(key, _)| key).collect();
        rules.size.contains(keys.len())
            && rules.required().all(|name| keys.contains(name))
            && rules.dependent_keys.iter().all(|rule| {
                !keys.contains(&*rule.trigger)
                    || rule.needed.iter().all(|key| keys.contains(&**key))
            })
            && rules.key_schema.is_none_or(|index| {
                members.all(|(_, member)| self.check(index, members::key_of(member)))
            })
    }

    #[inline(never)]
    fn check_logic(&mut self, index: NodeIndex, logic: &Logic, value: Value<'_>) -> bool {
        logic.all_of.iter().all(|&part| self.passes(part, value))
            && logic.unions.iter().all(|union| self.check_union(union, value))
            && logic.not.is_none_or(|forbidden| !self.passes(forbidden, value))
            && self.conditional(logic, value).is_none_or(|part| self.passes(part, value))
            && dependents(logic, value).all(|part| self.passes(part, value))
            && self.unevaluated(index, value).is_none_or(|(rest, children)| {
                children.into_iter().all(|(_, child)| self.passes(rest, child))
            })
    }

    /// [`Run::check`] as a call, for where speed matters less than the size of the code.
    #[inline(never)]
    pub fn passes(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        self.check(index, value)
    }

    pub fn check_union(&mut self, union: &Union, value: Value<'_>) -> bool {
        let mut valid = union.branches.iter().filter(|&&branch| self.passes(branch, value));
        valid.next().is_some() && !(union.exactly_one && valid.next().is_some())
    }

    /// The `then` or `else` that applies to `value`.
    pub fn conditional(&mut self, logic: &Logic, value: Value<'_>) -> Option<NodeIndex> {
        let condition = logic.condition.as_ref()?;
        if self.passes(condition.test, value) { condition.then } else { condition.otherwise }
    }
}

/// The dependent schemas that apply to `value`.
pub fn dependents(logic: &Logic, value: Value<'_>) -> impl Iterator<Item = NodeIndex> {
    let present = logic.dependent.iter().filter(move |(key, _)| members::get(value, key).is_some());
    present.map(|&(_, index)| index)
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
        *counted = Some(members::distinct(later).iter().map(|(_, kept)| kept.id()).collect());
    }
    overridden
}
