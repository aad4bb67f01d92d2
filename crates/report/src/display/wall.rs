//! An event in a flat wall: its energies and times, its true photons, a network's raw output and the clusters made of that.

use caloscope_core::{Detector, Hit, Pulse, Section};

use super::{
    EventDisplay, OutputMap,
    blocks::{Block, section_bounds},
    marks::{Mark, NO_CELL},
    page::{COLOUR_BAR, Page, Span, fitted},
    shares,
    tiles::{Tile, Tiles, range},
    times::{self, TIME_LABEL},
};
use crate::{
    colour_scale::ColourScale,
    frame::Frame,
    svg::{Area, Path, Svg},
};

const FRAME_SIDE: f64 = 385.0;
/// The outlines of more cells than this would only make the face grey.
const MAX_OUTLINED_CELLS: usize = 6000;
/// A larger wall is asked whether it has a cell at every so many pixels.
const SAMPLING_STEP: f64 = 3.0;

#[derive(Clone, Copy)]
enum Panel<'a> {
    Energies,
    Truth(&'a [Hit]),
    Output(&'a OutputMap),
    Clusters(&'a [Hit]),
    Times(&'a [Pulse]),
    Pulses(&'a [Pulse]),
}

pub fn draw(page: &mut Page, event: &EventDisplay, detector: &Detector) {
    let photons: Vec<Hit> =
        event.photons.into_iter().flatten().map(|photon| Hit::new(photon.x, photon.y, 0.0, photon.energy)).collect();
    let reconstruction = event.reconstruction.as_ref();
    let pulses = event.deposits.pulses().filter(|pulses| !pulses.is_empty());
    let panels = [
        Some(Panel::Energies),
        event.photons.map(|_| Panel::Truth(&photons)),
        reconstruction.and_then(|found| found.map.as_ref()).map(Panel::Output),
        reconstruction.map(|found| Panel::Clusters(&found.clusters)),
        pulses.map(Panel::Times),
        pulses.map(Panel::Pulses),
    ];
    let panels: Vec<Panel> = panels.into_iter().flatten().collect();
    let section = &detector.sections()[0];
    let bounds = section_bounds(section);
    // True photons and clusters share a scale, so that their panels compare.
    let highest = photons.iter().chain(event.clusters()).map(|photon| photon.energy).fold(1.0, f32::max);
    for ((area, &panel), letter) in
        page.areas(panels.len(), 2, FRAME_SIDE, COLOUR_BAR).into_iter().zip(&panels).zip('a'..)
    {
        if let Panel::Pulses(pulses) = panel {
            times::draw(page, area, &format!("({letter}) Pulses"), pulses, event.clusters());
            continue;
        }
        let frame = fitted(area, [0, 1].map(|axis| Span::along(axis, bounds[axis])));
        let mark_truth = |page: &mut Page| {
            page.mark_in(&frame, Mark::Photon, photons.iter().map(|hit| [hit.x.into(), hit.y.into()]))
        };
        draw_face(page, &frame, section);
        let (title, colours) = match panel {
            Panel::Truth(photons) => ("True photons", draw_squares(&mut page.svg, &frame, photons, highest)),
            Panel::Output(map) => ("Raw output", draw_map(&mut page.svg, frame.patch(bounds[0], bounds[1]), map)),
            Panel::Clusters(clusters) => {
                let parts = reconstruction.map_or(&[][..], |found| &found.parts);
                shares::draw(&mut page.svg, &frame, detector, (clusters, parts));
                // The rings are drawn first, since they would hide much of a cluster.
                mark_truth(page);
                ("Clusters and their cells", draw_squares(&mut page.svg, &frame, clusters, highest))
            }
            Panel::Times(pulses) => {
                ("Time of each cell's highest pulse", draw_times(&mut page.svg, &frame, detector, pulses))
            }
            _ => (
                "Cell energies",
                draw_energies(&mut page.svg, &frame, &Block::of_cells(detector, event.deposits.cells())),
            ),
        };
        let dead = detector.dead_cells().iter().map(|&cell| detector.centre(cell));
        page.mark_in(&frame, Mark::DeadCell, dead.map(|[x, y, _]| [x, y]));
        if matches!(panel, Panel::Energies | Panel::Output(_)) {
            mark_truth(page);
        }
        frame.draw(&mut page.svg, &format!("({letter}) {title}"));
        colours.draw(&mut page.svg, frame.area);
    }
}

/// Outlines the cells of a section's first layer, and shades those that are left out.
pub fn draw_face(page: &mut Page, frame: &Frame, section: &Section) {
    let segmentation = &section.segmentation;
    let [_, rows, columns] = section.volume;
    let [mut cells, mut left_out] = [Path::default(), Path::default()];
    if rows * columns <= MAX_OUTLINED_CELLS {
        let places = (0..rows * columns).map(|cell| [0, cell / columns, cell % columns]);
        for place in places.filter(|&place| section.has_cell(place)) {
            let corners: Vec<_> = segmentation.outline(place).iter().map(|&[x, y, _]| frame.pixel(x, y)).collect();
            cells.polygon(&corners);
        }
        if section.face.is_some() {
            left_out.polygon(&frame.area.corners());
        }
    } else if section.face.is_some() {
        let [xs, ys, _] = section_bounds(section);
        let face = frame.patch(xs, ys);
        let steps = [face.width, face.height].map(|side| (side / SAMPLING_STEP).ceil() as usize);
        let at = |[low, high]: [f64; 2], axis: usize, step: f64| low + (high - low) * step / steps[axis] as f64;
        for row in (0..steps[1]).map(|row| row as f64) {
            let is_left_out = |column: usize| {
                let point = [at(xs, 0, column as f64 + 0.5), at(ys, 1, row + 0.5), section.depths.first];
                segmentation.locate(point).is_some_and(|located| !section.has_cell(located.place))
            };
            let columns: Vec<usize> = (0..steps[0]).filter(|&column| is_left_out(column)).collect();
            for run in columns.chunk_by(|a, b| a + 1 == *b) {
                let x = [run[0], run[0] + run.len()].map(|column| at(xs, 0, column as f64));
                left_out.polygon(&frame.patch(x, [row, row + 1.0].map(|row| at(ys, 1, row))).corners());
            }
        }
    }
    page.legend.extend((!left_out.is_empty()).then_some(Mark::NoCell));
    page.svg.path(&left_out, NO_CELL);
    page.svg.path(&cells, r##"fill="white" stroke="#e4e4e4" stroke-width="0.6""##);
}

fn draw_energies(svg: &mut Svg, frame: &Frame, blocks: &[Block]) -> ColourScale {
    let tiles = Tiles::in_frame(frame, blocks.iter().map(|block| block.seen_in([0, 1])));
    let colours = ColourScale::of_energies(tiles.energies(), 3);
    tiles.draw(svg, &colours);
    colours
}

fn draw_times(svg: &mut Svg, frame: &Frame, detector: &Detector, pulses: &[Pulse]) -> ColourScale {
    let highest = pulses
        .chunk_by(|a, b| a.index == b.index)
        .filter_map(|cell| cell.iter().max_by(|a, b| a.energy.total_cmp(&b.energy)));
    let tile = |pulse: &Pulse| Tile {
        corners: detector.outline(pulse.index).iter().map(|&[x, y, _]| [x, y]).collect(),
        energy: pulse.energy.into(),
        time: pulse.time.into(),
    };
    let colours = ColourScale::of_times(TIME_LABEL, range(pulses.iter().map(|pulse| pulse.time.into())));
    Tiles::in_frame(frame, highest.map(tile)).draw_by(svg, &colours, |tile| tile.time);
    colours
}

fn draw_squares(svg: &mut Svg, frame: &Frame, photons: &[Hit], highest: f32) -> ColourScale {
    let colours = ColourScale::linear("Energy [MeV]", highest.into());
    svg.clipped(frame.area, |svg| {
        for photon in photons {
            let paint = colours.fill(photon.energy.into(), 1.0) + r#" stroke="black" stroke-width="0.6""#;
            svg.rectangle(Area::square(frame.pixel(photon.x.into(), photon.y.into()), 8.0), &paint);
        }
    });
    colours
}

fn draw_map(svg: &mut Svg, area: Area, OutputMap { values, columns, quantity }: &OutputMap) -> ColourScale {
    let highest = f64::from(values.iter().copied().fold(0.0, f32::max));
    let colours = ColourScale::linear(quantity, if highest > 0.0 { highest } else { 1.0 });
    let width = area.width / *columns as f64;
    let height = area.height / (values.len() / columns) as f64;
    for (bin, value) in values.iter().map(|&value| f64::from(value)).enumerate() {
        // Most of a map is next to nothing, and stays white.
        if value > 0.01 * highest {
            let left = area.left + (bin % columns) as f64 * width;
            let top = area.bottom() - (bin / columns + 1) as f64 * height;
            svg.tile(Area { left, top, width, height }, &colours.fill(value, 1.0));
        }
    }
    colours
}
