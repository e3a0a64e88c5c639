//! Arguments as an expression: `(key='value')` as in Python, or `{key:<|"|>value<|"|>}`.
//!
//! Nothing is evaluated, and whatever is no literal breaks the call.

use smallvec::SmallVec;

use super::draft::{Draft, Ending, Scene};
use super::python_string;
use super::raw;
use crate::fix::{Kind, Span};
use crate::reply::divider::find;
use crate::reply::marker::{Marker, Role};
use crate::source::Source;
use crate::strict;
use crate::tape::Container;
use crate::text::Unit;

/// Whether the parenthesis at `at` starts as a call's does: with `key=`, or with its end.
pub(super) fn has_keywords<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let first = source.skip_whitespace(at + 1);
    let end = source.skip_spaces(source.skip(first, is_in_key));
    source.byte(first) == b')'
        || end > first && source.byte(end) == b'=' && source.byte(end + 1) != b'='
}

fn is_in_key(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte > 127 || b"_-.$@\\".contains(&byte)
}

/// Reads the arguments from the bracket at `start` on.
pub(super) fn read<U: Unit>(scene: &Scene<U>, draft: &mut Draft, start: usize) -> Ending {
    let source = scene.source;
    draft.bracket = Some(start);
    let closer_of = |opener: u8| if opener == b'(' { b')' } else { opener + 2 };
    // The closer of each open container, and whether it has keys.
    let mut open = SmallVec::<[(u8, bool); 8]>::from_elem((closer_of(source.byte(start)), true), 1);
    let (mut at, mut is_separated) = (draft.open(Container::Object, start)? + 1, true);
    while let Some(&(closer, has_keys)) = open.last() {
        at = source.skip_whitespace(at);
        if source.byte(at) == closer {
            if closer == b')' && !has_keys && draft.count() == 1 && !is_separated {
                draft.call.note(Kind::Parentheses, at..at + 1);
            }
            open.pop();
            at += 1;
            draft.close(at);
        } else {
            if !is_separated {
                return Err(at);
            }
            if has_keys {
                at = key(scene, draft, at, closer)?;
            }
            let sign = source.byte(at);
            if b"{[(".contains(&sign) && scene.marker_at(at).is_none_or(|it| it.role != Role::Quote)
            {
                at = draft
                    .open(if sign == b'{' { Container::Object } else { Container::Array }, at)?
                    + 1;
                open.push((closer_of(sign), sign == b'{'));
                is_separated = true;
                continue;
            }
            at = scalar(scene, draft, at)?;
        }
        if !open.is_empty() {
            at = source.skip_whitespace(at);
            is_separated = source.byte(at) == b',';
            at += usize::from(is_separated);
            if scene.is_certain() {
                draft.show(false);
            }
        }
    }
    Ok(at)
}

/// Reads a key and the sign after it, and gives the start of the value.
fn key<U: Unit>(scene: &Scene<U>, draft: &mut Draft, at: usize, closer: u8) -> Ending {
    let source = scene.source;
    let (key, span, end) = match (quote_at(scene, at), source.byte(at)) {
        (Some(quote), _) => {
            let (content, closer) = raw_string(scene, &quote);
            (scene.utf8(content.clone()), content, closer.ok_or(at)?.span.end)
        }
        (_, b'"' | b'\'') => {
            let string = python_string::read(source, at);
            let end = string.end.filter(|_| string.guess.is_none()).ok_or(at)?;
            (string.content, at..end, end)
        }
        _ => {
            let end = source.skip(at, |byte| is_in_key(byte) || closer == b'}' && byte == b' ');
            let span = at..raw::before_padding(source, at..end);
            (scene.utf8(span.clone()), span, end)
        }
    };
    let sign = source.skip_whitespace(end);
    let is_keyword = source.byte(sign) == b'=' || closer == b'}' && source.byte(sign) == b':';
    if !is_keyword || end == at {
        if closer == b')' && !source.is_end(sign) {
            draft.call.note(Kind::PositionalArgument, at..sign);
        }
        return Err(sign);
    }
    draft.push_key(&key, span);
    Ok(source.skip_whitespace(sign + 1))
}

fn quote_at<U: Unit>(scene: &Scene<U>, at: usize) -> Option<Marker> {
    scene.marker_at(at).filter(|marker| marker.role == Role::Quote)
}

/// The content of the string that `quote` opens, and its closer. It has none if a call opens in it,
/// since the next quote is then that call's.
fn raw_string<U: Unit>(scene: &Scene<U>, quote: &Marker) -> (Span, Option<Marker>) {
    let (source, start) = (scene.source, quote.span.end);
    let (mut at, mut depth) = (start, 0usize);
    loop {
        at = find(source, at, *b"<", scene.formats.own_markers());
        let marker = scene.marker_at(at).filter(|_| scene.is_certain());
        match marker.as_ref().map(|marker| (marker, marker.role)) {
            Some((closer, Role::Quote)) if closer.family == quote.family => {
                let is_inner = depth > 0 && b":=[,".contains(&source.byte_before(at));
                return (start..at, marker.filter(|_| !is_inner));
            }
            Some((marker, _)) if scene.is_doubted && scene.is_boundary(marker) => {
                return (start..at, None);
            }
            Some((_, Role::Wrapper)) => depth += 1,
            Some((_, Role::WrapperEnd)) => depth = depth.saturating_sub(1),
            _ if source.is_end(at) || !scene.is_certain() => return (start..at, None),
            _ => {}
        }
        at = source.char(at).1;
    }
}

fn scalar<U: Unit>(scene: &Scene<U>, draft: &mut Draft, at: usize) -> Ending {
    let source = scene.source;
    let quote = quote_at(scene, at);
    let is_showable = scene.is_certain();
    let (content, end) = match (quote, source.byte(at)) {
        (Some(quote), _) => {
            draft.take(&quote);
            let (content, closer) = raw_string(scene, &quote);
            if closer.is_none() && !source.ended {
                draft.tail = Some(super::draft::Tail::Raw(content.end));
            }
            draft.begin_value(content.clone());
            (scene.utf8(content), closer.map(|closer| closer.span.end))
        }
        (_, b'"' | b'\'') => {
            let string = python_string::read(source, at);
            let span = at..string.end.unwrap_or(source.len());
            string.guess.into_iter().for_each(|kind| draft.note_next(kind, span.clone()));
            draft.begin_value(span);
            (string.content, string.end)
        }
        _ => return literal(scene, draft, at),
    };
    draft.call.reading.tape.push_string(&content);
    if is_showable {
        draft.show(true);
    }
    end.ok_or(at)
}

fn literal<U: Unit>(scene: &Scene<U>, draft: &mut Draft, at: usize) -> Ending {
    let end = scene.source.skip(at, |byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
    let mut word = scene.utf8(at..end);
    let mut is_variant = false;
    match &*word {
        _ if scene.source.is_end(end) => return Err(end),
        b"True" | b"False" => word.make_ascii_lowercase(),
        b"None" => word = b"null".into(),
        // The forms of a number that JSON lacks: `+1`, `.5`, `5.` and `1_000`.
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => {
            let written = word.clone();
            word.retain(|&byte| byte != b'_');
            word.drain(..usize::from(word[0] == b'+'));
            if let Some(point) = word.iter().position(|&byte| byte == b'.') {
                let is_digit = |at: usize| word.get(at).is_some_and(u8::is_ascii_digit);
                match (is_digit(point.wrapping_sub(1)), is_digit(point + 1)) {
                    (false, true) => word.insert(point, b'0'),
                    (true, false) => word.insert(point + 1, b'0'),
                    _ => {}
                }
            }
            is_variant = word != written;
        }
        _ => {}
    }
    strict::parse(&word, &mut crate::sink::Discard).or(Err(at))?;
    if is_variant {
        draft.note_next(Kind::NumberFormat, at..end);
    }
    draft.begin_value(at..end);
    strict::parse(&word, &mut draft.call.reading.tape).or(Err(at))?;
    Ok(end)
}
