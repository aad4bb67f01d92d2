//! How well models measure energies: for each particle, at each energy, with and without a containment cut.

mod depth;
mod figures;
mod plots;
mod sample;

use std::any::Any;

use caloscope_core::Result;
use caloscope_report::{Estimate, Report, Table};
use caloscope_task::{
    Judgement,
    evaluate::{Figure, FigureKind, HeldOutEvents, side_by_side},
    model::to_json,
};
pub use figures::{EnergyFigures, EnergyPoint, ModelFigures, ParticleFigures, SelectionFigures};
use plots::ParticlePlots;
use sample::JudgedSample;

use crate::{
    BeamEnergies,
    metrics::{MIN_EVENTS, ResolutionFit},
};

/// With more energies than this, the main table gives only the mean over them.
const MOST_ENERGIES_IN_TABLE: usize = 8;
/// A larger share of flagged events gets a remark.
const MANY_FLAGGED: f64 = 0.05;

pub(crate) struct EnergyJudgement {
    sample: JudgedSample,
    figures: EnergyFigures,
    styles: Vec<usize>,
}

pub(crate) fn judge(events: &mut HeldOutEvents, beam: &BeamEnergies) -> Result<EnergyJudgement> {
    let sample = JudgedSample::read(events, beam)?;
    let entries = events.entries.iter().enumerate();
    let models = entries.map(|(number, entry)| ModelFigures::of(&sample, number, &entry.name)).collect();
    let styles = events.entries.iter().map(|entry| entry.style).collect();
    Ok(EnergyJudgement { sample, figures: EnergyFigures { models }, styles })
}

/// The particle's own name is user's text, so keys and files get only its plain letters.
fn key_of(particle: &str) -> String {
    particle
        .chars()
        .map(|letter| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' })
        .take(40)
        .collect()
}

fn fit_term(fit: Option<&ResolutionFit>, term: fn(&ResolutionFit) -> Estimate) -> Estimate {
    fit.map(term).unwrap_or_default()
}

/// The few figures that stand for a particle.
fn summary(particle: &str, all: &SelectionFigures) -> [Figure; 4] {
    let fit = all.core_fit.as_ref();
    [
        ("rms90", "mean RMS90 [%]", all.mean(|figures| figures.rms90)),
        ("largest_bias", "largest bias [%]", all.largest_bias()),
        ("stochastic", "stochastic term [%]", fit_term(fit, |fit| fit.stochastic)),
        ("constant", "constant term [%]", fit_term(fit, |fit| fit.constant)),
    ]
    .map(|(key, label, estimate)| {
        Figure::new(
            &format!("{}_{key}", key_of(particle)),
            &format!("{particle}: {label}"),
            estimate,
            FigureKind::Relative,
        )
    })
}

fn table_rows(particle: &str, ParticleFigures { all, contained }: &ParticleFigures) -> Vec<(String, Estimate)> {
    let mut rows: Vec<_> = summary(particle, all).map(|figure| (figure.label.clone(), figure.shown())).into();
    let mut add = |label: &str, estimate: Estimate| rows.push((format!("{particle}: {label}"), estimate));
    add("noise term [GeV]", fit_term(all.core_fit.as_ref(), |fit| fit.noise));
    if all.counted().count() <= MOST_ENERGIES_IN_TABLE {
        all.counted().for_each(|point| add(&format!("RMS90 at {} [%]", point.name), point.figures.rms90.in_percent()));
    }
    add("mean share in the tails [%]", all.mean(|figures| figures.tails).in_percent());
    add("mean share within their error [%]", all.mean(|figures| figures.within_error).in_percent());
    if let Some(contained) = contained {
        add("mean RMS90, contained showers [%]", contained.mean(|figures| figures.rms90).in_percent());
    }
    rows
}

impl EnergyJudgement {
    /// Pions, which are what a hadronic calorimeter is judged by, or else the particle with the most events.
    fn main_particle(&self) -> Option<&String> {
        let particles = self.sample.particles.iter();
        particles.max_by_key(|(name, events)| (*name == "pion", events.len())).map(|(name, _)| name)
    }

    fn plots(&self) -> impl Iterator<Item = ParticlePlots<'_>> {
        self.sample.particles.iter().zip(1..).map(|((particle, events), number)| ParticlePlots {
            particle,
            file_name: format!("{number}-{}", key_of(particle)),
            events,
            models: &self.figures.models,
            styles: &self.styles,
        })
    }
}

impl Judgement for EnergyJudgement {
    fn figures(&self) -> &dyn Any {
        &self.figures
    }

    fn to_json(&self) -> Result<serde_json::Value> {
        to_json(&self.figures)
    }

    fn table(&self) -> Table {
        side_by_side(self.figures.models.iter().map(|model| {
            (
                model.name.as_str(),
                model.particles.iter().flat_map(|(particle, figures)| table_rows(particle, figures)).collect(),
            )
        }))
    }

    fn caption(&self) -> String {
        "RMS90 is the RMS of the narrowest 90% of the events, over their mean, and the bias is that mean's. For a Gaussian, \
         RMS90 is 0.79 σ. The terms are a, b and c of the fit σ/E = a/√E ⊕ b ⊕ c/E to the Gaussian cores, with E in GeV. \
         Tails are more than 30% from the mean. A mean is over the energies. Intervals cover 68%."
            .to_owned()
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        for (particle, figures) in &self.figures.models[0].particles {
            let events = self.sample.particles[particle].len();
            let unused = events - figures.all.energies.iter().map(|point| point.figures.events).sum::<usize>();
            if unused > 0 {
                remarks.push(format!(
                    "{particle}: {unused} events have no figures, since fewer than {MIN_EVENTS} are near their energy."
                ));
            }
            let beyond: Vec<&str> =
                figures.all.energies.iter().filter(|point| !point.counts).map(|point| point.name.as_str()).collect();
            if !beyond.is_empty() {
                remarks.push(format!(
                    "{particle}: beyond a model's range, and so left out of plots, fits and means: {}.",
                    beyond.join("; ")
                ));
            }
            if let [only] = figures.all.counted().collect::<Vec<_>>()[..] {
                remarks.push(format!(
                    "{particle}: there is one energy, {}, so there is no fit of the resolution.",
                    only.name
                ));
            }
        }
        for (entry, (model, unanswered)) in self.figures.models.iter().zip(&self.sample.unanswered).enumerate() {
            if *unanswered > 0 {
                remarks.push(format!(
                    "{} gives no energy for {unanswered} events with hits, which count as zero.",
                    model.name
                ));
            }
            let events = || self.sample.particles.values().flatten();
            let flagged = events().filter(|event| event.measured_by(entry).is_flagged).count();
            if flagged as f64 > MANY_FLAGGED * events().count() as f64 {
                remarks.push(format!(
                    "{} flags {flagged} events as out of its range. No single event is cut for that.",
                    model.name
                ));
            }
        }
        if self.sample.has_weights {
            remarks.push("The events' weights are not used: each event counts once at its energy.".to_owned());
        }
        remarks
    }

    fn headline(&self, entry: usize) -> Vec<Figure> {
        let particles = &self.figures.models[entry].particles;
        particles.iter().flat_map(|(particle, figures)| summary(particle, &figures.all)).collect()
    }

    fn key_figures(&self, entry: usize) -> Vec<Figure> {
        let of_particle = |particle: &String| summary(particle, &self.figures.models[entry].particles[particle].all);
        self.main_particle().into_iter().flat_map(of_particle).take(2).collect()
    }

    fn add_details(&self, report: &mut Report) -> Result<()> {
        self.plots().try_for_each(|plots| plots.add_all(report))
    }

    fn add_to_check(&self, number: usize, report: &mut Report) -> Result<()> {
        let of_check = |plots: ParticlePlots<'_>| {
            ParticlePlots { file_name: format!("check-{number}-{}", plots.file_name), ..plots }
                .add_resolution_and_linearity(report)
        };
        self.plots().try_for_each(of_check)
    }
}
