//! Histograms of both sides of a group. Each bin is a mean over events, so its error allows for the correlation between
//! the hits of one event.

use caloscope_core::Pulse;
use rayon::prelude::*;

use super::{EventQuantities, Group, ValueWithError, quantities::radius};
use crate::{BinScale, HistogramBins};

/// The width of a ring of the radial profile, in cells.
const RING_WIDTH: f64 = 0.5;
const MAX_RINGS: f64 = 40.0;
/// Where the detector does not give a profile's bins, they cover this share of the energy, in so many steps.
const PROFILE_SHARE: f64 = 0.99;
const PROFILE_BINS: usize = 30;
/// That share is taken from about so many events.
const PROFILE_SAMPLE: usize = 200;

pub struct Distribution {
    /// A quantity's name, `hit_energy`, `hit_time`, `longitudinal` or `radial`.
    pub name: &'static str,
    pub bins: HistogramBins,
    /// For each side, the mean content of each bin per event.
    pub sides: [Vec<ValueWithError>; 2],
}

/// Sums over events with the weight w, which put the amount x into one bin.
#[derive(Clone, Default)]
struct BinSums {
    w_x: f64,
    w2_x: f64,
    w2_x2: f64,
}

impl Group {
    /// The fraction of events in each bin of each quantity, the spectrum of the hits, and the longitudinal and radial
    /// profiles of the energy.
    pub fn distributions(&self, quantities: &EventQuantities) -> Vec<Distribution> {
        let values: Vec<Vec<f32>> = self.events.par_iter().map(|event| quantities.measure(event)).collect();
        let smaller_side = self.counts().into_iter().min().unwrap_or(0);
        let of_quantity = |(column, (name, scale)): (usize, (&'static str, BinScale))| {
            let bins = HistogramBins::covering(values.iter().map(|event| event[column]).collect(), scale, smaller_side);
            self.distribution(name, bins, |event, fill| fill(values[event][column].into(), 1.0))
        };
        let mut distributions: Vec<_> = quantities.names().into_iter().enumerate().map(of_quantity).collect();
        let energies = |event: usize| self.events[event].deposits.energies();
        distributions.push(self.hit_spectrum("hit_energy", BinScale::Log, energies));
        if self.events.iter().all(|event| event.deposits.pulses().is_some()) {
            let pulses = |event: usize| self.events[event].deposits.pulses().unwrap_or_default();
            let times = |event: usize| pulses(event).iter().map(|pulse: &Pulse| pulse.time);
            distributions.push(self.hit_spectrum("hit_time", BinScale::Linear, times));
        }
        distributions.extend(quantities.has_depth.then(|| self.longitudinal_profile(quantities)));
        distributions.push(self.radial_profile(quantities));
        distributions
    }

    fn hit_spectrum<I: Iterator<Item = f32>>(
        &self,
        name: &'static str,
        scale: BinScale,
        values: impl Fn(usize) -> I,
    ) -> Distribution {
        let bins = HistogramBins::covering((0..self.events.len()).flat_map(&values).collect(), scale, usize::MAX);
        self.distribution(name, bins, |event, fill| values(event).for_each(|value| fill(value.into(), 1.0)))
    }

    fn longitudinal_profile(&self, quantities: &EventQuantities) -> Distribution {
        let whole = |count| HistogramBins { scale: BinScale::Whole, low: -0.5, width: 1.0, count };
        let layers = quantities.geometry.detector().map(|detector| whole(detector.layers()));
        self.profile("longitudinal", layers, |event| {
            let hits = quantities.frame.place(&self.events[event].deposits).hits;
            hits.iter().map(|hit| [hit.depth, hit.energy.into()]).collect()
        })
    }

    fn radial_profile(&self, quantities: &EventQuantities) -> Distribution {
        let grid = quantities.geometry.detector().and_then(|detector| detector.square_grid());
        let rings = grid.map(|grid| (grid.rows.max(grid.columns) as f64, grid.pitch.0)).and_then(|(side, pitch)| {
            // Distances from a crystal's centre are coarse, so its rings are a cell wide, and centred on whole cells.
            let [low, width] = if quantities.has_depth { [0.0, RING_WIDTH] } else { [-0.5, 1.0] };
            let count = (side / 2.0 / width).ceil();
            // Among pixels, so few rings would end inside the shower.
            let covers_shower = count <= MAX_RINGS || !quantities.has_depth;
            let count = count.min(MAX_RINGS) as usize;
            covers_shower.then_some(HistogramBins {
                scale: BinScale::Linear,
                low: low * pitch,
                width: width * pitch,
                count,
            })
        });
        self.profile("radial", rings, |event| {
            let hits = quantities.frame.place(&self.events[event].deposits).hits;
            let centre = quantities.centre(&hits);
            hits.iter().map(|hit| [radius(hit, centre), hit.energy.into()]).collect()
        })
    }

    /// `hits` takes an event's index, and gives each hit's distance and energy.
    fn profile(
        &self,
        name: &'static str,
        bins: Option<HistogramBins>,
        hits: impl Fn(usize) -> Vec<[f64; 2]>,
    ) -> Distribution {
        let sample = (0..self.events.len()).step_by(self.events.len().div_ceil(PROFILE_SAMPLE));
        let bins = bins.unwrap_or_else(|| bins_for_most_energy(sample.flat_map(&hits).collect()));
        self.distribution(name, bins, |event, fill| hits(event).into_iter().for_each(|[at, energy]| fill(at, energy)))
    }

    /// `entries` takes an event's index, and calls its second argument with each value to bin and the amount to add there.
    fn distribution(
        &self,
        name: &'static str,
        bins: HistogramBins,
        entries: impl Fn(usize, &mut dyn FnMut(f64, f64)),
    ) -> Distribution {
        let sides = [0, 1].map(|side| {
            let mut sums = vec![BinSums::default(); bins.count];
            let mut sum_w = 0.0;
            let mut sum_w2 = 0.0;
            let mut amounts = vec![0.0; bins.count];
            for (index, event) in self.events.iter().enumerate().filter(|(_, event)| event.side == side) {
                amounts.fill(0.0);
                entries(index, &mut |value, amount| {
                    bins.find(value).into_iter().for_each(|bin| amounts[bin] += amount)
                });
                let w = event.weight;
                sum_w += w;
                sum_w2 += w * w;
                for (bin, x) in sums.iter_mut().zip(&amounts) {
                    bin.w_x += w * x;
                    bin.w2_x += w * w * x;
                    bin.w2_x2 += w * w * x * x;
                }
            }
            // The error of a weighted mean is √Σw²(x − mean)² / Σw.
            let mean = |bin: BinSums| {
                let value = bin.w_x / sum_w;
                let variance = bin.w2_x2 - 2.0 * value * bin.w2_x + value * value * sum_w2;
                ValueWithError { value, error: variance.max(0.0).sqrt() / sum_w }
            };
            sums.into_iter().map(mean).collect()
        });
        Distribution { name, bins, sides }
    }
}

fn bins_for_most_energy(mut hits: Vec<[f64; 2]>) -> HistogramBins {
    hits.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let mut missing = PROFILE_SHARE * hits.iter().map(|[_, energy]| energy).sum::<f64>();
    let completes = |[_, energy]: &[f64; 2]| {
        missing -= energy;
        missing <= 0.0
    };
    let reach = hits.iter().copied().find(completes).map(|[at, _]| at).filter(|&at| at > 0.0).unwrap_or(1.0);
    let width = reach / (PROFILE_BINS - 1) as f64;
    // Where hits lie on planes, each bin takes equally many of those, or the profile would have teeth.
    let steps = hits.windows(2).map(|pair| pair[1][0] - pair[0][0]).filter(|&step| step > 1e-3 * width);
    let (low, width) = match steps.reduce(f64::min).filter(|&step| step > 0.1 * width) {
        Some(step) => (-step / 2.0, step * (width / step).ceil()),
        None => (0.0, width),
    };
    HistogramBins { scale: BinScale::Linear, low, width, count: ((reach - low) / width) as usize + 1 }
}
