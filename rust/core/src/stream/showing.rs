//! Which reading of an unfinished text is the one to show.

use super::outline::{Draft, Tip, is_alike};
use crate::extract::{Extractor, InHand};
use crate::fix::Kind;
use crate::pipeline::Options;
use crate::reading::Reading;
use crate::source::{Halt, Source};
use crate::tape::{NodeId, Tape, Value, View};
use crate::tolerant::{Latex, Partial, Reader};

/// Where the reading that is shown is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Shown {
    #[default]
    Nothing,
    /// In `Showing::preview`.
    Preview,
    /// In the search's reader.
    Candidate,
    /// The search's best so far.
    Held,
    /// In `Showing::last`.
    Last,
}

/// How what is to be shown differs from what was.
pub(super) enum Change {
    /// It is another value, or none.
    Other,
    /// It has grown, and was written again from this node on, if from any.
    From(Option<NodeId>),
}

/// The search for the value, and the choice of what to show meanwhile.
#[derive(Debug, Default)]
pub(super) struct Showing {
    pub(super) extractor: Extractor,
    partial: Partial,
    latex: Latex,
    shown: Shown,
    /// Where the shown value starts in the text, which tells it from every other.
    origin: Option<usize>,
    /// Reads an opening that the search has not decided about.
    preview: Reader,
    agreement: Agreement,
    /// Where the best candidate starts, and its JSON, which a later copy may spell otherwise.
    held: (usize, Vec<u8>),
    /// The unfinished number.
    number: Tape,
    /// The reading of the whole text.
    last: Reading,
    cut: Option<NodeId>,
}

impl Showing {
    pub(super) fn new(options: &Options) -> Self {
        let mut showing =
            Self { partial: options.partial, latex: options.latex_mode(), ..Self::default() };
        showing.extractor.reset(options, false);
        showing
    }

    /// Chooses what to show, now that the search has seen `text`.
    pub(super) fn choose(&mut self, text: &[u8], wants_scalars: bool) -> Change {
        let (before, was_shown) = (self.origin, self.shown);
        let in_hand = self.extractor.in_hand(text, wants_scalars);
        let start = self.extractor.reader().reading.span.start;
        let reread = self.extractor.reader_mut().reading.withdrawn.take();
        self.agreement.withdraw(start, reread);
        (self.shown, self.origin) = match in_hand {
            InHand::Opening(start) if self.preview(text, start) => (Shown::Preview, Some(start)),
            InHand::LoneValue if self.may_fill(text[start]) => (Shown::Candidate, Some(start)),
            InHand::Container if !self.repeats_the_best() => (Shown::Candidate, Some(start)),
            _ => match self.extractor.held() {
                Some((_, origin)) => (Shown::Held, Some(origin)),
                None => (Shown::Nothing, None),
            },
        };
        // A scalar is not finished until it is known to be all of the answer.
        let is_scalar = self.reading().is_some_and(|reading| {
            !reading.tape.is_empty()
                && !matches!(reading.tape.root().view(), View::Array(_) | View::Object(_))
        });
        self.cut = (is_scalar && self.shown != Shown::Held).then_some(0);
        let mut number = std::mem::take(&mut self.number);
        number.clear();
        if let (Some(reader), Partial::All) = (self.reader(), self.partial) {
            reader.unfinished_number(text, &mut number);
        }
        self.number = number;
        let origin = self.origin;
        let rewritten = match self.shown {
            Shown::Preview => self.preview.reading.withdrawn.take(),
            Shown::Candidate => reread,
            _ => {
                let first_copy =
                    self.extractor.best().filter(|best| Some(best.span.start) == origin);
                first_copy.and_then(|best| best.withdrawn.take())
            }
        };
        let is_other_copy = self.shown == Shown::Held && self.holds_other_copy(was_shown);
        let is_taken_over = was_shown == Shown::Preview && self.shown != Shown::Preview;
        match before {
            _ if origin != before || is_other_copy => Change::Other,
            // The search may read a string otherwise than the preview did.
            Some(start) if is_taken_over && text[start] == b'"' => Change::From(Some(0)),
            _ => Change::From(rewritten),
        }
    }

    /// Whether the best candidate has given way to a copy that differs from what was shown.
    fn holds_other_copy(&mut self, was_shown: Shown) -> bool {
        let Some((best, origin)) = self.extractor.held() else { return false };
        if was_shown == Shown::Held && self.held.0 == best.span.start {
            return false;
        }
        let mut json = Vec::new();
        if !best.tape.is_empty() {
            best.tape.root().write_json(&mut json);
        }
        let is_alike = was_shown == Shown::Held && json == self.held.1;
        self.held = (best.span.start, json);
        best.span.start != origin && !is_alike
    }

    /// Shows the reading of the whole text from now on.
    pub(super) fn end_with(&mut self, reading: Reading, cut: Option<NodeId>) {
        (self.shown, self.last, self.cut) = (Shown::Last, reading, cut);
        self.number.clear();
    }

    /// Reads the bracket, string or number at `start`, and says whether there is one to show.
    fn preview(&mut self, text: &[u8], start: usize) -> bool {
        let text = match text.get(start) {
            // Two brackets may yet start a heading of DSPy's.
            Some(b'[') if text[start..].starts_with(b"[[") => &text[..start + 2],
            Some(b'{' | b'[') => &text[..=start],
            Some(&first) if self.may_fill(first) => text,
            _ => return false,
        };
        if self.shown != Shown::Preview || self.origin != Some(start) {
            self.preview.reset(self.partial, self.latex);
            self.preview.begin(start);
        }
        !matches!(self.preview.run(&Source::new(text, false)), Err(Halt::Limit(_)))
    }

    /// Whether a value that starts with `first` is shown before it is known to stand alone.
    fn may_fill(&self, first: u8) -> bool {
        first == b'"' || self.partial == Partial::All && (first == b'-' || first.is_ascii_digit())
    }

    /// Whether the candidate so far is a prefix of the best one.
    fn repeats_the_best(&mut self) -> bool {
        let Some((best, _)) = self.extractor.held() else { return false };
        self.agreement.holds(self.extractor.reader(), &best.tape)
    }

    fn reader(&self) -> Option<&Reader> {
        match self.shown {
            Shown::Preview => Some(&self.preview),
            Shown::Candidate => Some(self.extractor.reader()),
            _ => None,
        }
    }

    pub(super) fn reading(&self) -> Option<&Reading> {
        match self.shown {
            Shown::Held => self.extractor.held().map(|(reading, _)| reading),
            Shown::Last => Some(&self.last),
            _ => self.reader().map(|reader| &reader.reading),
        }
    }

    /// The string that is being written, whether it is shown or not.
    pub(super) fn unfinished_string(&self) -> Option<&[u8]> {
        match self.cut {
            Some(cut) => self.reading()?.tape.value(cut).as_string(),
            None => self.reader()?.unfinished_string(),
        }
    }

    pub(super) fn is_in_number(&self, text: &[u8]) -> bool {
        self.shown == Shown::Candidate && self.extractor.reader().is_in_number(text)
    }

    pub(super) fn draft(&self) -> Draft<'_> {
        let tape = &self.reading().unwrap_or(&self.last).tape;
        let string = || self.unfinished_string().map(Tip::String);
        let number = || {
            let written = (!self.number.is_empty()).then(|| self.number.root());
            let cut = self.cut.map(|cut| tape.value(cut)).filter(|cut| cut.spelling().is_some());
            written.or(cut).map(Tip::Number)
        };
        let tip = match self.partial {
            Partial::Complete => None,
            Partial::Strings => string(),
            Partial::All => string().or_else(number),
        };
        Draft { tape, cut: self.cut, tip }
    }
}

/// How far a candidate repeats the best one, as a model that says its answer twice makes it do.
#[derive(Debug, Default)]
struct Agreement {
    /// Where the candidate starts.
    start: usize,
    /// The nodes that agree, and the bytes of the string after them.
    nodes: NodeId,
    bytes: usize,
    /// Whether what comes next is known to differ.
    has_ended: bool,
}

impl Agreement {
    /// The candidate at `start` was written again from `first` on.
    fn withdraw(&mut self, start: usize, first: Option<NodeId>) {
        let first = if start == self.start { first } else { Some(0) };
        if let Some(nodes) = first.filter(|&first| first <= self.nodes) {
            *self = Self { start, nodes, ..Self::default() };
        }
    }

    fn holds(&mut self, candidate: &Reader, best: &Tape) -> bool {
        let (tape, theirs) =
            (&candidate.reading.tape, |node| (node < best.len()).then(|| best.value(node)));
        while !self.has_ended && self.nodes < tape.len() {
            if theirs(self.nodes).is_some_and(|value| is_alike(tape.value(self.nodes), value)) {
                (self.nodes, self.bytes) = (self.nodes + 1, 0);
            } else {
                self.has_ended = true;
            }
        }
        if let Some(text) = candidate.unfinished_string().filter(|_| !self.has_ended) {
            let (new, whole) =
                (self.bytes..text.len(), theirs(self.nodes).and_then(Value::as_string));
            self.has_ended = whole.and_then(|whole| whole.get(new.clone())) != Some(&text[new]);
            self.bytes = text.len();
        }
        !self.has_ended
    }
}

/// The innermost value that the end of the text left unfinished.
pub(super) fn cut_of(reading: &Reading) -> Option<NodeId> {
    let cut = reading.fixes.iter().rfind(|fix| fix.kind == Kind::Truncated)?;
    (!reading.tape.is_empty()).then(|| cut.node())
}
