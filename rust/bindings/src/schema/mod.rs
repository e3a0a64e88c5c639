//! `Schema` and `Violation`, and Python data as a tape.

mod cache;
mod data;
mod errors;
mod parts;
mod plain;
mod violation;

use std::sync::Arc;

use jsonladder_core::limits::{LIMITS, Limit};
use jsonladder_core::schema::{Schema, Violations};
use jsonladder_core::sink::Discard;
use jsonladder_core::strict::{self, ErrorKind};
use jsonladder_core::tape::{Tape, Value};
use pyo3::exceptions::{PyTypeError, PyUnicodeDecodeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyMapping, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};

pub use self::cache::resolve;
pub use self::data::to_tape;
pub use self::errors::beyond_limit;
pub use self::violation::{PyViolation, encoded, path_to_tuple};
use crate::input::Input;
use crate::kept::kept;
use crate::objects;
use crate::units::{Units, with_units};

/// Numbers the layout of a pickled `Schema`. Every earlier one must stay readable.
const PICKLE_VERSION: u32 = 1;
/// The size of text from which other threads may run while it is checked.
const DETACH_BYTES: usize = 64 << 10;
/// The size of text whose tape is not kept for the next call.
const UNKEPT_BYTES: usize = 4 << 20;

kept! {
    /// Lends a tape that may hold an old document.
    fn with_tape() -> Tape
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySchema>()?;
    module.add_class::<PyViolation>()
}

/// A compiled JSON Schema, from a dict, a bool, or a type that Pydantic can validate.
///
/// `formats=False` leaves `format` unchecked. `registry` maps URIs to the other documents that
/// `$ref` may lead to; nothing is fetched. Raises SchemaError for a malformed schema.
#[pyclass(name = "Schema", module = "jsonladder", frozen, generic, weakref)]
pub struct PySchema {
    pub core: Arc<Schema>,
    formats: bool,
    /// The `_pydantic.Model` that has the last word, when the schema is a type.
    model: Option<Py<PyAny>>,
}

impl PySchema {
    fn compile(
        py: Python<'_>,
        source: Tape,
        registry: Vec<(String, Tape)>,
        formats: bool,
        model: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let core = Schema::compile(source, registry, formats);
        let core = core.map_err(|error| errors::schema(py, error))?;
        if let Some(key) = core.wrapping_key() {
            errors::warn_of_wrapping(py, key)?;
        }
        Ok(Self { core: Arc::new(core), formats, model })
    }

    /// Whether Pydantic decides what is valid, and `core` serves only to rank and to coerce.
    pub fn has_model(&self) -> bool {
        self.model.is_some()
    }

    /// The instance that Pydantic makes of UTF-8 JSON, or why it makes none.
    pub fn validate_model<'py>(
        &self,
        py: Python<'py>,
        json_text: &[u8],
    ) -> PyResult<Result<Bound<'py, PyAny>, Violations>> {
        Ok(self.ask_model(py, json_text)?.map_err(|all| Violations {
            more: all.len().saturating_sub(LIMITS.violations),
            listed: all.into_iter().take(LIMITS.violations).map(|one| one.0).collect(),
        }))
    }

    fn ask_model<'py>(
        &self,
        py: Python<'py>,
        json_text: &[u8],
    ) -> PyResult<Result<Bound<'py, PyAny>, Vec<PyViolation>>> {
        let model = self.model.as_ref().ok_or_else(|| PyTypeError::new_err("not a type"))?.bind(py);
        let outcome =
            model.call_method1(intern!(py, "validate"), (PyBytes::new(py, json_text),))?;
        let (instance, errors): (Bound<'py, PyAny>, Bound<'py, PyAny>) = outcome.extract()?;
        if errors.is_none() {
            return Ok(Ok(instance));
        }
        let mut tape = Tape::default();
        let (mut data, mut ours) = (None, Violations::default());
        if strict::parse(json_text, &mut tape).is_ok() {
            // Pydantic has decided already, so a limit here costs only the better wording.
            ours = self.core.violations(tape.root()).unwrap_or_default();
            data = objects::from_tape(py, tape.root()).ok();
        }
        let ours: Vec<_> = ours.listed.into_iter().map(PyViolation).collect();
        Ok(Err(model.call_method1(intern!(py, "explain"), (errors, data, ours))?.extract()?))
    }

    fn model_accepts(&self, py: Python<'_>, value: Value<'_>) -> PyResult<bool> {
        Ok(self.ask_model(py, &json_of(value))?.is_ok())
    }

    /// Whether Python data is valid for certain, as far as that shows without a tape.
    fn vouches_for(&self, value: &Bound<'_, PyAny>) -> bool {
        let mut nothing = Discard;
        let screen = self.core.screen(&mut nothing).filter(|_| !self.has_model());
        screen.is_some_and(|mut screen| plain::feed(value, &mut screen).is_ok())
    }

    fn judge_text(&self, py: Python<'_>, units: Units<'_>) -> PyResult<Result<bool, Limit>> {
        let size = units.size_in_bytes();
        if size > LIMITS.text_bytes {
            return Ok(Err(Limit::TextSize));
        }
        let vouches = || {
            self.core.screen(&mut Discard).is_some_and(|mut screen| {
                with_units!(units, |text| strict::parse(text, &mut screen)).is_ok()
            })
        };
        if !self.has_model() && if size < DETACH_BYTES { vouches() } else { py.detach(vouches) } {
            return Ok(Ok(true));
        }
        with_tape(py, |tape| {
            tape.clear();
            let mut judge = || match with_units!(units, |text| strict::parse(text, tape)) {
                Ok(()) if self.has_model() => Ok(true),
                Ok(()) => self.core.is_valid(tape.root()),
                Err(error) if error.kind == ErrorKind::Depth => Err(Limit::Depth),
                Err(_) => Ok(false),
            };
            let mut verdict = if size < DETACH_BYTES { judge() } else { py.detach(judge) };
            if verdict == Ok(true) && self.has_model() {
                verdict = Ok(self.model_accepts(py, tape.root())?);
            }
            if size > UNKEPT_BYTES {
                *tape = Tape::default();
            }
            Ok(verdict)
        })
    }
}

fn json_of(value: Value<'_>) -> Vec<u8> {
    let mut text = Vec::new();
    value.write_json(&mut text);
    text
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
        let py = schema.py();
        let compiled =
            if cache::is_document(schema) && (formats == Some(false) || registry.is_some()) {
                let registry = registry.map(read_registry).transpose()?.unwrap_or_default();
                let source = data::schema_tape(schema, None)?;
                Self::compile(py, source, registry, formats.unwrap_or(true), None)?
            } else {
                let known = resolve(schema)?;
                let old = known.get();
                let formats = formats.unwrap_or(old.formats);
                let registry = match registry {
                    Some(registry) => read_registry(registry)?,
                    None if formats == old.formats => return Ok(known.unbind()),
                    None => old.core.registry().to_vec(),
                };
                let model = old.model.as_ref().map(|model| model.clone_ref(py));
                Self::compile(py, old.core.source().clone(), registry, formats, model)?
            };
        Py::new(py, compiled)
    }

    /// Whether Python data is valid. Raises TypeError for what is not JSON data.
    fn is_valid(&self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let py = value.py();
        if self.has_model() {
            return self.model_accepts(py, to_tape(value)?.root());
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
    }

    /// Every way in which Python data breaks the schema; an empty list if it is valid.
    fn violations(&self, value: &Bound<'_, PyAny>) -> PyResult<Vec<PyViolation>> {
        if self.vouches_for(value) {
            return Ok(Vec::new());
        }
        let (py, tape) = (value.py(), to_tape(value)?);
        if self.has_model() {
            return Ok(self.ask_model(py, &json_of(tape.root()))?.err().unwrap_or_default());
        }
        let found = self.core.violations_up_to(tape.root(), usize::MAX);
        let found = found.map_err(|limit| errors::limit(py, limit))?;
        Ok(found.listed.into_iter().map(PyViolation).collect())
    }

    /// Whether a str, bytes or bytearray is exact JSON, and valid. Nothing is extracted or repaired.
    fn is_valid_json(&self, text: &Bound<'_, PyAny>) -> PyResult<bool> {
        let py = text.py();
        let verdict = match Units::in_place(text) {
            Some(units) => self.judge_text(py, units)?,
            None => match Input::new(text) {
                Ok(input) => self.judge_text(py, input.units()?)?,
                Err(error) if error.is_instance_of::<PyUnicodeDecodeError>(py) => Ok(false),
                Err(error) => return Err(error),
            },
        };
        verdict.map_err(|limit| errors::limit(py, limit))
    }

    /// A new copy of the JSON Schema: the one given, or the one that Pydantic made of the type.
    #[getter]
    fn json_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        objects::from_tape(py, self.core.source().root())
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
            Some(model) => format!("Schema({})", model.bind(py).getattr("name")?),
            None => format!("Schema({})", self.core),
        })
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, schema) = (this.py(), this.get());
        let source = match &schema.model {
            Some(model) => model.bind(py).getattr("source")?,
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
        Self::new(&source, Some(formats), registry.is_truthy()?.then_some(&registry))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.model)
    }
}
