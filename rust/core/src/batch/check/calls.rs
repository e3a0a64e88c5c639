//! Replies whose calls are held to tools.

use std::io::Write;

use super::outbox::Outbox;
use super::{Content, Opinion, Subject, Validator, content_of};
use crate::batch::calls::{CallRules, Catalog, Checked, Detail, Inspector, Kit, LastTools};
use crate::batch::{Reject, push_string};
use crate::remedy::Syntax;
use crate::responses::{Unwrapped, lone_turn, unwrap_result};
use crate::tape::Tape;

pub(super) struct Calls<'s> {
    inspector: Inspector<'s>,
    kit: Kit<'s>,
    catalog: &'s Catalog,
    last_tools: LastTools,
    validator: Validator<'s>,
    tape: Tape,
}

impl<'s> Calls<'s> {
    pub fn new(
        rules: CallRules<'s>,
        (kit, catalog): (Kit<'s>, &'s Catalog),
        validator: Validator<'s>,
    ) -> Self {
        let (inspector, last_tools) = (Inspector::new(rules, Detail::Words), LastTools::default());
        Self { inspector, kit, catalog, last_tools, validator, tape: Tape::default() }
    }

    pub fn sort(&mut self, subject: Subject<'_>, out: &mut Outbox<'_>) {
        let Subject { mut content, stop, standard, .. } = subject;
        let mut response = None;
        if let Some((provider, apis)) = &out.layout.provider {
            let data = content.data(&mut self.tape);
            match (data, data.and_then(|data| unwrap_result(apis, data))) {
                (Some(data), found) if found.is_some() || lone_turn(data, None).is_some() => {
                    content = Content::Data(data);
                    if let Some(Unwrapped::Response(_, found)) = found {
                        response = found.value();
                    }
                }
                _ => {
                    let problem = format!("The row is no response or batch result of {provider}");
                    return out.reject(Reject::BadLine, problem, &subject.content.text());
                }
            }
        }
        let tools = match standard {
            Some(own) => self.last_tools.of(self.catalog, &content_of(own).text()),
            None => Ok(self.kit.tools),
        };
        let ask = &mut |tool, json: &[u8]| match (self.validator)(tool, json) {
            Opinion::Valid(_) => Ok(()),
            Opinion::Invalid(violations) => Err(violations),
        };
        let inspector = &mut self.inspector;
        match (tools.map(|tools| Kit { tools, ..self.kit }), content) {
            (Err(problem), _) => inspector.refuse(Reject::BadTools, problem),
            (Ok(kit), Content::Text(text)) => inspector.text(text, stop, kit, ask),
            (Ok(kit), Content::Data(data)) => inspector.data(data, stop, kit, ask),
        };
        let row = &mut inspector.row;
        if let (None, Some(typed)) = (row.outcome.reject, out.typed.first_mut()) {
            let mut json = Vec::new();
            row.write_value(&mut json);
            if let Err(problem) = typed.builder.push_json(&json) {
                row.refuse(Reject::DoesNotFit, problem);
            }
        }
        let (tallies, place) = out.tallies();
        row.count(tallies, place);
        if row.outcome.reject.is_none() {
            return out.accept(row.outcome, 0, |json| row.write_value(json));
        }
        out.turn_down(
            row.outcome,
            || row.message(Syntax::Command),
            &subject.content.text(),
            |record| {
                row.write_calls(record.key("calls"), write_verdict);
                record.string("feedback", row.feedback().as_bytes());
                response.inspect(|response| response.write_json(record.key("response")));
            },
        );
    }
}

fn write_verdict(call: &Checked, out: &mut Vec<u8>) {
    let _ = write!(out, ", \"turn\": {}", call.turn);
    if let Some((reject, message)) = call.outcome.reject.zip(call.message(Syntax::Command)) {
        let _ = write!(out, ", \"cause\": \"{}\", \"message\": ", reject.name());
        push_string(out, message.as_bytes());
    }
}
