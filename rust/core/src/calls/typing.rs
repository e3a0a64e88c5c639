//! The types of raw arguments. `12` and `"12"` are written alike, so the tool's schema decides.

use std::borrow::Cow;
use std::iter::repeat_n;

use super::json::read_json;
use super::model::{Call, Raw};
use crate::fix::{Fix, Grade, Kind, Kinds, Span};
use crate::limits::LIMITS;
use crate::memory::Buffer;
use crate::reading::Reading;
use crate::reply::marker::Declared;
use crate::schema::{Child, Schema, Types, canonical, fingerprint};
use crate::strict;
use crate::tape::{Container, Elements, Members, NodeId, Tape, Value, View};
use crate::text::Unit;
use crate::warnings;

/// With more values than this that have two types, the schema is not tried on each combination.
const MOST_OPEN_CHOICES: usize = 5;
/// The schema is not asked about a value that lies deeper.
const DEEPEST_TYPED: usize = 32;

/// What a raw node becomes.
#[derive(Debug)]
enum Choice {
    /// It stays as it is.
    Same,
    /// It stays a string, as a guess of this kind.
    Doubted(Kind),
    Array,
    Other(Reading),
    /// The string or this. Both are of a type that the schema allows.
    Either(Reading),
}

impl Call {
    /// The arguments, with raw values typed by `schema`, and the fixes that reading them took.
    /// `text` is the reply that the call was read from.
    pub fn arguments<U: Unit>(&self, text: &[U], schema: Option<&Schema>) -> Cow<'_, Reading> {
        let Some(span) = self.valid_json() else { return typed(self, text, schema) };
        let mut reading = read_json(text, span, false).unwrap_or_default();
        reading.fixes.extend(self.reading.fixes.iter().copied());
        Cow::Owned(Reading { span: self.span(), ..reading })
    }

    /// [`Call::arguments`], unless they took a guess.
    pub fn sure_arguments<U: Unit>(
        &self,
        text: &[U],
        schema: Option<&Schema>,
    ) -> Option<Cow<'_, Reading>> {
        // Without a schema every raw number could be a string. The gate decides again, with one.
        let undecided = if schema.is_none() { Kind::AmbiguousType.into() } else { Kinds::NONE };
        let reading = self.arguments(text, schema);
        ((reading.kinds() - undecided).grade() <= Grade::Normalized).then_some(reading)
    }

    /// Whether [`Call::sure_arguments`] are equal to `given`.
    pub fn has_arguments<U: Unit>(
        &self,
        text: &[U],
        schema: Option<&Schema>,
        given: &Tape,
    ) -> bool {
        let is_as_written = |json: Span| {
            let (json, mut written) = (&text[json], Tape::small());
            !warnings::has_marks(json)
                && strict::parse(json, &mut written).is_ok()
                && fingerprint(&written) == fingerprint(given)
        };
        self.kinds().is_empty() && self.valid_json().is_some_and(is_as_written)
            || (self.sure_arguments(text, schema))
                .is_some_and(|read| canonical(read.tape.root()) == canonical(given.root()))
    }

    /// [`Call::sure_arguments`], unless they have damage that plain data would no longer show.
    pub fn plain_arguments<U: Unit>(
        &self,
        text: &[U],
        schema: Option<&Schema>,
    ) -> Option<Cow<'_, Reading>> {
        self.sure_arguments(text, schema).filter(|reading| {
            !warnings::find(text, reading).iter().any(|it| Kinds::DAMAGE.contains(it.kind))
        })
    }

    /// [`Call::arguments`] as a report needs them, with the markup as a fix.
    pub fn reading<U: Unit>(&self, text: &[U], schema: Option<&Schema>) -> Reading {
        let mut reading = self.arguments(text, schema).into_owned();
        reading.fixes.insert(0, Fix::new(Kind::CallMarkup, self.span(), 0));
        reading
    }
}

fn typed<'c, U: Unit>(call: &'c Call, text: &[U], schema: Option<&Schema>) -> Cow<'c, Reading> {
    if call.raws.is_empty() {
        return Cow::Borrowed(&call.reading);
    }
    let root = call.reading.tape.root();
    let choices = choose_all(call, text, schema, root, Vec::new());
    let doubts = schema.map_or(Buffer::new(), |schema| doubtful_keys(call, schema));
    if doubts.is_empty() && choices.is_empty() {
        return Cow::Borrowed(&call.reading);
    }
    let open = choices.iter().filter(|(_, choice)| matches!(choice, Choice::Either(_))).count();
    let (mut strings, mut is_settled) = (0, false);
    if let Some(schema) = schema.filter(|_| (1..=MOST_OPEN_CHOICES).contains(&open)) {
        let mut valid = (0..1 << open).filter(|&strings| {
            let typed = rewrite(call, root, &choices, strings, true, &[]);
            schema.is_valid(typed.tape.root()).unwrap_or(true)
        });
        // When no reading is valid, the violations say more than a doubt would.
        (strings, is_settled) = (valid.next().unwrap_or(0), valid.next().is_none());
    }
    let fixes = Buffer::from_iter(call.reading.fixes.iter().chain(&doubts).copied());
    Cow::Owned(rewrite(call, root, &choices, strings, is_settled, &fixes))
}

/// One argument with its types, unless they may depend on the other arguments.
pub(super) fn typed_argument<U: Unit>(
    call: &Call,
    text: &[U],
    schema: Option<&Schema>,
    key: &[u8],
    value: Value<'_>,
) -> Option<Tape> {
    let choices = choose_all(call, text, schema, value, vec![Child::Member(key)]);
    let is_open = choices.iter().any(|(_, choice)| matches!(choice, Choice::Either(_)));
    (schema.is_none() || !is_open).then(|| rewrite(call, value, &choices, 0, true, &[]).tape)
}

/// Whether an argument whose text starts with `start` is a string, whatever follows.
pub(super) fn stays_string(start: &[u8], declared: Declared, types: Option<Types>) -> bool {
    let types = types.unwrap_or(Types::ALL);
    let start = start.trim_ascii_start();
    let is_no_literal = start.len() >= "infinity".len() && !may_be_value(start);
    types == Types::STRING && declared != Declared::NotString
        || types.has_string() && (declared == Declared::String || is_no_literal)
}

/// Whether the text starts as a value that is no string does.
fn may_be_value(text: &[u8]) -> bool {
    let starts_with = |word: &str| {
        text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    text.first().is_some_and(|first| first.is_ascii_digit() || b"{[(+-.".contains(first))
        || ["true", "false", "null", "none", "nan", "infinity"].into_iter().any(starts_with)
}

/// The children of a container, each with the step that leads to it.
enum Children<'t> {
    Members(Members<'t>),
    /// The members of an object that is taken for an array.
    Items(Members<'t>),
    Elements(Elements<'t>),
}

impl<'t> Children<'t> {
    fn of(value: Value<'t>, is_array: bool) -> Option<Self> {
        match value.view() {
            View::Object(members) if is_array => Some(Self::Items(members)),
            View::Object(members) => Some(Self::Members(members)),
            View::Array(elements) => Some(Self::Elements(elements)),
            _ => None,
        }
    }

    fn next(&mut self, index: usize) -> Option<(Child<'t>, Value<'t>)> {
        match self {
            Self::Members(members) => {
                members.next().map(|(key, value)| (Child::Member(key), value))
            }
            Self::Items(members) => members.next().map(|(_, value)| (Child::Element(index), value)),
            Self::Elements(elements) => elements.next().map(|value| (Child::Element(index), value)),
        }
    }
}

/// The choice for each raw node in `root`, which is at `path`, unless it stays the same.
fn choose_all<'t, U: Unit>(
    call: &Call,
    text: &[U],
    schema: Option<&Schema>,
    root: Value<'t>,
    mut path: Vec<Child<'t>>,
) -> Buffer<(NodeId, Choice)> {
    let (mut choices, mut open) = (Buffer::new(), Vec::<(Children<'t>, usize)>::new());
    let (outside, mut value) = (path.len(), root);
    let first = call.raws.partition_point(|&(node, _)| node < root.id());
    let mut raws = call.raws[first..].iter().peekable();
    loop {
        let mut is_array = false;
        if let Some(&(node, raw)) = raws.next_if(|&&(node, _)| node == value.id()) {
            let schema = schema.filter(|_| path.len() <= DEEPEST_TYPED);
            let types = schema.and_then(|schema| schema.types_at(&path));
            let types = types.filter(|types| *types != Types::NONE).unwrap_or(Types::ALL);
            let null = value.as_string().filter(|word| matches!(*word, b"null" | b"None"));
            let is_omitted = call.omits_by_null
                && schema.zip(null).is_some_and(|(schema, word)| schema.may_omit_at(&path, word));
            let types = if is_omitted { types | Types::NULL } else { types };
            let span = call.reading.node_spans[node].clone();
            let choice = choose(text, span, value, raw, types, path.len());
            is_array = matches!(choice, Choice::Array);
            if !matches!(choice, Choice::Same) {
                choices.push((node, choice));
            }
        }
        open.extend(Children::of(value, is_array).map(|children| (children, 0)));
        value = loop {
            let Some((children, index)) = open.last_mut() else { return choices };
            *index += 1;
            match children.next(*index - 1) {
                Some((step, child)) => {
                    path.truncate(outside + open.len() - 1);
                    path.push(step);
                    break child;
                }
                None => _ = open.pop(),
            }
        };
    }
}

fn choose<U: Unit>(
    text: &[U],
    span: Span,
    value: Value<'_>,
    raw: Raw,
    types: Types,
    depth: usize,
) -> Choice {
    let (declared, content) = match (raw, value.as_string()) {
        (Raw::Text(declared), Some(content)) => (declared, content.trim_ascii()),
        (_, Some(content)) => (Declared::Nothing, content.trim_ascii()),
        _ if types.has_container(Container::Array) => return Choice::Array,
        _ => return Choice::Same,
    };
    if types.has_string() && declared == Declared::String {
        return Choice::Same;
    }
    // The tool's own schema then judges it, which takes a number for a decimal.
    let is_overruled = declared == Declared::NotString && types == Types::STRING;
    let types = if is_overruled { Types::ALL } else { types };
    let as_string = match declared {
        Declared::NotString if types.has_string() => Choice::Doubted(Kind::AmbiguousType),
        _ if raw == Raw::Blurred => Choice::Doubted(Kind::AmbiguousBoundary),
        _ => Choice::Same,
    };
    let other = match content.first() {
        _ if types == Types::STRING => None,
        None if raw == Raw::Element && types != Types::ALL => empty_container(types, span.clone()),
        Some(_) if may_be_value(content) => read_json(text, span.clone(), false),
        _ => None,
    };
    let Some(mut other) = other.filter(|other| is_reading_of(other, types, depth)) else {
        return as_string;
    };
    let is_plain_null = matches!(other.tape.root().view(), View::Null)
        && matches!(value.as_string(), Some(b"null" | b"None"));
    match declared {
        Declared::String => other.fixes.push(Fix::new(Kind::AmbiguousType, span, 0)),
        Declared::Nothing if types.has_string() && !is_plain_null => return Choice::Either(other),
        _ => {}
    }
    Choice::Other(other)
}

/// Whether the text is to be taken for this value at all. Where a string would do, only what a
/// serialiser writes is another reading: `+47 22` and `[draft] title` are strings.
fn is_reading_of(other: &Reading, types: Types, depth: usize) -> bool {
    let (root, kinds) = (other.tape.root(), other.kinds());
    let is_serialised = kinds.grade() <= Grade::Normalized
        && !kinds.contains(Kind::NumberFormat)
        && !kinds.contains(Kind::Comment);
    let has_leftover = other.fixes.iter().any(|fix| fix.kind == Kind::StrayText && fix.node() == 0);
    let fits_limit =
        depth + other.tape.len() <= LIMITS.depth || depth + depth_of(root) <= LIMITS.depth;
    let is_other = root.as_string().is_none() && !has_leftover && fits_limit;
    is_other && (!types.has_string() || is_serialised && types.meets(Types::of(root)))
}

fn depth_of(root: Value<'_>) -> usize {
    let (mut ends, mut deepest) = (Vec::new(), 0);
    for value in (0..root.end()).map(|node| root.tape().value(node)) {
        while ends.pop_if(|end| *end <= value.id()).is_some() {}
        if matches!(value.view(), View::Array(_) | View::Object(_)) {
            ends.push(value.end());
            deepest = deepest.max(ends.len());
        }
    }
    deepest
}

fn empty_container(types: Types, span: Span) -> Option<Reading> {
    let mut allowed =
        [Container::Array, Container::Object].into_iter().filter(|&one| types.has_container(one));
    let mut reading =
        Reading { node_spans: [span.clone()].into_iter().collect(), ..Reading::default() };
    let node = reading.tape.open(allowed.next()?);
    reading.tape.close(node, 0);
    reading.fixes.extend(allowed.next().map(|_| Fix::new(Kind::AmbiguousType, span, 0)));
    Some(reading)
}

/// A key that the tool does not have may be the rest of the raw string before it.
fn doubtful_keys(call: &Call, schema: &Schema) -> Buffer<Fix> {
    let View::Object(members) = call.reading.tape.root().view() else { return Buffer::new() };
    let types_of = |key| schema.types_at(&[Child::Member(key)]);
    let is_raw =
        |value: Value<'_>| call.raws.binary_search_by_key(&value.id(), |&(node, _)| node).is_ok();
    let doubtful = members.clone().zip(members.skip(1)).filter(|&((before, string), (key, _))| {
        types_of(key).is_none() && is_raw(string) && types_of(before).is_some_and(Types::has_string)
    });
    doubtful
        .map(|(_, (_, value))| value.id() - 1)
        .map(|key| Fix::new(Kind::AmbiguousBoundary, call.reading.node_spans[key].clone(), key))
        .collect()
}

/// Copies `root` with the choices made. `strings` has a bit for each open choice that stays a string.
fn rewrite(
    call: &Call,
    root: Value<'_>,
    choices: &[(NodeId, Choice)],
    mut strings: usize,
    is_settled: bool,
    fixes: &[Fix],
) -> Reading {
    let from = &call.reading;
    let mut out = Reading { span: from.span.clone(), ..Reading::default() };
    let mut new_nodes = Buffer::from_iter(repeat_n(0, root.end() - root.id()));
    let (mut choices, mut open) =
        (choices.iter().peekable(), Vec::<(Children<'_>, NodeId, usize)>::new());
    let mut value = root;
    'values: loop {
        let (node, span) = (out.tape.len(), from.node_spans[value.id()].clone());
        new_nodes[value.id() - root.id()] = node;
        let choice = choices.next_if(|(raw, _)| *raw == value.id()).map(|(_, choice)| choice);
        let (other, guess) = match choice {
            Some(Choice::Other(other)) => (Some(other), None),
            Some(Choice::Either(other)) => {
                let stays = strings & 1 == 1;
                strings >>= 1;
                ((!stays).then_some(other), (!is_settled).then_some(Kind::AmbiguousType))
            }
            Some(&Choice::Doubted(kind)) => (None, Some(kind)),
            _ => (None, None),
        };
        out.fixes.extend(guess.map(|kind| Fix::new(kind, span.clone(), node)));
        match (other, Children::of(value, matches!(choice, Some(Choice::Array)))) {
            (Some(other), _) => {
                let _ = other.tape.root().replay(&mut out.tape);
                out.node_spans.extend_from_slice(&other.node_spans);
                let moved = |fix: &Fix| Fix::new(fix.kind, fix.span(), node + fix.node());
                out.fixes.extend(other.fixes.iter().map(moved));
            }
            (None, Some(children)) => {
                let is_object = matches!(children, Children::Members(_));
                out.tape.open(if is_object { Container::Object } else { Container::Array });
                out.node_spans.push(span);
                open.push((children, node, 0));
            }
            (None, None) => {
                let _ = value.replay(&mut out.tape);
                out.node_spans.push(span);
            }
        }
        value = loop {
            let Some((children, node, count)) = open.last_mut() else { break 'values };
            let Some((step, child)) = children.next(*count) else {
                out.tape.close(*node, *count);
                open.pop();
                continue;
            };
            *count += 1;
            if let Child::Member(key) = step {
                new_nodes[child.id() - 1 - root.id()] = out.tape.len();
                out.tape.push_string(key);
                out.node_spans.push(from.node_spans[child.id() - 1].clone());
            }
            break child;
        };
    }
    let moved =
        |fix: &Fix| Fix::new(fix.kind, fix.span(), new_nodes.get(fix.node()).copied().unwrap_or(0));
    out.fixes.extend(fixes.iter().map(moved));
    out
}
