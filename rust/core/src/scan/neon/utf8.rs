//! To and from UTF-8, four characters at a time, whatever their lengths.

use std::arch::aarch64::*;
use std::mem::MaybeUninit;

use super::{Neon, above_ascii, any, order_of, vector, widen};
use crate::scan::block::neon::mask;
use crate::scan::shuffles::JOININGS;
use crate::scan::{BLOCK, Block};
use crate::text::{Run, Unit};

impl Neon {
    /// Writes the code point that each leading byte starts, until `out` is full. Returns the number
    /// written.
    #[inline(always)]
    pub fn decode<U: Unit, O: Unit>(self, utf8: Run<'_, U>, out: &mut [MaybeUninit<O>]) -> usize {
        // SAFETY: the target has NEON.
        unsafe { decode(utf8, out) }
    }

    /// Appends the code points as UTF-8.
    #[inline(always)]
    pub fn encode<U: Unit>(self, codes: &[[U; 8]], out: &mut Vec<u8>) {
        // SAFETY: the target has NEON.
        unsafe { encode(codes, out) }
    }
}

#[target_feature(enable = "neon")]
fn decode<U: Unit, O: Unit>(utf8: Run<'_, U>, out: &mut [MaybeUninit<O>]) -> usize {
    let (mut at, mut written) = (0, 0);
    while let (true, Some(room)) = (at + BLOCK <= utf8.len(), out[written..].first_chunk_mut()) {
        written += decode_block(utf8, at, room);
        at += BLOCK;
    }
    // A step writes a whole block of units, which `out` has no room for near its end.
    let mut room = [MaybeUninit::uninit(); BLOCK];
    while at < utf8.len() {
        let count = decode_block(utf8, at, &mut room).min(out.len() - written);
        out[written..][..count].copy_from_slice(&room[..count]);
        (at, written) = (at + BLOCK, written + count);
    }
    written
}

/// Writes the characters that start in the block at `at` and within the run, and gives their number.
#[inline]
#[target_feature(enable = "neon")]
fn decode_block<U: Unit, O: Unit>(
    utf8: Run<'_, U>,
    at: usize,
    out: &mut [MaybeUninit<O>; BLOCK],
) -> usize {
    let (block, len) = (utf8.block(at), BLOCK.min(utf8.len() - at));
    if !any(above_ascii(block)) {
        *out = block.bytes().map(|byte| MaybeUninit::new(O::truncate(byte.into())));
        return len;
    }
    let leads = !mask(block.continuing()) & ((1 << len) - 1);
    let mut written = 0;
    for (Block(bytes), leads) in [(block, leads as u8), (utf8.block(at + 8), (leads >> 8) as u8)] {
        let (order, count) = (order_of(leads), leads.count_ones() as usize);
        let places = out[written..].first_chunk_mut::<8>().expect("no more units than bytes");
        let places = places.as_chunks_mut().0;
        store(&mut places[0], code_points(bytes, order, 0));
        if count > 4 {
            store(&mut places[1], code_points(bytes, order, 4));
        }
        written += count;
    }
    written
}

/// The four code points whose positions in `bytes` stand in `order`, from the `first` on.
#[inline]
#[target_feature(enable = "neon")]
fn code_points(bytes: uint8x16_t, order: uint8x8_t, first: u8) -> uint32x4_t {
    // By the high four bits of a leading byte: the shift that drops its marker, and the one that
    // then drops the bytes which belong to later characters.
    const LEFT: [u8; 16] = [7, 7, 7, 7, 7, 7, 7, 7, 0, 0, 0, 0, 9, 9, 10, 11];
    const RIGHT: [u8; 16] = [25, 25, 25, 25, 25, 25, 25, 25, 0, 0, 0, 0, 21, 21, 16, 11];
    const LANES: [u8; 16] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3];
    // Each lane gets a leading byte and the three after it, the first highest.
    let starts = vqtbl1q_u8(vcombine_u8(order, order), vaddq_u8(vector(LANES), vdupq_n_u8(first)));
    let places = vaddq_u8(starts, vreinterpretq_u8_u32(vdupq_n_u32(0x0001_0203)));
    let words = vreinterpretq_u16_u8(vqtbl1q_u8(bytes, places));
    let pairs = vreinterpretq_u32_u16(vsliq_n_u16(words, vshrq_n_u16(words, 8), 6));
    let joined = vsliq_n_u32(pairs, vshrq_n_u32(pairs, 16), 12);
    let kinds = vreinterpretq_u8_u32(vshrq_n_u32(vreinterpretq_u32_u16(words), 28));
    // A shift goes by the lowest byte of its lane, and to the right when that is negative.
    let shift = |table| vreinterpretq_s32_u8(vqtbl1q_u8(table, kinds));
    let right = vsubq_u8(vdupq_n_u8(0), vector(RIGHT));
    vshlq_u32(vshlq_u32(joined, shift(vector(LEFT))), shift(right))
}

#[inline]
#[target_feature(enable = "neon")]
fn store<O: Unit>(place: &mut [MaybeUninit<O>; 4], codes: uint32x4_t) {
    // SAFETY: both types are sixteen bytes, of which any are valid.
    let codes: [u32; 4] = unsafe { std::mem::transmute(codes) };
    *place = codes.map(|code| MaybeUninit::new(O::truncate(code)));
}

#[target_feature(enable = "neon")]
fn encode<U: Unit>(codes: &[[U; 8]], out: &mut Vec<u8>) {
    for units in codes {
        let start = units.as_ptr();
        // SAFETY: each arm reads eight units, which are plain integers.
        let halves = unsafe {
            match size_of::<U>() {
                1 => widen(vld1_u8(start.cast())),
                2 => [vmovl_u16(vld1_u16(start.cast())), vmovl_u16(vld1_u16(start.add(4).cast()))],
                _ => [vld1q_u32(start.cast()), vld1q_u32(start.add(4).cast())],
            }
        };
        crate::memory::reserve(out, 2 * BLOCK);
        let mut len = out.len();
        for codes in halves {
            let (bytes, count) = encoded(codes);
            // SAFETY: there is room for two blocks, and each half takes at most one.
            unsafe { vst1q_u8(out.as_mut_ptr().add(len), bytes) };
            len += count;
        }
        // SAFETY: the bytes up to `len` were just written.
        unsafe { out.set_len(len) };
    }
}

/// Four code points as UTF-8, and its length.
#[inline]
#[target_feature(enable = "neon")]
fn encoded(codes: uint32x4_t) -> (uint8x16_t, usize) {
    let all = |bits| vdupq_n_u32(bits);
    let above = |bound| vcgtq_u32(codes, all(bound));
    let (two, three, four) = (above(0x7F), above(0x7FF), above(0xFFFF));
    let twelves = vreinterpretq_u16_u32(vsliq_n_u32(codes, vshrq_n_u32(codes, 12), 16));
    let sixes = vreinterpretq_u32_u16(vsliq_n_u16(twelves, vshrq_n_u16(twelves, 6), 8));
    let marks = vbslq_u32(four, all(0xF080_8080), vbslq_u32(three, all(0xE0_8080), all(0xC080)));
    let words = vbslq_u32(two, vbslq_u32(all(0x3F3F_3F3F), vorrq_u32(sixes, marks), marks), codes);
    // One sum gives both the index into `JOININGS` and, above that, the bytes beyond four.
    let bits = vreinterpretq_u32_u8(vector([1, 0, 0, 0, 2, 0, 0, 0, 4, 0, 0, 0, 8, 0, 0, 0]));
    let weight = |longer, times| vandq_u32(longer, vmlaq_n_u32(all(0x100), bits, times));
    let sum = vaddvq_u32(vaddq_u32(vaddq_u32(weight(two, 1), weight(three, 15)), weight(four, 1)));
    let joining = vector(JOININGS[sum as usize % 256]);
    (vqtbl1q_u8(vreinterpretq_u8_u32(words), joining), 4 + sum as usize / 256)
}
