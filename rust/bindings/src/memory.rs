//! Running out of memory, as Python's `MemoryError`.

use jsonladder_core::internal::memory::{self, OutOfMemory};
use pyo3::exceptions::PyMemoryError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Every entry point whose memory grows with its input runs inside this.
#[inline(always)]
pub fn or_memory_error<R>(work: impl FnOnce() -> PyResult<R>) -> PyResult<R> {
    memory::attempt(work).unwrap_or_else(|OutOfMemory| Err(PyMemoryError::new_err(())))
}

/// As `PyBytes::new`, which panics when there is no memory.
#[inline]
pub fn bytes<'py>(py: Python<'py>, content: &[u8]) -> Bound<'py, PyBytes> {
    // SAFETY: the call copies `content`, and returns a new reference to bytes, or null with an
    // exception set.
    unsafe {
        let made = ffi::PyBytes_FromStringAndSize(content.as_ptr().cast(), content.len() as isize);
        Bound::from_owned_ptr_or_err(py, made)
            .unwrap_or_else(|_| OutOfMemory.unwind())
            .cast_into_unchecked()
    }
}
