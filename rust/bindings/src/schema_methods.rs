//! What Python can ask of a `Schema`.

use jsonladder_core::internal::fix::Kinds;
use jsonladder_core::internal::pipeline::{Options, Stop, Task, accept_in_place};
use jsonladder_core::internal::sink::Discard;
use jsonladder_core::internal::tape::Tape;
use pyo3::exceptions::{PyTypeError, PyUnicodeDecodeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::input::Input;
use crate::judge::{Judged, detached_if_large, json_of, with_pipeline_for};
use crate::memory::or_memory_error;
use crate::objects;
use crate::request::Request;
use crate::schema::{
    PySchema, PyViolation, cache, data, errors, plain, resolve, to_tape, with_tape,
};
use crate::units::with_units;

/// Numbers the layout of a pickled `Schema`. Every earlier one must stay readable.
const PICKLE_VERSION: u32 = 1;
/// The size of data whose tape is not kept for the next call.
const UNKEPT_BYTES: usize = 4 << 20;

impl PySchema {
    /// Whether Python data is valid for certain, as far as that shows without a tape.
    fn vouches_for(&self, value: &Bound<'_, PyAny>) -> bool {
        let mut nothing = Discard;
        let screen = self.core.screen(&mut nothing).filter(|_| !self.has_model());
        screen.is_some_and(|mut screen| plain::feed(value, &mut screen).is_ok())
    }

    /// Whether a text that one pass did not vouch for is JSON, and valid.
    #[inline(never)]
    fn judge_json(this: &Bound<'_, Self>, input: &Input<'_>) -> PyResult<bool> {
        let (py, units, mut request) =
            (this.py(), input.units()?, Request::with_schema(Some(this))?);
        let size = units.size_in_bytes();
        request.limit_digits(py, size)?;
        // This judges the data, and not how it was written.
        let task = Task { drop_in: Task::DROP_IN.drop_in, ..request.task(Stop::Complete) };
        with_pipeline_for(py, size, |pipeline| {
            let read = || with_units!(units, |text| pipeline.judge_json(text, &task));
            let verdict = detached_if_large(py, size, read);
            if let Some(limit) = pipeline.limit() {
                return Err(errors::limit(py, limit));
            }
            let judged =
                Judged::concluded(verdict, &request, || Ok(json_of(py, pipeline.value())))?;
            Ok(judged.verdict.cause.is_none())
        })
    }

    /// What the type says of Python data.
    fn ask_model_of(
        &self,
        value: &Bound<'_, PyAny>,
    ) -> PyResult<Result<Py<PyAny>, Vec<PyViolation>>> {
        let (py, mut json) = (value.py(), Vec::new());
        to_tape(value)?.root().write_json(&mut json);
        let (schema, typed) = (Some(&*self.core), self.typed());
        let task = Task { schema, typed, validates: false, ..Task::DROP_IN };
        with_pipeline_for(py, json.len(), |pipeline| {
            if pipeline.judge_json(&json, &task).cause.is_none() {
                return self.ask_model_for_all(&json_of(py, pipeline.value()), None);
            }
            let found = pipeline.limit().map_or_else(|| pipeline.violations(&task), Err);
            let found = found.map_err(|limit| errors::limit(py, limit))?;
            Ok(Err(found.listed.into_iter().map(PyViolation).collect()))
        })
    }
}

fn read_registry(registry: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Tape)>> {
    let wrong = || PyTypeError::new_err("registry must map URIs (str) to schemas");
    let items = registry.cast::<PyMapping>().map_err(|_| wrong())?.items()?;
    let read = |item: Bound<'_, PyAny>| {
        let (uri, document): (String, Bound<'_, PyAny>) = item.extract().map_err(|_| wrong())?;
        let tape = match document.cast::<PySchema>() {
            Ok(schema) => schema.get().core.source().clone(),
            Err(_) => data::schema_tape(&document, Some(&uri))?,
        };
        Ok((uri, tape))
    };
    items.iter().map(read).collect()
}

#[pymethods]
impl PySchema {
    #[new]
    #[pyo3(
        signature = (schema, *, formats=None, registry=None),
        text_signature = "(schema, *, formats=True, registry=None)"
    )]
    fn new(
        schema: &Bound<'_, PyAny>,
        formats: Option<bool>,
        registry: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Py<Self>> {
        or_memory_error(|| {
            let py = schema.py();
            let compiled =
                if cache::is_document(schema) && (formats == Some(false) || registry.is_some()) {
                    let registry = registry.map(read_registry).transpose()?.unwrap_or_default();
                    let source = data::schema_tape(schema, None)?;
                    Self::of_document(py, source, registry, formats.unwrap_or(true))?
                } else {
                    let known = resolve(schema)?;
                    let old = known.get();
                    let formats = formats.unwrap_or(old.formats);
                    let registry = match registry {
                        Some(registry) => read_registry(registry)?,
                        None if formats == old.formats => return Ok(known.unbind()),
                        None => old.core.registry().to_vec(),
                    };
                    let model = old.model.as_ref().map(|model| model.object.bind(py));
                    Self::compile(py, old.core.source().clone(), registry, formats, model)?
                };
            Py::new(py, compiled)
        })
    }

    /// Whether Python data is valid. Raises TypeError for what is not JSON data.
    fn is_valid(&self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        or_memory_error(|| {
            let py = value.py();
            if self.has_model() {
                return Ok(self.ask_model_of(value)?.is_ok());
            }
            if self.vouches_for(value) {
                return Ok(true);
            }
            with_tape(py, |tape| {
                tape.clear();
                let size = data::write_unspelled(value, tape);
                let verdict = size.as_ref().ok().map(|_| self.core.is_valid(tape.root()));
                if !size.as_ref().is_ok_and(|&size| size <= UNKEPT_BYTES) {
                    *tape = Tape::default();
                }
                size?;
                verdict.unwrap_or(Ok(false)).map_err(|limit| errors::limit(py, limit))
            })
        })
    }

    /// Every way in which Python data breaks the schema; an empty list if it is valid.
    fn violations(&self, value: &Bound<'_, PyAny>) -> PyResult<Vec<PyViolation>> {
        or_memory_error(|| {
            if self.vouches_for(value) {
                return Ok(Vec::new());
            }
            if self.has_model() {
                return Ok(self.ask_model_of(value)?.err().unwrap_or_default());
            }
            let (py, tape) = (value.py(), to_tape(value)?);
            let found = self.core.violations_up_to(tape.root(), usize::MAX);
            let found = found.map_err(|limit| errors::limit(py, limit))?;
            Ok(found.listed.into_iter().map(PyViolation).collect())
        })
    }

    /// Whether a str, bytes or bytearray is exact JSON, and valid. Nothing is extracted or repaired.
    fn is_valid_json(this: &Bound<'_, Self>, text: &Bound<'_, PyAny>) -> PyResult<bool> {
        or_memory_error(|| {
            let (py, schema) = (text.py(), this.get());
            let input = match Input::new(text) {
                Err(error) if error.is_instance_of::<PyUnicodeDecodeError>(py) => return Ok(false),
                input => input?,
            };
            let units = input.units()?;
            let options = Options { allow: Kinds::NONE, ..Options::DEFAULT };
            let task = Task { options, schema: Some(&schema.core), ..Task::DROP_IN };
            let vouches = || with_units!(units, |text| accept_in_place(text, &task)).is_some();
            let is_vouched_for =
                !schema.has_model() && detached_if_large(py, units.size_in_bytes(), vouches);
            Ok(is_vouched_for || Self::judge_json(this, &input)?)
        })
    }

    /// A new copy of the JSON Schema: the one given, or the one that was made of the type.
    #[getter]
    fn json_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        objects::from_tape(py, self.core.source().root())
    }

    /// The `Model` of the type that it was made from; None for a JSON Schema.
    #[getter]
    fn _model(&self) -> Option<&Py<PyAny>> {
        self.model.as_ref().map(|model| &model.object)
    }

    /// Whether `format` is asserted.
    #[getter]
    fn formats(&self) -> bool {
        self.formats
    }

    /// A new copy of the documents that `$ref` may lead to, by URI.
    #[getter]
    fn registry<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for (uri, tape) in self.core.registry() {
            all.set_item(uri, objects::from_tape(py, tape.root())?)?;
        }
        Ok(all)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(match &self.model {
            Some(model) => format!("Schema({})", model.object.bind(py).getattr("name")?),
            None => format!("Schema({})", self.core),
        })
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, schema) = (this.py(), this.get());
        let source = match &schema.model {
            Some(model) => model.object.bind(py).getattr("source")?,
            None => schema.json_schema(py)?,
        };
        let state = (PICKLE_VERSION, source, schema.formats, schema.registry(py)?);
        (this.get_type().getattr("_unpickle")?, state).into_pyobject(py)
    }

    /// Stored pickles name this method.
    #[classmethod]
    #[pyo3(signature = (version, *state))]
    fn _unpickle(
        class: &Bound<'_, PyType>,
        version: u32,
        state: &Bound<'_, PyTuple>,
    ) -> PyResult<Py<Self>> {
        if version != PICKLE_VERSION {
            let message =
                "this Schema was pickled by a later release of jsonladder; upgrade to load it";
            return Err(errors::raised(class.py(), "SchemaError", (message,)));
        }
        let (source, formats, registry): (Bound<'_, PyAny>, bool, Bound<'_, PyAny>) =
            state.extract()?;
        if !cache::is_document(&source) {
            return Self::new(&source, Some(formats), registry.is_truthy()?.then_some(&registry));
        }
        // What an earlier release took for a schema stays one.
        let (py, source) = (class.py(), data::schema_tape(&source, None)?);
        Py::new(py, Self::compile(py, source, read_registry(&registry)?, formats, None)?)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.model.iter().try_for_each(|model| model.traverse(&visit))
    }
}
