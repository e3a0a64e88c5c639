//! A `str`, `bytes` or `bytearray` that was given to an entry point.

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
