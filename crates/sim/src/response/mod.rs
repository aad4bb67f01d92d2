//! From the energy in a cell to what the detector reads: light, gain, noise and threshold, in that order.

mod channels;
mod light;
mod noise;

use caloscope_core::{Cell, Detector, Stream};
use channels::Channels;
use light::Light;
use noise::Noise;

/// A detector's `[response]`.
pub struct Readout {
    detector: Detector,
    light: Option<Light>,
    channels: Channels,
    noise: Option<Noise>,
}

impl Readout {
    pub fn new(detector: &Detector) -> Self {
        let response = detector.response();
        Self {
            detector: detector.clone(),
            light: Light::of(response),
            channels: Channels::of(detector),
            noise: Noise::of(response),
        }
    }

    /// `cells` are sorted by index, each at most once. Without any, the result is a trigger on noise alone.
    pub fn apply(&self, mut cells: Vec<Cell>, random: &mut Stream) -> Vec<Cell> {
        for Cell { index, energy } in &mut cells {
            *energy = self.light.map_or(*energy, |light| light.measure(*energy, random)) * self.channels.gain(*index);
        }
        if let Some(noise) = self.noise {
            noise.add_to(&mut cells, self.detector.grid().cell_count(), random);
        }
        cells.retain(|cell| self.channels.gain(cell.index) > 0.0);
        self.detector.read_out(cells)
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Moments, Seed};

    use super::*;

    /// What 10,000 cells read, each with the same energy or none.
    fn read(response: &str, energy: Option<f32>, event: u64) -> Vec<Cell> {
        let toml = format!(
            "name = 'test'\nlayer = [{{ material = 'G4_Si', thickness = '1 mm', sensitive = true }}]\n\
             grid = {{ layers = 1, rows = 100, columns = 100, pitch = '1 mm' }}\n[response]\n{response}"
        );
        let cells = (0..10_000).filter_map(|index| Some(Cell { index, energy: energy? })).collect();
        Readout::new(&Detector::from_toml(&toml).unwrap()).apply(cells, &mut Seed::from(1).stream("test", event))
    }

    fn assert_moments(cells: &[Cell], mean: f64, sigma: f64) {
        let mut found = Moments::default();
        cells.iter().for_each(|cell| found.add(cell.energy.into()));
        let error = 4.0 * sigma / (cells.len() as f64).sqrt();
        assert!((found.mean() - mean).abs() < error && (found.sigma() - sigma).abs() < error, "{found:?}");
    }

    #[test]
    fn a_mip_of_17_photoelectrons_varies_by_their_root() {
        assert_moments(&read("mip = '2 MeV'\nphotoelectrons_per_mip = 17", Some(2.0), 0), 2.0, 2.0 / 17_f64.sqrt());
    }

    #[test]
    fn as_many_photoelectrons_as_pixels_fire_63_per_cent() {
        let fired = 1.0 - (-1_f64).exp();
        let cells = read("photoelectrons_per_mev = 10\nsipm_pixels = 1000", Some(100.0), 0);
        assert_moments(&cells, 100.0 * fired, (1000.0 * fired * (1.0 - fired)).sqrt() / 10.0);
    }

    #[test]
    fn noise_widens_signals_and_lifts_its_tail_of_empty_cells_over_the_threshold() {
        let response = "noise = '1 MeV'\nthreshold = '1 MeV'";
        assert_moments(&read(response, Some(50.0), 0), 50.0, 1.0);
        // Beyond one sigma lie 15.87% of a Gaussian, with these moments.
        let empty = read(response, None, 0);
        assert!(empty.len().abs_diff(1587) < 150, "{}", empty.len());
        assert_moments(&empty, 1.525, 0.446);
    }

    #[test]
    fn gains_and_dead_cells_are_the_same_in_every_event_and_dead_cells_have_no_noise() {
        let response = "gain_spread = '5%'\ndead_fraction = '7%'";
        let cells = read(response, Some(10.0), 0);
        assert_eq!((cells.len(), &cells), (9300, &read(response, Some(10.0), 1)));
        assert_ne!(cells, read(&format!("{response}\nseed = 2"), Some(10.0), 0));
        assert_moments(&cells, 10.0, 0.5);
        let noisy = read(&format!("{response}\nnoise = '1 MeV'"), None, 0);
        assert!(noisy.iter().all(|noisy| cells.binary_search_by_key(&noisy.index, |cell| cell.index).is_ok()));
    }
}
