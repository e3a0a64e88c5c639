//! Counts of what became of many rows.

use std::collections::BTreeMap;

use super::{Faults, Outcome, Reject, RowAddress};
use crate::fix::{Grade, Kind, Kinds};
use crate::remedy::Remedy;
use crate::schema::Violations;
use crate::tape::Value;

/// The different tools that are counted. Names that a model makes up could go on without end.
const MOST_TOOLS: usize = 10_000;
/// The name under which the others are counted together.
const OTHER_TOOLS: &str = "(others)";
/// No tool's name has more bytes.
const LONGEST_NAME: usize = 200;

type ByVerdict = BTreeMap<Result<Grade, Reject>, usize>;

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
    /// The calls, by the name of their tool and by what became of them.
    pub tools: BTreeMap<Box<[u8]>, ByVerdict>,
    /// The rows that have no call, if calls are what was checked.
    pub without_calls: Option<usize>,
}

impl Tally {
    /// Counts a row.
    #[inline]
    pub fn count(&mut self, outcome: Outcome) {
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

    /// Counts a rejected row for each of the remedies that would get it accepted.
    pub fn count_rescues(&mut self, remedies: Vec<Remedy>) {
        remedies.into_iter().for_each(|remedy| *self.rescues.entry(remedy).or_default() += 1);
    }

    /// Counts a call.
    pub fn count_call(&mut self, name: &[u8], outcome: Outcome) {
        let name = if name.len() > LONGEST_NAME { OTHER_TOOLS.as_bytes() } else { name };
        let verdict = outcome.reject.map_or(Ok(outcome.grade.unwrap_or(Grade::Exact)), Err);
        if !self.tools.contains_key(name) {
            self.tools.insert(name.into(), BTreeMap::new());
        }
        self.tools.get_mut(name).into_iter().for_each(|it| *it.entry(verdict).or_default() += 1);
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
        for (name, calls) in later.tools {
            let has_room = self.tools.len() < MOST_TOOLS || self.tools.contains_key(&name);
            let name = if has_room { name } else { OTHER_TOOLS.as_bytes().into() };
            add(self.tools.entry(name).or_default(), calls);
        }
        if let Some(more) = later.without_calls {
            *self.without_calls.get_or_insert(0) += more;
        }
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
        self.update((row, label), |tally| {
            tally.count(outcome);
            if let Some((violations, value)) = broken {
                tally.faults.count((row, b""), violations, value);
            }
        });
    }

    /// Lets `count` add to the tally of all rows, and to that of the row's group.
    #[inline]
    pub fn update(
        &mut self,
        (row, label): (RowAddress, Option<&[u8]>),
        count: impl Fn(&mut Tally),
    ) {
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
