//! `repair` and the general path of `loads`, which raise where `parse` would not be `ok`.

use jsonladder_core::internal::fix::{Grade, Kind};
use jsonladder_core::internal::pipeline::{Cause, DropIn, Options, Stop};
use jsonladder_core::internal::tape::Value;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::input::Input;
use crate::judge::{Judged, json_of, judge, on_tape};
use crate::memory::or_memory_error;
use crate::objects::{self, Hooks};
use crate::options::signature;
use crate::request::{Request, unexpected};
use crate::result::ParseResult;
use crate::{errors, hooks};

#[pyfunction]
#[pyo3(
    name = "loads",
    signature = (s, *, schema=None, **keywords)
)]
pub fn general_loads<'py>(
    s: &Bound<'py, PyAny>,
    schema: Option<&Bound<'py, PyAny>>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    or_memory_error(|| {
        let (py, mut request) = (s.py(), Request::with_schema(schema)?);
        (request.drop_in, request.raises) = (Some(DropIn::Strict), true);
        let has_class = keywords.map_or(Ok(false), has_class)?;
        let (for_json, mut hooks, mut is_lenient) = (PyDict::new(py), Hooks::default(), false);
        for (given, value) in keywords.into_iter().flatten() {
            let name = given.extract::<&str>()?.as_bytes();
            // A decoder class may have keywords of its own by these names.
            let is_theirs = has_class && matches!(name, b"context" | b"dialect");
            if is_theirs || !request.set(name, &value)? {
                is_lenient |= name == b"strict" && !value.is_truthy()?;
                if !(has_class || matches!(name, b"cls" | b"strict") || hooks.set(name, &value)?) {
                    return Err(unexpected("loads", &given));
                }
                for_json.set_item(given, value)?;
            }
        }
        let input = Input::new(s)?;
        if request.model().is_some() && !for_json.is_empty() {
            return Err(PyTypeError::new_err(
                "a type makes the value itself, so the keywords of json.loads do not apply",
            ));
        }
        let decode = |text: &Bound<'py, PyAny>| {
            hooks::get(py, "json")?.call_method(intern!(py, "loads"), (text,), Some(&for_json))
        };
        let Options { allow, deny, thinking, latex, .. } = request.options;
        let is_drop_in = (allow | deny).is_empty() && !(thinking || latex || schema.is_some());
        if is_drop_in && (has_class || is_lenient) {
            // Such a decoder has its own idea of what is exact.
            return decode(s).map_err(|error| errors::as_decode_error(py, error));
        }
        if is_lenient {
            take_raw_controls(&mut request.options, &mut request.drop_in);
        }
        if has_class {
            decode(strict_text(s, &input, request)?.as_any())
        } else if hooks.is_empty() {
            value_or_error(s, judge(&input, &mut request, Stop::Complete)?, request)
        } else {
            once_accepted(s, &input, request, |_, value| hooks.apply(py, value))
        }
    })
}

/// What `strict=False` means.
#[inline]
pub fn take_raw_controls(options: &mut Options, drop_in: &mut Option<DropIn>) {
    options.allow |= Kind::ControlCharacter;
    *drop_in = Some(DropIn::Lenient);
}

fn has_class(keywords: &Bound<'_, PyDict>) -> PyResult<bool> {
    Ok(keywords.get_item("cls")?.is_some_and(|class| !class.is_none()))
}

#[inline]
pub fn value_or_error<'py>(
    text: &Bound<'py, PyAny>,
    judged: Judged,
    request: Request,
) -> PyResult<Bound<'py, PyAny>> {
    let value = judged.into_value().map_err(|refused| error_for(text, refused, request));
    value.map(|value| value.into_bound(text.py()))
}

#[cold]
fn error_for(text: &Bound<'_, PyAny>, refused: Judged, request: Request) -> PyErr {
    let py = text.py();
    let is_strict = request.options.allow.is_empty() && refused.verdict.cause < Some(Cause::Schema);
    let (cause, result) =
        (refused.verdict.cause, ParseResult::new(text, Stop::Complete, refused, request));
    let theirs = || errors::for_syntax(&Input::new(text)?, cause);
    match if is_strict { theirs() } else { Ok(None) } {
        // Most callers only ask whether a text is JSON, so the note is left until somebody looks.
        Ok(Some(error)) => match error.setattr(intern!(py, "_refused"), result) {
            Ok(()) => PyErr::from_value(error),
            Err(failure) => failure,
        },
        Ok(None) => result.exception(py),
        Err(failure) => failure,
    }
}

#[doc = signature!("repair(text, *, schema=None, ", ")")]
/// Return the value in `text` as strict JSON, with numbers spelled as they were.
///
/// A text that is JSON already comes back unchanged. The options and errors are those of `loads`.
#[pyfunction]
#[pyo3(
    signature = (text, *, schema=None, **options),
    text_signature = None
)]
pub fn repair<'py>(
    text: &Bound<'py, PyAny>,
    schema: Option<&Bound<'py, PyAny>>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Bound<'py, PyString>> {
    or_memory_error(|| {
        let request = Request::new("repair", schema, options)?;
        strict_text(text, &Input::new(text)?, request)
    })
}

fn strict_text<'py>(
    text: &Bound<'py, PyAny>,
    input: &Input<'py>,
    request: Request,
) -> PyResult<Bound<'py, PyString>> {
    once_accepted(text, input, request, |is_as_written, value| {
        if is_as_written {
            return input.to_str();
        }
        let mut json = Vec::new();
        value.write_json(&mut json);
        objects::string(text.py(), &json)
    })
}

/// What `make` gives for the value, and for whether that is all that the text says. It is not
/// called for a text that is refused.
fn once_accepted<R>(
    text: &Bound<'_, PyAny>,
    input: &Input<'_>,
    mut request: Request,
    make: impl FnOnce(bool, Value<'_>) -> PyResult<R>,
) -> PyResult<R> {
    request.lift_digit_limit();
    let made = on_tape(input, &request.task(Stop::Complete), false, |verdict, pipeline| {
        let value = pipeline.value();
        let judged = Judged::concluded(verdict, &request, || Ok(json_of(text.py(), value)))?;
        let Some(value) = value.filter(|_| judged.verdict.cause.is_none()) else {
            return Ok(Err(judged));
        };
        make(verdict.grade == Some(Grade::Exact) && !pipeline.has_rewritten(), value).map(Ok)
    })?;
    made.map_err(|refused| error_for(text, refused, request))
}
