//! The texts that name random streams and libraries.
//!
//! A stream's name decides the events that a seed gives. A library's name is in event files and in models, which use it to
//! leave out the showers that they were trained on. So every character is spelled out here, and none may change. To add a
//! setting, append its text only where it is not at its default.

use caloscope_core::{Beam, Detector, Pileup, Response, Seed};
use xxhash_rust::xxh3::xxh3_64;

use crate::SimulationMethod;

/// Raise it only when the showers in a library change. Models then rightly take it for another library.
pub const LIBRARY_VERSION: u32 = 3;

/// Is in the name of each of a run's streams. Runs that differ in it share no shower, so one can test a model that the
/// other trained.
pub fn run_conditions(method: SimulationMethod, beam: Beam, detector: &Detector) -> u64 {
    let method = match method {
        SimulationMethod::Full => "Full",
        SimulationMethod::Fast => "Fast",
    };
    xxh3_64(format!("{method} {} {}", beam_text(beam), response_text(detector)).as_bytes())
}

fn beam_text(Beam { x, y, half_width, sigma, angle, azimuth }: Beam) -> String {
    format!(
        "x={} mm, y={} mm, half_width={} mm, sigma={} mm, angle={} deg, azimuth={} deg",
        x.0, y.0, half_width.0, sigma.0, angle.0, azimuth.0
    )
}

fn response_text(detector: &Detector) -> String {
    // Every field is named, so that a new one cannot be forgotten.
    let Response {
        mip,
        threshold,
        photoelectrons_per_mip,
        photoelectrons_per_mev,
        sipm_pixels,
        noise,
        gain_spread,
        readout: _,
        dead_fraction,
        seed,
    } = detector.response();
    let optional = |text: Option<String>| text.map_or("None".to_owned(), |text| format!("Some({text})"));
    let dead = detector.dead_cells().iter().map(|&index| detector.place(index));
    let dead: Vec<String> = dead.map(|[layer, row, column]| format!("[{layer}, {row}, {column}]")).collect();
    let fields = [
        format!("mip: {}", optional(mip.map(|mip| format!("Energy({})", decimal(mip.0))))),
        format!("threshold: Energy({})", decimal(threshold.0)),
        format!("photoelectrons_per_mip: {}", optional(photoelectrons_per_mip.map(decimal))),
        format!("photoelectrons_per_mev: {}", optional(photoelectrons_per_mev.map(decimal))),
        format!("sipm_pixels: {}", optional(sipm_pixels.map(|pixels| pixels.to_string()))),
        format!("noise: Energy({})", decimal(noise.0)),
        format!("gain_spread: Share({})", decimal(gain_spread.0)),
        format!("dead: [{}]", dead.join(", ")),
        format!("dead_fraction: Share({})", decimal(dead_fraction.0)),
        format!("seed: {seed}"),
    ];
    format!("Response {{ {} }}", fields.join(", "))
}

/// The shortest text that reads back as the number, with a point or an exponent.
fn decimal(number: f64) -> String {
    format!("{number:?}")
}

/// Tells the streams of one particle at one «energy» entry from those of the others in a run. Energies are in MeV.
pub fn beam_particle(pdg: i32, [low, high]: [f64; 2]) -> String {
    let in_gev = |energy: f64| (energy / 1e3) as f32;
    if low == high {
        format!("{pdg} {}GeV", in_gev(low))
    } else {
        format!("{pdg} {}GeV..{}GeV", in_gev(low), in_gev(high))
    }
}

/// What a library of single photons holds.
pub fn photon_subject(Pileup { mean_energy, energy_spread, target_distance, .. }: Pileup, seed: Seed) -> String {
    let target = target_distance.map(|distance| format!(" from {} mm away", distance.0)).unwrap_or_default();
    format!(
        "photons of {} ± {} MeV{target}, Seed {{ number: {}, reserved: {} }}",
        mean_energy.0, energy_spread.0, seed.number, seed.reserved
    )
}

/// What a library of pilot showers holds. Energies are in MeV.
pub fn pilot_subject(energy: f32, soft_limit: f32) -> String {
    format!("{energy} MeV, soft below {soft_limit} MeV")
}

/// What a library of frozen showers holds.
pub fn frozen_subject(particles: usize, pilot_energy: f32) -> String {
    format!("{particles} soft particles of pilots of {pilot_energy} MeV")
}

/// All that decides a library's showers. `geant4` is [`Geant4::physics`](crate::geant4::Geant4::physics).
pub fn library_heading(shots: u64, subject: &str, geometry_id: u64, geant4: &str) -> String {
    format!("{shots} shots of {subject}, geometry {geometry_id:016x}, Geant4 {geant4}, format {LIBRARY_VERSION}")
}

pub fn library_name(kind: &str, heading: &str) -> String {
    format!("{kind}-{:016x}", xxh3_64(heading.as_bytes()))
}

#[cfg(test)]
mod tests {
    use caloscope_core::Detector;

    use super::*;

    /// As the built-in models store them.
    #[test]
    fn the_libraries_of_the_built_in_finders_keep_their_names() {
        let name = |detector: &str| {
            let detector = Detector::open(detector).unwrap();
            let subject = photon_subject(detector.pileup().unwrap(), Seed { number: 0, reserved: true });
            library_name("photons", &library_heading(100_000, &subject, detector.geometry_id(), "11.4.2"))
        };
        assert_eq!([name("bgo"), name("padme")], ["photons-04258f2cbbe861bc", "photons-149a43160334f43f"]);
    }

    #[test]
    fn the_texts_of_frozen_libraries_and_of_beams_stay() {
        assert_eq!(pilot_subject(30e3, 1e3), "30000 MeV, soft below 1000 MeV");
        assert_eq!(frozen_subject(12, 30.0), "12 soft particles of pilots of 30 MeV");
        assert_eq!(beam_particle(-211, [500.0, 130e3]), "-211 0.5GeV..130GeV");
        assert_eq!(beam_particle(11, [5e3, 5e3]), "11 5GeV");
    }

    #[test]
    fn the_built_in_detectors_keep_their_streams() {
        let conditions = ["ahcal", "ahcal-beam", "bgo", "padme"].map(|name| {
            let detector = Detector::open(name).unwrap();
            [SimulationMethod::Full, SimulationMethod::Fast]
                .map(|method| run_conditions(method, detector.beam(), &detector))
        });
        let released = [
            [17640234327718275587, 16482780629437120867],
            [11433649389502691692, 8759765921835550378],
            [6973366519924994970, 4518841734690010311],
            [14247961053395343976, 16128851581781019591],
        ];
        assert_eq!(conditions, released);
    }

    #[test]
    fn the_order_of_dead_cells_changes_no_stream() {
        let conditions = |dead: &str| {
            let toml = format!("{}dead = [{dead}]", String::from(Detector::open("ahcal").unwrap()));
            run_conditions(SimulationMethod::Full, Beam::default(), &Detector::from_toml(&toml).unwrap())
        };
        assert_eq!(conditions("[0, 1, 2], [3, 0, 0]"), conditions("[3, 0, 0], [0, 1, 2]"));
        assert_ne!(conditions("[0, 1, 2]"), conditions("[0, 2, 1]"));
    }
}
