//! A finder as the rest of caloscope sees it: its model file, its columns, its display and its export.

use caloscope_core::{Deposits, Geometry, Grid, Hit, Result};
use caloscope_report::{CellPart, OutputMap, Reconstruction};
use caloscope_task::{
    Runner,
    device::Device,
    display::counted,
    export::Export,
    model::{Depiction, ModelFile, ModelHeader},
    results::ResultTable,
    train::TrainingDetails,
};
use serde::{Deserialize, Serialize};

use crate::{
    ClassicalFinder, Cluster, CrystalShare, EventClusters, Finder, OutputDecoder, TrainingRange,
    finder::FinderBackend,
    network_finder::NetworkFinder,
    seeded::{self, SeedCoding, SeedFinder, Wall},
    wall::square_wall,
};

/// A key of a model file's header.
pub const OUTPUT: &str = "output";
pub const OUT_OF_RANGE: &str = "out_of_range";

/// As a model file stores it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    Clusters {
        #[serde(rename = "coding")]
        decoder: OutputDecoder,
        range: TrainingRange,
    },
    /// From a network that runs on seeds.
    Seeds(SeedCoding),
    /// A classical method gives clusters by itself.
    Direct,
}

/// The body of a model file without a network.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClassicalBody {
    Classical(ClassicalFinder),
}

impl OutputKind {
    pub fn of(header: &ModelHeader) -> Option<Self> {
        header.task_key(OUTPUT)
    }
}

impl ClassicalFinder {
    pub(crate) fn model_file(self, detector: Geometry) -> Result<ModelFile> {
        let mut file = ModelFile::without_network(self.name(), detector, &ClassicalBody::Classical(self))?;
        file.header.set_task_key(OUTPUT, &OutputKind::Direct)?;
        Ok(file)
    }
}

impl Finder {
    pub(crate) fn open(file: &ModelFile, device: &Device) -> Result<Self> {
        let header = &file.header;
        let backend = match (OutputKind::of(header), header.graph(), header.other_body()) {
            (Some(OutputKind::Clusters { decoder, range }), Some(graph), _) => {
                let fits = |grid: &Grid| graph.volume() == grid.volume() && graph.output() == decoder.shape(*grid);
                let grid =
                    square_wall(&header.detector, &header.name).ok().filter(fits).ok_or_else(|| file.misfit())?;
                let predictor = device.predictor(graph, &file.weights);
                FinderBackend::Network(NetworkFinder { grid, decoder, predictor, range }.into())
            }
            (Some(OutputKind::Seeds(coding)), Some(graph), _) => {
                let fits = graph.volume() == seeded::VOLUME && graph.output() == [1, 1, seeded::OUTPUTS];
                let wall =
                    Wall::of(&header.detector, &header.name).ok().filter(|_| fits).ok_or_else(|| file.misfit())?;
                FinderBackend::Seeded(
                    SeedFinder { wall, coding, predictor: device.predictor(graph, &file.weights) }.into(),
                )
            }
            (Some(OutputKind::Direct), _, Some(ClassicalBody::Classical(method))) => FinderBackend::Classical(method),
            _ => return Err(file.misfit()),
        };
        Ok(Self::new(header.detector.clone(), backend))
    }
}

impl Runner for Finder {
    fn columns(&self) -> Vec<String> {
        let flag = (!matches!(self.backend, FinderBackend::Classical(_))).then_some(OUT_OF_RANGE);
        self.quantities().into_iter().chain(flag).map(str::to_owned).collect()
    }

    /// Where the detector has timing and an event has no times, its clusters' times are not a number.
    fn results(&self, events: &[&Deposits]) -> ResultTable {
        let mut table = ResultTable::new(self.columns());
        let quantities = self.quantities().len();
        for EventClusters { clusters, out_of_range } in self.clusters(events) {
            let row = |cluster: Cluster| {
                cluster.numbers().chain([f32::NAN]).take(quantities).chain(out_of_range.map(f32::from))
            };
            table.push_event(clusters.into_iter().flat_map(row));
        }
        table
    }

    fn for_detector(&self, geometry: &Geometry) -> Option<Box<dyn Runner>> {
        Some(Box::new(self.on(geometry)))
    }

    fn details(&self) -> TrainingDetails {
        TrainingDetails { importance: None, settings: self.settings() }
    }

    fn depict(&self, deposits: &Deposits) -> Depiction {
        let mark = |Cluster { x, y, z, energy, time, .. }| Hit { time, ..Hit::new(x, y, z.unwrap_or(0.0), energy) };
        let Some((found, crystals)) = self.clusters_with_crystals(&[deposits]).pop() else {
            return Depiction::default();
        };
        let clusters: Vec<Hit> = found.clusters.into_iter().map(mark).collect();
        let of_cluster = |(cluster, own): (usize, Vec<CrystalShare>)| {
            own.into_iter().map(move |CrystalShare { cell, energy, share }| CellPart {
                cell,
                cluster,
                energy: share * energy,
            })
        };
        let parts = crystals.into_iter().enumerate().flat_map(of_cluster).collect();
        let words = format!("finds {}", counted(clusters.iter().map(|cluster| cluster.energy), "cluster"));
        let map = self.raw_output(deposits).map(|map| OutputMap {
            values: map.values,
            columns: map.columns,
            quantity: map.quantity,
        });
        Depiction { words: Some(words), reconstruction: Some(Reconstruction { map, clusters, parts }) }
    }

    fn prepares_own_input(&self) -> bool {
        matches!(self.backend, FinderBackend::Seeded(_))
    }

    fn export(&self, file: &ModelFile) -> Result<Export> {
        crate::export::export(self, file)
    }
}
