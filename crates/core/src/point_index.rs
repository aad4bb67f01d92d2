//! Finds the points near a position without looking at all the others.

use std::{collections::HashMap, ops::Range};

pub fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)).sqrt()
}

/// Points sorted into cubes. Only the cubes that have a point take memory.
#[derive(Debug)]
pub struct PointIndex {
    side: f64,
    /// Each point with its number, cube after cube.
    points: Vec<(usize, [f64; 3])>,
    cubes: HashMap<[i32; 3], Range<usize>>,
}

impl PointIndex {
    /// Searches are fastest where the cubes' `side` is once or twice their radius.
    pub fn new(points: &[[f64; 3]], side: f64) -> Self {
        let cube_of = |(_, point): &(usize, [f64; 3])| point.map(|at| (at / side).floor() as i32);
        let mut points: Vec<_> = points.iter().copied().enumerate().collect();
        points.sort_by_cached_key(cube_of);
        let mut cubes = HashMap::new();
        let mut start = 0;
        for cube in points.chunk_by(|a, b| cube_of(a) == cube_of(b)) {
            cubes.insert(cube_of(&cube[0]), start..start + cube.len());
            start += cube.len();
        }
        Self { side, points, cubes }
    }

    /// Visits each point within `radius`, with its number and its distance. The order depends only on the points.
    pub fn within(&self, centre: [f64; 3], radius: f64, mut visit: impl FnMut(usize, f64)) {
        let [xs, ys, zs] =
            centre.map(|at| ((at - radius) / self.side).floor() as i32..=((at + radius) / self.side).floor() as i32);
        for x in xs {
            for y in ys.clone() {
                for cube in zs.clone().filter_map(|z| self.cubes.get(&[x, y, z])) {
                    for &(number, point) in &self.points[cube.clone()] {
                        let apart = distance(centre, point);
                        if apart <= radius {
                            visit(number, apart);
                        }
                    }
                }
            }
        }
    }

    /// The number and the distance of the nearest point within `radius`.
    pub fn nearest(&self, centre: [f64; 3], radius: f64) -> Option<(usize, f64)> {
        let mut nearest = None;
        self.within(centre, radius, |number, apart| {
            if nearest.is_none_or(|(_, least)| apart < least) {
                nearest = Some((number, apart));
            }
        });
        nearest
    }
}
