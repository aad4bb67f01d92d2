//! How well clusters reproduce the true photons.
//!
//! A photon that is merged into a neighbour's cluster costs efficiency, and that cluster then owes its energy. So a
//! finder gains nothing by discarding energy, nor by scattering soft clusters, which are fakes.

mod matching;
mod trends;

use caloscope_core::{Detector, Fraction, Histogram, Moments, Photon, Result};
pub(crate) use matching::Matching;
use matching::Spot;
pub use trends::{Binned, Dependence, ENERGY_RATIOS, Trends};

use crate::Cluster;

/// In MeV. Softer photons may take a cluster, but count in no efficiency or residual.
pub const MIN_PHOTON_ENERGY: f64 = 20.0;
/// In MeV. Softer clusters are dropped.
pub const MIN_CLUSTER_ENERGY: f64 = 10.0;
/// The share of fakes that costs a finder no merit.
pub(crate) const FAKES_ALLOWED: f64 = 0.05;

/// The running sums over events. Their size does not grow with the number of events.
#[derive(Clone, Debug)]
pub struct Tally {
    pitch: f64,
    /// Photons and clusters paired one to one, within one crystal's width.
    pub one_to_one: Matches,
    /// Each photon paired with the nearest cluster in the 5 × 5 quarter crystals around it, taken or not.
    pub window: Matches,
    /// The one-to-one efficiency of photons that have a neighbour within two crystals' width.
    pub close_pairs: Fraction,
    /// The clusters that are left over one to one.
    pub fakes: Fraction,
    pub closure: Closure,
    /// Δx, Δy and ΔE over the errors that clusters state.
    pub pulls: [Moments; 3],
    pub trends: Trends,
}

#[derive(Clone, Debug)]
pub struct Matches {
    pub efficiency: Fraction,
    /// True minus reconstructed, in mm and MeV: Δx, Δy, Δr and ΔE.
    pub residuals: [Residual; 4],
}

#[derive(Clone, Debug)]
pub struct Residual {
    pub moments: Moments,
    pub histogram: Histogram,
}

impl Tally {
    pub fn new(detector: &Detector) -> Self {
        let pitch = detector.grid().pitch.0;
        let energy = detector.pileup().map_or(400.0, |pileup| pileup.mean_energy.0 + pileup.energy_spread.0);
        let bins = [(40, -pitch, pitch), (40, -pitch, pitch), (22, 0.0, 1.1 * pitch), (50, -energy, energy)];
        let residuals = bins.map(|(bins, low, high)| Residual {
            moments: Moments::default(),
            histogram: Histogram::new(bins, low, high),
        });
        let matches = Matches { efficiency: Fraction::default(), residuals };
        Self {
            pitch,
            one_to_one: matches.clone(),
            window: matches,
            close_pairs: Fraction::default(),
            fakes: Fraction::default(),
            closure: Closure::default(),
            pulls: Default::default(),
            trends: Trends::new(detector),
        }
    }

    /// One figure to choose among finders by: the efficiency, less what is wrong. A point of it is worth a tenth of a
    /// point of excess fakes, a twentieth of a crystal in position, and a tenth of the photons' energy spread.
    pub fn merit(&self) -> f64 {
        let [x, y, _, energy] = &self.one_to_one.residuals;
        self.one_to_one.efficiency.value()
            - 10.0 * (self.fakes.value() - FAKES_ALLOWED).max(0.0)
            - 0.2 * x.moments.sigma().hypot(y.moments.sigma()) / self.pitch
            - 0.1 * energy.moments.sigma() / energy.histogram.high
    }

    /// Counts one event.
    pub fn add(&mut self, photons: &[Photon], clusters: &[Cluster]) -> Result<()> {
        // What is not a number stays, to be refused.
        let kept: Vec<Cluster> = clusters
            .iter()
            .filter(|c| c.energy.is_nan() || f64::from(c.energy) >= MIN_CLUSTER_ENERGY)
            .copied()
            .collect();
        let Matching { photons, clusters, partners, owed } = Matching::new(photons, &kept, self.pitch)?;
        let close = 2.0 * self.pitch;
        let counted = || photons.iter().enumerate().filter(|(_, photon)| photon.energy >= MIN_PHOTON_ENERGY);
        // The nearest to a photon, other than itself and one more, after its distance.
        let nearest = |at: usize, but: usize| {
            let others = counted().filter(|&(other, _)| other != at && other != but);
            others.map(|(other, spot)| (photons[at].distance(spot), other)).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        for (at, photon) in counted() {
            let partner = partners[at].map(|cluster| &clusters[cluster]);
            self.one_to_one.add(&Spot { energy: owed[at], ..*photon }, partner);
            self.window.add(photon, matching::in_window(photon, &clusters, self.pitch));
            self.trends.add_photon(photon, photons.len(), partner.map(|cluster| (cluster, owed[at])));
            if let Some((cluster, errors)) =
                partners[at].and_then(|cluster| Some((clusters[cluster], kept[cluster].errors?)))
            {
                let residuals = [photon.x - cluster.x, photon.y - cluster.y, owed[at] - cluster.energy];
                (0..3).for_each(|quantity| self.pulls[quantity].add(residuals[quantity] / f64::from(errors[quantity])));
            }
            let Some((distance, other)) = nearest(at, at) else { continue };
            if distance < close {
                self.close_pairs.add(partner.is_some(), 1.0);
            }
            if at < other && nearest(other, other).is_some_and(|(_, back)| back == at) {
                let thirds = nearest(at, other).into_iter().chain(nearest(other, at));
                let isolation = thirds.map(|(distance, _)| distance).fold(f64::INFINITY, f64::min);
                self.trends.add_pair([at, other].map(|at| (&photons[at], partners[at].is_some())), isolation);
            }
        }
        for (at, cluster) in clusters.iter().enumerate() {
            let partner = partners.iter().position(|&partner| partner == Some(at));
            self.fakes.add(partner.is_none(), 1.0);
            self.trends.add_cluster(cluster, photons.len(), partner, kept[at].score);
        }
        let [found, due] = [&clusters, &photons].map(|spots| spots.iter().map(|spot| spot.energy).sum());
        self.closure.add(found, due);
        Ok(())
    }
}

impl Matches {
    fn add(&mut self, photon: &Spot, cluster: Option<&Spot>) {
        self.efficiency.add(cluster.is_some(), 1.0);
        let Some(cluster) = cluster else { return };
        let values =
            [photon.x - cluster.x, photon.y - cluster.y, photon.distance(cluster), photon.energy - cluster.energy];
        for (residual, value) in self.residuals.iter_mut().zip(values) {
            residual.moments.add(value);
            residual.histogram.fill(value, 1.0);
        }
    }
}

/// The energy of all clusters over that of all photons.
#[derive(Clone, Copy, Debug, Default)]
pub struct Closure {
    found: f64,
    due: f64,
    /// The sums over events of found², found × due and due².
    products: [f64; 3],
}

impl Closure {
    fn add(&mut self, found: f64, due: f64) {
        self.found += found;
        self.due += due;
        for (sum, product) in self.products.iter_mut().zip([found * found, found * due, due * due]) {
            *sum += product;
        }
    }

    pub fn value(&self) -> f64 {
        self.found / self.due
    }

    /// The error of a ratio R of sums over independent events: √Σ(found − R·due)² / Σdue.
    pub fn error(&self) -> f64 {
        let ([found_found, found_due, due_due], ratio) = (self.products, self.value());
        (found_found - 2.0 * ratio * found_due + ratio * ratio * due_due).max(0.0).sqrt() / self.due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One event of photons and clusters on the x axis, each given as its x and its energy.
    fn tally(photons: &[(f32, f32)], clusters: &[(f32, f32)]) -> Tally {
        let photons: Vec<_> = photons.iter().map(|&(x, energy)| Photon { x, y: 1.0, energy }).collect();
        let clusters: Vec<_> = clusters.iter().map(|&(x, energy)| Cluster::new(x, 1.0, energy)).collect();
        let mut tally = Tally::new(&Detector::open("bgo").unwrap());
        tally.add(&photons, &clusters).unwrap();
        tally
    }

    fn counts(fraction: Fraction) -> (u64, u64) {
        (fraction.passed, fraction.total)
    }

    #[test]
    fn a_merged_photon_is_lost_one_to_one_but_found_in_the_window() {
        let tally = tally(&[(0.0, 300.0), (8.0, 100.0)], &[(2.0, 400.0)]);
        assert_eq!(counts(tally.one_to_one.efficiency), (1, 2));
        assert_eq!(counts(tally.close_pairs), (1, 2));
        assert_eq!(counts(tally.window.efficiency), (2, 2));
        assert_eq!(tally.one_to_one.residuals.map(|residual| residual.moments.mean()), [-2.0, 0.0, 2.0, 0.0]);
        assert_eq!(tally.window.residuals[3].moments.mean(), -200.0);
        assert_eq!(tally.closure.value(), 1.0);
    }

    #[test]
    fn matching_makes_the_most_pairs_rather_than_the_nearest() {
        let tally = tally(&[(0.0, 100.0), (19.0, 100.0)], &[(1.0, 100.0), (-18.0, 100.0)]);
        assert_eq!(counts(tally.one_to_one.efficiency), (2, 2));
        assert_eq!(counts(tally.fakes), (0, 2));
    }

    #[test]
    fn soft_photons_excuse_a_cluster_and_soft_clusters_are_dropped() {
        let tally = tally(&[(0.0, 15.0), (100.0, 50.0)], &[(0.0, 15.0), (100.0, 9.0), (200.0, 11.0)]);
        assert_eq!(counts(tally.one_to_one.efficiency), (0, 1));
        assert_eq!(counts(tally.fakes), (1, 2));
        assert_eq!(tally.closure.value(), 26.0 / 65.0);
    }

    #[test]
    fn closure_is_as_uncertain_as_events_scatter() {
        let mut closure = Closure::default();
        [90.0, 110.0, 90.0, 110.0].into_iter().for_each(|found| closure.add(found, 100.0));
        assert!((closure.error() - 0.1 / 4_f64.sqrt()).abs() < 1e-12);
    }
}
