//! New values have no cycles, yet the collector would walk all of them again and again as their
//! number grows.

use pyo3::ffi;
use pyo3::prelude::*;

/// Holds back the cycle collector while it lives.
pub struct CollectorPause<'py> {
    _attached: Python<'py>,
}

impl<'py> CollectorPause<'py> {
    /// `None` if the collector is off already.
    #[inline(always)]
    pub fn new(py: Python<'py>) -> Option<Self> {
        // SAFETY: the thread is attached.
        let was_on = unsafe { ffi::PyGC_Disable() } != 0;
        was_on.then(|| Self { _attached: py })
    }
}

impl Drop for CollectorPause<'_> {
    fn drop(&mut self) {
        // SAFETY: the thread is still attached.
        unsafe { ffi::PyGC_Enable() };
    }
}
