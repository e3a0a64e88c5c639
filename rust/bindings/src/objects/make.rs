//! Numbers and containers, made through Python's C API.

use jsonladder_core::text::Unit;
use pyo3::ffi;
use pyo3::prelude::*;

use super::Object;

#[inline(always)]
pub fn int(py: Python<'_>, value: i64) -> Option<Object<'_>> {
    // SAFETY: the call returns a new reference or null.
    unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyLong_FromLongLong(value)) }
}

#[inline(always)]
pub fn float(py: Python<'_>, value: f64) -> Option<Object<'_>> {
    // SAFETY: the call returns a new reference or null.
    unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyFloat_FromDouble(value)) }
}

/// Python converts the digits, so its own limit on their number applies.
pub fn big_int<'py, U: Unit>(py: Python<'py>, digits: &[U]) -> Option<Object<'py>> {
    let digits: Vec<u8> = digits.iter().map(|unit| unit.byte()).chain([0]).collect();
    // SAFETY: `digits` ends in a zero, and the call returns a new reference or null.
    unsafe {
        let made = ffi::PyLong_FromString(digits.as_ptr().cast(), std::ptr::null_mut(), 10);
        Bound::from_owned_ptr_or_opt(py, made)
    }
}

/// Moves the last `count` values of the stack into a list.
#[inline]
pub fn list<'py>(
    py: Python<'py>,
    stack: &mut Vec<Object<'py>>,
    count: usize,
) -> Option<Object<'py>> {
    let start = stack.len() - count;
    let items = stack[start..].as_ptr().cast::<*mut ffi::PyObject>();
    // SAFETY: the new list has `count` empty places, and nothing else has seen it. An `Object` is
    // a pointer that owns a reference, which the list takes over as the stack forgets it.
    unsafe {
        let list = Bound::from_owned_ptr_or_opt(py, ffi::PyList_New(count as isize))?;
        if count > 0 {
            items.copy_to_nonoverlapping(
                (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item,
                count,
            );
            stack.set_len(start);
        }
        Some(list)
    }
}

/// Moves the last `count` pairs of a key and a value into a dict.
pub fn dict<'py>(
    py: Python<'py>,
    stack: &mut Vec<Object<'py>>,
    count: usize,
) -> Option<Object<'py>> {
    let start = stack.len() - 2 * count;
    // SAFETY: the call returns a new reference or null.
    let dict = unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyDict_New()) }?;
    for [key, value] in stack[start..].as_chunks().0 {
        // SAFETY: all three are live, and the first is a dict.
        if unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) } != 0 {
            return None;
        }
    }
    stack.truncate(start);
    Some(dict)
}
