//! The twelve shower variables of the identification paper's appendix, and the total energy. None of the twelve is
//! weighted by energy.
//!
//! In a detector, positions are in cells from its axis, or in a barrel from the shower's, and depths in layers from 0. On
//! `points`, both are in mm.

mod cells;
mod grid;
mod points;
mod profile;
#[cfg(test)]
mod tests;

use caloscope_core::{Deposits, Geometry, Grid, Result, choices, refuse};
use caloscope_task::frame::ShowerFrame;
pub use profile::{LayerProfile, Profile};
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub struct Variable {
    pub name: &'static str,
    /// For an axis, with its unit.
    pub label: &'static str,
    /// For a caption, in whole sentences.
    pub definition: &'static str,
    pub is_whole_number: bool,
    pub compute: fn(&Profile) -> f64,
}

/// Those that `bdt` takes unless it is told otherwise.
pub const VARIABLES: &[Variable] = ALL_VARIABLES.split_at(ALL_VARIABLES.len() - 1).0;

pub const TOTAL_ENERGY: Variable = Variable {
    name: "total_energy",
    label: "Total energy [MeV]",
    definition: "The sum of all hits, each times the weight of its section.",
    is_whole_number: false,
    compute: |profile| profile.energy,
};

pub const ALL_VARIABLES: &[Variable] = &[
    Variable {
        name: "shower_density",
        label: "Shower density [hits in 3 × 3 cells]",
        definition: "The mean number of hits in the 3 × 3 cells around a hit, itself included.",
        is_whole_number: false,
        compute: |profile| 1.0 + 2.0 * profile.touching_pairs as f64 / profile.hits as f64,
    },
    Variable {
        name: "shower_start",
        label: "Shower start [layer]",
        definition: "The first of three layers in a row with at least five hits. \
            An event without a shower gets two more than the number of layers.",
        is_whole_number: true,
        compute: |profile| shower_start(profile).unwrap_or(no_shower_value(profile)) as f64,
    },
    Variable {
        name: "shower_end",
        label: "Shower end [layer]",
        definition: "After the start, the first of two layers in a row with at most two hits. \
            An event without a shower gets two more than the number of layers.",
        is_whole_number: true,
        compute: |profile| {
            shower_start(profile).map_or(no_shower_value(profile), |first| shower_end(profile, first)) as f64
        },
    },
    Variable {
        name: "shower_length",
        label: "Shower length [layers]",
        definition: "The distance from the start to the widest layer. \
            An event without a shower gets two more than the number of layers.",
        is_whole_number: true,
        compute: |profile| {
            shower_start(profile).map_or(no_shower_value(profile), |first| shower_length(profile, first)) as f64
        },
    },
    Variable {
        name: "hits",
        label: "Number of hits",
        definition: "The number of cells above the threshold.",
        is_whole_number: true,
        compute: |profile| profile.hits as f64,
    },
    Variable {
        name: "shower_radius",
        label: "Shower radius [cells]",
        definition: "The RMS distance of the hits from the detector's axis.",
        is_whole_number: false,
        compute: |profile| rms(profile, |layer| layer.squares[0] + layer.squares[1]),
    },
    Variable {
        name: "fd_1",
        label: "Fractal dimension, from single cells",
        definition: "How fast the number of hit boxes falls as single cells are merged into larger boxes.",
        is_whole_number: false,
        compute: |profile| fractal_dimension(profile, 1, &[2, 3, 6, 9, 18]),
    },
    Variable {
        name: "fd_6",
        label: "Fractal dimension, from 6 × 6 cells",
        definition: "How fast the number of hit boxes falls as boxes of 6 × 6 cells are merged into larger ones.",
        is_whole_number: false,
        compute: |profile| fractal_dimension(profile, 6, &[9, 18]),
    },
    Variable {
        name: "fired_layers",
        label: "Layers with a hit",
        definition: "The number of layers with at least one hit.",
        is_whole_number: true,
        compute: fired_layers,
    },
    Variable {
        name: "shower_layers",
        label: "Layers with a wide shower",
        definition: "The number of layers whose hits have an RMS of about one cell or more, in both x and y.",
        is_whole_number: true,
        compute: wide_layers,
    },
    Variable {
        name: "shower_layer_ratio",
        label: "Share of hit layers that are wide",
        definition: "The number of layers with a wide shower, over the number with a hit.",
        is_whole_number: false,
        compute: |profile| wide_layers(profile) / fired_layers(profile),
    },
    Variable {
        name: "z_depth",
        label: "RMS depth [layers]",
        definition: "The RMS distance of the hits from the first layer.",
        is_whole_number: false,
        compute: |profile| rms(profile, |layer| layer.depth * layer.depth * layer.hits as f64),
    },
    TOTAL_ENERGY,
];

/// Pairs of each variable's name and its label, for the rows of a table.
pub fn variable_titles() -> impl Iterator<Item = (&'static str, &'static str)> {
    ALL_VARIABLES.iter().map(|variable| (variable.name, variable.label))
}

/// The RMS that makes a layer wide, in cells: the paper's 40 mm at a pitch of 40.3 mm.
const WIDE_LAYER_RMS: f64 = 40.0 / 40.3;

/// The variables with these names, in that order and each once; the twelve for no names.
pub fn variables_named(names: &[String]) -> Result<Vec<Variable>> {
    let mut variables: Vec<Variable> = Vec::new();
    for name in names {
        let Some(variable) = ALL_VARIABLES.iter().find(|known| known.name.eq_ignore_ascii_case(name)) else {
            refuse!("unknown variable {name:?}. {}", choices(name, ALL_VARIABLES.iter().map(|known| known.name)));
        };
        if variables.iter().all(|earlier| earlier.name != variable.name) {
            variables.push(*variable);
        }
    }
    Ok(if names.is_empty() { VARIABLES.to_vec() } else { variables })
}

impl Variable {
    /// Its label where hits have no cells to count lengths in.
    pub fn label_in(&self, geometry: &Geometry) -> &'static str {
        match (geometry, self.name) {
            (Geometry::Points(_), "shower_radius") => "Shower radius [mm]",
            (Geometry::Points(_), "z_depth") => "RMS depth [mm]",
            _ => self.label,
        }
    }
}

/// Some variables, ready to be measured in one geometry.
#[derive(Clone)]
pub struct VariableSet {
    variables: Vec<Variable>,
    frame: ShowerFrame,
    grid: Option<Grid>,
}

impl VariableSet {
    pub fn new(geometry: &Geometry, variables: &[Variable]) -> Self {
        let grid = geometry.detector().and_then(|detector| detector.square_grid());
        Self { variables: variables.to_vec(), frame: ShowerFrame::new(geometry), grid }
    }

    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// None for an event without hits.
    pub fn measure(&self, deposits: &Deposits) -> Vec<f32> {
        let Some(profile) = self.profile(deposits) else { return Vec::new() };
        self.variables.iter().map(|variable| (variable.compute)(&profile) as f32).collect()
    }

    /// `[event, variable]`, for events with hits.
    pub fn matrix(&self, events: &[&Deposits]) -> Vec<f32> {
        events.par_iter().flat_map_iter(|deposits| self.measure(deposits)).collect()
    }

    /// What the variables are computed from; `None` for an event without hits.
    pub fn profile(&self, deposits: &Deposits) -> Option<Profile> {
        (!deposits.is_empty()).then(|| match (self.frame.detector(), self.grid) {
            (Some(detector), Some(grid)) => {
                grid::profile(grid, deposits.cells(), detector.energy_sum(deposits.cells()))
            }
            (Some(detector), None) => cells::profile(&self.frame, detector, deposits),
            (None, _) => points::profile(&self.frame.place(deposits)),
        })
    }
}

/// The paper's value for the start, end and length of an event without a shower.
fn no_shower_value(profile: &Profile) -> usize {
    profile.layers.len() + 2
}

/// The first of three layers in a row with at least five hits.
fn shower_start(profile: &Profile) -> Option<usize> {
    profile.layers.windows(3).position(|layers| layers.iter().all(|layer| layer.hits >= 5))
}

/// After the start, the first of two layers in a row with at most two hits; or the end of the detector.
fn shower_end(profile: &Profile, start: usize) -> usize {
    let first_quiet_layer =
        profile.layers[start..].windows(2).position(|layers| layers.iter().all(|layer| layer.hits <= 2));
    first_quiet_layer.map_or(profile.layers.len(), |offset| start + offset)
}

/// From the start to the first of the widest layers.
fn shower_length(profile: &Profile, start: usize) -> usize {
    let widths = profile.layers[start..].iter().map(|layer| layer.mean_squares().iter().sum::<f64>());
    widths.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(offset, _)| offset)
}

fn rms(profile: &Profile, squares: fn(&LayerProfile) -> f64) -> f64 {
    (profile.layers.iter().map(squares).sum::<f64>() / profile.hits as f64).sqrt()
}

/// FDᵦ = 1 + ⟨ln(Nᵦ/Nₐ) / ln α⟩, where Nₐ counts the boxes of α × α cells with a hit.
fn fractal_dimension(profile: &Profile, beta: usize, alphas: &[usize]) -> f64 {
    let term = |&alpha: &usize| (profile.boxes(beta) as f64 / profile.boxes(alpha) as f64).ln() / (alpha as f64).ln();
    1.0 + alphas.iter().map(term).sum::<f64>() / alphas.len() as f64
}

fn fired_layers(profile: &Profile) -> f64 {
    profile.layers.iter().filter(|layer| layer.hits > 0).count() as f64
}

/// Counts the layers that are wide along both x and y.
fn wide_layers(profile: &Profile) -> f64 {
    profile
        .layers
        .iter()
        .filter(|layer| layer.mean_squares().iter().all(|&square| square > (WIDE_LAYER_RMS * layer.pitch).powi(2)))
        .count() as f64
}
