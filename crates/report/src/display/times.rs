//! The pulses of an event against their times.

use std::collections::BTreeSet;

use caloscope_core::{Hit, Pulse};

use super::{marks::Mark, page::Page};
use crate::{
    Axis,
    frame::Frame,
    svg::{Area, Path},
};

pub const TIME_LABEL: &str = "Time [ns]";
/// A pulse's marker, in pixels.
const DOT: f64 = 3.0;

/// Draws each pulse and each cluster at its time and its energy.
pub fn draw(page: &mut Page, area: Area, title: &str, pulses: &[Pulse], clusters: &[Hit]) {
    let pulses: Vec<[f64; 2]> = pulses.iter().map(|pulse| [pulse.time.into(), pulse.energy.into()]).collect();
    let clusters: Vec<[f64; 2]> =
        clusters.iter().filter_map(|hit| Some([hit.time?.into(), hit.energy.into()])).collect();
    let values = |axis: usize| pulses.iter().chain(&clusters).map(move |point| point[axis]);
    let frame = Frame {
        area,
        x: Axis::linear(TIME_LABEL).fitted_to(values(0)),
        y: Axis::log("Energy [MeV]").fitted_to(values(1)),
    };
    let mut taken = BTreeSet::new();
    let mut dots = Path::default();
    for centre in pulses.iter().map(|&[time, energy]| frame.pixel(time, energy)) {
        if taken.insert(centre.map(|at| (at / DOT * 2.0) as i32)) {
            dots.polygon(&Area::square(centre, DOT).corners());
        }
    }
    page.svg.path(&dots, r##"fill="#225ea8" fill-opacity="0.7""##);
    page.mark_in(&frame, Mark::Cluster, clusters.into_iter());
    frame.draw(&mut page.svg, title);
}
