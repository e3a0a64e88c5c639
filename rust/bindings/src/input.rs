//! A `str`, `bytes` or `bytearray` as units that the core reads in place.

use jsonladder_core::text::Latin1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyString};
use pyo3::{ffi, intern};

const BOM: &[u8] = "\u{FEFF}".as_bytes();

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
            $crate::input::Units::Utf8($text) => $body,
            $crate::input::Units::Latin1($text) => $body,
            $crate::input::Units::Ucs2($text) => $body,
            $crate::input::Units::Ucs4($text) => $body,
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
    /// work, which [`Input::new`] does.
    #[inline(always)]
    pub fn in_place(object: &'t Bound<'_, PyAny>) -> Option<Self> {
        if let Ok(text) = object.cast::<PyString>() {
            return Self::of_str(text).ok();
        }
        let bytes = object.cast::<PyBytes>().ok()?.as_bytes();
        is_plain_utf8(bytes).then_some(Self::Utf8(bytes))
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
        && simdutf8::basic::from_utf8(bytes).is_ok()
}

/// A text given to an entry point, decoded as `json.loads` would.
pub enum Input<'py> {
    /// A `str`, or what UTF-16 or UTF-32 bytes decode to.
    Str(Bound<'py, PyString>),
    /// Checked UTF-8, which starts after `skipped` bytes of BOM.
    Utf8 { bytes: Bound<'py, PyBytes>, skipped: usize },
}

impl<'py> Input<'py> {
    /// Raises `TypeError` for another type, and `UnicodeDecodeError` for invalid bytes.
    #[inline]
    pub fn new(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(text) = object.cast::<PyString>() {
            Ok(Self::Str(text.clone()))
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            Self::from_bytes(bytes.clone())
        } else if object.is_instance_of::<PyByteArray>() {
            // Copied, since another thread or a hook could change it while it is read.
            // SAFETY: the call returns a new reference to bytes, or null with an exception set.
            Self::from_bytes(unsafe {
                Bound::from_owned_ptr_or_err(object.py(), ffi::PyBytes_FromObject(object.as_ptr()))?
                    .cast_into_unchecked()
            })
        } else {
            let name = object.get_type().name()?;
            Err(PyTypeError::new_err(format!(
                "the JSON object must be str, bytes or bytearray, not {name}"
            )))
        }
    }

    fn from_bytes(bytes: Bound<'py, PyBytes>) -> PyResult<Self> {
        if is_plain_utf8(bytes.as_bytes()) {
            return Ok(Self::Utf8 { bytes, skipped: 0 });
        }
        let py = bytes.py();
        let json = py.import(intern!(py, "json"))?;
        let encoding = json.call_method1(intern!(py, "detect_encoding"), (&bytes,))?;
        let arguments = (&bytes, &encoding, intern!(py, "surrogatepass"));
        let text = py.get_type::<PyString>().call1(arguments)?;
        Ok(match encoding.extract()? {
            "utf-8" => Self::Utf8 { bytes, skipped: 0 },
            "utf-8-sig" => Self::Utf8 { bytes, skipped: BOM.len() },
            _ => Self::Str(text.cast_into()?),
        })
    }

    /// The text.
    #[inline]
    pub fn units(&self) -> PyResult<Units<'_>> {
        match self {
            Self::Str(text) => Units::of_str(text),
            Self::Utf8 { bytes, skipped } => Ok(Units::Utf8(&bytes.as_bytes()[*skipped..])),
        }
    }

    /// The units before [`Input::units`] in the text as it was given.
    pub fn skipped(&self) -> usize {
        if let Self::Utf8 { skipped, .. } = self { *skipped } else { 0 }
    }

    /// The text as a `str`, for the `doc` of an error.
    pub fn to_str(&self) -> PyResult<Bound<'py, PyString>> {
        match self {
            Self::Str(text) => Ok(text.clone()),
            Self::Utf8 { bytes, skipped } => {
                crate::objects::string(bytes.py(), &bytes.as_bytes()[*skipped..])
            }
        }
    }

    /// Where an offset into [`Input::units`] is in [`Input::to_str`].
    pub fn str_index(&self, offset: usize) -> usize {
        match self {
            Self::Str(_) => offset,
            Self::Utf8 { bytes, skipped } => {
                let before = bytes.as_bytes()[*skipped..].iter().take(offset);
                before.filter(|&&byte| byte & 0xC0 != 0x80).count()
            }
        }
    }
}
