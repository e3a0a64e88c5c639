//! What became of each row of a batch. All else is read from the row again when it is asked for.

use std::ops::Range;
use std::sync::Mutex;

use jsonladder_core::internal::batch::table::Tabulator;
use jsonladder_core::internal::batch::{
    Examiner, Explanation, NO_TEXT, Outcome, Reject, RowAddress, Rules, unknown_schema,
};
use jsonladder_core::internal::fix::Span;
use jsonladder_core::internal::pipeline::{Cause, Stop};
use jsonladder_core::internal::remedy::Syntax;
use jsonladder_core::internal::responses::lone_turn;
use jsonladder_core::internal::schema::ColumnType;
use jsonladder_core::internal::tape::Tape;
use jsonladder_core::internal::{scan, strict};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use super::Settings;
use super::arrow::export::Array;
use super::rows::{Intake, Rows};
use super::sheet::{Given, Sheet, changed};
use super::tables::{self, Chunk, Labels, Tabled, ViolationRows};
use super::tally::PyTally;
use super::typing::Typing;
use crate::judge::{Judged, json_of};
use crate::memory::or_memory_error;
use crate::objects;
use crate::parse::parse_text;
use crate::result::ParseResult;
use crate::schema::Answer;
use crate::units::{Units, is_plain_utf8, with_units};

const BREAKS_SCHEMA: Option<Reject> = Some(Reject::Text(Cause::Schema));

/// A cause and its message.
type Problem = (&'static str, String);

#[pyclass(name = "_Verdicts", module = "jsonladder._native", frozen)]
pub struct Verdicts {
    pub(super) sheet: Sheet,
    /// One for each schema. Their options are the same.
    pub(super) settings: Vec<Py<Settings>>,
    pub(super) labels: Option<Labels>,
    /// What a type said of each row that it was given; empty if no schema is a type.
    /// Validators may have state, so it is not asked twice.
    pub(super) answers: Vec<Option<Answer>>,
    /// The typed table, if it was built while the rows were judged and has not been taken.
    ready: Mutex<Option<Vec<Chunk>>>,
}

impl Verdicts {
    /// The number of the row's schema, unless its label is unknown.
    #[inline]
    pub(super) fn schema_of(&self, row: usize) -> Option<usize> {
        let number = self.labels.as_ref().map_or(0, |labels| labels.numbers[row] as usize);
        (number < self.settings.len()).then_some(number)
    }

    #[inline]
    pub(super) fn rules(&self, schema: usize) -> Rules<'_> {
        self.settings[schema].get().rules()
    }

    fn settings_of(&self, row: usize) -> &Settings {
        self.settings[self.schema_of(row).unwrap_or(0)].get()
    }

    #[inline]
    pub(super) fn units(&self, row: usize) -> Result<Units<'_>, Reject> {
        self.schema_of(row).ok_or(Reject::UnknownSchema)?;
        self.sheet.rows.units(row)
    }

    /// Why a row was rejected, where `parse` would not say so.
    pub(super) fn problem(&self, row: usize, reject: Option<Reject>) -> Option<String> {
        match (reject?, &self.labels) {
            (Reject::UnknownSchema, Some(labels)) => {
                let names = labels.names.iter().take(self.settings.len()).flatten();
                let names = Vec::from_iter(names.map(|name| name.clone().into_bytes()));
                Some(unknown_schema(labels.of(row).map(str::as_bytes), &names))
            }
            (Reject::NoText, _) => Some(NO_TEXT.into()),
            _ => self.sheet.stop_problem(row, reject),
        }
    }

    #[inline]
    fn judge<'s>(&'s self, examiner: &mut Examiner<'s>, row: usize) -> Outcome {
        if self.labels.is_some() {
            examiner.follow(self.settings_of(row).rules());
        }
        match self.units(row) {
            Ok(units) => with_units!(units, |text| examiner.judge(text, self.sheet.stop_of(row))),
            Err(reject) => reject.into(),
        }
    }

    pub(super) fn spread<'s, R: Send>(
        &'s self,
        py: Python<'_>,
        pieces: &[Range<usize>],
        work: impl Fn(&mut Examiner<'s>, Range<usize>, &mut dyn Iterator<Item = usize>) -> R + Sync,
    ) -> PyResult<Vec<R>> {
        self.sheet.spread(py, pieces, || Examiner::new(self.rules(0)), work)
    }

    /// Puts its text in the place of each row that is a message of the model's, or its blocks.
    fn unwrap_turns(&mut self) {
        for row in std::mem::take(&mut self.sheet.rows.turns) {
            let (mut tape, json) = (Tape::default(), self.sheet.rows.data(row).unwrap_or_default());
            let schema = self.settings_of(row).rules().task.schema;
            let turn =
                strict::parse(json, &mut tape).ok().and_then(|()| lone_turn(tape.root(), schema));
            // One with calls stays as it is, so that no tool's name is passed over.
            if let Some(turn) = turn.filter(|turn| turn.calls.is_empty()) {
                turn.stop.into_iter().for_each(|stop| self.sheet.take_stop(row, stop));
                self.sheet.rows.replace(row, turn.text.into());
            }
        }
    }

    pub(super) fn answer(&self, row: usize) -> Option<&Answer> {
        self.answers.get(row)?.as_ref()
    }

    /// For a type, also gives the span of each row's value, or an empty one where it was repaired.
    fn judge_on_all_workers(&mut self, py: Python<'_>, has_model: bool) -> PyResult<Vec<Span>> {
        let all_rules = Vec::from_iter((0..self.settings.len()).map(|schema| self.rules(schema)));
        let pieces = self.spread(py, &self.sheet.pieces, |examiner, _, rows| {
            let mut spans = Vec::new();
            let judge = |row| {
                let vouch = |(schema, units): (usize, _)| {
                    with_units!(units, |text| all_rules[schema]
                        .vouch_in_place(text, self.sheet.stop_of(row)))
                };
                let vouched =
                    self.schema_of(row).zip(self.sheet.rows.units(row).ok()).and_then(vouch);
                let (outcome, span) = vouched.unwrap_or_else(|| (self.judge(examiner, row), 0..0));
                spans.extend(has_model.then_some(span));
                (outcome, self.sheet.rows.fingerprint(row))
            };
            (rows.map(judge).collect::<Vec<_>>(), spans)
        })?;
        let (judged, spans): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        self.sheet.settle(judged);
        Ok(spans.concat())
    }

    /// The same, and fills the typed table in that pass.
    fn judge_into_table(&mut self, py: Python<'_>, types: &[ColumnType]) -> PyResult<()> {
        let pieces = self.spread(py, &self.sheet.chunks(), |examiner, span, rows| {
            let mut judged = Vec::with_capacity(span.len());
            let chunk = self.chunk((types, span), (examiner, rows), |tabulator, row| {
                let outcome = match self.units(row) {
                    Ok(units) => {
                        with_units!(units, |text| tabulator.judge(text, self.sheet.stop_of(row)))
                    }
                    Err(reject) => {
                        tabulator.add_rejected(reject.into());
                        reject.into()
                    }
                };
                judged.push((outcome, self.sheet.rows.fingerprint(row)));
                outcome
            });
            (judged, chunk)
        })?;
        let (judged, chunks): (Vec<_>, _) = pieces.into_iter().unzip();
        self.sheet.settle(judged);
        // A row that Python has yet to decode may get another verdict.
        let is_final =
            self.sheet.outcomes.iter().all(|outcome| outcome.reject != Some(Rows::UNDECODED));
        self.ready = Mutex::new(is_final.then_some(chunks));
        Ok(())
    }

    /// Judges the rows that Python has to decode.
    fn judge_undecoded(&mut self, py: Python<'_>) -> PyResult<()> {
        for row in 0..self.sheet.outcomes.len() {
            if self.sheet.outcomes[row].reject == Some(Rows::UNDECODED) {
                py.check_signals()?;
                self.sheet.rows.decode(py, row)?;
                self.sheet.outcomes[row] = self.judge(&mut Examiner::new(self.rules(0)), row);
            }
        }
        Ok(())
    }

    /// Gives its type the last word on each row that has one.
    fn conclude(
        &self,
        py: Python<'_>,
        spans: Vec<Span>,
    ) -> PyResult<(Vec<Outcome>, Vec<Option<Answer>>)> {
        let mut examiner = Examiner::new(self.rules(0));
        // The instances all stay alive, so looking for garbage among them would be wasted.
        let _paused = objects::CollectorPause::new(py);
        let conclude = |(row, span)| {
            py.check_signals()?;
            let (request, mut answer) = (&self.settings_of(row).request, None);
            let outcome = self.sheet.outcomes[row].conclude(|| {
                let Some(_) = request.model() else { return Ok(true) };
                let json =
                    self.json_in_place(py, self.sheet.checked(row)?, span).unwrap_or_else(|| {
                        self.judge(&mut examiner, row);
                        json_of(py, examiner.accepted())
                    });
                PyResult::Ok(answer.insert(request.ask_model(&json)?).is_ok())
            })?;
            Ok((outcome, answer))
        };
        spans.into_iter().enumerate().map(conclude).collect()
    }

    /// A part of a row as `bytes`, unless it is empty or holds a surrogate.
    fn json_in_place<'py>(
        &self,
        py: Python<'py>,
        row: usize,
        span: Span,
    ) -> Option<Bound<'py, PyAny>> {
        let mut encoded = Vec::new();
        let json = match self.units(row).ok()? {
            Units::Utf8(bytes) => bytes.get(span)?,
            units => {
                with_units!(units, |text| scan::push_utf8(&mut encoded, text.get(span)?));
                &encoded
            }
        };
        (!json.is_empty() && is_plain_utf8(json)).then(|| crate::memory::bytes(py, json).into_any())
    }

    /// Why a row was rejected, if it has a text. Its best reading is then in `examiner`.
    pub(super) fn explain<'s>(
        &'s self,
        examiner: &mut Examiner<'s>,
        row: usize,
    ) -> Option<Explanation> {
        let units = self.units(row).ok()?;
        self.judge(examiner, row);
        Some(match self.answer(row) {
            Some(Err(violations)) => Explanation::of_violations(violations.clone()),
            _ => with_units!(units, |text| examiner.explain(text)),
        })
    }

    fn value<'s, 'py>(
        &'s self,
        py: Python<'py>,
        examiner: &mut Examiner<'s>,
        row: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(Ok(instance)) = self.answer(row) {
            return Ok(instance.bind(py).clone());
        }
        let units = self.units(self.sheet.checked(row)?).map_err(|_| changed(row))?;
        let rules = self.settings_of(row).rules();
        if rules.leaves_as_written(self.sheet.outcomes[row])
            && let Some(value) = objects::from_text(py, units)
        {
            return Ok(value);
        }
        examiner.follow(rules.for_valid_rows());
        with_units!(units, |text| examiner.judge(text, Stop::Complete));
        objects::from_tape(py, examiner.accepted().ok_or_else(|| changed(row))?)
    }
}

impl Verdicts {
    /// `None` where Python words the error.
    fn message<'s>(
        &'s self,
        examiner: &mut Examiner<'s>,
        row: usize,
        reject: Reject,
    ) -> Option<String> {
        if let Some(problem) = self.problem(row, Some(reject)) {
            return Some(problem);
        }
        let has_words_of_json = self.settings[0].get().request.options.allow.is_empty();
        if reject == Reject::Text(Cause::Limit)
            || has_words_of_json && Some(reject) != BREAKS_SCHEMA
        {
            return None;
        }
        self.explain(examiner, row).map(|explanation| explanation.message(Syntax::Python))
    }

    /// A chunk whose rows `add` puts into it, giving the verdict of each.
    fn chunk<'s>(
        &'s self,
        (types, span): (&[ColumnType], Range<usize>),
        (examiner, rows): (&mut Examiner<'s>, &mut dyn Iterator<Item = usize>),
        mut add: impl FnMut(&mut Tabulator<'_>, usize) -> Outcome,
    ) -> Chunk {
        let mut tabulator = Tabulator::new(self.rules(0), types, self.sheet.rows.sizes(span).sum());
        let mut messages = Vec::new();
        for row in rows {
            if let Some(schema) = self.labels.as_ref().and(self.schema_of(row)) {
                tabulator.follow(self.rules(schema), schema);
            }
            if let Some(reject) = add(&mut tabulator, row).reject {
                messages.push(self.message(examiner, row, reject));
            }
        }
        Chunk { table: tabulator.finish(), messages }
    }

    /// Reads the accepted rows again, without validating them.
    fn reread(&self, py: Python<'_>, typings: &[Py<Typing>]) -> PyResult<Vec<Chunk>> {
        let (mut converted, types) = (Vec::new(), Typing::column_types(typings));
        if !(typings.is_empty() || self.answers.is_empty()) {
            for row in 0..self.sheet.rows.len() {
                let instance = self.answer(row).and_then(|answer| answer.as_ref().ok());
                let typing = self.schema_of(row).and_then(|schema| typings.get(schema));
                converted.push(
                    instance
                        .zip(typing)
                        .map_or(Ok(None), |(it, typing)| typing.get().convert(it.bind(py)))?,
                );
            }
        }
        self.spread(py, &self.sheet.chunks(), |examiner, span, rows| {
            self.chunk((&types, span), (examiner, rows), |tabulator, row| {
                let (outcome, converted) =
                    (self.sheet.outcomes[row], converted.get(row).and_then(Option::as_ref));
                let converted = converted.map(|json| json.as_deref().map_err(String::as_str));
                match (outcome.reject, self.units(row)) {
                    (None, Ok(units)) => {
                        with_units!(units, |text| tabulator.add_accepted(text, outcome, converted));
                    }
                    _ => tabulator.add_rejected(outcome),
                }
                outcome
            })
        })
    }

    fn violation_table(&self, py: Python<'_>) -> PyResult<Vec<Array>> {
        self.spread(py, &self.sheet.chunks(), |examiner, _, rows| {
            let mut table = ViolationRows::default();
            for row in rows.filter(|&row| self.sheet.outcomes[row].reject == BREAKS_SCHEMA) {
                let Some(explanation) = self.explain(examiner, row) else { continue };
                table.add(row, &explanation.violations, examiner.value());
            }
            table.finish(None)
        })
    }
}

#[pymethods]
impl Verdicts {
    #[new]
    fn new(
        texts: &Bound<'_, PyAny>,
        stops: Option<&Bound<'_, PyAny>>,
        settings: Vec<Py<Settings>>,
        workers: usize,
        typings: Vec<Py<Typing>>,
        labels: Option<Labels>,
    ) -> PyResult<Self> {
        or_memory_error(|| {
            let (py, rows) = (texts.py(), Rows::new(texts, "texts", Intake::Values)?);
            let (wanted, given) = (rows.len(), labels.as_ref().map(|labels| labels.numbers.len()));
            if let Some(given) = given.filter(|&given| given != wanted) {
                return Err(PyValueError::new_err(format!(
                    "there are {wanted} texts but {given} labels"
                )));
            }
            let has_model =
                settings.iter().any(|settings| settings.get().request.model().is_some());
            let (sheet, answers, ready) =
                (Sheet::new(rows, stops, workers)?, Vec::new(), Mutex::default());
            let mut verdicts = Self { sheet, settings, labels, answers, ready };
            verdicts.unwrap_turns();
            let spans = match has_model || typings.is_empty() {
                true => verdicts.judge_on_all_workers(py, has_model)?,
                false => verdicts
                    .judge_into_table(py, &Typing::column_types(&typings))
                    .map(|()| Vec::new())?,
            };
            verdicts.judge_undecoded(py)?;
            if has_model {
                (verdicts.sheet.outcomes, verdicts.answers) = verdicts.conclude(py, spans)?;
            }
            Ok(verdicts)
        })
    }

    fn __len__(&self) -> usize {
        self.sheet.rows.len()
    }

    fn column<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyList>> {
        self.sheet.column(py, name)
    }

    fn row<'py>(&self, py: Python<'py>, row: usize) -> PyResult<Given<'py>> {
        self.sheet.given(py, row)
    }

    /// What `parse` gives for a row, unless it was not read; and a cause and a message in place of its own.
    fn result(
        &self,
        py: Python<'_>,
        row: usize,
    ) -> PyResult<(Option<ParseResult>, Option<Problem>)> {
        or_memory_error(|| {
            let (text, outcome) =
                (self.sheet.rows.object(py, self.sheet.checked(row)?)?, self.sheet.outcomes[row]);
            let problem = outcome.reject.map(Reject::name).zip(self.problem(row, outcome.reject));
            let Some(verdict) = outcome.verdict() else { return Ok((None, problem)) };
            let (mut request, stop) =
                (self.settings_of(row).request.clone_ref(py), self.sheet.stop_of(row));
            request.is_stop_known = self.sheet.given_stop(row).is_some();
            let Some(answer) = self.answer(row) else {
                return Ok((Some(parse_text(&text, request, stop)?), problem));
            };
            let answer =
                answer.as_ref().map(|instance| instance.clone_ref(py)).map_err(Clone::clone);
            let judged = Judged { verdict, data: None, answer: Some(answer) };
            Ok((Some(ParseResult::new(&text, stop, judged, request)), problem))
        })
    }

    fn values<'py>(&self, default: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let mut examiner = Examiner::new(self.rules(0));
        or_memory_error(|| {
            self.sheet.values(default, |row| self.value(default.py(), &mut examiner, row))
        })
    }

    #[pyo3(signature = (groups, counts_rescues, /))]
    fn tally(
        &self,
        py: Python<'_>,
        groups: Option<Vec<u32>>,
        counts_rescues: bool,
    ) -> PyResult<PyTally> {
        or_memory_error(|| {
            self.sheet.tally(
                py,
                groups,
                || Examiner::new(self.rules(0)),
                |examiner, tallies, row, label| {
                    let outcome = self.sheet.outcomes[row];
                    let is_read = outcome.reject == BREAKS_SCHEMA
                        || counts_rescues && outcome.reject.is_some();
                    let explanation = is_read.then(|| self.explain(examiner, row)).flatten();
                    let broken = explanation.as_ref().map(|it| (&it.violations, examiner.value()));
                    tallies.count(
                        (RowAddress { row, ..RowAddress::default() }, label),
                        outcome,
                        broken,
                    );
                    if let (Ok(units), true) = (self.units(row), counts_rescues && is_read) {
                        tallies
                            .all
                            .count_rescues(with_units!(units, |text| examiner.rescues(text)));
                    }
                },
            )
        })
    }

    /// The `typings` must be those that the batch was made with, if it was made with any. `word`
    /// gives the message of a row whose error Python words.
    fn table(&self, typings: Vec<Py<Typing>>, word: &Bound<'_, PyAny>) -> PyResult<Tabled> {
        or_memory_error(|| {
            let ready = typings.first().and_then(|_| self.ready.lock().ok()?.take());
            let chunks = ready.map_or_else(|| self.reread(word.py(), &typings), Ok)?;
            tables::tabled(chunks, &Typing::column_types(&typings), self.labels.as_ref(), word)
        })
    }

    fn violations(&self, py: Python<'_>) -> PyResult<Vec<Array>> {
        or_memory_error(|| self.violation_table(py))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.answers.iter().flatten().flatten().try_for_each(|instance| visit.call(instance))
    }
}
