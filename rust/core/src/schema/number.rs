//! Exact comparison and divisibility across integers of any size and floats.

use std::cmp::Ordering;

use num_bigint::BigUint;

use super::documents::Origin;
use crate::tape::{Value, View};

/// 2^63, the first float above every `i64`.
const BEYOND_I64: f64 = 9_223_372_036_854_775_808.0;

/// One of `minimum`, `maximum` and their exclusive forms.
#[derive(Debug, Clone, Copy)]
pub struct Bound {
    pub keyword: &'static str,
    pub lower: bool,
    pub exclusive: bool,
    pub limit: Origin,
}

/// A number on a tape.
#[derive(Debug, Clone, Copy)]
pub enum Number<'t> {
    Int(i64),
    /// The sign and digits of an integer beyond `i64`.
    Big(&'t [u8]),
    Float(f64),
}

impl<'t> Number<'t> {
    pub fn of(value: Value<'t>) -> Option<Self> {
        match value.view() {
            View::Int(int) => Some(Self::Int(int)),
            View::BigInt(digits) => Some(Self::Big(digits)),
            View::Float(float) => Some(Self::Float(float)),
            _ => None,
        }
    }

    /// The `i64` that a float equals.
    pub fn exact_int(float: f64) -> Option<i64> {
        (float < BEYOND_I64 && float as i64 as f64 == float).then_some(float as i64)
    }

    fn is_finite(self) -> bool {
        !matches!(self, Self::Float(float) if !float.is_finite())
    }

    /// The nearest float.
    pub fn approximate(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Big(digits) => fast_float2::parse(digits).unwrap_or(f64::NAN),
            Self::Float(float) => float,
        }
    }

    /// The exact order; `None` for NaN.
    pub fn compare(self, other: Number<'_>) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(left), Number::Int(right)) => Some(left.cmp(&right)),
            (Self::Float(left), Number::Float(right)) => left.partial_cmp(&right),
            (Self::Big(left), Number::Big(right)) => Some(compare_digits(left, right)),
            (Self::Big(left), Number::Int(_)) => Some(compare_digits(left, b"0")),
            (Self::Int(int), Number::Float(float)) => match (int as f64).partial_cmp(&float)? {
                Ordering::Equal => Some(i128::from(int).cmp(&(float as i128))),
                order => Some(order),
            },
            (Self::Big(_), Number::Float(float)) if !float.is_finite() => 0.0.partial_cmp(&float),
            // A float that is near an integer this big is whole, and prints exactly.
            (Self::Big(digits), Number::Float(float)) => {
                Some(compare_digits(digits, format!("{float:.0}").as_bytes()))
            }
            _ => other.compare(self).map(Ordering::reverse),
        }
    }

    /// Whether the number is finite and keeps to `bound`, whose value is `limit`.
    pub fn keeps(self, bound: &Bound, limit: Number<'_>) -> bool {
        self.is_finite()
            && self.compare(limit).is_some_and(|order| match order {
                Ordering::Equal => !bound.exclusive,
                order => order.is_gt() == bound.lower,
            })
    }

    /// The magnitude as decimal digits and a power of ten. A float is taken at its shortest
    /// spelling, which is what its author meant: 0.3 is a multiple of 0.1.
    fn decimal(self) -> (Vec<u8>, i64) {
        let (mut digits, mut exponent) = match self {
            Self::Int(int) => (int.to_string().into_bytes(), 0),
            Self::Big(digits) => (digits.to_vec(), 0),
            Self::Float(float) => {
                let spelled = format!("{float:e}");
                let (mantissa, power) = spelled.split_once('e').unwrap_or((&spelled, "0"));
                let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
                (mantissa.into(), power.parse::<i64>().unwrap_or(0) - places as i64)
            }
        };
        digits.retain(u8::is_ascii_digit);
        while digits.pop_if(|digit| *digit == b'0').is_some() {
            exponent += 1;
        }
        (digits, exponent)
    }
}

fn compare_digits(left: &[u8], right: &[u8]) -> Ordering {
    match (left.strip_prefix(b"-"), right.strip_prefix(b"-")) {
        (None, None) => (left.len(), left).cmp(&(right.len(), right)),
        (Some(left), Some(right)) => compare_digits(right, left),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
    }
}

/// The value of a `multipleOf`: `digits` times ten to the `exponent`.
#[derive(Debug)]
pub struct Divisor {
    small: Option<i64>,
    digits: BigUint,
    exponent: i64,
}

impl Divisor {
    /// `None` unless `number` is finite and above zero.
    pub fn new(number: Number<'_>) -> Option<Self> {
        if !number.is_finite() || number.compare(Number::Int(0))?.is_le() {
            return None;
        }
        let (digits, exponent) = number.decimal();
        let small = if let Number::Int(int) = number { Some(int) } else { None };
        Some(Self { small, digits: BigUint::parse_bytes(&digits, 10)?, exponent })
    }

    pub fn divides(&self, number: Number<'_>) -> bool {
        if let (Number::Int(int), Some(divisor)) = (number, self.small) {
            return int % divisor == 0;
        }
        if !number.is_finite() {
            return false;
        }
        let (digits, exponent) = number.decimal();
        // Digits never end in 0, so a number with finer places than the divisor is no multiple.
        let Ok(zeros) = usize::try_from(exponent - self.exponent) else { return digits.is_empty() };
        let all = digits.iter().map(|digit| digit - b'0').chain(std::iter::repeat_n(0, zeros));
        all.fold(BigUint::ZERO, |rest, digit| (rest * 10u8 + digit) % &self.digits) == BigUint::ZERO
    }
}

/// The numbers from `low` to `high`, both included. The default holds none.
#[derive(Debug, Clone, Copy)]
pub struct Span<T> {
    pub low: T,
    pub high: T,
}

impl<T: From<i8>> Default for Span<T> {
    fn default() -> Self {
        Self { low: 1.into(), high: 0.into() }
    }
}

impl<T: PartialOrd + Copy + From<i8>> Span<T> {
    #[inline(always)]
    pub fn contains(self, number: T) -> bool {
        (self.low <= number) & (number <= self.high)
    }

    /// Narrows the span to begin or end at the first of `edges` that keeps to `bound`.
    fn narrow(&mut self, bound: &Bound, edges: [T; 3], keeps: impl Fn(T) -> bool) {
        match edges.into_iter().find(|&edge| keeps(edge)) {
            Some(edge) if bound.lower && edge > self.low => self.low = edge,
            Some(edge) if !bound.lower && edge < self.high => self.high = edge,
            Some(_) => {}
            None => *self = Self::default(),
        }
    }
}

/// Integers and floats that all keep to every one of `bounds`.
pub fn spans_within<'t>(
    bounds: impl Iterator<Item = (Bound, Number<'t>)>,
) -> (Span<i64>, Span<f64>) {
    let mut ints = Span { low: i64::MIN, high: i64::MAX };
    let mut floats = Span { low: f64::MIN, high: f64::MAX };
    for (bound, limit) in bounds {
        let float = limit.approximate();
        let int = if let Number::Int(int) = limit { int } else { float as i64 };
        let near_ints = [int, int.saturating_add(1), int.saturating_sub(1)];
        ints.narrow(&bound, near_ints, |edge| Number::Int(edge).keeps(&bound, limit));
        let near_floats = [float, float.next_up(), float.next_down()];
        floats.narrow(&bound, near_floats, |edge| Number::Float(edge).keeps(&bound, limit));
    }
    (ints, floats)
}
