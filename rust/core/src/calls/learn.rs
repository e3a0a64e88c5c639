//! A format, derived from what a model's chat template makes of some probes.

use std::sync::Arc;

use super::formats::Formats;
use super::model::{Body, Format, Head, Padding};
use super::stream::{ReplyOptions, read_reply};
use super::tools::{Tool, Tools};
use crate::fix::Grade;
use crate::reply::marker::{Declared, Role};
use crate::reply::spelling::{SIGNS, Spelling};
use crate::schema::{Schema, canonical, envelope_key};
use crate::strict;
use crate::tape::{Tape, View};

/// The parameters of both tools of the probes. Their order is that of the alphabet.
pub const PARAMETERS: &str = r#"{"type": "object", "required": [], "properties": {
    "qa_zx": {"type": "string", "description": "A"}, "qb_zx": {"type": "string", "description": "B"},
    "qc_zx": {"type": "integer", "description": "C"}, "qd_zx": {"type": "object", "description": "D"},
    "qe_zx": {"type": "string", "description": "E"}}}"#;
/// The names of the tools, and the ids of the calls.
pub const TOOLS: [(&str, &str); 2] = [("zx_first", "zxcall001"), ("zx_second", "zxcall002")];
/// The answer and the reasoning of the probes.
pub const WORDS: [&str; 2] = ["Zxanswer.", "Zxreason."];
/// The arguments that a format is derived from, and those that it is then checked with.
pub const ARGUMENTS: [&str; 2] = [
    r#"{"qa_zx": "Zxone", "qb_zx": "Zxtwo", "qc_zx": 7319, "qe_zx": "Zxend"}"#,
    r#"{"qa_zx": "12", "qb_zx": "a <b>\n  é, c: d", "qc_zx": 5, "qd_zx": {"k": [true, "x", 1.5]}}"#,
];

/// What a template has rendered, from the start of the conversation on.
#[derive(Debug, Clone, Copy)]
pub struct Samples<'t> {
    /// A question, and the prompt for the model's turn.
    pub prompt: &'t str,
    /// The question, and an answer with reasoning.
    pub answer: &'t str,
    /// The question, and a call of each tool with the first arguments; of the first tool alone, if
    /// the template takes no more.
    pub calls: &'t str,
    /// The same with the second arguments.
    pub check: &'t str,
}

/// The model's turn in a sample. It starts where the prompt leaves off, but not inside a token.
pub fn turn_of<'t>(prompt: &str, sample: &'t str) -> &'t str {
    let shared = common_prefix(prompt, sample);
    let is_whole = shared.len() == prompt.len();
    let start = if is_whole {
        shared.len()
    } else {
        token_starts(sample).take_while(|&at| at <= shared.len()).last().unwrap_or(0)
    };
    &sample[start..]
}

/// The format that reads the samples back. One of the table is preferred, since it also knows
/// what the model writes beside what its template does.
pub fn learn(samples: Samples<'_>, may_be_listed: bool) -> Option<Format> {
    let [answer, calls, check] =
        [samples.answer, samples.calls, samples.check].map(|it| turn_of(samples.prompt, it));
    let turn = Turn::of(samples.answer, answer);
    let derived = derive(turn.without_markers(calls), &turn);
    let listed = read_reply(calls.as_bytes(), &tools(), &ReplyOptions::default(), false).ok();
    let listed =
        listed.and_then(|reply| reply.calls.first()?.format.clone()).filter(|_| may_be_listed);
    let listed = listed.map(|row| match &derived {
        Some(own) if own.body == Body::Tagged && row.padding != Padding::Cdata => {
            Format { padding: own.padding.clone(), ..(*row).clone() }
        }
        _ => (*row).clone(),
    });
    let with_turn = |format: &Format| {
        let mut own = [format.own.clone(), turn.markers()].concat();
        // A marker that is named after its key matches many others, so it is tried last.
        own.sort_by_key(|marker| matches!(marker.role, Role::Value | Role::ValueEnd));
        Format { own, ..format.clone() }
    };
    let mut rows = [listed, derived];
    // To a listed format a fence is a quotation, once prose comes before it.
    if turn.without_markers(calls).starts_with("```") {
        rows.reverse();
    }
    let mut candidates = rows.into_iter().flatten().flat_map(|it| [it.clone(), with_turn(&it)]);
    candidates.find(|format| {
        reads_answer(format, answer)
            && reads_calls(format, calls, 0)
            && reads_calls(format, check, 1)
    })
}

fn tape_of(json: &str) -> Tape {
    let mut tape = Tape::default();
    strict::parse(json.as_bytes(), &mut tape).expect("a probe is JSON");
    tape
}

fn tools() -> Tools {
    let schema = Schema::compile(tape_of(PARAMETERS), Vec::new(), false).expect("a probe's schema");
    let schema = Arc::new(schema);
    TOOLS.iter().map(|(name, _)| Tool::new(name, schema.clone())).collect()
}

fn options(format: &Format) -> ReplyOptions {
    ReplyOptions { formats: Formats::only(Arc::new(format.clone())), thinking: false }
}

/// Whether the answer and its reasoning come back, and the end of the turn hides what follows it.
fn reads_answer(format: &Format, turn: &str) -> bool {
    let has_end = !turn.trim_end().ends_with(WORDS[0]);
    let text = if has_end { format!("{turn}More.") } else { turn.into() };
    let reasoning = if turn.contains(WORDS[1]) { WORDS[1] } else { "" };
    read_reply(text.as_bytes(), &tools(), &options(format), false).is_ok_and(|reply| {
        reply.text == WORDS[0].as_bytes() && reply.reasoning == reasoning.as_bytes()
    })
}

fn reads_calls(format: &Format, turn: &str, probe: usize) -> bool {
    let (tools, text, expected) = (tools(), turn.as_bytes(), tape_of(ARGUMENTS[probe]));
    let Ok(reply) = read_reply(text, &tools, &options(format), false) else { return false };
    let names = TOOLS.iter().map(|(name, _)| name).filter(|name| turn.contains(**name));
    reply.text.is_empty()
        && !reply.calls.is_empty()
        && reply.calls.iter().map(|call| &*call.name).eq(names.map(|name| name.as_bytes()))
        && reply.calls.iter().all(|call| {
            let arguments = call.arguments(text, tools.schema(&call.name));
            arguments.kinds().grade() <= Grade::Normalized
                && canonical(arguments.tape.root()) == canonical(expected.root())
        })
}

/// What a template writes around an answer.
#[derive(Debug, Default)]
struct Turn<'t> {
    reasoning: Option<(&'t str, &'t str)>,
    before_answer: &'t str,
    after_answer: &'t str,
}

impl<'t> Turn<'t> {
    fn of(sample: &'t str, turn: &'t str) -> Self {
        let Some((before, after)) = turn.rsplit_once(WORDS[0]) else { return Self::default() };
        let after_answer = after.trim();
        let Some((lead, between)) = before.rsplit_once(WORDS[1]) else {
            return Self { reasoning: None, before_answer: before.trim(), after_answer };
        };
        // The prompt may have opened it.
        let whole_lead = sample.rsplit_once(WORDS[1]).map_or(lead, |(lead, _)| lead).trim_end();
        let last = &whole_lead[token_starts(whole_lead).last().unwrap_or(0)..];
        let opener = if lead.trim().is_empty() { last } else { lead.trim() };
        let (closer, rest) = first_token(between.trim());
        let (closer, rest) =
            if after.contains(closer) { (between.trim(), "") } else { (closer, rest) };
        Self { reasoning: Some((opener, closer)), before_answer: rest, after_answer }
    }

    fn end(&self) -> &'t str {
        &self.after_answer[token_starts(self.after_answer).last().unwrap_or(0)..]
    }

    fn markers(&self) -> Vec<Spelling> {
        let (opener, closer) = self.reasoning.unwrap_or_default();
        let answer_end = self.after_answer.strip_suffix(self.end()).unwrap_or_default();
        let mut own = Vec::new();
        add(&mut own, opener, Role::Reasoning);
        add(&mut own, closer, Role::ReasoningEnd);
        add(&mut own, self.before_answer, Role::Token);
        add(&mut own, answer_end, Role::Token);
        add(&mut own, self.end(), Role::TurnEnd);
        own
    }

    /// A turn of calls without its empty reasoning and its end.
    fn without_markers(&self, turn: &'t str) -> &'t str {
        let (lead, _) = turn.split_once(TOOLS[0].0).unwrap_or_default();
        let closers = self.reasoning.map(|(_, closer)| closer).into_iter().chain(["</think>"]);
        let ends =
            closers.filter(|it| !it.is_empty()).filter_map(|it| Some(lead.rfind(it)? + it.len()));
        let rest = turn[ends.max().unwrap_or(0)..].trim();
        rest.strip_suffix(self.end()).unwrap_or(rest).trim_end()
    }
}

/// One call in a sample, and what stands before and after it.
struct Cut<'t> {
    head: Head,
    body: Body,
    start: usize,
    /// From its name to its first key, or to the bracket of its arguments.
    after_name: &'t str,
    end: usize,
}

fn cut<'t>(turn: &'t str, from: usize, name: &str) -> Option<Cut<'t>> {
    let start = from + turn[from..].find(name)?;
    // An envelope may have the arguments before the name.
    let key = from + turn[from..].find("qa_zx")?;
    let last = key + turn[key..].find("Zxend")? + "Zxend".len();
    let object_at = |at: usize| {
        let mut tape = Tape::default();
        let end = strict::parse_value(turn.as_bytes(), at, &mut tape)
            .ok()
            .filter(|&end| end > last.max(start))?;
        let View::Object(mut members) = tape.root().view() else { return None };
        Some((
            at,
            end,
            members.all(|(key, _)| envelope_key(key).is_some() || key == name.as_bytes()),
        ))
    };
    let objects = || {
        turn[..key]
            .match_indices('{')
            .filter(|&(at, _)| at >= from)
            .filter_map(|(at, _)| object_at(at))
    };
    if let Some((start, end, _)) = objects().find(|&(_, _, is_envelope)| is_envelope) {
        return Some(Cut { head: Head::Envelope, body: Body::Json, start, after_name: "", end });
    }
    let closed = |sign: char| Some(last + turn[last..].find(sign)? + 1);
    let (body, inside, end) = match (objects().next_back(), turn[..key].chars().next_back()?) {
        (Some((brace, end, _)), _) if brace > start => (Body::Json, brace, end),
        (_, '(') if turn[key..].starts_with("qa_zx=") => (Body::Python, key - 1, closed(')')?),
        (_, '{') if turn[key..].starts_with("qa_zx:") => (Body::Braced, key - 1, closed('}')?),
        _ => (Body::Tagged, key, last),
    };
    Some(Cut {
        head: Head::Word,
        body,
        start,
        after_name: turn.get(start + name.len()..inside)?,
        end,
    })
}

fn derive(turn: &str, around: &Turn<'_>) -> Option<Format> {
    let turn = &with_ids_as_holes(turn);
    let first = cut(turn, 0, TOOLS[0].0)?;
    let second = cut(turn, first.end, TOOLS[1].0);
    let (mut own, mut padding, mut after_name) = (Vec::new(), Padding::None, first.after_name);
    let between = |from: &str, to: &str| Some(turn.split_once(from)?.1.split_once(to)?.0);
    let (mut value_closer, mut body) = ("", first.body);
    if first.body == Body::Braced {
        add(&mut own, between("qa_zx:", "Zxone")?, Role::Quote);
    } else if first.body == Body::Tagged {
        let (opener, gap) = (between("qa_zx", "Zxone")?, between("Zxone", "qb_zx")?);
        let before_key = shared_opener(after_name, gap);
        after_name = after_name.strip_suffix(before_key)?;
        value_closer = gap.strip_suffix(before_key)?.trim_end();
        let (before, after) =
            (&opener[opener.trim_end().len()..], &gap[..gap.len() - gap.trim_start().len()]);
        if !(before.is_empty() && after.is_empty()) {
            padding = Padding::Around(before.into(), after.into());
        }
        if (before_key, opener, value_closer) == ("<", ">", "</qa_zx>") {
            body = Body::Elements;
        } else {
            add_value_openers(&mut own, before_key, opener, between("qc_zx", "7319")?);
            add(&mut own, &value_closer.replace("qa_zx", NAME), Role::ValueEnd);
        }
    }
    let last_closer = value_closer.replace("qa_zx", "qe_zx");
    let after =
        |cut: &Cut<'_>, end: usize| turn[cut.end..end].strip_prefix(&last_closer).map(str::trim);
    let (mut lead, mut trail) =
        (turn[..first.start].trim(), after(second.as_ref().unwrap_or(&first), turn.len())?);
    let gap = match &second {
        Some(second) => after(&first, second.start)?,
        None => "",
    };
    let is_list = lead.ends_with('[') && trail.starts_with(']') && gap.trim_matches(',').is_empty();
    if is_list {
        (lead, trail) = (&lead[..lead.len() - 1], &trail[1..]);
    }
    let opener = if second.is_some() { shared_opener(lead, gap) } else { lead };
    let closer = if second.is_some() {
        common_prefix(gap.strip_suffix(opener)?.trim_end(), trail)
    } else {
        trail
    };
    let (outer_opener, rest) = (lead.strip_suffix(opener)?, trail.strip_prefix(closer)?.trim());
    // After calls, a turn may end with another token than after an answer.
    let (outer_closer, end) = if outer_opener.is_empty() { ("", rest) } else { (rest, "") };
    let (outer_closer, end) = match first_token(outer_closer) {
        (closer, end)
            if !around.end().is_empty()
                && end.starts_with(['<', '['])
                && !turn.ends_with(around.end())
                && token_starts(outer_opener).count() == 1 =>
        {
            (closer, end)
        }
        _ => (outer_closer, end),
    };
    let has_name_inside = !opener.is_empty() && !after_name.trim().is_empty();
    let head = match first.head {
        Head::Envelope if is_list => Head::Envelopes,
        _ if has_name_inside => Head::Marker,
        head => head,
    };
    if has_name_inside {
        add(
            &mut own,
            &format!("{opener} {NAME}{}", after_name.replace(TOOLS[0].0, NAME)),
            Role::Function,
        );
        add(&mut own, closer, Role::FunctionEnd);
    } else {
        add(&mut own, opener, Role::Wrapper);
        add(&mut own, after_name, Role::Joint);
        add(&mut own, closer, Role::WrapperEnd);
    }
    let inner = own.len();
    add(&mut own, outer_opener, Role::Wrapper);
    add(&mut own, outer_closer, Role::WrapperEnd);
    own[inner..].iter_mut().for_each(|marker| marker.is_outer = true);
    add(&mut own, end, Role::TurnEnd);
    // Where one marker starts as another does, the longer must be tried first.
    own.sort_by_key(|marker| (!marker.role.opens_call(), std::cmp::Reverse(marker.pattern.len())));
    let mut markers = Vec::from_iter(own.iter().map(|marker| vec![marker.pattern.clone()]));
    markers.push(vec!["\"".into(), "functions.".into()]);
    let required = own.iter().filter(|marker| marker.role.opens_call()).count();
    let is_open_ended = !own.iter().any(|marker| marker.role.closes_call());
    Some(Format {
        name: "learnt".into(),
        head,
        body,
        markers,
        required,
        is_open_ended,
        padding,
        own,
    })
}

/// Where the opener of a string is not that of a number, the markup declares each value's type.
fn add_value_openers(own: &mut Vec<Spelling>, before_key: &str, of_string: &str, of_number: &str) {
    let first = own.len();
    add(own, &format!("{before_key}{NAME}{of_string}"), Role::Value);
    if of_string.trim() != of_number.trim() {
        let start = common_prefix(of_string, of_number).trim_end_matches(char::is_alphanumeric);
        let end = common_suffix(of_string, of_number).trim_start_matches(char::is_alphanumeric);
        let is_word =
            !of_number[start.len()..].starts_with(end) && start.len() + end.len() < of_number.len();
        let other = if is_word { format!("{start}{ID}{end}") } else { of_number.into() };
        add(own, &format!("{before_key}{NAME}{other}"), Role::Value);
        own[first].declared = Declared::String;
        own[first + 1].declared = Declared::NotString;
    }
}

/// What stands for a name and for an id in a sample, until it becomes a pattern.
const NAME: &str = "\u{1}";
const ID: &str = "\u{2}";

/// The sample with a hole for each id, and for each number that may count the calls.
fn with_ids_as_holes(turn: &str) -> String {
    let turn = TOOLS.iter().fold(turn.to_owned(), |turn, (_, id)| turn.replace(id, ID));
    let is_alone = |at: usize| {
        let beside = [turn[..at].chars().next_back(), turn[at + 1..].chars().next()];
        !beside.into_iter().flatten().any(|char| char.is_alphanumeric() || char == '_')
    };
    let is_count = |at: usize, char| {
        matches!(char, '0'..='2') && is_alone(at) && !turn[..at].ends_with("\": ")
    };
    let turn = String::from_iter(
        turn.char_indices().map(|(at, it)| if is_count(at, it) { '\u{2}' } else { it }),
    );
    // In an envelope it is a value like any other.
    turn.replace(&format!("\"{ID}\","), "\"id\",").replace(&format!("\"{ID}\"}}"), "\"id\"}")
}

/// Adds the marker that is written as `text`, unless that is only a sign that parts calls.
fn add(own: &mut Vec<Spelling>, text: &str, role: Role) {
    let mut pattern = String::new();
    for char in text.trim().chars() {
        match char {
            '\u{1}' => pattern.push('*'),
            '\u{2}' => pattern.push('#'),
            _ if char.is_ascii_whitespace() => {
                pattern.extend((!pattern.ends_with('~')).then_some('~'))
            }
            _ => pattern.extend(SIGNS.contains(&char).then_some('\\').into_iter().chain([char])),
        }
    }
    if !matches!(&*pattern, "" | "," | ";") {
        own.push(Spelling { pattern, role, is_outer: false, declared: Declared::Nothing });
    }
}

fn common_prefix<'t>(one: &'t str, other: &str) -> &'t str {
    let shared = one.chars().zip(other.chars()).take_while(|(one, other)| one == other);
    &one[..shared.map(|(char, _)| char.len_utf8()).sum()]
}

fn common_suffix<'t>(one: &'t str, other: &str) -> &'t str {
    let shared = one.chars().rev().zip(other.chars().rev()).take_while(|(one, other)| one == other);
    &one[one.len() - shared.map(|(char, _)| char.len_utf8()).sum::<usize>()..]
}

/// What both texts end with, from the start of a token on.
fn shared_opener<'t>(one: &'t str, other: &str) -> &'t str {
    let shared = one.len() - common_suffix(one, other).len();
    let is_whole = one[..shared].trim().is_empty() && !one[shared..].starts_with(is_closing);
    let start = token_starts(one).find(|&at| at >= shared && !one[at..].starts_with(is_closing));
    one[if is_whole { shared } else { start.unwrap_or(shared) }..].trim_start()
}

fn is_closing(char: char) -> bool {
    ">])}»›⟧⟩〉》】」』▷".contains(char)
}

/// A token starts after white space, and where another has closed. White space inside brackets does
/// not count.
fn token_starts(text: &str) -> impl Iterator<Item = usize> {
    let (mut before, mut is_inside) = (' ', false);
    text.char_indices().filter_map(move |(at, char)| {
        let is_after = (before.is_whitespace() || is_between_twins(text, at)) && !is_inside
            || is_closing(before) && !is_closing(char);
        let opens = "<[«‹⟦⟨〈《【「『◁".contains(char);
        let starts =
            (is_after || opens && before.is_alphanumeric() && !is_inside) && !char.is_whitespace();
        (before, is_inside) = (char, opens || is_inside && !is_closing(char) && char != '\n');
        starts.then_some(at)
    })
}

/// Whether `at` parts two tokens that have one sign on both sides, as in `@@a@@@@b@@` and `✿a✿✿b✿`.
fn is_between_twins(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    let is_sign = |it: &char| !it.is_alphanumeric() && !is_closing(*it);
    let Some(sign) = after.chars().next().filter(is_sign) else { return false };
    let run = after.len() - after.trim_start_matches(sign).len();
    run > 1 && run == before.len() - before.trim_end_matches(sign).len()
}

fn first_token(text: &str) -> (&str, &str) {
    let (first, rest) = text.split_at(token_starts(text).nth(1).unwrap_or(text.len()));
    (first.trim_end(), rest)
}
