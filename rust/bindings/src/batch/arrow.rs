//! Columns of strings, read in place through the Arrow PyCapsule interface.
//!
//! The structs are those of Arrow's C data interface. It gives no buffer sizes, so a consumer has
//! to take the producer's word that buffers match the format, the offset and the length.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, ptr, slice};

use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;

#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Schema,
    dictionary: *mut Schema,
    release: Option<unsafe extern "C" fn(*mut Schema)>,
    private_data: *mut c_void,
}

/// A chunk of a column, whose memory lives as long as this does.
#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children: *mut *mut Array,
    dictionary: *mut Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

// SAFETY: exported data is immutable, and the interface lets any thread release it.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

/// A struct of the interface, which is released when all of it is zero.
trait Exported: Sized {
    const CAPSULE: &CStr;

    fn released() -> Self {
        // SAFETY: the three structs hold only integers, pointers and optional functions.
        unsafe { mem::zeroed() }
    }

    /// Moves the struct out of its capsule.
    fn take(capsule: &Bound<'_, PyAny>) -> PyResult<Self> {
        // SAFETY: the call checks the object's type and name, and a capsule of that name holds
        // this struct. What is left there is marked as released, so it is not released twice.
        unsafe {
            let held = ffi::PyCapsule_GetPointer(capsule.as_ptr(), Self::CAPSULE.as_ptr());
            if held.is_null() {
                return Err(PyErr::fetch(capsule.py()));
            }
            Ok(ptr::replace(held.cast(), Self::released()))
        }
    }
}

macro_rules! exported {
    ($($type:ty = $capsule:literal),*) => {$(
        impl Exported for $type {
            const CAPSULE: &CStr = $capsule;
        }

        impl Drop for $type {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: we own the struct, and it has not been released.
                    unsafe { release(self) }
                }
            }
        }
    )*};
}
exported!(Schema = c"arrow_schema", Array = c"arrow_array", Stream = c"arrow_array_stream");

impl Stream {
    fn call<T: Exported>(
        &mut self,
        getter: Option<unsafe extern "C" fn(*mut Self, *mut T) -> c_int>,
    ) -> PyResult<T> {
        let (getter, mut out) = (getter.ok_or_else(used_up)?, T::released());
        // SAFETY: these are the functions of this live stream. Its error is null or a C string.
        unsafe {
            if getter(self, &mut out) == 0 {
                return Ok(out);
            }
            let error = self.get_last_error.map(|get| get(self)).filter(|error| !error.is_null());
            let error = error.map_or(c"no reason given", |error| CStr::from_ptr(error));
            Err(PyOSError::new_err(format!("the Arrow stream failed: {}", error.to_string_lossy())))
        }
    }
}

fn used_up() -> PyErr {
    PyValueError::new_err("the Arrow data has been consumed already")
}

/// How a column stores its values.
enum Layout {
    Nulls,
    Offsets,
    LargeOffsets,
    Views,
    /// Indexes of the type with this letter, into values.
    Dictionary(u8, Box<Layout>),
}

impl Layout {
    /// The layout, and whether the values are strings rather than bytes.
    fn of(schema: &Schema, argument: &str) -> PyResult<(Self, bool)> {
        schema.release.ok_or_else(used_up)?;
        // SAFETY: a live schema has a format, and a dictionary or null.
        let (format, values) =
            unsafe { (CStr::from_ptr(schema.format), schema.dictionary.as_ref()) };
        let layout = match (format.to_bytes(), values) {
            (&[index], Some(values)) if b"cCsSiIlL".contains(&index) => {
                let (values, is_text) = Self::of(values, argument)?;
                return Ok((Self::Dictionary(index, values.into()), is_text));
            }
            (b"n", _) => Self::Nulls,
            (b"u" | b"z", _) => Self::Offsets,
            (b"U" | b"Z", _) => Self::LargeOffsets,
            (b"vu" | b"vz", _) => Self::Views,
            (b"+s", _) => {
                return Err(PyTypeError::new_err(format!(
                    "{argument} must be one column of strings, not a table or a struct"
                )));
            }
            _ => {
                return Err(PyTypeError::new_err(format!(
                    "{argument} must hold strings or bytes, not the Arrow type {format:?}"
                )));
            }
        };
        Ok((layout, !matches!(format.to_bytes().last(), Some(b'z' | b'Z'))))
    }
}

impl Array {
    /// # Safety
    /// The buffer must exist, and hold more than `index` values of `T`.
    unsafe fn read<T>(&self, buffer: usize, index: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.buffers.add(buffer).read().cast::<T>().add(index).read_unaligned() }
    }

    /// # Safety
    /// Unless `len` is 0, the buffer must exist and hold these bytes.
    unsafe fn bytes(&self, buffer: usize, start: usize, len: usize) -> &[u8] {
        if len == 0 {
            return &[];
        }
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.buffers.add(buffer).read().add(start), len) }
    }

    /// # Safety
    /// The array must be live, and have this layout.
    unsafe fn get(&self, layout: &Layout, row: usize) -> Option<&[u8]> {
        if matches!(layout, Layout::Nulls) || row >= self.length as usize {
            return None;
        }
        let at = self.offset as usize + row;
        // SAFETY: the row exists, and each read is where the Arrow format puts it for the layout.
        unsafe {
            let has_nulls = self.null_count != 0 && !self.buffers.read().is_null();
            if has_nulls && self.read::<u8>(0, at / 8) >> (at % 8) & 1 == 0 {
                return None;
            }
            let between = |start: i64, end: i64| {
                Some(self.bytes(2, start.try_into().ok()?, (end - start).try_into().ok()?))
            };
            match layout {
                Layout::Nulls => None,
                Layout::Offsets => {
                    between(self.read::<i32>(1, at).into(), self.read::<i32>(1, at + 1).into())
                }
                Layout::LargeOffsets => between(self.read(1, at), self.read(1, at + 1)),
                Layout::Views => Some(match self.read::<[u32; 4]>(1, at).map(|n| n as usize) {
                    [len @ ..=12, ..] => self.bytes(1, 16 * at + 4, len),
                    [len, _, buffer, start] => self.bytes(2 + buffer, start, len),
                }),
                Layout::Dictionary(index, values) => {
                    let index = match index.to_ascii_lowercase() {
                        b'c' => self.read::<u8>(1, at).into(),
                        b's' => self.read::<u16>(1, at).into(),
                        b'i' => self.read::<u32>(1, at) as usize,
                        _ => self.read::<u64>(1, at) as usize,
                    };
                    self.dictionary.as_ref()?.get(values, index)
                }
            }
        }
    }
}

/// A column of strings or bytes.
pub struct Column {
    chunks: Vec<Array>,
    layout: Layout,
    /// False for a column of bytes.
    pub is_text: bool,
}

impl Column {
    /// The column that an object exports, if it has the interface. Errors name the `argument`.
    pub fn import(object: &Bound<'_, PyAny>, argument: &str) -> PyResult<Option<Self>> {
        let mut chunks = Vec::new();
        let (layout, is_text) = if let Some(export) = object.getattr_opt("__arrow_c_array__")? {
            let (schema, array): (Bound<'_, PyAny>, Bound<'_, PyAny>) =
                export.call0()?.extract()?;
            chunks.push(Array::take(&array)?);
            chunks[0].release.ok_or_else(used_up)?;
            Layout::of(&Schema::take(&schema)?, argument)?
        } else if let Some(export) = object.getattr_opt("__arrow_c_stream__")? {
            let mut stream = Stream::take(&export.call0()?)?;
            let layout = Layout::of(&stream.call(stream.get_schema)?, argument)?;
            while let chunk @ Array { release: Some(_), .. } = stream.call(stream.get_next)? {
                chunks.push(chunk);
            }
            layout
        } else {
            return Ok(None);
        };
        Ok(Some(Self { chunks, layout, is_text }))
    }

    /// Each row, or `None` for a null. The bytes stay where they are when the column is moved.
    pub fn rows(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.chunks.iter().flat_map(move |chunk| {
            // SAFETY: the chunk is live, and the layout is that of the schema that it came with.
            (0..chunk.length as usize).map(move |row| unsafe { chunk.get(&self.layout, row) })
        })
    }
}
