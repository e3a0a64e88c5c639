//! The keys seen lately, so that a key is made and hashed once, however often it occurs.

use jsonladder_core::internal::scan::BLOCK;
use jsonladder_core::internal::text::{Run, Unit};
use pyo3::prelude::*;

use super::{Object, strings};

const SHORT_SETS: usize = 1024;
const LONG_SETS: usize = 512;
/// The units in the longest key that is kept.
const LONGEST: usize = 128;

/// Two caches, in which a key has a choice of two places. The newer key of a set comes first.
pub struct Keys {
    short: Box<[[Entry<ShortName>; 2]; SHORT_SETS]>,
    long: Box<[[Entry<LongName>; 2]; LONG_SETS]>,
}

#[derive(Default)]
struct Entry<Name> {
    name: Name,
    key: Option<Py<PyAny>>,
}

/// ASCII that fits one block, padded with zeros.
#[derive(Default, PartialEq)]
struct ShortName {
    words: [u64; 2],
    len: usize,
}

/// Any other key, as the memory of its units. The same bytes can spell different keys in different
/// kinds of unit.
#[derive(Default)]
struct LongName {
    bytes: Box<[u8]>,
    unit: (u8, bool),
}

impl Default for Keys {
    fn default() -> Self {
        fn table<T: Default, const N: usize>() -> Box<[T; N]> {
            // By way of a vector, since the array is too large for a small thread's stack.
            let sets: Box<[T]> = (0..N).map(|_| T::default()).collect();
            sets.try_into().unwrap_or_else(|_| unreachable!("there are N sets"))
        }
        Self { short: table(), long: table() }
    }
}

#[inline(always)]
fn mix(first: u64, second: u64) -> u64 {
    let product =
        u128::from(first ^ 0x9E37_79B9_7F4A_7C15) * u128::from(second ^ 0xD1B5_4A32_D192_ED03);
    (product >> 64) as u64 ^ product as u64
}

impl Keys {
    /// The `str` for a key, with its hash worked out.
    #[inline(always)]
    pub fn get<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        content: Run<'_, U>,
        ascii: bool,
    ) -> Option<Object<'py>> {
        if !ascii || content.len() > BLOCK {
            return self.get_long(py, content);
        }
        let bits = content.block(0).first(content.len()).bits();
        let name = ShortName { words: [bits as u64, (bits >> 64) as u64], len: content.len() };
        let set = &mut self.short[(mix(name.words[0], name.words[1]) >> 32) as usize % SHORT_SETS];
        find(py, set, |known| *known == name).or_else(|| admit(py, set, name, content))
    }

    #[inline(never)]
    fn get_long<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        content: Run<'_, U>,
    ) -> Option<Object<'py>> {
        if content.len() > LONGEST {
            return hashed(py, content);
        }
        let units = content.units();
        // SAFETY: a unit is a plain integer, so its memory is initialised bytes.
        let bytes: &[u8] =
            unsafe { std::slice::from_raw_parts(units.as_ptr().cast(), size_of_val(units)) };
        let unit = (size_of::<U>() as u8, U::UTF8);
        let (words, rest) = bytes.as_chunks();
        let last = match bytes.last_chunk() {
            Some(&last) => u64::from_le_bytes(last),
            None => rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let hash = words.iter().fold(last, |hash, &word| mix(hash, u64::from_le_bytes(word)));
        let set = &mut self.long[(mix(hash, 0) >> 32) as usize % LONG_SETS];
        find(py, set, |known| known.unit == unit && *known.bytes == *bytes)
            .or_else(|| admit(py, set, LongName { bytes: bytes.into(), unit }, content))
    }
}

#[inline(always)]
fn find<'py, Name>(
    py: Python<'py>,
    set: &[Entry<Name>; 2],
    is_wanted: impl Fn(&Name) -> bool,
) -> Option<Object<'py>> {
    let entry = set.iter().find(|entry| is_wanted(&entry.name))?;
    entry.key.as_ref().map(|key| key.bind(py).clone())
}

#[inline(never)]
fn admit<'py, Name, U: Unit>(
    py: Python<'py>,
    set: &mut [Entry<Name>; 2],
    name: Name,
    content: Run<'_, U>,
) -> Option<Object<'py>> {
    let key = hashed(py, content)?;
    set.swap(0, 1);
    let oldest = std::mem::replace(&mut set[0], Entry { name, key: Some(key.clone().unbind()) });
    drop(oldest.key.map(|key| key.into_bound(py)));
    Some(key)
}

fn hashed<'py, U: Unit>(py: Python<'py>, content: Run<'_, U>) -> Option<Object<'py>> {
    let key = strings::checked_string(py, content)?;
    // SAFETY: `key` is a live str. Hashing one cannot fail, and stores the hash in it.
    unsafe { pyo3::ffi::PyObject_Hash(key.as_ptr()) };
    Some(key)
}
