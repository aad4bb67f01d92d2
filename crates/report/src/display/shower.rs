//! Showers in flat layers, or as points: in 3D, and summed along each axis.

use caloscope_core::{Detector, Hit, Section};

use super::{
    EventDisplay,
    blocks::{Block, Bounds, point_bounds, point_pitch, section_bounds, union},
    marks::{Mark, energy_in_words},
    page::{AXES, COLOUR_BAR, Page, Span, fitted},
    tiles::{Tile, Tiles},
    times,
    view_3d::View3d,
    wall::draw_face,
};
use crate::{colour_scale::ColourScale, frame::Frame, svg::Area};

/// Each view's horizontal and vertical axis, where x, y and z are 0, 1 and 2.
const PROJECTIONS: [[usize; 2]; 3] = [[2, 1], [2, 0], [0, 1]];
const HEIGHT_3D: f64 = 430.0;
const MAX_PROJECTION_HEIGHT: f64 = 290.0;
const PULSES_HEIGHT: f64 = 190.0;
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
    /// Of the three axes, which for points may have changed places.
    labels: [&'static str; 3],
    /// Each section's name and box, where there are several.
    sections: Vec<(&'a str, Bounds)>,
    /// Each with the number of its section.
    dead_cells: Vec<(usize, [f64; 3])>,
    clusters: &'a [Hit],
}

pub fn draw_in_layers(page: &mut Page, event: &EventDisplay, detector: &Detector) {
    let sections = detector.sections();
    let boxes: Vec<Bounds> = sections.iter().map(section_bounds).collect();
    let blocks = Block::of_cells(detector, event.deposits.cells());
    let named = sections.iter().map(|section| section.name.as_str()).zip(boxes.iter().copied());
    let scene = Scene {
        blocks: &blocks,
        bounds: union(&boxes),
        labels: AXES,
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
    let frames = page.row(&Vec::from_iter(shared.iter().map(|&axes| scene.spans(axes))), MAX_PROJECTION_HEIGHT, 0.0);
    let mut projections = Vec::new();
    for (&axes, frame) in shared.iter().zip(frames) {
        let tiles = Tiles::in_frame(&frame, blocks.iter().map(|block| block.seen_in(axes)));
        let section = (axes == [0, 1] && sections.len() == 1).then_some((0, &sections[0]));
        projections.push(Projection { title: scene.title(axes), axes, frame, tiles, section });
    }
    let pulses = event.deposits.pulses().filter(|pulses| !pulses.is_empty());
    let panels = front_views + usize::from(pulses.is_some());
    let areas = page.areas(
        panels,
        panels.clamp(1, 3),
        if front_views > 0 { MAX_PROJECTION_HEIGHT } else { PULSES_HEIGHT },
        0.0,
    );
    for (number, section) in sections.iter().enumerate().take(front_views) {
        let frame = fitted(areas[number], [0, 1].map(|axis| Span::along(axis, boxes[number][axis])));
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
    let is_flat = hits.len() > 1 && hits.iter().all(|hit| hit.z == hits[0].z);
    // The longest side runs to the right, as a beam would. The axes stay right-handed.
    let bounds = point_bounds(hits, pitch);
    let longest = (0..3).max_by(|&a, &b| (bounds[a][1] - bounds[a][0]).total_cmp(&(bounds[b][1] - bounds[b][0])));
    let order = [1, 2, 3].map(|step| (longest.filter(|_| !is_flat).unwrap_or(2) + step) % 3);
    let turned = |hit: &Hit| {
        let [x, y, z] = order.map(|axis| [hit.x, hit.y, hit.z][axis]);
        Hit { x, y, z, ..*hit }
    };
    let bounds = order.map(|axis| bounds[axis]);
    let hits: Vec<Hit> = hits.iter().map(turned).collect();
    let is_inside = |hit: &&Hit| hit.position().iter().zip(bounds).all(|(at, [low, high])| (low..=high).contains(at));
    let (inside, outside): (Vec<&Hit>, Vec<&Hit>) = hits.iter().partition(is_inside);
    if !outside.is_empty() {
        let energy = energy_in_words(outside.iter().map(|hit| f64::from(hit.energy)).sum());
        page.note = format!("Beyond the box: {} of the points, with {energy}", outside.len());
    }
    // A few scattered points say nothing of their cells' size.
    let side = pitch.min(bounds.iter().map(|[low, high]| high - low).fold(0.0, f64::max) / 15.0);
    let blocks: Vec<Block> = inside.iter().map(|hit| Block::cube(hit.position(), side, hit.energy.into())).collect();
    let clusters: Vec<Hit> = event.clusters().iter().map(turned).filter(|cluster| is_inside(&cluster)).collect();
    let scene = Scene {
        blocks: &blocks,
        bounds,
        labels: order.map(|axis| AXES[axis]),
        sections: Vec::new(),
        dead_cells: Vec::new(),
        clusters: &clusters,
    };
    let (area_3d, views, height, beside) = match is_flat {
        true => (None, &PROJECTIONS[2..], 2.0 * MAX_PROJECTION_HEIGHT, COLOUR_BAR),
        false => (Some(page.areas(1, 1, HEIGHT_3D, COLOUR_BAR)[0]), &PROJECTIONS[..], MAX_PROJECTION_HEIGHT, 0.0),
    };
    let frames = page.row(&Vec::from_iter(views.iter().map(|&axes| scene.spans(axes))), height, beside);
    // Bins are centred on the highest point, so that the points of a lattice each fill their own.
    let origin = blocks.iter().max_by(|a, b| a.energy.total_cmp(&b.energy)).map_or([0.0; 3], |block| block.centre);
    let projection = |(&axes, frame): (&[usize; 2], Frame)| {
        let ends = bounds[axes[0]];
        let mm_per_pixel = (ends[1] - ends[0]) / frame.patch(ends, bounds[axes[1]]).width;
        // A whole number of pitches gives each bin as many of a lattice's points.
        let bin = ((POINT_BINS[0] * mm_per_pixel / side).ceil() * side).min(POINT_BINS[1] * mm_per_pixel);
        let tile = |block: &Block| {
            let centre = |axis: usize| origin[axis] + ((block.centre[axis] - origin[axis]) / bin + 0.01).round() * bin;
            Tile::rectangle(axes.map(|axis| [centre(axis) - bin / 2.0, centre(axis) + bin / 2.0]), block.energy)
        };
        Projection {
            title: scene.title(axes),
            axes,
            tiles: Tiles::in_frame(&frame, blocks.iter().map(tile)),
            frame,
            section: None,
        }
    };
    scene.draw(page, area_3d, &views.iter().zip(frames).map(projection).collect::<Vec<_>>());
}

impl Scene<'_> {
    fn spans(&self, axes: [usize; 2]) -> [Span; 2] {
        axes.map(|axis| Span { label: self.labels[axis], ..Span::along(axis, self.bounds[axis]) })
    }

    fn title(&self, [horizontal, vertical]: [usize; 2]) -> String {
        format!("Summed over {}", &self.labels[3 - horizontal - vertical][..1])
    }

    /// Without a view in 3D, the colour bar stands beside the first projection.
    fn draw(&self, page: &mut Page, area_3d: Option<Area>, projections: &[Projection]) {
        let sums = projections.iter().flat_map(|projection| projection.tiles.energies());
        let colours = ColourScale::of_energies(self.blocks.iter().map(|block| block.energy).chain(sums), 4);
        if let Some(area) = area_3d {
            let view = View3d::new(area, self.bounds);
            view.draw_box(&mut page.svg, self.labels);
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
            let depths = section.and_then(|(number, _)| self.sections.get(number)).map(|(_, bounds)| bounds[2]);
            let clusters = self.clusters.iter().map(Hit::position);
            let own = clusters.filter(|[_, _, z]| depths.is_none_or(|[front, back]| (front..=back).contains(z)));
            page.mark_in(frame, Mark::Cluster, own.map(seen));
            frame.draw(&mut page.svg, title);
        }
    }
}
