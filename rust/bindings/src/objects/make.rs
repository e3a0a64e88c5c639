//! Numbers and containers, made through Python's C API.

use jsonladder_core::internal::text::Unit;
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

/// A longer list is filled in parts while the stack shrinks, so that it is not in memory twice.
const MOVED_AT_ONCE: usize = 1 << 16;

/// Moves the last `count` values of the stack into a list.
#[inline]
pub fn list<'py>(
    py: Python<'py>,
    stack: &mut Vec<Object<'py>>,
    count: usize,
) -> Option<Object<'py>> {
    let start = stack.len().checked_sub(count).expect("the elements are on the stack");
    // SAFETY: the new list has `count` empty places, and nothing else has seen it. An `Object` is
    // a pointer that owns a reference, which the list takes over as the stack forgets it.
    unsafe {
        let list = Bound::from_owned_ptr_or_opt(py, ffi::PyList_New(count as isize))?;
        let places = (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item;
        while stack.len() > start {
            let from = start.max(stack.len().saturating_sub(MOVED_AT_ONCE));
            let items = stack.as_ptr().add(from).cast::<*mut ffi::PyObject>();
            items.copy_to_nonoverlapping(places.add(from - start), stack.len() - from);
            stack.set_len(from);
            if from > start && from - start >= start {
                stack.shrink_to_fit();
            }
        }
        Some(list)
    }
}

/// Moves the last `count` pairs of a key and a value into a dict. `nested` tells whether any
/// value is a container.
#[inline(never)]
pub fn dict<'py>(
    py: Python<'py>,
    stack: &mut Vec<Object<'py>>,
    count: usize,
    #[cfg_attr(not(known_layout), expect(unused_variables))] nested: bool,
    stops_at_duplicate: bool,
) -> Option<Object<'py>> {
    let start = stack.len() - 2 * count;
    // SAFETY: the call returns a new reference or null.
    let dict = unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyDict_New()) }?;
    let (members, _) = stack[start..].as_chunks();
    #[cfg(known_layout)]
    // SAFETY: the layouts are confirmed, the dict is new, and the stack forgets the members that it takes.
    unsafe {
        if count > 0
            && super::layout::is_confirmed()
            && super::layout::fill_dict(&dict, members, nested)
        {
            stack.set_len(start);
            return Some(dict);
        }
    }
    for [key, value] in members {
        // SAFETY: all three are live, and the first is a dict.
        if unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) } != 0 {
            return None;
        }
    }
    stack.truncate(start);
    (!stops_at_duplicate || dict.len().is_ok_and(|len| len == count)).then_some(dict)
}
