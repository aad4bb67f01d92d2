//! Finds clusters, with a trained network or a classical method.

use std::sync::Arc;

use caloscope_core::{Deposits, Detector, Geometry};
use caloscope_sim::StatedReadout;
use rayon::prelude::*;

use crate::{
    ClassicalFinder, Cluster, CrystalShare, FaceMap,
    decoding::SCORE_CUTS,
    network_finder::{Image, NetworkFinder, QUANTITIES},
    seeded::SeedFinder,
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
    Seeded(Arc<SeedFinder>),
    Network(Arc<NetworkFinder>),
    Classical(ClassicalFinder),
}

impl Finder {
    pub(crate) fn new(geometry: Geometry, backend: FinderBackend) -> Self {
        Self { geometry, backend }
    }

    /// The same finder for a detector with the same cells, whose timing, threshold, dead cells and weights it then uses.
    pub(crate) fn on(&self, geometry: &Geometry) -> Self {
        Self::new(geometry.clone(), self.backend.clone())
    }

    /// A classical method's settings, as [`ClassicalFinder::parse`] reads them.
    pub fn settings(&self) -> Option<String> {
        let FinderBackend::Classical(method) = &self.backend else { return None };
        Some(method.describe(&self.geometry))
    }

    /// The names of the numbers that its clusters have, in their order. Clusters of hits without times lack the last, `time`.
    pub fn quantities(&self) -> Vec<&'static str> {
        let spatial = match &self.backend {
            FinderBackend::Seeded(_) => &QUANTITIES,
            FinderBackend::Network(network) => network.quantities(),
            FinderBackend::Classical(_) if is_flat_wall(&self.geometry) => &["x", "y", "energy"],
            FinderBackend::Classical(_) => &["x", "y", "z", "energy"],
        };
        spatial.iter().copied().chain(self.geometry.detector().and_then(Detector::timing).map(|_| TIME)).collect()
    }

    /// A network leaves no event with far too much energy without a cluster, since `out_of_range` is written in the rows
    /// of clusters.
    pub fn clusters(&self, events: &[&Deposits]) -> Vec<EventClusters> {
        let network = match &self.backend {
            FinderBackend::Seeded(finder) => {
                return finder.map_events(&self.readout(), events, |outputs| {
                    let clusters = outputs.clusters(finder.cut(outputs));
                    let out_of_range = finder.is_out_of_range(outputs, clusters.len());
                    EventClusters::new(clusters, Some(out_of_range))
                });
            }
            FinderBackend::Network(network) => network,
            FinderBackend::Classical(method) => {
                let find = |deposits: &&Deposits| EventClusters::new(method.find(&self.geometry, deposits), None);
                return events.par_iter().map(find).collect();
            }
        };
        let images: Vec<_> = events.par_iter().map(|deposits| self.images(deposits)).collect();
        let found = network.map_images(&images, |image, output| {
            (network.clusters(image, output), network.range.is_exceeded_by(&image.cells))
        });
        let join = |images: Vec<(Vec<Cluster>, bool)>| {
            let out_of_range = images.iter().any(|&(_, out_of_range)| out_of_range);
            EventClusters::new(images.into_iter().flat_map(|(clusters, _)| clusters).collect(), Some(out_of_range))
        };
        found.into_iter().map(join).collect()
    }

    /// The same clusters, and for each of them its crystals. Only a detector of one layer has those.
    pub fn clusters_with_crystals(&self, events: &[&Deposits]) -> Vec<(EventClusters, Vec<Vec<CrystalShare>>)> {
        let sorted = |mut found: Vec<(Cluster, Vec<CrystalShare>)>, out_of_range| {
            found.sort_by(|a, b| b.0.energy.total_cmp(&a.0.energy));
            let (clusters, crystals) = found.into_iter().unzip();
            (EventClusters { clusters, out_of_range }, crystals)
        };
        match &self.backend {
            FinderBackend::Seeded(finder) => finder.map_events(&self.readout(), events, |outputs| {
                let found = outputs.clusters_with_crystals(finder.cut(outputs));
                let out_of_range = finder.is_out_of_range(outputs, found.len());
                sorted(found, Some(out_of_range))
            }),
            FinderBackend::Network(network) => {
                let images: Vec<_> = events.par_iter().map(|deposits| self.images(deposits)).collect();
                let found = network.map_images(&images, |image, output| {
                    image.with_crystals(network.grid, network.clusters(image, output))
                });
                let join = |(found, images): (Vec<Vec<_>>, &Vec<Image>)| {
                    sorted(found.concat(), Some(images.iter().any(|image| network.range.is_exceeded_by(&image.cells))))
                };
                found.into_iter().zip(&images).map(join).collect()
            }
            FinderBackend::Classical(method) => events
                .par_iter()
                .map(|deposits| sorted(method.find_with_crystals(&self.geometry, deposits), None))
                .collect(),
        }
    }

    /// For each event, its clusters at each of several cuts, from loose to tight.
    pub fn scan(&self, events: &[&Deposits]) -> Vec<Vec<Vec<Cluster>>> {
        let network = match &self.backend {
            FinderBackend::Seeded(finder) => {
                return finder
                    .map_events(&self.readout(), events, |outputs| SCORE_CUTS.map(|cut| outputs.clusters(cut)).into());
            }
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
        match &self.backend {
            FinderBackend::Seeded(finder) => {
                finder.map_events(&self.readout(), &[deposits], |outputs| outputs.probabilities()).pop()
            }
            FinderBackend::Network(network) => network.raw_output(self.images(deposits)),
            FinderBackend::Classical(_) => None,
        }
    }

    /// Whether noise that passes the threshold stays out of its clusters' energies.
    pub(crate) fn allows_for_noise(&self) -> bool {
        matches!(self.backend, FinderBackend::Seeded(_))
    }

    pub(crate) fn readout(&self) -> StatedReadout {
        self.geometry.detector().map(StatedReadout::of).unwrap_or_default()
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
