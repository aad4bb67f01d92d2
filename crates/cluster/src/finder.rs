//! Finds clusters, with a trained network or a classical method.

use caloscope_core::{Cell, Grid};
use caloscope_nn::{
    Batch, Predictor,
    onnx::{
        Input,
        Length::{Fixed, Free},
        Type, Wire,
    },
};
use rayon::prelude::*;

use crate::{ClassicalFinder, Cluster, FaceMap, OutputDecoder, TrainingRange, crystals::Crystals};

/// An autoencoder's output is sixteen times its input, so only so many are held.
const EVENTS_AT_ONCE: usize = 128;
/// The quantities that a cluster can have. Each finder gives the first few.
pub const QUANTITIES: [&str; 7] = ["x", "y", "energy", "score", "x_error", "y_error", "energy_error"];
const FALLBACK_LOG_WEIGHT: f32 = 3.0;

pub struct Finder {
    grid: Grid,
    backend: FinderBackend,
    range: Option<TrainingRange>,
}

/// What a finder makes of one event.
#[derive(Clone, Debug, PartialEq)]
pub struct EventClusters {
    /// The most energetic first.
    pub clusters: Vec<Cluster>,
    /// Whether the event is far beyond all that the finder has learned from. A classical method has learned nothing.
    pub out_of_range: Option<bool>,
}

enum FinderBackend {
    Network(OutputDecoder, Box<dyn Predictor>),
    Classical(ClassicalFinder),
}

impl Finder {
    pub fn new(grid: Grid, decoder: OutputDecoder, predictor: Box<dyn Predictor>) -> Self {
        Self { grid, backend: FinderBackend::Network(decoder, predictor), range: None }
    }

    pub fn classical(grid: Grid, method: ClassicalFinder) -> Self {
        Self { grid, backend: FinderBackend::Classical(method), range: None }
    }

    pub fn with_training_range(self, range: TrainingRange) -> Self {
        Self { range: Some(range), ..self }
    }

    /// A classical method's settings, as [`ClassicalFinder::parse`] reads them.
    pub fn settings(&self) -> Option<String> {
        let FinderBackend::Classical(method) = &self.backend else { return None };
        Some(method.describe(self.grid))
    }

    /// Whether an event is far beyond all that it has learned from. A classical method has learned nothing.
    pub fn is_out_of_range(&self, cells: &[Cell]) -> Option<bool> {
        self.range.map(|range| range.is_exceeded_by(cells))
    }

    /// Gives an event with far too much energy one cluster of all its cells, with a score of zero and the largest errors.
    fn fallback_cluster(&self, cells: &[Cell]) -> Option<Cluster> {
        self.range.filter(|range| range.exceeds_energy(cells))?;
        let crystals = Crystals::new(self.grid, cells.iter().copied());
        let parts: Vec<_> = cells.iter().map(|cell| (cell.index as usize, cell.energy)).collect();
        let cluster = crystals.cluster(&parts, FALLBACK_LOG_WEIGHT);
        let [width, height] = self.grid.half_size().map(|half| half as f32);
        let has = |name| self.quantities().contains(&name);
        let errors = has("x_error").then_some([width, height, cluster.energy]);
        Some(Cluster { score: has("score").then_some(0.0), errors, ..cluster })
    }

    /// The names of the numbers that its clusters have, in their order.
    pub fn quantities(&self) -> &'static [&'static str] {
        match self.backend {
            FinderBackend::Classical(_) => &QUANTITIES[..3],
            FinderBackend::Network(OutputDecoder::Energies(_), _) => &QUANTITIES[..4],
            FinderBackend::Network(OutputDecoder::Slots(_), _) => &QUANTITIES,
        }
    }

    /// An event with far too much energy is never left without a cluster, since `out_of_range` is written in the rows
    /// of clusters.
    pub fn clusters(&self, events: &[&[Cell]]) -> Vec<EventClusters> {
        let flagged = |(mut clusters, cells): (Vec<Cluster>, &&[Cell])| {
            if clusters.is_empty() {
                clusters.extend(self.fallback_cluster(cells));
            }
            EventClusters { clusters, out_of_range: self.is_out_of_range(cells) }
        };
        self.find(events).into_iter().zip(events).map(flagged).collect()
    }

    /// Each event's clusters, the most energetic first.
    pub(crate) fn find(&self, events: &[&[Cell]]) -> Vec<Vec<Cluster>> {
        self.map_events(events, |cells, output| {
            let mut clusters = match &self.backend {
                FinderBackend::Network(decoder, _) => decoder.as_decode().clusters(self.grid, cells, output),
                FinderBackend::Classical(method) => method.find(self.grid, cells),
            };
            clusters.sort_by(|a, b| b.energy.total_cmp(&a.energy));
            clusters
        })
    }

    /// For each event, its clusters at each of several cuts, from loose to tight.
    pub fn scan(&self, events: &[&[Cell]]) -> Vec<Vec<Vec<Cluster>>> {
        self.map_events(events, |cells, output| match &self.backend {
            FinderBackend::Network(decoder, _) => decoder
                .at_each_cut()
                .iter()
                .map(|decoder| decoder.as_decode().clusters(self.grid, cells, output))
                .collect(),
            FinderBackend::Classical(method) => {
                method.at_each_cut().map(|method| method.find(self.grid, cells)).collect()
            }
        })
    }

    /// What it makes clusters from: a network's answer, or the crystals themselves.
    pub fn raw_output(&self, cells: &[Cell]) -> FaceMap {
        match &self.backend {
            FinderBackend::Network(decoder, predictor) => {
                decoder.as_decode().output_map(self.grid, &predictor.predict(&self.batch(&[cells])))
            }
            FinderBackend::Classical(_) => {
                let Crystals { bins, energies } = Crystals::new(self.grid, cells.iter().copied());
                bins.map(energies, "Energy [MeV]")
            }
        }
    }

    /// Ends an export with the outputs `clusters`, `counts` and `out_of_range`. `output` is its network's.
    pub fn write_outputs<'a>(&self, input: Input<'a>, output: Wire<'a>) {
        let (FinderBackend::Network(decoder, _), Input::Image(image), Some(range)) = (&self.backend, input, self.range)
        else {
            return;
        };
        let onnx = image.onnx;
        let crystals = image.reshape(&[0, self.grid.cell_count() as i64]);
        let quantities = decoder.as_decode().onnx(self.grid, image, output);
        let energies = crystals.largest(1).above(0.0).widen(1).choose(quantities[2], 0.0);
        let counts = energies.above(0.0).count(1);
        let order = energies.apply("Neg").smallest(counts.largest(0).at_least(1));
        let table = onnx.concat(&quantities.iter().map(|numbers| numbers.take(order).widen(2)).collect::<Vec<_>>(), 2);
        let clusters = energies.take(order).above(0.0).widen(2).choose(table, 0.0);
        onnx.output("clusters", clusters, Type::Float, &[Free("event"), Free("cluster"), Fixed(quantities.len())]);
        onnx.output("counts", counts, Type::Integer, &[Free("event")]);
        onnx.output("out_of_range", range.onnx(crystals), Type::Boolean, &[Free("event")]);
    }

    /// `decode` takes an event's cells and the network's output. It is not called for an empty event.
    fn map_events<T: Default + Send>(
        &self,
        events: &[&[Cell]],
        decode: impl Fn(&[Cell], &[f32]) -> T + Sync,
    ) -> Vec<T> {
        let mut found = Vec::with_capacity(events.len());
        for events in events.chunks(EVENTS_AT_ONCE) {
            let outputs = match &self.backend {
                FinderBackend::Network(_, predictor) => predictor.predict(&self.batch(events)),
                FinderBackend::Classical(_) => Vec::new(),
            };
            let len = outputs.len() / events.len();
            found.par_extend(events.par_iter().enumerate().map(|(event, cells)| {
                if cells.is_empty() { T::default() } else { decode(cells, &outputs[event * len..][..len]) }
            }));
        }
        found
    }

    fn batch(&self, events: &[&[Cell]]) -> Batch {
        let mut batch = Batch::default();
        events.iter().for_each(|cells| batch.push(self.grid.points(cells)));
        batch
    }
}
