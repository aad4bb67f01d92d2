//! The plots and tables of one particle.

use caloscope_core::{Histogram, Result};
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Shape, Table};

use super::{
    EnergyPoint, ModelFigures, ParticleFigures, SelectionFigures,
    depth::{CONTAINMENT_CUT, ShowerDepth},
    fit_term,
    sample::{JudgedEvent, UNLABELLED, energy_groups},
};
use crate::{
    groups::cut_into_groups,
    metrics::{MeasuredEvent, ResolutionFit, ResponseFigures, quantile},
};

const HISTOGRAM_BINS: usize = 50;
/// A trend against the depth has at most so many points, each of about so many events or more.
const TREND_BINS: usize = 8;
const EVENTS_PER_TREND_BIN: usize = 100;

/// A figure that is plotted against the energy, the shower's start and its leakage.
#[derive(Clone, Copy)]
struct PlottedFigure {
    key: &'static str,
    label: &'static str,
    of: fn(&ResponseFigures) -> Estimate,
}

const CORE: PlottedFigure =
    PlottedFigure { key: "core", label: "σ/E of the Gaussian core [%]", of: |figures| figures.core };
const RMS90: PlottedFigure =
    PlottedFigure { key: "rms90", label: "RMS90 over the mean [%]", of: |figures| figures.rms90 };
const BIAS: PlottedFigure = PlottedFigure { key: "bias", label: "Bias [%]", of: |figures| figures.bias };
const TAILS: PlottedFigure =
    PlottedFigure { key: "tails", label: "Events in the tails [%]", of: |figures| figures.tails };
const WITHIN_ERROR: PlottedFigure =
    PlottedFigure { key: "within-error", label: "Events within their error [%]", of: |figures| figures.within_error };
const FLAGGED: PlottedFigure =
    PlottedFigure { key: "flagged", label: "Events out of range [%]", of: |figures| figures.out_of_range };

/// All events or the contained ones.
#[derive(Clone, Copy)]
struct PlottedSelection {
    key: &'static str,
    words: &'static str,
    of: fn(&ParticleFigures) -> Option<&SelectionFigures>,
}

const ALL: PlottedSelection = PlottedSelection { key: "", words: "all events", of: |figures| Some(&figures.all) };
const CONTAINED: PlottedSelection =
    PlottedSelection { key: "-contained", words: "contained showers", of: |figures| figures.contained.as_ref() };

pub struct ParticlePlots<'a> {
    pub particle: &'a str,
    /// Starts the names of its files.
    pub file_name: String,
    pub events: &'a [JudgedEvent],
    pub models: &'a [ModelFigures],
    pub styles: &'a [usize],
}

impl ParticlePlots<'_> {
    pub fn add_all(&self, report: &mut Report) -> Result<()> {
        if self.models[0].particles[self.particle].all.energies.is_empty() {
            return Ok(());
        }
        report.heading(&format!("{}: resolution and linearity", self.title()));
        self.add_resolution_and_linearity(report)?;
        self.add_against_energy(TAILS, ALL, "The share of events that are more than 30% from the mean.", report)?;
        self.add_fits(ALL, report)?;
        self.add_energy_tables(ALL, report)?;
        report.heading(&format!("{}: errors", self.title()));
        self.add_pulls(report)?;
        self.add_against_energy(WITHIN_ERROR, ALL, "Errors that hold cover 68% of the events at each energy.", report)?;
        if self.models[0].particles[self.particle].contained.is_some() {
            report.heading(&format!("{}: shower start and leakage", self.title()));
            self.add_containment(report)?;
            self.add_trends("start", "Shower start [layer]", |depth| depth.start, report)?;
            self.add_trends(
                "leakage",
                "Energy in the last tenth of the layers [%]",
                |depth| Some(100.0 * depth.leakage?),
                report,
            )?;
        }
        report.heading(&format!("{}: the distribution at each energy", self.title()));
        self.add_distributions(report)
    }

    pub fn add_resolution_and_linearity(&self, report: &mut Report) -> Result<()> {
        self.add_resolutions(ALL, report)?;
        self.add_against_energy(
            BIAS,
            ALL,
            "Linearity: how far the mean of the narrowest 90% is from the true energy.",
            report,
        )
    }

    fn title(&self) -> &str {
        if self.particle == UNLABELLED { "Unlabelled" } else { self.particle }
    }

    /// Each model's name, style and figures.
    fn selected(&self, selection: PlottedSelection) -> impl Iterator<Item = (&str, usize, &SelectionFigures)> {
        let models = self.models.iter().zip(self.styles);
        models.filter_map(move |(model, &style)| {
            Some((model.name.as_str(), style, (selection.of)(&model.particles[self.particle])?))
        })
    }

    fn plot_against_energy(&self, figure: PlottedFigure, selection: PlottedSelection, series: Vec<Series>) -> Plot {
        let title = format!("{}, {}", self.title(), selection.words);
        Plot { title, x: Axis::log("Beam energy [GeV]"), y: Axis::linear(figure.label), series }
    }

    fn name_of(&self, figure: PlottedFigure, selection: PlottedSelection) -> String {
        format!("{}-{}{}", self.file_name, figure.key, selection.key)
    }

    fn add_against_energy(
        &self,
        figure: PlottedFigure,
        selection: PlottedSelection,
        caption: &str,
        report: &mut Report,
    ) -> Result<()> {
        let series = self
            .selected(selection)
            .flat_map(|(name, style, figures)| Series::joined(name, style, points(figure, figures)));
        report.plot(
            &self.name_of(figure, selection),
            &self.plot_against_energy(figure, selection, series.collect()),
            caption,
        )
    }

    fn add_resolutions(&self, selection: PlottedSelection, report: &mut Report) -> Result<()> {
        for figure in [CORE, RMS90] {
            let mut series = Vec::new();
            for (name, style, figures) in self.selected(selection) {
                let name = name.to_owned();
                let fit = if figure.key == CORE.key { &figures.core_fit } else { &figures.rms90_fit };
                let curve = fit.as_ref().map(|fit| fitted_curve(fit, figures));
                series.extend(curve.map(|points| Series { name: name.clone(), style, shape: Shape::Curve, points }));
                series.push(Series { name, style, shape: Shape::Markers, points: points(figure, figures) });
            }
            let caption = "The resolution, over the measured mean. The lines are the fits a/√E ⊕ b ⊕ c/E.";
            report.plot(
                &self.name_of(figure, selection),
                &self.plot_against_energy(figure, selection, series),
                caption,
            )?;
        }
        Ok(())
    }

    fn add_fits(&self, selection: PlottedSelection, report: &mut Report) -> Result<()> {
        let row = |name: String, fit: &ResolutionFit| {
            let terms = [fit.stochastic.in_percent(), fit.constant.in_percent(), fit_term(Some(fit), |fit| fit.noise)];
            let quality = [fit.chi_squared, fit.degrees_of_freedom as f64].map(Estimate::exactly);
            (name, [&terms[..], &quality].concat())
        };
        let mut rows = Vec::new();
        for (name, _, figures) in self.selected(selection) {
            rows.extend(figures.core_fit.iter().map(|fit| row(format!("{name}, Gaussian core"), fit)));
            rows.extend(figures.rms90_fit.iter().map(|fit| row(format!("{name}, RMS90"), fit)));
        }
        if rows.is_empty() {
            report.paragraph("A fit of the resolution needs at least two energies.");
            return Ok(());
        }
        let table = Table::new(["Fit", "Term"], ["a [%]", "b [%]", "c [GeV]", "χ²", "Degrees of freedom"], rows);
        let caption = format!(
            "σ/E = a/√E ⊕ b ⊕ c/E for {}, with E in GeV. No term is negative. Where χ² is above the degrees of freedom, \
             the intervals are widened by the root of their ratio.",
            selection.words
        );
        report.table(&format!("{}-fits{}", self.file_name, selection.key), &table, &caption)
    }

    fn add_energy_tables(&self, selection: PlottedSelection, report: &mut Report) -> Result<()> {
        let columns = [CORE, RMS90, BIAS, TAILS, WITHIN_ERROR, FLAGGED];
        for ((name, _, figures), number) in self.selected(selection).zip(1..) {
            let row = |point: &EnergyPoint| {
                (point.name.clone(), columns.map(|figure| (figure.of)(&point.figures).in_percent()).into())
            };
            let table = Table::new(
                ["Energy", "Quantity"],
                columns.map(|figure| figure.label),
                figures.energies.iter().map(row),
            );
            let file = format!("{}-energies{}-{number}", self.file_name, selection.key);
            let caption = format!("{name} at each energy, on {}.", selection.words);
            if selection.key == ALL.key {
                report.table(&file, &table, &caption)?
            } else {
                report.link_table(&file, &table, &caption)?
            }
        }
        Ok(())
    }

    fn add_containment(&self, report: &mut Report) -> Result<()> {
        report.paragraph(&format!(
            "{CONTAINMENT_CUT} Such a cut hides the leakage, so its figures flatter a calorimeter."
        ));
        let kept = |point: &EnergyPoint| Point { x: point.beam_energy / 1e3, y: point.selected.in_percent() };
        let series = self
            .selected(CONTAINED)
            .take(1)
            .flat_map(|(.., figures)| Series::joined("contained", 0, figures.energies.iter().map(kept).collect()));
        let plot = Plot {
            y: Axis::percent("Events that pass the cut [%]"),
            ..self.plot_against_energy(BIAS, ALL, series.collect())
        };
        report.plot(&format!("{}-containment", self.file_name), &plot, "What the containment cut keeps.")?;
        self.add_resolutions(CONTAINED, report)?;
        self.add_against_energy(BIAS, CONTAINED, "The linearity after the containment cut.", report)?;
        self.add_fits(CONTAINED, report)?;
        self.add_energy_tables(CONTAINED, report)
    }

    /// All energies together, each event relative to its own true energy.
    fn add_trends(
        &self,
        key: &str,
        label: &str,
        quantity: fn(ShowerDepth) -> Option<f64>,
        report: &mut Report,
    ) -> Result<()> {
        let mut events: Vec<(f64, &JudgedEvent)> =
            self.events.iter().filter_map(|event| Some((quantity(event.depth)?, event))).collect();
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let range = events.get(events.len() * 99 / 100).map_or(0.0, |last| last.0 - events[0].0);
        let bins = cut_into_groups(&events, |event| event.0, range / TREND_BINS as f64, EVENTS_PER_TREND_BIN);
        let figures_of = |entry: usize| -> Vec<(f64, ResponseFigures)> {
            let of_bin = |bin: &&[(f64, &JudgedEvent)]| {
                let measured: Vec<MeasuredEvent> = bin.iter().map(|(_, event)| event.measured_by(entry)).collect();
                (bin[bin.len() / 2].0, ResponseFigures::of(&measured))
            };
            bins.iter().map(of_bin).collect()
        };
        let all: Vec<_> = (0..self.models.len()).map(figures_of).collect();
        for figure in [RMS90, BIAS, TAILS, WITHIN_ERROR] {
            let series = self.selected(ALL).zip(&all).flat_map(|((name, style, _), bins)| {
                Series::joined(
                    name,
                    style,
                    bins.iter().map(|(x, figures)| Point { x: *x, y: (figure.of)(figures).in_percent() }).collect(),
                )
            });
            let plot = Plot {
                title: self.title().to_owned(),
                x: Axis::linear(label),
                y: Axis::linear(figure.label),
                series: series.collect(),
            };
            let caption = "All energies together, so a trend can also come from the energies that a point has. Each point is at \
                           the median of its events.";
            report.plot(&format!("{}-{}-against-{key}", self.file_name, figure.key), &plot, caption)?;
        }
        Ok(())
    }

    /// A histogram of each model's values, from `low` to `high`.
    fn histograms(&self, values: impl Fn(usize) -> Vec<f64>, [low, high]: [f64; 2]) -> Vec<Series> {
        let of_model = |(entry, (name, style, _)): (usize, (&str, usize, _))| {
            let mut histogram = Histogram::new(HISTOGRAM_BINS, low, high);
            let values = values(entry);
            values.iter().for_each(|&value| histogram.fill(value, 1.0));
            (!values.is_empty()).then(|| Series::histogram(name, style, &histogram))
        };
        self.selected(ALL).enumerate().filter_map(of_model).collect()
    }

    fn add_pulls(&self, report: &mut Report) -> Result<()> {
        let pulls = |entry| self.events.iter().filter_map(|event| event.measured_by(entry).pull).collect();
        let plot = Plot {
            title: self.title().to_owned(),
            x: Axis::linear("(Measured − true energy) / stated error"),
            y: Axis::log("Share of events"),
            series: self.histograms(pulls, [-5.0, 5.0]),
        };
        report.plot(&format!("{}-pulls", self.file_name), &plot, "The pulls of all energies together.")
    }

    fn add_distributions(&self, report: &mut Report) -> Result<()> {
        for (group, number) in energy_groups(self.events).iter().zip(1..) {
            let responses =
                |entry| group.events.iter().map(|event| event.measured_by(entry).response).collect::<Vec<_>>();
            let all: Vec<f64> = (0..self.models.len()).flat_map(responses).collect();
            let [low, high] = [0.01, 0.99].map(|share| quantile(all.clone(), share));
            let margin = (0.25 * (high - low)).max(0.01);
            let plot = Plot {
                title: format!("{}, {}: {} events", self.title(), group.name, group.events.len()),
                x: Axis::linear("Measured over true energy"),
                y: Axis::linear("Share of events"),
                series: self.histograms(responses, [(low - margin).max(low.min(0.0)), high + margin]),
            };
            report.plot(&format!("{}-distribution-{number}", self.file_name), &plot, "No event is cut away.")?;
        }
        Ok(())
    }
}

fn points(figure: PlottedFigure, figures: &SelectionFigures) -> Vec<Point> {
    figures
        .counted()
        .map(|point| Point { x: point.beam_energy / 1e3, y: (figure.of)(&point.figures).in_percent() })
        .collect()
}

fn fitted_curve(fit: &ResolutionFit, figures: &SelectionFigures) -> Vec<Point> {
    let energies: Vec<_> = figures.counted().collect();
    let curve = fit.curve([energies[0], energies[energies.len() - 1]].map(|point| point.beam_energy));
    curve.map(|(energy, resolution)| Point { x: energy / 1e3, y: Estimate::exactly(100.0 * resolution) }).collect()
}
