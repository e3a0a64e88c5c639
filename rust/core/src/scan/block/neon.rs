//! A block in a NEON register.

use std::arch::aarch64::*;

use super::BLOCK;
use crate::text::Unit;

/// Sixteen bytes. A search gives a mask, with bit `n` for byte `n`.
#[derive(Debug, Clone, Copy)]
pub struct Block(pub(in crate::scan) uint8x16_t);

/// Evaluates intrinsics that touch no memory.
macro_rules! neon {
    ($body:expr) => {
        // SAFETY: this module is compiled only for targets that have NEON, which is all that these
        // intrinsics require.
        unsafe { $body }
    };
}

/// Each byte has the bit that stands for it in its half of a mask.
pub(in crate::scan) const BITS: uint8x16_t =
    Block::from_bits(0x8040_2010_0804_0201_8040_2010_0804_0201).0;

/// A bit for each byte of `found`, which are all ones or all zeros.
#[inline(always)]
pub(in crate::scan) fn mask(found: uint8x16_t) -> u32 {
    neon!({
        let bits = vandq_u8(found, BITS);
        let twos = vpaddq_u8(bits, bits);
        let fours = vpaddq_u8(twos, twos);
        vgetq_lane_u16(vreinterpretq_u16_u8(vpaddq_u8(fours, fours)), 0).into()
    })
}

impl Block {
    /// Sixteen zeros.
    pub const ZERO: Self = Self::from_bits(0);

    #[inline(always)]
    pub(in crate::scan) fn narrow<U: Unit>(units: &[U; BLOCK]) -> Self {
        let start = units.as_ptr();
        // SAFETY: the units are plain integers, and each arm loads sixteen of their size.
        Self(unsafe {
            let join = |low, high| vqmovn_high_u16(vqmovn_u16(low), high);
            match size_of::<U>() {
                1 => vld1q_u8(start.cast()),
                2 => join(vld1q_u16(start.cast()), vld1q_u16(start.add(8).cast())),
                _ => {
                    let load = |at| vld1q_u32(start.add(at).cast());
                    let eight = |at| vqmovn_high_u32(vqmovn_u32(load(at)), load(at + 4));
                    join(eight(0), eight(8))
                }
            }
        })
    }

    #[inline(always)]
    pub(in crate::scan) const fn from_bits(bits: u128) -> Self {
        // SAFETY: both types are sixteen bytes, of which any are valid.
        Self(unsafe { std::mem::transmute::<u128, uint8x16_t>(bits) })
    }

    /// The bytes as one number, the first lowest.
    #[inline(always)]
    pub fn bits(self) -> u128 {
        // SAFETY: both types are sixteen bytes, of which any are valid.
        unsafe { std::mem::transmute(self.0) }
    }

    #[inline(always)]
    pub(in crate::scan) fn and(self, other: Self) -> Self {
        Self(neon!(vandq_u8(self.0, other.0)))
    }

    /// The bytes that are one of `wanted`.
    #[inline(always)]
    pub fn any_of<const N: usize>(self, wanted: [u8; N]) -> u32 {
        mask(self.matches(wanted))
    }

    #[inline(always)]
    pub(in crate::scan) fn matches<const N: usize>(self, wanted: [u8; N]) -> uint8x16_t {
        let add = |found, byte| neon!(vorrq_u8(found, vceqq_u8(self.0, vdupq_n_u8(byte))));
        wanted.into_iter().fold(Self::ZERO.0, add)
    }

    /// The bytes that are one of `wanted` or a control character.
    #[inline(always)]
    pub(in crate::scan) fn controls_or<const N: usize>(self, wanted: [u8; N]) -> uint8x16_t {
        neon!(vorrq_u8(self.matches(wanted), vcltq_u8(self.0, vdupq_n_u8(0x20))))
    }

    /// The bytes that are `quote`, a backslash or a control character.
    #[inline(always)]
    pub fn string_stops(self, quote: u8) -> u32 {
        mask(self.controls_or([quote, b'\\']))
    }

    /// The bytes above 127.
    #[inline(always)]
    pub fn non_ascii(self) -> u32 {
        mask(neon!(vcltzq_s8(vreinterpretq_s8_u8(self.0))))
    }

    /// The bytes that continue a character of UTF-8.
    #[inline(always)]
    pub(in crate::scan) fn continuing(self) -> uint8x16_t {
        neon!(vcltq_s8(vreinterpretq_s8_u8(self.0), vdupq_n_s8(-0x40)))
    }

    /// How many bytes continue a character of UTF-8.
    #[inline(always)]
    pub fn continuations(self) -> usize {
        neon!(vaddvq_u8(vshrq_n_u8(self.continuing(), 7))).into()
    }

    /// The larger of each pair of bytes.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(neon!(vmaxq_u8(self.0, other.0)))
    }

    /// The bytes from `low` to `high`, which are ASCII.
    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> u32 {
        mask(neon!(vcleq_u8(vsubq_u8(self.0, vdupq_n_u8(low)), vdupq_n_u8(high - low))))
    }

    /// The bytes that are decimal digits.
    #[inline(always)]
    pub fn digits(self) -> u32 {
        self.within(b'0', b'9')
    }

    /// The number that the bytes spell. Each is a digit or zero.
    #[inline(always)]
    pub fn decimal(self) -> u64 {
        neon!({
            let ones = vreinterpretq_u16_u8(vandq_u8(self.0, vdupq_n_u8(0x0F)));
            let twos = vreinterpretq_u32_u16(vshrq_n_u16(vmulq_n_u16(ones, 10 << 8 | 1), 8));
            let fours = vshrq_n_u32(vmulq_n_u32(twos, 100 << 16 | 1), 16);
            let weights = vreinterpretq_u32_u64(vdupq_n_u64(1 << 32 | 10_000));
            let eights = vpaddlq_u32(vmulq_u32(fours, weights));
            vgetq_lane_u64(eights, 0) * 100_000_000 + vgetq_lane_u64(eights, 1)
        })
    }
}
