//! The finders that need no network, a file each.

mod clue;
mod island;
mod local_maxima;
mod radius;
mod settings;
mod tuning;

use caloscope_core::{Cell, Context, Detector, Energy, Error, Grid, Length, Result, choices, invalid, refuse};
use serde::{Deserialize, Serialize};
use settings::{ClassicalSettings, has_bgo_photons, seed_from};

use crate::{Cluster, crystals::Crystals};

pub const METHODS: [&ClassicalMethod; 4] = [&local_maxima::LOCAL_MAXIMA, &island::ISLAND, &radius::RADIUS, &clue::CLUE];

pub struct ClassicalMethod {
    pub name: &'static str,
    /// What tuning on `bgo` gives.
    bgo_settings: ClassicalSettings,
    /// The values of `radius` that tuning tries. A method without any has no such setting.
    radii: &'static [f32],
    /// The same for `density_radius`.
    density_radii: &'static [f32],
    find: fn(&Crystals, &ClassicalSettings) -> Vec<Cluster>,
}

/// A method with its settings.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "(String, ClassicalSettings)", into = "(String, ClassicalSettings)")]
pub struct ClassicalFinder {
    method: &'static ClassicalMethod,
    settings: ClassicalSettings,
}

impl ClassicalMethod {
    pub fn named(name: &str) -> Result<&'static Self> {
        let known = METHODS.into_iter().find(|method| method.name.eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| invalid!("unknown method {name:?}. {}", choices(name, METHODS.map(|method| method.name))))
    }

    pub fn check_grid(&self, grid: Grid) -> Result<()> {
        crate::networks::check_one_layer(self.name, grid)
    }

    /// The settings that tuning starts from, and the radii that it tries, in the form that a model file stores.
    pub(crate) fn tuning_inputs(&self) -> impl Serialize {
        (self.name, self.bgo_settings, self.radii, self.density_radii)
    }

    fn keys(&self) -> impl Iterator<Item = &'static str> {
        let radii = [("radius", self.radii), ("density_radius", self.density_radii)];
        let radii = radii.into_iter().filter(|(_, tried)| !tried.is_empty()).map(|(key, _)| key);
        ["seed", "hit"].into_iter().chain(radii).chain(["log_weight", "scale"])
    }
}

impl ClassicalFinder {
    /// A method's name, and then any changes to its settings, as in `radius,seed=10MeV,radius=50mm`.
    ///
    /// The tuned energies apply only to `bgo`. On any other detector, clusters carry what was deposited, and the seed
    /// comes from the text or from the detector.
    pub fn parse(text: &str, detector: &Detector) -> Result<Self> {
        let grid = detector.grid();
        let mut words = text.split(',');
        let method = ClassicalMethod::named(words.next().unwrap_or_default())?;
        method.check_grid(grid)?;
        let mut settings = method.bgo_settings;
        let mut seed = Some(settings.seed);
        if !has_bgo_photons(detector) {
            seed = seed_from(detector);
            settings.hit = detector.response().threshold.0 as f32;
            settings.scale = 1.0;
        }
        for change in words {
            let (key, value) = change.split_once('=').unwrap_or((change, ""));
            let energy = || value.parse().map(|Energy(mev)| mev as f32).at(key);
            let crystals = || value.parse().map(|Length(mm)| (mm / grid.pitch.0) as f32).at(key);
            let number = || value.trim().parse().map_err(|_| invalid!("{key}: {value:?} is not a number"));
            match method.keys().find(|known| known.eq_ignore_ascii_case(key.trim())) {
                Some("seed") => seed = Some(energy()?),
                Some("hit") => settings.hit = energy()?,
                Some("radius") => settings.radius = crystals()?,
                Some("density_radius") => settings.density_radius = crystals()?,
                Some("log_weight") => settings.log_weight = number()?,
                Some("scale") => settings.scale = number()?,
                _ => refuse!("{} has no setting {key:?}. {}", method.name, choices(key, method.keys())),
            }
        }
        let Some(seed) = seed else {
            refuse!(
                "{} needs the least energy that starts a cluster, and the detector {} states no threshold, noise or \
                 photon energies to take it from. Give about a tenth of your photons' energy, as in {text},seed=1GeV",
                method.name,
                detector.name()
            );
        };
        (method.name.to_owned(), ClassicalSettings { seed, ..settings }).try_into()
    }

    pub fn name(&self) -> &'static str {
        self.method.name
    }

    /// As [`Self::parse`] reads it.
    pub fn describe(&self, grid: Grid) -> String {
        let ClassicalSettings { seed, hit, radius, density_radius, log_weight, scale } = self.settings;
        let mm = |crystals: f32| format!("{:.1}mm", f64::from(crystals) * grid.pitch.0);
        let value = |key: &str| match key {
            "seed" => format!("{seed}MeV"),
            "hit" => format!("{hit}MeV"),
            "radius" => mm(radius),
            "density_radius" => mm(density_radius),
            "log_weight" => log_weight.to_string(),
            _ => format!("{scale:.3}"),
        };
        self.method.keys().fold(self.name().to_owned(), |text, key| format!("{text},{key}={}", value(key)))
    }

    pub(crate) fn find(&self, grid: Grid, cells: &[Cell]) -> Vec<Cluster> {
        let crystals = Crystals::new(grid, cells.iter().copied().filter(|cell| cell.energy >= self.settings.hit));
        let mut clusters = (self.method.find)(&crystals, &self.settings);
        clusters.iter_mut().for_each(|cluster| cluster.energy *= self.settings.scale);
        clusters
    }

    /// The same method with each of several seeds, from low to high.
    pub(crate) fn at_each_cut(self) -> impl Iterator<Item = Self> {
        let seeds = tuning::SEED_THRESHOLDS.map(|seed| seed * self.settings.seed / self.method.bgo_settings.seed);
        seeds.into_iter().map(move |seed| Self { settings: ClassicalSettings { seed, ..self.settings }, ..self })
    }
}

impl TryFrom<(String, ClassicalSettings)> for ClassicalFinder {
    type Error = Error;
    fn try_from((name, settings): (String, ClassicalSettings)) -> Result<Self> {
        settings.check(&name)?;
        Ok(Self { method: ClassicalMethod::named(&name)?, settings })
    }
}

impl From<ClassicalFinder> for (String, ClassicalSettings) {
    fn from(ClassicalFinder { method, settings }: ClassicalFinder) -> Self {
        (method.name.to_owned(), settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The clusters of each method, in crystals of `bgo` that are given by row, column and energy.
    fn clusters(cells: &[(usize, usize, f32)]) -> impl Iterator<Item = Vec<Cluster>> {
        let bgo = Detector::open("bgo").unwrap();
        let grid = bgo.grid();
        let cells: Vec<_> =
            cells.iter().map(|&(row, column, energy)| Cell { index: grid.index([0, row, column]), energy }).collect();
        METHODS.into_iter().map(move |method| {
            ClassicalFinder::parse(&format!("{},scale=1,hit=0MeV", method.name), &bgo).unwrap().find(grid, &cells)
        })
    }

    #[test]
    fn two_equal_neighbours_are_one_cluster_between_them() {
        for found in clusters(&[(14, 14, 100.0), (14, 15, 100.0)]) {
            assert_eq!(found.len(), 1);
            assert!((found[0].x - 10.0).abs() < 1e-3 && (found[0].energy - 200.0).abs() < 1e-3, "{found:?}");
        }
    }

    #[test]
    fn far_showers_keep_their_own_energy_even_in_a_corner() {
        for mut found in clusters(&[(0, 0, 300.0), (0, 1, 8.0), (1, 0, 8.0), (20, 20, 50.0)]) {
            found.sort_by(|a, b| a.x.total_cmp(&b.x));
            assert_eq!(found.iter().map(|cluster| cluster.energy.round()).collect::<Vec<_>>(), [316.0, 50.0]);
            assert!((-280.0..-275.0).contains(&found[0].x) && (found[0].x - found[0].y).abs() < 1e-3, "{found:?}");
        }
        assert!(clusters(&[]).all(|found| found.is_empty()));
    }

    #[test]
    fn a_description_reads_back() {
        let bgo = Detector::open("bgo").unwrap();
        let grid = bgo.grid();
        for method in METHODS {
            let text = ClassicalFinder::parse(method.name, &bgo).unwrap().describe(grid);
            assert_eq!(ClassicalFinder::parse(&text.to_uppercase(), &bgo).unwrap().describe(grid), text);
        }
    }
}
