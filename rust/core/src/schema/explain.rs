//! Why a value is not valid: the second pass, which visits only what the verdict rejects.

use foldhash::HashSet;

use super::branches::Meant;
use super::compiled::Schema;
use super::documents::Origin;
use super::fault::{Fault, Setting, Subject};
use super::members;
use super::node::{Keywords, NodeIndex, ObjectRules, Types};
use super::pattern::Budget;
use super::rules::Evaluator;
use super::run::{self, Run};
use super::violation::Violations;
use crate::limits::{LIMITS, Limit};
use crate::memory;
use crate::path::{SharedPath, Step};
use crate::sink::Flow;
use crate::tape::{Members, NodeId, Value, View};

impl Schema {
    /// What is wrong with `value`, up to [`Limits::violations`](crate::limits::Limits).
    pub fn violations(&self, value: Value<'_>) -> Result<Violations, Limit> {
        self.violations_within(value, &mut Budget::default())
    }

    /// As [`Schema::violations`], as one of several evaluations that share a budget.
    pub fn violations_within(
        &self,
        value: Value<'_>,
        budget: &mut Budget,
    ) -> Result<Violations, Limit> {
        self.explain(self.root, Located::root(value), LIMITS.violations, budget)
    }

    /// What is wrong with `value`, listing at most `most` violations.
    pub fn violations_up_to(&self, value: Value<'_>, most: usize) -> Result<Violations, Limit> {
        self.explain(self.root, Located::root(value), most, &mut Budget::default())
    }

    /// How a value breaks one subschema.
    pub(super) fn explain(
        &self,
        index: NodeIndex,
        Located { value, path, is_key }: Located<'_>,
        most: usize,
        budget: &mut Budget,
    ) -> Result<Violations, Limit> {
        run::evaluate(self, value, budget, |run| {
            let list = List {
                schema: run.schema,
                index,
                path: path.clone(),
                is_key,
                most: most.max(1),
                said: HashSet::default(),
                found: Violations::default(),
            };
            let mut explainer = Explainer { run, visited: HashSet::default(), list };
            let _ = explainer.part(index, value);
            explainer.list.found
        })
    }
}

/// A value, and where it stands in its document.
pub struct Located<'t> {
    pub value: Value<'t>,
    pub path: SharedPath,
    /// Whether it is a key of the object at `path`.
    pub is_key: bool,
}

impl<'t> Located<'t> {
    fn root(value: Value<'t>) -> Self {
        Self { value, path: SharedPath::default(), is_key: false }
    }
}

/// The violations so far, and the node and the place that the next one concerns.
struct List<'s> {
    schema: &'s Schema,
    index: NodeIndex,
    path: SharedPath,
    is_key: bool,
    most: usize,
    /// What two subschemas say in the same words is said once.
    said: HashSet<u64>,
    found: Violations,
}

impl List<'_> {
    /// Only what is listed gets worded.
    fn report(&mut self, keyword: &'static str, fault: Fault<'_>) -> Flow {
        if self.found.listed.len() == self.most {
            self.found.more += 1;
            return Ok(());
        }
        let setting = Setting {
            documents: &self.schema.documents,
            path: &self.path,
            is_key: self.is_key,
            suggests: self.found.listed.len() < LIMITS.violations,
        };
        let violation = self.schema.node(self.index).violation(keyword, &fault, setting);
        if self.said.insert(violation.fingerprint()) {
            self.found.listed.push(violation);
        }
        Ok(())
    }
}

struct Explainer<'r, 's> {
    run: &'r mut Run<'s>,
    visited: HashSet<(NodeIndex, NodeId)>,
    list: List<'s>,
}

impl Evaluator for Explainer<'_, '_> {
    fn report(&mut self, keyword: &'static str, fault: Fault<'_>) -> Flow {
        self.list.report(keyword, fault)
    }

    fn holds(&mut self, index: NodeIndex, value: Value<'_>) -> bool {
        self.run.passes(index, value)
    }

    fn origin(&self, index: NodeIndex) -> Origin {
        self.run.node(index).origin
    }

    fn element(&mut self, index: NodeIndex, position: usize, element: Value<'_>) -> Flow {
        self.child(index, || Step::Index(position), element)
    }

    fn part(&mut self, index: NodeIndex, value: Value<'_>) -> Flow {
        if self.holds(index, value) { Ok(()) } else { self.invalid(index, value) }
    }

    fn no_branch_holds(
        &mut self,
        keyword: &'static str,
        branches: &[NodeIndex],
        value: Value<'_>,
    ) -> Flow {
        match self.run.meant(branches, value) {
            Meant::Branches(closest) => self.invalid(closest[0], value),
            Meant::OtherKind(kinds) => {
                self.report(keyword, Fault::of_kind(Subject::Whole(value), kinds))
            }
            Meant::Unlisted(tag, lists) => {
                let fault = Fault::Unlisted(Subject::Whole(tag), &lists);
                match (tag.id() != value.id()).then(|| members::key_of(tag).as_string()).flatten() {
                    Some(key) => {
                        self.below(Step::Key(key.into()), |this| this.report(keyword, fault))
                    }
                    None => self.report(keyword, fault),
                }
            }
        }
    }

    fn left_over(&mut self, index: NodeIndex, value: Value<'_>) -> Flow {
        let Some((rest, children)) = self.run.unevaluated(index, value) else { return Ok(()) };
        let (nodes, members) = (self.run.nodes, members::of(value));
        let keys = memory::set_of(members.iter().flatten().map(|&(key, _)| key));
        let parts = self.run.conjuncts(&[index]).into_iter();
        let declared: &Vec<_> =
            &parts.filter_map(|part| Some(&nodes[part as usize].object.as_ref()?.names)).collect();
        let (is_false, is_present) =
            (self.run.node(rest).is_false(), &|key: &[u8]| keys.contains(key));
        children.into_iter().try_for_each(|(position, child)| {
            match (members.as_ref().map(|members| members[position].0), is_false) {
                (Some(key), true) => self.report(
                    "unevaluatedProperties",
                    Fault::UnknownKey { key, declared, is_present },
                ),
                (None, true) => {
                    self.report("unevaluatedItems", Fault::UnknownItem(position, child))
                }
                (Some(key), false) => self.child(rest, || Step::Key(key.into()), child),
                (None, false) => self.element(rest, position, child),
            }
        })
    }
}

impl Explainer<'_, '_> {
    fn child(&mut self, index: NodeIndex, step: impl FnOnce() -> Step, child: Value<'_>) -> Flow {
        if self.holds(index, child) {
            return Ok(());
        }
        self.below(step(), |this| this.invalid(index, child))
    }

    /// Does `job` one step further down the value.
    fn below(&mut self, step: Step, job: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let inner = self.list.path.child(step);
        let outer = std::mem::replace(&mut self.list.path, inner);
        let flow = job(self);
        self.list.path = outer;
        flow
    }

    /// Lists the faults of a value that is known to break the node.
    fn invalid(&mut self, index: NodeIndex, value: Value<'_>) -> Flow {
        if !crate::memory::insert(&mut self.visited, (index, value.id())) || !self.run.descend() {
            return Ok(());
        }
        let outer = std::mem::replace(&mut self.list.index, index);
        let flow = self.keywords(index, value);
        self.list.index = outer;
        self.run.ascend();
        flow
    }

    fn keywords(&mut self, index: NodeIndex, value: Value<'_>) -> Flow {
        let Keywords { types, choices, number, string, array, object, logic } =
            self.run.node(index).keywords();
        let (subject, has_type) = (Subject::Whole(value), types.meets(Types::of(value)));
        if !has_type {
            self.report(types.keyword(), Fault::of_kind(subject, types))?;
        }
        for choices in choices.iter().filter(|choices| !choices.contains(value)) {
            self.report(choices.keyword, Fault::Unlisted(subject, &[choices]))?;
        }
        // Once the type is wrong, the other keywords would only say so again.
        if !has_type {
            return Ok(());
        }
        let (documents, list) = (&self.run.schema.documents, &mut self.list);
        let report = |keyword, fault: Fault<'_>| list.report(keyword, fault);
        match (value.view(), number, string, array, object) {
            (View::String(text), _, Some(rules), ..) => {
                rules.judge(text, self.run.budget, report)?
            }
            (View::Array(elements), .., Some(rules), _) => rules.judge(elements, self)?,
            (View::Object(members), .., Some(rules)) => self.object(rules, members)?,
            (_, Some(rules), ..) => rules.judge(value, documents, report)?,
            _ => {}
        }
        logic.map_or(Ok(()), |logic| logic.judge(index, value, self))
    }

    fn object(&mut self, rules: &ObjectRules, all: Members<'_>) -> Flow {
        let members = members::distinct(all.clone());
        let keys = memory::set_of(members.iter().map(|&(key, _)| key));
        rules.judge_keys(all, &keys, |keyword, fault| self.report(keyword, fault))?;
        for (key, member) in members {
            if let Some(index) = rules.key_schema {
                self.list.is_key = true;
                self.part(index, members::key_of(member))?;
                self.list.is_key = false;
            }
            for index in rules.schemas_of(key, self.run.budget) {
                if rules.is_unknown(index) {
                    let report = |keyword, fault: Fault<'_>| self.report(keyword, fault);
                    rules.report_unknown(key, &|name| keys.contains(name), report)?;
                } else {
                    self.child(index, || Step::Key(key.into()), member)?;
                }
            }
        }
        Ok(())
    }
}
