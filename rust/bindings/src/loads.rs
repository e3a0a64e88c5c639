//! `loads`, as a bare C function: on a short text, a general wrapper would cost as much as parsing.
//!
//! It takes the arguments of the common calls itself. Every other call goes to the general
//! function, which alone words the errors in arguments.

use std::panic::{AssertUnwindSafe, catch_unwind};

use jsonladder_core::internal::fix::{Grade, Kinds};
use jsonladder_core::internal::pipeline::{Stop, Task};
use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCFunction, PyString, PyTuple};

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
    let py = module.py();
    GENERAL.get_or_init(py, || general.into_any().unbind());
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"loads".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: loads },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: DOC.as_ptr().cast(),
    }));
    let package = PyString::new(py, "jsonladder");
    // SAFETY: the definition lives for ever, and the call returns a new reference or null.
    let function = unsafe {
        let made = ffi::PyCFunction_NewEx(definition, module.as_ptr(), package.as_ptr());
        Bound::from_owned_ptr_or_err(py, made)
    };
    module.add("loads", function?)
}

unsafe extern "C" fn loads(
    _module: *mut PyObject,
    arguments: *const *mut PyObject,
    positional: Py_ssize_t,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python calls this attached, with `names` null or a tuple of str, and with one live
    // argument for each position and each name. A `Bound` has the layout of a pointer.
    unsafe {
        let py = Python::assume_attached();
        if positional == 1 {
            let tuple =
                Borrowed::from_ptr_or_opt(py, names).map(|any| any.cast_unchecked::<PyTuple>());
            let names = tuple.as_ref().map_or(&[][..], |tuple| tuple.as_slice());
            let arguments = std::slice::from_raw_parts(arguments.cast(), 1 + names.len());
            // After a panic, the general function runs the same code and reports it.
            let call = AssertUnwindSafe(|| common_call(&arguments[0], names, &arguments[1..]));
            if let Ok(Some(value)) = catch_unwind(call) {
                return value;
            }
        }
        let general = GENERAL.get(py).map_or(ffi::Py_None(), Py::as_ptr);
        ffi::PyObject_Vectorcall(general, arguments, positional as usize, names)
    }
}

/// The value, or null with an exception set. `None` if the call is not a common one.
#[inline(always)]
fn common_call<'py>(
    text: &Bound<'py, PyAny>,
    names: &[Bound<'py, PyAny>],
    values: &[Bound<'py, PyAny>],
) -> Option<*mut PyObject> {
    if !names.is_empty() {
        return call_with_keywords(text, names, values);
    }
    let value = objects::from_text(text.py(), Units::in_place(text)?);
    Some(value.map_or_else(|| harder_text(text, None, &Task::DROP_IN), Bound::into_ptr))
}

#[inline(never)]
fn call_with_keywords<'py>(
    text: &Bound<'py, PyAny>,
    names: &[Bound<'py, PyAny>],
    values: &[Bound<'py, PyAny>],
) -> Option<*mut PyObject> {
    let (mut task, mut schema) = (Task::DROP_IN, None);
    for (name, value) in names.iter().zip(values) {
        match ascii(name)? {
            b"schema" => schema = Some(value).filter(|schema| !schema.is_none()),
            b"allow" => {
                let name = ascii(value)?;
                let is_named = |grade: &Grade| grade.name().as_bytes() == name;
                task.options.allow = Kinds::up_to(Grade::ALL.into_iter().find(is_named)?);
            }
            _ => return None,
        }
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
        (request.options, request.drop_in) = (task.options, task.drop_in);
        read::value_or_error(text, judge(&Input::new(text)?, &mut request, task.stop)?, request)
    };
    // PyO3 puts off releasing references unless it knows that the thread is attached.
    Python::attach(|py| {
        call().map_err(|error| error.restore(py)).map_or(std::ptr::null_mut(), Bound::into_ptr)
    })
}

fn ascii<'t>(object: &'t Bound<'_, PyAny>) -> Option<&'t [u8]> {
    match Units::of_str(object.cast_exact().ok()?) {
        Ok(Units::Utf8(bytes)) => Some(bytes),
        _ => None,
    }
}
