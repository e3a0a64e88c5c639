//! A block in ordinary integers, eight bytes to a word.

use super::BLOCK;
use crate::text::Unit;

/// Sixteen bytes. A search gives a mask, with bit `n` for byte `n`.
#[derive(Debug, Clone, Copy)]
pub struct Block([u64; 2]);

const ONES: u64 = u64::MAX / 0xFF;
const TOPS: u64 = ONES << 7;

/// Sets the top bit of each byte that is below `bound`, which is at most 128.
#[inline(always)]
fn below(word: u64, bound: u8) -> u64 {
    !(((word & !TOPS) + ONES * u64::from(0x80 - bound)) | word)
}

#[inline(always)]
fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

impl Block {
    /// Sixteen zeros.
    pub const ZERO: Self = Self([0; 2]);

    #[inline(always)]
    pub(in crate::scan) fn narrow<U: Unit>(units: &[U; BLOCK]) -> Self {
        Self::from_bits(u128::from_le_bytes(units.map(U::byte)))
    }

    #[inline(always)]
    pub(super) fn from_bits(bits: u128) -> Self {
        Self([bits as u64, (bits >> 64) as u64])
    }

    /// The bytes as one number, the first lowest.
    #[inline(always)]
    pub fn bits(self) -> u128 {
        u128::from(self.0[1]) << 64 | u128::from(self.0[0])
    }

    #[inline(always)]
    pub(in crate::scan) fn and(self, other: Self) -> Self {
        Self::from_bits(self.bits() & other.bits())
    }

    /// Gathers the top bit of each byte of what `test` gives.
    #[inline(always)]
    fn mask(self, test: impl Fn(u64) -> u64) -> u32 {
        let gather = |word| ((test(word) & TOPS).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32;
        gather(self.0[0]) | gather(self.0[1]) << 8
    }

    /// The bytes that are one of `wanted`.
    #[inline(always)]
    pub fn any_of<const N: usize>(self, wanted: [u8; N]) -> u32 {
        self.mask(|word| wanted.iter().fold(0, |found, &byte| found | equal(word, byte)))
    }

    /// The bytes that are `quote`, a backslash or a control character.
    #[inline(always)]
    pub fn string_stops(self, quote: u8) -> u32 {
        self.mask(|word| equal(word, quote) | equal(word, b'\\') | below(word, 0x20))
    }

    /// The bytes above 127.
    #[inline(always)]
    pub fn non_ascii(self) -> u32 {
        self.mask(|word| word)
    }

    /// How many bytes continue a character of UTF-8.
    #[inline(always)]
    pub fn continuations(self) -> usize {
        self.0.iter().map(|word| (word & !(word << 1) & TOPS).count_ones() as usize).sum()
    }

    /// The larger of each pair of bytes.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        let (ours, theirs) = (self.bits().to_le_bytes(), other.bits().to_le_bytes());
        Self::from_bits(u128::from_le_bytes(std::array::from_fn(|at| ours[at].max(theirs[at]))))
    }

    /// The bytes from `low` to `high`, which are ASCII.
    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> u32 {
        self.mask(|word| below(word, high + 1) & !below(word, low))
    }

    /// The bytes that are decimal digits.
    #[inline(always)]
    pub fn digits(self) -> u32 {
        self.mask(|word| below(word ^ (ONES * u64::from(b'0')), 10))
    }

    /// The number that the bytes spell. Each is a digit or zero.
    #[inline(always)]
    pub fn decimal(self) -> u64 {
        let [high, low] = self.0.map(|word| {
            let twos = (word & (ONES * 0x0F)).wrapping_mul(10 << 8 | 1) >> 8;
            let fours = (twos & 0x00FF_00FF_00FF_00FF).wrapping_mul(100 << 16 | 1) >> 16;
            (fours & 0x0000_FFFF_0000_FFFF).wrapping_mul(10_000 << 32 | 1) >> 32
        });
        high * 100_000_000 + low
    }
}
