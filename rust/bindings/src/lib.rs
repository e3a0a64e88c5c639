//! The extension module `jsonladder._native`.

mod input;
mod kept;
mod loads;
mod objects;
mod read;
mod schema;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    loads::register(module, wrap_pyfunction!(read::general_loads, module)?)?;
    schema::register(module)?;
    Ok(())
}
