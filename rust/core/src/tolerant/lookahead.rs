//! Questions about the text ahead. None of them changes anything.

use super::Frame;
use super::comments::{comment_end, is_blockquote_mark, may_end_string, needless_escape_end};
use super::keys::bare_key_end;
use super::quotes::Quote;
use super::words::literal_at;
use crate::scan;
use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// For how many characters a key or a run of comments is followed.
const TOKEN_WINDOW: usize = 256;
/// For how many characters closing brackets are looked for.
pub(crate) const BRACKET_WINDOW: usize = 4096;

/// Passes white space, comments, needless escapes and the marks of a quotation.
pub(crate) fn skip_blank<U: Unit>(source: &Source<U>, mut at: usize) -> usize {
    let start = at;
    loop {
        at = source.skip_whitespace(at);
        if let Some(end) = needless_escape_end(source, at) {
            at = end;
        } else if is_blockquote_mark(source, at) {
            at += 1;
        } else if matches!(source.byte(at), b'/' | b'#' | b'<')
            && let limit = source.advance(start, TOKEN_WINDOW)
            && at < limit
            && let Some(end) = comment_end(source, at, limit)
        {
            at = end;
        } else {
            return at;
        }
    }
}

/// Whether a fence or a closing tag is at `at`: the JSON around it is over.
pub(super) fn is_wrapper_end<U: Unit>(source: &Source<U>, at: usize) -> bool {
    [b"```".as_slice(), b"~~~", b"</", b"<|"].iter().any(|marker| source.starts_with(at, marker))
}

/// Whether the text ends with the tag at `at`.
fn is_last_tag<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let end = source.skip(at + 2, |byte| byte.is_ascii_alphanumeric() || b"_|".contains(&byte));
    source.byte(end) == b'>' && source.is_end(source.skip_whitespace(end + 1))
}

pub(crate) fn is_ellipsis<U: Unit>(source: &Source<U>, at: usize) -> bool {
    source.starts_with(at, b"...") || source.char(at).0 == '…'
}

/// Whether a string, container, number or literal starts at `at`.
pub(crate) fn starts_value<U: Unit>(source: &Source<U>, at: usize) -> bool {
    match source.symbol(at) {
        (b'{' | b'[' | b'0'..=b'9', _) => true,
        (b'-' | b'+' | b'.', next) => {
            matches!(source.symbol(next).0, b'0'..=b'9' | b'I')
                || source.byte(next) == b'.' && source.byte(next + 1).is_ascii_digit()
        }
        _ => Quote::opening(source, at).is_some() || literal_at(source, at).is_some(),
    }
}

/// How the start of an object's member is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Member {
    /// `"key":`, with the offset after the colon.
    Quoted(usize),
    /// `key:`, `key":` or `"key:`, with the offset after the colon.
    Loose(usize),
    /// A quoted key that the text ends in or after.
    Cut,
}

/// The key and colon that start at `at`.
pub(crate) fn member_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Member> {
    let colon_at = |at: usize| match source.symbol(source.skip_spaces(at)) {
        (b':', next) => Some(next),
        _ => None,
    };
    let Some((quote, content)) = Quote::opening(source, at) else {
        let end = bare_key_end(source, at, at + TOKEN_WINDOW);
        let after_quote = end + usize::from(matches!(source.byte(end), b'"' | b'\''));
        return colon_at(after_quote).filter(|_| end > at).map(Member::Loose);
    };
    let (mut end, mut characters) = (content, 0);
    while characters < TOKEN_WINDOW && !is_line_break(source.byte(end)) {
        if source.is_end(end) {
            return Some(Member::Cut);
        }
        let (char, next) = source.char(end);
        if let Some(after) = quote.closing(source, end) {
            if source.is_end(source.skip_whitespace(after)) {
                return Some(Member::Cut);
            }
            match colon_at(after) {
                Some(after_colon) => return Some(Member::Quoted(after_colon)),
                None => break,
            }
        }
        if quote.is_mismatched_closer(char)
            && let Some(after_colon) = colon_at(next)
        {
            return Some(Member::Quoted(after_colon));
        }
        end = if char == '\\' { source.char(next).1 } else { next };
        characters += 1 + usize::from(char == '\\');
    }
    let end = bare_key_end(source, content, content + TOKEN_WINDOW);
    colon_at(end).filter(|_| end > content).map(Member::Loose)
}

/// Whether a key, a colon and the start of a proper value are at `at`.
pub(crate) fn starts_member<U: Unit>(source: &Source<U>, at: usize) -> bool {
    matches!(member_at(source, at), Some(Member::Quoted(after) | Member::Loose(after))
        if starts_value(source, source.skip_whitespace(after)))
}

pub(crate) fn starts_quoted_member<U: Unit>(source: &Source<U>, at: usize) -> bool {
    matches!(member_at(source, at), Some(Member::Quoted(_)))
}

/// How well the text after a value continues the document, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Continuity {
    /// Like more of a sentence.
    Text,
    /// Like punctuation, but with a fault of its own.
    Faulty,
    /// The text ends before it shows.
    Cut,
    Fits,
    /// With a quoted key and its colon, which strings seldom hold.
    FitsWithKey,
}

/// Judges the text at `end` as what follows a value inside `frames`.
pub(super) fn continuity<U: Unit>(
    source: &Source<U>,
    mut frames: &[Frame],
    end: usize,
) -> Continuity {
    if frames.is_empty() {
        return Continuity::Fits;
    }
    let comment = source.skip_spaces(end + usize::from(source.byte(end) == b','));
    let is_commented = source.byte(comment) == b'#' || source.starts_with(comment, b"//");
    let is_content = || {
        comment_end(source, comment, source.advance(comment, TOKEN_WINDOW))
            .is_some_and(|comment_end| may_end_string(source, end, comment..comment_end))
    };
    if is_commented && (comment == end || is_content()) {
        return Continuity::Faulty;
    }
    let (mut at, mut punctuated, mut separated) = (end, false, false);
    while let Some((top, outer)) = frames.split_last() {
        let next = skip_blank(source, at);
        if source.is_end(next) {
            return Continuity::Cut;
        }
        let on_new_line = source.has_line_break(at, next);
        let (symbol, after) = source.symbol(next);
        if symbol == top.closer {
            at = (0..top.surplus).fold(after, |at, _| at + usize::from(source.byte(at) == b'}'));
            (frames, punctuated, separated) = (outer, true, false);
        } else if !separated
            && (matches!(symbol, b',' | b';')
                || symbol == b'.' && starts_quoted_member(source, source.skip_whitespace(after)))
        {
            (at, punctuated, separated) = (after, true, true);
        } else if is_wrapper_end(source, next)
            && (on_new_line || next == end && is_last_tag(source, next))
            || separated && is_ellipsis(source, next)
        {
            return Continuity::Fits;
        } else {
            let is_set_off = separated || on_new_line;
            let fit = match member_at(source, next) {
                Some(Member::Quoted(_)) if top.is_object() => Some(Continuity::FitsWithKey),
                Some(Member::Cut) if top.is_object() && is_set_off => Some(Continuity::Cut),
                _ if top.is_object() => {
                    (is_set_off && starts_member(source, next)).then_some(Continuity::Fits)
                }
                _ => ((is_set_off || punctuated) && starts_value(source, next))
                    .then_some(Continuity::Fits),
            };
            let is_remark = symbol == b'(' && next > at;
            let lacks_comma = || !top.is_object() && next > at && starts_value(source, next);
            let is_faulty = punctuated
                || on_new_line
                || b"]}:\"'".contains(&symbol)
                || lacks_comma()
                || is_remark;
            return fit.unwrap_or(if is_faulty { Continuity::Faulty } else { Continuity::Text });
        }
    }
    if closes_again_on_line(source, at) { Continuity::Faulty } else { Continuity::Fits }
}

/// Whether the line goes on, after the root, with a quote and then a closing bracket.
pub(super) fn closes_again_on_line<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let stop = source.find(at, [b'{', b'[', b'}', b']', b'\n']);
    matches!(source.byte(stop), b'}' | b']')
        && source.text[at..stop].iter().any(|unit| matches!(unit.byte(), b'"' | b'\''))
}

/// The closing brackets ahead that nothing ahead opens.
#[derive(Debug, Default)]
pub(crate) struct Closers {
    pub(crate) found: Vec<u8>,
    /// Whether the window ended before the search did.
    pub(crate) gave_up: bool,
    /// Whether a `"key":` was passed outside all brackets.
    pub(crate) passed_key: bool,
    /// Whether a comma was.
    pub(super) passed_comma: bool,
    /// The number of units looked at.
    pub(crate) cost: usize,
}

impl Closers {
    /// Finds up to `wanted` of them within `window` characters of `start`.
    pub(crate) fn ahead<U: Unit>(
        source: &Source<U>,
        start: usize,
        wanted: usize,
        window: usize,
    ) -> Self {
        Self::until(source, start, window, |closers| closers.found.len() == wanted)
    }

    /// Finds them within `window` characters of `start`, until there is enough.
    pub(super) fn until<U: Unit>(
        source: &Source<U>,
        start: usize,
        window: usize,
        is_enough: impl Fn(&Self) -> bool,
    ) -> Self {
        let mut closers = Self::default();
        let (mut at, mut nesting, mut quote) = (start, 0_usize, None);
        let mut characters = 0;
        while !is_enough(&closers) && !source.is_end(at) {
            if characters >= window {
                closers.gave_up = true;
                break;
            }
            let ahead = &source.text[..source.len().min(at + window - characters)];
            let plain = match quote {
                Some(open) => scan::find_any_or_wide(ahead, at, [b'\\', b'\n', open]),
                None => scan::find_any_or_wide(ahead, at, *b"\\\"',{[}]`"),
            } - at;
            (at, characters) = (at + plain, characters + plain);
            if at == ahead.len() {
                continue;
            }
            match (source.byte(at), quote) {
                (b'\\', _) => (at, characters) = (at + 1, characters + 1),
                (b'\n', _) => quote = None,
                (byte, Some(open)) if byte == open => {
                    closers.passed_key |= nesting == 0 && source.byte(at + 1) == b':';
                    quote = None;
                }
                (_, Some(_)) => {}
                (byte @ (b'"' | b'\''), None)
                    if !source.byte_before(at).is_ascii_alphanumeric() =>
                {
                    quote = Some(byte);
                }
                (b',', None) => closers.passed_comma |= nesting == 0,
                (b'{' | b'[', None) => nesting += 1,
                (byte @ (b'}' | b']'), None) if nesting == 0 => closers.found.push(byte),
                (b'}' | b']', None) => nesting -= 1,
                (b'`', None) if source.starts_with(at, b"```") => break,
                _ => {}
            }
            (at, characters) = (at + 1, characters + 1);
            while U::UTF8 && at < source.len() && !source.starts_char(at) {
                at += 1;
            }
        }
        closers.cost = at - start;
        closers
    }

    /// How well they close containers that need `expected`, innermost first. More is better.
    pub(super) fn agreement(&self, expected: impl Iterator<Item = u8>) -> usize {
        let mut expected = expected.filter(|&closer| closer != b')').peekable();
        let agreed =
            self.found.iter().take_while(|&found| expected.next_if_eq(found).is_some()).count();
        let is_exact = agreed == self.found.len() && (self.gave_up || expected.peek().is_none());
        2 * agreed + usize::from(is_exact)
    }
}
