//! A text that arrives in chunks, and what can be shown of its value meanwhile.
//!
//! The search and the reader are those of the pipeline, stopped at the end of each chunk.
//! `showing` picks the reading to show, and `outline` tells an [`Observer`] what is new in it.

mod elements;
mod outline;
mod showing;
mod violations;

pub use outline::{Observer, Slot};

use crate::limits::{LIMITS, Limit};
use crate::path::Step;
use crate::pipeline::{Element, Pipeline, Stop, Task};
use crate::reading::Reading;
use crate::schema::Schema;
use crate::schema::early::Watch;
use crate::sink::Flow;
use crate::source::{Halt, Source};
use crate::tape::NodeId;
use elements::Cursor;
use outline::{Draft, Outline};
use showing::{Change, Showing};

/// Follows one text as it grows.
#[derive(Debug)]
pub struct Stream {
    showing: Showing,
    outline: Outline,
    /// For the schema, and for a more lenient one.
    watches: [Watch; 2],
    cursors: Vec<Cursor>,
    wants_scalars: bool,
    /// The work done so far, in units of text.
    spent: usize,
    /// The length of the text at the last search.
    searched: usize,
    /// The units that the next search will read again.
    in_doubt: usize,
    /// Whether the text is no longer followed until it ends.
    has_halted: bool,
}

/// How [`Stream::search`] ended.
#[derive(Debug, Clone, Copy)]
pub struct Searched(Option<Result<(), Halt>>);

impl Stream {
    /// A stream with no text yet. Every later call takes a task with the same schema and options.
    pub fn new(task: &Task) -> Self {
        Self {
            showing: Showing::new(&task.options),
            outline: Outline::default(),
            watches: Default::default(),
            cursors: Vec::new(),
            wants_scalars: task.schema.is_some_and(Schema::wants_scalar_array),
            spent: 0,
            searched: 0,
            in_doubt: 0,
            has_halted: false,
        }
    }

    /// Shows what is new in `text`, which extends that of the last call and ends on a whole
    /// character. Fails once, when the text has passed a limit that no more text can mend.
    pub fn advance(
        &mut self,
        text: &[u8],
        task: &Task,
        observer: &mut impl Observer,
    ) -> Result<(), Limit> {
        let searched = self.search(text, task);
        self.show(text, searched, observer)
    }

    /// The units of `text` that the next search has to read.
    pub fn backlog(&self, text: &[u8]) -> usize {
        if self.has_halted { 0 } else { text.len() - self.searched + self.in_doubt }
    }

    /// The first half of [`Stream::advance`], which needs no observer.
    #[inline]
    pub fn search(&mut self, text: &[u8], task: &Task) -> Searched {
        if self.has_halted || !self.can_afford(text.len()) {
            return Searched(None);
        }
        self.searched = text.len();
        Searched(Some(self.showing.extractor.run(&Source::new(text, false), task.schema)))
    }

    /// The second half of [`Stream::advance`].
    pub fn show(
        &mut self,
        text: &[u8],
        searched: Searched,
        observer: &mut impl Observer,
    ) -> Result<(), Limit> {
        let Searched(Some(outcome)) = searched else { return Ok(()) };
        let shown = match self.showing.choose(text, self.wants_scalars) {
            Change::Other => self.withdraw_all(observer).and_then(|()| self.follow(None, observer)),
            Change::From(node) => self.follow(node, observer),
        };
        self.spent += self.in_doubt + std::mem::take(&mut self.outline.work);
        self.in_doubt = self.showing.extractor.units_in_doubt(text);
        self.has_halted = shown.is_err() || matches!(outcome, Err(Halt::Limit(_)));
        if shown.is_err() {
            self.start_over(observer);
        }
        if outcome == Err(Halt::Limit(Limit::Depth)) { Err(Limit::Depth) } else { Ok(()) }
    }

    /// A token that stays undecided is read again for every chunk, and what is withdrawn is shown
    /// again. A run is skipped while that work exceeds the limit for the text so far, which keeps
    /// the total linear.
    fn can_afford(&self, units: usize) -> bool {
        self.spent + self.in_doubt <= LIMITS.rereads_floor + LIMITS.rereads_per_unit * units
    }

    /// The reading of the whole `text`, for [`Stream::end`].
    pub fn read_whole(text: &[u8], task: &Task) -> Reading {
        let located = Pipeline::default().locate(text, task, false);
        located.ok().and_then(|mut readings| readings.pop()).unwrap_or_default()
    }

    /// Shows `reading`, that of the whole `text`. What the end of the text cut through stays
    /// unfinished.
    pub fn end(
        &mut self,
        text: &[u8],
        mut reading: Reading,
        task: &Task,
        observer: &mut impl Observer,
    ) {
        let cut = showing::cut_of(&reading).or(ends_in_number(&reading, text, task).then_some(0));
        // Elements find their fixes by binary search, and those before the value are out of order.
        reading.fixes.retain(|fix| fix.span().start >= reading.span.start);
        let draft = Draft { tape: &reading.tape, cut, tip: None };
        let changed = self.outline.first_difference(self.showing.draft().tape, draft);
        self.showing.end_with(reading, cut);
        if self.follow(Some(changed), observer).is_err() {
            self.start_over(observer);
        }
    }

    /// The string that is shown as unfinished.
    pub fn unfinished_string(&self) -> Option<&[u8]> {
        self.outline.text.as_deref()
    }

    /// The next finished element of the array at `path` that has not been taken. After a
    /// withdrawal, an index can come again.
    pub fn take_element(&mut self, text: &[u8], path: &[Step]) -> Option<Element> {
        let known = self.cursors.iter().position(|cursor| cursor.path == path);
        let position = known.unwrap_or_else(|| {
            self.cursors.push(Cursor::new(path.into()));
            self.cursors.len() - 1
        });
        self.cursors[position].next(&self.outline, self.showing.reading()?, text)
    }

    fn follow(&mut self, changed: Option<NodeId>, observer: &mut impl Observer) -> Flow {
        let flow = self.outline.follow(self.showing.draft(), changed, observer);
        // The watches also see the key and the string that the outline does not show yet.
        if let Some(first) = changed {
            self.watches.iter_mut().for_each(|watch| watch.withdraw(first));
        }
        if let Some(first) = self.outline.withdrawn.take() {
            self.forget_from(first);
        }
        flow
    }

    fn forget_from(&mut self, first: NodeId) {
        self.watches.iter_mut().for_each(|watch| watch.withdraw(first));
        self.cursors.iter_mut().for_each(|cursor| cursor.withdraw(first));
    }

    fn withdraw_all(&mut self, observer: &mut impl Observer) -> Flow {
        self.forget_from(0);
        if self.outline.is_empty() { Ok(()) } else { self.outline.withdraw(0, observer) }
    }

    /// The observer has failed in the middle of a value, so nothing is shown.
    fn start_over(&mut self, observer: &mut impl Observer) {
        observer.withdraw_unfinished(0);
        self.outline = Outline::default();
        self.forget_from(0);
    }
}

/// Whether the value is a number that more digits would have followed.
fn ends_in_number(reading: &Reading, text: &[u8], task: &Task) -> bool {
    task.stop != Stop::Complete
        && !reading.tape.is_empty()
        && reading.tape.root().spelling().is_some()
        && reading.span.end == text.len()
}
