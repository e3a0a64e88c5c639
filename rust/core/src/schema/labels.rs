//! What a schema says to a reply that is one bare word or number.

use super::compiled::Schema;
use super::node::{Choices, Types};
use super::strings::as_text;
use super::wording;
use crate::tape::{Tape, Value};
use crate::text::Unit;
use crate::{scan, strict};

impl Schema {
    /// Whether the schema takes no array and no object.
    #[inline]
    pub(crate) fn wants_scalar(&self) -> bool {
        !self.node(self.root).admits.meets(Types::CONTAINER)
    }

    pub(crate) fn admits_kind_of(&self, value: Value<'_>) -> bool {
        self.node(self.root).admits.meets(Types::of(value))
    }

    fn choices(&self) -> impl Iterator<Item = &Choices> {
        self.family(&[self.root]).into_iter().flat_map(|node| &node.choices)
    }

    pub(crate) fn lists_in_any_case(&self, label: &str) -> bool {
        // No character shrinks or grows more than that in lower case.
        let may_be = |name: &str| label.len() <= 4 * name.len();
        let mut names = self.choices().flat_map(|it| it.strings.iter()).map(|name| as_text(name));
        names.any(|name| may_be(&name) && name.to_lowercase() == label.to_lowercase())
    }

    pub(crate) fn lists_spelling<U: Unit>(&self, json: &[U]) -> bool {
        let (mut bytes, mut tape) = (Vec::new(), Tape::default());
        scan::push_utf8(&mut bytes, json);
        str::from_utf8(&bytes).is_ok_and(|text| self.lists_in_any_case(text.trim()))
            && strict::parse(json, &mut tape).is_ok()
            && self.is_valid(tape.root()) == Ok(false)
    }

    pub(crate) fn takes_unlisted_string(&self) -> bool {
        self.node(self.root).admits.meets(Types::STRING) && self.choices().next().is_none()
    }

    /// The scalars that the schema lists, if it takes nothing else.
    pub(crate) fn labels_in_words(&self) -> Option<String> {
        let origins = self.choices().flat_map(|choices| &choices.origins);
        let shown =
            Vec::from_iter(origins.map(|&origin| wording::shown(self.documents.value(origin))));
        (self.wants_scalar() && !shown.is_empty()).then(|| wording::shown_list(shown.into_iter()))
    }
}
