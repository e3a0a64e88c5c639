//! Dates, times and durations as RFC 3339 writes them. Calendar libraries accept more than that.

fn number(digits: &[u8]) -> Option<i32> {
    let add =
        |sum: i32, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i32::from(digit - b'0'));
    digits.iter().try_fold(0, add)
}

pub fn is_date(text: &str) -> bool {
    let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text.as_bytes() else { return false };
    let Some(year) = number(&[y0, y1, y2, y3]) else { return false };
    let days = match number(&[m0, m1]) {
        Some(2) => 28 + i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        Some(4 | 6 | 9 | 11) => 30,
        Some(1..=12) => 31,
        _ => return false,
    };
    number(&[d0, d1]).is_some_and(|day| (1..=days).contains(&day))
}

/// The minutes since midnight of `hh:mm`.
fn minutes(clock: &[u8]) -> Option<i32> {
    let &[h0, h1, b':', m0, m1] = clock else { return None };
    let (hour, minute) = (number(&[h0, h1])?, number(&[m0, m1])?);
    (hour < 24 && minute < 60).then_some(hour * 60 + minute)
}

pub fn is_time(text: &str) -> bool {
    const DAY: i32 = 24 * 60;
    let Some((clock, [b':', s0, s1, rest @ ..])) = text.as_bytes().split_at_checked(5) else {
        return false;
    };
    let zone = match rest {
        [b'.', fraction @ ..] if fraction.first().is_some_and(u8::is_ascii_digit) => {
            &fraction[fraction.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
        }
        _ => rest,
    };
    let offset = match zone {
        b"Z" | b"z" => Some(0),
        [b'+', clock @ ..] => minutes(clock),
        [b'-', clock @ ..] => minutes(clock).map(|behind| -behind),
        _ => None,
    };
    match (minutes(clock), offset, number(&[*s0, *s1])) {
        (Some(_), Some(_), Some(..60)) => true,
        // A leap second ends a day in UTC.
        (Some(local), Some(offset), Some(60)) => (local - offset).rem_euclid(DAY) == DAY - 1,
        _ => false,
    }
}

pub fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

pub fn is_duration(text: &str) -> bool {
    match text.strip_prefix('P').map(|rest| rest.split_once('T').ok_or(rest)) {
        Some(Ok((date, time))) => {
            (date.is_empty() || has_units(date, "YMD")) && has_units(time, "HMS")
        }
        Some(Err(date)) => has_units(date, "YMD") || has_units(date, "W"),
        None => false,
    }
}

/// Whether `text` is numbers with units, which are neighbours in `order`.
fn has_units(text: &str, order: &str) -> bool {
    let is_unit = |c: char| !c.is_ascii_digit();
    text.ends_with(is_unit)
        && text.split_terminator(is_unit).all(|digits| !digits.is_empty())
        && order.contains(&text.matches(is_unit).collect::<String>())
}
