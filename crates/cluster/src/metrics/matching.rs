//! Which cluster belongs to which photon.

use caloscope_core::{Photon, Result, refuse};

use super::{
    Interrupter,
    assignment::{UNASSIGNED_COST, assign},
    kd_tree::{KdTree, Neighbour},
};
use crate::Cluster;

const MAX_IN_EVENT: usize = 100_000;
// A pair costs at most 2.
const _: () = assert!(2.0 * (MAX_IN_EVENT as f64) < UNASSIGNED_COST);

/// In crystals. A photon with a neighbour this near is in a close pair, and a cluster this near a lost photon owes its
/// energy.
pub const CLOSE: f64 = 2.0;

/// One event's photons and clusters, paired one to one within a crystal's width.
pub struct Matching {
    pub(super) photons: Vec<Spot>,
    pub(super) clusters: Vec<Spot>,
    /// Each photon's cluster.
    pub(super) partners: Vec<Option<usize>>,
    /// The energy that each photon's cluster should have.
    pub(super) owed: Vec<f64>,
    cluster_tree: KdTree,
    pitch: f64,
}

impl Matching {
    pub fn new(photons: &[Photon], clusters: &[Cluster], pitch: f64, interrupter: &mut Interrupter) -> Result<Self> {
        if photons.len().max(clusters.len()) > MAX_IN_EVENT {
            refuse!(
                "{} true photons and {} clusters are too many to match. The limit is {MAX_IN_EVENT}",
                photons.len(),
                clusters.len()
            );
        }
        let photons: Vec<Spot> = photons.iter().map(|p| Spot::new(p.x, p.y, p.energy)).collect::<Result<_>>()?;
        let clusters: Vec<Spot> = clusters.iter().map(|c| Spot::new(c.x, c.y, c.energy)).collect::<Result<_>>()?;
        let cluster_tree = KdTree::new(clusters.iter().enumerate());

        // The most pairs within a crystal's width, and among those the nearest in position and energy.
        let offers = |photon: usize, offered: &mut Vec<(usize, f64)>| {
            let photon = &photons[photon];
            cluster_tree.within(photon, pitch, |Neighbour { distance, number }| {
                offered.push((number, distance / pitch + photon.energy_mismatch(&clusters[number])));
            });
        };
        let partners = assign([photons.len(), clusters.len()], offers, interrupter)?;
        let owed = owed_energies(&photons, &clusters, &partners, CLOSE * pitch, interrupter)?;
        Ok(Self { photons, clusters, partners, owed, cluster_tree, pitch })
    }

    /// The nearest cluster within two bins of the photon's own along x and y, where a bin is a quarter of a crystal.
    pub(super) fn in_window(&self, photon: &Spot) -> Option<&Spot> {
        let bin_width = self.pitch / 4.0;
        let is_near = |a: f64, b: f64| ((a / bin_width).floor() - (b / bin_width).floor()).abs() <= 2.0;
        let is_inside =
            |cluster: usize| is_near(photon.x, self.clusters[cluster].x) && is_near(photon.y, self.clusters[cluster].y);
        // The window's far corner is less than 3 √2 bins away.
        let nearest = self.cluster_tree.nearest(photon, 4.5 * bin_width, is_inside)?;
        Some(&self.clusters[nearest.number])
    }

    /// What each cluster with a photon should be, and its place among the clusters.
    pub fn pairs(&self) -> impl Iterator<Item = (Photon, usize)> {
        self.photons.iter().zip(&self.owed).zip(&self.partners).filter_map(|((photon, &owed), &partner)| {
            Some((Photon { x: photon.x as f32, y: photon.y as f32, energy: owed as f32 }, partner?))
        })
    }
}

/// A photon or a cluster.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub x: f64,
    pub y: f64,
    pub energy: f64,
}

impl Spot {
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
fn owed_energies(
    photons: &[Spot],
    clusters: &[Spot],
    partners: &[Option<usize>],
    reach: f64,
    interrupter: &mut Interrupter,
) -> Result<Vec<f64>> {
    // The matched clusters, by the numbers of their photons.
    let matched =
        KdTree::new(partners.iter().enumerate().filter_map(|(photon, &cluster)| Some((photon, &clusters[cluster?]))));
    let mut owed: Vec<f64> = photons.iter().map(|photon| photon.energy).collect();
    for (lost, _) in photons.iter().zip(partners).filter(|(_, partner)| partner.is_none()) {
        interrupter.step()?;
        if let Some(nearest) = matched.nearest(lost, reach, |_| true).filter(|nearest| nearest.distance < reach) {
            owed[nearest.number] += lost.energy;
        }
    }
    Ok(owed)
}
