//! A detector, as its TOML file describes it: a list of [`Section`]s. It is checked when it is read, so every
//! [`Detector`] is valid.

mod angle_range;
mod beam;
mod calochallenge;
mod cells;
mod check;
mod description;
mod grid;
mod identity;
mod keys;
mod materials;
mod multiplicity;
mod outline;
mod pileup;
mod pulses;
mod response;
mod section;
mod segmentation;
mod spectrum;
mod stray_hit;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

pub use angle_range::AngleRange;
pub use beam::Beam;
pub use cells::Cell;
use description::Description;
pub use description::Physics;
pub use grid::Grid;
use keys::Keys;
pub use materials::{Material, Slab};
pub use multiplicity::Multiplicity;
pub use pileup::Pileup;
pub use pulses::{Pulse, Timing};
pub use response::{ReadoutKind, Response};
pub use section::Section;
pub use segmentation::{Contact, Depths, Located, Place, Reach, Segmentation, Surface};
pub use spectrum::Spectrum;

use crate::{Context, Energy, Error, Result, choices, invalid, parse_toml, read_text};

const BUILT_IN: &[(&str, &str)] = &[
    ("ahcal", include_str!("../../detectors/ahcal.toml")),
    ("ahcal-beam", include_str!("../../detectors/ahcal-beam.toml")),
    ("ahcal-paper", include_str!("../../detectors/ahcal-paper.toml")),
    ("cepc", include_str!("../../detectors/cepc.toml")),
    ("bgo", include_str!("../../detectors/bgo.toml")),
    ("bgo-timed", include_str!("../../detectors/bgo-timed.toml")),
    ("padme", include_str!("../../detectors/padme.toml")),
    ("padme-beam", include_str!("../../detectors/padme-beam.toml")),
    ("calogan", include_str!("../../detectors/calogan.toml")),
];

/// A calorimeter's geometry, physics, beam and response. Copies share their content.
///
/// Layers and cells are numbered through all sections. It is stored as its TOML text, so that event files and models
/// carry all of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Detector {
    description: Arc<Description>,
    sections: Arc<[Section]>,
    /// The indices of the cells that are listed as dead, sorted.
    dead: Arc<[u32]>,
    cell_count: usize,
    geometry_id: u64,
    toml: Arc<str>,
}

impl Detector {
    /// A built-in detector by its name, the one in a TOML file, or the bins in CaloChallenge's XML file.
    pub fn open(name: &str) -> Result<Self> {
        if let Some((_, toml)) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Self::from_toml(toml);
        }
        let path = Path::new(name);
        let Some(extension) = path.extension() else {
            let known = choices(name, Self::built_in_names());
            return Err(invalid!("unknown detector {name:?}. {known} A detector of your own is a .toml file."));
        };
        let text = read_text(path)?;
        let toml = if extension.eq_ignore_ascii_case("xml") {
            calochallenge::to_toml(&text, &path.file_stem().unwrap_or_default().to_string_lossy()).at(name)?
        } else {
            segmentation::embed_tables(&text, path.parent().unwrap_or(path))?
        };
        Self::from_toml(&toml).at(name)
    }

    pub fn from_toml(toml: &str) -> Result<Self> {
        let mut description: Description = parse_toml(toml)?;
        let (sections, dead) = check::build_sections(&mut description, &Keys::root(toml))?;
        Ok(Self {
            cell_count: sections.iter().map(Section::cell_count).sum(),
            geometry_id: identity::geometry_id(&description, &sections),
            description: description.into(),
            sections: sections.into(),
            dead: dead.into(),
            toml: toml.into(),
        })
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// At least one. Those on planes are in order from front to back.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The number of the section that a cell is in.
    #[inline]
    pub fn section_number(&self, index: u32) -> usize {
        self.sections[1..].partition_point(|section| section.indices.start <= index)
    }

    #[inline]
    pub fn section_of(&self, index: u32) -> &Section {
        &self.sections[self.section_number(index)]
    }

    pub fn layers(&self) -> usize {
        self.sections[self.sections.len() - 1].layers().end
    }

    /// How many cells exist.
    pub fn cell_count(&self) -> usize {
        self.cell_count
    }

    /// Every cell's index is below this. The cells that are left out have indices too.
    pub fn index_count(&self) -> u32 {
        self.sections[self.sections.len() - 1].indices.end
    }

    /// The smallest pitch of any section, in mm.
    pub fn pitch(&self) -> f64 {
        self.sections.iter().map(|section| section.segmentation.pitch()).fold(f64::INFINITY, f64::min)
    }

    /// Whether all layers are planes across z. In any other detector, each shower has an axis of its own.
    pub fn is_planar(&self) -> bool {
        self.sections.iter().all(Section::is_planar)
    }

    /// A cell's layer among all of the detector's, its row and its column.
    #[inline]
    pub fn place(&self, index: u32) -> Place {
        let section = self.section_of(index);
        let [layer, row, column] = section.place(index);
        [section.first_layer + layer, row, column]
    }

    /// The index of a place, whether or not the outline leaves it out; `None` beyond the layers, rows or columns.
    pub fn index(&self, place: Place) -> Option<u32> {
        section::index_among(&self.sections, place)
    }

    /// The index of the cell that a table lists with this ID.
    pub fn index_of_id(&self, id: i64) -> Option<u32> {
        self.sections.iter().find_map(|section| Some(section.index(section.segmentation.place_of_id(id)?)))
    }

    /// Whether an index has a cell, which neither the outline nor a hole leaves out.
    pub fn has_cell(&self, index: u32) -> bool {
        let section = self.section_of(index);
        section.has_cell(section.place(index))
    }

    /// In mm.
    #[inline]
    pub fn centre(&self, index: u32) -> [f64; 3] {
        let section = self.section_of(index);
        section.segmentation.centre(section.place(index))
    }

    /// The corners of a cell's face, in order around it.
    pub fn outline(&self, index: u32) -> Vec<[f64; 3]> {
        let section = self.section_of(index);
        section.segmentation.outline(section.place(index))
    }

    /// Visits the index of each cell that touches this one within its layer.
    pub fn neighbours(&self, index: u32, visit: impl FnMut(u32, Contact)) {
        self.section_of(index).neighbours(index, visit);
    }

    /// The indices of the cells that are listed as dead, sorted.
    pub fn dead_cells(&self) -> &[u32] {
        &self.dead
    }

    #[inline]
    pub fn is_dead(&self, index: u32) -> bool {
        self.dead.binary_search(&index).is_ok()
    }

    /// The materials that are not Geant4's own.
    pub fn materials(&self) -> &BTreeMap<String, Material> {
        &self.description.materials
    }

    pub fn physics(&self) -> &Physics {
        &self.description.physics
    }

    pub fn beam(&self) -> Beam {
        let beam = self.description.beam;
        Beam { whole_face: beam.whole_face || self.pileup().is_some(), ..beam }
    }

    pub fn timing(&self) -> Option<Timing> {
        self.description.timing
    }

    /// The unit of energy in files that do not name their detector, where it is not their format's own.
    pub fn file_unit(&self) -> Option<Energy> {
        self.description.file_unit.map(|unit| unit.0)
    }

    /// How photons pile up in an event, for a detector that sees many at once.
    pub fn pileup(&self) -> Option<Pileup> {
        self.description.pileup
    }
}

impl TryFrom<String> for Detector {
    type Error = Error;
    fn try_from(toml: String) -> Result<Self> {
        Self::from_toml(&toml)
    }
}

impl From<Detector> for String {
    fn from(detector: Detector) -> Self {
        detector.toml.to_string()
    }
}
