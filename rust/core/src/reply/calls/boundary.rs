//! Where a call that has lost its own end must stop.

use super::remnants::after_element_token;
use super::tags::{Tag, tag_at};
use crate::reply::markers::{Role as Part, marker_at};
use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// A marker that no call goes on past, unless it is inside a string.
#[derive(Debug, Clone)]
pub(super) enum Boundary {
    Tag(Tag),
    ReasoningEnd,
    /// The end of the turn, or another special token.
    Token,
}

pub(super) fn boundary_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Boundary> {
    if !matches!(source.byte(at), b'<' | b'[' | b']') {
        return None;
    }
    if let Some(tag) = tag_at(source, at) {
        return Some(Boundary::Tag(tag));
    }
    let marker = marker_at(source, at)?;
    match marker.role {
        // Alone, it is a piece of a broken tag.
        _ if after_element_token(source, at) == Some(marker.end) => None,
        Part::ReasoningEnd => Some(Boundary::ReasoningEnd),
        Part::Token | Part::TurnEnd | Part::OtherTurn => Some(Boundary::Token),
        _ => None,
    }
}

/// The offset of the next boundary, and its tag if it is one of a call; or the end of the text.
pub(super) fn next_boundary<U: Unit>(source: &Source<U>, mut at: usize) -> (usize, Option<Tag>) {
    loop {
        at = source.find(at, *b"<[]");
        match boundary_at(source, at) {
            Some(Boundary::Tag(tag)) => return (at, Some(tag)),
            None if !source.is_end(at) => at += 1,
            _ => return (at, None),
        }
    }
}

/// Whether the marker at `at` stands as a word in a sentence, or in quotes.
pub(super) fn is_mentioned<U: Unit>(source: &Source<U>, at: usize) -> bool {
    match source.byte_before(at) {
        b'`' | b'"' | b'\'' | b'(' => true,
        _ => {
            let gap = source.skip_back(at, |byte| byte == b' ');
            gap < at && !is_line_break(source.byte_before(gap)) && source.byte_before(gap) != b'\t'
        }
    }
}

/// Whether what starts at `at` has the start of a sentence before it, or an opening quote.
pub(super) fn is_in_sentence<U: Unit>(source: &Source<U>, at: usize) -> bool {
    match source.char_before(at) {
        (' ', gap) => matches!(source.char_before(gap).0, c if c.is_alphanumeric() || c == ','),
        (char, _) => "\"'“‘(".contains(char),
    }
}

/// Whether the text at `at` can only be the rest of a sentence.
pub(super) fn continues_sentence<U: Unit>(source: &Source<U>, at: usize) -> bool {
    match source.char(at) {
        (' ', next) => source.char(next).0.is_lowercase(),
        (char, _) => ".,\"'”’)*".contains(char),
    }
}

/// Where a call ended.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ending {
    pub at: usize,
    /// A later call that ends by this offset may be only a part of one of this call's strings.
    pub doubtful_until: usize,
}

impl Ending {
    pub fn at(at: usize) -> Self {
        Self { at, doubtful_until: 0 }
    }

    /// At a marker inside a string that was found to be broken at `broken`.
    pub fn in_string<U: Unit>(source: &Source<U>, marker: usize, broken: usize) -> Self {
        let doubtful_until = match boundary_at(&Source::new(source.text, true), marker) {
            Some(Boundary::ReasoningEnd) => 0,
            _ if follows_bracket(source, marker) => broken,
            _ => usize::MAX,
        };
        Self { at: marker, doubtful_until }
    }
}

/// Whether a closing bracket or a fence comes before `at`, as it does at the end of a call.
pub(super) fn follows_bracket<U: Unit>(source: &Source<U>, at: usize) -> bool {
    b"}])`".contains(&symbol_before(source, at))
}

/// The last character before `at` that is no white space.
pub(super) fn symbol_before<U: Unit>(source: &Source<U>, at: usize) -> u8 {
    source.byte_before(source.skip_back(at, |byte| byte.is_ascii_whitespace()))
}
