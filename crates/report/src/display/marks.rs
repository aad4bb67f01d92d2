//! What is drawn over the cells: true photons, clusters and dead cells.

use std::collections::BTreeSet;

use caloscope_core::Hit;

use super::page::Page;
use crate::{
    frame::Frame,
    svg::{Area, Font, Path, Pixel, Svg},
};

pub const NO_CELL: &str = r##"fill="#d9d9d9""##;
/// At most so many clusters show their energy, and only those with this share of the highest.
const LABELLED_CLUSTERS: usize = 6;
const LABELLED_SHARE: f32 = 0.05;
/// In pixels. A label stands so far above or below its cluster, where it hides less of the shower.
const LABEL_DISTANCES: [f64; 4] = [-75.0, 75.0, -40.0, 40.0];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Photon,
    Cluster,
    DeadCell,
    NoCell,
}

impl Mark {
    pub fn name(self) -> &'static str {
        match self {
            Self::Photon => "true photon",
            Self::Cluster => "cluster",
            Self::DeadCell => "dead cell",
            Self::NoCell => "no cell",
        }
    }

    /// A white rim keeps a mark visible on dark cells.
    pub fn draw(self, svg: &mut Svg, centres: &[Pixel]) {
        let mut lines = Path::default();
        for &[x, y] in centres {
            match self {
                Self::Photon => {
                    svg.circle([x, y], 8.5, r#"fill="none" stroke="white" stroke-width="2.8""#);
                    svg.circle([x, y], 8.5, r##"fill="none" stroke="#d7301f" stroke-width="1.3""##);
                }
                Self::Cluster => {
                    for [dx, dy] in [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]] {
                        lines.line([3.5, 10.0].map(|out| [x + out * dx, y + out * dy]));
                    }
                }
                Self::DeadCell => {
                    [3.5, -3.5].into_iter().for_each(|dy| lines.line([[x - 3.5, y - dy], [x + 3.5, y + dy]]))
                }
                Self::NoCell => svg.rectangle(Area::square([x, y], 14.0), NO_CELL),
            }
        }
        if self == Self::Cluster {
            svg.path(&lines, r#"stroke="white" stroke-width="3.6""#);
            svg.path(&lines, r##"stroke="#d7301f" stroke-width="1.8""##);
        } else {
            svg.path(&lines, r#"stroke="white" stroke-width="2.8""#);
            svg.path(&lines, r##"stroke="#333333" stroke-width="1.3""##);
        }
    }
}

impl Page {
    /// Of marks that would cover each other, only one is drawn.
    pub fn mark(&mut self, mark: Mark, centres: impl Iterator<Item = Pixel>) {
        let mut taken = BTreeSet::new();
        let centres: Vec<Pixel> = centres.filter(|centre| taken.insert(centre.map(|at| (at / 4.0) as i32))).collect();
        if !centres.is_empty() {
            self.legend.insert(mark);
            mark.draw(&mut self.svg, &centres);
        }
    }

    /// Marks the places that lie inside a frame.
    pub fn mark_in(&mut self, frame: &Frame, mark: Mark, places: impl Iterator<Item = [f64; 2]>) {
        self.mark(mark, places.filter(|&[x, y]| frame.contains(x, y)).map(|[x, y]| frame.pixel(x, y)));
    }

    /// Writes the energies of the highest clusters near them, where there is room within the area.
    pub fn label_clusters(&mut self, clusters: &[Hit], within: Area, pixel: impl Fn(&Hit) -> Pixel) {
        let font = Font { colour: "#b3200f", ..Font::START.sized(15.0) };
        let mut taken: Vec<Area> = clusters.iter().map(|cluster| Area::square(pixel(cluster), 20.0)).collect();
        let is_high = |cluster: &&Hit| cluster.energy >= LABELLED_SHARE * clusters[0].energy;
        for cluster in clusters.iter().take(LABELLED_CLUSTERS).filter(is_high) {
            let text = energy_in_words(cluster.energy.into());
            let [x, y] = pixel(cluster);
            let width = font.width(&text) + 4.0;
            let offsets = LABEL_DISTANCES.into_iter().flat_map(|dy| [[30.0, dy], [-30.0, dy]]);
            let area = |[dx, dy]: Pixel| Area {
                left: x + dx - if dx < 0.0 { width } else { 0.0 },
                top: y + dy - 9.0,
                width,
                height: 18.0,
            };
            let is_free = |area: Area| within.encloses(&area) && !taken.iter().any(|other| other.overlaps(&area));
            let Some(offset @ [dx, dy]) = offsets.into_iter().find(|&offset| is_free(area(offset))) else { continue };
            if within.encloses(&Area::square([x, y], 0.0)) {
                let label = area(offset);
                self.svg.line(
                    &[0.12, 1.0].map(|way| [x + way * dx, y + way * dy]),
                    r##"stroke="#b3200f" stroke-width="0.8""##,
                );
                self.svg.rectangle(label, r#"fill="white" fill-opacity="0.8""#);
                self.svg.text([label.left + 3.0, y + dy], &text, font);
                taken.push(label);
            }
        }
    }
}

/// Three digits, in MeV or GeV.
pub fn energy_in_words(mev: f64) -> String {
    let (value, unit) = if mev < 1000.0 { (mev, "MeV") } else { (mev / 1000.0, "GeV") };
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$} {unit}")
}
