//! Which cluster belongs to which photon.

use caloscope_core::{Photon, Result, refuse};

use super::{
    InterruptCheck,
    assignment::{UNASSIGNED_COST, assign},
    kd_tree::{KdTree, Neighbour},
};
use crate::Cluster;

const MAX_IN_EVENT: usize = 100_000;
// A pair costs at most 2.
const _: () = assert!(2.0 * (MAX_IN_EVENT as f64) < UNASSIGNED_COST);

/// In crystals. A photon with a neighbour this near is in a close pair, and a cluster this near a lost photon should
/// hold its energy.
pub const CLOSE_PAIR_DISTANCE: f64 = 2.0;

/// One event's photons and clusters, paired one to one within a crystal's width.
pub struct Matching {
    pub(super) photons: Vec<EnergyPoint>,
    pub(super) clusters: Vec<EnergyPoint>,
    /// Each photon's cluster.
    pub(super) cluster_of_photon: Vec<Option<usize>>,
    /// The energy that each photon's cluster should have.
    pub(super) expected_energy: Vec<f64>,
    cluster_tree: KdTree,
    pitch: f64,
}

impl Matching {
    pub fn new(photons: &[Photon], clusters: &[Cluster], pitch: f64, interrupt: &mut InterruptCheck) -> Result<Self> {
        if photons.len().max(clusters.len()) > MAX_IN_EVENT {
            refuse!(
                "{} true photons and {} clusters are too many to match. The limit is {MAX_IN_EVENT}",
                photons.len(),
                clusters.len()
            );
        }
        let photons: Vec<EnergyPoint> =
            photons.iter().map(|p| EnergyPoint::new(p.x, p.y, p.energy)).collect::<Result<_>>()?;
        let clusters: Vec<EnergyPoint> =
            clusters.iter().map(|c| EnergyPoint::new(c.x, c.y, c.energy)).collect::<Result<_>>()?;
        let cluster_tree = KdTree::new(clusters.iter().enumerate());

        // The most pairs within a crystal's width, and among those the nearest in position and energy.
        let allowed_columns = |photon: usize, allowed: &mut Vec<(usize, f64)>| {
            let photon = &photons[photon];
            cluster_tree.within(photon, pitch, |Neighbour { distance, number }| {
                allowed.push((number, distance / pitch + photon.energy_mismatch(&clusters[number])));
            });
        };
        let cluster_of_photon = assign([photons.len(), clusters.len()], allowed_columns, interrupt)?;
        let expected_energy =
            expected_energies(&photons, &clusters, &cluster_of_photon, CLOSE_PAIR_DISTANCE * pitch, interrupt)?;
        Ok(Self { photons, clusters, cluster_of_photon, expected_energy, cluster_tree, pitch })
    }

    /// The nearest cluster within two bins of the photon's own along x and y, where a bin is a quarter of a crystal.
    pub(super) fn in_window(&self, photon: &EnergyPoint) -> Option<&EnergyPoint> {
        let bin_width = self.pitch / 4.0;
        let is_near = |a: f64, b: f64| ((a / bin_width).floor() - (b / bin_width).floor()).abs() <= 2.0;
        let is_inside =
            |cluster: usize| is_near(photon.x, self.clusters[cluster].x) && is_near(photon.y, self.clusters[cluster].y);
        // The window's far corner is less than 3 √2 bins away.
        let nearest = self.cluster_tree.nearest(photon, 4.5 * bin_width, is_inside)?;
        Some(&self.clusters[nearest.number])
    }

    /// For each matched cluster: the position and energy that it should have, and its index.
    pub fn pairs(&self) -> impl Iterator<Item = (Photon, usize)> {
        self.photons.iter().zip(&self.expected_energy).zip(&self.cluster_of_photon).filter_map(
            |((photon, &expected_energy), &partner)| {
                Some((Photon::new(photon.x as f32, photon.y as f32, expected_energy as f32), partner?))
            },
        )
    }
}

/// A photon or a cluster.
#[derive(Clone, Copy, Debug)]
pub struct EnergyPoint {
    pub x: f64,
    pub y: f64,
    pub energy: f64,
}

impl EnergyPoint {
    pub fn new(x: f32, y: f32, energy: f32) -> Result<Self> {
        if ![x, y, energy].iter().all(|number| number.is_finite()) {
            refuse!("a photon or cluster at x = {x}, y = {y} mm with {energy} MeV is not finite");
        }
        Ok(Self { x: x.into(), y: y.into(), energy: energy.into() })
    }

    pub fn distance(&self, other: &Self) -> f64 {
        (self.x - other.x).hypot(self.y - other.y)
    }

    /// From 0 for equal energies to 1.
    fn energy_mismatch(&self, other: &Self) -> f64 {
        (self.energy - other.energy).abs() / (self.energy.abs() + other.energy.abs()).max(1e-9)
    }
}

/// The energy that each photon's cluster should have. A photon without a cluster adds its own to that of the nearest
/// matched cluster within `reach`.
fn expected_energies(
    photons: &[EnergyPoint],
    clusters: &[EnergyPoint],
    cluster_of_photon: &[Option<usize>],
    reach: f64,
    interrupt: &mut InterruptCheck,
) -> Result<Vec<f64>> {
    // The matched clusters, by the numbers of their photons.
    let matched = KdTree::new(
        cluster_of_photon.iter().enumerate().filter_map(|(photon, &cluster)| Some((photon, &clusters[cluster?]))),
    );
    let mut expected_energy: Vec<f64> = photons.iter().map(|photon| photon.energy).collect();
    for (lost, _) in photons.iter().zip(cluster_of_photon).filter(|(_, partner)| partner.is_none()) {
        interrupt.step()?;
        if let Some(nearest) = matched.nearest(lost, reach, |_| true).filter(|nearest| nearest.distance < reach) {
            expected_energy[nearest.number] += lost.energy;
        }
    }
    Ok(expected_energy)
}
