//! Bare C functions, for the calls in which a general wrapper would cost as much as the work.
//!
//! Each takes the arguments of the common calls itself. Every other call goes to a general
//! function, which alone words the errors in arguments.

use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::units::Units;

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Call<'a, 'py> {
    pub py: Python<'py>,
    pub positional: &'a [Bound<'py, PyAny>],
    pub names: &'a [Bound<'py, PyAny>],
    pub values: &'a [Bound<'py, PyAny>],
}

pub trait Function {
    const NAME: &CStr;
    /// It ends in a zero.
    const DOC: &str;

    /// The value, or null with an exception set. `None` if the call is not a common one.
    fn common(call: Call<'_, '_>) -> Option<*mut PyObject>;

    /// The function that takes the same arguments, and handles any call.
    fn general(py: Python<'_>) -> PyResult<Bound<'_, PyAny>>;
}

pub fn register<F: Function>(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: F::NAME.as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: enter::<F> },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: F::DOC.as_ptr().cast(),
    }));
    let package = PyString::new(py, "jsonladder");
    // SAFETY: the definition lives for ever, and the call returns a new reference or null.
    let function = unsafe {
        let made = ffi::PyCFunction_NewEx(definition, module.as_ptr(), package.as_ptr());
        Bound::from_owned_ptr_or_err(py, made)
    };
    module.add(F::NAME.to_string_lossy(), function?)
}

unsafe extern "C" fn enter<F: Function>(
    _module: *mut PyObject,
    arguments: *const *mut PyObject,
    count: Py_ssize_t,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python calls this attached, with `keywords` null or a tuple of str, and with one live
    // argument for each position and each name. A `Bound` has the layout of a pointer.
    unsafe {
        let (py, count) = (Python::assume_attached(), count as usize);
        if count > 0 {
            let tuple =
                Borrowed::from_ptr_or_opt(py, keywords).map(|any| any.cast_unchecked::<PyTuple>());
            let names = tuple.as_ref().map_or(&[][..], |tuple| tuple.as_slice());
            let all = std::slice::from_raw_parts(arguments.cast(), count + names.len());
            let (positional, values) = all.split_at(count);
            // After a panic or a lack of memory, the general function has its own try.
            let common = AssertUnwindSafe(|| F::common(Call { py, positional, names, values }));
            if let Ok(Some(value)) = catch_unwind(common) {
                return value;
            }
        }
        attached(|| {
            let made =
                ffi::PyObject_Vectorcall(F::general(py)?.as_ptr(), arguments, count, keywords);
            Bound::from_owned_ptr_or_err(py, made)
        })
    }
}

/// What a bare function returns for work that may drop a `Py` or a `PyErr`. PyO3 puts off releasing
/// those unless it knows that the thread is attached.
#[inline(always)]
pub fn attached<'py>(work: impl FnOnce() -> PyResult<Bound<'py, PyAny>>) -> *mut PyObject {
    Python::attach(|py| {
        work().map_err(|error| error.restore(py)).map_or(std::ptr::null_mut(), Bound::into_ptr)
    })
}

/// The characters of a `str` that is ASCII.
#[inline]
pub fn ascii<'t>(object: &'t Bound<'_, PyAny>) -> Option<&'t [u8]> {
    match Units::of_str(object.cast_exact().ok()?) {
        Ok(Units::Utf8(bytes)) => Some(bytes),
        _ => None,
    }
}
