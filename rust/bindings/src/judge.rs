//! One text through the pipeline, with Python objects for what comes out.

use jsonladder_core::internal::pipeline::{
    Cause, LARGE_BYTES, Pipeline, Stop, Task, Verdict, accept_in_place,
};
use jsonladder_core::internal::tape::Value;
use pyo3::marker::Ungil;
use pyo3::prelude::*;

use crate::input::Input;
use crate::kept::kept;
use crate::objects;
use crate::request::Request;
use crate::schema::Answer;
use crate::units::{Units, with_units};

kept! {
    fn with_pipeline() -> Pipeline
}

/// Does work that needs no Python on a text of `size` bytes, and lets other threads run if it pays.
#[inline]
pub fn detached_if_large<R: Ungil>(
    py: Python<'_>,
    size: usize,
    work: impl FnOnce() -> R + Ungil,
) -> R {
    if is_large(size) { py.detach(work) } else { work() }
}

/// For a smaller text, getting the interpreter back from a busy thread would take longer than the work.
#[inline]
pub fn is_large(size: usize) -> bool {
    size >= LARGE_BYTES
}

/// Lends `work` a pipeline for a text of `size` bytes.
#[inline]
pub fn with_pipeline_for<R>(
    py: Python<'_>,
    size: usize,
    work: impl FnOnce(&mut Pipeline) -> R,
) -> R {
    with_pipeline(py, |pipeline| {
        let outcome = work(pipeline);
        pipeline.shrink_after(size);
        outcome
    })
}

/// A verdict, and the objects that were made on the way to it.
pub struct Judged {
    pub verdict: Verdict,
    /// The best reading, unless it is left until somebody asks.
    pub data: Option<Py<PyAny>>,
    /// What the type said, if it was asked, or else how the value breaks the schema, if it does.
    pub answer: Option<Answer>,
}

impl Judged {
    /// The accepted value, or else all of this again.
    #[inline]
    pub fn into_value(self) -> Result<Py<PyAny>, Self> {
        match self {
            Self { answer: Some(Ok(instance)), .. } => Ok(instance),
            Self { verdict: Verdict { cause: None, .. }, data: Some(data), .. } => Ok(data),
            refused => Err(refused),
        }
    }

    /// Adds the last word of the request's type. `json` is called only if the type is asked.
    #[inline]
    pub fn concluded<'py>(
        verdict: Verdict,
        request: &Request,
        json: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        let mut answer = None;
        let verdict = verdict.conclude(|| {
            let Some(_) = request.model() else { return Ok(true) };
            PyResult::Ok(answer.insert(request.ask_model(&json()?)?).is_ok())
        })?;
        Ok(Self { verdict, data: None, answer })
    }
}

/// Judges a text, in one pass if it can.
#[inline]
pub fn judge(input: &Input<'_>, request: &mut Request, stop: Stop) -> PyResult<Judged> {
    let (py, units, task) = (input.py(), input.units()?, request.task(stop));
    if request.model().is_none() {
        if let Some((data, verdict)) = objects::accepted(py, units, &task) {
            return Ok(Judged { verdict, data: Some(data.unbind()), answer: None });
        }
    } else {
        let find = || with_units!(units, |text| accept_in_place(text, &task));
        if let Some((verdict, span)) = detached_if_large(py, units.size_in_bytes(), find)
            && let Some(json) = input.encodable_part(span)
        {
            return Judged::concluded(verdict, request, || Ok(json));
        }
    }
    judge_on_tape(input, request, stop)
}

/// Judges a text that takes more than one pass.
#[inline(never)]
pub fn judge_on_tape(input: &Input<'_>, request: &mut Request, stop: Stop) -> PyResult<Judged> {
    let py = input.py();
    request.limit_digits(py, input.units()?.size_in_bytes())?;
    let task = request.task(stop);
    on_tape(input, &task, true, |verdict, pipeline| {
        let left = |answer| Ok(Judged { verdict, data: None, answer });
        match (verdict.cause, request.model()) {
            // These are asked for far more often than the data, and the tape is at hand.
            (Some(Cause::Schema), _) => {
                let size = pipeline.value().map_or(0, |value| value.tape().byte_count());
                left(detached_if_large(py, size, || pipeline.violations(&task)).ok().map(Err))
            }
            (Some(_), _) if request.raises => left(None),
            (_, None) => {
                Ok(Judged { verdict, data: Some(data_of(py, pipeline.value())?), answer: None })
            }
            _ => Judged::concluded(verdict, request, || Ok(json_of(py, pipeline.value()))),
        }
    })
}

/// Lends `then` the verdict, short of a type's, and the pipeline with its best reading.
/// `again` says that the short cut has been tried.
#[inline]
pub fn on_tape<R>(
    input: &Input<'_>,
    task: &Task,
    again: bool,
    then: impl FnOnce(Verdict, &mut Pipeline) -> PyResult<R>,
) -> PyResult<R> {
    let (py, units) = (input.py(), input.units()?);
    let size = units.size_in_bytes();
    with_pipeline_for(py, size, |pipeline| {
        let verdict = detached_if_large(py, size, || judge_units(pipeline, units, task, again));
        then(verdict, pipeline)
    })
}

#[inline(never)]
fn judge_units(pipeline: &mut Pipeline, units: Units<'_>, task: &Task, again: bool) -> Verdict {
    with_units!(units, |text| match again {
        true => pipeline.judge_again(text, task),
        false => pipeline.judge(text, task),
    })
}

/// The plain data of a reading, or None.
pub fn data_of(py: Python<'_>, value: Option<Value<'_>>) -> PyResult<Py<PyAny>> {
    value.map_or_else(|| Ok(py.None()), |value| objects::from_tape(py, value).map(Bound::unbind))
}

/// A reading as JSON in `bytes`.
pub fn json_of<'py>(py: Python<'py>, value: Option<Value<'_>>) -> Bound<'py, PyAny> {
    let mut json = Vec::new();
    value.inspect(|value| value.write_json(&mut json));
    crate::memory::bytes(py, &json).into_any()
}
