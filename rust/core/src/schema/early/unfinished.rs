//! The keywords that a value can break before it ends.

use super::{Content, Look, Unfinished, wrong_type};
use crate::path::quoted;
use crate::schema::Violation;
use crate::schema::node::{Choices, Kinds, NodeIndex};
use crate::schema::pattern::as_text;
use crate::schema::wording::{counted, shown, shown_list};

impl Look<'_> {
    /// How `value` breaks the node's own keywords. A string has `length` characters.
    pub(super) fn judge_unfinished(
        self,
        index: NodeIndex,
        value: Unfinished<'_>,
        length: usize,
    ) -> Vec<Violation> {
        let (node, kinds) = (self.schema.node(index), self.kinds(value));
        if !node.types.meets(kinds) {
            let keyword = if node.types == Kinds::NONE { "false" } else { "type" };
            return vec![self.violation(index, keyword, wrong_type(kinds, node.types))];
        }
        let mut found = Vec::new();
        for choices in node.choices.iter().filter(|choices| !self.may_be_among(choices, value)) {
            let values = choices.places.iter().map(|&at| shown(self.schema.documents.value(at)));
            let subject = match value.content {
                Content::String(text) => format!("a string that starts with {}", quoted(text)),
                _ => "a value of this type".into(),
            };
            let message = format!("{subject} is not one of {}", shown_list(values));
            found.push(self.violation(index, choices.keyword, message));
        }
        let forbidden = node.logic.as_ref().and_then(|logic| logic.not);
        if forbidden.is_some_and(|not| kinds.without(self.schema.node(not).accepts) == Kinds::NONE)
        {
            found.push(self.violation(index, "not", wrong_type(kinds, Kinds::NONE)));
        }
        let mut at_most = |keyword, name, (count, most): (usize, usize), nouns| {
            if count > most {
                let message = format!("the {name} has more than {}", counted(most, nouns));
                found.push(self.violation(index, keyword, message + ", which is the maximum"));
            }
        };
        match (value.content, &node.string, &node.array, &node.object) {
            (Content::String(_), Some(rules), ..) => {
                at_most(
                    "maxLength",
                    "string",
                    (length, rules.length.max),
                    ["character", "characters"],
                );
            }
            (Content::Container { finished, next, .. }, _, Some(rules), _)
                if kinds == Kinds::ARRAY =>
            {
                let count = finished.len() + usize::from(next.is_some());
                at_most("maxItems", "array", (count, rules.length.max), ["item", "items"]);
            }
            (Content::Container { finished, repeats_a_key: false, .. }, .., Some(rules))
                if kinds == Kinds::OBJECT =>
            {
                let count = (finished.len(), rules.size.max);
                at_most("maxProperties", "object", count, ["property", "properties"]);
            }
            _ => {}
        }
        found
    }

    fn may_be_among(self, choices: &Choices, value: Unfinished<'_>) -> bool {
        let Content::String(text) = value.content else {
            return choices.kinds.meets(self.kinds(value));
        };
        // A letter may be longer in one case than in another, and a final sigma is a form of its own.
        let is_recased = |name: &[u8]| {
            let fold = |text| as_text(text).to_lowercase().replace('ς', "σ");
            text.len() <= 4 * name.len() && fold(name).starts_with(&fold(text))
        };
        choices
            .strings
            .iter()
            .any(|name| name.starts_with(text) || !self.coerce.is_empty() && is_recased(name))
    }

    /// Whether a conversion may yet make another value of `value`, which the node then judges.
    pub(super) fn may_be_converted(self, index: NodeIndex, value: Unfinished<'_>) -> bool {
        if self.coerce.is_empty() {
            return false;
        }
        let (admits, kinds) = (self.schema.node(index).admits, self.kinds(value));
        let is_lone_item = admits.meets(Kinds::ARRAY) && !admits.meets(kinds);
        is_lone_item
            || match value.content {
                Content::String(_) => admits.without(Kinds::STRING | Kinds::NULL) != Kinds::NONE,
                Content::Container { finished, next, repeats_a_key } if kinds == Kinds::OBJECT => {
                    let is_alone =
                        repeats_a_key || finished.len() + usize::from(next.is_some()) <= 1;
                    let first = finished.first().copied().or(next);
                    let key = first.and_then(|child| self.tape.value(child - 1).as_string());
                    is_alone && key.is_none_or(|key| !self.schema.names(&[index]).contains(key))
                }
                _ => false,
            }
    }
}
