//! Runs a pattern with lookaround in linear time.
//!
//! One sweep over the text follows all the ways through the states at once. A first sweep for each
//! lookaround notes every position at which it holds, so that asking it later is one lookup.

use super::program::{Action, Direction, Program, State, StateIndex};

struct Sweeper<'a> {
    program: &'a Program,
    text: &'a str,
    /// For each lookaround, a bit for each position at which its body matches.
    matches: Vec<u64>,
    words_per_lookaround: usize,
    /// For each state, the last visit that reached it. Each position of a sweep is one visit.
    reached: Vec<usize>,
    visit: usize,
    steps: &'a mut usize,
}

/// `None` when the `steps` run out, as they can where a large count is unrolled.
pub fn is_match(program: &Program, text: &str, steps: &mut usize) -> Option<bool> {
    let words_per_lookaround = text.len() / 64 + 1;
    let mut sweeper = Sweeper {
        program,
        text,
        matches: vec![0; words_per_lookaround * program.lookarounds.len()],
        words_per_lookaround,
        reached: vec![0; program.states.len()],
        visit: 0,
        steps,
    };
    for (number, lookaround) in program.lookarounds.iter().enumerate() {
        sweeper.sweep(lookaround.start, lookaround.direction, Some(number))?;
    }
    sweeper.sweep(program.start, Direction::Forward, None)
}

impl Sweeper<'_> {
    /// Begins a match at every position. For a lookaround, notes where each ends; for the whole
    /// pattern, stops at the first.
    fn sweep(
        &mut self,
        start: StateIndex,
        direction: Direction,
        lookaround: Option<usize>,
    ) -> Option<bool> {
        let is_anchored = lookaround.is_none() && self.program.is_anchored();
        let mut at = if direction == Direction::Forward { 0 } else { self.text.len() };
        let (mut current, mut following) = (&mut Vec::new(), &mut Vec::new());
        loop {
            let step = direction.read(self.text, at);
            current.push(start);
            match (self.visit(current, following, at, step.map(|step| step.0))?, lookaround) {
                (true, Some(number)) => {
                    self.matches[number * self.words_per_lookaround + at / 64] |= 1 << (at % 64);
                }
                (true, None) => return Some(true),
                (false, _) => {}
            }
            match step {
                Some((_, after)) if !(is_anchored && following.is_empty()) => at = after,
                _ => return Some(false),
            }
            (current, following) = (following, current);
        }
    }

    /// Follows the `current` states as far as they go at one position, and says whether they match.
    /// Those that read `character` go on in `following`.
    #[inline(always)]
    fn visit(
        &mut self,
        current: &mut Vec<StateIndex>,
        following: &mut Vec<StateIndex>,
        at: usize,
        character: Option<char>,
    ) -> Option<bool> {
        self.visit += 1;
        let mut has_matched = false;
        while let Some(mut index) = current.pop() {
            while std::mem::replace(&mut self.reached[index as usize], self.visit) != self.visit {
                *self.steps = self.steps.checked_sub(1)?;
                let State { action, next } = self.program.states[index as usize];
                match action {
                    Action::Fork(other) => current.push(other),
                    Action::Anchor(anchor) if anchor.holds(self.text, at) => {}
                    Action::Look(number) if self.holds(number as usize, at) => {}
                    Action::Read(set, _) => {
                        if character.is_some_and(|c| self.program.sets[set as usize].contains(c)) {
                            following.push(next);
                        }
                        break;
                    }
                    _ => {
                        has_matched |= matches!(action, Action::Match);
                        break;
                    }
                }
                index = next;
            }
        }
        Some(has_matched)
    }

    fn holds(&self, lookaround: usize, at: usize) -> bool {
        let word = self.matches[lookaround * self.words_per_lookaround + at / 64];
        (word >> (at % 64) & 1 == 1) != self.program.lookarounds[lookaround].is_negative
    }
}
