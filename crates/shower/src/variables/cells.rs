//! The profile in any detector, from its cells' positions and neighbours.

use caloscope_core::{Deposits, Detector, Section};
use caloscope_task::frame::{ShowerAxis, ShowerFrame};

use super::profile::{BoxPosition, LayerProfile, Profile, count_boxes};

/// Positions are rounded to so many steps a cell. Equally wide layers then tie, however the detector was written or turned.
const STEPS_PER_CELL: f64 = 1024.0;
/// A shower that grazes a section still counts at most this path through each of its layers.
const MAX_PATH_PER_LAYER: f64 = 10.0;
/// In cells. Every second row of listed hexagons lies on the boxes' edges, and this keeps rounding from choosing its side.
const TABLE_MARGIN: f64 = 0.01;

pub fn profile(frame: &ShowerFrame, detector: &Detector, deposits: &Deposits) -> Profile {
    let cells = deposits.cells();
    let shower = frame.place(deposits);
    let mut layers = Vec::with_capacity(detector.layers());
    let mut depth = 0.0;
    for section in detector.sections() {
        let pitch = section.segmentation.pitch() / frame.cell_size();
        let path = shower.axis.map_or(1.0, |axis| path_per_layer(section, &axis));
        layers.extend((0..section.volume[0]).map(|layer| LayerProfile::empty(depth + layer as f64 * path, pitch)));
        depth += section.volume[0] as f64 * path;
    }

    let mut touching_pairs = 0;
    let mut in_cells = Vec::with_capacity(cells.len());
    for (number, (cell, hit)) in cells.iter().zip(&shower.hits).enumerate() {
        let [layer, row, column] = detector.place(cell.index);
        let rounded = hit.across.map(|mm| (mm / frame.cell_size() * STEPS_PER_CELL).round() / STEPS_PER_CELL);
        layers[layer].add(rounded, cell.energy);
        let earlier = &cells[..number];
        detector.neighbours(cell.index, |other, _| {
            touching_pairs +=
                usize::from(other < cell.index && earlier.binary_search_by_key(&other, |cell| cell.index).is_ok());
        });
        let section = detector.section_number(cell.index);
        let segmentation = &detector.sections()[section].segmentation;
        let pitch = segmentation.pitch();
        let position = match frame.sections()[section].bounds {
            None => BoxPosition::FromAxis(hit.across.map(|mm| mm / pitch)),
            // A table has no rows and columns of its own.
            Some(bounds) if segmentation.reach().is_none() => {
                BoxPosition::FromCorner([0, 1].map(|axis| (hit.across[axis] - bounds[axis][0]) / pitch + TABLE_MARGIN))
            }
            Some(_) => BoxPosition::FromCorner([column as f64, row as f64]),
        };
        in_cells.push((layer, position));
    }
    Profile {
        hits: cells.len(),
        energy: detector.energy_sum(cells),
        layers,
        touching_pairs,
        boxes: count_boxes(&in_cells),
    }
}

/// How many layers' thicknesses the axis runs within one layer.
fn path_per_layer(section: &Section, axis: &ShowerAxis) -> f64 {
    let [x, y, z] = axis.direction;
    let cosine = if section.is_planar() { z.abs() } else { x.hypot(y) };
    cosine.recip().min(MAX_PATH_PER_LAYER)
}
