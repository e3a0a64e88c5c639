//! What the name and the neighbours of a valid escape say: is it rather a command?

use super::tokens::{Form, Token};
use super::vocabulary::Name;
use crate::source::Source;
use crate::text::Unit;

/// How much an escape looks like a command, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Clue {
    /// It is an escape.
    Escape,
    /// Nothing near it decides.
    Open,
    /// It is a command, if the value holds LaTeX.
    Likely,
    /// It is a command, and shows that the value holds LaTeX.
    Sure,
}

/// What a string shows of itself, whatever its commands are.
pub(super) struct Context<'s, 'a, U> {
    pub(super) source: &'s Source<'a, U>,
    /// The letters of the escapes `\n`, `\r` and `\t` that start no known name, as bits.
    real_escapes: u32,
}

impl<'s, 'a, U: Unit> Context<'s, 'a, U> {
    pub(super) fn new(source: &'s Source<'a, U>, tokens: &[Token]) -> Self {
        let real = tokens.iter().filter(|token| token.form == Form::Lookalike(None));
        let real_escapes = real.fold(0, |bits, token| bits | bit(source.byte(token.at + 1)));
        Self { source, real_escapes }
    }

    /// Whether the string surely uses the escape with this letter.
    pub(super) fn uses(&self, letter: u8) -> bool {
        self.real_escapes & bit(letter) != 0
    }

    pub(super) fn is_named(&self, token: &Token, name: &[u8]) -> bool {
        token.name_len() == name.len() && self.source.starts_with(token.at + 1, name)
    }

    pub(super) fn has_argument(&self, token: &Token) -> bool {
        self.source.byte(token.end) == b'{'
    }

    pub(super) fn follows_space(&self, token: &Token) -> bool {
        self.source.byte_before(token.at) == b' '
    }

    /// Whether a line break or a tab, raw or escaped, ends at `at`.
    pub(super) fn starts_line(&self, at: usize) -> bool {
        let source = self.source;
        at > 0
            && match source.byte_before(at) {
                b'\n' | b'\r' | b'\t' => true,
                b'n' | b'r' | b't' => source.byte_before(at - 1) == b'\\',
                _ => false,
            }
    }

    /// Whether the token follows a word as a folder's name does, in `lib\log` and `foo\bar`.
    pub(super) fn is_in_path(&self, token: &Token) -> bool {
        let source = self.source;
        if token.in_math() || self.has_argument(token) {
            return false;
        }
        let word = source.skip_back(token.at, |byte| byte.is_ascii_alphabetic());
        token.at - word >= 2
            && source.byte_before(word) != b'\\'
            && (source.is_end(token.end) || b"\\._-".contains(&source.byte(token.end)))
    }

    /// The clue of a token of the form [`Form::Lookalike`].
    pub(super) fn clue(&self, token: &Token, name: Option<Name>) -> Clue {
        let letter = self.source.byte(token.at + 1);
        // No text has a use for a backspace or a form feed before a word.
        let is_unwanted = matches!(letter, b'b' | b'f');
        let in_one_line = token.formula.is_some_and(|it| it.is_clear && it.breaks == 0);
        match name {
            None if is_unwanted && in_one_line && token.name_len() > 2 => Clue::Sure,
            None => Clue::Escape,
            Some(Name::Wordlike) if letter == b'n' && self.starts_statement(token) => Clue::Escape,
            Some(_) if in_one_line => Clue::Sure,
            Some(_) if self.is_in_path(token) => Clue::Open,
            Some(_) if is_unwanted => Clue::Sure,
            Some(Name::Wordlike) if letter == b'n' => self.line_break_or_command(token),
            Some(_) if letter == b't' && self.indents_block(token) => Clue::Escape,
            Some(_) if letter != b'n' && self.uses(letter) => Clue::Open,
            Some(Name::Distinct) => Clue::Sure,
            Some(Name::Wordlike) => self.tab_or_command(token),
        }
    }

    /// Whether the token starts the line after one that opens a block of code.
    fn indents_block(&self, token: &Token) -> bool {
        let source = self.source;
        let is_escaped_line = token.at > 2 && source.starts_with(token.at - 2, b"\\n");
        !token.in_math()
            && is_escaped_line
            && match source.byte_before(token.at - 2) {
                b':' => source.byte_before(token.at - 3) == b')',
                sign => b"{([".contains(&sign) && source.byte_before(token.at - 3) != b'\\',
            }
    }

    /// For `\to`, `\tan`, `\text` and `\rm`.
    fn tab_or_command(&self, token: &Token) -> Clue {
        let is_set_off =
            token.at == 0 || token.in_math() || b" ^_".contains(&self.source.byte_before(token.at));
        let sets_group = self.source.byte_before(token.at) == b'{' && self.is_named(token, b"rm");
        if self.has_argument(token) || sets_group {
            Clue::Sure
        } else if is_set_off && !self.is_named(token, b"text") {
            Clue::Likely
        } else {
            Clue::Open
        }
    }

    /// Whether what follows can follow a variable but no relation, as in `\ne = 1` and `\neq1: x`.
    fn starts_statement(&self, token: &Token) -> bool {
        let source = self.source;
        if self.is_named(token, b"nu") || self.is_named(token, b"not") {
            return false;
        }
        let is_bare = !token.in_math() && !self.follows_space(token);
        let end = source.skip(token.end, |byte| is_bare && byte.is_ascii_digit());
        let next = source.skip_spaces(end);
        match source.byte(next) {
            b'=' | b'^' | b'_' => true,
            b':' => is_bare,
            b'.' | b',' | b';' | b')' => is_bare && end == token.end,
            _ => source.is_end(next) && is_bare && end == token.end && token.at > 0,
        }
    }

    /// For `\ne`, `\neq`, `\nu` and the like, outside a formula of one line.
    fn line_break_or_command(&self, token: &Token) -> Clue {
        let source = self.source;
        let previous_end = source.skip_back(token.at, |byte| byte == b' ');
        let previous = source.byte_before(previous_end);
        let is_spaced = previous_end < token.at;
        let ends_formula = matches!(previous, b')' | b']')
            && source.byte_before(previous_end - 1) == b'\\'
            || previous == b'$';
        let ends_sentence =
            ends_formula || b".:!?".contains(&previous) || self.starts_line(previous_end);
        if self.has_argument(token) && token.name_len() > 2 {
            return Clue::Likely;
        }
        if self.is_named(token, b"not") && b"\\=".contains(&source.byte(token.end)) {
            return Clue::Likely;
        }
        if ends_sentence {
            return if is_spaced || token.in_math() { Clue::Open } else { Clue::Escape };
        }
        if self.is_named(token, b"nu") {
            let is_operand = b"=+-*/^_({".contains(&previous) || source.len() == 3;
            return if is_operand { Clue::Likely } else { Clue::Open };
        }
        let is_short = token.name_len() == 2;
        let is_relation = !self.is_named(token, b"ni")
            && self.has_operand_after(token)
            && (is_spaced
                || token.at == 0 && !is_short
                || (token.in_math() || !is_short) && self.ends_operand(previous_end, token));
        match is_relation {
            true if is_spaced && self.is_named(token, b"neq") => Clue::Sure,
            true => Clue::Likely,
            false => Clue::Open,
        }
    }

    /// Outside a formula, an operand that is a word has one letter.
    fn has_operand_after(&self, token: &Token) -> bool {
        let source = self.source;
        let at = source.skip_spaces(token.end);
        match source.byte(at) {
            b'0'..=b'9' | b'-' => true,
            b'\\' => source.byte(at + 1) != b'n',
            b'(' | b'|' | b'{' => at > token.end,
            b'a'..=b'z' | b'A'..=b'Z' => {
                token.in_math() || !source.byte(at + 1).is_ascii_alphabetic()
            }
            _ => false,
        }
    }

    fn ends_operand(&self, end: usize, token: &Token) -> bool {
        match self.source.byte_before(end) {
            b'0'..=b'9' | b')' | b'}' | b']' | b'|' | b'&' => true,
            b'a'..=b'z' | b'A'..=b'Z' => {
                token.in_math() || !self.source.byte_before(end - 1).is_ascii_alphabetic()
            }
            _ => false,
        }
    }
}

fn bit(letter: u8) -> u32 {
    1 << (letter % 32)
}
