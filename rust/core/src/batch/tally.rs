//! Counts of what became of many rows.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Outcome, Reject};
use crate::fix::{Grade, Kind};
use crate::schema::{Violation, Violations};

/// The different faults that are counted. Keys that a model makes up could go on without end.
const MOST_FAULTS: usize = 10_000;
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
pub struct Place {
    /// Which of the inputs.
    pub source: usize,
    /// Its index or line there.
    pub row: usize,
}

/// How many rows have something, and the first that does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Count {
    /// How many.
    pub rows: usize,
    /// The first.
    pub example: Place,
    /// What is said of the first.
    pub message: String,
    last: Place,
}

/// What violations have in common when they count as the same.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    /// With the indexes folded: `$.items[*].sku`.
    pub path: String,
    /// The keyword that is broken.
    pub keyword: Cow<'static, str>,
    /// Tells one missing or surplus property from another.
    detail: String,
}

impl From<&Violation> for Fault {
    fn from(Violation { path, keyword, message, .. }: &Violation) -> Self {
        let detail = if ABOUT_A_PROPERTY.contains(&&**keyword) { message } else { "" };
        let path = path.folded();
        Self { path, keyword: keyword.clone(), detail: detail.into() }
    }
}

/// Counts of rows, which are given to it in order.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// The accepted rows.
    pub grades: BTreeMap<Grade, usize>,
    /// The rejected rows.
    pub causes: BTreeMap<Reject, usize>,
    /// The rows that needed each fix, accepted or not.
    pub fixes: BTreeMap<Kind, usize>,
    faults: BTreeMap<Fault, Count>,
}

impl Tally {
    /// Counts a row.
    #[inline]
    pub fn count(&mut self, outcome: Outcome) {
        match (outcome.reject, outcome.grade) {
            (Some(reject), _) => *self.causes.entry(reject).or_default() += 1,
            (None, grade) => *self.grades.entry(grade.unwrap_or(Grade::Exact)).or_default() += 1,
        }
        if !outcome.fixes.is_empty() {
            outcome.fixes.iter().for_each(|kind| *self.fixes.entry(kind).or_default() += 1);
        }
    }

    /// Counts the violations of a row, each fault once.
    pub fn count_violations(&mut self, place: Place, violations: &Violations) {
        for violation in &violations.listed {
            let message = violation.message.clone();
            self.add_fault(
                violation.into(),
                Count { rows: 1, example: place, message, last: place },
            );
        }
    }

    /// Adds the counts of later rows.
    pub fn add(&mut self, later: Self) {
        fn add<K: Ord>(counts: &mut BTreeMap<K, usize>, more: BTreeMap<K, usize>) {
            more.into_iter().for_each(|(key, rows)| *counts.entry(key).or_default() += rows);
        }
        add(&mut self.grades, later.grades);
        add(&mut self.causes, later.causes);
        add(&mut self.fixes, later.fixes);
        later.faults.into_iter().for_each(|(fault, count)| self.add_fault(fault, count));
    }

    fn add_fault(&mut self, fault: Fault, count: Count) {
        if let Some(known) = self.faults.get_mut(&fault) {
            if known.last != count.last {
                (known.rows, known.last) = (known.rows + count.rows, count.last);
            }
        } else if self.faults.len() < MOST_FAULTS {
            self.faults.insert(fault, count);
        }
    }

    /// The faults: the commonest first, then the earliest.
    pub fn faults(&self) -> Vec<(&Fault, &Count)> {
        let mut faults: Vec<_> = self.faults.iter().collect();
        faults.sort_by_key(|(_, count)| (std::cmp::Reverse(count.rows), count.example));
        faults
    }
}
