//! The inside of `Format`.

use std::fmt::Debug;
use std::sync::Arc;

use jsonladder_core::internal::calls::learn::{self, Samples};
use jsonladder_core::internal::calls::{Body, Declared, Format, Head, Padding, Role, Spelling};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The parameters, each tool's name and id, the answer with its reasoning, and two sets of arguments.
type Probes =
    (&'static str, [(&'static str, &'static str); 2], [&'static str; 2], [&'static str; 2]);

/// A marker's pattern, its role, whether it is the outer one, and the type that it declares.
type StoredMarker = (String, String, bool, String);
/// The parts of a format in the order of its fields, with enums by their names.
type Stored =
    (String, String, String, Vec<Vec<String>>, usize, bool, Vec<String>, Vec<StoredMarker>);

const HEADS: [Head; 5] = [Head::Envelope, Head::Envelopes, Head::Word, Head::Marker, Head::Action];
const BODIES: [Body; 5] = [Body::Json, Body::Tagged, Body::Elements, Body::Python, Body::Braced];
const DECLARED: [Declared; 3] = [Declared::Nothing, Declared::String, Declared::NotString];
const ROLES: [Role; 12] = {
    use Role::*;
    [
        Reasoning,
        ReasoningEnd,
        Wrapper,
        WrapperEnd,
        Function,
        FunctionEnd,
        Value,
        ValueEnd,
        Quote,
        Joint,
        Token,
        TurnEnd,
    ]
};

fn name_of(variant: impl Debug) -> String {
    format!("{variant:?}")
}

fn named<T: Debug + Clone>(all: &[T], name: &str) -> PyResult<T> {
    let found = all.iter().find(|variant| name_of(variant) == name).cloned();
    found.ok_or_else(|| PyValueError::new_err("this Format was stored by a newer jsonladder"))
}

#[pyclass(name = "_FormatRow", module = "jsonladder._native", frozen, eq)]
#[derive(PartialEq)]
pub struct FormatRow(pub Arc<Format>);

#[pymethods]
impl FormatRow {
    #[new]
    fn new(stored: Stored) -> PyResult<Self> {
        let (name, head, body, markers, required, is_open_ended, padding, own) = stored;
        let marker = |(pattern, role, is_outer, declared): StoredMarker| {
            let (role, declared) = (named(&ROLES, &role)?, named(&DECLARED, &declared)?);
            Ok(Spelling { pattern, role, is_outer, declared })
        };
        let padding = match &*padding {
            [before, after] => Padding::Around(before.clone(), after.clone()),
            other => named(
                &[Padding::None, Padding::NoneUnlessMistaken, Padding::Cdata],
                &other.concat(),
            )?,
        };
        let (head, body) = (named(&HEADS, &head)?, named(&BODIES, &body)?);
        let own = own.into_iter().map(marker).collect::<PyResult<_>>()?;
        let required = required.min(markers.len()).min(u64::BITS as usize - 1);
        Ok(Self(Arc::new(Format {
            name,
            head,
            body,
            markers,
            required,
            is_open_ended,
            padding,
            own,
        })))
    }

    fn stored(&self) -> Stored {
        let Format { name, head, body, markers, required, is_open_ended, padding, own } =
            (*self.0).clone();
        let marker =
            |it: Spelling| (it.pattern, name_of(it.role), it.is_outer, name_of(it.declared));
        let padding = match padding {
            Padding::Around(before, after) => vec![before, after],
            other => vec![name_of(other)],
        };
        let own = own.into_iter().map(marker).collect();
        (name, name_of(head), name_of(body), markers, required, is_open_ended, padding, own)
    }

    #[staticmethod]
    fn probes() -> Probes {
        (learn::PARAMETERS, learn::TOOLS, learn::WORDS, learn::ARGUMENTS)
    }

    #[staticmethod]
    fn learn(
        prompt: &str,
        answer: &str,
        calls: &str,
        check: &str,
        may_be_listed: bool,
    ) -> Option<Self> {
        learn::learn(Samples { prompt, answer, calls, check }, may_be_listed)
            .map(Arc::new)
            .map(Self)
    }

    #[staticmethod]
    fn turn_of(prompt: &str, sample: &str) -> String {
        learn::turn_of(prompt, sample).into()
    }
}
