//! A schema as a table that needs no look back or ahead: for each kind of value, one set of rules.

use foldhash::HashMap;

use super::count::Count;
use super::node::{DEEPEST, Keywords, Node, NodeIndex, Types};
use super::number::Span;
use crate::scan::{BLOCK, Block};

/// The position of a gate in its table.
pub type GateIndex = u32;

/// The gate that lets nothing through.
pub const CLOSED: GateIndex = 0;
/// The gate that lets everything through.
const OPEN: GateIndex = 1;
/// The gate of the whole value.
pub const ROOT: GateIndex = 2;

/// What a subschema asks of each kind of value.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    /// Types of which every value is valid.
    pub accepts: Types,
    pub sure_ints: Span<i64>,
    pub sure_floats: Span<f64>,
    /// The nodes, none with logic, that decide about the scalars which the above leave open.
    pub string: Option<NodeIndex>,
    pub number: Option<NodeIndex>,
    pub boolean: Option<NodeIndex>,
    pub items: GateIndex,
    pub length: Count,
    /// The node whose names the fields follow, and the first of those.
    pub object: Option<NodeIndex>,
    pub fields: u32,
    pub additional: GateIndex,
    pub required_bits: u64,
}

/// A key that the schema names. [`Field::END`] follows the last of an object's.
#[derive(Debug, Clone, Copy)]
pub struct Field {
    /// The first block of the name, padded with zeros.
    pub name: u128,
    pub len: u32,
    pub gate: GateIndex,
    /// A required key has a bit of its own, and so has any other while some are left.
    pub bit: u64,
}

impl Field {
    const END: Self = Self { name: 0, len: u32::MAX, gate: CLOSED, bit: 0 };
}

/// The gates of one schema.
#[derive(Debug)]
pub struct Gates {
    pub gates: Vec<Gate>,
    pub fields: Vec<Field>,
}

/// The schema has a rule that no gate can hold.
struct NeedsTape;

/// What decides about the values of one kind.
enum Decider {
    AllValid,
    NoneValid,
    Node(NodeIndex),
}

struct Lowering<'s> {
    nodes: &'s [Node],
    /// The node of each gate from the root on.
    queue: Vec<NodeIndex>,
    known: HashMap<NodeIndex, GateIndex>,
    fields: Vec<Field>,
}

impl Gates {
    /// `None` if some value would have to be seen whole, or twice.
    pub fn new(nodes: &[Node], root: NodeIndex) -> Option<Self> {
        let closed = Gate {
            accepts: Types::NONE,
            sure_ints: Span::default(),
            sure_floats: Span::default(),
            string: None,
            number: None,
            boolean: None,
            items: CLOSED,
            length: Count { min: 1, max: 0 },
            object: None,
            fields: 0,
            additional: CLOSED,
            required_bits: 1,
        };
        let open = Gate {
            accepts: Types::ALL,
            items: OPEN,
            length: Count::ANY,
            additional: OPEN,
            required_bits: 0,
            ..closed
        };
        let mut gates = vec![closed, open];
        let mut lowering =
            Lowering { nodes, queue: vec![], known: HashMap::default(), fields: vec![Field::END] };
        lowering.gate_of(Some(root));
        while let Some(&index) = lowering.queue.get(gates.len() - ROOT as usize) {
            gates.push(lowering.lower(index, closed).ok()?);
        }
        Some(Self { gates, fields: lowering.fields })
    }
}

impl<'s> Lowering<'s> {
    fn node(&self, index: NodeIndex) -> &'s Node {
        &self.nodes[index as usize]
    }

    fn gate_of(&mut self, index: Option<NodeIndex>) -> GateIndex {
        let Some(index) = index else { return OPEN };
        *self.known.entry(index).or_insert_with(|| {
            self.queue.push(index);
            ROOT + self.queue.len() as GateIndex - 1
        })
    }

    /// Opens a closed gate as far as a node allows.
    fn lower(&mut self, index: NodeIndex, mut gate: Gate) -> Result<Gate, NeedsTape> {
        for (kinds, decider) in [
            (Types::STRING, &mut gate.string),
            (Types::NUMBER | Types::NON_FINITE, &mut gate.number),
            (Types::BOOLEAN, &mut gate.boolean),
            (Types::NULL, &mut None),
        ] {
            match self.judge(index, kinds)? {
                Decider::AllValid => gate.accepts = gate.accepts | kinds,
                Decider::NoneValid => {}
                Decider::Node(_) if kinds == Types::NULL => return Err(NeedsTape),
                Decider::Node(judge) => *decider = Some(judge),
            }
        }
        let numbers = self.node(gate.number.unwrap_or(index));
        (gate.sure_ints, gate.sure_floats) = (numbers.sure_ints, numbers.sure_floats);
        match self.judge(index, Types::ARRAY)? {
            Decider::AllValid => (gate.items, gate.length) = (OPEN, Count::ANY),
            Decider::NoneValid => {}
            Decider::Node(judge) => self.lower_array(judge, &mut gate)?,
        }
        match self.judge(index, Types::OBJECT)? {
            Decider::AllValid => (gate.additional, gate.required_bits) = (OPEN, 0),
            Decider::NoneValid => {}
            Decider::Node(judge) => self.lower_object(judge, &mut gate)?,
        }
        Ok(gate)
    }

    /// Follows the logic for as long as it leaves one way for values of these kinds.
    fn judge(&self, mut index: NodeIndex, kinds: Types) -> Result<Decider, NeedsTape> {
        for _ in 0..DEEPEST {
            let node = self.node(index);
            if node.accepts & kinds == kinds {
                return Ok(Decider::AllValid);
            } else if !node.admits.meets(kinds) {
                return Ok(Decider::NoneValid);
            }
            let Some(logic) = node.logic.as_deref() else { return Ok(Decider::Node(index)) };
            let ways = logic.only_list().ok_or(NeedsTape)?;
            let mut ways = ways.iter().filter(|&&way| self.node(way).admits.meets(kinds));
            match (ways.next(), ways.next()) {
                (Some(&way), None) if !node.has_own_rules(kinds) => {
                    index = way;
                }
                _ => break,
            }
        }
        Err(NeedsTape)
    }

    fn lower_array(&mut self, index: NodeIndex, gate: &mut Gate) -> Result<(), NeedsTape> {
        let Keywords {
            choices: [],
            array: Some(rules),
            types: _,
            logic: _,
            number: _,
            string: _,
            object: _,
        } = self.node(index).keywords()
        else {
            return Err(NeedsTape);
        };
        let (items, length) = rules.for_one_pass().ok_or(NeedsTape)?;
        (gate.items, gate.length) = (self.gate_of(items), length);
        Ok(())
    }

    fn lower_object(&mut self, index: NodeIndex, gate: &mut Gate) -> Result<(), NeedsTape> {
        let Keywords {
            choices: [],
            object: Some(rules),
            types: _,
            logic: _,
            number: _,
            string: _,
            array: _,
        } = self.node(index).keywords()
        else {
            return Err(NeedsTape);
        };
        if !rules.suits_one_pass() {
            return Err(NeedsTape);
        }
        (gate.object, gate.fields) = (Some(index), self.fields.len() as u32);
        (gate.additional, gate.required_bits) =
            (self.gate_of(rules.additional), rules.required_bits);
        let mut free = !rules.required_bits;
        for (name, property) in rules.names.iter().zip(&rules.properties) {
            let bit = if property.bit != 0 { property.bit } else { free & free.wrapping_neg() };
            free &= !bit;
            let field = Field {
                name: Block::load(name, 0).bits(),
                len: if name.len() <= BLOCK && bit != 0 {
                    name.len() as u32
                } else {
                    Field::END.len
                },
                gate: self.gate_of(property.node.or(rules.additional)),
                bit,
            };
            self.fields.push(field);
        }
        self.fields.push(Field::END);
        Ok(())
    }
}
