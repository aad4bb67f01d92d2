//! Cells and points as bodies in space, and the boxes around them.

use caloscope_core::{Cell, Detector, Hit, Reach, Section, distance};

use super::tiles::{Tile, range};

/// The ends along x, y and z, in mm.
pub type Bounds = [[f64; 2]; 3];

/// The distance between points is measured at so many of the most energetic.
const PITCH_PROBES: usize = 9;
/// A view of points leaves out what lies far beyond all but this share of the energy on each side.
const STRAY_SHARE: f64 = 0.01;

/// A cell or a point, with its energy.
pub struct Block {
    pub centre: [f64; 3],
    pub outline: Vec<[f64; 3]>,
    /// Across its outline: along z on a plane, and along the radius in a barrel.
    pub thickness: f64,
    pub energy: f64,
    /// The number of its section.
    pub section: usize,
}

impl Block {
    pub fn of_cells(detector: &Detector, cells: &[Cell]) -> Vec<Self> {
        let thicknesses: Vec<f64> = detector.sections().iter().map(layer_thickness).collect();
        let block = |cell: &Cell| {
            let section = detector.section_number(cell.index);
            Self {
                centre: detector.centre(cell.index),
                outline: detector.outline(cell.index),
                thickness: thicknesses[section],
                energy: cell.energy.into(),
                section,
            }
        };
        cells.iter().map(block).collect()
    }

    pub fn cube(centre @ [x, y, z]: [f64; 3], side: f64, energy: f64) -> Self {
        let corners = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
        let outline = corners.map(|[dx, dy]| [x + dx * side, y + dy * side, z]).into();
        Self { centre, outline, thickness: side, energy, section: 0 }
    }

    /// Its ends along x, y or z, if it lies on a plane.
    pub fn ends(&self, axis: usize) -> [f64; 2] {
        if axis == 2 {
            [-0.5, 0.5].map(|half| self.centre[2] + half * self.thickness)
        } else {
            range(self.outline.iter().map(|corner| corner[axis]))
        }
    }

    /// As it appears when one looks along the axis that is not among these.
    pub fn seen_in(&self, axes: [usize; 2]) -> Tile {
        if axes == [0, 1] {
            Tile::new(self.outline.iter().map(|&[x, y, _]| [x, y]).collect(), self.energy)
        } else {
            Tile::rectangle(axes.map(|axis| self.ends(axis)), self.energy)
        }
    }
}

/// From one layer to the next. A table may not state that, and then its cells tell.
pub fn layer_thickness(section: &Section) -> f64 {
    let last = section.volume[0] - 1;
    let [front, back] = [0, last].map(|layer| {
        let [x, y, z] = section.segmentation.centre([layer, 0, 0]);
        if section.is_planar() { z } else { x.hypot(y) }
    });
    let measured = (back - front).abs() / last as f64;
    [section.depths.spacing, measured].into_iter().find(|&mm| mm > 0.0).unwrap_or(section.segmentation.pitch())
}

/// The centres that mark a section's ends. Only a table needs all its cells for that, and it holds them anyway.
fn outermost_centres(section: &Section) -> Vec<[f64; 3]> {
    let segmentation = &section.segmentation;
    match segmentation.reach() {
        Some(_) => vec![segmentation.centre([0; 3]), segmentation.centre(section.volume.map(|count| count - 1))],
        None => {
            let in_layer = |layer| {
                (0..section.volume[2])
                    .map(move |column| [layer, 0, column])
                    .take_while(|&place| section.has_cell(place))
            };
            (0..section.volume[0]).flat_map(in_layer).map(|place| segmentation.centre(place)).collect()
        }
    }
}

pub fn section_bounds(section: &Section) -> Bounds {
    let segmentation = &section.segmentation;
    let centres = outermost_centres(section);
    let half_pitch = segmentation.pitch() / 2.0;
    let around_centres = |axis: usize, margin: f64| widened(range(centres.iter().map(|centre| centre[axis])), margin);
    let across = |axis: usize| {
        let slabs = (0..section.volume[0].min(2)).filter_map(|layer| segmentation.half_size(layer));
        let half = match (slabs.map(|half| half[axis]).reduce(f64::max), segmentation.reach()) {
            // Hexagons reach beyond their slab.
            (Some(half), _) => half + if segmentation.is_image() { 0.0 } else { half_pitch },
            (None, Some(Reach::FromAxis(radius))) => radius,
            (None, _) if section.is_planar() => return around_centres(axis, half_pitch),
            (None, _) => radii(section)[1],
        };
        [-half, half]
    };
    [
        across(0),
        across(1),
        around_centres(2, if section.is_planar() { layer_thickness(section) / 2.0 } else { half_pitch }),
    ]
}

/// The inner and the outer radius of a section.
pub fn radii(section: &Section) -> [f64; 2] {
    if section.is_planar() {
        return [0.0, section_bounds(section)[..2].as_flattened().iter().map(|end| end.abs()).fold(0.0, f64::max)];
    }
    let [inner, outer] =
        widened(range(outermost_centres(section).iter().map(|[x, y, _]| x.hypot(*y))), layer_thickness(section) / 2.0);
    [inner.max(0.0), outer]
}

pub fn union(boxes: &[Bounds]) -> Bounds {
    [0, 1, 2].map(|axis| range(boxes.iter().flat_map(|bounds| bounds[axis])))
}

pub fn widened([low, high]: [f64; 2], margin: f64) -> [f64; 2] {
    [low - margin, high + margin]
}

/// The typical distance from a point to the nearest other, where the showers are.
pub fn point_pitch(hits: &[Hit]) -> f64 {
    let mut probes: Vec<&Hit> = hits.iter().collect();
    probes.sort_by(|a, b| b.energy.total_cmp(&a.energy));
    let to_nearest = |probe: &&Hit| {
        let distances = hits.iter().map(|hit| distance(hit.position(), probe.position()));
        distances.filter(|&mm| mm > 0.0).reduce(f64::min)
    };
    let mut pitches: Vec<f64> = probes.iter().take(PITCH_PROBES).filter_map(to_nearest).collect();
    pitches.sort_by(f64::total_cmp);
    pitches.get(pitches.len() / 2).copied().unwrap_or(1.0)
}

/// A box around the showers, which a few stray points do not blow up. The shorter sides are equal, and at least a third of the longest.
pub fn point_bounds(hits: &[Hit], pitch: f64) -> Bounds {
    let total: f64 = hits.iter().map(|hit| f64::from(hit.energy)).sum();
    let bounds = [0, 1, 2].map(|axis| {
        let mut along: Vec<(f64, f64)> = hits.iter().map(|hit| (hit.position()[axis], hit.energy.into())).collect();
        along.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [first, low, high, last] = [0.0, STRAY_SHARE, 1.0 - STRAY_SHARE, 1.0].map(|share| {
            let mut rest = share * total;
            let reached = along.iter().find(|(_, energy)| {
                rest -= energy;
                rest < 0.0
            });
            reached.or(along.last()).map_or(0.0, |&(at, _)| at)
        });
        let [low, high] = widened([low, high], 0.2 * (high - low));
        widened([low.max(first), high.min(last)], pitch)
    });
    let mut sides = bounds.map(|[low, high]| high - low);
    sides.sort_by(f64::total_cmp);
    let shortest = sides[1].max(sides[2] / 3.0);
    bounds.map(|ends| widened(ends, (shortest - (ends[1] - ends[0])).max(0.0) / 2.0))
}
