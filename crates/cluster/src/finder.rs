//! Finds clusters, with a trained network or a classical method.

use std::sync::Arc;

use caloscope_core::{Deposits, Detector, Geometry};
use rayon::prelude::*;

use crate::{
    ClassicalFinder, Cluster, FaceMap,
    network_finder::{Image, NetworkFinder},
    wall::is_flat_wall,
};

pub const TIME: &str = "time";

pub struct Finder {
    geometry: Geometry,
    pub(crate) backend: FinderBackend,
}

/// What a finder makes of one event.
#[derive(Clone, Debug, PartialEq)]
pub struct EventClusters {
    /// The most energetic first.
    pub clusters: Vec<Cluster>,
    /// Whether the event is far beyond all that the finder has learned from. A classical method has learned nothing.
    pub out_of_range: Option<bool>,
}

#[derive(Clone)]
pub(crate) enum FinderBackend {
    Network(Arc<NetworkFinder>),
    Classical(ClassicalFinder),
}

impl Finder {
    pub(crate) fn new(geometry: Geometry, backend: FinderBackend) -> Self {
        Self { geometry, backend }
    }

    /// The same finder for a detector with the same cells, whose timing and weights it then uses.
    pub(crate) fn on(&self, geometry: &Geometry) -> Self {
        Self::new(geometry.clone(), self.backend.clone())
    }

    /// A classical method's settings, as [`ClassicalFinder::parse`] reads them.
    pub fn settings(&self) -> Option<String> {
        let FinderBackend::Classical(method) = &self.backend else { return None };
        Some(method.describe(&self.geometry))
    }

    /// Whether an event is far beyond all that it has learned from. A classical method has learned nothing.
    pub fn is_out_of_range(&self, deposits: &Deposits) -> Option<bool> {
        let FinderBackend::Network(network) = &self.backend else { return None };
        Some(self.images(deposits).iter().any(|image| network.range.is_exceeded_by(&image.cells)))
    }

    /// The names of the numbers that its clusters have, in their order. Clusters of hits without times lack the last, `time`.
    pub fn quantities(&self) -> Vec<&'static str> {
        let spatial = match &self.backend {
            FinderBackend::Network(network) => network.quantities(),
            FinderBackend::Classical(_) if is_flat_wall(&self.geometry) => &["x", "y", "energy"],
            FinderBackend::Classical(_) => &["x", "y", "z", "energy"],
        };
        spatial.iter().copied().chain(self.geometry.detector().and_then(Detector::timing).map(|_| TIME)).collect()
    }

    /// An event with far too much energy is never left without a cluster, since `out_of_range` is written in the rows
    /// of clusters.
    pub fn clusters(&self, events: &[&Deposits]) -> Vec<EventClusters> {
        let network = match &self.backend {
            FinderBackend::Network(network) => network,
            FinderBackend::Classical(method) => {
                let find = |deposits: &&Deposits| EventClusters::new(method.find(&self.geometry, deposits), None);
                return events.par_iter().map(find).collect();
            }
        };
        let images: Vec<_> = events.par_iter().map(|deposits| self.images(deposits)).collect();
        let found = network.map_images(&images, |image, output| {
            let clusters = network.decode(network.decoder, image, output);
            let clusters = if clusters.is_empty() { network.fallback_clusters(image) } else { clusters };
            (clusters, network.range.is_exceeded_by(&image.cells))
        });
        let join = |images: Vec<(Vec<Cluster>, bool)>| {
            let out_of_range = images.iter().any(|&(_, out_of_range)| out_of_range);
            EventClusters::new(images.into_iter().flat_map(|(clusters, _)| clusters).collect(), Some(out_of_range))
        };
        found.into_iter().map(join).collect()
    }

    /// For each event, its clusters at each of several cuts, from loose to tight.
    pub fn scan(&self, events: &[&Deposits]) -> Vec<Vec<Vec<Cluster>>> {
        let network = match &self.backend {
            FinderBackend::Network(network) => network,
            FinderBackend::Classical(method) => {
                let scan = |deposits: &&Deposits| {
                    let methods = method.at_each_cut(&self.geometry, deposits);
                    methods.map(|method| method.find(&self.geometry, deposits)).collect()
                };
                return events.par_iter().map(scan).collect();
            }
        };
        let images: Vec<_> = events.par_iter().map(|deposits| self.images(deposits)).collect();
        let decoders = network.decoder.at_each_cut();
        let found =
            network.map_images(&images, |image, output| decoders.map(|decoder| network.decode(decoder, image, output)));
        let at_cut = |event: usize, cut: usize| found[event].iter().flat_map(|cuts| &cuts[cut]).copied().collect();
        (0..events.len()).map(|event| (0..decoders.len()).map(|cut| at_cut(event, cut)).collect()).collect()
    }

    /// What a network makes its clusters from.
    pub fn raw_output(&self, deposits: &Deposits) -> Option<FaceMap> {
        let FinderBackend::Network(network) = &self.backend else { return None };
        network.raw_output(self.images(deposits))
    }

    fn images<'a>(&self, deposits: &'a Deposits) -> Vec<Image<'a>> {
        Image::all_of(deposits, self.geometry.detector())
    }
}

impl EventClusters {
    fn new(mut clusters: Vec<Cluster>, out_of_range: Option<bool>) -> Self {
        clusters.sort_by(|a, b| b.energy.total_cmp(&a.energy));
        Self { clusters, out_of_range }
    }
}
