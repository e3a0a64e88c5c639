//! Columns of strings, read in place; or of other data, which is copied.
//!
//! Arrow's C data interface gives no buffer sizes. They follow from the type, the offset and the
//! length, for which a consumer has to take the producer's word. All that the buffers then say,
//! such as where a string starts, is checked against those sizes.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{ptr, slice};

use arrow_buffer::bit_util::get_bit;
use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use jsonladder_core::internal::batch::check::TableRows;
use jsonladder_core::internal::tape::Mark;
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;

use super::nested::{Nested, foreign_type};

/// The longest string that a view holds in itself.
const INLINE_BYTES: usize = 12;

/// The struct of Arrow's C stream interface.
#[repr(C)]
#[derive(Default)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: we own the stream, and it has not been released.
            unsafe { release(self) }
        }
    }
}

impl Stream {
    fn call<T>(
        &mut self,
        getter: Option<unsafe extern "C" fn(*mut Self, *mut T) -> c_int>,
        mut out: T,
    ) -> PyResult<T> {
        let getter = self.release.and(getter).ok_or_else(used_up)?;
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

/// Moves a struct out of its capsule, and leaves `released` there.
///
/// # Safety
/// Capsules of this name must hold a `T`.
unsafe fn take<T>(capsule: &Bound<'_, PyAny>, name: &CStr, released: T) -> PyResult<T> {
    // SAFETY: the call checks the object's type and name, and the caller vouches for the rest.
    unsafe {
        let held = ffi::PyCapsule_GetPointer(capsule.as_ptr(), name.as_ptr());
        if held.is_null() {
            return Err(PyErr::fetch(capsule.py()));
        }
        Ok(ptr::replace(held.cast(), released))
    }
}

fn malformed(argument: &str) -> PyErr {
    PyValueError::new_err(format!("{argument} is not valid Arrow data of its type"))
}

fn used_up() -> PyErr {
    PyValueError::new_err("the Arrow data has been consumed already")
}

/// A column of strings, bytes or nested data.
pub struct Column {
    chunks: Vec<FFI_ArrowArray>,
    data_type: DataType,
}

pub(super) type Cells<'c> = Vec<Option<&'c [u8]>>;

impl Column {
    /// The column that an object exports, if it has the interface. Errors name the `argument`.
    pub fn import(
        object: &Bound<'_, PyAny>,
        argument: &str,
        takes_data: bool,
    ) -> PyResult<Option<Self>> {
        let mut chunks = Vec::new();
        let schema = if let Some(export) = object.getattr_opt("__arrow_c_array__")? {
            let (schema, array): (Bound<'_, PyAny>, Bound<'_, PyAny>) =
                export.call0()?.extract()?;
            // SAFETY: the interface gives these names to these structs.
            unsafe {
                chunks.push(take(&array, c"arrow_array", FFI_ArrowArray::empty())?);
                take(&schema, c"arrow_schema", FFI_ArrowSchema::empty())?
            }
        } else if let Some(export) = object.getattr_opt("__arrow_c_stream__")? {
            // SAFETY: as above.
            let mut stream =
                unsafe { take(&export.call0()?, c"arrow_array_stream", Stream::default()) }?;
            let schema = stream.call(stream.get_schema, FFI_ArrowSchema::empty())?;
            loop {
                match stream.call(stream.get_next, FFI_ArrowArray::empty())? {
                    end if end.is_released() => break schema,
                    chunk => chunks.push(chunk),
                }
            }
        } else {
            return Ok(None);
        };
        if schema.release().is_none() || chunks.iter().any(FFI_ArrowArray::is_released) {
            return Err(used_up());
        }
        // A column with nothing in it has whatever type its library fell back on.
        let is_all_null = chunks.iter().all(|chunk| chunk.null_count_opt() == Some(chunk.len()));
        let wrong = match DataType::try_from(&schema) {
            Ok(data_type)
                if takes_data && data_type.is_nested() && foreign_type(&data_type).is_none() =>
            {
                return Ok(Some(Self { chunks, data_type }));
            }
            Ok(DataType::Struct(_)) if !takes_data => "be one column, not a table".into(),
            Ok(data_type) if holds_text(&data_type).is_some() => {
                return Ok(Some(Self { chunks, data_type }));
            }
            _ if is_all_null => return Ok(Some(Self { chunks, data_type: DataType::Null })),
            Ok(data_type) if takes_data && data_type.is_nested() => {
                format!(
                    "hold JSON data, not the Arrow type {}",
                    foreign_type(&data_type).unwrap_or(&data_type)
                )
            }
            Ok(data_type) => format!("hold strings or bytes, not the Arrow type {data_type}"),
            Err(_) => format!("hold strings or bytes, not the Arrow type {:?}", schema.format()),
        };
        Err(PyTypeError::new_err(format!("{argument} must {wrong}")))
    }

    /// Whether it holds lists or structs.
    pub fn is_nested(&self) -> bool {
        self.data_type.is_nested()
    }

    /// Writes each cell to `out`, and then calls `take` with where it starts. See [`Nested::write`].
    pub fn write_each(
        &self,
        argument: &str,
        omits_nulls: bool,
        out: &mut TableRows,
        mut take: impl FnMut(&mut TableRows, Mark),
    ) -> PyResult<()> {
        let written = self.chunks.iter().try_for_each(|chunk| {
            let cells = Nested::new(chunk, &self.data_type)?;
            (0..cells.len()).try_for_each(|row| {
                let start = out.tape.mark();
                cells.write(row, omits_nulls, out).map(|()| take(out, start))
            })
        });
        written.ok_or_else(|| malformed(argument))
    }

    /// False for a column of bytes.
    pub fn is_text(&self) -> bool {
        holds_text(&self.data_type) == Some(true)
    }

    /// Each row, or `None` for a null. The bytes stay where they are when the column is moved.
    pub fn rows(&self, argument: &str) -> PyResult<Cells<'_>> {
        let mut rows = Vec::new();
        for chunk in &self.chunks {
            append_cells(chunk, &self.data_type, &mut rows).ok_or_else(|| malformed(argument))?;
        }
        Ok(rows)
    }
}

/// Whether the values are strings rather than bytes, if they are either.
pub(super) fn holds_text(data_type: &DataType) -> Option<bool> {
    match data_type {
        DataType::Null | DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(true),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => Some(false),
        DataType::Dictionary(index, values) if index.is_integer() => holds_text(values),
        _ => None,
    }
}

/// The first `len` bytes of a buffer, a size that must follow from the array's type and length.
pub(super) fn buffer(array: &FFI_ArrowArray, index: usize, len: usize) -> Option<&[u8]> {
    let start = (index < array.num_buffers()).then(|| array.buffer(index))?;
    if len == 0 {
        return Some(&[]);
    }
    // SAFETY: a live array owns its buffers, and the format says that this one is so long.
    (!start.is_null() && isize::try_from(len).is_ok())
        .then(|| unsafe { slice::from_raw_parts(start, len) })
}

/// The number at a position of a buffer whose numbers are `width` bytes wide. A negative one comes
/// out large.
pub(super) fn number(numbers: &[u8], width: usize, at: usize) -> Option<usize> {
    let bytes = numbers.get(at * width..)?;
    match width {
        1 => bytes.first().map(|&byte| byte.into()),
        2 => Some(u16::from_ne_bytes(*bytes.first_chunk()?).into()),
        4 => u32::from_ne_bytes(*bytes.first_chunk()?).try_into().ok(),
        _ => u64::from_ne_bytes(*bytes.first_chunk()?).try_into().ok(),
    }
}

/// `None` if the array is not laid out as its type says.
pub(super) fn append_cells<'a>(
    array: &'a FFI_ArrowArray,
    data_type: &DataType,
    out: &mut Cells<'a>,
) -> Option<()> {
    let end = array.offset().checked_add(array.len()).filter(|&end| end < usize::MAX / 32)?;
    if array.is_empty() || *data_type == DataType::Null {
        out.resize(out.len() + array.len(), None);
        return Some(());
    }
    let validity = buffer(array, 0, end.div_ceil(8)).filter(|_| array.null_count_opt() != Some(0));
    let mut each = |cell: &dyn Fn(usize) -> Option<Option<&'a [u8]>>| {
        (array.offset()..end).try_for_each(|at| {
            out.push(if validity.is_none_or(|bits| get_bit(bits, at)) { cell(at)? } else { None });
            Some(())
        })
    };
    match data_type {
        DataType::Dictionary(index, value_type) => {
            let (width, mut values) = (index.primitive_width()?, Vec::new());
            append_cells(array.dictionary()?, value_type, &mut values)?;
            let indexes = buffer(array, 1, end * width)?;
            each(&|at| values.get(number(indexes, width, at)?).copied())
        }
        DataType::Utf8View | DataType::BinaryView => {
            // After the views come the strings, and last the sizes of their buffers.
            let (views, count) = (buffer(array, 1, end * 16)?, array.num_buffers().checked_sub(3)?);
            let sizes = buffer(array, 2 + count, count.checked_mul(8)?)?;
            each(&|at| {
                let [len, _, index, start] =
                    [0, 1, 2, 3].map(|part| number(views, 4, 4 * at + part));
                let bytes = match len? {
                    ..=INLINE_BYTES => &views[16 * at + 4..],
                    _ => buffer(array, 2 + index?, number(sizes, 8, index?)?)?.get(start?..)?,
                };
                bytes.get(..len?).map(Some)
            })
        }
        _ => {
            let width = if matches!(data_type, DataType::Utf8 | DataType::Binary) { 4 } else { 8 };
            let offsets = buffer(array, 1, (end + 1) * width)?;
            let size = number(offsets, width, end).filter(|&size| size >> (8 * width - 1) == 0)?;
            let data = buffer(array, 2, size)?;
            each(&|at| {
                data.get(number(offsets, width, at)?..number(offsets, width, at + 1)?).map(Some)
            })
        }
    }
}
