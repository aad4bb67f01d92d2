//! Writes each event's clusters.

use std::fmt;

use caloscope_cluster::Cluster;
use caloscope_core::{Progress, Result};
use caloscope_io::{Shape, Sheet, Target, Value};
use serde::Serialize;

use crate::{model::Model, reading::Source, results::Results};

#[derive(Debug, Serialize)]
pub struct Clustered {
    pub output: String,
    pub events: u64,
    pub events_without_clusters: u64,
    pub clusters: u64,
    /// Of all clusters, in MeV.
    pub energy: f64,
}

/// A row for each cluster, in the events' order and the most energetic first.
pub fn cluster(source: &Source, model: &Model, target: &Target, progress: &dyn Progress) -> Result<Clustered> {
    let finder = model.finder()?;
    let output = target.path.display().to_string();
    let mut summary = Clustered { output, events: 0, events_without_clusters: 0, clusters: 0, energy: 0.0 };
    summary.events = Results { source, showers: source.showers(Some(model.detector()))?, target, progress }.write(
        &Sheet {
            name: "clusters",
            columns: ["x", "y", "energy", "score"].map(str::to_owned).into(),
            shape: Shape::List,
        },
        |showers| finder.find(&showers.iter().map(|shower| shower.deposits.cells()).collect::<Vec<_>>()),
        |clusters, row| {
            summary.events_without_clusters += u64::from(clusters.is_empty());
            clusters.into_iter().try_for_each(|Cluster { x, y, energy, score }| {
                summary.clusters += 1;
                summary.energy += f64::from(energy);
                row(&[
                    Value::Float(x),
                    Value::Float(y),
                    Value::Float(energy),
                    score.map_or(Value::Missing, Value::Float),
                ])
            })
        },
    )?;
    Ok(summary)
}

impl fmt::Display for Clustered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, events, events_without_clusters, clusters, energy } = self;
        writeln!(
            f,
            "Found {clusters} clusters with {energy:.0} MeV in {events} events, of which {events_without_clusters} have none"
        )?;
        writeln!(f, "Wrote {output}")
    }
}
