//! Working memory that is kept from one call to the next, with no lock.

/// Defines `fn $name(py, work)`, which lends `work` a kept `$type`.
///
/// The value is taken out of its slot while it is lent. So a call that starts meanwhile, from a
/// finalizer or another thread, finds the slot empty and makes a value of its own.
macro_rules! kept {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident() -> $type:ty) => {
        $(#[$doc])*
        #[inline(always)]
        $visibility fn $name<R>(py: pyo3::Python<'_>, work: impl FnOnce(&mut $type) -> R) -> R {
            use $crate::kept::Slot;
            #[cfg(not(Py_GIL_DISABLED))]
            static SLOT: Slot<$type> = Slot::new();
            #[cfg(Py_GIL_DISABLED)]
            thread_local!(static SLOT: Slot<$type> = const { Slot::new() });

            let kept = SLOT.try_with(|slot| slot.replace(py, None)).ok().flatten();
            let mut value = kept.unwrap_or_else($crate::kept::fresh);
            let result = work(&mut value);
            let _ = SLOT.try_with(|slot| slot.replace(py, Some(value)));
            result
        }
    };
}
pub(crate) use kept;

use std::cell::Cell;

use pyo3::Python;

/// Where a value is kept: one for the process where there is a GIL, else one for each thread.
pub struct Slot<T>(Cell<Option<Box<T>>>);

// SAFETY: the cell is reached only with a `Python` token, which here means holding the GIL.
#[cfg(not(Py_GIL_DISABLED))]
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    pub const fn new() -> Self {
        Self(Cell::new(None))
    }

    #[inline(always)]
    pub fn replace(&self, _: Python<'_>, value: Option<Box<T>>) -> Option<Box<T>> {
        self.0.replace(value)
    }

    /// Gives a static the interface of a thread-local.
    #[cfg(not(Py_GIL_DISABLED))]
    #[inline(always)]
    pub fn try_with<R>(&self, work: impl FnOnce(&Self) -> R) -> Result<R, ()> {
        Ok(work(self))
    }
}

#[cold]
pub fn fresh<T: Default>() -> Box<T> {
    Box::default()
}

/// An empty vector with the memory of another.
#[inline(always)]
pub fn recycled<A, B>(mut vector: Vec<A>) -> Vec<B> {
    const { assert!(size_of::<A>() == size_of::<B>() && align_of::<A>() == align_of::<B>()) };
    vector.clear();
    let mut vector = std::mem::ManuallyDrop::new(vector);
    // SAFETY: there are no elements, and the two types have one layout.
    unsafe { Vec::from_raw_parts(vector.as_mut_ptr().cast(), 0, vector.capacity()) }
}
