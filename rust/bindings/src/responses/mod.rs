//! What the APIs send and are sent: their responses, and the definitions of tools.

mod definitions;
mod plain;
mod reading;

use pyo3::prelude::*;

pub use self::plain::wire_tape;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plain::_plain, module)?)?;
    module.add_function(wrap_pyfunction!(plain::_is_blank, module)?)?;
    module.add_function(wrap_pyfunction!(reading::_is_response, module)?)?;
    module.add_function(wrap_pyfunction!(reading::_read_response, module)?)?;
    module.add_function(wrap_pyfunction!(reading::_received, module)?)?;
    module.add_function(wrap_pyfunction!(definitions::_definition, module)?)?;
    module.add_function(wrap_pyfunction!(definitions::_parameters, module)?)?;
    module.add_function(wrap_pyfunction!(definitions::_aliases, module)?)
}
