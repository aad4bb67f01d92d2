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
    /// Far beyond those that the model learned from.
    pub events_out_of_range: u64,
    pub clusters: u64,
    /// Of all clusters, in MeV.
    pub energy: f64,
    /// A classical method's settings, as `--method` takes them.
    pub settings: Option<String>,
}

/// A row for each cluster, in the events' order and the most energetic first.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, cluster::cluster, device::Device, model::{Job, Model}, reading::Source};
///
/// let crystals = Source::of(["crystals.parquet"]);
/// let model = Model::built_in(Job::Cluster, &crystals, &Device::default())?;
/// let clustered = cluster(&crystals, &model, &Target::new("clusters.csv"), &Silent)?;
/// assert!(clustered.clusters > 20 * clustered.events);
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn cluster(source: &Source, model: &Model, target: &Target, progress: &dyn Progress) -> Result<Clustered> {
    let finder = model.finder()?;
    let output = target.path.display().to_string();
    let mut summary = Clustered {
        output,
        events: 0,
        events_without_clusters: 0,
        events_out_of_range: 0,
        clusters: 0,
        energy: 0.0,
        settings: finder.settings(),
    };
    // A finder's columns are those that it fills.
    let quantities = finder.quantities();
    let flag = finder.is_out_of_range(&[]).map(|_| "out_of_range");
    let showers = source.showers(Some(model.detector()))?;
    showers.note_noise(progress);
    summary.events = Results { source, showers, target, progress }.write(
        &Sheet {
            name: "clusters",
            columns: quantities.iter().copied().chain(flag).map(str::to_owned).collect(),
            shape: Shape::List,
        },
        |showers| {
            let cells: Vec<_> = showers.iter().map(|shower| shower.deposits.cells()).collect();
            let flagged = |(mut clusters, cells): (Vec<Cluster>, &&[_])| {
                // The flag needs a row to stand in.
                if clusters.is_empty() {
                    clusters.extend(finder.lump(cells));
                }
                (clusters, finder.is_out_of_range(cells))
            };
            finder.find(&cells).into_iter().zip(&cells).map(flagged).collect()
        },
        |(clusters, is_far): (Vec<Cluster>, Option<bool>), row| {
            summary.events_without_clusters += u64::from(clusters.is_empty());
            summary.events_out_of_range += u64::from(is_far == Some(true) && !clusters.is_empty());
            clusters.into_iter().try_for_each(|cluster| {
                summary.clusters += 1;
                summary.energy += f64::from(cluster.energy);
                let flag = is_far.map(|is_far| Value::Integer(is_far.into()));
                row(&cluster.numbers().map(Value::Float).chain(flag).collect::<Vec<_>>())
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
                "{events_out_of_range} events are far more energetic or crowded than any that the model learned from, \
                 and are marked out_of_range"
            )?;
        }
        writeln!(f, "Wrote {output}")
    }
}
