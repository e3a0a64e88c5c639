//! Calls whose name and arguments stand in one JSON object.

use super::call::Call;
use super::json::read_json;
use super::tags::{after, short_run};
use super::tools::Tools;
use crate::fix::{Fix, Kind, Span};
use crate::reading::Reading;
use crate::source::Source;
use crate::tape::{Container, Tape, Value, View};
use crate::text::Unit;

/// What a member of an envelope holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Field {
    Name,
    /// The name, or an object with the name and the arguments.
    Function,
    Arguments,
    Id,
    /// An array of envelopes.
    Calls,
    Unused,
}

const FIELDS: &[(&str, Field)] = &[
    ("name", Field::Name),
    ("arguments", Field::Arguments),
    ("parameters", Field::Arguments),
    ("id", Field::Id),
    ("tool_name", Field::Name),
    ("function_name", Field::Name),
    ("action", Field::Name),
    ("function", Field::Function),
    ("tool", Field::Function),
    ("function_call", Field::Function),
    ("tool_call", Field::Function),
    ("args", Field::Arguments),
    ("params", Field::Arguments),
    ("input", Field::Arguments),
    ("tool_input", Field::Arguments),
    ("action_input", Field::Arguments),
    ("tool_call_id", Field::Id),
    ("call_id", Field::Id),
    ("tool_calls", Field::Calls),
    ("type", Field::Unused),
    ("index", Field::Unused),
];

/// The members that may come before the arguments.
const MOST_LEADING_MEMBERS: usize = 6;

/// What the first members of an object say, as far as the arguments.
#[derive(Debug, Default)]
pub(super) struct Peek {
    pub name: Option<Span>,
    /// Where the arguments start, if they are an object.
    pub arguments: Option<usize>,
    /// Whether there is a key of an envelope, and none of another kind.
    pub may_be_call: bool,
    /// Whether the arguments have the key that Llama gives them.
    pub says_parameters: bool,
    /// Whether the key of the arguments has lost its last quote or its colon.
    pub has_broken_key: bool,
}

impl Peek {
    pub fn is_call(&self) -> bool {
        self.name.is_some() && self.arguments.is_some()
    }
}

/// Looks at the start of the object at `brace`.
pub(super) fn peek<U: Unit>(source: &Source<U>, brace: usize) -> Peek {
    let (mut found, mut at) = (Peek::default(), brace + 1);
    for _ in 0..MOST_LEADING_MEMBERS {
        let start = source.skip_whitespace(at);
        if found.name.is_some() && is_broken_key(source, start) {
            (found.has_broken_key, found.may_be_call) = (true, true);
            break;
        }
        let Some((key, end)) = short_scalar(source, start) else { break };
        let is_key =
            |word: &str| key.len() == word.len() && after(source, key.start, word).is_some();
        let field = FIELDS.iter().find(|(word, _)| is_key(word)).map(|&(_, field)| field);
        let colon = source.skip_whitespace(end);
        found.may_be_call = field.is_some();
        let (Some(field), b':') = (field, source.byte(colon)) else { break };
        let value = source.skip_whitespace(colon + 1);
        match (field, source.byte(value)) {
            (Field::Function, b'{') => at = value + 1,
            (Field::Arguments, first) => {
                found.arguments = (first == b'{').then_some(value);
                found.says_parameters = is_key("parameters");
                break;
            }
            _ => {
                let Some((content, end)) = short_scalar(source, value) else { break };
                if matches!(field, Field::Name | Field::Function) {
                    found.name.get_or_insert(content);
                }
                at = source.skip_whitespace(end);
                if source.byte(at) != b',' {
                    break;
                }
                at += 1;
            }
        }
    }
    found
}

fn is_broken_key<U: Unit>(source: &Source<U>, at: usize) -> bool {
    let word_end = ["\"arguments", "\"parameters"].iter().find_map(|key| after(source, at, key));
    word_end.is_some_and(|end| {
        let body = short_run(source, end, |char| "\":=> ".contains(char)).unwrap_or(end);
        let is_whole =
            source.byte(end) == b'"' && source.byte(source.skip_whitespace(end + 1)) == b':';
        source.byte(body) == b'{' && !is_whole
    })
}

/// The content of a word or of a short string without escapes, and the offset after it.
fn short_scalar<U: Unit>(source: &Source<U>, at: usize) -> Option<(Span, usize)> {
    if let quote @ ('"' | '\'') = source.char(at).0 {
        let end = short_run(source, at + 1, |char| char != quote && char != '\\')?;
        return (source.char(end).0 == quote).then_some((at + 1..end, end + 1));
    }
    let end = short_run(source, at, |char| char.is_ascii_alphanumeric() || char == '_')?;
    (end > at && !source.is_end(end)).then_some((at..end, end))
}

/// The members of one envelope.
#[derive(Debug, Default)]
pub(super) struct Envelope<'t> {
    pub name: Option<&'t [u8]>,
    id: Option<&'t [u8]>,
    arguments: Option<Value<'t>>,
    /// The values of keys that an envelope does not have, or has already.
    strays: Vec<Value<'t>>,
}

impl<'t> Envelope<'t> {
    pub fn of(value: Value<'t>) -> Self {
        let mut envelope = Self::default();
        envelope.take_members(value, true);
        envelope
    }

    fn take_members(&mut self, object: Value<'t>, is_outermost: bool) {
        let View::Object(members) = object.view() else { return };
        for (key, value) in members {
            match (field_of(key), value.view()) {
                (Some(Field::Name | Field::Function), View::String(name))
                    if self.name.is_none() =>
                {
                    self.name = Some(name);
                }
                (Some(Field::Function), View::Object(_)) if is_outermost => {
                    self.take_members(value, false);
                }
                (Some(Field::Arguments), _) if self.arguments.is_none() => {
                    self.arguments = Some(value);
                }
                (Some(Field::Id), _) if self.arguments.is_none() && is_lone(object) => {
                    self.strays.push(value);
                }
                (Some(Field::Id), _) => self.id = value.as_string().or(value.spelling()),
                (
                    Some(Field::Unused),
                    View::Int(_)
                    | View::String(b"function" | b"tool_use" | b"tool_call" | b"function_call"),
                ) => {}
                _ => self.strays.push(value),
            }
        }
    }

    /// Whether JSON that no marker announced has a call's shape.
    pub fn is_call(&self) -> bool {
        let has_arguments = self.arguments.is_some_and(|arguments| match arguments.view() {
            View::Object(_) => true,
            View::String(encoded) => encoded.trim_ascii_start().starts_with(b"{"),
            _ => false,
        });
        self.name.is_some() && has_arguments && self.strays.is_empty()
    }

    pub fn has_strays(&self) -> bool {
        !self.strays.is_empty()
    }

    /// Fills in the call from valid JSON at `span`, unless that takes a fix.
    pub fn fill_exactly(&self, call: &mut Call, span: Span) -> bool {
        let is_object = |arguments: &Value<'_>| matches!(arguments.view(), View::Object(_));
        let Some(arguments) = self.arguments.filter(is_object) else { return false };
        if self.name.is_none() || !self.strays.is_empty() {
            return false;
        }
        self.fill_names(call);
        call.reading.tape = Tape::copy_of(arguments);
        call.unlocated = Some((span, arguments.id()));
        true
    }

    /// Fills in the call from `from`, of whose fixes these concern it.
    pub fn fill(&self, call: &mut Call, from: &Reading, fixes: &[Fix]) {
        self.fill_names(call);
        let span_of = |value: Value<'_>| from.node_spans[value.id()].clone();
        let end = call.reading.span.end;
        let arguments = self.arguments.filter(|value| !matches!(value.view(), View::Null));
        let nodes = arguments.map_or(0..0, |value| value.id()..value.end());
        call.reading.fixes.extend(fixes.iter().map(|fix| {
            let node = if nodes.contains(&fix.node()) { fix.node() - nodes.start } else { 0 };
            Fix::new(fix.kind, fix.span(), node)
        }));
        if self.name.is_none() {
            call.note(Kind::UnreadableCall, call.span());
        }
        for &stray in &self.strays {
            call.note(Kind::StrayText, from.node_spans[stray.id() - 1].start..span_of(stray).end);
        }
        match arguments.map(|value| (value, value.view())) {
            Some((value, View::Object(_))) => call.push_value(from, value),
            Some((value, View::String(encoded))) => push_encoded(call, encoded, span_of(value)),
            Some((value, _)) => call.note(Kind::UnreadableCall, span_of(value)),
            // The arguments may stand beside the name.
            None => {
                call.open(Container::Object, end);
                for &value in &self.strays {
                    let key = from.tape.value(value.id() - 1);
                    call.push_key(key.as_string().unwrap_or_default(), span_of(key));
                    call.push_value(from, value);
                }
            }
        }
        call.close_all(end);
    }

    fn fill_names(&self, call: &mut Call) {
        call.name = self.name.unwrap_or_default().into();
        call.id = self.id.map(Vec::from);
    }
}

fn field_of(key: &[u8]) -> Option<Field> {
    FIELDS.iter().find(|(word, _)| word.as_bytes() == key).map(|&(_, field)| field)
}

/// Whether no member holds arguments, so that one such as `id` may be an argument itself.
fn is_lone(object: Value<'_>) -> bool {
    let View::Object(members) = object.view() else { return false };
    !members.take(MOST_LEADING_MEMBERS + 1).any(|(key, value)| match field_of(key) {
        Some(Field::Function) => matches!(value.view(), View::Object(_)),
        field => field == Some(Field::Arguments),
    })
}

/// Arguments as OpenAI's API has them: JSON inside a string.
fn push_encoded(call: &mut Call, encoded: &[u8], span: Span) {
    call.note(Kind::EncodedArguments, span.clone());
    if encoded.trim_ascii().is_empty() {
        return;
    }
    let is_object = |inner: &Reading| matches!(inner.tape.root().view(), View::Object(_));
    let Some(mut inner) = read_json(encoded, 0..encoded.len(), false).filter(is_object) else {
        return call.note(Kind::UnreadableCall, span);
    };
    inner.node_spans.fill(span.start..span.start);
    inner.fixes.iter_mut().for_each(|fix| *fix = Fix::new(fix.kind, span.clone(), fix.node()));
    call.push_reading(&inner);
}

/// Whether the arguments are a JSON Schema that the tool does not ask for. Then the model has
/// repeated the tool's definition.
pub(super) fn is_definition(call: &Call, tools: &Tools) -> bool {
    let View::Object(members) = call.reading.tape.root().view() else { return false };
    let has = |wanted: &[u8], fits: fn(Value<'_>) -> bool| {
        members.clone().any(|(key, value)| key == wanted && fits(value))
    };
    has(b"type", |value| value.as_string() == Some(b"object"))
        && has(b"properties", |value| matches!(value.view(), View::Object(_)))
        && tools
            .schema(&call.name)
            .is_some_and(|schema| schema.parameters().all(|parameter| parameter != b"properties"))
}

/// The envelopes in a value: itself, or the elements of its list.
pub(super) fn envelopes(root: Value<'_>) -> Vec<Value<'_>> {
    let list = match root.view() {
        View::Object(mut members) if members.len() == 1 => members
            .find(|&(key, _)| field_of(key) == Some(Field::Calls))
            .map_or(root, |(_, list)| list),
        _ => root,
    };
    match list.view() {
        View::Array(elements) if elements.len() > 0 => elements.collect(),
        _ => vec![root],
    }
}

/// For each of the envelopes, the fixes inside it and the gravest of those outside them all.
pub(super) fn share_fixes(reading: &Reading, envelopes: &[Value<'_>]) -> Vec<Vec<Fix>> {
    let (mut shares, mut gravest) = (vec![Vec::new(); envelopes.len()], None);
    for &fix in &reading.fixes {
        let index = envelopes.partition_point(|envelope| envelope.end() <= fix.node());
        match envelopes.get(index) {
            Some(envelope) if envelope.id() <= fix.node() => shares[index].push(fix),
            _ => gravest = gravest.into_iter().chain([fix]).max_by_key(|fix| fix.kind.grade()),
        }
    }
    shares.iter_mut().for_each(|share| share.extend(gravest));
    shares
}
