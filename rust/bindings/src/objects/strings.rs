//! A `str` from units, written straight into its own memory at the narrowest width that holds it.

use std::mem::MaybeUninit;

use jsonladder_core::text::{self, Run, Unit};
use pyo3::ffi;
use pyo3::prelude::*;

use super::Object;

/// `ascii` is true only if all of `content` is ASCII.
#[inline(always)]
pub fn string<'py, U: Unit>(
    py: Python<'py>,
    content: Run<'_, U>,
    ascii: bool,
) -> Option<Object<'py>> {
    if ascii { copied::<U, u8>(py, content.units(), 0x7F) } else { any_string(py, content.units()) }
}

#[inline(never)]
fn any_string<'py, U: Unit>(py: Python<'py>, units: &[U]) -> Option<Object<'py>> {
    if U::UTF8 {
        // SAFETY: the units are bytes, and the call returns a new reference or null.
        return unsafe {
            let (bytes, len) = (units.as_ptr().cast(), units.len() as isize);
            let made = ffi::PyUnicode_DecodeUTF8(bytes, len, c"surrogatepass".as_ptr());
            Bound::from_owned_ptr_or_opt(py, made)
        };
    }
    match text::union_of_bits(units) {
        ..0x80 => copied::<U, u8>(py, units, 0x7F),
        0x80..0x100 => copied::<U, u8>(py, units, 0xFF),
        0x100..0x10000 => copied::<U, u16>(py, units, 0xFFFF),
        _ => copied::<U, u32>(py, units, 0x10_FFFF),
    }
}

/// `widest` is the top of the narrowest range that holds the units, and `O` that range's unit.
#[inline(always)]
fn copied<'py, U: Unit, O: Unit>(py: Python<'py>, units: &[U], widest: u32) -> Option<Object<'py>> {
    // SAFETY: the new str has room for the units, as `O`, and nothing else has seen it.
    unsafe {
        let made = ffi::PyUnicode_New(units.len() as isize, widest);
        let made = Bound::from_owned_ptr_or_opt(py, made)?;
        if !units.is_empty() {
            let data = ffi::PyUnicode_DATA(made.as_ptr()).cast::<MaybeUninit<O>>();
            for (place, unit) in
                std::slice::from_raw_parts_mut(data, units.len()).iter_mut().zip(units)
            {
                place.write(O::truncate(unit.code()));
            }
        }
        Some(made)
    }
}
