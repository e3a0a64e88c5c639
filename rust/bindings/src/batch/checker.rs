//! Stretches of a file, sorted into the records of `jsonladder check`.

use std::collections::HashMap;

use jsonladder_core::batch::check::{self, Layout, Sorted, Sorter, Validator};
use jsonladder_core::batch::{Field, NO_TEXT, Reject};
use jsonladder_core::fix::Kind;
use jsonladder_core::path;
use jsonladder_core::pipeline::Stop;
use jsonladder_core::schema::Violations;
use jsonladder_core::strict;
use jsonladder_core::tape::{Tape, Value};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::Settings;
use super::tally::PyTally;
use crate::model;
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

/// The accepted records, the rejected ones, and their counts.
type Output<'py> = (Bound<'py, PyBytes>, Bound<'py, PyBytes>, PyTally);
/// The number of an input, and its name as JSON if records have it.
type Source<'a> = (usize, Option<&'a [u8]>);

/// A row that Python has taken apart: a `jsonladder.cli._entry.Entry`.
struct Entry {
    id: Vec<u8>,
    text: Option<Box<[u8]>>,
    /// Whether the text came as bytes, which may be anything.
    is_unchecked: bool,
    stop: Stop,
    fixes: Vec<Kind>,
    reject: Option<(Reject, String)>,
}

impl Entry {
    fn new(entry: &Bound<'_, PyAny>) -> PyResult<Self> {
        type Parts<'py> = (
            Bound<'py, PyAny>,
            Bound<'py, PyBytes>,
            StopName,
            Option<(String, String)>,
            Vec<String>,
        );
        let (text, id, stop, reject, fixes): Parts<'_> = entry.extract()?;
        let named = |(name, problem): (String, String)| match Reject::from_name(&name) {
            Some(reject) => Ok((reject, problem)),
            None => Err(PyValueError::new_err(format!("{name} is no cause for a row"))),
        };
        Ok(Self {
            id: id.as_bytes().into(),
            text: match text.cast::<PyString>() {
                Ok(text) => Some(encoded(text)?),
                Err(_) => text.extract::<Option<&[u8]>>()?.map(Into::into),
            },
            is_unchecked: text.is_instance_of::<PyBytes>(),
            stop: stop.0,
            fixes: fixes.iter().filter_map(|name| Kind::from_name(name)).collect(),
            reject: reject.map(named).transpose()?,
        })
    }

    /// `whole` stands in for a text that is not there.
    fn sort(self, sorter: &mut Sorter<'_>, line: usize, whole: &[u8]) {
        sorter.begin(line, &self.id);
        sorter.carry(self.fixes.into_iter().collect());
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
    layout: Layout,
}

impl Checker {
    /// Runs `work` without the interpreter, unless Pydantic needs it for every row.
    fn sort<'py>(
        &self,
        py: Python<'py>,
        source: Source<'_>,
        work: impl FnOnce(&mut Sorter<'_>) -> PyResult<()> + Send,
    ) -> PyResult<Output<'py>> {
        let settings = self.settings.get();
        let run = |validator: Option<Validator<'_>>| {
            let validator = validator.map(|validator| validator as Validator<'_>);
            let mut sorter = Sorter::new(settings.rules(), &self.layout, validator, source);
            work(&mut sorter).map(|()| sorter.finish())
        };
        let Sorted { accepted, rejected, tally, ids, stops } = match settings.request.model() {
            None => py.detach(|| run(None))?,
            Some(schema) => {
                let mut failure = None;
                let sorted = run(Some(&mut |value: Value<'_>| {
                    if failure.is_none() {
                        match model::validate(py, schema, value) {
                            Ok((_, violations)) => return violations,
                            Err(error) => failure = Some(error),
                        }
                    }
                    Violations::default()
                }));
                failure.map_or(sorted, Err)?
            }
        };
        Ok((
            PyBytes::new(py, &accepted),
            PyBytes::new(py, &rejected),
            PyTally { tally, ids, stops },
        ))
    }
}

#[pymethods]
impl Checker {
    #[new]
    #[pyo3(signature = (settings, *, fields, stop_words, row_bytes, has_ids, writes))]
    fn new(
        settings: Py<Settings>,
        fields: [Option<String>; 3],
        stop_words: HashMap<String, StopName>,
        row_bytes: usize,
        has_ids: bool,
        writes: (bool, bool),
    ) -> Self {
        let [field, id_field, stop_field] = fields.map(|name| name.as_deref().map(Field::new));
        let layout = Layout {
            field,
            id_field,
            stop_field,
            stop_words: stop_words.into_iter().map(|(word, stop)| (word, stop.0)).collect(),
            row_bytes,
            has_ids,
            writes_accepted: writes.0,
            writes_rejected: writes.1,
        };
        Self { settings, layout }
    }

    /// Sorts whole lines of JSON Lines.
    fn lines<'py>(
        &self,
        py: Python<'py>,
        source: (usize, Option<Vec<u8>>),
        block: &[u8],
        first_line: usize,
    ) -> PyResult<Output<'py>> {
        self.sort(py, (source.0, source.1.as_deref()), |sorter| {
            sorter.block(block, first_line);
            Ok(())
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
        self.sort(py, (source.0, source.1.as_deref()), |sorter| {
            for (number, line) in check::lines(block, first_line) {
                sorter.begin(number, b"");
                if sorter.admits_bytes(line) && sorter.admits_json(line) {
                    let entry = Python::attach(|py| Entry::new(&unwrap.bind(py).call1((line,))?))?;
                    entry.sort(sorter, number, line);
                }
            }
            Ok(())
        })
    }

    /// Sorts entries, each with its line.
    fn entries<'py>(
        &self,
        py: Python<'py>,
        source: (usize, Option<Vec<u8>>),
        entries: Vec<(usize, Bound<'py, PyAny>)>,
    ) -> PyResult<Output<'py>> {
        let entries = entries.iter().map(|(line, entry)| Ok((*line, Entry::new(entry)?)));
        let entries = entries.collect::<PyResult<Vec<_>>>()?;
        self.sort(py, (source.0, source.1.as_deref()), |sorter| {
            entries.into_iter().for_each(|(line, entry)| entry.sort(sorter, line, b""));
            Ok(())
        })
    }
}
