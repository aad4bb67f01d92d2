//! The finders that need no network, a file each.

mod clue;
mod island;
mod local_maxima;
mod radius;
mod tuning;

use caloscope_core::{Cell, Context, Energy, Error, Grid, Length, Result, choices, invalid, refuse};
use serde::{Deserialize, Serialize};

use crate::{Cluster, crystals::Crystals};

pub const METHODS: [&Method; 4] = [&local_maxima::LOCAL_MAXIMA, &island::ISLAND, &radius::RADIUS, &clue::CLUE];

/// In crystals.
const MAX_RADIUS: f32 = 20.0;

pub struct Method {
    pub name: &'static str,
    /// What tuning on `bgo` gives.
    defaults: Settings,
    /// Whether it has a `radius`, and a `density_radius`: the values that tuning tries.
    radii: [&'static [f32]; 2],
    find: fn(&Crystals, &Settings) -> Vec<Cluster>,
}

/// Energies are in MeV and radii in crystals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Settings {
    /// The least energy, or density, that starts a cluster.
    seed: f32,
    /// Crystals with less are ignored.
    hit: f32,
    radius: f32,
    density_radius: f32,
    /// How far into a shower's tail its position is weighted.
    log_weight: f32,
    /// Makes up for the energy that clusters miss.
    scale: f32,
}

/// A method with its settings.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "(String, Settings)", into = "(String, Settings)")]
pub struct Classical {
    method: &'static Method,
    settings: Settings,
}

impl Method {
    pub fn named(name: &str) -> Result<&'static Self> {
        let known = METHODS.into_iter().find(|method| method.name.eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| invalid!("unknown method {name:?}. {}", choices(name, METHODS.map(|method| method.name))))
    }

    fn keys(&self) -> impl Iterator<Item = &'static str> {
        let radii = ["radius", "density_radius"].into_iter().zip(self.radii).filter(|(_, tried)| !tried.is_empty());
        ["seed", "hit"].into_iter().chain(radii.map(|(key, _)| key)).chain(["log_weight", "scale"])
    }
}

impl Classical {
    /// A method's name, and then any changes to its settings, as in `radius,seed=10MeV,radius=50mm`.
    pub fn parse(text: &str, grid: Grid) -> Result<Self> {
        let mut words = text.split(',');
        let method = Method::named(words.next().unwrap_or_default())?;
        if grid.layers > 1 {
            refuse!("{} is for one layer of crystals, and this detector has {} layers", method.name, grid.layers);
        }
        let mut settings = method.defaults;
        for change in words {
            let (key, value) = change.split_once('=').unwrap_or((change, ""));
            let energy = || value.parse().map(|Energy(mev)| mev as f32).at(key);
            let crystals = || value.parse().map(|Length(mm)| (mm / grid.pitch.0) as f32).at(key);
            let number = || value.trim().parse().map_err(|_| invalid!("{key}: {value:?} is not a number"));
            match method.keys().find(|known| known.eq_ignore_ascii_case(key.trim())) {
                Some("seed") => settings.seed = energy()?,
                Some("hit") => settings.hit = energy()?,
                Some("radius") => settings.radius = crystals()?,
                Some("density_radius") => settings.density_radius = crystals()?,
                Some("log_weight") => settings.log_weight = number()?,
                Some("scale") => settings.scale = number()?,
                _ => refuse!("{} has no setting {key:?}. {}", method.name, choices(key, method.keys())),
            }
        }
        (method.name.to_owned(), settings).try_into()
    }

    pub fn name(&self) -> &'static str {
        self.method.name
    }

    /// As [`Self::parse`] reads it.
    pub fn describe(&self, grid: Grid) -> String {
        let Settings { seed, hit, radius, density_radius, log_weight, scale } = self.settings;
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

    /// Itself, from a loose cut to a tight one.
    pub(crate) fn at_each_cut(self) -> impl Iterator<Item = Self> {
        let seeds = tuning::SEEDS.map(|seed| seed * self.settings.seed / self.method.defaults.seed);
        seeds.into_iter().map(move |seed| Self { settings: Settings { seed, ..self.settings }, ..self })
    }
}

impl TryFrom<(String, Settings)> for Classical {
    type Error = Error;
    fn try_from((name, settings): (String, Settings)) -> Result<Self> {
        let Settings { seed, hit, radius, density_radius, log_weight, scale } = settings;
        for (key, value, most, limit) in [
            ("seed", seed, 1e7, "10 TeV"),
            ("hit", hit, 1e7, "10 TeV"),
            ("radius", radius, MAX_RADIUS, "20 crystals"),
            ("density_radius", density_radius, MAX_RADIUS, "20 crystals"),
            ("log_weight", log_weight, 20.0, "20"),
            ("scale", scale, 1e3, "1000"),
        ] {
            if !(0.0..=most).contains(&value) {
                refuse!("the `{key}` of {name} must be from zero to {limit}");
            }
        }
        Ok(Self { method: Method::named(&name)?, settings })
    }
}

impl From<Classical> for (String, Settings) {
    fn from(Classical { method, settings }: Classical) -> Self {
        (method.name.to_owned(), settings)
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Detector;

    use super::*;

    /// The clusters of each method, in crystals of `bgo` that are given by row, column and energy.
    fn clusters(cells: &[(usize, usize, f32)]) -> impl Iterator<Item = Vec<Cluster>> {
        let grid = Detector::open("bgo").unwrap().grid();
        let cells: Vec<_> =
            cells.iter().map(|&(row, column, energy)| Cell { index: grid.index([0, row, column]), energy }).collect();
        METHODS.into_iter().map(move |method| {
            Classical::parse(&format!("{},scale=1,hit=0MeV", method.name), grid).unwrap().find(grid, &cells)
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
        let grid = Detector::open("bgo").unwrap().grid();
        for method in METHODS {
            let text = Classical::parse(method.name, grid).unwrap().describe(grid);
            assert_eq!(Classical::parse(&text.to_uppercase(), grid).unwrap().describe(grid), text);
        }
    }
}
