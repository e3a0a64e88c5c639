//! The keywords for arrays.

use super::evaluator::{Evaluator, NodeIndex, Report};
use crate::schema::count::Count;
use crate::schema::equality;
use crate::schema::fault::{Fault, Measure};
use crate::sink::Flow;
use crate::tape::Elements;

#[derive(Debug, Default)]
pub struct ArrayRules {
    pub length: Count,
    /// The schemas of the first elements.
    pub prefix: Vec<NodeIndex>,
    /// The schema of the elements after those.
    pub rest: Option<NodeIndex>,
    /// `items`, or `additionalItems` after a list under `items`.
    pub rest_keyword: &'static str,
    /// Whether `rest` is `false`. It is then a limit on the length, and no element's fault.
    pub is_closed: bool,
    pub contains: Option<Contains>,
    pub unique: bool,
}

#[derive(Debug)]
pub struct Contains {
    pub node: NodeIndex,
    pub count: Count,
    /// Whether a match counts as evaluated, as it does from 2020-12 on.
    pub evaluates: bool,
}

impl ArrayRules {
    /// Fills in what follows from the keywords.
    pub fn derive(&mut self, is_false: impl Fn(NodeIndex) -> bool) {
        self.is_closed = self.rest.is_some_and(is_false);
    }

    /// The schema of the element at a position.
    pub fn element(&self, position: usize) -> Option<NodeIndex> {
        self.prefix.get(position).copied().or(self.rest)
    }

    /// Whether the element at a position is one too many, whatever it is.
    pub fn is_surplus(&self, position: usize) -> bool {
        self.is_closed && position >= self.prefix.len()
    }

    #[inline(always)]
    pub fn judge(&self, elements: Elements<'_>, judge: &mut impl Evaluator) -> Flow {
        let Self { length, prefix, rest, rest_keyword, is_closed, contains, unique } = self;
        let (measure, count) = (Measure::Items, elements.len());
        length.judge(["minItems", "maxItems"], measure, count, |keyword, fault| {
            judge.report(keyword, fault)
        })?;
        if *is_closed && count > prefix.len() {
            judge.report(rest_keyword, Fault::TooMany { measure, count, most: prefix.len() })?;
        }
        let mut later = elements.clone();
        if !prefix.is_empty() {
            judge_prefix(prefix, &mut later, judge)?;
        }
        if let (Some(rest), false) = (*rest, *is_closed) {
            for (position, element) in later.enumerate() {
                judge.element(rest, prefix.len() + position, element)?;
            }
        }
        if let Some(contains) = contains {
            contains.judge(elements.clone(), judge)?;
        }
        if *unique && let Some((first, again)) = equality::first_repeat(elements) {
            judge.report("uniqueItems", Fault::RepeatedItem { first, again })?;
        }
        Ok(())
    }

    /// For an unfinished array in which `count` elements have begun. Those are judged one by one.
    pub fn judge_start(&self, count: usize, mut report: impl Report) -> Flow {
        let Self { length, prefix, rest_keyword, is_closed, rest: _, contains: _, unique: _ } =
            self;
        length.judge_start("maxItems", Measure::Items, count, &mut report)?;
        let room = if *is_closed { Count { min: 0, max: prefix.len() } } else { Count::ANY };
        room.judge_start(rest_keyword, Measure::Items, count, report)
    }

    /// The schema of every element and the length, if the rules ask no more than that.
    pub fn for_one_pass(&self) -> Option<(Option<NodeIndex>, Count)> {
        let Self { length, prefix, rest, contains, unique, rest_keyword: _, is_closed: _ } = self;
        (prefix.is_empty() && contains.is_none() && !unique).then_some((*rest, *length))
    }

    /// Whether `unevaluatedItems` leaves an element alone. `holds` judges it by a subschema.
    pub fn evaluates(&self, position: usize, mut holds: impl FnMut(NodeIndex) -> bool) -> bool {
        self.element(position).is_some()
            || self
                .contains
                .as_ref()
                .is_some_and(|contains| contains.evaluates && holds(contains.node))
    }
}

#[inline(never)]
fn judge_prefix(
    prefix: &[NodeIndex],
    elements: &mut Elements<'_>,
    judge: &mut impl Evaluator,
) -> Flow {
    let mut pairs = prefix.iter().zip(elements).enumerate();
    pairs.try_for_each(|(position, (&index, element))| judge.element(index, position, element))
}

impl Contains {
    #[inline(never)]
    fn judge(&self, elements: Elements<'_>, judge: &mut impl Evaluator) -> Flow {
        let matches = elements.filter(|&element| judge.holds(self.node, element)).count();
        let too_few = if self.count.min == 1 { "contains" } else { "minContains" };
        let measure = Measure::Matches(judge.origin(self.node));
        self.count.judge([too_few, "maxContains"], measure, matches, |keyword, fault| {
            judge.report(keyword, fault)
        })
    }
}
