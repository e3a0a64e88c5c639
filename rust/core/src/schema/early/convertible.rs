//! What the chosen conversions may yet mend, and so is no violation for certain.

use super::look::{Content, Look, Unfinished};
use crate::fix::Kind;
use crate::schema::coerce::is_envelope_key;
use crate::schema::node::{Node, NodeIndex, Types};
use crate::schema::strings::as_text;
use crate::schema::suggest::is_restyled;

/// More keys than any envelope has.
const MOST_ENVELOPE_KEYS: usize = 16;

impl Look<'_> {
    /// Whether a conversion may yet make another value of `value`, which the node then judges.
    pub(super) fn may_be_converted(self, index: NodeIndex, value: Unfinished<'_>) -> bool {
        if self.coerce.is_empty() {
            return false;
        }
        let (admits, kinds) = (self.schema.node(index).admits, self.kinds(value));
        let chosen = |kind| self.coerce.contains(kind);
        if chosen(Kind::CoercedArray) && admits.meets(Types::ARRAY) && !admits.meets(kinds) {
            return true;
        }
        match value.content {
            Content::Number => false,
            Content::String(start) => {
                let first = start.trim_ascii_start().first().map(u8::to_ascii_lowercase);
                let may_become = |kind, kinds, firsts: &[u8]| {
                    chosen(kind)
                        && admits.meets(kinds)
                        && first.is_none_or(|it| firsts.contains(&it))
                };
                may_become(Kind::CoercedNumber, Types::NUMBER, b"-0123456789")
                    || may_become(Kind::CoercedBoolean, Types::BOOLEAN, b"tf")
                    || may_become(Kind::CoercedJson, Types::CONTAINER, b"[{")
                    || start.len() <= 4 && may_become(Kind::CoercedNull, Types::NULL, b"n")
            }
            Content::Container { .. } if kinds == Types::ARRAY => {
                chosen(Kind::CoercedBareArray)
                    && admits & Types::CONTAINER == Types::OBJECT
                    && self.schema.names(&[index]).len() == 1
            }
            Content::Container { finished, next, repeats_a_key } => {
                let children = finished.iter().copied().chain(next);
                let mut keys = children.filter_map(|child| self.key(value, child));
                let count =
                    if repeats_a_key { 1 } else { finished.len() + usize::from(next.is_some()) };
                chosen(Kind::CoercedWrapper)
                    && count <= 1
                    && keys.clone().next().is_none_or(|key| !self.schema.names_key(index, key))
                    || chosen(Kind::CoercedEnvelope)
                        && count <= MOST_ENVELOPE_KEYS
                        && keys.by_ref().take(MOST_ENVELOPE_KEYS).all(is_envelope_key)
            }
        }
    }

    /// Whether a string that begins so may be `name` in another letter case.
    pub(super) fn may_be_recased(self, start: &[u8], name: &[u8]) -> bool {
        // A letter may be longer in one case than in another, and a final sigma is a form of its own.
        let fold = |text| as_text(text).to_lowercase().replace('ς', "σ");
        self.coerce.contains(Kind::CoercedCase)
            && start.len() <= 4 * name.len()
            && fold(name).starts_with(&fold(start))
    }

    /// Whether a member of an object to which the `nodes` apply may get another key.
    pub(super) fn may_be_renamed(self, nodes: &[NodeIndex], key: &[u8]) -> bool {
        self.coerce.contains(Kind::CoercedKey) && is_restyled(key, self.schema.names(nodes))
    }

    /// Whether such a member may be left out if its value is null.
    pub(super) fn may_be_dropped(self, nodes: &[NodeIndex], key: &[u8]) -> bool {
        let is_optional =
            |node: &&Node| node.object.as_ref().is_some_and(|rules| rules.optional(key).is_some());
        self.coerce.contains(Kind::CoercedNull) && self.schema.family(nodes).iter().any(is_optional)
    }
}
