//! What is accepted but suspect.

use foldhash::HashSet;

use crate::extract::amid_prose;
use crate::fix::{Fix, Kind, Span};
use crate::memory::{self, Buffer};
use crate::reading::Reading;
use crate::reply::calls::has_swallowed_markup;
use crate::reply::fence::starts_line;
use crate::scan;
use crate::schema::{Budget, Schema};
use crate::source::Source;
use crate::tape::View;
use crate::text::Unit;
use crate::tolerant::suspicious_escape;

/// Words by which a comment stands in for content.
const ELIDING_WORDS: &[&str] = &[
    "more",
    "rest",
    "etc",
    "omitted",
    "remaining",
    "so on",
    "truncated",
    "continues",
    "continued",
    "additional",
    "other fields",
    "other items",
    "brevity",
];

/// The warnings about a reading whose nodes have their spans.
pub(crate) fn find<U: Unit>(
    text: &[U],
    reading: &Reading,
    schema: Option<&Schema>,
    budget: &mut Budget,
) -> Vec<Fix> {
    let mut warnings = Buffer::from_iter(amid_prose(text, reading));
    if !reading.tape.is_empty()
        && schema.is_some_and(|s| s.passes_as_echo(reading.tape.root(), budget))
    {
        warnings.push(Fix::new(Kind::SchemaEcho, reading.span.clone(), 0));
    }
    let keeps_backslashes =
        |fix: &&Fix| matches!(fix.kind, Kind::Latex | Kind::InvalidEscape | Kind::AmbiguousEscape);
    let decoded: HashSet<_> =
        reading.fixes.iter().filter(keeps_backslashes).map(|fix| fix.span()).collect();
    for (node, span) in reading.node_spans.iter().enumerate() {
        match reading.tape.value(node).view() {
            View::Float(value) if !value.is_finite() => {
                warnings.push(Fix::new(Kind::NonFiniteNumber, span.clone(), node));
            }
            View::String(content) => {
                if simdutf8::basic::from_utf8(content).is_err() {
                    warnings.push(Fix::new(Kind::LoneSurrogate, span.clone(), node));
                }
                if has_swallowed_markup(content) {
                    warnings.push(Fix::new(Kind::SwallowedMarkup, span.clone(), node));
                }
                let escape = (content.iter().any(|&byte| byte < b' ') && !decoded.contains(span))
                    .then(|| suspicious_escape(&text[span.clone()]));
                if let Some(at) = escape.flatten().filter(|_| !is_raw(&text[span.clone()], content))
                {
                    warnings.push(Fix::new(
                        Kind::SuspiciousEscape,
                        span.start + at.start..span.start + at.end,
                        node,
                    ));
                }
            }
            View::Object(members) if members.len() > 1 => {
                let mut seen = HashSet::default();
                let repeats = members
                    .filter(|&(key, _)| !memory::insert(&mut seen, key))
                    .map(|(_, value)| value.id() - 1);
                warnings.extend(
                    repeats.map(|key| {
                        Fix::new(Kind::DuplicateKey, reading.node_spans[key].clone(), key)
                    }),
                );
            }
            _ => {}
        }
    }
    for fix in &reading.fixes {
        let is_comment = matches!(fix.kind, Kind::Comment | Kind::AmbiguousComment);
        if fix.kind == Kind::Placeholder
            || is_comment && (elides(&text[fix.span()]) || is_last_member(text, fix.span()))
        {
            warnings.push(Fix::new(Kind::Elision, fix.span(), fix.node()));
        }
    }
    warnings.0
}

/// Whether a string is its text as written, as a call's raw argument is.
fn is_raw<U: Unit>(written: &[U], content: &[u8]) -> bool {
    let mut bytes = Vec::new();
    scan::push_utf8(&mut bytes, written);
    bytes == content
}

/// Whether a comment has the last line of its container, where it explains no member.
fn is_last_member<U: Unit>(text: &[U], comment: Span) -> bool {
    let source = Source::new(text, true);
    starts_line(&source, comment.start)
        && matches!(source.byte(source.skip_whitespace(comment.end)), b']' | b'}')
}

fn elides<U: Unit>(comment: &[U]) -> bool {
    let source = Source::new(comment, true);
    (0..comment.len()).any(|at| {
        let is_here = |word: &&str| {
            source.starts_with_any_case(at, word.as_bytes())
                && !source.byte(at + word.len()).is_ascii_alphabetic()
        };
        source.starts_with(at, b"...")
            || source.char(at).0 == '…'
            || !source.byte_before(at).is_ascii_alphabetic() && ELIDING_WORDS.iter().any(is_here)
    })
}
