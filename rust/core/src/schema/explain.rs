//! Why a value is not valid: the second pass, which visits only what the verdict rejects.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::branches::Meant;
use super::members::{self, Member};
use super::node::{
    ArrayRules, Choices, Count, Kinds, Logic, Node, NodeIndex, NumberRules, ObjectRules,
    StringRules, Union,
};
use super::number::Number;
use super::run::Run;
use super::verdict::{code_points, dependents};
use super::wording::{counted, shown, shown_list, shown_pattern, shown_types};
use super::{Violation, Violations, equality, suggest};
use crate::limits::LIMITS;
use crate::path::{Path, Step, quoted};
use crate::tape::{Elements, NodeId, Value, View};

const ITEMS: [&str; 2] = ["item", "items"];

pub fn violations(run: &mut Run<'_>, root: NodeIndex, value: Value<'_>, most: usize) -> Violations {
    let mut explainer = Explainer {
        run,
        most: most.max(1),
        path: Path::new(),
        is_key: false,
        visited: HashSet::default(),
        said: HashSet::default(),
        found: Violations::default(),
    };
    explainer.explain(root, value);
    explainer.found
}

struct Explainer<'r, 's> {
    run: &'r mut Run<'s>,
    most: usize,
    path: Path,
    /// Whether the value in hand is a key, which has no path of its own.
    is_key: bool,
    visited: HashSet<(NodeIndex, NodeId)>,
    /// Hashes of paths and messages: what two subschemas say in the same words is said once.
    said: HashSet<u64>,
    found: Violations,
}

impl<'s> Explainer<'_, 's> {
    /// Records that `keyword` of `node` is broken. Only what is listed gets worded.
    fn report(&mut self, node: &Node, keyword: &'static str, word: impl FnOnce(&Self) -> String) {
        if self.found.listed.len() == self.most {
            self.found.more += 1;
            return;
        }
        let message = if self.is_key { format!("the key {}", word(self)) } else { word(self) };
        if !self.said.insert(FixedState::default().hash_one((&self.path, &message))) {
            return;
        }
        let mut schema_path = self.run.schema.documents.path(node.place);
        schema_path.extend((keyword != "false").then(|| Step::Key(keyword.as_bytes().into())));
        self.found.listed.push(Violation {
            path: self.path.clone().into(),
            keyword: keyword.into(),
            schema_path: schema_path.into(),
            message,
        });
    }

    /// The names to suggest from. Comparing with them is slow, so only the first violations do.
    fn suggestions<I: Iterator>(&self, names: I) -> impl Iterator<Item = I::Item> + use<I> {
        names.take(if self.found.listed.len() < LIMITS.violations { usize::MAX } else { 0 })
    }

    fn explain_child(&mut self, index: NodeIndex, step: impl FnOnce() -> Step, child: Value<'_>) {
        if !self.run.passes(index, child) {
            self.path.push(step());
            self.explain_invalid(index, child);
            self.path.pop();
        }
    }

    fn explain(&mut self, index: NodeIndex, value: Value<'_>) {
        if !self.run.passes(index, value) {
            self.explain_invalid(index, value);
        }
    }

    fn explain_invalid(&mut self, index: NodeIndex, value: Value<'_>) {
        if self.visited.insert((index, value.id())) && self.run.descend() {
            self.keywords(index, value);
            self.run.ascend();
        }
    }

    fn keywords(&mut self, index: NodeIndex, value: Value<'_>) {
        let node = self.run.node(index);
        if node.types == Kinds::NONE {
            return self.report(node, "false", |this| this.forbidden(value));
        }
        // Once the type is wrong, the rest would only say so again, but for the values to choose from.
        let has_type = node.types.meets(Kinds::of(value));
        if !has_type {
            self.report(node, "type", |_| wrong_type(value, node.types));
        }
        for choices in node.choices.iter().filter(|choices| !choices.contains(value)) {
            self.report(node, choices.keyword, |this| this.unlisted(value, &[choices]));
        }
        if !has_type {
            return;
        }
        match (value.view(), &node.string, &node.array, &node.object) {
            (View::String(string), Some(rules), ..) => self.string(node, rules, string),
            (View::Array(elements), _, Some(rules), _) => self.array(node, rules, elements),
            (View::Object(all), .., Some(rules)) => {
                self.object(node, rules, &members::distinct(all))
            }
            _ => node.number.iter().for_each(|rules| self.number(node, rules, value)),
        }
        if let Some(logic) = &node.logic {
            self.logic(node, logic, value);
            self.unevaluated(index, value);
        }
    }

    /// Where no value will do, naming the value would send a model looking for another.
    fn forbidden(&self, value: Value<'_>) -> String {
        match self.path.last() {
            Some(Step::Key(_)) if !self.is_key => "this property is not allowed".into(),
            _ => format!("{} is not allowed", shown(value)),
        }
    }

    fn unlisted(&self, value: Value<'_>, all: &[&Choices]) -> String {
        let documents = &self.run.schema.documents;
        let mut values = Cow::from(&all[0].places);
        if all.len() > 1 {
            let mut seen = HashSet::default();
            let places = all.iter().flat_map(|choices| &choices.places).copied();
            values = places
                .filter(|&at| seen.insert(equality::canonical(documents.value(at))))
                .collect();
        }
        let mut values = values.iter().map(|&at| documents.value(at));
        if let (1, "const") = (values.len(), all[0].keyword) {
            let only = values.next().map(shown).unwrap_or_default();
            return format!("{} is not the required value {only}", shown(value));
        }
        let names = self.suggestions(values.clone()).filter_map(Value::as_string);
        let hint = suggest::hint(value.as_string().unwrap_or_default(), names);
        format!("{} is not one of {}{hint}", shown(value), shown_list(values.map(shown)))
    }

    /// Suggests a declared name that is not among the `present` keys yet.
    fn unknown_key(&self, key: &[u8], rules: &[&ObjectRules], present: &HashSet<&[u8]>) -> String {
        let names = self.suggestions(rules.iter().flat_map(|rules| rules.names.iter()));
        let hint = suggest::hint(key, names.filter(|name| !present.contains(name)));
        format!("{} is not an allowed property{hint}", quoted(key))
    }

    fn number(&mut self, node: &Node, rules: &NumberRules, value: Value<'_>) {
        let Some(number) = Number::of(value) else { return };
        let documents = &self.run.schema.documents;
        for bound in &rules.bounds {
            let relation = match (bound.lower, bound.exclusive) {
                (true, false) => "at least",
                (true, true) => "greater than",
                (false, false) => "at most",
                (false, true) => "less than",
            };
            if !self.run.keeps(number, bound) {
                let limit = documents.value(bound.limit);
                let word =
                    |_: &Self| format!("{} must be {relation} {}", shown(value), shown(limit));
                self.report(node, bound.keyword, word);
            }
        }
        if let Some((_, place)) = rules.multiple_of.as_ref().filter(|(by, _)| !by.divides(number)) {
            self.report(node, "multipleOf", |_| {
                format!("{} is not a multiple of {}", shown(value), shown(documents.value(*place)))
            });
        }
    }

    /// Reports a count that is outside `allowed`, under the first or the second of `keywords`.
    fn count(
        &mut self,
        node: &Node,
        keywords: [&'static str; 2],
        (count, allowed): (usize, Count),
        describe: impl Fn() -> String,
    ) {
        if count < allowed.min {
            let word = |_: &Self| format!("{}, but the minimum is {}", describe(), allowed.min);
            self.report(node, keywords[0], word);
        }
        if count > allowed.max {
            let word = |_: &Self| format!("{}, but the maximum is {}", describe(), allowed.max);
            self.report(node, keywords[1], word);
        }
    }

    fn string(&mut self, node: &Node, rules: &StringRules, string: &[u8]) {
        let length = code_points(string);
        self.count(node, ["minLength", "maxLength"], (length, rules.length), || {
            format!("{} has {}", quoted(string), counted(length, ["character", "characters"]))
        });
        if let Some(pattern) = rules.pattern.as_ref().filter(|one| !self.run.matches(one, string)) {
            self.report(node, "pattern", |_| {
                format!("{} does not match {}", quoted(string), shown_pattern(&pattern.source))
            });
        }
        if let Some(format) = rules.format.filter(|format| !format.accepts(string)) {
            self.report(node, "format", |_| {
                format!(
                    "{} is not a valid '{}' (like {})",
                    quoted(string),
                    format.name,
                    format.example
                )
            });
        }
    }

    fn array(&mut self, node: &Node, rules: &ArrayRules, elements: Elements<'_>) {
        let length = elements.len();
        let describe = || format!("the array has {}", counted(length, ITEMS));
        self.count(node, ["minItems", "maxItems"], (length, rules.length), describe);
        let mut judged = length;
        if rules.rest.is_some_and(|rest| self.is_false(rest)) {
            judged = rules.prefix.len();
            let items = members::get(self.run.schema.documents.value(node.place), b"items");
            let is_tuple = items.is_some_and(|items| Kinds::of(items) == Kinds::ARRAY);
            let keyword = if is_tuple { "additionalItems" } else { "items" };
            self.count(node, [keyword; 2], (length, Count { min: 0, max: judged }), describe);
        }
        for (position, element) in elements.clone().enumerate().take(judged) {
            let Some(index) = rules.element(position) else { break };
            self.explain_child(index, || Step::Index(position), element);
        }
        if let Some(contains) = &rules.contains {
            let matching = self.run.count_valid(contains.node, elements.clone());
            let wanted = self.run.schema.documents.value(self.run.node(contains.node).place);
            let too_few = if contains.count.min == 1 { "contains" } else { "minContains" };
            self.count(node, [too_few, "maxContains"], (matching, contains.count), || {
                format!("the array has {} matching {}", counted(matching, ITEMS), shown(wanted))
            });
        }
        if let Some((first, again)) =
            rules.unique.then(|| equality::first_repeat(elements)).flatten()
        {
            self.report(node, "uniqueItems", |_| {
                format!("items {first} and {again} are equal, but all items must be unique")
            });
        }
    }

    fn is_false(&self, index: NodeIndex) -> bool {
        self.run.node(index).types == Kinds::NONE
    }

    fn object(&mut self, node: &Node, rules: &'s ObjectRules, members: &[Member<'_>]) {
        let keys: HashSet<&[u8]> = members.iter().map(|&(key, _)| key).collect();
        let is_closed = rules.additional.is_some_and(|additional| self.is_false(additional));
        for name in rules.required().filter(|name| !keys.contains(name)) {
            self.report(node, "required", |this| {
                // In a closed object the misspelled key gets a violation, and the hint, itself.
                let unknown = this.suggestions(members.iter().map(|&(key, _)| key));
                let unknown = unknown.filter(|key| !is_closed && rules.names.find(key).is_none());
                let found = suggest::nearest(name, unknown)
                    .map(|key| format!("; found {}, did you mean {}?", quoted(key), quoted(name)));
                format!("{} is a required property{}", quoted(name), found.unwrap_or_default())
            });
        }
        for rule in rules.dependent_keys.iter().filter(|rule| keys.contains(&*rule.trigger)) {
            for name in rule.needed.iter().filter(|name| !keys.contains(&***name)) {
                self.report(node, rule.keyword, |_| {
                    format!(
                        "{} is required when {} is present",
                        quoted(name),
                        quoted(&rule.trigger)
                    )
                });
            }
        }
        self.count(node, ["minProperties", "maxProperties"], (keys.len(), rules.size), || {
            format!("the object has {}", counted(keys.len(), ["property", "properties"]))
        });
        for &(key, member) in members {
            if let Some(index) = rules.key_schema {
                self.is_key = true;
                self.explain(index, members::key_of(member));
                self.is_key = false;
            }
            let mut applied = Vec::new();
            self.run.each_schema_of(rules, key, |_, index| {
                applied.push(index);
                true
            });
            for index in applied {
                if is_closed && rules.additional == Some(index) {
                    self.report(node, "additionalProperties", |this| {
                        this.unknown_key(key, &[rules], &keys)
                    });
                } else {
                    self.explain_child(index, || Step::Key(key.into()), member);
                }
            }
        }
    }

    fn logic(&mut self, node: &Node, logic: &Logic, value: Value<'_>) {
        let conditional = self.run.conditional(logic, value);
        for part in logic.all_of.iter().copied().chain(conditional).chain(dependents(logic, value))
        {
            self.explain(part, value);
        }
        for union in &logic.unions {
            if !self.run.check_union(union, value) {
                self.union(node, union, value);
            }
        }
        if let Some(forbidden) = logic.not.filter(|&forbidden| self.run.passes(forbidden, value)) {
            let schema = self.run.schema.documents.value(self.run.node(forbidden).place);
            self.report(node, "not", |_| {
                format!("{} must not match {}", shown(value), shown(schema))
            });
        }
    }

    fn union(&mut self, node: &Node, union: &Union, value: Value<'_>) {
        let keyword = union.keyword();
        let branches = union.branches.iter().enumerate();
        let valid: Vec<_> = branches.filter(|&(_, &one)| self.run.passes(one, value)).collect();
        if !valid.is_empty() {
            return self.report(node, keyword, |_| {
                let which = shown_list(valid.iter().map(|(position, _)| position.to_string()));
                format!("{} matches alternatives {which}, but must match exactly one", shown(value))
            });
        }
        match self.run.meant(union, value) {
            Meant::Branches(closest) => self.explain_invalid(closest[0], value),
            Meant::OtherKind(Kinds::NONE) => {
                self.report(node, keyword, |this| this.forbidden(value));
            }
            Meant::OtherKind(kinds) => self.report(node, keyword, |_| wrong_type(value, kinds)),
            Meant::Unlisted(tag, listed) => {
                let depth = self.path.len();
                if tag.id() != value.id() {
                    self.path
                        .extend(members::key_of(tag).as_string().map(|key| Step::Key(key.into())));
                }
                self.report(node, keyword, |this| this.unlisted(tag, &listed));
                self.path.truncate(depth);
            }
        }
    }

    fn unevaluated(&mut self, index: NodeIndex, value: Value<'_>) {
        let Some((rest, children)) = self.run.unevaluated(index, value) else { return };
        let (node, nodes, members) = (self.run.node(index), self.run.nodes, members::of(value));
        let keys = members.iter().flatten().map(|&(key, _)| key).collect();
        let parts = self.run.conjuncts(&[index]).into_iter();
        let rules: Vec<_> =
            parts.filter_map(|part| nodes[part as usize].object.as_deref()).collect();
        for (position, child) in children {
            match (members.as_ref().map(|members| members[position].0), self.is_false(rest)) {
                (Some(key), true) => {
                    self.report(node, "unevaluatedProperties", |this| {
                        this.unknown_key(key, &rules, &keys)
                    });
                }
                (None, true) => self.report(node, "unevaluatedItems", |_| {
                    format!("item {position} ({}) is not allowed", shown(child))
                }),
                (Some(key), false) => self.explain_child(rest, || Step::Key(key.into()), child),
                (None, false) => self.explain_child(rest, || Step::Index(position), child),
            }
        }
    }
}

fn wrong_type(value: Value<'_>, wanted: Kinds) -> String {
    format!("{} is not of type {}", shown(value), shown_types(wanted))
}
