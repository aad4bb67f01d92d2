//! Events as a detector with a fault would have seen them: to test a model on, or to harden it with.

use caloscope_core::{Cell, Deposits, Detector, Geometry, Hit, Pulse, ReadoutKind, Stream};
use caloscope_dataset::Shower;
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::frame::ShowerFrame;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Distortion {
    /// A factor on every cell. The threshold applies again, but what was below it cannot come back. A cell that tells only
    /// which threshold it passed stays as it is.
    pub energy_scale: f32,
    /// Their share. They are drawn anew for each event, so a result is the mean over all such detectors.
    pub dead_channels: f32,
    /// Along x, or in a barrel around it, in steps of [`ShowerFrame::cell_size`]. What leaves the detector is lost.
    pub shift: i32,
}

impl Distortion {
    pub const NONE: Self = Self { energy_scale: 1.0, dead_channels: 0.0, shift: 0 };

    pub fn apply(self, geometry: &Geometry, deposits: &Deposits, random: &mut Stream) -> Deposits {
        let mut is_alive = || random.random::<f32>() >= self.dead_channels;
        let offset = self.offset(geometry);
        let Some(detector) = geometry.detector() else {
            let distorted =
                |hit: &Hit| Hit { x: hit.x + offset as f32, energy: self.energy_scale * hit.energy, ..*hit };
            return Deposits::Points(deposits.points().iter().filter(|_| is_alive()).map(distorted).collect());
        };
        let distorted = |cell: Cell| {
            let index = if self.shift == 0 { cell.index } else { moved(detector, cell.index, offset)? };
            let is_analogue = detector.section_of(index).response.readout == ReadoutKind::Analogue;
            Some(Cell { index, energy: if is_analogue { self.energy_scale * cell.energy } else { cell.energy } })
        };
        let Some(pulses) = deposits.pulses() else {
            let cells = deposits.cells().iter().copied().filter(|_| is_alive()).filter_map(distorted);
            return Deposits::Cells(detector.read_out(cells.collect()).into());
        };
        let pulses = pulses.chunk_by(|a, b| a.index == b.index).filter(|_| is_alive()).flatten();
        let distorted = |&Pulse { index, energy, time }: &Pulse| {
            distorted(Cell { index, energy }).map(|Cell { index, energy }| Pulse { index, energy, time })
        };
        Deposits::of_pulses(detector.read_out_pulses(pulses.filter_map(distorted).collect()))
    }

    /// The true photons move with their showers. The hits stay as they were read.
    pub fn apply_to_shower(self, geometry: &Geometry, shower: &mut Shower, random: &mut Stream) {
        shower.deposits = self.apply(geometry, &shower.deposits, random);
        let Some(photons) = &mut shower.event.photons else { return };
        photons.iter_mut().for_each(|photon| photon.x += self.offset(geometry) as f32);
        if let Some([half_width, _]) = geometry.detector().and_then(|own| own.sections()[0].segmentation.half_size(0)) {
            photons.retain(|photon| f64::from(photon.x.abs()) <= half_width);
        }
    }

    /// The shift in mm.
    pub fn offset(self, geometry: &Geometry) -> f64 {
        f64::from(self.shift) * ShowerFrame::cell_size_of(geometry)
    }
}

/// The cell of the same section that lies so many mm further on.
fn moved(detector: &Detector, index: u32, offset: f64) -> Option<u32> {
    let section = detector.section_of(index);
    let [x, y, z] = detector.centre(index);
    let point = if detector.is_planar() {
        [x + offset, y, z]
    } else {
        // All layers turn by the same angle, which is the offset at the first.
        let [front_x, front_y, _] = detector.centre(0);
        let (sin, cos) = (offset / front_x.hypot(front_y)).sin_cos();
        [x * cos - y * sin, x * sin + y * cos, z]
    };
    Some(section.index(section.segmentation.locate(point)?.place))
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;

    use super::*;

    #[test]
    fn cells_are_lost_to_the_threshold_to_dead_channels_and_over_the_edge() {
        let ahcal: Geometry = "ahcal".parse().unwrap();
        let mut random = Seed::from(1).stream("test", 0);
        let cells = (0..12_960).map(|index| Cell { index, energy: [0.25, 1.0][index as usize % 2] }).collect();
        let cells = Deposits::Cells(cells);
        let mut left = |distortion: Distortion| distortion.apply(&ahcal, &cells, &mut random).count();
        assert_eq!(left(Distortion::NONE), 12_960);
        assert_eq!(left(Distortion { energy_scale: 0.9, ..Distortion::NONE }), 6_480);
        assert_eq!(left(Distortion { shift: -6, ..Distortion::NONE }), 8_640);
        assert!(left(Distortion { dead_channels: 0.25, ..Distortion::NONE }).abs_diff(9_720) < 200);
    }
}
