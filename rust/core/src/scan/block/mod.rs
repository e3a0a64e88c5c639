//! Sixteen units at a time, each narrowed to a byte as by [`Unit::byte`].
//!
//! Searches are written once, over [`Block`]. It is an SSE2 register on x86-64 and a NEON
//! register on 64-bit Arm, where every processor has one, and an integer elsewhere.

#[cfg(vectors = "aarch64")]
pub(super) mod neon;
#[cfg(any(not(vectors), test))]
pub(super) mod portable;
#[cfg(vectors = "x86_64")]
mod sse2;

#[cfg(vectors = "aarch64")]
pub use neon::Block;
#[cfg(not(vectors))]
pub use portable::Block;
#[cfg(vectors = "x86_64")]
pub use sse2::Block;

use crate::text::{Run, Unit};

/// The number of units in a block.
pub const BLOCK: usize = 16;

/// Sixteen bytes from this, at the right offset, select the start or the end of a block.
static WINDOW: [u8; 3 * BLOCK] = {
    let mut window = [0; 3 * BLOCK];
    let mut at = BLOCK;
    while at < 2 * BLOCK {
        window[at] = 0xFF;
        at += 1;
    }
    window
};

impl<U: Unit> Run<'_, U> {
    /// The block at `offset`, which may go on past the run.
    #[inline(always)]
    pub fn block(self, offset: usize) -> Block {
        Block::load(self.rest, offset)
    }
}

impl Block {
    /// The units from `at` on. Those beyond the text are zero.
    #[inline(always)]
    pub fn load<U: Unit>(text: &[U], at: usize) -> Self {
        match text.get(at..at.wrapping_add(BLOCK)).and_then(<[U]>::first_chunk) {
            Some(units) => Self::narrow(units),
            None => Self::load_tail(text, at),
        }
    }

    /// Two blocks from `at` on, if the text has that many units.
    #[inline(always)]
    pub fn load_two<U: Unit>(text: &[U], at: usize) -> Option<[Self; 2]> {
        let units = text.get(at..at.wrapping_add(2 * BLOCK))?;
        Some([Self::narrow(units.first_chunk()?), Self::narrow(units.last_chunk()?)])
    }

    #[cold]
    #[inline(never)]
    fn load_tail<U: Unit>(text: &[U], at: usize) -> Self {
        Self::load_end(text, at)
    }

    /// [`Block::load`], for a text that ends within the block.
    #[inline(always)]
    pub(super) fn load_end<U: Unit>(text: &[U], at: usize) -> Self {
        /// The first `N` units and the last `N`, which overlap.
        #[inline(always)]
        fn ends<U: Unit, const N: usize>(tail: &[U]) -> Option<u128> {
            let bits = |units: &[U; N]| {
                let mut bytes = [0; 8];
                bytes[..N].copy_from_slice(&units.map(U::byte));
                u128::from(u64::from_le_bytes(bytes))
            };
            Some(
                bits(tail.first_chunk()?) | bits(tail.last_chunk()?) << (8 * (tail.len() - N) % 64),
            )
        }
        let tail = text.get(at..).unwrap_or_default();
        let bits = match text.last_chunk() {
            Some(last) if !tail.is_empty() => {
                Self::narrow(last).bits() >> (8 * (BLOCK - tail.len()))
            }
            _ => ends::<U, 8>(tail)
                .or_else(|| ends::<U, 4>(tail))
                .or_else(|| ends::<U, 2>(tail))
                .unwrap_or_else(|| tail.first().map_or(0, |unit| unit.byte().into())),
        };
        Self::from_bits(bits)
    }

    /// The first `len` bytes, at most 16, and zero for the others.
    #[inline(always)]
    pub fn first(self, len: usize) -> Self {
        self.and(Self::load(&WINDOW, 2 * BLOCK - len.min(BLOCK)))
    }

    /// The last `len` bytes, at most 16, and zero for the others.
    #[inline(always)]
    pub fn last(self, len: usize) -> Self {
        self.and(Self::load(&WINDOW, len.min(BLOCK)))
    }

    /// The bytes.
    #[inline(always)]
    pub fn bytes(self) -> [u8; BLOCK] {
        self.bits().to_le_bytes()
    }
}
