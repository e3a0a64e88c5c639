//! The keyword options of the entry points, checked and turned into the core's.

use std::cell::Cell;

use jsonladder_core::internal::fix::{Grade, Kind, Kinds};
use jsonladder_core::internal::pipeline::{Options, Stop};
use jsonladder_core::internal::tolerant::Partial;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

/// The start of a docstring that gives Python a signature with every option in it.
macro_rules! signature {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            "allow='normalized', deny=(), partial='strings', coerce=False, ",
            "thinking=False, latex=False, dialect=None, context=None",
            $after,
            "\n--\n"
        )
    };
}
pub(crate) use signature;

/// A word for a stop, where `None` is "complete".
pub struct StopName(pub Stop);

fn unknown(option: &str, wanted: &str, names: &[&str], given: &Bound<'_, PyString>) -> PyErr {
    let given = given.repr().map_or_else(|_| "that".into(), |shown| shown.to_string());
    PyValueError::new_err(format!("{option} takes {wanted} ({}), not {given}", names.join(", ")))
}

fn name<'a, 'py>(option: &str, given: &'a Bound<'py, PyAny>) -> PyResult<&'a Bound<'py, PyString>> {
    given.cast().or_else(|_| {
        let class = given.get_type().name()?;
        Err(PyTypeError::new_err(format!("{option} takes names as str, not {class}")))
    })
}

/// The union of what each name in a collection stands for.
fn union_of(
    option: &str,
    names: &Bound<'_, PyAny>,
    meaning: impl Fn(&Bound<'_, PyString>) -> PyResult<Kinds>,
) -> PyResult<Kinds> {
    let Ok(mut items) = names.try_iter() else {
        let class = names.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "{option} takes a str or a set of str, not {class}"
        )));
    };
    items.try_fold(Kinds::NONE, |kinds, item| Ok(kinds | meaning(name(option, &item?)?)?))
}

/// The kinds among `known` that one name or a collection of names stands for.
fn kinds_among(
    option: &str,
    wanted: &str,
    known: Kinds,
    given: &Bound<'_, PyAny>,
) -> PyResult<Kinds> {
    let meaning = |name: &Bound<'_, PyString>| {
        let kind = Kind::from_name(&name.to_string_lossy()).filter(|&kind| known.contains(kind));
        let wrong = || unknown(option, wanted, &Vec::from_iter(known.names()), name);
        kind.map(Kinds::from).ok_or_else(wrong)
    };
    match given.cast::<PyString>() {
        Ok(name) => meaning(name),
        Err(_) => union_of(option, given, meaning),
    }
}

fn allow(given: &Bound<'_, PyAny>, default: Kinds) -> PyResult<Kinds> {
    let (grades, says_grade) = (Grade::ALL.map(Grade::name), Cell::new(false));
    let meaning = |name: &Bound<'_, PyString>| {
        let text = name.to_string_lossy();
        let kind = Kind::from_name(&text);
        says_grade.set(says_grade.get() || kind.is_none_or(|kind| kind.grade().is_some()));
        Grade::from_name(&text).map(Kinds::of_grade).or(kind.map(Kinds::from)).ok_or_else(|| {
            let known: Vec<_> = grades.into_iter().chain(Kinds::ALL.names()).collect();
            unknown("allow", "grades and fix kinds", &known, name)
        })
    };
    let named = match given.cast::<PyString>() {
        Ok(name) => match Grade::from_name(&name.to_string_lossy()) {
            Some(grade) => return Ok(Kinds::up_to(grade)),
            None => meaning(name).ok().filter(|_| !says_grade.get()).ok_or_else(|| {
                unknown("allow", "a set of grades and fix kinds, or one grade", &grades, name)
            })?,
        },
        Err(_) => union_of("allow", given, meaning)?,
    };
    // Warnings alone say nothing of the grade.
    let has_only_warnings = !named.is_empty() && !says_grade.get();
    Ok(named.with_narrower_kinds() | if has_only_warnings { default } else { Kinds::NONE })
}

fn deny(given: &Bound<'_, PyAny>) -> PyResult<Kinds> {
    kinds_among("deny", "fix and warning kinds", Kinds::ALL, given).map(Kinds::with_narrower_kinds)
}

fn partial(given: &Bound<'_, PyAny>) -> PyResult<Partial> {
    let name = name("partial", given)?;
    match &*name.to_string_lossy() {
        "strings" => Ok(Partial::Strings),
        "complete" => Ok(Partial::Complete),
        "all" => Ok(Partial::All),
        _ => Err(unknown("partial", "a mode", &["strings", "complete", "all"], name)),
    }
}

fn coerce(given: &Bound<'_, PyAny>) -> PyResult<Kinds> {
    match given.extract() {
        Ok(true) => Ok(Kinds::COERCIONS),
        Ok(false) => Ok(Kinds::NONE),
        Err(_) => kinds_among("coerce", "True, or kinds of conversion", Kinds::COERCIONS, given),
    }
}

fn flag(option: &str, given: &Bound<'_, PyAny>) -> PyResult<bool> {
    given.extract().or_else(|_| {
        let class = given.get_type().name()?;
        Err(PyTypeError::new_err(format!("{option} takes True or False, not {class}")))
    })
}

impl FromPyObject<'_, '_> for StopName {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if given.is_none() {
            return Ok(Self(Stop::Complete));
        }
        let name = name("stop", &given)?;
        let wrong = || {
            let ours = Stop::ALL.map(Stop::name).join(", ");
            let wanted = format!("one of {ours}, or a provider's word for one");
            PyValueError::new_err(format!("stop must be {wanted}, not {name:?}"))
        };
        Stop::from_name(&name.to_string_lossy()).map(Self).ok_or_else(wrong)
    }
}

/// Our name for the stop that `word` stands for, or None if no provider is known to use it.
#[pyfunction]
pub fn _stop_of(word: &Bound<'_, PyString>) -> Option<&'static str> {
    Stop::from_name(&word.to_string_lossy()).map(Stop::name)
}

/// Takes one keyword argument, and says whether it is one of the core's options.
#[inline]
pub fn set(options: &mut Options, name: &[u8], value: &Bound<'_, PyAny>) -> PyResult<bool> {
    match name {
        b"allow" => options.allow = allow(value, options.allow)?,
        b"deny" => options.deny = deny(value)?,
        b"partial" => options.partial = partial(value)?,
        b"coerce" => options.coerce = coerce(value)?,
        b"thinking" => options.thinking = flag("thinking", value)?,
        b"latex" => options.latex = flag("latex", value)?,
        _ => return Ok(false),
    }
    Ok(true)
}
