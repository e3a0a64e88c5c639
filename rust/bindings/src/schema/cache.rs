//! The compiled form of whatever is given as a schema.
//!
//! A dict is looked up by its content, so one that was changed is another schema.

use jsonladder_core::internal::schema::{Likeness, fingerprint};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyMapping, PyTuple, PyType};

use super::{PySchema, data, plain, with_tape};
use crate::hooks;

/// The schemas that are kept. The oldest makes way.
const MOST_KEPT: usize = 256;

static KEPT: PyOnceLock<Py<PyDict>> = PyOnceLock::new();

/// For each hash of an address, the schema that the dict there had last.
static RECENT: PyOnceLock<Py<PyList>> = PyOnceLock::new();
/// The same for types, each with the type itself.
static RECENT_TYPES: PyOnceLock<Py<PyList>> = PyOnceLock::new();
const RECENT_SLOTS: usize = 61;

/// Whether `given` is a JSON Schema as data, and not a type.
pub fn is_document(given: &Bound<'_, PyAny>) -> bool {
    given.is_instance_of::<PyDict>()
        || given.is_instance_of::<PyBool>()
        || (!given.is_instance_of::<PyType>() && given.cast::<PyMapping>().is_ok())
}

/// The `Schema` for a `Schema`, a dict, a bool or a type.
#[inline]
pub fn resolve<'py>(given: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PySchema>> {
    match given.cast_exact::<PySchema>() {
        Ok(schema) => Ok(schema.clone()),
        Err(_) if given.is_instance_of::<PyDict>() => of_document(given),
        Err(_) => of_other(given),
    }
}

fn recent<'py>(
    slots: &'static PyOnceLock<Py<PyList>>,
    given: &Bound<'py, PyAny>,
) -> PyResult<(&'py Bound<'py, PyList>, usize)> {
    let py = given.py();
    let empty = || PyList::new(py, [(); RECENT_SLOTS].map(|()| py.None())).map(Bound::unbind);
    Ok((slots.get_or_try_init(py, empty)?.bind(py), given.as_ptr().addr() % RECENT_SLOTS))
}

/// A type is known by its identity first, since the key of `list[Model]` takes long to make.
fn of_other<'py>(given: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PySchema>> {
    let (recent, slot) = recent(&RECENT_TYPES, given)?;
    if let Ok(pair) = recent.get_item(slot)?.cast_exact::<PyTuple>()
        && let [known, schema] = pair.as_slice()
        && known.is(given)
    {
        return Ok(schema.cast_exact()?.clone());
    }
    if is_document(given) {
        return of_document(given);
    }
    let schema = of_type(given)?;
    recent.set_item(slot, (given, &schema))?;
    Ok(schema)
}

/// The address only suggests a schema. Comparing with it is several times quicker than a look-up.
fn of_document<'py>(document: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PySchema>> {
    let (recent, slot) = recent(&RECENT, document)?;
    if let Ok(schema) = recent.get_item(slot)?.cast_into_exact::<PySchema>()
        && plain::feed(document, &mut Likeness::to(schema.get().core.source())).is_ok()
    {
        return Ok(schema);
    }
    let schema = by_content(document)?;
    recent.set_item(slot, &schema)?;
    Ok(schema)
}

fn by_content<'py>(document: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PySchema>> {
    let py = document.py();
    with_tape(py, |tape| {
        tape.clear();
        if let Err(error) = data::write_schema(document, None, tape) {
            *tape = Default::default();
            return Err(error);
        }
        let key = PyBytes::new(py, &fingerprint(tape));
        kept_or(&key, || PySchema::of_document(py, tape.clone(), Vec::new(), true))
    })
}

fn of_type<'py>(given: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PySchema>> {
    let py = given.py();
    let compile = || {
        let model = hooks::get(py, "model_of")?.call1((given,))?;
        let source = data::schema_tape(&model.call_method0("json_schema")?, None)?;
        PySchema::compile(py, source, Vec::new(), true, Some(&model))
    };
    if given.is_instance_of::<PyType>() {
        kept_or(given, compile)
    } else if given.hash().is_ok() {
        // `A | B` equals `B | A`, although Pydantic tries them in order.
        kept_or((given, given.repr()?).into_pyobject(py)?.as_any(), compile)
    } else {
        Bound::new(py, compile()?)
    }
}

fn kept_or<'py>(
    key: &Bound<'py, PyAny>,
    compile: impl FnOnce() -> PyResult<PySchema>,
) -> PyResult<Bound<'py, PySchema>> {
    let py = key.py();
    let kept = KEPT.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
    if let Some(schema) = kept.get_item(key)? {
        return Ok(schema.cast_into()?);
    }
    let schema = Bound::new(py, compile()?)?;
    if kept.len() >= MOST_KEPT {
        // Another thread may have taken the same one out already.
        kept.call_method1("pop", (kept.keys().get_item(0)?, py.None()))?;
    }
    kept.set_item(key, &schema)?;
    Ok(schema)
}
