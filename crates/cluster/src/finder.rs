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

use crate::{Classical, Cluster, Map, OutputDecoder, TrainingRange, crystals::Crystals};

/// An autoencoder's output is sixteen times its input, so only so many are held.
const EVENTS_AT_ONCE: usize = 128;
const LUMP_LOG_WEIGHT: f32 = 3.0;

pub struct Finder {
    grid: Grid,
    kind: Kind,
    range: Option<TrainingRange>,
}

enum Kind {
    Network(OutputDecoder, Box<dyn Predictor>),
    Classical(Classical),
}

impl Finder {
    pub fn new(grid: Grid, decoder: OutputDecoder, predictor: Box<dyn Predictor>) -> Self {
        Self { grid, kind: Kind::Network(decoder, predictor), range: None }
    }

    pub fn classical(grid: Grid, method: Classical) -> Self {
        Self { grid, kind: Kind::Classical(method), range: None }
    }

    pub fn with_training_range(self, range: TrainingRange) -> Self {
        Self { range: Some(range), ..self }
    }

    /// A classical method's settings, as [`Classical::parse`] reads them.
    pub fn settings(&self) -> Option<String> {
        let Kind::Classical(method) = &self.kind else { return None };
        Some(method.describe(self.grid))
    }

    /// Whether an event is far beyond all that it has learned from. A classical method has learned nothing.
    pub fn is_out_of_range(&self, cells: &[Cell]) -> Option<bool> {
        self.range.map(|range| range.is_exceeded_by(cells))
    }

    /// For an event with far too much energy: all of it as one cluster, with a score of zero and errors as large as can be.
    pub fn lump(&self, cells: &[Cell]) -> Option<Cluster> {
        self.range.filter(|range| range.exceeds_energy(cells))?;
        let crystals = Crystals::new(self.grid, cells.iter().copied());
        let parts: Vec<_> = cells.iter().map(|cell| (cell.index as usize, cell.energy)).collect();
        let lump = crystals.cluster(&parts, LUMP_LOG_WEIGHT);
        let [width, height] = self.grid.half_size().map(|half| half as f32);
        let has = |name| self.quantities().contains(&name);
        let errors = has("x_error").then_some([width, height, lump.energy]);
        Some(Cluster { score: has("score").then_some(0.0), errors, ..lump })
    }

    /// The names of the numbers that its clusters have, in their order.
    pub fn quantities(&self) -> &'static [&'static str] {
        let all = &["x", "y", "energy", "score", "x_error", "y_error", "energy_error"];
        match self.kind {
            Kind::Classical(_) => &all[..3],
            Kind::Network(OutputDecoder::Energies(_), _) => &all[..4],
            Kind::Network(OutputDecoder::Slots(_), _) => all,
        }
    }

    /// Each event's clusters, the most energetic first.
    pub fn find(&self, events: &[&[Cell]]) -> Vec<Vec<Cluster>> {
        self.for_each(events, |cells, output| {
            let mut clusters = match &self.kind {
                Kind::Network(decoder, _) => decoder.as_decode().clusters(self.grid, cells, output),
                Kind::Classical(method) => method.find(self.grid, cells),
            };
            clusters.sort_by(|a, b| b.energy.total_cmp(&a.energy));
            clusters
        })
    }

    /// For each event, its clusters at each of several cuts, from loose to tight.
    pub fn scan(&self, events: &[&[Cell]]) -> Vec<Vec<Vec<Cluster>>> {
        self.for_each(events, |cells, output| match &self.kind {
            Kind::Network(decoder, _) => decoder
                .at_each_cut()
                .iter()
                .map(|decoder| decoder.as_decode().clusters(self.grid, cells, output))
                .collect(),
            Kind::Classical(method) => method.at_each_cut().map(|method| method.find(self.grid, cells)).collect(),
        })
    }

    /// What it makes clusters from: a network's answer, or the crystals themselves.
    pub fn raw_output(&self, cells: &[Cell]) -> Map {
        match &self.kind {
            Kind::Network(decoder, predictor) => {
                decoder.as_decode().picture(self.grid, &predictor.predict(&self.batch(&[cells])))
            }
            Kind::Classical(_) => {
                let Crystals { bins, energies } = Crystals::new(self.grid, cells.iter().copied());
                bins.map(energies, "Energy [MeV]")
            }
        }
    }

    /// Ends an export with the outputs `clusters`, `counts` and `out_of_range`. `output` is its network's.
    pub fn write_outputs<'a>(&self, input: Input<'a>, output: Wire<'a>) {
        let (Kind::Network(decoder, _), Input::Image(image), Some(range)) = (&self.kind, input, self.range) else {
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

    /// `read` takes an event's cells and the network's output. An empty event is not read.
    fn for_each<T: Default + Send>(&self, events: &[&[Cell]], read: impl Fn(&[Cell], &[f32]) -> T + Sync) -> Vec<T> {
        let mut found = Vec::with_capacity(events.len());
        for events in events.chunks(EVENTS_AT_ONCE) {
            let outputs = match &self.kind {
                Kind::Network(_, predictor) => predictor.predict(&self.batch(events)),
                Kind::Classical(_) => Vec::new(),
            };
            let len = outputs.len() / events.len();
            found.par_extend(events.par_iter().enumerate().map(|(event, cells)| {
                if cells.is_empty() { T::default() } else { read(cells, &outputs[event * len..][..len]) }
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
