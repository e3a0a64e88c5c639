//! A reply that tries to call a tool in a way that no parser reads.

use super::draft::Scene;
use super::json::closing_quote;
use super::words::name_at;
use crate::fix::{Kind, Span};
use crate::schema::{EnvelopeKey, envelope_key};
use crate::text::Unit;

/// So many words with only spaces between them are a sentence.
const WORDS_OF_PROSE: usize = 4;
/// Where its arguments do not follow, a tool's name has no more words before it.
const LONGEST_LEAD: usize = 3;
/// A word that ends so says that a tool's name follows.
const LABELS: [&str; 5] = ["name", "tool", "function", "action", "call"];

/// The name of the tool that the reply from `start` on tries to call, if it has no prose.
pub(super) fn tool_named_at<U: Unit>(scene: &Scene<U>, start: usize) -> Option<Span> {
    let source = scene.source;
    let (mut word, mut before, mut found) = (word_after(scene, start), None::<Span>, None);
    let (mut count, mut in_a_row) = (0, 0);
    while !word.is_empty() {
        let next = word_after(scene, word.end);
        if found.is_none() && is_called(scene, before.clone(), &word, &next, count) {
            // What follows a name that opens the reply may be its arguments, in any words.
            if count == 0 {
                return Some(word);
            }
            found = Some(word.clone());
        } else if count == 0 && scene.tools.index_of(&scene.utf8(word.clone())).is_some() {
            found = Some(word.clone()).filter(|_| word.start == start);
        }
        let is_spaced =
            before.is_some_and(|it| it.end + 1 == word.start && source.byte(it.end) == b' ');
        in_a_row = if is_spaced { in_a_row + 1 } else { 1 };
        let (sign, after) = source.char(word.end);
        let ends_sentence = "。，".contains(sign)
            || ".?!".contains(sign) && source.byte(after) <= b' ' && source.byte(word.start) > b'9';
        if in_a_row == WORDS_OF_PROSE || ends_sentence {
            return None;
        }
        (before, word, count) = (Some(word), next, count + 1);
    }
    found
}

/// The next word from `at` on, or an empty one at the end. A value in quotes that is more than one
/// word is data, and is passed over.
fn word_after<U: Unit>(scene: &Scene<U>, mut at: usize) -> Span {
    let source = scene.source;
    while !source.is_end(at) {
        let (char, next) = source.char(at);
        if char.is_alphanumeric() || char == '_' {
            let name = name_at(scene, at);
            let is_tool = scene.tools.resolve(&scene.utf8(name.clone())).is_some();
            let end = name.clone().find(|&at| !is_tool && b":\\".contains(&source.byte(at)));
            return at..end.unwrap_or(name.end).max(next);
        }
        let is_value =
            || b":=(".contains(&source.byte_before(source.skip_back(at, |it| it == b' ')));
        at = match char {
            '"' | '\''
                if is_value()
                    && ![char, '\0'].contains(&source.char(name_at(scene, next).end).0) =>
            {
                let last = closing_quote(source, next, char as u8);
                source.char(last).1
            }
            _ => next,
        };
    }
    at..at
}

/// Whether `word`, which `count` words precede, stands as the name of a tool that is called.
fn is_called<U: Unit>(
    scene: &Scene<U>,
    before: Option<Span>,
    word: &Span,
    next: &Span,
    count: usize,
) -> bool {
    let (source, name) = (scene.source, scene.utf8(word.clone()));
    let (lead, sign) = (source.byte_before(word.start), source.byte(word.end));
    let Some((tool, fix)) = scene.tools.resolve(&name) else {
        let is_listed = count == 0 && lead == b'[' && sign == b'(';
        return is_listed && {
            let end = source.skip_back(source.len(), |byte| byte.is_ascii_whitespace());
            source.starts_with(end - 2, b")]")
        };
    };
    let is_key = |key: &Span| {
        let text = scene.utf8(key.clone());
        let after = source.skip(key.end, |byte| b"\"'\\".contains(&byte));
        (envelope_key(&text) == Some(EnvelopeKey::Arguments)
            || scene.tools.declares(tool.as_bytes(), &text))
            && (b":=>".contains(&source.byte(after)) || source.byte(after) > 127)
    };
    let before = before.map(|span| (scene.utf8(span.clone()).to_ascii_lowercase(), span.end));
    let is_defined = before.as_ref().is_some_and(|(text, _)| text == b"def")
        || scene.utf8(next.clone()) == b"description";
    let is_labelled = before.as_ref().is_some_and(|(text, end)| {
        let is_label = LABELS.iter().any(|label| text.ends_with(label.as_bytes()));
        is_label && (end + 1 != word.start || lead != b' ') || text == b"to" && lead == b'='
    });
    let after = source.skip(word.end, |byte| b"\"'` \\".contains(&byte));
    let stands_alone = count == 0
        && (b"({[<>]}\r\n\0".contains(&source.byte(after))
            || source.starts_with(after, b"--")
            || b":=,".contains(&source.byte(after)) && !b" \n".contains(&lead));
    let is_close = fix != Some(Kind::GuessedName);
    !is_defined
        && (stands_alone
            || count <= LONGEST_LEAD && (is_labelled || is_close && sign == b'(')
            || is_close && (is_key(next) || is_labelled && is_key(&word_after(scene, next.end))))
}
