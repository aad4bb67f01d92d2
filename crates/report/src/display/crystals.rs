//! An event in a wall of crystals: its energies, its label, a finder's raw output and the clusters made of that.

use caloscope_core::{Cell, Detector, Photon};

use super::{Heading, face};
use crate::{
    Axis,
    frame::Frame,
    shades::Shades,
    svg::{Area, Font, Pixel, Svg},
};

/// A panel with its labels and its colour bar.
const PANEL: Pixel = [570.0, 470.0];
const SIDE: f64 = 377.0;
const TOP: f64 = 76.0;
const NO_CRYSTAL: &str = r##"fill="#d9d9d9""##;

/// Panels that it has nothing for are left out.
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
    Label(&'a [Photon]),
    Output(&'a Reconstruction),
    Clusters(&'a [Photon]),
}

impl CrystalDisplay<'_> {
    pub fn svg(&self) -> Svg {
        let mut panels = vec![Panel::Energies];
        panels.extend(self.photons.map(Panel::Label));
        panels
            .extend(self.reconstruction.iter().flat_map(|made| [Panel::Output(made), Panel::Clusters(&made.clusters)]));
        let mut svg = Svg::new(2.0 * PANEL[0], TOP + panels.len().div_ceil(2) as f64 * PANEL[1]);
        self.heading.draw(&mut svg);
        for (count, panel) in panels.iter().enumerate() {
            let (left, top) = (80.0 + (count % 2) as f64 * PANEL[0], TOP + 32.0 + (count / 2) as f64 * PANEL[1]);
            let [x, y] = face(&self.detector.grid());
            let frame = Frame { area: Area { left, top, width: SIDE, height: SIDE }, x, y };
            for index in (0..).zip(self.detector.face()).filter(|(_, exists)| !**exists).map(|(index, _)| index) {
                svg.tile(self.patch(&frame, index), NO_CRYSTAL);
            }
            let (title, shades) = match *panel {
                Panel::Energies => ("Crystal energies", self.draw_energies(&mut svg, &frame)),
                Panel::Label(photons) => ("Label: the true photons", self.draw_photons(&mut svg, &frame, photons)),
                Panel::Output(made) => ("Raw output", draw_map(&mut svg, frame.area, made)),
                Panel::Clusters(clusters) => {
                    // First, since a ring would hide much of a cluster.
                    self.mark_truth(&mut svg, &frame);
                    ("Merged clusters", self.draw_photons(&mut svg, &frame, clusters))
                }
            };
            if matches!(panel, Panel::Energies | Panel::Output(_)) {
                self.mark_truth(&mut svg, &frame);
            }
            frame.draw(&mut svg, &format!("({}) {title}", ['a', 'b', 'c', 'd'][count]));
            shades.draw(&mut svg, frame.area);
        }
        svg
    }

    fn patch(&self, frame: &Frame, index: u32) -> Area {
        let grid = self.detector.grid();
        let ([_, row, column], half) = (grid.place(index), grid.pitch.0 / 2.0);
        let [x, y] = grid.centre(row, column).map(|centre| [centre - half, centre + half]);
        frame.patch(x, y)
    }

    fn draw_energies(&self, svg: &mut Svg, frame: &Frame) -> Shades {
        let shades = Shades::of_energies(self.cells.iter().map(|cell| f64::from(cell.energy)), 3);
        for cell in self.cells {
            svg.tile(self.patch(frame, cell.index), &shades.fill(cell.energy.into(), 1.0));
        }
        shades
    }

    /// True photons and clusters share a scale, so that their panels compare.
    fn draw_photons(&self, svg: &mut Svg, frame: &Frame, photons: &[Photon]) -> Shades {
        let clusters = self.reconstruction.iter().flat_map(|made| &made.clusters);
        let most = self.photons.into_iter().flatten().chain(clusters).map(|photon| photon.energy).fold(1.0, f32::max);
        let shades = Shades(Axis::linear("Energy [MeV]").between(0.0, most.into()).ruler());
        svg.clipped(frame.area, |svg| {
            for photon in photons {
                let paint = shades.fill(photon.energy.into(), 1.0) + r#" stroke="black" stroke-width="0.6""#;
                svg.rectangle(Area::square(frame.pixel(photon.x.into(), photon.y.into()), 8.0), &paint);
            }
        });
        shades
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

/// Its white rim shows on dark cells.
fn ring(svg: &mut Svg, centre: Pixel) {
    svg.circle(centre, 8.5, r#"fill="none" stroke="white" stroke-width="2.8""#);
    svg.circle(centre, 8.5, r##"fill="none" stroke="#d7301f" stroke-width="1.3""##);
}

fn draw_map(svg: &mut Svg, area: Area, Reconstruction { map, columns, quantity, .. }: &Reconstruction) -> Shades {
    let most = f64::from(map.iter().copied().fold(0.0, f32::max));
    let shades = Shades(Axis::linear(quantity).between(0.0, if most > 0.0 { most } else { 1.0 }).ruler());
    let (width, height) = (area.width / *columns as f64, area.height / (map.len() / columns) as f64);
    for (at, value) in map.iter().map(|&value| f64::from(value)).enumerate() {
        // Most of a map is next to nothing, and stays white.
        if value > 0.01 * most {
            let (left, top) =
                (area.left + (at % columns) as f64 * width, area.bottom() - (at / columns + 1) as f64 * height);
            svg.tile(Area { left, top, width, height }, &shades.fill(value, 1.0));
        }
    }
    shades
}
