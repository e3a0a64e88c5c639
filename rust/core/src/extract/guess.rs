//! The best guess among rivals, for `Result.data`.
//!
//! This is the only place where the words of a reply count. It is reached only when there is a
//! rival, so the reading is a guess whichever is taken.

use super::candidate::Standing;
use super::layout::end_of_lead;
use super::rivals::Candidate;
use super::template::Content;
use crate::schema::Fit;
use crate::source::Source;
use crate::text::Unit;

/// What the words that lead to a value make of it. The last one of its clause counts.
const CUES: &[(i8, &[&str])] = &[
    (1, &["final", "answer is", "answer:", "actual", "correct", "revised", "should be", "my "]),
    (1, &["endgültig", "richtig", "definitiv", "итог", "最终", "最終", "正确", "正しく", "答案"]),
    (-1, &["draft", "attempt", "example", "e.g", "instance", "template", "format:", "input"]),
    (-1, &["would", "could", "if ", "not ", "than", "instead of", "such as", "like ", "previous"]),
    (-1, &["beispiel", "entwurf", "exemple", "ejemplo", "пример", "例", "如果", "初稿", "下書き"]),
    (1, &["mein ", "mon ", "mi ", "meu ", "mio ", "мой ", "我的", "应该是", "应为", "korrekt"]),
    (-1, &["otherwise", "alternativ", "submission", "graded", "output was", "said", "wrote"]),
    (-1, &["wäre", "serait", "sería", "seria", "sarebbe", "бы ", "場合", "esempio", "exemplo"]),
];

/// The same for the words that open its sentence, which count if its clause has no cue.
const OPENINGS: &[(i8, &[&str])] = &[
    (1, &["no,", "sorry", "wait", "oops", "actually", "nein,", "non,", "Нет,", "不对", "いいえ"]),
    (-1, &["if ", "had ", "wenn ", "falls ", "si ", "se ", "Если ", "如果", "若", "もし"]),
];

/// How many characters before a value are read.
const LONGEST_LEAD: usize = 80;

/// Higher is likelier. Of equals the last is taken, since a final answer follows its draft.
pub(super) fn likelihood<U: Unit>(source: &Source<U>, value: &Candidate) -> impl Ord + use<U> {
    let claim = value.claim;
    let is_weak = claim.standing == Standing::Aside || value.doubt.is_some();
    let weight = cue_before(source, value.span.start) - i8::from(is_weak);
    let is_filled = claim.content == Content::Filled;
    (claim.fit == Fit::Rival, is_filled, !claim.looks_like_form, weight, value.span.start)
}

fn cue_before<U: Unit>(source: &Source<U>, start: usize) -> i8 {
    let end = end_of_lead(source, start);
    let (mut at, mut is_in_clause) = (end, true);
    for _ in 0..LONGEST_LEAD {
        let (char, before) = source.char_before(at);
        let is_spaced = source.byte(at) == b' ';
        let ends_sentence = matches!(char, '\n' | '\r' | '}' | '。')
            || matches!(char, '.' | '!' | '?') && is_spaced;
        if ends_sentence && at < end || at == 0 {
            return cue_at(source, source.skip_spaces(at), OPENINGS).unwrap_or(0);
        }
        is_in_clause &= at == end || !(char == '，' || matches!(char, ',' | ';') && is_spaced);
        at = before;
        if is_in_clause
            && !source.byte_before(at).is_ascii_alphabetic()
            && let Some(weight) = cue_at(source, at, CUES)
        {
            return weight;
        }
    }
    0
}

fn cue_at<U: Unit>(source: &Source<U>, at: usize, cues: &[(i8, &[&str])]) -> Option<i8> {
    let is_here = |word: &&str| source.after_any_case(at, word).is_some();
    cues.iter().find(|(_, words)| words.iter().any(is_here)).map(|&(weight, _)| weight)
}
