//! MiniMax M3's arguments: an element for each value at every depth, and a token before every tag.

use super::boundary::{Ending, boundary_at};
use super::call::{Call, Raw};
use super::formats::NESTED_PREFIX;
use super::remnants::remnant_in_value;
use super::tags::{after, is_cut_tag, short_run, tag_at};
use crate::fix::{Kind, Span};
use crate::scan;
use crate::source::{Halt, Source};
use crate::tape::{Container, View};
use crate::text::Unit;

/// Reads the arguments of one call.
#[derive(Debug)]
pub(super) struct Nested {
    pub pos: usize,
    /// The names of the elements that hold others.
    parents: Vec<Span>,
    /// The element whose content is being read: its name, and where the content starts.
    open: Option<(Span, usize)>,
}

struct Element {
    name: Span,
    /// The name, or the attribute of `<parameter name="key">`, which is MiniMax M2's spelling.
    key: Span,
    closes: bool,
    end: usize,
}

fn element_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Element> {
    let inside = after(source, after(source, at, NESTED_PREFIX)?, "<")?;
    let closes = source.byte(inside) == b'/';
    let start = inside + usize::from(closes);
    let end = short_run(source, start, |char| !matches!(char, '<' | '>' | '\n'))?;
    let attribute = after(source, start, "parameter name=\"")
        .filter(|&key| key < end && source.byte_before(end) == b'"');
    let (name, key) = match attribute {
        Some(key) => (start..start + "parameter".len(), key..end - 1),
        None => (start..end, start..end),
    };
    Some(Element { name, key, closes, end: after(source, end, ">")? })
}

fn is_cut_element<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let unfinished = Source::new(source.text, false);
    element_at(&unfinished, at).is_none()
        && unfinished.confirm().is_err()
        && source.is_end(source.len())
}

impl Nested {
    pub fn new(call: &mut Call, start: usize) -> Self {
        call.open(Container::Object, start);
        Self { pos: start, parents: Vec::new(), open: None }
    }

    /// The part of an argument's text that has been read.
    pub fn open_value(&self) -> Option<Span> {
        self.open.as_ref().filter(|_| self.parents.is_empty()).map(|&(_, start)| start..self.pos)
    }

    pub fn run<U: Unit>(&mut self, source: &Source<U>, call: &mut Call) -> Result<Ending, Halt> {
        loop {
            let is_done = match self.open.clone() {
                Some((name, start)) => self.read_content(source, call, name, start)?,
                None => self.step(source, call)?,
            };
            if is_done {
                if !self.parents.is_empty() {
                    call.note(Kind::MissingCloser, self.pos..self.pos);
                }
                call.close_all(self.pos);
                return Ok(Ending::at(self.pos));
            }
        }
    }

    /// Takes what comes between two elements. Says whether the arguments have ended.
    fn step<U: Unit>(&mut self, source: &Source<U>, call: &mut Call) -> Result<bool, Halt> {
        let at = source.skip_whitespace(self.pos);
        let element = element_at(source, at);
        let is_cut = is_cut_element(source, at) && (!source.is_end(at) || call.count() == 0);
        let is_of_call = tag_at(source, at).is_some_and(|tag| !tag.is_variant);
        source.confirm()?;
        let closes_parent = |element: &Element| {
            let name = &source.text[element.name.clone()];
            element.closes
                && self.parents.last().is_some_and(|last| source.text[last.clone()] == *name)
        };
        match element {
            _ if is_cut => {
                call.note(Kind::Truncated, at..source.len());
                self.pos = source.len();
                return Ok(true);
            }
            Some(element) if closes_parent(&element) => self.close_parent(call, element.end),
            Some(element) if element.closes && !is_of_call => {
                call.note(Kind::AmbiguousBoundary, at..element.end);
                self.pos = element.end;
            }
            Some(element) if !is_of_call => {
                if element.key != element.name {
                    call.note_next(Kind::MarkerVariant, at..element.end);
                }
                call.push_key(&source.text[element.key.clone()], element.key);
                (self.pos, self.open) = (element.end, Some((element.name, element.end)));
            }
            _ => return Ok(true),
        }
        Ok(false)
    }

    fn close_parent(&mut self, call: &mut Call, end: usize) {
        let node = call.close(end);
        if let View::Object(mut members) = call.reading.tape.value(node).view()
            && members.all(|(key, _)| key == b"item")
        {
            let place = call.raws.partition_point(|&(inner, _)| inner < node);
            call.raws.insert(place, (node, Raw::Items));
        }
        self.parents.pop();
        self.pos = end;
    }

    /// Reads to the end of an element's text, or to its first child.
    fn read_content<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        name: Span,
        start: usize,
    ) -> Result<bool, Halt> {
        let (at, element) = loop {
            let at = scan::find_any(source.text, self.pos, [b']']);
            self.pos = at;
            let element = element_at(source, at).filter(|element| {
                let next = source.skip_whitespace(element.end);
                !element.closes
                    || after(source, next, NESTED_PREFIX).is_some()
                    || is_cut_tag(source, next)
                    || boundary_at(source, next).is_some()
            });
            let is_cut = is_cut_element(source, at);
            source.confirm()?;
            if element.is_some() || is_cut {
                break (at, element);
            }
            self.pos += 1;
        };
        let is_of_call = tag_at(source, at).is_some_and(|tag| !tag.is_variant);
        source.confirm()?;
        self.open = None;
        match element {
            None => {
                call.note_next(Kind::Truncated, at..source.len());
                call.push_raw(source.text, start..at, Raw::Element);
                self.pos = source.len();
                return Ok(true);
            }
            Some(closer)
                if closer.closes
                    && source.text[closer.name.clone()] == source.text[name.clone()] =>
            {
                // The closer's token may be written twice.
                let token = at.saturating_sub(NESTED_PREFIX.len());
                if token >= start && after(source, token, NESTED_PREFIX).is_some() {
                    call.note_next(Kind::AmbiguousBoundary, token..at);
                }
                if let Some(remnant) = remnant_in_value(source.text, &(start..at), &name) {
                    call.note_next(Kind::AmbiguousBoundary, remnant);
                }
                call.push_raw(source.text, start..at, Raw::Element);
                self.pos = closer.end;
            }
            Some(child) if !child.closes && !is_of_call && source.skip_whitespace(start) == at => {
                if call.is_too_deep() {
                    call.note(Kind::UnreadableCall, at..child.end);
                    return Ok(true);
                }
                call.open(Container::Object, start);
                self.parents.push(name);
            }
            Some(_) => {
                call.note_next(Kind::MissingCloser, at..at);
                call.push_raw(source.text, start..at, Raw::Element);
            }
        }
        Ok(false)
    }
}
