//! What the rules need of an evaluator.

use crate::schema::count::Count;
use crate::schema::documents::Origin;
use crate::schema::fault::{Fault, Measure};
use crate::sink::Flow;
use crate::tape::Value;

/// The position of a node in its schema.
pub type NodeIndex = u32;

/// Takes a keyword and how it is broken, and says whether to look for more.
pub trait Report: FnMut(&'static str, Fault<'_>) -> Flow {}

impl<F: FnMut(&'static str, Fault<'_>) -> Flow> Report for F {}

/// An evaluator, for the rules that have subschemas.
pub trait Evaluator {
    /// As a [`Report`].
    fn report(&mut self, keyword: &'static str, fault: Fault<'_>) -> Flow;
    /// Whether `value` is valid against a subschema. The answer no is not a fault.
    fn holds(&mut self, index: NodeIndex, value: Value<'_>) -> bool;
    /// Where a subschema stands.
    fn origin(&self, index: NodeIndex) -> Origin;
    /// An element must be valid against a subschema.
    fn element(&mut self, index: NodeIndex, position: usize, element: Value<'_>) -> Flow;
    /// The value itself must be valid against a subschema.
    fn part(&mut self, index: NodeIndex, value: Value<'_>) -> Flow;
    /// The value is valid against none of the `branches` of a union.
    fn no_branch_holds(
        &mut self,
        keyword: &'static str,
        branches: &[NodeIndex],
        value: Value<'_>,
    ) -> Flow;
    /// What the node at `index` leaves unevaluated must be valid against its subschema for that.
    fn left_over(&mut self, index: NodeIndex, value: Value<'_>) -> Flow;
}

impl Count {
    /// Reports a count that is too low under the first keyword, and one too high under the second.
    #[inline(always)]
    pub(super) fn judge(
        self,
        [too_few, too_many]: [&'static str; 2],
        measure: Measure<'_>,
        count: usize,
        mut report: impl Report,
    ) -> Flow {
        if count < self.min {
            report(too_few, Fault::TooFew { measure, count, least: self.min })?;
        }
        if count > self.max {
            report(too_many, Fault::TooMany { measure, count, most: self.max })?;
        }
        Ok(())
    }

    /// Reports a count that is too high, and may still grow.
    pub(super) fn judge_start(
        self,
        keyword: &'static str,
        measure: Measure<'_>,
        count: usize,
        mut report: impl Report,
    ) -> Flow {
        if count > self.max {
            report(keyword, Fault::AlreadyTooMany { measure, most: self.max })?;
        }
        Ok(())
    }
}
