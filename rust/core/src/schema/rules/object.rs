//! The keywords for objects.

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::evaluator::{NodeIndex, Report};
use crate::schema::count::Count;
use crate::schema::fault::{Fault, Measure};
use crate::schema::names::Names;
use crate::schema::pattern::{Budget, Pattern};
use crate::sink::Flow;
use crate::tape::Members;

#[derive(Debug, Default)]
pub struct ObjectRules {
    /// In the schema's order, which is the order that a model writes them in.
    pub names: Names,
    /// One for each of `names`.
    pub properties: Vec<Property>,
    pub patterns: Vec<(Arc<Pattern>, NodeIndex)>,
    pub additional: Option<NodeIndex>,
    pub key_schema: Option<NodeIndex>,
    pub size: Count,
    pub dependent_keys: Vec<DependentKeys>,
    /// Whether `additional` is `false`.
    pub is_closed: bool,
    /// The bits of the required keys.
    pub required_bits: u64,
    /// Whether the keys need a look of their own, beyond a comparison with `required_bits`.
    pub needs_all_keys: bool,
}

/// A key that `properties` or `required` names.
#[derive(Debug, Clone, Copy, Default)]
pub struct Property {
    /// Its schema in `properties`.
    pub node: Option<NodeIndex>,
    pub required: bool,
    /// Its own bit, for the first 64 required keys.
    pub bit: u64,
}

/// Keys that must be there when another one is.
#[derive(Debug)]
pub struct DependentKeys {
    pub keyword: &'static str,
    pub trigger: Box<[u8]>,
    pub needed: Vec<Box<[u8]>>,
}

impl ObjectRules {
    /// The property of this name, which is added if it is new.
    pub fn insert(&mut self, name: &[u8]) -> &mut Property {
        let position = self.names.insert(name);
        if position == self.properties.len() {
            self.properties.push(Property::default());
        }
        &mut self.properties[position]
    }

    /// Fills in what follows from the keywords. The verdict and the screen both go by it.
    pub fn derive(&mut self, is_false: impl Fn(NodeIndex) -> bool) {
        let Self {
            properties,
            additional,
            key_schema,
            size,
            dependent_keys,
            is_closed,
            required_bits,
            needs_all_keys,
            names: _,
            patterns: _,
        } = self;
        let mut required = properties.iter_mut().filter(|property| property.required);
        for (bit, property) in (0..u64::BITS).zip(&mut required) {
            property.bit = 1 << bit;
            *required_bits |= property.bit;
        }
        *is_closed = additional.is_some_and(is_false);
        *needs_all_keys = required.next().is_some()
            || *size != Count::ANY
            || key_schema.is_some()
            || !dependent_keys.is_empty();
    }

    /// Whether one schema for each member, and `required_bits`, are all that the rules ask.
    pub fn suits_one_pass(&self) -> bool {
        !self.needs_all_keys && self.patterns.is_empty()
    }

    /// Whether no keyword speaks of the keys that are not named.
    pub fn is_silent_about_others(&self) -> bool {
        self.additional.is_none() && self.patterns.is_empty() && self.key_schema.is_none()
    }

    /// The schema that `properties` gives to `key`.
    pub fn declared(&self, key: &[u8]) -> Option<NodeIndex> {
        self.properties[self.names.find(key)?].node
    }

    /// The same, unless the key is required.
    pub fn optional(&self, key: &[u8]) -> Option<NodeIndex> {
        let property = self.properties[self.names.find(key)?];
        property.node.filter(|_| !property.required)
    }

    pub fn required(&self) -> impl Iterator<Item = &[u8]> {
        let both = self.names.iter().zip(&self.properties);
        both.filter(|(_, property)| property.required).map(|(name, _)| name)
    }

    /// The schemas that apply to the value of `key`.
    #[inline]
    pub fn schemas_of(&self, key: &[u8], budget: &mut Budget) -> SmallVec<[NodeIndex; 4]> {
        let (mut schemas, declared) = (SmallVec::new(), self.declared(key));
        if let Some(index) = declared {
            schemas.push(index);
        }
        for (pattern, index) in &self.patterns {
            if pattern.is_match(key, budget) {
                schemas.push(*index);
            }
        }
        if let (true, Some(index)) = (schemas.is_empty(), self.additional) {
            schemas.push(index);
        }
        schemas
    }

    /// Whether a key that is given the schema at `index` is itself at fault, whatever its value.
    pub fn is_unknown(&self, index: NodeIndex) -> bool {
        self.is_closed && self.additional == Some(index)
    }

    /// Reports a key that [`ObjectRules::is_unknown`].
    pub fn report_unknown(
        &self,
        key: &[u8],
        is_present: &dyn Fn(&[u8]) -> bool,
        mut report: impl Report,
    ) -> Flow {
        let declared = &[&self.names];
        report("additionalProperties", Fault::UnknownKey { key, declared, is_present })
    }

    /// Decides the keywords that concern all the `keys` together. Members are judged one by one.
    #[inline]
    pub fn judge_keys(
        &self,
        members: Members<'_>,
        keys: &HashSet<&[u8]>,
        mut report: impl Report,
    ) -> Flow {
        let Self {
            names,
            size,
            dependent_keys,
            is_closed,
            properties: _,
            patterns: _,
            additional: _,
            key_schema: _,
            required_bits: _,
            needs_all_keys: _,
        } = self;
        for name in self.required().filter(|name| !keys.contains(name)) {
            // In a closed object the misspelled key gets a violation, and the hint, itself.
            let members = (!is_closed).then(|| members.clone());
            report("required", Fault::MissingKey { name, members, declared: names })?;
        }
        for DependentKeys { keyword, trigger, needed } in dependent_keys {
            for name in needed.iter().take_while(|_| keys.contains(&**trigger)) {
                if !keys.contains(&**name) {
                    report(keyword, Fault::MissingDependent { name, trigger })?;
                }
            }
        }
        size.judge(["minProperties", "maxProperties"], Measure::Properties, keys.len(), report)
    }

    /// For an unfinished object that has `count` keys for good.
    pub fn judge_start(&self, count: usize, report: impl Report) -> Flow {
        let Self {
            size,
            names: _,
            properties: _,
            patterns: _,
            additional: _,
            key_schema: _,
            dependent_keys: _,
            is_closed: _,
            required_bits: _,
            needs_all_keys: _,
        } = self;
        size.judge_start("maxProperties", Measure::Properties, count, report)
    }
}
