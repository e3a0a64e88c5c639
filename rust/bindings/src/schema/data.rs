//! Python data as a tape, without recursion.

use jsonladder_core::internal::limits::{LIMITS, Limit};
use jsonladder_core::internal::memory::Buffer;
use jsonladder_core::internal::path::{self, Path, Step};
use jsonladder_core::internal::schema::SchemaError;
use jsonladder_core::internal::strict;
use jsonladder_core::internal::tape::{Container, NodeId, Tape};
use jsonladder_core::internal::writer::{spell_float, spell_int};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use pyo3::{ffi, intern};

use super::errors;
use super::violation::encoded;
use crate::objects::next_member;
use crate::units::{Units, with_units};

type Object<'py> = Bound<'py, PyAny>;

/// What a node counts for against the limit on size, beside its text.
pub const NODE_BYTES: usize = 16;
/// The levels between one look for a cycle and the next.
const CYCLE_CHECK_LEVELS: usize = 16;

/// The tape of dicts, lists, tuples, strings, numbers, booleans and None. Anything else raises
/// `TypeError`, and a value that is cyclic, too deep or too large raises `LimitError`.
pub fn to_tape(value: &Object<'_>) -> PyResult<Tape> {
    let mut tape = Tape::small();
    write::<true>(value, &mut tape).map_err(|fault| fault.in_value(value.py()))?;
    Ok(tape)
}

/// As [`to_tape`], for a tape that is never written as text. Returns the size.
pub fn write_unspelled(value: &Object<'_>, tape: &mut Tape) -> PyResult<usize> {
    write::<false>(value, tape).map_err(|fault| fault.in_value(value.py()))
}

/// As [`to_tape`], with every fault a `SchemaError`. A document of the registry has a `uri`.
pub fn write_schema(schema: &Object<'_>, uri: Option<&str>, tape: &mut Tape) -> PyResult<()> {
    write::<true>(schema, tape).map(drop).map_err(|fault| fault.in_schema(schema.py(), uri))
}

/// [`write_schema`] on a new tape.
pub fn schema_tape(schema: &Object<'_>, uri: Option<&str>) -> PyResult<Tape> {
    let mut tape = Tape::default();
    write_schema(schema, uri, &mut tape).map(|()| tape)
}

enum Fault {
    NotJson(Path, String),
    Cycle,
    Limit(Limit),
    Python(PyErr),
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl Fault {
    fn in_value(self, py: Python<'_>) -> PyErr {
        match self {
            Self::NotJson(at, why) => {
                PyTypeError::new_err(format!("{}: {why}", path::display(&at)))
            }
            Self::Cycle => errors::beyond_limit(py, "the value contains itself", true),
            Self::Limit(limit) => errors::limit(py, limit),
            Self::Python(error) => error,
        }
    }

    fn in_schema(self, py: Python<'_>, uri: Option<&str>) -> PyErr {
        let (at, message) = match self {
            Self::NotJson(at, why) => (at, why),
            Self::Cycle => (Path::new(), "it contains itself; write recursion with $ref".into()),
            Self::Limit(limit) => (Path::new(), limit.to_string()),
            Self::Python(error) => return error,
        };
        let document = uri.map(|uri| Step::Key(uri.as_bytes().into()));
        let path = document.into_iter().chain(at).collect();
        errors::schema(py, SchemaError { path, problem: message, remedy: None })
    }
}

/// A container being copied.
struct Level<'py> {
    /// What was given, which tells a cycle.
    given: Object<'py>,
    items: Items<'py>,
    open: NodeId,
    count: usize,
}

enum Items<'py> {
    List(Bound<'py, PyList>),
    Tuple(Bound<'py, PyTuple>),
    Dict { dict: Bound<'py, PyDict>, position: ffi::Py_ssize_t, key: Option<Object<'py>> },
}

impl<'py> Level<'py> {
    /// The next element or value. A container that changes meanwhile is read as it then is.
    #[inline(always)]
    fn advance(&mut self) -> Option<Object<'py>> {
        let item = match &mut self.items {
            Items::List(list) => (self.count < list.len()).then(|| list.get_item(self.count))?.ok(),
            Items::Tuple(tuple) => tuple.as_slice().get(self.count).cloned(),
            Items::Dict { dict, position, key } => {
                let [next_key, value] = next_member(dict, position)?;
                *key = Some(next_key);
                Some(value)
            }
        };
        self.count += usize::from(item.is_some());
        item
    }

    fn step(&self) -> Option<Step> {
        match &self.items {
            Items::Dict { key, .. } => encoded(key.as_ref()?.cast().ok()?).ok().map(Step::Key),
            _ => self.count.checked_sub(1).map(Step::Index),
        }
    }
}

struct Writer<'t, 'py, const SPELLED: bool> {
    tape: &'t mut Tape,
    levels: Vec<Level<'py>>,
    text_bytes: usize,
    spelling: Buffer<u8>,
}

fn write<const SPELLED: bool>(value: &Object<'_>, tape: &mut Tape) -> Result<usize, Fault> {
    let mut writer = Writer::<SPELLED> {
        tape,
        levels: Vec::with_capacity(8),
        text_bytes: 0,
        spelling: Buffer::new(),
    };
    writer.value(value)?;
    while let Some(level) = writer.levels.last_mut() {
        let Some(item) = level.advance() else {
            writer.tape.close(level.open, level.count);
            writer.levels.pop();
            continue;
        };
        if let Items::Dict { key: Some(key), .. } = &level.items {
            let Ok(name) = key.cast::<PyString>() else {
                let why = format!("a key must be a str, not {}", key.get_type().name()?);
                return Err(writer.not_json(why));
            };
            writer.text_bytes += push_string(writer.tape, name, writer.text_bytes)?;
        }
        writer.value(&item)?;
        if writer.size() > LIMITS.text_bytes {
            return Err(Fault::Limit(Limit::TextSize));
        }
    }
    Ok(writer.size())
}

/// Adds a string to a tape that has `written` bytes of them, and returns its size.
#[inline(always)]
fn push_string(
    tape: &mut Tape,
    text: &Bound<'_, PyString>,
    written: usize,
) -> Result<usize, Fault> {
    let units = Units::of_str(text)?;
    if written + units.size_in_bytes() > LIMITS.text_bytes {
        return Err(Fault::Limit(Limit::TextSize));
    }
    with_units!(units, |units| tape.push_string(units));
    Ok(units.size_in_bytes())
}

impl<'py, const SPELLED: bool> Writer<'_, 'py, SPELLED> {
    fn size(&self) -> usize {
        self.text_bytes + self.tape.len() * NODE_BYTES
    }

    #[inline(always)]
    fn value(&mut self, value: &Object<'py>) -> Result<(), Fault> {
        if let Ok(text) = value.cast::<PyString>() {
            self.text_bytes += push_string(self.tape, text, self.text_bytes)?;
        } else if let Ok(truth) = value.cast_exact::<PyBool>() {
            self.tape.push_bool(truth.is_true());
        } else if value.is_instance_of::<PyInt>() {
            self.int(value)?;
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.open(value, Items::Dict { dict: dict.clone(), position: 0, key: None })?;
        } else if let Ok(list) = value.cast::<PyList>() {
            self.open(value, Items::List(list.clone()))?;
        } else if value.is_none() {
            self.tape.push_null();
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.float(float.value());
        } else {
            self.other(value)?;
        }
        Ok(())
    }

    #[inline]
    fn int(&mut self, value: &Object<'py>) -> PyResult<()> {
        if let Ok(int) = value.extract::<i64>() {
            if SPELLED {
                self.spelling.clear();
                spell_int(int, &mut self.spelling);
            }
            self.tape.push_int(int, &self.spelling);
        } else {
            let py = value.py();
            let digits = py.get_type::<PyInt>().call_method1(intern!(py, "__repr__"), (value,))?;
            let digits: &str = digits.extract()?;
            self.text_bytes += digits.len();
            self.tape.push_big_int(digits.as_bytes());
        }
        Ok(())
    }

    #[inline]
    fn float(&mut self, float: f64) {
        if SPELLED {
            self.spelling.clear();
            spell_float(float, &mut self.spelling);
        }
        self.tape.push_float(float, &self.spelling);
    }

    #[inline(never)]
    fn other(&mut self, value: &Object<'py>) -> Result<(), Fault> {
        let py = value.py();
        if let Ok(tuple) = value.cast::<PyTuple>() {
            return self.open(value, Items::Tuple(tuple.clone()));
        }
        if let Ok(mapping) = value.cast::<PyMapping>() {
            let dict = PyDict::new(py);
            dict.update(mapping)?;
            return self.open(value, Items::Dict { dict, position: 0, key: None });
        }
        if value.is_instance(&py.import("decimal")?.getattr("Decimal")?)?
            && let digits = value.str()?
            && !digits.to_str()?.starts_with(['[', '{'])
            && strict::parse(digits.to_str()?.as_bytes(), self.tape).is_ok()
        {
            self.text_bytes += digits.len()?;
            return Ok(());
        }
        Err(self.not_json(format!("a value of type {} is not JSON data", value.get_type().name()?)))
    }

    #[inline]
    fn open(&mut self, given: &Object<'py>, items: Items<'py>) -> Result<(), Fault> {
        let depth = self.levels.len();
        if depth.is_multiple_of(CYCLE_CHECK_LEVELS)
            && self.levels.iter().any(|level| level.given.is(given))
        {
            return Err(Fault::Cycle);
        } else if depth == LIMITS.depth {
            return Err(Fault::Limit(Limit::Depth));
        }
        let is_object = matches!(items, Items::Dict { .. });
        let open = self.tape.open(if is_object { Container::Object } else { Container::Array });
        self.levels.push(Level { given: given.clone(), items, open, count: 0 });
        Ok(())
    }

    #[cold]
    fn not_json(&self, why: String) -> Fault {
        Fault::NotJson(self.levels.iter().map_while(Level::step).collect(), why)
    }
}
