//! The clustering paper's output: each photon's energy in the bin that it hit, and zero elsewhere.

use caloscope_core::{Cell, Grid, Photon};
use caloscope_nn::onnx::{Attribute, Operand, Type, Wire};
use serde::{Deserialize, Serialize};

use super::{Decode, ENERGY_UNIT};
use crate::{Cluster, FaceMap, map::FaceBins};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnergyMapDecoder {
    /// Bins along a crystal's side.
    pub upsample: usize,
    /// The least energy of a cluster, in MeV.
    pub cut: f32,
}

impl EnergyMapDecoder {
    /// How many bins to each side of a peak are merged into it. The paper merges 5 × 5 of its quarter crystals, and so
    /// many whole crystals would swallow the neighbours.
    fn window_reach(&self) -> usize {
        self.upsample.div_ceil(2)
    }

    /// A lower peak cannot reach the cut, even if its whole window is as high.
    fn lowest_peak(&self) -> f32 {
        self.cut / ENERGY_UNIT / (2 * self.window_reach() + 1).pow(2) as f32
    }
}

impl Decode for EnergyMapDecoder {
    fn shape(&self, grid: Grid) -> [usize; 3] {
        [grid.rows.saturating_mul(self.upsample), grid.columns.saturating_mul(self.upsample), 1]
    }

    /// χ² = Σ (output − label)²
    fn loss(&self, grid: Grid, (_, photons): (&[Cell], &[Photon]), output: &[f32], gradient: &mut [f32]) -> f64 {
        gradient.copy_from_slice(output);
        for photon in photons {
            if let Some(bin) = FaceBins::new(grid, self.upsample).at(photon.x, photon.y) {
                gradient[bin] -= photon.energy / ENERGY_UNIT;
            }
        }
        let loss = gradient.iter().map(|&residual| f64::from(residual * residual)).sum();
        gradient.iter_mut().for_each(|residual| *residual *= 2.0);
        loss
    }

    /// From the highest peak down, each takes the energy that is left in its window. The network states no confidence,
    /// but its fakes are soft, so the score is the share of the energy above the cut.
    fn clusters(&self, grid: Grid, _: &[Cell], output: &[f32]) -> Vec<Cluster> {
        let bins = FaceBins::new(grid, self.upsample);
        let mut unclaimed = output.to_vec();
        let reach = self.window_reach();
        let lowest_peak = self.lowest_peak();
        let merge = |peak: usize| {
            let energy =
                ENERGY_UNIT * bins.around(peak, reach).map(|bin| std::mem::take(&mut unclaimed[bin])).sum::<f32>();
            let [x, y] = bins.centre(peak);
            Cluster { score: Some(1.0 - self.cut / energy), ..Cluster::new(x, y, energy) }
        };
        bins.peaks(output, lowest_peak, reach)
            .into_iter()
            .map(merge)
            .filter(|cluster| cluster.energy >= self.cut)
            .collect()
    }

    fn output_map(&self, grid: Grid, output: &[f32]) -> FaceMap {
        FaceBins::new(grid, self.upsample)
            .map(output.iter().map(|energy| energy * ENERGY_UNIT).collect(), "Energy [MeV]")
    }

    /// ONNX has no loop over peaks, so the bins are ranked from the highest down. Then a peak has the lowest rank in its
    /// window, and each bin goes to the peak with the lowest rank in its own window.
    fn onnx<'a>(&self, grid: Grid, _: Wire<'a>, output: Wire<'a>) -> Vec<Wire<'a>> {
        let bins = FaceBins::new(grid, self.upsample);
        let reach = self.window_reach() as i64;
        let count = bins.count() as i64;
        let columns = bins.columns as i64;
        let lowest_in_window = |ranks: Wire<'a>| {
            let window =
                [("kernel_shape", Attribute::Ints(&[2 * reach + 1; 2])), ("pads", Attribute::Ints(&[reach; 4]))];
            ranks
                .reshape(&[0, 1, bins.rows as i64, columns])
                .apply("Neg")
                .op("MaxPool", &[], &window)
                .apply("Neg")
                .reshape(&[0, count])
        };
        let values = output.reshape(&[0, count]);
        let order = values.apply("Neg").smallest(count);
        let ranks = order.smallest(count).cast(Type::Float);
        let is_peak = lowest_in_window(ranks).equals(ranks) & values.above(self.lowest_peak());
        let owners = lowest_in_window(is_peak.choose(ranks, count as f32));
        let is_owned = owners.below(count as f32);
        let places = [is_owned.choose(owners, 0.0).cast(Type::Integer), is_owned.choose(values, 0.0)];
        let zeros = 0.0.on(output.onnx).with("Expand", values.apply("Shape"));
        let sums =
            zeros.op("ScatterElements", &places, &[("axis", Attribute::Int(1)), ("reduction", Attribute::Text("add"))]);
        let [x, y] = [(order % columns, bins.columns), (order / columns, bins.rows)]
            .map(|(index, bin_count)| (index.cast(Type::Float) + (0.5 - bin_count as f32 / 2.0)) * bins.side);
        let energies = sums * ENERGY_UNIT;
        vec![x, y, energies.below(self.cut).choose(0.0, energies), (energies - self.cut) / energies]
    }
}
