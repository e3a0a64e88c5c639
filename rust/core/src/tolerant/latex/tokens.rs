//! The backslashes of a string, each with what follows it and the formula that it stands in.

use super::vocabulary::{ESCAPE_LETTERS, Name, letters_end, look_up};
use crate::source::Source;
use crate::text::Unit;
use crate::tolerant::escapes::code_unit;

/// What a backslash starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// One or more pairs of backslashes.
    Doubled,
    /// `\"`, `\/`, `\uXXXX` or `\'`.
    Escape,
    /// `\b`, `\f`, `\n`, `\r` or `\t` with the letters after it: an escape, or a command.
    Lookalike(Option<Name>),
    /// Other letters, and whether they are a known name.
    Command(bool),
    /// A sign that LaTeX writes with a backslash, as in `\(` and `\%`.
    Sign,
    /// A raw line break.
    LineBreak,
    /// Anything else, as in `\.` and `\1`.
    Foreign,
}

/// Text between a pair of LaTeX's delimiters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Formula {
    /// Between `$` or in `\(...\)`, where line breaks are rare.
    pub(super) is_inline: bool,
    /// Whether escaped source code is unlikely to hold these delimiters.
    pub(super) is_clear: bool,
    /// Its raw line breaks, and its `\n`, `\r` and `\t` that start no known name.
    pub(super) breaks: u8,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub(super) at: usize,
    pub(super) end: usize,
    pub(super) form: Form,
    pub(super) formula: Option<Formula>,
    /// Between `\begin` and `\end`.
    pub(super) in_environment: bool,
}

impl Token {
    pub(super) fn in_math(&self) -> bool {
        self.formula.is_some() || self.in_environment
    }

    /// The number of characters after the backslash.
    pub(super) fn name_len(&self) -> usize {
        self.end - self.at - 1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Delimiter {
    Parenthesis,
    Bracket,
    Dollar,
    TwoDollars,
}

/// A delimiter that waits for its partner.
#[derive(Clone, Copy)]
struct Opener {
    delimiter: Delimiter,
    /// The offset after it.
    end: usize,
    first_token: usize,
    is_escaped: bool,
    breaks: u8,
}

struct Lexer<'s, 'a, U> {
    source: &'s Source<'a, U>,
    tokens: &'s mut Vec<Token>,
    opener: Option<Opener>,
    environments: usize,
}

/// Replaces `tokens` with those of a string's content.
pub(super) fn read<U: Unit>(source: &Source<U>, tokens: &mut Vec<Token>) {
    tokens.clear();
    let mut lexer = Lexer { source, tokens, opener: None, environments: 0 };
    let mut at = 0;
    loop {
        at = source.find(at, [b'\\', b'$', b'\n']);
        at = match source.byte(at) {
            b'\\' if source.byte(at + 1) == b'\\' => lexer.doubled(at),
            b'\\' => lexer.single(at),
            b'$' => lexer.dollar(at),
            b'\n' => {
                lexer.count_break();
                at + 1
            }
            _ => return,
        };
    }
}

impl<U: Unit> Lexer<'_, '_, U> {
    #[inline(always)]
    fn push(&mut self, at: usize, end: usize, form: Form) {
        let in_environment = self.environments > 0;
        crate::memory::push(self.tokens, Token { at, end, form, formula: None, in_environment });
    }

    fn count_break(&mut self) {
        if let Some(opener) = &mut self.opener {
            opener.breaks = opener.breaks.saturating_add(1);
        }
    }

    fn doubled(&mut self, at: usize) -> usize {
        let end = at + (self.source.skip(at, |byte| byte == b'\\') - at) / 2 * 2;
        self.push(at, end, Form::Doubled);
        self.count_environment(end);
        if end - at > 2 || self.environments > 0 {
            return end;
        }
        self.bracket(end, true);
        end + usize::from(self.source.byte(end) == b'$')
    }

    #[inline(always)]
    fn single(&mut self, at: usize) -> usize {
        let source = self.source;
        let first = source.byte(at + 1);
        let (form, end) = match first {
            b'"' | b'/' | b'\'' => (Form::Escape, at + 2),
            b'u' if code_unit(source, at).is_ok() => (Form::Escape, at + 6),
            b'a'..=b'z' | b'A'..=b'Z' => {
                let end = letters_end(source.text, at + 1);
                let name = look_up(source.text, at + 1, end);
                if name.is_none() && matches!(first, b'n' | b'r' | b't') {
                    self.count_break();
                }
                match ESCAPE_LETTERS.contains(&first) {
                    true => (Form::Lookalike(name), end),
                    false => (Form::Command(name.is_some()), end),
                }
            }
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'|' | b',' | b';' | b':' | b'!' | b' '
            | b'%' | b'$' | b'&' | b'#' | b'_' => (Form::Sign, at + 2),
            b'\n' | b'\r' => (Form::LineBreak, at + 1),
            _ => (Form::Foreign, at + 1),
        };
        self.push(at, end, form);
        match form {
            Form::Sign => self.bracket(at + 1, false),
            _ => self.count_environment(at + 1),
        }
        end
    }

    #[inline(always)]
    fn count_environment(&mut self, name: usize) {
        if self.source.starts_with(name, b"begin{") {
            self.environments += 1;
        } else if self.source.starts_with(name, b"end{") {
            self.environments = self.environments.saturating_sub(1);
        }
    }

    /// Opens or closes a formula, if the last token's backslash has a bracket after it at `at`.
    #[inline(always)]
    fn bracket(&mut self, at: usize, is_escaped: bool) {
        let sign = self.source.byte(at);
        let delimiter = match sign {
            b'(' | b')' => Delimiter::Parenthesis,
            b'[' | b']' => Delimiter::Bracket,
            _ => return,
        };
        if matches!(sign, b'(' | b'[') {
            let first_token = self.tokens.len() - 1;
            self.opener =
                Some(Opener { delimiter, end: at + 1, first_token, is_escaped, breaks: 0 });
        } else if let Some(opener) = self.opener.filter(|opener| opener.delimiter == delimiter) {
            self.close(opener, !opener.is_escaped);
        }
    }

    /// A dollar also starts a price or a variable, so its neighbours decide whether it delimits.
    fn dollar(&mut self, at: usize) -> usize {
        let source = self.source;
        let (before, after) = (source.byte_before(at), source.byte(at + 1));
        let end = at + 1 + usize::from(after == b'$');
        let is_clear = |end: usize| {
            !source.byte(end).is_ascii_alphanumeric() && !b"({".contains(&source.byte(end))
        };
        let may_close = |opener: &Opener| {
            !after.is_ascii_digit()
                && !b"=(/\"".contains(&before)
                && (before != b' ' || source.byte(opener.end) == b' ')
        };
        match self.opener.map(|opener| (opener.delimiter, opener)) {
            Some((Delimiter::Dollar, opener)) if may_close(&opener) => {
                self.close(opener, is_clear(at + 1));
                return at + 1;
            }
            Some((Delimiter::TwoDollars, opener)) if after == b'$' => {
                self.close(opener, is_clear(end));
            }
            None | Some((Delimiter::Dollar, _)) => {
                let follows_token = self.tokens.last().is_some_and(|last| last.end == at);
                let opens = after == b'$' || !before.is_ascii_alphanumeric() || follows_token;
                self.opener = opens.then_some(Opener {
                    delimiter: if after == b'$' {
                        Delimiter::TwoDollars
                    } else {
                        Delimiter::Dollar
                    },
                    end,
                    first_token: self.tokens.len(),
                    is_escaped: false,
                    breaks: 0,
                });
            }
            Some(_) => {}
        }
        end
    }

    fn close(&mut self, opener: Opener, is_clear: bool) {
        let is_inline = matches!(opener.delimiter, Delimiter::Parenthesis | Delimiter::Dollar);
        let formula = Some(Formula { is_inline, is_clear, breaks: opener.breaks });
        self.tokens[opener.first_token..].iter_mut().for_each(|token| token.formula = formula);
        self.opener = None;
    }
}
