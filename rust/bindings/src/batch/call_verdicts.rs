//! What became of the calls of each row. All else is read from the row again when it is asked for.

use std::ops::Range;

use jsonladder_core::internal::batch::calls::{
    Ask, CallRules, Checked, Detail, Inspection, Inspector, Kit, LastTools,
};
use jsonladder_core::internal::batch::columns::{Builder, Texts};
use jsonladder_core::internal::batch::table::Table;
use jsonladder_core::internal::batch::{NO_TEXT, Outcome, Reject, RowAddress};
use jsonladder_core::internal::path::printable;
use jsonladder_core::internal::remedy::Syntax;
use jsonladder_core::internal::schema::Violations;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyList};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::arrow::export::{self, Array};
use super::call_settings::CallSettings;
use super::rows::{Intake, Rows};
use super::sheet::{Given, Sheet, changed};
use super::tables::{self, Chunk, Tabled, ViolationRows};
use super::tally::PyTally;
use super::typing::Typing;
use crate::memory::or_memory_error;
use crate::objects;
use crate::request::Request;
use crate::result::ParseResult;
use crate::schema::Answer;
use crate::units::with_units;

/// A row's calls as data; why it was rejected and what to tell the model; and a Result for each call.
type Details<'py> = (Bound<'py, PyAny>, String, String, Vec<ParseResult>);

#[pyclass(name = "_CallVerdicts", module = "jsonladder._native", frozen)]
pub struct CallVerdicts {
    sheet: Sheet,
    settings: Py<CallSettings>,
    /// Each row's own definitions, if rows have any.
    definitions: Option<Rows>,
    /// The number of each row's gate; empty if there is only one.
    gates: Vec<u32>,
    /// What types said of each row's calls; empty if no tool is one. They are not asked twice.
    answers: Vec<Vec<Answer>>,
}

/// One thread's means to judge rows.
struct Desk<'d> {
    inspector: Inspector<'d>,
    kits: &'d [Kit<'d>],
    last_tools: LastTools,
}

impl<'d> Desk<'d> {
    fn new(rules: CallRules<'d>, kits: &'d [Kit<'d>], detail: Detail) -> Self {
        Self { inspector: Inspector::new(rules, detail), kits, last_tools: LastTools::default() }
    }
}

impl CallVerdicts {
    fn gate_of(&self, row: usize) -> usize {
        self.gates.get(row).map_or(0, |&gate| gate as usize)
    }

    fn judge(&self, desk: &mut Desk<'_>, row: usize, ask: Ask<'_>) -> Outcome {
        let (Desk { inspector, kits, last_tools }, Sheet { rows, .. }) = (desk, &self.sheet);
        let (mut kit, stop) = (kits[self.gate_of(row)], self.sheet.stop_of(row));
        if let Some(own) = self.definitions.as_ref().and_then(|all| all.utf8(row)) {
            match last_tools.of(&self.settings.get().catalog, &own) {
                Ok(tools) => kit.tools = tools,
                Err(problem) => return inspector.refuse(Reject::BadTools, problem),
            }
        }
        match (rows.data(row), rows.units(row)) {
            (Some(json), _) => inspector.json(json, stop, kit, ask),
            (_, Ok(units)) => with_units!(units, |text| inspector.text(text, stop, kit, ask)),
            (_, Err(Reject::NoText)) => inspector.refuse(Reject::NoText, NO_TEXT),
            (_, Err(reject)) => inspector.refuse(reject, "The reply is not valid Unicode"),
        }
    }

    /// Judges a row again, with the answers that types have given.
    fn reread<'d>(&self, desk: &'d mut Desk<'_>, row: usize) -> &'d mut Inspection {
        let mut answers = self.answers.get(row).into_iter().flatten();
        let reject = self
            .judge(desk, row, &mut |_, _| match answers.next() {
                Some(Err(violations)) => Err(violations.clone()),
                _ => Ok(()),
            })
            .reject;
        let inspection = &mut desk.inspector.row;
        inspection.problem = self.sheet.stop_problem(row, reject).or(inspection.problem.take());
        inspection
    }

    fn spread<R: Send>(
        &self,
        py: Python<'_>,
        (pieces, detail): (&[Range<usize>], Detail),
        work: impl Fn(&mut Desk<'_>, &mut dyn Iterator<Item = usize>) -> R + Sync,
    ) -> PyResult<Vec<R>> {
        self.settings.get().with_rules(|rules, kits| {
            self.sheet.spread(
                py,
                pieces,
                || Desk::new(rules, kits, detail),
                |desk, _, rows| work(desk, rows),
            )
        })
    }

    /// Judges on the calling thread the rows that need the interpreter: for a type, or to be decoded.
    fn judge_attached(&mut self, py: Python<'_>, has_model: bool) -> PyResult<()> {
        let settings = self.settings.clone_ref(py);
        let _paused = objects::CollectorPause::new(py);
        settings.get().with_rules(|rules, kits| {
            let mut desk = Desk::new(rules, kits, Detail::Verdict);
            for row in 0..self.sheet.rows.len() {
                if self.sheet.outcomes[row].reject == Some(Rows::UNDECODED) {
                    self.sheet.rows.decode(py, row)?;
                } else if !has_model {
                    continue;
                }
                py.check_signals()?;
                let (mut answers, mut failure) = (Vec::new(), Ok(()));
                self.sheet.outcomes[row] = self.judge(&mut desk, row, &mut |tool, json| {
                    let answer = settings.get().ask_model(py, (self.gate_of(row), tool), json);
                    let answer = answer
                        .map_err(|error| failure = Err(error))
                        .unwrap_or(Err(Violations::default()));
                    let said = answer.as_ref().map(drop).map_err(Violations::clone);
                    answers.push(answer);
                    said
                });
                failure?;
                self.answers.extend(has_model.then_some(answers));
            }
            Ok(())
        })
    }

    /// A dict for each call. That of a type has its instance as the arguments.
    fn value<'py>(
        &self,
        py: Python<'py>,
        desk: &mut Desk<'_>,
        row: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let types = desk.kits[self.gate_of(row)].types;
        let mut instances = self.answers.get(row).into_iter().flatten().flatten();
        let calls = self.reread(desk, self.sheet.checked(row)?).calls.iter().map(|call| {
            let is_typed =
                call.tool.is_some_and(|tool| types.get(tool).is_some_and(Option::is_some));
            let arguments =
                match (is_typed && call.outcome.reject.is_none()).then(|| instances.next()) {
                    Some(instance) => instance.ok_or_else(|| changed(row))?.bind(py).clone(),
                    None if call.arguments.is_empty() => py.None().into_bound(py),
                    None => objects::from_json(py, &call.arguments)?,
                };
            let name = objects::string(py, &call.name)?.into_any();
            [(intern!(py, "name"), name), (intern!(py, "arguments"), arguments)].into_py_dict(py)
        });
        Ok(PyList::new(py, calls.collect::<PyResult<Vec<_>>>()?)?.into_any())
    }
}

fn text_of(name: &[u8]) -> String {
    str::from_utf8(name).map_or_else(|_| printable(name), Into::into)
}

#[pymethods]
impl CallVerdicts {
    #[new]
    fn new(
        replies: &Bound<'_, PyAny>,
        stops: Option<&Bound<'_, PyAny>>,
        settings: Py<CallSettings>,
        workers: usize,
        definitions: Option<&Bound<'_, PyAny>>,
        gates: Vec<u32>,
    ) -> PyResult<Self> {
        or_memory_error(|| {
            let (py, rows) = (replies.py(), Rows::new(replies, "replies", Intake::Logs)?);
            let own = |all| {
                Rows::new(all, "tools", Intake::Logs)?.one_for_each(rows.len(), "lists of tools")
            };
            let (definitions, has_model) =
                (definitions.map(own).transpose()?, settings.get().has_model());
            let sheet = Sheet::new(rows, stops, workers)?;
            let mut verdicts = Self { sheet, settings, definitions, gates, answers: Vec::new() };
            let rows = &verdicts.sheet.rows;
            let judged =
                verdicts.spread(py, (&verdicts.sheet.pieces, Detail::Verdict), |desk, piece| {
                    let judge = |row| match has_model {
                        true => (
                            rows.units(row).err().unwrap_or(Reject::NoText).into(),
                            rows.fingerprint(row),
                        ),
                        false => {
                            (verdicts.judge(desk, row, &mut |_, _| Ok(())), rows.fingerprint(row))
                        }
                    };
                    piece.map(judge).collect()
                })?;
            verdicts.sheet.settle(judged);
            verdicts.judge_attached(py, has_model).map(|()| verdicts)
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

    /// The row's grade and cause, and the details.
    fn details<'py>(
        &self,
        py: Python<'py>,
        row: usize,
    ) -> PyResult<([Option<&'static str>; 2], Details<'py>)> {
        or_memory_error(|| {
            self.settings.get().with_rules(|rules, kits| {
                let mut desk = Desk::new(rules, kits, Detail::Report);
                let (value, inspection) =
                    (self.value(py, &mut desk, row)?, &mut desk.inspector.row);
                let (message, feedback) =
                    (inspection.message(Syntax::Python), inspection.feedback());
                let Outcome { grade, reject, .. } = inspection.outcome;
                let result = |Checked { report, text, .. }| {
                    let text = objects::string(py, &text)?;
                    let stop = self.sheet.stop_of(row);
                    ParseResult::of_report(
                        &text,
                        &Request::DEFAULT,
                        stop,
                        report.ok_or_else(|| changed(row))?,
                    )
                };
                let results = inspection.calls.drain(..).map(result).collect::<PyResult<_>>()?;
                Ok((
                    [grade.map(|it| it.name()), reject.map(Reject::name)],
                    (value, message, feedback, results),
                ))
            })
        })
    }

    fn values<'py>(&self, default: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        or_memory_error(|| {
            self.settings.get().with_rules(|rules, kits| {
                let mut desk = Desk::new(rules, kits, Detail::Words);
                self.sheet.values(default, |row| self.value(default.py(), &mut desk, row))
            })
        })
    }

    #[pyo3(signature = (groups, _counts_rescues, /))]
    fn tally(
        &self,
        py: Python<'_>,
        groups: Option<Vec<u32>>,
        _counts_rescues: bool,
    ) -> PyResult<PyTally> {
        or_memory_error(|| {
            self.settings.get().with_rules(|rules, kits| {
                self.sheet.tally(
                    py,
                    groups,
                    || Desk::new(rules, kits, Detail::Words),
                    |desk, tallies, row, label| {
                        self.reread(desk, row)
                            .count(tallies, (RowAddress { row, ..RowAddress::default() }, label));
                    },
                )
            })
        })
    }

    /// As that of `_Verdicts`, whose `word` it has no need of.
    fn table(&self, typings: Vec<Py<Typing>>, word: &Bound<'_, PyAny>) -> PyResult<Tabled> {
        or_memory_error(|| {
            let types = Typing::column_types(&typings);
            let chunks =
                self.spread(word.py(), (&self.sheet.chunks(), Detail::Words), |desk, rows| {
                    let (mut table, mut messages) = (Table::default(), Vec::new());
                    let mut builder = types.first().map(Builder::new);
                    for row in rows {
                        let (inspection, start) = (self.reread(desk, row), table.json.bytes.len());
                        let mut outcome = inspection.outcome;
                        if outcome.reject.is_some() {
                            messages.push(Some(inspection.message(Syntax::Python)));
                            table.json.push(None);
                        } else {
                            inspection.write_value(&mut table.json.bytes);
                            table.json.end_cell();
                            if let Some(Err(problem)) =
                                builder.as_mut().map(|it| it.push_json(&table.json.bytes[start..]))
                            {
                                outcome.reject = Some(Reject::DoesNotFit);
                                table.misfits.push((table.outcomes.len(), problem));
                            }
                        }
                        builder
                            .iter_mut()
                            .filter(|_| outcome.reject.is_some())
                            .for_each(Builder::push_null);
                        table.outcomes.push(outcome);
                    }
                    table.values.extend(builder.map(Builder::finish));
                    Chunk { table, messages }
                })?;
            tables::tabled(chunks, &types, None, word)
        })
    }

    fn violations(&self, py: Python<'_>) -> PyResult<Vec<Array>> {
        or_memory_error(|| {
            self.spread(py, (&self.sheet.chunks(), Detail::Words), |desk, rows| {
                let (mut table, mut names) = (ViolationRows::default(), Texts::default());
                for row in rows.filter(|&row| self.sheet.outcomes[row].reject.is_some()) {
                    for Checked { name, explanation, report, .. } in &self.reread(desk, row).calls {
                        let Some((explanation, report)) = explanation.as_ref().zip(report.as_ref())
                        else {
                            continue;
                        };
                        table.add(row, &explanation.violations, report.value());
                        explanation
                            .violations
                            .listed
                            .iter()
                            .for_each(|_| names.push(Some(&text_of(name))));
                    }
                }
                table.finish(Some(names))
            })
        })
    }

    /// Record batches with a row for each call.
    fn calls(&self, py: Python<'_>) -> PyResult<Vec<Array>> {
        or_memory_error(|| {
            self.spread(py, (&self.sheet.chunks(), Detail::Words), |desk, rows| {
                let ([mut numbers, mut turns], mut outcomes): ([Vec<i64>; 2], Vec<_>) =
                    Default::default();
                let [mut ids, mut names, mut messages, mut arguments]: [Texts; 4] =
                    Default::default();
                for row in rows {
                    for call in &self.reread(desk, row).calls {
                        numbers.push(row as i64);
                        turns.push(call.turn as i64);
                        ids.push(call.id.as_deref().map(text_of).as_deref());
                        names.push(Some(&text_of(&call.name)));
                        messages.push(call.message(Syntax::Python).as_deref());
                        arguments
                            .push(str::from_utf8(&call.arguments).ok().filter(|it| !it.is_empty()));
                        outcomes.push(call.outcome);
                    }
                }
                let mut columns = vec![
                    ("row", export::integers(numbers)),
                    ("turn", export::integers(turns)),
                    ("id", export::large_strings(ids)),
                    ("name", export::large_strings(names)),
                ];
                columns.extend(tables::verdict_columns(&outcomes, messages));
                columns.push(("arguments", export::large_strings(arguments)));
                columns.push(("warnings", export::warnings(&outcomes)));
                export::record_batch(columns)
            })
        })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.settings)?;
        self.answers.iter().flatten().flatten().try_for_each(|instance| visit.call(instance))
    }
}
