//! Counts of rows, as plain values for `Summary`.

use std::mem;

use jsonladder_core::internal::batch::{Count, Tallies, Tally};
use jsonladder_core::internal::remedy::Syntax;
use pyo3::prelude::*;

type Counts = Vec<(&'static str, usize)>;
/// The message, the rows, whether those are all, and the input and row of the example.
type Counted<'t> = (&'t str, usize, bool, usize, usize);
/// The path, keyword and count of a fault, and its offending values with theirs.
type Fault<'t> = (&'t str, &'t str, Counted<'t>, Vec<(&'t str, Counted<'t>)>);
/// By grade, by cause, by fix and by warning; the accepted rows with a warning; and the faults.
type Plain<'t> = (Counts, Counts, Counts, Counts, usize, Vec<Fault<'t>>);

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
}

fn counted(count: &Count) -> Counted<'_> {
    (&count.message, count.rows, count.uncounted == 0, count.example.source, count.example.row)
}

fn plain(tally: &Tally) -> Plain<'_> {
    let faults = tally.faults.ranked().into_iter().map(|(fault, offences)| {
        let values = offences.values().into_iter().take(LISTED_VALUES);
        let values = values.map(|(value, count)| (value, counted(count))).collect();
        (&*fault.path, &*fault.keyword, counted(&offences.count), values)
    });
    (
        tally.grades.iter().map(|(grade, &rows)| (grade.name(), rows)).collect(),
        tally.causes.iter().map(|(cause, &rows)| (cause.name(), rows)).collect(),
        tally.fixes.iter().map(|(kind, &rows)| (kind.name(), rows)).collect(),
        tally.warnings.iter().map(|(&name, &rows)| (name, rows)).collect(),
        tally.warned,
        faults.collect(),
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
        let Self { tallies, carried, stops } = mem::take(&mut *later);
        self.tallies.add(tallies);
        self.carried.resize(carried.len().max(self.carried.len()), 0);
        self.carried.iter_mut().zip(carried).for_each(|(rows, more)| *rows += more);
        self.stops += stops;
    }

    fn counts(&self) -> Plain<'_> {
        plain(&self.tallies.all)
    }

    /// The flags that would get rejected rows accepted, each with the number of those.
    fn rescues(&self) -> Vec<(Option<String>, usize)> {
        let rescues = self.tallies.all.rescues.iter();
        rescues.map(|(remedy, &rows)| (remedy.option(Syntax::Command), rows)).collect()
    }

    fn groups(&self) -> Vec<(&[u8], Plain<'_>)> {
        self.tallies.groups().map(|(label, tally)| (label, plain(tally))).collect()
    }

    #[getter]
    fn group_count(&self) -> usize {
        self.tallies.group_count()
    }
}
