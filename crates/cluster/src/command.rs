//! Writes each event's clusters.

use std::fmt;

use caloscope_core::{Deposits, Progress, Result, refuse};
use caloscope_dataset::Source;
use caloscope_io::{Destination, Shape, Sheet, Value};
use caloscope_task::{Runner, TrainedModel, results::ResultWriter};
use serde::Serialize;

use crate::{CrystalShare, EventClusters, FindClusters, Finder, finder::TIME};

#[derive(Debug, Serialize)]
pub struct Clustered {
    pub output: String,
    pub events: u64,
    pub events_without_clusters: u64,
    /// Far beyond those that the model learned from.
    pub events_out_of_range: u64,
    pub clusters: u64,
    /// Of all clusters, in MeV.
    pub energy: f64,
    /// A classical method's settings, as a user would type them.
    pub settings: Option<String>,
}

/// What a row of the output is.
#[derive(Clone, Copy, PartialEq)]
enum Row {
    Cluster,
    CrystalOfCluster,
}

/// A row for each cluster, in the events' order and the most energetic first.
pub fn cluster<'a>(
    source: &Source,
    model: &TrainedModel,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<Clustered> {
    write(source, model, (target.into(), Row::Cluster), progress)
}

/// A row for each crystal of each cluster. It has the cluster's columns, its number in the event, and the crystal's position, energy
/// and share.
pub fn cluster_crystals<'a>(
    source: &Source,
    model: &TrainedModel,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<Clustered> {
    write(source, model, (target.into(), Row::CrystalOfCluster), progress)
}

fn write(
    source: &Source,
    model: &TrainedModel,
    (target, kind): (Destination, Row),
    progress: &dyn Progress,
) -> Result<Clustered> {
    let finder: &Finder = model.runner_of(&FindClusters)?;
    let showers = model.showers_of(source)?;
    let finder = finder.on(showers.geometry());
    let mut columns = finder.columns();
    columns.retain(|column| column != TIME || showers.has_times());
    let has_times = columns.iter().any(|column| column == TIME);
    let wall = showers.geometry().detector().filter(|detector| detector.layers() == 1).cloned();
    if kind == Row::CrystalOfCluster && wall.is_none() {
        refuse!("«crystals» needs a detector of one layer, and {} is none. Leave it out", showers.geometry().name());
    }
    let wall = wall.filter(|_| kind == Row::CrystalOfCluster);
    let axes = wall.as_ref().map_or(0, |wall| if wall.is_planar() { 2 } else { 3 });
    if wall.is_some() {
        let place = ["crystal_x", "crystal_y", "crystal_z"].into_iter().take(axes);
        columns.extend(["cluster"].into_iter().chain(place).chain(["crystal_energy", "share"]).map(str::to_owned));
    }
    let find = |events: &[&Deposits]| match kind {
        Row::Cluster => finder.clusters(events).into_iter().map(|found| (found, Vec::new())).collect(),
        Row::CrystalOfCluster => finder.clusters_with_crystals(events),
    };
    let output = target.to_string();
    let mut summary = Clustered {
        output,
        events: 0,
        events_without_clusters: 0,
        events_out_of_range: 0,
        clusters: 0,
        energy: 0.0,
        settings: finder.settings(),
    };
    if !finder.allows_for_noise() {
        showers.note_noise(progress);
    }
    summary.events = ResultWriter { source, showers, target, progress }.write(
        &Sheet { name: "clusters", columns, shape: Shape::List },
        |showers| find(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>()),
        |(EventClusters { clusters, out_of_range }, crystals), row| {
            summary.events_without_clusters += u64::from(clusters.is_empty());
            summary.events_out_of_range += u64::from(out_of_range == Some(true) && !clusters.is_empty());
            clusters.into_iter().enumerate().try_for_each(|(number, cluster)| {
                summary.clusters += 1;
                summary.energy += f64::from(cluster.energy);
                let flag = out_of_range.map(|flag| Value::Integer(flag.into()));
                // Only some of several files may have times.
                let no_time = (has_times && cluster.time.is_none()).then_some(Value::Missing);
                let values: Vec<_> = cluster.numbers().map(Value::Float).chain(no_time).chain(flag).collect();
                let Some(wall) = &wall else { return row(&values) };
                crystals[number].iter().try_for_each(|&CrystalShare { cell, energy, share }| {
                    let place = wall.centre(cell).into_iter().take(axes).map(|at| at as f32);
                    let own = place.chain([energy, share]).map(Value::Float);
                    row(&values.iter().copied().chain([Value::Integer(number as i64)]).chain(own).collect::<Vec<_>>())
                })
            })
        },
    )?;
    Ok(summary)
}

impl fmt::Display for Clustered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, events, events_without_clusters, events_out_of_range, clusters, energy, settings } = self;
        if let Some(settings) = settings {
            writeln!(f, "Used {settings}")?;
        }
        writeln!(
            f,
            "Found {clusters} clusters with {energy:.0} MeV in {events} events, of which {events_without_clusters} have none"
        )?;
        if *events_out_of_range > 0 {
            writeln!(
                f,
                "{events_out_of_range} events are far more energetic, crowded or noisy than any that the model learned from, \
                 and are marked out_of_range"
            )?;
        }
        writeln!(f, "Wrote {output}")
    }
}
