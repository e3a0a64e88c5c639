//! Columns of strings, read in place; or of other data, which is copied.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use jsonladder_core::internal::batch::check::TableRows;
use jsonladder_core::internal::tape::Mark;
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;

use super::cells::{Cells, append_cells, holds_text};
use super::nested::{Nested, foreign_type};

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
