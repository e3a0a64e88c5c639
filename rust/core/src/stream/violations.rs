//! What a stream hands to the schema, and what it makes of a validator that is more lenient.

use super::Stream;
use crate::fix::Kind;
use crate::pipeline::Task;
use crate::schema::early::{Content, Look};
use crate::schema::{Schema, Violation};

impl Stream {
    /// What the text so far has broken for good. For a task that leaves the verdict to the caller,
    /// `lenient` is a schema that takes all that the caller would, and only what breaks it counts.
    pub fn violations(
        &mut self,
        text: &[u8],
        task: &Task,
        lenient: Option<&Schema>,
    ) -> Vec<Violation> {
        let Some(schema) = task.schema.filter(|_| !self.has_halted) else { return Vec::new() };
        // Where a bare value is accepted, digits may begin one.
        let takes_bare_values = task.options.refused(Kind::BareValue.into()).is_empty();
        let scalar = self.showing.unfinished_string().map(Content::String).or_else(|| {
            (!takes_bare_values && self.showing.is_in_number(text)).then_some(Content::Number)
        });
        let tape = self.showing.draft().tape;
        let spine = self.outline.spine(tape, scalar);
        if spine.is_empty() && self.outline.next == 0 {
            return Vec::new();
        }
        let look = Look { schema, coerce: task.options.coerce, tape };
        let [exact_watch, lenient_watch] = &mut self.watches;
        let Some(lenient) = lenient else { return exact_watch.violations(look, &spine) };
        let certain = lenient_watch.violations(Look { schema: lenient, ..look }, &spine);
        if certain.is_empty() {
            return certain;
        }
        let worded = exact_watch.violations(look, &spine);
        let mut found: Vec<_> =
            certain.iter().filter_map(|one| in_own_words(one, &worded)).collect();
        found.dedup();
        found
    }
}

/// The violation of the real schema that says what `certain` does. The lenient one takes several
/// kinds of value for a number, and tells them apart by patterns.
fn in_own_words(certain: &Violation, worded: &[Violation]) -> Option<Violation> {
    let mut here = worded.iter().filter(|one| one.path == certain.path);
    let is_about_keys =
        |one: &Violation| matches!(&*one.keyword, "required" | "additionalProperties");
    let same = here.clone().find(|one| one.message == certain.message);
    same.or_else(|| here.find(|one| !is_about_keys(one) && !is_about_keys(certain))).cloned()
}
