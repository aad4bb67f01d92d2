//! The twelve shower variables of the identification paper's appendix. None is weighted by energy.
//!
//! Positions are in cells from the detector's axis, and depths in layers from 0.

mod profile;

use caloscope_core::{Cell, Grid, Result, choices, refuse};
pub use profile::Profile;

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

pub const VARIABLES: &[Variable] = &[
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
        compute: |profile| rms(profile, |_, layer| layer.squares[0] + layer.squares[1]),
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
        compute: |profile| rms(profile, |depth, layer| (depth * depth * layer.hits) as f64),
    },
];

/// Pairs of each variable's name and its label, for the rows of a table.
pub fn variable_titles() -> impl Iterator<Item = (&'static str, &'static str)> {
    VARIABLES.iter().map(|variable| (variable.name, variable.label))
}

/// The RMS that makes a layer wide, in cells: the paper's 40 mm at a pitch of 40.3 mm.
const WIDE_LAYER_RMS: f64 = 40.0 / 40.3;

/// The variables with these names, in that order and each once; all of them for no names.
pub fn variables_named(names: &[String]) -> Result<Vec<Variable>> {
    let mut variables: Vec<Variable> = Vec::new();
    for name in names {
        let Some(variable) = VARIABLES.iter().find(|known| known.name.eq_ignore_ascii_case(name)) else {
            refuse!("unknown variable {name:?}. {}", choices(name, VARIABLES.iter().map(|known| known.name)));
        };
        if variables.iter().all(|earlier| earlier.name != variable.name) {
            variables.push(*variable);
        }
    }
    Ok(if names.is_empty() { VARIABLES.to_vec() } else { variables })
}

/// These variables of an event; none for one without cells.
pub fn measure(variables: &[Variable], grid: Grid, cells: &[Cell]) -> Vec<f32> {
    let profile = (!cells.is_empty()).then(|| Profile::new(grid, cells));
    profile
        .map(|profile| variables.iter().map(|variable| (variable.compute)(&profile) as f32).collect())
        .unwrap_or_default()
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

fn rms(profile: &Profile, squares: fn(usize, &profile::Layer) -> f64) -> f64 {
    (profile.layers.iter().enumerate().map(|(depth, layer)| squares(depth, layer)).sum::<f64>() / profile.hits as f64)
        .sqrt()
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
        .filter(|layer| layer.mean_squares().iter().all(|&square| square > WIDE_LAYER_RMS * WIDE_LAYER_RMS))
        .count() as f64
}

#[cfg(test)]
mod tests {
    use caloscope_core::Length;

    use super::*;

    fn variables(volume: [usize; 3], places: impl Iterator<Item = [usize; 3]>) -> Vec<f32> {
        let grid = Grid { layers: volume[0], rows: volume[1], columns: volume[2], pitch: Length(10.0) };
        measure(
            VARIABLES,
            grid,
            &places.map(|place| Cell { index: grid.index(place), energy: 1.0 }).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_straight_track_has_no_shower() {
        let depth = (513.5_f32).sqrt();
        let expected = [1.0, 42.0, 42.0, 42.0, 40.0, 0.5_f32.sqrt(), 1.0, 1.0, 40.0, 0.0, 0.0, depth];
        assert_eq!(variables([40, 18, 18], (0..40).map(|layer| [layer, 8, 9])), expected);
    }

    #[test]
    fn a_block_in_the_corner_of_an_uneven_grid() {
        // Layers 1 to 3, rows 2 to 4 and columns 4 to 6, so the boxes at the edge are partial.
        let found = variables([7, 5, 7], (0..27).map(|cell| [1 + cell / 9, 2 + cell / 3 % 3, 4 + cell % 3]));
        let ratio = |boxes: f32, alpha: f32| (27.0 / boxes).ln() / alpha.ln();
        let fd_1 =
            1.0 + (ratio(12.0, 2.0) + ratio(12.0, 3.0) + ratio(6.0, 6.0) + ratio(3.0, 9.0) + ratio(3.0, 18.0)) / 5.0;
        let fd_6 = 1.0 + 2_f32.ln() * (1.0 / 9_f32.ln() + 1.0 / 18_f32.ln()) / 2.0;
        let expected = [
            49.0 / 9.0,
            1.0,
            4.0,
            0.0,
            27.0,
            (19.0_f32 / 3.0).sqrt(),
            fd_1,
            fd_6,
            3.0,
            3.0,
            1.0,
            (14.0_f32 / 3.0).sqrt(),
        ];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5), "{found:?}");
    }

    #[test]
    fn hits_do_not_touch_across_an_edge_or_between_layers() {
        assert_eq!(variables([2, 4, 4], [[0, 0, 3], [0, 1, 0], [0, 3, 2], [1, 0, 2]].into_iter())[0], 1.0);
    }
}
