//! Counts of rows, as plain values for `Summary`.

use std::mem;

use jsonladder_core::batch::Tally;
use pyo3::prelude::*;

type Counts = Vec<(&'static str, usize)>;
/// The path, keyword, message and count of a fault, and the input and row of its example.
type Fault<'t> = (&'t str, &'t str, &'t str, usize, usize, usize);

#[pyclass(name = "_Tally", module = "jsonladder._native")]
#[derive(Default)]
pub struct PyTally {
    pub tally: Tally,
    /// The rows that have an id.
    #[pyo3(get)]
    pub ids: usize,
    /// The lines that have the field for the stop.
    #[pyo3(get)]
    pub stops: usize,
}

#[pymethods]
impl PyTally {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Moves the counts of later rows into this one.
    fn take(&mut self, mut later: PyRefMut<'_, Self>) {
        self.tally.add(mem::take(&mut later.tally));
        self.ids += mem::take(&mut later.ids);
        self.stops += mem::take(&mut later.stops);
    }

    fn grades(&self) -> Counts {
        self.tally.grades.iter().map(|(grade, &rows)| (grade.name(), rows)).collect()
    }

    fn causes(&self) -> Counts {
        self.tally.causes.iter().map(|(cause, &rows)| (cause.name(), rows)).collect()
    }

    fn fixes(&self) -> Counts {
        self.tally.fixes.iter().map(|(kind, &rows)| (kind.name(), rows)).collect()
    }

    fn faults(&self) -> Vec<Fault<'_>> {
        let faults = self.tally.faults().into_iter().map(|(fault, count)| {
            let (source, row) = (count.example.source, count.example.row);
            (&*fault.path, &*fault.keyword, &*count.message, count.rows, source, row)
        });
        faults.collect()
    }
}
