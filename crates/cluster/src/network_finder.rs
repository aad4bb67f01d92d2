//! Finds clusters with a trained network, in the image of an event or of each of its groups in time.

use std::borrow::Cow;

use caloscope_core::{Cell, Deposits, Detector, Grid, Pulse};
use caloscope_nn::{Batch, Predictor, onnx::Wire};
use rayon::prelude::*;

use crate::{
    Cluster, CrystalShare, FaceMap, OutputDecoder, TrainingRange,
    crystals::Crystals,
    sharing::share,
    signal::{Part, Signal, mean_time},
    time_groups::time_groups,
};

/// An autoencoder's output is sixteen times its input, so only so many are held.
const IMAGES_AT_ONCE: usize = 128;
/// The quantities of a cluster that a network gives. An autoencoder gives the first four.
pub const QUANTITIES: [&str; 7] = ["x", "y", "energy", "score", "x_error", "y_error", "energy_error"];
const FALLBACK_LOG_WEIGHT: f32 = 3.0;

pub struct NetworkFinder {
    pub grid: Grid,
    pub decoder: OutputDecoder,
    pub predictor: Box<dyn Predictor>,
    pub range: TrainingRange,
}

/// What the network sees at once: an event without times, or one group of pulses.
pub struct Image<'a> {
    pub cells: Cow<'a, [Cell]>,
    /// Empty without times.
    pulses: Vec<Pulse>,
}

impl<'a> Image<'a> {
    /// An event without hits has none.
    pub fn all_of(deposits: &'a Deposits, detector: Option<&Detector>) -> Vec<Self> {
        match (deposits.pulses(), detector, detector.and_then(Detector::timing)) {
            (Some(pulses), Some(detector), Some(timing)) => {
                let groups = time_groups(&detector.sections()[0], timing, pulses).into_iter();
                groups.map(|pulses| Self { cells: Pulse::cells(&pulses).into(), pulses }).collect()
            }
            _ if deposits.is_empty() => Vec::new(),
            _ => vec![Self { cells: deposits.cells().into(), pulses: Vec::new() }],
        }
    }

    /// Gives each cluster its share of the crystals around it, by the profile of a shower.
    pub fn with_crystals(&self, grid: Grid, clusters: Vec<Cluster>) -> Vec<(Cluster, Vec<CrystalShare>)> {
        let crystals = Crystals::new(grid, self.cells.iter().copied());
        let of_part = |(cell, part): Part| {
            let energy = crystals.energies[cell];
            CrystalShare { cell: cell as u32, energy, share: part / energy }
        };
        let shares = share(&crystals, &clusters).into_iter().map(|parts| parts.into_iter().map(of_part).collect());
        clusters.into_iter().zip(shares).collect()
    }

    /// Gives each cluster the time of its parts of the pulses.
    fn with_times(&self, grid: Grid, mut clusters: Vec<Cluster>) -> Vec<Cluster> {
        if self.pulses.is_empty() {
            return clusters;
        }
        let crystals = Crystals::new(grid, self.cells.iter().copied());
        for (parts, cluster) in share(&crystals, &clusters).into_iter().zip(&mut clusters) {
            let in_crystal = |&(crystal, part): &Part| {
                let from_crystal =
                    &self.pulses[self.pulses.partition_point(|pulse| (pulse.index as usize) < crystal)..];
                let share = part / crystals.energies[crystal];
                let pulses = from_crystal.iter().take_while(move |pulse| pulse.index as usize == crystal);
                pulses.map(move |pulse| (pulse.time, share * pulse.energy))
            };
            let time = Some(mean_time(parts.iter().flat_map(in_crystal))).filter(|time| time.is_finite());
            // A cluster where no crystal is lit has the time of its whole group.
            cluster.time = time.or_else(|| Some(mean_time(self.pulses.iter().map(|pulse| (pulse.time, pulse.energy)))));
        }
        clusters
    }
}

impl NetworkFinder {
    pub fn quantities(&self) -> &'static [&'static str] {
        match self.decoder {
            OutputDecoder::Energies(_) => &QUANTITIES[..4],
            OutputDecoder::Slots(_) => &QUANTITIES,
        }
    }

    /// `decode` takes an image and the network's output for it. The results have axes `[event, image]`.
    pub fn map_images<T: Send>(
        &self,
        events: &[Vec<Image>],
        decode: impl Fn(&Image, &[f32]) -> T + Sync,
    ) -> Vec<Vec<T>> {
        let images: Vec<&Image> = events.iter().flatten().collect();
        let mut found = Vec::with_capacity(images.len());
        for images in images.chunks(IMAGES_AT_ONCE) {
            let mut batch = Batch::default();
            images.iter().for_each(|image| batch.push(self.grid.points(&image.cells)));
            let outputs = self.predictor.predict(&batch);
            let outputs = outputs.par_chunks(outputs.len() / images.len());
            found.par_extend(images.par_iter().zip(outputs).map(|(image, output)| decode(image, output)));
        }
        let mut found = found.into_iter();
        events.iter().map(|images| found.by_ref().take(images.len()).collect()).collect()
    }

    pub fn decode(&self, decoder: OutputDecoder, image: &Image, output: &[f32]) -> Vec<Cluster> {
        image.with_times(self.grid, decoder.as_decode().clusters(self.grid, &image.cells, output))
    }

    pub fn clusters(&self, image: &Image, output: &[f32]) -> Vec<Cluster> {
        let clusters = self.decode(self.decoder, image, output);
        if clusters.is_empty() { self.fallback_clusters(image) } else { clusters }
    }

    /// Gives an image with far too much energy one cluster of all its cells, with a score of zero and the largest errors.
    fn fallback_clusters(&self, image: &Image) -> Vec<Cluster> {
        if !self.range.exceeds_energy(&image.cells) {
            return Vec::new();
        }
        let signal = |cell: &Cell| {
            let [_, row, column] = self.grid.place(cell.index);
            let [x, y] = self.grid.centre(row, column);
            Signal { position: [x, y, 0.0], energy: cell.energy, time: 0.0 }
        };
        let Signal { position: [x, y, _], energy, .. } =
            Signal::log_weighted(image.cells.iter().map(signal), FALLBACK_LOG_WEIGHT);
        let [width, height] = self.grid.half_size().map(|half| half as f32);
        let errors = self.quantities().contains(&"x_error").then_some([width, height, energy]);
        image.with_times(
            self.grid,
            vec![Cluster { score: Some(0.0), errors, ..Cluster::new(x as f32, y as f32, energy) }],
        )
    }

    /// What it makes clusters from. Of an event's images, each bin shows the highest.
    pub fn raw_output(&self, images: Vec<Image>) -> Option<FaceMap> {
        let maps = self.map_images(&[images], |_, output| self.decoder.as_decode().output_map(self.grid, output));
        maps.into_iter().flatten().reduce(|mut highest, map| {
            highest.values.iter_mut().zip(map.values).for_each(|(highest, value)| *highest = highest.max(value));
            highest
        })
    }

    /// As [`SeedFinder::onnx`](crate::seeded::SeedFinder::onnx), from an image and the network's output for it.
    pub fn onnx<'a>(&self, image: Wire<'a>, output: Wire<'a>) -> (Vec<Wire<'a>>, Wire<'a>) {
        let crystals = image.reshape(&[0, self.grid.cell_count() as i64]);
        let mut quantities = self.decoder.as_decode().onnx(self.grid, image, output);
        quantities[2] = crystals.largest(1).above(0.0).widen(1).choose(quantities[2], 0.0);
        (quantities, self.range.onnx(crystals))
    }
}
