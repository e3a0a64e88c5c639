//! Which keywords count, by `$schema`.

use crate::schema::members;
use crate::tape::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    /// Read as draft 4, with the keywords that only it has refused.
    V3,
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

#[derive(Debug, Clone, Copy)]
pub struct Dialect {
    pub draft: Draft,
    /// False when the schema names no draft. It is then read as 2020-12, and older spellings that
    /// would be errors there keep their old meaning.
    pub declared: bool,
    applicator: bool,
    validation: bool,
    unevaluated: bool,
    /// Whether the meta-schema demands that formats are asserted.
    pub asserts_formats: bool,
}

/// How a keyword holds subschemas.
pub enum Holds {
    /// A schema, or an array of them.
    Schemas,
    /// An object whose values are schemas.
    NamedSchemas,
    /// The same, but applied only through references.
    Definitions,
}

impl Dialect {
    pub const UNDECLARED: Self = Self { declared: false, ..Self::of(Draft::V2020) };

    const fn of(draft: Draft) -> Self {
        let (applicator, validation, unevaluated) = (true, true, true);
        Self { draft, declared: true, applicator, validation, unevaluated, asserts_formats: false }
    }

    /// The draft that a `$schema` names, however it is spelled.
    pub fn named(uri: &[u8]) -> Option<Self> {
        let uri = String::from_utf8_lossy(uri).to_ascii_lowercase();
        if uri.contains('/') && !uri.contains("json-schema.org") {
            return None;
        }
        let version = uri.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?;
        Some(Self::of(match version.parse().ok()? {
            0..=3 => Draft::V3,
            4 | 5 => Draft::V4,
            6 => Draft::V6,
            7 => Draft::V7,
            8 | 2019 => Draft::V2019,
            2020 => Draft::V2020,
            _ => return None,
        }))
    }

    /// The dialect that a custom meta-schema defines.
    pub fn defined_by(meta_schema: Value<'_>) -> Self {
        let base = members::get(meta_schema, b"$schema").and_then(Value::as_string);
        let base = base.and_then(Self::named).unwrap_or(Self::UNDECLARED);
        let listed = members::get(meta_schema, b"$vocabulary").and_then(members::of);
        let Some(listed) = listed.filter(|_| base.draft >= Draft::V2019) else { return base };
        let has = |name: &str| listed.iter().any(|(uri, _)| uri.ends_with(name.as_bytes()));
        let applicator = has("/vocab/applicator");
        Self {
            applicator,
            validation: has("/vocab/validation"),
            unevaluated: has("/vocab/unevaluated") || (applicator && base.draft == Draft::V2019),
            asserts_formats: has("/vocab/format-assertion"),
            ..base
        }
    }

    /// Whether `$ref` hides the keywords beside it.
    pub fn ref_stands_alone(self) -> bool {
        self.draft <= Draft::V7
    }

    /// Whether `keyword` has a part in the verdict.
    pub fn judges_by(self, keyword: &[u8]) -> bool {
        let (in_vocabulary, since) = match keyword {
            b"$ref" | b"format" => (true, Draft::V3),
            b"$recursiveRef" => (self.draft == Draft::V2019, Draft::V2019),
            b"$dynamicRef" => (true, Draft::V2020),
            b"type" | b"enum" | b"required" | b"pattern" | b"multipleOf" | b"uniqueItems"
            | b"minimum" | b"maximum" | b"exclusiveMinimum" | b"exclusiveMaximum"
            | b"minLength" | b"maxLength" | b"minItems" | b"maxItems" | b"minProperties"
            | b"maxProperties" => (self.validation, Draft::V3),
            b"const" => (self.validation, Draft::V6),
            b"dependentRequired" | b"minContains" | b"maxContains" => {
                (self.validation, Draft::V2019)
            }
            b"properties"
            | b"patternProperties"
            | b"additionalProperties"
            | b"dependencies"
            | b"items"
            | b"additionalItems"
            | b"allOf"
            | b"anyOf"
            | b"oneOf"
            | b"not" => (self.applicator, Draft::V3),
            b"contains" | b"propertyNames" => (self.applicator, Draft::V6),
            b"if" | b"then" | b"else" => (self.applicator, Draft::V7),
            b"dependentSchemas" => (self.applicator, Draft::V2019),
            b"prefixItems" => (self.applicator, Draft::V2020),
            b"unevaluatedProperties" | b"unevaluatedItems" => (self.unevaluated, Draft::V2019),
            b"extends" | b"disallow" | b"divisibleBy" => (self.draft == Draft::V3, Draft::V3),
            _ => return false,
        };
        in_vocabulary && self.draft >= since
    }

    /// How `keyword` holds subschemas, if it does.
    pub fn subschemas_in(self, keyword: &[u8]) -> Option<Holds> {
        let holds = match keyword {
            b"$defs" | b"definitions" => return Some(Holds::Definitions),
            b"contentSchema" if self.draft >= Draft::V2019 => return Some(Holds::Schemas),
            b"properties" | b"patternProperties" | b"dependencies" | b"dependentSchemas" => {
                Holds::NamedSchemas
            }
            b"items"
            | b"prefixItems"
            | b"additionalItems"
            | b"unevaluatedItems"
            | b"contains"
            | b"additionalProperties"
            | b"unevaluatedProperties"
            | b"propertyNames"
            | b"allOf"
            | b"anyOf"
            | b"oneOf"
            | b"not"
            | b"if"
            | b"then"
            | b"else" => Holds::Schemas,
            _ => return None,
        };
        self.judges_by(keyword).then_some(holds)
    }
}
