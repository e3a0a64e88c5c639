//! The native halves of `validate_batch` and of `jsonladder check`.

mod arrow;
mod checker;
mod rows;
mod tables;
mod tally;
mod typing;
mod verdicts;

use jsonladder_core::batch::Rules;
use jsonladder_core::pipeline::Stop;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::options::Request;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Settings>()?;
    module.add_class::<verdicts::Verdicts>()?;
    module.add_class::<tally::PyTally>()?;
    module.add_class::<typing::Typing>()?;
    module.add_class::<arrow::export::Array>()?;
    checker::register(module)
}

/// The schema and the options, and Python's limit on digits as it was when they were given.
#[pyclass(name = "_Settings", module = "jsonladder._native", frozen)]
pub struct Settings {
    request: Request,
    integer_digits: usize,
}

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (schema, **options))]
    fn new(
        py: Python<'_>,
        schema: Option<&Bound<'_, PyAny>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let digits = py.import("sys")?.call_method0("get_int_max_str_digits")?.extract()?;
        Ok(Self {
            request: Request::new("validate_batch", schema, options)?,
            integer_digits: if digits == 0 { usize::MAX } else { digits },
        })
    }

    /// Whether Pydantic judges each value, which takes the interpreter.
    #[getter]
    fn has_model(&self) -> bool {
        self.request.model().is_some()
    }
}

impl Settings {
    fn rules(&self) -> Rules<'_> {
        Rules { task: self.request.task(Stop::Complete), integer_digits: self.integer_digits }
    }
}
