//! The events that a classifier is most wrong about.

use std::collections::BTreeMap;

use caloscope_core::Detector;
use caloscope_report::{EventDisplay, Heading, Report, Svg};

use caloscope_dataset::Shower;

const MISTAKES_PER_CLASS: usize = 2;
/// Displays are large, so a report has no more than this.
const MAX_DISPLAYS: usize = 8;

/// The worst mistakes of each true class, the worst first.
#[derive(Default)]
pub struct Mistakes {
    by_class: BTreeMap<String, Vec<Mistake>>,
}

struct Mistake {
    /// The probability that the model gave to the true class.
    true_probability: f32,
    details: String,
    shower: Shower,
}

impl Mistakes {
    pub fn add(&mut self, shower: &Shower, classes: &[String], probabilities: &[f32]) {
        let label = shower.event.label();
        let named = classes.iter().zip(probabilities);
        let Some((class, &true_probability)) = named.clone().find(|(class, _)| Some(*class) == label.as_ref()) else {
            return;
        };
        let Some((predicted, highest)) =
            named.max_by(|a, b| a.1.total_cmp(b.1)).filter(|(_, highest)| **highest > true_probability)
        else {
            return;
        };
        let worst = self.by_class.entry(class.clone()).or_default();
        let details = format!("p({predicted}) = {highest:.4}, and p({class}) = {true_probability:.1e}");
        worst.insert(
            worst.partition_point(|known| known.true_probability <= true_probability),
            Mistake { true_probability, details, shower: shower.clone() },
        );
        worst.truncate(MISTAKES_PER_CLASS);
    }

    pub fn show(&self, report: &mut Report, model: &str, detector: Option<&Detector>) {
        let Some(detector) = detector.filter(|_| !self.by_class.is_empty()) else { return };
        report.heading(&format!("The worst mistakes of {model}"));
        for (Mistake { details, shower, .. }, number) in self.by_class.values().flatten().take(MAX_DISPLAYS).zip(1..) {
            let caption =
                "Of its class, one of the two events to which the model gives that class the least probability.";
            report.picture(&format!("mistake-{number}"), shower_display(shower, detector, details), caption);
        }
    }
}

/// A labelled shower, under a line of details.
pub fn shower_display(Shower { event, deposits, .. }: &Shower, detector: &Detector, details: &str) -> Svg {
    let energy = event.beam_energy.map(|energy| format!(" of {:.1} GeV", energy / 1e3)).unwrap_or_default();
    let title = format!("Event {}: {}{energy}", event.number, event.label().unwrap_or_default());
    let heading = Heading { title, details: details.to_owned() };
    EventDisplay { heading, geometry: &detector.clone().into(), deposits, photons: None, reconstruction: None }.svg()
}
