//! Showers in flat layers, or as points: in 3D, and summed along each axis.

use caloscope_core::{Detector, Hit, Section};

use super::{
    EventDisplay,
    blocks::{Block, Bounds, point_bounds, point_pitch, section_bounds, union},
    marks::{Mark, energy_in_words},
    page::{COLOUR_BAR, Page, Span, fitted},
    tiles::{Tile, Tiles},
    times,
    view_3d::View3d,
    wall::draw_face,
};
use crate::{colour_scale::ColourScale, frame::Frame, svg::Area};

/// Each view's title, and its horizontal and vertical axis, where x, y and z are 0, 1 and 2.
const PROJECTIONS: [(&str, [usize; 2]); 3] =
    [("Summed over x", [2, 1]), ("Summed over y", [2, 0]), ("Summed over z", [0, 1])];
const HEIGHT_3D: f64 = 430.0;
const MAX_PROJECTION_HEIGHT: f64 = 290.0;
/// Up to so many sections each have their own view along the beam.
const MAX_FRONT_VIEWS: usize = 8;
/// In pixels: the smallest and the largest bin of points.
const POINT_BINS: [f64; 2] = [3.0, 20.0];
pub const SECTION_OUTLINE: &str = r##"fill="none" stroke="#888888" stroke-width="0.8""##;

struct Projection<'a> {
    title: String,
    axes: [usize; 2],
    frame: Frame,
    tiles: Tiles,
    /// The section that it shows alone, with its number.
    section: Option<(usize, &'a Section)>,
}

/// What all views of an event show.
struct Scene<'a> {
    blocks: &'a [Block],
    bounds: Bounds,
    /// Each section's name and box, where there are several.
    sections: Vec<(&'a str, Bounds)>,
    /// Each with the number of its section.
    dead_cells: Vec<(usize, [f64; 3])>,
    clusters: &'a [Hit],
}

fn spans(bounds: Bounds, axes: [usize; 2]) -> [Span; 2] {
    axes.map(|axis| Span::along(axis, bounds[axis]))
}

pub fn draw_in_layers(page: &mut Page, event: &EventDisplay, detector: &Detector) {
    let sections = detector.sections();
    let boxes: Vec<Bounds> = sections.iter().map(section_bounds).collect();
    let blocks = Block::of_cells(detector, event.deposits.cells());
    let named = sections.iter().map(|section| section.name.as_str()).zip(boxes.iter().copied());
    let scene = Scene {
        blocks: &blocks,
        bounds: union(&boxes),
        sections: if sections.len() > 1 { named.collect() } else { Vec::new() },
        dead_cells: detector
            .dead_cells()
            .iter()
            .map(|&cell| (detector.section_number(cell), detector.centre(cell)))
            .collect(),
        clusters: event.clusters(),
    };
    let area_3d = page.areas(1, 1, HEIGHT_3D, COLOUR_BAR)[0];
    let front_views = if (2..=MAX_FRONT_VIEWS).contains(&sections.len()) { sections.len() } else { 0 };
    let shared = &PROJECTIONS[..if front_views > 0 { 2 } else { 3 }];
    let frames = page.row(
        &Vec::from_iter(shared.iter().map(|&(_, axes)| spans(scene.bounds, axes))),
        MAX_PROJECTION_HEIGHT,
        0.0,
    );
    let mut projections = Vec::new();
    for (&(title, axes), frame) in shared.iter().zip(frames) {
        let tiles = Tiles::in_frame(&frame, blocks.iter().map(|block| block.seen_in(axes)));
        let section = (axes == [0, 1] && sections.len() == 1).then_some((0, &sections[0]));
        projections.push(Projection { title: title.to_owned(), axes, frame, tiles, section });
    }
    let pulses = event.deposits.pulses().filter(|pulses| !pulses.is_empty());
    let panels = front_views + usize::from(pulses.is_some());
    let areas = page.areas(panels, panels.clamp(2, 3), MAX_PROJECTION_HEIGHT, 0.0);
    for (number, section) in sections.iter().enumerate().take(front_views) {
        let frame = fitted(areas[number], spans(boxes[number], [0, 1]));
        let own = blocks.iter().filter(|block| block.section == number);
        let title =
            format!("{}: {}", section.name, energy_in_words(own.clone().fold(0.0, |sum, block| sum + block.energy)));
        let tiles = Tiles::in_frame(&frame, own.map(|block| block.seen_in([0, 1])));
        projections.push(Projection { title, axes: [0, 1], frame, tiles, section: Some((number, section)) });
    }
    scene.draw(page, Some(area_3d), &projections);
    if let Some(pulses) = pulses {
        times::draw(page, areas[front_views], "Pulses", pulses, scene.clusters);
    }
}

pub fn draw_points(page: &mut Page, event: &EventDisplay) {
    let hits = event.deposits.points();
    let pitch = point_pitch(hits);
    let bounds = point_bounds(hits, pitch);
    let is_inside = |hit: &&Hit| hit.position().iter().zip(bounds).all(|(at, [low, high])| (low..=high).contains(at));
    let (inside, outside): (Vec<&Hit>, Vec<&Hit>) = hits.iter().partition(is_inside);
    if !outside.is_empty() {
        let energy = energy_in_words(outside.iter().map(|hit| f64::from(hit.energy)).sum());
        page.note = format!("Beyond the box: {} of the points, with {energy}", outside.len());
    }
    // A few scattered points say nothing of their cells' size.
    let side = pitch.min(bounds.iter().map(|[low, high]| high - low).fold(0.0, f64::max) / 15.0);
    let blocks: Vec<Block> = inside.iter().map(|hit| Block::cube(hit.position(), side, hit.energy.into())).collect();
    let clusters: Vec<Hit> = event.clusters().iter().filter(is_inside).copied().collect();
    let scene = Scene { blocks: &blocks, bounds, sections: Vec::new(), dead_cells: Vec::new(), clusters: &clusters };
    let is_flat = hits.len() > 1 && hits.iter().all(|hit| hit.z == hits[0].z);
    let (area_3d, views, height, beside) = match is_flat {
        true => (None, &PROJECTIONS[2..], 2.0 * MAX_PROJECTION_HEIGHT, COLOUR_BAR),
        false => (Some(page.areas(1, 1, HEIGHT_3D, COLOUR_BAR)[0]), &PROJECTIONS[..], MAX_PROJECTION_HEIGHT, 0.0),
    };
    let frames = page.row(&Vec::from_iter(views.iter().map(|&(_, axes)| spans(bounds, axes))), height, beside);
    // Bins are centred on the highest point, so that the points of a lattice each fill their own.
    let origin = blocks.iter().max_by(|a, b| a.energy.total_cmp(&b.energy)).map_or([0.0; 3], |block| block.centre);
    let projection = |(&(title, axes), frame): (&(&str, [usize; 2]), Frame)| {
        let ends = bounds[axes[0]];
        let mm_per_pixel = (ends[1] - ends[0]) / frame.patch(ends, bounds[axes[1]]).width;
        // A whole number of pitches gives each bin as many of a lattice's points.
        let bin = ((POINT_BINS[0] * mm_per_pixel / side).ceil() * side).min(POINT_BINS[1] * mm_per_pixel);
        let tile = |block: &Block| {
            let centre = |axis: usize| origin[axis] + ((block.centre[axis] - origin[axis]) / bin + 0.01).round() * bin;
            Tile::rectangle(axes.map(|axis| [centre(axis) - bin / 2.0, centre(axis) + bin / 2.0]), block.energy)
        };
        Projection {
            title: title.to_owned(),
            axes,
            tiles: Tiles::in_frame(&frame, blocks.iter().map(tile)),
            frame,
            section: None,
        }
    };
    scene.draw(page, area_3d, &views.iter().zip(frames).map(projection).collect::<Vec<_>>());
}

impl Scene<'_> {
    /// Without a view in 3D, the colour bar stands beside the first projection.
    fn draw(&self, page: &mut Page, area_3d: Option<Area>, projections: &[Projection]) {
        let sums = projections.iter().flat_map(|projection| projection.tiles.energies());
        let colours = ColourScale::of_energies(self.blocks.iter().map(|block| block.energy).chain(sums), 4);
        if let Some(area) = area_3d {
            let view = View3d::new(area, self.bounds);
            view.draw_box(&mut page.svg);
            self.sections.iter().for_each(|&(name, bounds)| view.draw_section(&mut page.svg, name, bounds));
            page.mark(Mark::DeadCell, self.dead_cells.iter().map(|&(_, centre)| view.pixel(centre)));
            view.draw_blocks(&mut page.svg, self.blocks, &colours);
            page.mark(Mark::Cluster, self.clusters.iter().map(|cluster| view.pixel(cluster.position())));
            page.label_clusters(self.clusters, area, |cluster| view.pixel(cluster.position()));
        }
        colours.draw(&mut page.svg, area_3d.unwrap_or(projections[0].frame.area));
        for Projection { title, axes, frame, tiles, section } in projections {
            match section {
                Some((_, section)) => draw_face(page, frame, section),
                None => self.sections.iter().for_each(|(_, bounds)| {
                    page.svg.rectangle(frame.patch(bounds[axes[0]], bounds[axes[1]]), SECTION_OUTLINE);
                }),
            }
            tiles.draw(&mut page.svg, &colours);
            let seen = |position: [f64; 3]| axes.map(|axis| position[axis]);
            let dead = self.dead_cells.iter().filter(|&&(number, _)| section.is_none_or(|(own, _)| own == number));
            page.mark_in(frame, Mark::DeadCell, dead.map(|&(_, centre)| seen(centre)));
            page.mark_in(frame, Mark::Cluster, self.clusters.iter().map(|cluster| seen(cluster.position())));
            frame.draw(&mut page.svg, title);
        }
    }
}
