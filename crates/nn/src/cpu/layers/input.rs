//! The two views of a batch, and what is the same in every one.

use rayon::prelude::*;

use super::{Layer, events};
use crate::{Batch, Feature, Shape};

pub struct Image(pub [usize; 3]);

impl Layer for Image {
    fn forward(&self, batch: &Batch, _: &[&[f32]], output: &mut [f32]) {
        let [layers, rows, columns] = self.0;
        output.par_chunks_mut(rows * columns * layers).enumerate().for_each(|(event, image)| {
            image.fill(0.0);
            for point in batch.event(event) {
                let [layer, row, column] = point.place.map(|place| place as usize);
                image[(row * columns + column) * layers + layer] = point.value;
            }
        });
    }
}

pub struct Constant(pub Vec<f32>);

impl Layer for Constant {
    fn forward(&self, _: &Batch, _: &[&[f32]], output: &mut [f32]) {
        output.chunks_mut(self.0.len()).for_each(|event| event.copy_from_slice(&self.0));
    }
}

pub struct Points(pub Feature);

impl Layer for Points {
    fn forward(&self, batch: &Batch, _: &[&[f32]], output: &mut [f32]) {
        let each = events(output, Shape { map: None, channels: 1 }, batch).with_min_len(16);
        each.for_each(|(event, output)| self.0.compute(batch.event(event), output));
    }
}
