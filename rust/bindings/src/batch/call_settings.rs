//! What the calls of many rows are held to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jsonladder_core::internal::batch::calls::{CallRules, Catalog, Kit, Lowerings};
use jsonladder_core::internal::calls::{Formats, ReplyOptions};
use jsonladder_core::internal::pipeline::{Stop, Typed};
use jsonladder_core::internal::responses::Api;
use jsonladder_core::internal::schema::{Lowering, Schema};
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{PyTraverseError, PyVisit};

use crate::calls::{PyGate, formats_of};
use crate::request::Request;
use crate::schema::{Answer, PySchema, lowering_for};

/// The lowerings that are kept. Past it they are forgotten.
const KEPT_LOWERINGS: usize = 2000;

/// By the address of a schema and the name of an API. The schema is kept, so that no other gets its address.
type Known = HashMap<(usize, &'static str), (Arc<Schema>, Option<Arc<Lowering>>)>;

pub fn apis_named(names: &[String]) -> Vec<Api> {
    Api::ALL.into_iter().filter(|api| names.iter().any(|name| name == api.name())).collect()
}

#[pyclass(name = "_CallSettings", module = "jsonladder._native", frozen)]
pub struct CallSettings {
    /// The first is that of every row which has no Toolbox of its own.
    gates: Vec<Py<PyGate>>,
    reading: ReplyOptions,
    needs_call: bool,
    integer_digits: usize,
    omitting_by_null: Vec<Api>,
    pub catalog: Catalog,
    lowerings: Mutex<(Known, Option<PyErr>)>,
}

#[pymethods]
impl CallSettings {
    #[new]
    #[pyo3(signature = (gates, omitting_by_null, *, format=None, thinking=false, needs_call=false, formats=true))]
    fn new(
        py: Python<'_>,
        gates: Vec<Py<PyGate>>,
        omitting_by_null: Vec<String>,
        format: Option<&Bound<'_, PyAny>>,
        thinking: bool,
        needs_call: bool,
        formats: bool,
    ) -> PyResult<Self> {
        let mut request = Request::DEFAULT;
        request.limit_digits(py, usize::MAX)?;
        Ok(Self {
            gates,
            reading: ReplyOptions {
                formats: format.map_or(Ok(Formats::ALL), formats_of)?,
                thinking,
            },
            needs_call,
            integer_digits: request.task(Stop::Complete).integer_digits,
            omitting_by_null: apis_named(&omitting_by_null),
            catalog: Catalog::new(formats),
            lowerings: Mutex::default(),
        })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.gates.iter().try_for_each(|gate| visit.call(gate))
    }
}

impl CallSettings {
    /// Whether a type judges some tool's arguments, which takes the interpreter.
    pub fn has_model(&self) -> bool {
        self.types().iter().flatten().any(Option::is_some)
    }

    fn types(&self) -> Vec<Vec<Option<Typed<'_>>>> {
        let schemas = self.gates.iter().map(|gate| &gate.get().tools.get().schemas);
        schemas.map(|all| all.iter().map(|schema| schema.get().typed()).collect()).collect()
    }

    /// Lends `work` the rules, and a kit for each gate.
    pub fn with_rules<R>(
        &self,
        work: impl FnOnce(CallRules<'_>, &[Kit<'_>]) -> PyResult<R>,
    ) -> PyResult<R> {
        let (types, lowerings): (_, Lowerings<'_>) =
            (self.types(), &|schema, api| self.lowering(schema, api));
        let kits = self.gates.iter().map(Py::get).zip(&types);
        let kits =
            kits.map(|(gate, types)| Kit { gate: gate.gate, tools: &gate.tools.get().core, types });
        let rules = CallRules {
            reading: &self.reading,
            needs_call: self.needs_call,
            integer_digits: self.integer_digits,
            omitting_by_null: &self.omitting_by_null,
            lowerings,
        };
        let done = work(rules, &Vec::from_iter(kits));
        self.locked().1.take().map_or(done, Err)
    }

    /// What the type of a gate's tool says of JSON.
    pub fn ask_model(
        &self,
        py: Python<'_>,
        (gate, tool): (usize, usize),
        json: &[u8],
    ) -> PyResult<Answer> {
        let schema = self.gates[gate].get().tools.get().schemas[tool].get();
        schema.ask_model(&crate::memory::bytes(py, json), None)
    }

    fn locked(&self) -> MutexGuard<'_, (Known, Option<PyErr>)> {
        self.lowerings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Python works it out. The lock is not held meanwhile, since its holder may wait for the interpreter.
    fn lowering(&self, schema: &Arc<Schema>, api: Api) -> Option<Arc<Lowering>> {
        let key = (Arc::as_ptr(schema).addr(), api.name());
        if let Some((_, known)) = self.locked().0.get(&key) {
            return known.clone();
        }
        let found = Python::attach(|py| {
            let schema = Py::new(py, PySchema::of_core(schema.clone()))?;
            lowering_for(&PyString::new(py, api.name()), Some(&schema))
        });
        let (known, failure) = &mut *self.locked();
        let found = found.map_err(|error| _ = failure.get_or_insert(error)).ok()?;
        if known.len() >= KEPT_LOWERINGS {
            known.clear();
        }
        known.insert(key, (schema.clone(), found.clone()));
        found
    }
}
