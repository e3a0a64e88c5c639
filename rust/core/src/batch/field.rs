//! A place in a row, as a user names it.

use crate::tape::{Value, View};

/// The step that stands for each element of an array.
const EACH: &str = "*";

/// A key, or a path such as `choices[0].message.content`, `messages.-1.content` or `choices[*].text`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    name: String,
    steps: Vec<String>,
}

/// The elements that the steps `*` of a path have led through.
pub type Trail<'t> = [(usize, Value<'t>)];

impl Field {
    /// Any text names a field, since any text can be a key.
    pub fn new(name: &str) -> Self {
        let path = name.strip_prefix("$.").or(name.strip_prefix("$[")).unwrap_or(name);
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

    /// The member that has the whole name as its key, or else the value at the path. Each `*`
    /// stands for the position that the same one of `main` has led to.
    #[inline]
    pub fn find<'t>(&self, row: Value<'t>, main: Option<(&Self, &Trail<'t>)>) -> Option<Value<'t>> {
        child(row, &self.name).or_else(|| {
            let (theirs, trail) =
                main.map_or((&[][..], &[][..]), |(main, trail)| (&main.steps, trail));
            let (mut value, mut trail) = (self.steps.first().map(|_| row)?, trail.iter());
            for (at, step) in self.steps.iter().enumerate() {
                value = match value.view() {
                    View::Array(mut elements) if step == EACH => match *trail.next()? {
                        (_, element) if theirs.starts_with(&self.steps[..=at]) => element,
                        (index, _) => elements.nth(index)?,
                    },
                    _ => child(value, step)?,
                };
            }
            Some(value)
        })
    }

    /// Visits each value that the path leads to, or `None` where it leads nowhere: at least once.
    #[inline]
    pub fn each<'t>(&self, row: Value<'t>, visit: &mut impl FnMut(Option<Value<'t>>, &Trail<'t>)) {
        match child(row, &self.name) {
            None if !self.steps.is_empty() => walk(row, &self.steps, &mut Vec::new(), visit),
            whole => visit(whole, &[]),
        }
    }
}

fn walk<'t>(
    mut value: Value<'t>,
    steps: &[String],
    trail: &mut Vec<(usize, Value<'t>)>,
    visit: &mut impl FnMut(Option<Value<'t>>, &Trail<'t>),
) {
    for (at, step) in steps.iter().enumerate() {
        match (value.view(), child(value, step)) {
            (_, Some(child)) => value = child,
            (View::Array(elements), _) if step == EACH && elements.len() > 0 => {
                for (index, element) in elements.enumerate() {
                    trail.push((index, element));
                    walk(element, &steps[at + 1..], trail, visit);
                    trail.pop();
                }
                return;
            }
            _ => return visit(None, trail),
        }
    }
    visit(Some(value), trail);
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
