//! Vector arithmetic on slices of `f32`, threaded, for AVX-512, AVX2 and any other CPU from one source.
//!
//! Values are rows of channels: a row is a pixel or a point. No result depends on the number of threads.
//!
//! - [`Convolution`] does every matrix product, dense layers included.
//! - [`elementwise`], [`norm`], [`pool`] and [`Dropout`] are the operations between the products.
//! - [`find_nearest`], [`Edges`] and [`Gravity`] are the operations of graph networks. They never store an edge.
//! - [`Update`] is the optimiser's step, which a layer takes while its gradient is still in cache.
//! - [`Precision`] says whether a training's products take their factors in f32 or in bf16.
//! - [`multiply_add_loop`] runs at the CPU's peak, for a benchmark to hold its [`MultiplyAdds`] against.
//! - [`InstructionSet`] picks the vector instructions, and [`AlignedBuffer`] is memory that suits them.
//!
//! ```
//! use caloscope_kernels::{BiasAndRelu, ConvShape, Convolution, InstructionSet, Purpose};
//!
//! let dense = Convolution::new(InstructionSet::best(), ConvShape::dense(2, 1), Purpose::Inference);
//! let weights = dense.arrange(&[10.0, 1.0]);
//! let mut output = [0.0; 2];
//! dense.forward(&weights, &[1.0, 2.0, 3.0, 4.0], BiasAndRelu::default(), &mut output);
//! assert_eq!(output, [12.0, 34.0]);
//! ```

#![allow(unsafe_code)]

mod buffer;
mod conv;
mod dropout;
pub mod elementwise;
mod isa;
mod neighbours;
pub mod norm;
mod peak;
pub mod pool;
mod precision;
mod reduction;
mod update;
mod vector;

pub use buffer::AlignedBuffer;
pub use conv::{BiasAndRelu, ConvShape, Convolution, Purpose};
pub use dropout::Dropout;
pub use isa::InstructionSet;
pub use neighbours::{EdgeNorm, Edges, Gravity, Neighbours, find_nearest};
pub use peak::{MultiplyAdds, multiply_add_loop};
pub use precision::{Arithmetic, Precision, Precisions};
pub use reduction::{column_sums, gate_and_sum};
pub use update::{Update, UpdateRule};
