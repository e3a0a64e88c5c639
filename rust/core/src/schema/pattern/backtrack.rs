//! Runs a pattern with lookaround or backreferences, one way at a time, and counts every step.

use super::program::{Action, Direction, Program, State, StateIndex};

const EMPTY: u32 = u32::MAX;
/// The bytes of a backreference that are compared in the time of one step.
const BYTES_PER_STEP: usize = 32;

/// What to do when the way that is being tried fails. The limit on a text's size keeps positions
/// in 32 bits.
#[derive(Clone, Copy)]
enum Undo {
    Restore { slot: u32, position: u32 },
    Resume { state: StateIndex, at: u32 },
}

struct OutOfSteps;

struct Search<'a> {
    program: &'a Program,
    text: &'a str,
    steps: usize,
    slots: Vec<u32>,
    trail: Vec<Undo>,
}

/// `None` when the `steps` run out.
pub fn is_match(program: &Program, text: &str, steps: &mut usize) -> Option<bool> {
    let slots = vec![EMPTY; program.slots as usize];
    let mut search = Search { program, text, steps: *steps, slots, trail: Vec::new() };
    let last = if program.is_anchored() { 0 } else { text.len() };
    let starts = (0..=last).filter(|&at| text.is_char_boundary(at));
    let found = starts.map(|at| search.run(program.start, at)).find(|end| !matches!(end, Ok(None)));
    *steps = search.steps;
    found.transpose().ok().map(|end| end.is_some())
}

impl Search<'_> {
    /// The end of the first match from a state. It recurses only as deep as lookarounds are nested.
    fn run(&mut self, mut index: StateIndex, mut at: usize) -> Result<Option<usize>, OutOfSteps> {
        let floor = self.trail.len();
        loop {
            self.spend(1)?;
            let State { action, next } = self.program.states[index as usize];
            if let Action::Match = action {
                self.forget_other_ways(floor);
                return Ok(Some(at));
            }
            let onward = self.act(action, at)?.map(|after| (next, after));
            match onward.or_else(|| self.back_up(floor)) {
                Some(way) => (index, at) = way,
                None => return Ok(None),
            }
        }
    }

    /// The position after an action, unless it fails.
    #[inline(always)]
    fn act(&mut self, action: Action, at: usize) -> Result<Option<usize>, OutOfSteps> {
        let mut holds = true;
        match action {
            Action::Read(set, direction) => {
                let set = &self.program.sets[set as usize];
                return Ok(direction
                    .read(self.text, at)
                    .filter(|it| set.contains(it.0))
                    .map(|it| it.1));
            }
            Action::Backreference { group, ignores_case, direction } => {
                return self.read_again(group, ignores_case, direction, at);
            }
            Action::Atomic(start) => return self.run(start, at),
            Action::Fork(state) => self.trail.push(Undo::Resume { state, at: at as u32 }),
            Action::Save(slot) => self.set(slot, at as u32),
            Action::Clear(first, end) => {
                self.spend((end - first) as usize / 2)?;
                (first..end).for_each(|slot| self.set(slot, EMPTY));
            }
            Action::Anchor(anchor) => holds = anchor.holds(self.text, at),
            Action::Advanced(slot) => holds = self.slots[slot as usize] != at as u32,
            Action::Captured(group) => holds = self.captured(group).is_some(),
            Action::Look(number) => {
                let lookaround = &self.program.lookarounds[number as usize];
                holds = self.run(lookaround.start, at)?.is_some() != lookaround.is_negative;
            }
            Action::Match => {}
        }
        Ok(holds.then_some(at))
    }

    #[inline(always)]
    fn spend(&mut self, steps: usize) -> Result<(), OutOfSteps> {
        self.steps = self.steps.checked_sub(steps).ok_or(OutOfSteps)?;
        Ok(())
    }

    #[inline(always)]
    fn set(&mut self, slot: u32, position: u32) {
        let position = std::mem::replace(&mut self.slots[slot as usize], position);
        self.trail.push(Undo::Restore { slot, position });
    }

    /// The last way above `floor` that has not been tried, with the slots as they were there.
    #[inline(always)]
    fn back_up(&mut self, floor: usize) -> Option<(StateIndex, usize)> {
        while self.trail.len() > floor {
            match self.trail.pop()? {
                Undo::Restore { slot, position } => self.slots[slot as usize] = position,
                Undo::Resume { state, at } => return Some((state, at as usize)),
            }
        }
        None
    }

    /// A lookaround that has matched is not tried in another way, but its groups can be undone.
    fn forget_other_ways(&mut self, floor: usize) {
        let is_way = |undo: &mut Undo| matches!(undo, Undo::Resume { .. });
        self.trail.extract_if(floor.., is_way).for_each(drop);
    }

    fn captured(&self, group: u32) -> Option<&str> {
        let [start, end] = [0, 1].map(|side| self.slots[(2 * group + side) as usize] as usize);
        self.text.get(start..end)
    }

    /// A group that has not matched counts as empty.
    fn read_again(
        &mut self,
        group: u32,
        ignores_case: bool,
        direction: Direction,
        at: usize,
    ) -> Result<Option<usize>, OutOfSteps> {
        let wanted = self.captured(group).unwrap_or_default();
        let (found, after) = match direction {
            Direction::Forward => (self.text.get(at..at + wanted.len()), at + wanted.len()),
            Direction::Backward => {
                let start = at.wrapping_sub(wanted.len());
                (self.text.get(start..at), start)
            }
        };
        let Some(found) = found else { return Ok(None) };
        let is_same = match ignores_case {
            true => wanted
                .chars()
                .flat_map(char::to_lowercase)
                .eq(found.chars().flat_map(char::to_lowercase)),
            false => wanted == found,
        };
        self.spend(if ignores_case { found.len() } else { found.len() / BYTES_PER_STEP })?;
        Ok(is_same.then_some(after))
    }
}
