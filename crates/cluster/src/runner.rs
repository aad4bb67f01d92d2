//! A finder as the rest of caloscope sees it: its model file, its columns, its display and its export.

use caloscope_core::{Deposits, Geometry, Grid, Hit, Result, refuse};
use caloscope_report::{OutputMap, Reconstruction};
use caloscope_task::{
    Runner,
    device::Device,
    display::counted,
    export::{CheckedOutput, Export, OnnxOutputs, export_network},
    model::{Depiction, ModelFile, ModelHeader},
    results::ResultTable,
    train::TrainingDetails,
};
use serde::{Deserialize, Serialize};

use crate::{
    ClassicalFinder, Cluster, EventClusters, Finder, OutputDecoder, TrainingRange, finder::FinderBackend,
    network_finder::NetworkFinder, wall::square_wall,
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
            (Some(OutputKind::Direct), _, Some(ClassicalBody::Classical(method))) => FinderBackend::Classical(method),
            _ => return Err(file.misfit()),
        };
        Ok(Self::new(header.detector.clone(), backend))
    }
}

impl Runner for Finder {
    fn columns(&self) -> Vec<String> {
        let flag = matches!(self.backend, FinderBackend::Network(_)).then_some(OUT_OF_RANGE);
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
        let clusters: Vec<Hit> =
            self.clusters(&[deposits]).into_iter().flat_map(|found| found.clusters).map(mark).collect();
        let words = format!("finds {}", counted(clusters.iter().map(|cluster| cluster.energy), "cluster"));
        let map = self.raw_output(deposits).map(|map| OutputMap {
            values: map.values,
            columns: map.columns,
            quantity: map.quantity,
        });
        Depiction { words: Some(words), reconstruction: Some(Reconstruction { map, clusters }) }
    }

    fn export(&self, file: &ModelFile) -> Result<Export> {
        let FinderBackend::Network(network) = &self.backend else {
            refuse!("{} is a classical method, with no network to export", file.header.name);
        };
        let quantities = network.quantities();
        export_network(file, |prepared, output| {
            network.write_outputs(prepared.input, output);
            OnnxOutputs {
                words: format!(
                    "clusters [event, cluster, quantity], of {}: the most energetic first, and then zeros; counts [event]; \
                     out_of_range [event]. It knows no times: give each group of pulses that belong together as an event.",
                    quantities.join(", ")
                ),
                names: ("quantities", quantities.iter().map(|&name| name.to_owned()).collect()),
                checked: CheckedOutput { name: "clusters", columns: quantities.len(), has_rows: true },
            }
        })
    }
}
