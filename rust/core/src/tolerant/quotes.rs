//! The ways in which a string can be quoted.

use crate::fix::Kind;
use crate::source::Source;
use crate::text::Unit;

/// A style of quoting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Quote {
    #[default]
    Double,
    Single,
    CurlyDouble,
    CurlySingle,
    /// `「...」` and `＂...＂`
    Fullwidth,
    Backtick,
    /// `\"...\"`
    Escaped,
}

impl Quote {
    /// The quote that opens a string at `at`, and the offset of the content.
    pub(crate) fn opening<U: Unit>(source: &Source<U>, at: usize) -> Option<(Self, usize)> {
        let (char, next) = source.char(at);
        let quote = match char {
            '"' => Self::Double,
            '\'' => Self::Single,
            '“' | '”' | '„' | '«' => Self::CurlyDouble,
            '‘' | '’' => Self::CurlySingle,
            '「' | '＂' => Self::Fullwidth,
            '`' if !source.starts_with(next, b"``") => Self::Backtick,
            '\\' if source.byte(next) == b'"' => return Some((Self::Escaped, next + 1)),
            _ => return None,
        };
        Some((quote, next))
    }

    /// The offset after a quote at `at` that can close this style.
    #[inline]
    pub(crate) fn closing<U: Unit>(self, source: &Source<U>, at: usize) -> Option<usize> {
        let (char, next) = source.char(at);
        match (self, char) {
            (Self::Double, '"')
            | (Self::Single, '\'')
            | (Self::CurlyDouble, '”' | '“' | '»')
            | (Self::CurlySingle, '’' | '‘')
            | (Self::Fullwidth, '」' | '＂')
            | (Self::Backtick, '`') => Some(next),
            (Self::Escaped, '\\') if source.byte(next) == b'"' => Some(next + 1),
            _ => None,
        }
    }

    /// Whether `char` is a quote that a careless writer closes this style with.
    pub(super) fn is_mismatched_closer(self, char: char) -> bool {
        matches!(
            (self, char),
            (Self::Double, '”')
                | (Self::Single, '’')
                | (Self::CurlyDouble | Self::Fullwidth | Self::Escaped, '"')
                | (Self::CurlySingle, '\'')
        )
    }

    /// The fix that a string in this style needs.
    pub(super) fn fix(self) -> Option<Kind> {
        match self {
            Self::Double => None,
            Self::Single => Some(Kind::SingleQuotes),
            Self::CurlyDouble | Self::CurlySingle => Some(Kind::CurlyQuotes),
            Self::Fullwidth => Some(Kind::FullwidthPunctuation),
            Self::Backtick => Some(Kind::ForeignQuotes),
            Self::Escaped => Some(Kind::OverEscaped),
        }
    }
}
