//! `parse` and `parse_all`, which answer every text with a `Result`.

use std::sync::Arc;

use jsonladder_core::internal::fix::{Grade, Kinds, Span};
use jsonladder_core::internal::memory::Buffer;
use jsonladder_core::internal::pipeline::{Options, Pipeline, Row, Stop, Task, accept_in_place};
use jsonladder_core::internal::tolerant::Partial;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString};

use crate::input::Input;
use crate::judge::{Judged, detached_if_large, judge};
use crate::memory::or_memory_error;
use crate::objects::{self, CollectorPause};
use crate::options::{StopName, signature};
use crate::request::Request;
use crate::result::{ParseResult, Place};
use crate::units::{Units, with_units};

#[doc = signature!("parse(text_or_reply, schema=None, *, stop=None, ", ")")]
/// Read a model's reply: a str, bytes, or a Reply. Bad text gives a Result that is not `ok`.
///
/// `stop` says why the model stopped: "complete", "truncated", "refused", "paused" or "failed",
/// or a provider's word for one. The other options are those of `loads`.
#[pyfunction]
#[pyo3(
    signature = (text_or_reply, schema=None, *, stop=None, **options),
    text_signature = None
)]
pub fn parse(
    text_or_reply: &Bound<'_, PyAny>,
    schema: Option<&Bound<'_, PyAny>>,
    stop: Option<StopName>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Py<ParseResult>> {
    or_memory_error(|| {
        let mut request = Request::new("parse", schema, options)?;
        let (text, stop) = text_and_stop(text_or_reply, stop, &mut request)?;
        Py::new(text.py(), parse_text(&text, request, stop)?)
    })
}

/// The best reading of a text in which every bracket starts a value, for `compat.json_repair`.
#[pyfunction]
pub fn _parse_any_bracket(text: &Bound<'_, PyAny>) -> PyResult<ParseResult> {
    let mut request = Request::DEFAULT;
    let (allow, partial) = (Kinds::up_to(Grade::Truncated), Partial::All);
    request.options = Options { allow, partial, takes_any_bracket: true, ..Options::DEFAULT };
    or_memory_error(|| parse_text(text, request, Stop::Complete))
}

/// The value that `loads` gives in one pass, or else `otherwise`, for `compat.json_repair`.
#[pyfunction]
pub fn _plain_value<'py>(
    text: &Bound<'py, PyAny>,
    otherwise: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let read = || objects::from_text(text.py(), Units::in_place(text)?);
    or_memory_error(|| Ok(read().unwrap_or(otherwise)))
}

/// The Result for a `str` or `bytes`.
#[inline(always)]
pub fn parse_text(
    text: &Bound<'_, PyAny>,
    mut request: Request,
    stop: Stop,
) -> PyResult<ParseResult> {
    match Input::new(text) {
        Ok(input) => Ok(ParseResult::new(text, stop, judge(&input, &mut request, stop)?, request)),
        Err(error) => ParseResult::undecodable(text, stop, error),
    }
}

#[doc = signature!("parse_all(text_or_reply, schema=None, *, stop=None, ", ")")]
/// Read every value in a reply, in order: concatenated objects, JSON Lines, several tool calls.
#[pyfunction]
#[pyo3(
    signature = (text_or_reply, schema=None, *, stop=None, **options),
    text_signature = None
)]
pub fn parse_all(
    text_or_reply: &Bound<'_, PyAny>,
    schema: Option<&Bound<'_, PyAny>>,
    stop: Option<StopName>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<Py<ParseResult>>> {
    or_memory_error(|| {
        let (py, mut request) = (text_or_reply.py(), Request::new("parse_all", schema, options)?);
        let (text, stop) = text_and_stop(text_or_reply, stop, &mut request)?;
        let input = match Input::new(&text) {
            Ok(input) => input,
            Err(error) => {
                return Ok(vec![Py::new(py, ParseResult::undecodable(&text, stop, error)?)?]);
            }
        };
        let units = input.units()?;
        request.limit_digits(py, units.size_in_bytes())?;
        let task = request.task(stop);
        let document = Arc::default();
        let reported = |report| {
            Py::new(py, ParseResult::of_report(&text, &request, stop, report)?.within(&document))
        };
        let Some(rows) = rows_of(&input, &request, &task)? else {
            let read = || with_units!(units, |text| Pipeline::default().report_found(text, &task));
            let reports = detached_if_large(py, units.size_in_bytes(), read).into_iter();
            return reports.map(reported).collect::<PyResult<Buffer<_>>>().map(|all| all.0);
        };
        let result = |row| match row {
            Row::Reported(report) => reported(*report),
            Row::Accepted(made, start, verdict) => {
                let judged = match request.model() {
                    Some(_) => Judged::concluded(verdict, &request, || Ok(made))?,
                    None => Judged { verdict, data: Some(Bound::unbind(made)), answer: None },
                };
                let result = ParseResult::new(&text, stop, judged, request.clone_ref(py));
                Py::new(py, result.at(Place::Row(start as u32)))
            }
        };
        rows.into_iter().map(result).collect::<PyResult<Buffer<_>>>().map(|all| all.0)
    })
}

/// The rows of JSON Lines. One that is accepted has its data, or for a type its own text.
fn rows_of<'py>(
    input: &Input<'py>,
    request: &Request,
    task: &Task,
) -> PyResult<Option<Vec<Row<Bound<'py, PyAny>>>>> {
    let (py, units) = (input.py(), input.units()?);
    let _pause = (cfg!(not(Py_3_12)) && request.model().is_none()).then(|| CollectorPause::new(py));
    let mut accept = |line: Span| match request.model() {
        None => objects::accepted(py, units.part(line), task),
        Some(_) => {
            let (verdict, _) =
                with_units!(units.part(line.clone()), |text| accept_in_place(text, task))?;
            Some((input.encodable_part(line)?, verdict))
        }
    };
    Ok(with_units!(units, |text| Pipeline::rows(text, task, &mut accept)))
}

/// A reply's own stop counts unless the caller gives a worse one; a missing one is a failure.
/// Its dialect counts unless the caller names one.
#[inline]
fn text_and_stop<'py>(
    given: &Bound<'py, PyAny>,
    stop: Option<StopName>,
    request: &mut Request,
) -> PyResult<(Bound<'py, PyAny>, Stop)> {
    request.is_stop_known = stop.is_some();
    let stop = stop.map_or(Stop::Complete, |stop| stop.0);
    let py = given.py();
    if given.is_instance_of::<PyString>() || given.is_instance_of::<PyBytes>() {
        return Ok((given.clone(), stop));
    }
    if let Ok(array) = given.cast::<PyByteArray>() {
        // The details are read from it later, so it must not change.
        return Ok((PyBytes::new(py, &array.to_vec()).into_any(), stop));
    }
    let (Some(text), Some(own)) =
        (given.getattr_opt(intern!(py, "text"))?, given.getattr_opt(intern!(py, "stop"))?)
    else {
        let class = given.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "the text must be str, bytes, bytearray or a Reply, not {class}"
        )));
    };
    if let Some(dialect) = given.getattr_opt(intern!(py, "_origin"))? {
        request.assume_dialect(&dialect)?;
    }
    request.is_stop_known = true;
    let own = if own.is_none() { Stop::Failed } else { own.extract::<StopName>()?.0 };
    Ok((text, if stop == Stop::Complete { own } else { stop }))
}
