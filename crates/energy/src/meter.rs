//! A trained model that gives each event's energy.

use caloscope_core::{Deposits, Result};
use caloscope_nn::{
    Predictor,
    onnx::{
        Length::{Fixed, Free},
        Onnx, Type, Wire,
    },
};
use caloscope_report::Report;
use caloscope_shower::{NetworkInput, TOTAL_ENERGY, Trees, VariableSet};
use caloscope_task::{
    Runner,
    device::Device,
    export::{CheckedOutput, Export, OnnxOutputs, export_network},
    model::{Depiction, ModelFile},
    results::ResultTable,
    train::TrainingDetails,
};
use serde::{Deserialize, Serialize};

use crate::{
    Measurement,
    calibration::{Calibration, RawAnswer},
    graphs::{LOG_WIDTHS, OUTPUTS},
};

pub const COLUMNS: [&str; 3] = ["energy", "energy_error", "out_of_range"];
/// The key of a model file's header.
pub const CALIBRATION: &str = "energy_calibration";
const OUTPUT_IN_WORDS: &str =
    "measured [event, 3]: the energy and its error in MeV, and 1 where the event is out of range";

pub struct Meter {
    estimator: Estimator,
    calibration: Calibration,
}

/// A model before its calibration.
pub enum Estimator {
    /// A network or a weighted sum, with the [`OUTPUTS`] of all graphs here.
    Graph {
        input: NetworkInput,
        predictor: Box<dyn Predictor>,
    },
    Trees {
        variables: VariableSet,
        body: Box<TreeBody>,
    },
}

/// The body of a model file with trees. They give ln(E / the event's sum), less `log_scale`.
#[derive(Serialize, Deserialize)]
pub struct TreeBody {
    pub energy_trees: Trees,
    pub log_scale: f32,
}

impl TreeBody {
    /// Where the event's sum and its number of hits are among the variables.
    fn sum_and_hits(&self) -> Option<[usize; 2]> {
        let place = |name| self.energy_trees.variables().iter().position(|variable| variable.name == name);
        Some([place(TOTAL_ENERGY.name)?, place("hits")?])
    }
}

impl Estimator {
    pub fn open(file: &ModelFile, device: &Device) -> Result<Self> {
        let header = &file.header;
        match (header.graph(), header.other_body::<TreeBody>()) {
            (Some(graph), _) if graph.output() == [1, 1, OUTPUTS] => {
                let input = NetworkInput::new(&header.detector, graph).map_err(|_| file.misfit())?;
                Ok(Self::Graph { input, predictor: device.predictor(graph, &file.weights) })
            }
            (_, Some(body)) if body.energy_trees.outputs() == 1 && body.sum_and_hits().is_some() => Ok(Self::Trees {
                variables: VariableSet::new(&header.detector, body.energy_trees.variables()),
                body: body.into(),
            }),
            _ => Err(file.misfit()),
        }
    }

    /// The events must have hits.
    pub fn answers(&self, events: &[&Deposits]) -> Vec<RawAnswer> {
        match self {
            Self::Graph { input, predictor } => {
                let answer = |&[log_energy, log_width, hit_energy]: &[f32; OUTPUTS]| RawAnswer {
                    log_energy,
                    width: log_width.clamp(LOG_WIDTHS[0], LOG_WIDTHS[1]).exp(),
                    hit_energy,
                };
                predictor.predict(&input.batch(events.iter().copied())).as_chunks().0.iter().map(answer).collect()
            }
            Self::Trees { variables, body } => {
                let [sum, hits] = body.sum_and_hits().unwrap_or_default();
                let values = variables.matrix(events);
                let answer = |(values, margin): (&[f32], f32)| RawAnswer {
                    log_energy: values[sum].ln() + body.log_scale + margin,
                    width: 1.0,
                    hit_energy: values[sum] / values[hits],
                };
                values.chunks(variables.variables().len()).zip(body.energy_trees.margins(&values)).map(answer).collect()
            }
        }
    }
}

impl Meter {
    pub(crate) fn open(file: &ModelFile, device: &Device) -> Result<Self> {
        let calibration =
            file.header.task_key(CALIBRATION).filter(Calibration::is_sound).ok_or_else(|| file.misfit())?;
        Ok(Self { estimator: Estimator::open(file, device)?, calibration })
    }

    /// The energies in MeV that it holds for. An event that it measures beyond them is flagged.
    pub fn energy_range(&self) -> [f32; 2] {
        self.calibration.energy_range
    }

    pub fn measurements(&self, events: &[&Deposits]) -> Vec<Measurement> {
        let with_hits: Vec<&Deposits> = events.iter().copied().filter(|deposits| !deposits.is_empty()).collect();
        let mut found = self.estimator.answers(&with_hits).into_iter().map(|raw| self.calibration.apply(raw));
        let of_event = |deposits: &&Deposits| if deposits.is_empty() { None } else { found.next() };
        events.iter().map(of_event).map(|found| found.unwrap_or(Measurement::EMPTY)).collect()
    }

    fn trees(&self) -> Option<&Trees> {
        match &self.estimator {
            Estimator::Graph { .. } => None,
            Estimator::Trees { body, .. } => Some(&body.energy_trees),
        }
    }

    /// `raw` are the parts of a [`RawAnswer`]. They and `has_hits` have the axes `[event, 1]`.
    fn add_onnx_output<'a>(&self, raw: [Wire<'a>; 3], has_hits: Wire<'a>) {
        let [energy, error, is_flagged] = self.calibration.onnx(raw);
        let columns = [
            has_hits.choose(energy, 0.0),
            has_hits.choose(error, 0.0),
            has_hits.choose(is_flagged.cast(Type::Float), 1.0),
        ];
        let onnx = has_hits.onnx;
        onnx.output("measured", onnx.concat(&columns, 1), Type::Float, &[Free("event"), Fixed(COLUMNS.len())]);
    }

    fn export_trees(&self, body: &TreeBody, file: &ModelFile) -> Export {
        let names: Vec<&str> = body.energy_trees.variables().iter().map(|variable| variable.name).collect();
        let onnx = Onnx::default();
        let values = onnx.input("variables", Type::Float, &[Free("event"), Fixed(names.len())]);
        let [sum, hits] = body.sum_and_hits().unwrap_or_default().map(|place| values.slice(1, place..place + 1));
        let log_energy = sum.apply("Log") + body.log_scale + body.energy_trees.onnx(values);
        self.add_onnx_output([log_energy, sum * 0.0 + 1.0, sum / hits], hits.above(0.0));
        let layout = format!(
            "Input: variables [event, {}], these columns of `caloscope variables`: {}.\nOutput: {OUTPUT_IN_WORDS}.",
            names.len(),
            names.join(", ")
        );
        let metadata = [("detector", file.header.detector.name().to_owned()), ("layout", layout.clone())];
        Export {
            format: "ONNX",
            extension: "onnx",
            bytes: onnx.bytes(&file.header.name, metadata),
            layout,
            checked_output: None,
        }
    }
}

impl Runner for Meter {
    fn columns(&self) -> Vec<String> {
        COLUMNS.map(str::to_owned).into()
    }

    /// An event without hits has a row too, since its energy is zero.
    fn results(&self, events: &[&Deposits]) -> ResultTable {
        let mut table = ResultTable::new(self.columns());
        for Measurement { energy, energy_error, out_of_range } in self.measurements(events) {
            table.push_event([energy, energy_error, out_of_range.into()]);
        }
        table
    }

    fn parameters(&self) -> usize {
        self.trees().map_or(0, Trees::parameters)
    }

    fn details(&self) -> TrainingDetails {
        TrainingDetails { importance: self.trees().map(Trees::importance), settings: None }
    }

    fn describe(&self, name: &str, _: usize, report: &mut Report) -> Result<()> {
        let [low, high] = self.energy_range().map(|energy| energy / 1e3);
        report.paragraph(&format!(
            "{name} holds from {low:.2} to {high:.1} GeV, and flags events that it measures beyond."
        ));
        Ok(())
    }

    fn depict(&self, deposits: &Deposits) -> Depiction {
        let Measurement { energy, energy_error, out_of_range } = self.measurements(&[deposits])[0];
        let flag = if out_of_range { ", out of its range" } else { "" };
        let words = format!("measures {:.2} ± {:.2} GeV{flag}", energy / 1e3, energy_error / 1e3);
        Depiction { words: (!deposits.is_empty()).then_some(words), ..Depiction::default() }
    }

    fn export(&self, file: &ModelFile) -> Result<Export> {
        if let Estimator::Trees { body, .. } = &self.estimator {
            return Ok(self.export_trees(body, file));
        }
        export_network(file, |input, answer| {
            let answer = answer.reshape(&[-1, OUTPUTS as i64]);
            let [log_energy, log_width, hit_energy] = [0, 1, 2].map(|place| answer.slice(1, place..place + 1));
            let width = log_width.at_least(LOG_WIDTHS[0]).at_most(LOG_WIDTHS[1]).apply("Exp");
            self.add_onnx_output([log_energy, width, hit_energy], input.has_hits);
            OnnxOutputs {
                words: format!("{OUTPUT_IN_WORDS}; 0, 0 and 1 for an event without hits."),
                names: ("columns", self.columns()),
                checked: CheckedOutput { name: "measured", columns: COLUMNS.len(), has_rows: false },
            }
        })
    }
}
