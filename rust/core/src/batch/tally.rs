//! Counts of what became of many rows.

use std::collections::BTreeMap;

use super::{Faults, Outcome, Reject, RowAddress};
use crate::fix::{Grade, Kind, Kinds};
use crate::remedy::Remedy;
use crate::schema::Violations;
use crate::tape::Value;

/// Counts of rows, which are given to it in order.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// The accepted rows.
    pub grades: BTreeMap<Grade, usize>,
    /// The rejected rows.
    pub causes: BTreeMap<Reject, usize>,
    /// The rows that needed each fix, accepted or not.
    pub fixes: BTreeMap<Kind, usize>,
    /// The same for each warning, by its name.
    pub warnings: BTreeMap<&'static str, usize>,
    /// The accepted rows that have one.
    pub warned: usize,
    /// The rejected rows that each remedy would get accepted, if that was worked out.
    pub rescues: BTreeMap<Remedy, usize>,
    /// The rows that break the schema.
    pub faults: Faults,
}

impl Tally {
    #[inline]
    fn count(&mut self, outcome: Outcome) {
        match (outcome.reject, outcome.grade) {
            (Some(reject), _) => *self.causes.entry(reject).or_default() += 1,
            (None, grade) => *self.grades.entry(grade.unwrap_or(Grade::Exact)).or_default() += 1,
        }
        if !outcome.kinds.is_empty() {
            let fixes = outcome.kinds - Kinds::WARNINGS;
            fixes.iter().for_each(|kind| *self.fixes.entry(kind).or_default() += 1);
            outcome.warnings().for_each(|name| *self.warnings.entry(name).or_default() += 1);
            self.warned += usize::from(outcome.reject.is_none() && fixes != outcome.kinds);
        }
    }

    fn add(&mut self, later: Self) {
        fn add<K: Ord>(counts: &mut BTreeMap<K, usize>, more: BTreeMap<K, usize>) {
            more.into_iter().for_each(|(key, rows)| *counts.entry(key).or_default() += rows);
        }
        add(&mut self.grades, later.grades);
        add(&mut self.causes, later.causes);
        add(&mut self.fixes, later.fixes);
        add(&mut self.warnings, later.warnings);
        add(&mut self.rescues, later.rescues);
        self.warned += later.warned;
        self.faults.add(later.faults);
    }
}

/// A tally of all rows, and one for each group of them. The caller chooses the groups' labels.
#[derive(Debug, Clone, Default)]
pub struct Tallies {
    /// Of all rows.
    pub all: Tally,
    groups: BTreeMap<Box<[u8]>, (RowAddress, Tally)>,
}

impl Tallies {
    /// Counts a row. One that breaks the schema comes with its violations and its value.
    #[inline]
    pub fn count(
        &mut self,
        (row, label): (RowAddress, Option<&[u8]>),
        outcome: Outcome,
        broken: Option<(&Violations, Option<Value<'_>>)>,
    ) {
        let count = |tally: &mut Tally| {
            tally.count(outcome);
            if let Some((violations, value)) = broken {
                tally.faults.count(row, violations, value);
            }
        };
        count(&mut self.all);
        let Some(label) = label else { return };
        match self.groups.get_mut(label) {
            Some((_, tally)) => count(tally),
            None => {
                count(&mut self.groups.entry(label.into()).or_insert((row, Tally::default())).1)
            }
        }
    }

    /// Adds the counts of a stretch of later rows.
    pub fn add(&mut self, later: Self) {
        self.all.add(later.all);
        for (label, (first, tally)) in later.groups {
            self.groups.entry(label).or_insert((first, Tally::default())).1.add(tally);
        }
    }

    /// The number of groups.
    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// The groups, in the order of their first rows.
    pub fn groups(&self) -> impl Iterator<Item = (&[u8], &Tally)> {
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_by_key(|(_, (first, _))| *first);
        groups.into_iter().map(|(label, (_, tally))| (&**label, tally))
    }
}
