//! Writes each published network's weights, a batch, its outputs and its gradients into a folder, so that
//! `scripts/peers/twins.py` can hold the PyTorch twins against them.

use std::{error::Error, path::Path};

use caloscope_core::{Detector, Seed};
use caloscope_nn::{Batch, Cpu, Device, Graph, LearnerState, Precision, TensorWriter, UpdateRule, Weights};
use caloscope_shower::Blueprint;
use rand::Rng;
use serde_json::{Value, json};

const EVENTS: u64 = 8;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, seed] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a folder and a seed".into());
    };
    let seed = seed.parse()?;
    for model in caloscope_shower::ARCHITECTURES {
        let model = model.as_published().unwrap_or(*model);
        let blueprint = Blueprint { geometry: &"ahcal".parse()?, outputs: 2, design: model.design, showers: &[] };
        write(&Path::new(folder).join(model.name), &model.graph(&blueprint)?, seed, model.design.hits())?;
    }
    for model in caloscope_cluster::ARCHITECTURES.iter().filter(|model| model.design.decoder().is_some()) {
        write(
            &Path::new(folder).join(model.name),
            &model.graph(Detector::open("bgo")?.square_grid().expect("bgo is a square grid"))?,
            seed,
            None,
        )?;
    }
    Ok(())
}

/// Events have exactly `hits` points off the grid, or else every cell: either way nothing is padded and nothing ties.
fn write(path: &Path, graph: &Graph, seed: u64, hits: Option<usize>) -> Result<(), Box<dyn Error>> {
    let (graph, [layers, rows, columns]) = (&without_dropout(graph)?, graph.volume());
    let mut random = Seed::from(seed).stream("twins", 0);
    let mut batch = Batch::default();
    for size in (0..EVENTS).map(|event| 4.0 + event as f32 / 4.0) {
        let point = |cell: usize| {
            let on_grid = [cell / columns / rows, cell / columns % rows, cell % columns].map(|at| at as f32);
            let place = if hits.is_some() { [(); 3].map(|()| random.random_range(0.0..size)) } else { on_grid };
            (place, random.random_range(0.1..size))
        };
        batch.push((0..hits.unwrap_or(layers * rows * columns)).map(point));
    }
    let weights = Weights::for_comparison(graph, seed);
    let inference = Cpu::default().predictor(graph, &weights).predict(&batch);
    let state = LearnerState { weights: weights.clone(), moments: vec![Weights::zeros(graph)] };
    let (mut learner, mut training) = (Cpu::default().learner(graph, state, 64, Precision::F32), Vec::new());
    learner.step(&batch, 0, UpdateRule::Sgd { rate: 0.0, momentum: 0.0 }, &mut |outputs, gradient| {
        training = outputs.to_vec();
        // That of half the squared distance from 1.
        gradient.iter_mut().zip(outputs).for_each(|(gradient, output)| *gradient = output - 1.0);
    });
    let points: Vec<_> =
        batch.points().iter().map(|point| [point.place[2], point.place[1], point.place[0], point.value]).collect();
    let tensors: Vec<_> =
        graph.tensors().iter().filter(|tensor| tensor.is_learned()).map(|tensor| &tensor.name).collect();
    let header = json!({
        "tensors": tensors, "points": points, "inference": inference, "training": training,
    });
    let gradients = &learner.moments()[0];
    Ok(TensorWriter::default()
        .weights(graph, "", &weights)
        .weights(graph, "gradient.", gradients)
        .save(&header, path)?)
}

fn without_dropout(graph: &Graph) -> serde_json::Result<Graph> {
    let mut stored = serde_json::to_value(graph)?;
    let nodes = stored["nodes"].as_array_mut().into_iter().flatten();
    nodes.filter_map(|node| node.pointer_mut("/0/dropout/rate")).for_each(|rate| *rate = Value::from(0.0));
    serde_json::from_value(stored)
}
