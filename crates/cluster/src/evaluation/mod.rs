//! Judges cluster finders.

mod entry;
mod figures;
mod mass;
mod regions;
mod residuals;
mod trends;

use std::any::Any;

use caloscope_core::Result;
use caloscope_report::{Estimate, Report, Table};
use caloscope_task::{
    Judgement,
    evaluate::{Figure, HeldOutEvents, side_by_side},
    model::to_json,
};
use entry::EntryMetrics;
pub use figures::{Clustering, FinderResult, MatchFigures, MeanAndSigma};
pub use mass::MassFigures;
pub use regions::{CoreResolution, RegionFigures};
use residuals::add_residuals;

use crate::{
    metrics::{FAR_PULL, FinderMetrics, MIN_PHOTON_ENERGY, has_unexplained_energy},
    wall::flat_wall,
};

pub(crate) struct FinderJudgement {
    finders: Vec<EntryMetrics>,
    figures: Clustering,
    /// In mm.
    pitch: f64,
    /// The energy in all cells, and that of all true photons, in MeV.
    deposited: f64,
    incident: f64,
}

pub(crate) fn judge(events: &mut HeldOutEvents) -> Result<FinderJudgement> {
    let detector = flat_wall(events.geometry(), "judging clusters")?.clone();
    let target_distance = mass::target_distance(&detector, events.showers.origins());
    let mut finders: Vec<EntryMetrics> = Vec::new();
    let mut deposited = 0.0;
    let mut incident = 0.0;
    while let Some(batch) = events.next_batch()? {
        let photons = || batch.showers.iter().filter_map(|shower| shower.event.photons.as_deref());
        if finders.is_empty() && !batch.showers.is_empty() {
            // The first photons set the ranges of the histograms.
            let empty = FinderMetrics::new(&detector, photons());
            finders = events
                .entries
                .iter()
                .map(|entry| EntryMetrics::new(entry, events.geometry(), &empty, target_distance))
                .collect::<Result<_>>()?;
            if finders.iter().any(EntryMetrics::suffers_from_noise) {
                events.showers.note_noise(events.progress);
            }
        }
        deposited += batch.showers.iter().map(|shower| detector.energy_sum(shower.deposits.cells())).sum::<f64>();
        incident += photons().flatten().map(|photon| f64::from(photon.energy)).sum::<f64>();
        for (entry, finder) in finders.iter_mut().enumerate() {
            finder.add(entry, &batch, events)?;
        }
    }
    let figures = Clustering { models: finders.iter().map(FinderResult::new).collect() };
    Ok(FinderJudgement { finders, figures, pitch: detector.pitch(), deposited, incident })
}

impl FinderJudgement {
    fn add_pulls(&self, report: &mut Report) -> Result<()> {
        let pulls = self.figures.models.iter().map(|FinderResult { name, pulls, core_pulls, far_pulls, .. }| {
            let rows = [
                ("Core width of the pulls of {}".to_owned(), *core_pulls),
                ("Standard deviation of the pulls of {}".to_owned(), *pulls),
                (format!("Pulls of {{}} beyond {FAR_PULL} [%]"), far_pulls.map(Estimate::in_percent)),
            ];
            let named = |(label, values): (String, [Estimate; 3])| {
                ["x", "y", "E"].map(|of| label.replace("{}", of)).into_iter().zip(values)
            };
            (name.as_str(), rows.into_iter().flat_map(named).collect())
        });
        let caption = "A pull is a residual over the error that its cluster states. The core width is half of the central 68%, \
                       and is 1 where errors cover 68%. Leaks and merged photons make tails, which the standard deviation has too.";
        report.heading("Errors");
        report.table("pulls", &side_by_side(pulls), caption)
    }
}

impl Judgement for FinderJudgement {
    fn figures(&self) -> &dyn Any {
        &self.figures
    }

    fn to_json(&self) -> Result<serde_json::Value> {
        to_json(&self.figures)
    }

    fn table(&self) -> Table {
        let models = &self.figures.models;
        let has_times = models.iter().any(|model| model.core_time.is_some());
        let has_peak = models.iter().any(|model| model.two_photon_mass.is_some_and(|mass| mass.peak.value.is_some()));
        let rows = |model: &FinderResult| {
            let mass = model.two_photon_mass;
            let further = [
                (has_times, "Core width of Δt [ns]", model.core_time),
                (has_peak, "Peak of the two-photon mass [MeV]", mass.map(|mass| mass.peak)),
                (has_peak, "Its width [MeV]", mass.map(|mass| mass.width)),
            ];
            let further = further
                .into_iter()
                .filter(|row| row.0)
                .map(|(_, label, value)| (label.to_owned(), value.unwrap_or_default()));
            model.headline().iter().map(|figure| (figure.label.clone(), figure.shown())).chain(further).collect()
        };
        side_by_side(models.iter().map(|model| (model.name.as_str(), rows(model))))
    }

    fn caption(&self) -> String {
        format!(
            "Photons count from {MIN_PHOTON_ENERGY} MeV, each once, and every cluster counts. A photon in a \
             close pair has another within {} mm. Fakes are the clusters that are left without a photon. Closure is the \
             energy of all clusters over that of all photons. Errors cover 68%.",
            2.0 * self.pitch
        )
    }

    fn remarks(&self) -> Vec<String> {
        let Self { finders, deposited, incident, .. } = self;
        let mut remarks: Vec<_> =
            finders.iter().flat_map(|finder| &finder.settings).map(|settings| format!("Used {settings}")).collect();
        for EntryMetrics { name, out_of_range, .. } in finders.iter().filter(|finder| finder.out_of_range > 0) {
            remarks.push(format!(
                "{out_of_range} events are far more energetic, crowded or noisy than any that {name} learned from."
            ));
        }
        if has_unexplained_energy(*deposited, *incident) {
            remarks.push(format!(
                "The events hold {deposited:.0} MeV, and their true photons only {incident:.0} MeV. Clusters of the other \
                 energy count as fakes and raise the closure, even where they are real."
            ));
        }
        remarks
    }

    fn headline(&self, entry: usize) -> Vec<Figure> {
        self.figures.models[entry].headline()
    }

    fn key_figures(&self, entry: usize) -> Vec<Figure> {
        self.headline(entry)
            .into_iter()
            .filter(|figure| ["efficiency", "fakes"].contains(&figure.key.as_str()))
            .collect()
    }

    fn add_details(&self, report: &mut Report) -> Result<()> {
        let Self { finders, pitch, .. } = self;
        let named = || finders.iter().map(|finder| (finder.name.as_str(), &finder.metrics));
        report.heading("Matched one to one");
        report.paragraph(&format!(
            "Each photon takes at most one cluster within {pitch} mm, and each cluster at most one photon. A photon that is \
             left over is lost, and the nearest matched cluster within {} mm is expected to hold its energy.",
            2.0 * pitch
        ));
        add_residuals(
            report,
            "residuals",
            "Matched one to one",
            named().map(|(name, metrics)| (name, &metrics.one_to_one)).collect(),
        )?;
        report.heading("Matched in a window");
        report.paragraph(&format!(
            "Each photon takes the nearest cluster in the 5 × 5 bins of {} mm around it, as in the autoencoder paper. Two \
             photons may take the same cluster, so this matching favours a finder that merges them and drops energy.",
            pitch / 4.0
        ));
        add_residuals(
            report,
            "window-residuals",
            "Matched in a window",
            named().map(|(name, metrics)| (name, &metrics.window)).collect(),
        )?;
        trends::add_efficiency_and_fakes(report, finders)?;
        trends::add_separation(report, finders)?;
        trends::add_resolution(report, finders)?;
        let styles = finders.iter().map(|finder| finder.style);
        regions::add_regions(report, &Vec::from_iter(self.figures.models.iter().zip(styles)))?;
        mass::add_mass(report, finders)?;
        trends::add_calibration(report, finders)?;
        self.add_pulls(report)
    }
}
