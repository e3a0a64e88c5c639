//! Holds the layouts against objects that the running Python made, once, at import.
//!
//! A module is built for one minor version, but a patch release or a vendor's build could differ.
//! Nothing here writes into an object.

use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::{ASCII_STATE, AsciiHeader, Entry, HEADER, Table, capacity, free_table, table_for};

static CONFIRMED: AtomicBool = AtomicBool::new(false);

/// Whether objects may be written as the parent module describes them.
#[inline(always)]
pub fn is_confirmed() -> bool {
    CONFIRMED.load(Ordering::Relaxed)
}

/// Confirms the layouts if the running Python has them.
pub fn confirm(py: Python<'_>) -> PyResult<()> {
    let mut agrees = string_agrees(py)? && empty_dict_agrees(py);
    // A table of each size that has its own code, up to the first with wider slots.
    for members in [1, capacity(3) + 1, capacity(4) + 1, capacity(7) + 1] {
        agrees = agrees && table_agrees(py, members)?;
    }
    CONFIRMED.store(agrees, Ordering::Relaxed);
    Ok(())
}

fn size_of_object(object: &Bound<'_, PyAny>) -> PyResult<usize> {
    object.call_method0("__sizeof__")?.extract()
}

fn string_agrees(py: Python<'_>) -> PyResult<bool> {
    const TEXT: &str = "a sample";
    let string = PyString::new(py, TEXT);
    if size_of_object(&string)? != HEADER + TEXT.len() + 1 {
        return Ok(false);
    }
    let object = string.as_ptr();
    // SAFETY: the object is larger than the header, as its size has shown. Only the low byte of
    // `state` is read, since CPython leaves the rest unset.
    let read = || unsafe {
        let header = object.cast::<AsciiHeader>();
        let state = (&raw const (*header).state).cast::<u8>().read();
        ((*header).references, (*header).class, (*header).len, (*header).hash, u64::from(state))
    };
    let class = &raw mut ffi::PyUnicode_Type;
    let is_fresh = read() == (1, class, TEXT.len(), -1, ASCII_STATE);
    let hash = string.hash()?;
    let data = string.to_str()?.as_ptr();
    Ok(is_fresh && read().3 == hash && data.addr() == object.addr() + HEADER)
}

/// New dicts share one table, which is counted before 3.12. They are tracked from 3.14 on.
fn empty_dict_agrees(py: Python<'_>) -> bool {
    // SAFETY: a dict's own fields are in Python's headers, and its table begins with a count.
    let state_of = |dict: &Bound<'_, PyDict>| unsafe {
        let table = table_in(dict);
        (table, (*table).references, ffi::PyObject_GC_IsTracked(dict.as_ptr()) != 0)
    };
    let first = PyDict::new(py);
    let (table, references, _) = state_of(&first);
    let counted = isize::from(cfg!(not(Py_3_12)));
    state_of(&PyDict::new(py)) == (table, references + counted, cfg!(Py_3_14))
}

/// Whether the table that we would build has the bytes of the one that Python builds.
fn table_agrees(py: Python<'_>, count: usize) -> PyResult<bool> {
    let dict = PyDict::new(py);
    let empty_size = size_of_object(&dict)?;
    let mut members: Vec<Entry> = Vec::with_capacity(count);
    for number in 0..count {
        let key = PyString::new(py, &format!("key {number}"));
        dict.set_item(&key, &key)?;
        members.push([key.as_ptr(); 2]);
    }
    let their_size = size_of_object(&dict)? - empty_size;
    // SAFETY: `dict` keeps the members alive. Their table is read only if it is as large as ours,
    // and both are read field by field, without padding or unused entries.
    unsafe {
        let ours = table_for(&members).cast::<Table>();
        if ours.is_null() {
            return Ok(false);
        }
        let slot_bytes = 1_usize << (*ours).log2_slot_bytes;
        let room = (*ours).entries + (*ours).free_entries;
        let used = slot_bytes + count * size_of::<Entry>();
        let body =
            |table: *const Table| std::slice::from_raw_parts(table.add(1).cast::<u8>(), used);
        let theirs = table_in(&dict);
        let agrees = their_size == size_of::<Table>() + slot_bytes + room * size_of::<Entry>()
            && *theirs == *ours
            && body(theirs) == body(ours);
        free_table(ours.cast());
        Ok(agrees)
    }
}

fn table_in(dict: &Bound<'_, PyDict>) -> *const Table {
    // SAFETY: `dict` is a live dict.
    unsafe { (*dict.as_ptr().cast::<ffi::PyDictObject>()).ma_keys.cast() }
}
