//! Arguments that are raw text between tags. Nothing in them is escaped, so a closing tag ends a
//! value only if what follows could follow a value.

use foldhash::HashSet;

use super::boundary::{Boundary, Ending, boundary_at, is_mentioned, next_boundary};
use super::call::{Call, Raw, utf8};
use super::formats::Formats;
use super::tags::{Declared, Role, Tag, TagFilter, after, is_cut_tag, short_run, tag_at};
use crate::fix::{Kind, Span};
use crate::scan;
use crate::schema::{Child, Schema};
use crate::source::{Halt, Source};
use crate::tape::Container;
use crate::text::Unit;

/// The closers in a row that are looked at.
const MOST_CLOSERS: usize = 4;

/// What a reader of arguments is told of the call's surroundings.
#[derive(Debug, Clone, Copy)]
pub(super) struct Setting<'s> {
    pub schema: Option<&'s Schema>,
    /// The formats that the call may be in.
    pub formats: Formats,
    /// The closers that must follow the arguments before any prose can.
    pub closers_due: usize,
    pub is_in_reasoning: bool,
    /// Whether the model is known to have been cut off.
    pub was_cut: bool,
    /// Whether a value has been searched to the end of the text already.
    pub has_searched_to_end: bool,
}

impl Setting<'_> {
    pub fn declares(&self, key: &[u8]) -> bool {
        let types = self.schema.and_then(|schema| schema.types_at(&[Child::Member(key)]));
        types.is_some_and(|types| !types.is_empty())
    }
}

/// Reads the arguments of one call.
#[derive(Debug)]
pub(super) struct Tagged {
    pub pos: usize,
    value: Option<OpenValue>,
    keys: HashSet<Vec<u8>>,
    /// A closer that was taken for content, and that no sentence or opener explains.
    inner_closer: Option<Span>,
}

#[derive(Debug, Clone)]
struct OpenValue {
    opener: usize,
    start: usize,
    declared: Declared,
    /// The line break that the format adds on each side, in units.
    padding: usize,
    /// For `<key>value</key>`, the key.
    element: Option<Span>,
    /// The formats whose tags count.
    family: Formats,
    /// Whether a call has begun inside the value, as an example.
    has_example: bool,
    /// The values of such examples that are open.
    depth: usize,
    /// An opener in the value that is no word of a sentence, and has no closer yet.
    unclosed_opener: Option<Span>,
    /// The closers in a row that the search has just passed.
    closers: Option<Span>,
    /// Where the value ends if it has no proper end.
    fallback: Option<usize>,
}

/// The start of an argument.
struct Opening {
    key: Span,
    /// Where the value starts.
    end: usize,
    tag: Option<Tag>,
    is_element: bool,
    flaw: Option<Kind>,
}

impl Tagged {
    pub fn new(call: &mut Call, start: usize) -> Self {
        call.open(Container::Object, start);
        Self { pos: start, value: None, keys: HashSet::default(), inner_closer: None }
    }

    /// The part of the open value that is content for certain, and what is declared of its type.
    pub fn open_value<U: Unit>(&self, text: &[U]) -> Option<(Span, Declared)> {
        let value = self.value.as_ref()?;
        let end = value.closers.as_ref().map_or(self.pos, |closers| closers.start);
        let padding = text[value.start..end].iter().rev().take(2);
        let padding = padding.take_while(|unit| matches!(unit.byte(), b'\r' | b'\n')).count();
        Some((value.start..end - padding, value.declared))
    }

    pub fn run<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
    ) -> Result<Ending, Halt> {
        loop {
            let ending = match self.value.take() {
                None => self.step(source, call, setting)?,
                Some(mut value) => self
                    .read_value(source, call, setting, &mut value)
                    .inspect_err(|_| self.value = Some(value))?,
            };
            if let Some(ending) = ending {
                // What follows such a closer may be an argument that has lost its opener.
                let lacks_one =
                    |schema: &Schema| schema.parameters().any(|key| !self.keys.contains(key));
                if let Some(closer) = self.inner_closer.clone()
                    && setting.schema.is_none_or(lacks_one)
                {
                    call.note(Kind::AmbiguousBoundary, closer);
                }
                call.close_all(ending.at);
                return Ok(ending);
            }
        }
    }

    /// Takes what comes between two arguments.
    fn step<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
    ) -> Result<Option<Ending>, Halt> {
        let at = source.skip_whitespace(self.pos);
        if let Some(opening) = opening_at(source, at, setting) {
            self.begin_value(source, call, setting, at, opening)?;
            return Ok(None);
        }
        let is_cut = source.is_end(at) && call.count() == 0 || is_cut_argument(source, at);
        let (next, tag) = next_boundary(source, at);
        source.confirm()?;
        let Some(tag) = tag.filter(|tag| !tag.role.opens_call() && !is_cut) else {
            if is_cut {
                call.note(Kind::Truncated, at..source.len());
                self.pos = source.len();
            }
            return Ok(Some(Ending::at(self.pos)));
        };
        if next > at {
            call.note(Kind::StrayText, at..next);
            self.pos = next;
        } else if tag.role.closes_call() {
            return Ok(Some(Ending::at(self.pos)));
        } else {
            let opens = matches!(tag.role, Role::Key | Role::Value);
            call.note(if opens { Kind::StrayText } else { Kind::StrayMarker }, tag.span.clone());
            self.pos = tag.span.end;
        }
        Ok(None)
    }

    fn begin_value<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
        at: usize,
        opening: Opening,
    ) -> Result<(), Halt> {
        let pads = call.format.pads_values;
        let line_break = ["\n", "\r\n"].iter().find_map(|end| after(source, opening.end, end));
        source.confirm()?;
        let start = line_break.filter(|_| pads).unwrap_or(opening.end);
        let key = &source.text[opening.key.clone()];
        self.keys.insert(utf8(key));
        call.push_key(key, opening.key.clone());
        let is_foreign =
            opening.tag.as_ref().is_some_and(|tag| !tag.formats.meets(setting.formats));
        if let Some(flaw) = opening.flaw.or(is_foreign.then_some(Kind::MarkerVariant)) {
            call.note_next(flaw, at..opening.end);
        }
        let attributes = opening.tag.as_ref().map(|tag| &tag.attributes);
        let declared = attributes.map_or(Declared::Nothing, |attributes| attributes.declared);
        self.pos = start;
        if attributes.is_some_and(|attributes| attributes.closes_itself) {
            call.push_raw(source.text, start..start, Raw::Text(declared));
            return Ok(());
        }
        self.value = Some(OpenValue {
            opener: at,
            start,
            declared,
            padding: if pads { (start - opening.end).max(1) } else { 0 },
            element: opening.is_element.then_some(opening.key),
            family: opening.tag.map_or(setting.formats, |tag| tag.entry.formats),
            has_example: false,
            depth: 0,
            unclosed_opener: None,
            closers: None,
            fallback: None,
        });
        Ok(())
    }

    /// Reads to the end of the value. Gives an ending if that is the end of the call too.
    fn read_value<U: Unit>(
        &mut self,
        source: &Source<U>,
        call: &mut Call,
        setting: &Setting<'_>,
        value: &mut OpenValue,
    ) -> Result<Option<Ending>, Halt> {
        let filter = TagFilter::new(source, value.opener);
        let looks_at_all = setting.is_in_reasoning || value.element.is_some();
        loop {
            let at = scan::find_any(source.text, self.pos, [b'<']);
            self.pos = at;
            if source.is_end(at) || setting.has_searched_to_end && value.fallback.is_some() {
                source.confirm()?;
                return Ok(Some(end_improperly(source, call, setting, value)));
            }
            if !looks_at_all && !filter.passes(source.text, at) {
                self.pos += 1;
                continue;
            }
            let sighting = self.look(source, setting, value, at);
            source.confirm()?;
            self.pos += 1;
            let closers = value.closers.take().filter(|run| source.skip_whitespace(run.end) == at);
            match sighting {
                Sighting::Content => {}
                Sighting::ReasoningEnd => _ = value.fallback.get_or_insert(at),
                Sighting::CallOpener => {
                    value.has_example = true;
                    value.fallback.get_or_insert(at);
                }
                Sighting::CallCloser { is_last: true } if !value.has_example => {
                    end_without_closer(source, call, value, at);
                    return Ok(Some(Ending::at(at)));
                }
                Sighting::CallCloser { .. } => _ = value.fallback.get_or_insert(at),
                Sighting::Opener { is_new_key: true, .. } if !value.has_example => {
                    end_without_closer(source, call, value, at);
                    self.pos = at;
                    return Ok(None);
                }
                Sighting::Opener { .. } if is_mentioned(source, at) => {}
                Sighting::Opener { .. } if value.has_example => value.depth += 1,
                Sighting::Opener { end, .. } => value.unclosed_opener = Some(at..end),
                Sighting::Closer { .. } if value.depth > 0 => value.depth -= 1,
                Sighting::Closer { end, is_variant, follows: WhatFollows::Markup } => {
                    if is_variant {
                        call.note_next(Kind::MarkerVariant, at..end);
                    }
                    // A closer that is written twice may also be the last word of the value.
                    for doubt in closers.iter().chain(&value.unclosed_opener) {
                        call.note_next(Kind::AmbiguousBoundary, doubt.clone());
                    }
                    end_value(source, call, value, closers.map_or(at, |run| run.start));
                    self.pos = end;
                    return Ok(None);
                }
                Sighting::Closer { end, follows, .. } => {
                    value.fallback.get_or_insert(end);
                    match (value.unclosed_opener.take(), follows) {
                        (None, WhatFollows::Closer) => {
                            value.closers = Some(closers.map_or(at, |run| run.start)..end)
                        }
                        (None, _) if !is_mentioned(source, at) => self.inner_closer = Some(at..end),
                        _ => {}
                    }
                }
            }
        }
    }

    /// What the `<` at `at` means to the open value.
    fn look<U: Unit>(
        &self,
        source: &Source<U>,
        setting: &Setting<'_>,
        value: &OpenValue,
        at: usize,
    ) -> Sighting {
        let closer = |end: usize, is_variant: bool| {
            let follows = what_follows(source, end, setting, value.family);
            Sighting::Closer { end, is_variant, follows }
        };
        if let Some(end) = value.element.as_ref().and_then(|key| end_tag(source, at, key)) {
            return closer(end, false);
        }
        let Some(tag) = tag_at(source, at).filter(|tag| tag.entry.formats.meets(value.family))
        else {
            let boundary = setting.is_in_reasoning.then(|| boundary_at(source, at)).flatten();
            let is_end = matches!(boundary, Some(Boundary::ReasoningEnd));
            return if is_end { Sighting::ReasoningEnd } else { Sighting::Content };
        };
        match tag.role {
            Role::ValueEnd => closer(tag.span.end, tag.is_variant),
            Role::Key | Role::Value => {
                opening_at(source, at, setting).map_or(Sighting::Content, |opening| {
                    let key = utf8(&source.text[opening.key]);
                    let is_known = match setting.schema {
                        Some(_) => setting.declares(&key),
                        None => !is_mentioned(source, at),
                    };
                    let is_new_key = is_known && !self.keys.contains(&key);
                    Sighting::Opener { end: opening.end, is_new_key }
                })
            }
            _ if tag.is_improvised() => Sighting::Content,
            role if role.opens_call() => Sighting::CallOpener,
            role if role.closes_call() => {
                let (count, next) = pass_closers(source, at);
                let is_last = match boundary_at(source, next) {
                    Some(Boundary::Tag(tag)) => {
                        tag.role.opens_call() && count >= setting.closers_due
                    }
                    boundary => boundary.is_some() || source.is_end(next),
                };
                Sighting::CallCloser { is_last }
            }
            _ => Sighting::Content,
        }
    }
}

enum Sighting {
    Content,
    ReasoningEnd,
    CallOpener,
    /// `is_last` if only another call or the end of the turn follows.
    CallCloser {
        is_last: bool,
    },
    /// `is_new_key` if it names a parameter that the call does not have yet.
    Opener {
        end: usize,
        is_new_key: bool,
    },
    Closer {
        end: usize,
        is_variant: bool,
        follows: WhatFollows,
    },
}

/// What follows a value's closer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum WhatFollows {
    /// The next argument, or the end of the call.
    Markup,
    /// Another such closer.
    Closer,
    Words,
}

fn what_follows<U: Unit>(
    source: &Source<U>,
    closer_end: usize,
    setting: &Setting<'_>,
    family: Formats,
) -> WhatFollows {
    let at = source.skip_whitespace(closer_end);
    let is_markup = match boundary_at(source, at) {
        Some(Boundary::Tag(tag)) if tag.role.closes_call() => {
            let (count, next) = pass_closers(source, at);
            count >= setting.closers_due
                || source.is_end(next)
                || is_cut_tag(source, next)
                || boundary_at(source, next).is_some()
        }
        Some(Boundary::Tag(tag)) if !tag.entry.formats.meets(family) => false,
        Some(Boundary::Tag(tag)) if tag.role == Role::ValueEnd => return WhatFollows::Closer,
        Some(Boundary::Tag(tag)) => !tag.role.opens_call() || tag.formats.meets(setting.formats),
        Some(Boundary::ReasoningEnd) => setting.is_in_reasoning,
        Some(Boundary::Token) => true,
        None => {
            source.is_end(at) || is_cut_tag(source, at) || opening_at(source, at, setting).is_some()
        }
    };
    if is_markup { WhatFollows::Markup } else { WhatFollows::Words }
}

/// How many closers of a call stand in a row at `at`, and the start of what follows them.
fn pass_closers<U: Unit>(source: &Source<U>, mut at: usize) -> (usize, usize) {
    for count in 0..MOST_CLOSERS {
        match tag_at(source, at) {
            Some(tag) if tag.role.closes_call() => at = source.skip_whitespace(tag.span.end),
            _ => return (count, at),
        }
    }
    (MOST_CLOSERS, at)
}

fn opening_at<U: Unit>(source: &Source<U>, at: usize, setting: &Setting<'_>) -> Option<Opening> {
    match tag_at(source, at) {
        Some(tag) if tag.role == Role::Value => {
            let variant = tag.is_variant.then_some(Kind::MarkerVariant);
            // Without its `>`, a tag does not show where the key ends and the value starts.
            let lacks_bracket = source.byte_before(tag.span.end) != b'>';
            let flaw = match source.byte(tag.span.end) {
                _ if tag.attributes.has_unknown => Some(Kind::StrayText),
                next if lacks_bracket && next != b'\n' => Some(Kind::AmbiguousBoundary),
                _ => variant,
            };
            let (key, end) = (tag.attributes.name.clone()?, tag.span.end);
            Some(Opening { key, end, tag: Some(tag), is_element: false, flaw })
        }
        Some(tag) if tag.role == Role::Key => {
            let (start, repeats) = pass_repeats(source, tag.span.end, Role::Key);
            keyed_opening(source, start, tag.is_variant || repeats)
        }
        Some(_) => None,
        None if source.byte(at) == b'<' => {
            let key = at + 1..short_run(source, at + 1, |char| !matches!(char, '<' | '>' | '\n'))?;
            let end = after(source, key.end, ">")?;
            let flaw = Some(Kind::MarkerVariant);
            (setting.declares(&utf8(&source.text[key.clone()]))).then_some(Opening {
                key,
                end,
                tag: None,
                is_element: true,
                flaw,
            })
        }
        None => {
            short_run(source, at, |char| char.is_alphanumeric() || "_-".contains(char))
                .filter(|&end| end > at && source.byte(end) == b'<')?;
            keyed_opening(source, at, true)
        }
    }
}

/// From a key at `start`, through its closer and the value's opener.
fn keyed_opening<U: Unit>(source: &Source<U>, start: usize, is_variant: bool) -> Option<Opening> {
    let end = short_run(source, start, |char| char != '<')?;
    let key_start = source.skip_whitespace(start).min(end);
    let key = key_start..source.skip_back(end, |byte| byte.is_ascii_whitespace()).max(key_start);
    let closer = tag_at(source, end).filter(|tag| tag.role == Role::KeyEnd)?;
    let (end, repeats) = pass_repeats(source, closer.span.end, Role::KeyEnd);
    let next = source.skip_whitespace(end);
    let (end, flaw, tag) = match tag_at(source, next).filter(|tag| tag.role == Role::Value) {
        Some(tag) => {
            let is_variant = is_variant || repeats || closer.is_variant || tag.is_variant;
            (tag.span.end, is_variant.then_some(Kind::MarkerVariant), tag)
        }
        None if next == end => (end, Some(Kind::MarkerVariant), closer),
        None => (next, Some(Kind::AmbiguousBoundary), closer),
    };
    Some(Opening { key, end, tag: Some(tag), is_element: false, flaw })
}

/// The offset after a second tag with this role, and whether there is one.
fn pass_repeats<U: Unit>(source: &Source<U>, at: usize, role: Role) -> (usize, bool) {
    tag_at(source, at)
        .filter(|tag| tag.role == role)
        .map_or((at, false), |tag| (tag.span.end, true))
}

/// Whether the text ends inside the tags that open an argument.
fn is_cut_argument<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let key_end = tag_at(source, at)
        .filter(|tag| tag.role == Role::Key)
        .and_then(|tag| short_run(source, tag.span.end, |char| char != '<'));
    match key_end {
        Some(end) => source.is_end(end) || is_cut_tag(source, end),
        None => !source.is_end(at) && is_cut_tag(source, at),
    }
}

/// The offset after `</key>`, if that is at `at`.
fn end_tag<U: Unit>(source: &Source<U>, at: usize, key: &Span) -> Option<usize> {
    let name = after(source, at, "</")?;
    let is_same = |offset: usize| {
        !source.is_end(name + offset)
            && source.text[name + offset] == source.text[key.start + offset]
    };
    (0..key.len()).all(is_same).then(|| after(source, name + key.len(), ">"))?
}

/// Ends the value, whose closer or whatever takes its place starts at `end`.
fn end_value<U: Unit>(source: &Source<U>, call: &mut Call, value: &OpenValue, mut end: usize) {
    if value.padding > 0 {
        let margin = source.skip_back(end, |byte| matches!(byte, b' ' | b'\t')).max(value.start);
        if margin > value.start && source.byte_before(margin) == b'\n' {
            if margin < end {
                // An indented closer: the value's own lines may be indented with it.
                call.note_next(Kind::AmbiguousBoundary, margin..end);
            }
            let has_return = value.padding == 2 && source.byte_before(margin - 1) == b'\r';
            end = (margin - 1 - usize::from(has_return)).max(value.start);
        }
    }
    call.push_raw(source.text, value.start..end, Raw::Text(value.declared));
}

/// Ends the value before `next`. A closer of the wrong name there is no part of it.
fn end_without_closer<U: Unit>(
    source: &Source<U>,
    call: &mut Call,
    value: &OpenValue,
    next: usize,
) {
    let source = &Source::new(source.text, true);
    let last = source.skip_back(next, |byte| byte.is_ascii_whitespace()).max(value.start);
    let bracket = source.text[value.start..last].iter().rposition(|unit| unit.byte() == b'<');
    let key = call.reading.node_spans.last().cloned().unwrap_or_default();
    let closer = bracket.map(|offset| value.start + offset).filter(|&at| {
        let tag =
            tag_at(source, at).filter(|tag| matches!(tag.role, Role::ValueEnd | Role::KeyEnd));
        tag.map(|tag| tag.span.end).or_else(|| end_tag(source, at, &key)) == Some(last)
    });
    call.note_next(Kind::MissingCloser, closer.map_or(next..next, |at| at..last));
    let own_end = if value.padding > 0 { next } else { last };
    end_value(source, call, value, closer.unwrap_or(own_end));
}

/// Ends a value that has no proper end before the end of the text, and its call.
fn end_improperly<U: Unit>(
    source: &Source<U>,
    call: &mut Call,
    setting: &Setting<'_>,
    value: &OpenValue,
) -> Ending {
    let Some(at) = value.fallback.filter(|_| !setting.was_cut) else {
        let last = source.text[value.start..].iter().rposition(|unit| unit.byte() == b'<');
        let is_markup = |&at: &usize| {
            is_cut_tag(source, at)
                || matches!(next_boundary(source, at), (found, None) if found == at)
        };
        let end = last.map(|offset| value.start + offset).filter(is_markup).unwrap_or(source.len());
        call.note_next(Kind::Truncated, end..source.len());
        end_value(source, call, value, end);
        return Ending::at(source.len());
    };
    end_without_closer(source, call, value, at);
    let is_draft = matches!(boundary_at(source, at), Some(Boundary::ReasoningEnd));
    Ending { at, doubtful_until: if is_draft { 0 } else { usize::MAX } }
}
