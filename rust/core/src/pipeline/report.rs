//! All that there is to say about one value of a text.

use std::convert::Infallible;
use std::sync::OnceLock;

use super::{Cause, Found, Objection, Options, Overrun, Stop, Task, Verdict};
use crate::fix::{Fix, Kind, Kinds, Span};
use crate::limits::Limit;
use crate::locator::Locator;
use crate::memory::{self, Buffer};
use crate::path::Path;
use crate::schema::{Budget, Schema, Violations};
use crate::tape::Value;
use crate::text::Unit;

/// A verdict, with its reasons and their places.
#[derive(Debug)]
pub struct Report {
    /// What became of the text.
    pub verdict: Verdict,
    /// What reading took, in the order of the text.
    pub fixes: Vec<Fix>,
    /// What is suspect, in the order of the text.
    pub warnings: Vec<Fix>,
    /// How the best reading breaks the schema, whether it is accepted otherwise or not.
    pub violations: Violations,
    pub(super) found: Found,
    pub(super) options: Options,
    /// The kinds that keep the reading from being accepted.
    pub(super) refused: Kinds,
    pub(super) stop: Stop,
    pub(super) is_stop_known: bool,
    /// The values that the schema lists for a text that has none, in words.
    pub(super) labels: Option<String>,
    /// Whether the text was held to a guard, which takes few options.
    pub(super) is_guarded: bool,
    /// The gate's, if that is the cause.
    pub(super) objection: Option<Objection>,
    pub(super) integer_digits: usize,
    pub(super) unfinished_part: Option<&'static str>,
    /// An offset near the value and the number of its line, from which other lines are counted.
    pub(super) known_line: (usize, usize),
    locator: OnceLock<Locator>,
}

impl Report {
    pub(super) fn new(
        mut found: Found,
        mut verdict: Verdict,
        task: &Task,
        budget: &mut Budget,
    ) -> Self {
        let mut fixes = std::mem::take(&mut found.reading.fixes);
        let mut warnings = std::mem::take(&mut found.warnings).0;
        let spans = std::mem::take(&mut found.reading.node_spans);
        // The fix of a conversion has the change's index in the place of a node.
        for (index, change) in found.coerced.iter().flat_map(|all| &all.changes).enumerate() {
            let restored = found.restored.as_ref();
            let source = restored.map_or(change.source, |restored| restored.sources[change.source]);
            fixes.push(Fix::new(change.kind, spans[source].clone(), index));
        }
        if verdict.grade.is_none() {
            warnings.clear();
        }
        memory::sort_by_key(&mut fixes, |fix| fix.span().start);
        memory::sort_by_key(&mut warnings, |warning| warning.span().start);
        let is_explained = verdict.cause.is_some() && found.overrun.is_none();
        let is_cause = verdict.cause == Some(Cause::Schema);
        let violations = if is_explained {
            found.violations(task, is_cause, budget)
        } else {
            Ok(Violations::default())
        };
        if let (&Err(limit), true) = (&violations, task.validates) {
            found.overrun = Some(Overrun { limit, offset: found.reading.span.start });
            verdict.cause = Some(Cause::Limit);
        }
        let violations = violations.unwrap_or_default();
        let (options, stop, locator) = (task.options, task.stop, Default::default());
        Self {
            verdict,
            fixes: fixes.0,
            warnings,
            violations,
            found,
            options,
            refused: task.refused(verdict.kinds),
            stop,
            is_stop_known: task.is_stop_known,
            labels: None,
            integer_digits: task.integer_digits,
            is_guarded: task.guard.is_some(),
            objection: task.objection(verdict.cause).filter(|_| is_explained).cloned(),
            unfinished_part: None,
            known_line: (0, 1),
            locator,
        }
    }

    pub(super) fn of_nothing(
        task: &Task,
        overrun: Option<Overrun>,
        unfinished_part: Option<&'static str>,
    ) -> Self {
        let verdict = Verdict::without_value(overrun.is_some(), task);
        let found = Found { overrun, ..Found::default() };
        Self {
            unfinished_part,
            labels: task.schema.and_then(Schema::labels_in_words),
            ..Self::new(found, verdict, task, &mut Budget::default())
        }
    }

    /// Takes what a type's own validation has said under [`Verdict::conclude`]: `None` if it
    /// accepted the value, or was not asked.
    pub fn conclude(&mut self, objections: Option<Violations>) {
        let accepts = || {
            let taken = objections.map(|violations| self.violations = violations);
            Ok::<_, Infallible>(taken.is_none())
        };
        let Ok(verdict) = self.verdict.conclude(accepts);
        self.verdict = verdict;
    }

    /// The best reading, accepted or not.
    pub fn value(&self) -> Option<Value<'_>> {
        self.found.value()
    }

    /// The limit that was passed.
    pub fn limit(&self) -> Option<Limit> {
        self.found.overrun.map(|overrun| overrun.limit)
    }

    /// Whether only JSON was allowed, and nothing but the whole text's syntax can be at fault.
    pub fn wants_plain_json(&self) -> bool {
        self.options.allow.is_empty()
            && self.stop == Stop::Complete
            && self.objection.is_none()
            && !self.verdict.kinds.contains(Kind::Sibling)
    }

    /// Where the value stands in the text.
    pub fn span(&self) -> Span {
        self.found.reading.span.clone()
    }

    /// The place in the value that a fix or a warning concerns.
    pub fn path(&self, fix: Fix) -> Path {
        if let (Some(coerced), true) = (&self.found.coerced, Kinds::COERCIONS.contains(fix.kind)) {
            return coerced.path(fix.node());
        }
        let tape = &self.found.reading.tape;
        if fix.node() == 0 || fix.node() >= tape.len() {
            return Path::new();
        }
        self.locator.get_or_init(|| Locator::new(tape)).path(tape, fix.node())
    }

    /// The number of the line of `text` that `at` is on.
    pub(super) fn line_at<U: Unit>(&self, text: &[U], at: usize) -> usize {
        let (known, line) = self.known_line;
        let between = text[known.min(at)..known.max(at)].iter();
        let breaks = between.filter(|unit| unit.byte() == b'\n').count();
        if at < known { line - breaks } else { line + breaks }
    }

    /// The fixes and warnings that the options refuse: the gravest first, then as in the text.
    pub(super) fn refused(&self) -> Vec<Fix> {
        let mut refused: Buffer<_> = self
            .fixes
            .iter()
            .chain(&self.warnings)
            .copied()
            .filter(|fix| self.refused.contains(fix.kind))
            .collect();
        memory::sort_by_key(&mut refused, |fix| std::cmp::Reverse(fix.kind.grade()));
        refused.0
    }

    /// The place of the cut in [`Report::value`], which a wrapper may have been taken from.
    pub(super) fn path_of_cut(&self) -> Option<Path> {
        let is_unwrapped = self.found.restored.as_ref().is_some_and(|value| value.sources[0] > 0);
        Some(self.path(self.cut()?).into_iter().skip(is_unwrapped.into()).collect())
    }

    /// The fix that says where the text was cut.
    pub(super) fn cut(&self) -> Option<Fix> {
        self.fixes.iter().copied().rfind(|fix| fix.kind == Kind::Truncated)
    }
}
