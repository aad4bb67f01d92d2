//! Vector arithmetic on slices of `f32`, threaded, for AVX-512, AVX2 and any other CPU from one source.
//!
//! Values are rows of channels: a row is a pixel or a point. No result depends on the number of threads.
//!
//! - [`Convolution`] does every matrix product, dense layers included.
//! - [`elementwise`], [`norm`], [`pool`] and [`Dropout`] are the operations between the products.
//! - [`find_nearest`], [`Edges`] and [`Gravity`] are the operations of graph networks. They never store an edge.
//! - [`Update`] is the optimiser's step, which a layer takes while its gradient is still in cache.
//! - [`InstructionSet`] picks the vector instructions, and [`AlignedBuffer`] is memory that suits them.
//!
//! ```
//! use caloscope_kernels::{BiasAndRelu, ConvShape, Convolution, InstructionSet};
//!
//! let dense = Convolution::new(InstructionSet::best(), ConvShape::dense(2, 1), None);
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
pub mod pool;
mod reduction;
mod update;
mod vector;

pub use buffer::AlignedBuffer;
pub use conv::{BiasAndRelu, ConvShape, Convolution};
pub use dropout::Dropout;
pub use isa::InstructionSet;
pub use neighbours::{EdgeNorm, Edges, Gravity, Neighbours, find_nearest};
pub use reduction::column_sums;
pub use update::{Update, UpdateRule};
