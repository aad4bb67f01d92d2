//! Fits the Landau-Gauss spectrum to the signals of tracks, by their likelihood and without bins.
//!
//! The channels of a section share both widths, as shares of their MIPs, so each channel has one parameter. Each signal's
//! probability is taken among those above the threshold, so a threshold that cuts into the peak does not raise the MIP.

use caloscope_dataset::median;
use rayon::prelude::*;

use crate::landau::{LandauGauss, Widths};

/// Fewer signals than this give no fit.
pub const MIN_SIGNALS: usize = 10;
/// In MIPs. Below lies noise. Above, delta rays from the absorber add to the muon, which Landau's tail does not know.
pub const RANGE: [f64; 2] = [0.4, 2.2];
/// The widths are fitted to about so many signals, from the channels that have most.
const POOLED_SIGNALS: usize = 30_000;
const FIRST_WIDTHS: Widths = Widths { landau: 0.08, gauss: 0.2 };
/// The logarithm of a MIP is sought this far to either side of its last value.
const SEARCH: f64 = 0.7;
/// The curvature of the likelihood is taken over this step in that logarithm.
const CURVATURE_STEP: f64 = 0.02;

/// What a track left in a channel, above the pedestal.
#[derive(Clone, Copy)]
pub struct Signal {
    pub value: f32,
    /// An inclined track's path is longer by its inverse.
    pub cosine: f32,
}

/// One channel's signals.
#[derive(Clone, Copy)]
pub struct ChannelSignals<'a> {
    pub signals: &'a [Signal],
    /// No signal can be smaller.
    pub threshold: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Mip {
    pub value: f64,
    pub error: f64,
}

/// A signal for a perpendicular track, and the range in which it had to lie to be counted.
#[derive(Clone, Copy)]
pub struct Entry {
    pub value: f64,
    pub range: [f64; 2],
}

impl ChannelSignals<'_> {
    /// In units of this MIP, for the signals within the [`RANGE`].
    pub fn entries(&self, mip: f64) -> impl Iterator<Item = Entry> {
        let entry = move |signal: &Signal| {
            let scale = f64::from(signal.cosine) / mip;
            Entry { value: scale * f64::from(signal.value), range: [(scale * self.threshold).max(RANGE[0]), RANGE[1]] }
        };
        self.signals.iter().map(entry).filter(|entry| (entry.range[0]..entry.range[1]).contains(&entry.value))
    }

    fn fit(&self, spectrum: &LandauGauss, last: f64) -> Option<Mip> {
        let entries: Vec<Entry> = self.entries(last).collect();
        let cost = |shift: f64| cost(&entries, spectrum, shift.exp());
        let shift = minimum(cost, [-SEARCH, SEARCH]);
        let rise = cost(shift - CURVATURE_STEP) + cost(shift + CURVATURE_STEP) - 2.0 * cost(shift);
        let value = last * shift.exp();
        let is_sound = entries.len() >= MIN_SIGNALS / 2 && shift.abs() < 0.99 * SEARCH && rise > 0.0;
        is_sound.then(|| Mip { value, error: value * CURVATURE_STEP / rise.sqrt() })
    }
}

/// The negative logarithm of the likelihood that the most probable deposit is `mip`.
fn cost(entries: &[Entry], spectrum: &LandauGauss, mip: f64) -> f64 {
    let probability =
        |entry: &Entry| spectrum.density(entry.value / mip) / (mip * spectrum.share(entry.range.map(|end| end / mip)));
    // One logarithm of a product of several is much faster.
    -entries.chunks(16).map(|some| some.iter().map(probability).product::<f64>().ln()).sum::<f64>()
}

/// By golden sections, to a thousandth of the range.
fn minimum(cost: impl Fn(f64) -> f64, [mut low, mut high]: [f64; 2]) -> f64 {
    const GOLDEN: f64 = 0.618_033_988_75;
    let with_cost = |at: f64| (at, cost(at));
    let [mut left, mut right] = [1.0 - GOLDEN, GOLDEN].map(|share| with_cost(low + share * (high - low)));
    for _ in 0..15 {
        if left.1 < right.1 {
            (high, right) = (right.0, left);
            left = with_cost(high - GOLDEN * (high - low));
        } else {
            (low, left) = (left.0, right);
            right = with_cost(low + GOLDEN * (high - low));
        }
    }
    low.midpoint(high)
}

/// The section's spectrum, and each channel's MIP where its fit has a minimum.
pub fn fit_section(channels: &[ChannelSignals]) -> (LandauGauss, Vec<Option<Mip>>) {
    let first_guess = |channel: &ChannelSignals| {
        let middle = median(channel.signals.iter().map(|signal| f64::from(signal.value * signal.cosine)))?;
        Some(Mip { value: middle / 1.2, error: f64::NAN })
    };
    let refit = |spectrum: &LandauGauss, mips: &[Option<Mip>]| -> Vec<Option<Mip>> {
        channels.par_iter().zip(mips).map(|(channel, last)| channel.fit(spectrum, (*last)?.value)).collect()
    };
    let mut spectrum = LandauGauss::new(FIRST_WIDTHS);
    let mut mips = refit(&spectrum, &Vec::from_iter(channels.iter().map(first_guess)));
    let mut fullest: Vec<usize> = (0..channels.len()).collect();
    fullest.sort_by_key(|&at| std::cmp::Reverse(channels[at].signals.len()));
    for _ in 0..2 {
        let pooled = fullest.iter().filter_map(|&at| Some(channels[at].entries(mips[at]?.value))).flatten();
        spectrum = fit_widths(&Vec::from_iter(pooled.take(POOLED_SIGNALS)), spectrum.widths);
        mips = refit(&spectrum, &mips);
    }
    (spectrum, mips)
}

/// One width after the other, each at the scale that suits it best.
fn fit_widths(entries: &[Entry], mut widths: Widths) -> LandauGauss {
    let best_cost = |widths: Widths| {
        let spectrum = LandauGauss::new(widths);
        // The cost is a parabola in the scale, which is near 1.
        let [below, at, above] = [-0.04_f64, 0.0, 0.04].map(|shift| cost(entries, &spectrum, shift.exp()));
        let rise = below + above - 2.0 * at;
        if rise > 0.0 { at - (above - below).powi(2) / (8.0 * rise) } else { at }
    };
    for _ in 0..2 {
        widths.gauss =
            minimum(|log| best_cost(Widths { gauss: log.exp(), ..widths }), [0.01_f64.ln(), 0.7_f64.ln()]).exp();
        widths.landau =
            minimum(|log| best_cost(Widths { landau: log.exp(), ..widths }), [0.01_f64.ln(), 0.4_f64.ln()]).exp();
    }
    LandauGauss::new(widths)
}
