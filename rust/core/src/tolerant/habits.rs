//! The short cut for the commonest damage: habits from Python and JavaScript, and raw line breaks
//! in strings. The strict parser takes them in its stride, with no tape and no list of fixes. Of a
//! text that is JSON up to a cut, the reader is given only the last item.
//!
//! It gives what the reader would, or nothing: whatever a rule of the reader would look at twice
//! is left to the reader.

use super::comments::{comment_end, is_part_of_word, stands_for_items};
use super::escapes::{Escape, escape_at};
use super::{ESCAPE, Partial, Reader};
use crate::fix::{Kind, Kinds, Span};
use crate::memory;
use crate::scan::{self, BLOCK, byte_at};
use crate::sink::{Container, Sink};
use crate::source::Source;
use crate::strict::{Leniency, is_word};
use crate::tape::Tape;
use crate::text::{Run, Unit};

/// The search for a value does not take every longer word for a key.
const LONGEST_BARE_KEY: usize = 40;
/// A cut leaves no more of a word, an exponent or an escape.
const LONGEST_CUT_TOKEN: usize = 5;

/// The habits that the value at the start of a text has shown.
#[derive(Debug)]
pub(crate) struct Habits {
    pub kinds: Kinds,
    /// It takes no habit in a text of this size or more.
    pub most_bytes: usize,
    /// Whether it takes every string that `json.loads` does with `strict=False`, as exact.
    pub is_lenient: bool,
    /// What is kept at a cut, if it takes one.
    pub partial: Option<Partial>,
}

impl Habits {
    pub const ALL: Self =
        Self { kinds: Kinds::NONE, most_bytes: usize::MAX, is_lenient: false, partial: None };

    /// Records a habit, unless the value is one for the reader.
    #[inline(always)]
    fn admit<U: Unit>(&mut self, text: &[U], kind: Kind) -> Option<()> {
        if self.kinds.is_empty() && (size_of_val(text) >= self.most_bytes || needs_reader(text)) {
            return None;
        }
        self.kinds |= kind;
        Some(())
    }

    #[inline(always)]
    fn single_quoted<U: Unit>(
        &mut self,
        text: &[U],
        quote: usize,
        take: impl FnOnce(Run<'_, U>, bool) -> Option<()>,
    ) -> Option<usize> {
        self.admit(text, Kind::SingleQuotes)?;
        let (stop, ascii) = scan::string_run(text, quote + 1, b'\'');
        if byte_at(text, stop) == b'\'' {
            return take(Run::new(text, quote + 1, stop), ascii).map(|()| stop + 1);
        }
        U::with_buffer(|content| {
            let (end, ascii) = unescape_single_quoted(text, quote + 1, content)?;
            take(Run::whole(content), ascii).map(|()| end)
        })
    }
}

/// A damaged scalar may be prose.
#[inline(never)]
fn needs_reader<U: Unit>(text: &[U]) -> bool {
    !matches!(scan::next_token(text, 0).1, b'{' | b'[')
}

/// Whether the first `len` units hold a quote. Those after them let it load whole blocks.
fn has_quote<U: Unit>(text: &[U], len: usize) -> bool {
    scan::find_any(&text[..text.len().min(len + BLOCK)], 0, *b"\"'") < len
}

/// The offset after the closing quote, and whether the content is all ASCII.
#[inline(never)]
fn unescape_single_quoted<U: Unit>(
    text: &[U],
    mut at: usize,
    content: &mut Vec<U>,
) -> Option<(usize, bool)> {
    let mut all_ascii = true;
    loop {
        let (stop, ascii) = scan::string_run(text, at, b'\'');
        memory::reserve(content, stop - at + 1);
        content.extend_from_slice(&text[at..stop]);
        all_ascii &= ascii;
        let code;
        (code, at) = match (byte_at(text, stop), escape_at(&Source::new(text, true), stop)) {
            (b'\'', _) => return Some((stop + 1, all_ascii)),
            (b'\\', Escape::Json(code @ ..0x80, next)) => (code, next),
            (b'\\', Escape::Apostrophe(next)) => (b'\''.into(), next),
            _ => return None,
        };
        content.push(U::truncate(code));
    }
}

impl Leniency for Habits {
    #[inline(never)]
    fn key<U: Unit>(&mut self, text: &[U], at: usize, sink: &mut impl Sink) -> Option<usize> {
        let first = byte_at(text, at);
        if first == b'\'' {
            return self.single_quoted(text, at, |key, ascii| sink.key(key, ascii).ok());
        }
        let end = scan::word_end(text, at);
        if !first.is_ascii_alphabetic() || byte_at(text, end) != b':' || end - at > LONGEST_BARE_KEY
        {
            return None;
        }
        self.admit(text, Kind::BareKey)?;
        sink.key(Run::new(text, at, end), true).ok().map(|()| end)
    }

    #[inline(never)]
    fn scalar<U: Unit>(&mut self, text: &[U], at: usize, sink: &mut impl Sink) -> Option<usize> {
        let (literal, end) = match byte_at(text, at) {
            b'\'' => {
                return self.single_quoted(text, at, |run, ascii| sink.string(run, ascii).ok());
            }
            b'T' if is_word(text, at, b"True") => (Some(true), at + 4),
            b'F' if is_word(text, at + 1, b"alse") => (Some(false), at + 5),
            b'N' if is_word(text, at, b"None") => (None, at + 4),
            _ => return None,
        };
        self.admit(text, Kind::PythonLiteral)?;
        match literal {
            Some(value) => sink.bool(value).ok()?,
            None => sink.null().ok()?,
        }
        Some(end)
    }

    #[inline(never)]
    fn comment<U: Unit>(&mut self, text: &[U], at: usize) -> Option<usize> {
        let source = Source::new(text, true);
        let stands_apart = source.byte_before(at).is_ascii_whitespace();
        let is_plain = source.starts_with(at, b"/*")
            || stands_apart && source.starts_with(at, b"# ")
            || stands_apart && source.starts_with(at, b"//") && !is_part_of_word(&source, at, true);
        let end = is_plain.then(|| comment_end(&source, at, usize::MAX))??;
        // With a quote in it, it may be the end of a string.
        if has_quote(&text[at..], end - at) || stands_for_items(&source, at..end) {
            return None;
        }
        self.admit(text, Kind::Comment).map(|()| end)
    }

    #[inline(always)]
    fn kinds(&self) -> Kinds {
        self.kinds
    }

    fn takes_trailing_comma<U: Unit>(&mut self, text: &[U]) -> bool {
        self.admit(text, Kind::TrailingComma).is_some()
    }

    const TAKES_CONTROLS: bool = true;

    fn string_with_controls<U: Unit>(&mut self, text: &[U], string: Span) -> bool {
        if self.is_lenient && self.kinds.is_empty() {
            // With any habit, the text is no longer one that json takes.
            (self.most_bytes, self.partial) = (0, None);
            return true;
        }
        // Any other escape may be the content's own.
        let (string, mut at) = (&text[string], 0);
        loop {
            at = scan::find_any(string, at, [b'\\', ESCAPE]);
            match [at, at + 1].map(|at| byte_at(string, at)) {
                [b'\\', b'"'] => at += 2,
                _ => {
                    return at == string.len()
                        && self.admit(text, Kind::ControlCharacter).is_some();
                }
            }
        }
    }

    #[inline(always)]
    fn takes_cut(&self) -> bool {
        self.partial.is_some()
    }

    #[inline(never)]
    fn cut_item<U: Unit>(
        &mut self,
        text: &[U],
        open: &[Container],
        (item, fault): (usize, usize),
        take: impl FnOnce(&Tape) -> Option<()>,
    ) -> Option<()> {
        let source = Source::new(text, true);
        let last_before = |end| source.byte_before(source.skip_back(end, |byte| byte <= b' '));
        // A last bracket may be misplaced, and the reader may join these digits to those before.
        let needs_more = [fault, text.len()].iter().any(|&end| b"]}".contains(&last_before(end)))
            || source.byte(item) == b'0' && source.byte_before(item) == b',';
        let is_cut_element = || {
            let is_in_token = |byte: u8| byte.is_ascii_alphanumeric() || b".+-".contains(&byte);
            open.last() == Some(&Container::Array) && source.is_end(source.skip(item, is_in_token))
        };
        let is_at_end = fault + LONGEST_CUT_TOKEN >= text.len()
            && (source.is_end(fault) || source.byte(item) == b'"' || is_cut_element());
        let may_be_prose = open == [Container::Array] && last_before(item) == b'[';
        if !self.kinds.is_empty() || needs_more || may_be_prose || !is_at_end {
            return None;
        }
        Reader::last_item(&source, (open, item), self.partial?, |reading| {
            self.kinds = reading.kinds();
            let is_only_cut =
                self.kinds == Kind::Truncated.into() && reading.tape.len() <= open.len() + 2;
            is_only_cut.then(|| take(&reading.tape))?
        })
    }
}
