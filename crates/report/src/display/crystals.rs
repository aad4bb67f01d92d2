//! An event in a wall of crystals: its energies, its true photons, a finder's raw output and the clusters made of that.

use caloscope_core::{Cell, Detector, Photon};

use super::{Heading, face_axes};
use crate::{
    colour_scale::ColourScale,
    frame::Frame,
    svg::{Area, Font, Pixel, Svg},
};

/// The width and height of a panel with its labels and its colour bar.
const PANEL_SIZE: Pixel = [570.0, 470.0];
const FRAME_SIDE: f64 = 377.0;
const HEADING_HEIGHT: f64 = 76.0;
const NO_CRYSTAL: &str = r##"fill="#d9d9d9""##;

/// A panel is left out if its truth or its reconstruction is missing.
pub struct CrystalDisplay<'a> {
    pub heading: Heading,
    pub detector: &'a Detector,
    pub cells: &'a [Cell],
    pub photons: Option<&'a [Photon]>,
    pub reconstruction: Option<Reconstruction>,
}

/// What a finder made of an event.
pub struct Reconstruction {
    /// The raw output over the whole face, row by row from the lowest y.
    pub map: Vec<f32>,
    pub columns: usize,
    /// What the map holds, with its unit.
    pub quantity: String,
    pub clusters: Vec<Photon>,
}

enum Panel<'a> {
    Energies,
    Truth(&'a [Photon]),
    Output(&'a Reconstruction),
    Clusters(&'a [Photon]),
}

impl CrystalDisplay<'_> {
    pub fn svg(&self) -> Svg {
        let mut panels = vec![Panel::Energies];
        panels.extend(self.photons.map(Panel::Truth));
        panels.extend(
            self.reconstruction
                .iter()
                .flat_map(|reconstruction| [Panel::Output(reconstruction), Panel::Clusters(&reconstruction.clusters)]),
        );
        let mut svg = Svg::new(2.0 * PANEL_SIZE[0], HEADING_HEIGHT + panels.len().div_ceil(2) as f64 * PANEL_SIZE[1]);
        self.heading.draw(&mut svg);
        for (number, panel) in panels.iter().enumerate() {
            let left = 80.0 + (number % 2) as f64 * PANEL_SIZE[0];
            let top = HEADING_HEIGHT + 32.0 + (number / 2) as f64 * PANEL_SIZE[1];
            let [x, y] = face_axes(&self.detector.grid());
            let frame = Frame { area: Area { left, top, width: FRAME_SIDE, height: FRAME_SIDE }, x, y };
            for index in (0..).zip(self.detector.face()).filter(|(_, exists)| !*exists).map(|(index, _)| index) {
                svg.tile(self.patch(&frame, index), NO_CRYSTAL);
            }
            let (title, colours) = match *panel {
                Panel::Energies => ("Crystal energies", self.draw_energies(&mut svg, &frame)),
                Panel::Truth(photons) => ("True photons", self.draw_photons(&mut svg, &frame, photons)),
                Panel::Output(reconstruction) => ("Raw output", draw_map(&mut svg, frame.area, reconstruction)),
                Panel::Clusters(clusters) => {
                    // The rings are drawn first, since they would hide much of a cluster.
                    self.mark_truth(&mut svg, &frame);
                    ("Merged clusters", self.draw_photons(&mut svg, &frame, clusters))
                }
            };
            if matches!(panel, Panel::Energies | Panel::Output(_)) {
                self.mark_truth(&mut svg, &frame);
            }
            frame.draw(&mut svg, &format!("({}) {title}", ['a', 'b', 'c', 'd'][number]));
            colours.draw(&mut svg, frame.area);
        }
        svg
    }

    fn patch(&self, frame: &Frame, index: u32) -> Area {
        let grid = self.detector.grid();
        let [_, row, column] = grid.place(index);
        let half = grid.pitch.0 / 2.0;
        let [x, y] = grid.centre(row, column).map(|centre| [centre - half, centre + half]);
        frame.patch(x, y)
    }

    fn draw_energies(&self, svg: &mut Svg, frame: &Frame) -> ColourScale {
        let colours = ColourScale::of_energies(self.cells.iter().map(|cell| f64::from(cell.energy)), 3);
        for cell in self.cells {
            svg.tile(self.patch(frame, cell.index), &colours.fill(cell.energy.into(), 1.0));
        }
        colours
    }

    /// True photons and clusters share a scale, so that their panels compare.
    fn draw_photons(&self, svg: &mut Svg, frame: &Frame, photons: &[Photon]) -> ColourScale {
        let clusters = self.reconstruction.iter().flat_map(|reconstruction| &reconstruction.clusters);
        let highest =
            self.photons.into_iter().flatten().chain(clusters).map(|photon| photon.energy).fold(1.0, f32::max);
        let colours = ColourScale::linear("Energy [MeV]", highest.into());
        svg.clipped(frame.area, |svg| {
            for photon in photons {
                let paint = colours.fill(photon.energy.into(), 1.0) + r#" stroke="black" stroke-width="0.6""#;
                svg.rectangle(Area::square(frame.pixel(photon.x.into(), photon.y.into()), 8.0), &paint);
            }
        });
        colours
    }

    fn mark_truth(&self, svg: &mut Svg, frame: &Frame) {
        let Some(photons) = self.photons else { return };
        svg.clipped(frame.area, |svg| {
            photons.iter().for_each(|photon| ring(svg, frame.pixel(photon.x.into(), photon.y.into())));
        });
        let [x, y] = [frame.area.right() - 76.0, frame.area.top - 15.0];
        ring(svg, [x - 14.0, y]);
        svg.text([x, y], "true photon", Font::START.sized(15.0));
    }
}

/// Marks a true photon. The white rim makes it visible on dark cells.
fn ring(svg: &mut Svg, centre: Pixel) {
    svg.circle(centre, 8.5, r#"fill="none" stroke="white" stroke-width="2.8""#);
    svg.circle(centre, 8.5, r##"fill="none" stroke="#d7301f" stroke-width="1.3""##);
}

fn draw_map(svg: &mut Svg, area: Area, Reconstruction { map, columns, quantity, .. }: &Reconstruction) -> ColourScale {
    let highest = f64::from(map.iter().copied().fold(0.0, f32::max));
    let colours = ColourScale::linear(quantity, if highest > 0.0 { highest } else { 1.0 });
    let width = area.width / *columns as f64;
    let height = area.height / (map.len() / columns) as f64;
    for (bin, value) in map.iter().map(|&value| f64::from(value)).enumerate() {
        // Most of a map is next to nothing, and stays white.
        if value > 0.01 * highest {
            let left = area.left + (bin % columns) as f64 * width;
            let top = area.bottom() - (bin / columns + 1) as f64 * height;
            svg.tile(Area { left, top, width, height }, &colours.fill(value, 1.0));
        }
    }
    colours
}
