//! A colour scale. It darkens steadily from its low end to its high end, so it reads the same in grey.

use crate::{
    Axis,
    axis::Ruler,
    svg::{Area, Font, RULE, Svg},
};

pub struct Shades(pub Ruler);

impl Shades {
    /// A log scale up to the highest of these energies, over at least one decade and at most `decades`.
    pub fn of_energies(energies: impl Iterator<Item = f64>, decades: i32) -> Self {
        let (least, most) = energies.fold((f64::MAX, 0.0_f64), |(least, most), e| (least.min(e), most.max(e)));
        let most = if most > 0.0 { most } else { 10.0 };
        Self(Axis::log("Energy [MeV]").between(least.clamp(most / 10_f64.powi(decades), most / 10.0), most).ruler())
    }

    /// The attribute that fills a shape with a value's colour, dimmed where `light` is below 1.
    pub fn fill(&self, value: f64, light: f64) -> String {
        fill(self.0.place(value), light)
    }

    /// The bar that explains the scale, beside an area.
    pub fn draw(&self, svg: &mut Svg, beside: Area) {
        const STRIPES: u32 = 64;
        let bar = Area { left: beside.right() + 12.0, width: 16.0, ..beside };
        for stripe in 0..STRIPES {
            // Each stripe reaches the top, so that no seams show between them.
            let at = f64::from(stripe) / f64::from(STRIPES);
            svg.rectangle(Area { height: (1.0 - at) * bar.height, ..bar }, &fill(at, 1.0));
        }
        svg.rectangle(bar, RULE);
        for tick in self.0.ticks(bar.height / 50.0) {
            let (y, length) = (bar.bottom() - tick.at * bar.height, if tick.label.is_some() { 7.0 } else { 3.5 });
            svg.line(&[[bar.right(), y], [bar.right() - length, y]], RULE);
            tick.label.inspect(|label| label.draw(svg, [bar.right() + 5.0, y], Font::START));
        }
        svg.text([bar.right() + 56.0, bar.top], &self.0.label, Font::END.sized(18.0).turned(-90.0));
    }
}

fn fill(at: f64, light: f64) -> String {
    // The palest shades would vanish on white paper.
    let colour = colorous::YELLOW_GREEN_BLUE.eval_continuous(0.08 + 0.92 * at.clamp(0.0, 1.0));
    let [red, green, blue] = colour.as_array().map(|channel| (f64::from(channel) * light) as u8);
    format!("fill=\"#{red:02x}{green:02x}{blue:02x}\"")
}
