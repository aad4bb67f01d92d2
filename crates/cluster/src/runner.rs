//! A finder as the rest of caloscope sees it: its model file, its columns, its display and its export.

use caloscope_core::{Deposits, Geometry, Photon, Result};
use caloscope_report::Reconstruction;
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

use crate::{ClassicalFinder, Cluster, EventClusters, Finder, OutputDecoder, TrainingRange};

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
        let grid = header.detector.grid().filter(|grid| grid.layers == 1).ok_or_else(|| file.misfit())?;
        match (OutputKind::of(header), header.graph(), header.other_body()) {
            (Some(OutputKind::Clusters { decoder, range }), Some(graph), _)
                if graph.volume() == grid.volume() && graph.output() == decoder.shape(grid) =>
            {
                Ok(Self::new(grid, decoder, device.predictor(graph, &file.weights)).with_training_range(range))
            }
            (Some(OutputKind::Direct), _, Some(ClassicalBody::Classical(method))) => Ok(Self::classical(grid, method)),
            _ => Err(file.misfit()),
        }
    }
}

impl Runner for Finder {
    fn columns(&self) -> Vec<String> {
        let flag = self.is_out_of_range(&[]).map(|_| OUT_OF_RANGE);
        self.quantities().iter().copied().chain(flag).map(str::to_owned).collect()
    }

    fn results(&self, events: &[&Deposits]) -> ResultTable {
        let mut table = ResultTable::new(self.columns());
        let cells: Vec<_> = events.iter().map(|deposits| deposits.cells()).collect();
        for EventClusters { clusters, out_of_range } in self.clusters(&cells) {
            table.push_event(
                clusters.into_iter().flat_map(|cluster| cluster.numbers().chain(out_of_range.map(f32::from))),
            );
        }
        table
    }

    fn details(&self) -> TrainingDetails {
        TrainingDetails { importance: None, settings: self.settings() }
    }

    fn depict(&self, deposits: &Deposits) -> Depiction {
        let map = self.raw_output(deposits.cells());
        let found = self.find(&[deposits.cells()]).concat();
        let clusters: Vec<_> =
            found.into_iter().map(|Cluster { x, y, energy, .. }| Photon::new(x, y, energy)).collect();
        let words = format!("finds {}", counted(&clusters, "cluster"));
        let reconstruction =
            Reconstruction { map: map.values, columns: map.columns, quantity: map.quantity.to_owned(), clusters };
        Depiction { words: Some(words), reconstruction: Some(reconstruction) }
    }

    fn export(&self, file: &ModelFile) -> Result<Export> {
        let quantities = self.quantities();
        export_network(file, |prepared, output| {
            self.write_outputs(prepared.input, output);
            OnnxOutputs {
                words: format!(
                    "clusters [event, cluster, quantity], of {}: the most energetic first, and then zeros; counts [event]; \
                     out_of_range [event].",
                    quantities.join(", ")
                ),
                names: ("quantities", quantities.iter().map(|&name| name.to_owned()).collect()),
                checked: CheckedOutput { name: "clusters", columns: quantities.len(), has_rows: true },
            }
        })
    }
}
