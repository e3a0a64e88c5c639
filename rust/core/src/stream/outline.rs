//! What has been shown of a value, and the steps that bring that up to date with its tape.

use foldhash::HashSet;

use crate::memory::{self, Buffer};
use crate::schema::early::{Content, Unfinished};
use crate::sink::Flow;
use crate::tape::{Container, NodeId, Tape, Value, View};

/// The members of an object up to which a repeated key is found by comparing them all.
const MOST_SCANNED: usize = 16;
/// The work of showing one value, in units of text.
const UNITS_PER_VALUE: usize = 8;

/// Where a value goes in the innermost open container.
#[derive(Debug, Clone, Copy)]
pub enum Slot<'t> {
    /// There is no container.
    Root,
    /// A new member.
    Key(&'t [u8]),
    /// A member that takes the place of an earlier one with the same key.
    RepeatedKey(&'t [u8]),
    /// The next element.
    Index(usize),
}

/// Is told of every change to what a stream shows.
///
/// A value is *entered*, and is then the current one. It may grow, and it ends by being finished
/// or withdrawn, which makes its container the current value again.
pub trait Observer {
    /// A value begins.
    fn enter(&mut self, slot: Slot<'_>) -> Flow;
    /// The current value is a container.
    fn open(&mut self, container: Container);
    /// The current value is a string, and has this much more text.
    fn extend(&mut self, text: &[u8]);
    /// The current value is a number, and is this one if no more digits come.
    fn estimate(&mut self, number: Value<'_>) -> Flow;
    /// The current value is finished, and is `value`.
    fn finish(&mut self, value: Value<'_>) -> Flow;
    /// Takes back the value that is unfinished at `depth`, with all that it holds.
    fn withdraw_unfinished(&mut self, depth: usize);
    /// Takes back the last finished value of the current container, or else the root.
    fn withdraw_finished(&mut self) -> Flow;
}

/// A scalar that may still grow.
#[derive(Debug, Clone, Copy)]
pub(super) enum Tip<'t> {
    String(&'t [u8]),
    Number(Value<'t>),
}

/// A value as it stands.
#[derive(Debug, Clone, Copy)]
pub(super) struct Draft<'t> {
    pub(super) tape: &'t Tape,
    /// The innermost value that is on the tape although it is unfinished.
    pub(super) cut: Option<NodeId>,
    /// The scalar at `cut`, or else the one that comes after the tape.
    pub(super) tip: Option<Tip<'t>>,
}

/// A container that is shown as unfinished.
#[derive(Debug)]
pub(super) struct Level {
    pub(super) node: NodeId,
    is_object: bool,
    /// The values that have been entered; only the last can be unfinished.
    pub(super) children: Buffer<NodeId>,
    /// Empty while there are few.
    keys: HashSet<Box<[u8]>>,
    repeats_a_key: bool,
}

impl Level {
    fn enter<'t>(&mut self, tape: &'t Tape, node: NodeId) -> Slot<'t> {
        let key_of = |child: &NodeId| tape.value(child - 1).as_string().unwrap_or_default();
        let slot = if self.is_object {
            let key = key_of(&node);
            let is_repeated = if self.children.len() < MOST_SCANNED {
                self.children.iter().any(|child| key_of(child) == key)
            } else {
                if self.keys.is_empty() {
                    self.keys.extend(self.children.iter().map(|child| key_of(child).into()));
                }
                !memory::insert(&mut self.keys, key.into())
            };
            self.repeats_a_key |= is_repeated;
            if is_repeated { Slot::RepeatedKey(key) } else { Slot::Key(key) }
        } else {
            Slot::Index(self.children.len())
        };
        self.children.push(node);
        slot
    }
}

/// The part of a tape that an observer has been told of.
#[derive(Debug, Default)]
pub(super) struct Outline {
    pub(super) levels: Vec<Level>,
    /// The first node that is neither finished nor an open container.
    pub(super) next: NodeId,
    /// The node that the unfinished scalar will have.
    pub(super) tip: Option<NodeId>,
    /// The text of the unfinished scalar, if it is a string.
    pub(super) text: Option<Vec<u8>>,
    /// The first node that was withdrawn since this was last taken.
    pub(super) withdrawn: Option<NodeId>,
    /// The work done since this was last taken, in units of text.
    pub(super) work: usize,
}

impl Outline {
    pub(super) fn is_empty(&self) -> bool {
        self.next == 0 && self.tip.is_none()
    }

    /// Tells `observer` what is new in `draft`, whose nodes from `changed` on were written again.
    pub(super) fn follow(
        &mut self,
        draft: Draft<'_>,
        changed: Option<NodeId>,
        observer: &mut impl Observer,
    ) -> Flow {
        if let Some(node) = changed.filter(|&node| node < self.next || self.is_key_of_tip(node)) {
            self.withdraw(node, observer)?;
        }
        if let Some(tip) = self.tip.filter(|&tip| !self.tip_holds(tip, draft, changed.is_some())) {
            self.withdraw(tip, observer)?;
        }
        while self.step(draft, observer)? {}
        Ok(())
    }

    fn is_key_of_tip(&self, node: NodeId) -> bool {
        self.tip.is_some_and(|tip| node < tip)
    }

    /// Whether the scalar at `node` of `draft` goes on from the one that is shown.
    fn tip_holds(&self, node: NodeId, draft: Draft<'_>, is_rewritten: bool) -> bool {
        let is_finished = node < draft.tape.len() && draft.cut != Some(node);
        let scalar = match is_finished.then(|| draft.tape.value(node).view()) {
            Some(View::String(text)) => Some(Tip::String(text)),
            Some(View::Int(_) | View::BigInt(_) | View::Float(_)) => {
                Some(Tip::Number(draft.tape.value(node)))
            }
            Some(_) => None,
            None => draft.tip,
        };
        let is_passed = self
            .levels
            .last()
            .is_some_and(|level| (1..=node).contains(&draft.tape.value(level.node).end()));
        match (scalar, &self.text) {
            _ if is_passed => false,
            (Some(Tip::String(text)), Some(shown)) => !is_rewritten || text.starts_with(shown),
            (Some(Tip::Number(_)), None) => true,
            _ => false,
        }
    }

    /// Shows one more thing, and says whether there may be another.
    fn step(&mut self, draft: Draft<'_>, observer: &mut impl Observer) -> Flow<bool> {
        let Draft { tape, cut, tip } = draft;
        let node = match self.levels.last() {
            Some(level) if tape.value(level.node).end() == self.next => {
                if cut.is_some_and(|cut| (level.node..self.next).contains(&cut)) {
                    return Ok(false);
                }
                observer.finish(tape.value(level.node))?;
                self.levels.pop();
                return Ok(true);
            }
            Some(level) => self.next + usize::from(level.is_object),
            None if self.next == 0 => 0,
            None => return Ok(false),
        };
        let container = match (node < tape.len()).then(|| tape.value(node).view()) {
            Some(View::Array(_)) => Container::Array,
            Some(View::Object(_)) => Container::Object,
            Some(_) if cut != Some(node) => {
                self.enter(tape, node, observer)?;
                if let Some(text) = tape.value(node).as_string() {
                    self.extend(text, observer);
                }
                observer.finish(tape.value(node))?;
                (self.next, self.tip, self.text) = (node + 1, None, None);
                return Ok(true);
            }
            _ => {
                if let Some(tip) = tip.filter(|_| node <= tape.len()) {
                    self.show_tip(tape, node, tip, observer)?;
                }
                return Ok(false);
            }
        };
        self.enter(tape, node, observer)?;
        observer.open(container);
        self.levels.push(Level {
            node,
            is_object: container == Container::Object,
            children: Buffer::new(),
            keys: HashSet::default(),
            repeats_a_key: false,
        });
        self.next = node + 1;
        Ok(true)
    }

    fn enter(&mut self, tape: &Tape, node: NodeId, observer: &mut impl Observer) -> Flow {
        if self.tip.is_some() {
            return Ok(());
        }
        let slot = self.levels.last_mut().map_or(Slot::Root, |level| level.enter(tape, node));
        self.work += UNITS_PER_VALUE;
        if let Slot::Key(key) | Slot::RepeatedKey(key) = slot {
            self.work += key.len();
        }
        observer.enter(slot)
    }

    /// Passes on the part of `text` that is new.
    fn extend(&mut self, text: &[u8], observer: &mut impl Observer) {
        let new = &text[self.text.as_ref().map_or(0, Vec::len)..];
        observer.extend(new);
        self.work += new.len();
        if let Some(shown) = &mut self.text {
            memory::reserve(shown, new.len());
            shown.extend_from_slice(new);
        }
    }

    fn show_tip(
        &mut self,
        tape: &Tape,
        node: NodeId,
        tip: Tip<'_>,
        observer: &mut impl Observer,
    ) -> Flow {
        self.enter(tape, node, observer)?;
        self.tip = Some(node);
        match tip {
            Tip::String(text) => {
                self.text.get_or_insert_default();
                self.extend(text, observer);
                Ok(())
            }
            Tip::Number(number) => observer.estimate(number),
        }
    }

    /// Takes back every value that has a node at or after `first`, but for those that are open
    /// and began before it.
    pub(super) fn withdraw(&mut self, first: NodeId, observer: &mut impl Observer) -> Flow {
        let mut kept = self.levels.partition_point(|level| level.node < first);
        // Taking back a member could bring back the one that it replaced.
        while kept > 0 && self.levels[kept - 1].repeats_a_key {
            kept -= 1;
        }
        let unfinished = self.levels.get(kept).map(|level| level.node).or(self.tip);
        self.levels.truncate(kept);
        (self.tip, self.text) = (None, None);
        if unfinished.is_some() {
            observer.withdraw_unfinished(kept);
        }
        match self.levels.last_mut() {
            Some(level) => {
                let key = usize::from(level.is_object);
                if let Some(node) = unfinished {
                    level.children.pop();
                    self.next = node - key;
                }
                while self.next > first {
                    let Some(child) = level.children.pop() else { break };
                    self.next = child - key;
                    observer.withdraw_finished()?;
                }
                self.work += level.keys.len() * UNITS_PER_VALUE;
                level.keys.clear();
            }
            None => {
                let is_finished = unfinished.is_none() && self.next > 0;
                self.next = 0;
                if is_finished {
                    observer.withdraw_finished()?;
                }
            }
        }
        self.withdrawn = Some(self.withdrawn.map_or(self.next, |node| node.min(self.next)));
        Ok(())
    }

    /// The unfinished values, outermost first. `scalar` is the one that the text ends in.
    pub(super) fn spine<'t>(
        &'t self,
        tape: &Tape,
        scalar: Option<Content<'t>>,
    ) -> Vec<Unfinished<'t>> {
        let innermost = self.levels.last();
        let is_object = innermost.is_some_and(|level| level.is_object);
        let node = self.next + usize::from(is_object);
        let has_begun = if is_object { self.next < tape.len() } else { scalar.is_some() };
        let containers = self.levels.iter().enumerate().map(|(depth, level)| {
            let inner = self.levels.get(depth + 1).map(|inner| inner.node);
            let is_entered = inner.is_some() || self.tip.is_some();
            let content = Content::Container {
                finished: &level.children[..level.children.len() - usize::from(is_entered)],
                next: inner.or((has_begun || is_entered).then_some(node)),
                repeats_a_key: level.repeats_a_key,
            };
            Unfinished { node: level.node, content }
        });
        containers.chain(scalar.map(|content| Unfinished { node, content })).collect()
    }

    /// The first node at which `draft` differs from the part of `shown` that the observer has seen.
    pub(super) fn first_difference(&self, shown: &Tape, draft: Draft<'_>) -> NodeId {
        let Draft { tape, cut, .. } = draft;
        let (mut open, mut first) = (self.levels.iter().peekable(), self.tip.unwrap_or(self.next));
        for node in 0..self.tip.unwrap_or(self.next) {
            if node >= first.min(tape.len()) || !is_alike(shown.value(node), tape.value(node)) {
                return first.min(node);
            }
            let end = tape.value(node).end();
            if open.next_if(|level| level.node == node).is_some() {
                first = first.min(end);
            } else if shown.value(node).end() != end
                || cut.is_some_and(|cut| (node..end).contains(&cut))
            {
                return first.min(node);
            }
        }
        first
    }
}

/// Whether two nodes are the same scalar, or the same kind of container.
pub(super) fn is_alike(one: Value<'_>, other: Value<'_>) -> bool {
    match (one.view(), other.view()) {
        (View::Null, View::Null)
        | (View::Array(_), View::Array(_))
        | (View::Object(_), View::Object(_)) => true,
        (View::Bool(one), View::Bool(other)) => one == other,
        (View::String(one), View::String(other)) => one == other,
        _ => one.spelling().is_some_and(|spelling| other.spelling() == Some(spelling)),
    }
}
