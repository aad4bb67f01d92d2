//! The layers without inputs: a batch as an image or as points, and maps that are the same for every event.

use rayon::prelude::*;

use super::{Layer, par_events_mut};
use crate::{Batch, Feature, Shape};

pub struct ImageInput {
    pub volume: [usize; 3],
}

impl Layer for ImageInput {
    fn forward(&self, batch: &Batch, _: &[&[f32]], output: &mut [f32]) {
        let [layers, rows, columns] = self.volume;
        output.par_chunks_mut(rows * columns * layers).enumerate().for_each(|(event, image)| {
            image.fill(0.0);
            for point in batch.event(event) {
                // A float takes fewer instructions to become a u32 than a usize.
                let [layer, row, column] = point.place.map(|place| place as u32 as usize);
                image[(row * columns + column) * layers + layer] = point.value;
            }
        });
    }
}

pub struct ConstantInput {
    pub map: Vec<f32>,
}

impl Layer for ConstantInput {
    fn forward(&self, _: &Batch, _: &[&[f32]], output: &mut [f32]) {
        output.chunks_mut(self.map.len()).for_each(|event| event.copy_from_slice(&self.map));
    }
}

pub struct FeatureInput {
    pub feature: Feature,
}

impl Layer for FeatureInput {
    fn forward(&self, batch: &Batch, _: &[&[f32]], output: &mut [f32]) {
        let outputs = par_events_mut(output, Shape { map: None, channels: 1 }, batch).with_min_len(16);
        outputs.for_each(|(event, output)| self.feature.compute(batch, event, output));
    }
}
