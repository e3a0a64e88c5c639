//! What the caller asks for.

use crate::fix::{Grade, Kind, Kinds};
use crate::tolerant::{Latex, Partial};

/// The options that every entry point takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// The fixes that are accepted, and the signs of damage that are.
    pub allow: Kinds,
    /// The fixes and warnings that are refused, whatever `allow` says.
    pub deny: Kinds,
    /// What is kept of a value that is cut off.
    pub partial: Partial,
    /// The conversions that the schema may guide, which are then accepted.
    pub coerce: Kinds,
    /// Whether the prompt opened a reasoning block, so that the text starts inside it.
    pub thinking: bool,
    /// Whether the text is known to hold LaTeX, so that `\tau` and the like need no other sign.
    pub latex: bool,
    /// Whether the text is read again for a batch that a release before 0.3 stored.
    #[doc(hidden)]
    pub is_of_old_batch: bool,
    /// Whether every bracket starts a value, as it does for json_repair.
    #[doc(hidden)]
    pub takes_any_bracket: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Options {
    /// What needs no guess.
    pub const DEFAULT: Self = Self {
        allow: Kinds::up_to(Grade::Normalized),
        deny: Kinds::NONE,
        partial: Partial::Strings,
        coerce: Kinds::NONE,
        thinking: false,
        latex: false,
        is_of_old_batch: false,
        takes_any_bracket: false,
    };

    /// What these options meant before 0.3.
    #[doc(hidden)]
    pub fn of_old_batch(mut self) -> Self {
        let were_guesses = Kinds::of(&[Kind::Apostrophe, Kind::EscapedQuotes]);
        let allowed_guesses = self.allow & Kinds::of(&[Kind::InnerQuote, Kind::OverEscaped]);
        self.allow = (self.allow - were_guesses) | allowed_guesses.with_narrower_kinds();
        self.allow = (self.allow - Kind::BareLabel.into()) | Kinds::DAMAGE | Kind::HalfEscaped;
        if self.allow.contains(Kind::Reasoning) {
            self.allow |= Kind::MisplacedReasoning;
        }
        Self { is_of_old_batch: true, ..self }
    }

    /// Those of `kinds` that keep a reading from being accepted.
    #[inline(always)]
    pub fn refused(&self, kinds: Kinds) -> Kinds {
        self.refused_among(kinds, Kinds::DAMAGE)
    }

    /// `grave` are the warnings that refuse a reading unless they are allowed.
    #[inline(always)]
    pub(crate) fn refused_among(&self, kinds: Kinds, grave: Kinds) -> Kinds {
        (kinds - self.allow - self.coerce - (Kinds::WARNINGS - grave)) | (kinds & self.deny)
    }

    /// Where the fix `latex` would be refused, JSON keeps its value and gets a warning.
    pub(crate) fn latex_mode(&self) -> Latex {
        match self.latex {
            true => Latex::Expected,
            _ if self.is_of_old_batch || !self.refused(Kind::Latex.into()).is_empty() => {
                Latex::NotInJson
            }
            _ => Latex::Clear,
        }
    }
}
