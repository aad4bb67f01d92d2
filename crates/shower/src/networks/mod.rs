//! The networks, a file each. Each gives a few numbers for an event, such as one logit per class.

mod alexnet;
mod choice;
mod compact;
mod dgcnn;
mod dgres;
mod features;
mod gravnet;
mod lenet;
mod resnet;

use caloscope_core::{Context, Deposits, Geometry, Result, choices, invalid};
use caloscope_nn::{Builder, Feature, Graph, Init, Optimiser, Schedule, Training, Value};
use caloscope_task::{
    NetworkInput, Options,
    train::{Cost, NetworkSize},
};

pub use choice::NetworkChoice;
pub use compact::COMPACT;
pub use features::HitFeatures;

pub const ARCHITECTURES: &[Architecture] =
    &[lenet::LENET, alexnet::ALEXNET, resnet::RESNET, dgcnn::DGCNN, gravnet::GRAVNET, dgres::DGRES, COMPACT];

/// The search for neighbours grows with the square of the hits.
const MAX_HITS: usize = 4096;
const MAX_NEIGHBOURS: usize = 128;
/// Up to so many training events, a network trains for all its epochs.
const SMALL_SAMPLE: f64 = 4000.0;

#[derive(Clone, Copy)]
pub struct Architecture {
    pub name: &'static str,
    sees: View,
    pub init: Init,
    /// Its epochs are those for a small sample. [`epochs_for`] gives those for any.
    pub training: Training,
    /// How the identification paper trains it, if it is one of those.
    published: Option<Training>,
    pub cost: Cost,
    /// The choices that it offers, with their defaults.
    pub design: Design,
    network: for<'a> fn(&'a Builder, &Blueprint, EnergyScale) -> Value<'a>,
}

/// How a published network takes each hit's energy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum EnergyScale {
    Mev,
    /// ln(1 + E / MIP). A shower's core is a thousand times its track, and drowns it otherwise.
    Logarithmic,
}

/// What a network starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Image,
    Hits,
}

/// The choices within an architecture. Each kind of network has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    Fixed,
    Residual {
        /// Whether blocks add their input to their output.
        shortcuts: bool,
    },
    Graph {
        /// The most hits of an event that the network sees, which the paper calls q.
        hits: usize,
        /// The neighbours of each hit, which the paper calls k.
        neighbours: usize,
    },
    Sized(NetworkSize),
}

/// What a network is fitted to.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    pub geometry: &'a Geometry,
    /// How many numbers it gives for an event.
    pub outputs: usize,
    pub design: Design,
    /// The training events. They tell whether there are times, and on `points` the scale of positions and energies.
    pub showers: &'a [&'a Deposits],
}

impl Design {
    /// This design, with the changes that the options ask for.
    pub fn changed_by(self, options: &mut Options) -> Result<Self> {
        Ok(match self {
            Self::Fixed => Self::Fixed,
            Self::Residual { shortcuts } => {
                Self::Residual { shortcuts: options.take("shortcuts")?.unwrap_or(shortcuts) }
            }
            Self::Graph { hits, neighbours } => Self::Graph {
                hits: options.take_count("hits", hits, [1, MAX_HITS])?,
                neighbours: options.take_count("neighbours", neighbours, [1, MAX_NEIGHBOURS])?,
            },
            Self::Sized(size) => Self::Sized(size.changed_by(options)?),
        })
    }

    pub fn add_to(self, options: Options) -> Options {
        match self {
            Self::Fixed => options,
            Self::Residual { shortcuts } => options.with("shortcuts", shortcuts),
            Self::Graph { hits, neighbours } => options.with("hits", hits).with("neighbours", neighbours),
            Self::Sized(size) => size.add_to(options),
        }
    }

    /// The most hits that a graph network sees.
    pub fn hits(self) -> Option<usize> {
        if let Self::Graph { hits, .. } = self { Some(hits) } else { None }
    }

    fn neighbours(self) -> usize {
        if let Self::Graph { neighbours, .. } = self { neighbours } else { 1 }
    }
}

impl Architecture {
    pub fn named(name: &str) -> Result<&'static Self> {
        let known = ARCHITECTURES.iter().find(|known| known.name.eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            invalid!("unknown network {name:?}. {}", choices(name, ARCHITECTURES.iter().map(|known| known.name)))
        })
    }

    /// With the paper's training, and its energies in MeV.
    pub fn as_published(&self) -> Option<Self> {
        self.published.map(|training| Self { training, ..*self })
    }

    pub fn is_as_published(&self) -> bool {
        self.published == Some(self.training)
    }

    pub fn graph(&self, blueprint: &Blueprint) -> Result<Graph> {
        if self.sees == View::Image {
            NetworkInput::image_for(blueprint.geometry, self.name)?;
        }
        let net = Builder::new(NetworkInput::volume(blueprint.geometry));
        let scale = if self.is_as_published() { EnergyScale::Mev } else { EnergyScale::Logarithmic };
        let graph = net.finish((self.network)(&net, blueprint, scale)).map_err(|error| invalid!("{error}"));
        graph.at(format_args!("{} does not fit this detector", self.name))
    }
}

/// How the identification paper trains its networks.
const fn published(batch: usize, rate: f32, schedule: Schedule) -> Option<Training> {
    Some(Training { optimiser: Optimiser::Sgd, rate, schedule, batch, epochs: 200, seed: 1, precision: None })
}

/// How we do. It comes near a network's best in a few epochs.
const fn one_cycle(batch: usize, rate: f32, epochs: usize) -> Training {
    Training {
        optimiser: Optimiser::AdamW,
        rate,
        schedule: Schedule::OneCycle,
        batch,
        epochs,
        seed: 1,
        precision: None,
    }
}

/// A larger sample needs fewer passes: 16 times the events take half of those that a small one does.
pub fn epochs_for(events: usize, of_small_sample: usize) -> usize {
    let share = (SMALL_SAMPLE / events as f64).powf(0.25).min(1.0);
    (share * of_small_sample as f64).ceil() as usize
}

impl EnergyScale {
    fn apply<'a>(self, energies: Value<'a>, features: &HitFeatures) -> Value<'a> {
        match self {
            Self::Mev => energies,
            Self::Logarithmic => energies.times(1.0 / features.usual_energy()).log1p(),
        }
    }
}

/// An image network's input, with the layers as channels.
fn image<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> Value<'a> {
    scale.apply(net.image(), &HitFeatures::new(net, blueprint))
}

/// A graph network's input: x, y, z and the energy of at most q hits. In a detector, positions count cells and layers.
fn hits<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> Value<'a> {
    net.limit_points(blueprint.design.hits().unwrap_or(0));
    let [x, y, z] = [(Feature::Column, 0), (Feature::Row, 1), (Feature::Layer, 2)].map(|(feature, axis)| {
        let mut moments = caloscope_core::Moments::default();
        let all = blueprint.showers.iter().flat_map(|shower| shower.points());
        all.for_each(|hit| moments.add([hit.x, hit.y, hit.z][axis].into()));
        let mean = moments.mean() as f32;
        let sigma = moments.sigma().max(1e-3) as f32;
        if moments.count == 0 { net.points(feature) } else { net.points(feature).affine(1.0 / sigma, -mean / sigma) }
    });
    net.concat(&[x, y, z, scale.apply(net.points(Feature::Value), &HitFeatures::new(net, blueprint))])
}

#[cfg(test)]
mod tests {
    use caloscope_core::Detector;

    use super::*;

    fn parameters(architecture: &Architecture, detector: Detector) -> usize {
        let blueprint = Blueprint { geometry: &detector.into(), outputs: 2, design: architecture.design, showers: &[] };
        architecture.graph(&blueprint).unwrap().parameters()
    }

    #[test]
    fn sizes_are_the_published_ones() {
        let sizes: Vec<usize> =
            ARCHITECTURES.iter().map(|model| parameters(model, Detector::open("ahcal").unwrap())).collect();
        assert_eq!(
            [sizes[0], sizes[1], sizes[2], sizes[3], sizes[5]],
            [6_660_602, 57_011_842, 14_066_306, 1_799_938, 14_178_434]
        );
        assert_eq!((sizes[4] as f64 / 1e5).round(), 34.0);
    }

    #[test]
    fn every_network_fits_other_grids() {
        let ahcal = String::from(Detector::open("ahcal").unwrap()).replace("half_width", "# half_width");
        for [layers, rows, columns] in [[1, 1, 1], [3, 2, 5], [30, 9, 9], [12, 40, 33]] {
            let grid = format!("layers = {layers}\nrows = {rows}\ncolumns = {columns}");
            let detector = Detector::from_toml(&ahcal.replace("layers = 40\nrows = 18\ncolumns = 18", &grid)).unwrap();
            assert_eq!(detector.image(), Some([layers, rows, columns]));
            assert!(ARCHITECTURES.iter().all(|model| parameters(model, detector.clone()) > 10_000));
        }
    }
}
