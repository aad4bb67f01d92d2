//! A tensor in an ONNX graph, and the standard operators on it. They broadcast as NumPy's do.

use super::{Attribute, Onnx, Type};

/// The output of one operator, which can be connected to the inputs of others.
#[derive(Clone, Copy)]
pub struct Wire<'a> {
    pub onnx: &'a Onnx,
    pub(super) number: usize,
}

/// A wire, or a number of the same type as the wire that it meets.
pub trait Operand<'a> {
    fn on(self, onnx: &'a Onnx) -> Wire<'a>;
}

impl<'a> Operand<'a> for Wire<'a> {
    fn on(self, _: &'a Onnx) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f32 {
    fn on(self, onnx: &'a Onnx) -> Wire<'a> {
        onnx.floats(&[self], &[])
    }
}

/// A number for a wire of doubles. A bare literal is a float.
#[derive(Clone, Copy)]
pub struct Double(pub f64);

impl<'a> Operand<'a> for Double {
    fn on(self, onnx: &'a Onnx) -> Wire<'a> {
        onnx.doubles(&[self.0], &[])
    }
}

impl<'a> Operand<'a> for i64 {
    fn on(self, onnx: &'a Onnx) -> Wire<'a> {
        onnx.integers(&[self], &[])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $operator:literal),*) => {$(
        impl<'a, T: Operand<'a>> std::ops::$name<T> for Wire<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.with($operator, other)
            }
        }
    )*};
}

operators!(Add add "Add", Sub sub "Sub", Mul mul "Mul", Div div "Div", Rem rem "Mod", BitAnd bitand "And", BitOr bitor "Or");

impl<'a> Wire<'a> {
    pub(super) fn name(self) -> String {
        format!("t{}", self.number)
    }

    /// Any operator, with this wire as its first input.
    pub fn op(self, operator: &str, others: &[Self], attributes: &[(&str, Attribute)]) -> Self {
        self.onnx.node::<1>(operator, &[&[self], others].concat(), attributes)[0]
    }

    /// An operator with one input.
    pub fn apply(self, operator: &str) -> Self {
        self.op(operator, &[], &[])
    }

    /// An operator with two inputs.
    pub fn with(self, operator: &str, other: impl Operand<'a>) -> Self {
        self.op(operator, &[other.on(self.onnx)], &[])
    }

    pub fn above(self, other: impl Operand<'a>) -> Self {
        self.with("Greater", other)
    }

    pub fn below(self, other: impl Operand<'a>) -> Self {
        self.with("Less", other)
    }

    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.with("Equal", other)
    }

    pub fn at_least(self, other: impl Operand<'a>) -> Self {
        self.with("Max", other)
    }

    pub fn at_most(self, other: impl Operand<'a>) -> Self {
        self.with("Min", other)
    }

    /// `yes` where this is true, and `no` elsewhere, as NumPy's `where`.
    pub fn choose(self, yes: impl Operand<'a>, no: impl Operand<'a>) -> Self {
        self.op("Where", &[yes.on(self.onnx), no.on(self.onnx)], &[])
    }

    pub fn cast(self, kind: Type) -> Self {
        self.op("Cast", &[], &[("to", Attribute::Int(kind as i64))])
    }

    /// A length of 0 keeps that axis as it is, and a length of −1 takes the rest.
    pub fn reshape(self, axes: &[i64]) -> Self {
        self.with("Reshape", self.onnx.list(axes))
    }

    pub fn transpose(self, axes: &[i64]) -> Self {
        self.op("Transpose", &[], &[("perm", Attribute::Ints(axes))])
    }

    /// Inserts an axis of length one, as NumPy's `expand_dims`.
    pub fn widen(self, axis: i64) -> Self {
        self.with("Unsqueeze", self.onnx.list(&[axis]))
    }

    pub fn slice(self, axis: i64, range: std::ops::Range<usize>) -> Self {
        self.op("Slice", &[range.start as i64, range.end as i64, axis].map(|number| self.onnx.list(&[number])), &[])
    }

    /// One entry of the last axis, as NumPy's `x[..., index]`.
    pub fn part(self, index: usize) -> Self {
        self.op("Gather", &[(index as i64).on(self.onnx)], &[("axis", Attribute::Int(-1))])
    }

    /// The sum along an axis, which the result no longer has.
    pub fn sum(self, axis: i64) -> Self {
        self.op("ReduceSum", &[self.onnx.list(&[axis])], &[("keepdims", Attribute::Int(0))])
    }

    /// The maximum along an axis, which the result no longer has.
    pub fn largest(self, axis: i64) -> Self {
        self.op("ReduceMax", &[], &[("axes", Attribute::Ints(&[axis])), ("keepdims", Attribute::Int(0))])
    }

    /// The number of true values along an axis.
    pub fn count(self, axis: i64) -> Self {
        self.cast(Type::Integer).sum(axis)
    }

    /// The length of an axis.
    pub fn length(self, axis: usize) -> Self {
        self.apply("Shape").part(axis)
    }

    /// The integers from 0 to below this one, as NumPy's `arange`.
    pub fn range(self) -> Self {
        0.on(self.onnx).op("Range", &[self, 1.on(self.onnx)], &[])
    }

    /// The indices of the `count` smallest values along the last axis, as the start of NumPy's stable `argsort`.
    pub fn smallest(self, count: impl Operand<'a>) -> Self {
        self.onnx.node::<2>("TopK", &[self, count.on(self.onnx).widen(0)], &[("largest", Attribute::Int(0))])[1]
    }

    /// `self[indices]`
    pub fn lookup(self, indices: Self) -> Self {
        self.with("Gather", indices)
    }

    /// `self[event, indices[event, ...]]` for each event. The indices may have several axes.
    pub fn take(self, indices: Self) -> Self {
        self.op("GatherND", &[indices.widen(-1)], &[("batch_dims", Attribute::Int(1))])
    }
}
