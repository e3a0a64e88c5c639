//! Choosing among candidates, one at a time, so that only the best so far is kept.

use std::cmp::Ordering;
use std::mem;

use super::context::is_citation;
use super::doubt::Doubt;
use crate::fix::{Fix, Kind, Span};
use crate::reading::Reading;
use crate::schema::{Fit, canonical};
use crate::tape::{Tape, View};

/// How strong a claim a candidate has to be the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Claim {
    pub(super) fit: Fit,
    pub(super) stands_out: bool,
}

impl Claim {
    fn rank(self) -> (bool, bool, bool) {
        (self.fit != Fit::Echo, self.fit == Fit::Rival, self.stands_out)
    }
}

/// The candidates that are kept.
#[derive(Debug, Default)]
pub(super) struct Choice {
    /// Whether every value is wanted, and not only the best.
    keeps_all: bool,
    pub(super) best: Reading,
    /// Where the first copy of `best` starts.
    pub(super) origin: usize,
    claim: Option<Claim>,
    /// The canonical form of `best`, once it has been compared.
    best_form: Option<Vec<u8>>,
    /// The candidate that keeps the best from being certain.
    rival: Option<Span>,
    /// With `keeps_all`: the values before `best`.
    pub(super) earlier: Vec<Reading>,
    /// With `keeps_all`: how many of the last of `earlier` are joined to `best` by commas.
    joined: usize,
    leftover: Option<Span>,
}

impl Choice {
    pub(super) fn reset(&mut self, keeps_all: bool) {
        self.keeps_all = keeps_all;
        self.forget();
    }

    /// Forgets every candidate.
    pub(super) fn forget(&mut self) {
        self.best.clear();
        self.earlier.clear();
        (self.claim, self.rival, self.leftover, self.joined) = (None, None, None, 0);
    }

    pub(super) fn has_value(&self) -> bool {
        self.claim.is_some()
    }

    pub(super) fn stands_out(&self) -> bool {
        self.claim.is_some_and(|claim| claim.stands_out && claim.fit == Fit::Rival)
    }

    /// Weighs a new candidate, and takes it out of `reading` if it is kept.
    pub(super) fn offer(
        &mut self,
        reading: &mut Reading,
        claim: Claim,
        follows_comma: bool,
        doubt: impl FnOnce(&Reading, &Reading) -> Doubt,
    ) {
        let Some(held) = self.claim else { return self.take(reading, claim, None) };
        if claim.fit == Fit::Echo && held.fit != Fit::Echo {
            return;
        }
        if self.keeps_all {
            let leftover = self.leftover.clone().filter(|_| follows_comma);
            if held.fit != Fit::Echo {
                self.settle();
                self.earlier.push(mem::take(&mut self.best));
                self.joined = if follows_comma { self.joined + 1 } else { 0 };
            }
            self.take(reading, claim, None);
            self.leftover = leftover;
            return;
        }
        if reading.kinds().contains(Kind::Truncated) {
            return self.take(reading, claim, None);
        }
        let is_source_note = |best: &Reading| {
            is_citation(reading.tape.root()) && matches!(best.tape.root().view(), View::Object(_))
        };
        match claim.rank().cmp(&held.rank()) {
            Ordering::Greater => self.take(reading, claim, None),
            Ordering::Equal if self.is_same(&reading.tape) => {
                self.keep_better_copy(reading);
            }
            Ordering::Equal if !is_source_note(&self.best) => {
                self.take(reading, claim, Some(self.best.span.clone()))
            }
            _ if claim.stands_out || claim.rank() == held.rank() => {
                self.contest(reading.span.clone())
            }
            _ if claim.fit != held.fit || self.is_same(&reading.tape) => {}
            _ => match doubt(&self.best, reading) {
                Doubt::Example => self.take(reading, claim, Some(self.best.span.clone())),
                Doubt::Open => self.contest(reading.span.clone()),
                Doubt::None => {}
            },
        }
    }

    /// Small rivals of a large value cost little: its form is worked out only once.
    fn is_same(&mut self, other: &Tape) -> bool {
        let best = &self.best.tape;
        best.len() == other.len()
            && *self.best_form.get_or_insert_with(|| canonical(best.root()))
                == canonical(other.root())
    }

    fn keep_better_copy(&mut self, copy: &mut Reading) {
        if copy.kinds().grade() <= self.best.kinds().grade() {
            mem::swap(&mut self.best, copy);
        }
    }

    fn take(&mut self, reading: &mut Reading, claim: Claim, rival: Option<Span>) {
        mem::swap(&mut self.best, reading);
        self.best_form = None;
        self.origin = self.best.span.start;
        (self.claim, self.rival, self.leftover) = (Some(claim), rival, None);
    }

    /// Notes that the answer may have been at `span`, after the best candidate.
    pub(super) fn contest(&mut self, span: Span) {
        if self.has_value() && !self.keeps_all {
            self.rival.get_or_insert(span);
        }
    }

    /// Notes a piece of JSON at `span`, which the values before it may belong to.
    pub(super) fn mark_leftover(&mut self, span: Span) {
        if self.has_value() && self.leftover.is_none() {
            let first_joined = self.earlier.len() - mem::take(&mut self.joined);
            for reading in &mut self.earlier[first_joined..] {
                reading.fixes.push(Fix::new(Kind::Leftover, span.clone(), 0));
            }
            self.leftover = Some(span);
        }
    }

    /// Records the doubts about the best candidate among its fixes.
    pub(super) fn settle(&mut self) {
        for (kind, span) in
            [(Kind::Rival, self.rival.take()), (Kind::Leftover, self.leftover.take())]
        {
            self.best.fixes.extend(span.map(|span| Fix::new(kind, span, 0)));
        }
    }
}
