//! A graph's tensors on the device.

use burn::prelude::*;
use caloscope_nn::{Graph, Weights};

/// The most values in a piece. WebGPU promises no buffer above 128 MB, and AlexNet has a layer of 151 MB.
const MAX_PIECE_LEN: usize = 1 << 24;

/// A flattened tensor, cut into pieces that each hold whole rows.
pub type Pieces<B> = Vec<Tensor<B, 1>>;

pub fn join_pieces<B: Backend>(pieces: &Pieces<B>) -> Tensor<B, 1> {
    if let [only] = &pieces[..] { only.clone() } else { Tensor::cat(pieces.clone(), 0) }
}

pub fn upload<B: Backend>(graph: &Graph, weights: &Weights, device: &B::Device) -> Vec<Pieces<B>> {
    let pieces = |(values, tensor): (&Vec<f32>, &caloscope_nn::Tensor)| {
        let len = MAX_PIECE_LEN.next_multiple_of(tensor.axes[tensor.axes.len() - 1]);
        values.chunks(len).map(|piece| Tensor::from_floats(piece, device)).collect()
    };
    weights.0.iter().zip(graph.tensors()).map(pieces).collect()
}

pub fn download<B: Backend>(tensors: &[Pieces<B>]) -> Weights {
    Weights(tensors.iter().map(|pieces| pieces.iter().cloned().flat_map(download_values).collect()).collect())
}

pub fn download_values<B: Backend, const AXES: usize>(tensor: Tensor<B, AXES>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}
