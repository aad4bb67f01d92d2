//! The 3D view: a box seen from above its front corner, with the beam running to the right.
//!
//! A place in the box is its x, y and z, each from 0 to 1.

use crate::{
    axis::Ruler,
    shades::Shades,
    svg::{Font, Pixel, RULE, Svg},
};

const ORIGIN: Pixel = [340.0, 548.0];
/// Where the box's edges along x, y and z lead on the canvas. The axes are right-handed.
const EDGES: [Pixel; 3] = [[-170.0, -98.0], [0.0, -310.0], [590.0, -52.0]];

/// The labelled edge of each axis: where it starts, where its ticks point, and how far out its title stands.
const RULED_EDGES: [([f64; 3], Pixel, f64); 3] =
    [([0.0; 3], [-0.94, 0.34], 92.0), ([1.0, 0.0, 0.0], [-1.0, 0.0], 68.0), ([0.0; 3], [0.3, 0.95], 48.0)];

fn pixel(place: [f64; 3]) -> Pixel {
    [0, 1].map(|along| ORIGIN[along] + (0..3).map(|axis| place[axis] * EDGES[axis][along]).sum::<f64>())
}

fn moved(mut place: [f64; 3], axis: usize, to: f64) -> [f64; 3] {
    place[axis] = to;
    place
}

/// The corners of the side of a block that lies across `axis`, at `at`.
fn side([low, high]: [[f64; 3]; 2], axis: usize, at: f64) -> [Pixel; 4] {
    let next = (axis + 1) % 3;
    [low, moved(low, next, high[next]), high, moved(high, next, low[next])].map(|corner| pixel(moved(corner, axis, at)))
}

/// The three far walls with their grid, and the axes.
pub fn draw_box(svg: &mut Svg, rulers: &[Ruler; 3]) {
    const WALLS: [f64; 3] = [1.0, 0.0, 1.0];
    for (axis, at) in WALLS.into_iter().enumerate() {
        svg.polygon(&side([[0.0; 3], [1.0; 3]], axis, at), r##"fill="#fafafa" stroke="#999999""##);
    }
    for (axis, (ruler, (start, outwards, title))) in rulers.iter().zip(RULED_EDGES).enumerate() {
        let beside = |at: f64, distance: f64| {
            let [x, y] = pixel(moved(start, axis, at));
            [x + distance * outwards[0], y + distance * outwards[1]]
        };
        let (font, gap) = if axis == 2 { (Font::MIDDLE, 19.0) } else { (Font::END, 11.0) };
        for tick in ruler.ticks(if axis == 2 { 8.0 } else { 5.0 }) {
            let Some(label) = tick.label else { continue };
            let corner = moved(WALLS, axis, tick.at);
            let [before, after] =
                [1, 2].map(|step| (axis + step) % 3).map(|other| moved(corner, other, 1.0 - WALLS[other]));
            svg.line(&[before, corner, after].map(pixel), r##"fill="none" stroke="#dddddd""##);
            svg.line(&[beside(tick.at, 0.0), beside(tick.at, 7.0)], RULE);
            label.draw(svg, beside(tick.at, gap), font);
        }
        svg.line(&[beside(0.0, 0.0), beside(1.0, 0.0)], RULE);
        let angle = (EDGES[axis][1] / EDGES[axis][0]).atan().to_degrees();
        svg.text(beside(0.5, title), &ruler.label, Font::MIDDLE.sized(18.0).turned(angle));
    }
}

/// A block for each cell, given as its column, row and layer among `counts`. Blocks grow with their energy, so that a
/// shower's core shows through its halo.
pub fn draw_cells(svg: &mut Svg, cells: &[([usize; 3], f64)], counts: [usize; 3], shades: &Shades) {
    let mut cells = cells.to_vec();
    // Far cells first, so that near ones cover them.
    cells.sort_by_key(|&([column, row, layer], _)| (std::cmp::Reverse((column, layer)), row));
    for (place, energy) in cells {
        let half = 0.11 + 0.45 * shades.0.place(energy).clamp(0.0, 0.85);
        let block = [-half, half].map(|offset| [0, 1, 2].map(|a| (place[a] as f64 + 0.5 + offset) / counts[a] as f64));
        for (axis, end, light) in [(0, 0, 0.9), (1, 1, 1.0), (2, 0, 0.76)] {
            let paint = shades.fill(energy, light) + r#" stroke="black" stroke-opacity="0.3" stroke-width="0.4""#;
            svg.polygon(&side(block, axis, block[end][axis]), &paint);
        }
    }
}
