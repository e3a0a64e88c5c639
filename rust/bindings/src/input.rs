//! A `str`, `bytes` or `bytearray` that was given to an entry point.

use jsonladder_core::internal::fix::Span;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyString};
use pyo3::{ffi, intern};

use crate::units::{Units, is_plain_utf8};

const BOM: &[u8] = "\u{FEFF}".as_bytes();

/// A text given to an entry point, decoded as `json.loads` would.
pub enum Input<'py> {
    /// A `str`, or what UTF-16 or UTF-32 bytes decode to.
    Str(Bound<'py, PyString>),
    /// Checked UTF-8, which starts after `skipped` bytes of BOM. It `is_plain` if it has neither a BOM
    /// nor a surrogate.
    Utf8 { bytes: Bound<'py, PyBytes>, skipped: usize, is_plain: bool },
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

    /// For a text that [`Input::new`] has taken before. Its many calls or rows must not each
    /// check all of its UTF-8.
    #[inline]
    pub fn again(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let is_wide = |bytes: &[u8]| bytes.iter().take(4).any(|byte| matches!(byte, 0 | 0xFE..));
        match object.cast::<PyBytes>() {
            Ok(bytes) if !is_wide(bytes.as_bytes()) => {
                let skipped = if bytes.as_bytes().starts_with(BOM) { BOM.len() } else { 0 };
                Ok(Self::Utf8 { bytes: bytes.clone(), skipped, is_plain: false })
            }
            _ => Self::new(object),
        }
    }

    fn from_bytes(bytes: Bound<'py, PyBytes>) -> PyResult<Self> {
        if is_plain_utf8(bytes.as_bytes()) {
            return Ok(Self::Utf8 { bytes, skipped: 0, is_plain: true });
        }
        let py = bytes.py();
        let json = py.import(intern!(py, "json"))?;
        let encoding = json.call_method1(intern!(py, "detect_encoding"), (&bytes,))?;
        let arguments = (&bytes, &encoding, intern!(py, "surrogatepass"));
        let text = py.get_type::<PyString>().call1(arguments)?;
        Ok(match encoding.extract()? {
            "utf-8" => Self::Utf8 { bytes, skipped: 0, is_plain: false },
            "utf-8-sig" => Self::Utf8 { bytes, skipped: BOM.len(), is_plain: false },
            _ => Self::Str(text.cast_into()?),
        })
    }

    #[inline]
    pub fn py(&self) -> Python<'py> {
        match self {
            Self::Str(text) => text.py(),
            Self::Utf8 { bytes, .. } => bytes.py(),
        }
    }

    /// The units in `span` as a `str` or `bytes`, with no copy if they are the whole text. `None`
    /// if they hold a surrogate, which no other decoder would take.
    #[inline]
    pub fn encodable_part(&self, span: Span) -> Option<Bound<'py, PyAny>> {
        match self {
            Self::Str(text) => {
                let [start, end] = [span.start, span.end].map(|at| at as ffi::Py_ssize_t);
                // SAFETY: `text` is a str. The call returns a new reference to a str, or null with
                // an exception set.
                let part = unsafe {
                    let made = ffi::PyUnicode_Substring(text.as_ptr(), start, end);
                    Bound::from_owned_ptr_or_err(text.py(), made)
                        .ok()?
                        .cast_into_unchecked::<PyString>()
                };
                // Python keeps the UTF-8, which the decoder asks for next.
                part.to_str().is_ok().then(|| part.into_any())
            }
            Self::Utf8 { is_plain: false, .. } => None,
            Self::Utf8 { bytes, .. } if span.len() == bytes.as_bytes().len() => {
                Some(bytes.clone().into_any())
            }
            Self::Utf8 { bytes, .. } => {
                Some(crate::memory::bytes(bytes.py(), &bytes.as_bytes()[span]).into_any())
            }
        }
    }

    /// The text.
    #[inline]
    pub fn units(&self) -> PyResult<Units<'_>> {
        match self {
            Self::Str(text) => Units::of_str(text),
            Self::Utf8 { bytes, skipped, .. } => Ok(Units::Utf8(&bytes.as_bytes()[*skipped..])),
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
            Self::Utf8 { bytes, skipped, .. } => {
                crate::objects::string(bytes.py(), &bytes.as_bytes()[*skipped..])
            }
        }
    }
}
