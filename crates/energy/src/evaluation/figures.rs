//! All figures of an evaluation, as data.

use std::collections::BTreeMap;

use caloscope_report::Estimate;
use serde::Serialize;

use super::sample::{EnergyGroup, JudgedEvent, JudgedSample, energy_groups};
use crate::metrics::{ResolutionFit, ResponseFigures, share};

#[derive(Clone, Debug, Serialize)]
pub struct EnergyFigures {
    pub models: Vec<ModelFigures>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ModelFigures {
    pub name: String,
    /// By the class of the events, or `all` for those without one.
    pub particles: BTreeMap<String, ParticleFigures>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ParticleFigures {
    /// No event is cut away.
    #[serde(flatten)]
    pub all: SelectionFigures,
    /// The events that pass the containment cut; `None` in a detector of one layer.
    pub contained: Option<SelectionFigures>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SelectionFigures {
    pub energies: Vec<EnergyPoint>,
    /// Each is `None` for a sample with one energy.
    pub core_fit: Option<ResolutionFit>,
    pub rms90_fit: Option<ResolutionFit>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EnergyPoint {
    pub name: String,
    /// In MeV; for a bin of a spectrum, the geometric mean of its events.
    pub beam_energy: f64,
    /// False where any of the models flags many of the events. Near the ends of its training a model looks better than it
    /// is, so such an energy has no part in plots, fits and means.
    pub counts: bool,
    /// The share of this energy's events that are selected.
    pub selected: Estimate,
    #[serde(flatten)]
    pub figures: ResponseFigures,
}

impl ModelFigures {
    pub(super) fn of(sample: &JudgedSample, entry: usize, name: &str) -> Self {
        let of_particle = |(particle, events): (&String, &Vec<JudgedEvent>)| {
            let groups = energy_groups(events);
            let has_depth = events.iter().any(|event| event.depth.leakage.is_some());
            let figures = ParticleFigures {
                all: SelectionFigures::of(&groups, entry, |_| true),
                contained: has_depth.then(|| SelectionFigures::of(&groups, entry, |event| event.depth.is_contained())),
            };
            (particle.clone(), figures)
        };
        Self { name: name.to_owned(), particles: sample.particles.iter().map(of_particle).collect() }
    }
}

impl SelectionFigures {
    fn of(groups: &[EnergyGroup], entry: usize, selects: fn(&JudgedEvent) -> bool) -> Self {
        let has_any_in_range = groups.iter().any(EnergyGroup::is_in_range);
        let point = |group: &EnergyGroup| {
            let selected = group.events.iter().filter(|event| selects(event));
            EnergyPoint {
                name: group.name.clone(),
                beam_energy: group.energy,
                counts: !has_any_in_range || group.is_in_range(),
                selected: share(group.events.iter().map(|event| selects(event))),
                figures: ResponseFigures::of(&selected.map(|event| event.measured_by(entry)).collect::<Vec<_>>()),
            }
        };
        let energies: Vec<EnergyPoint> = groups.iter().map(point).collect();
        let fit = |width: fn(&ResponseFigures) -> Estimate| {
            ResolutionFit::of(
                energies.iter().filter(|point| point.counts).map(|point| (point.beam_energy, width(&point.figures))),
            )
        };
        Self { core_fit: fit(|figures| figures.core), rms90_fit: fit(|figures| figures.rms90), energies }
    }

    pub fn counted(&self) -> impl Iterator<Item = &EnergyPoint> {
        self.energies.iter().filter(|point| point.counts)
    }

    /// The mean of a figure over the energies that count, each with the same weight.
    pub fn mean(&self, figure: fn(&ResponseFigures) -> Estimate) -> Estimate {
        let known = |point: &EnergyPoint| {
            let estimate = figure(&point.figures);
            Some((estimate.value?, (estimate.high? - estimate.low?) / 2.0))
        };
        let (values, errors): (Vec<f64>, Vec<f64>) = self.counted().filter_map(known).unzip();
        let count = values.len() as f64;
        Estimate::with_error(
            values.iter().sum::<f64>() / count,
            errors.iter().map(|error| error * error).sum::<f64>().sqrt() / count,
        )
    }

    /// The bias that is furthest from zero, with its sign.
    pub fn largest_bias(&self) -> Estimate {
        let size = |bias: &Estimate| bias.value.map_or(0.0, f64::abs);
        self.counted().map(|point| point.figures.bias).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or_default()
    }
}
