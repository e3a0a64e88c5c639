//! Plain Python data handed straight to a sink, which saves copying it to a tape.

use jsonladder_core::internal::limits::LIMITS;
use jsonladder_core::internal::sink::{Flow, Sink, Stopped};
use jsonladder_core::internal::tape::Container;
use jsonladder_core::internal::text::Run;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

use super::data::NODE_BYTES;
use crate::objects::next_member;
use crate::units::{Units, with_units};

/// The levels of recursion that any stack has room for.
const MOST_LEVELS: usize = 48;

/// Hands over dicts, lists, strings, 64-bit numbers, booleans and None, with no spellings. It
/// stops at anything else and at a value that is deep or huge, all of which a tape can deal with.
pub fn feed<S: Sink>(value: &Bound<'_, PyAny>, sink: &mut S) -> Flow {
    Feeder { sink, bytes_left: LIMITS.text_bytes }.value(value, MOST_LEVELS)
}

struct Feeder<'s, S> {
    sink: &'s mut S,
    bytes_left: usize,
}

impl<S: Sink> Feeder<'_, S> {
    #[inline(always)]
    fn spend(&mut self, bytes: usize) -> Flow {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(Stopped)?;
        Ok(())
    }

    #[inline(always)]
    fn units<'t>(&mut self, text: &'t Bound<'_, PyString>) -> Flow<Units<'t>> {
        let units = Units::of_str(text).map_err(|_| Stopped)?;
        self.spend(units.size_in_bytes()).map(|()| units)
    }

    #[inline(always)]
    fn value(&mut self, value: &Bound<'_, PyAny>, levels: usize) -> Flow {
        let unspelled = Run::<u8>::whole(&[]);
        if let Ok(text) = value.cast_exact::<PyString>() {
            with_units!(self.units(text)?, |units| self.sink.string(Run::whole(units), false))
        } else if value.is_exact_instance_of::<PyInt>() {
            self.sink.int(value.extract().map_err(|_| Stopped)?, unspelled)
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            self.sink.float(float.value(), unspelled)
        } else if let Ok(truth) = value.cast_exact::<PyBool>() {
            self.sink.bool(truth.is_true())
        } else if value.is_none() {
            self.sink.null()
        } else {
            self.container(value, levels.checked_sub(1).ok_or(Stopped)?)
        }
    }

    #[inline(never)]
    fn container(&mut self, value: &Bound<'_, PyAny>, levels: usize) -> Flow {
        let mut count = 0;
        let (container, open) = if let Ok(dict) = value.cast_exact::<PyDict>() {
            let (open, mut position) = (self.sink.begin(Container::Object), 0);
            while let Some([key, member]) = next_member(dict, &mut position) {
                let key = self.units(key.cast_exact().map_err(|_| Stopped)?)?;
                with_units!(key, |units| self.sink.key(Run::whole(units), false))?;
                self.value(&member, levels)?;
                count += 1;
            }
            (Container::Object, open)
        } else {
            let list = value.cast_exact::<PyList>().map_err(|_| Stopped)?;
            let open = self.sink.begin(Container::Array);
            for element in list {
                self.value(&element, levels)?;
                count += 1;
            }
            (Container::Array, open)
        };
        self.spend(count * NODE_BYTES)?;
        self.sink.end(container, open, count)
    }
}
