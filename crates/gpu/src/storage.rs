//! A graph's tensors on the device.

use burn::prelude::*;
use caloscope_nn::{Graph, Weights};

/// The most values in a piece. WebGPU promises no buffer above 128 MB, and AlexNet has a layer of 151 MB.
const PIECE: usize = 1 << 24;

/// A tensor, flat, in pieces of whole rows.
pub type Pieces<B> = Vec<Tensor<B, 1>>;

pub fn whole<B: Backend>(pieces: &Pieces<B>) -> Tensor<B, 1> {
    if let [only] = &pieces[..] { only.clone() } else { Tensor::cat(pieces.clone(), 0) }
}

pub fn upload<B: Backend>(graph: &Graph, weights: &Weights, device: &B::Device) -> Vec<Pieces<B>> {
    let pieces = |(values, tensor): (&Vec<f32>, &caloscope_nn::Tensor)| {
        let len = PIECE.next_multiple_of(tensor.axes[tensor.axes.len() - 1]);
        values.chunks(len).map(|piece| Tensor::from_floats(piece, device)).collect()
    };
    weights.0.iter().zip(graph.tensors()).map(pieces).collect()
}

pub fn download<B: Backend>(tensors: &[Pieces<B>]) -> Weights {
    Weights(tensors.iter().map(|pieces| pieces.iter().cloned().flat_map(values).collect()).collect())
}

pub fn values<B: Backend, const AXES: usize>(tensor: Tensor<B, AXES>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}
