//! Valid escapes that look like a backslash left unescaped: in LaTeX, a path or a pattern.

use super::backslashes::starts_path;
use super::latex::{doubtful_command, is_lookalike, may_be_command};
use crate::fix::Span;
use crate::scan;
use crate::source::Source;
use crate::text::Unit;

/// For how many characters a path is followed.
const LONGEST_PATH: usize = 260;

/// False only if the backslash at `at` is no [`suspicious_escape`], nor read as a command.
#[inline]
pub(crate) fn may_be_backslash<U: Unit>(text: &[U], at: usize) -> bool {
    is_lookalike(text, at) && (may_be_command(text, at) || is_eaten(&Source::new(text, true), at))
}

/// The first such escape in the text of a string.
pub(crate) fn suspicious_escape<U: Unit>(string: &[U]) -> Option<Span> {
    let (source, mut eaten, mut has_command) = (Source::new(string, true), None, false);
    scan::any_mark(string, |at| {
        if is_lookalike(string, at) {
            has_command = has_command || may_be_command(string, at);
            eaten = is_eaten(&source, at).then_some(at);
        }
        eaten.is_some().into()
    });
    let content = || &string[1..string.len() - 1];
    let command = || has_command.then(|| doubtful_command(content()))?.map(|at| at + 1);
    eaten.or_else(command).map(|at| at..at + 2)
}

fn is_eaten<U: Unit>(source: &Source<U>, at: usize) -> bool {
    starts_path(source, at) || is_in_relative_path(source, at) || is_word_boundary(source, at)
}

/// Whether the escape at `at` parts the names in a word like `src\tests\run.py` or `.\tools`.
fn is_in_relative_path<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let (before, letter) = (source.byte_before(at), source.byte(at + 1));
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.%~".contains(&byte);
    if !is_name(before) || !source.byte(at + 2).is_ascii_lowercase() {
        return false;
    }
    let is_in_word = |at: usize| match source.byte(at) {
        b'\\' => source.byte(at + 1) != b'"',
        b':' => source.byte(at + 1) == b'\\',
        byte => is_name(byte),
    };
    let is_quote = |at: usize| matches!(source.byte(at), b'"' | b'\'');
    let word = || {
        let end = (at..at + LONGEST_PATH).find(|&at| !is_in_word(at));
        let end = end.filter(|&end| is_quote(end) || source.byte(end) == b' ' && letter != b'n')?;
        Some((0..at).rev().take(LONGEST_PATH).find(|&at| !is_in_word(at))? + 1..end)
    };
    let Some(word) = word() else { return false };
    let is_whole_string = is_quote(word.start - 1) && is_quote(word.end);
    let is_rooted = at - word.start <= 2
        && (word.start..at).all(|at| b".~".contains(&source.byte(at)))
        || source.byte(word.start) == b'%' && before == b'%' && at - word.start > 2;
    let ends_file = |end: usize| {
        let extension = source.skip_back(end, |byte| byte.is_ascii_lowercase());
        (1..=4).contains(&(end - extension)) && source.byte_before(extension) == b'.'
    };
    let has_separator = |span: Span| span.into_iter().any(|at| source.starts_with(at, b"\\\\"));
    let names_file = ends_file(word.end)
        && word.end > at + 6
        && source.byte(word.start) != b'\\'
        && (word.start + 1..at).any(|at| source.byte(at).is_ascii_alphabetic());
    // Only some of the backslashes were escaped.
    let is_mixed = has_separator(word.start..at) && !has_separator(at..word.end) && !ends_file(at);
    match letter {
        // In a list or a script, a line break has other lines around it.
        b'n' => {
            is_whole_string
                && (is_mixed && source.find(at + 1, *b"\\\"'") == word.end || before == b'~')
        }
        // In a table or in code, a tab has other tabs and line breaks around it.
        b't' => (is_rooted || names_file || is_mixed) && is_in_one_line(source, word),
        _ => names_file || is_in_one_line(source, word),
    }
}

/// Whether `word` is in a short string that has no other escape.
fn is_in_one_line<U: Unit>(source: &Source<U>, word: Span) -> bool {
    let is_plain = |&at: &usize| !matches!(source.byte(at), b'"' | b'\\' | b'\n');
    let start = (0..word.start).rev().take(LONGEST_PATH).find(|at| !is_plain(at));
    let end = (word.end..source.len()).take(LONGEST_PATH).find(|at| !is_plain(at));
    let is_quote = |at: usize| source.byte(at) == b'"' && source.byte_before(at) != b'\\';
    let is_word = |at: usize| b"\" ".contains(&source.byte(at));
    start.is_some_and(is_quote) && end.is_some_and(is_quote) && is_word(word.start - 1)
}

/// Whether a `\b` at `at` starts or ends a word, as in a pattern. A backspace comes after a
/// character and before the one that replaces it.
fn is_word_boundary<U: Unit>(source: &Source<U>, at: usize) -> bool {
    if source.byte(at + 1) != b'b' {
        return false;
    }
    let is_word = |from: usize| (from..from + 2).all(|at| source.byte(at).is_ascii_alphabetic());
    let (before, after) = (source.byte_before(at), source.byte(at + 2));
    let starts = b"\"'(|^/ )".contains(&before)
        && (is_word(at + 2) || b"([".contains(&after) && is_word(at + 3));
    let follows_class = at > 4 && b"+*".contains(&before) && source.starts_with(at - 4, b"\\\\");
    let ends = b"\"')|$/".contains(&after)
        && (follows_class || at > 3 && is_word(at - 3) && is_word(at - 2));
    starts || ends
}
