//! Between UTF-8 and units that hold one code point each.

use std::mem::MaybeUninit;

use super::BLOCK;
#[cfg(vectors)]
use super::Vectors;
use crate::memory;
use crate::text::sealed::Plain;
use crate::text::{self, Run, Unit};

/// The number of characters in UTF-8, and the top of the narrowest range that holds them: 0x7F,
/// 0xFF, 0xFFFF or 0x10FFFF.
#[inline]
pub fn measure_utf8<U: Unit>(utf8: Run<'_, U>) -> (usize, u32) {
    let (mut continuations, mut largest) = (0, super::Block::ZERO);
    for at in (0..utf8.len()).step_by(BLOCK) {
        let block = utf8.block(at).first(utf8.len() - at);
        continuations += block.continuations();
        largest = largest.max(block);
    }
    let widest = match largest.bytes().into_iter().fold(0, u8::max) {
        ..0x80 => 0x7F,
        0x80..0xC4 => 0xFF,
        0xC4..0xF0 => 0xFFFF,
        0xF0.. => 0x10_FFFF,
    };
    (utf8.len() - continuations, widest)
}

/// Fills all of `out` with the characters of UTF-8. Its length and units are as
/// [`measure_utf8`] gives them.
#[inline]
pub fn decode_utf8<U: Unit, O: Unit>(utf8: Run<'_, U>, out: &mut [MaybeUninit<O>]) {
    #[cfg(vectors)]
    if let Some(vectors) = Vectors::detect() {
        let written = vectors.decode(utf8, out);
        return out[written..].fill(MaybeUninit::new(O::truncate(0)));
    }
    let mut at = 0;
    for place in out {
        let (code, width) = text::code_point_at(utf8.units(), at).unwrap_or_default();
        place.write(O::truncate(code));
        at += width;
    }
}

/// Appends code points as UTF-8; a surrogate takes three bytes.
pub(super) fn encode_utf8<U: Unit>(codes: &[U], out: &mut Vec<u8>) {
    #[cfg(vectors)]
    let codes = match (Vectors::detect(), codes.as_chunks()) {
        (Some(vectors), (eights, rest)) => {
            vectors.encode(eights, out);
            rest
        }
        (None, _) => codes,
    };
    codes.iter().for_each(|unit| text::push_code_point(out, unit.code()));
}

/// Lends `work` a run as UTF-8. `ascii` is true only if all of it is ASCII.
#[inline(always)]
pub(crate) fn with_utf8<U: Unit, R>(
    run: Run<'_, U>,
    ascii: bool,
    work: impl FnOnce(&[u8]) -> R,
) -> R {
    if let Some(utf8) = U::as_utf8(run.units()) {
        work(utf8)
    } else if ascii && run.len() <= 2 * BLOCK {
        work(&[run.block(0).bytes(), run.block(BLOCK).bytes()].as_flattened()[..run.len()])
    } else {
        u8::with_buffer(|utf8| {
            push_utf8(utf8, run.units());
            work(utf8)
        })
    }
}

/// Appends a run of units as UTF-8.
#[inline]
pub fn push_utf8<U: Unit>(out: &mut Vec<u8>, run: &[U]) {
    if U::UTF8 || text::union_of_bits(run) < 0x80 {
        // With room for the quote or the space that callers put after it.
        memory::reserve(out, run.len() + 8);
        out.extend(run.iter().map(|unit| unit.code() as u8));
    } else {
        encode_utf8(run, out);
    }
}
