//! One number in JSON's own syntax.

use super::{BLOCK, Block, byte_at, find};
use crate::text::Unit;

/// The value of a number.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    /// An integer that fits.
    Int(i64),
    /// A number with a fraction or an exponent, correctly rounded.
    Float(f64),
    /// An integer that does not fit an `i64`. Its value is in its digits.
    BigInt,
}

/// The most digits that always fit a `u64`.
const U64_DIGITS: usize = 19;

const POWERS_OF_TEN: [u64; U64_DIGITS + 1] = {
    let mut powers = [1; U64_DIGITS + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// For each power of ten, the leading 64 bits of its reciprocal, rounded down, and the `shift`
/// for which they stand for `bits / 2^shift`.
const RECIPROCALS: [(u64, u32); 39] = {
    let mut reciprocals = [(1 << 63, 63); 39];
    let mut exponent = 1;
    while exponent < reciprocals.len() {
        // Long division of 1, a bit at a time.
        let (power, mut remainder) = (10_u128.pow(exponent as u32), 1);
        let (mut bits, mut shift) = (0, 0);
        while bits < 1 << 63 {
            (bits, shift) = (bits << 1 | (2 * remainder / power) as u64, shift + 1);
            remainder = 2 * remainder % power;
        }
        reciprocals[exponent] = (bits, shift);
        exponent += 1;
    }
    reciprocals
};

/// The longest number that starts at `at`, and its end: `1.` and `01` end after one digit.
/// NaN and the infinities are words, not numbers.
#[inline(always)]
pub fn number<U: Unit>(text: &[U], at: usize) -> Option<(Number, usize)> {
    short_number(text, at).or_else(|| any_number(text, at))
}

/// The common numbers, with no branch on their sign or length: at most 15 units before the point,
/// 31 before the exponent, and 19 digits that count. `None` for all else.
#[inline(always)]
fn short_number<U: Unit>(text: &[U], at: usize) -> Option<(Number, usize)> {
    let negative = byte_at(text, at) == b'-';
    let others = !(Block::load(text, at).digits() | u32::from(negative));
    let (start, point) = (at + usize::from(negative), at + others.trailing_zeros() as usize);
    let whole_len = point - start;
    let leading_zero = (whole_len > 1) & (byte_at(text, start) == b'0');
    if whole_len == 0 || point == at + BLOCK || leading_zero {
        return None;
    }
    let whole = digits_before(text, point, whole_len);
    let signed = |bits: u64| Number::Float(f64::from_bits(bits | u64::from(negative) << 63));
    match byte_at(text, point) {
        b'.' => {}
        b'e' | b'E' => {
            return long_float(text, whole, point, 0).map(|(bits, end)| (signed(bits), end));
        }
        _ => {
            let value = if negative { -(whole as i64) } else { whole as i64 };
            return Some((Number::Int(value), point));
        }
    }
    let others = others & (others - 1) & !(Block::load(text, at + BLOCK).digits() << BLOCK);
    let end = at + others.trailing_zeros() as usize;
    let scale = end - point - 1;
    if scale == 0 {
        return None;
    }
    if (scale > BLOCK)
        | (whole_len + scale > U64_DIGITS)
        | (byte_at(text, end) | 0x20 == b'e')
        | (others == 0)
    {
        return long_float(text, whole, end, scale).map(|(bits, end)| (signed(bits), end));
    }
    let digits = whole * POWERS_OF_TEN[scale] + digits_before(text, end, scale);
    Some((signed(scaled_down(digits, scale)?), end))
}

/// The bits and the end of a number whose `scale` digits after the point end at `end`.
#[inline(never)]
fn long_float<U: Unit>(text: &[U], whole: u64, end: usize, scale: usize) -> Option<(u64, usize)> {
    let (low_len, high_len) = (scale.min(BLOCK), scale.saturating_sub(BLOCK));
    let append = |digits: u64, end, len: usize| {
        digits.checked_mul(POWERS_OF_TEN[len])?.checked_add(digits_before(text, end, len))
    };
    let digits = append(append(whole, end - low_len, high_len)?, end, low_len)?;
    let (mut end, mut scale) = (end, scale as isize);
    if byte_at(text, end) | 0x20 == b'e' {
        let sign = byte_at(text, end + 1);
        let start = end + 1 + usize::from(matches!(sign, b'+' | b'-'));
        let len = Block::load(text, start).digits().trailing_ones() as usize;
        if !(1..=3).contains(&len) {
            return None;
        }
        end = start + len;
        let exponent = digits_before(text, end, len) as isize;
        scale += if sign == b'-' { exponent } else { -exponent };
    }
    if byte_at(text, end).is_ascii_digit() || scale as usize >= RECIPROCALS.len() {
        return None;
    }
    Some((scaled_down(digits, scale as usize)?, end))
}

/// The value of the `len` digits, at most 16, that end at `end`.
#[inline(always)]
fn digits_before<U: Unit>(text: &[U], end: usize, len: usize) -> u64 {
    match end.checked_sub(BLOCK) {
        Some(start) => Block::load(text, start).last(len).decimal(),
        None => (end - len..end).fold(0, |sum, at| sum * 10 + u64::from(byte_at(text, at) & 0x0F)),
    }
}

/// The bits of the float nearest to `digits / 10^scale`, by Eisel and Lemire's method with one
/// multiplication. `None`, about once in 400, when that is too close to a tie to call.
#[inline(always)]
fn scaled_down(digits: u64, scale: usize) -> Option<u64> {
    if digits == 0 {
        return Some(0);
    }
    let (reciprocal, shift) = RECIPROCALS[scale];
    let zeros = digits.leading_zeros();
    let product = ((u128::from(digits << zeros) * u128::from(reciprocal)) >> 64) as u64;
    // The true product is less than 2 above this one, and so less than 4 after the shift.
    let spare = (product >> 63) as u32 ^ 1;
    let product = product << spare;
    let (mantissa, dropped) = (product >> 11, product & 0x7FF);
    if (0x400 - 3..=0x400).contains(&dropped) {
        return None;
    }
    // The mantissa's leading bit adds one to the exponent, as does a carry out of the rounding.
    let exponent = 1022 + 127 - shift - zeros - spare;
    Some((u64::from(exponent) << 52) + mantissa + (dropped >> 10))
}

#[inline(never)]
pub(super) fn any_number<U: Unit>(text: &[U], at: usize) -> Option<(Number, usize)> {
    let digits_end = |from| find(text, from, |block| !block.digits() & 0xFFFF);
    let is_digit = |at| byte_at(text, at).is_ascii_digit();
    let start = at + usize::from(byte_at(text, at) == b'-');
    let whole_end = match byte_at(text, start) {
        b'0' => start + 1,
        b'1'..=b'9' => digits_end(start),
        _ => return None,
    };
    let mut end = whole_end;
    if byte_at(text, end) == b'.' && is_digit(end + 1) {
        end = digits_end(end + 1);
    }
    if matches!(byte_at(text, end), b'e' | b'E') {
        let exponent = end + 1 + usize::from(matches!(byte_at(text, end + 1), b'+' | b'-'));
        if is_digit(exponent) {
            end = digits_end(exponent);
        }
    }
    if end == whole_end {
        return Some((integer(&text[start..end], start > at), end));
    }
    let (short, long): ([[u8; BLOCK]; 2], Vec<u8>);
    let spelling = if end - at <= 2 * BLOCK {
        short = [Block::load(text, at).bytes(), Block::load(text, at + BLOCK).bytes()];
        &short.as_flattened()[..end - at]
    } else {
        long = text[at..end].iter().map(|unit| unit.byte()).collect();
        &long
    };
    Some((Number::Float(fast_float2::parse(spelling).ok()?), end))
}

fn integer<U: Unit>(digits: &[U], negative: bool) -> Number {
    if digits.len() > U64_DIGITS {
        return Number::BigInt;
    }
    let size = digits.iter().fold(0, |sum, unit| sum * 10 + u64::from(unit.byte() & 0x0F));
    let value = if negative { -i128::from(size) } else { i128::from(size) };
    value.try_into().map_or(Number::BigInt, Number::Int)
}
