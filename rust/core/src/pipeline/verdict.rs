//! The one place where a reading is accepted or refused.
//!
//! The order is: the stop, the grade, the warnings, undoing a lowering, the schema, and last a
//! type's own validation, which [`Verdict::conclude`] runs only on what is otherwise accepted.

use super::{Cause, Stop, Task};
use crate::fix::{Fix, Grade, Kind, Kinds};
use crate::limits::{LIMITS, Limit};
use crate::path::SharedPath;
use crate::reading::Reading;
use crate::schema::{Budget, Coerced, Conversions, Restored, Schema, Violation, Violations};
use crate::tape::{Tape, Value, View};
use crate::tolerant::Partial;

/// What became of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    /// `None` when no value was found.
    pub grade: Option<Grade>,
    /// The kinds of the fixes. Those of the warnings are among them only if they were looked for.
    pub kinds: Kinds,
    /// `None` when the value is accepted.
    pub cause: Option<Cause>,
}

impl Verdict {
    /// For a text that gave no value, perhaps because it passed a limit.
    pub(super) fn without_value(passed_limit: bool, stop: Stop) -> Self {
        let cause = if passed_limit { Cause::Limit } else { stop.cause().unwrap_or(Cause::NoJson) };
        Self { grade: None, kinds: Kinds::NONE, cause: Some(cause) }
    }

    /// Gives a type's own validation the last word. `accepts` runs only if nothing else has
    /// refused the text, so that a refused text has no effects.
    #[inline]
    pub fn conclude<E>(self, accepts: impl FnOnce() -> Result<bool, E>) -> Result<Self, E> {
        if self.cause.is_some() || accepts()? {
            return Ok(self);
        }
        Ok(Self { cause: Some(Cause::Schema), ..self })
    }
}

/// A limit that the text passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Overrun {
    pub limit: Limit,
    /// Where in the text.
    pub offset: usize,
}

/// The value that was found, and what was then made of it.
#[derive(Debug, Default)]
pub(super) struct Found {
    pub reading: Reading,
    /// The reading with a lowering undone, if that changed it.
    pub restored: Option<Restored>,
    /// That, or the reading, after its conversions, if there were any.
    pub coerced: Option<Coerced>,
    pub overrun: Option<Overrun>,
}

impl Found {
    #[inline]
    pub fn clear(&mut self) {
        self.reading.clear();
        (self.restored, self.coerced, self.overrun) = (None, None, None);
    }

    #[inline]
    pub fn value(&self) -> Option<Value<'_>> {
        let tape = self.coerced.as_ref().map_or(self.uncoerced(), |coerced| &coerced.tape);
        (!tape.is_empty()).then(|| tape.root())
    }

    #[inline]
    fn uncoerced(&self) -> &Tape {
        self.restored.as_ref().map_or(&self.reading.tape, |restored| &restored.tape)
    }

    /// Holds a value that was read with `kinds` to the task.
    #[inline]
    pub fn settle(
        &mut self,
        mut kinds: Kinds,
        text_len: usize,
        task: &Task,
        budget: &mut Budget,
    ) -> Verdict {
        if task.stop == Stop::Truncated && !kinds.contains(Kind::Truncated) {
            self.cut_by_stop(text_len, task.options.partial);
            kinds |= Kind::Truncated;
        }
        if let (Some(lowering), Some(value)) = (task.lowering, self.value()) {
            self.restored = lowering.undo(value);
        }
        let offset = self.reading.span.start;
        let is_valid = self.meet_schema(task, budget).unwrap_or_else(|limit| {
            self.overrun = Some(Overrun { limit, offset });
            false
        });
        if self.value().is_some_and(|value| has_longer_integer(value.tape(), task.integer_digits)) {
            self.clear();
            self.overrun = Some(Overrun { limit: Limit::IntegerDigits, offset });
            return Verdict::without_value(true, task.stop);
        }
        for change in self.coerced.iter().flat_map(|coerced| &coerced.changes) {
            kinds |= change.kind;
        }
        let refused = task.options.refused(kinds);
        let cause = if self.overrun.is_some() {
            Some(Cause::Limit)
        } else if task.stop != Stop::Complete {
            task.stop.cause()
        } else if refused.contains(Kind::Truncated) || self.reading.tape.is_empty() {
            Some(Cause::Truncated)
        } else if !refused.is_empty() {
            Some(Cause::RepairRefused)
        } else {
            (!is_valid || self.lacks_object(task)).then_some(Cause::Schema)
        };
        Verdict { grade: Some(kinds.grade()), kinds, cause }
    }

    /// The value looks whole, but the provider says that there was more to come.
    #[cold]
    fn cut_by_stop(&mut self, text_len: usize, partial: Partial) {
        let Reading { tape, fixes, span, .. } = &mut self.reading;
        let is_number =
            matches!(tape.root().view(), View::Int(_) | View::BigInt(_) | View::Float(_));
        let is_withheld = is_number && span.end == text_len && partial != Partial::All;
        let dropped = if is_withheld { span.start } else { text_len };
        fixes.push(Fix::new(Kind::Truncated, dropped..text_len, 0));
        if is_withheld {
            tape.clear();
        }
    }

    /// Makes the conversions that are asked for, and says whether the schema has no objection.
    #[inline]
    fn meet_schema(&mut self, task: &Task, budget: &mut Budget) -> Result<bool, Limit> {
        let (Some(schema), Some(value)) = (task.schema, self.value()) else { return Ok(true) };
        if let Some(closed) = closed_schema(task) {
            return Ok(closed.is_valid_within(value, budget)?
                || schema.is_valid_within(value, budget)?
                    && closed.misspelled_keys(value)?.is_empty());
        }
        if task.validates && schema.is_valid_within(value, budget)? {
            return Ok(true);
        }
        if !task.options.coerce.is_empty() {
            let wanted =
                Conversions { kinds: task.options.coerce, unknown_keys_are_lost: !task.validates };
            self.coerced = schema.coerce(self.uncoerced(), wanted, budget)?;
        }
        match &self.coerced {
            _ if !task.validates => Ok(true),
            Some(coerced) => schema.is_valid_within(coerced.tape.root(), budget),
            None => Ok(false),
        }
    }

    /// Without `type`, a schema would let arguments that were encoded twice pass as a string.
    #[inline]
    fn lacks_object(&self, task: &Task) -> bool {
        let tape = &self.reading.tape;
        task.guard.is_some_and(|guard| guard.needs_object)
            && !tape.is_empty()
            && !matches!(tape.root().view(), View::Object(_))
    }

    /// How the value breaks the task's schema, and its guard.
    pub fn violations(&self, task: &Task, budget: &mut Budget) -> Result<Violations, Limit> {
        let Some((schema, value)) = task.schema.zip(self.value()) else {
            return Ok(Violations::default());
        };
        let Violations { mut listed, more } = schema.violations_within(value, budget)?;
        if let Some(closed) = closed_schema(task) {
            let is_new = |one: &Violation| {
                !listed.iter().any(|known| known.path == one.path && known.keyword == one.keyword)
            };
            let misspelled =
                Vec::from_iter(closed.misspelled_keys(value)?.into_iter().filter(is_new));
            listed.extend(misspelled);
        }
        if listed.is_empty() && self.lacks_object(task) {
            listed.push(Violation {
                path: SharedPath::default(),
                keyword: "type".into(),
                schema_path: SharedPath::default(),
                message: "the arguments must be a JSON object".into(),
            });
        }
        let more = more + listed.len().saturating_sub(LIMITS.violations);
        listed.truncate(LIMITS.violations);
        Ok(Violations { listed, more })
    }
}

#[inline]
pub(super) fn closed_schema<'s>(task: &Task<'s>) -> Option<&'s Schema> {
    task.guard.and_then(|guard| guard.closed)
}

#[inline]
fn has_longer_integer(tape: &Tape, most_digits: usize) -> bool {
    tape.byte_count() > most_digits
        && (0..tape.len()).any(|node| match tape.value(node).view() {
            View::BigInt(digits) => digits.strip_prefix(b"-").unwrap_or(digits).len() > most_digits,
            _ => false,
        })
}
