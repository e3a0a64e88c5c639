//! How a container stands on its lines, and when it is ordinary writing.

use super::brackets::is_in_name;
use super::candidate::{Shape, Standing, is_citation};
use crate::fix::{Fix, Grade, Kind, Span};
use crate::reading::Reading;
use crate::reply::fence::starts_line;
use crate::reply::syntax::role_at;
use crate::scan;
use crate::source::{Source, is_line_break};
use crate::tape::View;
use crate::text::Unit;
use crate::tolerant::lookahead::{Member, member_at, skip_blank, starts_quoted_member};
use crate::tolerant::quotes::Quote;

pub(super) fn is_decoration(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'`' | b'*')
}

/// The best standing that what precedes `at` allows, Markdown's emphasis aside.
pub(super) fn standing_after_lead<U: Unit>(source: &Source<U>, at: usize) -> Standing {
    let end = source.skip_back(at, is_decoration);
    match source.char_before(end).0 {
        ':' | '：' => Standing::Labelled,
        _ if starts_line(source, end) => Standing::Apart,
        _ => Standing::InSentence,
    }
}

/// The end of the words before the value at `start`, or before its fence.
pub(super) fn end_of_lead<U: Unit>(source: &Source<U>, start: usize) -> usize {
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || b"`*>".contains(&byte);
    let end = source.skip_back(start, is_gap);
    let language = source.skip_back(end, |byte| byte.is_ascii_alphanumeric());
    let is_fenced = source.byte_before(language) == b'`' && is_line_break(source.byte(end));
    if is_fenced { source.skip_back(language, is_gap) } else { end }
}

/// Whether nothing that matters follows the value on its line.
pub(super) fn ends_line<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let end = reading.span.end;
    let mut at = source.skip(end, |byte| is_decoration(byte) || b".,;".contains(&byte));
    if source.char(at).0 == '。' {
        at = source.char(at).1;
    }
    match source.byte(at) {
        b'\n' | b'\r' | b'#' | b']' => true,
        b'/' => matches!(source.byte(at + 1), b'/' | b'*'),
        b'<' => role_at(source, at).is_some(),
        // A row of values, or a stray bracket.
        b'{' | b'[' | b'}' => !is_citation(reading) || role_at(source, at).is_some(),
        _ => {
            source.is_end(at)
                || source.text[end..at].iter().filter(|unit| unit.byte() == b'`').count() >= 3
        }
    }
}

/// Whether a list outside a fence is likely a remark, even on a line of its own: words in brackets,
/// or a citation just after a fence.
pub(super) fn is_remark<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let follows_fence = || {
        let lead = source.skip_back(reading.span.start, |byte| byte.is_ascii_whitespace());
        lead > 2 && source.starts_with(lead - 3, b"```")
    };
    reading.kinds().contains(Kind::BareValue) && !Shape::of(reading).is_record()
        || is_citation(reading) && follows_fence()
}

/// What a container is that may be no value at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Writing {
    /// It is meant as data.
    Data,
    /// It reads as a value, but prose writes the like: an interval, `{}`, braces with bare words.
    Aside,
    /// A phrase in brackets, an index, a link, a checkbox or a bracket that was never closed.
    Noise,
}

/// `wants_scalars` says that the schema asks for a list of scalars, and `wants_array` for any list.
pub(super) fn writing<U: Unit>(
    source: &Source<U>,
    reading: &Reading,
    standing: Standing,
    wants_scalars: bool,
    wants_array: bool,
) -> Writing {
    let (kinds, shape, span) = (reading.kinds(), Shape::of(reading), &reading.span);
    let (is_cut, is_damaged) = (kinds.contains(Kind::Truncated), kinds.grade() >= Grade::Guessed);
    let in_sentence = standing == Standing::InSentence;
    let has_words = [Kind::BareValue, Kind::StrayText, Kind::WrongBracket]
        .into_iter()
        .any(|kind| kinds.contains(kind));
    let touches_word = is_in_name(source.byte_before(span.start));
    let opens_key =
        || !in_sentence && b"\"'".contains(&source.byte(source.skip_whitespace(span.start + 1)));
    let count = match reading.tape.root().view() {
        View::Array(items) => items.len(),
        _ => 0,
    };
    let is_phrase = count == 1 && kinds.contains(Kind::BareValue)
        || count == 0 && kinds.contains(Kind::Placeholder);
    let is_wiki_link = reading.tape.len() == 3 && source.starts_with(span.start, b"[[");
    let is_guessed = (kinds - Kind::Truncated.into()).grade() >= Grade::Guessed;
    // As a sentence of its own, or as the end of one, if that is what was asked for.
    let is_stated = || {
        let lead = source.skip_back(span.start, is_decoration);
        let follows_sentence = match source.char_before(lead).0 {
            '.' | '!' | '?' => lead < span.start,
            char => matches!(char, '。' | '！'),
        };
        (follows_sentence
            || wants_array
                && shape == Shape::EmptyList
                && source.byte_before(lead).is_ascii_alphabetic())
            && !is_damaged
            && !is_in_name(source.byte_before(span.start))
            && ends_line(source, reading)
    };
    match shape {
        _ if is_damaged && leaves_inline_code(source, span) => Writing::Noise,
        Shape::EmptyObject if !is_cut && in_sentence && kinds.contains(Kind::Comment) => {
            Writing::Noise
        }
        Shape::EmptyObject if !is_cut && is_damaged && !opens_key() => Writing::Noise,
        Shape::EmptyObject if !is_cut && in_sentence && touches_word => Writing::Noise,
        Shape::EmptyObject if !is_cut && in_sentence && !is_stated() => Writing::Aside,
        // Prose writes `{x: x > 0}`, and sets and formulas that touch a word or a command.
        _ if shape.is_object()
            && in_sentence
            && has_bare_first_key(source, reading)
            && (is_guessed
                || touches_word
                || shape.is_empty() && is_cut
                || !has_named_first_key(source, reading))
            && (is_cut || !shape.is_empty()) =>
        {
            Writing::Aside
        }
        _ if shape.is_object() && is_damaged && runs_off(source, reading) => Writing::Noise,
        Shape::Rows if has_words && (is_wiki_link || runs_off(source, reading)) => Writing::Noise,
        _ if shape.is_record() => Writing::Data,
        _ if is_phrase => Writing::Noise,
        _ if !in_sentence => Writing::Data,
        _ if has_words || is_reference(source, reading) => Writing::Noise,
        Shape::EmptyList if !is_cut && span.len() > 2 => Writing::Noise,
        Shape::EmptyList | Shape::Words | Shape::Numbers if is_stated() => Writing::Data,
        Shape::EmptyList if !is_cut => Writing::Aside,
        _ if wants_scalars && kinds.grade() != Grade::Guessed => Writing::Data,
        _ => Writing::Aside,
    }
}

/// The end of the half-open interval at `start`, such as `[0, 1)`.
pub(super) fn interval_end<U: Unit>(source: &Source<U>, start: usize) -> Option<usize> {
    let bound =
        |at| source.skip(at, |byte| byte.is_ascii_alphanumeric() || b" .-+".contains(&byte));
    let comma = Some(bound(start + 1)).filter(|&at| source.byte(at) == b',')?;
    let end = bound(comma + 1);
    (source.byte(start) == b'[' && source.byte(end) == b')').then_some(end + 1)
}

/// Whether prose has left a bracket open: it stands in a line of text, starts no record and is never
/// closed, and only a guess leads from it to a fence or a bracket that starts a later line.
pub(super) fn is_left_open<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let span = &reading.span;
    let is_unclosed = |fix: &Fix| {
        fix.kind == Kind::Truncated
            || fix.kind == Kind::MissingBracket && fix.node() == 0 && fix.span().start == span.end
    };
    if !reading.fixes.iter().any(is_unclosed) {
        return false;
    }
    let first = source.skip(span.start, |byte| b"[{ ".contains(&byte));
    let line_end = source.find(span.start, [b'\n']);
    if starts_line(source, span.start)
        || is_line_break(source.byte(first))
        || starts_quoted_member(source, first)
    {
        return false;
    }
    let (mut at, mut fresh) = (line_end, None);
    while fresh.is_none() && at <= span.end && !source.is_end(at) {
        let lead = source.skip_back(at, |byte| byte.is_ascii_whitespace());
        let next = source.skip_whitespace(at);
        let is_fresh =
            b"{[`".contains(&source.byte(next)) && !b",[{".contains(&source.byte_before(lead));
        (fresh, at) = (is_fresh.then_some(next), source.find(next, [b'\n']));
    }
    let is_guess = |fix: &&Fix| match fix.kind {
        Kind::BareKey => source.text[fix.span()].iter().any(|unit| unit.byte() == b' '),
        kind => kind.grade() == Some(Grade::Guessed),
    };
    fresh.is_some_and(|fresh| {
        reading.fixes.iter().filter(is_guess).any(|fix| fix.span().start < fresh)
    })
}

/// Whether a bracket in mid-sentence, which did not start like a record, has swallowed more lines.
fn runs_off<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let start = reading.span.start;
    let first = skip_blank(source, start + 1);
    let starts_like_record = match source.byte(start) {
        b'[' => matches!(source.byte(first), b'{' | b'[' | b'('),
        b'{' => source.byte(first) == b'{' || member_at(source, first).is_some(),
        _ => true,
    };
    !starts_like_record
        && standing_after_lead(source, start) == Standing::InSentence
        && source.byte_before(start) != b'>'
        && !source.has_line_break(start, first)
        && source.has_line_break(start, source.skip_whitespace(reading.span.end))
}

/// Whether a value starts in backticks that close on its first line, and yet goes on below.
fn leaves_inline_code<U: Unit>(source: &Source<U>, value: &Span) -> bool {
    source.byte_before(value.start) == b'`' && source.byte_before(value.start - 1) == b' ' && {
        let text = &source.text[..value.end];
        let sign = scan::find_any(text, value.start, *b"`\n");
        source.byte(sign) == b'`' && scan::find_any(text, sign, [b'\n']) < value.end
    }
}

/// Whether a list of scalars in mid-sentence is an index, a link's text or a numbered source.
fn is_reference<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let (before, after) = (source.byte_before(reading.span.start), source.byte(reading.span.end));
    let is_source = || before == b'.' || after == b'[' || starts_line(source, reading.span.start);
    is_in_name(before)
        || matches!(before, b')' | b']' | b'\\')
        || after == b'('
        || is_citation(reading) && is_source()
}

fn has_named_first_key<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    !source.byte(skip_blank(source, reading.span.start + 1)).is_ascii_digit()
}

fn has_bare_first_key<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let first = skip_blank(source, source.skip(reading.span.start, |byte| byte == b'{'));
    let lacks_only_its_opening_quote = || {
        matches!(member_at(source, first), Some(Member::Loose(after))
            if source.byte_before(source.char_before(after).1) == b'"')
    };
    Quote::opening(source, first).is_none()
        && !source.is_end(first)
        && !lacks_only_its_opening_quote()
}

/// In a block quote, the marks between a value's lines belong to the quote and are no stray text.
pub(super) fn name_quote_marks<U: Unit>(source: &Source<U>, reading: &mut Reading) {
    if reading.kinds().contains(Kind::StrayText) && is_quoted(source, reading) {
        for fix in reading.fixes.iter_mut().filter(|fix| fix.kind == Kind::StrayText) {
            if fix.span().len() == 1 && source.byte(fix.span().start) == b'>' {
                fix.kind = Kind::BlockQuote;
            }
        }
    }
}

/// Whether the value starts a line of a block quote.
pub(super) fn is_quoted<U: Unit>(source: &Source<U>, reading: &Reading) -> bool {
    let margin = source.skip_back(reading.span.start, is_decoration);
    source.byte_before(margin) == b'>' && starts_line(source, margin)
}
