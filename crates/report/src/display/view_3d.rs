//! The 3D view: a box seen from above its front corner, with the beam running to the right.
//!
//! A place in the box is its x, y and z, each from 0 to 1.

use crate::{
    axis::ResolvedAxis,
    colour_scale::ColourScale,
    svg::{FRAME_STROKE, Font, Pixel, Svg},
};

const ORIGIN: Pixel = [340.0, 548.0];
/// Where the box's edges along x, y and z lead on the canvas. The axes are right-handed.
const EDGES: [Pixel; 3] = [[-170.0, -98.0], [0.0, -310.0], [590.0, -52.0]];

/// The edge of the box that carries an axis' ticks.
struct AxisEdge {
    start: [f64; 3],
    /// The direction on the canvas in which its ticks point.
    outwards: Pixel,
    title_distance: f64,
}

const AXIS_EDGES: [AxisEdge; 3] = [
    AxisEdge { start: [0.0; 3], outwards: [-0.94, 0.34], title_distance: 92.0 },
    AxisEdge { start: [1.0, 0.0, 0.0], outwards: [-1.0, 0.0], title_distance: 68.0 },
    AxisEdge { start: [0.0; 3], outwards: [0.3, 0.95], title_distance: 48.0 },
];

fn project(place: [f64; 3]) -> Pixel {
    [0, 1].map(|along| ORIGIN[along] + (0..3).map(|axis| place[axis] * EDGES[axis][along]).sum::<f64>())
}

fn with_coordinate(mut place: [f64; 3], axis: usize, to: f64) -> [f64; 3] {
    place[axis] = to;
    place
}

/// The corners of the side of a block that lies across `axis`, at `at`.
fn face_corners([low, high]: [[f64; 3]; 2], axis: usize, at: f64) -> [Pixel; 4] {
    let next = (axis + 1) % 3;
    [low, with_coordinate(low, next, high[next]), high, with_coordinate(high, next, low[next])]
        .map(|corner| project(with_coordinate(corner, axis, at)))
}

/// Draws the three far walls with their grid, and the axes.
pub fn draw_box(svg: &mut Svg, axes: &[ResolvedAxis; 3]) {
    const WALLS: [f64; 3] = [1.0, 0.0, 1.0];
    for (axis, at) in WALLS.into_iter().enumerate() {
        svg.polygon(&face_corners([[0.0; 3], [1.0; 3]], axis, at), r##"fill="#fafafa" stroke="#999999""##);
    }
    for (axis, (scale, AxisEdge { start, outwards, title_distance })) in axes.iter().zip(AXIS_EDGES).enumerate() {
        let beside = |at: f64, distance: f64| {
            let [x, y] = project(with_coordinate(start, axis, at));
            [x + distance * outwards[0], y + distance * outwards[1]]
        };
        let (font, gap) = if axis == 2 { (Font::MIDDLE, 19.0) } else { (Font::END, 11.0) };
        for tick in scale.ticks(if axis == 2 { 8.0 } else { 5.0 }) {
            let Some(label) = tick.label else { continue };
            let corner = with_coordinate(WALLS, axis, tick.position);
            let [before, after] =
                [1, 2].map(|step| (axis + step) % 3).map(|other| with_coordinate(corner, other, 1.0 - WALLS[other]));
            svg.line(&[before, corner, after].map(project), r##"fill="none" stroke="#dddddd""##);
            svg.line(&[beside(tick.position, 0.0), beside(tick.position, 7.0)], FRAME_STROKE);
            label.draw(svg, beside(tick.position, gap), font);
        }
        svg.line(&[beside(0.0, 0.0), beside(1.0, 0.0)], FRAME_STROKE);
        let angle = (EDGES[axis][1] / EDGES[axis][0]).atan().to_degrees();
        svg.text(beside(0.5, title_distance), &scale.label, Font::MIDDLE.sized(18.0).rotated(angle));
    }
}

/// Draws a block for each cell, given as its column, row and layer among `counts`. Blocks grow with their energy, so that a
/// shower's core shows through its halo.
pub fn draw_cells(svg: &mut Svg, cells: &[([usize; 3], f64)], counts: [usize; 3], colours: &ColourScale) {
    let mut cells = cells.to_vec();
    // Far cells are drawn first, so that near ones cover them.
    cells.sort_by_key(|&([column, row, layer], _)| (std::cmp::Reverse((column, layer)), row));
    for (place, energy) in cells {
        let half = 0.11 + 0.45 * colours.axis.position(energy).clamp(0.0, 0.85);
        let block =
            [-half, half].map(|offset| [0, 1, 2].map(|axis| (place[axis] as f64 + 0.5 + offset) / counts[axis] as f64));
        // Three sides of a block are visible, and each is lit differently.
        for (axis, end, brightness) in [(0, 0, 0.9), (1, 1, 1.0), (2, 0, 0.76)] {
            let paint = colours.fill(energy, brightness) + r#" stroke="black" stroke-opacity="0.3" stroke-width="0.4""#;
            svg.polygon(&face_corners(block, axis, block[end][axis]), &paint);
        }
    }
}
