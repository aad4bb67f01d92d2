//! How efficiency, fakes and resolution depend on a photon, its place and its neighbours.

use caloscope_core::{Detector, Fraction, Moments};

use super::{
    MIN_CLUSTER_ENERGY, MIN_PHOTON_ENERGY,
    face::{Face, MAX_EDGE_DISTANCE},
    matching::EnergyPoint,
    region::{INNER_DISTANCE, Region},
};

/// The ranges of the softer photon's energy over the harder's, for which pairs are counted apart.
pub const ENERGY_RATIOS: [[f64; 2]; 3] = [[0.5, 1.0], [0.2, 0.5], [0.0, 0.2]];

/// In crystals: how far apart the photons of a pair may be, and how far any other must be from both.
const PAIR_REACH: f64 = 3.0;
const PAIR_ISOLATION: f64 = 2.0;

/// Something that is counted in bins of a quantity.
#[derive(Clone, Debug)]
pub struct Binned<T> {
    edges: Vec<f64>,
    bins: Vec<T>,
}

impl<T: Clone + Default> Binned<T> {
    fn new(edges: impl IntoIterator<Item = f64>) -> Self {
        let edges: Vec<f64> = edges.into_iter().collect();
        Self { bins: vec![T::default(); edges.len() - 1], edges }
    }

    fn even(bins: u32, low: f64, high: f64) -> Self {
        Self::new((0..=bins).map(|edge| low + (high - low) * f64::from(edge) / f64::from(bins)))
    }

    pub(super) fn fill(&mut self, value: f64, add: impl FnOnce(&mut T)) {
        let bin = self.edges.partition_point(|&edge| edge <= value).checked_sub(1);
        if let Some(bin) = bin.and_then(|bin| self.bins.get_mut(bin)) {
            add(bin);
        }
    }

    /// Each bin's centre and content.
    pub fn iter(&self) -> impl Iterator<Item = (f64, &T)> {
        self.edges.windows(2).map(|edges| (edges[0] + edges[1]) / 2.0).zip(&self.bins)
    }
}

/// Against the energy, the event's number of photons, and the crystals between it and the nearest edge or hole.
pub type Dependence = [Binned<Fraction>; 3];

#[derive(Clone, Debug)]
pub struct Trends {
    face: Face,
    /// The whole face, and its inner region.
    pub regions: [Region; 2],
    pub efficiency: Dependence,
    pub fakes: Dependence,
    /// The share of clusters that have a photon, against their score.
    pub by_score: Binned<Fraction>,
    /// The probability that both photons of an isolated pair are found, against their distance in mm.
    pub resolved: Binned<Fraction>,
    pub resolved_by_ratio: [Binned<Fraction>; 3],
    /// Δx in mm and ΔE / E, against the true energy.
    pub by_energy: Binned<[Moments; 2]>,
    /// The same against the true x, from the centre of its crystal.
    pub in_crystal: Binned<[Moments; 2]>,
}

impl Trends {
    pub(super) fn new(detector: &Detector, most_photons: u32) -> Self {
        let pitch = detector.pitch();
        let edges = Binned::even(MAX_EDGE_DISTANCE, -0.5, f64::from(MAX_EDGE_DISTANCE) - 0.5);
        // Three bins to a factor of four, up to 10 TeV or more.
        let energies = |least: f64| (0..=30).map(move |edge| least * 4_f64.powf(f64::from(edge) / 3.0));
        let counts = Binned::even(20, 0.5, 0.5 + f64::from(20 * most_photons.div_ceil(10)));
        let dependence = |least| [Binned::new(energies(least)), counts.clone(), edges.clone()];
        let resolved = Binned::even(15, 0.0, PAIR_REACH * pitch);
        Self {
            face: Face::new(detector),
            regions: std::array::from_fn(|_| Region::new(Binned::new(energies(MIN_PHOTON_ENERGY)))),
            efficiency: dependence(MIN_PHOTON_ENERGY),
            fakes: dependence(MIN_CLUSTER_ENERGY.into()),
            by_score: Binned::even(10, 0.0, 1.0 + 1e-6),
            resolved_by_ratio: std::array::from_fn(|_| resolved.clone()),
            resolved,
            by_energy: Binned::new(energies(MIN_PHOTON_ENERGY)),
            in_crystal: Binned::even(10, -pitch / 2.0, pitch / 2.0),
        }
    }

    fn quantities(&self, point: &EnergyPoint, photons: usize) -> [f64; 3] {
        let crystal = self.face.cell_at(point.x, point.y);
        [point.energy, photons as f64, crystal.map_or(0, |crystal| self.face.edge_distance(crystal)).into()]
    }

    fn regions_at(&mut self, [.., edge_distance]: [f64; 3]) -> &mut [Region] {
        &mut self.regions[..if edge_distance >= INNER_DISTANCE.into() { 2 } else { 1 }]
    }

    /// One of an event's `photons`, with its cluster and the energy that this should have.
    pub(super) fn add_photon(&mut self, photon: &EnergyPoint, photons: usize, found: Option<(&EnergyPoint, f64)>) {
        let quantities = self.quantities(photon, photons);
        self.regions_at(quantities).iter_mut().for_each(|region| region.add_photon(photon, found));
        for (quantity, binned) in quantities.into_iter().zip(&mut self.efficiency) {
            binned.fill(quantity, |share| share.add(found.is_some(), 1.0));
        }
        let Some((cluster, expected_energy)) = found else { return };
        let add = |[x, energy]: &mut [Moments; 2]| {
            x.add(photon.x - cluster.x);
            energy.add(1.0 - cluster.energy / expected_energy);
        };
        self.by_energy.fill(photon.energy, add);
        if let Some(crystal) = self.face.cell_at(photon.x, photon.y) {
            self.in_crystal.fill(photon.x - self.face.centre_x(crystal), add);
        }
    }

    pub(super) fn add_cluster(&mut self, cluster: &EnergyPoint, photons: usize, has_photon: bool, score: Option<f32>) {
        self.by_score.fill(score.map_or(f64::NAN, f64::from), |share| share.add(has_photon, 1.0));
        let quantities = self.quantities(cluster, photons);
        self.regions_at(quantities).iter_mut().for_each(|region| region.fakes.add(!has_photon, 1.0));
        for (quantity, binned) in quantities.into_iter().zip(&mut self.fakes) {
            binned.fill(quantity, |share| share.add(!has_photon, 1.0));
        }
    }

    /// A photon and its nearest neighbour, with whether each was found, and the distance from either to any other.
    pub(super) fn add_pair(&mut self, [(a, a_found), (b, b_found)]: [(&EnergyPoint, bool); 2], isolation: f64) {
        if isolation >= PAIR_ISOLATION * self.face.pitch() {
            let ratio = a.energy.min(b.energy) / a.energy.max(b.energy);
            let class = ENERGY_RATIOS.iter().position(|&[least, _]| ratio >= least).unwrap_or(0);
            for binned in [&mut self.resolved, &mut self.resolved_by_ratio[class]] {
                binned.fill(a.distance(b), |share| share.add(a_found && b_found, 1.0));
            }
        }
    }

    /// Where the probability to resolve a pair last rises through one half, and where the two ends of its interval do.
    pub fn half_resolved(&self) -> [f64; 3] {
        let crossing = |probability: fn(&Fraction) -> f64| {
            let filled = self.resolved.iter().filter(|(_, share)| share.total > 0);
            let points: Vec<(f64, f64)> = filled.map(|(distance, share)| (distance, probability(share))).collect();
            let rise = points.windows(2).rfind(|pair| pair[0].1 < 0.5 && pair[1].1 >= 0.5);
            rise.map_or(f64::NAN, |p| p[0].0 + (p[1].0 - p[0].0) * (0.5 - p[0].1) / (p[1].1 - p[0].1))
        };
        [crossing(Fraction::value), crossing(|share| share.interval().1), crossing(|share| share.interval().0)]
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Photon;

    use super::*;
    use crate::{
        Cluster,
        metrics::{FinderMetrics, InterruptCheck},
    };

    #[test]
    fn a_finder_that_merges_within_20_mm_resolves_half_there() {
        let mut metrics = FinderMetrics::new(&Detector::open("bgo").unwrap(), []);
        for distance in (0..600).map(|step| 0.05 + step as f32 / 10.0) {
            let photons = [0.0, distance].map(|x| Photon::new(x, 0.0, 100.0));
            let clusters = photons.map(|photon| Cluster::new(photon.x, 0.0, 100.0));
            metrics
                .add(&photons, &clusters[..if distance < 20.0 { 1 } else { 2 }], &mut InterruptCheck::never())
                .unwrap();
        }
        assert!((metrics.trends.half_resolved()[0] - 20.0).abs() < 1e-6);
        assert_eq!(metrics.trends.resolved_by_ratio[0].iter().map(|(_, share)| share.total).sum::<u64>(), 600);
    }
}
