//! The violations of many rows, counted by fault and by offending value.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;

use super::fingerprint;
use crate::path::{self, Step};
use crate::schema::{Violation, Violations};
use crate::tape::{Value, View};

/// The different faults that are counted. Keys that a model makes up could go on without end.
const MOST_FAULTS: usize = 10_000;
/// The offending values that are kept for certain, of one fault and of all faults together.
const VALUES_OF_ONE: usize = 128;
const VALUES_OF_ALL: usize = 20_000;
/// The characters of a value that are kept to show it.
const SHOWN_CHARACTERS: usize = 200;
/// Keywords whose message names a property, and nothing else of the value.
const ABOUT_A_PROPERTY: [&str; 5] = [
    "required",
    "dependentRequired",
    "dependencies",
    "additionalProperties",
    "unevaluatedProperties",
];

/// Where a row is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowAddress {
    /// Which of the inputs.
    pub source: usize,
    /// Its index or line there.
    pub row: usize,
    /// Which of the replies on that line.
    pub part: usize,
}

/// How many rows have something, and the first that does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Count {
    /// How many, at least.
    pub rows: usize,
    /// How many more there may be, which came while it was too rare to be kept.
    pub uncounted: usize,
    /// The first that was counted.
    pub example: RowAddress,
    /// What is said of that one.
    pub message: String,
    last: RowAddress,
}

impl Count {
    fn one(row: RowAddress, violation: &Violation) -> Self {
        Self { rows: 1, uncounted: 0, example: row, message: violation.message.clone(), last: row }
    }

    fn include(&mut self, row: RowAddress) {
        self.rows += usize::from(self.last != row);
        self.last = row;
    }

    fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.rows), self.example)
    }
}

/// What violations have in common when they count as the same.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    /// The tool whose arguments have it, or nothing.
    pub tool: String,
    /// With the indexes folded: `$.items[*].sku`.
    pub path: String,
    /// The keyword that is broken.
    pub keyword: Cow<'static, str>,
    /// Tells one missing or surplus property from another.
    detail: String,
}

impl Fault {
    fn new(tool: &[u8], violation: &Violation) -> Self {
        let detail = if is_about_a_property(violation) { &*violation.message } else { "" };
        let (tool, path) = (path::printable(tool), violation.path.folded());
        Self { tool, path, keyword: violation.keyword.clone(), detail: detail.into() }
    }
}

fn is_about_a_property(violation: &Violation) -> bool {
    ABOUT_A_PROPERTY.contains(&&*violation.keyword)
}

/// The part of `root` that is at fault. A missing or surplus property has none.
pub fn offending_value<'t>(violation: &Violation, root: Value<'t>) -> Option<Value<'t>> {
    let down = |value: Value<'t>, step: &Step| match (step, value.view()) {
        (Step::Index(index), View::Array(mut elements)) => elements.nth(*index),
        (Step::Key(key), View::Object(members)) => {
            members.filter(|(name, _)| name == &&**key).last().map(|(_, member)| member)
        }
        _ => None,
    };
    let steps = (!is_about_a_property(violation)).then(|| violation.path.steps())?;
    steps.into_iter().try_fold(root, down)
}

fn json_of(value: Value<'_>) -> Vec<u8> {
    let mut json = Vec::new();
    value.write_json(&mut json);
    json
}

fn beginning(json: &[u8]) -> String {
    let json = String::from_utf8_lossy(json);
    match json.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => path::printable(json[..end].as_bytes()) + "...",
        None => path::printable(json.as_bytes()),
    }
}

/// A value as JSON that is safe to print, or the beginning of that.
pub(super) fn shortened(value: Value<'_>) -> String {
    beginning(&json_of(value))
}

/// The rows that have one fault.
#[derive(Debug, Clone)]
pub struct Offences {
    /// Of all of them.
    pub count: Count,
    /// By each value's beginning, and the hash of all of it.
    values: BTreeMap<(String, u64), Count>,
    /// The most rows that a value can have had which is not among `values`.
    forgotten: usize,
}

impl Offences {
    /// The offending values, shortened: the commonest first, then the earliest.
    pub fn values(&self) -> Vec<(&str, &Count)> {
        let mut values: Vec<_> = self.values.iter().map(|(key, count)| (&*key.0, count)).collect();
        values.sort_by_key(|(_, count)| count.rank());
        values
    }

    /// The Space-Saving algorithm, in bulk: a value in more than one of `kept` offences stays.
    fn add(&mut self, later: Self, kept: usize) {
        self.count.rows += later.count.rows;
        for (value, count) in later.values {
            let first = || Count { rows: 0, uncounted: self.forgotten, ..count.clone() };
            self.values.entry(value).or_insert_with(first).rows += count.rows;
        }
        if self.values.len() > 2 * kept {
            let most = |count: &Count| count.rows + count.uncounted;
            let mut all: Vec<_> = mem::take(&mut self.values).into_iter().collect();
            all.sort_by_key(|(_, count)| (Reverse(most(count)), count.rank()));
            self.forgotten = most(&all[kept].1);
            self.values.extend(all.into_iter().take(kept));
        }
    }
}

/// The faults of rows, which are given to it in order.
#[derive(Debug, Clone, Default)]
pub struct Faults(BTreeMap<Fault, Offences>);

impl Faults {
    /// Counts the violations of a row, or of its call of `tool`, whose value is `root`: each fault once.
    pub fn count(
        &mut self,
        (row, tool): (RowAddress, &[u8]),
        violations: &Violations,
        root: Option<Value<'_>>,
    ) {
        for violation in &violations.listed {
            let one = || Count::one(row, violation);
            let first = || Offences { count: one(), values: BTreeMap::new(), forgotten: 0 };
            let offences = self.0.entry(Fault::new(tool, violation)).or_insert_with(first);
            offences.count.include(row);
            if let Some(json) = root.and_then(|root| offending_value(violation, root)).map(json_of)
            {
                let value = (beginning(&json), fingerprint(&json));
                offences.values.entry(value).or_insert_with(one).include(row);
            }
        }
    }

    /// Adds the faults that were counted for a stretch of later rows. Memory stays bounded.
    pub fn add(&mut self, later: Self) {
        let kept = (VALUES_OF_ALL / (self.0.len() + 1)).clamp(2, VALUES_OF_ONE);
        for (fault, later) in later.0 {
            if self.0.len() < MOST_FAULTS || self.0.contains_key(&fault) {
                let count = || Count { rows: 0, ..later.count.clone() };
                let first = || Offences { count: count(), values: BTreeMap::new(), forgotten: 0 };
                self.0.entry(fault).or_insert_with(first).add(later, kept);
            }
        }
    }

    /// The commonest first, then the earliest.
    pub fn ranked(&self) -> Vec<(&Fault, &Offences)> {
        let mut faults: Vec<_> = self.0.iter().collect();
        faults.sort_by_key(|(_, offences)| offences.count.rank());
        faults
    }
}
