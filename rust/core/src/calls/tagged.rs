//! Arguments with markers around each raw value: `<parameter=key>value</parameter>`, and
//! `<arg_key>key</arg_key><arg_value>value</arg_value>`.

use super::draft::{Draft, Ending, Scene};
use super::formats::Likeness;
use super::model::{Body, Padding, Raw};
use super::raw::{self, Extent};
use crate::fix::{Kind, Span};
use crate::reply::marker::{Declared, Marker, Role};
use crate::source::Source;
use crate::tape::Container;
use crate::text::Unit;

const ENTITIES: [(&str, &str); 5] =
    [("&quot;", "\""), ("&#39;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
const CDATA: (&[u8], &[u8]) = (b"<![CDATA[", b"]]>");

/// Reads the arguments from `at` on.
pub(super) fn read<U: Unit>(scene: &Scene<U>, draft: &mut Draft, mut at: usize) -> Ending {
    draft.body = Some(Body::Tagged);
    draft.open(Container::Object, at)?;
    let (mut nearest, mut was_padded) = (None, None);
    while let Some(first) = scene.marker_after(at).filter(|marker| marker.role.opens_argument()) {
        let (key, opener) = key_and_opener(scene, draft, first)?;
        let nearest =
            *nearest.get_or_insert_with(|| scene.formats.nearest(scene.source, draft.writing()));
        at = value(scene, draft, key, &opener, nearest, &mut was_padded)?;
    }
    draft.close(at);
    Ok(at)
}

/// Reads a key, and gives where it stands and the marker that opens its value.
fn key_and_opener<U: Unit>(
    scene: &Scene<U>,
    draft: &mut Draft,
    first: Marker,
) -> Result<(Span, Marker), usize> {
    let (source, start) = (scene.source, draft.take(&first));
    if first.role == Role::Value {
        if first.name.is_empty() || first.closes_itself || first.is_unfinished {
            return Err(start);
        }
        let mut key = scene.utf8(first.name.clone());
        if key.contains(&b'&') && source.byte_before(first.name.start) == b'"' {
            let written = String::from_utf8_lossy(&key).into_owned();
            key = ENTITIES.iter().fold(written, |key, (from, to)| key.replace(from, to)).into();
        }
        draft.push_key(&key, first.name.clone());
        return Ok((first.name.clone(), first));
    }
    let text_in = |draft: &mut Draft, start: usize, role| -> Result<_, usize> {
        let (first, end) = (source.skip_whitespace(start), source.find(start, [b'<']));
        let closer = scene.marker_at(end).filter(|marker| marker.role == role).ok_or(end)?;
        Ok((first.min(end)..raw::before_padding(source, first.min(end)..end), draft.take(&closer)))
    };
    let (key, mut at) = text_in(draft, start, Role::KeyEnd)?;
    draft.push_key(&scene.utf8(key.clone()), key.clone());
    let mut declared = Declared::Nothing;
    if let Some(opener) = scene.marker_after(at).filter(|marker| marker.role == Role::Type) {
        let name;
        (name, at) = text_in(draft, opener.span.end, Role::Joint)?;
        let is_string = source.starts_with(name.start, b"str");
        declared = if is_string { Declared::String } else { Declared::NotString };
    }
    let opener = scene.marker_after(at).filter(|it| it.role == Role::Value && !it.is_unfinished);
    let opener = opener.ok_or_else(|| source.skip_whitespace(at))?;
    draft.take(&opener);
    Ok((key, Marker { declared, ..opener }))
}

/// Reads a value. `was_padded` says whether the first of the call had the format's padding.
fn value<U: Unit>(
    scene: &Scene<U>,
    draft: &mut Draft,
    key: Span,
    opener: &Marker,
    nearest: Option<Likeness<'_>>,
    was_padded: &mut Option<bool>,
) -> Ending {
    let (source, outer) = (scene.source, opener.span.end);
    let padding = nearest.map_or(&Padding::None, |nearest| &nearest.format.padding);
    let is_cdata = source.starts_with(outer, CDATA.0);
    let padded_start = match padding {
        Padding::Around(before, _) => after_padding(source, outer, before),
        Padding::Cdata if is_cdata => Some(outer + CDATA.0.len()),
        _ => None,
    };
    let start = padded_start.unwrap_or(outer);
    let is_showable = scene.is_certain();
    let cdata_end = || (start..).find(|&at| source.starts_with(at, CDATA.1) || source.is_end(at));
    let from = if is_cdata && start > outer { cdata_end().unwrap_or(start) } else { start };
    let Extent { mut end, closer, doubt } = raw::extent(scene, opener, from);
    let Some(closer) = closer else {
        if is_showable {
            // The last brackets may be the start of the section's end.
            let last = source.text[start..from].iter().rev().take(2);
            let held = last.take_while(|unit| unit.byte() == b']' && from == source.len()).count();
            let shown = if is_cdata && start > outer { from - held } else { end };
            raw::push_unfinished(scene, draft, start..shown, Raw::Text(opener.declared));
            draft.show(true);
            draft.tail = draft.tail.filter(|_| !is_cdata);
        }
        return Err(start);
    };
    let is_blank = |at: usize| start < end && source.byte(at).is_ascii_whitespace();
    let (is_first, is_told) = (was_padded.is_none(), scene.formats.is_named());
    let follows_unpadded = !*was_padded.get_or_insert(padded_start.is_some()) && !is_first;
    let is_blurred = match (padding, padded_start) {
        (Padding::Cdata, Some(_)) => std::mem::replace(&mut end, from) != from + CDATA.1.len(),
        (Padding::Around(_, after), Some(_)) => {
            end = before_suffix(source, start..end, after, source.byte(outer) == b'\r');
            follows_unpadded && !is_told
        }
        (Padding::Around(..), None) => !follows_unpadded && (is_blank(start) || is_blank(end - 1)),
        (Padding::NoneUnlessMistaken, _) => is_first && !is_told && source.byte(start) == b'\n',
        _ if is_cdata => source.byte_before(end) == b'>',
        // A tokenizer that has put spaces into the markers has put them around the value too.
        _ => {
            nearest.is_some_and(|nearest| nearest.foreign.is_some())
                && [source.byte(start), source.byte_before(end)] == *b"  "
        }
    };
    doubt.into_iter().for_each(|span| draft.note_next(Kind::AmbiguousBoundary, span));
    raw::note_remnant(scene, draft, start..end, key);
    let raw = if is_blurred { Raw::Blurred } else { Raw::Text(opener.declared) };
    draft.push_raw(source.text, start..end, raw);
    draft.show(false);
    Ok(draft.take(&closer))
}

/// The offset after `padding`, if it is at `at`. A line break may have a carriage return.
fn after_padding<U: Unit>(source: &Source<U>, at: usize, padding: &str) -> Option<usize> {
    padding.bytes().try_fold(at, |at, byte| {
        let at = at + usize::from(byte == b'\n' && source.byte(at) == b'\r');
        (source.byte(at) == byte).then_some(at + 1)
    })
}

/// The end of a value without `padding`, if it has that.
fn before_suffix<U: Unit>(source: &Source<U>, value: Span, padding: &str, is_crlf: bool) -> usize {
    let before =
        |end: usize, byte| (end > value.start && source.byte_before(end) == byte).then(|| end - 1);
    let end = padding.bytes().rev().try_fold(value.end, |end, byte| {
        let end = before(end, byte)?;
        Some(before(end, b'\r').filter(|_| is_crlf && byte == b'\n').unwrap_or(end))
    });
    end.unwrap_or(value.end)
}
