//! Strings and dicts written straight into memory, as CPython lays them out.
//!
//! This is the only code that relies on more than Python's headers promise. `build.rs` compiles it
//! for the versions that it has been tested on, in their usual build: 64 bits, with the GIL, and
//! not for debugging, and `probe` checks it at import. Otherwise the callers use the C API.

mod probe;

pub use probe::{confirm, is_confirmed};

use std::ffi::c_void;

use jsonladder_core::internal::scan::{BLOCK, Block};
use jsonladder_core::internal::text::{Run, Unit};
use pyo3::ffi::{self, PyASCIIObject, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::Object;

/// The header of a compact ASCII `str`. Its characters and a zero follow it.
#[repr(C)]
struct AsciiHeader {
    references: isize,
    class: *mut ffi::PyTypeObject,
    len: usize,
    hash: isize,
    state: u64,
    #[cfg(not(Py_3_12))]
    wide_copy: usize,
}

const HEADER: usize = size_of::<AsciiHeader>();
const _: () = assert!(HEADER == size_of::<PyASCIIObject>());

/// One byte to a character, compact, ASCII, and ready where there is such a flag.
const ASCII_STATE: u64 = 1 << 2 | 1 << 5 | 1 << 6 | if cfg!(Py_3_12) { 0 } else { 1 << 7 };

/// The characters that come before the first boundary of a block in the object.
const LEAD: usize = HEADER % BLOCK;

/// The `str` for two or more ASCII characters.
///
/// # Safety
/// The layouts are confirmed, and every unit is ASCII: Python hands out the characters of such a
/// `str` as UTF-8 without looking at them.
#[inline(always)]
pub unsafe fn ascii_string<'py, U: Unit>(
    py: Python<'py>,
    content: Run<'_, U>,
) -> Option<Object<'py>> {
    let len = content.len();
    debug_assert!(is_confirmed() && super::copying::is_ascii(content));
    debug_assert!(len >= 2, "Python shares its shorter strings");
    // The allocator rounds up to whole blocks anyway.
    let size = (HEADER + len + 1).next_multiple_of(BLOCK);
    // SAFETY: every write is within `size` bytes, as the comments below show, and the header and
    // the closing zero are written last. `str` frees its instances with the same allocator.
    unsafe {
        let object = ffi::PyObject_Malloc(size).cast::<u8>();
        if object.is_null() {
            return out_of_memory();
        }
        let data = object.add(HEADER);
        match content.ahead::<{ LEAD + 2 * BLOCK }>() {
            Some(units) if len < units.len() => {
                if LEAD != 0 {
                    data.copy_from_nonoverlapping(Block::load(units, 0).bytes().as_ptr(), LEAD);
                }
                // A block that starts within the characters or on the zero ends within `size`.
                // One that does not goes where the header will be, which saves a branch.
                for at in [LEAD, LEAD + BLOCK] {
                    let offset = std::hint::select_unpredictable(at <= len, HEADER + at, 0);
                    object.add(offset).cast::<[u8; BLOCK]>().write(Block::load(units, at).bytes());
                }
            }
            _ => super::copying::copy(
                content.units(),
                std::slice::from_raw_parts_mut(data.cast::<std::mem::MaybeUninit<u8>>(), len),
            ),
        }
        data.add(len).write(0);
        object.cast::<AsciiHeader>().write(AsciiHeader {
            references: 1,
            class: &raw mut ffi::PyUnicode_Type,
            len,
            hash: -1,
            state: ASCII_STATE,
            #[cfg(not(Py_3_12))]
            wide_copy: 0,
        });
        Bound::from_owned_ptr_or_opt(py, object.cast())
    }
}

#[cold]
fn out_of_memory<T>() -> Option<T> {
    // SAFETY: all callers are attached to the interpreter.
    unsafe { ffi::PyErr_NoMemory() };
    None
}

/// The header of a dict's table. After it come the slots, each the index of an entry or -1, and
/// then the entries, each a key and a value.
#[derive(PartialEq)]
#[repr(C)]
struct Table {
    references: isize,
    log2_slots: u8,
    log2_slot_bytes: u8,
    kind: u8,
    version: u32,
    free_entries: usize,
    entries: usize,
}

/// The kind of table whose keys are all `str`, and so hold their own hashes.
const STRING_KEYS: u8 = 1;

type Entry = [*mut PyObject; 2];

#[cfg(Py_3_13)]
use ffi::{PyMem_Free as free_table, PyMem_Malloc as allocate_table};
#[cfg(not(Py_3_13))]
use ffi::{PyObject_Free as free_table, PyObject_Malloc as allocate_table};

/// The entries that a table has room for.
const fn capacity(log2_slots: u32) -> usize {
    (2 << log2_slots) / 3
}

/// Gives an empty dict the table that inserting the members one by one would have ended with.
/// Returns false, with nothing changed, if two keys have one hash or memory runs out.
///
/// # Safety
/// The layouts are confirmed. `dict` is new, and nothing else has seen it. There is a member. On
/// success the dict has taken over the members' references, so the caller must forget them.
#[inline(always)]
pub unsafe fn fill_dict(dict: &Object<'_>, members: &[[Object<'_>; 2]], nested: bool) -> bool {
    debug_assert!(is_confirmed() && !members.is_empty());
    debug_assert!(dict.is_exact_instance_of::<PyDict>() && dict.is_empty().unwrap_or(false));
    // SAFETY: an `Object` is a pointer to a live object. A new dict shares the empty table, which
    // is counted before 3.12 and immortal after, and until 3.14 the collector does not track it.
    unsafe {
        let members = std::slice::from_raw_parts(members.as_ptr().cast::<Entry>(), members.len());
        let table = table_for(members);
        if table.is_null() {
            return false;
        }
        let fields = dict.as_ptr().cast::<ffi::PyDictObject>();
        if cfg!(not(Py_3_12)) {
            (*(*fields).ma_keys.cast::<Table>()).references -= 1;
        }
        (*fields).ma_keys = table.cast();
        (*fields).ma_used = members.len() as isize;
        if cfg!(not(Py_3_14)) && nested {
            ffi::PyObject_GC_Track(fields.cast());
        }
        true
    }
}

/// A table of the size that CPython gives these members, or null.
///
/// # Safety
/// The members are live.
#[inline(always)]
unsafe fn table_for(members: &[Entry]) -> *mut c_void {
    // SAFETY: the members fit the size that is chosen.
    unsafe {
        match members.len() {
            len if len <= capacity(3) => table_of::<i8>(members, 3),
            len if len <= capacity(4) => table_of::<i8>(members, 4),
            _ => large_table_of(members),
        }
    }
}

/// # Safety
/// The members are live.
#[inline(never)]
unsafe fn large_table_of(members: &[Entry]) -> *mut c_void {
    // SAFETY: each size gets the type of slot that CPython gives it.
    unsafe {
        match (5..32).find(|&log2_slots| capacity(log2_slots) >= members.len()) {
            Some(log2_slots @ ..8) => table_of::<i8>(members, log2_slots),
            Some(log2_slots @ 8..16) => table_of::<i16>(members, log2_slots),
            Some(log2_slots) => table_of::<i32>(members, log2_slots),
            None => std::ptr::null_mut(),
        }
    }
}

/// A table of the members, or null. It counts no references.
///
/// # Safety
/// The members are live, and fit a table of this size, for which `Slot` is CPython's type.
#[inline(always)]
unsafe fn table_of<Slot>(members: &[Entry], log2_slots: u32) -> *mut c_void
where
    Slot: Copy + Into<i64> + TryFrom<usize>,
{
    let (slot_count, room) = (1_usize << log2_slots, capacity(log2_slots));
    let slot_bytes = slot_count * size_of::<Slot>();
    // SAFETY: the slots are reached modulo their number, and the entries by the index of a member.
    // A key's hash is read only once the key is known to be a `str`.
    unsafe {
        let table = allocate_table(size_of::<Table>() + slot_bytes + room * size_of::<Entry>());
        if table.is_null() {
            return table;
        }
        table.cast::<Table>().write(Table {
            references: 1,
            log2_slots: log2_slots as u8,
            log2_slot_bytes: slot_bytes.ilog2() as u8,
            kind: STRING_KEYS,
            version: 0,
            free_entries: room - members.len(),
            entries: members.len(),
        });
        let slots = table.byte_add(size_of::<Table>()).cast::<Slot>();
        let entries = slots.add(slot_count).cast::<Entry>();
        slots.write_bytes(0xFF, slot_count);
        let unused = if log2_slots <= 4 { 0 } else { members.len() };
        entries.add(unused).write_bytes(0, room - unused);
        let hash_of = |key: *mut PyObject| (*key.cast::<AsciiHeader>()).hash;
        for (index, &entry @ [key, _]) in members.iter().enumerate() {
            let is_string = ffi::Py_TYPE(key) == &raw mut ffi::PyUnicode_Type;
            let hash = if is_string { hash_of(key) } else { -1 };
            if hash == -1 {
                return abandoned(table);
            }
            // CPython's own sequence of probes.
            let (mut slot, mut perturbation) = (hash as usize % slot_count, hash as usize);
            while let Ok(taken) = usize::try_from(slots.add(slot).read().into()) {
                if hash_of((*entries.add(taken))[0]) == hash {
                    return abandoned(table);
                }
                perturbation >>= 5;
                slot = (slot * 5).wrapping_add(perturbation).wrapping_add(1) % slot_count;
            }
            slots.add(slot).write(Slot::try_from(index).unwrap_unchecked());
            entries.add(index).write(entry);
        }
        table
    }
}

/// # Safety
/// `table` is from `allocate_table`, and is not used again.
#[cold]
unsafe fn abandoned(table: *mut c_void) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { free_table(table) };
    std::ptr::null_mut()
}
