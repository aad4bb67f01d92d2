//! Judges cluster finders.

mod trends;

use std::time::{Duration, Instant};

use caloscope_cluster::{
    Finder,
    metrics::{Interrupter, MIN_CLUSTER_ENERGY, MIN_PHOTON_ENERGY, Matches, Tally, holds_other_energy},
};
use caloscope_core::{Cell, Context, Geometry, Result, refuse};
use caloscope_report::{Axis, Estimate, Plot, Report, Series, Table};
use serde::Serialize;

use super::{events::Unseen, side_by_side};
use crate::reading::Shower;

/// Each residual's part of a file name, its symbol, its unit and its definition.
const RESIDUALS: [(&str, &str, &str, &str); 4] = [
    ("x", "Δx", "mm", "True minus reconstructed x"),
    ("y", "Δy", "mm", "True minus reconstructed y"),
    ("r", "Δr", "mm", "The distance from a photon to its cluster"),
    ("energy", "ΔE", "MeV", "True minus reconstructed energy"),
];

/// So many events are matched again at each cut.
const SCANNED_EVENTS: usize = 3000;
/// Finders take about so many cells at once, so that the user can stop between them.
const CELLS_AT_ONCE: usize = 100_000;

/// One finder's sums over all events.
pub struct Judged<'a> {
    name: &'a str,
    finder: &'a Finder,
    tally: Tally,
    /// From a loose cut to a tight one.
    cuts: Vec<Tally>,
    events: usize,
    /// Far beyond those that it learned from.
    far_events: usize,
    /// The energy in all cells, and that of all true photons, in MeV.
    deposited: f64,
    incident: f64,
    time: Duration,
}

#[derive(Clone, Debug, Serialize)]
pub struct Clustering {
    pub models: Vec<FinderResult>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FinderResult {
    pub name: String,
    /// A classical method's settings, as `--method` takes them.
    pub settings: Option<String>,
    pub close_pair_efficiency: Estimate,
    pub fake_fraction: Estimate,
    pub energy_closure: Estimate,
    /// The distance in mm at which both photons of a pair are found half of the time.
    pub half_resolved: Estimate,
    /// The widths of Δx, Δy and ΔE over the errors that its clusters state.
    pub pulls: [Estimate; 3],
    pub one_to_one: Matching,
    pub window: Matching,
}

/// What one way of pairing photons with clusters gives.
#[derive(Clone, Debug, Serialize)]
pub struct Matching {
    pub efficiency: Estimate,
    /// True minus reconstructed, in mm and MeV.
    pub x: Spread,
    pub y: Spread,
    pub r: Spread,
    pub energy: Spread,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub mean: Estimate,
    pub sigma: Estimate,
}

pub fn describe(finders: &[Judged], geometry: &Geometry, report: &mut Report) -> Result<()> {
    let named = || finders.iter().map(|finder| (finder.name, &finder.tally));
    let (results, pitch) = (Clustering::of(finders), geometry.grid_for("clustering")?.grid().pitch.0);
    let (close, bin) = (2.0 * pitch, pitch / 4.0);

    let caption = format!(
        "Photons count from {MIN_PHOTON_ENERGY} MeV and clusters from {MIN_CLUSTER_ENERGY} MeV, each once. A photon in a \
         close pair has another within {close} mm. Fakes are the clusters that are left without a photon. Closure is the \
         energy of all clusters over that of all photons. Errors cover 68%."
    );
    report.table("results", &results.table(), &caption)?;
    remarks(finders).for_each(|remark| report.paragraph(&remark));
    report.heading("Matched one to one");
    report.paragraph(&format!(
        "Each photon takes at most one cluster within {pitch} mm, and each cluster at most one photon. A photon that is \
         left over is lost, and the nearest matched cluster within {close} mm owes its energy."
    ));
    add_residuals(report, "residuals", named().map(|(name, tally)| (name, &tally.one_to_one)).collect())?;
    report.heading("Matched in a window");
    report.paragraph(&format!(
        "Each photon takes the nearest cluster in the 5 × 5 bins of {bin} mm around it, as in the autoencoder paper. Two \
         photons may take the same cluster, so this matching favours a finder that merges them and drops energy."
    ));
    add_residuals(report, "window-residuals", named().map(|(name, tally)| (name, &tally.window)).collect())?;
    trends::efficiency_and_fakes(report, finders)?;
    trends::separation(report, finders)?;
    trends::resolution(report, finders)?;
    trends::calibration(report, finders)?;
    let pulls = results.models.iter().map(|FinderResult { name, pulls, .. }| {
        (
            name.as_str(),
            ["x", "y", "E"].iter().zip(pulls).map(|(of, &width)| (format!("Pull width of {of}"), width)).collect(),
        )
    });
    let caption = "A pull is a residual over the error that its cluster states, so honest errors give a width of 1.";
    report.heading("Errors");
    report.table("pulls", &side_by_side(pulls), caption)
}

/// Apart from the rest, since it differs from run to run.
pub fn describe_time(finders: &[Judged], report: &mut Report) -> Result<()> {
    let times = finders.iter().map(|Judged { name, time, events, .. }| {
        let time = Estimate::exactly((1e7 * time.as_secs_f64() / *events as f64).round() / 10.0);
        (*name, vec![("Time an event [µs]".to_owned(), time)])
    });
    let caption = format!("By the clock, with --threads {} and without reading.", rayon::current_num_threads());
    report.heading("Time");
    report.table("time", &side_by_side(times), &caption)
}

pub fn judge<'a>(finders: &[(&'a str, &'a Finder)], unseen: &mut Unseen) -> Result<Vec<Judged<'a>>> {
    let mut events_done = 0;
    let mut next = unseen.next_batch()?;
    while next.as_ref().is_some_and(Vec::is_empty) {
        next = unseen.next_batch()?;
    }
    let first_photons = next.iter().flatten().filter_map(|shower| shower.event.photons.as_deref());
    let empty = Tally::new(unseen.geometry().grid_for("clustering")?, first_photons);
    let start = |&(name, finder)| Judged {
        name,
        finder,
        tally: empty.clone(),
        cuts: Vec::new(),
        events: 0,
        far_events: 0,
        deposited: 0.0,
        incident: 0.0,
        time: Duration::ZERO,
    };
    let mut judged: Vec<Judged> = finders.iter().map(start).collect();
    while let Some(batch) = next {
        let cell_count: usize = batch.iter().map(|shower| shower.deposits.count()).sum();
        let events_at_once = (batch.len() * CELLS_AT_ONCE / cell_count.max(1)).max(rayon::current_num_threads());
        for showers in batch.chunks(events_at_once) {
            for judged in &mut judged {
                unseen.progress.reach(events_done)?;
                judged.add(showers, &empty, unseen, &mut Interrupter::new(unseen.progress, events_done))?;
            }
            events_done += showers.len() as u64;
        }
        events_done = unseen.events.evaluated + unseen.events.left_out;
        next = unseen.next_batch()?;
    }
    remarks(&judged).for_each(|remark| unseen.progress.note(&remark));
    Ok(judged)
}

/// What a reader must know beside the figures.
fn remarks(finders: &[Judged]) -> impl Iterator<Item = String> {
    let settings = finders.iter().filter_map(|judged| Some(format!("Used {}", judged.finder.settings()?)));
    let other_energy = finders.first().filter(|judged| holds_other_energy(judged.deposited, judged.incident));
    let other_energy = other_energy.map(|Judged { deposited, incident, .. }| {
        format!(
            "The events hold {deposited:.0} MeV, and their true photons only {incident:.0} MeV. Clusters of the other \
             energy count as fakes and raise the closure, even where they are real."
        )
    });
    settings.chain(finders.iter().filter_map(Judged::range_warning)).chain(other_energy)
}

impl Judged<'_> {
    fn add(&mut self, showers: &[Shower], empty: &Tally, unseen: &Unseen, interrupter: &mut Interrupter) -> Result<()> {
        let cells: Vec<&[Cell]> = showers.iter().map(|shower| shower.deposits.cells()).collect();
        let start = Instant::now();
        let found = self.finder.find(&cells);
        self.time += start.elapsed();
        let scanned = self.finder.scan(&cells[..cells.len().min(SCANNED_EVENTS.saturating_sub(self.events))]);
        self.cuts.resize_with(scanned.iter().map(Vec::len).fold(self.cuts.len(), usize::max), || empty.clone());
        self.events += cells.len();
        self.far_events += cells.iter().filter(|cells| self.finder.is_out_of_range(cells) == Some(true)).count();
        for (number, (shower, clusters)) in showers.iter().zip(found).enumerate() {
            let Some(photons) = &shower.event.photons else {
                refuse!("{}: its true photons are unknown. Give them with --truth FILE", unseen.place(shower));
            };
            self.deposited += cells[number].iter().map(|cell| f64::from(cell.energy)).sum::<f64>();
            self.incident += photons.iter().map(|photon| f64::from(photon.energy)).sum::<f64>();
            self.tally.add(photons, &clusters, interrupter).at(unseen.place(shower))?;
            for (cut, tally) in self.cuts.iter_mut().enumerate().filter(|_| number < scanned.len()) {
                let clusters = scanned[number].get(cut).map_or(&[][..], Vec::as_slice);
                tally.add(photons, clusters, interrupter).at(unseen.place(shower))?;
            }
        }
        Ok(())
    }

    fn range_warning(&self) -> Option<String> {
        let Self { name, far_events, .. } = self;
        (*far_events > 0).then(|| {
            format!("{far_events} events are far more energetic or crowded than any that {name} learned from.")
        })
    }
}

impl FinderResult {
    fn new(Judged { name, finder, tally, .. }: &Judged) -> Self {
        let [distance, least, most] = tally.trends.half_resolved();
        Self {
            name: name.to_string(),
            settings: finder.settings(),
            close_pair_efficiency: Estimate::share(&tally.close_pairs),
            fake_fraction: Estimate::share(&tally.fakes),
            energy_closure: Estimate::with_error(tally.closure.value(), tally.closure.error()),
            half_resolved: Estimate::between(distance, least, most),
            pulls: tally.pulls.map(|pulls| Estimate::with_error(pulls.sigma(), pulls.sigma_error())),
            one_to_one: Matching::new(&tally.one_to_one),
            window: Matching::new(&tally.window),
        }
    }
}

impl Matching {
    fn new(matches: &Matches) -> Self {
        let [x, y, r, energy] = matches.residuals.each_ref().map(|residual| residual.moments).map(|moments| Spread {
            mean: Estimate::with_error(moments.mean(), moments.mean_error()),
            sigma: Estimate::with_error(moments.sigma(), moments.sigma_error()),
        });
        Self { efficiency: Estimate::share(&matches.efficiency), x, y, r, energy }
    }

    fn quantities(&self) -> Vec<(String, Estimate)> {
        let mut quantities = vec![("Efficiency [%]".to_owned(), self.efficiency.in_percent())];
        for ((_, symbol, unit, _), spread) in RESIDUALS.into_iter().zip([self.x, self.y, self.r, self.energy]) {
            quantities.push((format!("Mean {symbol} [{unit}]"), spread.mean));
            quantities.push((format!("σ({symbol}) [{unit}]"), spread.sigma));
        }
        quantities
    }
}

impl Clustering {
    pub(crate) fn of(finders: &[Judged]) -> Self {
        Self { models: finders.iter().map(FinderResult::new).collect() }
    }

    pub(crate) fn table(&self) -> Table {
        side_by_side(self.models.iter().map(|model| {
            let FinderResult { one_to_one, window, .. } = model;
            let quantities = [
                ("Efficiency [%]", one_to_one.efficiency.in_percent()),
                ("Efficiency in close pairs [%]", model.close_pair_efficiency.in_percent()),
                ("Half of pairs resolved at [mm]", model.half_resolved),
                ("Fakes [%]", model.fake_fraction.in_percent()),
                ("Energy closure", model.energy_closure),
                ("σ(Δx) [mm]", one_to_one.x.sigma),
                ("σ(Δy) [mm]", one_to_one.y.sigma),
                ("σ(ΔE) [MeV]", one_to_one.energy.sigma),
                ("Efficiency in the window [%]", window.efficiency.in_percent()),
                ("σ(Δx) in the window [mm]", window.x.sigma),
                ("σ(ΔE) in the window [MeV]", window.energy.sigma),
            ];
            (model.name.as_str(), quantities.map(|(quantity, estimate)| (quantity.to_owned(), estimate)).into())
        }))
    }
}

/// Adds a table and a plot of each residual, in files whose names start with `stem`.
fn add_residuals(report: &mut Report, stem: &str, models: Vec<(&str, &Matches)>) -> Result<()> {
    let table = side_by_side(models.iter().map(|&(name, matches)| (name, Matching::new(matches).quantities())));
    report.table(stem, &table, "Means and standard deviations over all pairs, with their tails.")?;
    for (at, (name, symbol, unit, definition)) in RESIDUALS.into_iter().enumerate() {
        let histogram = |model: usize| &models[model].1.residuals[at].histogram;
        let share = format!("Share of pairs / {} {unit}", histogram(0).bin_width() as f32);
        let plot = Plot {
            title: String::new(),
            x: Axis::linear(&format!("{symbol} [{unit}]")).between(histogram(0).low, histogram(0).high),
            // The energy's tails, from merged photons, lie far below its peak.
            y: if name == "energy" { Axis::log(&share) } else { Axis::linear(&share) },
            series: (0..models.len())
                .map(|model| Series::histogram(models[model].0, model, histogram(model)))
                .collect(),
        };
        let beyond = (0..models.len()).filter(|&model| histogram(model).outside > 0.0);
        let beyond: Vec<_> =
            beyond.map(|model| format!("{} for {}", histogram(model).outside, models[model].0)).collect();
        let note = (!beyond.is_empty()).then(|| format!(" Pairs beyond the axis: {}.", beyond.join(", ")));
        report.plot(&format!("{stem}-{name}"), &plot, &format!("{definition}.{}", note.unwrap_or_default()))?;
    }
    Ok(())
}
