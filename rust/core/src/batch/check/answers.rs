//! Replies that are held to a schema.

use std::convert::Infallible;
use std::mem;

use super::outbox::Outbox;
use super::{Content, Opinion, Origin, Subject, Validator};
use crate::batch::{
    Examiner, Explanation, Outcome, Reject, Rules, push_string, unknown_schema, why_stopped,
};
use crate::calls::{Call, ReplyOptions, Tools, read_calls};
use crate::fix::Kind;
use crate::path::quoted;
use crate::pipeline::{Cause, Stop};
use crate::remedy::Syntax;
use crate::responses::{Misshapen, Response, Unwrapped, lone_turn, unwrap_result};
use crate::strict;
use crate::tape::{Tape, Value, View};

/// The tools of one reply that a message names.
const NAMED_TOOLS: usize = 5;

pub(super) struct Answers<'s> {
    /// For each schema.
    rules: Vec<Rules<'s>>,
    /// The number of the one in force.
    schema: usize,
    examiner: Examiner<'s>,
    validator: Validator<'s>,
    /// A response that was logged as text.
    decoded: Tape,
    scratch: Tape,
}

/// A reply on its way to a verdict.
#[derive(Clone, Copy)]
struct Answer<'t> {
    text: &'t [u8],
    stop: Stop,
    /// The provider's response that it came in.
    response: Option<Value<'t>>,
}

impl<'s> Answers<'s> {
    pub fn new(rules: Vec<Rules<'s>>, validator: Validator<'s>) -> Self {
        let (examiner, decoded, scratch) =
            (Examiner::new(rules[0]), Tape::default(), Tape::default());
        Self { rules, schema: 0, examiner, validator, decoded, scratch }
    }

    #[inline]
    pub fn sort(&mut self, subject: Subject<'_>, out: &mut Outbox<'_>) {
        let Subject { content, stop, line, .. } = subject;
        if out.layout.label_field.is_some() && !self.choose_schema(subject, out) {
            return;
        }
        match (content, &out.layout.provider) {
            (Content::Text(text), None) => self.text(Answer { text, stop, response: None }, out),
            (Content::Data(data), None) => {
                match lone_turn(data, self.rules[self.schema].task.schema) {
                    Some(turn) => self.turn(&turn, stop, None, line, out),
                    None => {
                        _ = self.judge(Answer { text: &content.text(), stop, response: None }, out)
                    }
                }
            }
            (_, Some(_)) => {
                let mut decoded = mem::take(&mut self.decoded);
                self.response(content.data(&mut decoded), subject, out);
                self.decoded = decoded;
            }
        }
    }

    /// Says whether the row's label names one. If not, the row has been rejected.
    fn choose_schema(&mut self, subject: Subject<'_>, out: &mut Outbox<'_>) -> bool {
        let label = subject.standard.filter(|label| !matches!(label.view(), View::Null));
        let (label, names) =
            (label.map(|label| super::content_of(label).text()), &out.layout.labels);
        let Some(schema) = names.iter().position(|name| Some(&name[..]) == label.as_deref()) else {
            let problem = unknown_schema(label.as_deref(), names);
            out.reject(Reject::UnknownSchema, problem, &subject.content.text());
            return false;
        };
        self.schema = schema;
        self.examiner.follow(self.rules[schema]);
        true
    }

    fn response(&mut self, data: Option<Value<'_>>, subject: Subject<'_>, out: &mut Outbox<'_>) {
        let Some((provider, apis)) = &out.layout.provider else { return };
        let (response, read) = match data.and_then(|data| unwrap_result(apis, data)) {
            Some(Unwrapped::Response(api, response)) => (response.value(), api.read_all(response)),
            Some(Unwrapped::Failure(reason)) => (None, Ok(vec![Response::failure(reason)])),
            None => {
                let turn = data.and_then(|data| lone_turn(data, None)).map(|turn| vec![turn]);
                (None, turn.ok_or(Misshapen("it has neither a response nor an error".into())))
            }
        };
        let shown =
            || if subject.line.is_empty() { subject.content.text() } else { subject.line.into() };
        match read {
            Ok(turns) => {
                for (choice, turn) in turns.iter().enumerate() {
                    if turns.len() > 1 {
                        out.number(&Origin::Choice, choice);
                    }
                    self.turn(turn, subject.stop, response, subject.line, out);
                }
            }
            Err(Misshapen(why)) => {
                let problem =
                    format!("The row is no response or batch result of {provider}: {why}");
                out.reject(Reject::BadLine, problem, &shown());
            }
        }
    }

    fn turn(
        &mut self,
        turn: &Response<'_>,
        stop: Stop,
        response: Option<Value<'_>>,
        line: &[u8],
        out: &mut Outbox<'_>,
    ) {
        let own = turn.stop.filter(|&own| own != Stop::Complete);
        let answer = Answer { text: &turn.text, stop: own.unwrap_or(stop), response };
        let shown = Answer { text: if turn.text.is_empty() { line } else { &turn.text }, ..answer };
        out.cell(&Origin::Tool);
        match (own, &turn.calls[..]) {
            (Some(stop @ (Stop::Failed | Stop::Refused)), _) => {
                let cause = if stop == Stop::Failed { Cause::Failed } else { Cause::Refused };
                self.refuse(
                    Reject::Text(cause),
                    why_stopped(stop, turn.reason.as_deref()),
                    shown,
                    out,
                );
            }
            (_, []) => self.text(answer, out),
            (_, [call]) => {
                self.call(call.name, true, Answer { text: &call.arguments.text(), ..answer }, out)
            }
            (_, calls) => self.several(&Vec::from_iter(calls.iter().map(|it| it.name)), shown, out),
        }
    }

    /// A reply that may have calls in its text.
    #[inline]
    fn text(&mut self, answer: Answer<'_>, out: &mut Outbox<'_>) {
        if !may_have_call(answer.text) {
            self.judge(answer, out);
            return;
        }
        let task = self.rules[self.schema].task;
        let options = ReplyOptions { thinking: task.options.thinking, ..ReplyOptions::default() };
        let found =
            read_calls(answer.text, &Tools::default(), &options, answer.stop != Stop::Complete);
        let is_meant =
            |call: &&Call| !call.name.is_empty() && !call.kinds().contains(Kind::CallInReasoning);
        let calls = Vec::from_iter(found.iter().flatten().filter(is_meant));
        // Such a schema judges the name too.
        let is_of_whole_calls = || {
            let describes = |key: &str| task.schema.is_some_and(|it| it.describes(key.as_bytes()));
            describes("name") && ["arguments", "parameters"].into_iter().any(describes)
        };
        match calls[..] {
            [] => _ = self.judge(answer, out),
            _ if is_of_whole_calls() => _ = self.judge(answer, out),
            [call] => self.call(&call.name, !call.kinds().contains(Kind::Truncated), answer, out),
            _ => self.several(&Vec::from_iter(calls.iter().map(|it| &it.name[..])), answer, out),
        }
    }

    fn several(&mut self, names: &[&[u8]], answer: Answer<'_>, out: &mut Outbox<'_>) {
        let named =
            Vec::from_iter(names.iter().take(NAMED_TOOLS).map(|name| quoted(name))).join(", ");
        let (count, more) = (names.len(), if names.len() > NAMED_TOOLS { ", ..." } else { "" });
        let problem =
            format!("The reply has {count} tool calls ({named}{more}), where one value is wanted");
        self.refuse(Reject::SeveralCalls, problem, answer, out);
    }

    /// A reply that is one call of the tool `name`, which `is_whole` unless it may have been cut.
    fn call(&mut self, name: &[u8], is_whole: bool, answer: Answer<'_>, out: &mut Outbox<'_>) {
        out.cell(&Origin::Tool).into_iter().for_each(|cell| push_string(cell, name));
        let wanted = &out.layout.answer_tools;
        let outcome = if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            self.judge(answer, out)
        } else {
            let wanted = Vec::from_iter(wanted.iter().map(|it| quoted(it))).join(" or ");
            let problem = format!("The reply calls {}, and not {wanted}", quoted(name));
            self.refuse(Reject::Text(Cause::UnknownTool), problem, answer, out);
            Reject::Text(Cause::UnknownTool).into()
        };
        let (tallies, place) = out.tallies();
        tallies.update(place, |tally| tally.count_call(name, outcome));
        if is_whole && answer.stop == Stop::Complete {
            let seen = out.sorted.answer_tools.entry((self.schema, name.into()));
            *seen.or_default() |= outcome.reject.is_none();
        }
    }

    fn judge(&mut self, answer: Answer<'_>, out: &mut Outbox<'_>) -> Outcome {
        let (Answer { text, stop, .. }, schema) = (answer, self.schema);
        let is_type = !self.rules[schema].task.validates;
        if !is_type && let Some(outcome) = self.accept_directly(answer, out) {
            return outcome;
        }
        let mut outcome = self.examiner.judge(text, stop);
        let Some(value) = self.examiner.accepted() else {
            let explanation = self.examiner.explain(text);
            return self.turn_down(outcome, explanation, answer, true, out);
        };
        let mut opinion = Opinion::Valid(None);
        if is_type {
            let Ok(concluded) = outcome.conclude(|| {
                opinion = (self.validator)(schema, &Content::Data(value).text());
                Ok::<_, Infallible>(matches!(opinion, Opinion::Valid(_)))
            });
            outcome = concluded;
        }
        let converted = match opinion {
            Opinion::Valid(converted) => converted,
            Opinion::Invalid(violations) => {
                return self.turn_down(
                    outcome,
                    Explanation::of_violations(violations),
                    answer,
                    true,
                    out,
                );
            }
        };
        let converted = converted.as_ref().map(|json| json.as_deref().map_err(String::as_str));
        if let Some(Err(problem)) =
            out.typed.get_mut(schema).map(|it| it.builder.push(value, converted))
        {
            outcome.reject = Some(Reject::DoesNotFit);
            return self.turn_down(outcome, Explanation::plain(problem), answer, false, out);
        }
        let (tallies, place) = out.tallies();
        tallies.count(place, outcome, None);
        out.accept(outcome, schema, |json| {
            match memchr::memchr2(b'\n', b'\r', text.trim_ascii()) {
                Some(_) => value.write_json(json),
                None => self.examiner.write_json(text.trim_ascii(), json),
            }
        });
        outcome
    }

    /// The short cut past validation on a tape, for a reply that needs no repair.
    #[inline]
    fn accept_directly(
        &mut self,
        Answer { text, stop, .. }: Answer<'_>,
        out: &mut Outbox<'_>,
    ) -> Option<Outcome> {
        // A lone surrogate has to be written as an escape.
        simdutf8::basic::from_utf8(text).ok()?;
        let (rules, tape) = (self.rules[self.schema], &mut self.scratch);
        let (outcome, span) = match out.typed.get_mut(self.schema) {
            Some(typed) => typed.builder.push_with(|sink| rules.vouch(text, stop, sink))?,
            None => rules.vouch_in_place(text, stop)?,
        };
        let (tallies, place) = out.tallies();
        tallies.count(place, outcome, None);
        out.accept(outcome, self.schema, |out| {
            let json = text[span].trim_ascii();
            tape.clear();
            match memchr::memchr2(b'\n', b'\r', json).map(|_| strict::parse(json, tape)) {
                Some(Ok(())) => tape.root().write_json(out),
                _ => out.extend_from_slice(json),
            }
        });
        Some(outcome)
    }

    /// Ends a reply that is not read.
    fn refuse(
        &mut self,
        reject: Reject,
        problem: String,
        answer: Answer<'_>,
        out: &mut Outbox<'_>,
    ) {
        self.turn_down(reject.into(), Explanation::plain(problem), answer, false, out);
    }

    /// `is_explained` says that the examiner has judged the text, and that this is the reason.
    fn turn_down(
        &mut self,
        outcome: Outcome,
        mut explanation: Explanation,
        Answer { text, response, .. }: Answer<'_>,
        is_explained: bool,
        out: &mut Outbox<'_>,
    ) -> Outcome {
        let (tallies, place) = out.tallies();
        tallies.count(place, outcome, Some((&explanation.violations, self.examiner.value())));
        if is_explained && out.layout.counts_rescues {
            out.sorted.tallies.all.count_rescues(self.examiner.rescues(text));
        }
        // Any other position is just the start or the end, and could be taken for the row's line.
        let has_place =
            matches!(outcome.reject, Some(Reject::Text(Cause::RepairRefused | Cause::Limit)));
        explanation.position = explanation.position.filter(|_| has_place);
        out.turn_down(
            outcome,
            || explanation.message(Syntax::Command),
            text,
            |record| {
                let Some(response) = response else { return };
                if is_explained {
                    record.string(
                        "feedback",
                        self.examiner.feedback(text, &explanation.violations).as_bytes(),
                    );
                }
                response.write_json(record.key("response"));
            },
        );
        outcome
    }
}

/// Without tools, a call is known by a marker, and one comes before its arguments.
#[inline]
fn may_have_call(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    if text.starts_with(b"{") && text.ends_with(b"}") {
        return false;
    }
    let lead = &text[..memchr::memchr(b'{', text).unwrap_or(text.len())];
    let is_word = |at: usize| lead[at..].starts_with(b"Action");
    memchr::memchr(b'<', text).is_some()
        || memchr::memchr2_iter(b'[', b'A', lead)
            .any(|at| lead[at] == b'[' && at + 1 < lead.len() || is_word(at))
}
