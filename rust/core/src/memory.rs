//! Buffers that grow with the input, and that fail without ending the process.
//!
//! A `Vec` aborts when it cannot grow. These unwind instead, to the caller's [`attempt`], so the
//! loops that fill them carry no error of their own.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// A buffer could not grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("out of memory")]
pub struct OutOfMemory;

impl OutOfMemory {
    /// Leaves the work, for the nearest [`attempt`]. It prints nothing, as a panic would.
    #[cold]
    pub fn unwind(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

/// Does `work`, unless memory runs out. What it was changing must then not be used again.
#[inline(always)]
pub fn attempt<R>(work: impl FnOnce() -> R) -> Result<R, OutOfMemory> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|cause| if cause.is::<OutOfMemory>() { OutOfMemory } else { resume_unwind(cause) })
}

/// Makes room for `more` elements.
#[inline(always)]
pub fn reserve<T>(vector: &mut Vec<T>, more: usize) {
    if vector.capacity() - vector.len() < more {
        grow(vector, more);
    }
}

#[cold]
#[inline(never)]
fn grow<T>(vector: &mut Vec<T>, more: usize) {
    if vector.try_reserve(more).is_err() {
        OutOfMemory.unwind();
    }
}

/// Appends one element.
#[inline(always)]
pub fn push<T>(vector: &mut Vec<T>, value: T) {
    if size_of::<T>() > size_of::<usize>() {
        // Handed to a call, it would be built on the stack, and copying it from there stalls.
        reserve(vector, 1);
        vector.push(value)
    } else if vector.len() == vector.capacity() {
        grow_and_push(vector, value)
    } else {
        vector.push(value)
    }
}

#[cold]
#[inline(never)]
fn grow_and_push<T>(vector: &mut Vec<T>, value: T) {
    grow(vector, 1);
    vector.push(value);
}

/// Makes sure of room for the small allocations of one more step, which would abort.
pub fn keep_headroom() {
    std::hint::black_box(Buffer::<u8>::with_capacity(1 << 14));
}

/// Adds to a set, and says whether the value was new.
#[inline]
pub fn insert<T: Eq + Hash>(set: &mut HashSet<T, impl BuildHasher>, value: T) -> bool {
    if set.try_reserve(1).is_err() {
        OutOfMemory.unwind();
    }
    set.insert(value)
}

/// Collects values into a set.
pub fn set_of<T: Eq + Hash>(values: impl IntoIterator<Item = T>) -> foldhash::HashSet<T> {
    let mut set = HashSet::default();
    values.into_iter().for_each(|value| _ = insert(&mut set, value));
    set
}

/// A `Vec` whose ways of growing go through [`reserve`].
#[derive(Debug, PartialEq, Eq)]
pub struct Buffer<T>(pub Vec<T>);

impl<T> Buffer<T> {
    /// An empty buffer.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// An empty buffer with room for `capacity` elements.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let mut buffer = Self::new();
        reserve(&mut buffer, capacity);
        buffer
    }

    /// Appends one element.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        push(&mut self.0, value);
    }

    /// Appends elements.
    #[inline]
    pub fn extend(&mut self, values: impl IntoIterator<Item = T>) {
        let values = values.into_iter();
        reserve(&mut self.0, values.size_hint().0);
        values.for_each(|value| self.push(value));
    }

    /// Appends copies of elements.
    #[inline(always)]
    pub fn extend_from_slice(&mut self, values: &[T])
    where
        T: Clone,
    {
        if self.0.capacity() - self.0.len() < values.len() {
            self.grow_and_extend(values);
        } else {
            self.0.extend_from_slice(values);
        }
    }

    #[cold]
    #[inline(never)]
    fn grow_and_extend(&mut self, values: &[T])
    where
        T: Clone,
    {
        grow(&mut self.0, values.len());
        self.0.extend_from_slice(values);
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Clone> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::new();
        copy.extend_from_slice(self);
        copy
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> FromIterator<T> for Buffer<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut buffer = Self::new();
        buffer.extend(values);
        buffer
    }
}

impl<T> IntoIterator for Buffer<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'b, T> IntoIterator for &'b Buffer<T> {
    type Item = &'b T;
    type IntoIter = std::slice::Iter<'b, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// A stable sort, which takes memory of its own.
pub fn sort_by_key<T, K: Ord>(values: &mut [T], key: impl FnMut(&T) -> K) {
    const SORTED_ON_THE_STACK: usize = 128;
    if values.len() > SORTED_ON_THE_STACK {
        // The sort would abort without it, so ask for it first.
        std::hint::black_box(Buffer::<T>::with_capacity(values.len()));
    }
    values.sort_by_key(key);
}
