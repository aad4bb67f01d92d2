//! The figures of "Study of residual artificial neural network for particle identification in the CEPC
//! high-granularity calorimeter prototype".

use caloscope_report::Estimate;
use caloscope_shower::VARIABLES;
use caloscope_task::{
    Options,
    study::{Published, PublishedCost},
};

use crate::evaluation::HEADLINE_KEYS;

pub const SCALE: &str = "the paper of the CEPC AHCAL prototype, with 192,000 training events, 200 epochs, 10 seeds and \
    672,000 test events from a simulation of its own. Its times are from a V100 GPU";
const SEEDS: f64 = 10.0;
/// An error that the paper does not give. It calls some negligible, and gives none for the trees.
const NONE: f64 = f64::NAN;

struct PaperRow {
    model: &'static str,
    /// Table 5: the rejection at 97, 98, 99 and 99.5%, and the accuracy in percent.
    figures: [f64; 5],
    /// Their standard errors over the seeds.
    errors: [f64; 5],
    /// Table 6: parameters, MiB, seconds for an epoch and milliseconds for an event.
    cost: Option<[f64; 4]>,
}

#[rustfmt::skip]
const MODELS: [PaperRow; 7] = [
    PaperRow { model: "bdt",     figures: [ 4003.,  1011.,  105.,  18., 99.15], errors: [NONE; 5],                    cost: None },
    PaperRow { model: "lenet",   figures: [13427.,  6933., 1514., 314., 99.43], errors: [163.,  49., 19., 4., NONE], cost: Some([6.7e6,  25.41,  13.67,  0.71]) },
    PaperRow { model: "alexnet", figures: [14260.,  6791., 1864., 323., 99.45], errors: [223.,  73., 36., 7., 0.04], cost: Some([5.7e7, 217.48,  51.55,  1.56]) },
    PaperRow { model: "resnet",  figures: [23576.,  8547., 2165., 356., 99.61], errors: [202.,  85., 45., 6., 0.02], cost: Some([1.4e7,  53.66, 105.41,  1.45]) },
    PaperRow { model: "dgcnn",   figures: [18085.,  9498., 2772., 501., 99.65], errors: [289., 102., 46., 6., NONE], cost: Some([1.8e6,   6.87,  99.96,  2.69]) },
    PaperRow { model: "gravnet", figures: [18127.,  9942., 2516., 321., 99.47], errors: [227.,  88., 34., 4., 0.08], cost: Some([3.4e6,  13.02, 624.11, 12.60]) },
    PaperRow { model: "dgres",   figures: [32011., 15193., 3758., 543., 99.71], errors: [204., 116., 20., 6., NONE], cost: Some([1.4e7,  53.92, 338.31,  4.89]) },
];

/// Table 2. It prints 0.370 for the density, where the ranking and the sum need 0.037.
pub const IMPORTANCE: [(&str, f64); 12] = [
    ("z_depth", 0.532),
    ("shower_radius", 0.186),
    ("shower_layers", 0.073),
    ("fired_layers", 0.065),
    ("shower_density", 0.037),
    ("shower_start", 0.026),
    ("shower_layer_ratio", 0.022),
    ("fd_1", 0.018),
    ("hits", 0.013),
    ("fd_6", 0.012),
    ("shower_end", 0.009),
    ("shower_length", 0.006),
];

/// Table 3: the rate, the batch size, and ResNet's validation error in percent with shortcuts and without.
const SHORTCUTS: [(f32, usize, [f64; 2]); 9] = [
    (1e-5, 64, [0.441, 0.716]),
    (1e-5, 128, [0.497, 2.445]),
    (1e-5, 256, [0.621, 5.789]),
    (1e-4, 64, [0.350, 2.009]),
    (1e-4, 128, [0.407, 1.220]),
    (1e-4, 256, [0.397, 1.385]),
    (1e-3, 64, [0.371, 0.615]),
    (1e-3, 128, [0.378, 1.015]),
    (1e-3, 256, [0.409, 1.156]),
];

/// A model that lacks some of its inputs or its shortcuts has only its validation error, if that.
pub fn published(model: &str, settings: &Options) -> Published {
    let has_all_variables = settings.get::<Vec<String>>("variables").is_none_or(|names| names.len() == VARIABLES.len());
    let is_complete = has_all_variables && settings.get("shortcuts") != Some(false);
    let row = MODELS.iter().find(|row| is_complete && row.model == model);
    Published {
        figures: row.map(PaperRow::figures).unwrap_or_default(),
        cost: row.and_then(|row| row.cost).map(|[parameters, mebibytes, seconds_per_epoch, milliseconds_per_event]| {
            PublishedCost { parameters, mebibytes, seconds_per_epoch, milliseconds_per_event }
        }),
        validation_error: validation_error(settings),
    }
}

fn validation_error(settings: &Options) -> Option<f64> {
    let asked = (settings.get("rate")?, settings.get("batch")?);
    let (.., errors) = SHORTCUTS.iter().find(|&&(rate, batch, _)| (rate, batch) == asked)?;
    Some(errors[usize::from(!settings.get::<bool>("shortcuts")?)])
}

impl PaperRow {
    /// With the standard deviation of one seed.
    fn figures(&self) -> Vec<(&'static str, Estimate)> {
        let figure = |(key, (mean, error)): (&'static str, (f64, f64))| {
            let unit = if key == "accuracy" { 0.01 } else { 1.0 };
            (key, Estimate::with_error(unit * mean, unit * SEEDS.sqrt() * error))
        };
        HEADLINE_KEYS.into_iter().zip(self.figures.into_iter().zip(self.errors)).map(figure).collect()
    }
}
