//! The best guess among rivals, for `Result.data`.
//!
//! This is the only place where the words of a reply count. It is reached only when there is a
//! rival, so the reading is a guess whichever is taken.

use super::candidate::Standing;
use super::rivals::Candidate;
use super::template::Content;
use crate::schema::Fit;
use crate::source::{Source, is_line_break};
use crate::text::Unit;

/// What the words that lead to a value make of it. The last one of its clause counts.
const CUES: &[(i8, &[&str])] = &[
    (1, &["final", "answer is", "answer:", "actual", "correct", "revised", "should be", "my "]),
    (1, &["endgültig", "richtig", "definitiv", "итог", "最终", "最終", "正确", "正しく", "答案"]),
    (-1, &["draft", "attempt", "example", "e.g", "instance", "template", "format:", "input"]),
    (-1, &["would", "could", "if ", "not ", "than", "instead of", "such as", "like ", "previous"]),
    (-1, &["beispiel", "entwurf", "exemple", "ejemplo", "пример", "例", "如果", "初稿", "下書き"]),
];

/// How many characters before a value are read.
const LONGEST_CLAUSE: usize = 80;

/// Higher is likelier. Of equals the last is taken, since a final answer follows its draft.
pub(super) fn likelihood<U: Unit>(source: &Source<U>, value: &Candidate) -> impl Ord + use<U> {
    let claim = value.claim;
    let is_weak = claim.standing == Standing::Aside || value.doubt.is_some();
    let weight = cue_before(source, value.span.start) - i8::from(is_weak);
    (claim.fit == Fit::Rival, claim.content == Content::Filled, weight, value.span.start)
}

fn cue_before<U: Unit>(source: &Source<U>, start: usize) -> i8 {
    let end = end_of_lead(source, start);
    let mut at = end;
    for _ in 0..LONGEST_CLAUSE {
        let char;
        (char, at) = source.char_before(at);
        let ends_clause = matches!(char, '\n' | '\r' | '}' | '。' | '，')
            || matches!(char, ',' | '.' | ';' | '!' | '?') && source.byte(at + 1) == b' ';
        if ends_clause && at + 1 < end || end == 0 {
            break;
        }
        let is_here = |word: &&str| source.after_any_case(at, word).is_some();
        if !source.byte_before(at).is_ascii_alphabetic()
            && let Some(&(weight, _)) = CUES.iter().find(|(_, words)| words.iter().any(is_here))
        {
            return weight;
        }
    }
    0
}

/// The end of the words before the value at `start`, or before its fence.
fn end_of_lead<U: Unit>(source: &Source<U>, start: usize) -> usize {
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || b"`*>".contains(&byte);
    let end = source.skip_back(start, is_gap);
    let language = source.skip_back(end, |byte| byte.is_ascii_alphanumeric());
    let is_fenced = source.byte_before(language) == b'`' && is_line_break(source.byte(end));
    if is_fenced { source.skip_back(language, is_gap) } else { end }
}
