//! What an SDK hands out, as plain data.

use jsonladder_core::internal::tape::Tape;
use pyo3::exceptions::PyRecursionError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    IntoPyDict, PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple,
    PyType,
};

use crate::schema::to_tape;

type Object<'py> = Bound<'py, PyAny>;

/// Python code that walks the copy must not run out of frames.
const DEEPEST: usize = 300;

/// A copy of `value`, which may be or hold an SDK's objects, as plain data with bytes as base64.
#[pyfunction]
pub fn _plain<'py>(value: &Object<'py>) -> PyResult<Object<'py>> {
    copy(value, false, DEEPEST)
}

/// Whether a value holds nothing, like the objects that some servers put in unused fields.
#[pyfunction]
pub fn _is_blank(value: &Object<'_>) -> PyResult<bool> {
    let mut pending = vec![value.clone()];
    while let Some(value) = pending.pop() {
        match (value.cast::<PyDict>(), value.cast::<PyList>()) {
            (Ok(dict), _) => pending.extend(dict.values()),
            (_, Ok(list)) => pending.extend(list),
            _ if value.is_truthy()? => return Ok(false),
            _ => {}
        }
    }
    Ok(true)
}

/// The tape of such a value. What JSON has no form for, such as a date, is a string on it.
pub fn wire_tape(value: &Object<'_>) -> PyResult<Tape> {
    let value = dumped(value)?.unwrap_or_else(|| value.clone());
    to_tape(&value).or_else(|_| to_tape(&copy(&value, true, DEEPEST)?))
}

/// The fields of an SDK's object.
pub(super) fn dumped<'py>(value: &Object<'py>) -> PyResult<Option<Object<'py>>> {
    static KEYWORDS: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let py = value.py();
    if value.is_instance_of::<PyDict>() || value.is_instance_of::<PyList>() {
        return Ok(None);
    }
    // Not JSON mode, which would turn a NaN among the arguments into null.
    let keywords = [("by_alias", true), ("exclude_none", true), ("warnings", false)];
    let keywords = KEYWORDS.get_or_try_init(py, || keywords.into_py_dict(py).map(Bound::unbind))?;
    let dump = value.getattr_opt(intern!(py, "model_dump"))?;
    dump.map(|dump| dump.call((), Some(keywords.bind(py)))).transpose()
}

#[inline]
fn is_scalar(value: &Object<'_>) -> bool {
    value.is_exact_instance_of::<PyString>()
        || value.is_none()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>()
}

/// With `is_for_json`, any other value or key becomes a string.
fn copy<'py>(value: &Object<'py>, is_for_json: bool, levels: usize) -> PyResult<Object<'py>> {
    static ENUM: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if is_scalar(value) {
        return Ok(value.clone());
    }
    let too_deep = || PyRecursionError::new_err("it is nested too deeply");
    let (py, levels) = (value.py(), levels.checked_sub(1).ok_or_else(too_deep)?);
    let inner = |part: &Object<'py>| copy(part, is_for_json, levels);
    if let Ok(dict) = value.cast_exact::<PyDict>() {
        // Copying first keeps a dict that another thread changes from failing the walk.
        let (given, own) = (dict.copy()?, dict.copy()?);
        for (key, member) in given {
            if is_for_json && !key.is_instance_of::<PyString>() {
                own.del_item(&key)?;
                own.set_item(key.str()?, inner(&member)?)?;
            } else if !is_scalar(&member) {
                own.set_item(key, inner(&member)?)?;
            }
        }
        Ok(own.into_any())
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        let elements = value.try_iter()?.map(|element| inner(&element?));
        Ok(PyList::new(py, elements.collect::<PyResult<Vec<_>>>()?)?.into_any())
    } else if let Some(fields) = dumped(value)? {
        inner(&fields)
    } else if value.is_instance(ENUM.import(py, "enum", "Enum")?)? {
        inner(&value.getattr(intern!(py, "value"))?)
    } else if let Ok(mapping) = value.cast::<PyMapping>() {
        let dict = PyDict::new(py);
        dict.update(mapping)?;
        inner(&dict)
    } else if value.is_instance_of::<PyBytes>() {
        py.import("base64")?.call_method1("urlsafe_b64encode", (value,))?.call_method0("decode")
    } else if let Some(tolist) = value.getattr_opt(intern!(py, "tolist"))? {
        // pandas has NumPy's arrays for the lists of a Parquet file.
        inner(&tolist.call0()?)
    } else if is_for_json && to_tape(value).is_err() {
        Ok(value.str()?.into_any())
    } else {
        Ok(value.clone())
    }
}
