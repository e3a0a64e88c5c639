//! A `str` from units, written straight into its own memory at the narrowest width that holds it.

use std::mem::MaybeUninit;

use jsonladder_core::internal::scan;
use jsonladder_core::internal::text::{self, Run, Unit};
use pyo3::ffi;
use pyo3::prelude::*;

use super::Object;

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

pub fn is_ascii<U: Unit>(content: Run<'_, U>) -> bool {
    text::union_of_bits(content.units()) < 0x80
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

/// Fills `out` with as many units.
#[inline(always)]
pub fn copy<U: Unit, O: Unit>(units: &[U], out: &mut [MaybeUninit<O>]) {
    assert!(units.len() == out.len());
    if size_of::<U>() == size_of::<O>() {
        // SAFETY: the lengths are equal, and units of one size are the same plain integer.
        unsafe { out.as_mut_ptr().copy_from_nonoverlapping(units.as_ptr().cast(), units.len()) };
    } else {
        narrow(units, out);
    }
}

#[inline(never)]
fn narrow<U: Unit, O: Unit>(units: &[U], out: &mut [MaybeUninit<O>]) {
    use scan::{BLOCK, Block};
    match units.len().checked_sub(BLOCK) {
        // The last block overlaps the one before it.
        Some(last) if size_of::<O>() == 1 => {
            for at in (0..last).step_by(BLOCK).chain([last]) {
                let bytes = Block::load(units, at).bytes();
                let narrowed = bytes.map(|byte| MaybeUninit::new(O::truncate(byte.into())));
                out[at..at + BLOCK].copy_from_slice(&narrowed);
            }
        }
        _ => {
            for (place, unit) in out.iter_mut().zip(units) {
                place.write(O::truncate(unit.code()));
            }
        }
    }
}
