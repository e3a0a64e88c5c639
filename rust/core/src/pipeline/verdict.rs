//! The one place where a reading is accepted or refused.
//!
//! The order is: the stop, the grade, the warnings, undoing a lowering, the schema, and last a
//! type's own validation, which [`Verdict::conclude`] runs only on what is otherwise accepted.

use std::mem;

use super::{Cause, Stop, Task, Typed, rows};
use crate::fix::{Fix, Grade, Kind, Kinds};
use crate::limits::{LIMITS, Limit};
use crate::memory::Buffer;
use crate::path::SharedPath;
use crate::reading::Reading;
use crate::schema::{Budget, Coerced, Conversions, Restored, Schema, Violation, Violations};
use crate::tape::{Tape, Value, View};
use crate::text::Unit;
use crate::tolerant::{Latex, Partial};
use crate::warnings;

/// What became of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    /// `None` when no value was found.
    pub grade: Option<Grade>,
    /// The kinds of the fixes and the warnings.
    pub kinds: Kinds,
    /// `None` when the value is accepted.
    pub cause: Option<Cause>,
}

impl Verdict {
    /// For a text that gave no value, perhaps because it passed a limit.
    pub(super) fn without_value(passed_limit: bool, task: &Task) -> Self {
        let own = task.stop.cause().unwrap_or(Cause::NoJson);
        let own = if passed_limit { Cause::Limit } else { own };
        let cause = task.objection(Some(own)).map_or(own, |objection| objection.cause);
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
    /// Empty for a reading that took a short cut.
    pub warnings: Buffer<Fix>,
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
        self.warnings.clear();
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

    /// Holds a reading of `text` that has a span for every node to the task.
    pub fn settle_located<U: Unit>(
        &mut self,
        text: &[U],
        task: &Task,
        budget: &mut Budget,
    ) -> Verdict {
        self.warnings = warnings::find(text, &self.reading);
        let warned: Kinds = self.warnings.iter().map(|warning| warning.kind).collect();
        self.settle(self.reading.kinds() | warned, text.len(), task, budget)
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
        if let (Some(schema), Some(value)) = (task.schema, self.value())
            && schema.passes_as_echo(value, budget)
        {
            self.warnings.push(Fix::new(Kind::SchemaEcho, self.reading.span.clone(), 0));
            kinds |= Kind::SchemaEcho;
        }
        if let Some(kind) = task.guard.and_then(|guard| guard.fix) {
            self.reading.fixes.push(Fix::new(kind, 0..0, 0));
            kinds |= kind;
        }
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
            return Verdict::without_value(true, task);
        }
        for change in self.coerced.iter().flat_map(|coerced| &coerced.changes) {
            kinds |= change.kind;
        }
        let refused = task.refused(kinds);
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
        let cause = task.objection(cause).map(|objection| objection.cause).or(cause);
        let grade = if task.options.is_of_old_batch { former_grade(kinds) } else { kinds.grade() };
        Verdict { grade: Some(grade), kinds, cause }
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
        if let Some(typed) = task.typed {
            return self.meet_type(schema, typed, task, budget);
        }
        // A tool would run with its defaults in place of what a stray key holds.
        let is_valid = |value: Value<'_>, budget: &mut Budget| {
            Ok(schema.is_valid_within(value, budget)?
                && (task.guard.is_none() || schema.stray_keys(value, false, budget)?.is_empty()))
        };
        if task.validates && is_valid(value, budget)? {
            return Ok(true);
        }
        let loses_keys = !task.validates || task.guard.is_some();
        self.convert(schema, task.conversions(), loses_keys, budget)?;
        match &self.coerced {
            _ if !task.validates => Ok(true),
            Some(coerced) => is_valid(coerced.tape.root(), budget),
            None => Ok(false),
        }
    }

    /// The same for a type, which would convert and drop in silence. The lossless conversions are
    /// made for it, so that they are recorded, and no other is left to it.
    #[inline(never)]
    fn meet_type(
        &mut self,
        schema: &Schema,
        typed: Typed,
        task: &Task,
        budget: &mut Budget,
    ) -> Result<bool, Limit> {
        let is_plain = |found: &Self, budget: &mut Budget| {
            let Some(value) = found.value() else { return Ok(true) };
            Ok(typed.as_written.is_valid_within(value, budget)?
                && typed.as_written.stray_keys(value, true, budget)?.is_empty())
        };
        if !task.options.coerce.is_empty() {
            self.convert(schema, task.conversions(), true, budget)?;
        } else if is_plain(self, budget)? {
            return Ok(true);
        } else {
            self.convert(typed.as_written, task.conversions(), false, budget)?;
        }
        // What the type is sure to refuse is left to it, since it knows every fault.
        let refuses =
            |value| typed.lenient.is_valid_within(value, &mut Budget::default()) == Ok(false);
        Ok(is_plain(self, budget)? || self.value().is_some_and(refuses))
    }

    #[inline]
    fn convert(
        &mut self,
        guide: &Schema,
        kinds: Kinds,
        unknown_keys_are_lost: bool,
        budget: &mut Budget,
    ) -> Result<(), Limit> {
        if !kinds.is_empty() {
            let wanted = Conversions { kinds, unknown_keys_are_lost, is_sound };
            self.coerced = guide.coerce(self.uncoerced(), wanted, budget)?;
        }
        Ok(())
    }

    /// Without `type`, a schema would let arguments that were encoded twice pass as a string.
    #[inline]
    fn lacks_object(&self, task: &Task) -> bool {
        let is_object = |value: Value<'_>| matches!(value.view(), View::Object(_));
        task.guard.is_some_and(|guard| guard.needs_object)
            && self.value().is_some_and(|value| !is_object(value))
            && !is_object(self.reading.tape.root())
    }

    /// How the value breaks the task's schema, and its guard. `is_cause` says that it was refused
    /// for that.
    pub fn violations(
        &self,
        task: &Task,
        is_cause: bool,
        budget: &mut Budget,
    ) -> Result<Violations, Limit> {
        let Some((schema, value)) = task.schema.zip(self.value()) else {
            return Ok(Violations::default());
        };
        let Violations { mut listed, mut more } = schema.violations_within(value, budget)?;
        if let Some(Typed { as_written, .. }) = task.typed.filter(|_| is_cause) {
            // The type takes some of what its own schema does not, but that words a fault best.
            let own = mem::take(&mut listed);
            Violations { listed, more } = as_written.violations_within(value, budget)?;
            for violation in &mut listed {
                let is_about_value =
                    |one: &Violation| !matches!(&*one.keyword, "required" | "additionalProperties");
                let same = |one: &&Violation| one.path == violation.path && is_about_value(one);
                if let Some(better) = own.iter().find(same).filter(|_| is_about_value(violation)) {
                    *violation = better.clone();
                }
            }
            listed.dedup_by(|one, other| one.path == other.path && one.message == other.message);
            listed.extend(as_written.stray_keys(value, true, budget)?);
        } else if task.guard.is_some() && task.validates {
            listed.extend(schema.stray_keys(value, false, budget)?);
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

/// Whether JSON that was found in a string shows no damage of its own.
fn is_sound(value: Value<'_>) -> bool {
    let mut json = Vec::new();
    value.write_json(&mut json);
    let found = warnings::find(&json, &rows::located(&json, 0, Latex::NotInJson));
    !found.iter().any(|warning| Kinds::DAMAGE.contains(warning.kind))
}

/// The grade that these kinds gave before 0.3.
#[cold]
fn former_grade(kinds: Kinds) -> Grade {
    let were_guesses = Kinds::LOSSLESS_COERCIONS | Kind::Apostrophe | Kind::EscapedQuotes;
    let least = if kinds.meets(were_guesses) { Grade::Guessed } else { Grade::Exact };
    (kinds - Kind::HalfEscaped.into()).grade().max(least)
}

#[inline]
fn has_longer_integer(tape: &Tape, most_digits: usize) -> bool {
    tape.byte_count() > most_digits
        && (0..tape.len()).any(|node| match tape.value(node).view() {
            View::BigInt(digits) => digits.strip_prefix(b"-").unwrap_or(digits).len() > most_digits,
            _ => false,
        })
}
