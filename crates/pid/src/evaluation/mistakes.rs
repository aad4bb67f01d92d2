//! The events that a classifier is most wrong about.

use std::collections::BTreeMap;

use caloscope_core::Detector;
use caloscope_report::{Heading, Report, ShowerDisplay, Svg};

use caloscope_dataset::Shower;

const EACH_CLASS: usize = 2;
/// A display is large.
const MOST: usize = 8;

/// For each true class, with the probability that it was given, the lowest first.
#[derive(Default)]
pub struct Mistakes(BTreeMap<String, Vec<(f32, String, Shower)>>);

impl Mistakes {
    pub fn add(&mut self, shower: &Shower, classes: &[String], probabilities: &[f32]) {
        let (label, named) = (shower.event.label(), classes.iter().zip(probabilities));
        let Some((class, &right)) = named.clone().find(|(class, _)| Some(*class) == label.as_ref()) else { return };
        let Some((called, top)) = named.max_by(|a, b| a.1.total_cmp(b.1)).filter(|(_, top)| **top > right) else {
            return;
        };
        let worst = self.0.entry(class.clone()).or_default();
        let verdict = format!("p({called}) = {top:.4}, and p({class}) = {right:.1e}");
        worst.insert(worst.partition_point(|known| known.0 <= right), (right, verdict, shower.clone()));
        worst.truncate(EACH_CLASS);
    }

    pub fn show(&self, report: &mut Report, model: &str, detector: Option<&Detector>) {
        let Some(detector) = detector.filter(|_| !self.0.is_empty()) else { return };
        report.heading(&format!("The worst mistakes of {model}"));
        for ((_, verdict, shower), number) in self.0.values().flatten().take(MOST).zip(1..) {
            let caption =
                "Of its class, one of the two events to which the model gives that class the least probability.";
            report.picture(&format!("mistake-{number}"), picture(shower, detector, verdict), caption);
        }
    }
}

/// A labelled shower, under a line of details.
pub fn picture(Shower { event, deposits, .. }: &Shower, detector: &Detector, details: &str) -> Svg {
    let energy = event.beam_energy.map(|energy| format!(" of {:.1} GeV", energy / 1e3)).unwrap_or_default();
    let title = format!("Event {}: {}{energy}", event.number, event.label().unwrap_or_default());
    ShowerDisplay { heading: Heading { title, details: details.to_owned() }, detector, cells: deposits.cells() }.svg()
}
