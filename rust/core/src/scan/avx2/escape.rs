//! Unescaping with no branch for each escape.

use std::arch::x86_64::*;

use super::{Avx2, controls, equal, look_up, mask, narrow, order_of};
use crate::scan::shuffles::{LETTER_BY_SLOT, MEANING_BY_SLOT, SLOT_OFFSETS, STRIDE, escape_starts};
use crate::text::Unit;

impl Avx2 {
    /// Appends a string's content from `from` on, up to its end, an escape of more than one
    /// letter, a fault, or a place near the end of the text. Returns that place, which is never
    /// inside an escape, and whether all that it appended is ASCII.
    #[inline(always)]
    pub fn unescape<U: Unit>(self, text: &[U], from: usize, out: &mut Vec<U>) -> (usize, bool) {
        // SAFETY: `self` proves the features.
        unsafe { unescape(text, from, out) }
    }
}

#[target_feature(enable = "avx2,popcnt")]
fn unescape<U: Unit>(text: &[U], from: usize, out: &mut Vec<U>) -> (usize, bool) {
    // `carry` is 1 when the last stride ended in a backslash that starts an escape.
    let (mut at, mut carry, mut non_ascii) = (from, 0, 0);
    while let Some(units) = text.get(at..).and_then(<[U]>::first_chunk) {
        crate::memory::reserve(out, STRIDE);
        let (bytes, len) = (narrow(units), out.len());
        let backslashes = mask(equal(bytes, b'\\'));
        let mut stops = mask(_mm256_or_si256(equal(bytes, b'"'), controls(bytes)));
        let (mut kept, mut letters) = (u32::MAX, 0);
        if backslashes | carry == 0 {
            // SAFETY: there is room for a stride.
            unsafe { out.as_mut_ptr().add(len).cast::<[U; STRIDE]>().write(*units) };
        } else {
            let starts = escape_starts(backslashes & !carry);
            (kept, letters, carry) = (!starts, starts << 1 | carry, starts >> 31);
            let high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(0x0F));
            let slots = _mm256_add_epi8(bytes, look_up(SLOT_OFFSETS, high));
            let known = mask(_mm256_cmpeq_epi8(look_up(LETTER_BY_SLOT, slots), bytes));
            stops = stops & !letters | letters & !known;
            let changes = _mm256_xor_si256(look_up(MEANING_BY_SLOT, slots), bytes);
            let changes = _mm256_and_si256(changes, spread(letters));
            // SAFETY: there is room for a stride.
            unsafe { write_kept(units, changes, kept, out.as_mut_ptr().add(len)) };
        }
        if stops != 0 {
            let (stop, before) = (stops.trailing_zeros(), !stops & (stops - 1));
            // SAFETY: no more units are added than were kept, and those were written.
            unsafe { out.set_len(len + (kept & before).count_ones() as usize) };
            non_ascii |= mask(bytes) & before;
            return (at + stop as usize - (letters >> stop & 1) as usize, non_ascii == 0);
        }
        // SAFETY: the units that were kept were written.
        unsafe { out.set_len(len + kept.count_ones() as usize) };
        non_ascii |= mask(bytes);
        at += STRIDE;
    }
    (at - carry as usize, non_ascii == 0)
}

/// A byte of ones for each bit that is set.
#[inline]
#[target_feature(enable = "avx2")]
fn spread(bits: u32) -> __m256i {
    const ONES: i64 = 0x0101_0101_0101_0101;
    let owners = _mm256_setr_epi64x(0, ONES, 2 * ONES, 3 * ONES);
    let copies = _mm256_shuffle_epi8(_mm256_set1_epi32(bits as i32), owners);
    let wanted = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    _mm256_cmpeq_epi8(_mm256_and_si256(copies, wanted), wanted)
}

/// Writes the `kept` units one after another, each XORed with its byte of `changes`.
///
/// # Safety
/// `out` has room for a stride.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
unsafe fn write_kept<U: Unit>(units: &[U; STRIDE], changes: __m256i, kept: u32, mut out: *mut U) {
    let (front, back) = (_mm256_castsi256_si128(changes), _mm256_extracti128_si256(changes, 1));
    let changes = [front, _mm_srli_si128(front, 8), back, _mm_srli_si128(back, 8)];
    for (part, kept) in kept.to_le_bytes().into_iter().enumerate() {
        let (from, change, order) = (units[8 * part..].as_ptr(), changes[part], order_of(kept));
        // SAFETY: each arm reads eight units of the stride and writes eight, and `out` has moved
        // by at most eight for each part before.
        unsafe {
            match size_of::<U>() {
                1 => {
                    let changed = _mm_xor_si128(_mm_loadl_epi64(from.cast()), change);
                    _mm_storel_epi64(out.cast(), _mm_shuffle_epi8(changed, order));
                }
                2 => {
                    let changed =
                        _mm_xor_si128(_mm_loadu_si128(from.cast()), _mm_cvtepu8_epi16(change));
                    let low = _mm_add_epi8(order, order);
                    let order = _mm_unpacklo_epi8(low, _mm_add_epi8(low, _mm_set1_epi8(1)));
                    _mm_storeu_si128(out.cast(), _mm_shuffle_epi8(changed, order));
                }
                _ => {
                    let change = _mm256_cvtepu8_epi32(change);
                    let changed = _mm256_xor_si256(_mm256_loadu_si256(from.cast()), change);
                    let order = _mm256_cvtepu8_epi32(order);
                    _mm256_storeu_si256(out.cast(), _mm256_permutevar8x32_epi32(changed, order));
                }
            }
            out = out.add(kept.count_ones() as usize);
        }
    }
}
