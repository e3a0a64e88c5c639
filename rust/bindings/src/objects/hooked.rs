//! The hooks of `json.loads`, called as json calls them while a value is built.

use jsonladder_core::internal::sink::{Container, Flow, Sink, Stopped};
use jsonladder_core::internal::tape::Value;
use jsonladder_core::internal::text::{Run, Unit};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::builder::{self, Builder};
use super::{Object, strings};

#[derive(Default)]
pub struct Hooks<'py> {
    object: Option<Object<'py>>,
    pairs: Option<Object<'py>>,
    int: Option<Object<'py>>,
    float: Option<Object<'py>>,
    constant: Option<Object<'py>>,
}

impl<'py> Hooks<'py> {
    /// Takes one keyword argument, and says whether it is a hook.
    pub fn set(&mut self, name: &[u8], hook: &Object<'py>) -> PyResult<bool> {
        let (place, is_given) = match name {
            b"object_hook" => (&mut self.object, !hook.is_none()),
            b"object_pairs_hook" => (&mut self.pairs, !hook.is_none()),
            b"parse_int" => (&mut self.int, hook.is_truthy()?),
            b"parse_float" => (&mut self.float, hook.is_truthy()?),
            b"parse_constant" => (&mut self.constant, hook.is_truthy()?),
            _ => return Ok(false),
        };
        *place = is_given.then(|| hook.clone());
        Ok(true)
    }

    pub fn is_empty(&self) -> bool {
        [&self.object, &self.pairs, &self.int, &self.float, &self.constant]
            .iter()
            .all(|hook| hook.is_none())
    }

    /// What the hooks make of a value.
    pub fn apply(&self, py: Python<'py>, value: Value<'_>) -> PyResult<Object<'py>> {
        // With no size, the collector stays as the hooks expect it.
        builder::build(py, 0, |builder| value.replay(&mut Hooked { builder, hooks: self }))
            .map(|(value, ())| value)
            .map_err(|_| PyErr::fetch(py))
    }
}

struct Hooked<'b, 'w, 'py> {
    builder: &'b mut Builder<'w, 'py>,
    hooks: &'b Hooks<'py>,
}

impl<'py> Hooked<'_, '_, 'py> {
    fn call(&mut self, hook: &Object<'py>, argument: Option<Object<'py>>) -> Flow {
        let argument = argument.ok_or(Stopped)?;
        // SAFETY: both are live, and the call returns a new reference or null.
        let made = unsafe {
            let made = ffi::PyObject_CallOneArg(hook.as_ptr(), argument.as_ptr());
            Bound::from_owned_ptr_or_opt(hook.py(), made)
        };
        self.builder.push_any(made)
    }

    fn spell<U: Unit>(&mut self, hook: &Object<'py>, spelling: Run<'_, U>) -> Flow {
        self.call(hook, strings::checked_string(hook.py(), spelling))
    }
}

impl Sink for Hooked<'_, '_, '_> {
    type Open = ();

    fn null(&mut self) -> Flow {
        self.builder.null()
    }

    fn bool(&mut self, value: bool) -> Flow {
        self.builder.bool(value)
    }

    fn int<U: Unit>(&mut self, value: i64, spelling: Run<'_, U>) -> Flow {
        match &self.hooks.int {
            Some(hook) => self.spell(hook, spelling),
            None => self.builder.int(value, spelling),
        }
    }

    fn float<U: Unit>(&mut self, value: f64, spelling: Run<'_, U>) -> Flow {
        let is_word = spelling.units().last().is_some_and(|last| last.byte().is_ascii_alphabetic());
        match if is_word { &self.hooks.constant } else { &self.hooks.float } {
            Some(hook) => self.spell(hook, spelling),
            None => self.builder.float(value, spelling),
        }
    }

    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        match &self.hooks.int {
            Some(hook) => self.spell(hook, Run::whole(digits)),
            None => self.builder.big_int(digits),
        }
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        self.builder.string(content, ascii)
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        self.builder.key(content, ascii)
    }

    fn begin(&mut self, _: Container) {}

    fn end(&mut self, container: Container, (): (), count: usize) -> Flow {
        match (container, &self.hooks.pairs, &self.hooks.object) {
            (Container::Object, Some(hook), _) => {
                let (py, members) = (hook.py(), self.builder.take(2 * count));
                let (pairs, _) = members.as_slice().as_chunks::<2>();
                let list = PyList::empty(py);
                let filled = pairs.iter().try_for_each(|pair| list.append(PyTuple::new(py, pair)?));
                drop(members);
                self.call(hook, filled.map(|()| list.into_any()).map_err(|it| it.restore(py)).ok())
            }
            (Container::Object, _, Some(hook)) => {
                self.builder.end(container, (), count)?;
                let dict = self.builder.take(1).next();
                self.call(hook, dict)
            }
            _ => self.builder.end(container, (), count),
        }
    }
}
