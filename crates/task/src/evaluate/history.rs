//! Plots of how trainings went.

use caloscope_nn::Epoch;
use caloscope_report::{Axis, Estimate, Plot, Point, Series, Shape};

/// Markers would hide a longer curve, and a curve of one epoch needs them.
const MOST_MARKERS: usize = 30;

/// What is plotted of each epoch.
#[derive(Clone, Copy)]
pub enum HistoryQuantity {
    Loss,
    /// The share of events that are answered wrongly, in percent. Not every model has it.
    Error,
}

impl HistoryQuantity {
    /// On the training events, and on the validation events.
    pub fn of(self, epoch: &Epoch) -> [Option<f64>; 2] {
        match self {
            Self::Loss => [Some(epoch.training_loss), Some(epoch.validation_loss)],
            Self::Error => [epoch.training_error, epoch.validation_error].map(|error| Some(100.0 * error?)),
        }
    }
}

/// A training curve and a validation curve for each named history.
pub fn history_plot(title: &str, histories: &[(&str, &[Epoch])], quantity: HistoryQuantity) -> Plot {
    let mut series = Vec::new();
    for (number, &(name, history)) in histories.iter().enumerate() {
        for (split, events) in ["training", "validation"].into_iter().enumerate() {
            let point =
                |(epoch, count)| Some(Point { x: f64::from(count), y: Estimate::exactly(quantity.of(epoch)[split]?) });
            let points = history.iter().zip(1_u32..).filter_map(point).collect();
            let is_shown = |series: &Series| series.shape != Shape::Markers || history.len() <= MOST_MARKERS;
            series.extend(
                Series::joined(&format!("{name}, {events}"), 2 * number + split, points).into_iter().filter(is_shown),
            );
        }
    }
    let epochs = histories.iter().map(|(_, history)| history.len()).max().unwrap_or(0);
    let y = Axis::log(match quantity {
        HistoryQuantity::Loss => "Loss",
        HistoryQuantity::Error => "Misclassified events [%]",
    });
    Plot { title: title.to_owned(), x: Axis::whole("Epoch").between(0.0, epochs as f64 + 1.0), y, series }
}
