//! One string as a whole: whether it holds LaTeX, and what each of its backslashes means.

use super::clues::{Clue, Context};
use super::tokens::{self, Form, Token};
use super::vocabulary::{is_unknown_command, letters_end, look_up};
use crate::fix::Kind;
use crate::source::Source;
use crate::tape::Tape;
use crate::text::{Run, Unit};
use crate::tolerant::backslashes::starts_path;
use crate::tolerant::escapes::{Escape, code_unit, escape_at};

/// What a backslash is taken for, and whether that is certain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sense {
    Escape,
    Kept,
    PerhapsEscape,
    PerhapsKept,
}

/// What the backslashes of one string show.
pub(super) struct Survey<'s, 'a, U> {
    context: Context<'s, 'a, U>,
    tokens: &'s [Token],
    /// It has a backslash that starts no escape.
    has_invalid_escape: bool,
    /// Its writer left at least one backslash unescaped.
    is_raw: bool,
    /// Its writer escaped at least one command, as in `\\frac`.
    has_escaped_command: bool,
    /// It has `\\\\`, which is an escaped end of a row.
    has_escaped_row: bool,
    /// It has a known command, escaped or not.
    has_vocabulary: bool,
    /// It has no space, as a path or a pattern has none.
    is_one_word: bool,
    /// It shows that the value holds LaTeX.
    pub(super) is_latex: bool,
    /// It is a path or a pattern, whatever the other strings are.
    pub(super) is_other_notation: bool,
}

impl<'s, 'a, U: Unit> Survey<'s, 'a, U> {
    /// Surveys the content of a string. `tokens` is working memory.
    pub(super) fn of(source: &'s Source<'a, U>, tokens: &'s mut Vec<Token>) -> Self {
        tokens::read(source, tokens);
        let context = Context::new(source, tokens);
        let (mut has_invalid_escape, mut has_sure, mut has_command) = (false, false, false);
        let (mut has_escaped_command, mut has_escaped_row, mut has_continuation) =
            (false, false, false);
        let (mut has_math, mut has_raw_math, mut has_foreign, mut has_path) =
            (false, false, false, false);
        let mut has_escaped_name = false;
        for token in tokens.iter() {
            has_math |= token.in_math();
            match token.form {
                Form::Doubled if token.end - token.at == 2 => {
                    let is_command = names_command(source, token.end);
                    has_escaped_command |= is_command;
                    has_escaped_name |= is_command && source.byte(token.end).is_ascii_alphabetic();
                }
                Form::Doubled => has_escaped_row = true,
                Form::Escape => {}
                Form::LineBreak => has_continuation = true,
                Form::Lookalike(name) => {
                    has_sure = has_sure || context.clue(token, name) == Clue::Sure;
                    has_path |= starts_path(source, token.at);
                }
                Form::Command(_) | Form::Sign | Form::Foreign => {
                    has_invalid_escape = true;
                    has_path |= starts_path(source, token.at);
                    has_foreign |= is_foreign(&context, token);
                    has_raw_math |= token.in_math();
                    has_command = has_command
                        || token.form == Form::Command(true) && !context.is_in_path(token);
                }
            }
        }
        let has_vocabulary = has_sure || has_command || has_invalid_escape && has_escaped_command;
        let is_raw = has_invalid_escape || has_sure;
        let is_other_notation = has_continuation && !is_raw
            || has_path && !has_math
            || has_foreign && !(has_vocabulary && has_math);
        Self {
            context,
            tokens,
            has_invalid_escape,
            is_raw,
            has_escaped_command,
            has_escaped_row,
            has_vocabulary: has_sure || has_command || has_escaped_name,
            is_one_word: source.is_end(source.find(0, [b' ', b'\n'])),
            is_latex: (has_vocabulary || has_raw_math) && !is_other_notation,
            is_other_notation,
        }
    }

    /// Where the first backslash is that JSON's reading of the string may have eaten.
    pub(super) fn first_command(&self) -> Option<usize> {
        let is_doubted = |token: &&Token| {
            matches!(token.form, Form::Lookalike(_)) && self.sense(token, false) != Sense::Escape
        };
        self.tokens.iter().find(is_doubted).filter(|_| !self.is_other_notation).map(|it| it.at)
    }

    /// Whether the string shows that its writer was not escaping, and yet has an escape that
    /// changes it. That may be the source code's own, as in `print('a\n')`.
    pub(super) fn is_half_escaped(&self, has_line_break: bool) -> bool {
        let source = self.context.source;
        // `\(` alone is a formula's delimiter in prose, and a group's in a pattern or a command.
        let is_unconfirmed = self.is_latex && !self.has_vocabulary;
        let touches_code = |token: &Token| {
            let is_code = |byte: u8| b"/'^".contains(&byte);
            let opens = source.byte(token.at + 1) == b'(';
            matches!(token.form, Form::Lookalike(_)) && b"/'".contains(&source.byte(token.at + 2))
                || opens
                    && (is_code(source.byte_before(token.at))
                        || b".^[".contains(&source.byte(token.end))
                        || source.starts_with(token.end, b" -")
                            && (2..5).all(|at| source.byte(token.end + at).is_ascii_lowercase()))
        };
        let is_code = is_unconfirmed && self.tokens.iter().any(touches_code);
        let is_changed = |token: &Token| match token.form {
            Form::Escape => !b"\"'".contains(&source.byte(token.at + 1)),
            // The vocabulary shows that commands were escaped.
            Form::Doubled => {
                let is_latex = token.in_math() || self.is_latex || names_command(source, token.end);
                !(self.has_vocabulary && is_latex)
            }
            Form::Lookalike(_) => self.sense(token, self.is_latex) != Sense::Kept,
            _ => false,
        };
        (has_line_break || is_code) && self.tokens.iter().any(is_changed)
    }

    /// Writes the content to the tape, and gives the fix that this reading takes: none if it is
    /// JSON's own. `in_latex` says that the value holds LaTeX.
    pub(super) fn decode(&self, in_latex: bool, tape: &mut Tape) -> Option<Kind> {
        let source = self.context.source;
        let (mut copied, mut keeps, mut doubts) = (0, false, false);
        for token in self.tokens {
            // The second half of a surrogate pair has been decoded with the first.
            if token.at < copied {
                continue;
            }
            let sense = self.sense(token, in_latex);
            doubts |= matches!(sense, Sense::PerhapsEscape | Sense::PerhapsKept);
            if matches!(sense, Sense::Kept | Sense::PerhapsKept) {
                keeps = true;
                continue;
            }
            let (kept_to, code, next) = match escape_at(source, token.at) {
                _ if token.form == Form::Doubled => ((token.at + token.end) / 2, None, token.end),
                Escape::Json(code, next) => (token.at, Some(code), next),
                Escape::Apostrophe(next) => (token.at, Some(b'\''.into()), next),
                // Half a surrogate pair that ends the string.
                _ => (token.at, code_unit(source, token.at).ok(), token.end),
            };
            tape.extend_string_by(Run::new(source.text, copied, kept_to), false);
            code.into_iter().for_each(|code| tape.extend_string_with(code));
            copied = next;
        }
        tape.extend_string_by(Run::new(source.text, copied, source.len()), false);
        match (doubts, self.has_invalid_escape) {
            (true, true) => Some(Kind::InvalidEscape),
            (true, false) => Some(Kind::AmbiguousEscape),
            (false, _) => keeps.then_some(Kind::Latex),
        }
    }

    #[inline]
    fn sense(&self, token: &Token, in_latex: bool) -> Sense {
        let source = self.context.source;
        match token.form {
            Form::Doubled if self.is_raw => self.doubled(token),
            // LaTeX writes an accent so, as in `Poincar\'e`.
            Form::Escape if self.is_raw && source.byte(token.at + 1) == b'\'' => {
                let is_accent = b"aeiou{".contains(&source.byte(token.end).to_ascii_lowercase());
                if is_accent { Sense::PerhapsEscape } else { Sense::Escape }
            }
            Form::Doubled | Form::Escape => Sense::Escape,
            Form::Lookalike(name) => match (self.context.clue(token, name), name) {
                (Clue::Sure, _) => Sense::Kept,
                (_, None) => self.unknown_name(token, in_latex),
                (Clue::Likely, _) => self.likely_command(token, in_latex),
                (Clue::Open, _) => self.open_case(token, in_latex),
                (Clue::Escape, _) => Sense::Escape,
            },
            Form::LineBreak => Sense::PerhapsKept,
            _ if is_foreign(&self.context, token) => Sense::PerhapsKept,
            _ => Sense::Kept,
        }
    }

    fn likely_command(&self, token: &Token, in_latex: bool) -> Sense {
        let may_be_code = self.context.uses(b'n') && !token.in_math();
        match (in_latex, may_be_code) {
            _ if self.is_raw => Sense::Kept,
            (true, false) => Sense::Kept,
            (true, true) => Sense::PerhapsKept,
            (false, false) if !self.may_indent_statement(token) && !self.context.uses(b't') => {
                Sense::PerhapsKept
            }
            (false, _) => Sense::Escape,
        }
    }

    /// Whether the token may be the tab that starts a line of code.
    fn may_indent_statement(&self, token: &Token) -> bool {
        let source = self.context.source;
        token.at == 0
            && !source.is_end(source.find(0, *b"=:;."))
            && !self.context.is_named(token, b"tau")
    }

    fn open_case(&self, token: &Token, in_latex: bool) -> Sense {
        let context = &self.context;
        let letter = context.source.byte(token.at + 1);
        let is_escaped_text = context.uses(letter) || context.uses(b'n');
        if !self.is_raw && (!in_latex || is_escaped_text) {
            return Sense::Escape;
        }
        let may_be_tab = context.uses(letter) || context.starts_line(token.at);
        match letter {
            b'n' => Sense::PerhapsEscape,
            _ if self.is_raw && (token.in_math() || !may_be_tab) => Sense::Kept,
            _ => Sense::PerhapsKept,
        }
    }

    /// An escape with letters after it may be a command that the vocabulary lacks.
    fn unknown_name(&self, token: &Token, in_latex: bool) -> Sense {
        let (context, source) = (&self.context, self.context.source);
        let (letter, length) = (source.byte(token.at + 1), token.name_len());
        if matches!(letter, b'b' | b'f') {
            return match self.is_raw {
                true if token.in_math() && length > 2 => Sense::Kept,
                _ if self.is_raw || in_latex && length > 1 => Sense::PerhapsKept,
                _ => Sense::Escape,
            };
        }
        if !source.byte(token.at + 2).is_ascii_lowercase() {
            return Sense::Escape;
        }
        let is_only_break =
            token.formula.is_some_and(|it| it.is_inline && it.is_clear && it.breaks == 1);
        let is_suspect = match letter {
            _ if is_only_break && is_unknown_command(source.text, token.at) => true,
            _ if !self.is_raw => false,
            _ if context.has_argument(token) && length > 4 => true,
            b'n' => {
                length > 2 && self.is_one_word && !token.in_math() || starts_path(source, token.at)
            }
            _ => token.in_math() || !context.starts_line(token.at),
        };
        if is_suspect { Sense::PerhapsKept } else { Sense::Escape }
    }

    /// Two backslashes are one that was escaped, or the end of a row in a matrix or a table.
    fn doubled(&self, token: &Token) -> Sense {
        let source = self.context.source;
        let (next, in_rows) = (source.byte(token.end), token.in_environment);
        let is_command = names_command(source, token.end);
        if token.end - token.at > 2 {
            let may_be_escaped_twice = token.end - token.at == 4 && is_command && !in_rows;
            return if may_be_escaped_twice { Sense::PerhapsEscape } else { Sense::Escape };
        }
        let has_length = next == b'[' && source.byte(token.end + 1).is_ascii_digit();
        let is_sign = b"{},;!%$|#_".contains(&next);
        if in_rows {
            let is_word = letters_end(source.text, token.end) > token.end + 1;
            let is_doubtful = match next {
                _ if has_length => false,
                b'(' | b'[' => self.has_escaped_command,
                _ if is_command || is_sign && self.has_escaped_command => return Sense::Escape,
                // An escaped space, `\\ `, touches what it follows.
                b' ' => {
                    self.has_escaped_command
                        && self.has_escaped_row
                        && !self.context.follows_space(token)
                }
                _ => is_sign || is_word && self.has_escaped_command,
            };
            return if is_doubtful { Sense::PerhapsKept } else { Sense::Kept };
        }
        let ends_line = matches!(next, b'\n' | b'\r')
            || source.is_end(token.end)
            || source.starts_with(token.end, b"\\n")
            || next == b' ' && !self.has_escaped_command;
        if ends_line {
            Sense::Kept
        } else if is_command || is_sign || next.is_ascii_alphabetic() && self.has_escaped_command {
            Sense::Escape
        } else {
            Sense::PerhapsEscape
        }
    }
}

/// Whether a backslash before `at` would start a known command, or delimit a formula.
fn names_command<U: Unit>(source: &Source<U>, at: usize) -> bool {
    match source.byte(at) {
        b')' | b']' | b'(' => true,
        b'[' => !source.byte(at + 1).is_ascii_digit(),
        _ => look_up(source.text, at, letters_end(source.text, at)).is_some(),
    }
}

/// Whether an invalid escape belongs to a pattern, a path or Markdown as well as to LaTeX.
#[inline]
fn is_foreign<U: Unit>(context: &Context<U>, token: &Token) -> bool {
    match token.form {
        Form::Command(is_known) => {
            !is_known && (token.name_len() == 1 || !token.in_math() && !context.has_argument(token))
        }
        Form::Sign => context.source.byte(token.at + 1) == b'_' && !token.in_math(),
        _ => true,
    }
}
