//! A block in an SSE2 register.

use std::arch::x86_64::*;

use super::BLOCK;
use crate::text::Unit;

/// Sixteen bytes. A search gives a mask, with bit `n` for byte `n`.
#[derive(Debug, Clone, Copy)]
pub struct Block(__m128i);

/// Evaluates intrinsics that touch no memory.
macro_rules! sse2 {
    ($body:expr) => {
        // SAFETY: SSE2 is part of x86-64, and is all that these intrinsics require.
        unsafe { $body }
    };
}

impl Block {
    /// Sixteen zeros.
    // SAFETY: both types are sixteen bytes, of which any are valid.
    pub const ZERO: Self = Self(unsafe { std::mem::transmute::<u128, __m128i>(0) });

    #[inline(always)]
    pub(super) fn narrow<U: Unit>(units: &[U; BLOCK]) -> Self {
        // SAFETY: sixteen units are `size_of::<U>()` vectors of plain integers, and no arm below
        // loads more than that. The loads need no alignment.
        let load = |index| unsafe { _mm_loadu_si128(units.as_ptr().cast::<__m128i>().add(index)) };
        Self(sse2!(match size_of::<U>() {
            1 => load(0),
            2 => {
                // Packing takes its input as signed, so the large units are capped first.
                let cap = |wide| _mm_sub_epi16(wide, _mm_subs_epu16(wide, _mm_set1_epi16(0xFF)));
                _mm_packus_epi16(cap(load(0)), cap(load(1)))
            }
            _ => _mm_packus_epi16(
                _mm_packs_epi32(load(0), load(1)),
                _mm_packs_epi32(load(2), load(3)),
            ),
        }))
    }

    #[inline(always)]
    pub(super) fn from_bits(bits: u128) -> Self {
        Self(sse2!(_mm_set_epi64x((bits >> 64) as i64, bits as i64)))
    }

    /// The bytes as one number, the first lowest.
    #[inline(always)]
    pub fn bits(self) -> u128 {
        // SAFETY: both types are sixteen bytes, of which any are valid.
        unsafe { std::mem::transmute(self.0) }
    }

    #[inline(always)]
    pub(in crate::scan) fn and(self, other: Self) -> Self {
        Self(sse2!(_mm_and_si128(self.0, other.0)))
    }

    /// The bytes that are one of `wanted`.
    #[inline(always)]
    pub fn any_of<const N: usize>(self, wanted: [u8; N]) -> u32 {
        Self(self.matches(wanted)).non_ascii()
    }

    #[inline(always)]
    fn matches<const N: usize>(self, wanted: [u8; N]) -> __m128i {
        let mut found = sse2!(_mm_setzero_si128());
        for byte in wanted {
            found = sse2!(_mm_or_si128(found, _mm_cmpeq_epi8(self.0, _mm_set1_epi8(byte as i8))));
        }
        found
    }

    #[inline(always)]
    fn at_most(self, most: u8) -> __m128i {
        sse2!(_mm_cmpeq_epi8(_mm_min_epu8(self.0, _mm_set1_epi8(most as i8)), self.0))
    }

    /// The bytes that are `quote`, a backslash or a control character.
    #[inline(always)]
    pub fn string_stops(self, quote: u8) -> u32 {
        Self(sse2!(_mm_or_si128(self.matches([quote, b'\\']), self.at_most(0x1F)))).non_ascii()
    }

    /// The bytes above 127.
    #[inline(always)]
    pub fn non_ascii(self) -> u32 {
        sse2!(_mm_movemask_epi8(self.0)) as u32
    }

    /// How many bytes continue a character of UTF-8.
    #[inline(always)]
    pub fn continuations(self) -> usize {
        sse2!({
            let found =
                _mm_and_si128(_mm_cmplt_epi8(self.0, _mm_set1_epi8(-0x40)), _mm_set1_epi8(1));
            let sums = _mm_sad_epu8(found, _mm_setzero_si128());
            _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_si128(sums, 8))) as usize
        })
    }

    /// The larger of each pair of bytes.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(sse2!(_mm_max_epu8(self.0, other.0)))
    }

    /// The bytes from `low` to `high`, which are ASCII.
    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> u32 {
        let values = Self(sse2!(_mm_sub_epi8(self.0, _mm_set1_epi8(low as i8))));
        Self(values.at_most(high - low)).non_ascii()
    }

    /// The bytes that are decimal digits.
    #[inline(always)]
    pub fn digits(self) -> u32 {
        self.within(b'0', b'9')
    }

    /// The number that the bytes spell. Each is a digit or zero.
    #[inline(always)]
    pub fn decimal(self) -> u64 {
        let halves = sse2!({
            let ones = _mm_and_si128(self.0, _mm_set1_epi8(0x0F));
            let twos = _mm_srli_epi16(_mm_mullo_epi16(ones, _mm_set1_epi16(10 << 8 | 1)), 8);
            let fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
            let fours = _mm_packs_epi32(fours, fours);
            _mm_cvtsi128_si64(_mm_madd_epi16(fours, _mm_set1_epi32(1 << 16 | 10_000))) as u64
        });
        (halves & 0xFFFF_FFFF) * 100_000_000 + (halves >> 32)
    }
}
