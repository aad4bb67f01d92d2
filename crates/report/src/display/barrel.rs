//! An event in a barrel: unrolled, end-on, and close up around its highest cell. Several layers are also seen from the side.

use std::collections::BTreeMap;

use caloscope_core::{Detector, Hit};

use super::{
    EventDisplay,
    blocks::{Block, radii, section_bounds},
    marks::{Mark, energy_in_words},
    page::{COLOUR_BAR, Page, Span, fitted},
    shower::SECTION_OUTLINE,
    tiles::{Tile, Tiles, range},
    times,
};
use crate::{colour_scale::ColourScale, frame::Frame};

const MAX_UNROLLED_HEIGHT: f64 = 480.0;
/// The close-up reaches so many cells to each side.
const CLOSE_UP_CELLS: f64 = 10.5;
/// In one layer, the highest column in φ has a bar of this share of the radius.
const TALLEST_BAR: f64 = 0.55;

#[derive(Clone, Copy, PartialEq)]
enum View {
    /// Angles are within 180° of this one.
    Unrolled {
        middle: f64,
    },
    EndOn,
    Side,
}

/// In degrees, within 180° of `middle`.
fn phi([x, y, _]: [f64; 3], middle: f64) -> f64 {
    (y.atan2(x).to_degrees() - middle + 180.0).rem_euclid(360.0) + middle - 180.0
}

fn radius([x, y, _]: [f64; 3]) -> f64 {
    x.hypot(y)
}

/// The angles that a cell of a barrel lies between.
fn phi_ends(block: &Block, middle: f64) -> [f64; 2] {
    let centre = phi(block.centre, middle);
    range(block.outline.iter().map(|&corner| phi(corner, centre)))
}

fn wedge(phis: [f64; 2], radii: [f64; 2], energy: f64) -> Tile {
    let corner = |[end, side]: [usize; 2]| {
        let (sin, cos) = phis[side].to_radians().sin_cos();
        [radii[end] * cos, radii[end] * sin]
    };
    Tile::new([[0, 0], [1, 0], [1, 1], [0, 1]].map(corner).into(), energy)
}

impl View {
    fn place(self, position @ [x, y, z]: [f64; 3]) -> [f64; 2] {
        match self {
            Self::Unrolled { middle } => [phi(position, middle), z],
            Self::EndOn => [x, y],
            Self::Side => [z, radius(position)],
        }
    }

    /// An endcap cannot be unrolled.
    fn tile(self, block: &Block, detector: &Detector) -> Option<Tile> {
        let zs = range(block.outline.iter().map(|corner| corner[2]));
        let radii = [-0.5, 0.5].map(|half| radius(block.centre) + half * block.thickness);
        Some(match (self, detector.sections()[block.section].is_planar()) {
            (Self::Unrolled { .. }, true) => return None,
            (Self::Unrolled { middle }, false) => Tile::rectangle([phi_ends(block, middle), zs], block.energy),
            (Self::EndOn, true) => block.seen_in([0, 1]),
            (Self::EndOn, false) => wedge(phi_ends(block, 0.0), radii, block.energy),
            (Self::Side, true) => {
                Tile::rectangle([block.ends(2), range(block.outline.iter().copied().map(radius))], block.energy)
            }
            (Self::Side, false) => Tile::rectangle([zs, radii], block.energy),
        })
    }
}

/// For each column in φ, a bar that is as long as its energy. With them comes the highest energy.
fn bars(blocks: &[Block], inner: f64, outer: f64) -> (Vec<Tile>, f64) {
    let mut columns = BTreeMap::new();
    for block in blocks {
        columns.entry((phi(block.centre, 0.0) * 10.0).round() as i32).or_insert((phi_ends(block, 0.0), 0.0)).1 +=
            block.energy;
    }
    let highest = columns.values().map(|&(_, energy)| energy).fold(0.0, f64::max);
    (
        columns
            .into_values()
            .map(|(phis, energy)| wedge(phis, [inner, inner + (outer - inner) * energy / highest], energy))
            .collect(),
        highest,
    )
}

pub fn draw(page: &mut Page, event: &EventDisplay, detector: &Detector) {
    let blocks = Block::of_cells(detector, event.deposits.cells());
    let has_one_layer = detector.layers() == 1;
    // Each section's ends along z and along the radius.
    let envelopes: Vec<[[f64; 2]; 2]> =
        detector.sections().iter().map(|section| [section_bounds(section)[2], radii(section)]).collect();
    let shells = || detector.sections().iter().zip(&envelopes).filter(|(section, _)| !section.is_planar());
    let innermost =
        shells().map(|(section, _)| radius(section.segmentation.centre([0; 3]))).fold(f64::MAX, f64::min).max(1.0);
    let outermost = envelopes.iter().map(|[_, radii]| radii[1]).fold(0.0, f64::max)
        * if has_one_layer { 1.0 + TALLEST_BAR } else { 1.0 };
    let angles = |ends: [f64; 2], radius: f64| Span { label: "φ [°]", ends, mm_per_unit: radius.to_radians() };
    let unrolled = [angles([0.0, 360.0], innermost), Span::along(2, range(shells().flat_map(|(_, [zs, _])| *zs)))];
    let mut views = vec![(
        "Unrolled".to_owned(),
        View::Unrolled { middle: 180.0 },
        page.row(&[unrolled], MAX_UNROLLED_HEIGHT, COLOUR_BAR).remove(0),
    )];

    let mut small = vec![(
        "End-on".to_owned(),
        View::EndOn,
        [0, 1].map(|axis| Span::along(axis, [-1.04 * outermost, 1.04 * outermost])),
    )];
    let in_shells = blocks.iter().filter(|block| !detector.sections()[block.section].is_planar());
    if let Some(Block { centre, section, .. }) = in_shells.max_by(|a, b| a.energy.total_cmp(&b.energy)) {
        let reach = CLOSE_UP_CELLS * detector.sections()[*section].segmentation.pitch();
        let middle = phi(*centre, 180.0);
        let half_angle = (reach / radius(*centre)).to_degrees().min(180.0);
        let spans = [
            angles([middle - half_angle, middle + half_angle], radius(*centre).max(1.0)),
            Span::along(2, [centre[2] - reach, centre[2] + reach]),
        ];
        small.push(("Around the highest cell".to_owned(), View::Unrolled { middle }, spans));
    }
    if !has_one_layer {
        let zs = range(envelopes.iter().flat_map(|[zs, _]| *zs));
        small.push((
            "Summed over φ".to_owned(),
            View::Side,
            [Span::along(2, zs), Span { label: "r [mm]", ..Span::along(0, [0.0, outermost]) }],
        ));
    }
    let pulses = event.deposits.pulses().filter(|pulses| !pulses.is_empty());
    let panels = small.len() + usize::from(pulses.is_some());
    let areas = if panels == 3 { page.areas(panels, 3, 290.0, 0.0) } else { page.areas(panels, 2, 420.0, 0.0) };
    views.extend(small.into_iter().zip(&areas).map(|((title, view, spans), &area)| (title, view, fitted(area, spans))));

    let mut tiles = Vec::new();
    for (title, view, frame) in &mut views {
        if *view == View::EndOn && has_one_layer {
            let (bars, highest) = bars(&blocks, envelopes[0][1][1], outermost);
            *title = format!("End-on, with bars up to {}", energy_in_words(highest));
            tiles.push(Tiles::in_frame(frame, bars.into_iter()));
        } else {
            tiles.push(Tiles::in_frame(frame, blocks.iter().filter_map(|block| view.tile(block, detector))));
        }
    }
    // Unrolled cells are so small that the palest shades would hide them, so the scale starts lower.
    let colours =
        ColourScale::of_energies(tiles.iter().flat_map(Tiles::energies).flat_map(|energy| [energy, energy / 5.0]), 4);
    colours.draw(&mut page.svg, views[0].2.area);
    for (number, ((title, view, frame), tiles)) in views.iter().zip(tiles).enumerate() {
        draw_sections(page, frame, *view, &envelopes);
        tiles.draw(&mut page.svg, &colours);
        if matches!(view, View::Unrolled { .. }) {
            let dead = detector.dead_cells().iter().filter(|&&cell| !detector.section_of(cell).is_planar());
            page.mark_in(frame, Mark::DeadCell, dead.map(|&cell| view.place(detector.centre(cell))));
        }
        page.mark_in(frame, Mark::Cluster, event.clusters().iter().map(|cluster| view.place(cluster.position())));
        if number == 0 {
            page.label_clusters(event.clusters(), frame.area, |cluster: &Hit| {
                let [phi, z] = view.place(cluster.position());
                frame.pixel(phi, z)
            });
        }
        frame.draw(&mut page.svg, title);
    }
    if let Some(pulses) = pulses {
        times::draw(page, areas[panels - 1], "Pulses", pulses, event.clusters());
    }
}

fn draw_sections(page: &mut Page, frame: &Frame, view: View, envelopes: &[[[f64; 2]; 2]]) {
    for &[zs, radii] in envelopes {
        match view {
            View::Unrolled { .. } => {}
            View::Side => page.svg.rectangle(frame.patch(zs, radii), SECTION_OUTLINE),
            View::EndOn => {
                let centre = frame.pixel(0.0, 0.0);
                radii.into_iter().for_each(|radius| {
                    page.svg.circle(centre, frame.pixel(radius, 0.0)[0] - centre[0], SECTION_OUTLINE)
                });
            }
        }
    }
}
