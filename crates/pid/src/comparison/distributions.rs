//! Histograms of both sides of a group. Each bin is a mean over events, so its error allows for the correlation between
//! the hits of one event.

use caloscope_core::{Cell, Grid};
use rayon::prelude::*;

use super::{ComparedEvent, EventQuantities, Group, ValueWithError};
use crate::{BinScale, HistogramBins};

/// The width of a ring of the radial profile, in cells.
const RING_WIDTH: f64 = 0.5;
const MAX_RINGS: f64 = 40.0;

pub struct Distribution {
    /// A quantity's name, `hit_energy`, `longitudinal` or `radial`.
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
        let grid = quantities.grid;
        distributions.push(self.hit_spectrum());
        distributions.extend((grid.layers > 1).then(|| self.longitudinal_profile(grid)));
        distributions.push(self.radial_profile(grid));
        distributions
    }

    fn cells(&self, event: usize) -> &[Cell] {
        self.events[event].deposits.cells()
    }

    fn hit_spectrum(&self) -> Distribution {
        let energies = self.events.iter().flat_map(|event| event.deposits.cells()).map(|cell| cell.energy).collect();
        self.distribution("hit_energy", HistogramBins::covering(energies, BinScale::Log, usize::MAX), |event, fill| {
            self.cells(event).iter().for_each(|cell| fill(cell.energy.into(), 1.0));
        })
    }

    fn longitudinal_profile(&self, grid: Grid) -> Distribution {
        let layers = HistogramBins { scale: BinScale::Whole, low: -0.5, width: 1.0, count: grid.layers };
        self.distribution("longitudinal", layers, |event, fill| {
            for cell in self.cells(event) {
                let [layer, ..] = grid.place(cell.index);
                fill(layer as f64, cell.energy.into());
            }
        })
    }

    fn radial_profile(&self, grid: Grid) -> Distribution {
        // Distances from a crystal's centre are coarse, so its rings are a cell wide, and centred on whole cells.
        let width = if grid.layers > 1 { RING_WIDTH } else { 1.0 };
        let low = if grid.layers > 1 { 0.0 } else { -0.5 };
        let count = (grid.rows.max(grid.columns) as f64 / 2.0 / width).ceil().min(MAX_RINGS) as usize;
        let rings =
            HistogramBins { scale: BinScale::Linear, low: low * grid.pitch.0, width: width * grid.pitch.0, count };
        self.distribution("radial", rings, |event, fill| {
            let [axis_x, axis_y] = shower_axis(grid, &self.events[event]);
            for cell in self.cells(event) {
                let [x, y] = centre(grid, cell);
                fill((x - axis_x).hypot(y - axis_y), cell.energy.into());
            }
        })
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

fn centre(grid: Grid, cell: &Cell) -> [f64; 2] {
    let [_, row, column] = grid.place(cell.index);
    grid.centre(row, column)
}

/// The event's centre of gravity. A wall of crystals sees many showers at once, so there it is the highest cell.
fn shower_axis(grid: Grid, event: &ComparedEvent) -> [f64; 2] {
    let cells = event.deposits.cells().iter();
    match cells.clone().max_by(|a, b| a.energy.total_cmp(&b.energy)) {
        Some(highest) if grid.layers == 1 => centre(grid, highest),
        _ => [0, 1].map(|axis| {
            cells.clone().map(|cell| f64::from(cell.energy) * centre(grid, cell)[axis]).sum::<f64>() / event.energy()
        }),
    }
}
