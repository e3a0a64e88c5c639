//! The keyword options of the entry points, checked and turned into the core's.

use jsonladder_core::fix::{Grade, Kind, Kinds};
use jsonladder_core::pipeline::{Options, Stop, Task};
use jsonladder_core::tolerant::Partial;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::schema::{self, PySchema};

/// `allow=`: a grade, or a collection of grades and fix kinds.
pub struct Allow(Kinds);

/// `deny=`: fix and warning kinds.
pub struct Deny(Kinds);

/// `partial=`
pub struct Keep(Partial);

/// `stop=`, where `None` is "complete".
pub struct StopName(pub Stop);

impl Allow {
    pub const DEFAULT: Self = Self(Options::DEFAULT.allow);
}

impl Deny {
    pub const DEFAULT: Self = Self(Options::DEFAULT.deny);
}

impl Keep {
    pub const DEFAULT: Self = Self(Options::DEFAULT.partial);
}

impl StopName {
    pub const DEFAULT: Self = Self(Stop::Complete);
}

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

fn kind_names(with_warnings: bool) -> impl Iterator<Item = &'static str> {
    Kind::ALL
        .iter()
        .filter(move |kind| with_warnings || kind.grade().is_some())
        .map(|kind| kind.name())
}

impl FromPyObject<'_, '_> for Allow {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let grades = Grade::ALL.map(Grade::name);
        if let Ok(name) = given.cast::<PyString>() {
            let grade = Grade::from_name(&name.to_string_lossy());
            let wrong =
                || unknown("allow", "a set of grades and fix kinds, or one grade", &grades, &name);
            return grade.map(|grade| Self(Kinds::up_to(grade))).ok_or_else(wrong);
        }
        let meaning = |name: &Bound<'_, PyString>| {
            let text = name.to_string_lossy();
            let fix =
                || Kind::from_name(&text).filter(|kind| kind.grade().is_some()).map(Kinds::from);
            Grade::from_name(&text).map(Kinds::of_grade).or_else(fix).ok_or_else(|| {
                let known: Vec<_> = grades.into_iter().chain(kind_names(false)).collect();
                unknown("allow", "grades and fix kinds", &known, name)
            })
        };
        union_of("allow", &given, meaning).map(Self)
    }
}

impl FromPyObject<'_, '_> for Deny {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let meaning = |name: &Bound<'_, PyString>| {
            let wrong = || {
                unknown("deny", "fix and warning kinds", &Vec::from_iter(kind_names(true)), name)
            };
            Kind::from_name(&name.to_string_lossy()).map(Kinds::from).ok_or_else(wrong)
        };
        match given.cast::<PyString>() {
            Ok(name) => meaning(&name).map(Self),
            Err(_) => union_of("deny", &given, meaning).map(Self),
        }
    }
}

impl FromPyObject<'_, '_> for Keep {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let name = name("partial", &given)?;
        match &*name.to_string_lossy() {
            "strings" => Ok(Self(Partial::Strings)),
            "complete" => Ok(Self(Partial::Complete)),
            "all" => Ok(Self(Partial::All)),
            _ => Err(unknown("partial", "a mode", &["strings", "complete", "all"], name)),
        }
    }
}

impl FromPyObject<'_, '_> for StopName {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if given.is_none() {
            return Ok(Self::DEFAULT);
        }
        let name = name("stop", &given)?;
        let wrong = || unknown("stop", "a reason", &Stop::ALL.map(Stop::name), name);
        Stop::from_name(&name.to_string_lossy()).map(Self).ok_or_else(wrong)
    }
}

/// The schema and the options of one call.
pub struct Request {
    pub schema: Option<Py<PySchema>>,
    pub options: Options,
}

impl Request {
    #[inline]
    pub fn new(
        schema: Option<&Bound<'_, PyAny>>,
        Allow(allow): Allow,
        Deny(deny): Deny,
        Keep(partial): Keep,
        coerce: bool,
    ) -> PyResult<Self> {
        let schema = schema.map(schema::resolve).transpose()?.map(Bound::unbind);
        Ok(Self { schema, options: Options { allow, deny, partial, coerce } })
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        Self { schema: self.schema.as_ref().map(|schema| schema.clone_ref(py)), ..*self }
    }

    /// The schema, if Pydantic is to judge the value.
    #[inline]
    pub fn model(&self) -> Option<&PySchema> {
        self.schema.as_ref().map(Py::get).filter(|schema| schema.has_model())
    }

    #[inline]
    pub fn task(&self, stop: Stop) -> Task<'_> {
        let schema = self.schema.as_ref().map(|schema| &*schema.get().core);
        Task { options: self.options, schema, validates: self.model().is_none(), stop }
    }
}
