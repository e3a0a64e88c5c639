//! Rows whose tool calls are held to the gate: raw text, a message, a response or a conversation.

mod catalog;
mod inspection;
mod judging;

use std::sync::Arc;

pub use catalog::{Catalog, LastTools};
pub use inspection::{Checked, Inspection, value_type};

use self::judging::TurnJudge;
use super::{Outcome, Reject, why_stopped};
use crate::calls::{ReplyOptions, Tools};
use crate::gate::Gate;
use crate::pipeline::{Cause, Pipeline, Stop, Typed};
use crate::responses::{Api, Misshapen, Response, Unwrapped, turns, unwrap_result};
use crate::scan::{self, next_token};
use crate::schema::{Lowering, Schema, Violations};
use crate::strict;
use crate::tape::{Tape, Value};
use crate::text::Unit;

/// The way back from the schema that an API was sent.
pub type Lowerings<'s> = &'s (dyn Fn(&Arc<Schema>, Api) -> Option<Arc<Lowering>> + Sync);
/// What a tool's type says of its arguments, given the tool's index and their JSON.
pub type Ask<'a> = &'a mut dyn FnMut(usize, &[u8]) -> Result<(), Violations>;

/// What holds for every row.
#[derive(Clone, Copy)]
pub struct CallRules<'s> {
    /// How a text is read.
    pub reading: &'s ReplyOptions,
    /// Whether a row without a call is rejected.
    pub needs_call: bool,
    /// The most digits of an integer that the caller can convert.
    pub integer_digits: usize,
    /// The APIs that have the model write null for an optional parameter that it leaves out.
    pub omitting_by_null: &'s [Api],
    /// Asked only where the arguments could need one.
    pub lowerings: Lowerings<'s>,
}

/// The tools of one row, and what may run.
#[derive(Debug, Clone, Copy)]
pub struct Kit<'k> {
    /// With the options.
    pub gate: Gate,
    /// In order.
    pub tools: &'k Tools,
    /// For each of them that is a type. It may be empty.
    pub types: &'k [Option<Typed<'k>>],
}

/// How much is kept of each call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Its name and its verdict.
    Verdict,
    /// Also its arguments, and why it was refused.
    Words,
    /// Also a report whose offsets count characters, with the text that they are in.
    Report,
}

/// Judges rows one after another.
pub struct Inspector<'s> {
    rules: CallRules<'s>,
    /// For the rows that follow.
    pub detail: Detail,
    pipeline: Pipeline,
    tape: Tape,
    /// What became of the last row.
    pub row: Inspection,
}

impl<'s> Inspector<'s> {
    /// One that has judged nothing yet.
    pub fn new(rules: CallRules<'s>, detail: Detail) -> Self {
        let (pipeline, tape, row) = Default::default();
        Self { rules, detail, pipeline, tape, row }
    }

    /// Takes a row that cannot be judged.
    pub fn refuse(&mut self, reject: Reject, problem: impl Into<String>) -> Outcome {
        self.row.clear();
        self.row.refuse(reject, problem.into());
        self.row.outcome
    }

    /// Judges a row that is text. Unless a format is named, it may be the JSON of other rows.
    pub fn text<U: Unit>(&mut self, text: &[U], stop: Stop, kit: Kit<'_>, ask: Ask<'_>) -> Outcome {
        if !self.rules.reading.formats.is_named()
            && matches!(next_token(text, 0).1, b'{' | b'[')
            && let Some(outcome) =
                self.parsed(text, |this, data| this.logged(data, stop, kit, ask)).flatten()
        {
            return outcome;
        }
        self.raw(text, stop, kit, ask)
    }

    /// Judges a row that is data, from its JSON.
    pub fn json(&mut self, json: &[u8], stop: Stop, kit: Kit<'_>, ask: Ask<'_>) -> Outcome {
        self.parsed(json, |this, data| this.data(data, stop, kit, ask)).unwrap_or_else(|| {
            self.refuse(Reject::Text(Cause::Limit), "The row is nested too deeply")
        })
    }

    /// Judges a row that is data. Data that shows no call and no turn is not taken for a row without any.
    pub fn data(&mut self, data: Value<'_>, stop: Stop, kit: Kit<'_>, ask: Ask<'_>) -> Outcome {
        if let Some(outcome) = self.logged(data, stop, kit, ask) {
            return outcome;
        }
        let mut json = Vec::new();
        data.write_json(&mut json);
        self.raw(&json, stop, kit, ask);
        if self.row.calls.is_empty() && json != b"[]" {
            self.refuse(Reject::BadLine, "The row is no message, response, conversation or call");
        }
        self.row.outcome
    }

    fn parsed<U: Unit, R>(
        &mut self,
        json: &[U],
        then: impl FnOnce(&mut Self, Value<'_>) -> R,
    ) -> Option<R> {
        let mut tape = std::mem::take(&mut self.tape);
        tape.clear();
        let done = strict::parse(json, &mut tape).ok().map(|()| then(self, tape.root()));
        self.tape = tape;
        done
    }

    fn raw<U: Unit>(&mut self, text: &[U], stop: Stop, kit: Kit<'_>, ask: Ask<'_>) -> Outcome {
        self.row.clear();
        let mut judge = TurnJudge::new(self, kit, ask, (0, None), stop);
        if judge.counts_characters() {
            let mut utf8 = Vec::new();
            scan::push_utf8(&mut utf8, text);
            judge.raw(&judging::characters(&utf8));
        } else {
            judge.raw(text);
        }
        self.row.end_turn(stop, || why_stopped(stop, None));
        self.row.end(self.rules.needs_call)
    }

    /// `None` unless `data` is a response, a message or a conversation.
    fn logged(
        &mut self,
        data: Value<'_>,
        stop: Stop,
        kit: Kit<'_>,
        ask: Ask<'_>,
    ) -> Option<Outcome> {
        let (api, read) = match unwrap_result(&Api::ALL, data) {
            Some(Unwrapped::Failure(reason)) => (None, Ok(vec![(0, Response::failure(reason))])),
            Some(Unwrapped::Response(api, response)) => {
                (Some(api), api.read_all(response).map(|all| all.into_iter().enumerate().collect()))
            }
            None => (None, turns(data).transpose()?),
        };
        let all = match read {
            Ok(all) => all,
            Err(Misshapen(why)) => {
                return Some(
                    self.refuse(Reject::BadLine, format!("The row cannot be read: {why}")),
                );
            }
        };
        self.row.clear();
        self.row.has_several_turns = all.len() > 1;
        for (index, (position, turn)) in all.iter().enumerate() {
            // The row's stop is that of its last turn, or of every choice.
            let is_last = api.is_some() || index + 1 == all.len();
            let own = turn.stop.filter(|&own| own != Stop::Complete);
            let stop = own.unwrap_or(if is_last { stop } else { Stop::Complete });
            TurnJudge::new(self, kit, ask, (*position, api), stop).response(turn);
            self.row.end_turn(stop, || why_stopped(stop, own.and(turn.reason.as_deref())));
        }
        Some(self.row.end(self.rules.needs_call))
    }
}
