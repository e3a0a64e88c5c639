//! Unescaping with no branch for each escape.

use std::arch::aarch64::*;

use super::{Neon, above_ascii, any, masks, narrow, order_of, vector, widen};
use crate::scan::Block;
use crate::scan::block::neon::BITS;
use crate::scan::shuffles::{LETTER_BY_SLOT, MEANING_BY_SLOT, SLOT_OFFSETS, STRIDE, escape_starts};
use crate::text::Unit;

impl Neon {
    /// Appends a string's content from `from` on, up to its end, an escape of more than one
    /// letter, a fault, or a place near the end of the text. Returns that place, which is never
    /// inside an escape, and whether all that it appended is ASCII.
    #[inline(always)]
    pub fn unescape<U: Unit>(self, text: &[U], from: usize, out: &mut Vec<U>) -> (usize, bool) {
        // SAFETY: the target has NEON.
        unsafe { unescape(text, from, out) }
    }
}

#[target_feature(enable = "neon")]
fn unescape<U: Unit>(text: &[U], from: usize, out: &mut Vec<U>) -> (usize, bool) {
    // `carry` is 1 when the last stride ended in a backslash that starts an escape.
    let (mut at, mut carry, mut largest) = (from, 0, Block::ZERO);
    for units in text.get(from..).unwrap_or_default().as_chunks().0 {
        crate::memory::reserve(out, STRIDE);
        let ([front, back], len) = (narrow(units), out.len());
        let [backslashes, mut stops] = masks(
            [front.matches([b'\\']), back.matches([b'\\'])],
            [front.controls_or([b'"']), back.controls_or([b'"'])],
        );
        let (mut kept, mut letters, mut count) = (u32::MAX, 0, STRIDE);
        if backslashes | carry == 0 {
            // SAFETY: there is room for a stride.
            unsafe { out.as_mut_ptr().add(len).cast::<[U; STRIDE]>().write(*units) };
        } else {
            let starts = escape_starts(backslashes & !carry);
            (kept, letters, carry) = (!starts, starts << 1 | carry, starts >> 31);
            let [are_front, are_back] = spread(letters);
            let (front, back) = (translate(front, are_front), translate(back, are_back));
            stops &= !letters;
            let unknown = [front.unknown, back.unknown];
            if any(vorrq_u8(front.unknown, back.unknown)) {
                stops |= masks(unknown, unknown)[0];
            }
            let changes = [front.changes, back.changes];
            // SAFETY: there is room for a stride.
            count = unsafe { write_kept(units, changes, kept, out.as_mut_ptr().add(len)) };
        }
        if stops != 0 {
            let (stop, before) = (stops.trailing_zeros(), !stops & (stops - 1));
            // SAFETY: no more units are added than were kept, and those were written.
            unsafe { out.set_len(len + (kept & before).count_ones() as usize) };
            let wide = [above_ascii(front), above_ascii(back)];
            let ascii = masks(wide, wide)[0] & before == 0 && !any(above_ascii(largest));
            return (at + stop as usize - (letters >> stop & 1) as usize, ascii);
        }
        // SAFETY: the units that were kept were written.
        unsafe { out.set_len(len + count) };
        largest = largest.max(front.max(back));
        at += STRIDE;
    }
    (at - carry as usize, !any(above_ascii(largest)))
}

/// What becomes of the letters of the escapes in a block.
struct Translation {
    /// XORed with a letter, this gives its meaning.
    changes: uint8x16_t,
    /// The letters that have no meaning by themselves.
    unknown: uint8x16_t,
}

#[inline]
#[target_feature(enable = "neon")]
fn translate(Block(bytes): Block, letters: uint8x16_t) -> Translation {
    let offsets = vqtbl1q_u8(vector(SLOT_OFFSETS), vshrq_n_u8(bytes, 4));
    let slots = vandq_u8(vaddq_u8(bytes, offsets), vdupq_n_u8(0x0F));
    let known = vceqq_u8(vqtbl1q_u8(vector(LETTER_BY_SLOT), slots), bytes);
    let changes = veorq_u8(vqtbl1q_u8(vector(MEANING_BY_SLOT), slots), bytes);
    Translation { changes: vandq_u8(changes, letters), unknown: vbicq_u8(letters, known) }
}

/// A byte of ones for each bit that is set.
#[inline]
#[target_feature(enable = "neon")]
fn spread(bits: u32) -> [uint8x16_t; 2] {
    let copies = vreinterpretq_u8_u32(vdupq_n_u32(bits));
    let half = |first| {
        let owners = vcombine_u8(vdup_n_u8(first), vdup_n_u8(first + 1));
        vtstq_u8(vqtbl1q_u8(copies, owners), BITS)
    };
    [half(0), half(2)]
}

/// Writes the `kept` units one after another, each XORed with its byte of `changes`, and gives
/// their number.
///
/// # Safety
/// `out` has room for a stride.
#[inline]
#[target_feature(enable = "neon")]
unsafe fn write_kept<U: Unit>(
    units: &[U; STRIDE],
    [front, back]: [uint8x16_t; 2],
    kept: u32,
    out: *mut U,
) -> usize {
    let changes = [vget_low_u8(front), vget_high_u8(front), vget_low_u8(back), vget_high_u8(back)];
    let counts = vget_lane_u32(vreinterpret_u32_u8(vcnt_u8(vcreate_u8(kept.into()))), 0);
    // Byte `n` of this is the number of units that are kept before part `n`.
    let starts = (u64::from(counts) * 0x01_0101_0100).to_le_bytes();
    for (part, kept) in kept.to_le_bytes().into_iter().enumerate() {
        let (from, change, order) = (units[8 * part..].as_ptr(), changes[part], order_of(kept));
        // SAFETY: each arm reads eight units of the stride and writes eight, at a start that is at
        // most eight for each part before.
        unsafe {
            let out = out.add(starts[part].into()).cast::<u8>();
            match size_of::<U>() {
                1 => vst1_u8(out, vtbl1_u8(veor_u8(vld1_u8(from.cast()), change), order)),
                2 => {
                    let changed = veorq_u16(vld1q_u16(from.cast()), vmovl_u8(change));
                    let order = vmlaq_n_u16(vdupq_n_u16(0x0100), vmovl_u8(order), 0x0202);
                    vst1q_u8(
                        out,
                        vqtbl1q_u8(vreinterpretq_u8_u16(changed), vreinterpretq_u8_u16(order)),
                    );
                }
                _ => {
                    let (change, order) = (widen(change), widen(order));
                    let changed = |half: usize| {
                        vreinterpretq_u8_u32(veorq_u32(
                            vld1q_u32(from.add(4 * half).cast()),
                            change[half],
                        ))
                    };
                    let changed = uint8x16x2_t(changed(0), changed(1));
                    for (half, order) in order.into_iter().enumerate() {
                        let order = vmlaq_n_u32(vdupq_n_u32(0x0302_0100), order, 0x0404_0404);
                        vst1q_u8(
                            out.add(16 * half),
                            vqtbl2q_u8(changed, vreinterpretq_u8_u32(order)),
                        );
                    }
                }
            }
        }
    }
    starts[4].into()
}
