//! [`Response::signal`] in ONNX's operators.

use caloscope_core::{Detector, ReadoutKind, Response};
use caloscope_nn::onnx::{Operand, Wire};

/// What cells with these energies, in these layers, read. It is zero below the threshold.
pub fn signals<'a>(detector: &Detector, energies: Wire<'a>, layers: Wire<'a>) -> Wire<'a> {
    let sections = detector.sections();
    sections[1..].iter().fold(section_signals(&sections[0].response, energies), |earlier, section| {
        layers.below(section.first_layer as i64).choose(earlier, section_signals(&section.response, energies))
    })
}

fn section_signals<'a>(response: &Response, energies: Wire<'a>) -> Wire<'a> {
    if response.readout == ReadoutKind::Analogue {
        return energies.below(response.threshold.0 as f32).choose(0.0, energies);
    }
    let levels = (1..).map_while(|level| response.signal_of_level(level));
    levels.fold(0.0.on(energies.onnx), |lower, signal| {
        energies.below(least_energy(response, signal)).choose(lower, signal)
    })
}

/// The least energy that reads as this signal. Positive floats are in the order of their bits, so halving finds it.
fn least_energy(response: &Response, signal: f32) -> f32 {
    let mut too_low = f32::MIN_POSITIVE.to_bits();
    let mut enough = f32::MAX.to_bits();
    while enough - too_low > 1 {
        let middle = too_low.midpoint(enough);
        if response.signal(f32::from_bits(middle)).is_some_and(|read| read >= signal) {
            enough = middle;
        } else {
            too_low = middle;
        }
    }
    f32::from_bits(enough)
}
