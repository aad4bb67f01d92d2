//! A model in words, for a report.

use caloscope_nn::{Op, Window};
use indicatif::HumanCount;

use super::{Body, Description, Model};

impl Description {
    /// A classical method's settings, as `--method` takes them.
    pub fn settings(&self) -> Option<String> {
        let Body::Classical(method) = &self.body else { return None };
        Some(method.describe(self.detector.detector()?.grid()))
    }
}

impl Model {
    pub(crate) fn training_in_words(&self) -> String {
        let trained_on = &self.description.trained_on;
        if let Some(settings) = self.description.settings() {
            return match trained_on.validation_events {
                0 => format!("{settings}."),
                events => format!("{settings}, tuned on {} validation events.", HumanCount(events as u64)),
            };
        }
        let [parameters, events] =
            [self.parameters(), trained_on.training_events].map(|count| HumanCount(count as u64));
        let kind = if trained_on.files.is_empty() { "freshly mixed events" } else { "events" };
        format!("{parameters} parameters, trained for {} epochs of {events} {kind}.", self.history().len())
    }

    /// A network's convolutions, and what changes the map between them.
    pub(crate) fn layers_in_words(&self) -> Option<String> {
        let Body::Network { graph, .. } = &self.description.body else { return None };
        let words = graph.nodes().iter().filter_map(|node| match node.op {
            Op::Conv { channels, window: Window { size: [rows, columns], .. }, .. } => {
                Some(format!("{rows} × {columns} to {channels}"))
            }
            Op::Dropout { rate, .. } => Some(format!("dropout {rate}")),
            Op::Upsample(factor) => Some(format!("upsample × {factor}")),
            Op::Add => Some("add the shortcut".to_owned()),
            _ => None,
        });
        Some(words.collect::<Vec<_>>().join(" → "))
    }
}
