//! `parse` and `parse_all`, which answer every text with a `Result`.

use std::sync::{Arc, OnceLock};

use jsonladder_core::fix::Grade;
use jsonladder_core::pipeline::{Cause, Pipeline, Report, Stop, Verdict};
use jsonladder_core::schema::Violations;
use jsonladder_core::tape::Value;
use pyo3::exceptions::{PyTypeError, PyUnicodeDecodeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString};

use crate::input::Input;
use crate::kept::kept;
use crate::options::{Request, StopName, signature};
use crate::result::{Details, ParseResult, Pending};
use crate::schema::PySchema;
use crate::units::{Units, with_units};
use crate::{errors, lowered, model, objects};

kept! {
    fn with_pipeline() -> Pipeline
}

/// Judges a text, and lends `then` the verdict and the best reading.
#[inline]
pub fn judge<R>(
    py: Python<'_>,
    input: &Input<'_>,
    request: &Request,
    stop: Stop,
    then: impl FnOnce(Verdict, Option<Value<'_>>) -> PyResult<R>,
) -> PyResult<R> {
    let units = input.units()?;
    with_pipeline(py, |pipeline| {
        let verdict = with_units!(units, |text| pipeline.judge(text, &request.task(stop)));
        let outcome = then(verdict, pipeline.value());
        pipeline.shrink_after(units.size_in_bytes());
        outcome
    })
}

#[doc = signature!("parse(text_or_reply, schema=None, *, stop=None, ", ")")]
/// Read a model's reply: a str, bytes, or a Reply. Bad text gives a Result that is not `ok`.
///
/// `stop` says why the model stopped: "complete", "truncated", "refused", "paused" or "failed".
/// The other options are those of `loads`.
#[pyfunction]
#[pyo3(
    signature = (text_or_reply, schema=None, *, stop=StopName::DEFAULT, **options),
    text_signature = None
)]
pub fn parse(
    text_or_reply: &Bound<'_, PyAny>,
    schema: Option<&Bound<'_, PyAny>>,
    stop: StopName,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Py<ParseResult>> {
    let request = Request::new("parse", schema, options)?;
    let (text, stop) = text_and_stop(text_or_reply, stop.0)?;
    if !text.is(text_or_reply) {
        let read = |sent| Ok(vec![parse_text(&text, sent, stop)?]);
        let restored = lowered::restored(text_or_reply, &request, read)?;
        if let Some(result) = restored.and_then(|mut results| results.pop()) {
            return Ok(result);
        }
    }
    let py = text.py();
    let accepted =
        Units::in_place(&text).and_then(|units| objects::accepted(py, units, &request.task(stop)));
    let Some((data, verdict)) = accepted else {
        return Py::new(py, parse_text(&text, request, stop)?);
    };
    let pending = Pending { request, report: None, model_violations: None };
    Py::new(py, result_with(&text, stop, verdict, data.unbind(), None, pending))
}

/// The Result for a `str` or `bytes`.
#[inline]
pub fn parse_text(text: &Bound<'_, PyAny>, request: Request, stop: Stop) -> PyResult<ParseResult> {
    parse_text_with(text, request, stop, |schema, value| model::validate(text.py(), schema, value))
}

/// The same, with `ask_model` for what Pydantic says of the value.
#[inline]
pub fn parse_text_with(
    text: &Bound<'_, PyAny>,
    request: Request,
    stop: Stop,
    ask_model: impl FnOnce(&PySchema, Value<'_>) -> PyResult<(Option<Py<PyAny>>, Violations)>,
) -> PyResult<ParseResult> {
    let input = match Input::new(text) {
        Ok(input) => input,
        Err(error) => return undecodable(text, stop, error),
    };
    judge(text.py(), &input, &request.clone_ref(text.py()), stop, |mut verdict, value| {
        let mut pending = Pending { request, report: None, model_violations: None };
        let mut instance = None;
        if let (Some(schema), Some(value), None) = (pending.request.model(), value, verdict.cause) {
            let (made, violations) = ask_model(schema, value)?;
            verdict.cause = made.is_none().then_some(Cause::Schema);
            (instance, pending.model_violations) = (made, Some(violations));
        }
        result_of(text, &input, stop, verdict, value, instance, pending)
    })
}

#[doc = signature!("parse_all(text_or_reply, schema=None, *, stop=None, ", ")")]
/// Read every value in a reply, in order: concatenated objects, JSON Lines, several tool calls.
#[pyfunction]
#[pyo3(
    signature = (text_or_reply, schema=None, *, stop=StopName::DEFAULT, **options),
    text_signature = None
)]
pub fn parse_all(
    text_or_reply: &Bound<'_, PyAny>,
    schema: Option<&Bound<'_, PyAny>>,
    stop: StopName,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<Py<ParseResult>>> {
    let request = Request::new("parse_all", schema, options)?;
    let (text, stop) = text_and_stop(text_or_reply, stop.0)?;
    let read = |request| parse_each(&text, request, stop);
    if let Some(results) = lowered::restored(text_or_reply, &request, read)? {
        return Ok(results);
    }
    read(request)?.into_iter().map(|result| Py::new(text.py(), result)).collect()
}

fn parse_each(text: &Bound<'_, PyAny>, request: Request, stop: Stop) -> PyResult<Vec<ParseResult>> {
    let input = match Input::new(text) {
        Ok(input) => input,
        Err(error) => return Ok(vec![undecodable(text, stop, error)?]),
    };
    let reports = with_units!(input.units()?, |text| Pipeline::default()
        .report_all(text, &request.task(stop)));
    reports
        .into_iter()
        .map(|report| result_of_report(text, &input, &request, stop, report))
        .collect()
}

/// The Result for one value of a text.
pub fn result_of_report<'py>(
    text: &Bound<'py, PyAny>,
    input: &Input<'py>,
    request: &Request,
    stop: Stop,
    mut report: Report,
) -> PyResult<ParseResult> {
    let py = text.py();
    let instance = model::validate_report(py, request, &mut report)?;
    let report = Arc::new(report);
    let pending = Pending {
        request: request.clone_ref(py),
        report: Some(report.clone()),
        model_violations: None,
    };
    result_of(text, input, stop, report.verdict, report.value(), instance, pending)
}

/// A reply's own stop counts unless the caller gives a worse one; a missing one is a failure.
#[inline]
fn text_and_stop<'py>(
    given: &Bound<'py, PyAny>,
    stop: Stop,
) -> PyResult<(Bound<'py, PyAny>, Stop)> {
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
    let own = if own.is_none() { Stop::Failed } else { own.extract::<StopName>()?.0 };
    Ok((text, if stop == Stop::Complete { own } else { stop }))
}

#[inline]
fn result_of<'py>(
    text: &Bound<'py, PyAny>,
    input: &Input<'py>,
    stop: Stop,
    verdict: Verdict,
    value: Option<Value<'_>>,
    instance: Option<Py<PyAny>>,
    pending: Pending,
) -> PyResult<ParseResult> {
    let py = text.py();
    let data = match value.map(|value| objects::from_tape(py, value)).transpose() {
        Ok(data) => data.map_or_else(|| py.None(), Bound::unbind),
        Err(error) if error.is_instance_of::<PyValueError>(py) => {
            let error = errors::for_long_integer(py, input, &error)?;
            return Ok(unread(
                text,
                stop,
                Cause::Limit,
                Details::of_error(error, "a number has too many digits"),
            ));
        }
        Err(error) => return Err(error),
    };
    Ok(result_with(text, stop, verdict, data, instance, pending))
}

#[inline]
fn result_with(
    text: &Bound<'_, PyAny>,
    stop: Stop,
    verdict: Verdict,
    data: Py<PyAny>,
    instance: Option<Py<PyAny>>,
    pending: Pending,
) -> ParseResult {
    ParseResult {
        text: text.clone().unbind(),
        stop,
        grade: verdict.grade.map(Grade::name).map(Into::into),
        cause: verdict.cause.map(Cause::name).map(Into::into),
        data,
        instance,
        pending: Some(pending),
        details: OnceLock::new(),
    }
}

#[cold]
fn undecodable(text: &Bound<'_, PyAny>, stop: Stop, error: PyErr) -> PyResult<ParseResult> {
    let py = text.py();
    if !error.is_instance_of::<PyUnicodeDecodeError>(py) {
        return Err(error);
    }
    let error = error.into_value(py).into_bound(py).into_any();
    Ok(unread(text, stop, Cause::Encoding, Details::of_error(error, "it is not valid Unicode")))
}

#[cold]
fn unread(text: &Bound<'_, PyAny>, stop: Stop, cause: Cause, details: Details) -> ParseResult {
    ParseResult {
        text: text.clone().unbind(),
        stop,
        grade: None,
        cause: Some(cause.name().into()),
        data: text.py().None(),
        instance: None,
        pending: None,
        details: details.into(),
    }
}
