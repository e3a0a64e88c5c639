//! The calls of one turn, each through the gate.

use std::convert::Infallible;
use std::sync::Arc;

use super::{Ask, Checked, Detail, Inspector, Kit};
use crate::batch::{Explanation, Reject};
use crate::calls::{Call, read_calls};
use crate::fix::{Kind, Kinds};
use crate::gate::{Gate, Source, Terms, Turn};
use crate::limits::Limit;
use crate::pipeline::{Cause, Pipeline, Report, Stop, Task, Verdict, accept_in_place};
use crate::responses::settle::{Parsed, left_in_text, may_be_cut_after_name};
use crate::responses::{Api, Response};
use crate::scan::push_utf8;
use crate::schema::{Lowering, Violations};
use crate::text::{self, Unit};

/// The code points of a string in the tape's encoding.
pub(super) fn characters(utf8: &[u8]) -> Vec<u32> {
    let mut at = 0;
    let next = || text::code_point_at(utf8, at).inspect(|(_, width)| at += width).map(|it| it.0);
    std::iter::from_fn(next).collect()
}

pub(super) struct TurnJudge<'j, 's> {
    inspector: &'j mut Inspector<'s>,
    kit: Kit<'j>,
    ask: Ask<'j>,
    turn: Turn<'j>,
    position: usize,
    api: Option<Api>,
    stop: Stop,
}

/// A call, and where its arguments are.
struct Case<'c, U> {
    name: &'c [u8],
    namespace: &'c [u8],
    id: Option<&'c [u8]>,
    source: Source<'c>,
    text: &'c [U],
}

impl<'j, 's> TurnJudge<'j, 's> {
    pub fn new(
        inspector: &'j mut Inspector<'s>,
        kit: Kit<'j>,
        ask: Ask<'j>,
        (position, api): (usize, Option<Api>),
        stop: Stop,
    ) -> Self {
        Self { inspector, kit, ask, turn: kit.gate.turn(kit.tools), position, api, stop }
    }

    pub fn counts_characters(&self) -> bool {
        self.inspector.detail == Detail::Report
    }

    pub fn raw<U: Unit>(&mut self, text: &[U]) {
        let reading = self.inspector.rules.reading;
        match read_calls(text, self.kit.tools, reading, self.stop != Stop::Complete) {
            Ok(calls) => calls.iter().for_each(|call| self.written(call, text)),
            Err(limit) => self.give_up(limit),
        }
    }

    pub fn response(&mut self, turn: &Response<'_>) {
        let arguments = Vec::from_iter(turn.calls.iter().map(|call| call.arguments.text()));
        if self.stop != Stop::Refused && !(turn.text.is_empty() && turn.reasoning.is_empty()) {
            let mut parsed = Parsed::default();
            turn.calls.iter().zip(&arguments).for_each(|(call, text)| parsed.add(call.name, text));
            match self.counts_characters() {
                true => self.left((&characters(&turn.text), &characters(&turn.reasoning)), parsed),
                false => self.left((&turn.text, &turn.reasoning), parsed),
            }
        }
        for (index, (call, text)) in turn.calls.iter().zip(&arguments).enumerate() {
            let (name, namespace, id) =
                (call.name, call.namespace.unwrap_or_default(), call.id.as_deref());
            let Kit { gate, tools, .. } = self.kit;
            let is_last = index + 1 == arguments.len() && self.stop == Stop::Complete;
            let is_cut = is_last && may_be_cut_after_name((call, text), (&gate, tools));
            let source = if is_cut { Source::Missing } else { Source::Field };
            let text = if Gate::has_no_arguments(text, self.stop) { b"{}" } else { &**text };
            match self.counts_characters() {
                true => self.judge(Case { name, namespace, id, source, text: &characters(text) }),
                false => self.judge(Case { name, namespace, id, source, text }),
            }
        }
    }

    /// The calls that the server has left in the text.
    fn left<U: Unit>(&mut self, (text, reasoning): (&[U], &[U]), mut parsed: Parsed<'_>) {
        let (rules, tools, was_cut) =
            (self.inspector.rules, self.kit.tools, self.stop != Stop::Complete);
        let left = match left_in_text((text, reasoning), &parsed, tools, rules.reading, was_cut) {
            Ok(left) => left,
            Err(limit) => return self.give_up(limit),
        };
        let text = if left.is_of_reasoning { reasoning } else { text };
        for mut call in left.reply.calls {
            call.omits_by_null = self.api.is_some_and(|api| rules.omitting_by_null.contains(&api));
            if !parsed.has(&call, text, tools) {
                self.written(&call, text);
            }
        }
    }

    fn give_up(&mut self, limit: Limit) {
        self.inspector.row.refuse(Reject::Text(Cause::Limit), format!("Gave up: {limit}"));
    }

    fn written<U: Unit>(&mut self, call: &Call, text: &[U]) {
        let (name, id) = (&call.name[..], call.id.as_deref());
        self.judge(Case { name, namespace: b"", id, source: Source::Text(call), text });
    }

    fn judge<U: Unit>(&mut self, case: Case<'_, U>) {
        let (index, mut terms) = self.turn.admit(case.name, case.namespace, case.source);
        terms.guard.needs_object |= self.api.is_some();
        let written = if let Source::Text(call) = case.source { Some(call) } else { None };
        let json = match written {
            Some(call) => call.valid_json().map(|span| &case.text[span]),
            None => Some(case.text),
        };
        let lowering = index.zip(self.api).filter(|_| json.is_none_or(Lowering::may_matter));
        let lowering = lowering.and_then(|(index, api)| {
            (self.inspector.rules.lowerings)(&self.kit.tools[index].schema, api)
        });
        let task = self.task(index, &terms, &lowering);
        let mut checked = Checked::new(
            self.position,
            case.id,
            match index {
                Some(index) => self.kit.tools[index].name.as_bytes().into(),
                None if case.namespace.is_empty() => case.name.into(),
                None => [case.namespace, case.name].join(&b'.'),
            },
        );
        checked.tool = index;
        let around = written.map_or(Kinds::NONE, |call| call.kinds() | Kind::CallMarkup);
        let wants_json = self.inspector.detail > Detail::Verdict || task.typed.is_some();
        let vouched = json.filter(|_| !self.counts_characters() && task.refused(around).is_empty());
        let vouched = vouched.and_then(|json| {
            let (verdict, span) = accept_in_place(json, &task)?;
            let kinds = verdict.kinds | around;
            (!wants_json || copy_line(&json[span], &mut checked.arguments)).then_some(Verdict {
                grade: Some(kinds.grade()),
                kinds,
                cause: None,
            })
        });
        let report = |this: &mut Self| match written {
            Some(call) => {
                let schema = index.map(|index| &*this.kit.tools[index].of_raw_values);
                Pipeline::report_on(call.reading(case.text, schema), case.text, &task)
            }
            None => this.inspector.pipeline.report(case.text, &task),
        };
        debug_assert!(vouched.is_none_or(|vouched| vouched == report(self).verdict));
        let verdict = vouched.unwrap_or_else(|| {
            let report = checked.report.insert(report(self));
            report
                .value()
                .filter(|_| wants_json)
                .inspect(|it| it.write_json(&mut checked.arguments));
            report.verdict
        });
        let mut objections = None;
        let Ok(verdict) = verdict.conclude(|| {
            let typed = index.filter(|_| task.typed.is_some());
            objections = typed.and_then(|index| (self.ask)(index, &checked.arguments).err());
            Ok::<_, Infallible>(objections.is_none())
        });
        if objections.is_some() && checked.report.is_none() {
            checked.report = Some(report(self));
        }
        self.explain(&mut checked, objections, case.text);
        checked.outcome = verdict.into();
        self.turn.record(verdict.cause.is_none(), case.source);
        self.inspector.row.add(checked);
    }

    fn task<'t>(
        &self,
        tool: Option<usize>,
        terms: &'t Terms,
        lowering: &'t Option<Arc<Lowering>>,
    ) -> Task<'t>
    where
        'j: 't,
    {
        let typed = tool.and_then(|index| *self.kit.types.get(index)?);
        Task {
            typed,
            validates: typed.is_none(),
            lowering: lowering.as_deref(),
            integer_digits: self.inspector.rules.integer_digits,
            ..terms.task(tool.map(|index| &*self.kit.tools[index].schema), self.stop)
        }
    }

    fn explain<U: Unit>(&self, checked: &mut Checked, objections: Option<Violations>, text: &[U]) {
        let Some(report) = checked.report.take_if(|_| self.inspector.detail > Detail::Verdict)
        else {
            return;
        };
        let report: &mut Report = checked.report.insert(report);
        report.conclude(objections);
        checked.explanation = report.rejection(text).map(|rejection| {
            let is_cause = report.verdict.cause == Some(Cause::Schema);
            let violations =
                if is_cause { report.violations.clone() } else { Violations::default() };
            Explanation { rejection, position: None, violations }
        });
        checked.feedback = report.feedback(text);
        if self.counts_characters() {
            push_utf8(&mut checked.text, text);
        }
    }
}

/// Copies JSON that is fit for a line of a record as it is, and says whether it was.
fn copy_line<U: Unit>(json: &[U], out: &mut Vec<u8>) -> bool {
    push_utf8(out, json);
    let is_fit =
        memchr::memchr2(b'\n', b'\r', out).is_none() && simdutf8::basic::from_utf8(out).is_ok();
    out.truncate(if is_fit { out.len() } else { 0 });
    is_fit
}
