//! JSON that came from a server, whose shape cannot be taken for granted.

use std::borrow::Cow;

use super::Text;
use crate::tape::{Elements, Value, View};

/// Says which field has the wrong type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misshapen(pub String);

pub type Read<T> = Result<T, Misshapen>;

/// An object, in which null stands for an absent member. One that is absent itself is empty.
#[derive(Debug, Clone, Copy)]
pub struct Object<'t> {
    value: Option<Value<'t>>,
    /// Whether a key in snake_case stands for the same in camelCase.
    takes_any_case: bool,
}

#[cold]
fn wrong_type(key: &str, wanted: &str, found: Value<'_>) -> Misshapen {
    let found = match found.view() {
        View::Null | View::Bool(_) => "bool",
        View::Int(_) | View::BigInt(_) => "int",
        View::Float(_) => "float",
        View::String(_) => "str",
        View::Array(_) => "list",
        View::Object(_) => "dict",
    };
    Misshapen(format!("'{key}' should be of type {wanted}, not {found}"))
}

fn is_in_snake_case(written: &[u8], camel: &[u8]) -> bool {
    let capitals = |letter: &u8| [letter.is_ascii_uppercase().then_some(b'_'), Some(letter | 0x20)];
    written.len() > camel.len()
        && written.iter().copied().eq(camel.iter().flat_map(capitals).flatten())
}

impl<'t> Object<'t> {
    /// One with no members.
    pub const EMPTY: Self = Self { value: None, takes_any_case: false };

    /// `None` for any other value.
    #[inline]
    pub fn of(value: Value<'t>) -> Option<Self> {
        matches!(value.view(), View::Object(_)).then(|| Self { value: Some(value), ..Self::EMPTY })
    }

    /// The same for an API whose SDK writes snake_case. It holds for the objects inside too.
    pub fn in_any_case(self) -> Self {
        Self { takes_any_case: true, ..self }
    }

    /// `None` if it is absent.
    pub fn value(self) -> Option<Value<'t>> {
        self.value
    }

    /// Those that are null too.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (&'t [u8], Value<'t>)> {
        let members = |value: Value<'t>| match value.view() {
            View::Object(members) => Some(members),
            _ => None,
        };
        self.value.and_then(members).into_iter().flatten()
    }

    /// The member, even if it is null. Of duplicates, the last one counts.
    pub fn member(self, key: &str) -> Option<Value<'t>> {
        let View::Object(members) = self.value?.view() else { return None };
        let (key, mut found) = (key.as_bytes(), None);
        for (name, value) in members {
            // The first letter spares most comparisons their call.
            if name.first() == key.first() && name == key
                || self.takes_any_case && is_in_snake_case(name, key)
            {
                found = Some(value);
            }
        }
        found
    }

    /// The member, unless it is null.
    #[inline]
    pub fn get(self, key: &str) -> Option<Value<'t>> {
        self.member(key).filter(|value| !matches!(value.view(), View::Null))
    }

    /// Whether there is a member that is not null.
    pub fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Whether the member is other than false, zero or empty.
    pub fn is_set(self, key: &str) -> bool {
        self.get(key).is_some_and(is_set)
    }

    /// Whether the member is this string.
    pub fn is(self, key: &str, word: &str) -> bool {
        self.word(key) == word.as_bytes()
    }

    /// The member if it is a string, and otherwise nothing.
    pub fn word(self, key: &str) -> &'t [u8] {
        self.get(key).and_then(Value::as_string).unwrap_or_default()
    }

    /// The member if it is an object, and otherwise an empty one.
    pub fn inner(self, key: &str) -> Self {
        self.child(key).unwrap_or(Self::EMPTY)
    }

    /// A number of tokens, or 0. An odd count is no reason to lose a reply.
    pub fn count(self, key: &str) -> i64 {
        // Three of them can be added up.
        const MOST: i64 = i64::MAX / 4;
        match self.get(key).map(Value::view) {
            Some(View::Int(count)) => count.clamp(-MOST, MOST),
            _ => 0,
        }
    }

    /// The member, which must be a string.
    pub fn optional(self, key: &str) -> Read<Option<&'t [u8]>> {
        let string =
            |value: Value<'t>| value.as_string().ok_or_else(|| wrong_type(key, "str", value));
        self.get(key).map(string).transpose()
    }

    /// The same, or else an empty one.
    pub fn string(self, key: &str) -> Read<&'t [u8]> {
        Ok(self.optional(key)?.unwrap_or_default())
    }

    /// The member, which must be an object.
    pub fn child(self, key: &str) -> Read<Self> {
        let is_wrong = |value: &Value<'_>| !matches!(value.view(), View::Object(_));
        let value = self.get(key);
        value
            .filter(is_wrong)
            .map_or(Ok(Self { value, ..self }), |it| Err(wrong_type(key, "dict", it)))
    }

    /// The member if it is an array.
    pub fn elements(self, key: &str) -> Option<Elements<'t>> {
        if let View::Array(elements) = self.get(key)?.view() { Some(elements) } else { None }
    }

    /// The member, which must be an array of objects.
    pub fn children(self, key: &str) -> Read<impl Iterator<Item = Self> + Clone + use<'t>> {
        let elements = match self.get(key).map(|value| (value, value.view())) {
            None => None,
            Some((_, View::Array(elements))) => Some(elements),
            Some((value, _)) => return Err(wrong_type(key, "list", value)),
        };
        if !elements.clone().into_iter().flatten().all(|value| Self::of(value).is_some()) {
            return Err(Misshapen(format!("'{key}' should hold only objects")));
        }
        Ok(elements.into_iter().flatten().map(move |value| Self { value: Some(value), ..self }))
    }

    /// What its member `error` says, if anything.
    pub fn error(self) -> Option<Text<'t>> {
        self.get("error").filter(|&error| !is_blank(error)).map(error_text)
    }
}

pub(super) fn is_set(value: Value<'_>) -> bool {
    match value.view() {
        View::Null | View::Bool(false) | View::Int(0) | View::Float(0.0) | View::String([]) => {
            false
        }
        View::Array(elements) => elements.len() > 0,
        View::Object(members) => members.len() > 0,
        _ => true,
    }
}

/// Whether a value holds nothing, like the objects that some servers put in unused fields.
pub fn is_blank(value: Value<'_>) -> bool {
    match value.view() {
        View::Array(mut elements) => elements.all(is_blank),
        View::Object(mut members) => members.all(|(_, member)| is_blank(member)),
        _ => !is_set(value),
    }
}

/// The innermost message of an error, or else all of that.
pub fn error_text(mut error: Value<'_>) -> Text<'_> {
    while let Some(object) = Object::of(error) {
        let message = object.get("message").filter(|&message| is_set(message));
        let is_better = |inner: &Value<'_>| match inner.view() {
            View::Object(_) => is_set(*inner),
            View::String(text) => !text.is_empty() && message.is_none(),
            _ => false,
        };
        let inner = object.get("error").filter(is_better);
        error = inner.or(message).unwrap_or(error);
        if inner.is_none() {
            break;
        }
    }
    error.as_string().map(Cow::from).unwrap_or_else(|| {
        let mut json = Vec::new();
        error.write_json(&mut json);
        json.into()
    })
}
