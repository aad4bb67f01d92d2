//! CLUE in three dimensions: links the clusters of all layers, or an event's points, into showers.
//!
//! Each node follows the nearest denser one within `link`. What is left are peaks of density, each with its followers. A peak
//! is a shower of its own only if a deep valley lies between it and every denser one, and if it is no mere fragment.
//!
//! Distances are in steps, and a step is the size of a cell or the distance between layers, so that no length is any one
//! detector's. The constants were chosen on simulated photons in silicon and tungsten, and on pions in `ahcal`.

use caloscope_core::{PointIndex, distance};

use super::{Distance, settings::MAX_RADIUS};
use crate::{neighbourhood::without_rounding_errors, signal::Signal};

pub const USUAL_LINK: Distance = Distance::Cells(6.0);
/// In mm. It is about half the Molière radius of tungsten, so finer cells show no narrower showers.
pub const MIN_STEP: f64 = 5.0;
/// Nodes that are nearer than this are joined first, which bounds the number of neighbours that each has.
const THINNING_RADIUS: f32 = 0.45;
/// A node's density is the energy within this radius, with weights that fall as 1 − (distance / radius)².
const DENSITY_RADIUS: f32 = 3.0;
/// Two peaks are one shower if the density between them stays above this share of the lower.
const SHALLOW_VALLEY: f32 = 0.3;
/// A peak with less than this share of a shower's energy is its fragment, up to so many links away.
const FRAGMENT_SHARE: f32 = 0.05;
const FRAGMENT_LINKS: f32 = 2.0;
/// In mm per ns.
const SPEED_OF_LIGHT: f64 = 299.8;

/// A layer's cluster, or a point.
#[derive(Clone, Copy)]
pub struct Node {
    pub signal: Signal,
    /// Where it is for linking: its position, less the empty depth in front of it.
    pub place: [f64; 3],
    /// In mm.
    pub step: f64,
}

pub struct Linking {
    /// The least energy of a shower, in MeV.
    pub seed: f32,
    pub link: Distance,
    /// In ns.
    pub window: f32,
}

struct NodeIndex<'a> {
    nodes: &'a [Node],
    index: PointIndex,
    longest_step: f64,
    window: f32,
}

impl<'a> NodeIndex<'a> {
    /// For searches of mostly this radius.
    fn new(nodes: &'a [Node], radius: f32, window: f32) -> Self {
        let longest_step = nodes.iter().map(|node| node.step).fold(0.0, f64::max);
        let places: Vec<_> = nodes.iter().map(|node| node.place).collect();
        Self { nodes, index: PointIndex::new(&places, 1.5 * f64::from(radius) * longest_step), longest_step, window }
    }

    /// The other nodes that are in time and within `radius`, in their order and with their distances. Of two steps, the
    /// longer counts.
    fn near(&self, own: usize, radius: f32) -> Vec<(usize, f32)> {
        let Node { signal, place, step } = self.nodes[own];
        let mut found = Vec::new();
        self.index.within(place, 1.001 * f64::from(radius) * self.longest_step, |number, mm| {
            let other = &self.nodes[number];
            let steps = without_rounding_errors(mm / step.max(other.step));
            let delay = (signal.time - other.signal.time).abs() - self.window;
            let flight = || distance(signal.position, other.signal.position) / SPEED_OF_LIGHT;
            if number != own && steps <= radius && (delay <= 0.0 || f64::from(delay) <= flight()) {
                found.push((number, steps));
            }
        });
        found.sort_unstable_by_key(|&(number, _)| number);
        found
    }
}

/// The showers that nodes belong to. Nodes are numbered from the densest down, and a shower has the number of its peak.
struct Showers {
    /// Each node leads to a denser one of its shower, and a peak to itself.
    leaders: Vec<usize>,
    /// Of each peak's shower.
    energies: Vec<f32>,
}

impl Showers {
    fn peak_of(&mut self, mut node: usize) -> usize {
        while self.leaders[node] != node {
            self.leaders[node] = self.leaders[self.leaders[node]];
            node = self.leaders[node];
        }
        node
    }

    /// Makes a peak's shower a part of a denser node's.
    fn join(&mut self, peak: usize, denser: usize) {
        let host = self.peak_of(denser);
        self.leaders[peak] = host;
        self.energies[host] += self.energies[peak];
    }
}

impl Linking {
    /// Each shower is at its centre of energy.
    pub fn showers(&self, nodes: Vec<Node>) -> Vec<Signal> {
        let (densities, nodes): (Vec<f32>, Vec<Node>) = self.by_density(self.thinned(nodes)).into_iter().unzip();
        let index = NodeIndex::new(&nodes, DENSITY_RADIUS, self.window);
        let energies = nodes.iter().map(|node| node.signal.energy).collect();
        let mut showers = Showers { leaders: (0..nodes.len()).collect(), energies };
        // The peaks that are near enough to a denser node to be fragments, each with that node.
        let mut possible_fragments = Vec::new();
        for node in 0..nodes.len() {
            let link = self.link.in_cells(nodes[node].step).min(MAX_RADIUS);
            let denser =
                |radius: f32| Vec::from_iter(index.near(node, radius).into_iter().filter(|near| near.0 < node));
            let nearest = |denser: &[(usize, f32)]| denser.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1));
            let touching = denser(DENSITY_RADIUS);
            match nearest(&touching).or_else(|| nearest(&denser(FRAGMENT_LINKS * link))) {
                Some((leader, steps)) if steps <= link => showers.join(node, leader),
                Some((leader, steps)) if steps <= FRAGMENT_LINKS * link => possible_fragments.push((node, leader)),
                _ => {}
            }
            // Where two showers touch for the first time, this node is the highest pass between them.
            for (other, _) in touching {
                let peaks = [node, other].map(|member| showers.peak_of(member));
                let lower_peak = peaks[0].max(peaks[1]);
                if peaks[0] != peaks[1] && densities[node] >= SHALLOW_VALLEY * densities[lower_peak] {
                    showers.join(lower_peak, peaks[0].min(peaks[1]));
                }
            }
        }
        for (peak, leader) in possible_fragments.into_iter().rev() {
            let host = showers.peak_of(leader);
            let is_small = showers.energies[peak] < self.seed.max(FRAGMENT_SHARE * showers.energies[host]);
            if is_small && showers.leaders[peak] == peak {
                showers.join(peak, host);
            }
        }
        let mut members: Vec<_> = (0..nodes.len()).map(|node| (showers.peak_of(node), nodes[node].signal)).collect();
        members.sort_by_key(|&(peak, _)| peak);
        let sum = |shower: &[(usize, Signal)]| Signal::sum(shower.iter().map(|&(_, signal)| signal));
        members.chunk_by(|a, b| a.0 == b.0).map(sum).filter(|shower| shower.energy >= self.seed).collect()
    }

    /// From the most energetic down, each free node takes the free ones within [`THINNING_RADIUS`].
    fn thinned(&self, mut nodes: Vec<Node>) -> Vec<Node> {
        nodes.sort_by(|a, b| b.signal.energy.total_cmp(&a.signal.energy));
        let index = NodeIndex::new(&nodes, 2.0 * THINNING_RADIUS, self.window);
        let mut is_taken = vec![false; nodes.len()];
        let gather = |own: usize| {
            if std::mem::replace(&mut is_taken[own], true) {
                return None;
            }
            let mut members = vec![nodes[own].signal];
            for (other, _) in index.near(own, THINNING_RADIUS) {
                if !std::mem::replace(&mut is_taken[other], true) {
                    members.push(nodes[other].signal);
                }
            }
            Some(Node { signal: Signal::sum(members.into_iter()), ..nodes[own] })
        };
        (0..nodes.len()).filter_map(gather).collect()
    }

    /// Each node after its density, the densest first.
    fn by_density(&self, nodes: Vec<Node>) -> Vec<(f32, Node)> {
        let index = NodeIndex::new(&nodes, DENSITY_RADIUS, self.window);
        let weighted =
            |(other, steps): (usize, f32)| nodes[other].signal.energy * (1.0 - (steps / DENSITY_RADIUS).powi(2));
        let with_density = |own: usize| {
            let around: f32 = index.near(own, DENSITY_RADIUS).into_iter().map(weighted).sum();
            (nodes[own].signal.energy + around, nodes[own])
        };
        let mut sorted: Vec<_> = (0..nodes.len()).map(with_density).collect();
        sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
        sorted
    }
}
