//! Writes a model for other programs: a network as ONNX, and anything else as its task says.

mod cell_list;
mod check;
mod frame;
mod image;
mod input;
mod point_cloud;
mod readout;

use std::{fmt, io::Write, path::Path};

use caloscope_core::{Context, Progress, Result, refuse};
use caloscope_dataset::Source;
use caloscope_io::Target;
use caloscope_nn::{
    Graph,
    onnx::{Onnx, Wire},
};
use input::InputForm;
pub use input::PreparedInput;
use serde::Serialize;

use crate::{NetworkInput, Registry, device::Device, model::ModelFile};

/// Protocol buffers hold 2 GB.
const MAX_PARAMETERS: usize = 500_000_000;

/// A model in another program's format.
pub struct Export {
    /// In words.
    pub format: &'static str,
    pub extension: &'static str,
    pub bytes: Vec<u8>,
    /// How to call it.
    pub layout: String,
    /// For a network, the output that a check file holds.
    pub checked_output: Option<CheckedOutput>,
}

/// An output with the first columns of the model's results.
pub struct CheckedOutput {
    pub name: &'static str,
    pub columns: usize,
    /// Whether it has an axis for an event's rows, as clusters do.
    pub has_rows: bool,
}

/// The outputs that a task has added to an ONNX file.
pub struct OnnxOutputs {
    pub words: String,
    /// A key of the file's metadata, and the names that it lists.
    pub names: (&'static str, Vec<String>),
    pub checked: CheckedOutput,
}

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

/// `model` is as [`Registry::read`] takes it. If `events` has files, their first events go to a file beside the target, with the
/// outputs that caloscope gives for them. If it names a detector, a finder is exported with that one's readout.
pub fn export(
    registry: &Registry,
    model: &Path,
    events: Option<&Source>,
    target: &Target,
    progress: &dyn Progress,
) -> Result<Exported> {
    let inputs: Vec<_> = events.iter().flat_map(|events| events.paths()).chain([model.to_owned()]).collect();
    let mut file = registry.read(model)?;
    let mut model = registry.load(&file, &Device::default())?;
    if let Some(detector) = events.and_then(|events| events.detector.as_ref()) {
        model = model.for_detector(detector)?;
        file.header.detector = model.detector().clone();
    }
    let events = events.filter(|events| !events.files.is_empty());
    let name = model.name();
    progress.start(&format!("Exporting {name}"), None);
    let Export { format, extension, bytes, layout, checked_output } = model.runner().export(&file)?;
    if target.extension() != extension {
        refuse!(
            "{}: {name} exports as {format}. Give «output» a name that ends in .{extension}",
            target.path.display()
        );
    }
    let mut output = target.file(&inputs)?;
    output.write_all(&bytes).at(target.path.display())?;
    let beside = Target { path: target.companion("check.txt"), ..target.clone() };
    if let Some(events) = events {
        let Some(checked) = checked_output else {
            refuse!("«check» is for networks, and {name} is none. Leave it out")
        };
        check::write(&model, &checked, events, beside.file(&inputs)?)?;
    }
    output.finish()?;
    Ok(Exported {
        output: target.path.display().to_string(),
        model: name.to_owned(),
        detector: model.detector().name().to_owned(),
        layout,
        check: events.map(|_| beside.path.display().to_string()),
    })
}

/// A model's network with all steps before it. `add_outputs` adds those after it, given the network's output.
pub fn export_network(
    file: &ModelFile,
    add_outputs: impl for<'a> FnOnce(&PreparedInput<'a>, Wire<'a>) -> OnnxOutputs,
) -> Result<Export> {
    let graph = exportable_graph(file)?;
    let input = NetworkInput::new(&file.header.detector, graph).map_err(|_| file.misfit())?;
    Ok(write_onnx(file, &input, |prepared| {
        let answer = prepared.has_hits.onnx.network(graph, &file.weights, prepared.input);
        add_outputs(prepared, prepared.without_padding(answer))
    }))
}

/// A detector's readout, which gives points at their cells' places and with their own times. `add_steps` adds all that follows,
/// the network too.
pub fn export_on_hits(
    file: &ModelFile,
    add_steps: impl for<'a> FnOnce(&PreparedInput<'a>, &Graph) -> OnnxOutputs,
) -> Result<Export> {
    let graph = exportable_graph(file)?;
    Ok(write_onnx(file, &NetworkInput::unplaced(&file.header.detector), |prepared| add_steps(prepared, graph)))
}

fn exportable_graph(file: &ModelFile) -> Result<&Graph> {
    let name = &file.header.name;
    let Some(graph) = file.header.graph() else { refuse!("{name} is a classical method, with no network to export") };
    if graph.parameters() > MAX_PARAMETERS {
        refuse!("{name} has more than the {MAX_PARAMETERS} parameters that an ONNX file holds");
    }
    Ok(graph)
}

fn write_onnx(
    file: &ModelFile,
    input: &NetworkInput,
    add_steps: impl for<'a> FnOnce(&PreparedInput<'a>) -> OnnxOutputs,
) -> Export {
    let name = &file.header.name;
    let geometry = &file.header.detector;
    let onnx = Onnx::default();
    let prepared = InputForm::of(geometry, input).prepare(&onnx, input);
    let OnnxOutputs { words, names: (key, names), checked } = add_steps(&prepared);
    let layout = format!("Input: {}\nOutput: {words}", prepared.words);
    let units = if input.needs_times() { "MeV, mm, ns" } else { "MeV, mm" };
    let mut metadata =
        vec![("model", name.clone()), ("units", units.to_owned()), ("detector", geometry.name().to_owned())];
    metadata.extend(geometry.detector().map(|detector| ("detector_toml", detector.clone().into())));
    metadata.push((key, serde_json::Value::from(names).to_string()));
    metadata.push(("layout", layout.clone()));
    Export {
        format: "ONNX",
        extension: "onnx",
        bytes: onnx.bytes(name, metadata),
        layout,
        checked_output: Some(checked),
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Wrote {} for {} to {}\n{}", self.model, self.detector, self.output, self.layout)?;
        self.check.iter().try_for_each(|check| writeln!(f, "Inputs and their expected outputs are in {check}"))
    }
}
