//! Keys that a type would drop, although they were meant for one of its fields.

use foldhash::{HashMap, HashSet};

use super::compiled::Schema;
use super::violation::Violation;
use super::{members, suggest};
use crate::limits::Limit;
use crate::path::{Step, quoted};
use crate::tape::{Value, View};

const CLOSING_KEYWORD: &str = "additionalProperties";

impl Schema {
    /// The keys that this schema does not allow, and that nearly match a property which their
    /// object lacks. Other unknown keys, and all other faults, are left out.
    pub fn misspelled_keys(&self, root: Value<'_>) -> Result<Vec<Violation>, Limit> {
        let unknown_keys = self.violations_up_to(root, usize::MAX)?.listed;
        let (mut seen, mut found) = (HashSet::default(), Vec::new());
        let [mut objects, mut nodes] = [root, self.source().root()].map(Descent::new);
        for fault in unknown_keys.iter().filter(|fault| fault.keyword == CLOSING_KEYWORD) {
            if !seen.insert((&fault.path, &fault.schema_path)) {
                continue;
            }
            let mut steps = fault.schema_path.steps();
            steps.pop();
            let declared = nodes.to(&steps).and_then(|node| members::get(node, b"properties"));
            let (Some(declared), Some(object)) = (declared, objects.to(&fault.path.steps())) else {
                continue;
            };
            let messages = near_misses(&keys_of(object), &keys_of(declared));
            found
                .extend(messages.into_iter().map(|message| Violation { message, ..fault.clone() }));
        }
        Ok(found)
    }
}

fn keys_of(object: Value<'_>) -> Vec<&[u8]> {
    members::of(object).into_iter().flatten().map(|(key, _)| key).collect()
}

fn near_misses(written: &[&[u8]], declared: &[&[u8]]) -> Vec<String> {
    let [is_written, is_declared] = [written, declared].map(HashSet::from_iter);
    let absent = Vec::from_iter(declared.iter().copied().filter(|name| !is_written.contains(name)));
    let unknown = written.iter().filter(|key| !is_declared.contains(key));
    let worded = |key: &&[u8]| {
        let meant = suggest::nearest(key, absent.iter().copied())?;
        Some(format!("{} is not an allowed property; did you mean {}?", quoted(key), quoted(meant)))
    };
    unknown.filter_map(worded).collect()
}

/// Follows paths from one root. Each container is indexed once, so many paths take linear time.
struct Descent<'t> {
    root: Value<'t>,
    children: HashMap<usize, HashMap<Step, Value<'t>>>,
}

impl<'t> Descent<'t> {
    fn new(root: Value<'t>) -> Self {
        Self { root, children: Default::default() }
    }

    fn to(&mut self, steps: &[&Step]) -> Option<Value<'t>> {
        steps.iter().try_fold(self.root, |value, &step| {
            let index = || match value.view() {
                View::Array(elements) => (0..).map(Step::Index).zip(elements).collect(),
                View::Object(all) => all.map(|(key, one)| (Step::Key(key.into()), one)).collect(),
                _ => Default::default(),
            };
            self.children.entry(value.id()).or_insert_with(index).get(step).copied()
        })
    }
}
