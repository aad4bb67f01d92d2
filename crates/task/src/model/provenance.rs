//! What a model learned from, and whether an event shares anything with that.

use caloscope_core::{Event, Origin, Split};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// Without their folders.
    pub files: Vec<String>,
    /// Of the files that were simulated, or of the events that were mixed.
    pub origins: Vec<Origin>,
    /// Whether events without an origin had a `split`, as copies of mixed events do.
    #[serde(default)]
    pub has_unnamed_library: bool,
    pub training_events: usize,
    pub validation_events: usize,
}

impl Provenance {
    /// A fine-tuned model has also seen what the earlier model saw.
    pub fn merge(&mut self, earlier: &Self) {
        self.files.extend(earlier.files.iter().cloned());
        self.origins.extend(earlier.origins.iter().cloned());
        self.has_unnamed_library |= earlier.has_unnamed_library;
    }

    /// Whether a mixed event may hold library showers that the model learned from. `origin` is its file's.
    pub fn may_share_showers(&self, event: &Event, origin: Option<&Origin>) -> bool {
        // Test events draw on a part of the library that no training uses.
        if event.split == Some(Split::Test) {
            return false;
        }
        match origin {
            Some(origin) => origin.library.as_deref().is_some_and(|library| self.may_have_used(library)),
            // A copy in another format has lost its library's name, but not its split.
            None => event.split.is_some() && self.may_have_used_a_public_library(),
        }
    }

    fn may_have_used(&self, library: &str) -> bool {
        self.has_unnamed_library || self.origins.iter().any(|origin| origin.library.as_deref() == Some(library))
    }

    /// Any but those that are reserved for the built-in models.
    fn may_have_used_a_public_library(&self) -> bool {
        self.has_unnamed_library || self.origins.iter().any(|origin| origin.library.is_some() && !origin.seed.reserved)
    }
}
