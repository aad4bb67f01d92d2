//! From deposits to what the detector reads: pulses, light, gain, noise, threshold and the error of time, in that order.

mod channels;
mod light;
pub mod noise;

use caloscope_core::{Detector, Hit, Pulse, Stream};
use channels::Channels;
use light::Light;
use noise::Noise;
use rand::Rng;
use rand_distr::StandardNormal;

/// A detector's `[response]` and `[timing]`.
pub struct Readout {
    detector: Detector,
    sections: Vec<SectionReadout>,
}

struct SectionReadout {
    light: Option<Light>,
    channels: Channels,
    noise: Option<Noise>,
}

impl Readout {
    pub fn new(detector: &Detector) -> Self {
        let sections = detector.sections().iter().map(|section| SectionReadout {
            light: Light::of(&section.response),
            channels: Channels::of(section),
            noise: Noise::of(&section.response, detector),
        });
        Self { detector: detector.clone(), sections: sections.collect() }
    }

    /// A channel's gain, which is zero where it is dead.
    pub(crate) fn gain(&self, index: u32) -> f32 {
        let channels = &self.sections[self.detector.section_number(index)].channels;
        if self.detector.is_dead(index) { 0.0 } else { channels.gain(self.detector.section_of(index), index) }
    }

    /// The hits of a trigger on noise alone.
    pub fn noise_trigger(&self, random: &mut Stream) -> Vec<Hit> {
        hits(&self.detector, self.apply(Vec::new(), random))
    }

    /// Both lists are sorted by cell. Without timing, each cell is in them at most once, at time 0.
    pub(crate) fn apply(&self, deposits: Vec<Pulse>, random: &mut Stream) -> Vec<Pulse> {
        let timing = self.detector.timing();
        let mut unread = if let Some(timing) = timing { timing.merge_into_pulses(deposits) } else { deposits };
        let mut read = Vec::with_capacity(unread.len());
        for (section, SectionReadout { light, channels, noise }) in self.detector.sections().iter().zip(&self.sections)
        {
            let later = unread.split_off(unread.partition_point(|pulse| pulse.index < section.indices.end));
            let mut pulses = std::mem::replace(&mut unread, later);
            for Pulse { index, energy, .. } in &mut pulses {
                *energy =
                    light.map_or(*energy, |light| light.measure(*energy, random)) * channels.gain(section, *index);
            }
            if let Some(noise) = noise {
                noise.add_to(&mut pulses, section.indices.clone(), random);
            }
            read.extend(pulses.into_iter().filter_map(|pulse| {
                let energy = section.response.signal(pulse.energy)?;
                let works = channels.gain(section, pulse.index) > 0.0 && !self.detector.is_dead(pulse.index);
                works.then_some(Pulse { energy, ..pulse })
            }));
        }
        if let Some(timing) = timing {
            let error = |random: &mut Stream| timing.resolution.0 * random.sample::<f64, _>(StandardNormal);
            read.iter_mut().for_each(|pulse| pulse.time += error(random) as f32);
        }
        read.sort_unstable_by(|a, b| a.index.cmp(&b.index).then(a.time.total_cmp(&b.time)));
        read
    }
}

/// A hit at the centre of each pulse's cell, with its time if the detector has timing.
pub fn hits(detector: &Detector, pulses: impl IntoIterator<Item = Pulse>) -> Vec<Hit> {
    let hit =
        |Pulse { index, energy, time }| Hit { time: detector.timing().map(|_| time), ..detector.hit(index, energy) };
    pulses.into_iter().map(hit).collect()
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Moments, Seed};

    use super::*;

    /// What 10,000 cells read, each with the same energy or none.
    fn read(response: &str, energy: Option<f32>, event: u64) -> Vec<Pulse> {
        let toml = format!(
            "name = 'test'\nlayer = [{{ material = 'G4_Si', thickness = '1 mm', sensitive = true }}]\n\
             grid = {{ layers = 1, rows = 100, columns = 100, pitch = '1 mm' }}\n[response]\n{response}"
        );
        let cells = (0..10_000).filter_map(|index| Some(Pulse { index, energy: energy?, time: 0.0 })).collect();
        Readout::new(&Detector::from_toml(&toml).unwrap()).apply(cells, &mut Seed::from(1).stream("test", event))
    }

    fn assert_moments(cells: &[Pulse], mean: f64, sigma: f64) {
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

    #[test]
    fn times_are_smeared_and_noise_comes_at_any_time_of_the_bunch_but_not_on_top_of_a_signal() {
        let response =
            "noise = '1 MeV'\nthreshold = '1 MeV'\n[timing]\nresolution = '2 ns'\nmerge = '50 ns'\nbunch = '200 ns'";
        let (signals, noise): (Vec<_>, Vec<_>) =
            read(response, Some(50.0), 0).iter().partition(|pulse| pulse.energy > 20.0);
        let times =
            |pulses: &[Pulse]| pulses.iter().map(|&pulse| Pulse { energy: pulse.time, ..pulse }).collect::<Vec<_>>();
        assert_moments(&times(&signals), 0.0, 2.0);
        assert!(signals.len() == 10_000 && noise.len().abs_diff(1587 * 3 / 4) < 130, "{}", noise.len());
        assert_moments(&times(&noise), 125.0, 150.0 / 12_f64.sqrt());
    }

    #[test]
    fn each_section_has_its_own_response_even_with_forty_million_pixels() {
        let toml = "name = 'test'\n[[section]]\nlayer_spacing = '1 mm'\nresponse.thresholds = ['1 MeV', '5 MeV']\n\
            grid = { layers = 1, rows = 1, columns = 2, pitch = '1 mm' }\n[[section]]\nlayer_spacing = '1 mm'\n\
            grid = { layers = 24, rows = 1280, columns = 1280, pitch = '30 um' }\n\
            response = { readout = 'binary', threshold = '2 keV', dead_fraction = '10%' }";
        let readout = Readout::new(&Detector::from_toml(toml).unwrap());
        let deposits: Vec<_> = (0..10_002).map(|index| Pulse { index, energy: 3.0, time: 0.0 }).collect();
        let [read, again] =
            [0, 1].map(|event| readout.apply(deposits.clone(), &mut Seed::from(1).stream("test", event)));
        assert!(
            read[..2].iter().all(|pulse| pulse.energy == 1.0) && read[2..].iter().all(|pulse| pulse.energy == 0.002)
        );
        assert!(read.len().abs_diff(9002) < 120 && read == again, "{}", read.len());
    }
}
