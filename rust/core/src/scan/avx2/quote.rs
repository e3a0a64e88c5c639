//! Escaping with no branch for each escape.

use std::arch::x86_64::*;

use super::{Avx2, equal, look_up, mask, narrow, vector};
use crate::scan::escape::{LETTERS, MEANINGS};
use crate::scan::shuffles::STRIDE;
use crate::text::Unit;

impl Avx2 {
    /// Appends a string's content from `from` on, up to a unit that is not ASCII, one whose escape
    /// has more than a letter, or a place near the end. Returns that place.
    #[inline(always)]
    pub fn quote<U: Unit>(self, units: &[U], from: usize, out: &mut Vec<u8>) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { quote(units, from, out) }
    }
}

/// The letter in the escape of each of the first control characters, or zero.
const CONTROL_LETTERS: [u8; 16] = {
    let (mut letters, mut index) = ([0; 16], 0);
    while index < LETTERS.len() {
        if MEANINGS[index] < 16 {
            letters[MEANINGS[index] as usize] = LETTERS[index];
        }
        index += 1;
    }
    letters
};

/// For each set of eight bits, the order that puts byte 8 before each byte whose bit is set.
static SPREADINGS: [[u8; 16]; 256] = {
    let (mut orders, mut bits) = ([[8; 16]; 256], 0);
    while bits < orders.len() {
        let (mut byte, mut len) = (0, 0);
        while byte < 8 {
            len += bits >> byte & 1;
            orders[bits][len] = byte as u8;
            (byte, len) = (byte + 1, len + 1);
        }
        bits += 1;
    }
    orders
};

#[target_feature(enable = "avx2,popcnt")]
fn quote<U: Unit>(units: &[U], mut at: usize, out: &mut Vec<u8>) -> usize {
    let all = |byte: u8| _mm256_set1_epi8(byte as i8);
    while let Some(stride) = units.get(at..).and_then(<[U]>::first_chunk) {
        crate::memory::reserve(out, 2 * STRIDE);
        let (bytes, len) = (narrow(stride), out.len());
        // The sum has its top bit set from 16 on, for which the table gives zero.
        let letters = look_up(CONTROL_LETTERS, _mm256_adds_epu8(bytes, all(0x70)));
        let has_letter = _mm256_cmpgt_epi8(letters, all(0));
        let signs = _mm256_or_si256(equal(bytes, b'"'), equal(bytes, b'\\'));
        let escaped = mask(_mm256_or_si256(signs, has_letter));
        let is_printable = _mm256_cmpgt_epi8(_mm256_add_epi8(bytes, all(1)), all(b' '));
        let stops = !mask(_mm256_or_si256(is_printable, has_letter));
        let bytes = _mm256_blendv_epi8(bytes, letters, has_letter);
        let even = _mm256_unpacklo_epi64(bytes, all(b'\\'));
        let odd = _mm256_unpackhi_epi64(bytes, all(b'\\'));
        let parts = [
            _mm256_castsi256_si128(even),
            _mm256_castsi256_si128(odd),
            _mm256_extracti128_si256(even, 1),
            _mm256_extracti128_si256(odd, 1),
        ];
        // SAFETY: each part writes sixteen bytes and moves on by at most as many, which makes two
        // strides. What is kept is the start of what was written.
        unsafe {
            let mut end = out.as_mut_ptr().add(len);
            for (part, bits) in parts.into_iter().zip(escaped.to_le_bytes()) {
                let order = vector(SPREADINGS[usize::from(bits)]);
                _mm_storeu_si128(end.cast(), _mm_shuffle_epi8(part, order));
                end = end.add(8 + bits.count_ones() as usize);
            }
            if stops != 0 {
                let (taken, before) = (stops.trailing_zeros() as usize, !stops & (stops - 1));
                out.set_len(len + taken + (escaped & before).count_ones() as usize);
                return at + taken;
            }
            out.set_len(len + STRIDE + escaped.count_ones() as usize);
        }
        at += STRIDE;
    }
    at
}
