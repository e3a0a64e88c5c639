//! A type as a schema: its own validation, which `jsonladder._types` sets up.

use std::sync::Arc;

use jsonladder_core::internal::limits::LIMITS;
use jsonladder_core::internal::pipeline::Typed;
use jsonladder_core::internal::schema::{Schema, Violations};
use jsonladder_core::internal::strict;
use jsonladder_core::internal::tape::Tape;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, intern};

use super::{PySchema, PyViolation};
use crate::input::Input;
use crate::objects;
use crate::units::with_units;

/// The instance that a type makes of a value, or why it makes none.
pub type Answer = Result<Py<PyAny>, Violations>;

pub struct Model {
    /// A `jsonladder._types.model.Model`.
    pub object: Py<PyAny>,
    /// Its `validate`, which is the library's own native function.
    validate: Py<PyAny>,
    /// See [`Typed`].
    as_written: Arc<Schema>,
    lenient: Arc<Schema>,
}

impl Model {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let schema =
            |name| PyResult::Ok(object.getattr(name)?.cast_into::<PySchema>()?.get().core.clone());
        Ok(Self {
            object: object.clone().unbind(),
            validate: object.getattr("validate")?.unbind(),
            as_written: schema("as_written")?,
            lenient: schema("lenient")?,
        })
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.object)?;
        visit.call(&self.validate)
    }
}

impl PySchema {
    /// Whether a type decides what is valid, and `core` serves only to rank, coerce and explain.
    #[inline]
    pub fn has_model(&self) -> bool {
        self.model.is_some()
    }

    /// What the type says of the JSON in a `str` or `bytes`.
    #[inline]
    pub fn ask_model(
        &self,
        json: &Bound<'_, PyAny>,
        context: Option<&Py<PyAny>>,
    ) -> PyResult<Answer> {
        Ok(self.ask_model_for_all(json, context)?.map_err(|all| Violations {
            more: all.len().saturating_sub(LIMITS.violations),
            listed: all.into_iter().take(LIMITS.violations).map(|one| one.0).collect(),
        }))
    }

    /// As [`PySchema::ask_model`], with no limit on the violations.
    #[inline]
    pub fn ask_model_for_all(
        &self,
        json: &Bound<'_, PyAny>,
        context: Option<&Py<PyAny>>,
    ) -> PyResult<Result<Py<PyAny>, Vec<PyViolation>>> {
        let (py, model) = (json.py(), self.model.as_ref().expect("the schema is a type"));
        let made = match context {
            None => model.validate.call1(py, (json,)),
            Some(context) => {
                model.object.call_method1(py, intern!(py, "validate_in"), (context, json))
            }
        };
        made.map(Ok).or_else(|error| self.explain(model.object.bind(py), error, json).map(Err))
    }

    /// The violations that `error` reports. Raises it again if it is no rejection.
    #[cold]
    fn explain(
        &self,
        model: &Bound<'_, PyAny>,
        error: PyErr,
        json: &Bound<'_, PyAny>,
    ) -> PyResult<Vec<PyViolation>> {
        let (py, mut tape) = (model.py(), Tape::default());
        if !error.is_instance(py, &model.getattr(intern!(py, "rejection"))?) {
            return Err(error);
        }
        let (mut data, mut ours) = (None, Violations::default());
        if with_units!(Input::new(json)?.units()?, |text| strict::parse(text, &mut tape)).is_ok() {
            // The type has decided already, so a limit here costs only the better wording.
            ours = self.core.violations(tape.root()).unwrap_or_default();
            data = objects::from_tape(py, tape.root()).ok();
        }
        let ours = Vec::from_iter(ours.listed.into_iter().map(PyViolation));
        model.call_method1(intern!(py, "explain"), (error.into_value(py), data, ours))?.extract()
    }

    /// The schema that gives a call's raw values their types.
    pub fn of_raw_values(this: &Bound<'_, Self>) -> PyResult<Arc<Schema>> {
        let Some(model) = &this.get().model else { return Ok(this.get().core.clone()) };
        let own: Option<Py<Self>> =
            model.object.bind(this.py()).getattr("of_raw_values")?.extract()?;
        Ok(own.as_ref().map_or(this.get(), Py::get).core.clone())
    }

    #[inline]
    pub fn typed(&self) -> Option<Typed<'_>> {
        let Model { as_written, lenient, .. } = self.model.as_ref()?;
        Some(Typed { as_written, lenient })
    }
}
