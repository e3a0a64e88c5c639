//! The loops over long strings, 32 units at a time, for processors that have AVX2.
//!
//! Each loop does as much as it can in whole vectors, and leaves the rest to the portable code
//! that calls it.

mod escape;
mod quote;
mod utf8;

use std::arch::x86_64::*;

use super::marks::{STEP, STEPS, Stretch, last_marks, marks_by};
use super::shuffles::{POSITIONS, STRIDE};
use crate::text::Unit;

/// Proof that the processor has the features which the loops are compiled for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")).then_some(Self(()))
    }

    /// As [`string_run`](super::string_run), but may stop early near the end of the text.
    #[inline(always)]
    pub fn string_run<U: Unit>(self, text: &[U], from: usize, quote: u8) -> (usize, bool) {
        // SAFETY: `self` proves the features.
        unsafe { string_run(text, from, quote) }
    }

    /// Fills in a stretch, and gives its start, from which back to `from` there is no mark.
    #[inline(always)]
    pub(super) fn next_marks<U: Unit>(self, text: &[U], from: usize, into: &mut Stretch) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { next_marks(text, from, into) }
    }
}

/// Most texts have no mark, which a test for less shows.
#[target_feature(enable = "avx2,popcnt")]
fn next_marks<U: Unit>(text: &[U], mut at: usize, stretch: &mut Stretch) -> usize {
    let has_sign = |window: &[U; 2 * STEP + 1]| {
        let load = |at: usize| narrow(window[at..].first_chunk().expect("it is in the window"));
        let signs = |at: usize| {
            let lowered = _mm256_add_epi8(load(at + 1), _mm256_set1_epi8((0x80 - b'0') as i8));
            let digit = _mm256_cmpgt_epi8(_mm256_set1_epi8(i8::MIN + 10), lowered);
            let comma = _mm256_and_si256(equal(load(at), b','), digit);
            _mm256_or_si256(comma, _mm256_or_si256(equal(load(at), b'<'), equal(load(at), b'\\')))
        };
        mask(_mm256_or_si256(signs(0), signs(STEP))) != 0
    };
    loop {
        match text[at..].first_chunk() {
            Some(window) if has_sign(window) => break,
            Some(_) => at += 2 * STEP,
            None if text.last_chunk().is_none_or(has_sign) => break,
            None if text.last().is_some_and(|last| last.byte() == b'<') => break,
            None => return text.len(),
        }
    }
    fill_marks(text, at, stretch);
    at
}

#[inline(never)]
#[target_feature(enable = "avx2,popcnt")]
fn fill_marks<U: Unit>(text: &[U], start: usize, stretch: &mut Stretch) {
    /// The units after a step that `marks_by` looks at.
    const LOOK_AHEAD: usize = 4;
    let marks_in = |window: &[U; STEP + LOOK_AHEAD]| {
        let load =
            |ahead: usize| narrow(window[ahead..].first_chunk().expect("it is in the window"));
        mask(marks_by(
            |ahead, byte| equal(load(ahead), byte),
            |ahead, low, high| {
                let above = _mm256_sub_epi8(load(ahead), _mm256_set1_epi8(low as i8));
                let capped = _mm256_min_epu8(above, _mm256_set1_epi8((high - low) as i8));
                _mm256_cmpeq_epi8(capped, above)
            },
            |one, other| _mm256_and_si256(one, other),
            |one, other| _mm256_or_si256(one, other),
        ))
    };
    let own = &text[start..];
    let whole = own.len().saturating_sub(LOOK_AHEAD) / STEP;
    let window = |step: usize| own[step * STEP..].first_chunk().expect("the step is whole");
    stretch.fill(0..whole, |step| marks_in(window(step)));
    if whole >= STEPS {
        return;
    }
    // The last window overlaps those before it.
    let at = start + whole * STEP;
    let rest = match text.last_chunk() {
        Some(window) => {
            let all =
                u64::from(marks_in(window)) | last_marks(text, text.len() - LOOK_AHEAD) << STEP;
            all >> (at + window.len() - text.len())
        }
        None => last_marks(text, at),
    };
    stretch.fill(whole..whole + 2, |step| (rest >> ((step - whole) * STEP)) as u32);
}

#[target_feature(enable = "avx2,popcnt")]
fn string_run<U: Unit>(text: &[U], from: usize, quote: u8) -> (usize, bool) {
    let (mut at, mut non_ascii) = (from, 0);
    while let Some(units) = text.get(at..).and_then(<[U]>::first_chunk) {
        let bytes = narrow(units);
        let marks = _mm256_or_si256(equal(bytes, quote), equal(bytes, b'\\'));
        let stops = mask(_mm256_or_si256(marks, controls(bytes)));
        if stops != 0 {
            non_ascii |= mask(bytes) & (stops ^ (stops - 1));
            return (at + stops.trailing_zeros() as usize, non_ascii == 0);
        }
        non_ascii |= mask(bytes);
        at += STRIDE;
    }
    (at, non_ascii == 0)
}

/// Each unit as by [`Unit::byte`].
#[inline]
#[target_feature(enable = "avx2")]
fn narrow<U: Unit>(units: &[U; STRIDE]) -> __m256i {
    // SAFETY: the units are `size_of::<U>()` vectors of plain integers, and no arm below loads
    // more than that. The loads need no alignment.
    let load = |index| unsafe { _mm256_loadu_si256(units.as_ptr().cast::<__m256i>().add(index)) };
    // Packing works within each half of a vector, so a permutation follows it.
    match size_of::<U>() {
        1 => load(0),
        2 => {
            let cap = |wide| _mm256_min_epu16(wide, _mm256_set1_epi16(0xFF));
            _mm256_permute4x64_epi64(_mm256_packus_epi16(cap(load(0)), cap(load(1))), 0b11_01_10_00)
        }
        _ => {
            let front = _mm256_packs_epi32(load(0), load(1));
            let packed = _mm256_packus_epi16(front, _mm256_packs_epi32(load(2), load(3)));
            _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn equal(bytes: __m256i, byte: u8) -> __m256i {
    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8))
}

#[inline]
#[target_feature(enable = "avx2")]
fn controls(bytes: __m256i) -> __m256i {
    _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(0x1F)), bytes)
}

/// The top bit of each byte.
#[inline]
#[target_feature(enable = "avx2")]
fn mask(bytes: __m256i) -> u32 {
    _mm256_movemask_epi8(bytes) as u32
}

/// For each byte, the entry of `table` that its low four bits name; zero if its top bit is set.
#[inline]
#[target_feature(enable = "avx2")]
fn look_up(table: [u8; 16], indexes: __m256i) -> __m256i {
    _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(vector(table)), indexes)
}

#[inline(always)]
fn vector(bytes: [u8; 16]) -> __m128i {
    // SAFETY: both types are sixteen bytes, of which any are valid.
    unsafe { std::mem::transmute(bytes) }
}

/// The order that brings the `kept` ones of eight items to the front.
#[inline]
#[target_feature(enable = "avx2")]
fn order_of(kept: u8) -> __m128i {
    _mm_cvtsi64_si128(POSITIONS[usize::from(kept)] as i64)
}
