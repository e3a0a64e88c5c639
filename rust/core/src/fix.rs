//! What reading a text took: grades, the kinds of fix and warning, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

use crate::tape::NodeId;

/// How far a reading is from plain JSON, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grade {
    /// The whole text is JSON.
    Exact,
    /// Valid JSON inside other text.
    Extracted,
    /// Other syntax, with only one possible reading.
    Normalized,
    /// Structure or content was inferred.
    Guessed,
    /// The text ended inside the value.
    Truncated,
}

impl Grade {
    /// Every grade, best first.
    pub const ALL: [Self; 5] =
        [Self::Exact, Self::Extracted, Self::Normalized, Self::Guessed, Self::Truncated];

    /// The public name.
    pub const fn name(self) -> &'static str {
        ["exact", "extracted", "normalized", "guessed", "truncated"][self as usize]
    }

    /// The grade with this public name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|grade| grade.name() == name)
    }
}

macro_rules! kinds {
    ($($grade:expr => { $($kind:ident $name:literal $summary:literal,)* })*) => {
        /// A kind of fix or of warning.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($(#[doc = $summary] $kind,)*)*
        }

        impl Kind {
            /// Every kind, in the order of their grades.
            pub const ALL: &[Self] = &[$($(Self::$kind,)*)*];

            /// The public name.
            pub const fn name(self) -> &'static str {
                match self { $($(Self::$kind => $name,)*)* }
            }

            /// What was found in the text, in words for a person or a model.
            pub const fn summary(self) -> &'static str {
                match self { $($(Self::$kind => $summary,)*)* }
            }

            /// The grade that a fix gives; a warning has none.
            pub const fn grade(self) -> Option<Grade> {
                match self { $($(Self::$kind)|* => $grade,)* }
            }
        }
    };
}

kinds! {
    Some(Grade::Extracted) => {
        Bom "bom" "a byte order mark",
        Fence "fence" "a Markdown fence",
        Prose "prose" "text outside the JSON",
        Reasoning "reasoning" "a reasoning block",
        MisplacedReasoning "misplaced_reasoning" "reasoning that is not one whole block at the start",
        Tag "tag" "a tag outside the JSON",
        Sibling "sibling" "one of several values",
        CallMarkup "call_markup" "the markup of a tool call",
        TextAfterCalls "text_after_calls" "text after the last call",
    }
    Some(Grade::Normalized) => {
        TrailingComma "trailing_comma" "a comma before a closing bracket",
        Comment "comment" "a comment",
        SingleQuotes "single_quotes" "a string in single quotes",
        CurlyQuotes "curly_quotes" "a string in curly quotes",
        TripleQuotes "triple_quotes" "a string in triple quotes",
        EscapedApostrophe "escaped_apostrophe" "a backslash before an apostrophe",
        LineContinuation "line_continuation" "a backslash before a line break",
        ControlCharacter "control_character" "a raw line break or control character in a string",
        BareKey "bare_key" "a key without quotes",
        PythonLiteral "python_literal" "true, false or null in another spelling",
        Tuple "tuple" "an array in parentheses",
        NumberFormat "number_format" "a number in a notation that JSON lacks",
        Whitespace "whitespace" "white space that JSON lacks",
        MissingWrapper "missing_wrapper" "a call without the markers that go around it",
        MarkerVariant "marker_variant" "a marker in another spelling",
        StrayMarker "stray_marker" "a surplus marker",
        EncodedArguments "encoded_arguments" "arguments as JSON inside a string",
        OmittedCloser "omitted_closer" "a whole call without its closing marker",
        NameVariant "name_variant" "the name of a tool or of a parameter in another spelling",
        BlockQuote "block_quote" "the mark of a block quote",
        Latex "latex" "LaTeX whose backslashes are not escaped",
        PairedQuotes "paired_quotes" "an unescaped quotation inside a string",
        MissingLineComma "missing_line_comma" "a missing comma at the end of a line",
        Apostrophe "apostrophe" "an unescaped apostrophe between single quotes",
        EscapedQuotes "escaped_quotes" "a backslash before every quote",
        BareLabel "bare_label" "a bare word or number in place of JSON",
        CoercedNumber "coerced_number" "a number written as a string",
        CoercedBoolean "coerced_boolean" "a boolean written as a string",
        CoercedJson "coerced_json" "JSON encoded in a string",
        CoercedNull "coerced_null" "a null in place of no value, or written as a string",
    }
    Some(Grade::Guessed) => {
        InnerQuote "inner_quote" "an unescaped quote inside a string",
        MissingQuote "missing_quote" "a missing or mismatched quote",
        ForeignQuotes "foreign_quotes" "a string in another language's quotes",
        Concatenation "concatenation" "a string in several pieces",
        InvalidEscape "invalid_escape" "a backslash that starts no JSON escape",
        AmbiguousEscape "ambiguous_escape" "an escape that may be a LaTeX command",
        HalfEscaped "half_escaped" "a string that is escaped only in part",
        OverEscaped "over_escaped" "text that was escaped once too often",
        MissingComma "missing_comma" "a missing comma",
        ExtraComma "extra_comma" "a comma with no value before it",
        MissingColon "missing_colon" "a missing colon",
        WrongSeparator "wrong_separator" "another sign in place of a comma or colon",
        MissingValue "missing_value" "a key with no value",
        WrongBracket "wrong_bracket" "a bracket of the wrong kind",
        MissingBracket "missing_bracket" "a missing bracket",
        ExtraBracket "extra_bracket" "a surplus bracket",
        DoubleBraces "double_braces" "doubled braces",
        BareValue "bare_value" "a value without quotes that is no number or literal",
        ForeignLiteral "foreign_literal" "another language's literal",
        FullwidthPunctuation "fullwidth_punctuation" "a full-width or typographic sign",
        GroupedDigits "grouped_digits" "a comma inside a number",
        LeadingZero "leading_zero" "a number with a leading zero",
        Parentheses "parentheses" "parentheses that may not be a tuple",
        Placeholder "placeholder" "an ellipsis in place of content",
        AmbiguousComment "ambiguous_comment" "a comment that may be part of a value",
        StrayText "stray_text" "text between the members of the JSON",
        Rival "rival" "another value that may be the answer",
        Leftover "leftover" "a piece of JSON beside the value",
        MissingCloser "missing_closer" "a missing closing tag",
        AmbiguousType "ambiguous_type" "a value that may be a string or another type",
        AmbiguousBoundary "ambiguous_boundary" "markup that may be a part of a value",
        QuotedCall "quoted_call" "a call in a code block or a sentence, where it may be an example",
        CallInReasoning "call_in_reasoning" "a call inside the reasoning",
        GuessedName "guessed_name" "a tool's name that is joined to other text",
        PositionalArgument "positional_argument" "an argument without its name",
        UnreadableCall "unreadable_call" "a call without a name and arguments that can be read",
        AfterDoubt "after_doubt" "a call that may be a part of the broken call before it",
        UnknownToken "unknown_token" "a special token whose meaning is not known",
        OtherTurn "other_turn" "a second turn of the model's, so that one may be the prompt's",
        Embedded "embedded" "a value inside other syntax",
        Template "template" "a value that holds only placeholders",
        Citation "citation" "a number in brackets that may be a citation",
        CoercedCase "coerced_case" "an allowed value in another letter case",
        CoercedArray "coerced_array" "a lone item in place of an array",
        CoercedWrapper "coerced_wrapper" "a needless wrapper object",
        CoercedKey "coerced_key" "a key in another style than the schema's",
        CoercedBareArray "coerced_bare_array" "an array without the object around it",
        CoercedEnvelope "coerced_envelope" "a whole call in place of its arguments",
    }
    Some(Grade::Truncated) => {
        Truncated "truncated" "the end of a text that was cut off",
    }
    None => {
        DuplicateKey "duplicate_key" "a key that its object has already",
        SuspiciousEscape "suspicious_escape" "an escape that looks like a backslash left unescaped",
        Elision "elision" "a sign that content was left out",
        SwallowedMarkup "swallowed_markup" "a string that runs on into the markup of its call",
        SplitNumber "split_number" "a comma that may be inside a number",
        TerminalCode "terminal_code" "a terminal's control sequence inside a string",
        SchemaEcho "schema_echo" "the schema itself, in place of a value that meets it",
        // A duplicate key with the same value. It loses nothing, so it refuses nothing.
        RepeatedMember "duplicate_key" "a key that its object has already",
        NonFiniteNumber "non_finite_number" "a number that is not finite",
        LoneSurrogate "lone_surrogate" "half of a surrogate pair",
        AmidProse "amid_prose" "prose beside or after the value",
    }
}

impl Kind {
    /// The kind with this public name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

/// A set of kinds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Kinds(u128);

const _: () = assert!(Kind::ALL.len() <= u128::BITS as usize);

impl Kinds {
    /// No kind.
    pub const NONE: Self = Self(0);
    /// Every kind.
    pub const ALL: Self = Self(Self::between(Kind::Bom, Kind::AmidProse));
    /// The kinds that leave the grade as it is.
    pub const WARNINGS: Self = Self(Self::between(Kind::DuplicateKey, Kind::AmidProse));
    /// The warnings that show a value to be damaged. They refuse it unless they are allowed.
    pub const DAMAGE: Self = Self(Self::between(Kind::DuplicateKey, Kind::SchemaEcho));
    /// The conversions that lose nothing, and that the schema is a witness for.
    pub const LOSSLESS_COERCIONS: Self =
        Self(Self::between(Kind::CoercedNumber, Kind::CoercedNull));
    /// The conversions that a schema guides.
    pub const COERCIONS: Self =
        Self(Self::LOSSLESS_COERCIONS.0 | Self::between(Kind::CoercedCase, Kind::CoercedEnvelope));

    const fn between(first: Kind, last: Kind) -> u128 {
        (u128::MAX >> (127 - last as u32)) & (u128::MAX << first as u32)
    }

    /// The set of these kinds.
    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    /// What these kinds stand for in `allow` and `deny`: some cover narrower ones.
    #[inline]
    pub fn with_narrower_kinds(self) -> Self {
        const COVERS: [(Kind, Kinds); 9] = [
            (Kind::MissingCloser, Kinds::of(&[Kind::OmittedCloser])),
            (Kind::MarkerVariant, Kinds::of(&[Kind::NameVariant])),
            (Kind::InvalidEscape, Kinds::of(&[Kind::Latex, Kind::AmbiguousEscape])),
            (Kind::InnerQuote, Kinds::of(&[Kind::PairedQuotes, Kind::Apostrophe])),
            (Kind::OverEscaped, Kinds::of(&[Kind::EscapedQuotes])),
            (Kind::MissingComma, Kinds::of(&[Kind::MissingLineComma])),
            (Kind::StrayText, Kinds::of(&[Kind::BlockQuote])),
            (Kind::Leftover, Kinds::of(&[Kind::Embedded])),
            (Kind::DuplicateKey, Kinds::of(&[Kind::RepeatedMember])),
        ];
        let covered = COVERS.iter().filter(|(wide, _)| self.contains(*wide));
        covered.fold(self, |all, &(_, narrow)| all | narrow)
    }

    /// What is accepted with this grade and with every better one.
    #[inline]
    pub const fn up_to(grade: Grade) -> Self {
        const BY_GRADE: [u128; 5] = {
            let (mut sets, mut index) = ([0; 5], 0);
            while index < Kind::ALL.len() {
                if let Some(grade) = Kind::ALL[index].grade() {
                    let damage =
                        if grade as u8 >= Grade::Guessed as u8 { Kinds::DAMAGE.0 } else { 0 };
                    sets[grade as usize] = Kinds::between(Kind::ALL[0], Kind::ALL[index]) | damage;
                }
                index += 1;
            }
            sets
        };
        Self(BY_GRADE[grade as usize])
    }

    /// What is accepted with this grade and with no better one.
    pub fn of_grade(grade: Grade) -> Self {
        let better = Grade::ALL[(grade as usize).saturating_sub(1)];
        Self::up_to(grade) - Self::up_to(better)
    }

    /// The kinds of both sets.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the sets share a kind.
    #[inline]
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The public names of the kinds, each once.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let is_named = self.contains(Kind::DuplicateKey);
        self.iter().filter(move |&kind| !is_named || kind != Kind::RepeatedMember).map(Kind::name)
    }

    /// Whether the set has this kind.
    #[inline]
    pub const fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u32 & 1 == 1
    }

    /// Whether the set has no kind.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The kinds in the set.
    pub fn iter(self) -> impl Iterator<Item = Kind> {
        let rest = |&bits: &u128| Some(bits & bits.wrapping_sub(1));
        let sets = std::iter::successors(Some(self.0), rest).take_while(|&bits| bits != 0);
        sets.map(|bits| Kind::ALL[bits.trailing_zeros() as usize])
    }

    /// The worst grade among the fixes in the set.
    #[inline(always)]
    pub fn grade(self) -> Grade {
        let worst = (self - Self::WARNINGS).0.checked_ilog2();
        worst.and_then(|index| Kind::ALL[index as usize].grade()).unwrap_or(Grade::Exact)
    }
}

impl From<Kind> for Kinds {
    #[inline]
    fn from(kind: Kind) -> Self {
        Self(1 << kind as u32)
    }
}

impl FromIterator<Kind> for Kinds {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        // A table is quicker than a shift of 128 bits.
        static BITS: [u128; Kind::ALL.len()] = {
            let (mut bits, mut index) = ([0; Kind::ALL.len()], 0);
            while index < bits.len() {
                (bits[index], index) = (1 << index, index + 1);
            }
            bits
        };
        Self(kinds.into_iter().fold(0, |set, kind| set | BITS[kind as usize]))
    }
}

impl<T: Into<Kinds>> BitOr<T> for Kinds {
    type Output = Self;

    #[inline]
    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Kinds>> BitOrAssign<T> for Kinds {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Kinds {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// A stretch of the text, in units.
pub type Span = Range<usize>;

/// One thing that reading had to do, or one warning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fix {
    /// What was found.
    pub kind: Kind,
    // The limit on a text's size keeps these in 32 bits.
    start: u32,
    end: u32,
    node: u32,
}

impl Fix {
    /// A fix at `span` that concerns the value or key at `node`.
    #[inline]
    pub fn new(kind: Kind, span: Span, node: NodeId) -> Self {
        Self { kind, start: span.start as u32, end: span.end as u32, node: node as u32 }
    }

    /// Where it is in the text; empty for something that is missing.
    #[inline]
    pub fn span(self) -> Span {
        self.start as usize..self.end as usize
    }

    /// The value or key that it concerns.
    #[inline]
    pub fn node(self) -> NodeId {
        self.node as NodeId
    }
}
