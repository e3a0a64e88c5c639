//! A text that may not have ended yet.
//!
//! Rules look ahead freely, and [`Source`] notes when one looked past the end. A rule calls
//! [`Source::confirm`] before it changes anything, so one that starved is simply run again when
//! there is more text, and no decision depends on how the text was cut into chunks.

use std::cell::Cell;

use crate::limits::Limit;
use crate::scan;
use crate::text::{self, Unit};

/// Why reading stopped before it was done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    /// The text has not ended, and what comes next decides.
    NeedMore,
    /// The text passed a limit.
    Limit(Limit),
}

/// The text so far. UTF-8 must end on a whole character.
#[derive(Debug)]
pub struct Source<'a, U> {
    pub(crate) text: &'a [U],
    pub(crate) ended: bool,
    starved: Cell<bool>,
}

/// What [`Source::symbol`] gives for a character that stands for no ASCII one.
pub(crate) const OTHER: u8 = 0x80;

impl<'a, U: Unit> Source<'a, U> {
    /// A text, and whether it is all there will be.
    pub fn new(text: &'a [U], ended: bool) -> Self {
        Self { text, ended, starved: Cell::new(false) }
    }

    /// Fails if a look went past the end of a text that may go on.
    #[inline]
    pub(crate) fn confirm(&self) -> Result<(), Halt> {
        if !self.ended && self.starved.get() { Err(Halt::NeedMore) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub(crate) fn is_end(&self, at: usize) -> bool {
        let is_end = at >= self.text.len();
        if is_end {
            self.starved.set(true);
        }
        is_end
    }

    /// The ASCII character at `at`, a byte above 127 for any other, and 0 at the end.
    #[inline]
    pub(crate) fn byte(&self, at: usize) -> u8 {
        if self.is_end(at) { 0 } else { self.text[at].byte() }
    }

    /// As [`Source::byte`] for the unit before `at`; the text starts after a line break.
    #[inline]
    pub(crate) fn byte_before(&self, at: usize) -> u8 {
        at.checked_sub(1).map_or(b'\n', |before| self.text[before].byte())
    }

    /// The character at `at` and the offset after it; NUL at the end.
    #[inline]
    pub(crate) fn char(&self, at: usize) -> (char, usize) {
        if self.is_end(at) {
            return ('\0', at);
        }
        let (code, width) = text::code_point_at(self.text, at).unwrap_or((u32::MAX, 1));
        (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), at + width)
    }

    /// The character before `at` and its offset; the text starts after a line break.
    pub(crate) fn char_before(&self, at: usize) -> (char, usize) {
        let start = (0..at).rev().find(|&start| self.starts_char(start));
        start.map_or(('\n', 0), |start| (self.char(start).0, start))
    }

    /// Whether the unit at `at`, which is inside the text, is the first of its character.
    #[inline]
    pub(crate) fn starts_char(&self, at: usize) -> bool {
        !U::UTF8 || self.text[at].byte() & 0xC0 != 0x80
    }

    /// The offset that is `characters` after `at`. It may be beyond the text.
    pub(crate) fn advance(&self, at: usize, characters: usize) -> usize {
        let ahead = &self.text[at.min(self.len())..self.len().min(at + characters)];
        if U::as_utf8(ahead).is_none_or(<[u8]>::is_ascii) {
            return at + characters;
        }
        let mut starts = (at..).filter(|&at| at >= self.len() || self.starts_char(at));
        starts.nth(characters).unwrap_or(usize::MAX)
    }

    /// The ASCII character that the one at `at` is or stands for, and the offset after it.
    #[inline]
    pub(crate) fn symbol(&self, at: usize) -> (u8, usize) {
        let (char, next) = self.char(at);
        let symbol = match char {
            '\0'..='\x7F' => char as u8,
            '！'..='～' => (char as u32 - 0xFEE0) as u8,
            '、' => b',',
            '【' => b'[',
            '】' => b']',
            '−' | '–' => b'-',
            _ => OTHER,
        };
        (symbol, next)
    }

    #[inline]
    pub(crate) fn starts_with(&self, at: usize, word: &[u8]) -> bool {
        word.iter().enumerate().all(|(offset, &byte)| self.byte(at + offset) == byte)
    }

    pub(crate) fn starts_with_any_case(&self, at: usize, word: &[u8]) -> bool {
        let matches =
            |(offset, byte): (usize, &u8)| self.byte(at + offset).eq_ignore_ascii_case(byte);
        word.iter().enumerate().all(matches)
    }

    /// The offset after `word`, which need not be ASCII, if it is at `at`.
    pub(crate) fn after_any_case(&self, at: usize, word: &str) -> Option<usize> {
        word.chars().try_fold(at, |at, wanted| {
            let (found, next) = self.char(at);
            found.eq_ignore_ascii_case(&wanted).then_some(next)
        })
    }

    /// The end of the run of bytes that `wanted` accepts.
    #[inline]
    pub(crate) fn skip(&self, mut at: usize, wanted: impl Fn(u8) -> bool) -> usize {
        while !self.is_end(at) && wanted(self.text[at].byte()) {
            at += 1;
        }
        at
    }

    /// The start of the run of bytes before `at` that `wanted` accepts.
    #[inline]
    pub(crate) fn skip_back(&self, at: usize, wanted: impl Fn(u8) -> bool) -> usize {
        self.text[..at].iter().rposition(|unit| !wanted(unit.byte())).map_or(0, |last| last + 1)
    }

    /// Passes spaces and tabs.
    #[inline]
    pub(crate) fn skip_spaces(&self, at: usize) -> usize {
        self.skip(at, |byte| matches!(byte, b' ' | b'\t'))
    }

    /// Passes white space of every kind.
    #[inline(always)]
    pub(crate) fn skip_whitespace(&self, at: usize) -> usize {
        if self.is_end(at) || self.text[at].byte().is_ascii_graphic() {
            return at;
        }
        self.skip_any_whitespace(at)
    }

    #[inline(never)]
    fn skip_any_whitespace(&self, mut at: usize) -> usize {
        loop {
            at = scan::skip_whitespace(self.text, at);
            match self.char(at) {
                (char, next) if is_whitespace(char) => at = next,
                _ => return at,
            }
        }
    }

    /// The first of some ASCII characters at or after `at`, or the end.
    #[inline]
    pub(crate) fn find<const N: usize>(&self, at: usize, wanted: [u8; N]) -> usize {
        let found = scan::find_any(self.text, at, wanted);
        self.is_end(found);
        found
    }

    pub(crate) fn has_line_break(&self, from: usize, to: usize) -> bool {
        self.text[from..to].iter().any(|unit| is_line_break(unit.byte()))
    }
}

#[inline]
pub(crate) fn is_whitespace(char: char) -> bool {
    char.is_whitespace() || matches!(char, '\u{FEFF}' | '\u{200B}')
}

#[inline]
pub(crate) fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
