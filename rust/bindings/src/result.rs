//! The class `Result`. A call works out the verdict and the value; the rest waits to be asked for.

use std::sync::{Arc, OnceLock};

use jsonladder_core::internal::fix::{Fix, Grade, Kinds};
use jsonladder_core::internal::limits::{LIMITS, Limit};
use jsonladder_core::internal::memory::Buffer;
use jsonladder_core::internal::pipeline::{Cause, Pipeline, Report, Stop};
use jsonladder_core::internal::scan::push_utf8;
use jsonladder_core::internal::schema::{Budget, Violations};
use pyo3::exceptions::{PyException, PyTypeError, PyUnicodeDecodeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::errors;
use crate::fix::PyFix;
use crate::hooks;
use crate::input::Input;
use crate::items::{self, Items};
use crate::judge::{Judged, data_of, detached_if_large, json_of, on_tape};
use crate::memory::or_memory_error;
use crate::options::StopName;
use crate::request::Request;
use crate::schema::{PyViolation, beyond_limit};
use crate::units::with_units;

/// The layout of the state that is pickled.
const STATE_VERSION: u32 = 1;

/// A name that Python may have supplied.
type Name = std::borrow::Cow<'static, str>;

/// What it takes to work out the details later.
struct Pending {
    request: Request,
    /// Without it, the text is read again.
    report: Option<Arc<Report>>,
    /// Why the type refused the value, if it did. It is never asked twice.
    objections: Option<Violations>,
}

impl Pending {
    fn report(&self, input: &Input<'_>, stop: Stop) -> PyResult<Arc<Report>> {
        if let Some(report) = &self.report {
            return Ok(report.clone());
        }
        let (units, task) = (input.units()?, self.request.task(stop));
        let read = || with_units!(units, |text| Pipeline::default().report(text, &task));
        let mut report = detached_if_large(input.py(), units.size_in_bytes(), read);
        report.conclude(self.objections.clone());
        Ok(Arc::new(report))
    }

    fn data(&self, text: &Bound<'_, PyAny>, stop: Stop) -> PyResult<Py<PyAny>> {
        let (py, task) = (text.py(), self.request.task(stop));
        match &self.report {
            Some(report) => data_of(py, report.value()),
            None => on_tape(&Input::new(text)?, &task, false, |_, pipeline| {
                data_of(py, pipeline.value())
            }),
        }
    }
}

/// The parts of a result that most callers never look at.
struct Details {
    fixes: Py<PyList>,
    warnings: Py<PyList>,
    violations: Py<PyList>,
    error: Option<Py<PyAny>>,
    feedback: Py<PyString>,
}

impl Details {
    fn work_out(text: &Bound<'_, PyAny>, stop: Stop, pending: &Pending) -> PyResult<Self> {
        or_memory_error(|| {
            let (py, input) = (text.py(), Input::new(text)?);
            let report = pending.report(&input, stop)?;
            let list = |fixes: &[Fix]| {
                PyList::new(py, fixes.iter().map(|&fix| PyFix::new(&report, fix, input.skipped())))
            };
            let violations =
                PyList::new(py, report.violations.listed.iter().cloned().map(PyViolation))?;
            let feedback = with_units!(input.units()?, |text| report.feedback(text));
            Ok(Self {
                fixes: list(&report.fixes)?.unbind(),
                warnings: list(&report.warnings)?.unbind(),
                error: errors::for_report(&input, &report, &violations)?.map(Bound::unbind),
                violations: violations.unbind(),
                feedback: PyString::new(py, &feedback).unbind(),
            })
        })
    }
}

/// What became of one text. It is true only if the value was accepted.
#[pyclass(name = "Result", module = "jsonladder", frozen, generic)]
pub struct ParseResult {
    /// The text that was read.
    #[pyo3(get)]
    text: Py<PyAny>,
    pub stop: Stop,
    grade: Option<Name>,
    cause: Option<Name>,
    data: OnceLock<Py<PyAny>>,
    /// What a type made of the data.
    instance: Option<Py<PyAny>>,
    pending: Option<Pending>,
    details: OnceLock<Details>,
}

impl ParseResult {
    #[inline]
    pub fn new(text: &Bound<'_, PyAny>, stop: Stop, judged: Judged, request: Request) -> Self {
        let (instance, objections) = match judged.answer {
            Some(Ok(instance)) => (Some(instance), None),
            answer => (None, answer.and_then(Result::err)),
        };
        Self {
            text: text.clone().unbind(),
            stop,
            grade: judged.verdict.grade.map(Grade::name).map(Into::into),
            cause: judged.verdict.cause.map(Cause::name).map(Into::into),
            data: judged.data.map_or_else(OnceLock::new, OnceLock::from),
            instance,
            pending: Some(Pending { request, report: None, objections }),
            details: OnceLock::new(),
        }
    }

    /// For one value of `text`. A type that is the request's schema is asked here.
    pub fn of_report(
        text: &Bound<'_, PyAny>,
        request: &Request,
        stop: Stop,
        mut report: Report,
    ) -> PyResult<Self> {
        let py = text.py();
        let judged =
            Judged::concluded(report.verdict, request, || Ok(json_of(py, report.value())))?;
        let mut result = Self::new(text, stop, judged, request.clone_ref(py));
        if let Some(pending) = &mut result.pending {
            report.conclude(pending.objections.take());
            pending.report = Some(Arc::new(report));
        }
        Ok(result)
    }

    /// For bytes that `Input` could not take. Any other failure is raised.
    #[cold]
    pub fn undecodable(text: &Bound<'_, PyAny>, stop: Stop, error: PyErr) -> PyResult<Self> {
        if !error.is_instance_of::<PyUnicodeDecodeError>(text.py()) {
            return Err(error);
        }
        Ok(Self::unread(text, stop, Cause::Encoding, error, "it is not valid Unicode"))
    }

    /// For a text that never reached the pipeline.
    #[cold]
    pub fn unread(
        text: &Bound<'_, PyAny>,
        stop: Stop,
        cause: Cause,
        error: PyErr,
        problem: &str,
    ) -> Self {
        let (py, feedback) = (text.py(), format!("Your reply could not be read: {problem}."));
        let [fixes, warnings, violations] = [(); 3].map(|()| PyList::empty(py).unbind());
        let (feedback, error) = (PyString::new(py, &feedback).unbind(), error.into_value(py));
        Self {
            text: text.clone().unbind(),
            stop,
            grade: None,
            cause: Some(cause.name().into()),
            data: py.None().into(),
            instance: None,
            pending: None,
            details: Details {
                fixes,
                warnings,
                violations,
                error: Some(error.into_any()),
                feedback,
            }
            .into(),
        }
    }

    fn details(&self, py: Python<'_>) -> PyResult<&Details> {
        if let (None, Some(pending)) = (self.details.get(), &self.pending) {
            // Not under the lock, since a validator may look at this result too.
            let details = Details::work_out(self.text.bind(py), self.stop, pending)?;
            let _ = self.details.set(details);
        }
        Ok(self.details.get().expect("a result has its details or the means to get them"))
    }

    /// What to raise for a result that is not `ok`, without the traceback of an earlier time.
    pub fn exception(&self, py: Python<'_>) -> PyErr {
        let error = self.error(py).map(|error| error.unwrap_or_else(|| py.None()));
        let fresh = error
            .and_then(|error| error.into_bound(py).call_method1("with_traceback", (py.None(),)));
        fresh.map_or_else(|failure| failure, PyErr::from_value)
    }
}

#[pymethods]
impl ParseResult {
    /// Whether a value was found and allowed, meets the schema, and came with a complete stop.
    #[getter]
    pub fn ok(&self) -> bool {
        self.cause.is_none()
    }

    fn __bool__(&self) -> bool {
        self.ok()
    }

    /// The accepted value, or for a type its instance. Raises `error` unless `ok`.
    #[getter]
    pub fn value(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match &self.instance {
            _ if !self.ok() => Err(self.exception(py)),
            Some(instance) => Ok(instance.clone_ref(py)),
            None => self.data(py),
        }
    }

    /// The best plain reading, accepted or not; None when there is none.
    #[getter]
    fn data(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        if let (None, Some(pending)) = (self.data.get(), &self.pending) {
            let _ = self.data.set(or_memory_error(|| pending.data(self.text.bind(py), self.stop))?);
        }
        Ok(self.data.get().expect("a result has its data or the means to get it").clone_ref(py))
    }

    /// The worst grade among the fixes; None when the text holds no JSON.
    #[getter]
    fn grade(&self) -> Option<&str> {
        self.grade.as_deref()
    }

    /// Why the value was not accepted, as a short name; None when it was.
    #[getter]
    fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// Why the model stopped; "complete" if nothing else was said.
    #[getter]
    fn stop(&self) -> &'static str {
        self.stop.name()
    }

    /// What reading took, in the order of the text.
    #[getter]
    fn fixes(&self, py: Python<'_>) -> PyResult<Py<PyList>> {
        Ok(self.details(py)?.fixes.clone_ref(py))
    }

    /// What is suspect. Some of these refuse the value.
    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<Py<PyList>> {
        Ok(self.details(py)?.warnings.clone_ref(py))
    }

    /// How `data` breaks the schema.
    #[getter]
    fn violations(&self, py: Python<'_>) -> PyResult<Py<PyList>> {
        Ok(self.details(py)?.violations.clone_ref(py))
    }

    /// The exception that `loads` would raise, or None.
    #[getter]
    fn error(&self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        if self.ok() {
            return Ok(None);
        }
        Ok(self.details(py)?.error.as_ref().map(|error| error.clone_ref(py)))
    }

    /// Text for the model: the cause first, then every violation. Empty when `ok`.
    fn feedback(&self, py: Python<'_>) -> PyResult<Py<PyString>> {
        Ok(self.details(py)?.feedback.clone_ref(py))
    }

    /// A Result for each finished element of the array at `path`, which holds that element alone
    /// to the options and to its part of the schema. Give no path for an array at the root.
    #[pyo3(signature = (*path))]
    fn items(&self, path: &Bound<'_, PyTuple>) -> PyResult<Vec<Self>> {
        or_memory_error(|| {
            let (py, path) = (path.py(), items::path_of(path)?);
            let Some(Pending { request, report, .. }) = &self.pending else {
                let message = "a Result that was unpickled has no schema; parse its text again";
                return self
                    .grade
                    .as_ref()
                    .map_or(Ok(Vec::new()), |_| Err(PyValueError::new_err(message)));
            };
            let mut items = Items::new(request, path)?;
            let (input, mut text) = (Input::new(self.text.bind(py))?, Vec::new());
            // One of several values, or a call, is read again from its own part of the text.
            let own = report.as_ref().map(|report| report.span());
            with_units!(input.units()?, |all| push_utf8(
                &mut text,
                own.map_or(all, |own| &all[own])
            ));
            let (task, paths) = (request.task(self.stop), Vec::from_iter(items.paths()));
            let doubts = report.as_ref().map_or(Kinds::NONE, |report| report.verdict.kinds);
            let size = text.len();
            let read = || Pipeline::default().elements(&mut text, &task, &paths, doubts);
            let elements = detached_if_large(py, size, read);
            if elements.len() > LIMITS.results {
                return Err(beyond_limit(py, &Limit::Results.to_string(), false));
            }
            // A cut leaves the elements before it whole.
            let stop = if self.stop == Stop::Truncated { Stop::Complete } else { self.stop };
            let budget = &mut Budget::default();
            let judge = |element| {
                let (own, request, report) =
                    items.judge(py, (request, &text), (element, stop), budget)?;
                Self::of_report(&own, &request, stop, report)
            };
            elements.into_iter().map(judge).collect::<PyResult<Buffer<_>>>().map(|all| all.0)
        })
    }

    /// The same reading, refused by a rule of yours. `message` is the feedback for the model, and
    /// the text of a ValidationError; an exception in its place is the `error` itself.
    #[pyo3(signature = (message, cause="rule"))]
    fn reject(&self, message: &Bound<'_, PyAny>, cause: &str) -> PyResult<Self> {
        let py = message.py();
        let error = if message.is_instance_of::<PyString>() {
            hooks::get(py, "ValidationError")?.call1((message,))?
        } else if message.is_instance_of::<PyException>() {
            message.clone()
        } else {
            let class = message.get_type().name()?;
            return Err(PyTypeError::new_err(format!("the message must be a str, not {class}")));
        };
        if cause.is_empty() {
            return Err(PyValueError::new_err("the cause must be a short name, not empty"));
        }
        let Details { fixes, warnings, violations, .. } = self.details(py)?;
        let [fixes, warnings, violations] =
            [fixes, warnings, violations].map(|one| one.clone_ref(py));
        let (feedback, error) = (error.str()?.unbind(), Some(error.unbind()));
        Ok(Self {
            text: self.text.clone_ref(py),
            stop: self.stop,
            grade: self.grade.clone(),
            cause: Some(cause.to_owned().into()),
            data: self.data(py)?.into(),
            instance: None,
            pending: self.pending.as_ref().map(|Pending { request, report, .. }| Pending {
                request: request.clone_ref(py),
                report: report.clone(),
                objections: None,
            }),
            details: Details { fixes, warnings, violations, error, feedback }.into(),
        })
    }

    /// `data` as JSON, with each number as it was spelled.
    fn _json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        let pending =
            self.pending.as_ref().ok_or_else(|| PyValueError::new_err("it was stored"))?;
        let (report, mut json) =
            (pending.report(&Input::new(self.text.bind(py))?, self.stop)?, Vec::new());
        report.value().inspect(|value| value.write_json(&mut json));
        crate::objects::string(py, &json)
    }

    /// The result as JSON data, for a log. With `values=False` it holds nothing of the text.
    #[pyo3(signature = (values=true))]
    fn to_dict<'py>(this: &Bound<'py, Self>, values: bool) -> PyResult<Bound<'py, PyAny>> {
        hooks::get(this.py(), "of_result")?.call1((this, values))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let data = py.import("reprlib")?.call_method1("repr", (self.data(py)?,))?;
        let grade = self.grade.as_ref().map_or("None".into(), |grade| format!("'{grade}'"));
        Ok(match &self.cause {
            None => format!("Result(ok=True, grade={grade}, data={data})"),
            Some(cause) => format!("Result(ok=False, cause='{cause}', grade={grade}, data={data})"),
        })
    }

    fn __eq__(&self, other: &Self, py: Python<'_>) -> PyResult<bool> {
        let compared = |result: &Self| {
            let Details { fixes, warnings, violations, .. } = result.details(py)?;
            (result.grade(), result.cause(), result.data(py)?, fixes, warnings, violations)
                .into_pyobject(py)
        };
        compared(self)?.eq(compared(other)?)
    }

    /// Every attribute, as plain values that `_restore` takes.
    fn _state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (details, data, state) = (self.details(py)?, self.data(py)?, PyDict::new(py));
        state.set_item("version", STATE_VERSION)?;
        state.set_item("text", &self.text)?;
        state.set_item("stop", self.stop.name())?;
        state.set_item("grade", self.grade())?;
        state.set_item("cause", self.cause())?;
        state.set_item("data", &data)?;
        state.set_item("value", self.instance.as_ref().unwrap_or(&data))?;
        state.set_item("fixes", &details.fixes)?;
        state.set_item("warnings", &details.warnings)?;
        state.set_item("violations", &details.violations)?;
        state.set_item("error", &details.error)?;
        state.set_item("feedback", &details.feedback)?;
        Ok(state)
    }

    /// Stored pickles name this method.
    #[classmethod]
    fn _restore(_class: &Bound<'_, PyType>, state: &Bound<'_, PyAny>) -> PyResult<Self> {
        if state.get_item("version")?.extract::<u32>()? > STATE_VERSION {
            return Err(PyValueError::new_err("this Result was stored by a newer jsonladder"));
        }
        let list = |name| Ok::<_, PyErr>(state.get_item(name)?.cast_into::<PyList>()?.unbind());
        let name = |name| {
            Ok::<_, PyErr>(state.get_item(name)?.extract::<Option<String>>()?.map(Name::from))
        };
        let details = Details {
            fixes: list("fixes")?,
            warnings: list("warnings")?,
            violations: list("violations")?,
            error: Some(state.get_item("error")?)
                .filter(|error| !error.is_none())
                .map(Bound::unbind),
            feedback: state.get_item("feedback")?.cast_into::<PyString>()?.unbind(),
        };
        Ok(Self {
            text: state.get_item("text")?.unbind(),
            stop: state.get_item("stop")?.extract::<StopName>()?.0,
            grade: name("grade")?,
            cause: name("cause")?,
            data: state.get_item("data")?.unbind().into(),
            instance: Some(state.get_item("value")?.unbind()),
            pending: None,
            details: details.into(),
        })
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyDict>,))> {
        Ok((py.get_type::<Self>().getattr("_restore")?, (self._state(py)?,)))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.text)?;
        visit.call(self.data.get())?;
        visit.call(&self.instance)?;
        self.pending.iter().try_for_each(|pending| pending.request.traverse(&visit))?;
        let Some(details) = self.details.get() else { return Ok(()) };
        [&details.fixes, &details.warnings, &details.violations]
            .into_iter()
            .try_for_each(|list| visit.call(list))?;
        visit.call(&details.error)
    }
}
