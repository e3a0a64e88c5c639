//! The sink that builds Python objects.
//!
//! Values wait on a stack until their container ends, so each container is made at its final size.

use jsonladder_core::internal::memory;
use jsonladder_core::internal::sink::{Flow, Sink, Stopped};
use jsonladder_core::internal::tape::Container;
use jsonladder_core::internal::text::{Run, Unit};
use pyo3::prelude::*;
use pyo3::types::PyBool;

use super::keys::Keys;
use super::{CollectorPause, Object, make, strings};
use crate::kept::{kept, recycled};

/// A stack with room for more values than this is not kept.
const KEPT_VALUES: usize = 1 << 16;

#[derive(Default)]
struct Workspace {
    /// Empty between calls.
    stack: Vec<Py<PyAny>>,
    keys: Keys,
}

kept!(fn with_workspace() -> Workspace);

pub struct Builder<'w, 'py> {
    py: Python<'py>,
    stack: Vec<Object<'py>>,
    keys: &'w mut Keys,
    /// The height of the stack just after the last container was put on it.
    last_container: usize,
    /// It must be set for a parser that goes by [`Sink::STOPS_AT_DUPLICATE`].
    pub stops_at_duplicate: bool,
}

/// A document with fewer units or nodes than this would set off the collector once at most.
const MANY: usize = 2048;

/// The one value that `fill` gives to the builder, from `size` units or nodes, and its answer.
#[inline(always)]
pub fn build<'py, T, E>(
    py: Python<'py>,
    size: usize,
    fill: impl FnOnce(&mut Builder<'_, 'py>) -> Result<T, E>,
) -> Result<(Object<'py>, T), E> {
    // From 3.12 on, Python itself waits until the call returns.
    let _pause = if cfg!(not(Py_3_12)) && size >= MANY { CollectorPause::new(py) } else { None };
    with_workspace(py, |Workspace { stack, keys }| {
        let mut builder = Builder {
            py,
            stack: recycled(std::mem::take(stack)),
            keys,
            last_container: 0,
            stops_at_duplicate: false,
        };
        let root = fill(&mut builder)
            .map(|answer| (builder.stack.pop().expect("a value was built"), answer));
        if builder.stack.capacity() <= KEPT_VALUES {
            *stack = recycled(builder.stack);
        }
        root
    })
}

impl<'py> Builder<'_, 'py> {
    #[inline(always)]
    fn push(&mut self, made: Option<Object<'py>>) -> Flow {
        memory::push(&mut self.stack, made.ok_or(Stopped)?);
        Ok(())
    }

    /// Adds a value that was made elsewhere, and may be a container.
    #[inline(always)]
    pub fn push_any(&mut self, made: Option<Object<'py>>) -> Flow {
        self.last_container = self.stack.len() + 1;
        self.push(made)
    }

    /// Takes off the last keys and values.
    pub fn take(&mut self, count: usize) -> std::vec::Drain<'_, Object<'py>> {
        self.stack.drain(self.stack.len() - count..)
    }
}

impl Sink for Builder<'_, '_> {
    type Open = ();
    const READS_SPELLING: bool = false;
    const STOPS_AT_DUPLICATE: bool = true;

    #[inline(always)]
    fn null(&mut self) -> Flow {
        self.push(Some(self.py.None().into_bound(self.py)))
    }

    #[inline(always)]
    fn bool(&mut self, value: bool) -> Flow {
        self.push(Some(PyBool::new(self.py, value).to_owned().into_any()))
    }

    #[inline(always)]
    fn int<U: Unit>(&mut self, value: i64, _: Run<'_, U>) -> Flow {
        self.push(make::int(self.py, value))
    }

    #[inline(always)]
    fn float<U: Unit>(&mut self, value: f64, _: Run<'_, U>) -> Flow {
        self.push(make::float(self.py, value))
    }

    #[cold]
    fn big_int<U: Unit>(&mut self, digits: &[U]) -> Flow {
        self.push(make::big_int(self.py, digits))
    }

    #[inline(always)]
    fn string<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        // SAFETY: `Sink` promises this of `ascii`, and only the core's readers are given this sink.
        self.push(unsafe { strings::string(self.py, content, ascii) })
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, content: Run<'_, U>, ascii: bool) -> Flow {
        let key = self.keys.get(self.py, content, ascii);
        self.push(key)
    }

    fn take_back(&mut self, _: bool) -> Flow {
        self.stack.pop();
        Ok(())
    }

    #[inline(always)]
    fn begin(&mut self, _: Container) {}

    #[inline(always)]
    fn end(&mut self, container: Container, (): (), count: usize) -> Flow {
        let made = match container {
            Container::Array => make::list(self.py, &mut self.stack, count),
            Container::Object => {
                let nested = self.last_container + 2 * count > self.stack.len();
                make::dict(self.py, &mut self.stack, count, nested, self.stops_at_duplicate)
            }
        };
        self.push_any(made)
    }
}
