//! The clustering paper's output: each photon's energy in the bin that it hit, and zero elsewhere.

use caloscope_core::{Cell, Grid, Photon};
use caloscope_nn::onnx::{Attribute, Operand, Type, Wire};
use serde::{Deserialize, Serialize};

use super::{Decode, ENERGY_UNIT};
use crate::{Cluster, Map, map::Bins};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Energies {
    /// Bins along a crystal's side.
    pub upsample: usize,
    /// The least energy of a cluster, in MeV.
    pub cut: f32,
}

impl Energies {
    /// The paper merges 5 × 5 of its quarter crystals. So many whole crystals would swallow the neighbours.
    fn reach(&self) -> usize {
        self.upsample.div_ceil(2)
    }

    /// No lower peak can fill its window up to the cut.
    fn floor(&self) -> f32 {
        self.cut / ENERGY_UNIT / (2 * self.reach() + 1).pow(2) as f32
    }
}

impl Decode for Energies {
    fn shape(&self, grid: Grid) -> [usize; 3] {
        [grid.rows.saturating_mul(self.upsample), grid.columns.saturating_mul(self.upsample), 1]
    }

    /// χ² = Σ (output − label)²
    fn loss(&self, grid: Grid, (_, photons): (&[Cell], &[Photon]), output: &[f32], gradient: &mut [f32]) -> f64 {
        gradient.copy_from_slice(output);
        for photon in photons {
            if let Some(bin) = Bins::new(grid, self.upsample).at(photon.x, photon.y) {
                gradient[bin] -= photon.energy / ENERGY_UNIT;
            }
        }
        let loss = gradient.iter().map(|&residual| f64::from(residual * residual)).sum();
        gradient.iter_mut().for_each(|residual| *residual *= 2.0);
        loss
    }

    /// From the highest maximum down, each takes what is left in its window. The network states no confidence, but its
    /// fakes are soft, so the score is the share of the energy above the cut.
    fn clusters(&self, grid: Grid, _: &[Cell], output: &[f32]) -> Vec<Cluster> {
        let (bins, mut left) = (Bins::new(grid, self.upsample), output.to_vec());
        let (reach, floor) = (self.reach(), self.floor());
        let merge = |peak: usize| {
            let energy = ENERGY_UNIT * bins.around(peak, reach).map(|bin| std::mem::take(&mut left[bin])).sum::<f32>();
            let [x, y] = bins.centre(peak);
            Cluster { score: Some(1.0 - self.cut / energy), ..Cluster::new(x, y, energy) }
        };
        bins.peaks(output, floor, reach).into_iter().map(merge).filter(|cluster| cluster.energy >= self.cut).collect()
    }

    fn picture(&self, grid: Grid, output: &[f32]) -> Map {
        Bins::new(grid, self.upsample).map(output.iter().map(|energy| energy * ENERGY_UNIT).collect(), "Energy [MeV]")
    }

    /// Bins are numbered from the highest down. Then a peak has the least number in its window, and each bin goes to the
    /// peak with the least number in its own.
    fn onnx<'a>(&self, grid: Grid, _: Wire<'a>, output: Wire<'a>) -> Vec<Wire<'a>> {
        let (bins, reach) = (Bins::new(grid, self.upsample), self.reach() as i64);
        let (count, columns) = (bins.count() as i64, bins.columns as i64);
        let least_around = |numbers: Wire<'a>| {
            let window =
                [("kernel_shape", Attribute::Ints(&[2 * reach + 1; 2])), ("pads", Attribute::Ints(&[reach; 4]))];
            numbers
                .reshape(&[0, 1, bins.rows as i64, columns])
                .apply("Neg")
                .op("MaxPool", &[], &window)
                .apply("Neg")
                .reshape(&[0, count])
        };
        let values = output.reshape(&[0, count]);
        let order = values.apply("Neg").smallest(count);
        let numbers = order.smallest(count).cast(Type::Float);
        let is_peak = least_around(numbers).equals(numbers) & values.above(self.floor());
        let owners = least_around(is_peak.choose(numbers, count as f32));
        let is_owned = owners.below(count as f32);
        let places = [is_owned.choose(owners, 0.0).cast(Type::Integer), is_owned.choose(values, 0.0)];
        let zeros = 0.0.on(output.onnx).with("Expand", values.apply("Shape"));
        let sums =
            zeros.op("ScatterElements", &places, &[("axis", Attribute::Int(1)), ("reduction", Attribute::Text("add"))]);
        let [x, y] = [(order % columns, bins.columns), (order / columns, bins.rows)]
            .map(|(at, of)| (at.cast(Type::Float) + (0.5 - of as f32 / 2.0)) * bins.side);
        let energies = sums * ENERGY_UNIT;
        vec![x, y, energies.below(self.cut).choose(0.0, energies), (energies - self.cut) / energies]
    }
}
