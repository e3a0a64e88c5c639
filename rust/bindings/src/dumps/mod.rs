//! `dumps` and `dump`. They write what json would, or hand the call to json, which alone knows its
//! errors and its odd cases in this Python.

mod walk;

use std::ffi::CStr;

use jsonladder_core::internal::scan::Escaping;
use jsonladder_core::internal::writer::{Gap, Style};
use pyo3::exceptions::PyRecursionError;
use pyo3::ffi::PyObject;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyTuple};

use crate::bare::{self, Call, Function, ascii};
use crate::hooks;
use walk::{Halt, Rules};

macro_rules! doc {
    ($start:literal, $words:literal) => {
        concat!(
            $start,
            ", *, skipkeys=False, ensure_ascii=True, check_circular=True, allow_nan=True, ",
            "cls=None, indent=None, separators=None, default=None, sort_keys=False, **kw)\n--\n\n",
            $words,
            "\0"
        )
    };
}

pub struct Dumps;

impl Function for Dumps {
    const NAME: &CStr = c"dumps";
    const DOC: &str = doc!("dumps(obj", "Return `obj` as JSON, exactly as `json.dumps` does.");

    #[inline(always)]
    fn common(call: Call<'_, '_>) -> Option<*mut PyObject> {
        let [value] = call.positional else { return None };
        written::<Self>(call, value, Bound::into_ptr)
    }

    fn general(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        hooks::get(py, "json")?.getattr(intern!(py, "dumps"))
    }
}

pub struct Dump;

impl Function for Dump {
    const NAME: &CStr = c"dump";
    const DOC: &str = doc!("dump(obj, fp", "Write to `fp` what `json.dump` does, in one piece.");

    fn common(call: Call<'_, '_>) -> Option<*mut PyObject> {
        let [value, file] = call.positional else { return None };
        written::<Self>(call, value, |text| {
            bare::attached(|| {
                file.call_method1(intern!(call.py, "write"), (text,))?;
                Ok(call.py.None().into_bound(call.py))
            })
        })
    }

    fn general(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        hooks::get(py, "json")?.getattr(intern!(py, "dump"))
    }
}

#[inline(always)]
fn written<'py, F: Function>(
    call: Call<'_, 'py>,
    value: &Bound<'py, PyAny>,
    deliver: impl FnOnce(Bound<'py, PyAny>) -> *mut PyObject,
) -> Option<*mut PyObject> {
    let (mut style, mut rules) = (Style::DEFAULT, Rules::default());
    style.escaping = Escaping::Ascii;
    if !call.names.is_empty() {
        take_keywords(call, &mut style, &mut rules)?;
    }
    match walk::write(value, style, &mut rules) {
        Ok(text) => Some(deliver(text)),
        Err(Halt::TooDeep) => Some(bare::attached(|| {
            let words = "maximum recursion depth exceeded while encoding a JSON object";
            Err(PyRecursionError::new_err(words))
        })),
        Err(Halt::ForJson) if rules.answers.is_empty() => None,
        Err(Halt::ForJson) => Some(bare::attached(|| handed_over::<F>(call, rules))),
    }
}

/// json's own go at a call in which `default` has run, and must not run again for those objects.
#[cold]
fn handed_over<'py, F: Function>(
    Call { py, positional, names, values }: Call<'_, 'py>,
    Rules { answers, error, .. }: Rules<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let keywords = PyDict::new(py);
    names.iter().zip(values).try_for_each(|(name, value)| keywords.set_item(name, value))?;
    let arguments = (F::general(py)?, PyTuple::new(py, positional)?, keywords, answers, error);
    hooks::get(py, "with_answers")?.call1(arguments)
}

/// `None` for a keyword or a value that is for json to deal with.
#[inline(never)]
fn take_keywords<'a, 'py>(
    call: Call<'a, 'py>,
    style: &mut Style,
    rules: &mut Rules<'a, 'py>,
) -> Option<()> {
    let gap = |text: &Bound<'_, PyAny>| Gap::new(ascii(text)?);
    let mut has_separators = false;
    for (name, value) in call.names.iter().zip(call.values) {
        let flag = || value.cast::<PyInt>().ok()?.is_truthy().ok();
        match ascii(name)? {
            b"cls" | b"indent" | b"separators" | b"default" if value.is_none() => {}
            b"skipkeys" => rules.skips_keys = flag()?,
            b"ensure_ascii" if flag()? => {}
            b"ensure_ascii" => style.escaping = Escaping::Least,
            b"check_circular" => rules.ignores_cycles = !flag()?,
            b"allow_nan" => rules.refuses_nan = !flag()?,
            b"sort_keys" => rules.sorts_keys = flag()?,
            b"default" => rules.default = Some(value),
            b"indent" if value.is_exact_instance_of::<PyInt>() => {
                style.indent = Gap::new(b"                ".get(..value.extract().ok()?)?);
            }
            b"indent" => style.indent = Some(gap(value)?),
            b"separators" => {
                let listed = value.cast_exact::<PyList>().ok().map(|list| list.to_tuple());
                let pair = listed.as_ref().or(value.cast_exact().ok())?;
                let [comma, colon] = pair.as_slice() else { return None };
                (style.comma, style.colon, has_separators) = (gap(comma)?, gap(colon)?, true);
            }
            _ => return None,
        }
    }
    if style.indent.is_some() && !has_separators {
        style.comma = Gap::new(b",")?;
    }
    Some(())
}
