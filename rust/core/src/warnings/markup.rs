//! A string that has swallowed the markup after it. A server's parser makes one when the model
//! closes an argument with the wrong tag, and the arguments that follow are lost in it.

use crate::source::Source;
use crate::text::Unit;

/// The last words of the tags of calls, without their underscores.
const WORDS: [&str; 12] = [
    "parameter",
    "argkey",
    "argvalue",
    "paramkey",
    "paramvalue",
    "invoke",
    "function",
    "toolcall",
    "toolcalls",
    "functioncalls",
    "toolcallend",
    "\"",
];
const LONGEST_NAME: usize = 40;

struct Tag {
    start: usize,
    end: usize,
    closes: bool,
    /// Whether it opens an argument that it names.
    opens_argument: bool,
}

/// The tag of a call whose name starts at `name`, just after its `<`.
fn tag_at<U: Unit>(source: &Source<U>, name: usize) -> Option<Tag> {
    let (mut at, mut word, mut has_bar) = (name, Vec::new(), false);
    let has_slash = source.byte(at) == b'/';
    at += usize::from(has_slash);
    for _ in 0..LONGEST_NAME {
        let (char, next) = source.char(at);
        match char {
            '|' | '｜' | ':' if matches!(source.byte(next), b'>' | 0) => has_bar = true,
            '|' | '｜' | ':' => word.clear(),
            '_' | '▁' | '\\' => {}
            '"' if word.is_empty() => word.push(b'"'),
            _ if char.is_ascii_alphabetic() => word.push(char.to_ascii_lowercase() as u8),
            _ => break,
        }
        at = next;
    }
    let word = *WORDS.iter().find(|known| word.ends_with(known.as_bytes()))?;
    let is_named = source.byte(at) == b'=' || source.starts_with(at, b" name=");
    let opens_argument = !has_slash && (word == "parameter" && is_named || word.ends_with("key"));
    let end = at + usize::from(source.byte(at) == b'>');
    (word != "\"" || has_bar).then_some(Tag {
        start: name - 1,
        end,
        closes: has_slash || has_bar,
        opens_argument,
    })
}

/// False only if the `<` before `name` starts no tag of a call, however it is escaped.
pub(super) fn may_be_markup<U: Unit>(source: &Source<U>, name: usize) -> bool {
    let end = source.skip(name, |byte| byte.is_ascii_alphabetic() || byte == b'/');
    source.byte(end) == b'\\'
        || (end - name > 5 || !b" >".contains(&source.byte(end))) && tag_at(source, name).is_some()
}

/// Whether the first call markup in a string is the end of an argument that did not start in it.
pub(super) fn has_swallowed_markup(content: &[u8]) -> bool {
    let source = Source::new(content, true);
    let mut tags = memchr::memchr_iter(b'<', content).filter_map(|at| tag_at(&source, at + 1));
    let Some(tag) = tags.next() else { return false };
    let before = &content[..tag.start];
    let is_mentioned = match before {
        [.., word, b' '] => !word.is_ascii_whitespace(),
        [.., b'`'] => true,
        [.., quote @ (b'"' | b'\'')] => tag.opens_argument || source.byte(tag.end) == *quote,
        _ => false,
    };
    let next = source.skip_whitespace(tag.end);
    if tag.closes {
        return source.is_end(next) && !is_mentioned
            || tags.next().is_some_and(|it| it.start == next);
    }
    tag.opens_argument
        && (ends_with_unopened_closer(before.trim_ascii_end())
            || !before.is_empty() && !is_mentioned && !tags.any(|tag| tag.closes))
}

/// Whether the text ends with `</name>`, and has no `<name` before that.
fn ends_with_unopened_closer(text: &[u8]) -> bool {
    let Some(bracket) = memchr::memrchr(b'<', text) else { return false };
    let name = text[bracket..].strip_prefix(b"</").and_then(|rest| rest.strip_suffix(b">"));
    name.is_some_and(|name| {
        memchr::memmem::find(&text[..bracket], &[b"<", name].concat()).is_none()
    })
}
