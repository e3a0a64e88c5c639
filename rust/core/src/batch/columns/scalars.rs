//! Numbers and times as cells. Each function gives `None` rather than round.

use std::ops::RangeInclusive;

use crate::text::Unit;

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
/// The years 1 to 9999, beyond which Python and most databases have no dates.
const DAYS: RangeInclusive<i64> = -719_162..=2_932_896;

fn bits(float: f64) -> i64 {
    float.to_bits().cast_signed()
}

#[inline]
pub fn float_of_integer(integer: i64) -> Option<i64> {
    let float = integer as f64;
    (float as i128 == i128::from(integer)).then(|| bits(float))
}

pub fn float_of_digits(digits: &[u8]) -> Option<i64> {
    let float: f64 = fast_float2::parse(digits).ok()?;
    (format!("{float:.0}").as_bytes() == digits).then(|| bits(float))
}

/// `9007199254740993.0` is read as a whole float, but not as the number that it spells.
#[inline(never)]
pub fn integer_of_float<U: Unit>(float: f64, spelling: &[U]) -> Option<i64> {
    let integer = (float.fract() == 0.0).then(|| i64::try_from(float as i128).ok())??;
    let spelled = significant_digits(spelling.iter().map(|unit| unit.byte()));
    (spelled == significant_digits(integer.to_string().bytes())).then_some(integer)
}

/// The digits before any exponent, without the zeros at either end.
fn significant_digits(number: impl Iterator<Item = u8>) -> String {
    let digits = number.take_while(|byte| !matches!(byte, b'e' | b'E')).filter(u8::is_ascii_digit);
    digits.map(char::from).collect::<String>().trim_matches('0').into()
}

fn number(digits: &[u8]) -> Option<i64> {
    let add = |sum, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(0, add)
}

/// The days from 1970 to `YYYY-MM-DD`.
fn days(text: &[u8]) -> Option<i64> {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text else { return None };
    let (year, month, day) = (number(&[y0, y1, y2, y3])?, number(&[m0, m1])?, number(&[d0, d1])?);
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let lengths = [31, 28 + i64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (length, earlier) = lengths.get(..month as usize)?.split_last()?;
    let years = year - 1;
    let leap_days = years.div_euclid(4) - years.div_euclid(100) + years.div_euclid(400);
    let since_year_one = 365 * years + leap_days + earlier.iter().sum::<i64>() + day - 1;
    (1..=*length).contains(&day).then_some(DAYS.start() + since_year_one)
}

/// The microseconds of `hh:mm`.
fn clock(text: &[u8]) -> Option<i64> {
    let &[h0, h1, b':', m0, m1] = text else { return None };
    let (hour, minute) = (number(&[h0, h1])?, number(&[m0, m1])?);
    (hour < 24 && minute < 60).then_some((hour * 60 + minute) * 60 * SECOND)
}

/// The microseconds from midnight in UTC, which may be those of the day before or after. A time
/// without an offset, as a Python type may give, is taken as it stands.
fn since_midnight(text: &[u8]) -> Option<i64> {
    let (start, [b':', s0, s1, rest @ ..]) = text.split_at_checked(5)? else { return None };
    let second = number(&[*s0, *s1]).filter(|&second| second < 60)?;
    let (fraction, zone) = match rest {
        [b'.', rest @ ..] => {
            rest.split_at(rest.iter().take_while(|it| it.is_ascii_digit()).count())
        }
        _ => (&[][..], rest),
    };
    let (fraction, finer) = fraction.split_at(fraction.len().min(6));
    let offset = match zone {
        b"" | b"Z" | b"z" => 0,
        [b'+', ahead @ ..] => clock(ahead)?,
        [b'-', behind @ ..] => -clock(behind)?,
        _ => return None,
    };
    let micros = number(fraction)? * 10_i64.pow(6 - fraction.len() as u32);
    let all = clock(start)? + second * SECOND + micros - offset;
    finer.iter().all(|&digit| digit == b'0').then_some(all)
}

pub fn date(text: &[u8]) -> Option<i32> {
    days(text).filter(|days| DAYS.contains(days)).map(|days| days as i32)
}

pub fn time(text: &[u8]) -> Option<i64> {
    since_midnight(text).map(|micros| micros.rem_euclid(DAY))
}

pub fn timestamp(text: &[u8]) -> Option<i64> {
    let (date, [b'T' | b't', time @ ..]) = text.split_at_checked(10)? else { return None };
    let micros = days(date)? * DAY + since_midnight(time)?;
    DAYS.contains(&micros.div_euclid(DAY)).then_some(micros)
}
