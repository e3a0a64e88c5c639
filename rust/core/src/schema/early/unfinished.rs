//! The keywords that a value can break before it ends.

use super::look::{Content, Look, Unfinished};
use crate::fix::Kind;
use crate::schema::fault::{Fault, Subject};
use crate::schema::node::{Choices, Keywords, NodeIndex, Types};
use crate::schema::rules::Report;
use crate::sink::Flow;

impl Look<'_> {
    /// Reports how `value` breaks the node's own keywords. A string has this many `characters`.
    pub(super) fn judge_unfinished(
        self,
        index: NodeIndex,
        value: Unfinished<'_>,
        characters: usize,
        mut report: impl Report,
    ) -> Flow {
        let Keywords { types, choices, string, array, object, logic, number: _ } =
            self.schema.node(index).keywords();
        let kinds = self.kinds(value);
        if !types.meets(kinds) {
            return report(types.keyword(), Fault::of_kind(Subject::Kind(kinds), types));
        }
        for choices in choices.iter().filter(|choices| !self.may_be_among(choices, value)) {
            let subject = match value.content {
                Content::String(start) => Subject::StringStart(start),
                _ => Subject::Kind(kinds),
            };
            report(choices.keyword, Fault::Unlisted(subject, &[choices]))?;
        }
        if let Some(logic) = logic {
            logic.judge_start(kinds, |part| self.schema.node(part).accepts, &mut report)?;
        }
        match (value.content, string, array, object) {
            (Content::String(start), Some(rules), ..) => {
                rules.judge_start(start, characters, report)
            }
            (Content::Container { finished, next, .. }, _, Some(rules), _)
                if kinds == Types::ARRAY =>
            {
                rules.judge_start(finished.len() + usize::from(next.is_some()), report)
            }
            (Content::Container { finished, repeats_a_key: false, .. }, .., Some(rules))
                if kinds == Types::OBJECT && !self.coerce.contains(Kind::CoercedNull) =>
            {
                rules.judge_start(finished.len(), report)
            }
            _ => Ok(()),
        }
    }

    fn may_be_among(self, choices: &Choices, value: Unfinished<'_>) -> bool {
        let Content::String(start) = value.content else {
            return choices.kinds.meets(self.kinds(value));
        };
        choices
            .strings
            .iter()
            .any(|name| name.starts_with(start) || self.may_be_recased(start, name))
    }
}
