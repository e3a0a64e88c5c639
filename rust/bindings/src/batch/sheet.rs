//! The rows of a batch with their stops and their outcomes, and work spread over them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use jsonladder_core::internal::batch::{Outcome, Reject, Tallies, unknown_stop, workers};
use jsonladder_core::internal::fix::Grade;
use jsonladder_core::internal::pipeline::{Cause, Stop};
use jsonladder_core::internal::responses::known_stop;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::rows::{Intake, Rows};
use super::tally::PyTally;
use crate::objects;

/// The pieces that are counted before their counts are merged, which is what bounds them.
const PIECES_PER_MERGE: usize = 256;
/// The bounds on the texts of one record batch. Small ones cost their reader more than they hold.
const CHUNK_BYTES: Range<usize> = 256 << 10..8 << 20;
/// The record batches for each of several workers, so that they all end at about the same time.
const CHUNKS_PER_WORKER: usize = 8;

/// A row as `str`, `bytes` or `None`; whether that is the JSON of data; and the word for its stop.
pub type Given<'py> = (Bound<'py, PyAny>, bool, Option<Bound<'py, PyString>>);
/// A row's outcome, and its fingerprint as it was judged.
pub type Judged = (Outcome, u32);

pub struct Sheet {
    pub rows: Rows,
    /// Empty when none were given.
    stops: Vec<Option<Stop>>,
    /// The words for a stop that we do not know, by row.
    unknown_stops: HashMap<usize, Vec<u8>>,
    workers: usize,
    pub pieces: Vec<Range<usize>>,
    pub outcomes: Vec<Outcome>,
    fingerprints: Vec<u32>,
}

pub fn changed(row: usize) -> PyErr {
    PyValueError::new_err(format!(
        "row {row} has changed since it was validated; a batch reads an Arrow column in place"
    ))
}

impl Sheet {
    pub fn new(rows: Rows, words: Option<&Bound<'_, PyAny>>, workers: usize) -> PyResult<Self> {
        let (mut stops, mut unknown_stops) = (Vec::new(), HashMap::new());
        if let Some(words) = words {
            let words =
                Rows::new(words, "stops", Intake::Words)?.one_for_each(rows.len(), "stops")?;
            for row in 0..words.len() {
                let word = words.utf8(row);
                let stop = word.as_ref().map(|word| known_stop(word.trim_ascii()));
                if let (Some(None), Some(word)) = (stop, word) {
                    unknown_stops.insert(row, word.into());
                }
                stops.push(stop.map(|stop| stop.unwrap_or(Stop::Failed)));
            }
        }
        let pieces = workers::pieces(rows.sizes(0..rows.len()), workers::PIECE_BYTES);
        let (outcomes, fingerprints) = Default::default();
        Ok(Self { rows, stops, unknown_stops, workers, pieces, outcomes, fingerprints })
    }

    pub fn given_stop(&self, row: usize) -> Option<Stop> {
        self.stops.get(row).copied().flatten()
    }

    #[inline]
    pub fn stop_of(&self, row: usize) -> Stop {
        self.given_stop(row).unwrap_or_default()
    }

    /// Takes what a row says of its own stop, unless it was given a worse one.
    pub fn take_stop(&mut self, row: usize, own: Stop) {
        if self.stop_of(row) == Stop::Complete {
            self.stops.resize(self.rows.len(), None);
            self.stops[row] = Some(own);
        }
    }

    /// What is said of a row that was rejected for a word which we do not know.
    pub fn stop_problem(&self, row: usize, reject: Option<Reject>) -> Option<String> {
        let word = self.unknown_stops.get(&row)?;
        (reject == Some(Reject::Text(Cause::Failed))).then(|| unknown_stop(word))
    }

    pub fn settle(&mut self, judged: impl IntoIterator<Item = Vec<Judged>>) {
        (self.outcomes, self.fingerprints) = judged.into_iter().flatten().unzip();
    }

    #[inline]
    fn is_unchanged(&self, row: usize) -> bool {
        self.fingerprints.get(row).is_none_or(|&judged| judged == self.rows.fingerprint(row))
    }

    pub fn checked(&self, row: usize) -> PyResult<usize> {
        match row < self.rows.len() {
            true if self.is_unchanged(row) => Ok(row),
            true => Err(changed(row)),
            false => Err(PyIndexError::new_err(row)),
        }
    }

    /// The rows of each record batch. There is always one, so that a table with no rows has its columns.
    pub fn chunks(&self) -> Vec<Range<usize>> {
        let shares =
            if self.workers == 1 { 1 } else { self.workers.saturating_mul(CHUNKS_PER_WORKER) };
        let bytes = self.rows.sizes(0..self.rows.len()).sum::<usize>() / shares;
        let sizes = self.rows.sizes(0..self.rows.len());
        let mut chunks = workers::pieces(sizes, bytes.clamp(CHUNK_BYTES.start, CHUNK_BYTES.end));
        chunks.extend(chunks.is_empty().then_some(0..0));
        chunks
    }

    /// Does `work` for each piece on all workers, without the interpreter. It is given its thread's
    /// `state`, the span of the piece, and the rows to take from it.
    pub fn spread<S, R: Send>(
        &self,
        py: Python<'_>,
        pieces: &[Range<usize>],
        state: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, Range<usize>, &mut dyn Iterator<Item = usize>) -> R + Sync,
    ) -> PyResult<Vec<R>> {
        let first_changed = OnceLock::new();
        let is_unchanged = |&row: &usize| {
            let is_unchanged = self.is_unchanged(row);
            if !is_unchanged {
                first_changed.get_or_init(|| row);
            }
            is_unchanged
        };
        let work = |state: &mut S, piece: workers::Piece<'_, '_>| {
            work(state, piece.rows.clone(), &mut piece.take_while(is_unchanged))
        };
        let poll = || Python::attach(|py| py.check_signals());
        let done = py.detach(|| workers::map(pieces, self.workers, &state, work, poll))?;
        first_changed.get().map_or(Ok(done), |&row| Err(changed(row)))
    }

    /// Has `count` count each row. `groups` has a number for each, whose little-endian bytes label its group.
    pub fn tally<S>(
        &self,
        py: Python<'_>,
        groups: Option<Vec<u32>>,
        state: impl Fn() -> S + Sync,
        count: impl Fn(&mut S, &mut Tallies, usize, Option<&[u8]>) + Sync,
    ) -> PyResult<PyTally> {
        let mut all = PyTally::default();
        for pieces in self.pieces.chunks(PIECES_PER_MERGE) {
            let counted = self.spread(py, pieces, &state, |state, _, rows| {
                let mut tallies = Tallies::default();
                for row in rows {
                    let group = groups
                        .as_ref()
                        .and_then(|groups| groups.get(row))
                        .map(|it| it.to_le_bytes());
                    count(state, &mut tallies, row, group.as_ref().map(|bytes| &bytes[..]));
                }
                tallies
            })?;
            counted.into_iter().for_each(|tallies| all.tallies.add(tallies));
        }
        Ok(all)
    }

    /// One list with what `value` gives for each accepted row, and `default` for each other.
    pub fn values<'py>(
        &self,
        default: &Bound<'py, PyAny>,
        mut value: impl FnMut(usize) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, mut values) = (default.py(), Vec::with_capacity(self.rows.len()));
        let _paused = objects::CollectorPause::new(py);
        for piece in &self.pieces {
            for row in piece.clone() {
                values.push(if self.outcomes[row].reject.is_none() {
                    value(row)?
                } else {
                    default.clone()
                });
            }
            py.check_signals()?;
        }
        PyList::new(py, values)
    }

    /// For each row, whether it is accepted ("ok"), or its "grade" or "cause".
    pub fn column<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyList>> {
        let (outcomes, mut known) = (self.outcomes.iter(), HashMap::new());
        let mut named = |name: &'static str| {
            known.entry(name).or_insert_with(|| PyString::intern(py, name)).clone()
        };
        match name {
            "ok" => PyList::new(py, outcomes.map(|outcome| outcome.reject.is_none())),
            "grade" => {
                PyList::new(py, outcomes.map(|it| it.grade.map(Grade::name).map(&mut named)))
            }
            _ => PyList::new(py, outcomes.map(|it| it.reject.map(Reject::name).map(&mut named))),
        }
    }

    pub fn given<'py>(&self, py: Python<'py>, row: usize) -> PyResult<Given<'py>> {
        let known = self.given_stop(row).map(|stop| stop.name().as_bytes());
        let word = self.unknown_stops.get(&row).map(Vec::as_slice).or(known);
        let word = word.map(|word| {
            objects::string(py, &String::from_utf8_lossy(word).into_owned().into_bytes())
        });
        Ok((
            self.rows.object(py, self.checked(row)?)?,
            self.rows.data(row).is_some(),
            word.transpose()?,
        ))
    }
}
