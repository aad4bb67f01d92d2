//! The figures of "Study of residual artificial neural network for particle identification in the CEPC
//! high-granularity calorimeter prototype".

use caloscope_report::Estimate;

use crate::train::Settings;

pub const SCALE: &str = "the paper of the CEPC AHCAL prototype, with 192,000 training events, 200 epochs, 10 seeds and \
    672,000 test events from a simulation of its own";
const SEEDS: f64 = 10.0;
/// The paper calls some errors negligible, and gives none for the trees.
const NO_ERROR: f64 = f64::NAN;

pub struct PublishedModel {
    model: &'static str,
    /// Table 5: the rejection at 97, 98, 99 and 99.5%, and the accuracy in percent.
    pub figures: [f64; 5],
    /// Their standard errors over the seeds.
    errors: [f64; 5],
    /// Table 6: parameters, MiB, seconds for an epoch and milliseconds for an event.
    cost: Option<[f64; 4]>,
}

#[rustfmt::skip]
const MODELS: [PublishedModel; 7] = [
    PublishedModel { model: "bdt",     figures: [ 4003.,  1011.,  105.,  18., 99.15], errors: [NO_ERROR; 5],                    cost: None },
    PublishedModel { model: "lenet",   figures: [13427.,  6933., 1514., 314., 99.43], errors: [163.,  49., 19., 4., NO_ERROR], cost: Some([6.7e6,  25.41,  13.67,  0.71]) },
    PublishedModel { model: "alexnet", figures: [14260.,  6791., 1864., 323., 99.45], errors: [223.,  73., 36., 7., 0.04], cost: Some([5.7e7, 217.48,  51.55,  1.56]) },
    PublishedModel { model: "resnet",  figures: [23576.,  8547., 2165., 356., 99.61], errors: [202.,  85., 45., 6., 0.02], cost: Some([1.4e7,  53.66, 105.41,  1.45]) },
    PublishedModel { model: "dgcnn",   figures: [18085.,  9498., 2772., 501., 99.65], errors: [289., 102., 46., 6., NO_ERROR], cost: Some([1.8e6,   6.87,  99.96,  2.69]) },
    PublishedModel { model: "gravnet", figures: [18127.,  9942., 2516., 321., 99.47], errors: [227.,  88., 34., 4., 0.08], cost: Some([3.4e6,  13.02, 624.11, 12.60]) },
    PublishedModel { model: "dgres",   figures: [32011., 15193., 3758., 543., 99.71], errors: [204., 116., 20., 6., NO_ERROR], cost: Some([1.4e7,  53.92, 338.31,  4.89]) },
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

/// Gives `None` for a model that lacks some of its inputs or its shortcuts.
pub fn model(settings: &Settings) -> Option<&'static PublishedModel> {
    let is_whole = settings.variables.is_empty() && settings.design.shortcuts != Some(false);
    MODELS.iter().find(|published| is_whole && published.model == settings.model)
}

pub fn validation_error(settings: &Settings) -> Option<f64> {
    let asked = (settings.rate?, settings.batch?.get());
    let (.., errors) = SHORTCUTS.iter().find(|&&(rate, batch, _)| (rate, batch) == asked)?;
    Some(errors[usize::from(!settings.design.shortcuts?)])
}

impl PublishedModel {
    /// The figures, each with the standard deviation of one seed.
    pub fn with_spread(&self) -> Vec<Estimate> {
        self.figures
            .iter()
            .zip(self.errors)
            .map(|(&mean, error)| Estimate::with_error(mean, SEEDS.sqrt() * error))
            .collect()
    }

    /// A row of the report's table of costs, which has the rejection at 99% in its middle.
    pub fn cost(&self) -> Option<[f64; 5]> {
        self.cost
            .map(|[parameters, size, training, inference]| [parameters, size, self.figures[2], training, inference])
    }
}
