//! The core's gate, for one call (`guard`) and for those of a reply (`Toolbox.check`).

use jsonladder_core::internal::calls::Call;
use jsonladder_core::internal::fix::{Kind, Kinds};
use jsonladder_core::internal::gate::{Gate, Source};
use jsonladder_core::internal::memory::keep_headroom;
use jsonladder_core::internal::pipeline::{Cause, Pipeline, Stop, Verdict};
use jsonladder_core::internal::schema::{Lowering, Schema};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyByteArray, PyBytes, PyDict, PyList, PyString};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::records::Record;
use super::source::{CallSource, UNREADABLE};
use super::tools::KnownTools;
use crate::input::Input;
use crate::judge::Judged;
use crate::memory::or_memory_error;
use crate::options::StopName;
use crate::parse::parse_text;
use crate::request::Request;
use crate::result::{ParseResult, Place};
use crate::schema::encoded;
use crate::units::{Units, with_units};
use crate::{hooks, objects, schema};

/// The results of so many calls take no memory to speak of.
const FEW_CALLS: usize = 16;

/// Approve a call's arguments only if they are exact JSON, valid, unsuspicious and complete.
///
/// `arguments` is JSON text, or an object that the API has parsed already. `stop` is the stop of
/// the Reply that held the call; None, for a reply that gave none, approves nothing. `allow` may
/// admit grades up to "normalized". The other options are those of `parse`.
#[pyfunction]
#[pyo3(
    signature = (arguments, schema, *, stop, **options),
    text_signature = "(arguments, schema, *, stop, allow='exact', deny=(), coerce=False, thinking=False, latex=False, dialect=None, context=None)"
)]
pub fn guard(
    arguments: &Bound<'_, PyAny>,
    schema: &Bound<'_, PyAny>,
    stop: Option<StopName>,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<ParseResult> {
    or_memory_error(|| {
        let mut request = Request::with_schema(Some(schema))?;
        request.options = Gate::EXACT.options;
        options.map_or(Ok(()), |options| request.set_all("guard", options, &["partial"]))?;
        let gate = without_guesses(Gate { options: request.options, ..Gate::EXACT })?;
        request.set_terms(gate.terms(source_of(arguments)?));
        judge_field(
            arguments,
            origin_of(arguments)?,
            request,
            stop.map_or(Stop::Failed, |stop| stop.0),
        )
    })
}

fn without_guesses(gate: Gate) -> PyResult<Gate> {
    let message = "a guard admits no guess, so allow takes grades and fix kinds up to 'normalized'";
    if gate.allows_guess() { Err(PyValueError::new_err(message)) } else { Ok(gate) }
}

#[inline]
fn is_plain(arguments: &Bound<'_, PyAny>) -> bool {
    arguments.is_exact_instance_of::<PyString>() || arguments.is_exact_instance_of::<PyDict>()
}

/// The arguments that an adapter hands out name their API.
#[inline]
fn origin_of<'py>(arguments: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    if is_plain(arguments) {
        return Ok(None);
    }
    arguments.getattr_opt(intern!(arguments.py(), "origin"))
}

#[inline]
fn source_of(arguments: &Bound<'_, PyAny>) -> PyResult<Source<'static>> {
    if is_plain(arguments) || !arguments.is_instance(UNREADABLE.get(arguments.py())?)? {
        return Ok(Source::Field);
    }
    Ok(if arguments.is_empty()? { Source::Missing } else { Source::Unreadable })
}

/// The verdict on arguments as they are given.
fn judge_field(
    arguments: &Bound<'_, PyAny>,
    dialect: Option<Bound<'_, PyAny>>,
    mut request: Request,
    stop: Stop,
) -> PyResult<ParseResult> {
    /// Reading a longer text twice would cost more than a lowering, which is made only once.
    const SHORT: usize = 4096;
    let py = arguments.py();
    let text = match text_of(arguments) {
        Ok(text) => text,
        Err(error) if error.is_instance(py, &hooks::get(py, "LimitError")?) => {
            let problem = "the arguments are too large, or nested too deeply";
            return Ok(ParseResult::unread(intern!(py, ""), stop, Cause::Limit, error, problem));
        }
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            let wanted = "arguments are text or JSON data, whose keys must be strings";
            return Err(PyTypeError::new_err(format!("{wanted}: {}", error.value(py))));
        }
        Err(error) => return Err(error),
    };
    let is_empty = with_units!(Units::of_str(&text)?, |text| Gate::has_no_arguments(text, stop));
    let text = if is_empty { intern!(py, "{}") } else { &text };
    if let Some(dialect) = dialect
        && with_units!(Units::of_str(text)?, |it| it.len() > SHORT || Lowering::may_matter(it))
    {
        request.assume_dialect(&dialect)?;
    }
    parse_text(text, request, stop)
}

#[inline]
fn text_of<'py>(arguments: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    let py = arguments.py();
    if let Ok(text) = arguments.cast::<PyString>() {
        Ok(text.clone())
    } else if arguments.is_none() {
        Ok(intern!(py, "").clone())
    } else if arguments.is_instance_of::<PyBytes>() || arguments.is_instance_of::<PyByteArray>() {
        // Bytes that are not UTF-8 become lone surrogates, which are never approved.
        PyString::from_encoded_object(arguments, Some(c"utf-8"), Some(c"surrogateescape"))
    } else {
        let mut json = Vec::new();
        schema::to_tape(arguments)?.root().write_json(&mut json);
        objects::string(py, &json)
    }
}

/// The verdict on a call as it stands in `text`.
fn judge_written(
    text: &Bound<'_, PyAny>,
    call: &Call,
    of_raw_values: Option<&Schema>,
    mut request: Request,
    stop: Stop,
) -> PyResult<ParseResult> {
    let input = Input::again(text)?;
    request.limit_digits(text.py(), call.span().len())?;
    let (task, kinds) = (request.task(stop), Kinds::from(Kind::CallMarkup));
    if let Some(json) = call.valid_json()
        && call.kinds().is_empty()
        && request.model().is_none()
        && task.refused(kinds).is_empty()
        && let Some((data, verdict)) =
            objects::accepted(text.py(), input.units()?.part(json.clone()), &task)
        && verdict.kinds.is_empty()
    {
        let verdict = Verdict { grade: Some(kinds.grade()), kinds, ..verdict };
        let judged = Judged { verdict, data: Some(data.unbind()), answer: None };
        let [span, json] = [call.span(), json].map(|span| [span.start as u32, span.end as u32]);
        return Ok(ParseResult::new(text, stop, judged, request).at(Place::Call { span, json }));
    }
    let report = with_units!(input.units()?, |text| {
        Pipeline::report_on(call.reading(text, of_raw_values), text, &task)
    });
    ParseResult::of_report(text, &request, stop, report)
}

/// A caller that runs the tools itself looks them up by this name.
#[cold]
fn renamed<'py>(call: &Bound<'py, PyAny>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    let changes = [("name", name)].into_py_dict(call.py())?;
    call.py().import("dataclasses")?.call_method("replace", (call,), Some(&changes))
}

/// The tools of a Toolbox, with its options.
#[pyclass(name = "_Gate", module = "jsonladder._native", frozen)]
pub struct PyGate {
    pub gate: Gate,
    pub tools: Py<KnownTools>,
    context: Option<Py<PyAny>>,
}

#[pymethods]
impl PyGate {
    /// The options are those of `parse`. Without `coerce`, the lossless conversions are made. No
    /// tool runs on an answer, so with `for_answer` a guess may be allowed.
    #[new]
    #[pyo3(signature = (tools, *, independent=false, for_answer=false, **options))]
    fn new(
        tools: Py<KnownTools>,
        independent: bool,
        for_answer: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let request = Request::new("Toolbox", None, options)?;
        let (core, context) = (request.options, request.context);
        let converts = options.map_or(Ok(true), |it| it.contains("coerce").map(|has| !has))?;
        let gate = Gate { options: core, converts, are_independent: independent };
        Ok(Self { gate: if for_answer { gate } else { without_guesses(gate)? }, tools, context })
    }

    /// The name of the tool that a call means, or None.
    fn resolve(
        &self,
        name: &Bound<'_, PyString>,
        namespace: Option<&Bound<'_, PyString>>,
    ) -> PyResult<Option<&str>> {
        let tools = &self.tools.get().core;
        let namespace = namespace.map(encoded).transpose()?.unwrap_or_default();
        let found = self.gate.tool_for(tools, &encoded(name)?, &namespace);
        Ok(found.map(|(index, _)| &*tools[index].name))
    }

    /// A CheckedCall for each call of a Reply.
    fn check<'py>(&self, reply: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        static CHECKED: PyOnceLock<Record<2>> = PyOnceLock::new();
        let py = reply.py();
        let record =
            CHECKED.get_or_try_init(py, || Record::new(py, "CheckedCall", ["call", "result"]))?;
        let (Some(calls), Some(stop)) = (
            reply.getattr_opt(intern!(py, "tool_calls"))?,
            reply.getattr_opt(intern!(py, "stop"))?,
        ) else {
            return Err(PyTypeError::new_err(format!(
                "a Toolbox takes a Reply, not {}; \
                get one from read_reply, or from an adapter's read or Accumulator",
                reply.get_type().name()?
            )));
        };
        let stop = stop.extract::<Option<StopName>>()?.map_or(Stop::Failed, |stop| stop.0);
        let dialect = reply.getattr_opt(intern!(py, "_origin"))?.filter(|it| !it.is_none());
        let known = self.tools.get();
        let (mut turn, checked) = (self.gate.turn(&known.core), PyList::empty(py));
        or_memory_error(|| {
            for call in calls.try_iter()? {
                let call = call?;
                if checked.len() > FEW_CALLS {
                    keep_headroom();
                }
                let arguments = call.getattr(intern!(py, "arguments"))?;
                let name = encoded(call.getattr(intern!(py, "name"))?.cast()?)?;
                let namespace = call.getattr(intern!(py, "namespace"))?;
                let namespace = namespace.cast().ok().map(encoded).transpose()?.unwrap_or_default();
                let source = call.getattr_opt(intern!(py, "source"))?;
                let source = source.as_ref().and_then(|it| it.cast::<CallSource>().ok());
                let written =
                    source.map(|it| it.get().unless_edited(&arguments)).transpose()?.flatten();
                let source =
                    written.map_or_else(|| source_of(&arguments), |it| Ok(Source::Text(it.1)))?;

                let (index, terms) = turn.admit(&name, &namespace, source);
                let call = match known.core.resolve(&name) {
                    Some((name, _)) if terms.guard.fix == Some(Kind::NameVariant) => {
                        renamed(&call, name)?
                    }
                    _ => call,
                };
                let mut request = Request::DEFAULT;
                request.schema = index.map(|index| known.schemas[index].clone_ref(py));
                request.context = self.context.as_ref().map(|context| context.clone_ref(py));
                let dialect =
                    dialect.clone().map_or_else(|| origin_of(&arguments), |it| Ok(Some(it)))?;
                request.set_terms(terms);
                let result = match written {
                    Some((text, call)) => {
                        let schema = index.map(|index| &*known.core[index].of_raw_values);
                        dialect.iter().try_for_each(|dialect| request.assume_dialect(dialect))?;
                        judge_written(text.bind(py), call, schema, request, stop)?
                    }
                    None => judge_field(&arguments, dialect, request, stop)?,
                };
                turn.record(result.ok(), source);
                checked.append(record.make(py, [call, Bound::new(py, result)?.into_any()])?)?;
            }
            Ok(checked)
        })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.tools)?;
        visit.call(&self.context)
    }
}
