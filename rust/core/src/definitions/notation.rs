//! A type as Python or Java names it: `float`, `HashMap`, `List[int], optional`.

/// No real annotation comes near this length, which bounds the recursion.
const LONGEST: usize = 500;

/// What such a name stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Type {
    Any,
    /// One of JSON Schema's, with the type of its elements or members.
    Named(&'static str, Box<Type>),
    Union(Vec<Type>),
}

impl Type {
    /// `None` for a name that we do not know.
    pub fn parse(annotation: &[u8]) -> Option<Self> {
        let annotation = str::from_utf8(annotation).ok().filter(|it| it.len() <= LONGEST)?;
        Self::union(parts(parts(annotation, ',').next()?, '|').map(Self::single))
    }

    fn single(text: &str) -> Option<Self> {
        let (name, inside) = match text.split_once(['[', '<']) {
            Some((name, rest)) => (name, rest.strip_suffix([']', '>'])?),
            None => (text, ""),
        };
        let each = || parts(inside, ',').filter(|&part| part != "...");
        let any_of = || Self::union(each().map(|part| Self::parse(part.as_bytes())));
        let plain = |name| Self::Named(name, Self::Any.into());
        Some(match &*name.trim().trim_start_matches("typing.").to_ascii_lowercase() {
            "" | "any" | "callable" => Self::Any,
            "string" | "str" | "char" => plain("string"),
            "integer" | "int" | "long" | "short" | "byte" | "bigint" => plain("integer"),
            "number" | "float" | "double" => plain("number"),
            "boolean" | "bool" => plain("boolean"),
            "null" | "none" | "nonetype" => plain("null"),
            "array" | "list" | "tuple" | "set" | "sequence" | "arraylist" | "queue" | "stack" => {
                Self::Named("array", any_of()?.into())
            }
            "object" | "dict" | "mapping" | "map" | "hashmap" | "hashtable" => {
                Self::Named("object", Self::parse(each().nth(1).unwrap_or("").as_bytes())?.into())
            }
            "union" => any_of()?,
            "optional" => Self::union([any_of(), Some(plain("null"))].into_iter())?,
            _ => return None,
        })
    }

    fn union(types: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let mut all = Vec::new();
        for one in types {
            let flat = match one? {
                Self::Any => return Some(Self::Any),
                Self::Union(more) => more,
                named => vec![named],
            };
            flat.into_iter().for_each(|one| all.extend((!all.contains(&one)).then_some(one)));
        }
        Some(if all.len() > 1 { Self::Union(all) } else { all.pop().unwrap_or(Self::Any) })
    }
}

/// Whether an annotation says that its parameter may be left out.
pub(super) fn is_optional(annotation: &[u8]) -> bool {
    let annotation = String::from_utf8_lossy(annotation).to_ascii_lowercase();
    parts(&annotation, ',').any(|part| part.starts_with("optional") || part.starts_with("default"))
}

/// What stands between the separators that are outside brackets.
fn parts(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |sign| {
        depth += i32::from(matches!(sign, '[' | '<')) - i32::from(matches!(sign, ']' | '>'));
        sign == separator && depth == 0
    };
    text.split(is_separator).map(str::trim)
}
