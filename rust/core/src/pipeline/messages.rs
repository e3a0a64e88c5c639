//! A rejection in words: for the programmer, and for the model that is to try again.

use std::fmt::Write;

use super::{Cause, Overrun, Report, Stop};
use crate::fix::{Fix, Grade, Kind, Kinds};
use crate::limits::Limit;
use crate::path::{self, push_printable};
use crate::remedy::{Remedy, Syntax};
use crate::reply::syntax::ends_turn;
use crate::scan;
use crate::schema::Violation;
use crate::source::Source;
use crate::text::Unit;

/// The faults of the text that feedback lists.
const LISTED_FAULTS: usize = 10;
/// The characters shown on each side of a fault.
const SHOWN_AROUND: usize = 24;

/// Why a text was not accepted, for the programmer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    /// What is wrong.
    pub problem: String,
    /// The kind of the refused fix or warning that `problem` describes.
    pub kind: Option<Kind>,
    /// What the caller can do about it.
    pub remedy: Option<Remedy>,
    /// Where in the text.
    pub offset: usize,
}

impl Rejection {
    /// The problem and its remedy, in one sentence.
    pub fn message(&self, syntax: Syntax) -> String {
        let kind = self.kind.map(|kind| kind.name().to_owned());
        let notes =
            Vec::from_iter(kind.into_iter().chain(self.remedy.map(|one| one.spelled(syntax))));
        if notes.is_empty() {
            return self.problem.clone();
        }
        format!("{} ({})", self.problem, notes.join("; "))
    }
}

impl Report {
    /// Why `text` was not accepted, if it was not.
    pub fn rejection<U: Unit>(&self, text: &[U]) -> Option<Rejection> {
        if let Some(objection) = &self.objection {
            let problem = objection.message.to_string();
            return Some(Rejection { problem, kind: None, remedy: None, offset: 0 });
        }
        let (end, mut kind) = (text.len(), None);
        let (problem, remedy, offset) = match self.verdict.cause? {
            Cause::Limit | Cause::Encoding => {
                let Overrun { limit, offset } = self.found.overrun?;
                if limit == Limit::IntegerDigits {
                    // Python's words, which a program that came from `json.loads` may look for.
                    let most = self.integer_digits;
                    let problem =
                        format!("Exceeds the limit ({most} digits) for integer string conversion");
                    (problem, Some(Remedy::RaiseDigitLimit), offset)
                } else {
                    (format!("Gave up: {limit}"), None, offset)
                }
            }
            Cause::Refused => ("The model refused to answer".into(), None, 0),
            Cause::Paused => ("The model paused before it had finished".into(), None, end),
            Cause::Failed => ("The reply failed, or ended for no known reason".into(), None, end),
            Cause::NoJson => (format!("No JSON found{}", self.why_no_json(text)), None, 0),
            Cause::Truncated if self.stop == Stop::Truncated => {
                let remedy = self.value().map(|_| Remedy::ReadPartialData);
                (format!("The model was cut off{}", self.where_cut()), remedy, end)
            }
            Cause::Truncated => {
                let remedy = match self.value() {
                    Some(_) => self.remedy(),
                    None => Remedy::KeepCutScalar,
                };
                (format!("The text is cut off{}", self.where_cut()), Some(remedy), end)
            }
            Cause::RepairRefused => {
                let refused = self.refused();
                let first = *refused.first()?;
                let mut problem = format!("Found {}{}", first.kind.summary(), self.place_of(first));
                if refused.len() > 1 {
                    let _ = write!(problem, ", and {} more to repair", refused.len() - 1);
                }
                kind = Some(first.kind);
                (problem, Some(self.remedy()), first.span().start)
            }
            Cause::UnknownTool | Cause::HeldBack => return None,
            Cause::Schema => (self.violations.to_string(), None, self.span().start),
        };
        let remedy = remedy.filter(|remedy| !self.is_guarded || remedy.is_open_to_a_guard());
        Some(Rejection { problem, kind, remedy, offset })
    }

    fn remedy(&self) -> Remedy {
        let mut refused = self.refused.iter();
        match ((self.refused & self.options.deny).iter().next(), refused.next(), refused.next()) {
            (Some(denied), ..) => Remedy::StopDenying(denied),
            (_, Some(only), None) if only.grade().is_none() => Remedy::AllowKind(only),
            _ if self.refused.meets(Kinds::WARNINGS) => {
                Remedy::Allow(self.verdict.kinds.grade().max(Grade::Guessed))
            }
            _ => Remedy::Allow((self.verdict.kinds - self.options.coerce).grade()),
        }
    }

    fn why_no_json<U: Unit>(&self, text: &[U]) -> String {
        match self.unfinished_part {
            _ if scan::skip_whitespace(text, 0) == text.len() => ": the text is empty".into(),
            part => part.map(|part| format!(": the text ends inside {part}")).unwrap_or_default(),
        }
    }

    fn where_cut(&self) -> String {
        self.cut().map(|cut| self.place_of(cut)).unwrap_or_default()
    }

    fn place_of(&self, fix: Fix) -> String {
        let path = self.path(fix);
        if path.is_empty() { String::new() } else { format!(" in {}", path::display(&path)) }
    }

    /// What to tell the model that wrote `text`: the cause first, then every violation.
    pub fn feedback<U: Unit>(&self, text: &[U]) -> String {
        let Some(cause) = self.verdict.cause else { return String::new() };
        if let Some(objection) = &self.objection {
            return objection.message.to_string();
        }
        let mut out = match cause {
            Cause::Limit | Cause::Encoding => {
                let limit = self.limit().map(|limit| format!(": {limit}"));
                format!("Your reply could not be read{}.", limit.unwrap_or_default())
            }
            Cause::Refused => "The request was refused.".into(),
            Cause::Paused => "Your reply was paused before it was complete.".into(),
            Cause::Failed => "Your reply did not end normally, so it may be incomplete.".into(),
            Cause::NoJson => match &self.labels {
                Some(labels) => format!("Answer with one of {labels}, and nothing else."),
                None => format!("Your reply has no JSON in it{}.", self.why_no_json(text)),
            },
            Cause::Truncated
                if self.stop == Stop::Complete && (self.is_stop_known || ends_turn(text)) =>
            {
                format!(
                    "Your JSON is left open{}. Write all of it again, and close every quote and bracket.",
                    self.where_cut()
                )
            }
            Cause::Truncated => {
                format!(
                    "Your reply was cut off{}. Write all of it again, shorter if you can.",
                    self.where_cut()
                )
            }
            Cause::RepairRefused => self.faults(text),
            Cause::Schema | Cause::UnknownTool | Cause::HeldBack => {
                "The JSON does not match the schema:".into()
            }
        };
        // What a cut left open is not the model's mistake.
        let cut = self.path_of_cut().filter(|_| cause != Cause::Schema);
        let is_own_fault =
            |violation: &&Violation| cut.as_ref().is_none_or(|cut| !violation.path.leads_to(cut));
        for (index, violation) in self.violations.listed.iter().filter(is_own_fault).enumerate() {
            if index == 0 && cause != Cause::Schema {
                out.push_str("\nIt also does not match the schema:");
            }
            let _ = write!(out, "\n- {violation}");
        }
        if self.violations.more > 0 {
            let _ = write!(out, "\n- and {} more", self.violations.more);
        }
        out
    }

    fn faults<U: Unit>(&self, text: &[U]) -> String {
        let refused = self.refused();
        let is_syntax =
            |fix: &Fix| fix.kind.grade() > Some(Grade::Extracted) && fix.kind != Kind::Rival;
        let is_call = self.verdict.kinds.contains(Kind::CallMarkup);
        let mut out = String::from(if is_call {
            "Write the call again, in your usual format and outside any reasoning or code block. It has:"
        } else if refused.iter().any(is_syntax) {
            "Your reply is not valid JSON. It has:"
        } else {
            "Your reply must be one plain JSON value. It has:"
        });
        let source = Source::new(text, true);
        for &fix in refused.iter().take(LISTED_FAULTS) {
            let at = fix.span().start;
            let line = || self.line_at(text, at);
            let line = if is_call { String::new() } else { format!(", on line {}", line()) };
            let (what, place) = (fix.kind.summary(), self.place_of(fix));
            let _ = write!(out, "\n- {what}{place}{line}: {}", excerpt(&source, at));
        }
        if refused.len() > LISTED_FAULTS {
            let _ = write!(out, "\n- and {} more", refused.len() - LISTED_FAULTS);
        }
        let mut cures = Vec::from_iter(refused.iter().filter_map(|&fix| cure(&source, fix)));
        cures.sort_unstable();
        cures.dedup();
        cures.iter().for_each(|cure| _ = write!(out, "\n{cure}"));
        if self.refused.contains(Kind::SuspiciousEscape) {
            out.push_str("\nIn a path or a formula, double every backslash.");
        }
        out
    }
}

/// How to write what was meant, for a fault that does not show that by itself.
fn cure<U: Unit>(source: &Source<U>, fix: Fix) -> Option<&'static str> {
    Some(match (fix.kind, source.byte(fix.span().start + 1)) {
        (Kind::SuspiciousEscape, b'b') => {
            r"Write \\b for a backslash and b, or \u0008 for a backspace."
        }
        (Kind::SuspiciousEscape, b'f') => {
            r"Write \\f for a backslash and f, or \u000c for a form feed."
        }
        (Kind::SuspiciousEscape, b'n') => {
            r"Write \\n for a backslash and n, or \u000a for a line break."
        }
        (Kind::SuspiciousEscape, b'r') => {
            r"Write \\r for a backslash and r, or \u000d for a carriage return."
        }
        (Kind::SuspiciousEscape, _) => r"Write \\t for a backslash and t, or \u0009 for a tab.",
        (Kind::AmbiguousEscape | Kind::InvalidEscape | Kind::Latex, _) => {
            r"Write each backslash of the content as \\. Before a letter, write a line break as \u000a and a tab as \u0009."
        }
        (Kind::HalfEscaped, _) => {
            r"Write each backslash of the content as \\ and each line break as \n. An apostrophe needs no escape."
        }
        (Kind::QuotedCall | Kind::CallInReasoning, _) => {
            "If it was only an example or a draft, answer without it."
        }
        (Kind::SplitNumber, _) => "Write 1200 for one number, or 1, 200 for two.",
        (Kind::Elision, _) => "Write all the content out, with no comment or placeholder.",
        _ => return None,
    })
}

/// The part of its line that is around `at`.
fn excerpt<U: Unit>(source: &Source<U>, at: usize) -> String {
    let (mut start, mut shown) = (at, SHOWN_AROUND);
    while shown < 2 * SHOWN_AROUND && !matches!(source.char_before(start).0, '\n' | '\r') {
        (start, shown) = (source.char_before(start).1, shown + 1);
    }
    let mut out = String::new();
    while shown > 0 && !source.is_end(start) && !matches!(source.byte(start), b'\n' | b'\r') {
        let (char, next) = source.char(start);
        push_printable(&mut out, char.into());
        (start, shown) = (next, shown - 1);
    }
    out.trim().into()
}
