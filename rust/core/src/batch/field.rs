//! A place in a row, as a user names it.

use crate::tape::{Value, View};

/// A key, or a path such as `choices[0].message.content` or `messages.-1.content`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    name: String,
    steps: Vec<String>,
}

impl Field {
    /// Any text names a field, since any text can be a key.
    pub fn new(name: &str) -> Self {
        let path = name.strip_prefix("$.").unwrap_or(name);
        let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty()).map(Into::into);
        Self { name: name.into(), steps: steps.collect() }
    }

    /// As it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The keys and indexes of the path.
    pub fn steps(&self) -> &[String] {
        &self.steps
    }

    /// The member that has the whole name as its key, or else the value at the path.
    #[inline]
    pub fn find<'t>(&self, row: Value<'t>) -> Option<Value<'t>> {
        child(row, &self.name).or_else(|| {
            let (first, rest) = self.steps.split_first()?;
            rest.iter().try_fold(child(row, first)?, |value, step| child(value, step))
        })
    }
}

fn child<'t>(parent: Value<'t>, step: &str) -> Option<Value<'t>> {
    match parent.view() {
        View::Object(members) => {
            members.filter(|&(key, _)| key == step.as_bytes()).last().map(|(_, value)| value)
        }
        View::Array(mut elements) => {
            let index: isize = step.parse().ok()?;
            let origin = if index < 0 { elements.len() } else { 0 };
            elements.nth(origin.checked_add_signed(index)?)
        }
        _ => None,
    }
}
