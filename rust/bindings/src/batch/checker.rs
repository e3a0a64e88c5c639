//! Stretches of a file, sorted into the records of `jsonladder check`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jsonladder_core::internal::batch::Field;
use jsonladder_core::internal::batch::check::{
    self, Carried, CsvReader, Layout, Opinion, Origin, Sorted, Sorter, Standard, TableRows,
    TypedRows,
};
use jsonladder_core::internal::batch::workers::Watch;
use jsonladder_core::internal::fix::Grade;
use jsonladder_core::internal::path;
use jsonladder_core::internal::schema::{ColumnType, Violations};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::Settings;
use super::arrow::export::{self, Array};
use super::arrow::import::Column;
use super::call_settings::{CallSettings, apis_named};
use super::tally::PyTally;
use super::typing::Typing;
use crate::memory::{bytes, or_memory_error};
use crate::schema::encoded;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Checker>()?;
    module.add_class::<PyCsvReader>()?;
    module.add_class::<PyTableRows>()?;
    module.add_function(wrap_pyfunction!(_count_lines, module)?)?;
    module.add_function(wrap_pyfunction!(_field_steps, module)?)?;
    module.add_function(wrap_pyfunction!(_inert_json, module)?)?;
    module.add_function(wrap_pyfunction!(_printable, module)?)
}

#[pyfunction]
fn _count_lines(block: &[u8]) -> usize {
    check::count_lines(block)
}

#[pyfunction]
fn _field_steps(name: &str) -> Vec<String> {
    Field::new(name).steps().to_vec()
}

#[pyfunction]
fn _inert_json<'py>(py: Python<'py>, json: &[u8]) -> Bound<'py, PyBytes> {
    let mut out = Vec::new();
    check::push_inert(&mut out, json);
    PyBytes::new(py, &out)
}

#[pyfunction]
fn _printable(text: &Bound<'_, PyString>) -> PyResult<String> {
    Ok(path::printable(&encoded(text)?))
}

/// A stretch of a CSV file.
#[pyclass(name = "_TableRows", module = "jsonladder._native", frozen)]
struct PyTableRows(TableRows);

#[pymethods]
impl PyTableRows {
    /// The size of its cells.
    #[getter]
    fn size(&self) -> usize {
        self.0.tape.byte_count()
    }
}

#[pyclass(name = "_CsvReader", module = "jsonladder._native")]
struct PyCsvReader(CsvReader);

#[pymethods]
impl PyCsvReader {
    #[new]
    fn new(delimiter: char, width: usize, mut columns: Vec<(String, usize)>, line: usize) -> Self {
        columns.retain(|&(_, place)| place < width);
        Self(CsvReader::new(delimiter, width, columns, line))
    }

    fn feed(&mut self, chunk: &[u8]) -> PyResult<()> {
        or_memory_error(|| {
            self.0.feed(chunk);
            Ok(())
        })
    }

    fn rows(
        &mut self,
        py: Python<'_>,
        most: usize,
        has_ended: bool,
    ) -> PyResult<Option<PyTableRows>> {
        let rows = or_memory_error(|| Ok(py.detach(|| self.0.rows(most, has_ended))))?;
        Ok((rows.count() > 0).then_some(PyTableRows(rows)))
    }
}

/// The columns line, grade, value, full_json and warnings; and each carried field, with its kinds of value.
type Columns = (Array, Vec<(Array, Vec<&'static str>)>);
/// The accepted records or else their columns for each schema, the rejected records, and the counts.
type Output<'py> = (Bound<'py, PyBytes>, Vec<Columns>, Bound<'py, PyBytes>, PyTally);
/// The number of an input, and its name as JSON if records have it.
type Source = (usize, Option<Vec<u8>>);

#[derive(FromPyObject)]
enum Wanted {
    Schemas(Vec<Py<Settings>>),
    Tools(Py<CallSettings>),
}

/// A `jsonladder.cli._sorting.Layout`.
#[derive(FromPyObject)]
struct GivenLayout {
    field: Option<String>,
    stop_field: Option<String>,
    tools_field: Option<String>,
    label_field: Option<String>,
    labels: Vec<String>,
    provider: Option<(String, Vec<String>)>,
    answer_tools: Vec<String>,
    carried: Vec<(Option<String>, Option<String>)>,
    row_bytes: usize,
    writes_accepted: bool,
    writes_rejected: bool,
    counts_rescues: bool,
}

#[pyclass(name = "_Checker", module = "jsonladder._native", frozen)]
pub struct Checker {
    wanted: Wanted,
    /// One for each schema, or none.
    typings: Vec<Py<Typing>>,
    layout: Layout,
    is_stopped: AtomicBool,
}

impl Checker {
    /// What the type of this schema, or of this tool, says.
    fn opinion(&self, py: Python<'_>, index: usize, json: &[u8]) -> PyResult<Opinion> {
        let (answer, typing) = match &self.wanted {
            Wanted::Schemas(all) => {
                (all[index].get().request.ask_model(&bytes(py, json))?, self.typings.get(index))
            }
            Wanted::Tools(settings) => (settings.get().ask_model(py, (0, index), json)?, None),
        };
        Ok(match (answer, typing) {
            (Ok(instance), Some(typing)) => {
                Opinion::Valid(typing.get().convert(instance.bind(py))?)
            }
            (Ok(_), None) => Opinion::Valid(None),
            (Err(violations), _) => Opinion::Invalid(violations),
        })
    }

    fn run(
        &self,
        standard: Standard<'_>,
        (source, size): (&Source, usize),
        work: impl FnOnce(&mut Sorter<'_>, &mut Watch<'_>) -> PyResult<()>,
    ) -> PyResult<Sorted> {
        let (mut failure, mut signals) = (None, Ok(()));
        let mut validator = |index, json: &[u8]| {
            Python::attach(|py| self.opinion(py, index, json)).unwrap_or_else(|error| {
                failure.get_or_insert(error);
                self.stop();
                Opinion::Invalid(Violations::default())
            })
        };
        let mut goes_on = || {
            signals = Python::attach(|py| py.check_signals());
            signals.is_ok()
        };
        let room = Vec::with_capacity(if self.layout.writes_accepted { size } else { 0 });
        let mut sorter = Sorter::new(
            standard,
            &self.layout,
            &mut validator,
            (source.0, source.1.as_deref()),
            room,
        );
        work(&mut sorter, &mut Watch::new(&self.is_stopped, Some(&mut goes_on)))?;
        let sorted = sorter.finish();
        failure.map_or(signals, Err).map(|()| sorted)
    }

    /// Runs `work` on rows of about `size` bytes in all. That is done without the interpreter,
    /// unless a type needs it for every row.
    fn sort<'py>(
        &self,
        py: Python<'py>,
        input: (&Source, usize),
        work: impl FnOnce(&mut Sorter<'_>, &mut Watch<'_>) -> PyResult<()> + Send,
    ) -> PyResult<Output<'py>> {
        let run = || match &self.wanted {
            Wanted::Schemas(all) => self.run(
                Standard::Schemas(all.iter().map(|it| it.get().rules()).collect()),
                input,
                work,
            ),
            Wanted::Tools(settings) => settings.get().with_rules(|rules, kits| {
                self.run(Standard::Tools(rules, kits[0], &settings.get().catalog), input, work)
            }),
        };
        or_memory_error(|| {
            let Sorted {
                accepted,
                typed,
                rejected,
                tallies,
                carried,
                stops,
                standards,
                answer_tools,
            } = if self.has_model() { run() } else { py.detach(run) }?;
            let columns = typed.into_iter().zip(&self.layout.column_types).map(columns).collect();
            let tally = PyTally { tallies, carried, stops, standards, answer_tools };
            Ok((bytes(py, &accepted), columns, bytes(py, &rejected), tally))
        })
    }
}

fn columns((rows, column_type): (TypedRows, &ColumnType)) -> Columns {
    let TypedRows { lines, carried, outcomes, values, full_json } = rows;
    let own = export::record_batch(vec![
        ("line", export::integers(lines)),
        ("grade", export::strings(outcomes.iter().map(|it| it.grade.map(Grade::name)).collect())),
        ("value", export::typed(column_type, values)),
        ("full_json", export::large_strings(full_json)),
        ("warnings", export::warnings(&outcomes)),
    ]);
    let carried = carried.into_iter().map(|it| (Array(export::large_strings(it.texts)), it.kinds));
    (own, carried.collect())
}

#[pymethods]
impl Checker {
    #[new]
    fn new(wanted: Wanted, typings: Vec<Py<Typing>>, given: GivenLayout) -> Self {
        let named = |name: Option<String>| name.as_deref().map(Field::new);
        let all_bytes = |names: Vec<String>| names.into_iter().map(String::into_bytes).collect();
        let carried = |(key, field): (Option<String>, Option<String>)| {
            let origin = named(field).map_or_else(
                || match key.as_deref().map(|key| key.trim_start_matches('_')) {
                    Some("index") => Origin::Index,
                    Some("choice") => Origin::Choice,
                    Some("tool") => Origin::Tool,
                    _ => Origin::BatchId,
                },
                Origin::Field,
            );
            Carried { key, origin }
        };
        let layout = Layout {
            field: named(given.field),
            carried: given.carried.into_iter().map(carried).collect(),
            stop_field: named(given.stop_field),
            tools_field: named(given.tools_field),
            label_field: named(given.label_field),
            labels: all_bytes(given.labels),
            provider: given.provider.map(|(name, apis)| (name, apis_named(&apis))),
            answer_tools: all_bytes(given.answer_tools),
            row_bytes: given.row_bytes,
            writes_accepted: given.writes_accepted,
            writes_rejected: given.writes_rejected,
            counts_rescues: given.counts_rescues,
            column_types: Typing::column_types(&typings),
        };
        Self { wanted, typings, layout, is_stopped: AtomicBool::new(false) }
    }

    /// Whether a type judges some rows, which takes the interpreter.
    #[getter]
    fn has_model(&self) -> bool {
        match &self.wanted {
            Wanted::Schemas(all) => {
                all.iter().any(|settings| settings.get().request.model().is_some())
            }
            Wanted::Tools(settings) => settings.get().has_model(),
        }
    }

    /// Ends the work of every thread at its next row. What they give is then to be dropped.
    fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// Sorts whole lines of JSON Lines, or the elements of an array with one on each line.
    fn lines<'py>(
        &self,
        py: Python<'py>,
        source: Source,
        block: &[u8],
        first_line: usize,
        are_elements: bool,
    ) -> PyResult<Output<'py>> {
        self.sort(py, (&source, block.len()), |sorter, watch| {
            sorter.block(block, first_line, are_elements, watch);
            Ok(())
        })
    }

    /// Sorts a stretch of a CSV file.
    fn table<'py>(
        &self,
        py: Python<'py>,
        source: Source,
        rows: &PyTableRows,
    ) -> PyResult<Output<'py>> {
        self.sort(py, (&source, rows.size()), |sorter, watch| {
            sorter.table(&rows.0, watch);
            Ok(())
        })
    }

    /// Sorts the rows of an Arrow record batch.
    fn records<'py>(
        &self,
        source: Source,
        batch: &Bound<'py, PyAny>,
        first_row: usize,
    ) -> PyResult<Output<'py>> {
        let column = Column::import(batch, "the rows", true)?;
        self.sort(batch.py(), (&source, 0), |sorter, watch| {
            let (mut rows, mut line) = (TableRows::default(), first_row);
            let omits_nulls = matches!(self.wanted, Wanted::Tools(_));
            column.iter().try_for_each(|column| {
                column.write_each("the table", omits_nulls, &mut rows, |rows, start| {
                    rows.end_row(line, start);
                    line += 1;
                    sorter.table(rows, watch);
                    rows.clear();
                })
            })
        })
    }
}
