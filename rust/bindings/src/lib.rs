//! The extension module `jsonladder._native`.

mod bare;
mod batch;
mod calls;
mod document;
mod dumps;
mod errors;
mod fix;
mod hooks;
mod input;
mod items;
mod judge;
mod kept;
mod loads;
mod memory;
mod objects;
mod options;
mod parse;
mod read;
mod request;
mod responses;
mod result;
mod schema;
mod schema_methods;
mod stream;
mod units;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    objects::register(module)?;
    loads::register(module, wrap_pyfunction!(read::general_loads, module)?)?;
    bare::register::<dumps::Dumps>(module)?;
    bare::register::<dumps::Dump>(module)?;
    module.add_function(wrap_pyfunction!(read::repair, module)?)?;
    module.add_function(wrap_pyfunction!(parse::parse, module)?)?;
    module.add_function(wrap_pyfunction!(parse::parse_all, module)?)?;
    module.add_function(wrap_pyfunction!(parse::_parse_any_bracket, module)?)?;
    module.add_function(wrap_pyfunction!(parse::_plain_value, module)?)?;
    module.add_function(wrap_pyfunction!(hooks::_set_hooks, module)?)?;
    module.add_function(wrap_pyfunction!(options::_stop_of, module)?)?;
    module.add_class::<result::ParseResult>()?;
    module.add_class::<fix::PyFix>()?;
    schema::register(module)?;
    stream::register(module)?;
    batch::register(module)?;
    calls::register(module)?;
    responses::register(module)?;
    Ok(())
}
