//! Python data handed to the writer by json's rules, without recursion.

use jsonladder_core::internal::memory::{self, Buffer};
use jsonladder_core::internal::sink::{Container, Sink, Stopped};
use jsonladder_core::internal::text::Run;
use jsonladder_core::internal::writer::{Style, Writer, spell_float, spell_int};
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{ffi, intern};

use crate::kept::{kept, recycled};
use crate::objects;
use crate::units::{Units, with_units};

type Object<'py> = Bound<'py, PyAny>;

/// json's keywords that are not about style, and what `default` has done so far.
#[derive(Default)]
pub struct Rules<'a, 'py> {
    pub skips_keys: bool,
    pub sorts_keys: bool,
    pub ignores_cycles: bool,
    pub refuses_nan: bool,
    pub default: Option<&'a Object<'py>>,
    /// Each object that `default` was given, and what it returned or raised.
    pub answers: Vec<(Object<'py>, Object<'py>)>,
    /// What the last call raised.
    pub error: Option<Object<'py>>,
}

pub enum Halt {
    /// An error, or something on which json's versions or its two encoders differ.
    ForJson,
    /// Past the recursion limit, where json could overflow the stack before it says so.
    TooDeep,
}

impl From<PyErr> for Halt {
    fn from(_: PyErr) -> Self {
        Self::ForJson
    }
}

impl From<Stopped> for Halt {
    fn from(_: Stopped) -> Self {
        Self::ForJson
    }
}

/// A container that is being written, or an object for which `default` gave the value that is.
struct Level<T> {
    object: T,
    kind: Kind,
    /// The index of the next element, or the place of the next member on their stack.
    next: usize,
    /// Where its members start on their stack.
    start: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    List,
    Tuple,
    Dict,
    Replaced,
}

/// All empty between calls.
#[derive(Default)]
struct Workspace {
    text: Vec<u8>,
    levels: Vec<Level<Py<PyAny>>>,
    members: Vec<[Py<PyAny>; 2]>,
}

kept!(fn with_workspace() -> Workspace);

/// A larger text's memory is not kept.
const KEPT_BYTES: usize = 1 << 20;
/// Up to this depth every level is looked at for a cycle, and then one at each power of two.
const SHALLOW: usize = 64;

struct Walk<'r, 'a, 'py> {
    writer: Writer,
    rules: &'r mut Rules<'a, 'py>,
    levels: Vec<Level<Object<'py>>>,
    /// The keys and values of the open dicts as they were when opened, since `default` or another
    /// thread may change a dict.
    members: Vec<[Object<'py>; 2]>,
    /// Python's, once the value has turned out to be deep.
    recursion_limit: Option<usize>,
}

/// The `str` of a value.
#[inline(always)]
pub fn write<'py>(
    value: &Object<'py>,
    style: Style,
    rules: &mut Rules<'_, 'py>,
) -> Result<Object<'py>, Halt> {
    with_workspace(value.py(), |kept| {
        let Workspace { text, levels, members } = std::mem::take(kept);
        let (writer, levels, members) =
            (Writer::new(text, style), recycled(levels), recycled(members));
        let mut walk = Walk { writer, rules, levels, members, recursion_limit: None };
        walk.run(value)?;
        let (mut text, is_ascii) = walk.writer.finish();
        // SAFETY: the writer keeps count of whether its text is ASCII.
        let made = unsafe { objects::vouched_string(value.py(), &text, is_ascii) }?;
        if text.len() <= KEPT_BYTES {
            text.clear();
            let (levels, members) = (recycled(walk.levels), recycled(walk.members));
            *kept = Workspace { text, levels, members };
        }
        Ok(made)
    })
}

impl<'py> Walk<'_, '_, 'py> {
    #[inline(never)]
    fn run(&mut self, root: &Object<'py>) -> Result<(), Halt> {
        if !scalar(&mut self.writer, root, self.rules)? {
            self.open(root.clone())?;
        }
        while let Some(level) = self.levels.last_mut() {
            let (writer, rules) = (&mut self.writer, &*self.rules);
            let inner = match level.kind {
                Kind::Dict => loop {
                    let Some([name, value]) = self.members.get(level.next) else { break None };
                    level.next += 1;
                    key(writer, name, rules)?;
                    if !scalar(writer, value, rules)? {
                        break Some(value.clone());
                    }
                },
                Kind::List | Kind::Tuple => loop {
                    let Some(element) = level.element() else { break None };
                    level.next += 1;
                    if !scalar(writer, &element, rules)? {
                        break Some(element);
                    }
                },
                Kind::Replaced => None,
            };
            match inner {
                Some(inner) => self.open(inner)?,
                None => self.close()?,
            }
        }
        Ok(())
    }

    /// Starts a value that [`scalar`] did not take.
    #[inline(always)]
    fn open(&mut self, object: Object<'py>) -> Result<(), Halt> {
        let start = self.members.len();
        let kind = if let Ok(dict) = object.cast_exact::<PyDict>() {
            push_members(dict, &mut self.members);
            Kind::Dict
        } else if object.is_exact_instance_of::<PyList>() {
            Kind::List
        } else {
            return self.open_other(object);
        };
        self.enter(object, kind, start)
    }

    #[inline(always)]
    fn enter(&mut self, object: Object<'py>, kind: Kind, start: usize) -> Result<(), Halt> {
        if self.levels.len() > SHALLOW {
            self.check_depth(&object)?;
        } else if self.is_cycle(&object) {
            return Err(Halt::ForJson);
        }
        match kind {
            Kind::Dict => {
                if self.rules.sorts_keys || self.rules.skips_keys {
                    self.arrange(start)?;
                }
                self.writer.begin(Container::Object);
            }
            Kind::List | Kind::Tuple => self.writer.begin(Container::Array),
            Kind::Replaced => {}
        }
        let start = if kind == Kind::Dict { start } else { 0 };
        memory::push(&mut self.levels, Level { object, kind, next: start, start });
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self) -> Result<(), Halt> {
        let Some(Level { kind, next, start, .. }) = self.levels.pop() else { return Ok(()) };
        match kind {
            Kind::Dict => {
                self.members.truncate(start);
                self.writer.end(Container::Object, (), next - start)?;
            }
            Kind::List | Kind::Tuple => self.writer.end(Container::Array, (), next)?,
            Kind::Replaced => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn is_cycle(&self, object: &Object<'py>) -> bool {
        self.levels.iter().any(|level| level.object.is(object)) && !self.rules.ignores_cycles
    }

    #[cold]
    fn check_depth(&mut self, object: &Object<'py>) -> Result<(), Halt> {
        // SAFETY: the thread is attached.
        let limit = || unsafe { ffi::Py_GetRecursionLimit() } as usize;
        let depth = self.levels.len();
        let is_past = depth >= *self.recursion_limit.get_or_insert_with(limit);
        match (is_past || depth.is_power_of_two()) && self.is_cycle(object) {
            // From 3.12 on, json watches the stack and not this limit.
            false if is_past && cfg!(not(Py_3_12)) => Err(Halt::TooDeep),
            false if !is_past => Ok(()),
            _ => Err(Halt::ForJson),
        }
    }

    /// Writes or starts a tuple, an instance of a subclass, or what `default` makes of an object.
    #[inline(never)]
    fn open_other(&mut self, mut object: Object<'py>) -> Result<(), Halt> {
        let start = self.members.len();
        loop {
            if let Ok(text) = object.cast::<PyString>() {
                return string(&mut self.writer, text);
            } else if scalar(&mut self.writer, &object, self.rules)? {
                return Ok(());
            } else if let Some(number) = spelled_number(&object, self.rules)? {
                self.writer.token(Run::whole(&number));
                return Ok(());
            } else if let Some(kind) = self.kind_of(&object)? {
                return self.enter(object, kind, start);
            }
            let default = self.rules.default.ok_or(Halt::ForJson)?;
            self.enter(object.clone(), Kind::Replaced, start)?;
            let answer = default.call1((&object,)).unwrap_or_else(|error| {
                let error = error.into_value(object.py()).into_bound(object.py()).into_any();
                self.rules.error.insert(error).clone()
            });
            memory::push(&mut self.rules.answers, (object, answer.clone()));
            if self.rules.error.is_some() {
                return Err(Halt::ForJson);
            }
            object = answer;
        }
    }

    /// The kind of a container. A dict's members are put on their stack.
    fn kind_of(&mut self, object: &Object<'py>) -> Result<Option<Kind>, Halt> {
        let py = object.py();
        let (kind, len, base) = if let Ok(list) = object.cast::<PyList>() {
            (Kind::List, list.len(), py.get_type::<PyList>())
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            (Kind::Tuple, tuple.len(), py.get_type::<PyTuple>())
        } else if let Ok(dict) = object.cast::<PyDict>() {
            (Kind::Dict, dict.len(), py.get_type::<PyDict>())
        } else {
            // A proxy passes for what it stands for in one of json's encoders.
            let is_proxy = !object.getattr(intern!(py, "__class__"))?.is(object.get_type());
            return if is_proxy { Err(Halt::ForJson) } else { Ok(None) };
        };
        // SAFETY: both are live types.
        let iterates_as_base = unsafe { (*object.get_type_ptr()).tp_iter.map(|it| it as usize) }
                // SAFETY: as above.
                == unsafe { (*base.as_type_ptr()).tp_iter.map(|it| it as usize) };
        if object.is_truthy()? != (len > 0) || kind != Kind::Dict && !iterates_as_base {
            return Err(Halt::ForJson);
        }
        if kind == Kind::Dict && len > 0 {
            let start = self.members.len();
            self.push_items(&object.call_method0(intern!(py, "items"))?)?;
            self.ensure_members(start)?;
        }
        Ok(Some(kind))
    }

    fn push_items(&mut self, items: &Object<'py>) -> PyResult<()> {
        items.try_iter()?.try_for_each(|item| {
            memory::push(&mut self.members, <(_, _)>::into(item?.extract()?));
            Ok(())
        })
    }

    /// Sorts the members from `start` on, and drops those that are to be skipped.
    #[inline(never)]
    fn arrange(&mut self, start: usize) -> Result<(), Halt> {
        let own = &mut self.members[start..];
        let Some([first, _]) = own.first() else { return Ok(()) };
        let py = first.py();
        if own.iter().all(|[key, _]| key.is_exact_instance_of::<PyString>()) {
            if self.rules.sorts_keys {
                // SAFETY: both are live, and comparing two of `str` cannot fail.
                let order = |one, other| unsafe { ffi::PyUnicode_Compare(one, other) }.cmp(&0);
                own.sort_unstable_by(|[one, _], [other, _]| order(one.as_ptr(), other.as_ptr()));
                // Only a subclass has a key twice, and json then goes by the values.
                if own
                    .windows(2)
                    .any(|pair| order(pair[0][0].as_ptr(), pair[1][0].as_ptr()).is_eq())
                {
                    return Err(Halt::ForJson);
                }
            }
            return Ok(());
        }
        if self.rules.sorts_keys {
            let items = PyList::new(py, self.members.drain(start..).map(<(_, _)>::from))?;
            items.sort()?;
            self.push_items(&items)?;
        }
        if self.rules.skips_keys {
            self.members.extract_if(start.., |[key, _]| !can_be_key(key)).for_each(drop);
        }
        self.ensure_members(start)
    }

    /// The versions of json indent a dict that has lost every member in different ways.
    fn ensure_members(&self, start: usize) -> Result<(), Halt> {
        if self.members.len() > start { Ok(()) } else { Err(Halt::ForJson) }
    }
}

impl<'py> Level<Object<'py>> {
    /// The next element. A list that changes meanwhile is read as it then is.
    #[inline(always)]
    fn element(&self) -> Option<Object<'py>> {
        // SAFETY: the kind is that of the object. The index is checked with the list locked.
        unsafe {
            if self.kind == Kind::Tuple {
                return self.object.cast_unchecked::<PyTuple>().as_slice().get(self.next).cloned();
            }
            let list = self.object.cast_unchecked::<PyList>();
            with_critical_section(list, || {
                (self.next < list.len()).then(|| list.get_item_unchecked(self.next))
            })
        }
    }
}

#[inline(always)]
fn push_members<'py>(dict: &Bound<'py, PyDict>, members: &mut Vec<[Object<'py>; 2]>) {
    with_critical_section(dict, || {
        let (mut position, len) = (0, dict.len());
        memory::reserve(members, len);
        members.extend((0..len).map_while(|_| objects::next_member(dict, &mut position)));
    });
}

/// Writes a value of one of the plain types that hold no other, and says whether it is one.
#[inline(always)]
fn scalar(writer: &mut Writer, value: &Object<'_>, rules: &Rules) -> Result<bool, Halt> {
    if let Ok(text) = value.cast_exact::<PyString>() {
        string(writer, text)?;
    } else if value.is_exact_instance_of::<PyInt>() {
        let mut overflow = 0;
        // SAFETY: the value is a live int, for which the call sets no exception.
        let int = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &mut overflow) };
        if overflow != 0 {
            return Ok(false);
        }
        writer.integer(int);
    } else if let Ok(float) = value.cast_exact::<PyFloat>() {
        writer.real(allowed(float, rules)?);
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        writer.bool(truth.is_true())?;
    } else if value.is_none() {
        writer.null()?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

#[inline(always)]
fn allowed(float: &Bound<'_, PyFloat>, rules: &Rules) -> Result<f64, Halt> {
    Some(float.value()).filter(|it| !rules.refuses_nan || it.is_finite()).ok_or(Halt::ForJson)
}

#[inline(always)]
fn string(writer: &mut Writer, text: &Bound<'_, PyString>) -> Result<(), Halt> {
    match Units::of_str(text)? {
        Units::Utf8(ascii) => Ok(writer.string(Run::whole(ascii), true)?),
        wide => wide_string(writer, wide, false),
    }
}

#[inline(never)]
fn wide_string(writer: &mut Writer, units: Units<'_>, is_key: bool) -> Result<(), Halt> {
    Ok(with_units!(units, |units| match is_key {
        true => writer.key(Run::whole(units), false),
        false => writer.string(Run::whole(units), false),
    })?)
}

#[inline(always)]
fn key(writer: &mut Writer, key: &Object<'_>, rules: &Rules) -> Result<(), Halt> {
    let Ok(text) = key.cast::<PyString>() else { return other_key(writer, key, rules) };
    match Units::of_str(text)? {
        Units::Utf8(ascii) => Ok(writer.key(Run::whole(ascii), true)?),
        wide => wide_string(writer, wide, true),
    }
}

fn can_be_key(key: &Object<'_>) -> bool {
    key.is_instance_of::<PyString>()
        || key.is_instance_of::<PyInt>()
        || key.is_instance_of::<PyFloat>()
        || key.is_none()
}

#[inline(never)]
fn other_key(writer: &mut Writer, key: &Object<'_>, rules: &Rules) -> Result<(), Halt> {
    let number;
    let spelling: &[u8] = match key.cast_exact::<PyBool>() {
        Ok(truth) if truth.is_true() => b"true",
        Ok(_) => b"false",
        Err(_) if key.is_none() => b"null",
        Err(_) => {
            number = spelled_number(key, rules)?.ok_or(Halt::ForJson)?;
            &number
        }
    };
    Ok(writer.key(Run::whole(spelling), true)?)
}

/// Any int or float. A subclass has no say in its spelling.
fn spelled_number(value: &Object<'_>, rules: &Rules) -> Result<Option<Buffer<u8>>, Halt> {
    let (py, mut spelling) = (value.py(), Buffer::new());
    if let Ok(float) = value.cast::<PyFloat>() {
        spell_float(allowed(float, rules)?, &mut spelling);
    } else if !value.is_instance_of::<PyInt>() {
        return Ok(None);
    } else if let Ok(int) = value.extract::<i64>() {
        spell_int(int, &mut spelling);
    } else {
        let digits = py.get_type::<PyInt>().call_method1(intern!(py, "__repr__"), (value,))?;
        spelling.extend_from_slice(digits.extract::<&str>()?.as_bytes());
    }
    Ok(Some(spelling))
}
