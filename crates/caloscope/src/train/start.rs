//! The model that a fine-tuning starts from.

use std::path::Path;

use caloscope_core::{Geometry, Result, refuse};
use caloscope_nn::{Graph, Weights};

use super::{Design, Settings, digest, splits::Record};
use crate::model::{Body, Description, Meaning, Stored};

/// A fine-tuning takes this share of the architecture's rate, so that it keeps what was learned.
pub const RATE_SHARE: f32 = 0.1;

pub struct Start {
    place: String,
    pub name: String,
    pub detector: Geometry,
    pub graph: Graph,
    pub weights: Weights,
    pub output: Meaning,
    record: Record,
}

impl Start {
    pub fn open(path: &Path, settings: &Settings) -> Result<Self> {
        let (Stored { description, weights, seen }, place) = Stored::open(path)?;
        let Description { name, detector, body, output, trained_on, history, .. } = description;
        let Body::Network { graph, .. } = body else {
            refuse!("{place} holds no network, so it cannot be fine-tuned. Train it anew, without --from");
        };
        if !settings.model.is_empty() && !settings.model.eq_ignore_ascii_case(&name) {
            refuse!("{place} is a {name}, and --model says {}. Leave --model out", settings.model);
        }
        if settings.design != Design::default() || settings.upsample.is_some() {
            refuse!("--from keeps the design of {place}. Leave out the options that change it");
        }
        let record = Record { provenance: trained_on, seen, id: digest(history) };
        Ok(Self { place, name, detector, graph, weights, output, record })
    }

    /// Refuses a training that the weights do not suit. A finder's suit any detector with as many rows and columns.
    pub fn check(&self, detector: &Geometry, graph: &Graph) -> Result<()> {
        let is_finder = matches!(self.output, Meaning::Clusters { .. });
        if !(is_finder || self.detector.matches(detector)) || self.graph.output() != graph.output() {
            refuse!("{} was made for another detector or output than this training's", self.place);
        }
        Ok(())
    }

    /// Its classes, which must include all that were found. Those that were not stay in the model.
    pub fn classes(&self, found: &[String]) -> Result<Vec<String>> {
        let Meaning::Classes(classes) = &self.output else { refuse!("{} is damaged: it has no classes", self.place) };
        if let Some(class) = found.iter().find(|class| !classes.contains(class)) {
            let (place, known) = (&self.place, classes.join(", "));
            refuse!("{place} has no class {class:?}, only {known}. Rename it with --class, or train without --from");
        }
        Ok(classes.clone())
    }

    /// The new model has seen this one's events too, so `evaluate` must leave out both.
    pub fn bequeath(&self, heir: &mut Record) {
        let Record { provenance, seen, id } = &self.record;
        heir.provenance.files.extend(provenance.files.iter().cloned());
        heir.provenance.origins.extend(provenance.origins.iter().cloned());
        heir.provenance.has_unnamed_library |= provenance.has_unnamed_library;
        heir.seen.extend(seen);
        heir.seen.sort_unstable();
        heir.seen.dedup();
        heir.id = digest((heir.id, id));
    }
}
