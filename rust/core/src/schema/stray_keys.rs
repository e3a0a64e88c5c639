//! Keys that a schema lets pass, although what they hold was meant for it and would be lost.

use foldhash::HashSet;

use super::compiled::Schema;
use super::members::{self, Member};
use super::node::{Node, NodeIndex};
use super::pattern::Budget;
use super::run::{self, Run};
use super::view::{self, Child};
use super::violation::Violation;
use super::{envelope_key, suggest, wording};
use crate::limits::{LIMITS, Limit};
use crate::path::{SharedPath, Step, quoted};
use crate::strict;
use crate::tape::{Tape, Value, View};

impl Schema {
    /// In the objects whose schema names keys and is silent about others: each key that nearly
    /// matches an absent one or wraps some, and each object with none of the named keys. Unless
    /// `others_are_lost`, only the root is held to that, since one inside may be a map.
    pub fn stray_keys(
        &self,
        root: Value<'_>,
        others_are_lost: bool,
        budget: &mut Budget,
    ) -> Result<Vec<Violation>, Limit> {
        run::evaluate(self, root, budget, |run| {
            let (mut found, mut pending) =
                (Vec::new(), vec![(vec![self.root], root, SharedPath::default())]);
            while let Some((indexes, value, path)) =
                pending.pop().filter(|_| found.len() < LIMITS.violations)
            {
                let indexes = applying(run, &indexes, value);
                let children: Vec<(Step, Value<'_>)> = match value.view() {
                    View::Array(elements) => (0..)
                        .map(Step::Index)
                        .zip(elements)
                        .filter(|(_, it)| has_children(*it))
                        .collect(),
                    View::Object(all) => {
                        let members = members::distinct(all);
                        let nodes = Vec::from_iter(indexes.iter().map(|&index| run.node(index)));
                        let needs_named = others_are_lost || value.id() == root.id();
                        found.extend(faults(run, &nodes, &members, needs_named).into_iter().map(
                            |message| Violation {
                                path: path.clone(),
                                keyword: "additionalProperties".into(),
                                schema_path: nodes[0].path(&self.documents).clone(),
                                message,
                            },
                        ));
                        let nested = members.into_iter().filter(|(_, it)| has_children(*it));
                        nested.map(|(key, it)| (Step::Key(key.into()), it)).collect()
                    }
                    _ => Vec::new(),
                };
                for (step, child) in children.into_iter().rev() {
                    let children = |&index| self.children(index, Child::from(&step));
                    let below = Vec::from_iter(indexes.iter().flat_map(children));
                    pending.extend((!below.is_empty()).then(|| (below, child, path.child(step))));
                }
            }
            found
        })
    }
}

fn has_children(value: Value<'_>) -> bool {
    value.end() > value.id() + 1
}

/// The nodes, their parts, and the branches of their unions that `value` meets.
fn applying(run: &mut Run<'_>, indexes: &[NodeIndex], value: Value<'_>) -> Vec<NodeIndex> {
    view::reach(indexes, |index| {
        let Some(logic) = run.node(index).logic.as_ref().filter(|_| run.spend(1)) else {
            return Vec::new();
        };
        let mut parts = logic.parts(value, |test| run.passes(test, value));
        let branches = logic.unions.iter().flat_map(|union| &union.branches);
        parts.extend(branches.filter(|&&branch| run.passes(branch, value)));
        parts
    })
}

fn faults(
    run: &mut Run<'_>,
    nodes: &[&Node],
    members: &[Member<'_>],
    needs_named: bool,
) -> Vec<String> {
    let rules = Vec::from_iter(nodes.iter().filter_map(|node| node.object.as_deref()));
    let is_named = |key: &[u8]| rules.iter().any(|rules| rules.names.find(key).is_some());
    let strays = Vec::from_iter(members.iter().filter(|(key, _)| !is_named(key)));
    if strays.is_empty() || !rules.iter().all(|rules| rules.is_silent_about_others()) {
        return Vec::new();
    }
    let written: HashSet<_> = members.iter().map(|&(key, _)| key).collect();
    let names = rules.iter().flat_map(|rules| rules.names.iter());
    let absent = Vec::from_iter(names.filter(|name| !written.contains(name)));
    // Another thing's fields, as an employer's name is, have keys that the object has already.
    let wraps = |inside: Value<'_>| {
        let first =
            if let View::Array(mut all) = inside.view() { all.next() } else { Some(inside) };
        let inner = first.and_then(members::of).unwrap_or_default();
        let is_absent =
            |key: &[u8]| absent.contains(&key) || suggest::is_restyled(key, absent.iter().copied());
        let meant = inner.iter().filter(|(key, _)| is_absent(key)).count();
        let is_repeat = |(key, value): &Member<'_>| {
            members.iter().any(|(own, held)| {
                own == key
                    && is_named(key)
                    && held.id() != value.id()
                    && !matches!(held.view(), View::Null)
            })
        };
        meant > 0 && 2 * meant >= inner.len() && !inner.iter().any(is_repeat)
    };
    let wraps_encoded = |json: &[u8]| {
        let mut tape = Tape::default();
        strict::parse(json, &mut tape).is_ok() && wraps(tape.root())
    };
    // A server's parser makes such a key of `<parameter=limit=5>` or `limit: 5`.
    let has_swallowed = |key: &[u8]| {
        let name = key.iter().position(|byte| b":=".contains(byte)).map(|end| &key[..end]);
        key.iter().any(|byte| b"<>\"\n".contains(byte))
            || name.is_some_and(|name| is_named(name.trim_ascii()))
    };
    // A wrapper and a key in one, as in `arguments.dry_run`.
    let is_flattened = |key: &[u8]| {
        let dot = key.iter().position(|&byte| byte == b'.');
        dot.is_some_and(|dot| {
            envelope_key(&key[..dot]).is_some() && absent.contains(&&key[dot + 1..])
        })
    };
    let fault = |&&(key, value): &&Member<'_>| {
        // A short word that differs in its first letter is another word, as `page` is to `age`.
        let is_near = |name: &&[u8]| {
            name.len() > 5
                || name[..1].eq_ignore_ascii_case(&key[..1])
                || suggest::is_restyled(key, [*name])
        };
        let advice = match suggest::nearest(key, absent.iter().copied()).filter(is_near) {
            Some(meant) => format!("did you mean {}?", quoted(meant)),
            None if wraps(value) || value.as_string().is_some_and(wraps_encoded) => {
                "write the properties inside it in its place".into()
            }
            None if is_flattened(key) => "write it without the word before the dot".into(),
            None if has_swallowed(key) => "it has run on into a value or into markup".into(),
            None => return None,
        };
        Some(format!("{} is not an allowed property; {advice}", quoted(key)))
    };
    let affordable = strays.iter().take_while(|_| run.spend(absent.len()));
    let mut found = Vec::from_iter(affordable.filter_map(fault).take(LIMITS.violations));
    if needs_named && found.is_empty() && strays.len() == members.len() && !absent.is_empty() {
        let wanted = wording::shown_list(absent.iter().map(|name| quoted(name)));
        found.push(format!(
            "{} is not an allowed property; the properties are {wanted}",
            quoted(strays[0].0)
        ));
    }
    found
}
