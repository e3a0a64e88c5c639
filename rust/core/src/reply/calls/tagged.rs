//! Arguments that are raw text between tags. Nothing in them is escaped, so a closing tag ends a
//! value only if what follows could follow a value.

use foldhash::HashSet;

use super::boundary::{Boundary, Ending, boundary_at, is_mentioned, next_boundary};
use super::call::{Call, Raw, utf8};
use super::formats::{Formats, NESTED_PREFIX};
use super::opening::{Opening, is_cut_argument, opening_at};
use super::remnants::{
    after_broken_closer, after_element_token, is_broken_function, remnant_in_value,
};
use super::salvage::after_tool_tag;
use super::tags::{Declared, Role, TagFilter, after, intended_role, is_cut_tag, tag_at};
use super::tools::Tools;
use crate::fix::{Kind, Span};
use crate::scan;
use crate::schema::{Child, Schema};
use crate::source::{Halt, Source, is_line_break};
use crate::tape::Container;
use crate::text::Unit;

/// The closers in a row that are looked at.
const MOST_CLOSERS: usize = 4;

/// What a reader of arguments is told of the call's surroundings.
#[derive(Debug, Clone, Copy)]
pub(super) struct Setting<'s> {
    pub schema: Option<&'s Schema>,
    pub tools: &'s Tools,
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
    key: Span,
    /// Whether it is written `<key>value</key>`.
    is_element: bool,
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
    /// The latest closer that words follow.
    early_closer: Option<Span>,
    /// The first closer that was taken for content.
    first_closer: Option<Span>,
    /// Where the value ends if it has no proper end.
    fallback: Option<usize>,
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
        if after_tool_tag(source, at, "</", setting.tools).is_some() {
            source.confirm()?;
            return Ok(Some(Ending::at(self.pos)));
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
        let is_foreign =
            opening.tag.as_ref().is_some_and(|tag| !tag.formats.meets(setting.formats));
        let own_format = opening.tag.as_ref().filter(|_| is_foreign).map(|tag| tag.formats.first());
        let pads = call.format.pads_values || own_format.is_some_and(|format| format.pads_values);
        let line_break = ["\n", "\r\n"].iter().find_map(|end| after(source, opening.end, end));
        let has_late_padding = pads
            && line_break.is_none()
            && is_line_break(source.byte(source.skip_spaces(opening.end)));
        source.confirm()?;
        let start = line_break.filter(|_| pads).unwrap_or(opening.end);
        let key = &source.text[opening.key.clone()];
        self.keys.insert(utf8(key));
        call.push_key(key, opening.key.clone());
        if let Some(flaw) = opening.flaw.or(is_foreign.then_some(Kind::MarkerVariant)) {
            call.note_next(flaw, at..opening.end);
        }
        if has_late_padding {
            call.note_next(Kind::AmbiguousBoundary, start..start + 1);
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
            key: opening.key,
            is_element: opening.is_element,
            family: opening.tag.map_or(setting.formats, |tag| tag.entry.formats),
            has_example: false,
            depth: 0,
            unclosed_opener: None,
            closers: None,
            early_closer: None,
            first_closer: None,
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
        let mut filter = TagFilter::new(source, value.opener);
        filter.admit_word(source.text, value.key.start);
        let looks_at_all = setting.is_in_reasoning || value.is_element;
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
                Sighting::MisnamedCloser { end } => self.inner_closer = Some(at..end),
                Sighting::ForeignCloser { end } if !value.has_example => {
                    value.early_closer = Some(at..end);
                    value.first_closer.get_or_insert(at..end);
                    value.fallback.get_or_insert(end);
                }
                Sighting::ForeignCloser { .. } => {}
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
                Sighting::Opener { is_word: true, .. } => {}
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
                    let content = value.start..closers.map_or(at, |run| run.start);
                    if let Some(remnant) = remnant_in_value(source.text, &content, &value.key) {
                        call.note_next(Kind::AmbiguousBoundary, remnant);
                    }
                    end_value(source, call, value, content.end);
                    self.pos = end;
                    return Ok(None);
                }
                Sighting::Closer { end, follows, .. } => {
                    value.first_closer.get_or_insert(at..end);
                    value.fallback.get_or_insert(end);
                    match (value.unclosed_opener.take(), follows) {
                        (None, WhatFollows::Closer) => {
                            value.closers = Some(closers.map_or(at, |run| run.start)..end)
                        }
                        (None, _) if !is_mentioned(source, at) => {
                            (self.inner_closer, value.early_closer) =
                                (Some(at..end), Some(at..end));
                        }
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
        if let Some(end) = end_tag(source, at, &value.key) {
            if value.is_element {
                return closer(end, false);
            }
            let next = opening_at(source, source.skip_whitespace(end), setting);
            if next.is_some_and(|next| {
                next.is_element && source.text[next.key] != source.text[value.key.clone()]
            }) {
                return Sighting::MisnamedCloser { end };
            }
        }
        let Some(tag) = tag_at(source, at) else {
            let boundary = setting.is_in_reasoning.then(|| boundary_at(source, at)).flatten();
            let is_end = matches!(boundary, Some(Boundary::ReasoningEnd));
            return if is_end { Sighting::ReasoningEnd } else { Sighting::Content };
        };
        let is_foreign = !tag.entry.formats.meets(value.family);
        match tag.role {
            Role::ValueEnd
                if is_foreign
                    && pass_closers(source, source.skip_whitespace(tag.span.end)).0 > 0 =>
            {
                Sighting::ForeignCloser { end: tag.span.end }
            }
            _ if is_foreign => Sighting::Content,
            Role::ValueEnd => closer(tag.span.end, tag.is_variant),
            Role::Key | Role::Value => {
                opening_at(source, at, setting).map_or(Sighting::Content, |opening| {
                    let key = utf8(&source.text[opening.key]);
                    let is_known = match setting.schema {
                        Some(_) => setting.declares(&key),
                        None => !is_mentioned(source, at),
                    };
                    let is_new_key = is_known && !self.keys.contains(&key);
                    let is_word =
                        is_mentioned(source, at) && !is_line_break(source.byte(opening.end));
                    Sighting::Opener { end: opening.end, is_new_key, is_word }
                })
            }
            _ if tag.is_improvised() => Sighting::Content,
            role if role.opens_call() => Sighting::CallOpener,
            role if role.closes_call() => {
                let (count, next) = pass_closers(source, at);
                let is_last = match boundary_at(source, next) {
                    Some(Boundary::Tag(tag)) => {
                        // The next call may share the wrapper.
                        tag.role == Role::Function
                            || tag.role == Role::Wrapper && count >= setting.closers_due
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
    /// A closer that is named after the value's key, before a tag that is named after another.
    MisnamedCloser {
        end: usize,
    },
    /// Another format's closer of a value, before the closer of a call.
    ForeignCloser {
        end: usize,
    },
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
        /// Whether it stands as a word in a sentence.
        is_word: bool,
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
                || after_broken_closer(source, next).is_some()
                || after_element_token(source, next).is_some()
                || is_broken_function(source, next, setting.tools)
        }
        Some(Boundary::Tag(tag)) if !tag.entry.formats.meets(family) => false,
        Some(Boundary::Tag(tag)) if tag.role == Role::ValueEnd => return WhatFollows::Closer,
        Some(Boundary::Tag(tag)) => !tag.role.opens_call() || tag.formats.meets(setting.formats),
        Some(Boundary::ReasoningEnd) => setting.is_in_reasoning,
        Some(Boundary::Token) => true,
        None => {
            source.is_end(at)
                || is_cut_tag(source, at)
                || opening_at(source, at, setting).is_some()
                || after_tool_tag(source, at, "</", setting.tools).is_some()
                || after_broken_closer(source, at).is_some()
                || after_element_token(source, at).is_some()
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
    // MiniMax M3 may leave its token out of the opener alone.
    let token = end.saturating_sub(NESTED_PREFIX.len());
    if value.is_element && token >= value.start && after(source, token, NESTED_PREFIX).is_some() {
        end = token;
    }
    if value.padding > 0 {
        // A turn that is put on one line has spaces where the format's line breaks were.
        let is_space = |at: usize| source.byte_before(at) == b' ';
        if value.start < end
            && [value.opener, value.start + 1, end].into_iter().all(is_space)
            && source.byte_before(value.opener - 1) == b'>'
            && source.byte_before(value.start) == b'>'
        {
            call.note_next(Kind::AmbiguousBoundary, value.start..value.start + 1);
        }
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
    if let Some(closer) = value.early_closer.clone().filter(|closer| closer.end < next) {
        call.note_next(Kind::StrayText, closer.end..next);
        return end_value(source, call, value, closer.start);
    }
    if let Some(closer) = value.first_closer.clone().filter(|closer| closer.end == next) {
        call.note_next(Kind::MissingCloser, closer.clone());
        return end_value(source, call, value, closer.start);
    }
    let last = source.skip_back(next, |byte| byte.is_ascii_whitespace()).max(value.start);
    let bracket = source.text[value.start..last].iter().rposition(|unit| unit.byte() == b'<');
    let closer = bracket.map(|offset| value.start + offset).filter(|&at| {
        let is_closer = matches!(
            intended_role(source, at),
            Some((Role::Value | Role::ValueEnd | Role::KeyEnd, _))
        );
        let is_one_word =
            source.text[at..last].iter().all(|unit| !unit.byte().is_ascii_whitespace());
        is_closer && (is_one_word || tag_at(source, at).is_some_and(|tag| tag.span.end == last))
            || end_tag(source, at, &value.key) == Some(last)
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
