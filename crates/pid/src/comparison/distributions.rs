//! What each side of a group has in each bin, as a mean over its events. So the errors know that the hits of one event
//! rise and fall together.

use caloscope_core::{Cell, Grid};
use rayon::prelude::*;

use super::{ComparedEvent, Group, Measured, Quantities};
use crate::{BinScale, Bins};

/// In cells.
const RING: f64 = 0.5;

pub struct Distribution {
    /// A quantity's name, `hit_energy`, `longitudinal` or `radial`.
    pub name: &'static str,
    pub bins: Bins,
    pub sides: [Vec<Measured>; 2],
}

impl Group {
    /// The share of events in each bin of each quantity, the hits an event in bins of their energy, and the energy an
    /// event in each layer and in each ring around the shower's axis.
    pub fn distributions(&self, quantities: &Quantities) -> Vec<Distribution> {
        let values: Vec<Vec<f32>> = self.events.par_iter().map(|event| quantities.measure(event)).collect();
        let count = self.counts().into_iter().min().unwrap_or(0);
        let of_quantity = |(column, (name, scale)): (usize, (&'static str, BinScale))| {
            let bins = Bins::covering(values.iter().map(|event| event[column]).collect(), scale, count);
            self.distribution(name, bins, |event, fill| fill(values[event][column].into(), 1.0))
        };
        let mut all: Vec<_> = quantities.names().into_iter().enumerate().map(of_quantity).collect();

        let (grid, cells) = (quantities.grid, |event: usize| self.events[event].deposits.cells());
        let energies = (0..self.events.len()).flat_map(cells).map(|cell| cell.energy).collect();
        all.push(self.distribution(
            "hit_energy",
            Bins::covering(energies, BinScale::Log, usize::MAX),
            |event, fill| {
                cells(event).iter().for_each(|cell| fill(cell.energy.into(), 1.0));
            },
        ));
        if grid.layers > 1 {
            let layers = Bins { scale: BinScale::Whole, low: -0.5, width: 1.0, count: grid.layers };
            all.push(self.distribution("longitudinal", layers, |event, fill| {
                cells(event).iter().for_each(|cell| fill(grid.place(cell.index)[0] as f64, cell.energy.into()));
            }));
        }
        // Distances from a crystal's centre are coarse, so its rings are a cell wide, and centred on whole cells.
        let (ring, low) = if grid.layers > 1 { (RING, 0.0) } else { (1.0, -0.5) };
        let count = (grid.rows.max(grid.columns) as f64 / 2.0 / ring).ceil().min(40.0) as usize;
        let rings = Bins { scale: BinScale::Linear, low: low * grid.pitch.0, width: ring * grid.pitch.0, count };
        all.push(self.distribution("radial", rings, |event, fill| {
            let [x0, y0] = axis(grid, &self.events[event]);
            for cell in cells(event) {
                let [x, y] = centre(grid, cell);
                fill((x - x0).hypot(y - y0), cell.energy.into());
            }
        }));
        all
    }

    /// `entries` gives each place and amount of the event with a number.
    fn distribution(
        &self,
        name: &'static str,
        bins: Bins,
        entries: impl Fn(usize, &mut dyn FnMut(f64, f64)),
    ) -> Distribution {
        let sides = [0, 1].map(|side| {
            // For each bin Σwx, Σw²x and Σw²x², and for all Σw and Σw².
            let (mut sums, mut total, mut squares) = (vec![[0.0; 3]; bins.count], 0.0, 0.0);
            let mut amounts = vec![0.0; bins.count];
            for (number, event) in self.events.iter().enumerate().filter(|(_, event)| event.side == side) {
                amounts.fill(0.0);
                entries(number, &mut |at, amount| bins.find(at).into_iter().for_each(|bin| amounts[bin] += amount));
                let w = event.weight;
                (total, squares) = (total + w, squares + w * w);
                for ([first, second, third], x) in sums.iter_mut().zip(&amounts) {
                    (*first, *second, *third) = (*first + w * x, *second + w * w * x, *third + w * w * x * x);
                }
            }
            let mean = |[first, second, third]: [f64; 3]| {
                let value = first / total;
                let variance = third - 2.0 * value * second + value * value * squares;
                Measured { value, error: variance.max(0.0).sqrt() / total }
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
fn axis(grid: Grid, event: &ComparedEvent) -> [f64; 2] {
    let cells = event.deposits.cells().iter();
    match cells.clone().max_by(|a, b| a.energy.total_cmp(&b.energy)) {
        Some(highest) if grid.layers == 1 => centre(grid, highest),
        _ => [0, 1].map(|axis| {
            cells.clone().map(|cell| f64::from(cell.energy) * centre(grid, cell)[axis]).sum::<f64>() / event.energy()
        }),
    }
}
