//! The common calls of `loads`.

use std::ffi::CStr;

use jsonladder_core::internal::fix::{Grade, Kinds};
use jsonladder_core::internal::pipeline::{Stop, Task};
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyCFunction};

use crate::bare::{self, Call, Function, ascii};
use crate::input::Input;
use crate::judge::{Judged, judge, judge_on_tape};
use crate::options::signature;
use crate::request::Request;
use crate::schema::PySchema;
use crate::units::Units;
use crate::{objects, read};

const DOC: &str = concat!(
    signature!("loads(s, *, schema=None, ", ", **kw)"),
    "
Return the value in `s`, a str, bytes or bytearray that holds JSON or a model's reply.

Without a schema, a text that `json.loads` takes gives its value.

`allow` is the worst grade accepted, or a set of grades, fix kinds and warnings; `deny` names
further kinds to refuse. `partial` says what to keep of a cut text. With `schema`, the value
is validated, and `coerce` permits conversions that the schema suggests. `thinking` says that
the text starts inside a reasoning block, and `latex` that it holds LaTeX. `dialect` is
the adapter whose lowering of the schema the text answers, and `context` goes to Pydantic's
validators. Other keywords are those of `json.loads`.

Raises DecodeError, a json.JSONDecodeError, when there is no acceptable value, and
ValidationError when the value breaks the schema.\0"
);

static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

/// Adds `loads` to the module. `general` takes the same arguments, and handles any call.
pub fn register(module: &Bound<'_, PyModule>, general: Bound<'_, PyCFunction>) -> PyResult<()> {
    GENERAL.get_or_init(module.py(), || general.into_any().unbind());
    bare::register::<Loads>(module)
}

struct Loads;

impl Function for Loads {
    const NAME: &CStr = c"loads";
    const DOC: &str = DOC;

    #[inline(always)]
    fn common(Call { py, positional, names, values }: Call<'_, '_>) -> Option<*mut PyObject> {
        let [text] = positional else { return None };
        if !names.is_empty() {
            return call_with_keywords(text, names, values);
        }
        let value = objects::from_text(py, Units::in_place(text)?);
        Some(value.map_or_else(|| harder_text(text, None, &Task::DROP_IN), Bound::into_ptr))
    }

    fn general(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Ok(GENERAL.get(py).expect("it is set with the module").bind(py).clone())
    }
}

#[inline(never)]
fn call_with_keywords<'py>(
    text: &Bound<'py, PyAny>,
    names: &[Bound<'py, PyAny>],
    values: &[Bound<'py, PyAny>],
) -> Option<*mut PyObject> {
    let (mut task, mut schema, mut is_lenient) = (Task::DROP_IN, None, false);
    for (name, value) in names.iter().zip(values) {
        match ascii(name)? {
            b"schema" => schema = Some(value).filter(|schema| !schema.is_none()),
            b"allow" => {
                let name = ascii(value)?;
                let is_named = |grade: &Grade| grade.name().as_bytes() == name;
                task.options.allow = Kinds::up_to(Grade::ALL.into_iter().find(is_named)?);
            }
            b"strict" => is_lenient = !value.cast_exact::<PyBool>().ok()?.is_true(),
            _ => return None,
        }
    }
    if is_lenient {
        // For any other text, the general function knows whether json is to be asked.
        read::take_raw_controls(&mut task.options, &mut task.drop_in);
        let units = Units::in_place(text).filter(|_| schema.is_none())?;
        return objects::accepted(text.py(), units, &task).map(|(value, _)| value.into_ptr());
    }
    if let Some(schema) = schema {
        let compiled = schema.cast_exact::<PySchema>().ok().map(Bound::get);
        let Some(compiled) = compiled.filter(|compiled| !compiled.has_model()) else {
            return Some(attached_call(text, Some(schema), &task, judge));
        };
        (task.schema, task.drop_in) = (Some(&*compiled.core), None);
    }
    Some(match objects::accepted(text.py(), Units::in_place(text)?, &task) {
        Some((value, _)) => value.into_ptr(),
        None => harder_text(text, schema, &task),
    })
}

#[inline(never)]
fn harder_text(
    text: &Bound<'_, PyAny>,
    schema: Option<&Bound<'_, PyAny>>,
    task: &Task,
) -> *mut PyObject {
    attached_call(text, schema, task, judge_on_tape)
}

#[inline(always)]
fn attached_call(
    text: &Bound<'_, PyAny>,
    schema: Option<&Bound<'_, PyAny>>,
    task: &Task,
    judge: impl FnOnce(&Input<'_>, &mut Request, Stop) -> PyResult<Judged>,
) -> *mut PyObject {
    let call = || {
        let mut request = Request::with_schema(schema)?;
        (request.options, request.drop_in, request.raises) = (task.options, task.drop_in, true);
        read::value_or_error(text, judge(&Input::new(text)?, &mut request, task.stop)?, request)
    };
    bare::attached(call)
}
