//! `repair` and the general path of `loads`, which raise where `parse` would not be `ok`.

use jsonladder_core::internal::fix::{Grade, Kind, Kinds};
use jsonladder_core::internal::pipeline::{DropIn, Stop};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::input::Input;
use crate::judge::{Judged, json_of, judge, on_tape};
use crate::memory::or_memory_error;
use crate::objects;
use crate::options::signature;
use crate::request::{Request, unexpected};
use crate::result::ParseResult;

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
    or_memory_error(|| {
        let (py, mut request) = (s.py(), Request::with_schema(schema)?);
        request.drop_in = Some(DropIn::Strict);
        let for_json = PyDict::new(py);
        let has_class = keywords.map_or(Ok(false), has_class)?;
        for (given, value) in keywords.into_iter().flatten() {
            let name: &str = given.extract()?;
            // A decoder class may have keywords of its own by these names.
            let is_theirs = has_class && matches!(name, "context" | "dialect");
            if is_theirs || !request.set(name.as_bytes(), &value)? {
                for_json.set_item(given, value)?;
            }
        }
        let input = Input::new(s)?;
        if !for_json.is_empty() {
            return loads_with_keywords(s, &input, request, &for_json);
        }
        value_or_error(s, judge(&input, &mut request, Stop::Complete)?, request)
    })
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
    ParseResult::new(text, Stop::Complete, refused, request).exception(text.py())
}

/// Hooks and decoder classes are `json`'s own business, so it decodes the value that was chosen.
fn loads_with_keywords<'py>(
    s: &Bound<'py, PyAny>,
    input: &Input<'py>,
    mut request: Request,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = s.py();
    let has_class = has_class(keywords)?;
    for name in keywords.keys() {
        if !has_class && !JSON_KEYWORDS.contains(&name.extract()?) {
            return Err(unexpected("loads", &name));
        }
    }
    if request.model().is_some() {
        return Err(PyTypeError::new_err(
            "a type makes the value itself, so the keywords of json.loads do not apply",
        ));
    }
    let decode =
        |text: &Bound<'py, PyAny>| py.import("json")?.call_method("loads", (text,), Some(keywords));
    let is_lenient = keywords
        .get_item("strict")?
        .map_or(Ok(false), |strict| strict.is_truthy().map(|on| !on))?;
    let is_drop_in = request.options.allow.is_empty()
        && request.options.deny.is_empty()
        && !(request.options.thinking || request.options.latex)
        && request.schema.is_none();
    if is_drop_in && (has_class || is_lenient) {
        // Such a decoder has its own idea of what is exact.
        return decode(s).map_err(|error| crate::errors::as_decode_error(py, error));
    }
    if is_lenient {
        request.options.allow |= Kinds::from(Kind::ControlCharacter);
        request.drop_in = Some(DropIn::Lenient);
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
    or_memory_error(|| {
        let request = Request::new("repair", schema, options)?;
        strict_text(text, &Input::new(text)?, request)
    })
}

fn strict_text<'py>(
    text: &Bound<'py, PyAny>,
    input: &Input<'py>,
    mut request: Request,
) -> PyResult<Bound<'py, PyString>> {
    let py = text.py();
    request.lift_digit_limit();
    let written = on_tape(input, &request.task(Stop::Complete), false, |verdict, pipeline| {
        let value = pipeline.value();
        let judged = Judged::concluded(verdict, &request, || Ok(json_of(py, value)))?;
        let Some(value) = value.filter(|_| judged.verdict.cause.is_none()) else {
            return Ok(Err(judged));
        };
        if verdict.grade == Some(Grade::Exact) && !pipeline.has_rewritten() {
            return input.to_str().map(Ok);
        }
        let mut json = Vec::new();
        value.write_json(&mut json);
        objects::string(py, &json).map(Ok)
    })?;
    written.map_err(|refused| error_for(text, refused, request))
}
