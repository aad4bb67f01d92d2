//! A colour scale. Its lightness changes steadily from its low end to its high end, so it reads the same in grey.

use colorous::Gradient;

use crate::{
    Axis,
    axis::ResolvedAxis,
    svg::{Area, FRAME_STROKE, Font, Svg},
};

/// So many shades cannot be told from a smooth scale.
const SHADES: u32 = 64;

pub struct ColourScale {
    pub axis: ResolvedAxis,
    gradient: Gradient,
}

impl ColourScale {
    /// A log scale up to the highest of these energies, over at least one decade and at most `decades`.
    pub fn of_energies(energies: impl Iterator<Item = f64>, decades: i32) -> Self {
        let (lowest, highest) =
            energies.fold((f64::MAX, 0.0_f64), |(lowest, highest), energy| (lowest.min(energy), highest.max(energy)));
        let highest = if highest > 0.0 { highest } else { 10.0 };
        let lowest = lowest.clamp(highest / 10_f64.powi(decades), highest / 10.0);
        Self {
            axis: Axis::log("Energy [MeV]").between(lowest, highest).resolved(),
            gradient: colorous::YELLOW_GREEN_BLUE,
        }
    }

    /// A linear scale from zero.
    pub fn linear(label: &str, highest: f64) -> Self {
        Self { axis: Axis::linear(label).between(0.0, highest).resolved(), gradient: colorous::YELLOW_GREEN_BLUE }
    }

    /// A linear scale in colours that cannot be taken for those of energies.
    pub fn of_times(label: &str, [first, last]: [f64; 2]) -> Self {
        Self { axis: Axis::linear(label).between(first, last).resolved(), gradient: colorous::PLASMA }
    }

    /// A linear scale whose colours are all far from black, red and pale grey, which mark channels without a value.
    pub fn of_constants(label: &str, [low, high]: [f64; 2]) -> Self {
        Self { axis: Axis::linear(label).between(low, high).resolved(), gradient: colorous::VIRIDIS }
    }

    /// Which of its shades a value has, so that shapes of one shade can be drawn together.
    pub fn shade(&self, value: f64) -> u32 {
        (self.axis.position(value).clamp(0.0, 1.0) * f64::from(SHADES)).round() as u32
    }

    /// The attributes of a shape that meets its neighbours without a seam.
    pub fn seamless_paint(&self, shade: u32) -> String {
        let colour = self.colour(f64::from(shade) / f64::from(SHADES), 1.0);
        format!(r#"fill="{colour}" stroke="{colour}" stroke-width="0.4""#)
    }

    /// The attribute that fills a shape with a value's colour, dimmed where `brightness` is below 1.
    pub fn fill(&self, value: f64, brightness: f64) -> String {
        format!(r#"fill="{}""#, self.colour(self.axis.position(value), brightness))
    }

    /// The bar that explains the scale, beside an area.
    pub fn draw(&self, svg: &mut Svg, beside: Area) {
        let bar = Area { left: beside.right() + 12.0, width: 16.0, ..beside };
        for stripe in 0..SHADES {
            // Each stripe reaches the top, so that no seams show between them.
            let position = f64::from(stripe) / f64::from(SHADES);
            svg.rectangle(
                Area { height: (1.0 - position) * bar.height, ..bar },
                &format!(r#"fill="{}""#, self.colour(position, 1.0)),
            );
        }
        svg.rectangle(bar, FRAME_STROKE);
        for tick in self.axis.ticks(bar.height / 50.0) {
            let y = bar.bottom() - tick.position * bar.height;
            let length = if tick.label.is_some() { 7.0 } else { 3.5 };
            svg.line(&[[bar.right(), y], [bar.right() - length, y]], FRAME_STROKE);
            tick.label.inspect(|label| label.draw(svg, [bar.right() + 5.0, y], Font::START));
        }
        svg.text([bar.right() + 56.0, bar.top], &self.axis.label, Font::END.sized(18.0).rotated(-90.0));
    }

    fn colour(&self, position: f64, brightness: f64) -> String {
        // The palest shades would vanish on white paper.
        let colour = self.gradient.eval_continuous(0.08 + 0.92 * position.clamp(0.0, 1.0));
        let [red, green, blue] = colour.as_array().map(|channel| (f64::from(channel) * brightness) as u8);
        format!("#{red:02x}{green:02x}{blue:02x}")
    }
}
