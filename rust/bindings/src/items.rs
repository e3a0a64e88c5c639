//! A Result for each finished element of an array.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use jsonladder_core::internal::path::{self, Path, Step};
use jsonladder_core::internal::pipeline::{Element, Report, Stop};
use jsonladder_core::internal::schema::Budget;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::objects;
use crate::request::Request;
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

/// The elements of one array, and their parts of the schema.
pub struct Items {
    path: Path,
    /// The same inside the key that the dialect wraps the root in.
    wrapped: Option<Path>,
    longest_tuple: usize,
    /// By index; that of `longest_tuple` serves for all later elements.
    schemas: HashMap<usize, Py<PySchema>>,
}

impl Items {
    pub fn new(whole: &Request, path: Path) -> PyResult<Self> {
        let schema = whole.schema.as_ref().map(Py::get);
        if schema.is_some_and(|schema| !schema.admits_array_at(&path)) {
            let shown = path::display(&path);
            return Err(PyValueError::new_err(format!("the schema has no array at {shown}")));
        }
        let wrapper = whole.lowering.as_ref().and_then(|lowering| lowering.wrapper());
        Ok(Self {
            wrapped: wrapper.map(|key| [&[Step::Key(key.into())], &path[..]].concat()),
            path,
            longest_tuple: schema.map_or(0, |schema| schema.core.longest_tuple()),
            schemas: HashMap::new(),
        })
    }

    /// Where the array may be in the text's value, the likeliest first.
    pub fn paths(&self) -> impl Iterator<Item = &[Step]> {
        self.wrapped.iter().chain([&self.path]).map(|path| &path[..])
    }

    /// An element of `text`: its own text, what that is held to, and the report on it.
    pub fn judge<'py>(
        &mut self,
        py: Python<'py>,
        (whole, text): (&Request, &[u8]),
        (element, stop): (Element, Stop),
        budget: &mut Budget,
    ) -> PyResult<(Bound<'py, PyString>, Request, Report)> {
        let steps = |index| [&self.path[..], &[Step::Index(index)]].concat();
        let mut request = whole.clone_ref(py).for_part();
        request.lowering =
            request.lowering.map(|whole| Arc::new(whole.part(&steps(element.index))));
        if let Some(schema) = &whole.schema {
            let index = element.index.min(self.longest_tuple);
            let part = match self.schemas.entry(index) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(schema.get().part(py, &steps(index))?),
            };
            request.schema = Some(part.clone_ref(py));
        }
        let (own, task) = (objects::string(py, &text[element.span.clone()])?, request.task(stop));
        let report =
            with_units!(Units::of_str(&own)?, |units| element.report(units, &task, budget));
        Ok((own, request, report))
    }
}
