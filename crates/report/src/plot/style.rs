//! What tells one series from another: colour, and for print in grey also dash and marker.

use crate::svg::{Pixel, Svg};

/// Black, then colours from Okabe and Ito's set for colour-blind readers, and a violet in place of its pale yellow.
const COLOURS: [&str; 8] = ["#000000", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d2a9a"];
const DASHES: [&str; 5] = ["none", "8 4", "2 3", "10 3 2 3", "14 4"];
const MARKERS: [Marker; 5] = [
    Marker { corners: 16, radius: 4.4, first_angle: 0.0 },
    Marker { corners: 4, radius: 5.6, first_angle: 45.0 },
    Marker { corners: 3, radius: 6.0, first_angle: 0.0 },
    Marker { corners: 4, radius: 5.8, first_angle: 0.0 },
    Marker { corners: 3, radius: 6.0, first_angle: 180.0 },
];

/// A regular polygon.
#[derive(Clone, Copy)]
struct Marker {
    corners: u32,
    radius: f64,
    /// The angle of its first corner from the top, in degrees.
    first_angle: f64,
}

pub const ARROW_LENGTH: f64 = 30.0;

#[derive(Clone, Copy)]
pub struct Style(pub usize);

impl Style {
    fn colour(self) -> &'static str {
        COLOURS[self.0 % COLOURS.len()]
    }

    pub fn line(self) -> String {
        let colour = self.colour();
        let dash = DASHES[self.0 % DASHES.len()];
        format!(r#"fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dash}" stroke-linejoin="round""#)
    }

    pub fn bar(self) -> String {
        format!(r#"fill="none" stroke="{}" stroke-width="1.3""#, self.colour())
    }

    pub fn band(self) -> String {
        format!(r#"fill="{}" fill-opacity="0.13""#, self.colour())
    }

    /// Filled and open markers alternate. An open one lets another at the same place show through.
    pub fn marker(self, svg: &mut Svg, [x, y]: Pixel) {
        let Marker { corners, radius, first_angle } = MARKERS[self.0 % MARKERS.len()];
        let corner = |count: u32| {
            let (sin, cos) = (first_angle + 360.0 * f64::from(count) / f64::from(corners)).to_radians().sin_cos();
            [x + radius * sin, y - radius * cos]
        };
        let fill = if self.0.is_multiple_of(2) { self.colour() } else { "none" };
        let paint = format!(r#"fill="{fill}" stroke="{}" stroke-width="1.5""#, self.colour());
        svg.polygon(&(0..corners).map(corner).collect::<Vec<_>>(), &paint);
    }

    /// A marker with an arrow. Limits from the same events are equal, so each series has an arrow of its own length.
    pub fn lower_limit(self, svg: &mut Svg, [x, y]: Pixel) {
        let tip = y - ARROW_LENGTH + 5.0 * (self.0 % 4) as f64;
        svg.line(&[[x, y], [x, tip]], &self.bar());
        svg.line(&[[x - 4.5, tip + 8.0], [x, tip], [x + 4.5, tip + 8.0]], &self.bar());
        self.marker(svg, [x, y]);
    }
}
