//! What the caller asks for, and what a reading can be turned down for.

use super::Stop;
use crate::fix::{Grade, Kinds};
use crate::scan::skip_whitespace;
use crate::schema::{Lowering, Schema};
use crate::text::Unit;
use crate::tolerant::{Partial, may_hold_command};

/// The options that every entry point takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// The fixes that are accepted.
    pub allow: Kinds,
    /// The fixes and warnings that are refused, whatever `allow` says.
    pub deny: Kinds,
    /// What is kept of a value that is cut off.
    pub partial: Partial,
    /// The conversions that the schema may guide, which are then accepted.
    pub coerce: Kinds,
    /// Whether the prompt opened a reasoning block, so that the text starts inside it.
    pub thinking: bool,
    /// Whether `\frac` and the like are LaTeX even in a text that is valid JSON.
    pub latex: bool,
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
    };

    /// For the arguments of a call: exact JSON, with nothing suspect in it.
    #[doc(hidden)]
    pub const GUARD: Self = Self { allow: Kinds::NONE, deny: Kinds::WARNINGS, ..Self::DEFAULT };

    /// Whether valid JSON means what it says, so that the strict parser alone may read it.
    #[inline]
    pub const fn takes_json_as_is(&self) -> bool {
        !(self.thinking || self.latex)
    }

    /// As [`Options::takes_json_as_is`], for one text: most have nothing that may be LaTeX.
    #[inline]
    pub(crate) fn takes_as_is<U: Unit>(&self, text: &[U]) -> bool {
        !(self.thinking || self.latex && may_hold_command(text))
    }

    /// Those of `kinds` that keep a reading from being accepted.
    #[inline]
    pub fn refused(&self, kinds: Kinds) -> Kinds {
        (kinds - self.allow - Kinds::WARNINGS - Kinds::COERCIONS) | (kinds & self.deny)
    }
}

/// Why a text was not accepted. Of several that apply, the first is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// The bytes are not text.
    Encoding,
    /// The text passed a limit.
    Limit,
    /// See [`Stop::Refused`].
    Refused,
    /// See [`Stop::Paused`].
    Paused,
    /// See [`Stop::Failed`].
    Failed,
    /// The text was cut off.
    Truncated,
    /// The text holds no JSON.
    NoJson,
    /// Reading it took a fix, or gave a warning, that the options refuse.
    RepairRefused,
    /// The value breaks the schema.
    Schema,
}

impl Cause {
    /// The public name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Encoding => "encoding",
            Self::Limit => "limit",
            Self::Refused => "refused",
            Self::Paused => "paused",
            Self::Failed => "failed",
            Self::Truncated => "truncated",
            Self::NoJson => "no_json",
            Self::RepairRefused => "repair_refused",
            Self::Schema => "schema",
        }
    }
}

/// All that decides how one text is read.
#[derive(Debug, Clone, Copy)]
pub struct Task<'s> {
    /// The caller's options.
    pub options: Options,
    /// Ranks candidates, guides coercion, words violations and, with `validates`, judges the value.
    pub schema: Option<&'s Schema>,
    /// False when a type's own validation takes the place of the schema's.
    pub validates: bool,
    /// Why the text ends.
    pub stop: Stop,
    /// How the schema was reshaped for the provider that the text came from.
    pub lowering: Option<&'s Lowering>,
    /// Set when the text is the arguments of a call.
    pub guard: Option<Guard<'s>>,
    /// The most digits of an integer that the caller can convert.
    pub integer_digits: usize,
}

impl Task<'_> {
    /// A complete text, with no schema and the default options.
    pub const DEFAULT: Self = Self {
        options: Options::DEFAULT,
        schema: None,
        validates: true,
        stop: Stop::Complete,
        lowering: None,
        guard: None,
        integer_digits: usize::MAX,
    };

    /// No caller may set [`Task::integer_digits`] below this.
    pub const LEAST_INTEGER_DIGITS: usize = 640;
}

/// What the arguments of a call must meet, beyond the schema.
#[derive(Debug, Clone, Copy, Default)]
pub struct Guard<'s> {
    /// Whether they must be an object, whatever the schema allows.
    pub needs_object: bool,
    /// For a type: the schema, closed to the keys that the type would drop.
    pub closed: Option<&'s Schema>,
}

impl Guard<'_> {
    /// The most that a guard may be told to allow.
    pub const MOST_ALLOWED: Kinds = Kinds::up_to(Grade::Normalized);

    /// Whether `arguments` stands for `{}`. A call that was cut off after its name looks the same
    /// as one without arguments, so only the stop can tell.
    pub fn has_no_arguments<U: Unit>(arguments: &[U], stop: Stop) -> bool {
        stop == Stop::Complete && skip_whitespace(arguments, 0) == arguments.len()
    }
}
