//! The general path of `loads`.

use jsonladder_core::strict;
use jsonladder_core::tape::Tape;
use pyo3::prelude::*;

use crate::input::{Input, with_units};
use crate::objects;

#[pyfunction]
#[pyo3(name = "loads", signature = (s, *, allow=None))]
pub fn general_loads<'py>(
    s: &Bound<'py, PyAny>,
    allow: Option<&str>,
) -> PyResult<Bound<'py, PyAny>> {
    let _ = allow;
    let input = Input::new(s)?;
    let mut tape = Tape::default();
    match with_units!(input.units()?, |text| strict::parse(text, &mut tape)) {
        Ok(()) => objects::from_tape(s.py(), tape.root()),
        Err(error) => {
            let class = s.py().import("jsonladder")?.getattr("DecodeError")?;
            let arguments = ("Invalid JSON", input.to_str()?, input.str_index(error.offset));
            Err(PyErr::from_value(class.call1(arguments)?))
        }
    }
}
