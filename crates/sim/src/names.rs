//! The texts that name random streams and libraries.
//!
//! A stream's name decides the events that a seed gives. A library's name is in event files and in models, which use it to
//! leave out the showers that they were trained on. So every character is spelled out here, and none may change. To add a
//! setting, append its text only where it is not at its default.

use caloscope_core::{AngleRange, Beam, Detector, Particle, ReadoutKind, Response, Section, Seed, Spectrum, Timing};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    SimulationMethod,
    geant4::SoftLimits,
    source::{Energies, ParticleSource},
};

/// Raise it only when the showers in a library change. Models then rightly take it for another library.
pub const LIBRARY_VERSION: u32 = 3;

/// Is in the name of each of a run's streams. Runs that differ in it share no shower, so one can test a model that the
/// other trained.
pub fn run_conditions(method: SimulationMethod, beam: Beam, detector: &Detector) -> u64 {
    let method = match method {
        SimulationMethod::Full => "Full",
        SimulationMethod::Fast => "Fast",
    };
    let responses: Vec<String> = detector.sections().iter().map(|section| response_text(detector, section)).collect();
    let timing = detector.timing().map(|Timing { resolution, merge, bunch }| {
        format!(", resolution={} ns, merge={} ns, bunch={} ns", resolution.0, merge.unwrap_or_default().0, bunch.0)
    });
    let beam = beam_text(beam, detector);
    let limit = detector.physics().photonuclear_limit.map(|limit| format!(", photonuclear_limit={} MeV", limit.0));
    let additions: String = [timing, limit].into_iter().flatten().collect();
    xxh3_64(format!("{method} {beam} {}{additions}", responses.join(" ")).as_bytes())
}

fn beam_text(beam: Beam, detector: &Detector) -> String {
    let Beam { x, y, half_width, sigma, whole_face, angle: _, azimuth: _, target_distance, multiplicity } = beam;
    let parts = [
        Some(format!("x={} mm, y={} mm, half_width={} mm, sigma={} mm", x.0, y.0, half_width.0, sigma.0)),
        Some(direction_text(beam)),
        (whole_face != detector.pileup().is_some()).then(|| format!("whole_face={whole_face}")),
        target_distance.map(|distance| format!("target_distance={} mm", distance.0)),
        multiplicity.map(|multiplicity| format!("multiplicity={multiplicity}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn direction_text(beam: Beam) -> String {
    let [angle, azimuth] = [beam.angle, beam.azimuths()].map(|AngleRange { low, high }| {
        if low == high { format!("{} deg", low.0) } else { format!("{} deg..{} deg", low.0, high.0) }
    });
    format!("angle={angle}, azimuth={azimuth}")
}

fn response_text(detector: &Detector, section: &Section) -> String {
    // Every field is named, so that a new one cannot be forgotten.
    let Response {
        mip,
        threshold,
        photoelectrons_per_mip,
        photoelectrons_per_mev,
        sipm_pixels,
        noise,
        gain_spread,
        readout,
        dead_fraction,
        seed,
    } = &section.response;
    let optional = |text: Option<String>| text.map_or("None".to_owned(), |text| format!("Some({text})"));
    let dead = detector
        .dead_cells()
        .iter()
        .filter(|index| section.indices.contains(index))
        .map(|&index| detector.place(index));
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
    let readout = match readout {
        ReadoutKind::Analogue => String::new(),
        ReadoutKind::Thresholds(levels) => {
            levels.iter().map(|level| format!(", level: {}", decimal(level.0))).collect()
        }
        ReadoutKind::Binary => ", binary".to_owned(),
    };
    format!("Response {{ {}{readout} }}", fields.join(", "))
}

/// The shortest text that reads back as the number, with a point or an exponent.
fn decimal(number: f64) -> String {
    format!("{number:?}")
}

/// Tells the streams of one particle at one «energy» entry from those of the others in a run.
pub fn beam_particle(particle: Option<Particle>, energy: Option<Spectrum>) -> String {
    let particle = particle.map(|particle| format!(" {}", particle.pdg));
    particle.unwrap_or_default() + &energy.map(|spectrum| format!(" {}", spectrum_text(spectrum))).unwrap_or_default()
}

fn spectrum_text(spectrum: Spectrum) -> String {
    let [low, high] = spectrum.limits();
    let in_gev = |energy: f64| (energy / 1e3) as f32;
    let shape = if spectrum.is_flat() { "flat:" } else { "" };
    if low == high { format!("{}GeV", in_gev(low)) } else { format!("{shape}{}GeV..{}GeV", in_gev(low), in_gev(high)) }
}

/// What a library of single particles holds.
pub fn photon_subject(source: &ParticleSource, seed: Seed) -> String {
    let ParticleSource { particle, energies, beam, .. } = source;
    let particles = if *particle == Particle::PHOTON { "photons".to_owned() } else { particle.pdg.to_string() };
    let energies = match *energies {
        Energies::Spectrum(spectrum) => spectrum_text(spectrum),
        Energies::Gaussian { mean, spread } => format!("{} ± {} MeV", mean.0, spread.0),
    };
    let direction = match beam.target_distance {
        Some(distance) => format!(" from {} mm away", distance.0),
        None if beam.is_inclined() => format!(" at {}", direction_text(*beam)),
        None => String::new(),
    };
    format!("{particles} of {energies}{direction}, Seed {{ number: {}, reserved: {} }}", seed.number, seed.reserved)
}

/// Is in the name of a mixer's streams. It is empty for the detector's own source.
pub fn mixed_source(source: &ParticleSource) -> String {
    let text =
        |source: &ParticleSource| format!(" {} {}", source.multiplicity, photon_subject(source, Seed::default()));
    let own = ParticleSource::of_pileup(&source.detector).ok().map(|own| text(&own));
    Some(text(source)).filter(|text| Some(text) != own.as_ref()).unwrap_or_default()
}

/// What a library of pilot showers holds. Energies are in MeV.
pub fn pilot_subject(energy: f32, SoftLimits { electromagnetic, hadronic }: SoftLimits) -> String {
    let hadrons = if hadronic == electromagnetic { String::new() } else { format!(", hadrons below {hadronic} MeV") };
    format!("{energy} MeV, soft below {electromagnetic} MeV{hadrons}")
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
            let subject =
                photon_subject(&ParticleSource::of_pileup(&detector).unwrap(), Seed { number: 0, reserved: true });
            library_name("photons", &library_heading(100_000, &subject, detector.geometry_id(), "11.4.2"))
        };
        assert_eq!([name("bgo"), name("padme")], ["photons-04258f2cbbe861bc", "photons-149a43160334f43f"]);
    }

    #[test]
    fn the_texts_of_frozen_libraries_and_of_beams_stay() {
        let pilots = |energy, hadronic| pilot_subject(energy, SoftLimits { electromagnetic: 1e3, hadronic });
        assert_eq!(pilots(30e3, 1e3), "30000 MeV, soft below 1000 MeV");
        assert_eq!(pilots(60e3, 6e3), "60000 MeV, soft below 1000 MeV, hadrons below 6000 MeV");
        assert_eq!(frozen_subject(12, 30.0), "12 soft particles of pilots of 30 MeV");
        let beam = |particle: &str, energy: &str| beam_particle(particle.parse().ok(), energy.parse().ok());
        assert_eq!(beam("pi-", "500MeV..130GeV"), " -211 0.5GeV..130GeV");
        assert_eq!(beam("e-", "5GeV"), " 11 5GeV");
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
