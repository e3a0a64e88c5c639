//! The memory of a `str` or `bytes`, as units that the core reads in place.

use jsonladder_core::internal::text::Latin1;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// A text at the width that it is stored in. It can be read without the interpreter.
#[derive(Debug, Clone, Copy)]
pub enum Units<'t> {
    /// Bytes, or a `str` that is all ASCII.
    Utf8(&'t [u8]),
    Latin1(&'t [Latin1]),
    Ucs2(&'t [u16]),
    Ucs4(&'t [u32]),
}

/// Runs generic code on [`Units`]: `with_units!(units, |text| strict::parse(text, sink))`.
macro_rules! with_units {
    ($units:expr, |$text:ident| $body:expr) => {
        match $units {
            $crate::units::Units::Utf8($text) => $body,
            $crate::units::Units::Latin1($text) => $body,
            $crate::units::Units::Ucs2($text) => $body,
            $crate::units::Units::Ucs4($text) => $body,
        }
    };
}
pub(crate) use with_units;

impl<'t> Units<'t> {
    /// The code points of a `str`, or of an instance of a subclass.
    #[inline(always)]
    pub fn of_str(text: &'t Bound<'_, PyString>) -> PyResult<Self> {
        use std::slice::from_raw_parts;
        let object = text.as_ptr();
        // SAFETY: `object` is a str, which does not change and outlives the borrow. Once ready, it
        // holds `len` units of the size that its kind gives.
        unsafe {
            #[cfg(not(Py_3_12))]
            if ffi::PyUnicode_READY(object) != 0 {
                return Err(PyErr::fetch(text.py()));
            }
            let (data, len) = (ffi::PyUnicode_DATA(object), ffi::PyUnicode_GET_LENGTH(object));
            Ok(match (ffi::PyUnicode_KIND(object), len as usize) {
                (ffi::PyUnicode_4BYTE_KIND, len) => Self::Ucs4(from_raw_parts(data.cast(), len)),
                (ffi::PyUnicode_2BYTE_KIND, len) => Self::Ucs2(from_raw_parts(data.cast(), len)),
                (_, len) if is_ascii(text) => Self::Utf8(from_raw_parts(data.cast(), len)),
                (_, len) => Self::Latin1(from_raw_parts(data.cast(), len)),
            })
        }
    }

    /// The units of a `str`, or of `bytes` that are plain UTF-8. `None` for all that takes more
    /// work, which `Input::new` does.
    #[inline(always)]
    pub fn in_place(object: &'t Bound<'_, PyAny>) -> Option<Self> {
        if let Ok(text) = object.cast::<PyString>() {
            return Self::of_str(text).ok();
        }
        let bytes = object.cast::<PyBytes>().ok()?.as_bytes();
        is_plain_utf8(bytes).then_some(Self::Utf8(bytes))
    }

    /// The units in `span`.
    #[inline]
    pub fn part(self, span: std::ops::Range<usize>) -> Self {
        match self {
            Self::Utf8(text) => Self::Utf8(&text[span]),
            Self::Latin1(text) => Self::Latin1(&text[span]),
            Self::Ucs2(text) => Self::Ucs2(&text[span]),
            Self::Ucs4(text) => Self::Ucs4(&text[span]),
        }
    }

    /// The memory that the text takes, which is what the limit on size counts.
    #[inline(always)]
    pub fn size_in_bytes(self) -> usize {
        with_units!(self, |text| size_of_val(text))
    }
}

/// Whether a one-byte `str` is all ASCII.
#[inline(always)]
fn is_ascii(text: &Bound<'_, PyString>) -> bool {
    // SAFETY: `text` is a str that is ready.
    #[cfg(not(Py_3_14))]
    return unsafe { ffi::PyUnicode_IS_ASCII(text.as_ptr()) != 0 };
    // The flag has no accessor here, but the data of a compact ASCII str, and of no other,
    // follows the shortest header.
    // SAFETY: `text` is a str, and the pointers are only compared.
    #[cfg(Py_3_14)]
    return unsafe {
        let after_header = text.as_ptr().cast::<ffi::PyASCIIObject>().add(1);
        ffi::PyUnicode_DATA(text.as_ptr()) == after_header.cast()
    };
}

/// Whether `json.loads` would take the bytes for UTF-8 with no BOM, and find no fault in them.
#[inline(always)]
pub fn is_plain_utf8(bytes: &[u8]) -> bool {
    !matches!(bytes, [0, ..] | [_, 0, ..] | [0xEF, 0xBB, 0xBF, ..])
        // On a short text, simdutf8 goes byte by byte.
        && (bytes.len() < 64 && bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok())
}
