//! The header of a Harmony message. Its parts come in any order, and a server may strip its tokens.

use super::formats::{Formats, Shape};
use super::head::{Head, after_fence, name_at};
use super::names::NAMESPACE;
use super::salvage::word_at;
use super::tags::{after, short_run};
use super::tools::Tools;
use crate::fix::{Kind, Span};
use crate::source::Source;
use crate::text::Unit;

const CHANNEL: &str = "<|channel|>";
const TOKENS: [&str; 3] = ["<|start|>", CHANNEL, "<|constrain|>"];
const WORDS: [&str; 5] = ["assistant", "commentary", "analysis", "json", "code"];
const MOST_PIECES: usize = 16;

/// The header at `start`, if it is addressed to a tool.
pub(super) fn harmony_head<U: Unit>(
    source: &Source<U>,
    start: usize,
    tools: &Tools,
) -> Option<Head> {
    let (mut at, mut recipient, mut flaw) = (start, None::<Span>, None);
    let (mut has_tokens, mut has_channel, mut is_variant) = (false, false, false);
    let mut unlabelled = None;
    for _ in 0..MOST_PIECES {
        at = short_run(source, at, char::is_whitespace)?;
        let any_of = |pieces: &[&str]| pieces.iter().find_map(|piece| after(source, at, piece));
        is_variant |= after(source, at, "analysis").is_some();
        // Before the channel, a name without `to=` is that of a tool that answers.
        let unaddressed = || (has_channel && after(source, at, NAMESPACE).is_some()).then_some(at);
        at = if let Some(first) = after(source, at, "to=").or_else(unaddressed) {
            let name = name_at(source, first).unwrap_or(first..first);
            is_variant |= first == at;
            if !is_a_person(source, &name) {
                let earlier = recipient.get_or_insert(name.clone()).clone();
                if source.text[earlier] != source.text[name.clone()] {
                    flaw = Some(Kind::GuessedName);
                }
            }
            name.end
        } else if let Some(end) = any_of(&TOKENS) {
            has_tokens = true;
            has_channel |= after(source, at, CHANNEL).is_some() && source.byte(end) != b' ';
            end
        } else if let Some(end) = any_of(&WORDS) {
            end
        } else if (has_channel || has_tokens && recipient.is_some())
            && let Some(end) = after_junk(source, at)
        {
            (is_variant, unlabelled) = (true, unlabelled.or_else(|| word_at(source, at, tools)));
            end
        } else {
            break;
        };
    }
    let message = after(source, at, "<|message|>");
    // A tool's name may stand in the place of the channel.
    if recipient.is_none() && message.is_some_and(|body| source.byte(body) == b'{') {
        (recipient, flaw) = (unlabelled, Some(Kind::GuessedName));
    }
    let name = recipient?;
    let is_unmistakable = after(source, name.start, NAMESPACE).is_some()
        && (source.byte(at) == b'{' || source.is_end(at));
    if !(has_tokens || message.is_some() || is_unmistakable) {
        return None;
    }
    let (body, closer) = after_fence(source, source.skip_whitespace(message.unwrap_or(at)));
    let is_variant = is_variant || message.is_none();
    let head = Head::new(start, Shape::NamedJson, name, body);
    Some(Head { formats: Formats::HARMONY, is_variant, closer, flaw, ..head })
}

/// Whether the marker at `at` ends only a message, since the channel of the next one follows.
pub(super) fn joins_messages<U: Unit>(source: &Source<U>, at: usize) -> bool {
    after(source, at, "<|end|>")
        .is_some_and(|end| after(source, source.skip_whitespace(end), CHANNEL).is_some())
}

/// Whether JSON ends at `at` with the marker that only a message to a tool has.
pub(super) fn ends_call<U: Unit>(source: &Source<U>, at: usize) -> bool {
    source.byte_before(at) == b'}' && after(source, at, "<|call|>").is_some()
}

fn is_a_person<U: Unit>(source: &Source<U>, name: &Span) -> bool {
    ["assistant", "user"].iter().any(|word| after(source, name.start, word) == Some(name.end))
}

/// The offset after a word or a run of signs that means nothing in a header.
fn after_junk<U: Unit>(source: &Source<U>, at: usize) -> Option<usize> {
    let is_sign =
        |char: char| !(char.is_alphanumeric() || char.is_whitespace() || "<{[`".contains(char));
    let signs = || short_run(source, at, is_sign).filter(|&end| end > at);
    name_at(source, at).map(|word| word.end).or_else(signs)
}
