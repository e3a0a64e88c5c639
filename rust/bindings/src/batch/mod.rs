//! The native halves of `validate_batch`, `validate_calls` and `jsonladder check`.

mod arrow;
mod call_settings;
mod call_verdicts;
mod checker;
mod rows;
mod sheet;
mod tables;
mod tally;
mod typing;
mod verdicts;

use jsonladder_core::internal::batch::Rules;
use jsonladder_core::internal::pipeline::Stop;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::request::Request;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Settings>()?;
    module.add_class::<verdicts::Verdicts>()?;
    module.add_class::<call_settings::CallSettings>()?;
    module.add_class::<call_verdicts::CallVerdicts>()?;
    module.add_class::<tally::PyTally>()?;
    module.add_class::<typing::Typing>()?;
    module.add_class::<arrow::export::Array>()?;
    checker::register(module)
}

/// The schema and the options, and Python's limit on digits as it was when they were given.
#[pyclass(name = "_Settings", module = "jsonladder._native", frozen)]
pub struct Settings {
    request: Request,
}

#[pymethods]
impl Settings {
    #[new]
    #[pyo3(signature = (schema, is_of_old_batch=false, /, **options))]
    fn new(
        py: Python<'_>,
        schema: Option<&Bound<'_, PyAny>>,
        is_of_old_batch: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let mut request = Request::new("validate_batch", schema, options)?;
        if is_of_old_batch {
            request.options = request.options.of_old_batch();
        }
        request.limit_digits(py, usize::MAX)?;
        Ok(Self { request })
    }
}

impl Settings {
    fn rules(&self) -> Rules<'_> {
        Rules { task: self.request.task(Stop::Complete) }
    }
}
