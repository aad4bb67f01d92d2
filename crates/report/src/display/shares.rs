//! The cells of each cluster, in a colour of its own. Clusters that share a cell divide its area as they do its energy.

use caloscope_core::{Detector, Hit};

use super::CellPart;
use crate::{
    frame::Frame,
    svg::{Pixel, Svg},
};

/// From Okabe and Ito's set for colour-blind readers.
const COLOURS: [&str; 6] = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00"];
/// The opacity falls from that of the highest cell to the faintest over so many decades of energy.
const DECADES: f64 = 3.0;
const OPACITIES: [f64; 2] = [0.15, 0.95];
/// A smaller share would not show.
const MIN_SHARE: f64 = 0.005;
/// A larger event is left without shares, whose cells would be smaller than the marks on them.
const MAX_PARTS: usize = 20_000;

pub fn draw(svg: &mut Svg, frame: &Frame, detector: &Detector, (clusters, parts): (&[Hit], &[CellPart])) {
    if parts.len() > MAX_PARTS {
        return;
    }
    let colours = colours(clusters);
    let mut parts = parts.to_vec();
    parts.sort_by(|a, b| a.cell.cmp(&b.cell).then(b.energy.total_cmp(&a.energy)));
    let total = |cell: &[CellPart]| cell.iter().map(|part| f64::from(part.energy)).sum::<f64>();
    let cells = || parts.chunk_by(|a, b| a.cell == b.cell);
    let highest = cells().map(total).fold(0.0, f64::max);
    for cell in cells() {
        let brightness = (1.0 + (total(cell) / highest).log10() / DECADES).max(0.0);
        let opacity = OPACITIES[0] + brightness * (OPACITIES[1] - OPACITIES[0]);
        let [x, y, _] = detector.centre(cell[0].cell);
        let outline = detector.outline(cell[0].cell);
        // Each smaller part lies inside the larger ones.
        let mut rest = 1.0_f64;
        for part in cell {
            if rest < MIN_SHARE {
                break;
            }
            let corner = |&[cx, cy, _]: &[f64; 3]| frame.pixel(x + (cx - x) * rest.sqrt(), y + (cy - y) * rest.sqrt());
            let corners: Vec<Pixel> = outline.iter().map(corner).collect();
            if rest < 1.0 {
                svg.polygon(&corners, r#"fill="white""#);
            }
            svg.polygon(&corners, &format!(r#"fill="{}" fill-opacity="{opacity:.2}""#, COLOURS[colours[part.cluster]]));
            rest -= f64::from(part.energy) / total(cell);
        }
    }
}

/// Each cluster takes the colour whose nearest cluster so far is the furthest away.
fn colours(clusters: &[Hit]) -> Vec<usize> {
    let mut colours: Vec<usize> = Vec::new();
    for own in clusters {
        let mut nearest = [f32::INFINITY; COLOURS.len()];
        for (other, &colour) in clusters.iter().zip(&colours) {
            nearest[colour] = nearest[colour].min((other.x - own.x).hypot(other.y - own.y));
        }
        colours.extend((0..COLOURS.len()).min_by(|&a, &b| nearest[b].total_cmp(&nearest[a])));
    }
    colours
}
