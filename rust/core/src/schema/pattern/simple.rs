//! Patterns that are a row of counted ASCII classes, such as `^[a-z]+_\d{6}$`, as most are.
//!
//! They compile in a microsecond and run as a bit-parallel automaton: bit `n` of the state says
//! that the first `n` positions of the pattern match the text just read.

use super::spelling::quantifier_at;
use crate::schema::count::Count;
use crate::schema::strings::code_points;
use crate::text;

/// A class can tell only three sorts of character apart beyond ASCII; they follow it in the table.
const ORDINARY: usize = 128;
const SPACE: usize = 129;
const LINE_END: usize = 130;

/// A set of ASCII characters, and of the three sorts beyond.
#[derive(Clone, Copy, Default)]
struct Class {
    ascii: u128,
    beyond: u8,
}

impl Class {
    fn of(ranges: &[(u8, u8)]) -> Self {
        let bits = |&(low, high): &(u8, u8)| (u128::MAX << low) & (u128::MAX >> (127 - high));
        Self { ascii: ranges.iter().map(bits).fold(0, |all, range| all | range), beyond: 0 }
    }

    fn one(byte: u8) -> Self {
        Self::of(&[(byte, byte)])
    }

    fn with(self, sort: usize) -> Self {
        Self { beyond: self.beyond | 1 << (sort - ORDINARY), ..self }
    }

    fn union(self, other: Self) -> Self {
        Self { ascii: self.ascii | other.ascii, beyond: self.beyond | other.beyond }
    }

    fn negated_if(self, negated: bool) -> Self {
        if negated { Self { ascii: !self.ascii, beyond: !self.beyond } } else { self }
    }

    fn has(self, entry: usize) -> bool {
        match entry.checked_sub(ORDINARY) {
            None => self.ascii >> entry & 1 != 0,
            Some(sort) => self.beyond >> sort & 1 != 0,
        }
    }

    fn single(self) -> Option<u8> {
        (self.ascii.is_power_of_two() && self.beyond == 0)
            .then(|| self.ascii.trailing_zeros() as u8)
    }
}

#[derive(Debug)]
pub struct Simple {
    /// For each character, the positions that take it.
    takes: [u64; LINE_END + 1],
    /// Positions that may take more than one character.
    repeats: u64,
    /// Positions that may be skipped, with the bit before and the last bit of each run of them.
    optional: u64,
    before_optional: u64,
    last_optional: u64,
    /// Bit 0, if a match may begin anywhere.
    restart: u64,
    complete: u64,
    anchored_end: bool,
    /// In code points. It stands in for a count that is too large to have a bit for each repeat.
    length: Count,
}

impl Simple {
    /// `None` for a pattern that needs a general engine, or is not well formed.
    pub fn new(source: &[u8]) -> Option<Self> {
        let mut parser = Parser { rest: str::from_utf8(source).ok().filter(|s| s.is_ascii())? };
        let anchored_start = parser.skip(b'^');
        let mut row = Vec::new();
        while !matches!(parser.rest, "" | "$") {
            row.push((parser.atom()?, parser.count()?));
        }
        let anchored_end = parser.skip(b'$');
        let mut length = Count::ANY;
        let varying = row.iter().filter(|(_, count)| count.min != count.max).count();
        if anchored_start && anchored_end && varying == 1 {
            let total = |part: fn(&Count) -> usize| {
                row.iter().fold(0, |sum: usize, (_, count)| sum.saturating_add(part(count)))
            };
            length = Count { min: total(|count| count.min), max: total(|count| count.max) };
            let (_, count) = row.iter_mut().find(|(_, count)| count.min != count.max)?;
            *count = Count { min: count.min.min(1), ..Count::ANY };
        }
        Self::from_row(&row, anchored_start, anchored_end, length)
    }

    fn from_row(row: &[(Class, Count)], start: bool, end: bool, length: Count) -> Option<Self> {
        let (mut takes, mut repeats, mut optional, mut last) = ([0; LINE_END + 1], 0, 0, 1u64);
        for &(class, count) in row {
            let endless = count.max == usize::MAX;
            let mut positions = 0;
            for taken in 0..if endless { count.min.max(1) } else { count.max } {
                last = last.checked_mul(2)?;
                positions |= last;
                optional |= if taken >= count.min { last } else { 0 };
            }
            repeats |= if endless { last } else { 0 };
            for (entry, bits) in takes.iter_mut().enumerate() {
                *bits |= if class.has(entry) { positions } else { 0 };
            }
        }
        Some(Self {
            takes,
            repeats,
            optional,
            before_optional: (optional >> 1) & !optional,
            last_optional: optional & !(optional >> 1),
            restart: u64::from(!start),
            complete: last,
            anchored_end: end,
            length,
        })
    }

    #[inline]
    pub fn is_match(&self, string: &[u8]) -> bool {
        let found = if self.optional == 0 && self.restart == 0 && self.anchored_end {
            self.run::<true>(string)
        } else {
            self.run::<false>(string)
        };
        found && (self.length == Count::ANY || self.length.contains(code_points(string)))
    }

    /// A `PLAIN` pattern has both anchors and nothing optional.
    #[inline(always)]
    fn run<const PLAIN: bool>(&self, string: &[u8]) -> bool {
        let mut state = if PLAIN { 1 } else { self.with_skips(1) };
        for (at, &byte) in string.iter().enumerate() {
            let entry = match byte {
                ..0x80 => usize::from(byte),
                0x80..0xC0 => continue,
                _ => sort_at(string, at),
            };
            if !PLAIN && !self.anchored_end && state & self.complete != 0 {
                return true;
            }
            state = (state << 1 | state & self.repeats) & self.takes[entry];
            if !PLAIN {
                state = self.with_skips(state | self.restart);
            }
            if state == 0 {
                return false;
            }
        }
        state & self.complete != 0
    }

    /// Adds the positions reached by skipping optional ones. In each run of them, the borrow of
    /// the subtraction stops at the lowest active bit, and all the bits above it are filled.
    #[inline(always)]
    fn with_skips(&self, state: u64) -> u64 {
        let capped = state | self.last_optional;
        state | (self.optional & (!capped.wrapping_sub(self.before_optional) ^ capped))
    }
}

#[inline(never)]
fn sort_at(string: &[u8], at: usize) -> usize {
    match text::code_point_at(string, at).and_then(|(code, _)| char::from_u32(code)) {
        Some('\u{2028}' | '\u{2029}') => LINE_END,
        Some(character) if jsonschema_regex::is_ecma_whitespace(character) => SPACE,
        _ => ORDINARY,
    }
}

/// Reads an ASCII pattern.
struct Parser<'p> {
    rest: &'p str,
}

impl Parser<'_> {
    fn next(&mut self) -> Option<u8> {
        let first = self.rest.bytes().next()?;
        self.rest = &self.rest[1..];
        Some(first)
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.rest.starts_with(char::from(byte)) && self.next().is_some()
    }

    fn atom(&mut self) -> Option<Class> {
        match self.next()? {
            b'[' => self.class(),
            b'\\' => self.escape(),
            b'.' => {
                Some(Class::one(b'\n').union(Class::one(b'\r')).with(LINE_END).negated_if(true))
            }
            b'^' | b'$' | b'|' | b'(' | b')' | b'*' | b'+' | b'?' | b'{' => None,
            literal => Some(Class::one(literal)),
        }
    }

    fn escape(&mut self) -> Option<Class> {
        let letter = self.next()?;
        let class = match letter {
            b'd' | b'D' => Class::of(&[(b'0', b'9')]),
            b'w' | b'W' => Class::of(&[(b'0', b'9'), (b'A', b'Z'), (b'_', b'_'), (b'a', b'z')]),
            b's' | b'S' => Class::of(&[(b'\t', b'\r'), (b' ', b' ')]).with(SPACE).with(LINE_END),
            b'n' => Class::one(b'\n'),
            b'r' => Class::one(b'\r'),
            b't' => Class::one(b'\t'),
            _ if letter.is_ascii_alphanumeric() => return None,
            itself => Class::one(itself),
        };
        Some(class.negated_if(letter.is_ascii_uppercase()))
    }

    fn class(&mut self) -> Option<Class> {
        let (negated, mut class) = (self.skip(b'^'), Class::default());
        while !self.skip(b']') {
            let mut part = self.class_atom()?;
            if !self.rest.starts_with("-]") && self.skip(b'-') {
                let (low, high) = (part.single()?, self.class_atom()?.single()?);
                part = (low <= high).then(|| Class::of(&[(low, high)]))?;
            }
            class = class.union(part);
        }
        Some(class.negated_if(negated))
    }

    fn class_atom(&mut self) -> Option<Class> {
        if self.skip(b'\\') { self.escape() } else { self.next().map(Class::one) }
    }

    fn count(&mut self) -> Option<Count> {
        let Some((min, max, length)) = quantifier_at(self.rest) else {
            return Some(Count { min: 1, max: 1 });
        };
        self.rest = &self.rest[length..];
        // Being lazy changes where a match ends, not whether there is one.
        self.skip(b'?');
        (min <= max).then_some(Count { min, max })
    }
}
