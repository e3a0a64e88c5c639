//! Units on their way into the memory of a `str`.

use std::mem::MaybeUninit;

use jsonladder_core::internal::scan;
use jsonladder_core::internal::text::{self, Run, Unit};

pub fn is_ascii<U: Unit>(content: Run<'_, U>) -> bool {
    text::union_of_bits(content.units()) < 0x80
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
