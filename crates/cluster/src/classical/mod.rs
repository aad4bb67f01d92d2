//! The finders that need no network, a file each. They see one layer at a time, as a [`Neighbourhood`].

mod clue;
mod island;
mod layer_steps;
mod local_maxima;
mod radius;
mod settings;
mod showers;
#[cfg(test)]
mod tests;
mod text;
mod tuning;

use caloscope_core::{Deposits, Detector, Error, Geometry, Hit, Pulse, Result, choices, invalid};
use layer_steps::LayerSteps;
use serde::{Deserialize, Serialize};
use settings::{ClassicalSettings, Distance, LayerSettings, seed_from_hits};
use showers::{Linking, MIN_STEP, Node, USUAL_LINK};
pub(crate) use text::usual_method;

use crate::{
    Cluster, CrystalShare,
    metrics::MIN_CLUSTER_ENERGY,
    neighbourhood::{Neighbourhood, layers},
    point_spacing::PointSpacing,
    signal::{Part, Signal},
    time_groups::time_window,
    wall::is_flat_wall,
};

pub const METHODS: [&ClassicalMethod; 4] = [&local_maxima::LOCAL_MAXIMA, &island::ISLAND, &radius::RADIUS, &clue::CLUE];

/// In time resolutions. Two pulses of one shower differ by more once in 2,500 times.
const USUAL_WINDOW: f64 = 5.0;
/// The median hit of a fine cloud of points says little, so a seed from the hits is also this share of the highest shower.
const MIN_SHOWER_SHARE: f32 = 0.005;

pub struct ClassicalMethod {
    pub name: &'static str,
    /// What tuning on `bgo` gives.
    bgo_settings: ClassicalSettings,
    /// The values of `radius` that tuning tries, in cells. A method without any has no such setting.
    radii: &'static [f32],
    /// The same for `density_radius`.
    density_radii: &'static [f32],
    /// Whether the clusters of several layers are linked into showers.
    links_layers: bool,
    /// Gives the parts of each cluster.
    find: fn(&Neighbourhood, &LayerSettings) -> Vec<Vec<Part>>,
}

/// A method with its settings.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "(String, ClassicalSettings)", into = "(String, ClassicalSettings)")]
pub struct ClassicalFinder {
    method: &'static ClassicalMethod,
    settings: ClassicalSettings,
}

impl ClassicalMethod {
    pub fn named(name: &str) -> Result<&'static Self> {
        let known = METHODS.into_iter().find(|method| method.name.eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| invalid!("unknown method {name:?}. {}", choices(name, METHODS.map(|method| method.name))))
    }

    /// The settings that tuning starts from, and the radii that it tries, in the form that a model file stores.
    pub(crate) fn tuning_inputs(&self) -> impl Serialize {
        (self.name, self.bgo_settings, self.radii, self.density_radii)
    }
}

impl ClassicalFinder {
    pub fn name(&self) -> &'static str {
        self.method.name
    }

    pub(crate) fn find(&self, geometry: &Geometry, deposits: &Deposits) -> Vec<Cluster> {
        let signals = match geometry.detector() {
            Some(detector) => self.in_detector(detector, &self.pulses(detector, deposits), self.window(geometry)),
            None => self.among_points(deposits.points()),
        };
        let has_z = !is_flat_wall(geometry);
        signals.into_iter().filter_map(|signal| self.cluster(signal, has_z, deposits)).collect()
    }

    /// The same clusters. They have crystals only in a detector of one layer.
    pub(crate) fn find_with_crystals(
        &self,
        geometry: &Geometry,
        deposits: &Deposits,
    ) -> Vec<(Cluster, Vec<CrystalShare>)> {
        let Some(detector) = geometry.detector().filter(|detector| detector.layers() == 1) else {
            return self.find(geometry, deposits).into_iter().map(|cluster| (cluster, Vec::new())).collect();
        };
        let section = &detector.sections()[0];
        let pulses = self.pulses(detector, deposits);
        let layer = Neighbourhood::of_layer(section, &pulses, self.window(geometry));
        let seed = self.cell_seed(pulses.iter().map(|pulse| pulse.energy));
        let of_part = |(signal, part): Part| {
            let energy = layer.energy(signal);
            CrystalShare { cell: layer.cell(signal), energy: energy / section.weight as f32, share: part / energy }
        };
        let with_crystals = |parts: Vec<Part>| {
            let cluster =
                self.cluster(layer.cluster(&parts, self.settings.log_weight), !is_flat_wall(geometry), deposits)?;
            Some((cluster, parts.into_iter().map(of_part).collect()))
        };
        (self.method.find)(&layer, &self.settings.in_layer(seed, layer.pitch))
            .into_iter()
            .filter_map(with_crystals)
            .collect()
    }

    /// `None` for one that a neighbour has left less than [`MIN_CLUSTER_ENERGY`], unless the seed asks for such soft ones.
    fn cluster(&self, Signal { position, energy, time }: Signal, has_z: bool, deposits: &Deposits) -> Option<Cluster> {
        let energy = energy * self.settings.scale;
        let is_too_soft =
            energy < MIN_CLUSTER_ENERGY && self.settings.seed.is_some_and(|seed| seed >= MIN_CLUSTER_ENERGY);
        (!is_too_soft).then(|| Cluster {
            z: has_z.then_some(position[2] as f32),
            time: deposits.pulses().map(|_| time),
            ..Cluster::new(position[0] as f32, position[1] as f32, energy)
        })
    }

    /// The same method with each of several seeds, from low to high, around the one that it has for this event.
    pub(crate) fn at_each_cut(self, geometry: &Geometry, deposits: &Deposits) -> impl Iterator<Item = Self> + use<> {
        let pulses = geometry.detector().map(|detector| self.pulses(detector, deposits)).unwrap_or_default();
        let usual = self.cell_seed(pulses.iter().map(|pulse| pulse.energy));
        let seeds = tuning::SEED_THRESHOLDS.map(|seed| Some(seed * usual / self.method.bgo_settings.seed?));
        seeds.into_iter().map(move |seed| Self { settings: ClassicalSettings { seed, ..self.settings }, ..self })
    }

    /// In ns.
    fn window(&self, geometry: &Geometry) -> f32 {
        let usual = geometry.detector().and_then(Detector::timing).map(|timing| time_window(timing, USUAL_WINDOW));
        self.settings.window.or(usual).unwrap_or(0.0)
    }

    /// The pulses that count, with their sections' weights. A cell without times has one, at time zero.
    fn pulses(&self, detector: &Detector, deposits: &Deposits) -> Vec<Pulse> {
        let timeless =
            || deposits.cells().iter().map(|cell| Pulse { index: cell.index, energy: cell.energy, time: 0.0 });
        let mut pulses = deposits.pulses().map_or_else(|| timeless().collect(), <[Pulse]>::to_vec);
        if detector.sections().iter().any(|section| section.weight != 1.0) {
            pulses.iter_mut().for_each(|pulse| pulse.energy *= detector.section_of(pulse.index).weight as f32);
        }
        pulses.retain(|pulse| pulse.energy >= self.settings.hit && pulse.energy > 0.0);
        pulses
    }

    fn in_detector(&self, detector: &Detector, pulses: &[Pulse], window: f32) -> Vec<Signal> {
        let energies = pulses.iter().map(|pulse| pulse.energy);
        let layers = layers(detector, pulses).map(|(section, pulses)| Neighbourhood::of_layer(section, pulses, window));
        if !self.method.links_layers || detector.layers() == 1 {
            let seed = self.cell_seed(energies);
            return layers.flat_map(|layer| self.in_layer(&layer, seed)).map(|(signal, _)| signal).collect();
        }
        let steps = LayerSteps::of(detector);
        let mut nodes = Vec::new();
        for layer in layers {
            // The seed is for whole showers, so no cell of a layer is an outlier.
            let clusters = self.in_layer(&layer, 0.0).into_iter();
            nodes.extend(clusters.map(|(signal, first)| steps.node(signal, layer.cell(first))));
        }
        self.showers(nodes, energies, window)
    }

    fn among_points(&self, hits: &[Hit]) -> Vec<Signal> {
        let hits: Vec<Hit> = hits.iter().copied().filter(|hit| hit.energy >= self.settings.hit).collect();
        let energies = hits.iter().map(|hit| hit.energy);
        let spacing = PointSpacing::of(&hits);
        let is_volume = matches!(spacing, PointSpacing::Volume(_));
        let pitch = self.settings.pitch.map_or(spacing.mm().max(if is_volume { MIN_STEP } else { 0.0 }), f64::from);
        if self.method.links_layers && is_volume {
            let node = |hit: &Hit| Node { signal: Signal::of_point(hit), place: hit.position(), step: pitch };
            return self.showers(hits.iter().map(node).collect(), energies, 0.0);
        }
        let found = self.in_layer(&Neighbourhood::of_points(&hits, pitch), self.cell_seed(energies));
        found.into_iter().map(|(signal, _)| signal).collect()
    }

    /// Each cluster, with the number of its first signal.
    fn in_layer(&self, layer: &Neighbourhood, seed: f32) -> Vec<(Signal, usize)> {
        let clusters = (self.method.find)(layer, &self.settings.in_layer(seed, layer.pitch));
        clusters.iter().map(|parts| (layer.cluster(parts, self.settings.log_weight), parts[0].0)).collect()
    }

    /// A seed that comes from the hits stays within their reach, so that every event has a cluster.
    fn cell_seed(&self, energies: impl Iterator<Item = f32> + Clone) -> f32 {
        self.settings.seed.unwrap_or_else(|| seed_from_hits(energies.clone()).min(energies.fold(0.0, f32::max)))
    }

    fn showers(&self, nodes: Vec<Node>, energies: impl Iterator<Item = f32> + Clone, window: f32) -> Vec<Signal> {
        let from_hits = || seed_from_hits(energies.clone()).min(energies.sum::<f32>() / 2.0);
        let ClassicalSettings { seed, link, .. } = self.settings;
        let linking = Linking { seed: seed.unwrap_or_else(from_hits), link: link.unwrap_or(USUAL_LINK), window };
        let mut showers = linking.showers(nodes);
        let highest = showers.iter().map(|shower| shower.energy).fold(0.0, f32::max);
        showers.retain(|shower| seed.is_some() || shower.energy >= MIN_SHOWER_SHARE * highest);
        showers
    }
}

impl TryFrom<(String, ClassicalSettings)> for ClassicalFinder {
    type Error = Error;
    fn try_from((name, settings): (String, ClassicalSettings)) -> Result<Self> {
        settings.check(&name)?;
        Ok(Self { method: ClassicalMethod::named(&name)?, settings })
    }
}

impl From<ClassicalFinder> for (String, ClassicalSettings) {
    fn from(ClassicalFinder { method, settings }: ClassicalFinder) -> Self {
        (method.name.to_owned(), settings)
    }
}
