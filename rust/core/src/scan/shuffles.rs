//! The tables and masks that the AVX2 loops and the NEON loops share.

use super::escape::{LETTERS, MEANINGS};

/// The units that one step of a loop reads.
pub const STRIDE: usize = 32;

/// Added to a letter, by its high four bits, these give each escape its own low four bits.
pub const SLOT_OFFSETS: [u8; 16] = [0, 0, 0, 0, 0, 0, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0];

pub const LETTER_BY_SLOT: [u8; 16] = by_slot(LETTERS);
pub const MEANING_BY_SLOT: [u8; 16] = by_slot(MEANINGS);

/// For each slot, what stands in `values` for the escape that has it. A slot that none has gets
/// `/`, which equals no letter that falls there.
const fn by_slot(values: &[u8; 8]) -> [u8; 16] {
    let (mut table, mut index) = ([b'/'; 16], 0);
    while index < LETTERS.len() {
        let slot = LETTERS[index] + SLOT_OFFSETS[LETTERS[index] as usize >> 4];
        table[slot as usize % 16] = values[index];
        index += 1;
    }
    table
}

/// The first, third, fifth... of each run of backslashes.
#[inline(always)]
pub fn escape_starts(backslashes: u32) -> u32 {
    const EVEN: u32 = 0x5555_5555;
    // Adding a run's first bit carries through the whole run, and clears it.
    let even_firsts = backslashes & !(backslashes << 1) & EVEN;
    let odd_runs = backslashes & backslashes.wrapping_add(even_firsts);
    backslashes & (odd_runs ^ EVEN)
}

/// For each set of eight bits, the positions of those that are set, a byte each.
pub static POSITIONS: [u64; 256] = {
    let mut positions = [0; 256];
    let mut bits = 1_usize;
    while bits < positions.len() {
        positions[bits] = positions[bits & (bits - 1)] << 8 | bits.trailing_zeros() as u64;
        bits += 1;
    }
    positions
};

/// For four characters, each at the low end of a lane with its last byte lowest, the order that
/// joins them. Bits `n` and `n + 4` of the index are the length of character `n`, less one.
pub static JOININGS: [[u8; 16]; 256] = {
    let mut joinings = [[0; 16]; 256];
    let mut lengths = 0;
    while lengths < joinings.len() {
        let (mut lane, mut len) = (0, 0);
        while lane < 4 {
            let mut left = 1 + (lengths >> lane & 1) + 2 * (lengths >> (lane + 4) & 1);
            while left > 0 {
                left -= 1;
                joinings[lengths][len] = (4 * lane + left) as u8;
                len += 1;
            }
            lane += 1;
        }
        lengths += 1;
    }
    joinings
};
