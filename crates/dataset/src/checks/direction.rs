//! Tells when the layers of a file run against the beam.
//!
//! A charged particle lights the first layers, and few showers reach the last. A neutral one may light only the last
//! layers of a thin calorimeter, but its showers do not end there in a narrow point.

use caloscope_core::{Result, refuse};
use caloscope_io::{Coordinates, Field};

use super::FirstEvents;

const MIN_LAYERS: usize = 8;
/// An end of the detector is so many layers, since one cell may be dead.
const END_LAYERS: usize = 2;
/// At least so many events, and this share of all, must light the back and not the front.
const MIN_EVENTS: usize = 10;
const MIN_SHARE: f64 = 0.15;
/// They must outnumber those that light the front and not the back so many times.
const MIN_EXCESS: usize = 5;
/// The mean depth of all energy lies beyond this share of the layers.
const MIN_DEPTH: f64 = 0.48;
/// The last layer's energy, as a share of the fullest layer's, is below this many times the excess of that depth. The
/// deeper a neutral beam's energy lies, the more of it is in the last layer.
const LAST_SHARE_PER_DEPTH: f64 = 2.5;

impl FirstEvents<'_> {
    /// With several sections, reversed layers are off the grid anyway.
    pub fn check_direction(&self) -> Result<()> {
        let Some(detector) = self.detector().filter(|detector| detector.is_planar()) else { return Ok(()) };
        let layers = detector.layers();
        let is_confirmed = self.source.coordinates == Some(Coordinates::default());
        if detector.sections().len() > 1 || layers < MIN_LAYERS || is_confirmed {
            return Ok(());
        }
        let mut profile = vec![0.0; layers];
        let mut from_back = 0;
        let mut from_front = 0;
        for cells in self.events.iter().filter_map(|event| detector.cells(&event.hits).ok()) {
            let layers_hit = || cells.iter().map(|cell| detector.place(cell.index)[0]);
            layers_hit().zip(&cells).for_each(|(layer, cell)| profile[layer] += f64::from(cell.energy));
            let lights_front = layers_hit().any(|layer| layer < END_LAYERS);
            let lights_back = layers_hit().any(|layer| layer >= layers - END_LAYERS);
            from_back += usize::from(lights_back && !lights_front);
            from_front += usize::from(lights_front && !lights_back);
        }
        let moment: f64 = profile.iter().enumerate().map(|(layer, energy)| (layer as f64 + 0.5) * energy).sum();
        let depth = moment / profile.iter().sum::<f64>() / layers as f64;
        let events = self.events.len();
        let are_many =
            from_back >= MIN_EVENTS.max(MIN_EXCESS * from_front) && from_back as f64 >= MIN_SHARE * events as f64;
        let last_share = profile[layers - 1] / profile.iter().copied().fold(0.0, f64::max);
        let end_in_a_point = last_share < (LAST_SHARE_PER_DEPTH * (depth - MIN_DEPTH)).min(0.9);
        if !(are_many && end_in_a_point) {
            return Ok(());
        }
        let span = detector.centre(0)[2] + detector.centre(detector.index_count() - 1)[2];
        let fix = match (self.contents.fields.contains_key(&Field::Z), self.source.coordinates) {
            (true, None) => format!("Turn it round with «coordinates=z=-z{span:+.1}mm»"),
            (true, Some(_)) => "Check the sign of z in «coordinates»".to_owned(),
            (false, _) => "Number the layers from the beam's side".to_owned(),
        };
        refuse!(
            "its z axis seems to be reversed: {from_back} of its first {events} events light the last layers and not the \
             first, and {from_front} the first and not the last. {fix}. If the particles do come from behind, confirm that \
             with «coordinates=z=z»"
        )
    }
}
