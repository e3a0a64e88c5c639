//! What a value shows of damage, or is suspect for, once it has been read.

mod marks;
mod markup;
mod numbers;
mod wary;

pub(crate) use marks::has_marks;
pub(crate) use wary::Wary;

use foldhash::{HashMap, HashSet};

use crate::extract::{amid_prose, is_skeleton};
use crate::fix::{Fix, Kind, Kinds};
use crate::keys::OpenKeys;
use crate::memory::{Buffer, OutOfMemory};
use crate::reading::Reading;
use crate::scan;
use crate::schema::canonical;
use crate::source::Source;
use crate::tape::{Members, NodeId, Value, View};
use crate::text::{Run, Unit, has_surrogate};
use crate::tolerant::{ESCAPE, stands_for_items, suspicious_escape};

/// The warnings about a reading of `text`, but for those that depend on a schema.
pub(crate) fn find<U: Unit>(text: &[U], reading: &Reading) -> Buffer<Fix> {
    let source = Source::new(text, true);
    let mut warnings = Buffer::from_iter(amid_prose(text, reading));
    if is_skeleton(reading) {
        warnings.push(Fix::new(Kind::Elision, reading.span.clone(), 0));
    }
    let mut decoded = HashSet::default();
    for &fix in &reading.fixes {
        let kind = match fix.kind {
            Kind::Placeholder => Kind::Elision,
            Kind::Comment | Kind::AmbiguousComment if stands_for_items(&source, fix.span()) => {
                Kind::Elision
            }
            Kind::ControlCharacter if text[fix.span()].iter().any(|it| it.byte() == ESCAPE) => {
                Kind::TerminalCode
            }
            kind => {
                decoded.extend(KEEP_BACKSLASHES.contains(kind).then(|| fix.node()));
                continue;
            }
        };
        warnings.push(Fix::new(kind, fix.span(), fix.node()));
    }
    // One look at all the strings together spares most values a look at each.
    let contents = reading.tape.bytes();
    let (is_wide, has_angle) = (!contents.is_ascii(), memchr::memchr(b'<', contents).is_some());
    let own_text = &text[..reading.span.end];
    let has_escape = scan::find_any(own_text, reading.span.start, [b'\\']) < own_text.len();
    for (node, span) in reading.node_spans.iter().enumerate() {
        let mut warn = |kind, span| warnings.push(Fix::new(kind, span, node));
        match reading.tape.value(node).view() {
            View::Float(value) if !value.is_finite() => warn(Kind::NonFiniteNumber, span.clone()),
            View::Int(_) => {
                if let Some(number) = numbers::split_number(&source, span.end) {
                    warn(Kind::SplitNumber, number);
                }
            }
            View::String(content) => {
                if is_wide && has_surrogate(content) {
                    warn(Kind::LoneSurrogate, span.clone());
                }
                let written = &text[span.clone()];
                if has_angle && markup::has_swallowed_markup(content) && !is_raw(written, content) {
                    warn(Kind::SwallowedMarkup, span.clone());
                }
                if has_escape
                    && !decoded.contains(&node)
                    && let Some(at) = suspicious_escape(written)
                    && !is_raw(written, content)
                {
                    warn(Kind::SuspiciousEscape, span.start + at.start..span.start + at.end);
                }
            }
            View::Object(members) if may_repeat_key(members.clone()) => {
                let repeats = repeated_keys(members).into_iter();
                let spans = &reading.node_spans;
                warnings.extend(repeats.map(|(kind, key)| Fix::new(kind, spans[key].clone(), key)));
            }
            _ => {}
        }
    }
    warnings
}

/// The fixes of strings whose backslashes the reader has decided about.
const KEEP_BACKSLASHES: Kinds =
    Kinds::of(&[Kind::Latex, Kind::InvalidEscape, Kind::AmbiguousEscape, Kind::EscapedQuotes]);

/// Whether a string is its text as written, as a call's raw argument is.
fn is_raw<U: Unit>(written: &[U], content: &[u8]) -> bool {
    let mut bytes = Vec::new();
    scan::push_utf8(&mut bytes, written);
    bytes == content
}

fn may_repeat_key(members: Members<'_>) -> bool {
    let (mut keys, count) = (OpenKeys::default(), members.len());
    members.for_each(|(key, _)| keys.push(Run::whole(key), key.is_ascii()));
    keys.pop_has_repeat(count)
}

/// Each key that came before, by whether its value then was another.
fn repeated_keys(members: Members<'_>) -> Buffer<(Kind, NodeId)> {
    let mut latest = HashMap::default();
    if latest.try_reserve(members.len()).is_err() {
        OutOfMemory.unwind();
    }
    let repeat = |(key, value)| {
        let earlier: Value<'_> = latest.insert(key, value)?;
        let is_same = earlier.end() - earlier.id() == value.end() - value.id()
            && canonical(earlier) == canonical(value);
        Some((if is_same { Kind::RepeatedMember } else { Kind::DuplicateKey }, value.id() - 1))
    };
    members.filter_map(repeat).collect()
}
