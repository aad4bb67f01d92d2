//! Tells when the times of hits are in another unit than was said, or are missing.

use caloscope_core::{Detector, Result, refuse};
use caloscope_io::{Quantity, Unit};

use super::{FirstEvents, quantile};

/// Fewer events than this can arrive at nearly one time by chance.
const MIN_EVENTS: usize = 20;
/// Times may spread this many times more, or less, than the detector's bunch is long.
const MAX_SPREAD_FACTOR: f64 = 100.0;

impl FirstEvents<'_> {
    /// Only a bunch gives the times a scale.
    pub(super) fn check_time_scale(&self) -> Result<()> {
        let Some(timing) = self.detector().and_then(Detector::timing) else { return Ok(()) };
        let is_known = self.source.units.names(Quantity::HitTime) || self.contents.header.detector.is_some();
        let times = || self.hits().filter_map(|hit| hit.time).map(f64::from);
        let Some((low, high)) = quantile(times(), 0.25).zip(quantile(times(), 0.75)) else { return Ok(()) };
        // The middle half of an even spread covers half of it.
        let spread = 2.0 * (high - low);
        let ratio = spread / timing.bunch.0;
        let is_off = ratio.is_normal() && !(1.0 / MAX_SPREAD_FACTOR..MAX_SPREAD_FACTOR).contains(&ratio);
        // Particles that all arrive at once spread by the resolution alone.
        let is_one_instant = (1.0..10.0).contains(&(spread / timing.resolution.0));
        if is_off && !is_one_instant && !is_known && self.events.len() >= MIN_EVENTS {
            let current = self.contents.units.of(Quantity::HitTime);
            let unit = Unit::nearest_time(current.size() / ratio);
            refuse!(
                "the times seem to be in another unit: they spread over {spread:.2e} ns, and the detector's bunch lasts {}. \
                 For {unit}, give «units={}». If they are in {current}, confirm that with «units={}»",
                timing.bunch,
                self.source.units.with_shared(Quantity::HitTime, unit),
                self.source.units.with(Quantity::HitTime, current)
            );
        }
        Ok(())
    }

    /// A sentence for the user, if the detector could use times and the file gives none.
    pub fn missing_times(&self) -> Option<&'static str> {
        let is_missing =
            self.detector()?.timing().is_some() && !self.events.is_empty() && self.hits().all(|hit| hit.time.is_none());
        is_missing
            .then_some("The detector has timing, but no time is read for the hits. «columns=time=NAME» names them")
    }
}
