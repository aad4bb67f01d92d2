//! A finder as one ONNX file, from the crystals to the clusters.

use caloscope_core::{Result, refuse};
use caloscope_nn::onnx::{
    Input,
    Length::{Fixed, Free},
    Type, Wire,
};
use caloscope_task::{
    export::{CheckedOutput, Export, OnnxOutputs, PreparedInput, export_network, export_on_hits},
    model::ModelFile,
};

use crate::{Finder, finder::FinderBackend};

pub fn export(finder: &Finder, file: &ModelFile) -> Result<Export> {
    match &finder.backend {
        FinderBackend::Seeded(seeded) => export_on_hits(file, |prepared, graph| {
            if let Input::Points(points) = prepared.input {
                write_outputs(prepared, seeded.onnx(&finder.readout(), (graph, &file.weights), points));
            }
            describe(&finder.quantities(), "")
        }),
        FinderBackend::Network(network) => export_network(file, |prepared, output| {
            if let Input::Image(image) = prepared.input {
                write_outputs(prepared, network.onnx(image, output));
            }
            describe(
                network.quantities(),
                " It knows no times: give each group of pulses that belong together as an event.",
            )
        }),
        FinderBackend::Classical(_) => refuse!("{} is a classical method, with no network to export", file.header.name),
    }
}

/// The quantities have axes `[event, cluster]`, and an entry without energy is padding.
fn write_outputs<'a>(prepared: &PreparedInput<'a>, (quantities, out_of_range): (Vec<Wire<'a>>, Wire<'a>)) {
    let onnx = out_of_range.onnx;
    let energies = quantities[2];
    let counts = energies.above(0.0).count(1);
    let order = energies.apply("Neg").smallest(counts.largest(0).at_least(1));
    let table = onnx.concat(&quantities.iter().map(|numbers| numbers.take(order).widen(2)).collect::<Vec<_>>(), 2);
    let clusters = energies.take(order).above(0.0).widen(2).choose(table, 0.0);
    let [clusters, counts, out_of_range] = [clusters, counts, out_of_range].map(|all| prepared.without_padding(all));
    onnx.output("clusters", clusters, Type::Float, &[Free("event"), Free("cluster"), Fixed(quantities.len())]);
    onnx.output("counts", counts, Type::Integer, &[Free("event")]);
    onnx.output("out_of_range", out_of_range, Type::Boolean, &[Free("event")]);
}

fn describe(quantities: &[&str], remark: &str) -> OnnxOutputs {
    OnnxOutputs {
        words: format!(
            "clusters [event, cluster, quantity], of {}: the most energetic first, and then zeros; counts [event]; \
             out_of_range [event].{remark}",
            quantities.join(", ")
        ),
        names: ("quantities", quantities.iter().map(|&name| name.to_owned()).collect()),
        checked: CheckedOutput { name: "clusters", columns: quantities.len(), has_rows: true },
    }
}
