//! The loops over long strings for 64-bit Arm, behind the interface of those for AVX2.
//!
//! NEON has no instruction that makes a mask of a vector, so a loop makes few, and two at a time.

mod escape;
mod utf8;

use std::arch::aarch64::*;

use super::block::neon::BITS;
use super::shuffles::{POSITIONS, STRIDE};
use super::{BLOCK, Block};
use crate::text::Unit;

/// Stands for NEON, which every target that this module is compiled for has.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Neon(());

impl Neon {
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        Some(Self(()))
    }

    /// As [`string_run`](super::string_run), but may stop early near the end of the text.
    #[inline(always)]
    pub fn string_run<U: Unit>(self, text: &[U], from: usize, quote: u8) -> (usize, bool) {
        // SAFETY: the target has NEON.
        unsafe { string_run(text, from, quote) }
    }
}

#[inline]
#[target_feature(enable = "neon")]
fn string_run<U: Unit>(text: &[U], from: usize, quote: u8) -> (usize, bool) {
    let (mut at, mut largest) = (from, Block::ZERO);
    for units in text.get(from..).unwrap_or_default().as_chunks().0 {
        let [front, back] = narrow(units);
        let stops = [front.controls_or([quote, b'\\']), back.controls_or([quote, b'\\'])];
        if any(vorrq_u8(stops[0], stops[1])) {
            let [stops, non_ascii] = masks(stops, [above_ascii(front), above_ascii(back)]);
            let ascii = non_ascii & (stops ^ (stops - 1)) == 0 && !any(above_ascii(largest));
            return (at + stops.trailing_zeros() as usize, ascii);
        }
        largest = largest.max(front.max(back));
        at += STRIDE;
    }
    (at, !any(above_ascii(largest)))
}

/// Each unit as by [`Unit::byte`].
#[inline(always)]
fn narrow<U: Unit>(units: &[U; STRIDE]) -> [Block; 2] {
    [Block::load(units, 0), Block::load(units, BLOCK)]
}

#[inline]
#[target_feature(enable = "neon")]
fn above_ascii(block: Block) -> uint8x16_t {
    vcltzq_s8(vreinterpretq_s8_u8(block.0))
}

/// Whether some byte is not zero.
#[inline]
#[target_feature(enable = "neon")]
fn any(found: uint8x16_t) -> bool {
    vgetq_lane_u64(vreinterpretq_u64_u8(vpmaxq_u8(found, found)), 0) != 0
}

/// The masks of two searches of a stride, whose bytes are all ones or all zeros.
#[inline]
#[target_feature(enable = "neon")]
fn masks(first: [uint8x16_t; 2], second: [uint8x16_t; 2]) -> [u32; 2] {
    let twos =
        |[front, back]: [uint8x16_t; 2]| vpaddq_u8(vandq_u8(front, BITS), vandq_u8(back, BITS));
    let fours = vpaddq_u8(twos(first), twos(second));
    let both = vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
    [both as u32, (both >> 32) as u32]
}

#[inline(always)]
const fn vector(bytes: [u8; BLOCK]) -> uint8x16_t {
    Block::from_bits(u128::from_le_bytes(bytes)).0
}

/// The order that brings the `kept` ones of eight items to the front.
#[inline]
#[target_feature(enable = "neon")]
fn order_of(kept: u8) -> uint8x8_t {
    vcreate_u8(POSITIONS[usize::from(kept)])
}

#[inline]
#[target_feature(enable = "neon")]
fn widen(bytes: uint8x8_t) -> [uint32x4_t; 2] {
    let halves = vmovl_u8(bytes);
    [vmovl_u16(vget_low_u16(halves)), vmovl_high_u16(halves)]
}
