//! How far apart cells and layers are, as one event's points show it.

use caloscope_core::Hit;

/// The spacing is measured at so many of the most energetic points, since their neighbours are lit too.
const PROBES: usize = 15;
/// A neighbour is in a new direction if this share of its distance leads off the line or the plane of the nearer ones.
const NEW_DIRECTION: f64 = 0.7;
/// A barrel curves out of its own plane too, but only on one side, and within so many pitches by less than this share.
const NEXT_LAYER_REACH: f64 = 10.0;
const MAX_CURVATURE: f64 = 0.3;
/// A surface's cells are about as wide as high. Two spacings that differ by more are a cell's and a layer's.
const MAX_ASPECT: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PointSpacing {
    /// The points lie on one surface, as a wall's or a barrel's crystals do, and are so many mm apart.
    Surface(f64),
    /// They fill a volume. This is the distance in mm between cells or between layers, whichever is larger.
    Volume(f64),
}

impl PointSpacing {
    pub fn of(hits: &[Hit]) -> Self {
        let mut probes: Vec<&Hit> = hits.iter().collect();
        probes.sort_by(|a, b| b.energy.total_cmp(&a.energy));
        let measured = probes.iter().take(PROBES).filter_map(|probe| Some((Self::at(probe, hits)?, probe.energy)));
        let (surface, volume): (Vec<_>, Vec<_>) =
            measured.partition(|(spacing, _)| matches!(spacing, Self::Surface(_)));
        // Each probe has a vote as large as its energy, first on the kind and then for the median.
        let votes = |probes: &[(Self, f32)]| probes.iter().map(|(_, energy)| energy).sum::<f32>();
        let mut majority = if votes(&surface) > votes(&volume) { surface } else { volume };
        majority.sort_by(|a, b| a.0.mm().total_cmp(&b.0.mm()));
        let mut to_median = votes(&majority) / 2.0;
        let median = majority.into_iter().find(|(_, energy)| {
            to_median -= energy;
            to_median <= 0.0
        });
        // A single point is a cluster at any spacing.
        median.map_or(Self::Volume(1.0), |(spacing, _)| spacing)
    }

    pub fn mm(self) -> f64 {
        let (Self::Surface(mm) | Self::Volume(mm)) = self;
        mm
    }

    /// From the nearest point, the nearest off the line to that, and the lowest above the plane of both.
    fn at(probe: &Hit, hits: &[Hit]) -> Option<Self> {
        // The direction to each other point, and its distance.
        let others = || {
            let offsets = hits.iter().map(|hit| [0, 1, 2].map(|axis| hit.position()[axis] - probe.position()[axis]));
            let with_length = offsets.map(|offset| (offset, length(offset))).filter(|&(_, mm)| mm > 0.0);
            with_length.map(|(offset, mm)| (offset.map(|along| along / mm), mm))
        };
        let nearest = |accept: &dyn Fn([f64; 3]) -> bool| {
            others().filter(|&(direction, _)| accept(direction)).min_by(|a, b| a.1.total_cmp(&b.1))
        };
        let (first, first_mm) = nearest(&|_| true)?;
        let Some((second, second_mm)) = nearest(&|direction| length(cross(first, direction)) > NEW_DIRECTION) else {
            return Some(Self::Volume(first_mm));
        };
        let normal = cross(first, second);
        let rise = |direction| dot(normal, direction) / length(normal);
        let has_side = |side: f64| nearest(&|direction| side * rise(direction) > NEW_DIRECTION).is_some();
        // A narrow shower may leave the plane only at a slant, so the lowest height counts and not the distance.
        let off_plane = || others().filter(|&(direction, _)| rise(direction).abs() > MAX_CURVATURE);
        let is_near = off_plane().any(|(_, mm)| mm < NEXT_LAYER_REACH * second_mm);
        Some(match off_plane().map(|(direction, mm)| mm * rise(direction).abs()).reduce(f64::min) {
            Some(height) if is_near || has_side(1.0) && has_side(-1.0) => Self::Volume(second_mm.max(height)),
            _ if second_mm > MAX_ASPECT * first_mm => Self::Volume(second_mm),
            _ => Self::Surface(first_mm),
        })
    }
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn length(vector: [f64; 3]) -> f64 {
    dot(vector, vector).sqrt()
}

pub fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Points of 11 × 11 cells in each layer, whose energy peaks in the middle.
    fn spacing(layers: i16, position: impl Fn([f32; 3]) -> [f32; 3]) -> PointSpacing {
        let hit = |number: i16| {
            let place = [number % 11 - 5, number / 11 % 11 - 5, number / 121 - layers / 2].map(f32::from);
            let [x, y, z] = position(place);
            Hit::new(x, y, z, 1.0 / (1.0 + place.iter().map(|at| at * at).sum::<f32>()))
        };
        PointSpacing::of(&(0..121 * layers).map(hit).collect::<Vec<_>>())
    }

    #[test]
    fn layers_are_told_from_one_curved_surface() {
        assert_eq!(spacing(9, |[x, y, z]| [0.03 * x, 0.03 * y, 4.0 * z]), PointSpacing::Volume(4.0));
        assert_eq!(spacing(9, |[x, y, z]| [30.0 * z, 40.0 * x, 40.0 * y]), PointSpacing::Volume(40.0));
        let barrel = spacing(1, |[x, y, _]| [1290.0 * (x / 50.0).cos(), 1290.0 * (x / 50.0).sin(), 22.0 * y]);
        assert_eq!(barrel, PointSpacing::Surface(22.0));
    }
}
