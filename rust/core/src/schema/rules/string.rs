//! The keywords for strings.

use std::sync::Arc;

use super::evaluator::Report;
use crate::schema::count::Count;
use crate::schema::fault::{Fault, Measure};
use crate::schema::formats::Format;
use crate::schema::pattern::{Budget, Pattern};
use crate::schema::strings::code_points;
use crate::sink::Flow;

#[derive(Debug, Default)]
pub struct StringRules {
    /// In code points.
    pub length: Count,
    pub pattern: Option<Arc<Pattern>>,
    pub format: Option<&'static Format>,
}

impl StringRules {
    #[inline(always)]
    pub fn judge(&self, string: &[u8], budget: &mut Budget, mut report: impl Report) -> Flow {
        let Self { length, pattern, format } = self;
        // A code point takes one to four bytes, which mostly settles it.
        if string.len().div_ceil(4) < length.min || string.len() > length.max {
            let (measure, count) = (Measure::Characters(string), code_points(string));
            length.judge(["minLength", "maxLength"], measure, count, &mut report)?;
        }
        if let Some(pattern) = pattern
            && !pattern.is_match(string, budget)
        {
            report("pattern", Fault::NoMatch { string, pattern: &pattern.source })?;
        }
        if let Some(format) = format
            && !format.accepts(string)
        {
            report("format", Fault::WrongFormat(string, format))?;
        }
        Ok(())
    }

    /// `start` has this many `characters`.
    pub fn judge_start(&self, start: &[u8], characters: usize, report: impl Report) -> Flow {
        let Self { length, pattern: _, format: _ } = self;
        length.judge_start("maxLength", Measure::Characters(start), characters, report)
    }
}
