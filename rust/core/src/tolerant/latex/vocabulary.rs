//! The names of LaTeX commands, and a quick search for those that pass for JSON escapes.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::scan::{self, BLOCK, Block};
use crate::text::{Run, Unit};

/// The letters that are a JSON escape and also start the name of a command.
pub(super) const ESCAPE_LETTERS: [u8; 5] = *b"bfnrt";
/// No known name is longer.
pub(super) const LONGEST_NAME: usize = 20;

/// How much a command's name says by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::tolerant) enum Name {
    /// It is nothing but a command: `\sqrt`, or `\times`, since `imes` is no word.
    Distinct,
    /// It is also an escape and a word, as `\neq` is a line break and `eq`.
    Wordlike,
}

/// The letters of a name, padded with zeros.
type Key = (u128, u32);

#[inline(always)]
fn key_of<U: Unit>(name: Run<'_, U>) -> Key {
    let rest =
        name.len().checked_sub(BLOCK).map_or(Block::ZERO, |len| name.block(BLOCK).first(len));
    (name.block(0).first(name.len()).bits(), rest.bits() as u32)
}

static NAMES: LazyLock<HashMap<Key, Name>> = LazyLock::new(|| {
    let lines = include_str!("commands.txt").lines().filter(|line| !line.starts_with('#'));
    let entry = |word: &str| {
        let name = word.trim_end_matches('?');
        let kind = if name == word { Name::Distinct } else { Name::Wordlike };
        (key_of(Run::whole(name.as_bytes())), kind)
    };
    lines.flat_map(str::split_ascii_whitespace).map(entry).collect()
});

/// What is known of the command that the letters from `start` to `end` name.
#[inline]
pub(in crate::tolerant) fn look_up<U: Unit>(text: &[U], start: usize, end: usize) -> Option<Name> {
    let name = Run::new(text, start, end);
    (2..=LONGEST_NAME).contains(&name.len()).then(|| NAMES.get(&key_of(name)).copied())?
}

/// The end of the ASCII letters at `from`.
#[inline(always)]
pub(in crate::tolerant) fn letters_end<U: Unit>(text: &[U], mut from: usize) -> usize {
    loop {
        let block = Block::load(text, from);
        let letters = (block.within(b'a', b'z') | block.within(b'A', b'Z')).trailing_ones();
        from += letters as usize;
        if letters as usize != BLOCK {
            return from;
        }
    }
}

/// Whether some valid escape in `text` could be read as a command.
#[inline]
pub(super) fn may_hold_command<U: Unit>(text: &[U]) -> bool {
    scan::any_mark(text, |at| (is_lookalike(text, at) && may_be_command(text, at)).into())
}

/// Whether `\b`, `\f`, `\n`, `\r` or `\t` is at `at`.
#[inline(always)]
pub(in crate::tolerant) fn is_lookalike<U: Unit>(text: &[U], at: usize) -> bool {
    text[at].byte() == b'\\'
        && ESCAPE_LETTERS.contains(&scan::byte_at(text, at + 1))
        && text[..at].iter().rev().take_while(|unit| unit.byte() == b'\\').count() % 2 == 0
}

/// Whether the escape at `at` could be read as a command.
#[inline]
pub(in crate::tolerant) fn may_be_command<U: Unit>(text: &[U], at: usize) -> bool {
    let end = letters_end(text, at + 1);
    end > at + 2 && matches!(text[at + 1].byte(), b'b' | b'f')
        || is_unknown_command(text, at)
        || look_up(text, at + 1, end).is_some()
}

/// Whether the backslash at `at` stands where a formula has its commands, before a long enough
/// name in lower case.
pub(super) fn is_unknown_command<U: Unit>(text: &[U], at: usize) -> bool {
    at > 0
        && b" $({".contains(&text[at - 1].byte())
        && (at + 1..at + 6).all(|at| scan::byte_at(text, at).is_ascii_lowercase())
}
