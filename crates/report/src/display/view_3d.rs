//! The 3D view: a box seen from above its front corner, with the beam running to the right.

use super::{
    blocks::{Block, Bounds},
    shower::SECTION_OUTLINE,
    tiles::{Tile, Tiles, range},
};
use crate::{
    Axis,
    colour_scale::ColourScale,
    svg::{Area, FRAME_STROKE, Font, Pixel, Svg},
    text::shortened,
};

/// Where a unit along x, y and z leads on the canvas. The axes are right-handed, and the view is turned by 25° and tilted by 20°.
const EDGES: [Pixel; 3] = [[-0.423, -0.310], [0.0, -0.940], [0.906, -0.145]];
/// The direction in which one looks.
const SIGHT: [f64; 3] = [0.852, -0.342, 0.397];
/// More blocks than this, or smaller ones in pixels, are summed along the line of sight instead.
const MAX_BLOCKS: usize = 2500;
const MIN_BLOCK_SIZE: f64 = 3.0;
/// The room that the labels need to the left of the box.
const LABEL_ROOM: f64 = 40.0;

/// The edge of the box that carries an axis' ticks.
struct AxisEdge {
    /// Which end of each axis it lies at.
    ends: [usize; 3],
    /// The direction on the canvas in which its ticks point.
    outwards: Pixel,
    title_distance: f64,
}

const AXIS_EDGES: [AxisEdge; 3] = [
    AxisEdge { ends: [0; 3], outwards: [-0.9, 0.44], title_distance: 88.0 },
    AxisEdge { ends: [1, 0, 0], outwards: [-1.0, 0.0], title_distance: 70.0 },
    AxisEdge { ends: [0; 3], outwards: [0.3, 0.95], title_distance: 48.0 },
];
/// Which end of each axis the far walls are at.
const WALLS: [usize; 3] = [1, 0, 1];

pub struct View3d {
    area: Area,
    bounds: Bounds,
    origin: Pixel,
    pixels_per_mm: f64,
}

fn projected(place: [f64; 3]) -> Pixel {
    [0, 1].map(|along| (0..3).map(|axis| place[axis] * EDGES[axis][along]).sum())
}

fn corner(bounds: Bounds, ends: [usize; 3]) -> [f64; 3] {
    [0, 1, 2].map(|axis| bounds[axis][ends[axis]])
}

fn with_coordinate<T: Copy>(mut place: [T; 3], axis: usize, to: T) -> [T; 3] {
    place[axis] = to;
    place
}

impl View3d {
    /// The box fills the middle of the area.
    pub fn new(area: Area, bounds: Bounds) -> Self {
        let corners = || (0..8).map(|bits| projected(corner(bounds, [bits & 1, bits >> 1 & 1, bits >> 2])));
        let [x, y] = [0, 1].map(|along| range(corners().map(|pixel| pixel[along])));
        let pixels_per_mm = ((area.width - 2.0 * LABEL_ROOM) / (x[1] - x[0])).min(area.height / (y[1] - y[0]));
        let origin = [
            area.left + area.width / 2.0 - pixels_per_mm * x[0].midpoint(x[1]),
            area.top + area.height / 2.0 - pixels_per_mm * y[0].midpoint(y[1]),
        ];
        Self { area, bounds, origin, pixels_per_mm }
    }

    pub fn pixel(&self, place: [f64; 3]) -> Pixel {
        let offset = projected(place);
        [0, 1].map(|along| self.origin[along] + self.pixels_per_mm * offset[along])
    }

    /// The corners of the side of a box that lies across `axis`, at one of its ends.
    fn side(&self, bounds: Bounds, axis: usize, end: usize) -> [Pixel; 4] {
        [[0, 0], [0, 1], [1, 1], [1, 0]].map(|[next, last]| {
            let ends = with_coordinate(with_coordinate([end; 3], (axis + 1) % 3, next), (axis + 2) % 3, last);
            self.pixel(corner(bounds, ends))
        })
    }

    /// Draws the three far walls with their grid, and the axes.
    pub fn draw_box(&self, svg: &mut Svg, labels: [&str; 3]) {
        for (axis, end) in WALLS.into_iter().enumerate() {
            svg.polygon(&self.side(self.bounds, axis, end), r##"fill="#fafafa" stroke="#999999""##);
        }
        for (axis, AxisEdge { ends, outwards, title_distance }) in AXIS_EDGES.into_iter().enumerate() {
            let [low, high] = self.bounds[axis];
            let along = |ends: [usize; 3], at: f64| {
                self.pixel(with_coordinate(corner(self.bounds, ends), axis, low + at * (high - low)))
            };
            let beside = |at: f64, distance: f64| [0, 1].map(|side| along(ends, at)[side] + distance * outwards[side]);
            let (font, gap) = if axis == 2 { (Font::MIDDLE, 19.0) } else { (Font::END, 11.0) };
            let length = (high - low) * self.pixels_per_mm * EDGES[axis][0].hypot(EDGES[axis][1]);
            let label = labels[axis];
            let ticks = (length / [36.0, 48.0, 70.0][axis]).max(1.5);
            for tick in Axis::linear(label).between(low, high).resolved().ticks(ticks) {
                let Some(label) = tick.label else { continue };
                let [before, after] =
                    [1, 2].map(|step| (axis + step) % 3).map(|other| with_coordinate(WALLS, other, 1 - WALLS[other]));
                svg.line(
                    &[before, WALLS, after].map(|ends| along(ends, tick.position)),
                    r##"fill="none" stroke="#dddddd""##,
                );
                svg.line(&[beside(tick.position, 0.0), beside(tick.position, 7.0)], FRAME_STROKE);
                // The axes x and y meet at a corner, where only one of them has room for a label.
                if axis != 0 || (1.0 - tick.position) * length > 12.0 {
                    label.draw(svg, beside(tick.position, gap), font);
                }
            }
            svg.line(&[beside(0.0, 0.0), beside(1.0, 0.0)], FRAME_STROKE);
            let angle = (EDGES[axis][1] / EDGES[axis][0]).atan().to_degrees();
            svg.text(beside(0.5, title_distance), label, Font::MIDDLE.sized(18.0).rotated(angle));
        }
    }

    /// Draws a section's edges, with its name above them.
    pub fn draw_section(&self, svg: &mut Svg, name: &str, bounds: Bounds) {
        for (axis, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            svg.polygon(&self.side(bounds, axis, end), SECTION_OUTLINE);
        }
        let [x, y] = self.pixel([bounds[0][1], bounds[1][1], bounds[2][0].midpoint(bounds[2][1])]);
        let font = Font { colour: "#444444", ..Font::MIDDLE };
        let name = shortened(name, 24);
        // The names of thin sections would cover each other.
        if font.width(&name) < 1.3 * (bounds[2][1] - bounds[2][0]) * self.pixels_per_mm {
            svg.text([x, y - 14.0], &name, font);
        }
    }

    /// Blocks grow with their energy, so that a shower's core shows through its halo.
    pub fn draw_blocks(&self, svg: &mut Svg, blocks: &[Block], colours: &ColourScale) {
        let is_visible = |block: &&Block| {
            (0..2).any(|axis| (block.ends(axis)[1] - block.ends(axis)[0]) * self.pixels_per_mm >= MIN_BLOCK_SIZE)
        };
        if blocks.len() > MAX_BLOCKS || 2 * blocks.iter().filter(is_visible).count() < blocks.len() {
            let dots = blocks.iter().map(|block| Tile::new(vec![self.pixel(block.centre)], block.energy));
            return Tiles::summed(self.area, dots).draw(svg, colours);
        }
        let depth = |block: &Block| (0..3).map(|axis| block.centre[axis] * SIGHT[axis]).sum::<f64>();
        let mut blocks: Vec<&Block> = blocks.iter().collect();
        // Far blocks are drawn first, so that near ones cover them.
        blocks.sort_by(|a, b| depth(b).total_cmp(&depth(a)));
        svg.grouped(r#"stroke="black" stroke-opacity="0.3" stroke-width="0.4""#, |svg| {
            blocks.into_iter().for_each(|block| self.draw_block(svg, block, colours));
        });
    }

    /// The sides that face the viewer are each lit differently. An outline runs anticlockwise around z.
    fn draw_block(&self, svg: &mut Svg, block: &Block, colours: &ColourScale) {
        let Block { centre, outline, thickness, energy, .. } = block;
        let size = 0.3 + 0.8 * colours.axis.position(*energy).clamp(0.0, 0.85);
        let pixel = |corner: [f64; 3], end: f64| {
            let [x, y] = [0, 1].map(|axis| centre[axis] + size * (corner[axis] - centre[axis]));
            self.pixel([x, y, centre[2] + end * size * thickness / 2.0])
        };
        for (&from, &to) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            let normal = [to[1] - from[1], from[0] - to[0]];
            if normal[0] * SIGHT[0] + normal[1] * SIGHT[1] < 0.0 {
                let brightness = 0.9 + 0.1 * normal[1] / normal[0].hypot(normal[1]);
                svg.polygon(
                    &[pixel(from, -1.0), pixel(to, -1.0), pixel(to, 1.0), pixel(from, 1.0)],
                    &colours.fill(*energy, brightness),
                );
            }
        }
        svg.polygon(
            &outline.iter().map(|&corner| pixel(corner, -1.0)).collect::<Vec<_>>(),
            &colours.fill(*energy, 0.76),
        );
    }
}
