//! An axis: which values it spans, and where its ticks lie.

use crate::{
    svg::{Font, Pixel, Svg},
    text::decimal,
};

/// The room beyond the data at each end, as a fraction of their range.
const MARGIN: f64 = 0.06;

/// An axis as it is asked for. Unless its ends are given, it spans the data.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(crate) label: String,
    scale: Scale,
    ends: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scale {
    Linear,
    Whole,
    Percent,
    Log,
}

impl Axis {
    /// The label names the quantity, and its unit in square brackets.
    pub fn linear(label: &str) -> Self {
        Self { label: label.to_owned(), scale: Scale::Linear, ends: None }
    }

    /// A linear axis with ticks at whole numbers only.
    pub fn whole(label: &str) -> Self {
        Self { scale: Scale::Whole, ..Self::linear(label) }
    }

    /// A linear axis without ticks above 100, where only the legend may be.
    pub fn percent(label: &str) -> Self {
        Self { scale: Scale::Percent, ..Self::linear(label) }
    }

    pub fn log(label: &str) -> Self {
        Self { scale: Scale::Log, ..Self::linear(label) }
    }

    pub fn between(self, low: f64, high: f64) -> Self {
        Self { ends: Some([low, high]), ..self }
    }

    pub(crate) fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (self.scale != Scale::Log || value > 0.0)
    }

    pub(crate) fn has_given_ends(&self) -> bool {
        self.ends.is_some()
    }

    pub(crate) fn is_log(&self) -> bool {
        self.scale == Scale::Log
    }

    /// Settles the ends so that these values fit with a margin, unless the ends were given.
    pub(crate) fn fitted_to(&self, values: impl Iterator<Item = f64>) -> ResolvedAxis {
        let coordinate = |value: f64| if self.is_log() { value.log10() } else { value };
        let [mut low, mut high] = match self.ends {
            Some(ends) => ends.map(coordinate),
            None => {
                let coordinates = values.map(coordinate).filter(|value| value.is_finite());
                let [low, high] =
                    coordinates.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
                let margin = MARGIN * (high - low);
                let starts_at_zero = low == 0.0 && !self.is_log();
                [if starts_at_zero { low } else { low - margin }, high + margin]
            }
        };
        let span = high - low;
        if !span.is_finite() || span < 0.0 {
            // There are no values.
            [low, high] = [0.0, 1.0];
        } else if span <= 1e-9 * high.abs() {
            // All values are equal.
            let margin = 0.5 * high.abs().max(1.0);
            low -= margin;
            high += margin;
        }
        ResolvedAxis { label: self.label.clone(), scale: self.scale, low, high }
    }

    /// Settles an axis whose ends were given.
    pub(crate) fn resolved(&self) -> ResolvedAxis {
        self.fitted_to(std::iter::empty())
    }
}

/// An axis with its ends settled. On a log scale they are exponents.
#[derive(Clone, Debug)]
pub struct ResolvedAxis {
    pub label: String,
    scale: Scale,
    low: f64,
    high: f64,
}

pub struct Tick {
    /// From 0 at the axis' low end to 1 at its high end.
    pub position: f64,
    /// Minor ticks have none.
    pub label: Option<TickLabel>,
}

#[derive(Debug, PartialEq)]
pub enum TickLabel {
    Plain(String),
    PowerOfTen(i32),
}

impl TickLabel {
    pub fn draw(&self, svg: &mut Svg, position: Pixel, font: Font) {
        match self {
            Self::Plain(text) => svg.text(position, text, font),
            Self::PowerOfTen(exponent) => svg.power_of_ten(position, &decimal(f64::from(*exponent), 0), font),
        }
    }
}

impl ResolvedAxis {
    /// From 0 at the low end to 1 at the high end. A value far outside, such as zero on a log scale, is clamped.
    pub fn position(&self, value: f64) -> f64 {
        let coordinate = if self.scale == Scale::Log { value.max(0.0).log10() } else { value };
        ((coordinate - self.low) / (self.high - self.low)).clamp(-1.0, 2.0)
    }

    /// On a log scale, the step counts decades.
    pub fn shifted(&self, value: f64, step: f64) -> f64 {
        if self.scale == Scale::Log { value * 10_f64.powf(step) } else { value + step }
    }

    /// Lowers the low end by the usual margin if it is zero, so that an error bar there does not hide in the frame.
    pub fn clear_of_zero(self) -> Self {
        if self.low == 0.0 && self.scale != Scale::Log { Self { low: -MARGIN * self.high, ..self } } else { self }
    }

    /// For a frame that shares its axis with another below it.
    pub fn unlabelled(&self) -> Self {
        Self { label: String::new(), ..*self }
    }

    /// Raises the high end, until this share of the axis lies above the old one.
    pub fn with_headroom(self, share: f64) -> Self {
        Self { high: self.low + (self.high - self.low) / (1.0 - share), ..self }
    }

    /// The ticks, of which at most about `labels` have a label.
    pub fn ticks(&self, labels: f64) -> Vec<Tick> {
        let ticks = match self.scale {
            Scale::Log if self.high - self.low >= 0.8 => self.log_ticks(labels),
            Scale::Log => self.linear_ticks(10_f64.powf(self.low), 10_f64.powf(self.high), labels),
            Scale::Linear | Scale::Whole | Scale::Percent => self.linear_ticks(self.low, self.high, labels),
        };
        let top = if self.scale == Scale::Percent { self.position(100.0).min(1.0) } else { 1.0 };
        let ticks: Vec<_> = ticks.into_iter().filter(|tick| (-1e-6..=top + 1e-6).contains(&tick.position)).collect();
        // One label alone gives no scale.
        let is_bare = ticks.iter().filter(|tick| tick.label.is_some()).count() < 2;
        if is_bare && self.scale == Scale::Linear && (1.0..5.0).contains(&labels) {
            self.ticks(1.3 * labels)
        } else {
            ticks
        }
    }

    /// Puts labels at multiples of 1, 2 or 5 times a power of ten.
    fn linear_ticks(&self, low: f64, high: f64, labels: f64) -> Vec<Tick> {
        let finest = if self.scale == Scale::Whole { 1.0 } else { 0.0 };
        let smallest_step = ((high - low) / labels).max(finest);
        let power = 10_f64.powf(smallest_step.log10().floor());
        // Each round step comes with the number of parts that minor ticks cut it into.
        let choices = [(1.0, 5), (2.0, 4), (5.0, 5)];
        let (digit, parts) = choices.into_iter().find(|(digit, _)| digit * power >= smallest_step).unwrap_or((10.0, 5));
        let step = digit * power;
        let parts = if self.scale == Scale::Whole && step < 5.0 { step as i64 } else { parts };
        let minor = step / parts as f64;
        let decimals = (-(step.log10() + 1e-9).floor()).max(0.0) as usize;
        let tick = |count: i64| {
            let value = count as f64 * minor;
            Tick {
                position: self.position(value),
                label: (count % parts == 0).then(|| TickLabel::Plain(decimal(value, decimals))),
            }
        };
        ((low / minor).floor() as i64..=(high / minor).ceil() as i64).map(tick).collect()
    }

    /// Puts labels at powers of ten, and on a short axis at 2 and 5 times those too.
    fn log_ticks(&self, labels: f64) -> Vec<Tick> {
        let span = self.high - self.low;
        let stride = (span / labels / 1.5).ceil() as i32;
        let is_short = span < 2.0 && self.low > -4.0 && self.high < 5.0;
        let tick = |exponent: i32, digit: i32| {
            let value = f64::from(digit) * 10_f64.powi(exponent);
            let plain = || TickLabel::Plain(decimal(value, (-exponent).max(0) as usize));
            let label = match digit {
                1 | 2 | 5 if is_short => Some(plain()),
                1 if exponent % stride != 0 => None,
                1 if matches!(exponent, 0 | 1) => Some(plain()),
                1 => Some(TickLabel::PowerOfTen(exponent)),
                _ => None,
            };
            Tick { position: self.position(value), label }
        };
        let digits = if stride == 1 { 1..10 } else { 1..2 };
        let exponents = self.low.floor() as i32..=self.high.ceil() as i32;
        exponents.flat_map(|exponent| digits.clone().map(move |digit| tick(exponent, digit))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_data_gets_a_few_distinct_labels() {
        let values = [f64::NAN, f64::INFINITY, -1e9, -3.0, 0.0, 1e-12, 0.0123, 0.0124, 1.0, 7.0, 99.5, 100.0, 3e14];
        for axis in [Axis::linear("x"), Axis::log("x")] {
            for pair in values.iter().flat_map(|&a| values.map(|b| [a, b])) {
                let resolved = axis.fitted_to(pair.into_iter());
                let labels: Vec<_> = resolved.ticks(7.0).into_iter().filter_map(|tick| tick.label).collect();
                assert!((2..=12).contains(&labels.len()), "{resolved:?}: {labels:?}");
                assert!(labels.windows(2).all(|two| two[0] != two[1]), "{resolved:?}: {labels:?}");
            }
        }
    }

    #[test]
    fn a_log_axis_has_nine_ticks_a_decade() {
        let ticks = Axis::log("x").between(1.0, 1000.0).resolved().ticks(7.0);
        assert_eq!(ticks.len(), 3 * 9 + 1);
        assert!((ticks[1].position - 2_f64.log10() / 3.0).abs() < 1e-12);
    }
}
