//! What became of each row of a batch. All else is read from the row again when it is asked for.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use jsonladder_core::batch::{
    Examiner, Explanation, Outcome, Reject, RowAddress, Tallies, workers,
};
use jsonladder_core::fix::Grade;
use jsonladder_core::pipeline::{Cause, Stop};
use jsonladder_core::schema::Violations;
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
use crate::parse::parse_text_with;
use crate::result::ParseResult;
use crate::units::with_units;
use crate::{model, objects};

pub const BREAKS_SCHEMA: Option<Reject> = Some(Reject::Text(Cause::Schema));
/// The pieces that are counted before their counts are merged, which is what bounds them.
const PIECES_PER_MERGE: usize = 256;

#[pyclass(name = "_Verdicts", module = "jsonladder._native", frozen)]
pub struct Verdicts {
    pub(super) rows: Rows,
    /// Empty when all are complete.
    stops: Vec<Stop>,
    pub(super) settings: Py<Settings>,
    pub(super) workers: usize,
    pieces: Vec<Range<usize>>,
    pub(super) outcomes: Vec<Outcome>,
    /// Of each row as it was judged.
    fingerprints: Vec<u32>,
    /// What Pydantic said of each row that it was given. Validators may have state, so it is not
    /// asked twice.
    pub(super) answers: HashMap<usize, (Option<Py<PyAny>>, Violations)>,
    /// The typed table, if it was built while the rows were judged and has not been taken.
    ready: Mutex<Option<Vec<Chunk>>>,
}

fn changed(row: usize) -> PyErr {
    PyValueError::new_err(format!(
        "row {row} has changed since it was validated; a batch reads an Arrow column in place"
    ))
}

impl Verdicts {
    fn stop_of(&self, row: usize) -> Stop {
        self.stops.get(row).copied().unwrap_or_default()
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

    fn judge_on_all_workers(&mut self, py: Python<'_>) -> PyResult<()> {
        let rules = self.settings.get().rules();
        let pieces = self.spread(py, &self.pieces, |examiner, _, rows| {
            let judge = |row| {
                let vouch =
                    |units| with_units!(units, |text| rules.vouch_unread(text, self.stop_of(row)));
                let outcome = self.rows.units(row).ok().and_then(vouch);
                (outcome.unwrap_or_else(|| self.judge(examiner, row)), self.rows.fingerprint(row))
            };
            rows.map(judge).collect::<Vec<_>>()
        })?;
        (self.outcomes, self.fingerprints) = pieces.into_iter().flatten().unzip();
        Ok(())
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

    /// Judges the rows that need Python: to be decoded, or to be validated by Pydantic.
    fn judge_the_rest(&mut self, py: Python<'_>) -> PyResult<()> {
        let settings = self.settings.clone_ref(py);
        let mut examiner = Examiner::new(settings.get().rules());
        let schema = settings.get().request.model();
        for row in 0..self.outcomes.len() {
            match self.outcomes[row].reject {
                Some(Rows::UNDECODED) => self.rows.decode(py, row)?,
                None if schema.is_some() => {}
                _ => continue,
            }
            py.check_signals()?;
            let mut outcome = self.judge(&mut examiner, row);
            if let (Some(schema), Some(value), None) = (schema, examiner.accepted(), outcome.reject)
            {
                let answer = model::validate(py, schema, value)?;
                outcome.reject = BREAKS_SCHEMA.filter(|_| answer.0.is_none());
                self.answers.insert(row, answer);
            }
            self.outcomes[row] = outcome;
        }
        Ok(())
    }

    /// Why a row was rejected, if it has a text. Its best reading is then in `examiner`.
    pub(super) fn explain(&self, examiner: &mut Examiner<'_>, row: usize) -> Option<Explanation> {
        with_units!(self.rows.units(row).ok()?, |text| {
            examiner.judge(text, self.stop_of(row));
            Some(match self.answers.get(&row) {
                Some((_, violations)) => Explanation::of_violations(violations.clone()),
                None => examiner.explain(text),
            })
        })
    }

    fn value<'py>(
        &self,
        py: Python<'py>,
        examiner: &mut Examiner<'_>,
        row: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some((Some(instance), _)) = self.answers.get(&row) {
            return Ok(instance.bind(py).clone());
        }
        let units = self.rows.units(self.checked(row)?).map_err(|_| changed(row))?;
        if self.outcomes[row].grade == Some(Grade::Exact)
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
            answers: HashMap::new(),
            ready: Mutex::default(),
        };
        match typing.filter(|_| verdicts.settings.get().request.model().is_none()) {
            Some(typing) => verdicts.judge_into_table(py, typing)?,
            None => verdicts.judge_on_all_workers(py)?,
        }
        verdicts.judge_the_rest(py)?;
        Ok(verdicts)
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.outcomes.iter().map(|outcome| outcome.reject.is_none()))
    }

    /// A row as it was given, and its stop.
    fn row<'py>(&self, py: Python<'py>, row: usize) -> PyResult<(Bound<'py, PyAny>, &'static str)> {
        Ok((self.rows.object(py, self.checked(row)?)?, self.stop_of(row).name()))
    }

    /// What `parse` gives for a row; None for a null.
    fn result(&self, py: Python<'_>, row: usize) -> PyResult<Option<ParseResult>> {
        let text = self.rows.object(py, self.checked(row)?)?;
        if text.is_none() {
            return Ok(None);
        }
        let request = self.settings.get().request.clone_ref(py);
        let result = parse_text_with(&text, request, self.stop_of(row), |schema, value| {
            let Some((instance, violations)) = self.answers.get(&row) else {
                return model::validate(py, schema, value);
            };
            Ok((instance.as_ref().map(|instance| instance.clone_ref(py)), violations.clone()))
        });
        result.map(Some)
    }

    fn values<'py>(&self, default: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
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
    }

    /// `groups` has a number for each row, whose little-endian bytes label its group.
    fn tally(&self, py: Python<'_>, groups: Option<Vec<u32>>) -> PyResult<PyTally> {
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
                    let broken = explanation.as_ref().map(|it| (&it.violations, examiner.value()));
                    let label = group.as_ref().map(|bytes| &bytes[..]);
                    tallies.count((RowAddress { source: 0, row }, label), outcome, broken);
                }
                tallies
            })?;
            counted.into_iter().for_each(|tallies| all.tallies.add(tallies));
        }
        Ok(all)
    }

    /// A `typing` must be the one that the batch was made with, if it was made with one. `word`
    /// gives the message of a row whose error Python words.
    fn table(&self, typing: Option<&Typing>, word: &Bound<'_, PyAny>) -> PyResult<Tabled> {
        let ready = typing.and_then(|_| self.ready.lock().ok()?.take());
        tables::tabled(ready.map_or_else(|| self.reread(word.py(), typing), Ok)?, typing, word)
    }

    fn violations(&self, py: Python<'_>) -> PyResult<Vec<Array>> {
        self.violation_table(py)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.answers.values().try_for_each(|(instance, _)| visit.call(instance))
    }
}
