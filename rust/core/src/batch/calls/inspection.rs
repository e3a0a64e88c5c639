//! What became of the calls of one row.

use crate::batch::{Explanation, Outcome, Reject, RowAddress, Tallies, push_string};
use crate::fix::{Grade, Kinds};
use crate::path::printable;
use crate::pipeline::{Cause, Report, Stop};
use crate::remedy::Syntax;
use crate::schema::ColumnType;

/// A call with its verdict.
#[derive(Debug)]
pub struct Checked {
    /// The position of its message in the conversation, or of its choice in the response.
    pub turn: usize,
    /// As it was written.
    pub id: Option<Vec<u8>>,
    /// The tool's own, if there is such a tool.
    pub name: Vec<u8>,
    /// The index of that tool.
    pub tool: Option<usize>,
    /// Its verdict.
    pub outcome: Outcome,
    /// The best reading as JSON; empty if there is none.
    pub arguments: Vec<u8>,
    /// Why it was refused.
    pub explanation: Option<Explanation>,
    /// The same for the model.
    pub feedback: String,
    /// Unless one pass has accepted it.
    pub report: Option<Report>,
    /// The text that the report is about.
    pub text: Vec<u8>,
}

impl Checked {
    pub(super) fn new(turn: usize, id: Option<&[u8]>, name: Vec<u8>) -> Self {
        let (arguments, explanation, feedback, report, text) = Default::default();
        let (id, outcome) = (id.map(Into::into), Reject::NoText.into());
        Self { turn, id, name, tool: None, outcome, arguments, explanation, feedback, report, text }
    }

    /// Why it was refused, if it was.
    pub fn message(&self, syntax: Syntax) -> Option<String> {
        self.explanation.as_ref().map(|explanation| explanation.message(syntax))
    }
}

/// The type of a row's value in a table.
pub fn value_type() -> ColumnType {
    let fields = vec![("name".into(), ColumnType::Text), ("arguments".into(), ColumnType::Json)];
    ColumnType::List(ColumnType::Struct { fields, is_open: false }.into())
}

/// A row has the worst grade of its calls, and the cause of the first that was refused.
#[derive(Debug)]
pub struct Inspection {
    /// Its verdict.
    pub outcome: Outcome,
    /// In order.
    pub calls: Vec<Checked>,
    /// Why it was rejected, unless a call says that best.
    pub problem: Option<String>,
    pub(super) has_several_turns: bool,
}

impl Default for Inspection {
    fn default() -> Self {
        let outcome = Outcome { grade: None, kinds: Kinds::NONE, reject: None };
        Self { outcome, calls: Vec::new(), problem: None, has_several_turns: false }
    }
}

impl Inspection {
    pub(super) fn clear(&mut self) {
        self.calls.clear();
        *self = Self { calls: std::mem::take(&mut self.calls), ..Self::default() };
    }

    pub(super) fn add(&mut self, call: Checked) {
        let (row, own) = (&mut self.outcome, call.outcome);
        (row.grade, row.reject) = (row.grade.max(own.grade), row.reject.or(own.reject));
        row.kinds |= own.kinds;
        crate::memory::push(&mut self.calls, call);
    }

    /// Rejects the row, unless it has been.
    pub fn refuse(&mut self, reject: Reject, problem: String) {
        if self.outcome.reject.is_none() {
            (self.outcome.reject, self.problem) = (Some(reject), Some(problem));
        }
    }

    /// A turn that did not end may have lost calls, so it rejects its row even if it shows none.
    pub(super) fn end_turn(&mut self, stop: Stop, why: impl FnOnce() -> String) {
        let Some(cause) = stop.cause().map(Reject::Text) else { return };
        let knows_more = matches!(stop, Stop::Failed | Stop::Refused) && self.problem.is_none();
        if self.outcome.reject.is_none_or(|reject| reject == cause && knows_more) {
            (self.outcome.reject, self.problem) = (Some(cause), Some(why()));
        }
    }

    pub(super) fn end(&mut self, needs_call: bool) -> Outcome {
        if needs_call && self.calls.is_empty() {
            self.refuse(Reject::NoCall, "The reply has no tool call".into());
        }
        if self.outcome.reject.is_none() {
            self.outcome.grade.get_or_insert(Grade::Exact);
        }
        self.outcome
    }

    /// Each line of what `words` gives for each refused call, after the call's place and name.
    fn of_refused(&self, words: impl Fn(&Checked) -> Option<String>) -> String {
        let is_at_fault =
            |call: &&Checked| call.outcome.reject != Some(Reject::Text(Cause::HeldBack));
        let lines = self.calls.iter().filter(is_at_fault).filter_map(|call| {
            let turn = self.has_several_turns.then(|| format!("turn {}", call.turn));
            let name = Some(printable(&call.name)).filter(|name| !name.is_empty());
            let place = Vec::from_iter(turn.into_iter().chain(name)).join(", ");
            words(call)
                .map(|words| if place.is_empty() { words } else { format!("{place}: {words}") })
        });
        Vec::from_iter(lines).join("\n")
    }

    /// Why it was rejected.
    pub fn message(&self, syntax: Syntax) -> String {
        self.problem.clone().unwrap_or_else(|| self.of_refused(|call| call.message(syntax)))
    }

    /// What to tell the model.
    pub fn feedback(&self) -> String {
        let of_call = |call: &Checked| call.outcome.reject.map(|_| call.feedback.clone());
        match self.of_refused(of_call) {
            none if none.is_empty() => format!("{}.", self.problem.as_deref().unwrap_or_default()),
            some => format!("No call was run.\n{some}"),
        }
    }

    /// Appends its value: a list with the name and the arguments of each call.
    pub fn write_value(&self, out: &mut Vec<u8>) {
        self.write_calls(out, |call, out| {
            out.extend_from_slice(b", \"arguments\": ");
            out.extend_from_slice(if call.arguments.is_empty() {
                b"null"
            } else {
                &call.arguments
            });
        });
    }

    /// Appends a list with an object for each call, which has its name and what `more` writes.
    pub fn write_calls(&self, out: &mut Vec<u8>, more: impl Fn(&Checked, &mut Vec<u8>)) {
        out.push(b'[');
        for (index, call) in self.calls.iter().enumerate() {
            out.extend_from_slice(if index == 0 { b"{\"name\": " } else { b", {\"name\": " });
            push_string(out, &call.name);
            more(call, out);
            out.push(b'}');
        }
        out.push(b']');
    }

    /// Counts the row, its calls and their violations.
    pub fn count(&self, tallies: &mut Tallies, (row, label): (RowAddress, Option<&[u8]>)) {
        let was_read = matches!(self.outcome.reject, None | Some(Reject::Text(_) | Reject::NoCall));
        tallies.update((row, label), |tally| {
            tally.count(self.outcome);
            *tally.without_calls.get_or_insert(0) += usize::from(was_read && self.calls.is_empty());
            for call in &self.calls {
                tally.count_call(&call.name, call.outcome);
                if let Some((explanation, report)) =
                    call.explanation.as_ref().zip(call.report.as_ref())
                {
                    tally.faults.count((row, &call.name), &explanation.violations, report.value());
                }
            }
        });
    }
}
