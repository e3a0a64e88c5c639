//! The elements of an array, each judged as if it were a reply of its own.

use super::{Pipeline, Report, Task};
use crate::fix::{Fix, Kind, Kinds, Span};
use crate::memory::Buffer;
use crate::path::Step;
use crate::reading::Reading;
use crate::schema::Budget;
use crate::tape::{NodeId, Value, View};
use crate::text::Unit;

/// What casts doubt on the choice of a whole value, and so on each part of it.
const OF_THE_CHOICE: Kinds =
    Kinds::of(&[Kind::Rival, Kind::Leftover, Kind::Embedded, Kind::Template, Kind::Citation]);

/// A finished element, as if its text were a reply of its own.
#[derive(Debug)]
pub struct Element {
    /// Its place in the array.
    pub index: usize,
    /// Where it stands in the whole text.
    pub span: Span,
    /// Its offsets count the characters of its own text.
    reading: Reading,
}

impl Element {
    pub(crate) fn new(index: usize, node: NodeId, whole: &Reading, text: &[u8]) -> Self {
        let (value, span) = (whole.tape.value(node), whole.node_spans[node].clone());
        let (nodes, own_text) = (node..value.end(), &text[span.clone()]);
        let starts: Option<Buffer<usize>> = (!own_text.is_ascii())
            .then(|| (0..own_text.len()).filter(|&at| own_text[at] & 0xC0 != 0x80).collect());
        let own_offset = |at: usize| {
            let at = at.clamp(span.start, span.end) - span.start;
            starts.as_ref().map_or(at, |starts| starts.partition_point(|&start| start < at))
        };
        let own = |span: &Span| own_offset(span.start)..own_offset(span.end);
        let first = whole.fixes.partition_point(|fix| fix.span().end < span.start);
        let near = whole.fixes[first..].iter().take_while(|fix| fix.span().start <= span.end);
        let mut reading = Reading {
            fixes: near
                .filter(|fix| nodes.contains(&fix.node()))
                .map(|fix| Fix::new(fix.kind, own(&fix.span()), fix.node() - node))
                .collect(),
            span: own(&span),
            node_spans: whole.node_spans[nodes].iter().map(own).collect(),
            ..Reading::default()
        };
        let _ = value.replay(&mut reading.tape);
        Self { index, span, reading }
    }

    /// Holds the element to `task`. `text` is its own, with one unit for each character.
    pub fn report<U: Unit>(self, text: &[U], task: &Task, budget: &mut Budget) -> Report {
        Pipeline::report_within(self.reading, text, task, budget)
    }
}

impl Pipeline {
    /// The finished elements of the array at the first of `paths` that the text's value has.
    /// `known` are the kinds that the value got from a larger text, if it is a part of one. Where
    /// only a conversion makes the array, `text` is replaced by the converted JSON.
    pub fn elements(
        &mut self,
        text: &mut Vec<u8>,
        task: &Task,
        paths: &[&[Step]],
        known: Kinds,
    ) -> Buffer<Element> {
        let as_written = self.elements_as_written(text, task, paths, known);
        if !as_written.is_empty() {
            return as_written;
        }
        let kinds = self.judge(text, task).kinds;
        let converted = self.value().filter(|_| kinds.meets(Kinds::COERCIONS)).map(|value| {
            let mut json = Vec::new();
            value.write_json(&mut json);
            json
        });
        let Some(converted) = converted else { return as_written };
        *text = converted;
        let mut elements = self.elements_as_written(text, task, paths, known);
        for Element { reading, .. } in elements.iter_mut() {
            // Its place is lost, so each fix of the whole holds for each element.
            let fixes = (kinds - Kinds::WARNINGS - Kinds::COERCIONS).iter();
            reading.fixes.extend(fixes.map(|kind| Fix::new(kind, reading.span.clone(), 0)));
        }
        elements
    }

    fn elements_as_written(
        &mut self,
        text: &[u8],
        task: &Task,
        paths: &[&[Step]],
        known: Kinds,
    ) -> Buffer<Element> {
        let located = self.locate(text, task, false).ok().and_then(|mut all| all.pop());
        let Some(mut whole) = located.filter(|whole| !whole.tape.is_empty()) else {
            return Buffer::new();
        };
        // A call comes as the JSON of its arguments, which shows nothing of what reading them took.
        let doubts = match known.contains(Kind::CallMarkup) {
            true => known - Kinds::COERCIONS,
            false => (whole.kinds() | known) & OF_THE_CHOICE,
        };
        let cut = whole.fixes.iter().rfind(|fix| fix.kind == Kind::Truncated).map(|fix| fix.node());
        crate::memory::sort_by_key(&mut whole.fixes, |fix| fix.span().start);
        whole.fixes.retain(|fix| fix.node() > 0);
        let root = whole.tape.root();
        let array = paths.iter().find_map(|path| match path.iter().try_fold(root, child)?.view() {
            View::Array(elements) => Some((elements, path.iter().try_fold(root, child)?.id())),
            _ => None,
        });
        let (array, node) = array.unzip();
        // Damage that an element does not show by itself: on the way to it, or across its edge.
        let warnings = crate::warnings::find(text, &whole);
        let leads_here = |fix: &&Fix| {
            let member = (fix.kind == Kind::DuplicateKey).then(|| whole.tape.value(fix.node() + 1));
            member
                .zip(node)
                .is_some_and(|(member, node)| (member.id()..member.end()).contains(&node))
        };
        let doubts =
            doubts | warnings.iter().filter(leads_here).map(|_| Kind::Rival).collect::<Kinds>();
        let splits = Vec::from_iter(
            warnings.iter().filter(|it| it.kind == Kind::SplitNumber).map(|it| it.span()),
        );
        let is_finished =
            |value: &Value| !cut.is_some_and(|cut| (value.id()..value.end()).contains(&cut));
        let element = |(index, value): (usize, Value)| {
            let mut element = Element::new(index, value.id(), &whole, text);
            let span = element.reading.span.clone();
            element.reading.fixes.extend(doubts.iter().map(|kind| Fix::new(kind, span.clone(), 0)));
            let split = splits.partition_point(|split| split.end <= element.span.start);
            let is_scalar = value.end() == value.id() + 1;
            if is_scalar && splits.get(split).is_some_and(|split| split.start < element.span.end) {
                element.reading.fixes.push(Fix::new(Kind::GroupedDigits, span, 0));
            }
            element
        };
        array.into_iter().flatten().take_while(is_finished).enumerate().map(element).collect()
    }
}

fn child<'t>(value: Value<'t>, step: &Step) -> Option<Value<'t>> {
    match (value.view(), step) {
        (View::Array(mut elements), Step::Index(index)) => elements.nth(*index),
        (View::Object(members), Step::Key(key)) => {
            members.filter(|(name, _)| *name == &**key).last().map(|(_, member)| member)
        }
        _ => None,
    }
}
