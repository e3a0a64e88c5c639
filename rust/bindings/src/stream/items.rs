//! A Result for each finished element of an array.

use std::collections::HashMap;

use jsonladder_core::internal::path::{self, Path, Step};
use jsonladder_core::internal::pipeline::Stop;
use jsonladder_core::internal::schema::Budget;
use jsonladder_core::internal::stream::Element;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::request::Request;
use crate::result::ParseResult;
use crate::schema::{PySchema, encoded};
use crate::units::{Units, with_units};

/// The path that `items(*steps)` names. One tuple or list will do for all the steps.
pub fn path_of(steps: &Bound<'_, PyTuple>) -> PyResult<Path> {
    let only = (steps.len() == 1).then(|| steps.get_item(0)).transpose()?;
    let listed = only.filter(|only| !only.is_instance_of::<PyString>());
    let steps =
        listed.and_then(|only| only.extract().ok()).unwrap_or_else(|| Vec::from_iter(steps));
    let step = |step: &Bound<'_, PyAny>| match step.cast::<PyString>() {
        Ok(key) => encoded(key).map(Step::Key),
        Err(_) => step.extract().map(Step::Index).map_err(|_| {
            PyTypeError::new_err(format!("a path is made of keys and indexes from 0, not {step:?}"))
        }),
    };
    steps.iter().map(step).collect()
}

/// The schemas of the elements of one array.
pub struct Parts {
    path: Path,
    longest_tuple: usize,
    /// By index; that of `longest_tuple` serves for all later elements.
    schemas: HashMap<usize, Py<PySchema>>,
}

impl Parts {
    pub fn new(schema: &PySchema, path: Path) -> PyResult<Self> {
        if !schema.admits_array_at(&path) {
            let shown = path::display(&path);
            return Err(PyValueError::new_err(format!("the schema has no array at {shown}")));
        }
        Ok(Self { path, longest_tuple: schema.core.longest_tuple(), schemas: HashMap::new() })
    }

    pub fn of_element(
        &mut self,
        py: Python<'_>,
        whole: &PySchema,
        index: usize,
    ) -> PyResult<Py<PySchema>> {
        let index = index.min(self.longest_tuple);
        if let Some(known) = self.schemas.get(&index) {
            return Ok(known.clone_ref(py));
        }
        let part = whole.part(py, &[&self.path[..], &[Step::Index(index)]].concat())?;
        self.schemas.insert(index, part.clone_ref(py));
        Ok(part)
    }
}

/// `text` is the element's own, and `request` has its part of the schema.
pub fn result_of(
    element: Element,
    text: &Bound<'_, PyString>,
    request: &Request,
    budget: &mut Budget,
) -> PyResult<ParseResult> {
    let task = request.task(Stop::Complete);
    let report = with_units!(Units::of_str(text)?, |units| element.report(units, &task, budget));
    ParseResult::of_report(text, request, Stop::Complete, report)
}
