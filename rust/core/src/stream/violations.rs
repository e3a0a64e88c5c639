//! What a stream hands to the schema, and what it makes of a validator that is more lenient.

use super::Stream;
use crate::fix::Kind;
use crate::pipeline::Task;
use crate::schema::early::{Content, Look};
use crate::schema::{Schema, Violation};

impl Stream {
    /// What the text so far has broken for good. Where a type or a lowering accepts more than the
    /// task's schema, `lenient` is a schema that takes all of that, and only what breaks it counts.
    ///
    /// If the task's lowering wraps the root, both schemas must describe the wrapper, by a
    /// reference to another document. The paths of the violations leave those steps out.
    pub fn violations(
        &mut self,
        text: &[u8],
        task: &Task,
        lenient: Option<&Schema>,
    ) -> Vec<Violation> {
        let mut found = self.violations_as_written(text, task, lenient);
        if task.lowering.is_some_and(|lowering| lowering.wrapper().is_some()) {
            for path in found.iter_mut().flat_map(|one| [&mut one.path, &mut one.schema_path]) {
                *path = Vec::from_iter(path.to_vec().into_iter().skip(1)).into();
            }
        }
        found
    }

    fn violations_as_written(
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
        let look = Look { schema, coerce: task.conversions(), tape };
        let [exact_watch, lenient_watch] = &mut self.watches;
        let Some(lenient) = lenient else { return exact_watch.violations(look, &spine) };
        let certain = lenient_watch.violations(Look { schema: lenient, ..look }, &spine);
        if certain.is_empty() {
            return certain;
        }
        let worded = exact_watch.violations(look, &spine);
        let mut found: Vec<_> =
            certain.iter().filter_map(|one| in_own_words(one, &worded)).collect();
        found.dedup_by(|one, other| std::ptr::eq(*one, *other));
        found.into_iter().cloned().collect()
    }
}

/// The violation of the real schema that says what `certain` does. The lenient one takes several
/// kinds of value for a number, and tells them apart by patterns.
fn in_own_words<'w>(certain: &Violation, worded: &'w [Violation]) -> Option<&'w Violation> {
    let mut here = worded.iter().filter(|one| one.path.fingerprint() == certain.path.fingerprint());
    let is_about_keys =
        |one: &Violation| matches!(&*one.keyword, "required" | "additionalProperties");
    let same = here.clone().find(|one| one.message == certain.message);
    same.or_else(|| here.find(|one| !is_about_keys(one) && !is_about_keys(certain)))
}
