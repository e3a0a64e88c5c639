//! The class `Result`. A call works out the verdict and the value; the rest waits to be asked for.

use std::sync::{Arc, OnceLock};

use jsonladder_core::internal::calls::Call;
use jsonladder_core::internal::fix::{Fix, Grade, Kind, Kinds};
use jsonladder_core::internal::limits::{LIMITS, Limit};
use jsonladder_core::internal::memory::Buffer;
use jsonladder_core::internal::pipeline::{Cause, Pipeline, Report, Stop};
use jsonladder_core::internal::scan::push_utf8;
use jsonladder_core::internal::schema::{Budget, Violations};
use pyo3::exceptions::{PyException, PyTypeError, PyUnicodeDecodeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::document::Document;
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
    kinds: Kinds,
    place: Place,
    /// How the value breaks the schema, if that is known. A type is never asked twice.
    objections: Option<Box<Violations>>,
}

/// Which value of its text a result is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Whole,
    /// The row of JSON Lines that starts here.
    Row(u32),
    /// The call between these offsets, whose arguments are the JSON between those.
    Call {
        span: [u32; 2],
        json: [u32; 2],
    },
    /// The one that the report is about, which was given.
    Reported,
}

/// The parts of a result that most callers never look at. Each is made when it is first asked for.
#[derive(Default)]
struct Details {
    /// Without it, the text is read again.
    report: OnceLock<Arc<Report>>,
    document: OnceLock<Arc<Document>>,
    data: OnceLock<Py<PyAny>>,
    fixes: OnceLock<Py<PyList>>,
    warnings: OnceLock<Py<PyList>>,
    violations: OnceLock<Py<PyList>>,
    error: OnceLock<Py<PyAny>>,
    feedback: OnceLock<Py<PyString>>,
}

impl Details {
    fn known(
        [fixes, warnings, violations]: [Py<PyList>; 3],
        error: Py<PyAny>,
        feedback: Py<PyString>,
    ) -> OnceLock<Box<Self>> {
        let [fixes, warnings, violations] = [fixes, warnings, violations].map(OnceLock::from);
        let (error, feedback) = (error.into(), feedback.into());
        Box::new(Self { fixes, warnings, violations, error, feedback, ..Self::default() }).into()
    }
}

/// What `cell` holds, or else what `make` gives. That runs under no lock, since a validator may
/// look at the same result.
fn kept_in<T>(cell: &OnceLock<T>, make: impl FnOnce() -> PyResult<T>) -> PyResult<&T> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let made = or_memory_error(make)?;
    Ok(cell.get_or_init(|| made))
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
    /// Unless it is among the details.
    data: Option<Py<PyAny>>,
    /// What a type made of the data.
    instance: Option<Py<PyAny>>,
    pending: Option<Pending>,
    details: OnceLock<Box<Details>>,
}

impl ParseResult {
    #[inline(always)]
    pub fn new(text: &Bound<'_, PyAny>, stop: Stop, judged: Judged, request: Request) -> Self {
        let (instance, objections) = match judged.answer {
            Some(Ok(instance)) => (Some(instance), None),
            answer => (None, answer.and_then(Result::err).map(Box::new)),
        };
        Self {
            text: text.clone().unbind(),
            stop,
            grade: judged.verdict.grade.map(Grade::name).map(Into::into),
            cause: judged.verdict.cause.map(Cause::name).map(Into::into),
            data: judged.data,
            instance,
            pending: Some(Pending {
                request,
                kinds: judged.verdict.kinds,
                place: Place::Whole,
                objections,
            }),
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
        let result = Self::new(text, stop, judged, request.clone_ref(py)).at(Place::Reported);
        report.conclude(result.objections().cloned());
        let _ = result.details().report.set(Arc::new(report));
        Ok(result)
    }

    /// Makes it the result for one value of several.
    #[inline(always)]
    pub fn at(mut self, place: Place) -> Self {
        self.pending.iter_mut().for_each(|pending| pending.place = place);
        self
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
        let lists = [(); 3].map(|()| PyList::empty(py).unbind());
        let (feedback, error) = (PyString::new(py, &feedback).unbind(), error.into_value(py));
        Self {
            text: text.clone().unbind(),
            stop,
            grade: None,
            cause: Some(cause.name().into()),
            data: Some(py.None()),
            instance: None,
            pending: None,
            details: Details::known(lists, error.into_any(), feedback),
        }
    }

    /// Makes it one of the results that share `document`.
    pub fn within(self, document: &Arc<Document>) -> Self {
        let _ = self.details().document.set(document.clone());
        self
    }

    fn document(&self) -> &Document {
        self.details().document.get_or_init(Arc::default)
    }

    fn details(&self) -> &Details {
        self.details.get_or_init(Box::default)
    }

    fn pending(&self) -> &Pending {
        self.pending.as_ref().expect("a result has its details or the means to get them")
    }

    fn objections(&self) -> Option<&Violations> {
        self.pending.as_ref()?.objections.as_deref()
    }

    fn report(&self, py: Python<'_>) -> PyResult<&Arc<Report>> {
        kept_in(&self.details().report, || {
            let (input, pending) = (Input::again(self.text.bind(py))?, self.pending());
            let (units, task) = (input.units()?, pending.request.task(self.stop));
            let mut report = with_units!(units, |text| match pending.place {
                Place::Row(start) => Pipeline::report_row(text, start as usize, &task),
                Place::Call { span, json } => {
                    let [span, json] = [span, json].map(|[start, end]| start as _..end as _);
                    Pipeline::report_on(
                        Call::of_valid_json(span, json).reading(text, None),
                        text,
                        &task,
                    )
                }
                _ => detached_if_large(py, size_of_val(text), || {
                    Pipeline::default().report(text, &task)
                }),
            });
            report.conclude(self.objections().cloned());
            Ok(Arc::new(report))
        })
    }

    /// The fixes or the warnings, which are of these `kinds`.
    fn list_of(
        &self,
        py: Python<'_>,
        kinds: Kinds,
        pick: impl Fn(&Report) -> &[Fix],
    ) -> PyResult<Py<PyList>> {
        if !self.pending().kinds.meets(kinds) {
            return Ok(PyList::empty(py).unbind());
        }
        let (report, skipped) = (self.report(py)?, Input::again(self.text.bind(py))?.skipped());
        let fixes = pick(report).iter().map(|&fix| PyFix::new(report, fix, skipped));
        PyList::new(py, fixes).map(Bound::unbind)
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
        if let Some(data) = &self.data {
            return Ok(data.clone_ref(py));
        }
        let read = || match self.pending().place {
            Place::Row(_) | Place::Call { .. } | Place::Reported => {
                data_of(py, self.report(py)?.value())
            }
            Place::Whole => {
                let (input, task) =
                    (Input::new(self.text.bind(py))?, self.pending().request.task(self.stop));
                on_tape(&input, &task, false, |_, pipeline| data_of(py, pipeline.value()))
            }
        };
        Ok(kept_in(&self.details().data, read)?.clone_ref(py))
    }

    /// The kinds of the fixes and warnings, which are known without reading the text again.
    #[getter]
    fn _kinds(&self) -> Vec<&'static str> {
        self.pending.iter().flat_map(|pending| pending.kinds.names()).collect()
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
        let list = || self.list_of(py, Kinds::ALL - Kinds::WARNINGS, |report| &report.fixes);
        Ok(kept_in(&self.details().fixes, list)?.clone_ref(py))
    }

    /// What is suspect. Some of these refuse the value.
    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<Py<PyList>> {
        let list = || self.list_of(py, Kinds::WARNINGS, |report| &report.warnings);
        Ok(kept_in(&self.details().warnings, list)?.clone_ref(py))
    }

    /// How `data` breaks the schema.
    #[getter]
    fn violations(&self, py: Python<'_>) -> PyResult<Py<PyList>> {
        let list = || {
            let listed = match self.objections() {
                Some(known) => &known.listed[..],
                None if self.ok() => &[],
                None if self.pending().request.schema.is_none()
                    && self.pending().place != Place::Reported =>
                {
                    &[]
                }
                None => &self.report(py)?.violations.listed,
            };
            PyList::new(py, listed.iter().cloned().map(PyViolation)).map(Bound::unbind)
        };
        Ok(kept_in(&self.details().violations, list)?.clone_ref(py))
    }

    /// The exception that `loads` would raise, or None.
    #[getter]
    fn error(&self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        if self.ok() {
            return Ok(None);
        }
        let make = || {
            let listed = self.violations(py)?.into_bound(py);
            let error = match self.objections() {
                Some(known) => Some(errors::for_violations(known.to_string(), &listed)?),
                None => errors::for_report(
                    (&Input::again(self.text.bind(py))?, self.document()),
                    self.report(py)?,
                    &listed,
                )?,
            };
            Ok(error.map_or_else(|| py.None(), Bound::unbind))
        };
        Ok(Some(kept_in(&self.details().error, make)?.clone_ref(py)))
    }

    /// Text for the model: the cause first, then every violation. Empty when `ok`.
    fn feedback(&self, py: Python<'_>) -> PyResult<Py<PyString>> {
        let make = || {
            let words = match self.ok() {
                true => String::new(),
                false => {
                    let (report, input) = (self.report(py)?, Input::again(self.text.bind(py))?);
                    with_units!(input.units()?, |text| report.feedback(text))
                }
            };
            Ok(PyString::new(py, &words).unbind())
        };
        Ok(kept_in(&self.details().feedback, make)?.clone_ref(py))
    }

    /// A Result for each finished element of the array at `path`, which holds that element alone
    /// to the options and to its part of the schema. Give no path for an array at the root.
    #[pyo3(signature = (*path))]
    fn items(&self, path: &Bound<'_, PyTuple>) -> PyResult<Vec<Self>> {
        or_memory_error(|| {
            let (py, path) = (path.py(), items::path_of(path)?);
            let Some(Pending { request, kinds, .. }) = &self.pending else {
                let message = "a Result that was unpickled has no schema; parse its text again";
                return self
                    .grade
                    .as_ref()
                    .map_or(Ok(Vec::new()), |_| Err(PyValueError::new_err(message)));
            };
            let mut items = Items::new(request, path)?;
            let (input, mut text) = (Input::again(self.text.bind(py))?, Vec::new());
            // One of several values is read again from its own part of the text.
            let report =
                if self.pending().place != Place::Whole { Some(self.report(py)?) } else { None };
            if let Some(call) = report.filter(|_| kinds.contains(Kind::CallMarkup)) {
                call.value().inspect(|arguments| arguments.write_json(&mut text));
            } else {
                let own = report.map(|report| report.span());
                with_units!(input.units()?, |all| push_utf8(
                    &mut text,
                    own.map_or(all, |own| &all[own])
                ));
            }
            let (task, paths) = (request.task(self.stop), Vec::from_iter(items.paths()));
            let doubts = report.map_or(Kinds::NONE, |_| *kinds);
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
        let lists = [self.fixes(py)?, self.warnings(py)?, self.violations(py)?];
        let details = Details::known(lists, error.clone().unbind(), error.str()?.unbind());
        if let Some((new, report)) = details.get().zip(self.details().report.get()) {
            let _ = new.report.set(report.clone());
        }
        Ok(Self {
            text: self.text.clone_ref(py),
            stop: self.stop,
            grade: self.grade.clone(),
            cause: Some(cause.to_owned().into()),
            data: Some(self.data(py)?),
            instance: None,
            pending: self.pending.as_ref().map(|pending| Pending {
                request: pending.request.clone_ref(py),
                objections: None,
                ..*pending
            }),
            details,
        })
    }

    /// `data` as JSON, with each number as it was spelled.
    fn _json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.pending.as_ref().ok_or_else(|| PyValueError::new_err("it was stored"))?;
        let (report, mut json) = (self.report(py)?, Vec::new());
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
            let lists = (result.fixes(py)?, result.warnings(py)?, result.violations(py)?);
            (result.grade(), result.cause(), result.data(py)?, lists).into_pyobject(py)
        };
        compared(self)?.eq(compared(other)?)
    }

    /// Every attribute, as plain values that `_restore` takes.
    fn _state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (data, state) = (self.data(py)?, PyDict::new(py));
        state.set_item("version", STATE_VERSION)?;
        state.set_item("text", &self.text)?;
        state.set_item("stop", self.stop.name())?;
        state.set_item("grade", self.grade())?;
        state.set_item("cause", self.cause())?;
        state.set_item("data", &data)?;
        state.set_item("value", self.instance.as_ref().unwrap_or(&data))?;
        state.set_item("fixes", self.fixes(py)?)?;
        state.set_item("warnings", self.warnings(py)?)?;
        state.set_item("violations", self.violations(py)?)?;
        state.set_item("error", self.error(py)?)?;
        state.set_item("feedback", self.feedback(py)?)?;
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
        let details = Details::known(
            [list("fixes")?, list("warnings")?, list("violations")?],
            state.get_item("error")?.unbind(),
            state.get_item("feedback")?.cast_into::<PyString>()?.unbind(),
        );
        Ok(Self {
            text: state.get_item("text")?.unbind(),
            stop: state.get_item("stop")?.extract::<StopName>()?.0,
            grade: name("grade")?,
            cause: name("cause")?,
            data: Some(state.get_item("data")?.unbind()),
            instance: Some(state.get_item("value")?.unbind()),
            pending: None,
            details,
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
        visit.call(&self.data)?;
        visit.call(&self.instance)?;
        self.pending.iter().try_for_each(|pending| pending.request.traverse(&visit))?;
        let Some(details) = self.details.get() else { return Ok(()) };
        [&details.fixes, &details.warnings, &details.violations]
            .into_iter()
            .try_for_each(|list| visit.call(list.get()))?;
        visit.call(details.data.get())?;
        visit.call(details.error.get())
    }
}
