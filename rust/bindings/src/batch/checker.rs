//! Stretches of a file, sorted into the records of `jsonladder check`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jsonladder_core::internal::batch::check::{
    self, Carried, Layout, Opinion, Sorted, Sorter, TypedRows, Validator,
};
use jsonladder_core::internal::batch::workers::Watch;
use jsonladder_core::internal::batch::{Field, NO_TEXT, Reject};
use jsonladder_core::internal::fix::Grade;
use jsonladder_core::internal::path;
use jsonladder_core::internal::pipeline::Stop;
use jsonladder_core::internal::schema::Violations;
use jsonladder_core::internal::strict;
use jsonladder_core::internal::tape::{Tape, Value};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::Settings;
use super::arrow::export::{self, Array};
use super::tally::PyTally;
use super::typing::Typing;
use crate::judge::json_of;
use crate::memory::or_memory_error;
use crate::options::StopName;
use crate::schema::encoded;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Checker>()?;
    module.add_function(wrap_pyfunction!(_count_lines, module)?)?;
    module.add_function(wrap_pyfunction!(_field_steps, module)?)?;
    module.add_function(wrap_pyfunction!(_json_at, module)?)?;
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

/// A part of a line, with its numbers spelled as they were and its duplicate keys kept.
#[pyfunction]
fn _json_at<'py>(py: Python<'py>, line: &[u8], field: &str) -> Option<Bound<'py, PyBytes>> {
    let (mut row, mut json) = (Tape::default(), Vec::new());
    strict::parse(line, &mut row).ok()?;
    Field::new(field).find(row.root())?.write_json(&mut json);
    Some(PyBytes::new(py, &json))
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

/// The columns line, grade, value, full_json and warnings; and each carried field, with its kinds of value.
type Columns = (Array, Vec<(Array, Vec<&'static str>)>);
/// The accepted records or else their columns, the rejected records, and the counts.
type Output<'py> = (Bound<'py, PyBytes>, Option<Columns>, Bound<'py, PyBytes>, PyTally);
/// The number of an input, and its name as JSON if records have it.
type Source<'a> = (usize, Option<&'a [u8]>);

/// A row that Python has taken apart: a `jsonladder.cli._entry.Entry`.
struct Entry {
    cells: Vec<Vec<u8>>,
    text: Option<Box<[u8]>>,
    /// Whether the text came as bytes, which may be anything.
    is_unchecked: bool,
    stop: Stop,
    reject: Option<(Reject, String)>,
}

impl Entry {
    fn new(entry: &Bound<'_, PyAny>) -> PyResult<Self> {
        type Parts<'py> =
            (Bound<'py, PyAny>, Vec<Bound<'py, PyBytes>>, StopName, Option<(String, String)>);
        let (text, cells, stop, reject): Parts<'_> = entry.extract()?;
        let named = |(name, problem): (String, String)| match Reject::from_name(&name) {
            Some(reject) => Ok((reject, problem)),
            None => Err(PyValueError::new_err(format!("{name} is no cause for a row"))),
        };
        Ok(Self {
            cells: cells.iter().map(|cell| cell.as_bytes().into()).collect(),
            text: match text.cast::<PyString>() {
                Ok(text) => Some(encoded(text)?),
                Err(_) => text.extract::<Option<&[u8]>>()?.map(Into::into),
            },
            is_unchecked: text.is_instance_of::<PyBytes>(),
            stop: stop.0,
            reject: reject.map(named).transpose()?,
        })
    }

    /// `whole` stands in for a text that is not there.
    fn sort(self, sorter: &mut Sorter<'_>, whole: &[u8]) {
        sorter.supply(self.cells);
        let text = self.text.as_deref().unwrap_or(whole);
        if !if self.is_unchecked { sorter.admits_bytes(text) } else { sorter.admits_size(text) } {
            return;
        }
        match (self.reject, &self.text) {
            (Some((reject, problem)), _) => sorter.reject(reject, problem, text),
            (None, None) => sorter.reject(Reject::NoText, NO_TEXT.into(), text),
            (None, Some(_)) => sorter.reply(text, self.stop),
        }
    }
}

#[pyclass(name = "_Checker", module = "jsonladder._native", frozen)]
pub struct Checker {
    settings: Py<Settings>,
    typing: Option<Py<Typing>>,
    layout: Layout,
    is_stopped: AtomicBool,
}

impl Checker {
    fn opinion(&self, py: Python<'_>, value: Value<'_>) -> PyResult<Opinion> {
        Ok(
            match (self.settings.get().request.ask_model(&json_of(py, Some(value)))?, &self.typing)
            {
                (Ok(instance), Some(typing)) => {
                    Opinion::Valid(typing.get().convert(instance.bind(py))?)
                }
                (Ok(_), None) => Opinion::Valid(None),
                (Err(violations), _) => Opinion::Invalid(violations),
            },
        )
    }

    /// Runs `work` on rows of about `bytes` in all. That is done without the interpreter, unless
    /// Pydantic needs it for every row.
    fn sort<'py>(
        &self,
        py: Python<'py>,
        (source, bytes): (Source<'_>, usize),
        work: impl FnOnce(&mut Sorter<'_>, &mut Watch<'_>) -> PyResult<()> + Send,
    ) -> PyResult<Output<'py>> {
        let (settings, layout) = (self.settings.get(), &self.layout);
        let run = |validator: Option<Validator<'_>>| {
            let validator = validator.map(|validator| validator as Validator<'_>);
            let room = Vec::with_capacity(if layout.writes_accepted { bytes } else { 0 });
            let mut sorter = Sorter::new(settings.rules(), layout, validator, source, room);
            let mut signals = Ok(());
            let mut goes_on = || {
                signals = Python::attach(|py| py.check_signals());
                signals.is_ok()
            };
            work(&mut sorter, &mut Watch::new(&self.is_stopped, Some(&mut goes_on)))?;
            signals.map(|()| sorter.finish())
        };
        let Sorted { accepted, typed, rejected, tallies, carried, stops } =
            match settings.request.model() {
                None => py.detach(|| run(None))?,
                Some(_) => {
                    let mut failure = None;
                    let sorted = run(Some(&mut |value: Value<'_>| {
                        self.opinion(py, value).unwrap_or_else(|error| {
                            failure.get_or_insert(error);
                            self.stop();
                            Opinion::Invalid(Violations::default())
                        })
                    }));
                    failure.map_or(sorted, Err)?
                }
            };
        let columns =
            typed.zip(self.typing.as_ref()).map(|(rows, typing)| columns(rows, typing.get()));
        let tally = PyTally { tallies, carried, stops };
        Ok((PyBytes::new(py, &accepted), columns, PyBytes::new(py, &rejected), tally))
    }
}

fn columns(
    TypedRows { lines, carried, outcomes, values, full_json }: TypedRows,
    typing: &Typing,
) -> Columns {
    let own = export::record_batch(vec![
        ("line", export::integers(lines)),
        ("grade", export::strings(outcomes.iter().map(|it| it.grade.map(Grade::name)).collect())),
        ("value", export::typed(&typing.column_type, values)),
        ("full_json", export::large_strings(full_json)),
        ("warnings", export::warnings(&outcomes)),
    ]);
    let carried = carried.into_iter().map(|it| (Array(export::large_strings(it.texts)), it.kinds));
    (own, carried.collect())
}

#[pymethods]
impl Checker {
    #[new]
    #[pyo3(signature = (settings, typing, *, fields, carried, row_bytes, writes, counts_rescues))]
    fn new(
        settings: Py<Settings>,
        typing: Option<Py<Typing>>,
        fields: [Option<String>; 3],
        carried: Vec<(Option<String>, Option<String>)>,
        row_bytes: usize,
        writes: (bool, bool),
        counts_rescues: bool,
    ) -> Self {
        let named = |name: Option<String>| name.as_deref().map(Field::new);
        let [field, stop_field, response_field] = fields.map(named);
        let layout = Layout {
            field,
            carried: carried
                .into_iter()
                .map(|(key, name)| Carried { key, field: named(name) })
                .collect(),
            stop_field,
            response_field,
            row_bytes,
            writes_accepted: writes.0,
            writes_rejected: writes.1,
            counts_rescues,
            column_type: typing.as_ref().map(|typing| typing.get().column_type.clone()),
        };
        Self { settings, typing, layout, is_stopped: AtomicBool::new(false) }
    }

    /// Ends the work of every thread at its next row. What they give is then to be dropped.
    fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// Sorts whole lines of JSON Lines.
    fn lines<'py>(
        &self,
        py: Python<'py>,
        source: (usize, Option<Vec<u8>>),
        block: &[u8],
        first_line: usize,
    ) -> PyResult<Output<'py>> {
        or_memory_error(|| {
            self.sort(py, ((source.0, source.1.as_deref()), block.len()), |sorter, watch| {
                sorter.block(block, first_line, watch);
                Ok(())
            })
        })
    }

    /// The same, with `unwrap` to make an entry of each line that is JSON.
    fn wrapped_lines<'py>(
        &self,
        py: Python<'py>,
        source: (usize, Option<Vec<u8>>),
        block: &[u8],
        first_line: usize,
        unwrap: Py<PyAny>,
    ) -> PyResult<Output<'py>> {
        or_memory_error(|| {
            self.sort(py, ((source.0, source.1.as_deref()), 0), |sorter, watch| {
                for (number, line) in
                    check::lines(block, first_line).take_while(|_| watch.goes_on())
                {
                    sorter.begin(number);
                    if sorter.admits_bytes(line) && sorter.admits_json(line) {
                        let entry =
                            Python::attach(|py| Entry::new(&unwrap.bind(py).call1((line,))?))?;
                        entry.sort(sorter, line);
                    }
                }
                Ok(())
            })
        })
    }

    /// Sorts entries, each with its line.
    fn entries<'py>(
        &self,
        py: Python<'py>,
        source: (usize, Option<Vec<u8>>),
        entries: Vec<(usize, Bound<'py, PyAny>)>,
    ) -> PyResult<Output<'py>> {
        or_memory_error(|| {
            let entries = entries.iter().map(|(line, entry)| Ok((*line, Entry::new(entry)?)));
            let entries = entries.collect::<PyResult<Vec<_>>>()?;
            self.sort(py, ((source.0, source.1.as_deref()), 0), |sorter, watch| {
                for (line, entry) in entries.into_iter().take_while(|_| watch.goes_on()) {
                    sorter.begin(line);
                    entry.sort(sorter, b"");
                }
                Ok(())
            })
        })
    }
}
