//! Matches each entry's clusters to the true photons, event by event.

use caloscope_core::{Context, Geometry, Result, refuse};
use caloscope_task::{
    Runner,
    evaluate::{Entry, HeldOutBatch, HeldOutEvents},
    results::ResultTable,
};

use crate::{
    Cluster, FindClusters, Finder,
    finder::TIME,
    metrics::{FinderMetrics, InterruptCheck, PairMasses},
    runner::OUT_OF_RANGE,
};

/// So many events are matched again at each cut.
const SCANNED_EVENTS: usize = 3000;

/// One entry's sums over all events.
pub struct EntryMetrics {
    pub name: String,
    pub style: usize,
    pub settings: Option<String>,
    pub metrics: FinderMetrics,
    /// From a loose cut to a tight one; none for another tool's clusters.
    pub cuts: Vec<FinderMetrics>,
    /// The events that are far beyond those that it learned from.
    pub out_of_range: usize,
    /// Where the source has a target.
    pub masses: Option<PairMasses>,
    events: usize,
    empty: FinderMetrics,
    columns: ClusterColumns,
    /// With the timing of the events' own detector; `None` for another tool's clusters.
    finder: Option<Finder>,
}

/// Where a cluster's numbers are in a row of results.
struct ClusterColumns {
    /// x, y and the energy.
    photon: [usize; 3],
    score: Option<usize>,
    time: Option<usize>,
    errors: Option<[usize; 3]>,
}

impl ClusterColumns {
    /// The `finder` has the events' timing, and so may write more columns than the entry's model.
    fn of(entry: &Entry, finder: Option<&Finder>) -> Result<Self> {
        let running = finder.filter(|_| entry.results.is_none());
        let table = ResultTable::new(running.map_or_else(|| entry.columns(), Finder::columns));
        let three = |[a, b, c]: [&str; 3]| Some([table.column(a)?, table.column(b)?, table.column(c)?]);
        let Some(photon) = three(["x", "y", "energy"]) else {
            refuse!(
                "{} needs the columns x, y and energy, in mm and MeV. It has {}",
                entry.name,
                table.columns().join(", ")
            );
        };
        Ok(Self {
            photon,
            score: table.column("score"),
            time: table.column(TIME),
            errors: three(["x_error", "y_error", "energy_error"]),
        })
    }

    fn cluster(&self, row: &[f32]) -> Cluster {
        let [x, y, energy] = self.photon.map(|column| row[column]);
        let errors = self.errors.map(|columns| columns.map(|column| row[column]));
        let time = self.time.map(|column| row[column]).filter(|time| !time.is_nan());
        Cluster { score: self.score.map(|column| row[column]), errors, time, ..Cluster::new(x, y, energy) }
    }
}

impl EntryMetrics {
    /// `target_distance` is in mm.
    pub fn new(
        entry: &Entry,
        geometry: &Geometry,
        empty: &FinderMetrics,
        target_distance: Option<f64>,
    ) -> Result<Self> {
        if entry.results.as_ref().is_some_and(|results| results.is_by_row()) {
            refuse!("{} needs a column `event`, since an event can have any number of clusters", entry.name);
        }
        let finder: Option<&Finder> = entry.model.as_ref().map(|model| model.runner_of(&FindClusters)).transpose()?;
        let finder = finder.map(|finder| finder.on(geometry));
        Ok(Self {
            name: entry.name.clone(),
            style: entry.style,
            settings: finder.as_ref().and_then(Finder::settings),
            metrics: empty.clone(),
            cuts: Vec::new(),
            out_of_range: 0,
            masses: target_distance.map(PairMasses::new),
            events: 0,
            empty: empty.clone(),
            columns: ClusterColumns::of(entry, finder.as_ref())?,
            finder,
        })
    }

    pub fn suffers_from_noise(&self) -> bool {
        self.finder.as_ref().is_some_and(|finder| !finder.allows_for_noise())
    }

    /// `entry` is its number among the entries of `events`.
    pub fn add(&mut self, entry: usize, batch: &HeldOutBatch, events: &HeldOutEvents) -> Result<()> {
        events.progress.reach(events.read())?;
        let interrupt = &mut InterruptCheck::new(events.progress, events.read());
        let deposits: Vec<_> = batch.showers.iter().map(|shower| &shower.deposits).collect();
        let results = match (&self.finder, &events.entries[entry].results) {
            (Some(finder), None) => finder.results(&deposits),
            _ => events.results(entry, batch),
        };
        let mut scanned = Vec::new();
        if let Some(finder) = &self.finder {
            scanned = finder.scan(&deposits[..deposits.len().min(SCANNED_EVENTS.saturating_sub(self.events))]);
            if let Some(flag) = results.column(OUT_OF_RANGE) {
                let is_flagged = |&event: &usize| results.rows(event).any(|row| row[flag] > 0.0);
                self.out_of_range += (0..deposits.len()).filter(is_flagged).count();
            }
        }
        self.cuts.resize_with(scanned.iter().map(Vec::len).fold(self.cuts.len(), usize::max), || self.empty.clone());
        self.events += deposits.len();
        for (number, shower) in batch.showers.iter().enumerate() {
            let place = events.place(shower);
            let Some(photons) = &shower.event.photons else {
                refuse!("{place}: its true photons are unknown. Give them with «truth=FILE»");
            };
            let clusters: Vec<_> = results.rows(number).map(|row| self.columns.cluster(row)).collect();
            if events.entries[entry].model.is_none()
                && clusters.iter().flat_map(|cluster| cluster.numbers()).any(f32::is_nan)
            {
                refuse!("{place}: {} has a cluster with a gap. An event without clusters needs no row", self.name);
            }
            self.metrics.add(photons, &clusters, interrupt).at(&place)?;
            self.masses.iter_mut().for_each(|masses| masses.add(&clusters));
            for (cut, metrics) in self.cuts.iter_mut().enumerate().filter(|_| number < scanned.len()) {
                metrics.add(photons, scanned[number].get(cut).map_or(&[], Vec::as_slice), interrupt).at(&place)?;
            }
        }
        Ok(())
    }
}
