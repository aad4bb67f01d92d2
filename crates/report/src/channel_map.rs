//! One number for each channel of a section, with a small panel for each layer.

use std::collections::BTreeMap;

use caloscope_core::Section;

use crate::{
    colour_scale::ColourScale,
    svg::{Area, Font, Path, Svg},
};

const WIDTH: f64 = 640.0;
const MAX_COLUMNS: usize = 8;
const GAP: f64 = 6.0;
const TITLE_HEIGHT: f64 = 16.0;
/// The colours span all but this share of the values at either end, so that one odd channel does not hide the rest.
const OUTLYING_SHARE: f64 = 0.005;
const NO_VALUE: &str = r##"fill="#eeeeee""##;
const DEAD: &str = r#"fill="black""#;
const HOT: &str = r##"fill="#e6194b""##;

#[derive(Clone, Copy, PartialEq)]
pub enum MappedChannel {
    Value(f64),
    Dead,
    Hot,
}

pub struct ChannelMap<'a> {
    /// Its layers are planes.
    pub section: &'a Section,
    /// What the values are, with their unit.
    pub quantity: &'a str,
    /// By their index. The others stay grey.
    pub channels: Vec<(u32, MappedChannel)>,
}

impl ChannelMap<'_> {
    pub fn svg(&self) -> Svg {
        let section = self.section;
        let layers = section.volume[0];
        let columns = MAX_COLUMNS.min((1.5 * layers as f64).sqrt().ceil() as usize);
        let side = (WIDTH + GAP) / columns as f64 - GAP;
        let row_height = TITLE_HEIGHT + side + GAP;
        let area =
            Area { left: 16.0, top: 12.0, width: WIDTH, height: layers.div_ceil(columns) as f64 * row_height - GAP };
        let panel = |layer: usize| Area {
            left: area.left + (layer % columns) as f64 * (side + GAP),
            top: area.top + (layer / columns) as f64 * row_height + TITLE_HEIGHT,
            width: side,
            height: side,
        };
        let mut svg = Svg::new(area.right() + 104.0, area.bottom() + 40.0);
        svg.label_at = [area.left, -2.0];
        for layer in 0..layers {
            let Area { left, top, .. } = panel(layer);
            svg.rectangle(panel(layer), NO_VALUE);
            svg.text(
                [left, top - TITLE_HEIGHT / 2.0],
                &format!("Layer {}", section.first_layer + layer),
                Font::START.sized(12.0),
            );
        }

        let colours = self.colours();
        let (middle, size) = self.face();
        let mut paths = BTreeMap::<String, Path>::new();
        for &(index, channel) in &self.channels {
            let place = section.place(index);
            let Area { left, top, .. } = panel(place[0]);
            let pixel = |&[x, y, _]: &[f64; 3]| {
                [left + side * (0.5 + (x - middle[0]) / size), top + side * (0.5 - (y - middle[1]) / size)]
            };
            let paint = match channel {
                MappedChannel::Value(value) => colours.seamless_paint(colours.shade(value)),
                MappedChannel::Dead => DEAD.to_owned(),
                MappedChannel::Hot => HOT.to_owned(),
            };
            paths
                .entry(paint)
                .or_default()
                .polygon(&Vec::from_iter(section.segmentation.outline(place).iter().map(pixel)));
        }
        paths.iter().for_each(|(paint, path)| svg.path(path, paint));
        colours.draw(&mut svg, Area { top: area.top + TITLE_HEIGHT, height: area.height - TITLE_HEIGHT, ..area });
        for (place, (name, paint)) in [("dead", DEAD), ("hot", HOT), ("not measured", NO_VALUE)].into_iter().enumerate()
        {
            let [x, y] = [area.left + 6.0 + 80.0 * place as f64, area.bottom() + 22.0];
            svg.rectangle(Area::square([x, y], 12.0), paint);
            svg.text([x + 12.0, y], name, Font::START.sized(14.0));
        }
        svg
    }

    fn colours(&self) -> ColourScale {
        let value = |&(_, channel): &(u32, MappedChannel)| {
            if let MappedChannel::Value(value) = channel { Some(value) } else { None }
        };
        let mut values: Vec<f64> = self.channels.iter().filter_map(value).collect();
        values.sort_by(f64::total_cmp);
        let outlying = (OUTLYING_SHARE * values.len() as f64) as usize;
        let ends = [values.get(outlying), values.iter().nth_back(outlying)];
        ColourScale::of_constants(self.quantity, ends.map(|end| end.copied().unwrap_or(0.0)))
    }

    /// The middle and the side of a square around the cells of the first two layers, which may be turned.
    fn face(&self) -> ([f64; 2], f64) {
        let section = self.section;
        let [_, rows, columns] = section.volume;
        let places =
            section.indices.clone().take(2 * rows * columns).chain(self.channels.iter().map(|&(index, _)| index));
        let places = places.map(|index| section.place(index)).filter(|&place| section.has_cell(place));
        let mut bounds = [[f64::MAX, f64::MIN]; 2];
        for corner in places.flat_map(|place| section.segmentation.outline(place)) {
            bounds = [0, 1].map(|axis| [bounds[axis][0].min(corner[axis]), bounds[axis][1].max(corner[axis])]);
        }
        (bounds.map(|[low, high]| low.midpoint(high)), bounds.iter().map(|[low, high]| high - low).fold(0.0, f64::max))
    }
}
