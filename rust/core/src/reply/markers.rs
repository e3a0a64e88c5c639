//! The table of markers: what models and chat templates put around reasoning, answers and calls.

use super::calls::wrapper_at;
use super::fence::starts_line;
use super::spelling::{ends_at, initial_of, initials_at, spelled_at};
use crate::source::Source;
use crate::text::Unit;

/// What a marker does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Opens reasoning, which one of these spellings ends.
    Reasoning(&'static [&'static str]),
    /// Ends reasoning, which the prompt may have opened.
    ReasoningEnd,
    /// A special token with no meaning of its own here. It is never part of the visible text.
    Token,
    /// An ordinary tag that an answer may follow.
    Answer,
    /// An ordinary tag that ends an answer.
    AnswerEnd,
    /// The heading of one of DSPy's fields.
    Field,
    /// Opens a tool call whose arguments may be JSON.
    Call,
    /// Markup that only a call with raw or Python-style arguments has.
    RawCall,
    /// Closes a call, or a part of one.
    CallEnd,
    /// Ends the model's turn.
    TurnEnd,
    /// Opens a turn that is not the model's, such as a tool's response.
    OtherTurn,
}

use Role::*;

const FIELD: &str = "[[~##*##~]]";
/// Models open with one of these names and close with the other.
const THINK_ENDS: &[&str] = &["</@think>", "</@thinking>"];
const HARMONY_ENDS: &[&str] = &["<|end|>", "<|start|>assistant", "<|channel|>final<|message|>"];
const STRIPPED_HARMONY_ENDS: &[&str] = &["assistantfinal", "assistantcommentary"];

/// The first row that matches counts. [`spelled_at`] explains the signs in a spelling.
const MARKERS: &[(&str, Role)] = &[
    // Reasoning
    ("<@think^>", Reasoning(THINK_ENDS)),
    ("<@thinking^>", Reasoning(THINK_ENDS)),
    ("<longcat_think>", Reasoning(&["</longcat_think>"])),
    ("<thinking_process>", Reasoning(&["</thinking_process>"])),
    ("<thought_process>", Reasoning(&["</thought_process>"])),
    ("<chain_of_thought>", Reasoning(&["</chain_of_thought>"])),
    ("<inner_monologue>", Reasoning(&["</inner_monologue>"])),
    ("<scratch_pad>", Reasoning(&["</scratch_pad>"])),
    ("<思考>", Reasoning(&["</思考>"])),
    ("<thought^>", Reasoning(&["</thought>"])),
    ("<thoughts^>", Reasoning(&["</thoughts>"])),
    ("<reasoning^>", Reasoning(&["</reasoning>"])),
    ("<reflection^>", Reasoning(&["</reflection>"])),
    ("<scratchpad^>", Reasoning(&["</scratchpad>"])),
    ("<analysis^>", Reasoning(&["</analysis>"])),
    ("<details *type=\"reasoning\"*>", Reasoning(&["</details>"])),
    ("<|begin_of_thought|>", Reasoning(&["<|end_of_thought|>"])),
    ("<|START_THINKING|>", Reasoning(&["<|END_THINKING|>"])),
    ("<|channel|>analysis~<|message|>", Reasoning(HARMONY_ENDS)),
    ("<|channel>thought", Reasoning(&["<channel|>"])),
    ("<|open|>think<|sep|>", Reasoning(&["<|close|>think<|sep|>"])),
    ("<|inner_prefix|>", Reasoning(&["<|inner_suffix|>"])),
    ("<|think|>", Reasoning(&["<|/think|>", "<|end|>"])),
    ("<unused94>thought", Reasoning(&["<unused95>"])),
    ("[THINK]", Reasoning(&["[/THINK]"])),
    ("[THINKING]", Reasoning(&["[/THINKING]"])),
    ("[[~##~reasoning~##~]]", Reasoning(&[FIELD])),
    ("</@think>", ReasoningEnd),
    ("</@thinking>", ReasoningEnd),
    ("</thought>", ReasoningEnd),
    ("</thoughts>", ReasoningEnd),
    ("</reasoning>", ReasoningEnd),
    ("</reflection>", ReasoningEnd),
    ("</scratchpad>", ReasoningEnd),
    ("</analysis>", ReasoningEnd),
    ("<|end_of_thought|>", ReasoningEnd),
    ("<|END_THINKING|>", ReasoningEnd),
    ("<channel|>", ReasoningEnd),
    ("<|close|>think<|sep|>", ReasoningEnd),
    ("</longcat_think>", ReasoningEnd),
    ("<|inner_suffix|>", ReasoningEnd),
    ("<|/think|>", ReasoningEnd),
    ("[/THINK]", ReasoningEnd),
    ("[BEGIN FINAL RESPONSE]", ReasoningEnd),
    // Calls. The wrappers of the known formats are in their own table, in `calls`.
    ("<@tool_call^>", Call),
    ("<@tool_calls^>", Call),
    ("<@function_call^>", Call),
    ("<function=*>", Call),
    ("<|channel|>* to=", Call),
    ("[TOOL_REQUEST]", Call),
    ("<@invoke name=*>", RawCall),
    ("<@parameter^>", RawCall),
    ("<@parameter name=", RawCall),
    ("<param^>", RawCall),
    ("<argument^>", RawCall),
    ("<arg^>", RawCall),
    ("<parameter=*>", RawCall),
    ("<parameter=", RawCall),
    ("<arg_key>", RawCall),
    ("<arg_value>", RawCall),
    ("<|DSML|", RawCall),
    ("<|open|>call ", RawCall),
    ("<|open|>argument ", RawCall),
    ("<|\"|>", RawCall),
    ("<escape>", RawCall),
    ("</@tool_call>", CallEnd),
    ("</function>", CallEnd),
    ("<|/tool_call|>", CallEnd),
    ("<|tool_call_end|>", CallEnd),
    ("<|END_ACTION|>", CallEnd),
    // The model's own headers, and wrappers of its answer
    ("<|end|>~<|start|>assistant", Token),
    ("<|start|>assistant", Token),
    ("<|channel|>final*<|constrain|>*<|message|>", Token),
    ("<|channel|>*<|message|>", Token),
    ("<|im_start|>assistant", Token),
    ("<|begin|>assistant", Token),
    ("<|start_header_id|>assistant<|end_header_id|>", Token),
    ("<|header_start|>assistant<|header_end|>", Token),
    ("<|start_of_role|>assistant<|end_of_role|>", Token),
    ("<start_of_turn>model", Token),
    ("<|turn>model", Token),
    ("<|open|>response<|sep|>", Token),
    ("<|close|>response<|sep|>", Token),
    ("<|close|>message<|sep|>", Token),
    ("[END FINAL RESPONSE]", Token),
    ("[ARGS]", Token),
    // Ends of the turn
    ("<|im_end|>", TurnEnd),
    ("<|end|>", TurnEnd),
    ("<|eot|>", TurnEnd),
    ("<|eom|>", TurnEnd),
    ("<|eot_id|>", TurnEnd),
    ("<|eom_id|>", TurnEnd),
    ("<|endoftext|>", TurnEnd),
    ("<|end_of_text|>", TurnEnd),
    ("<|end_of_msg|>", TurnEnd),
    ("<|end_of_sentence|>", TurnEnd),
    ("<|END_OF_TURN_TOKEN|>", TurnEnd),
    ("<|end_of_turn|>", TurnEnd),
    ("<|endofturn|>", TurnEnd),
    ("[|endofturn|]", TurnEnd),
    ("<|role_end|>", TurnEnd),
    ("<|assistant_end|>", TurnEnd),
    ("<|flush|>", TurnEnd),
    ("</longcat_s>", TurnEnd),
    ("<|eos|>", TurnEnd),
    ("<|return|>", TurnEnd),
    ("<|call|>", TurnEnd),
    ("<end_of_turn>", TurnEnd),
    ("<turn|>", TurnEnd),
    ("<@eos>", TurnEnd),
    (END_OF_SEQUENCE, TurnEnd),
    ("[e\\~[", TurnEnd),
    ("[[~##~completed~##~]]", TurnEnd),
    ("<tool_response^>", OtherTurn),
    ("<tool_result^>", OtherTurn),
    ("<tool_output^>", OtherTurn),
    ("<function_response^>", OtherTurn),
    ("<@function_results>", OtherTurn),
    ("<start_function_response>", OtherTurn),
    ("<start_of_turn>", OtherTurn),
    ("<|tool_response>", OtherTurn),
    ("<|tool_response|>", OtherTurn),
    ("<|tool_outputs_begin|>", OtherTurn),
    ("<|observation|>", OtherTurn),
    ("<|user|>", OtherTurn),
    ("<|im_start|>", OtherTurn),
    ("<|start|>", OtherTurn),
    ("<|start_header_id|>", OtherTurn),
    ("<|header_start|>", OtherTurn),
    ("<|start_of_role|>", OtherTurn),
    ("<|turn>", OtherTurn),
    ("<|im_user|>", OtherTurn),
    ("<|system|>", OtherTurn),
    ("<|START_TOOL_RESULT|>", OtherTurn),
    ("[TOOL_RESULT]", OtherTurn),
    ("[TOOL_RESULTS]", OtherTurn),
    ("[INST]", OtherTurn),
    // The rest
    ("<|*|>", Token),
    (FIELD, Field),
    ("<![CDATA[", Answer),
    ("]]>", AnswerEnd),
];

/// Mistral's end of the turn, which is also HTML's end of struck text.
pub(super) const END_OF_SEQUENCE: &str = "</s>";

/// Markers that count only at the start of the text. Most are what is left of a header when a
/// server strips the special tokens.
const LEADING: &[(&str, Role)] = &[
    ("◁think▷", Reasoning(&["◁/think▷"])),
    ("analysis%", Reasoning(STRIPPED_HARMONY_ENDS)),
    ("analysis+", Reasoning(STRIPPED_HARMONY_ENDS)),
    ("assistantanalysis", Reasoning(STRIPPED_HARMONY_ENDS)),
    ("assistantfinal", Token),
    ("final%", Token),
    ("thought\n", Token),
    ("<s>", Token),
];

/// Ends of reasoning that start with no sign. Where no reasoning is known to be open, they are seen
/// only from the bracket or fence that follows them.
const TRAILING: &[&str] = &["assistantfinal", "◁/think▷"];

/// The brace after this holds a final answer.
const BOX: &str = "\\boxed";
/// The commands that set the content of a box as text.
const TEXT_COMMANDS: &[&str] = &["\\text", "\\texttt", "\\mathtt", "\\mathrm"];

/// In ReAct, this starts the line of a tool's response.
const OBSERVATION: &str = "Observation:";

/// Any other tag holds an answer if its name has one of these.
const ANSWER_TAGS: &[&str] = &[
    "answer", "json", "result", "output", "response", "final", "tool", "function", "call",
    "argument", "param", "data", "solution",
];

/// A marker in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Marker {
    pub(crate) role: Role,
    pub(crate) end: usize,
}

/// The marker at a `<`, `[` or `]`, unless it is only spoken of.
pub(crate) fn marker_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    let second = source.byte(at + 1);
    let may_be_marker = match source.byte(at) {
        b'<' => second.is_ascii_alphabetic() || second > 127 || b"/|!".contains(&second),
        b'[' => second.is_ascii_alphabetic() || b"/[|".contains(&second),
        first => first == b']' && second == b']',
    };
    if !may_be_marker {
        return None;
    }
    let wrapper = || {
        let (end, may_be_json) = wrapper_at(source, at)?;
        Some(Marker { role: if may_be_json { Call } else { RawCall }, end })
    };
    let marker = match first_row(MARKERS, &INITIALS, source, at) {
        Some(token) if token.role == Token => wrapper().unwrap_or(token),
        row => row.or_else(wrapper).or_else(|| answer_tag_at(source, at))?,
    };
    (!is_spoken_of(source, at, marker)).then_some(marker)
}

/// Whether the text ends with the end of a turn or of an answer.
pub(crate) fn ends_turn<U: Unit>(text: &[U]) -> bool {
    let source = Source::new(text, true);
    let start = source.skip_back(text.len(), |byte| byte != b'<').checked_sub(1);
    start.and_then(|start| marker_at(&source, start)).is_some_and(|marker| {
        matches!(marker.role, TurnEnd | AnswerEnd)
            && source.is_end(source.skip_whitespace(marker.end))
    })
}

/// The marker at `at`, where the text starts.
#[inline]
pub(crate) fn leading_marker<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    let first = source.byte(at).min(0x80);
    let may_fit = LEADING.iter().any(|(spelling, _)| spelling.as_bytes()[0].min(0x80) == first);
    may_fit.then(|| first_row(LEADING, &[0; LEADING.len()], source, at))?
}

/// The start of an end of reasoning that ends at `end`, if it is one with no sign.
#[inline]
pub(crate) fn trailing_marker<U: Unit>(source: &Source<U>, end: usize) -> Option<usize> {
    TRAILING.iter().find_map(|spelling| ends_at(source, end, spelling))
}

/// The end of an end of reasoning that starts at `at`, if it is one with no sign.
#[inline]
pub(super) fn signless_end_at<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let first = source.byte(at).min(0x80);
    let may_fit = |spelling: &&&str| spelling.as_bytes()[0].min(0x80) == first;
    TRAILING.iter().filter(may_fit).find_map(|spelling| spelled_at(source, at, spelling))
}

/// The start of the `\boxed` that the brace at `at` belongs to.
#[inline]
pub(crate) fn box_before<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    ends_at(source, at, BOX)
}

/// The start of the `\text` that the brace at `at` belongs to.
pub(crate) fn text_command_before<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    TEXT_COMMANDS.iter().find_map(|command| ends_at(source, at, command))
}

/// Whether ReAct's heading of a tool's response starts a line and ends at `end`.
pub(crate) fn ends_observation<U: Unit>(source: &Source<U>, end: usize) -> bool {
    ends_at(source, end, OBSERVATION).is_some_and(|start| starts_line(source, start))
}

const INITIALS: [u8; MARKERS.len()] = {
    let (mut initials, mut row) = ([0; MARKERS.len()], 0);
    while row < MARKERS.len() {
        initials[row] = initial_of(MARKERS[row].0);
        row += 1;
    }
    initials
};

/// Only the rows whose initial is 0 or fits the text are tried.
#[inline]
fn first_row<U: Unit>(
    rows: &[(&str, Role)],
    initials: &[u8],
    source: &Source<U>,
    at: usize,
) -> Option<Marker> {
    let first = source.byte(at).min(0x80);
    let [one, other] = if first == b'<' { initials_at(source, at) } else { [0; 2] };
    let may_fit = |&(&initial, &(spelling, _)): &(&u8, &(&str, Role))| {
        (initial == 0 || initial == one || initial == other)
            && spelling.as_bytes()[0].min(0x80) == first
    };
    initials.iter().zip(rows).filter(may_fit).find_map(|(_, &(spelling, role))| {
        Some(Marker { role, end: spelled_at(source, at, spelling)? })
    })
}

fn answer_tag_at<U: Unit>(source: &Source<U>, at: usize) -> Option<Marker> {
    if source.byte(at) != b'<' {
        return None;
    }
    let closes = source.byte(at + 1) == b'/';
    let name = at + 1 + usize::from(closes);
    let name_end = source.skip(name, |byte| byte.is_ascii_alphanumeric() || b"_-:".contains(&byte));
    let is_in_name =
        |word: &&str| (name..name_end).any(|at| source.starts_with_any_case(at, word.as_bytes()));
    if !ANSWER_TAGS.iter().any(is_in_name) {
        return None;
    }
    let end = spelled_at(source, name_end, "^>")?;
    Some(Marker { role: if closes { AnswerEnd } else { Answer }, end })
}

/// Whether the marker stands in backticks or quotes, ends a string that has lost its start, or would
/// hide the rest of the text from the middle of a sentence.
fn is_spoken_of<U: Unit>(source: &Source<U>, at: usize, marker: Marker) -> bool {
    let is_wrapper = matches!(marker.role, Token | Answer | AnswerEnd | Field);
    match source.byte_before(at) {
        b'`' => is_in_backticks(source, at, marker.end),
        quote @ (b'"' | b'\'') => !is_wrapper && source.byte(marker.end) == quote,
        b'{' | b'[' => {
            !is_wrapper
                && source.byte(marker.end) == b'"'
                && b":,]}".contains(&source.byte(marker.end + 1))
        }
        b' ' => {
            matches!(marker.role, Reasoning(_) | TurnEnd | OtherTurn)
                && source.byte_before(at - 1).is_ascii_lowercase()
                && matches!(
                    [source.byte(marker.end), source.byte(marker.end + 1)],
                    [b' ', b'a'..=b'z'] | [b',' | b';' | b')', _] | [b'.', b' ' | b'\n']
                )
        }
        _ => false,
    }
}

/// Whether one backtick stands on each side of the stretch.
pub(super) fn is_in_backticks<U: Unit>(source: &Source<U>, start: usize, end: usize) -> bool {
    source.byte_before(start) == b'`'
        && source.byte_before(start - 1) != b'`'
        && source.byte(end) == b'`'
        && source.byte(end + 1) != b'`'
}
