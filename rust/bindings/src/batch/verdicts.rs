//! What became of each row of a batch. All else is read from the row again when it is asked for.

use std::collections::HashMap;
use std::ops::Range;

use jsonladder_core::batch::{Examiner, Explanation, Outcome, Place, Reject, Tally, workers};
use jsonladder_core::fix::Grade;
use jsonladder_core::pipeline::{Cause, Stop};
use jsonladder_core::remedy::Syntax;
use jsonladder_core::schema::Violations;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use pyo3::{PyTraverseError, PyVisit};

use super::Settings;
use super::rows::Rows;
use super::tally::PyTally;
use crate::parse::parse_text_with;
use crate::result::ParseResult;
use crate::units::with_units;
use crate::{model, objects};

const BREAKS_SCHEMA: Option<Reject> = Some(Reject::Text(Cause::Schema));

#[pyclass(name = "_Verdicts", module = "jsonladder._native", frozen)]
pub struct Verdicts {
    rows: Rows,
    /// Empty when all are complete.
    stops: Vec<Stop>,
    settings: Py<Settings>,
    workers: usize,
    pieces: Vec<Range<usize>>,
    outcomes: Vec<Outcome>,
    /// What Pydantic said of each row that it was given. Validators may have state, so it is not
    /// asked twice.
    answers: HashMap<usize, (Option<Py<PyAny>>, Violations)>,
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

    /// Does `work` for each piece on all workers, without the interpreter.
    fn spread<R: Send>(
        &self,
        py: Python<'_>,
        work: impl Fn(&mut Examiner<'_>, Range<usize>) -> R + Send + Sync,
    ) -> PyResult<Vec<R>> {
        let poll = || Python::attach(|py| py.check_signals());
        py.detach(|| workers::map(&self.pieces, self.workers, || self.examiner(), work, poll))
    }

    fn judge_on_all_workers(&mut self, py: Python<'_>) -> PyResult<()> {
        let judge_piece = |examiner: &mut Examiner<'_>, piece: Range<usize>| {
            piece.map(|row| self.judge(examiner, row)).collect::<Vec<_>>()
        };
        self.outcomes = self.spread(py, judge_piece)?.concat();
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

    /// Why a row was rejected, if it has a text.
    fn explain(&self, examiner: &mut Examiner<'_>, row: usize) -> Option<Explanation> {
        if let Some((_, violations)) = self.answers.get(&row) {
            return Some(Explanation::of_violations(violations.clone()));
        }
        with_units!(self.rows.units(row).ok()?, |text| {
            examiner.judge(text, self.stop_of(row));
            Some(examiner.explain(text))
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
        let units = self.rows.units(row).expect("an accepted row has a text");
        if self.outcomes[row].grade == Some(Grade::Exact)
            && let Some(value) = objects::from_text(py, units)
        {
            return Ok(value);
        }
        // The schema has had its say, though it still ranks candidates and guides coercion.
        with_units!(units, |text| examiner.judge(text, Stop::Complete));
        objects::from_tape(py, examiner.accepted().expect("a row reads the same each time"))
    }

    /// An examiner for rows that are known to be valid.
    fn rereader(&self) -> Examiner<'_> {
        let mut rules = self.settings.get().rules();
        rules.task.validates = false;
        Examiner::new(rules)
    }

    fn checked(&self, row: usize) -> PyResult<usize> {
        Some(row).filter(|&row| row < self.rows.len()).ok_or_else(|| PyIndexError::new_err(row))
    }

    /// A list with a name or `None` for each row.
    fn names<'py>(
        &self,
        py: Python<'py>,
        name: impl Fn(&Outcome) -> Option<&'static str>,
    ) -> PyResult<Bound<'py, PyList>> {
        let mut made = HashMap::new();
        let mut object = |name| made.entry(name).or_insert_with(|| PyString::new(py, name)).clone();
        PyList::new(py, self.outcomes.iter().map(|outcome| name(outcome).map(&mut object)))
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
    ) -> PyResult<Self> {
        let (py, rows) = (texts.py(), Rows::new(texts, "texts")?);
        let stops = stops.map(|stops| Rows::new(stops, "stops")?.stops(py, rows.len()));
        let mut verdicts = Self {
            stops: stops.transpose()?.unwrap_or_default(),
            pieces: workers::pieces(rows.sizes()),
            rows,
            settings,
            workers,
            outcomes: Vec::new(),
            answers: HashMap::new(),
        };
        verdicts.judge_on_all_workers(py)?;
        verdicts.judge_the_rest(py)?;
        Ok(verdicts)
    }

    fn __len__(&self) -> usize {
        self.rows.len()
    }

    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.outcomes.iter().map(|outcome| outcome.reject.is_none()))
    }

    fn grades<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.names(py, |outcome| outcome.grade.map(Grade::name))
    }

    fn causes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.names(py, |outcome| outcome.reject.map(Reject::name))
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
        let (py, mut examiner) = (default.py(), self.rereader());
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

    fn tally(&self, py: Python<'_>) -> PyResult<PyTally> {
        let count_piece = |examiner: &mut Examiner<'_>, piece: Range<usize>| {
            let mut tally = Tally::default();
            for row in piece {
                tally.count(self.outcomes[row]);
                if self.outcomes[row].reject == BREAKS_SCHEMA
                    && let Some(explanation) = self.explain(examiner, row)
                {
                    tally.count_violations(Place { source: 0, row }, &explanation.violations);
                }
            }
            tally
        };
        let mut all = PyTally::default();
        self.spread(py, count_piece)?.into_iter().for_each(|tally| all.tally.add(tally));
        Ok(all)
    }

    /// The message of each rejected row, or None where Python words the error.
    fn messages(&self, py: Python<'_>) -> PyResult<Vec<Option<String>>> {
        let has_words_of_json = self.settings.get().request.options.allow.is_empty();
        let message = |examiner: &mut Examiner<'_>, row: usize| match self.outcomes[row].reject {
            None | Some(Reject::Text(Cause::Limit)) => None,
            reject if has_words_of_json && reject != BREAKS_SCHEMA => None,
            _ => self.explain(examiner, row).map(|explanation| explanation.message(Syntax::Python)),
        };
        let pieces = self.spread(py, |examiner, piece| {
            piece.map(|row| message(examiner, row)).collect::<Vec<_>>()
        })?;
        Ok(pieces.into_iter().flatten().collect())
    }

    /// The JSON of the accepted rows, as the offsets and the data of an Arrow `large_string`.
    fn json<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, Bound<'py, PyBytes>)> {
        let pieces = self.spread(py, |_, piece| {
            let (mut examiner, mut data) = (self.rereader(), Vec::new());
            let write = |row: usize| {
                if let (None, Ok(units)) = (self.outcomes[row].reject, self.rows.units(row)) {
                    with_units!(units, |text| {
                        examiner.judge(text, Stop::Complete);
                        examiner.write_json(text, &mut data);
                    });
                }
                data.len()
            };
            (piece.map(write).collect::<Vec<_>>(), data)
        })?;
        let mut offsets = Vec::from(0_i64.to_ne_bytes());
        let size = pieces.iter().map(|(_, data)| data.len()).sum();
        let data = PyBytes::new_with(py, size, |all| {
            let mut start = 0;
            for (ends, data) in pieces {
                offsets.extend(ends.iter().flat_map(|end| ((start + end) as i64).to_ne_bytes()));
                all[start..][..data.len()].copy_from_slice(&data);
                start += data.len();
            }
            Ok(())
        })?;
        Ok((PyBytes::new(py, &offsets), data))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.answers.values().try_for_each(|(instance, _)| visit.call(instance))
    }
}
