//! Choosing among the values of a reply, one at a time, so that only the best has a tape.

use std::mem;

use super::candidate::{Claim, Standing};
use super::rivals::{Candidate, Others, form_of};
use super::template::Content;
use crate::fix::{Fix, Kind, Span};
use crate::memory::Buffer;
use crate::reading::Reading;
use crate::schema::Fit;

/// The values that are kept.
#[derive(Debug, Default)]
pub(super) struct Choice {
    /// Whether every value is wanted, and not only the best.
    pub(super) keeps_all: bool,
    pub(super) best: Reading,
    /// What is known of `best`, if there is one.
    pub(super) held: Option<Candidate>,
    /// Where the first copy of `best` starts.
    pub(super) origin: usize,
    /// The canonical form of `best`, once it has been compared.
    best_form: Option<Vec<u8>>,
    pub(super) others: Others,
    /// A place after `best` where the answer may have been, with no value in it.
    pub(super) gap: Option<Span>,
    /// With `keeps_all`: the values before `best`.
    pub(super) earlier: Buffer<Reading>,
    /// With `keeps_all`: how many of the last of `earlier` are joined to `best` by commas.
    joined: usize,
    leftover: Option<Span>,
}

impl Choice {
    /// Forgets every value.
    pub(super) fn forget(&mut self) {
        self.best.clear();
        self.earlier.clear();
        self.others.clear();
        (self.held, self.gap, self.leftover, self.joined) = (None, None, None, 0);
    }

    pub(super) fn has_value(&self) -> bool {
        self.held.is_some()
    }

    /// Whether only a value that stands out can outrank the best.
    pub(super) fn stands_out(&self) -> bool {
        self.held.as_ref().is_some_and(|Candidate { claim, .. }| {
            claim.stands_out() && claim.fit == Fit::Rival && claim.content == Content::Filled
        })
    }

    /// Weighs a new value, and takes it out of `reading` if it is kept.
    pub(super) fn offer(&mut self, reading: &mut Reading, new: Candidate, follows_comma: bool) {
        let held = self.held.as_ref().map(|held| held.claim);
        match held {
            _ if new.claim.standing == Standing::Aside && self.keeps_all => {}
            _ if new.claim.standing == Standing::Aside => self.others.push(new, reading),
            None => self.take(reading, new),
            Some(held) if self.keeps_all => self.keep(reading, new, held, follows_comma),
            Some(held) if !new.claim.is_cut && self.is_same(reading) => {
                self.keep_better_copy(reading, new, held);
            }
            Some(held) if new.claim.rank() >= held.rank() => {
                if let Some(outranked) = self.held.take() {
                    self.others.push(outranked, &self.best);
                }
                self.take(reading, new);
            }
            Some(_) => self.others.push(new, reading),
        }
    }

    fn keep(&mut self, reading: &mut Reading, new: Candidate, held: Claim, follows_comma: bool) {
        if new.claim.fit == Fit::Echo && held.fit != Fit::Echo {
            return;
        }
        let leftover = self.leftover.clone().filter(|_| follows_comma);
        if held.fit != Fit::Echo {
            self.settle();
            self.earlier.push(mem::take(&mut self.best));
            self.joined = if follows_comma { self.joined + 1 } else { 0 };
        }
        self.take(reading, new);
        self.leftover = leftover;
    }

    /// Small rivals of a large value cost little: its form is worked out only once.
    fn is_same(&mut self, other: &Reading) -> bool {
        self.best.tape.len() == other.tape.len()
            && *self.best_form.get_or_insert_with(|| form_of(&self.best)) == form_of(other)
    }

    /// Of two copies the one that ranks higher is kept, and of equals the one with fewer doubts.
    fn keep_better_copy(&mut self, copy: &mut Reading, new: Candidate, held: Claim) {
        let is_doubted = self.held.as_ref().is_some_and(|held| held.doubt.is_some());
        let is_cleaner =
            (new.doubt.is_some(), copy.kinds().grade()) <= (is_doubted, self.best.kinds().grade());
        if (new.claim.rank(), is_cleaner) >= (held.rank(), true) {
            mem::swap(&mut self.best, copy);
            (self.held, self.gap) = (Some(new), None);
        }
    }

    pub(super) fn take(&mut self, reading: &mut Reading, new: Candidate) {
        mem::swap(&mut self.best, reading);
        self.origin = self.best.span.start;
        (self.held, self.best_form, self.gap, self.leftover) = (Some(new), None, None, None);
    }

    /// Notes that the answer may have been at `span`, after the best value.
    pub(super) fn contest(&mut self, span: Span) {
        if self.has_value() && !self.keeps_all {
            self.gap.get_or_insert(span);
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

    /// Records the doubts about the best value among its fixes.
    pub(super) fn settle(&mut self) {
        let doubt = self.held.as_ref().and_then(|held| held.doubt);
        self.best.fixes.extend(doubt.filter(|doubt| doubt.kind != Kind::Leftover));
        let own = doubt.filter(|doubt| doubt.kind == Kind::Leftover).map(Fix::span);
        let leftover = self.leftover.take().or(own);
        self.best.fixes.extend(leftover.map(|span| Fix::new(Kind::Leftover, span, 0)));
    }
}
