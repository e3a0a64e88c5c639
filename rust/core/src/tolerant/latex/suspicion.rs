//! The warning for escapes that were taken as JSON has them, but look like something else.

use super::clues::{Clue, Context};
use super::tokens::{self, Form, Token};
use super::vocabulary::{Name, any_escape, letters_end, look_up};
use crate::fix::Span;
use crate::source::Source;
use crate::text::Unit;
use crate::tolerant::backslashes::starts_path;

/// False only if no string in `text` has a [`suspicious_escape`].
#[inline]
pub(crate) fn may_have_suspicious_escape<U: Unit>(text: &[U]) -> bool {
    any_escape(text, *b"bf", |at| {
        matches!(text[at + 1].byte(), b'b' | b'f')
            || starts_path(&Source::new(text, true), at)
            || look_up(&text[at + 1..letters_end(text, at + 1)]).is_some()
    })
}

/// The first valid escape in a string's text that was more likely meant as a backslash.
pub(crate) fn suspicious_escape<U: Unit>(string: &[U]) -> Option<Span> {
    if !may_have_suspicious_escape(string) {
        return None;
    }
    let (source, mut tokens) = (Source::new(string, true), Vec::new());
    tokens::read(&source, &mut tokens);
    let context = Context::new(&source, &tokens);
    let is_suspicious = |token: &&Token| {
        let Form::Lookalike(name) = token.form else { return false };
        let is_word = [b"nexists".as_slice(), b"nparallel", b"nless"]
            .iter()
            .any(|word| context.is_named(token, word));
        match (source.byte(token.at + 1), name) {
            (b'b', _) | (_, Some(Name::Distinct)) => true,
            (b'f', _) => source.byte(token.at + 2).is_ascii_alphanumeric(),
            _ if starts_path(&source, token.at) => true,
            (_, None) => false,
            _ if context.clue(token, name) >= Clue::Likely => true,
            _ if context.is_named(token, b"text") => {
                source.byte(source.skip_spaces(token.end)) == b'{'
            }
            _ => {
                token.name_len() > 3 && !is_word
                    || b" ${(=\"".contains(&source.byte_before(token.at))
            }
        }
    };
    tokens.iter().find(is_suspicious).map(|token| token.at..token.at + 2)
}
