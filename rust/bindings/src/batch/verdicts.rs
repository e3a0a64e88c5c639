//! What became of each row of a batch. All else is read from the row again when it is asked for.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use jsonladder_core::internal::batch::{
    Examiner, Explanation, Outcome, Reject, RowAddress, Tallies, workers,
};
use jsonladder_core::internal::fix::Span;
use jsonladder_core::internal::pipeline::{Cause, Stop};
use jsonladder_core::internal::scan;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use super::Settings;
use super::arrow::export::Array;
use super::rows::Rows;
use super::tables::{self, Chunk, Tabled};
use super::tally::PyTally;
use super::typing::Typing;
use crate::judge::{Judged, json_of};
use crate::memory::or_memory_error;
use crate::objects;
use crate::parse::parse_text;
use crate::result::ParseResult;
use crate::schema::Answer;
use crate::units::{Units, is_plain_utf8, with_units};

pub const BREAKS_SCHEMA: Option<Reject> = Some(Reject::Text(Cause::Schema));
/// The pieces that are counted before their counts are merged, which is what bounds them.
const PIECES_PER_MERGE: usize = 256;

#[pyclass(name = "_Verdicts", module = "jsonladder._native", frozen)]
pub struct Verdicts {
    pub(super) rows: Rows,
    /// Empty when none were given.
    stops: Vec<Option<Stop>>,
    pub(super) settings: Py<Settings>,
    pub(super) workers: usize,
    pieces: Vec<Range<usize>>,
    pub(super) outcomes: Vec<Outcome>,
    /// Of each row as it was judged.
    fingerprints: Vec<u32>,
    /// What the type said of each row that it was given; empty if the schema is no type.
    /// Validators may have state, so it is not asked twice.
    pub(super) answers: Vec<Option<Answer>>,
    /// The typed table, if it was built while the rows were judged and has not been taken.
    ready: Mutex<Option<Vec<Chunk>>>,
}

fn changed(row: usize) -> PyErr {
    PyValueError::new_err(format!(
        "row {row} has changed since it was validated; a batch reads an Arrow column in place"
    ))
}

impl Verdicts {
    fn given_stop(&self, row: usize) -> Option<Stop> {
        self.stops.get(row).copied().flatten()
    }

    fn stop_of(&self, row: usize) -> Stop {
        self.given_stop(row).unwrap_or_default()
    }

    fn examiner(&self) -> Examiner<'_> {
        Examiner::new(self.settings.get().rules())
    }

    #[inline]
    fn judge(&self, examiner: &mut Examiner<'_>, row: usize) -> Outcome {
        match self.rows.units(row) {
            Ok(units) => with_units!(units, |text| examiner.judge(text, self.stop_of(row))),
            Err(reject) => reject.into(),
        }
    }

    #[inline]
    fn is_unchanged(&self, row: usize) -> bool {
        self.fingerprints.get(row).is_none_or(|&judged| judged == self.rows.fingerprint(row))
    }

    /// Does `work` for each piece on all workers, without the interpreter. It is given the span of
    /// the piece, and the rows to take from it.
    pub(super) fn spread<R: Send>(
        &self,
        py: Python<'_>,
        pieces: &[Range<usize>],
        work: impl Fn(&mut Examiner<'_>, Range<usize>, &mut dyn Iterator<Item = usize>) -> R + Sync,
    ) -> PyResult<Vec<R>> {
        let first_changed = OnceLock::new();
        let is_unchanged = |&row: &usize| {
            let is_unchanged = self.is_unchanged(row);
            if !is_unchanged {
                first_changed.get_or_init(|| row);
            }
            is_unchanged
        };
        let work = |examiner: &mut Examiner<'_>, piece: workers::Piece<'_, '_>| {
            work(examiner, piece.rows.clone(), &mut piece.take_while(is_unchanged))
        };
        let poll = || Python::attach(|py| py.check_signals());
        let done =
            py.detach(|| workers::map(pieces, self.workers, || self.examiner(), work, poll))?;
        first_changed.get().map_or(Ok(done), |&row| Err(changed(row)))
    }

    pub(super) fn answer(&self, row: usize) -> Option<&Answer> {
        self.answers.get(row)?.as_ref()
    }

    /// For a type, also gives the span of each row's value, or an empty one where it was repaired.
    fn judge_on_all_workers(&mut self, py: Python<'_>) -> PyResult<Vec<Span>> {
        let rules = self.settings.get().rules();
        let pieces = self.spread(py, &self.pieces, |examiner, _, rows| {
            let mut spans = Vec::new();
            let judge = |row| {
                let vouch = |units| {
                    with_units!(units, |text| rules.vouch_in_place(text, self.stop_of(row)))
                };
                let vouched = self.rows.units(row).ok().and_then(vouch);
                let (outcome, span) = vouched.unwrap_or_else(|| (self.judge(examiner, row), 0..0));
                spans.extend((!rules.task.validates).then_some(span));
                (outcome, self.rows.fingerprint(row))
            };
            (rows.map(judge).collect::<Vec<_>>(), spans)
        })?;
        let (judged, spans): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        (self.outcomes, self.fingerprints) = judged.into_iter().flatten().unzip();
        Ok(spans.concat())
    }

    /// The same, and fills the typed table in that pass.
    fn judge_into_table(&mut self, py: Python<'_>, typing: &Typing) -> PyResult<()> {
        let pieces = self.spread(py, &self.chunks(), |examiner, span, rows| {
            let mut judged = Vec::with_capacity(span.len());
            let chunk = self.chunk((Some(typing), span), (examiner, rows), |tabulator, row| {
                let outcome = match self.rows.units(row) {
                    Ok(units) => {
                        with_units!(units, |text| tabulator.judge(text, self.stop_of(row)))
                    }
                    Err(reject) => {
                        tabulator.add_rejected(reject.into());
                        reject.into()
                    }
                };
                judged.push((outcome, self.rows.fingerprint(row)));
                outcome
            });
            (judged, chunk)
        })?;
        let (judged, chunks): (Vec<_>, _) = pieces.into_iter().unzip();
        (self.outcomes, self.fingerprints) = judged.into_iter().flatten().unzip();
        // A row that Python has yet to decode may get another verdict.
        let is_final = self.outcomes.iter().all(|outcome| outcome.reject != Some(Rows::UNDECODED));
        self.ready = Mutex::new(is_final.then_some(chunks));
        Ok(())
    }

    /// Judges the rows that Python has to decode.
    fn judge_undecoded(&mut self, py: Python<'_>) -> PyResult<()> {
        let settings = self.settings.clone_ref(py);
        let mut examiner = Examiner::new(settings.get().rules());
        for row in 0..self.outcomes.len() {
            if self.outcomes[row].reject == Some(Rows::UNDECODED) {
                py.check_signals()?;
                self.rows.decode(py, row)?;
                self.outcomes[row] = self.judge(&mut examiner, row);
            }
        }
        Ok(())
    }

    /// Gives the type the last word on each row.
    fn conclude(&mut self, py: Python<'_>, spans: Vec<Span>) -> PyResult<()> {
        let settings = self.settings.clone_ref(py);
        let (request, mut examiner) =
            (&settings.get().request, Examiner::new(settings.get().rules()));
        self.answers.reserve(spans.len());
        // The instances all stay alive, so looking for garbage among them would be wasted.
        let _paused = objects::CollectorPause::new(py);
        for (row, span) in spans.into_iter().enumerate() {
            py.check_signals()?;
            let mut answer = None;
            self.outcomes[row] = self.outcomes[row].conclude(|| {
                let json = self.json_in_place(py, self.checked(row)?, span).unwrap_or_else(|| {
                    self.judge(&mut examiner, row);
                    json_of(py, examiner.accepted())
                });
                PyResult::Ok(answer.insert(request.ask_model(&json)?).is_ok())
            })?;
            self.answers.push(answer);
        }
        Ok(())
    }

    /// A part of a row as `bytes`, unless it is empty or holds a surrogate.
    fn json_in_place<'py>(
        &self,
        py: Python<'py>,
        row: usize,
        span: Span,
    ) -> Option<Bound<'py, PyAny>> {
        let mut encoded = Vec::new();
        let json = match self.rows.units(row).ok()? {
            Units::Utf8(bytes) => bytes.get(span)?,
            units => {
                with_units!(units, |text| scan::push_utf8(&mut encoded, text.get(span)?));
                &encoded
            }
        };
        (!json.is_empty() && is_plain_utf8(json)).then(|| crate::memory::bytes(py, json).into_any())
    }

    /// Why a row was rejected, if it has a text. Its best reading is then in `examiner`.
    pub(super) fn explain(&self, examiner: &mut Examiner<'_>, row: usize) -> Option<Explanation> {
        with_units!(self.rows.units(row).ok()?, |text| {
            examiner.judge(text, self.stop_of(row));
            Some(match self.answer(row) {
                Some(Err(violations)) => Explanation::of_violations(violations.clone()),
                _ => examiner.explain(text),
            })
        })
    }

    fn value<'py>(
        &self,
        py: Python<'py>,
        examiner: &mut Examiner<'_>,
        row: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(Ok(instance)) = self.answer(row) {
            return Ok(instance.bind(py).clone());
        }
        let units = self.rows.units(self.checked(row)?).map_err(|_| changed(row))?;
        if self.settings.get().rules().leaves_as_written(self.outcomes[row])
            && let Some(value) = objects::from_text(py, units)
        {
            return Ok(value);
        }
        with_units!(units, |text| examiner.judge(text, Stop::Complete));
        objects::from_tape(py, examiner.accepted().ok_or_else(|| changed(row))?)
    }

    fn checked(&self, row: usize) -> PyResult<usize> {
        match row < self.rows.len() {
            true if self.is_unchanged(row) => Ok(row),
            true => Err(changed(row)),
            false => Err(PyIndexError::new_err(row)),
        }
    }
}

#[pymethods]
impl Verdicts {
    #[new]
    fn new(
        texts: &Bound<'_, PyAny>,
        stops: Option<&Bound<'_, PyAny>>,
        settings: Py<Settings>,
        workers: usize,
        typing: Option<&Typing>,
    ) -> PyResult<Self> {
        or_memory_error(|| {
            let (py, rows) = (texts.py(), Rows::new(texts, "texts")?);
            let stops = stops.map(|stops| Rows::new(stops, "stops")?.stops(py, rows.len()));
            let mut verdicts = Self {
                stops: stops.transpose()?.unwrap_or_default(),
                pieces: workers::pieces(rows.sizes(0..rows.len()), workers::PIECE_BYTES),
                rows,
                settings,
                workers,
                outcomes: Vec::new(),
                fingerprints: Vec::new(),
                answers: Vec::new(),
                ready: Mutex::default(),
            };
            let has_model = verdicts.settings.get().request.model().is_some();
            let spans = match typing.filter(|_| !has_model) {
                Some(typing) => verdicts.judge_into_table(py, typing).map(|()| Vec::new())?,
                None => verdicts.judge_on_all_workers(py)?,
            };
            verdicts.judge_undecoded(py)?;
            if has_model {
                verdicts.conclude(py, spans)?;
            }
            Ok(verdicts)
        })
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.outcomes.iter().map(|outcome| outcome.reject.is_none()))
    }

    /// A row as it was given, and its stop.
    fn row<'py>(
        &self,
        py: Python<'py>,
        row: usize,
    ) -> PyResult<(Bound<'py, PyAny>, Option<&'static str>)> {
        Ok((self.rows.object(py, self.checked(row)?)?, self.given_stop(row).map(Stop::name)))
    }

    /// What `parse` gives for a row; None for a null.
    fn result(&self, py: Python<'_>, row: usize) -> PyResult<Option<ParseResult>> {
        or_memory_error(|| {
            let text = self.rows.object(py, self.checked(row)?)?;
            if text.is_none() {
                return Ok(None);
            }
            let (mut request, stop) =
                (self.settings.get().request.clone_ref(py), self.stop_of(row));
            request.is_stop_known = self.given_stop(row).is_some();
            let (Some(answer), Some(verdict)) = (self.answer(row), self.outcomes[row].verdict())
            else {
                return parse_text(&text, request, stop).map(Some);
            };
            let answer =
                answer.as_ref().map(|instance| instance.clone_ref(py)).map_err(Clone::clone);
            let judged = Judged { verdict, data: None, answer: Some(answer) };
            Ok(Some(ParseResult::new(&text, stop, judged, request)))
        })
    }

    fn values<'py>(&self, default: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        or_memory_error(|| {
            let (py, mut examiner) =
                (default.py(), Examiner::new(self.settings.get().rules().for_valid_rows()));
            let mut values = Vec::with_capacity(self.rows.len());
            let _paused = objects::CollectorPause::new(py);
            for piece in &self.pieces {
                for row in piece.clone() {
                    values.push(match self.outcomes[row].reject {
                        None => self.value(py, &mut examiner, row)?,
                        Some(_) => default.clone(),
                    });
                }
                py.check_signals()?;
            }
            PyList::new(py, values)
        })
    }

    /// `groups` has a number for each row, whose little-endian bytes label its group.
    fn tally(&self, py: Python<'_>, groups: Option<Vec<u32>>) -> PyResult<PyTally> {
        or_memory_error(|| {
            let mut all = PyTally::default();
            for pieces in self.pieces.chunks(PIECES_PER_MERGE) {
                let counted = self.spread(py, pieces, |examiner, _, rows| {
                    let mut tallies = Tallies::default();
                    for row in rows {
                        let group = groups
                            .as_ref()
                            .and_then(|groups| groups.get(row))
                            .map(|it| it.to_le_bytes());
                        let outcome = self.outcomes[row];
                        let explanation = (outcome.reject == BREAKS_SCHEMA)
                            .then(|| self.explain(examiner, row))
                            .flatten();
                        let broken =
                            explanation.as_ref().map(|it| (&it.violations, examiner.value()));
                        let label = group.as_ref().map(|bytes| &bytes[..]);
                        tallies.count((RowAddress { source: 0, row }, label), outcome, broken);
                    }
                    tallies
                })?;
                counted.into_iter().for_each(|tallies| all.tallies.add(tallies));
            }
            Ok(all)
        })
    }

    /// A `typing` must be the one that the batch was made with, if it was made with one. `word`
    /// gives the message of a row whose error Python words.
    fn table(&self, typing: Option<&Typing>, word: &Bound<'_, PyAny>) -> PyResult<Tabled> {
        or_memory_error(|| {
            let ready = typing.and_then(|_| self.ready.lock().ok()?.take());
            tables::tabled(ready.map_or_else(|| self.reread(word.py(), typing), Ok)?, typing, word)
        })
    }

    fn violations(&self, py: Python<'_>) -> PyResult<Vec<Array>> {
        or_memory_error(|| self.violation_table(py))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.answers.iter().flatten().flatten().try_for_each(|instance| visit.call(instance))
    }
}
