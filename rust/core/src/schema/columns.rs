//! The type of a table's column that holds every value which a schema accepts.
//!
//! A demand is multiplied out into *ways*: lists of nodes, such that a valid value meets all the
//! nodes of some way.

use super::compiled::Schema;
use super::names::Names;
use super::node::{Node, NodeIndex, ObjectRules, Types};
use super::view::Demand;

/// A part of a schema with more ways than this is JSON text.
const MOST_WAYS: usize = 256;
/// So is one below this many containers. Readers of Arrow take 64 levels, and a map is two.
const MOST_LEVELS: usize = 24;
/// So is all that follows this many columns. Definitions that are used twice can double them.
const MOST_COLUMNS: usize = 10_000;

/// What a column holds. Any column may hold nulls as well.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ColumnType {
    /// `true` and `false`.
    Boolean,
    /// Integers of 64 bits.
    Integer,
    /// Floats of 64 bits.
    Float,
    /// Strings.
    Text,
    /// Positions among these strings.
    Enum(Vec<String>),
    /// Days since 1970.
    Date,
    /// Microseconds since midnight in UTC.
    Time,
    /// Microseconds since 1970 in UTC.
    Timestamp,
    /// Values of any kind, as JSON text.
    Json,
    /// Arrays.
    List(Box<ColumnType>),
    /// Objects with any keys.
    Map(Box<ColumnType>),
    /// Objects with known keys.
    Struct {
        /// In the schema's order.
        fields: Vec<(String, ColumnType)>,
        /// Whether the schema lets other keys through, which have no column.
        is_open: bool,
    },
}

impl ColumnType {
    /// Whether a value may have members that no column holds.
    pub fn is_open(&self) -> bool {
        match self {
            Self::List(inner) | Self::Map(inner) => inner.is_open(),
            Self::Struct { fields, is_open } => {
                *is_open || fields.iter().any(|(_, field)| field.is_open())
            }
            _ => false,
        }
    }

    /// The cells that a row has even if it is null: one for this column, and those of its fields.
    pub fn cells_per_row(&self) -> usize {
        let Self::Struct { fields, .. } = self else { return 1 };
        1 + fields.iter().map(|(_, field)| field.cells_per_row()).sum::<usize>()
    }
}

/// The types that not every reader of tables has. Without them, such values stay strings.
#[derive(Debug, Clone, Copy)]
pub struct OptionalTypes {
    /// [`ColumnType::Enum`]
    pub enums: bool,
    /// [`ColumnType::Time`]
    pub times: bool,
}

impl Schema {
    /// The column for this schema's values.
    pub fn column_type(&self, optional: OptionalTypes) -> ColumnType {
        let mut typing = Typing { schema: self, optional, enclosing: Vec::new(), columns: 0 };
        typing.column(vec![vec![self.root]])
    }
}

type Way = Vec<NodeIndex>;

struct Typing<'s> {
    schema: &'s Schema,
    optional: OptionalTypes,
    /// The ways of the containers around the column that is being typed.
    enclosing: Vec<Vec<Way>>,
    columns: usize,
}

impl<'s> Typing<'s> {
    fn nodes<'w>(&self, way: &'w [NodeIndex]) -> impl Iterator<Item = &'s Node> + use<'s, 'w> {
        let schema = self.schema;
        way.iter().map(move |&index| schema.node(index))
    }

    fn kinds(&self, way: &[NodeIndex]) -> Types {
        let kinds = self.nodes(way).fold(Types::ALL, |kinds, node| kinds & node.admits);
        kinds.without(Types::NULL)
    }

    fn column(&mut self, ways: Vec<Way>) -> ColumnType {
        self.columns += 1;
        if self.columns > MOST_COLUMNS {
            return ColumnType::Json;
        }
        let demand = Demand::Any(ways.iter().map(|way| Demand::of_all(way)).collect());
        let demand = self.schema.opened(demand, Types::ALL.without(Types::NULL));
        let ways = self.multiplied_out(vec![Way::new()], &demand);
        ways.and_then(|ways| self.one_type(ways)).unwrap_or(ColumnType::Json)
    }

    /// The ways in which a value other than null can meet one of `ways` and the demand too.
    fn multiplied_out(&self, mut ways: Vec<Way>, demand: &Demand) -> Option<Vec<Way>> {
        match demand {
            Demand::Node(index) => ways.retain_mut(|way| {
                way.extend((!way.contains(index)).then_some(index));
                self.kinds(way) != Types::NONE
            }),
            Demand::All(parts) => {
                ways = parts.iter().try_fold(ways, |ways, part| self.multiplied_out(ways, part))?;
            }
            Demand::Any(branches) => {
                ways = branches.iter().try_fold(Vec::new(), |mut all, branch| {
                    all.extend(self.multiplied_out(ways.clone(), branch)?);
                    (all.len() <= MOST_WAYS).then_some(all)
                })?;
            }
            Demand::Perhaps(_) => {}
            Demand::Unknown => return None,
        }
        Some(ways)
    }

    fn one_type(&mut self, ways: Vec<Way>) -> Option<ColumnType> {
        let kinds = ways.iter().map(|way| self.kinds(way)).reduce(|all, kinds| all | kinds)?;
        let are_all = |wanted: Types| kinds.without(wanted) == Types::NONE;
        match kinds {
            Types::BOOLEAN => Some(ColumnType::Boolean),
            Types::STRING => Some(self.strings(&ways)),
            Types::ARRAY | Types::OBJECT => self.container(ways, kinds),
            _ if are_all(Types::INTEGER) => Some(ColumnType::Integer),
            _ => are_all(Types::NUMBER | Types::NON_FINITE).then_some(ColumnType::Float),
        }
    }

    fn strings(&self, ways: &[Way]) -> ColumnType {
        let format = |way: &Way| self.nodes(way).find_map(|node| node.string.as_ref()?.format);
        let all_have = |name| ways.iter().all(|way| format(way).is_some_and(|it| it.name == name));
        if all_have("date") {
            ColumnType::Date
        } else if all_have("date-time") {
            ColumnType::Timestamp
        } else if all_have("time") && self.optional.times {
            ColumnType::Time
        } else {
            self.choices(ways).map_or(ColumnType::Text, ColumnType::Enum)
        }
    }

    fn choices(&self, ways: &[Way]) -> Option<Vec<String>> {
        let mut all = Names::default();
        for way in ways {
            let choices = self.nodes(way).find_map(|node| node.choices.first())?;
            choices.strings.iter().for_each(|string| _ = all.insert(string));
        }
        let strings = all.iter().map(|string| str::from_utf8(string).ok().map(Into::into));
        self.optional.enums.then(|| strings.collect())?
    }

    fn container(&mut self, ways: Vec<Way>, kinds: Types) -> Option<ColumnType> {
        let has_rules = |&index: &NodeIndex| {
            let node = self.schema.node(index);
            node.object.is_some() || node.array.is_some()
        };
        let ways: Vec<Way> =
            ways.into_iter().map(|way| way.into_iter().filter(has_rules).collect()).collect();
        if self.enclosing.len() == MOST_LEVELS || self.enclosing.contains(&ways) {
            return None;
        }
        self.enclosing.push(ways.clone());
        let column =
            if kinds == Types::ARRAY { Some(self.list(&ways)) } else { self.object(&ways) };
        self.enclosing.pop();
        column
    }

    fn list(&mut self, ways: &[Way]) -> ColumnType {
        let mut elements = Vec::new();
        for way in ways {
            let rules: Vec<_> = self.nodes(way).filter_map(|node| node.array.as_deref()).collect();
            // One position past the longest prefix stands for all the rest.
            let distinct = 1 + rules.iter().map(|rules| rules.prefix.len()).max().unwrap_or(0);
            let positions = rules.iter().map(|rules| rules.length.max).fold(distinct, usize::min);
            let element = |at| rules.iter().filter_map(|rules| rules.element(at)).collect();
            elements.extend((0..positions).map(element));
        }
        ColumnType::List(self.column(elements).into())
    }

    fn object(&mut self, ways: &[Way]) -> Option<ColumnType> {
        let rules = |way| self.nodes(way).filter_map(|node| node.object.as_deref()).collect();
        let objects: Vec<Vec<&ObjectRules>> = ways.iter().map(|way: &Way| rules(way)).collect();
        let names: Vec<Names> = objects.iter().map(|rules| self.names(rules)).collect();
        let are_first = |other: &Names| {
            other.iter().count() == names[0].iter().count()
                && other.iter().all(|name| names[0].find(name).is_some())
        };
        if objects.iter().flatten().all(|rules| !declares_any(rules)) {
            self.map(&objects)
        } else if names.iter().all(are_first) {
            self.record(&objects, &names[0])
        } else {
            None
        }
    }

    /// The keys that an object with these rules may have by name.
    fn names(&self, all: &[&ObjectRules]) -> Names {
        let mut names = Names::default();
        for rules in all {
            for (name, property) in rules.names.iter().zip(&rules.properties) {
                if property.node.is_none_or(|node| self.admits_any(node)) {
                    names.insert(name);
                }
            }
        }
        names
    }

    fn admits_any(&self, index: NodeIndex) -> bool {
        self.schema.node(index).admits != Types::NONE
    }

    fn map(&mut self, objects: &[Vec<&ObjectRules>]) -> Option<ColumnType> {
        let mut values = Vec::new();
        for all in objects {
            let rules = all.iter().find(|rules| rules.additional.is_some())?;
            values.extend(rules.patterns.iter().map(|&(_, node)| node).chain(rules.additional));
        }
        values.retain(|&node| self.admits_any(node));
        if values.is_empty()
            || values.iter().any(|&node| self.schema.node(node).accepts == Types::ALL)
        {
            return None;
        }
        let ways = values.into_iter().map(|node| vec![node]).collect();
        Some(ColumnType::Map(self.column(ways).into()))
    }

    fn record(&mut self, objects: &[Vec<&ObjectRules>], names: &Names) -> Option<ColumnType> {
        let mut is_open = false;
        for all in objects {
            let others = || all.iter().filter_map(|rules| rules.additional);
            let is_closed = others().any(|node| !self.admits_any(node));
            // A schema that describes its other keys means them as data, which a struct would lose.
            if all.iter().any(|rules| !rules.patterns.is_empty())
                || !is_closed && others().next().is_some()
            {
                return None;
            }
            is_open |= !is_closed;
        }
        // Arrow's names are C strings in UTF-8, and Parquet has no struct without fields.
        let usable = |name| str::from_utf8(name).ok().filter(|name| !name.contains('\0'));
        let names: Vec<&str> = names.iter().map(usable).collect::<Option<_>>()?;
        names.first()?;
        let fields = names.into_iter().map(|name| {
            let rule = |rules: &&ObjectRules| rules.declared(name.as_bytes()).or(rules.additional);
            let ways = objects.iter().map(|all| all.iter().filter_map(rule).collect()).collect();
            (name.into(), self.column(ways))
        });
        Some(ColumnType::Struct { fields: fields.collect(), is_open })
    }
}

fn declares_any(rules: &ObjectRules) -> bool {
    rules.properties.iter().any(|property| property.node.is_some())
}
