//! A number with its uncertainty, and its rounding to significant digits.

use std::fmt;

use caloscope_core::{Fraction, Rejection};
use serde::{Deserialize, Serialize};

use crate::text::{decimal, spreadsheet_safe, with_thousands_separators};

/// A value with its interval. A lower limit has only `low`, and what could not be measured has none of the three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// For a share or a rejection: how many passed, without their weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
}

impl Estimate {
    pub fn exactly(value: f64) -> Self {
        Self::between(value, f64::NAN, f64::NAN)
    }

    pub fn between(value: f64, low: f64, high: f64) -> Self {
        let if_finite = |number: f64| (value.is_finite() && number.is_finite()).then_some(number);
        Self { value: if_finite(value), low: if_finite(low), high: if_finite(high), ..Self::default() }
    }

    pub fn with_error(value: f64, error: f64) -> Self {
        Self::between(value, value - error, value + error)
    }

    pub fn at_least(limit: f64) -> Self {
        Self { low: Some(limit), ..Self::default() }
    }

    pub fn share(fraction: &Fraction) -> Self {
        let (low, high) = fraction.interval();
        Self::between(fraction.value(), low, high).with_counts_of(fraction)
    }

    /// The rejection of a background of which this share survives.
    pub fn rejection(survivors: &Fraction) -> Self {
        match survivors.rejection() {
            _ if survivors.value().is_nan() => Self::default(),
            Rejection::Measured { value, low, high } => Self::between(value, low, high),
            Rejection::AtLeast(limit) => Self::at_least(limit),
        }
        .with_counts_of(survivors)
    }

    fn with_counts_of(self, fraction: &Fraction) -> Self {
        Self { passed: Some(fraction.passed), total: Some(fraction.total), ..self }
    }

    pub fn in_percent(self) -> Self {
        let [value, low, high] = [self.value, self.low, self.high].map(|number| Some(100.0 * number?));
        Self { value, low, high, ..self }
    }

    /// The value, and its errors with their signs: none, one for both sides, or the upper and the lower.
    /// The smaller error keeps two digits.
    pub(crate) fn rounded(&self) -> (String, Vec<String>) {
        match (self.value, self.low, self.high) {
            (Some(value), Some(low), Some(high)) if high > low => {
                let errors = [high - value, value - low];
                let smaller_error = errors.into_iter().filter(|&error| error > 0.0).fold(f64::INFINITY, f64::min);
                let decimals = (1.0 - smaller_error.log10().floor()).clamp(0.0, 6.0) as usize;
                let [up, down] =
                    errors.map(|error| if error < 1e6 { decimal(error, decimals) } else { format!("{error:.0e}") });
                let errors =
                    if up == down { vec![format!("± {up}")] } else { vec![format!("+{up}"), format!("−{down}")] };
                (decimal(value, decimals), errors)
            }
            (Some(value), ..) if value >= 1e3 => (with_thousands_separators(value.round() as u64), Vec::new()),
            (Some(value), ..) => (decimal(value, 3).trim_end_matches('0').trim_end_matches('.').to_owned(), Vec::new()),
            // A limit is rounded down, so that it stays true.
            (None, Some(limit), _) => (format!("> {}", limit.floor()), Vec::new()),
            (None, None, _) => ("–".to_owned(), Vec::new()),
        }
    }

    pub(crate) fn counts(&self) -> Option<String> {
        Some(format!("{} of {}", with_thousands_separators(self.passed?), with_thousands_separators(self.total?)))
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, errors) = self.rounded();
        f.write_str(&[vec![value], errors].concat().join(" "))
    }
}

/// Writes one row for each estimate: the two keys that identify it, and then its numbers at full precision.
pub fn csv<'a, K: Serialize>(
    headings: [&str; 2],
    rows: impl Iterator<Item = (&'a str, K, Estimate)>,
) -> std::io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.serialize((headings.map(spreadsheet_safe), "value", "low", "high", "passed", "total"))?;
    for (name, key, Estimate { value, low, high, passed, total }) in rows {
        writer.serialize((spreadsheet_safe(name), key, value, low, high, passed, total))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_follow_the_error() {
        for (estimate, text) in [
            (Estimate::with_error(-4.2345, 0.0312), "−4.234 ± 0.031"),
            (Estimate::with_error(-0.0001, 0.5), "0.00 ± 0.50"),
            (Estimate::between(560.4, 420.0, 760.0), "560 +200 −140"),
            (Estimate::between(100.0, 99.39, 100.0), "100.00 +0.00 −0.61"),
            (Estimate::at_least(774.9), "> 774"),
            (Estimate::share(&Fraction::default()), "–"),
            (Estimate::rejection(&Fraction::default()), "–"),
        ] {
            assert_eq!(estimate.to_string(), text);
        }
    }
}
