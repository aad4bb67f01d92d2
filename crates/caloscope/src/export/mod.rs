//! Writes a model for other programs: a network as ONNX, and boosted trees as XGBoost's JSON.

mod check;
mod input;

use std::{fmt, io::Write, path::Path};

use caloscope_cluster::Finder;
use caloscope_core::{Context, Progress, Result, refuse};
use caloscope_io::Target;
use caloscope_nn::{
    Graph,
    onnx::{
        Length::{Fixed, Free},
        Onnx, Type,
    },
};
use serde::Serialize;

use crate::{
    device::Device,
    model::{Body, Meaning, Model, Stored},
    reading::Source,
};

/// Protocol buffers hold 2 GB.
const MAX_PARAMETERS: usize = 500_000_000;

#[derive(Debug, Serialize)]
pub struct Exported {
    pub output: String,
    pub model: String,
    pub detector: String,
    /// How to call it, as its metadata says.
    pub layout: String,
    /// The file of inputs with their expected outputs.
    pub check: Option<String>,
}

/// `model` is as [`Model::open`] takes it. With `events`, the first of them go to a file beside the target, with the
/// outputs that caloscope gives for them.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, export::export};
///
/// let exported = export("compact".as_ref(), None, &Target::new("compact.onnx"), &Silent)?;
/// assert!(exported.layout.contains("probabilities"));
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn export(model: &Path, events: Option<&Source>, target: &Target, progress: &dyn Progress) -> Result<Exported> {
    let (stored, opened) = (Stored::open(model)?.0, Model::open(model, &Device::default())?);
    let (name, is_trees) = (opened.name(), matches!(stored.description.body, Body::Trees { .. }));
    let (format, extension) = if is_trees { ("XGBoost's JSON", "json") } else { ("ONNX", "onnx") };
    if target.extension() != extension {
        refuse!("{}: {name} exports as {format}. Give -o a name that ends in .{extension}", target.path.display());
    }
    let inputs: Vec<_> = events.iter().flat_map(|events| events.paths()).chain([model.to_owned()]).collect();
    let mut output = target.file(&inputs)?;
    progress.start(&format!("Exporting {name}"), None);
    let (bytes, layout) = match (&stored.description.body, &stored.description.output) {
        (Body::Network { graph, .. }, _) if graph.parameters() <= MAX_PARAMETERS => onnx(graph, &stored, &opened)?,
        (Body::Network { .. }, _) => {
            refuse!("{name} has more than the {MAX_PARAMETERS} parameters that an ONNX file holds")
        }
        (Body::Trees { trees, .. }, Meaning::Classes(classes)) => {
            let answer = if let [_, second] = &classes[..] { second.clone() } else { classes.join(", ") };
            let features = trees.variables().join(", ");
            let layout = format!(
                "Input: these columns of `caloscope variables`, in this order: {features}.\n\
                 Output: the probability of {answer}."
            );
            (trees.xgboost_json(classes)?, layout)
        }
        _ => refuse!("{name} is a classical method, with no network to export"),
    };
    output.write_all(&bytes).at(target.path.display())?;
    let beside = Target { path: target.companion("check.txt"), ..target.clone() };
    if let Some(events) = events {
        if is_trees {
            refuse!(
                "--check is for networks. `caloscope variables` and `identify` give the inputs and outputs of {name}"
            );
        }
        check::write(&opened, events, beside.file(&inputs)?)?;
    }
    output.finish()?;
    let check = events.map(|_| beside.path.display().to_string());
    let [model, detector] = [name, opened.detector().name()].map(str::to_owned);
    Ok(Exported { output: target.path.display().to_string(), model, detector, layout, check })
}

/// The file, and its layout in words.
fn onnx(graph: &Graph, stored: &Stored, model: &Model) -> Result<(Vec<u8>, String)> {
    let (onnx, geometry) = (Onnx::default(), model.detector());
    let input::Prepared { input, has_hits, words } = input::prepare(&onnx, geometry);
    let answer = onnx.network(graph, &stored.weights, input);
    let mut metadata = vec![
        ("model", model.name().to_owned()),
        ("units", "MeV, mm".to_owned()),
        ("detector", geometry.name().to_owned()),
    ];
    metadata.extend(geometry.detector().map(|detector| ("detector_toml", detector.clone().into())));
    let outputs = if let Meaning::Classes(classes) = &stored.description.output {
        let probabilities = has_hits.choose(answer.reshape(&[0, classes.len() as i64]).apply("Softmax"), 0.0);
        onnx.output("probabilities", probabilities, Type::Float, &[Free("event"), Fixed(classes.len())]);
        metadata.push(("classes", serde_json::to_string(classes).map_err(std::io::Error::from)?));
        format!("probabilities [event, class], of {}; zeros for an event without hits.", classes.join(", "))
    } else {
        let finder: &Finder = model.finder()?;
        finder.write_outputs(input, answer);
        metadata.push(("quantities", serde_json::to_string(finder.quantities()).map_err(std::io::Error::from)?));
        format!(
            "clusters [event, cluster, quantity], of {}: the most energetic first, and then zeros; counts [event]; \
             out_of_range [event].",
            finder.quantities().join(", ")
        )
    };
    let layout = format!("Input: {words}\nOutput: {outputs}");
    metadata.push(("layout", layout.clone()));
    Ok((onnx.bytes(model.name(), metadata), layout))
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Wrote {} for {} to {}\n{}", self.model, self.detector, self.output, self.layout)?;
        self.check.iter().try_for_each(|check| writeln!(f, "Inputs and their expected outputs are in {check}"))
    }
}
