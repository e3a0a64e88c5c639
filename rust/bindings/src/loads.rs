//! `loads`, as a bare C function: on a short text, a general wrapper would cost as much as parsing.
//!
//! It answers the common calls on valid JSON itself. Every other call, and every failure, goes to
//! the general function, which alone words errors.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jsonladder_core::limits::LIMITS;
use jsonladder_core::text::Unit;
use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCFunction, PyString, PyTuple};

use crate::input::{Units, with_units};
use crate::objects;

const DOC: &CStr = c"loads(s, *, schema=None, allow='normalized', deny=(), partial='strings', \
coerce=False, **kw)
--

Return the value in `s`, a str, bytes or bytearray that holds JSON or a model's reply.

`allow` is the worst grade accepted, or a set of grades and fix kinds; `deny` names fix and
warning kinds to refuse. `partial` says what to keep of a cut text. With `schema`, the value
is validated, and `coerce` permits conversions that the schema suggests. Other keywords are
those of `json.loads`.

Raises DecodeError, a json.JSONDecodeError, when there is no acceptable value, and
ValidationError when the value breaks the schema.";

/// The grades, any of which admits valid JSON.
const GRADES: [&str; 5] = ["exact", "extracted", "normalized", "guessed", "truncated"];

static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

/// Adds `loads` to the module. `general` takes the same arguments, and handles any call.
pub fn register(module: &Bound<'_, PyModule>, general: Bound<'_, PyCFunction>) -> PyResult<()> {
    let py = module.py();
    GENERAL.get_or_init(py, || general.into_any().unbind());
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"loads".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: loads },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: DOC.as_ptr(),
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
                return value.into_ptr();
            }
        }
        let general = GENERAL.get(py).map_or(ffi::Py_None(), Py::as_ptr);
        ffi::PyObject_Vectorcall(general, arguments, positional as usize, names)
    }
}

#[inline(always)]
fn common_call<'py>(
    text: &Bound<'py, PyAny>,
    names: &[Bound<'py, PyAny>],
    values: &[Bound<'py, PyAny>],
) -> Option<Bound<'py, PyAny>> {
    for (name, value) in names.iter().zip(values) {
        match ascii(name)? {
            b"schema" if value.is_none() => {}
            b"allow" if GRADES.map(str::as_bytes).contains(&ascii(value)?) => {}
            _ => return None,
        }
    }
    let units = Units::in_place(text)?;
    if units.size_in_bytes() > LIMITS.text_bytes || !with_units!(units, |text| may_be_json(text)) {
        return None;
    }
    objects::from_text(text.py(), units)
}

fn ascii<'t>(object: &'t Bound<'_, PyAny>) -> Option<&'t [u8]> {
    match Units::of_str(object.cast_exact().ok()?) {
        Ok(Units::Utf8(bytes)) => Some(bytes),
        _ => None,
    }
}

/// Rules out, before any object is built, most texts that are cut off or go on in prose.
#[inline(always)]
fn may_be_json<U: Unit>(text: &[U]) -> bool {
    let mut bytes = text.iter().map(|unit| unit.byte());
    match bytes.next() {
        Some(b'{') => bytes.rfind(|&byte| byte > b' ') == Some(b'}'),
        Some(b'[') => bytes.rfind(|&byte| byte > b' ') == Some(b']'),
        _ => true,
    }
}
