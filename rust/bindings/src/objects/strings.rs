//! A `str` from units, written straight into its own memory at the narrowest width that holds it.

use std::mem::MaybeUninit;

use jsonladder_core::internal::scan;
use jsonladder_core::internal::text::{self, Run, Unit};
use pyo3::ffi;
use pyo3::prelude::*;

use super::Object;
use super::copying::{copy, is_ascii};

/// The `str` for the units.
///
/// # Safety
/// `ascii` is true only if all of `content` is ASCII. Python trusts a `str` that is marked so.
#[inline(always)]
pub unsafe fn string<'py, U: Unit>(
    py: Python<'py>,
    content: Run<'_, U>,
    ascii: bool,
) -> Option<Object<'py>> {
    debug_assert!(!ascii || is_ascii(content));
    if !ascii || content.len() < 2 {
        return any_string(py, content);
    }
    #[cfg(known_layout)]
    return match super::layout::is_confirmed() {
        // SAFETY: the layouts are confirmed, and the caller vouches for the content.
        true => unsafe { super::layout::ascii_string(py, content) },
        false => any_string(py, content),
    };
    #[cfg(not(known_layout))]
    return written::<U, u8>(py, content, content.len(), 0x7F);
}

/// [`string`], for units that nobody vouches for.
pub fn checked_string<'py, U: Unit>(py: Python<'py>, content: Run<'_, U>) -> Option<Object<'py>> {
    // SAFETY: the flag is worked out here.
    unsafe { string(py, content, is_ascii(content)) }
}

#[inline(never)]
fn any_string<'py, U: Unit>(py: Python<'py>, content: Run<'_, U>) -> Option<Object<'py>> {
    let (len, widest) = match U::UTF8 {
        true => scan::measure_utf8(content),
        false => (content.len(), widest_of(content.units())),
    };
    match (len, widest) {
        (1, _) => {
            let (code, _) = text::code_point_at(content.units(), 0).unwrap_or_default();
            // Python shares the strings of one Latin-1 character.
            // SAFETY: the call returns a new reference or null.
            unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyUnicode_FromOrdinal(code as i32)) }
        }
        (_, ..=0xFF) => written::<U, u8>(py, content, len, widest),
        (_, 0x100..=0xFFFF) => written::<U, u16>(py, content, len, widest),
        _ => written::<U, u32>(py, content, len, widest),
    }
}

/// The top of the narrowest range that holds the code points.
#[inline(always)]
fn widest_of<U: Unit>(codes: &[U]) -> u32 {
    let top = U::truncate(u32::MAX).code().min(0x10_FFFF);
    let mut widest = 0x7F;
    for part in codes.chunks(64) {
        widest = widest.max(match text::union_of_bits(part) {
            ..0x80 => 0x7F,
            0x80..0x100 => 0xFF,
            0x100..0x10000 => 0xFFFF,
            _ => 0x10_FFFF,
        });
        if widest == top {
            break;
        }
    }
    widest
}

/// `widest` is the top of the narrowest range that holds the `len` characters, and `O` that
/// range's unit.
#[inline(always)]
fn written<'py, U: Unit, O: Unit>(
    py: Python<'py>,
    content: Run<'_, U>,
    len: usize,
    widest: u32,
) -> Option<Object<'py>> {
    debug_assert_eq!(size_of::<O>(), 1 << (u8::from(widest > 0xFF) + u8::from(widest > 0xFFFF)));
    // SAFETY: the call returns a new reference or null.
    let made =
        unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyUnicode_New(len as isize, widest)) }?;
    if len > 0 {
        // SAFETY: the new str has room for `len` units of `O`, and nothing else has seen it.
        let data = unsafe {
            std::slice::from_raw_parts_mut(
                ffi::PyUnicode_DATA(made.as_ptr()).cast::<MaybeUninit<O>>(),
                len,
            )
        };
        if len == content.len() {
            copy(content.units(), data)
        } else {
            scan::decode_utf8(content, data)
        }
    }
    Some(made)
}
