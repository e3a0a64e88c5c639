//! How one text is read, and what a reading can be turned down for.

use std::borrow::Cow;

use super::Stop;
use crate::fix::{Kind, Kinds};
use crate::options::Options;
use crate::scan::next_token;
use crate::schema::{Lowering, Schema};
use crate::text::Unit;
use crate::tolerant::Latex;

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
    /// The call names no tool that there is.
    UnknownTool,
    /// The call follows one that was refused.
    HeldBack,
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
            Self::UnknownTool => "unknown_tool",
            Self::HeldBack => "held_back",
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
    /// Whether the caller has said so. If not, a text that ends inside its value may have been cut.
    pub is_stop_known: bool,
    /// How the schema was reshaped for the provider that the text came from.
    pub lowering: Option<&'s Lowering>,
    /// Set when the text is the arguments of a call.
    pub guard: Option<&'s Guard>,
    /// Set when the schema is a type.
    pub typed: Option<Typed<'s>>,
    /// Set when a text that `json.loads` takes must give that value.
    pub drop_in: Option<DropIn>,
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
        typed: None,
        drop_in: None,
        is_stop_known: false,
        integer_digits: usize::MAX,
    };

    /// The same for `loads`.
    pub const DROP_IN: Self = Self { drop_in: Some(DropIn::Strict), ..Self::DEFAULT };

    /// No caller may set [`Task::integer_digits`] below this.
    pub const LEAST_INTEGER_DIGITS: usize = 640;

    /// Those of `kinds` that keep a reading from being accepted. A guard tolerates no warning, and
    /// a drop-in every one in a text that is JSON.
    #[inline(always)]
    pub fn refused(&self, kinds: Kinds) -> Kinds {
        let grave = match (self.guard, self.drop_in) {
            (Some(_), _) => Kinds::WARNINGS,
            (_, Some(_)) if (kinds - Kinds::WARNINGS).is_empty() => Kinds::NONE,
            _ => Kinds::DAMAGE,
        };
        self.options.refused_among(kinds, grave)
    }

    /// The gate's objection, if that is the cause in place of `own`. A limit or a stop says more,
    /// and the faults of a call that is merely held back are for the model to hear of.
    #[inline]
    pub(super) fn objection(&self, own: Option<Cause>) -> Option<&Objection> {
        self.guard?.objection.as_ref().filter(|objection| match own {
            None => true,
            Some(own) if objection.cause == Cause::HeldBack => own == Cause::HeldBack,
            Some(own) => own != Cause::Limit && self.stop == Stop::Complete,
        })
    }

    /// The conversions that may be made. A type would make the lossless ones in silence.
    #[inline]
    pub(crate) fn conversions(&self) -> Kinds {
        let of_type = if self.typed.is_some() { Kinds::LOSSLESS_COERCIONS } else { Kinds::NONE };
        self.options.coerce | self.guard.map_or(of_type, |guard| guard.conversions)
    }

    /// Whether a text that is JSON is rather a string that the schema lists, as `2` is for `"2"`.
    #[inline]
    pub(super) fn is_label<U: Unit>(&self, text: &[U]) -> bool {
        let is_bare = !matches!(next_token(text, 0).1, b'{' | b'[' | b'"');
        is_bare
            && self.options.refused(Kind::BareLabel.into()).is_empty()
            && self.schema.is_some_and(|schema| schema.lists_spelling(text))
    }

    /// Whether JSON needs no closer look than the strict parser's.
    #[inline(always)]
    pub fn takes_json_unseen(&self) -> bool {
        let Options { thinking, latex, deny, .. } = self.options;
        self.drop_in.is_some() && !(thinking || latex || deny.meets(Kinds::WARNINGS))
    }

    pub(super) fn latex_mode(&self) -> Latex {
        match self.options.latex_mode() {
            Latex::Clear if self.drop_in.is_some() => Latex::NotInJson,
            mode => mode,
        }
    }
}

/// Which call of `json.loads` a caller has replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DropIn {
    /// The usual one.
    Strict,
    /// One with `strict=False`.
    Lenient,
}

/// What keeps a type's own validation from converting or dropping a part of the value in silence.
#[derive(Debug, Clone, Copy)]
pub struct Typed<'s> {
    /// Takes the values that the type takes as they are written.
    pub as_written: &'s Schema,
    /// Takes all that the type does.
    pub lenient: &'s Schema,
}

/// What the gate has found out about a call, and what its arguments must meet beyond the schema.
#[derive(Debug, Clone, Default)]
pub struct Guard {
    /// Whether they must be an object, whatever the schema allows.
    pub needs_object: bool,
    /// The conversions that are made although the options do not ask for them.
    pub conversions: Kinds,
    /// A fix that the call took outside its arguments.
    pub fix: Option<Kind>,
    /// Why it does not run, whatever its arguments are.
    pub objection: Option<Objection>,
}

/// A cause that does not lie in the text.
#[derive(Debug, Clone)]
pub struct Objection {
    pub(super) cause: Cause,
    /// For the model, and for the programmer.
    pub(super) message: Cow<'static, str>,
}

impl Objection {
    pub(crate) fn new(cause: Cause, message: impl Into<Cow<'static, str>>) -> Self {
        Self { cause, message: message.into() }
    }
}
