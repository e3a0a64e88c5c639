//! Numbers in notations that JSON lacks, rewritten in JSON's.

use num_bigint::BigUint;

use crate::fix::{Kind, Kinds};
use crate::source::Source;
use crate::text::Unit;

/// Longer runs of hexadecimal digits are digests, and slow to convert.
const MAX_RADIX_DIGITS: usize = 256;
/// From this many digits, a leading zero marks a code, such as a postcode, and not a quantity.
const CODE_DIGITS: usize = 5;
/// From this many digits, a leading plus marks a telephone number.
const TELEPHONE_DIGITS: usize = 8;

/// When a comma between digits is part of the number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Commas {
    /// In an object, where no bare number can follow a comma.
    Always,
    /// Before three digits.
    InGroups,
    /// Before three digits that cannot stand alone, as in `1,000`.
    BeforeZeros,
}

/// A number as JSON spells it.
#[derive(Debug, Default)]
pub(super) struct LooseNumber {
    pub(super) spelling: Vec<u8>,
    pub(super) kinds: Kinds,
    pub(super) end: usize,
}

/// The longest number that starts at `start`.
pub(super) fn loose_number<U: Unit>(
    source: &Source<U>,
    start: usize,
    commas: Commas,
) -> Option<LooseNumber> {
    let mut number = LooseNumber { end: start, ..LooseNumber::default() };
    let has_plus = number.take(source, |symbol| symbol == b'+');
    if has_plus {
        number.spelling.clear();
        number.kinds |= Kind::NumberFormat;
    } else {
        number.take(source, |symbol| symbol == b'-');
    }
    if source.starts_with(number.end, b"Infinity") {
        number.spelling.extend(b"Infinity");
        number.end += b"Infinity".len();
        return Some(number);
    }
    if let Some(radix) = radix_at(source, number.end) {
        return number.in_radix(source, radix);
    }
    let sign = number.spelling.len();
    let digits = number.take_digits(source);
    if digits > 0 {
        number.take_groups(source, digits, commas);
    }
    let is_integer = !number.take_fraction(source, digits)? & !number.take_exponent(source);
    if has_plus && is_integer && digits >= TELEPHONE_DIGITS {
        return None;
    }
    let integer = &number.spelling[sign..];
    let zeros =
        integer.windows(2).take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit()).count();
    if zeros > 0 {
        if is_integer && digits >= CODE_DIGITS {
            return None;
        }
        number.spelling.drain(sign..sign + zeros);
        number.kinds |= Kind::LeadingZero;
    }
    Some(number)
}

fn radix_at<U: Unit>(source: &Source<U>, at: usize) -> Option<u32> {
    if source.byte(at) != b'0' {
        return None;
    }
    match source.byte(at + 1) {
        b'x' | b'X' => Some(16),
        b'o' => Some(8),
        b'b' => Some(2),
        _ => None,
    }
}

impl LooseNumber {
    /// Takes one character, or its full-width form, if it is `wanted`.
    fn take<U: Unit>(&mut self, source: &Source<U>, wanted: impl Fn(u8) -> bool) -> bool {
        let (symbol, next) = source.symbol(self.end);
        if !wanted(symbol) {
            return false;
        }
        if source.byte(self.end) != symbol {
            self.kinds |= Kind::FullwidthPunctuation;
        }
        self.spelling.push(symbol);
        self.end = next;
        true
    }

    fn take_digits<U: Unit>(&mut self, source: &Source<U>) -> usize {
        let before = self.spelling.len();
        while self.take(source, |symbol| symbol.is_ascii_digit()) {
            // Other groups than thousands are those of a date or a code.
            let is_digit = |ahead| source.byte(self.end + ahead).is_ascii_digit();
            if source.byte(self.end) == b'_' && (1..=3).all(is_digit) && !is_digit(4) {
                self.kinds |= Kind::NumberFormat;
                self.end += 1;
            }
        }
        self.spelling.len() - before
    }

    fn take_groups<U: Unit>(&mut self, source: &Source<U>, digits: usize, commas: Commas) {
        let group_after = |comma: usize| match source.byte(comma) {
            b',' => source.skip(comma + 1, |byte| byte.is_ascii_digit()) - (comma + 1),
            _ => 0,
        };
        // No quantity has more groups, and an array of three-digit numbers can have millions.
        let groups =
            (0..8).map(|group| self.end + 4 * group).take_while(|&comma| group_after(comma) == 3);
        let (count, has_zeros) = groups.fold((0, false), |(count, zeros), comma| {
            (count + 1, zeros || source.byte(comma + 1) == b'0')
        });
        if count > 0 && digits <= 3 && (commas != Commas::BeforeZeros || has_zeros) {
            for _ in 0..count {
                self.end += 1;
                self.take_digits(source);
            }
            self.kinds |= Kind::GroupedDigits;
        } else if commas == Commas::Always && matches!(group_after(self.end), 1 | 2) {
            self.spelling.push(b'.');
            self.end += 1;
            self.take_digits(source);
            self.kinds |= Kind::GroupedDigits;
        }
    }

    /// Says whether there is a fraction; `None` if there are no digits on either side.
    fn take_fraction<U: Unit>(
        &mut self,
        source: &Source<U>,
        integer_digits: usize,
    ) -> Option<bool> {
        if self.spelling.contains(&b'.') {
            return Some(true);
        }
        if integer_digits == 0 {
            self.spelling.push(b'0');
        }
        let has_point = self.take(source, |symbol| symbol == b'.');
        let fraction_digits = if has_point { self.take_digits(source) } else { 0 };
        if has_point && fraction_digits == 0 {
            self.spelling.push(b'0');
        }
        if has_point && (integer_digits == 0 || fraction_digits == 0) {
            self.kinds |= Kind::NumberFormat;
        }
        (integer_digits + fraction_digits > 0).then_some(has_point)
    }

    fn take_exponent<U: Unit>(&mut self, source: &Source<U>) -> bool {
        let (end, length) = (self.end, self.spelling.len());
        if self.take(source, |symbol| matches!(symbol, b'e' | b'E')) {
            self.take(source, |symbol| matches!(symbol, b'+' | b'-'));
            if self.take_digits(source) > 0 {
                return true;
            }
        }
        self.end = end;
        self.spelling.truncate(length);
        false
    }

    fn in_radix<U: Unit>(mut self, source: &Source<U>, radix: u32) -> Option<Self> {
        let start = self.end + 2;
        self.end = source.skip(start, |byte| char::from(byte).is_digit(radix));
        let digits: Vec<u8> = source.text[start..self.end].iter().map(|unit| unit.byte()).collect();
        if digits.len() > MAX_RADIX_DIGITS {
            return None;
        }
        self.spelling.extend(BigUint::parse_bytes(&digits, radix)?.to_string().bytes());
        self.kinds |= Kind::NumberFormat;
        Some(self)
    }
}
