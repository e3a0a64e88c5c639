//! The class `Result`. A call works out the verdict and the data; the rest waits to be asked for.

use std::sync::{Arc, OnceLock};

use jsonladder_core::fix::Fix;
use jsonladder_core::pipeline::{Pipeline, Report, Stop};
use jsonladder_core::schema::Violations;
use pyo3::exceptions::{PyException, PyTypeError, PyValueError};
use pyo3::prelude::*;

use pyo3::types::{PyDict, PyList, PyString, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::errors;
use crate::fix::PyFix;
use crate::input::Input;
use crate::model;
use crate::options::{Request, StopName};
use crate::schema::PyViolation;
use crate::units::with_units;

/// The layout of the state that is pickled.
const STATE_VERSION: u32 = 1;

/// A name that Python may have supplied.
pub type Name = std::borrow::Cow<'static, str>;

/// What it takes to work out the details later.
pub struct Pending {
    pub request: Request,
    /// Without it, the text is read again.
    pub report: Option<Arc<Report>>,
    /// What Pydantic found, if it has been asked.
    pub model_violations: Option<Violations>,
}

/// The parts of a result that most callers never look at.
pub struct Details {
    fixes: Py<PyList>,
    warnings: Py<PyList>,
    violations: Py<PyList>,
    pub error: Option<Py<PyAny>>,
    feedback: Py<PyString>,
}

impl Details {
    /// For a text that gave no reading.
    pub fn of_error(error: Bound<'_, PyAny>, problem: &str) -> Self {
        let (py, feedback) = (error.py(), format!("Your reply could not be read: {problem}."));
        let [fixes, warnings, violations] = [(); 3].map(|()| PyList::empty(py).unbind());
        let feedback = PyString::new(py, &feedback).unbind();
        Self { fixes, warnings, violations, error: Some(error.unbind()), feedback }
    }

    fn work_out(text: &Bound<'_, PyAny>, stop: Stop, pending: &Pending) -> PyResult<Self> {
        let (py, input) = (text.py(), Input::new(text)?);
        let report = match &pending.report {
            Some(report) => report.clone(),
            None => {
                let task = pending.request.task(stop);
                let mut report =
                    with_units!(input.units()?, |text| Pipeline::default().report(text, &task));
                match &pending.model_violations {
                    Some(violations) => report.add_violations(violations.clone()),
                    None => _ = model::validate_report(py, &pending.request, &mut report)?,
                }
                Arc::new(report)
            }
        };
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
    }
}

/// What became of one text. It is true only if the value was accepted.
#[pyclass(name = "Result", module = "jsonladder", frozen, generic)]
pub struct ParseResult {
    /// The text that was read.
    #[pyo3(get)]
    pub text: Py<PyAny>,
    pub stop: Stop,
    pub grade: Option<Name>,
    pub cause: Option<Name>,
    /// The best plain reading, accepted or not; None when there is none.
    #[pyo3(get)]
    pub data: Py<PyAny>,
    /// The instance of a Pydantic type.
    pub instance: Option<Py<PyAny>>,
    pub pending: Option<Pending>,
    pub details: OnceLock<Details>,
}

impl ParseResult {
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

    /// The accepted value, or for a Pydantic type its instance. Raises `error` unless `ok`.
    #[getter]
    pub fn value(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        if self.ok() {
            return Ok(self.instance.as_ref().unwrap_or(&self.data).clone_ref(py));
        }
        Err(self.exception(py))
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

    /// What is accepted but suspect.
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

    /// The same reading, refused by a rule of yours. `message` is the feedback for the model, and
    /// the text of a ValidationError; an exception in its place is the `error` itself.
    #[pyo3(signature = (message, cause="rule"))]
    fn reject(&self, message: &Bound<'_, PyAny>, cause: &str) -> PyResult<Self> {
        let py = message.py();
        let error = if message.is_instance_of::<PyString>() {
            errors::class(py, "ValidationError")?.call1((message,))?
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
            data: self.data.clone_ref(py),
            instance: None,
            pending: None,
            details: Details { fixes, warnings, violations, error, feedback }.into(),
        })
    }

    /// The result as JSON data, for a log. With `values=False` it holds nothing of the text.
    #[pyo3(signature = (values=true))]
    fn to_dict<'py>(this: &Bound<'py, Self>, values: bool) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("jsonladder._reading.records")?.call_method1("of_result", (this, values))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let data = py.import("reprlib")?.call_method1("repr", (&self.data,))?;
        let grade = self.grade.as_ref().map_or("None".into(), |grade| format!("'{grade}'"));
        Ok(match &self.cause {
            None => format!("Result(ok=True, grade={grade}, data={data})"),
            Some(cause) => format!("Result(ok=False, cause='{cause}', grade={grade}, data={data})"),
        })
    }

    fn __eq__(&self, other: &Self, py: Python<'_>) -> PyResult<bool> {
        let compared = |result: &Self| {
            let Details { fixes, warnings, violations, .. } = result.details(py)?;
            (result.grade(), result.cause(), &result.data, fixes, warnings, violations)
                .into_pyobject(py)
        };
        compared(self)?.eq(compared(other)?)
    }

    /// Every attribute, as plain values that `_restore` takes.
    fn _state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (details, state) = (self.details(py)?, PyDict::new(py));
        state.set_item("version", STATE_VERSION)?;
        state.set_item("text", &self.text)?;
        state.set_item("stop", self.stop.name())?;
        state.set_item("grade", self.grade())?;
        state.set_item("cause", self.cause())?;
        state.set_item("data", &self.data)?;
        state.set_item("value", self.instance.as_ref().unwrap_or(&self.data))?;
        state.set_item("fixes", &details.fixes)?;
        state.set_item("warnings", &details.warnings)?;
        state.set_item("violations", &details.violations)?;
        state.set_item("error", &details.error)?;
        state.set_item("feedback", &details.feedback)?;
        Ok(state)
    }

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
        let result = Self {
            text: state.get_item("text")?.unbind(),
            stop: state.get_item("stop")?.extract::<StopName>()?.0,
            grade: name("grade")?,
            cause: name("cause")?,
            data: state.get_item("data")?.unbind(),
            instance: Some(state.get_item("value")?.unbind()),
            pending: None,
            details: OnceLock::new(),
        };
        let _ = result.details.set(details);
        Ok(result)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyDict>,))> {
        Ok((py.get_type::<Self>().getattr("_restore")?, (self._state(py)?,)))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.text)?;
        visit.call(&self.data)?;
        visit.call(&self.instance)?;
        visit.call(self.pending.as_ref().and_then(|pending| pending.request.schema.as_ref()))?;
        let Some(details) = self.details.get() else { return Ok(()) };
        [&details.fixes, &details.warnings, &details.violations]
            .into_iter()
            .try_for_each(|list| visit.call(list))?;
        visit.call(&details.error)
    }
}
