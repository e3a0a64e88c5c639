//! The schema and the options of one call, from which the core's `Task` is made.

use std::sync::Arc;

use jsonladder_core::internal::gate::Terms;
use jsonladder_core::internal::pipeline::{DropIn, Guard, Options, Stop, Task};
use jsonladder_core::internal::schema::Lowering;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};
use pyo3::{PyTraverseError, PyVisit};

use crate::options;
use crate::schema::{self, Answer, PySchema};

pub struct Request {
    pub schema: Option<Py<PySchema>>,
    pub options: Options,
    /// For the validators of a Pydantic type.
    pub context: Option<Py<PyAny>>,
    pub lowering: Option<Arc<Lowering>>,
    /// For `loads`. It counts only without a schema.
    pub drop_in: Option<DropIn>,
    pub is_stop_known: bool,
    /// Whether the caller raises for a refused text, and so has no use for its data.
    pub raises: bool,
    /// Whether the API that the text came from is known, even if it lowered nothing.
    has_dialect: bool,
    guard: Option<Arc<Guard>>,
    /// Python's limit, once a text that is long enough to pass it has been seen.
    integer_digits: Option<usize>,
}

pub fn unexpected(function: &str, name: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("{function}() got an unexpected keyword argument '{name}'"))
}

impl Request {
    pub const DEFAULT: Self = Self {
        schema: None,
        options: Options::DEFAULT,
        context: None,
        lowering: None,
        drop_in: None,
        is_stop_known: false,
        raises: false,
        has_dialect: false,
        guard: None,
        integer_digits: None,
    };

    #[inline]
    pub fn with_schema(schema: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let schema = schema.map(schema::resolve).transpose()?.map(Bound::unbind);
        Ok(Self { schema, ..Self::DEFAULT })
    }

    /// `function` names the caller, in the error for a keyword that is no option.
    #[inline]
    pub fn new(
        function: &str,
        schema: Option<&Bound<'_, PyAny>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let mut request = Self::with_schema(schema)?;
        options.map_or(Ok(()), |options| request.set_all(function, options, &[]))?;
        Ok(request)
    }

    /// Makes it the request for the arguments of a call. The dialect must have been said.
    #[inline]
    pub fn set_terms(&mut self, Terms { options, mut guard }: Terms) {
        guard.needs_object |= self.has_dialect;
        (self.options, self.guard, self.is_stop_known) = (options, Some(Arc::new(guard)), true);
    }

    /// `function` names the caller, in the error for a keyword that is no option or is `barred`.
    pub fn set_all(
        &mut self,
        function: &str,
        options: &Bound<'_, PyDict>,
        barred: &[&str],
    ) -> PyResult<()> {
        for (given, value) in options {
            let name = given.cast::<PyString>()?.to_string_lossy();
            if barred.contains(&&*name) || !self.set(name.as_bytes(), &value)? {
                return Err(unexpected(function, &given));
            }
        }
        Ok(())
    }

    /// Takes one keyword argument, and says whether it is an option. The schema must be set.
    #[inline]
    pub fn set(&mut self, name: &[u8], value: &Bound<'_, PyAny>) -> PyResult<bool> {
        match name {
            b"context" => self.context = (!value.is_none()).then(|| value.clone().unbind()),
            b"dialect" => self.assume_dialect(value)?,
            _ => return options::set(&mut self.options, name, value),
        }
        Ok(true)
    }

    /// Says which API the text came from, unless that has been said.
    pub fn assume_dialect(&mut self, dialect: &Bound<'_, PyAny>) -> PyResult<()> {
        if !(self.has_dialect || dialect.is_none()) {
            self.lowering = schema::lowering_for(dialect, self.schema.as_ref())?;
            self.has_dialect = true;
        }
        Ok(())
    }

    /// Fixes the limit on digits as Python has it now, if a text of this size could pass it.
    #[inline]
    pub fn limit_digits(&mut self, py: Python<'_>, size: usize) -> PyResult<()> {
        static ASK: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if size > Task::LEAST_INTEGER_DIGITS && self.integer_digits.is_none() {
            let most = ASK.import(py, "sys", "get_int_max_str_digits")?.call0()?.extract()?;
            self.integer_digits = Some(if most == 0 { usize::MAX } else { most });
        }
        Ok(())
    }

    /// For a caller that converts no integer.
    pub fn lift_digit_limit(&mut self) {
        self.integer_digits = Some(usize::MAX);
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        Self {
            schema: self.schema.as_ref().map(|schema| schema.clone_ref(py)),
            context: self.context.as_ref().map(|context| context.clone_ref(py)),
            lowering: self.lowering.clone(),
            guard: self.guard.clone(),
            ..*self
        }
    }

    /// For a part of the arguments, which need be no object.
    pub fn for_part(self) -> Self {
        let part = |guard: &Guard| Arc::new(Guard { needs_object: false, ..guard.clone() });
        Self { guard: self.guard.as_deref().map(part), ..self }
    }

    /// The schema, if it is a type, whose own validation has the last word.
    #[inline]
    pub fn model(&self) -> Option<&PySchema> {
        self.schema.as_ref().map(Py::get).filter(|schema| schema.has_model())
    }

    /// What the type says of the JSON in a `str` or `bytes`. The schema must be a type.
    #[inline]
    pub fn ask_model(&self, json: &Bound<'_, PyAny>) -> PyResult<Answer> {
        self.model().expect("the schema is a type").ask_model(json, self.context.as_ref())
    }

    #[inline]
    pub fn task(&self, stop: Stop) -> Task<'_> {
        let typed =
            self.model().and_then(PySchema::typed).filter(|_| !self.options.is_of_old_batch);
        Task {
            options: self.options,
            schema: self.schema.as_ref().map(|schema| &*schema.get().core),
            validates: self.model().is_none(),
            typed,
            drop_in: self.drop_in.filter(|_| self.schema.is_none()),
            stop,
            is_stop_known: self.is_stop_known,
            lowering: self.lowering.as_deref(),
            guard: self.guard.as_deref(),
            integer_digits: self.integer_digits.unwrap_or(usize::MAX),
        }
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.schema)?;
        visit.call(&self.context)
    }
}
