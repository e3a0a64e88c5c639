//! Strings, as JSON spells them.

use super::escape::{LETTERS, MEANINGS};
use super::{BLOCK, Block, push_utf8, string_run};
use crate::memory;
use crate::text::{self, Run, Unit};

/// What is escaped beside quotes, backslashes and control characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escaping {
    /// Nothing, as with `ensure_ascii=False`. A surrogate takes three bytes.
    Least,
    /// Surrogates, so that the text is valid UTF-8.
    Surrogates,
    /// All that is not printable ASCII.
    Ascii,
}

/// The most bytes that one character takes: two `\uXXXX`.
const LONGEST: usize = 12;

/// The two hexadecimal digits of each byte, the first lowest.
const HEX_PAIRS: [u16; 256] = {
    let (digits, mut pairs, mut byte) = (b"0123456789abcdef", [0; 256], 0);
    while byte < pairs.len() {
        pairs[byte] = u16::from_le_bytes([digits[byte >> 4], digits[byte & 0xF]]);
        byte += 1;
    }
    pairs
};

/// `\uXXXX`, in the form of [`SPELLINGS`].
#[inline(always)]
const fn unit_escape(code: u32) -> u64 {
    let [low, high, ..] = code.to_le_bytes();
    let digits = HEX_PAIRS[high as usize] as u64 | (HEX_PAIRS[low as usize] as u64) << 16;
    u16::from_le_bytes(*b"\\u") as u64 | digits << 16 | 6 << 56
}

/// Each ASCII character as [`Escaping::Ascii`] spells it: the bytes, the first lowest, and their
/// number in the highest.
static SPELLINGS: [u64; 128] = {
    let (mut spellings, mut code) = ([0; 128], 0);
    while code < 128 {
        let is_plain = matches!(code, 0x20..0x7F);
        spellings[code as usize] = if is_plain { code as u64 | 1 << 56 } else { unit_escape(code) };
        code += 1;
    }
    let mut index = 0;
    while index < LETTERS.len() {
        if LETTERS[index] != b'/' {
            let escape = u16::from_le_bytes([b'\\', LETTERS[index]]);
            spellings[MEANINGS[index] as usize] = escape as u64 | 2 << 56;
        }
        index += 1;
    }
    spellings
};

/// The room at the end of a vector, which is filled with no check for each write.
struct Room<'o> {
    out: &'o mut Vec<u8>,
    end: *mut u8,
}

impl<'o> Room<'o> {
    /// Room for `bytes`, and for a write of a block at their end.
    #[inline(always)]
    fn new(out: &'o mut Vec<u8>, bytes: usize) -> Self {
        memory::reserve(out, bytes + BLOCK);
        Self { end: out.spare_capacity_mut().as_mut_ptr().cast(), out }
    }

    /// Writes all of `bytes`, and keeps the first `len`.
    ///
    /// # Safety
    /// `len <= N <= BLOCK`, and no more is kept in all than was asked for.
    #[inline(always)]
    unsafe fn put<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        debug_assert!(len <= N && self.len() + N <= self.out.capacity());
        // SAFETY: the caller's promise.
        unsafe {
            self.end.cast::<[u8; N]>().write(bytes);
            self.end = self.end.add(len);
        }
    }

    /// # Safety
    /// [`LONGEST`] bytes are left of what was asked for.
    #[inline(always)]
    unsafe fn escape(&mut self, mut code: u32) {
        // SAFETY: there are at most two spellings, of at most six bytes.
        let mut put = |word: u64| unsafe { self.put(word.to_le_bytes(), (word >> 56) as usize) };
        if code > 0xFFFF {
            put(unit_escape(0xD7C0 + (code >> 10)));
            code = 0xDC00 | code & 0x3FF;
        }
        let is_ascii = code < 0x80;
        put(std::hint::select_unpredictable(
            is_ascii,
            SPELLINGS[code as usize % 128],
            unit_escape(code),
        ));
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.end.addr() - self.out.as_ptr().addr()
    }
}

impl Drop for Room<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `put` has written every byte before `end`.
        unsafe { self.out.set_len(self.len()) };
    }
}

/// The units that are not printable ASCII, or are a quote or a backslash.
#[inline(always)]
fn unusual(block: Block) -> u32 {
    !block.within(b' ', b'~') & 0xFFFF | block.any_of(*b"\"\\")
}

/// Appends a string in its quotes, and says whether all that it appended is ASCII.
#[inline(always)]
pub(crate) fn quote<U: Unit>(out: &mut Vec<u8>, content: Run<'_, U>, escaping: Escaping) -> bool {
    /// A longer string is written in parts, so that little room is asked for in vain.
    const SHORT: usize = 32 * BLOCK;
    let (len, mut at) = (content.len(), 0);
    let mut room = Room::new(out, len.min(SHORT) + 2);
    // SAFETY: what is kept is the quotes, and at most `SHORT` of the units, a byte for each.
    unsafe {
        room.put([b'"'], 1);
        while len <= SHORT && at <= len {
            let (text, left) = (content.rest, len - at);
            let is_inside = at + BLOCK <= text.len();
            let block = if is_inside { Block::load(text, at) } else { Block::load_end(text, at) };
            let plain = (unusual(block) | 1 << BLOCK).trailing_zeros() as usize;
            if plain >= left {
                room.put(block.bytes(), left);
                room.put([b'"'], 1);
                return true;
            } else if plain < BLOCK {
                break;
            }
            room.put(block.bytes(), BLOCK);
            at += BLOCK;
        }
    }
    drop(room);
    quote_rest(out, &content.units()[at..], escaping)
}

#[inline(never)]
fn quote_rest<U: Unit>(out: &mut Vec<u8>, units: &[U], escaping: Escaping) -> bool {
    let (mut at, mut is_ascii) = (0, true);
    while at < units.len() {
        at = match units[at].code() {
            ..0x7F => ascii_part(out, units, at),
            _ if escaping == Escaping::Ascii => escaped_part(out, units, at),
            _ => {
                let (stop, ascii) = string_run(units, at, b'"');
                is_ascii &= ascii;
                wide_part(out, &units[at..stop], escaping);
                stop
            }
        };
    }
    memory::push(out, b'"');
    is_ascii
}

/// Appends the units from `at` on, up to one from DEL upwards, and gives the place of that.
#[inline(always)]
fn ascii_part<U: Unit>(out: &mut Vec<u8>, units: &[U], mut at: usize) -> usize {
    #[cfg(vectors = "x86_64")]
    let vectors = super::Vectors::detect();
    while at < units.len() {
        #[cfg(vectors = "x86_64")]
        if let Some(vectors) = vectors.filter(|_| at + 2 * BLOCK <= units.len()) {
            at = vectors.quote(units, at, out);
        }
        let (mut room, block) = (Room::new(out, BLOCK + LONGEST), Block::load(units, at));
        // The zeros beyond the string are unusual too.
        let plain = (unusual(block) | 1 << BLOCK).trailing_zeros() as usize;
        // SAFETY: a block and one escape were asked for.
        unsafe {
            room.put(block.bytes(), plain);
            at += plain;
            match units.get(at).map(|unit| unit.code()) {
                Some(code @ ..0x7F) if plain < BLOCK => room.escape(code),
                Some(..0x7F) => continue,
                _ => break,
            }
        }
        at += 1;
    }
    at
}

/// Appends characters one by one for as long as some are not ASCII, and gives their end.
#[inline(always)]
fn escaped_part<U: Unit>(out: &mut Vec<u8>, units: &[U], mut at: usize) -> usize {
    const AT_ONCE: usize = 8;
    loop {
        let (mut room, mut all_bits) = (Room::new(out, AT_ONCE * LONGEST), 0);
        for _ in 0..AT_ONCE {
            let Some((code, width)) = text::code_point_at(units, at) else { return units.len() };
            // SAFETY: room for this many was asked for.
            unsafe { room.escape(code) };
            (at, all_bits) = (at + width, all_bits | code);
        }
        if all_bits < 0x80 {
            return at;
        }
    }
}

/// Appends text that needs no escapes but for its surrogates.
fn wide_part<U: Unit>(out: &mut Vec<u8>, run: &[U], escaping: Escaping) {
    let (mut written, mut at) = (0, 0);
    if escaping == Escaping::Surrogates && text::has_surrogate(run) {
        while let Some((code, width)) = text::code_point_at(run, at) {
            if (0xD800..0xE000).contains(&code) {
                push_utf8(out, &run[written..at]);
                // SAFETY: room for one escape is asked for.
                unsafe { Room::new(out, LONGEST).escape(code) };
                written = at + width;
            }
            at += width;
        }
    }
    push_utf8(out, &run[written..]);
}
