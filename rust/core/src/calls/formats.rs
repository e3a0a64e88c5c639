//! The formats in which models write tool calls. A new model is a new row.

use std::fmt;
use std::sync::{Arc, LazyLock};

use super::model::Body::{self, *};
use super::model::Head::{self, *};
use super::model::{Format, Padding};
use crate::reply::spelling::{Spelling, spelled_at};
use crate::source::Source;
use crate::text::Unit;

/// The name, the parsers, the markers that every call has, and those that it may have.
///
/// A space parts two markers, and a comma two spellings of one. The start of a marker is enough.
/// The reader goes by what markers do, so a row only names a format and says what is exact in it.
type Row = (&'static str, Head, Body, &'static str, &'static str);

const HERMES: &str = "</tool_call> \"name\" \"arguments\"";
const LISTED: &str = "</tool_call> <|/tool_call|> [/TOOL_CALLS] \"name\" \"arguments\" \"id\"";
const DEEPSEEK: &str = "<｜tool▁call▁end｜> <｜tool▁calls▁end｜>";
const QWEN: &str = "<function= <parameter= </parameter> </function> </tool_call> </seed:tool_call> \
    </zyphra_tool_call>";
const GLM: &str = "<arg_key> </arg_key> <arg_value> </arg_value> </tool_call>";
const INVOKES: &str = "<invoke~name=\" <parameter~name=\" </parameter> </invoke> </function_calls> \
    </minimax:tool_call> </dots_function_call>";

/// Of the rows that fit a call best, the first is taken.
const ROWS: &[Row] = &[
    ("hermes", Envelope, Json, "<tool_call>", HERMES),
    ("llama3_json", Envelope, Json, "", "<|python_tag|> \"name\" \"parameters\""),
    ("mistral_array", Envelopes, Json, "[TOOL_CALLS]", LISTED),
    ("command", Envelopes, Json, "<|START_ACTION|>", "<|END_ACTION|> \"tool_ \"parameters\""),
    ("granite", Envelopes, Json, "<|tool_call|>,<tool_call>", "\"name\" \"arguments\""),
    ("phi4_mini", Envelopes, Json, "<|tool_call|>,functools", LISTED),
    ("apertus", Envelopes, Json, "<|tools_prefix|>", "<|tools_suffix|> \""),
    ("ergo", Envelope, Json, "<ctrl3>", "<ctrl4> \"name\" \"arguments\""),
    ("granite_20b", Envelope, Json, "<function_call>", "\"name\" \"arguments\""),
    ("inkling", Envelope, Json, "<|content_invoke_tool_json|>", "\"name\" \"args\""),
    ("longcat", Envelope, Json, "<longcat_tool_call>", "</longcat_ \"name\" \"arguments\""),
    ("k2_horizon", Envelope, Json, "<ifm|tool_call>", "<ifm| </ifm| \"name\" \"arguments\""),
    ("mistral_args", Word, Json, "[TOOL_CALLS] [ARGS]", "[CALL_ID] [/TOOL_CALLS]"),
    (
        "deepseek_v31",
        Word,
        Json,
        "<｜tool▁calls▁begin｜> <｜tool▁call▁begin｜> <｜tool▁sep｜>",
        DEEPSEEK,
    ),
    (
        "deepseek_v3",
        Word,
        Json,
        "<｜tool▁calls▁begin｜> <｜tool▁call▁begin｜> function <｜tool▁sep｜> ```json",
        DEEPSEEK,
    ),
    (
        "kimi_k2",
        Word,
        Json,
        "<|tool_calls_section_begin|> <|tool_call_begin|> functions. <|tool_call_argument_begin|>",
        "<|tool_call_end|> <|tool_calls_section_end|>",
    ),
    ("plamo", Word, Json, "<|plamo:begin_tool_request:", "<|plamo: json"),
    ("harmony", Marker, Json, "<|channel|>,<|start|>assistant,~to=", "functions."),
    ("functionary", Marker, Json, "<function=", "</function>"),
    ("react", Action, Json, "", ""),
    ("qwen_xml", Marker, Tagged, "<tool_call>+", QWEN),
    ("mimo", Marker, Tagged, "<tool_call>", QWEN),
    ("seed_xml", Marker, Tagged, "<seed:tool_call>", QWEN),
    ("zaya", Marker, Tagged, "<zyphra_tool_call>", QWEN),
    ("glm", Word, Tagged, "<tool_call>", GLM),
    ("hunyuan", Word, Tagged, "<tool_calls", "<tool_call <tool_sep <arg_ </arg_ </tool_call"),
    ("k2_horizon", Word, Tagged, "<ifm|tool_call>", "<ifm| </ifm|"),
    ("iquest", Word, Tagged, "<iquest_tool_call>", "<arg_ </arg_ </iquest_tool_call>"),
    ("longcat", Word, Tagged, "<longcat_tool_call>", "<longcat_ </longcat_"),
    ("xing", Word, Tagged, "<tool_call>", "<param_ </param_ </tool_call>"),
    ("claude_xml", Marker, Tagged, "<function_calls>", INVOKES),
    ("minimax_m2", Marker, Tagged, "<minimax:tool_call>", INVOKES),
    ("dots", Marker, Tagged, "<dots_function_call>", INVOKES),
    ("muse", Marker, Tagged, "<atem:function_calls>", "<atem: </atem: <|start|>assistant ~to="),
    ("minicpm", Marker, Tagged, "<function~name=\"", "<param~name=\" </param> </function>"),
    (
        "dsml",
        Marker,
        Tagged,
        "<｜DSML｜tool_calls>,<｜DSML｜function_calls>,<｜DSML｜~calls>",
        "<｜DSML｜ </｜DSML｜",
    ),
    ("gigachat", Marker, Tagged, "<｜GCML｜tool_calls>", "<｜GCML｜ </｜GCML｜"),
    ("kimi_k3", Marker, Tagged, "<|open|>tools<|sep|>", "<|open|>% <|close|>%"),
    ("minimax_m3", Marker, Elements, "]<]minimax[>[<tool_call>", "]<]minimax[>[<"),
    (
        "pythonic",
        Word,
        Python,
        "",
        "<|python_start|> <|python_end|> <|tool_call_start|> <|tool_call_end|> <|python_tag|> \
         <function_calls> </function_calls>",
    ),
    ("gemma4", Word, Braced, "<|tool_call> call:", "<|\"|> <tool_call|>"),
    ("function_gemma", Word, Braced, "<start_function_call> call:", "<escape> <end_function_call>"),
];

const OPEN_ENDED: [&str; 7] = [
    "llama3_json",
    "mistral_array",
    "granite",
    "granite_20b",
    "inkling",
    "mistral_args",
    "harmony",
];

fn padding_of(name: &str) -> Padding {
    match name {
        "qwen_xml" | "zaya" => Padding::Around("\n".into(), "\n".into()),
        "mimo" => Padding::NoneUnlessMistaken,
        "minicpm" => Padding::Cdata,
        _ => Padding::None,
    }
}

pub(super) static FORMATS: LazyLock<Vec<Arc<Format>>> = LazyLock::new(|| {
    let markers = |list: &'static str| {
        list.split_ascii_whitespace().map(|marker| marker.split(',').map(Into::into).collect())
    };
    let format = |&(name, head, body, required, optional): &Row| Format {
        name: name.into(),
        head,
        body,
        markers: markers(required).chain(markers(optional)).collect(),
        required: markers(required).count(),
        is_open_ended: OPEN_ENDED.contains(&name),
        padding: padding_of(name),
        own: Vec::new(),
    };
    ROWS.iter().map(format).map(Arc::new).collect()
});

/// The formats that calls may be in.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Formats(Vec<Arc<Format>>);

/// No format has this name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct UnknownFormat(String);

impl fmt::Display for UnknownFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_first = |&(index, row): &(usize, &Row)| ROWS[..index].iter().all(|it| it.0 != row.0);
        let names = Vec::from_iter(ROWS.iter().enumerate().filter(is_first).map(|(_, row)| row.0));
        write!(out, "format must be one of auto, {}, not {:?}", names.join(", "), self.0)
    }
}

/// How a call was written: its parsers, as far as they are known, and where its markers start.
#[derive(Debug, Clone, Copy)]
pub(super) struct Writing<'m> {
    pub head: Option<Head>,
    pub body: Option<Body>,
    pub markers: &'m [usize],
}

/// The format that is nearest to how a call was written, and what the call has otherwise.
#[derive(Debug, Clone, Copy)]
pub(super) struct Likeness<'f> {
    pub format: &'f Arc<Format>,
    /// The first marker that the format does not have, or else the first of a call of another shape.
    pub foreign: Option<usize>,
    pub lacks_marker: bool,
    /// The fewer, the nearer.
    faults: (usize, bool, usize),
}

impl Formats {
    /// Every format, so that the text shows which it is in.
    pub const ALL: Self = Self(Vec::new());

    /// The format with a public name, or all for `auto`.
    pub fn named(name: &str) -> Result<Self, UnknownFormat> {
        if name == "auto" {
            return Ok(Self::ALL);
        }
        let rows = Vec::from_iter(FORMATS.iter().filter(|format| format.name == name).cloned());
        if rows.is_empty() { Err(UnknownFormat(name.into())) } else { Ok(Self(rows)) }
    }

    /// Just this one.
    pub fn only(format: Arc<Format>) -> Self {
        Self(vec![format])
    }

    pub(crate) fn is_named(&self) -> bool {
        !self.0.is_empty()
    }

    /// Whether a row of our table is named. None of those has a lone envelope with a third key.
    pub(super) fn is_named_row(&self) -> bool {
        self.0.first().is_some_and(|named| FORMATS.iter().any(|row| Arc::ptr_eq(row, named)))
    }

    pub(super) fn is_only(&self, body: Body) -> bool {
        self.0.first().is_some_and(|format| format.body == body)
    }

    pub(super) fn own_markers(&self) -> &[Spelling] {
        self.0.first().map_or(&[], |format| &format.own)
    }

    /// `None` if the call is in a format that is not among these.
    pub(super) fn nearest<U: Unit>(
        &self,
        source: &Source<U>,
        writing: Writing<'_>,
    ) -> Option<Likeness<'_>> {
        let named = nearest_of(&self.0, source, writing);
        if named.is_some_and(|it| it.faults.0 == 0 && !it.faults.1) {
            return named;
        }
        let any = nearest_of(&FORMATS, source, writing);
        let is_as_near = |it: &Likeness<'_>| any.is_none_or(|any| it.faults.0 <= any.faults.0);
        if self.is_named() { named.filter(|it| is_as_near(it) && !it.faults.1) } else { any }
    }
}

fn nearest_of<'f, U: Unit>(
    formats: &'f [Arc<Format>],
    source: &Source<U>,
    writing: Writing<'_>,
) -> Option<Likeness<'f>> {
    // No pattern is longer than its marker, so nothing here needs more text.
    let source = Source::new(source.text, true);
    let has_shape = |format: &Format| {
        writing.head.is_none_or(|head| head == format.head)
            && writing.body.is_none_or(|body| body == format.body)
    };
    let mut best: Option<Likeness<'f>> = None;
    for is_alike in [true, false] {
        for format in formats.iter().filter(|format| has_shape(format) == is_alike) {
            let (mut seen, mut foreign, mut count) = (0u64, None, 0);
            for &at in writing.markers {
                let is_there = |pattern: &String| spelled_at(&source, at, pattern).is_some();
                match format.markers.iter().position(|marker| marker.iter().any(is_there)) {
                    Some(index) => seen |= 1 << index.min(63),
                    None => (foreign, count) = (foreign.or(Some(at)), count + 1),
                }
            }
            let lacking =
                format.required - (seen & !(u64::MAX << format.required)).count_ones() as usize;
            let faults = (count, !is_alike, lacking);
            if best.is_none_or(|best| faults < best.faults) {
                let foreign = foreign.or(writing.markers.first().copied().filter(|_| !is_alike));
                best = Some(Likeness { format, foreign, lacks_marker: lacking > 0, faults });
            }
            if faults == (0, false, 0) {
                return best;
            }
        }
        if best.is_some_and(|best| best.faults.0 == 0) {
            break;
        }
    }
    best
}

/// Whether the text from `at` on is a good part of a marker that opens a call.
pub(super) fn is_cut_opener<U: Unit>(text: &[U], at: usize) -> bool {
    let is_cut = |pattern: &String| {
        let source = Source::new(text, false);
        spelled_at(&source, at, pattern).is_none() && source.confirm().is_err()
    };
    let has_letters =
        text[at..].iter().filter(|unit| unit.byte().is_ascii_alphabetic()).count() > 3;
    has_letters
        && FORMATS.iter().filter(|it| it.required > 0).flat_map(|it| &it.markers[0]).any(is_cut)
}
