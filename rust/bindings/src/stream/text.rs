//! The chunks so far as one text in UTF-8, however they were cut.

use jsonladder_core::internal::limits::LIMITS;
use jsonladder_core::internal::memory::Buffer;
use jsonladder_core::internal::scan;
use pyo3::exceptions::{PyTypeError, PyUnicodeDecodeError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView, PyString};

use crate::objects;
use crate::schema::beyond_limit;
use crate::units::{Units, with_units};

#[derive(Default)]
pub struct Text {
    bytes: Buffer<u8>,
    /// The bytes that are known to be whole characters.
    checked: usize,
    has_str: bool,
    /// Why no more is taken.
    fault: Option<PyErr>,
}

impl Text {
    /// Adds a chunk. After invalid UTF-8 or too much text, every later chunk fails in the same way.
    pub fn push(&mut self, chunk: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = chunk.py();
        if let Some(fault) = &self.fault {
            return Err(fault.clone_ref(py));
        }
        if let Ok(string) = chunk.cast::<PyString>() {
            let was_whole = self.checked == self.bytes.len();
            with_units!(Units::of_str(string)?, |units| scan::push_utf8(&mut self.bytes, units));
            self.has_str = true;
            if was_whole {
                self.checked = self.bytes.len();
            }
        } else if let Ok(bytes) = chunk.cast::<PyBytes>() {
            self.bytes.extend_from_slice(bytes.as_bytes());
        } else if chunk.is_instance_of::<PyByteArray>() || chunk.is_instance_of::<PyMemoryView>() {
            return self.push(&py.get_type::<PyBytes>().call1((chunk,))?);
        } else {
            let class = chunk.get_type().name()?;
            return Err(PyTypeError::new_err(format!("a chunk must be str or bytes, not {class}")));
        }
        self.check(py).inspect_err(|fault| self.fault = Some(fault.clone_ref(py)))
    }

    fn check(&mut self, py: Python<'_>) -> PyResult<()> {
        if self.bytes.len() > LIMITS.text_bytes {
            let limit = jsonladder_core::internal::limits::Limit::TextSize;
            return Err(beyond_limit(py, &limit.to_string(), false));
        }
        let rest = &self.bytes[self.checked..];
        self.checked += match str::from_utf8(rest) {
            Ok(_) => rest.len(),
            Err(cut) if cut.error_len().is_none() => cut.valid_up_to(),
            Err(_) => self.decoded_by_python(py)?,
        };
        Ok(())
    }

    /// Python decides about surrogates, which `json.loads` lets pass, and words the error.
    #[cold]
    fn decoded_by_python(&self, py: Python<'_>) -> PyResult<usize> {
        let decode = |bytes: &[u8]| {
            let arguments = (crate::memory::bytes(py, bytes), "surrogatepass", false);
            py.import("codecs")?.call_method1("utf_8_decode", arguments)?.get_item(1)?.extract()
        };
        // The second error gives the position in the whole text.
        decode(&self.bytes[self.checked..]).or_else(|error: PyErr| {
            let is_invalid = error.is_instance_of::<PyUnicodeDecodeError>(py);
            if is_invalid { decode(&self.bytes).and(Err(error)) } else { Err(error) }
        })
    }

    /// The whole characters so far.
    pub fn characters(&self) -> &[u8] {
        &self.bytes[..self.checked]
    }

    /// Whether all that was fed is text, and within the limit.
    pub fn is_sound(&self) -> bool {
        self.fault.is_none() && self.checked == self.bytes.len()
    }

    /// The chunks joined: as bytes if they all were, or if they cannot be a `str`.
    pub fn joined<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if self.is_sound() && (self.has_str || self.bytes.is_empty()) {
            Ok(objects::string(py, &self.bytes)?.into_any())
        } else {
            Ok(crate::memory::bytes(py, &self.bytes).into_any())
        }
    }
}
