//! Reads the keywords of one subschema into a node, and refuses those that are malformed.

use std::sync::Arc;

use super::compiler::{Compiler, Context};
use super::dialect::Draft;
use crate::schema::count::Count;
use crate::schema::documents::Origin;
use crate::schema::error::SchemaError;
use crate::schema::formats::Format;
use crate::schema::node::{Choices, Node, NodeIndex, Types};
use crate::schema::number::{Bound, Divisor, Number};
use crate::schema::pattern::Pattern;
use crate::schema::rules::{Condition, Contains, DependentKeys, Union};
use crate::schema::wording::{shown, shown_pattern};
use crate::schema::{equality, members, suggest};
use crate::tape::{Elements, Members, Value, View};

type Read<T = ()> = Result<T, SchemaError>;

/// A subschema being read.
struct Reader<'c, 'd> {
    compiler: &'c mut Compiler<'d>,
    context: Context,
    schema: Value<'d>,
}

impl<'d> Compiler<'d> {
    pub(super) fn read_node(&mut self, context: Context) -> Read<Node> {
        let (schema, dialect) = (self.documents.value(context.site.origin), self.dialect(context));
        let mut node = Node { types: Types::ALL, origin: context.site.origin, ..Node::default() };
        let mut reader = Reader { compiler: self, context, schema };
        match schema.view() {
            View::Bool(true) => {}
            View::Bool(false) => node.types = Types::NONE,
            View::Object(members) => {
                for (keyword, value) in members.filter(|(keyword, _)| dialect.judges_by(keyword)) {
                    reader.keyword(&mut node, keyword, value)?;
                }
            }
            _ => return Err(reader.expected(schema, "a schema (an object or a boolean)")),
        }
        Ok(node)
    }
}

impl<'d> Reader<'_, 'd> {
    fn keyword(&mut self, node: &mut Node, keyword: &[u8], value: Value<'d>) -> Read {
        match keyword {
            b"type" => node.types = self.types(value)?,
            b"enum" => node.choices.push(self.choices("enum", self.array(value)?)),
            b"const" => node.choices.push(self.choices("const", [value])),
            b"minimum" | b"maximum" | b"exclusiveMinimum" | b"exclusiveMaximum" => {
                let bound = self.bound(keyword, value)?;
                node.number.get_or_insert_default().bounds.extend(bound);
            }
            b"multipleOf" => {
                let divisor = Number::of(value).and_then(Divisor::new);
                let divisor = divisor.ok_or_else(|| self.expected(value, "a number above 0"))?;
                node.number.get_or_insert_default().multiple_of =
                    Some((divisor, self.origin(value)));
            }
            b"minLength" => node.string.get_or_insert_default().length.min = self.count(value)?,
            b"maxLength" => node.string.get_or_insert_default().length.max = self.count(value)?,
            b"pattern" => node.string.get_or_insert_default().pattern = self.pattern(value)?,
            b"format" => {
                let format = Format::named(self.string(value)?);
                let dialect = self.compiler.dialect(self.context);
                if format.is_some() && (self.compiler.formats || dialect.asserts_formats) {
                    node.string.get_or_insert_default().format = format;
                }
            }
            b"extends" | b"disallow" | b"divisibleBy" => {
                return Err(self.error(value, "this keyword of draft 3 is not supported".into()));
            }
            _ => self.object_keyword(node, keyword, value)?,
        }
        Ok(())
    }

    fn object_keyword(&mut self, node: &mut Node, keyword: &[u8], value: Value<'d>) -> Read {
        let rules = &mut node.object;
        match keyword {
            b"properties" => {
                let rules = rules.get_or_insert_default();
                for (name, schema) in self.object(value)? {
                    rules.insert(name).node = Some(self.child(schema)?);
                }
            }
            b"required" => {
                let rules = rules.get_or_insert_default();
                // Keys are expected in the order of `properties`, wherever that stands.
                if rules.properties.is_empty()
                    && let Some(View::Object(declared)) =
                        self.sibling("properties").map(Value::view)
                {
                    declared.for_each(|(name, _)| _ = rules.insert(name));
                }
                for name in self.keys(value)? {
                    rules.insert(self.string(name)?).required = true;
                }
            }
            b"patternProperties" => {
                for (_, schema) in self.object(value)? {
                    let entry =
                        self.pattern(members::key_of(schema))?.zip(Some(self.child(schema)?));
                    rules.get_or_insert_default().patterns.extend(entry);
                }
            }
            b"additionalProperties" => {
                rules.get_or_insert_default().additional = Some(self.child(value)?);
            }
            b"propertyNames" => rules.get_or_insert_default().key_schema = Some(self.child(value)?),
            b"minProperties" => rules.get_or_insert_default().size.min = self.count(value)?,
            b"maxProperties" => rules.get_or_insert_default().size.max = self.count(value)?,
            b"dependencies" | b"dependentRequired" | b"dependentSchemas" => {
                for (trigger, dependent) in self.object(value)? {
                    self.dependency(node, keyword, trigger.into(), dependent)?;
                }
            }
            _ => self.array_keyword(node, keyword, value)?,
        }
        Ok(())
    }

    fn dependency(
        &mut self,
        node: &mut Node,
        keyword: &[u8],
        trigger: Box<[u8]>,
        dependent: Value<'d>,
    ) -> Read {
        let keyword = match (keyword, dependent.view()) {
            (b"dependentRequired", _) => "dependentRequired",
            (b"dependencies", View::Array(_)) => "dependencies",
            _ => {
                node.logic
                    .get_or_insert_default()
                    .dependent
                    .push((trigger, self.child(dependent)?));
                return Ok(());
            }
        };
        let needed = self.keys(dependent)?.map(|name| self.string(name).map(Box::from));
        let rule = DependentKeys { keyword, trigger, needed: needed.collect::<Read<_>>()? };
        node.object.get_or_insert_default().dependent_keys.push(rule);
        Ok(())
    }

    fn array_keyword(&mut self, node: &mut Node, keyword: &[u8], value: Value<'d>) -> Read {
        let dialect = self.compiler.dialect(self.context);
        let is_tuple = |items: Value<'_>| matches!(items.view(), View::Array(_));
        let rules = &mut node.array;
        match keyword {
            b"items" if is_tuple(value) => {
                if dialect.draft == Draft::V2020
                    && (dialect.declared || self.sibling("prefixItems").is_some())
                {
                    return Err(self.expected(value, "one schema (a list goes in prefixItems)"));
                }
                let prefix = self.array(value)?.map(|schema| self.child(schema));
                rules.get_or_insert_default().prefix = prefix.collect::<Read<_>>()?;
            }
            b"prefixItems" => rules.get_or_insert_default().prefix = self.children(value)?,
            b"additionalItems" if !self.sibling("items").is_some_and(is_tuple) => {}
            b"items" | b"additionalItems" => {
                let rules = rules.get_or_insert_default();
                rules.rest = Some(self.child(value)?);
                rules.rest_keyword = if keyword == b"items" { "items" } else { "additionalItems" };
            }
            b"minItems" => rules.get_or_insert_default().length.min = self.count(value)?,
            b"maxItems" => rules.get_or_insert_default().length.max = self.count(value)?,
            b"uniqueItems" => match value.view() {
                View::Bool(unique) => rules.get_or_insert_default().unique = unique,
                _ => return Err(self.expected(value, "true or false")),
            },
            b"minContains" | b"maxContains" => _ = self.count(value)?,
            b"contains" => {
                let limit = |name, or| self.sibling(name).map_or(Ok(or), |count| self.count(count));
                let (min, max) = (limit("minContains", 1)?, limit("maxContains", usize::MAX)?);
                rules.get_or_insert_default().contains = Some(Contains {
                    node: self.child(value)?,
                    count: Count { min, max },
                    evaluates: dialect.draft == Draft::V2020,
                });
            }
            _ => self.logic_keyword(node, keyword, value)?,
        }
        Ok(())
    }

    fn logic_keyword(&mut self, node: &mut Node, keyword: &[u8], value: Value<'d>) -> Read {
        let logic = node.logic.get_or_insert_default();
        match keyword {
            b"$ref" | b"$dynamicRef" | b"$recursiveRef" if self.compiler.in_use => {
                let target = self.compiler.target(self.context, keyword, value)?;
                logic.all_of.push(self.compiler.node_at(target, self.context.scope)?);
            }
            b"allOf" => logic.all_of.extend(self.children(value)?),
            b"anyOf" | b"oneOf" => {
                let branches = self.children(value)?;
                logic.unions.push(Union { exactly_one: keyword == b"oneOf", branches });
            }
            b"not" => logic.not = Some(self.child(value)?),
            b"if" => {
                let test = self.child(value)?;
                let mut arm = |name| self.sibling(name).map(|arm| self.child(arm)).transpose();
                logic.condition =
                    Some(Condition { test, then: arm("then")?, otherwise: arm("else")? });
            }
            b"unevaluatedProperties" => logic.unevaluated.properties = Some(self.child(value)?),
            b"unevaluatedItems" => logic.unevaluated.items = Some(self.child(value)?),
            _ => {}
        }
        Ok(())
    }

    fn types(&self, value: Value<'d>) -> Read<Types> {
        let old = self.compiler.dialect(self.context).draft <= Draft::V4;
        let one = |name: Value<'d>| match name.as_string().and_then(Types::named) {
            Some(Types::INTEGER) if old => Ok(Types::INT),
            Some(kinds) => Ok(kinds),
            None => {
                let names = Types::NAMED.map(|(name, _)| name);
                let hint =
                    suggest::hint(name.as_string().unwrap_or_default(), names.map(str::as_bytes));
                let message =
                    format!("{} is not one of the types {}", shown(name), names.join(", "));
                Err(self.error(name, message + &hint))
            }
        };
        match value.view() {
            View::Array(mut names) if names.len() > 0 => {
                names.try_fold(Types::NONE, |all, name| Ok(all | one(name)?))
            }
            _ => one(value),
        }
    }

    fn choices(
        &self,
        keyword: &'static str,
        values: impl IntoIterator<Item = Value<'d>>,
    ) -> Choices {
        let mut choices = Choices { keyword, ..Choices::default() };
        for value in values {
            let kind = Types::of(value);
            choices.kinds =
                choices.kinds | if kind.meets(Types::INTEGER) { Types::INTEGER } else { kind };
            if !choices.contains(value) {
                choices.origins.push(self.origin(value));
            }
            match value.as_string() {
                Some(string) => _ = choices.strings.insert(string),
                None => _ = choices.others.insert(equality::canonical(value)),
            }
        }
        choices
    }

    /// `None` for the flag of draft 4, which is read with the bound that it belongs to.
    fn bound(&self, keyword: &[u8], value: Value<'d>) -> Read<Option<Bound>> {
        let lower = keyword.ends_with(b"inimum");
        let (plain, strict) =
            if lower { ("minimum", "exclusiveMinimum") } else { ("maximum", "exclusiveMaximum") };
        let is_strict = keyword == strict.as_bytes();
        let dialect = self.compiler.dialect(self.context);
        let has_flags = dialect.draft <= Draft::V4 || !dialect.declared;
        match value.view() {
            View::Bool(_) if is_strict && has_flags && self.sibling(plain).is_some() => Ok(None),
            _ if Number::of(value).is_some_and(|number| !number.approximate().is_nan()) => {
                let flagged =
                    matches!(self.sibling(strict).map(Value::view), Some(View::Bool(true)));
                let (keyword, limit) = (if is_strict { strict } else { plain }, self.origin(value));
                Ok(Some(Bound { keyword, lower, exclusive: is_strict || flagged, limit }))
            }
            _ => Err(self.expected(value, "a number")),
        }
    }

    /// `None` in a definition that nothing uses.
    fn pattern(&mut self, value: Value<'d>) -> Read<Option<Arc<Pattern>>> {
        let source = self.string(value)?;
        if self.compiler.in_use && !self.compiler.patterns.contains_key(source) {
            let pattern = Pattern::new(source).map_err(|reason| {
                let source = shown_pattern(source);
                self.error(value, format!("{source} is not a usable regular expression: {reason}"))
            })?;
            self.compiler.patterns.insert(source, Arc::new(pattern));
        }
        Ok(self.compiler.patterns.get(source).cloned())
    }

    fn count(&self, value: Value<'_>) -> Read<usize> {
        let whole = Number::of(value).filter(|_| Types::of(value).meets(Types::INTEGER));
        let count = whole.map(Number::approximate).filter(|&count| count >= 0.0);
        count
            .map(|count| count as usize)
            .ok_or_else(|| self.expected(value, "an integer of 0 or more"))
    }

    fn child(&mut self, schema: Value<'_>) -> Read<NodeIndex> {
        self.compiler.child(self.context, schema)
    }

    fn children(&mut self, value: Value<'d>) -> Read<Vec<NodeIndex>> {
        match value.view() {
            View::Array(schemas) if schemas.len() > 0 => {
                schemas.map(|one| self.child(one)).collect()
            }
            _ => Err(self.expected(value, "an array of one or more schemas")),
        }
    }

    fn sibling(&self, keyword: &str) -> Option<Value<'d>> {
        let known = self.compiler.dialect(self.context).judges_by(keyword.as_bytes());
        members::get(self.schema, keyword.as_bytes()).filter(|_| known)
    }

    fn string(&self, value: Value<'d>) -> Read<&'d [u8]> {
        value.as_string().ok_or_else(|| self.expected(value, "a string"))
    }

    fn keys(&self, value: Value<'d>) -> Read<Elements<'d>> {
        self.array(value).map_err(|_| self.expected(value, "an array of property names"))
    }

    fn array(&self, value: Value<'d>) -> Read<Elements<'d>> {
        let View::Array(elements) = value.view() else {
            return Err(self.expected(value, "an array"));
        };
        Ok(elements)
    }

    fn object(&self, value: Value<'d>) -> Read<Members<'d>> {
        let View::Object(members) = value.view() else {
            return Err(self.expected(value, "an object"));
        };
        Ok(members)
    }

    fn origin(&self, value: Value<'_>) -> Origin {
        Origin { node: value.id(), ..self.context.site.origin }
    }

    fn expected(&self, value: Value<'_>, what: &str) -> SchemaError {
        self.compiler.expected(self.context, value, what)
    }

    fn error(&self, value: Value<'_>, message: String) -> SchemaError {
        self.compiler.error(self.context, value, message)
    }
}
