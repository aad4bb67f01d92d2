//! Which cluster belongs to which photon.

use caloscope_core::{Photon, Result, invalid, refuse};

use crate::Cluster;

/// Matching compares every photon of an event with every cluster.
const MAX_IN_EVENT: usize = 10_000;

/// One event's photons and clusters, paired one to one within a crystal's width.
pub struct Matching {
    pub(super) photons: Vec<Spot>,
    pub(super) clusters: Vec<Spot>,
    /// Each photon's cluster, and the energy which that should have.
    pub(super) partners: Vec<Option<usize>>,
    pub(super) owed: Vec<f64>,
}

impl Matching {
    pub fn new(photons: &[Photon], clusters: &[Cluster], pitch: f64) -> Result<Self> {
        if photons.len().max(clusters.len()) > MAX_IN_EVENT {
            let (photons, clusters) = (photons.len(), clusters.len());
            refuse!(
                "{photons} true photons and {clusters} clusters are too many to match. The limit is {MAX_IN_EVENT}"
            );
        }
        let photons: Vec<Spot> = photons.iter().map(|p| Spot::new(p.x, p.y, p.energy)).collect::<Result<_>>()?;
        let clusters: Vec<Spot> = clusters.iter().map(|c| Spot::new(c.x, c.y, c.energy)).collect::<Result<_>>()?;
        let partners = one_to_one(&photons, &clusters, pitch)?;
        let owed = owed_energies(&photons, &clusters, &partners, 2.0 * pitch);
        Ok(Self { photons, clusters, partners, owed })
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
}

/// Each photon's cluster: the most pairs within `reach`, and among those the nearest in position and energy.
fn one_to_one(photons: &[Spot], clusters: &[Spot], reach: f64) -> Result<Vec<Option<usize>>> {
    /// More than all the allowed pairs of an event can cost together.
    const TOO_FAR: f64 = 1e6;
    let cost = |photon: &Spot, cluster: &Spot| match photon.distance(cluster) / reach {
        apart if apart <= 1.0 => {
            apart + (photon.energy - cluster.energy).abs() / (photon.energy.abs() + cluster.energy).max(1e-9)
        }
        _ => TOO_FAR,
    };
    let costs = photons.iter().flat_map(|photon| clusters.iter().map(move |cluster| cost(photon, cluster))).collect();
    let (rows, columns) = lsap::solve(photons.len(), clusters.len(), &costs, false)
        .map_err(|error| invalid!("photons and clusters cannot be matched: {error}"))?;
    let mut partners = vec![None; photons.len()];
    for (photon, cluster) in rows.into_iter().zip(columns) {
        partners[photon] = (costs[photon * clusters.len() + cluster] < TOO_FAR).then_some(cluster);
    }
    Ok(partners)
}

/// The energy that each photon's cluster should have. A photon without a cluster adds its own to that of the nearest
/// matched cluster within `reach`.
fn owed_energies(photons: &[Spot], clusters: &[Spot], partners: &[Option<usize>], reach: f64) -> Vec<f64> {
    let mut owed: Vec<f64> = photons.iter().map(|photon| photon.energy).collect();
    for (missed, _) in photons.iter().zip(partners).filter(|(_, partner)| partner.is_none()) {
        let matched = partners.iter().enumerate();
        let distances = matched.filter_map(|(at, &partner)| Some((at, missed.distance(&clusters[partner?]))));
        if let Some((at, _)) = distances.filter(|&(_, apart)| apart < reach).min_by(|a, b| a.1.total_cmp(&b.1)) {
            owed[at] += missed.energy;
        }
    }
    owed
}

/// The nearest cluster within two bins of the photon's own along x and y, where a bin is a quarter of a crystal.
pub fn in_window<'a>(photon: &Spot, clusters: &'a [Spot], pitch: f64) -> Option<&'a Spot> {
    let bin = |position: f64| (position / (pitch / 4.0)).floor();
    let near = |a: f64, b: f64| (bin(a) - bin(b)).abs() <= 2.0;
    let inside = clusters.iter().filter(|cluster| near(photon.x, cluster.x) && near(photon.y, cluster.y));
    inside.min_by(|a, b| photon.distance(a).total_cmp(&photon.distance(b)))
}
