//! Markers by their shape: `<name>`, `<|name|>`, `[|name|]` and `<|open|>name<|sep|>`, with any
//! vendor's prefix, suffix or namespace.

use smallvec::SmallVec;

use super::marker::{Declared, Marker, Role};
use super::table::{ANSWER_WORDS, OUTCOME_WORDS, PREFIXED, RESERVED_WORDS, Row, Shapes, row_named};
use crate::fix::Span;
use crate::source::Source;
use crate::text::Unit;

/// No marker has a name with more characters.
const LONGEST_NAME: usize = 64;
/// No vendor puts more words before or after a tag's own.
const MOST_AFFIXES: usize = 2;

/// A tag's name, in the form that the table has.
#[derive(Default)]
struct Name {
    letters: SmallVec<[u8; LONGEST_NAME]>,
    /// The end of each word in `letters`, and whether a namespace ends there.
    words: SmallVec<[(u8, bool); 8]>,
    closes: bool,
    has_bar: bool,
    end: usize,
}

impl Name {
    fn at<U: Unit>(source: &Source<U>, start: usize) -> Self {
        let mut name = Self { end: start, ..Self::default() };
        let mut previous = b'|';
        for _ in 0..LONGEST_NAME {
            let (sign, next) = match source.byte(name.end) {
                ascii @ ..128 => (ascii, name.end + 1),
                _ => match source.char(name.end) {
                    ('｜', next) => (b'|', next),
                    ('▁', next) => (b'_', next),
                    _ => break,
                },
            };
            match sign {
                _ if sign.is_ascii_alphanumeric() => name.letters.push(sign.to_ascii_lowercase()),
                b'_' | b'-' | b'\\' | b':' | b'|' => name.end_word(matches!(sign, b':' | b'|')),
                b'/' if previous == b'|' && name.letters.is_empty() => name.closes = true,
                b' ' if previous == b'|' && !name.letters.is_empty() => {}
                _ => break,
            }
            (previous, name.end, name.has_bar) = (sign, next, name.has_bar || sign == b'|');
        }
        name.end_word(true);
        // `<|tool_call>` opens what `<tool_call|>` closes.
        name.closes |= previous == b'|' && source.byte(start).is_ascii_alphabetic();
        name
    }

    fn end_word(&mut self, ends_namespace: bool) {
        let start = self.words.last().map_or(0, |&(end, _)| end.into());
        match &self.letters[start..] {
            [] => {}
            b"begin" | b"start" | b"prefix" => self.letters.truncate(start),
            b"end" | b"suffix" => (self.closes, _) = (true, self.letters.truncate(start)),
            _ => self.words.push((self.letters.len() as u8, false)),
        }
        self.words.last_mut().into_iter().for_each(|word| word.1 |= ends_namespace);
    }

    /// The row for one of its parts, or else for one without a vendor's words. `is_naming` says
    /// that the tag goes on to name a tool or a key.
    fn row(&self, is_naming: bool) -> Option<Row> {
        if self.words.is_empty() {
            return row_named(b"").filter(|_| self.has_bar);
        }
        let (mut start, mut affixed) = (0, None);
        for words in self.words.split_inclusive(|&(_, ends_namespace)| ends_namespace) {
            let end = usize::from(words[words.len() - 1].0);
            let row = row_named(&self.letters[start..end]);
            if let Some(row) = row.filter(|row| self.has_bar || row.3 != Shapes::Tokens) {
                return Some(row);
            }
            if words.len() > 1 && affixed.is_none() {
                let seams = || words[..words.len() - 1].iter().map(|word| usize::from(word.0));
                let firsts = [start].into_iter().chain(seams().take(MOST_AFFIXES));
                affixed = firsts.into_iter().find_map(|first| {
                    let lasts = [end].into_iter().chain(seams().rev().take(MOST_AFFIXES));
                    let mut lasts = lasts.filter(|&last| last > first);
                    lasts.find_map(|last| self.row_between([start, first, last, end], is_naming))
                });
            }
            start = end;
        }
        affixed
    }

    /// The row for the letters between a prefix and a suffix, if it takes those.
    fn row_between(&self, [start, first, last, end]: [usize; 4], is_naming: bool) -> Option<Row> {
        let [prefix, name, suffix] =
            [start..first, first..last, last..end].map(|span| &self.letters[span]);
        let is_among = |list: &str, word: &[u8]| list.split(' ').any(|it| it.as_bytes() == word);
        let row @ Row(family, opening, closing, shapes) = row_named(name)?;
        if shapes == Shapes::Affixed {
            let is_other = opening == Role::Reasoning && (is_answer(prefix) || is_answer(suffix));
            return (!is_other && !is_among(OUTCOME_WORDS, suffix)).then_some(row);
        }
        let is_telling = self.has_bar || opening.is_of_call() && (is_naming || self.closes);
        (is_telling && suffix.is_empty() && is_among(PREFIXED, name)).then_some(Row(
            family,
            opening,
            closing,
            Shapes::Weak,
        ))
    }

    fn is_reserved(&self) -> bool {
        let digits = self.letters.iter().rev().take_while(|it| it.is_ascii_digit()).count();
        let word = &self.letters[..self.letters.len() - digits];
        digits > 0 && RESERVED_WORDS.iter().any(|known| known.as_bytes() == word)
    }
}

fn is_answer(letters: &[u8]) -> bool {
    ANSWER_WORDS.iter().any(|word| letters.windows(word.len()).any(|it| it == word.as_bytes()))
}

/// The marker that the `<` or `[` at `at` starts.
pub(super) fn tag_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    let is_square = source.byte(at) == b'[';
    let mut name = Name::at(source, at + 1);
    let is_element = name.has_bar && matches!(&*name.letters, b"open" | b"close");
    if is_element && source.byte(name.end) == b'>' {
        let inner = Name::at(source, source.skip_spaces(name.end + 1));
        name = Name { closes: &*name.letters == b"close", has_bar: true, ..inner };
    }
    let is_token = name.has_bar || name.is_reserved();
    if is_square && !(name.has_bar && source.byte(name.end) == b']') || name.end == at + 1 {
        return None;
    }
    let is_naming = name.words.len() > 1
        && (source.byte(name.end) == b'=' || source.starts_with(name.end, b" name="));
    let Row(family, opening, closing, shapes) = match name.row(is_naming) {
        Some(row) => row,
        None if is_token && !name.letters.is_empty() => {
            Row("", Role::Unknown, Role::Unknown, Shapes::Any)
        }
        None if is_answer(&name.letters) => Row("", Role::Answer, Role::AnswerEnd, Shapes::Any),
        None => return None,
    };
    let is_weak = shapes == Shapes::Weak && !is_token && source.byte(name.end) != b'=';
    let role = if name.closes { closing } else { opening };
    let mut marker = Marker { role, family, is_token, is_weak, ..Marker::default() };
    let end = match source.byte(name.end) {
        b']' if is_square => name.end + 1,
        b'=' if role.is_of_call() => name_after_sign(source, name.end + 1, &mut marker),
        _ => attributes(source, name.end, is_element, &mut marker),
    };
    marker.span = at..end;
    let may_be_unfinished = role.is_of_call()
        && !is_weak
        && matches!(source.byte(end), b'\n' | b'\r' | b'{' | b'[' | b'<' | 0);
    (!marker.is_unfinished || may_be_unfinished).then_some(marker)
}

/// Reads the rest of `<function=name>`.
fn name_after_sign<U: Unit>(source: &Source<U>, start: usize, marker: &mut Marker) -> usize {
    let is_function = marker.role == Role::Function;
    let goes_on = |byte| !(b"<>\r\n".contains(&byte) || is_function && b"{[".contains(&byte));
    let end = source.skip(start, goes_on);
    let is_around = |byte| b"\"' ".contains(&byte);
    let first = source.skip(start, is_around).min(end);
    marker.name = first..source.skip_back(end, is_around).max(first);
    marker.is_unfinished = source.byte(end) != b'>';
    end + usize::from(!marker.is_unfinished)
}

/// Reads the attributes at `at`, and gives the end of their tag.
fn attributes<U: Unit>(
    source: &Source<U>,
    mut at: usize,
    is_element: bool,
    marker: &mut Marker,
) -> usize {
    while source.byte(at) == b' ' {
        let start = source.skip_spaces(at);
        at = source.skip(start, |byte| byte.is_ascii_alphanumeric() || b"_-:".contains(&byte));
        if source.byte(at) != b'=' {
            continue;
        }
        let is =
            |word: &str| at - start == word.len() && source.starts_with(start, word.as_bytes());
        let (value, end) = attribute_value(source, at + 1);
        let says = |word: &str| source.starts_with(value.start, word.as_bytes());
        if is("string") || is("type") {
            let is_string = says("true") || says("str");
            marker.declared = if is_string { Declared::String } else { Declared::NotString };
        } else if is("name") || is("tool") || is("key") {
            marker.name = value;
        }
        at = end;
    }
    marker.closes_itself = source.starts_with(at, b"/>");
    let last: &[u8] = match (is_element, marker.closes_itself) {
        (true, _) => b"<|sep|>",
        (_, true) => b"/>",
        _ => b">",
    };
    marker.is_unfinished = !source.starts_with(at, last);
    if marker.is_unfinished { at } else { at + last.len() }
}

/// The content of the value at `at`, and the offset after it.
fn attribute_value<U: Unit>(source: &Source<U>, at: usize) -> (Span, usize) {
    let (closer, start) = match source.char(at) {
        (quote @ ('"' | '\''), next) => (quote, next),
        ('“', next) => ('”', next),
        _ => {
            let end = source.skip(at, |byte| !b" <>\r\n".contains(&byte));
            return (at..end, end);
        }
    };
    let mut end = start;
    loop {
        match source.char(end) {
            (found, next) if found == closer => return (start..end, next),
            ('<' | '>' | '\r' | '\n' | '\0', _) => return (start..end, end),
            (_, next) => end = next,
        }
    }
}
