//! What a caller can change to get past an error, and how each kind of caller would write that.

use crate::fix::{Grade, Kind};

/// The way in which a caller gives options.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Keyword arguments: `allow="guessed"`.
    Python,
    /// Flags: `--allow guessed`.
    Command,
}

/// What would get a text or a schema accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Allowing this grade.
    Allow(Grade),
    /// Allowing this kind, on top of the default.
    AllowKind(Kind),
    /// Making every conversion that the schema guides.
    Coerce,
    /// Allowing a cut text, and keeping the scalar that the cut went through.
    KeepCutScalar,
    /// No longer denying this kind.
    StopDenying(Kind),
    /// Nothing, since the provider reported a cut. The partial value can still be read.
    ReadPartialData,
    /// Letting Python convert longer integers.
    RaiseDigitLimit,
    /// Supplying the document that a reference leads to.
    SupplyDocument,
}

impl Remedy {
    /// Whether it helps the caller of a guard, which admits no guess.
    pub fn is_open_to_a_guard(self) -> bool {
        match self {
            Self::Allow(grade) => grade <= Grade::Normalized,
            Self::KeepCutScalar => false,
            _ => true,
        }
    }

    /// The option to give, if the remedy is one.
    pub fn option(self, syntax: Syntax) -> Option<String> {
        let option = |name, value| match syntax {
            Syntax::Python => format!("{name}=\"{value}\""),
            Syntax::Command => format!("--{name} {value}"),
        };
        Some(match (self, syntax) {
            (Self::Allow(grade), _) => option("allow", grade.name()),
            (Self::AllowKind(kind), _) => {
                // A set that names a fix stands in place of the default.
                let default = kind.grade().map(|_| ["extracted", "normalized"]);
                let names = Vec::from_iter(default.into_iter().flatten().chain([kind.name()]));
                match syntax {
                    Syntax::Python => format!("allow={{\"{}\"}}", names.join("\", \"")),
                    Syntax::Command => format!("--allow {}", names.join(",")),
                }
            }
            (Self::Coerce, Syntax::Python) => "coerce=True".into(),
            (Self::Coerce, Syntax::Command) => "--coerce".into(),
            (Self::KeepCutScalar, _) => {
                format!("{} with {}", option("allow", "truncated"), option("partial", "all"))
            }
            _ => return None,
        })
    }

    /// The remedy as a clause of a message.
    pub fn spelled(self, syntax: Syntax) -> String {
        match (self, syntax) {
            (Self::Allow(_) | Self::AllowKind(_) | Self::Coerce | Self::KeepCutScalar, _) => {
                format!("{} would accept it", self.option(syntax).unwrap_or_default())
            }
            (Self::StopDenying(kind), Syntax::Python) => format!("deny has \"{}\"", kind.name()),
            (Self::StopDenying(kind), Syntax::Command) => format!("--deny has {}", kind.name()),
            (Self::ReadPartialData, Syntax::Python) => {
                "no option accepts that; Result.data has what arrived".into()
            }
            (Self::ReadPartialData, Syntax::Command) => "no option accepts that".into(),
            (Self::RaiseDigitLimit, Syntax::Python) => {
                "sys.set_int_max_str_digits raises it".into()
            }
            (Self::RaiseDigitLimit, Syntax::Command) => "PYTHONINTMAXSTRDIGITS raises it".into(),
            (Self::SupplyDocument, Syntax::Python) => {
                "nothing is fetched, so pass other documents as registry={uri: schema}".into()
            }
            (Self::SupplyDocument, Syntax::Command) => {
                "nothing is fetched, so put the other document under $defs, with its $id".into()
            }
        }
    }
}
