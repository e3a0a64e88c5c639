//! The table of markers.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::marker::Role::{self, *};
use super::marker::{CHANNEL, CONSTRAIN, Family};
use Shapes::*;

/// The tags that have a row's meaning. A namespace, as in `<seed:think>`, is always passed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shapes {
    /// Only those with bars.
    Tokens,
    /// Any, but one without bars may be ordinary XML.
    Weak,
    Any,
    /// Any, also with a vendor's word before or after, as in `<longcat_think>` and `<think_fast>`.
    Affixed,
}

/// The names of one family, and the roles of a tag that opens and of one that closes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Row(pub Family, pub Role, pub Role, pub Shapes);

/// A name is in lower case, without its signs and without the word that says whether it opens or
/// closes: `<｜tool▁calls▁begin｜>`, `</TOOL_CALLS>` and `<tool_calls:x>` all are `toolcalls`.
const TAGS: &[Row] = &[
    // Reasoning
    Row(THINK, Reasoning, ReasoningEnd, Affixed),
    Row("thought thoughts ofthought chainofthought", Reasoning, ReasoningEnd, Affixed),
    Row("reasoning", Reasoning, ReasoningEnd, Affixed),
    Row("reflection", Reasoning, ReasoningEnd, Any),
    Row("scratchpad", Reasoning, ReasoningEnd, Any),
    Row("analysis", Reasoning, ReasoningEnd, Any),
    Row("innermonologue", Reasoning, ReasoningEnd, Any),
    Row("inner", Reasoning, ReasoningEnd, Tokens),
    // Calls
    Row(TOOL_CALL, Wrapper, WrapperEnd, Affixed),
    Row(TOOL_CALLS, Wrapper, WrapperEnd, Affixed),
    Row("functioncall", Wrapper, WrapperEnd, Affixed),
    Row("functioncalls", Wrapper, WrapperEnd, Affixed),
    Row("calls action python pythontag contentinvoketooljson", Wrapper, WrapperEnd, Tokens),
    Row("tools tool tooluse toolcode functioninvocation", Wrapper, WrapperEnd, Weak),
    Row("function", Function, FunctionEnd, Weak),
    Row("invoke", Function, FunctionEnd, Any),
    Row("call", Function, FunctionEnd, Tokens),
    Row("argkey paramkey", Key, KeyEnd, Affixed),
    Row("argtype", Type, Joint, Affixed),
    Row("argvalue paramvalue", Value, ValueEnd, Affixed),
    Row("parameter param argument arg", Value, ValueEnd, Weak),
    Row("toolsep", Joint, Joint, Affixed),
    Row("toolcallargument toolname toolarguments json msg plugin sep", Joint, Joint, Tokens),
    Row(CONSTRAIN, Joint, Joint, Tokens),
    // Turns and messages
    Row("im turn", Header, TurnEnd, Tokens),
    Row("ofturn ofturntoken", Header, TurnEnd, Any),
    Row("headerid header ofrole", Header, Token, Tokens),
    Row(BARE, Header, LastMessageEnd, Tokens),
    Row(CHANNEL, Header, ReasoningEnd, Tokens),
    Row(MESSAGE, Token, MessageEnd, Tokens),
    Row("eom", MessageEnd, MessageEnd, Tokens),
    Row("assistant", Assistant, TurnEnd, Any),
    Row("model imassistant messagemodel chatbottoken", Assistant, TurnEnd, Tokens),
    Row("user system developer imuser imsystem usertoken systemtoken", Prompt, Token, Tokens),
    Row("messageuser messagesystem", Prompt, Token, Tokens),
    Row("toolresponse toolresult tooloutput tooloutputs", Response, AnswerEnd, Any),
    Row("functionresponse functionresults", Response, AnswerEnd, Any),
    Row("observation messagetool", Response, Token, Tokens),
    Row("eos", TurnEnd, TurnEnd, Any),
    Row(
        "eot eotid eomid endoftext endofturn flush return tag messagesep",
        TurnEnd,
        TurnEnd,
        Tokens,
    ),
    Row("oftext ofsentence ofmsg role contentmodelsampling", Token, TurnEnd, Tokens),
    Row("response answer text content contenttext ofbox ofsolution", Token, Token, Tokens),
    Row("startoftext padid immiddle imsep", Token, Token, Tokens),
    Row("bos pad", Token, Token, Any),
];

/// These too may follow a vendor's words, in a tag that has bars or names a tool or a key.
pub(super) const PREFIXED: &str =
    "function invoke parameter param assistant user eos eot ofsentence pad padid";

/// A tag that ends in one of these holds what came of a call or of reasoning, or only labels it.
pub(super) const OUTCOME_WORDS: &str = "result results response output id";

/// The markers that no shape describes, as `spelling` has them. The first that matches counts.
pub(super) const LITERALS: &[(&str, Role, Family)] = &[
    ("<|channel>thought", Reasoning, CHANNEL),
    ("<|call|>", LastMessageEnd, CALL),
    ("<|\"|>", Quote, "\""),
    ("<escape>", Quote, "escape"),
    ("<思考>", Reasoning, THINK),
    ("</思考>", ReasoningEnd, THINK),
    ("<unused94>thought", Reasoning, THINK),
    ("<unused95>", ReasoningEnd, THINK),
    ("<ctrl0>", Token, ""),
    ("<ctrl1>", Reasoning, THINK),
    ("<ctrl2>", ReasoningEnd, THINK),
    ("<ctrl3>", Wrapper, TOOL_CALL),
    ("<ctrl4>", WrapperEnd, TOOL_CALL),
    ("<details type=\"reasoning\"", Reasoning, DETAILS),
    ("</s>", TurnEnd, STRUCK),
    ("</longcat_s>", TurnEnd, ""),
    ("<![CDATA[", Answer, ""),
    ("]]>", AnswerEnd, ""),
    ("[THINK]", Reasoning, THINK),
    ("[/THINK]", ReasoningEnd, THINK),
    ("[THINKING]", Reasoning, THINK),
    ("[/THINKING]", ReasoningEnd, THINK),
    ("[THOUGHT]", Reasoning, THINK),
    ("[/THOUGHT]", ReasoningEnd, THINK),
    ("[BEGIN FINAL RESPONSE]", ReasoningEnd, THINK),
    ("[END FINAL RESPONSE]", Token, ""),
    ("[TOOL_CALLS]", Wrapper, TOOL_CALLS),
    ("[/TOOL_CALLS]", WrapperEnd, TOOL_CALLS),
    ("[TOOL_CALL]", Wrapper, TOOL_CALL),
    ("[/TOOL_CALL]", WrapperEnd, TOOL_CALL),
    ("[TOOL_REQUEST]", Wrapper, TOOL_CALL),
    ("[END_TOOL_REQUEST]", WrapperEnd, TOOL_CALL),
    ("[CALL_ID]", Id, ""),
    ("[ARGS]", Joint, ""),
    ("[TOOL_RESULT]", Response, ""),
    ("[TOOL_RESULTS]", Response, ""),
    ("[SYSTEM_PROMPT]", Prompt, ""),
    ("[AVAILABLE_TOOLS]", Prompt, ""),
    ("[INST]", Prompt, ""),
    ("[/INST]", Assistant, ""),
    ("[e\\~[", TurnEnd, ""),
    ("[[~\\#\\#~reasoning~\\#\\#~]]", Reasoning, FIELD),
    ("[[~\\#\\#~completed~\\#\\#~]]", TurnEnd, ""),
    ("[[~\\#\\#~*~\\#\\#~]]", Field, FIELD),
];

/// Markers that count only at the start of the text. Most are what is left of a header when a
/// server strips the special tokens.
pub(super) const LEADING: &[(&str, Role, Family)] = &[
    ("◁think▷", Reasoning, SIGNLESS),
    ("assistantanalysis", Reasoning, SIGNLESS),
    ("analysis%", Reasoning, SIGNLESS),
    ("to=self%", Reasoning, SIGNLESS),
    ("assistantfinal", Final, ""),
    ("final^", Final, ""),
    ("thought\n", Token, ""),
    ("<s>", Token, ""),
];

/// The ends of the reasoning that those open, and the role of what follows each.
pub(super) const SIGNLESS_ENDS: &[(&str, Role)] = &[
    ("assistantfinal", Final),
    ("◁/think▷", Token),
    ("assistantcommentary", Token),
    ("assistant to=user", Final),
];

/// Any other tag holds an answer if its name has one of these.
pub(super) const ANSWER_WORDS: &[&str] = &[
    "answer", "json", "result", "output", "response", "final", "tool", "function", "call",
    "argument", "param", "data", "solution",
];

/// Before a number, these name a token that a tokenizer keeps in reserve.
pub(super) const RESERVED_WORDS: &[&str] = &["ctrl", "unused", "special", "reserved", "extraid"];

/// What MiniMax M3 writes before every tag.
pub(super) const TAG_PREFIX: &str = "]<]minimax[>[";

const THINK: Family = "think thinking";
const TOOL_CALL: Family = "toolcall toolrequest";
const TOOL_CALLS: Family = "toolcalls toolcallssection toolrequests";
/// `<|start|>` and `<|end|>`.
const BARE: Family = " ";
pub(super) const MESSAGE: Family = "message";
pub(super) const CALL: Family = "call";
pub(super) const DETAILS: Family = "details";
pub(super) const FIELD: Family = "field";
pub(super) const SIGNLESS: Family = "signless";
/// Mistral's end of the turn is also HTML's end of struck text.
pub(super) const STRUCK: Family = "s";

pub(super) fn row_named(name: &[u8]) -> Option<Row> {
    static ROWS: LazyLock<HashMap<&[u8], Row>> = LazyLock::new(|| {
        let names = |row: &'static Row| row.0.split(' ').map(|name| (name.as_bytes(), *row));
        TAGS.iter().flat_map(names).collect()
    });
    ROWS.get(name).copied()
}
