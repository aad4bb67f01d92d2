//! How well clusters reproduce the true photons.
//!
//! A photon that is merged into a neighbour's cluster costs efficiency, and that cluster is then expected to hold its
//! energy. So a finder gains nothing by discarding energy, nor by scattering soft clusters, which are fakes.

mod assignment;
mod closure;
mod distribution;
mod face;
mod interrupt;
mod kd_tree;
mod mass;
mod matching;
mod region;
mod trends;

use caloscope_core::{Detector, Fraction, Histogram, Moments, Photon, Result};
pub use closure::Closure;
pub use distribution::Distribution;
pub use interrupt::InterruptCheck;
use kd_tree::KdTree;
pub use mass::{MassPeak, PairMasses};
pub(crate) use matching::Matching;
use matching::{CLOSE_PAIR_DISTANCE, EnergyPoint};
pub use region::{INNER_DISTANCE, Region, Responses};
pub use trends::{Binned, Dependence, ENERGY_RATIOS, Trends};

use crate::Cluster;

/// In MeV. Softer photons may take a cluster, but count in no efficiency or residual.
pub const MIN_PHOTON_ENERGY: f64 = 20.0;
/// In MeV. Finders write no softer clusters, unless they are told to. Whatever they write is judged.
pub const MIN_CLUSTER_ENERGY: f32 = 10.0;
/// A cluster that is off by more than so many of its errors is far off.
pub const FAR_PULL: f64 = 4.0;
/// The share of fakes that costs a finder no merit.
pub(crate) const ALLOWED_FAKE_FRACTION: f64 = 0.05;

/// Whether events hold clearly more energy than their true photons brought, as real collisions do. Clusters without a
/// photon may then be real, so that fakes and closure say nothing of a finder.
pub fn has_unexplained_energy(deposited: f64, incident: f64) -> bool {
    deposited > 1.2 * incident
}

/// The running sums over events. Their size does not grow with the number of events.
#[derive(Clone, Debug)]
pub struct FinderMetrics {
    pitch: f64,
    /// Photons and clusters paired one to one, within one crystal's width.
    pub one_to_one: MatchMetrics,
    /// Each photon paired with the nearest cluster in the 5 × 5 quarter crystals around it, taken or not.
    pub window: MatchMetrics,
    /// The one-to-one efficiency of photons that have a neighbour within two crystals' width.
    pub close_pairs: Fraction,
    /// The clusters that are left over one to one.
    pub fakes: Fraction,
    pub closure: Closure,
    /// Δx, Δy and ΔE over the errors that clusters state.
    pub pulls: [Pulls; 3],
    /// True minus reconstructed, in ns, where both have a time.
    pub time_residuals: Distribution,
    pub trends: Trends,
}

#[derive(Clone, Debug, Default)]
pub struct Pulls {
    pub moments: Moments,
    pub distribution: Distribution,
    /// Those beyond [`FAR_PULL`].
    pub far: Fraction,
}

#[derive(Clone, Debug)]
pub struct MatchMetrics {
    pub efficiency: Fraction,
    /// True minus reconstructed, in mm and MeV: Δx, Δy, Δr and ΔE.
    pub residuals: [Residual; 4],
}

#[derive(Clone, Debug)]
pub struct Residual {
    pub moments: Moments,
    pub histogram: Histogram,
}

impl FinderMetrics {
    /// The histograms' ranges come from the detector's `pileup`, or else from the true photons of some events.
    pub fn new<'a>(detector: &Detector, sample: impl IntoIterator<Item = &'a [Photon]>) -> Self {
        let pitch = detector.pitch();
        let (energy, most_photons) = match detector.pileup() {
            Some(pileup) => (pileup.mean_energy.0 + pileup.energy_spread.0, pileup.max_photons),
            None => energy_and_photon_ranges(sample),
        };
        let bins = [(40, -pitch, pitch), (40, -pitch, pitch), (22, 0.0, 1.1 * pitch), (50, -energy, energy)];
        let residuals = bins.map(|(bins, low, high)| Residual {
            moments: Moments::default(),
            histogram: Histogram::new(bins, low, high),
        });
        let matches = MatchMetrics { efficiency: Fraction::default(), residuals };
        Self {
            pitch,
            one_to_one: matches.clone(),
            window: matches,
            close_pairs: Fraction::default(),
            fakes: Fraction::default(),
            closure: Closure::default(),
            pulls: Default::default(),
            time_residuals: Distribution::default(),
            trends: Trends::new(detector, most_photons),
        }
    }

    /// One figure to choose among finders by: the efficiency, less penalties. Each of these costs one percentage point:
    /// a tenth of a point of excess fakes, a position resolution of a twentieth of a crystal, and an energy resolution
    /// of a tenth of the energy histogram's range.
    pub fn merit(&self) -> f64 {
        let [x, y, _, energy] = &self.one_to_one.residuals;
        self.one_to_one.efficiency.value()
            - 10.0 * (self.fakes.value() - ALLOWED_FAKE_FRACTION).max(0.0)
            - 0.2 * x.moments.sigma().hypot(y.moments.sigma()) / self.pitch
            - 0.1 * energy.moments.sigma() / energy.histogram.high
    }

    /// Counts one event.
    pub fn add(&mut self, photons: &[Photon], clusters: &[Cluster], interrupt: &mut InterruptCheck) -> Result<()> {
        let matching = Matching::new(photons, clusters, self.pitch, interrupt)?;
        self.add_photons(&matching, clusters, interrupt)?;
        self.add_neighbours(&matching, interrupt)?;
        for (number, _) in counted(&matching.photons) {
            let found = matching.cluster_of_photon[number].and_then(|cluster| clusters[cluster].time);
            if let Some((truth, found)) = photons[number].time.zip(found) {
                self.time_residuals.add((truth - found).into());
            }
        }

        let mut has_photon = vec![false; clusters.len()];
        matching.cluster_of_photon.iter().flatten().for_each(|&cluster| has_photon[cluster] = true);
        for (number, cluster) in matching.clusters.iter().enumerate() {
            self.fakes.add(!has_photon[number], 1.0);
            self.trends.add_cluster(cluster, photons.len(), has_photon[number], clusters[number].score);
        }
        let total = |points: &[EnergyPoint]| points.iter().map(|point| point.energy).sum();
        self.closure.add(total(&matching.clusters), total(&matching.photons));
        Ok(())
    }

    /// Efficiencies, residuals and pulls.
    fn add_photons(&mut self, matching: &Matching, found: &[Cluster], interrupt: &mut InterruptCheck) -> Result<()> {
        let Matching { photons, clusters, cluster_of_photon, expected_energy, .. } = matching;
        for (number, photon) in counted(photons) {
            interrupt.step()?;
            let expected_energy = expected_energy[number];
            let partner = cluster_of_photon[number].map(|cluster| &clusters[cluster]);
            self.one_to_one.add(&EnergyPoint { energy: expected_energy, ..*photon }, partner);
            self.window.add(photon, matching.in_window(photon));
            self.trends.add_photon(photon, photons.len(), partner.map(|cluster| (cluster, expected_energy)));
            if let Some((cluster, errors)) =
                partner.zip(cluster_of_photon[number].and_then(|cluster| found[cluster].errors))
            {
                let residuals = [photon.x - cluster.x, photon.y - cluster.y, expected_energy - cluster.energy];
                for ((pulls, residual), error) in self.pulls.iter_mut().zip(residuals).zip(errors) {
                    let pull = residual / f64::from(error);
                    pulls.moments.add(pull);
                    pulls.distribution.add(pull);
                    pulls.far.add(pull.abs() > FAR_PULL, 1.0);
                }
            }
        }
        Ok(())
    }

    /// Close pairs, and the pairs of photons that are each other's nearest.
    fn add_neighbours(
        &mut self,
        Matching { photons, cluster_of_photon, .. }: &Matching,
        interrupt: &mut InterruptCheck,
    ) -> Result<()> {
        let tree = KdTree::new(counted(photons));
        let nearest_except = |own: usize, excluded: usize| {
            tree.nearest(&photons[own], f64::INFINITY, |other| other != own && other != excluded)
        };
        for (number, _) in counted(photons) {
            interrupt.step()?;
            let Some(neighbour) = nearest_except(number, number) else { continue };
            if neighbour.distance < CLOSE_PAIR_DISTANCE * self.pitch {
                self.close_pairs.add(cluster_of_photon[number].is_some(), 1.0);
            }
            let other = neighbour.number;
            if number < other && nearest_except(other, other).is_some_and(|back| back.number == number) {
                let thirds = nearest_except(number, other).into_iter().chain(nearest_except(other, number));
                let isolation = thirds.map(|third| third.distance).fold(f64::INFINITY, f64::min);
                let pair = [number, other].map(|photon| (&photons[photon], cluster_of_photon[photon].is_some()));
                self.trends.add_pair(pair, isolation);
            }
        }
        Ok(())
    }
}

/// The photons that are energetic enough to count, each with its index.
fn counted(photons: &[EnergyPoint]) -> impl Iterator<Item = (usize, &EnergyPoint)> {
    photons.iter().enumerate().filter(|(_, photon)| photon.energy >= MIN_PHOTON_ENERGY)
}

/// The photons' mean energy, rounded up to one digit, and the most photons in an event.
fn energy_and_photon_ranges<'a>(sample: impl IntoIterator<Item = &'a [Photon]>) -> (f64, u32) {
    let mut energies = Moments::default();
    let mut most_photons = 1;
    for photons in sample {
        photons.iter().for_each(|photon| energies.add(photon.energy.into()));
        most_photons = most_photons.max(photons.len().min(u16::MAX.into()) as u32);
    }
    let energy = energies.mean().max(MIN_PHOTON_ENERGY);
    let decade = 10_f64.powf(energy.log10().floor());
    ((energy / decade).ceil() * decade, most_photons)
}

impl MatchMetrics {
    fn add(&mut self, photon: &EnergyPoint, cluster: Option<&EnergyPoint>) {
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

#[cfg(test)]
mod tests {
    use caloscope_core::{Error, Progress};

    use super::*;

    /// One event of photons and clusters on the x axis, each given as its x and its energy.
    fn metrics(photons: &[(f32, f32)], clusters: &[(f32, f32)]) -> FinderMetrics {
        let photons: Vec<_> = photons.iter().map(|&(x, energy)| Photon::new(x, 1.0, energy)).collect();
        let clusters: Vec<_> = clusters.iter().map(|&(x, energy)| Cluster::new(x, 1.0, energy)).collect();
        let mut metrics = FinderMetrics::new(&Detector::open("bgo").unwrap(), []);
        metrics.add(&photons, &clusters, &mut InterruptCheck::never()).unwrap();
        metrics
    }

    fn counts(fraction: Fraction) -> (u64, u64) {
        (fraction.passed, fraction.total)
    }

    #[test]
    fn a_merged_photon_is_lost_one_to_one_but_found_in_the_window() {
        let metrics = metrics(&[(0.0, 300.0), (8.0, 100.0)], &[(2.0, 400.0)]);
        assert_eq!(counts(metrics.one_to_one.efficiency), (1, 2));
        assert_eq!(counts(metrics.close_pairs), (1, 2));
        assert_eq!(counts(metrics.window.efficiency), (2, 2));
        assert_eq!(metrics.one_to_one.residuals.map(|residual| residual.moments.mean()), [-2.0, 0.0, 2.0, 0.0]);
        assert_eq!(metrics.window.residuals[3].moments.mean(), -200.0);
        assert_eq!(metrics.closure.value(), 1.0);
    }

    #[test]
    fn matching_makes_the_most_pairs_rather_than_the_nearest() {
        let metrics = metrics(&[(0.0, 100.0), (19.0, 100.0)], &[(1.0, 100.0), (-18.0, 100.0)]);
        assert_eq!(counts(metrics.one_to_one.efficiency), (2, 2));
        assert_eq!(counts(metrics.fakes), (0, 2));
    }

    #[test]
    fn soft_photons_excuse_a_cluster_and_soft_clusters_count() {
        let metrics = metrics(&[(0.0, 15.0), (100.0, 50.0)], &[(0.0, 15.0), (100.0, 9.0), (200.0, 11.0)]);
        assert_eq!(counts(metrics.one_to_one.efficiency), (1, 1));
        assert_eq!(counts(metrics.fakes), (1, 3));
        assert_eq!(metrics.closure.value(), 35.0 / 65.0);
    }

    #[test]
    fn the_user_can_stop_within_one_event() {
        struct Stopping;
        impl Progress for Stopping {
            fn start(&self, _: &str, _: Option<u64>) {}
            fn reach(&self, _: u64) -> Result<()> {
                Err(Error::Interrupted)
            }
            fn note(&self, _: &str) {}
        }
        let photons: Vec<_> = (0..1000).map(|x| Photon::new(x as f32, 0.0, 100.0)).collect();
        let mut metrics = FinderMetrics::new(&Detector::open("bgo").unwrap(), []);
        assert!(matches!(metrics.add(&photons, &[], &mut InterruptCheck::new(&Stopping, 0)), Err(Error::Interrupted)));
    }
}
