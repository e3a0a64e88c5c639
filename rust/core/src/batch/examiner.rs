//! One thread's reading of rows.

use super::{Outcome, Reject};
use crate::fix::{Grade, Kind, Kinds, Span};
use crate::pipeline::{Cause, Pipeline, Rejection, Stop, Task, accept_as_written, accept_in_place};
use crate::remedy::{Remedy, Syntax};
use crate::scan;
use crate::schema::Violations;
use crate::sink::Sink;
use crate::tape::Value;
use crate::text::Unit;

/// What holds for every row.
#[derive(Debug, Clone, Copy)]
pub struct Rules<'s> {
    /// The schema and the options. Each row brings its own stop.
    pub task: Task<'s>,
}

impl Rules<'_> {
    /// For rows that the schema has accepted. It still ranks candidates, and says which values
    /// needed a conversion.
    pub fn for_valid_rows(mut self) -> Self {
        self.task.validates &= !self.task.options.coerce.is_empty();
        self
    }

    /// Accepts a row in one pass that writes its value to `sink`, if it can. It also gives the span
    /// of the value's JSON. The sink must stop at an integer that has too many digits.
    #[inline]
    pub fn vouch<U: Unit>(
        mut self,
        text: &[U],
        stop: Stop,
        sink: &mut impl Sink,
    ) -> Option<(Outcome, Span)> {
        self.task.stop = stop;
        accept_as_written(text, &self.task, sink).map(|(verdict, span)| (verdict.into(), span))
    }

    /// The same without a sink.
    #[inline]
    pub fn vouch_in_place<U: Unit>(mut self, text: &[U], stop: Stop) -> Option<(Outcome, Span)> {
        self.task.stop = stop;
        accept_in_place(text, &self.task).map(|(verdict, span)| (verdict.into(), span))
    }

    /// Whether the value of a row with this outcome is surely what its whole text says.
    #[inline]
    pub fn leaves_as_written(self, outcome: Outcome) -> bool {
        outcome.grade == Some(Grade::Exact) && self.task.lowering.is_none()
    }
}

/// Why a row was rejected.
#[derive(Debug, Clone)]
pub struct Explanation {
    /// The problem, and the option that would accept the row.
    pub rejection: Rejection,
    /// The line, column and index of the problem in characters, if it has one place.
    pub position: Option<[usize; 3]>,
    /// Empty unless the schema is the cause.
    pub violations: Violations,
}

impl Explanation {
    /// For a problem with no place and no remedy.
    pub fn plain(problem: impl Into<String>) -> Self {
        let rejection = Rejection { problem: problem.into(), kind: None, remedy: None, offset: 0 };
        Self { rejection, position: None, violations: Violations::default() }
    }

    /// For a value that breaks its schema.
    pub fn of_violations(violations: Violations) -> Self {
        let problem = violations.to_string();
        Self { violations, ..Self::plain(problem) }
    }

    /// As the exception for the same text reads.
    pub fn message(&self, syntax: Syntax) -> String {
        let message = self.rejection.message(syntax);
        match self.position {
            Some([line, column, at]) => {
                format!("{message}: line {line} column {column} (char {at})")
            }
            None => message,
        }
    }
}

/// Judges rows one after another. All that it says is about the row that it judged last.
#[derive(Debug)]
pub struct Examiner<'s> {
    rules: Rules<'s>,
    pipeline: Pipeline,
    outcome: Outcome,
}

impl<'s> Examiner<'s> {
    /// One that has judged nothing yet.
    pub fn new(rules: Rules<'s>) -> Self {
        Self { rules, pipeline: Pipeline::default(), outcome: Reject::NoText.into() }
    }

    /// Takes the rules for the rows that follow.
    #[inline]
    pub fn follow(&mut self, rules: Rules<'s>) {
        self.rules = rules;
    }

    /// Decides about a row.
    #[inline]
    pub fn judge<U: Unit>(&mut self, text: &[U], stop: Stop) -> Outcome {
        self.rules.task.stop = stop;
        self.outcome = self.pipeline.judge(text, &self.rules.task).into();
        self.outcome
    }

    /// The value, if it was accepted.
    #[inline]
    pub fn accepted(&self) -> Option<Value<'_>> {
        self.pipeline.value().filter(|_| self.outcome.reject.is_none())
    }

    /// The best reading, accepted or not.
    pub fn value(&self) -> Option<Value<'_>> {
        self.pipeline.value()
    }

    /// What to tell the model that wrote `text`. `violations` are those of a caller's validator.
    pub fn feedback<U: Unit>(&mut self, text: &[U], violations: &Violations) -> String {
        let mut report =
            self.pipeline.report(text, &Task { is_stop_known: true, ..self.rules.task });
        let objections = (!violations.listed.is_empty()).then(|| violations.clone());
        report.conclude(objections);
        report.feedback(text)
    }

    /// The options of which each would get the rejected `text` accepted. A type's own validation
    /// is not run on it, so its JSON Schema stands in.
    pub fn rescues<U: Unit>(&self, text: &[U]) -> Vec<Remedy> {
        let (task, kinds) = (self.rules.task, self.outcome.kinds);
        let refused = Vec::from_iter(task.refused(kinds).iter());
        let least =
            if task.refused(kinds).meets(Kinds::WARNINGS) { Grade::Guessed } else { Grade::Exact };
        let (mut options, mut remedies) = (task.options, Vec::new());
        if refused.is_empty() {
            options.coerce = Kinds::COERCIONS;
            remedies.extend(self.outcome.grade.map(|_| Remedy::Coerce));
        } else {
            options.allow |= kinds;
            remedies.push(Remedy::Allow(kinds.grade().max(least)));
            let is_narrow = |&only: &Kind| {
                only != Kind::Truncated
                    && refused.len() == 1
                    && only.grade().is_none_or(|it| it == Grade::Guessed)
            };
            remedies.extend(refused.first().copied().filter(is_narrow).map(Remedy::AllowKind));
        }
        let task = Task { options, typed: None, validates: true, ..task };
        // With nothing converted, the type would refuse what it has refused.
        let verdict = Pipeline::default().judge(text, &task);
        remedies
            .retain(|_| verdict.cause.is_none() && (!refused.is_empty() || verdict.kinds != kinds));
        remedies
    }

    /// Appends the accepted value as UTF-8 JSON: `text` itself, if that is such JSON already.
    pub fn write_json<U: Unit>(&self, text: &[U], out: &mut Vec<u8>) {
        let Some(value) = self.accepted() else { return };
        if self.outcome.grade == Some(Grade::Exact) && !self.pipeline.has_rewritten() {
            let start = out.len();
            scan::push_utf8(out, text);
            if simdutf8::basic::from_utf8(&out[start..]).is_ok() {
                return;
            }
            out.truncate(start);
        }
        value.write_json(out);
    }

    /// Why `text` was rejected.
    pub fn explain<U: Unit>(&mut self, text: &[U]) -> Explanation {
        // The commonest reject needs no second reading.
        if self.outcome.reject == Some(Reject::Text(Cause::Schema))
            && let Ok(violations) = self.pipeline.violations(&self.rules.task)
        {
            return Explanation::of_violations(violations);
        }
        let rejection = self.pipeline.report(text, &self.rules.task).rejection(text);
        let rejection = rejection.expect("a report rejects what a verdict does");
        let position = Some(position(text, rejection.offset));
        Explanation { rejection, position, violations: Violations::default() }
    }
}

/// The line and the column, from 1, and the index of the character at `offset`.
pub(super) fn position<U: Unit>(text: &[U], offset: usize) -> [usize; 3] {
    let starts = text.iter().take(offset).filter(|unit| !U::UTF8 || unit.code() & 0xC0 != 0x80);
    starts.fold([1, 1, 0], |[line, column, at], unit| match unit.byte() {
        b'\n' => [line + 1, 1, at + 1],
        _ => [line, column + 1, at + 1],
    })
}
