//! `repair` and the general path of `loads`, which raise where `parse` would not be `ok`.

use jsonladder_core::fix::{Grade, Kind, Kinds};
use jsonladder_core::pipeline::Stop;
use jsonladder_core::tape::Value;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::input::Input;
use crate::options::{Request, signature, unexpected};
use crate::parse::{judge, parse_text};
use crate::{model, objects};

/// What `json.loads` takes without a `cls` of the caller's.
const JSON_KEYWORDS: [&str; 7] = [
    "cls",
    "object_hook",
    "object_pairs_hook",
    "parse_constant",
    "parse_float",
    "parse_int",
    "strict",
];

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
    let (py, mut request) = (s.py(), Request::new("loads", schema, None)?);
    let for_json = PyDict::new(py);
    for (name, value) in keywords.into_iter().flatten() {
        if !request.set(name.extract::<&str>()?.as_bytes(), &value)? {
            for_json.set_item(name, value)?;
        }
    }
    let input = Input::new(s)?;
    if !for_json.is_empty() {
        return loads_with_keywords(s, &input, request, &for_json);
    }
    match objects::accepted(py, input.units()?, &request.task(Stop::Complete)) {
        Some((value, _)) => Ok(value),
        None => judged_value(s, &input, request),
    }
}

/// The value of a text that takes more than one pass.
pub fn judged_value<'py>(
    s: &Bound<'py, PyAny>,
    input: &Input<'py>,
    request: Request,
) -> PyResult<Bound<'py, PyAny>> {
    let py = s.py();
    if request.model().is_none() {
        let accepted = judge(py, input, &request, Stop::Complete, |verdict, value| {
            Ok(value
                .filter(|_| verdict.cause.is_none())
                .and_then(|value| objects::from_tape(py, value).ok()))
        });
        if let Some(value) = accepted? {
            return Ok(value);
        }
    }
    parse_text(s, request, Stop::Complete)?.value(py).map(|value| value.into_bound(py))
}

/// Hooks and decoder classes are `json`'s own business, so it decodes the value that was chosen.
fn loads_with_keywords<'py>(
    s: &Bound<'py, PyAny>,
    input: &Input<'py>,
    mut request: Request,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = s.py();
    let has_class = keywords.get_item("cls")?.is_some_and(|class| !class.is_none());
    for name in keywords.keys() {
        if !has_class && !JSON_KEYWORDS.contains(&name.extract()?) {
            return Err(unexpected("loads", &name));
        }
    }
    if request.model().is_some() {
        return Err(PyTypeError::new_err(
            "a Pydantic type makes the value itself, so the keywords of json.loads do not apply",
        ));
    }
    let decode =
        |text: &Bound<'py, PyAny>| py.import("json")?.call_method("loads", (text,), Some(keywords));
    let is_lenient = keywords
        .get_item("strict")?
        .map_or(Ok(false), |strict| strict.is_truthy().map(|on| !on))?;
    let is_drop_in = request.options.allow.is_empty()
        && request.options.deny.is_empty()
        && request.options.takes_json_as_is()
        && request.schema.is_none();
    if is_drop_in && (has_class || is_lenient) {
        // Such a decoder has its own idea of what is exact.
        return decode(s).map_err(|error| crate::errors::as_decode_error(py, error));
    }
    if is_lenient {
        request.options.allow |= Kinds::from(Kind::ControlCharacter);
    }
    decode(strict_text(s, input, request)?.as_any())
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
    let request = Request::new("repair", schema, options)?;
    strict_text(text, &Input::new(text)?, request)
}

fn strict_text<'py>(
    text: &Bound<'py, PyAny>,
    input: &Input<'py>,
    request: Request,
) -> PyResult<Bound<'py, PyString>> {
    let py = text.py();
    let meets_model = |value: Value<'_>| match request.model() {
        Some(schema) => model::validate(py, schema, value).map(|(instance, _)| instance.is_some()),
        None => Ok(true),
    };
    let accepted = judge(py, input, &request, Stop::Complete, |verdict, value| match value {
        Some(value) if verdict.cause.is_none() && meets_model(value)? => {
            let is_exact = verdict.grade == Some(Grade::Exact);
            (if is_exact { input.to_str() } else { json_text(py, value) }).map(Some)
        }
        _ => Ok(None),
    })?;
    match accepted {
        Some(text) => Ok(text),
        None => Err(parse_text(text, request, Stop::Complete)?.exception(py)),
    }
}

fn json_text<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Bound<'py, PyString>> {
    let mut json = Vec::new();
    value.write_json(&mut json);
    objects::string(py, &json)
}
