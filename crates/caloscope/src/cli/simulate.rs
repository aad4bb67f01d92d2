use std::path::PathBuf;

use crate::{
    simulate,
    simulation::{Request, SimulationMethod, Spectrum, write_true_calibration},
    studies::simulate_on,
};
use caloscope_core::{Beam, Context, Detector, Multiplicity, Particle, Result, Seed};

use super::{Terminal, farm};

/// Simulate showers with Geant4
///
/// A seed gives the same events for any number of threads. After a kill or Ctrl-C, the same command resumes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope simulate --detector ahcal --particle e-,pi- --energy 5GeV,10GeV --events 1000 -o showers.parquet
  caloscope simulate --detector ahcal-beam --particle pi- --energy 2GeV..130GeV --beam x=200mm --events 9000 --fast -o pions.parquet
  caloscope simulate --detector bgo --fast --events 100000 -o crystals.parquet
  caloscope simulate --detector cepc --particle pi- --energy flat:1GeV..9GeV --beam whole_face=true,angle=0deg..20deg --events 100 -o wide.parquet
  caloscope simulate --detector padme-beam --multiplicity 1,2 --energy 20MeV..500MeV --events 1000 -o few.parquet
  caloscope simulate --detector bgo --particle pi0 --energy 5GeV --beam target_distance=2m --events 100 -o decays.parquet")]
pub struct Options {
    /// A built-in detector (ahcal, ahcal-beam, ahcal-paper, cepc, bgo, bgo-timed, padme, padme-beam) or a TOML file
    #[arg(long, value_name = "NAME|FILE.toml")]
    detector: String,
    /// The beam's particles, such as e-,pi-,mu-. Without them, a detector with pile-up has its own photons
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    particle: Vec<Particle>,
    /// The beam's kinetic energies, from 1keV to 10TeV: 5GeV,10GeV, or 2GeV..130GeV for a log-uniform spectrum, or flat:2GeV..130GeV
    #[arg(long, value_delimiter = ',', value_name = "ENERGIES")]
    energy: Vec<Spectrum>,
    /// Changes to the detector's beam: x, y, half_width, sigma, whole_face, angle, azimuth and target_distance, as in x=200mm,angle=0deg..20deg
    #[arg(long, value_name = "KEY=VALUE,...")]
    beam: Option<String>,
    /// How many particles an event has: 2, a range such as 0..50, or a list such as 1,2,5
    #[arg(long, value_name = "COUNTS")]
    multiplicity: Option<Multiplicity>,
    /// How many events of each particle at each energy
    #[arg(long, value_name = "N")]
    events: u64,
    /// The same seed gives the same events, so change it to add to a sample
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// Use the random streams that are reserved for training the built-in models
    #[arg(long)]
    reserved: bool,
    /// Reuse Geant4's stored showers, from a library that builds itself on first use
    #[arg(long)]
    fast: bool,
    /// Also write each channel's true gain, and whether it is dead, as a table for --calibration
    #[arg(long, value_name = "FILE")]
    true_calibration: Option<PathBuf>,
    /// The event file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    farm: farm::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let detector = Detector::open(&self.detector)?;
        let beam = self.beam.map_or(Ok(detector.beam()), |changes| detector.beam().with(&changes)).at("--beam")?;
        let request = Request {
            beam: Beam { multiplicity: self.multiplicity.or(beam.multiplicity), ..beam },
            detector,
            particles: self.particle,
            energies: self.energy,
            events: self.events,
            seed: Seed { number: self.seed, reserved: self.reserved },
            method: if self.fast { SimulationMethod::Fast } else { SimulationMethod::Full },
        };
        let target = terminal.target(self.output);
        let table = self.true_calibration.map(|path| terminal.target(path));
        table.iter().try_for_each(|table| table.check(&[]))?;
        let text = match self.farm.farm("cpu", terminal)? {
            Some(farm) => terminal.text(&simulate_on(&farm, &request, &target, terminal.progress)?)?,
            None => terminal.text(&simulate(&request, &target, terminal.progress)?)?,
        };
        // It is written last, so that an interrupted run resumes with the same command.
        table.iter().try_for_each(|table| write_true_calibration(&request.detector, table))?;
        Ok(text)
    }
}
