//! Writes an ONNX file as a chain of calls: a network, and whatever comes before and after it.

mod network;
mod points;
mod proto;
mod wire;

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
};

pub use points::{Input, Points};
use prost::Message;
pub use wire::{Double, Operand, Wire};

const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;

/// An ONNX graph that is being written.
#[derive(Default)]
pub struct Onnx {
    graph: RefCell<proto::Graph>,
    wire_count: Cell<usize>,
}

/// The type of a tensor's elements, with its code in ONNX's `TensorProto.DataType`.
#[derive(Clone, Copy)]
pub enum Type {
    Float = 1,
    Integer = 7,
    Boolean = 9,
    Double = 11,
}

/// The length of an input's or an output's axis.
#[derive(Clone, Copy)]
pub enum Length {
    Fixed(usize),
    Free(&'static str),
}

#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    Float(f32),
    Int(i64),
    Text(&'a str),
    Ints(&'a [i64]),
}

impl Onnx {
    pub fn input(&self, name: &str, kind: Type, axes: &[Length]) -> Wire<'_> {
        let wire = self.new_wire();
        self.graph.borrow_mut().input.push(value_info(name, kind, axes));
        self.push("Identity", vec![name.to_owned()], vec![wire.name()], &[]);
        wire
    }

    pub fn output(&self, name: &str, wire: Wire, kind: Type, axes: &[Length]) {
        self.push("Identity", vec![wire.name()], vec![name.to_owned()], &[]);
        self.graph.borrow_mut().output.push(value_info(name, kind, axes));
    }

    pub fn floats(&self, values: &[f32], axes: &[usize]) -> Wire<'_> {
        self.constant(Type::Float, values.iter().flat_map(|value| value.to_le_bytes()).collect(), axes)
    }

    pub fn doubles(&self, values: &[f64], axes: &[usize]) -> Wire<'_> {
        self.constant(Type::Double, values.iter().flat_map(|value| value.to_le_bytes()).collect(), axes)
    }

    pub fn integers(&self, values: &[i64], axes: &[usize]) -> Wire<'_> {
        self.constant(Type::Integer, values.iter().flat_map(|value| value.to_le_bytes()).collect(), axes)
    }

    /// A constant list of integers, which is how operators take shapes and axes.
    pub fn list(&self, values: &[i64]) -> Wire<'_> {
        self.integers(values, &[values.len()])
    }

    pub fn node<const OUTPUTS: usize>(
        &self,
        operator: &str,
        inputs: &[Wire],
        attributes: &[(&str, Attribute)],
    ) -> [Wire<'_>; OUTPUTS] {
        let outputs = std::array::from_fn(|_| self.new_wire());
        let names = |wires: &[Wire]| wires.iter().map(|wire| wire.name()).collect();
        self.push(operator, names(inputs), names(&outputs), attributes);
        outputs
    }

    pub fn concat(&self, wires: &[Wire], axis: i64) -> Wire<'_> {
        self.node::<1>("Concat", wires, &[("axis", Attribute::Int(axis))])[0]
    }

    /// The finished file.
    pub fn bytes(self, name: &str, metadata: impl IntoIterator<Item = (&'static str, String)>) -> Vec<u8> {
        let mut graph = proto::Graph { name: name.to_owned(), ..self.graph.into_inner() };
        // ONNX Runtime warns of a constant that nothing reads.
        let read: HashSet<&String> = graph.node.iter().flat_map(|node| &node.input).collect();
        graph.initializer.retain(|constant| read.contains(&constant.name));
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "caloscope".to_owned(),
            producer_version: env!("CARGO_PKG_VERSION").to_owned(),
            graph,
            opset_import: vec![proto::OperatorSet { version: OPERATOR_SET }],
            metadata_props: metadata
                .into_iter()
                .map(|(key, value)| proto::Entry { key: key.to_owned(), value })
                .collect(),
        };
        model.encode_to_vec()
    }

    fn new_wire(&self) -> Wire<'_> {
        Wire { onnx: self, number: self.wire_count.replace(self.wire_count.get() + 1) }
    }

    fn constant(&self, kind: Type, raw_data: Vec<u8>, axes: &[usize]) -> Wire<'_> {
        let wire = self.new_wire();
        let dims = axes.iter().map(|&axis| axis as i64).collect();
        self.graph.borrow_mut().initializer.push(proto::Tensor {
            dims,
            data_type: kind as i32,
            name: wire.name(),
            raw_data,
        });
        wire
    }

    fn push(&self, operator: &str, input: Vec<String>, output: Vec<String>, attributes: &[(&str, Attribute)]) {
        let attribute = |&(name, value): &(&str, Attribute)| {
            let named = proto::Attribute { name: name.to_owned(), ..Default::default() };
            // The kinds are the codes of ONNX's `AttributeProto.AttributeType`.
            match value {
                Attribute::Float(f) => proto::Attribute { kind: 1, f: Some(f), ..named },
                Attribute::Int(i) => proto::Attribute { kind: 2, i: Some(i), ..named },
                Attribute::Text(s) => proto::Attribute { kind: 3, s: Some(s.to_owned()), ..named },
                Attribute::Ints(ints) => proto::Attribute { kind: 7, ints: ints.to_vec(), ..named },
            }
        };
        let attribute = attributes.iter().map(attribute).collect();
        self.graph.borrow_mut().node.push(proto::Node { input, output, op_type: operator.to_owned(), attribute });
    }
}

fn value_info(name: &str, kind: Type, axes: &[Length]) -> proto::ValueInfo {
    let dimension = |axis: &Length| match *axis {
        Length::Fixed(length) => proto::Dimension { dim_value: Some(length as i64), dim_param: None },
        Length::Free(name) => proto::Dimension { dim_value: None, dim_param: Some(name.to_owned()) },
    };
    let shape = proto::Shape { dim: axes.iter().map(dimension).collect() };
    let kind = proto::Type { tensor_type: proto::TensorType { elem_type: kind as i32, shape } };
    proto::ValueInfo { name: name.to_owned(), kind }
}
