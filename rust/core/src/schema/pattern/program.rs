//! A pattern with lookaround or backreferences, as a graph of states.
//!
//! `fancy_regex` parses it. Its engine is not used, because that cannot say how much work it has
//! done, and needs quadratic time for a pattern as common as `(?=.*\d)`.

use fancy_regex::{Assertion, Expr, LookAround};
use foldhash::HashMap;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

/// Bounds the unrolling of counts such as `(.{1000}){1000}`.
const MOST_PIECES: usize = 1 << 20;

/// The position of a state in its program.
pub type StateIndex = u32;
/// The state in which the pattern, or the body of a lookaround, has matched.
pub const MATCHED: StateIndex = 0;

/// What one state does before it goes on to its `next`.
#[derive(Debug, Clone, Copy)]
pub enum Action {
    Match,
    /// Reads a character of the set with this number.
    Read(u32, Direction),
    /// Goes to this state if `next` leads to no match.
    Fork(StateIndex),
    Anchor(Anchor),
    /// Asks the lookaround with this number.
    Look(u32),
    /// Notes the position in a slot. Group `n` has `2n` for its start and `2n + 1` for its end.
    Save(u32),
    /// Empties the slots from the first up to the second.
    Clear(u32, u32),
    /// Fails at the position that is in the slot, so that no loop goes round on nothing.
    Advanced(u32),
    /// Fails unless the group has matched.
    Captured(u32),
    /// Reads what the group has matched.
    Backreference {
        group: u32,
        ignores_case: bool,
        direction: Direction,
    },
    /// Reads the first match that begins at this state, and no other.
    Atomic(StateIndex),
}

#[derive(Debug, Clone, Copy)]
pub struct State {
    pub action: Action,
    pub next: StateIndex,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// The character that is read from `at`, and the position after that.
    #[inline(always)]
    pub fn read(self, text: &str, at: usize) -> Option<(char, usize)> {
        match self {
            Self::Forward => text[at..].chars().next().map(|c| (c, at + c.len_utf8())),
            Self::Backward => text[..at].chars().next_back().map(|c| (c, at - c.len_utf8())),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Anchor {
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
}

impl Anchor {
    #[inline]
    pub fn holds(self, text: &str, at: usize) -> bool {
        match self {
            Self::TextStart => at == 0,
            Self::TextEnd => at == text.len(),
            Self::LineStart => at == 0 || text.as_bytes()[at - 1] == b'\n',
            Self::LineEnd => at == text.len() || text.as_bytes()[at] == b'\n',
        }
    }
}

#[derive(Debug)]
pub struct Lookaround {
    pub start: StateIndex,
    pub is_negative: bool,
    /// The way that its body is read.
    pub direction: Direction,
}

#[derive(Debug)]
pub struct CharacterSet {
    ascii: u128,
    all: ClassUnicode,
}

impl CharacterSet {
    #[inline(always)]
    pub fn contains(&self, character: char) -> bool {
        if character.is_ascii() {
            return self.ascii >> character as u32 & 1 == 1;
        }
        let ranges = self.all.ranges();
        let first_beyond = ranges.partition_point(|range| range.end() < character);
        ranges.get(first_beyond).is_some_and(|range| range.start() <= character)
    }
}

#[derive(Debug, Default)]
pub struct Program {
    pub states: Vec<State>,
    pub start: StateIndex,
    pub sets: Vec<CharacterSet>,
    /// Each comes after those that it holds.
    pub lookarounds: Vec<Lookaround>,
    pub slots: u32,
    /// Whether it is made for trying the ways one by one, or for a sweep.
    backtracks: bool,
}

impl Program {
    /// Compiles a pattern in the syntax of Rust's engines, or says why it cannot be. The first
    /// program backtracks. The second sweeps, which one with backreferences cannot.
    pub fn both(pattern: &str) -> Result<(Self, Option<Self>), String> {
        let expr = Expr::parse_tree(pattern).map_err(|error| error.to_string())?.expr;
        let depends_on_the_way = expr.has_descendant_or_self(|expr| {
            matches!(
                expr,
                Expr::Backref { .. }
                    | Expr::AtomicGroup(_)
                    | Expr::Conditional { .. }
                    | Expr::BackrefExistsCondition { .. }
            )
        });
        let sweeping = (!depends_on_the_way).then(|| Self::new(&expr, false)).transpose()?;
        Ok((Self::new(&expr, true)?, sweeping))
    }

    fn new(expr: &Expr, backtracks: bool) -> Result<Self, String> {
        let states = vec![State { action: Action::Match, next: MATCHED }];
        let program = Self { states, backtracks, ..Self::default() };
        let mut builder = Builder { program, groups: 1, ..Builder::default() };
        builder.number_groups(expr);
        builder.program.slots = 2 * builder.groups;
        builder.program.start = builder.add(expr, MATCHED, Direction::Forward)?;
        Ok(builder.program)
    }

    /// Whether a match can begin only at the start of the text, as far as the first state shows.
    pub fn is_anchored(&self) -> bool {
        matches!(self.states[self.start as usize].action, Action::Anchor(Anchor::TextStart))
    }
}

#[derive(Default)]
struct Builder {
    program: Program,
    /// The number of the next group.
    groups: u32,
    /// For each expression, the numbers of the groups in it: the first, and the one after the last.
    groups_in: HashMap<*const Expr, (u32, u32)>,
    /// The number of each set and lookaround, which the copies of an unrolled count share.
    numbers: HashMap<*const Expr, u32>,
    pieces: usize,
}

type Added = Result<StateIndex, String>;

/// The parser limits the depth of an expression, and so of this recursion.
impl Builder {
    fn number_groups(&mut self, expr: &Expr) {
        let first = self.groups;
        self.groups += u32::from(matches!(expr, Expr::Group(_)));
        expr.children_iter().for_each(|child| self.number_groups(child));
        self.groups_in.insert(expr, (first, self.groups));
    }

    fn push(&mut self, action: Action, next: StateIndex) -> StateIndex {
        self.program.states.push(State { action, next });
        self.program.states.len() as StateIndex - 1
    }

    /// Adds states that read `expr` and go on to `next`, and gives the first.
    fn add(&mut self, expr: &Expr, next: StateIndex, direction: Direction) -> Added {
        self.pieces += 1;
        if self.pieces > MOST_PIECES {
            return Err("it is too large".into());
        }
        let action = match expr {
            Expr::Empty | Expr::KeepOut => return Ok(next),
            Expr::Concat(parts) => {
                let add = |next, part| self.add(part, next, direction);
                return match direction {
                    Direction::Forward => parts.iter().rev().try_fold(next, add),
                    Direction::Backward => parts.iter().try_fold(next, add),
                };
            }
            Expr::Alt(branches) => {
                let mut later = None;
                for branch in branches.iter().rev() {
                    let start = self.add(branch, next, direction)?;
                    later =
                        Some(later.map_or(start, |later| self.push(Action::Fork(later), start)));
                }
                return Ok(later.unwrap_or(next));
            }
            Expr::Group(body) if !self.program.backtracks => {
                return self.add(body, next, direction);
            }
            Expr::Group(body) => {
                let start = 2 * self.groups_in[&(expr as *const Expr)].0;
                let first = start + u32::from(direction == Direction::Backward);
                let end = self.push(Action::Save(first ^ 1), next);
                let body = self.add(body, end, direction)?;
                return Ok(self.push(Action::Save(first), body));
            }
            Expr::Repeat { child, lo, hi, greedy } => {
                return self.add_repeat(child, (*lo, *hi, *greedy), next, direction);
            }
            Expr::Conditional { condition, true_branch, false_branch } => {
                let then = self.add(true_branch, next, direction)?;
                let otherwise = self.add(false_branch, next, direction)?;
                let start = self.add(condition, MATCHED, direction)?;
                let fails = self.add_lookaround(Lookaround { start, is_negative: true, direction });
                let otherwise = self.push(Action::Look(fails), otherwise);
                let then = self.push(Action::Atomic(start), then);
                return Ok(self.push(Action::Fork(otherwise), then));
            }
            Expr::AtomicGroup(body) => Action::Atomic(self.add(body, MATCHED, direction)?),
            Expr::LookAround(body, kind) => Action::Look(self.lookaround(expr, body, *kind)?),
            Expr::Backref { group, casei } => Action::Backreference {
                group: self.group(*group)?,
                ignores_case: *casei,
                direction,
            },
            Expr::BackrefExistsCondition { group, .. } => Action::Captured(self.group(*group)?),
            Expr::Assertion(Assertion::StartText) | Expr::ContinueFromPreviousMatchEnd => {
                Action::Anchor(Anchor::TextStart)
            }
            Expr::Assertion(Assertion::EndText) => Action::Anchor(Anchor::TextEnd),
            Expr::Assertion(Assertion::StartLine { .. }) => Action::Anchor(Anchor::LineStart),
            Expr::Assertion(Assertion::EndLine { .. }) => Action::Anchor(Anchor::LineEnd),
            Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => {
                Action::Read(self.set(expr)?, direction)
            }
            _ => return Err(NOT_ECMA.into()),
        };
        Ok(self.push(action, next))
    }

    fn add_repeat(
        &mut self,
        body: &Expr,
        (least, most, is_greedy): (usize, usize, bool),
        next: StateIndex,
        direction: Direction,
    ) -> Added {
        let choice = |again, leave| match is_greedy {
            true => State { action: Action::Fork(leave), next: again },
            false => State { action: Action::Fork(again), next: leave },
        };
        let optional = most.checked_sub(least).ok_or("a count ends before it begins")?;
        let mut start = next;
        for _ in 0..if most == usize::MAX { 1 } else { optional } {
            let fork = self.push(Action::Match, MATCHED);
            let after = if most == usize::MAX { fork } else { start };
            let round = self.add_optional_round(body, after, direction)?;
            (self.program.states[fork as usize], start) = (choice(round, next), fork);
        }
        (0..least).try_fold(start, |after, _| self.add_round(body, after, direction))
    }

    fn add_optional_round(&mut self, body: &Expr, next: StateIndex, direction: Direction) -> Added {
        let always_reads =
            matches!(body, Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. });
        if always_reads || !self.program.backtracks {
            return self.add_round(body, next, direction);
        }
        let slot = self.program.slots;
        self.program.slots += 1;
        let end = self.push(Action::Advanced(slot), next);
        let round = self.add_round(body, end, direction)?;
        Ok(self.push(Action::Save(slot), round))
    }

    /// Each round of a repeat forgets what its groups matched in the round before.
    fn add_round(&mut self, body: &Expr, next: StateIndex, direction: Direction) -> Added {
        let start = self.add(body, next, direction)?;
        let (first, end) = self.groups_in[&(body as *const Expr)];
        let has_groups = self.program.backtracks && first < end;
        Ok(if has_groups { self.push(Action::Clear(2 * first, 2 * end), start) } else { start })
    }

    fn group(&self, number: usize) -> Result<u32, String> {
        let known = u32::try_from(number).ok().filter(|number| (1..self.groups).contains(number));
        known.ok_or_else(|| format!("it has no group {number} to refer back to"))
    }

    fn lookaround(&mut self, expr: &Expr, body: &Expr, kind: LookAround) -> Result<u32, String> {
        if let Some(&number) = self.numbers.get(&(expr as *const Expr)) {
            return Ok(number);
        }
        let is_ahead = matches!(kind, LookAround::LookAhead | LookAround::LookAheadNeg);
        let is_negative = matches!(kind, LookAround::LookAheadNeg | LookAround::LookBehindNeg);
        // A sweep finds where all the matches of a lookahead begin by reading it from their ends.
        let direction = if is_ahead == self.program.backtracks {
            Direction::Forward
        } else {
            Direction::Backward
        };
        let start = self.add(body, MATCHED, direction)?;
        let number = self.add_lookaround(Lookaround { start, is_negative, direction });
        self.numbers.insert(expr, number);
        Ok(number)
    }

    fn add_lookaround(&mut self, lookaround: Lookaround) -> u32 {
        self.program.lookarounds.push(lookaround);
        self.program.lookarounds.len() as u32 - 1
    }

    /// The number of the set that an expression for one character stands for.
    fn set(&mut self, expr: &Expr) -> Result<u32, String> {
        if let Some(&number) = self.numbers.get(&(expr as *const Expr)) {
            return Ok(number);
        }
        let mut spelled = String::new();
        expr.to_str(&mut spelled, 0);
        let parsed = regex_syntax::parse(&spelled).map_err(|error| cause_of(&error))?;
        let all = match parsed.into_kind() {
            HirKind::Class(Class::Unicode(class)) => class,
            HirKind::Class(Class::Bytes(class)) => class.to_unicode_class().ok_or(NOT_ECMA)?,
            HirKind::Literal(bytes) => {
                let only = str::from_utf8(&bytes.0).ok().and_then(|text| text.parse().ok());
                only.map(|c| ClassUnicode::new([ClassUnicodeRange::new(c, c)])).ok_or(NOT_ECMA)?
            }
            _ => return Err(NOT_ECMA.into()),
        };
        let in_ascii = all.iter().flat_map(|range| range.start()..=range.end().min('\x7F'));
        let ascii = in_ascii.fold(0, |bits, character| bits | 1 << character as u32);
        self.program.sets.push(CharacterSet { ascii, all });
        self.numbers.insert(expr, self.program.sets.len() as u32 - 1);
        Ok(self.program.sets.len() as u32 - 1)
    }
}

pub const NOT_ECMA: &str = "it is not ECMA-262 syntax";

/// The cause in an engine's error, without its drawing of the translated pattern.
pub fn cause_of(error: &impl ToString) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
