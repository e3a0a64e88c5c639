//! The values that were passed over, and which of them could be the answer too.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::candidate::{Claim, Shape, Standing};
use super::template::{Content, outline};
use crate::fix::{Fix, Span};
use crate::memory::{self, Buffer};
use crate::reading::Reading;
use crate::reply::fence::Language;
use crate::schema::{Fit, canonical};
use crate::tape::View;

/// A value without its tape.
#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub(super) claim: Claim,
    pub(super) span: Span,
    /// Whether it starts its line or follows a colon, though its sentence goes on.
    pub(super) is_set_off: bool,
    /// The language of its fence. Backticks around it count as code.
    pub(super) language: Option<Language>,
    /// What its place in the text says against it.
    pub(super) doubt: Option<Fix>,
}

/// All that is kept of the values that were passed over.
#[derive(Debug, Default)]
pub(super) struct Others {
    /// Each with the end of its part of `forms` and of `keys`.
    candidates: Buffer<(Candidate, usize, usize)>,
    forms: Buffer<u8>,
    /// Hashes: a collision can only add a rival.
    keys: Buffer<u64>,
}

impl Others {
    pub(super) fn clear(&mut self) {
        self.candidates.clear();
        self.forms.clear();
        self.keys.clear();
    }

    pub(super) fn push(&mut self, candidate: Candidate, reading: &Reading) {
        self.forms.extend_from_slice(&form_of(reading));
        self.keys.extend(keys_of(reading));
        self.candidates.push((candidate, self.forms.len(), self.keys.len()));
    }

    /// The values that could be the answer in the place of `chosen`, whose value is `reading`, in
    /// the order of the text.
    pub(super) fn rivals(
        &self,
        reading: &Reading,
        chosen: &Candidate,
        has_schema: bool,
    ) -> Vec<&Candidate> {
        if self.candidates.is_empty() {
            return Vec::new();
        }
        let (mut form, keys) = (None, memory::set_of(keys_of(reading)));
        let (mut rivals, mut starts, mut types) = (Vec::new(), (0, 0), None);
        for &(ref other, form_end, keys_end) in &self.candidates {
            let shares_key = self.keys[starts.1..keys_end].iter().any(|key| keys.contains(key));
            // `{"ok": "bool"}` is the form that a later `{"ok": true}` fills in.
            let is_its_form = other.claim.describes.is_some()
                && other.span.start < chosen.span.start
                && chosen.claim.stands_out()
                && !chosen.claim.looks_like_form
                && other.claim.describes == *types.get_or_insert_with(|| outline(reading, false));
            if !is_its_form
                && could_be_answer(other, chosen, shares_key, has_schema)
                && self.forms[starts.0..form_end] != **form.get_or_insert_with(|| form_of(reading))
            {
                memory::push(&mut rivals, other);
            }
            starts = (form_end, keys_end);
        }
        rivals.sort_unstable_by_key(|rival| rival.span.start);
        rivals
    }
}

/// Bytes that are the same for equal values, and only for them.
pub(super) fn form_of(reading: &Reading) -> Vec<u8> {
    if reading.tape.is_empty() { Vec::new() } else { canonical(reading.tape.root()) }
}

fn keys_of(reading: &Reading) -> impl Iterator<Item = u64> {
    let members = match (!reading.tape.is_empty()).then(|| reading.tape.root().view()) {
        Some(View::Object(members)) => Some(members),
        _ => None,
    };
    members.into_iter().flatten().map(|(key, _)| FixedState::default().hash_one(key))
}

fn could_be_answer(
    other: &Candidate,
    chosen: &Candidate,
    shares_key: bool,
    has_schema: bool,
) -> bool {
    let (is_later, is_set_off) = (other.span.start > chosen.span.start, other.is_set_off);
    // Code and its output, shown on the way to a JSON fence.
    let is_working = !is_later
        && chosen.language == Some(Language::Json)
        && matches!(other.language, Some(Language::Code | Language::Unnamed));
    // A type's definition, or the code that builds such a value.
    let is_program = chosen.language == Some(Language::Json)
        && other.language == Some(Language::Code)
        && matches!(other.claim.standing, Standing::Piece | Standing::Aside)
        && other.claim.has_bare_value;
    let (other, chosen) = (other.claim, chosen.claim);
    let is_in_prose = other.standing != Standing::Apart;
    let is_alike = match (other.shape, chosen.shape) {
        _ if has_schema => other.fit == Fit::Rival,
        (Shape::EmptyObject, shape) | (shape, Shape::EmptyObject) => shape.is_object(),
        (own, shape) => shares_key || own.is_list() && shape.is_list(),
    };
    let is_template =
        other.content == Content::Bare || other.content != Content::Filled && !is_later;
    match (other.shape, chosen.shape) {
        _ if other.fit == Fit::Echo || is_program => false,
        // A template that stands out is a rival only to a value in prose that has other keys.
        _ if is_template && chosen.content == Content::Filled => {
            other.fit == Fit::Rival && other.stands_out() && !chosen.stands_out() && !is_alike
        }
        // A program's `[]` and `{}` are where it starts, not what it finds.
        (shape, _) if shape.is_empty() && other.standing == Standing::Piece => false,
        // Later, `[3]` may correct a list of numbers.
        _ if other.is_citation && other.standing == Standing::Aside && !is_later => false,
        (Shape::Citations, Shape::Words | Shape::Rows) if is_in_prose => false,
        // A list of scalars in prose comments on an object, unless it stands as high.
        (own, shape) if !own.is_record() && own.is_list() && is_in_prose && shape.is_object() => {
            matches!(own, Shape::Numbers | Shape::Words)
                && (is_later && other.fit == Fit::Rival)
                && (other.standing == Standing::Labelled && chosen.standing != Standing::Apart)
        }
        _ => {
            is_alike
                || other.standing != Standing::Aside && !is_working && other.rank() == chosen.rank()
                // It may be an error or a correction.
                || is_later && other.shape.is_object() && other.stands_out()
                || is_later && !has_schema && other.shape == Shape::Object && is_set_off
        }
    }
}
