//! Counts of rows, as plain values for `Summary`.

use std::collections::BTreeMap;
use std::mem;

use jsonladder_core::internal::batch::{Count, Tallies, Tally};
use jsonladder_core::internal::path::printable;
use jsonladder_core::internal::remedy::Syntax;
use pyo3::prelude::*;

type Counts = Vec<(&'static str, usize)>;
/// The message, the rows, whether those are all, and the input and row of the example.
type Counted<'t> = (&'t str, usize, bool, usize, usize);
/// The tool, path, keyword and count of a fault, and its offending values with theirs.
type Fault<'t> = (&'t str, &'t str, &'t str, Counted<'t>, Vec<(&'t str, Counted<'t>)>);
/// By grade, by cause, by fix and by warning; the accepted rows with a warning; the faults; the
/// tools; and the rows without a call.
type Plain<'t> = (Counts, Counts, Counts, Counts, usize, Vec<Fault<'t>>, Vec<Tool>, Option<usize>);
/// A tool's name, and its calls by grade and by cause.
type Tool = (String, Counts, Counts);

/// The offending values that are given for one fault.
const LISTED_VALUES: usize = 10;

#[pyclass(name = "_Tally", module = "jsonladder._native")]
#[derive(Default)]
pub struct PyTally {
    pub tallies: Tallies,
    /// For each carried field, the rows that have it.
    #[pyo3(get)]
    pub carried: Vec<usize>,
    /// The lines that have the field for the stop.
    #[pyo3(get)]
    pub stops: usize,
    /// The lines that have the field for their tools or their label.
    #[pyo3(get)]
    pub standards: usize,
    /// See `Sorted::answer_tools`.
    pub answer_tools: BTreeMap<(usize, Vec<u8>), bool>,
}

fn counted(count: &Count) -> Counted<'_> {
    (&count.message, count.rows, count.uncounted == 0, count.example.source, count.example.row)
}

fn plain(tally: &Tally) -> Plain<'_> {
    let faults = tally.faults.ranked().into_iter().map(|(fault, offences)| {
        let values = offences.values().into_iter().take(LISTED_VALUES);
        let values = values.map(|(value, count)| (value, counted(count))).collect();
        (&*fault.tool, &*fault.path, &*fault.keyword, counted(&offences.count), values)
    });
    let tools = tally.tools.iter().map(|(name, calls)| {
        let grades = calls.iter().filter_map(|(it, &calls)| Some((it.ok()?.name(), calls)));
        let causes = calls.iter().filter_map(|(it, &calls)| Some((it.err()?.name(), calls)));
        (printable(name), grades.collect(), causes.collect())
    });
    (
        tally.grades.iter().map(|(grade, &rows)| (grade.name(), rows)).collect(),
        tally.causes.iter().map(|(cause, &rows)| (cause.name(), rows)).collect(),
        tally.fixes.iter().map(|(kind, &rows)| (kind.name(), rows)).collect(),
        tally.warnings.iter().map(|(&name, &rows)| (name, rows)).collect(),
        tally.warned,
        faults.collect(),
        tools.collect(),
        tally.without_calls,
    )
}

#[pymethods]
impl PyTally {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Moves the counts of later rows into this one.
    fn take(&mut self, mut later: PyRefMut<'_, Self>) {
        let Self { tallies, carried, stops, standards, answer_tools } = mem::take(&mut *later);
        self.tallies.add(tallies);
        self.carried.resize(carried.len().max(self.carried.len()), 0);
        self.carried.iter_mut().zip(carried).for_each(|(rows, more)| *rows += more);
        self.stops += stops;
        self.standards += standards;
        for (key, is_accepted) in answer_tools {
            // Two of a schema are enough to tell, and one that was accepted.
            let of_schema = self.answer_tools.range((key.0, Vec::new())..(key.0 + 1, Vec::new()));
            if is_accepted || of_schema.take(LISTED_VALUES).count() < LISTED_VALUES {
                *self.answer_tools.entry(key).or_default() |= is_accepted;
            }
        }
    }

    fn counts(&self) -> Plain<'_> {
        plain(&self.tallies.all)
    }

    /// The tools whose calls were held to one schema, if there are several and a call was accepted.
    fn mixed_tools(&self) -> Option<Vec<String>> {
        let all = Vec::from_iter(&self.answer_tools);
        let mut by_schema = all.chunk_by(|(one, _), (other, _)| one.0 == other.0);
        let mixed = by_schema
            .find(|tools| tools.len() > 1 && tools.iter().any(|(_, is_accepted)| **is_accepted))?;
        Some(mixed.iter().map(|((_, name), _)| printable(name)).collect())
    }

    /// The options that would get rejected rows accepted, each with the number of those.
    fn rescues(&self, as_flags: bool) -> Vec<(Option<String>, usize)> {
        let syntax = if as_flags { Syntax::Command } else { Syntax::Python };
        let rescues = self.tallies.all.rescues.iter();
        rescues.map(|(remedy, &rows)| (remedy.option(syntax), rows)).collect()
    }

    fn groups(&self) -> Vec<(&[u8], Plain<'_>)> {
        self.tallies.groups().map(|(label, tally)| (label, plain(tally))).collect()
    }

    #[getter]
    fn group_count(&self) -> usize {
        self.tallies.group_count()
    }
}
