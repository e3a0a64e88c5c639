//! The keywords for numbers. An unfinished number breaks none: an exponent may yet change it.

use super::evaluator::Report;
use crate::schema::documents::{Documents, Origin};
use crate::schema::fault::Fault;
use crate::schema::number::{self, Bound, Divisor, Number, Span};
use crate::sink::Flow;
use crate::tape::Value;

#[derive(Debug, Default)]
pub struct NumberRules {
    pub bounds: Vec<Bound>,
    pub multiple_of: Option<(Divisor, Origin)>,
}

impl NumberRules {
    #[inline]
    pub fn judge(&self, value: Value<'_>, documents: &Documents, mut report: impl Report) -> Flow {
        let Self { bounds, multiple_of } = self;
        let Some(number) = Number::of(value) else { return Ok(()) };
        for bound in bounds {
            let limit = Number::of(documents.value(bound.limit));
            if !limit.is_some_and(|limit| number.keeps(bound, limit)) {
                report(bound.keyword, Fault::OutOfBounds(value, bound))?;
            }
        }
        if let Some((divisor, origin)) = multiple_of
            && !divisor.divides(number)
        {
            report("multipleOf", Fault::NotMultiple(value, *origin))?;
        }
        Ok(())
    }

    /// Integers and floats that keep every rule for certain.
    pub fn sure_spans(&self, documents: &Documents) -> (Span<i64>, Span<f64>) {
        let Self { bounds, multiple_of: None } = self else { return Default::default() };
        let with_limit = |&bound: &Bound| Some((bound, Number::of(documents.value(bound.limit))?));
        number::spans_within(bounds.iter().filter_map(with_limit))
    }
}
