//! A method with its settings as a user types them, such as `radius,seed=10MeV,radius=50mm`.

use caloscope_core::{Context, Detector, Energy, Geometry, Length, Result, Time, choices, invalid, refuse};

use super::{
    ClassicalFinder, ClassicalMethod, ClassicalSettings, Distance,
    settings::{has_bgo_photons, hit_from, is_analogue, seed_from},
    showers::USUAL_LINK,
};

/// The value of a setting that each event's hits decide.
const AUTO: &str = "auto";
/// In mm. The radii of finer cells would not survive being written to a tenth of a mm.
const MIN_PITCH_IN_MM: f64 = 10.0;

/// The detector, if it has only one layer, and so one pitch.
fn one_layer(geometry: &Geometry) -> Option<&Detector> {
    geometry.detector().filter(|detector| detector.layers() == 1)
}

/// The method for a user who names none.
pub fn usual_method(geometry: &Geometry) -> &'static str {
    match one_layer(geometry).map(seed_from) {
        Some(Some(_)) => "local-maxima",
        Some(None) => "local-maxima,seed=auto",
        None => "clue",
    }
}

impl ClassicalMethod {
    /// The settings that have an effect on this detector.
    fn keys(&self, geometry: &Geometry) -> impl Iterator<Item = &'static str> + Clone {
        let keys = [
            ("seed", true),
            ("hit", true),
            ("radius", !self.radii.is_empty()),
            ("density_radius", !self.density_radii.is_empty()),
            ("link", self.links_layers && one_layer(geometry).is_none()),
            ("pitch", geometry.detector().is_none()),
            ("window", geometry.detector().and_then(Detector::timing).is_some()),
            ("log_weight", true),
            ("scale", true),
        ];
        keys.into_iter().filter_map(|(key, applies)| applies.then_some(key))
    }

    /// The tuned energies apply only to `bgo`. Anywhere else, clusters carry what was deposited.
    fn usual_settings(&self, geometry: &Geometry) -> ClassicalSettings {
        match geometry.detector() {
            Some(detector) if has_bgo_photons(detector) => self.bgo_settings,
            detector => ClassicalSettings {
                // A threshold says what a cell needs to start a cluster. That is far too little for a whole shower.
                seed: detector.filter(|detector| !self.links_layers || detector.layers() == 1).and_then(seed_from),
                hit: detector.map_or(0.0, hit_from),
                scale: 1.0,
                ..self.bgo_settings
            },
        }
    }
}

impl ClassicalFinder {
    /// A method's name, and then any changes to its settings.
    pub fn parse(text: &str, geometry: &Geometry) -> Result<Self> {
        let mut words = text.split(',');
        let method = ClassicalMethod::named(words.next().unwrap_or_default())?;
        let mut settings = method.usual_settings(geometry);
        // In one layer of crystals the median hit may be noise, a fringe or a photon, so a named method asks before it trusts it.
        let mut lacks_seed = one_layer(geometry).filter(|detector| settings.seed.is_none() && is_analogue(detector));
        for change in words {
            let (key, value) = change.split_once('=').unwrap_or((change, ""));
            let is_auto = value.trim().eq_ignore_ascii_case(AUTO);
            let energy = || value.parse().map(|Energy(mev)| mev as f32).at(key);
            let length = || value.parse().map(|Length(mm)| mm as f32).at(key);
            let distance = || parse_distance(value, geometry).at(key);
            let number = || value.trim().parse().map_err(|_| invalid!("{key}: {value:?} is not a number"));
            match method.keys(geometry).find(|known| known.eq_ignore_ascii_case(key.trim())) {
                Some("seed") => {
                    settings.seed = (!is_auto).then(energy).transpose()?;
                    lacks_seed = None;
                }
                Some("hit") => settings.hit = energy()?,
                Some("radius") => settings.radius = distance()?,
                Some("density_radius") => settings.density_radius = distance()?,
                Some("link") => settings.link = Some(distance()?),
                Some("pitch") => settings.pitch = (!is_auto).then(length).transpose()?,
                Some("window") => settings.window = Some(value.parse().map(|Time(ns)| ns as f32).at(key)?),
                Some("log_weight") => settings.log_weight = number()?,
                Some("scale") => settings.scale = number()?,
                _ => refuse!(
                    "{} has no setting {key:?} on {}. {}",
                    method.name,
                    geometry.name(),
                    choices(key, method.keys(geometry))
                ),
            }
        }
        if let Some(detector) = lacks_seed {
            refuse!(
                "{} needs the least energy that starts a cluster, and the detector {} states no threshold, noise or \
                 photon energies to take it from. Give about a tenth of your photons' energy, as in {text},seed=1GeV, \
                 or seed=auto for ten times each event's median hit",
                method.name,
                detector.name()
            );
        }
        (method.name.to_owned(), settings).try_into()
    }

    /// As [`Self::parse`] reads it.
    pub fn describe(&self, geometry: &Geometry) -> String {
        let ClassicalSettings { seed, hit, radius, density_radius, log_weight, scale, link, pitch, .. } = self.settings;
        let distance = |distance: Distance| match (distance, one_layer(geometry)) {
            (Distance::Cells(cells), Some(detector)) if detector.pitch() >= MIN_PITCH_IN_MM => {
                format!("{:.1}mm", f64::from(cells) * detector.pitch())
            }
            (Distance::Cells(cells), _) => format!("{cells}cells"),
            (Distance::Length { mm }, _) => format!("{mm}mm"),
        };
        let value = |key: &str| match key {
            "seed" => seed.map_or(AUTO.to_owned(), |seed| format!("{seed}MeV")),
            "hit" => format!("{hit}MeV"),
            "radius" => distance(radius),
            "density_radius" => distance(density_radius),
            "link" => distance(link.unwrap_or(USUAL_LINK)),
            "pitch" => pitch.map_or(AUTO.to_owned(), |mm| format!("{mm}mm")),
            "window" => format!("{}ns", self.window(geometry)),
            "log_weight" => log_weight.to_string(),
            _ => format!("{scale:.3}"),
        };
        self.method.keys(geometry).fold(self.name().to_owned(), |text, key| format!("{text},{key}={}", value(key)))
    }
}

/// A length, or a number of cells such as `1.5cells`.
fn parse_distance(text: &str, geometry: &Geometry) -> Result<Distance> {
    if let Some(number) = text.trim().to_lowercase().trim_end_matches('s').strip_suffix("cell") {
        return number.trim().parse().map(Distance::Cells).map_err(|_| invalid!("{number:?} is not a number of cells"));
    }
    let Length(mm) = text.parse()?;
    Ok(match one_layer(geometry) {
        Some(detector) => Distance::Cells((mm / detector.pitch()) as f32),
        None => Distance::Length { mm: mm as f32 },
    })
}
