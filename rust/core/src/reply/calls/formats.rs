//! The formats in which models write tool calls. A new model is a new row.

use std::fmt;

/// How a call gives its name and its arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// One JSON object holds both.
    Envelope,
    /// An array of such objects.
    EnvelopeList,
    /// The name, then JSON.
    NamedJson,
    /// The word `function`, the name, then JSON in a fence.
    FencedJson,
    /// A tag with the name, then a tag around each raw value.
    Tagged,
    /// The name, then tags around each key and each raw value.
    Keyed,
    /// A tag with the name, then an element for each value, at every depth.
    Nested,
    /// `name(key=value)`
    Python,
    /// `call:name{key:value}`
    Braced,
}

impl Shape {
    /// Whether a string can hold what ends it, with no escape to show that.
    pub fn has_raw_strings(self) -> bool {
        !matches!(self, Self::Envelope | Self::EnvelopeList | Self::NamedJson | Self::FencedJson)
    }
}

/// An opening marker, and the one that closes it. Empty if nothing does.
pub(super) type Pair = (&'static str, &'static str);

/// One way to write tool calls.
#[derive(Debug)]
pub struct Format {
    /// The public name.
    pub name: &'static str,
    pub(super) shape: Shape,
    /// The markers around a call, outermost first, each in all its spellings.
    pub(super) wrappers: &'static [&'static [Pair]],
    /// Whether a call is complete without its wrappers.
    pub(super) may_be_bare: bool,
    /// The tag that holds the tool's name.
    pub(super) function: Option<Pair>,
    /// Before the call's id.
    pub(super) id: Option<&'static str>,
    /// Between the name and the JSON.
    pub(super) separator: Option<&'static str>,
    /// Around a key that has tags of its own.
    pub(super) key: Option<Pair>,
    /// Around a raw value.
    pub(super) value: Option<Pair>,
    /// On both sides of a raw string.
    pub(super) quote: Option<&'static str>,
    /// Whether a line break is added on each side of a raw value.
    pub(super) pads_values: bool,
}

const fn row(name: &'static str, shape: Shape, wrappers: &'static [&'static [Pair]]) -> Format {
    Format {
        name,
        shape,
        wrappers,
        may_be_bare: false,
        function: None,
        id: None,
        separator: None,
        key: None,
        value: None,
        quote: None,
        pads_values: false,
    }
}

const TOOL_CALL: &[Pair] = &[("<tool_call>", "</tool_call>")];
const MISTRAL: &[Pair] = &[("[TOOL_CALLS]", ""), ("[TOOL_CALLS]", "[/TOOL_CALLS]")];
const FUNCTION_CALLS: Pair = ("<function_calls>", "</function_calls>");
const FUNCTION: Option<Pair> = Some(("<function=f>", "</function>"));
const PARAMETER: Option<Pair> = Some(("<parameter=k>", "</parameter>"));
const INVOKE: Option<Pair> = Some(("<invoke name=\"f\">", "</invoke>"));
const NAMED_PARAMETER: Option<Pair> = Some(("<parameter name=\"k\">", "</parameter>"));
const DEEPSEEK: &[&[Pair]] = &[
    &[("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>")],
    &[("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>")],
];
const DEEPSEEK_SEPARATOR: Option<&str> = Some("<｜tool▁sep｜>");

/// What MiniMax M3 writes before every tag.
pub(super) const NESTED_PREFIX: &str = "]<]minimax[>[";

/// The tokens of which Kimi K3 builds its tags.
pub(super) const ELEMENT_TOKENS: [&str; 3] = ["<|open|>", "<|close|>", "<|sep|>"];

/// The element in which Kimi K3 may give all the arguments as JSON.
pub(super) const JSON_ELEMENT: Pair = ("<|open|>json", "<|close|>json<|sep|>");

/// Of the rows that fit a call, the first is taken.
pub(super) static FORMATS: &[Format] = &[
    row("hermes", Shape::Envelope, &[TOOL_CALL]),
    Format {
        may_be_bare: true,
        ..row("llama3_json", Shape::Envelope, &[&[("<|python_tag|>", "")]])
    },
    row("mistral_array", Shape::EnvelopeList, &[MISTRAL]),
    row("command", Shape::EnvelopeList, &[&[("<|START_ACTION|>", "<|END_ACTION|>")]]),
    row("granite", Shape::EnvelopeList, &[&[("<|tool_call|>", ""), ("<tool_call>", "")]]),
    row("phi4_mini", Shape::EnvelopeList, &[&[("<|tool_call|>", "<|/tool_call|>")]]),
    Format {
        id: Some("[CALL_ID]"),
        separator: Some("[ARGS]"),
        ..row("mistral_args", Shape::NamedJson, &[MISTRAL])
    },
    Format { separator: DEEPSEEK_SEPARATOR, ..row("deepseek_v31", Shape::NamedJson, DEEPSEEK) },
    Format { separator: DEEPSEEK_SEPARATOR, ..row("deepseek_v3", Shape::FencedJson, DEEPSEEK) },
    Format {
        separator: Some("<|tool_call_argument_begin|>"),
        ..row(
            "kimi_k2",
            Shape::NamedJson,
            &[
                &[("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>")],
                &[("<|tool_call_begin|>", "<|tool_call_end|>")],
            ],
        )
    },
    row("harmony", Shape::NamedJson, &[]),
    Format { function: FUNCTION, ..row("functionary", Shape::NamedJson, &[]) },
    row("react", Shape::NamedJson, &[]),
    Format {
        function: FUNCTION,
        value: PARAMETER,
        pads_values: true,
        ..row("qwen_xml", Shape::Tagged, &[TOOL_CALL])
    },
    Format {
        function: FUNCTION,
        value: PARAMETER,
        ..row("seed_xml", Shape::Tagged, &[&[("<seed:tool_call>", "</seed:tool_call>")]])
    },
    Format {
        key: Some(("<arg_key>", "</arg_key>")),
        value: Some(("<arg_value>", "</arg_value>")),
        ..row("glm", Shape::Keyed, &[TOOL_CALL])
    },
    Format {
        function: INVOKE,
        value: NAMED_PARAMETER,
        ..row("claude_xml", Shape::Tagged, &[&[FUNCTION_CALLS]])
    },
    Format {
        function: INVOKE,
        value: NAMED_PARAMETER,
        ..row("minimax_m2", Shape::Tagged, &[&[("<minimax:tool_call>", "</minimax:tool_call>")]])
    },
    Format {
        function: Some(("<｜DSML｜invoke name=\"f\">", "</｜DSML｜invoke>")),
        value: Some(("<｜DSML｜parameter name=\"k\">", "</｜DSML｜parameter>")),
        ..row(
            "dsml",
            Shape::Tagged,
            &[&[
                ("<｜DSML｜function_calls>", "</｜DSML｜function_calls>"),
                ("<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"),
            ]],
        )
    },
    Format {
        function: Some(("<｜DSML｜ invoke name=\"f\">", "</｜DSML｜ invoke>")),
        value: Some(("<｜DSML｜ parameter name=\"k\">", "</｜DSML｜ parameter>")),
        ..row("dsml", Shape::Tagged, &[&[("<｜DSML｜ calls>", "</｜DSML｜ calls>")]])
    },
    Format {
        function: Some(("<|open|>call tool=\"f\"<|sep|>", "<|close|>call<|sep|>")),
        value: Some(("<|open|>argument key=\"k\"<|sep|>", "<|close|>argument<|sep|>")),
        ..row("kimi_k3", Shape::Tagged, &[&[("<|open|>tools<|sep|>", "<|close|>tools<|sep|>")]])
    },
    Format {
        function: Some(("]<]minimax[>[<invoke name=\"f\">", "]<]minimax[>[</invoke>")),
        ..row(
            "minimax_m3",
            Shape::Nested,
            &[&[("]<]minimax[>[<tool_call>", "]<]minimax[>[</tool_call>")]],
        )
    },
    Format {
        may_be_bare: true,
        ..row(
            "pythonic",
            Shape::Python,
            &[&[
                ("<|python_start|>", "<|python_end|>"),
                ("<|tool_call_start|>", "<|tool_call_end|>"),
                ("<|python_tag|>", ""),
                FUNCTION_CALLS,
            ]],
        )
    },
    Format {
        quote: Some("<|\"|>"),
        ..row("gemma4", Shape::Braced, &[&[("<|tool_call>", "<tool_call|>")]])
    },
    Format {
        quote: Some("<escape>"),
        ..row(
            "function_gemma",
            Shape::Braced,
            &[&[("<start_function_call>", "<end_function_call>")]],
        )
    },
];

/// Wrappers that no template has, but that models make up. Ordinary XML may use these names, so
/// they count only around a call.
pub(super) const IMPROVISED_WRAPPERS: &[Pair] = &[
    ("<tool_calls>", "</tool_calls>"),
    ("<function_call>", "</function_call>"),
    ("<function_invocation>", "</function_invocation>"),
    ("<longcat_tool_call>", "</longcat_tool_call>"),
    ("<tool_use>", "</tool_use>"),
    ("<tools>", "</tools>"),
    ("<tool>", "</tool>"),
    ("<tool_code>", "</tool_code>"),
    ("[TOOL_CALL]", "[/TOOL_CALL]"),
    ("[TOOL_REQUEST]", "[END_TOOL_REQUEST]"),
];

/// A set of formats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Formats(u32);

const _: () = assert!(FORMATS.len() < u32::BITS as usize);

/// No format has this name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct UnknownFormat(String);

impl fmt::Display for UnknownFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
        names.dedup();
        write!(out, "format must be one of auto, {}, not {:?}", names.join(", "), self.0)
    }
}

impl Formats {
    /// Every format, so that the text shows which it is in.
    pub const ALL: Self = Self((1 << FORMATS.len()) - 1);
    pub(super) const NONE: Self = Self(0);
    pub(super) const LLAMA: Self = Self::of("llama3_json");
    pub(super) const PHI: Self = Self::of("phi4_mini");
    pub(super) const MISTRAL: Self = Self::of("mistral_args");
    pub(super) const KIMI: Self = Self::of("kimi_k2");
    pub(super) const HARMONY: Self = Self::of("harmony");
    pub(super) const REACT: Self = Self::of("react");

    /// The format with a public name, or all for `auto`.
    pub fn named(name: &str) -> Result<Self, UnknownFormat> {
        let formats = if name == "auto" { Self::ALL } else { Self::of(name) };
        if formats.is_empty() { Err(UnknownFormat(name.into())) } else { Ok(formats) }
    }

    const fn of(name: &str) -> Self {
        let (name, mut bits, mut index) = (name.as_bytes(), 0, 0);
        while index < FORMATS.len() {
            let (other, mut same) = (FORMATS[index].name.as_bytes(), 0);
            while same < name.len() && same < other.len() && name[same] == other[same] {
                same += 1;
            }
            bits |= ((same == name.len() && same == other.len()) as u32) << index;
            index += 1;
        }
        Self(bits)
    }

    pub(super) const fn with_shape(shape: Shape) -> Self {
        let (mut bits, mut index) = (0, 0);
        while index < FORMATS.len() {
            bits |= ((FORMATS[index].shape as u8 == shape as u8) as u32) << index;
            index += 1;
        }
        Self(bits)
    }

    pub(super) const fn at(index: usize) -> Self {
        Self(1 << index)
    }

    pub(super) const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Keeps what is also in `other`, unless nothing is. Says whether something was.
    pub(super) fn narrow(&mut self, other: Self) -> bool {
        let meets = self.meets(other);
        if meets {
            self.0 &= other.0;
        }
        meets
    }

    /// The set of its first format alone.
    pub(super) const fn only_first(self) -> Self {
        Self(self.0 & self.0.wrapping_neg())
    }

    /// The first format. The set must not be empty.
    pub(super) fn first(self) -> &'static Format {
        &FORMATS[self.0.trailing_zeros() as usize]
    }
}
