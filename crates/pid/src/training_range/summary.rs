//! A few numbers that say what a shower is like, whatever model looks at it.

use caloscope_nn::{Batch, FittedLine, Point};

pub const NUMBERS: usize = 12;
/// In the units of a network's points. Sizes are logarithms, so that a factor moves each by a step.
pub type ShowerSummary = [f32; NUMBERS];

/// A shower's front is the layer of its third hit, so that noise before it does not count.
const STRAY_HITS: usize = 2;

pub fn summaries(batch: &Batch) -> impl Iterator<Item = ShowerSummary> {
    (0..batch.events()).map(|event| summary(batch.event(event)))
}

fn summary(points: &[Point]) -> ShowerSummary {
    let line = FittedLine::through(points);
    let [depth, row, column] = line.centre;
    let mut sums = [0.0; 6];
    for point @ Point { place, value, .. } in points {
        let along = place[0] - depth;
        let terms = [
            *value,
            value.sqrt(),
            along,
            value * along * along,
            value * along * along * along,
            value * line.squared_distance(point),
        ];
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    let [energy, roots, depths_of_hits, second_moment, third_moment, squared_radii] = sums;
    let hits = points.len() as f32;
    // One layer and a third of a cell are added, so that a lone hit has a size.
    let length = (second_moment / energy + 1.0).sqrt();
    let width = (squared_radii / energy + 0.1).sqrt();
    let front = points.get(STRAY_HITS).or(points.last()).map_or(0.0, |point| point.place[0]);
    [
        energy.ln(),
        (energy / hits).ln(),
        // The usual hit's energy, in which a few high ones count little.
        2.0 * (roots / hits).ln(),
        depth,
        depth + depths_of_hits / hits,
        front.asinh(),
        length.ln(),
        // The skewness along the depth, which changes sign if z is reversed.
        third_moment / energy / length.powi(3),
        width.ln(),
        line.slope(),
        row,
        column,
    ]
}
