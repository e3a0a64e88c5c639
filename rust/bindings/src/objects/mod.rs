//! Python objects from text or from a tape.
//!
//! Inside this module, `None` in place of an object means that a Python exception is set.

mod builder;
mod collector;
mod copying;
mod hooked;
mod keys;
#[cfg(known_layout)]
mod layout;
mod make;
mod strings;

pub use collector::CollectorPause;
pub use hooked::Hooks;

use jsonladder_core::internal::pipeline::{Task, Verdict, accept_directly};
use jsonladder_core::internal::tape::Value;
use jsonladder_core::internal::text::Run;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::units::{Units, with_units};

type Object<'py> = Bound<'py, PyAny>;

/// Decides, at import, whether strings and dicts are written directly or made by the C API.
pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    #[cfg(known_layout)]
    let is_direct = {
        if std::env::var_os("JSONLADDER_C_API").is_none_or(|value| value.is_empty()) {
            layout::confirm(module.py())?;
        }
        layout::is_confirmed()
    };
    #[cfg(not(known_layout))]
    let is_direct = false;
    module.add("_WRITES_OBJECTS_DIRECTLY", is_direct)
}

/// The value of a text that one pass shows to be acceptable. `None` for any other, and if the value
/// cannot be made.
#[inline(never)]
pub fn accepted<'py>(
    py: Python<'py>,
    units: Units<'_>,
    task: &Task,
) -> Option<(Object<'py>, Verdict)> {
    accepted_inline(py, units, task)
}

#[inline(always)]
fn accepted_inline<'py>(
    py: Python<'py>,
    units: Units<'_>,
    task: &Task,
) -> Option<(Object<'py>, Verdict)> {
    let built = builder::build(py, units.size_in_bytes(), |sink| {
        sink.stops_at_duplicate = true;
        with_units!(units, |text| accept_directly(text, task, sink)).ok_or(())
    });
    // SAFETY: the thread is attached. Whoever reads the text next meets the same error.
    built.map_err(|()| unsafe { ffi::PyErr_Clear() }).ok()
}

/// [`accepted`], as `loads` calls it with no schema and the default options.
#[inline(always)]
pub fn from_text<'py>(py: Python<'py>, units: Units<'_>) -> Option<Object<'py>> {
    accepted_inline(py, units, &Task::DROP_IN).map(|(value, _)| value)
}

/// The plain Python data for a value. An integer with more digits than Python allows raises
/// Python's own `ValueError`.
pub fn from_tape<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Object<'py>> {
    let nodes = value.end().saturating_sub(value.id());
    builder::build(py, nodes, |sink| value.replay(sink))
        .map(|(value, ())| value)
        .map_err(|_| PyErr::fetch(py))
}

/// The `str` for a string in the tape's encoding.
pub fn string<'py>(py: Python<'py>, content: &[u8]) -> PyResult<Bound<'py, PyString>> {
    let made = strings::checked_string(py, Run::whole(content));
    Ok(made.ok_or_else(|| PyErr::fetch(py))?.cast_into()?)
}

/// [`string`], for a caller that knows whether the content is ASCII.
///
/// # Safety
/// `ascii` is true only if it is.
#[inline(always)]
pub unsafe fn vouched_string<'py>(
    py: Python<'py>,
    content: &[u8],
    ascii: bool,
) -> PyResult<Object<'py>> {
    // SAFETY: the caller's promise.
    unsafe { strings::string(py, Run::whole(content), ascii) }.ok_or_else(|| PyErr::fetch(py))
}

/// PyO3's own iterator panics when the dict changes size.
#[inline(always)]
pub fn next_member<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut ffi::Py_ssize_t,
) -> Option<[Object<'py>; 2]> {
    pyo3::sync::critical_section::with_critical_section(dict, || {
        let (mut key, mut value) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: the dict is live and locked. The call takes any position, and on success gives
        // two borrowed references, which are owned before any other code can run.
        unsafe {
            let found = ffi::PyDict_Next(dict.as_ptr(), position, &mut key, &mut value) != 0;
            let own = |pointer| Bound::from_borrowed_ptr(dict.py(), pointer);
            found.then(|| [own(key), own(value)])
        }
    })
}

/// The data of JSON that we have written ourselves.
pub fn from_json<'py>(py: Python<'py>, json: &[u8]) -> PyResult<Object<'py>> {
    let loaded = || py.import("json")?.call_method1("loads", (crate::memory::bytes(py, json),));
    from_text(py, Units::Utf8(json)).map_or_else(loaded, Ok)
}
