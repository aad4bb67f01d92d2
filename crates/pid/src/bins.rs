//! Bins that suit a quantity's values.

use caloscope_report::Axis;
use caloscope_shower::Variable;

/// The share of the values that may lie beyond each end, so that one stray event does not squeeze the rest.
const TAIL_FRACTION: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinScale {
    Linear,
    /// Every bin holds equally many whole numbers.
    Whole,
    Log,
}

impl BinScale {
    pub fn of(variable: &Variable) -> Self {
        if variable.is_whole_number { Self::Whole } else { Self::Linear }
    }

    fn coordinate(self, value: f64) -> f64 {
        if self == Self::Log { value.log10() } else { value }
    }
}

/// On a log scale, `low` and `width` count decades.
#[derive(Clone, Copy, Debug)]
pub struct HistogramBins {
    pub scale: BinScale,
    pub low: f64,
    pub width: f64,
    pub count: usize,
}

impl HistogramBins {
    /// Even bins over the values. The more `events` there are to fill them, the more bins it makes.
    pub fn covering(mut values: Vec<f32>, scale: BinScale, events: usize) -> Self {
        let last = values.len().saturating_sub(1);
        let tail = (TAIL_FRACTION * last as f64) as usize;
        // A log scale has room for the highest values, which show saturation.
        let highest_rank = if scale == BinScale::Log { last } else { last - tail };
        let [low, high] = [tail, highest_rank].map(|rank| {
            if values.is_empty() {
                return 0.0;
            }
            let (_, value, _) = values.select_nth_unstable_by(rank, f32::total_cmp);
            scale.coordinate(f64::from(*value))
        });
        let max_count = (events as f64).sqrt().clamp(8.0, 45.0).floor();
        if scale == BinScale::Whole {
            let width = ((high - low + 1.0) / max_count).ceil();
            Self { scale, low: low - 0.5, width, count: ((high - low + 1.0) / width).ceil() as usize }
        } else if high > low {
            // The bins are a trace wider, so that the highest value falls inside the last.
            Self { scale, low, width: (high - low) / max_count * (1.0 + 1e-9), count: max_count as usize }
        } else {
            Self { scale, low: low - 0.5, width: 1.0, count: 1 }
        }
    }

    pub fn find(&self, value: f64) -> Option<usize> {
        let place = (self.scale.coordinate(value) - self.low) / self.width;
        (0.0..self.count as f64).contains(&place).then_some(place as usize)
    }

    /// An axis that spans the bins.
    pub fn axis(&self, label: &str) -> Axis {
        let axis = match self.scale {
            BinScale::Linear => Axis::linear(label),
            BinScale::Whole => Axis::whole(label),
            BinScale::Log => Axis::log(label),
        };
        axis.between(self.at(0.0), self.at(self.count as f64))
    }

    /// The value that lies this many bin widths above the low end.
    pub fn at(&self, bins: f64) -> f64 {
        let coordinate = self.low + bins * self.width;
        if self.scale == BinScale::Log { 10_f64.powf(coordinate) } else { coordinate }
    }
}
