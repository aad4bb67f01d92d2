//! The geometry, the physics and the task that the driver is set up with.

use std::{fmt, ops::Range};

use caloscope_core::{Detector, Grid, Material, Physics, Result, Section, Slab, refuse};

use super::{
    blocks::{Rectangle, blocks, holes},
    boxes::Boxes,
};
use crate::sums::time_bin;

const MAX_SLABS: usize = 10_000;
/// Holes cut each slab into pieces, which Geant4 holds one by one.
const MAX_PIECES: usize = 1 << 20;
/// Where there are gaps or holes, Geant4 may place each cell of the face by itself.
const MAX_TOWERS: usize = 1 << 17;
/// A section is narrow where a later one is wider by this factor.
const WIDER: f64 = 1.1;
/// In radiation lengths. Nearly all that a shower loses through a side is lost from so near it.
const SIDE_MARGIN: f64 = 3.0;

/// A detector's slabs. Libraries make them wider or more.
#[derive(Clone)]
pub struct Stack<'a> {
    pub detector: &'a Detector,
    pub sections: Vec<SectionStack<'a>>,
    pub task: DriverTask,
    /// The empty space before the face that particles may start in, in mm.
    pub upstream: f64,
    /// A cell's deposits are kept apart in bins of so many ns. Without this, nothing has a time.
    pub time_bin: Option<f32>,
}

#[derive(Clone, Copy)]
pub struct SectionStack<'a> {
    pub section: &'a Section,
    /// The z of its first layer's front, from that of the first section.
    pub front: f64,
    pub first_layer: usize,
    pub layers: usize,
    /// Half the size of every slab, in place of the section's own.
    pub widened: Option<[f64; 2]>,
    pub boundaries: Boundaries,
    /// The longest step of a charged particle in a sensitive slab, in mm.
    pub max_step: Option<f64>,
    /// Within so many radiation lengths of the sides of a narrow section, no particle is handed over.
    side_margin: f64,
}

/// Which boundaries Geant4 knows.
#[derive(Clone, Copy, PartialEq)]
pub enum Boundaries {
    /// Each slab is whole, which is the fastest.
    Slabs,
    /// Geant4 shortens an electron's steps near a boundary, and far from one they are too long to say which cell has
    /// the energy. So deep squares get boundaries of their own, where a thin slab has its faces.
    Cells,
    /// Whole slabs, in few rectangles that cover the cells that exist.
    Blocks,
    /// Each square of the face is a stack of its own, or is left out.
    Towers,
}

impl Boundaries {
    pub fn has_cells(self) -> bool {
        matches!(self, Self::Cells | Self::Towers)
    }
}

/// What the driver reports of each shot.
#[derive(Clone)]
pub enum DriverTask {
    Deposits,
    /// Deposits in this wall of crystals, told apart by their [`detour`](super::Deposit::detour).
    Detours(Grid),
    /// Deposits, and the soft particles that it stops.
    HandOver {
        /// Their PDG codes, for each section.
        species: Vec<Vec<i32>>,
        /// Whether an excited nucleus may evaporate fragments beyond helium. That is rare, and slow to rule out.
        heavy_fragments: bool,
    },
    /// [`Spot`](super::Spot)s, with their strays and, for each section, their positions in these units of length.
    Spots {
        lattices: Vec<f32>,
        stray_unit: f32,
    },
}

impl<'a> Stack<'a> {
    pub fn of(detector: &'a Detector) -> Result<Self> {
        let name = detector.name();
        detector.sections().iter().try_for_each(|section| check_has_slabs(detector, section))?;
        let slabs = |section: &Section| section.cover.len() + section.volume[0] * section.layer.len();
        let all_slabs: usize = detector.sections().iter().map(slabs).sum();
        if all_slabs > MAX_SLABS {
            refuse!("{name} has {all_slabs} slabs over all its layers, and at most {MAX_SLABS} can be simulated");
        }
        let sections: Vec<_> = detector.sections().iter().map(SectionStack::of).collect();
        let cut = sections.iter().filter(|own| own.boundaries == Boundaries::Blocks);
        let pieces: usize = cut.map(|own| slabs(own.section) * blocks(own.section, 0).len()).sum();
        if pieces > MAX_PIECES {
            refuse!(
                "the [cells] of {name} cut its slabs into {pieces} pieces, and at most {MAX_PIECES} can be simulated"
            );
        }
        let time_bin = time_bin(detector);
        Ok(Self { detector, sections, task: DriverTask::Deposits, upstream: 0.0, time_bin }.lined_up())
    }

    /// Puts each section behind the one before it, with the detector's gap, however many layers that has now.
    pub fn lined_up(mut self) -> Self {
        for later in 1..self.sections.len() {
            let earlier = self.sections[later - 1];
            let own = &mut self.sections[later];
            let ranges = earlier.section.z_range_of_planes().zip(own.section.z_range_of_planes());
            let gap = ranges.map_or(0.0, |([_, back], [front, _])| (front - back).max(0.0));
            own.front = earlier.back() + gap + own.cover_thickness();
            own.first_layer = earlier.first_layer + earlier.layers;
        }
        self
    }

    /// The same without holes, margins, or boundaries between cells.
    pub fn with_whole_slabs(mut self) -> Self {
        for own in &mut self.sections {
            own.boundaries = Boundaries::Slabs;
            own.side_margin = 0.0;
        }
        self
    }
}

fn check_has_slabs(detector: &Detector, section: &Section) -> Result<()> {
    let name = detector.name();
    let place = if detector.sections().len() > 1 { format!("its section {:?}", section.name) } else { "it".into() };
    if section.segmentation.half_size(0).is_none() {
        refuse!(
            "{name} can be read but not simulated: {place} has {}. Geant4 simulates planes with a `grid` or `hexagons`",
            section.segmentation.describe()
        );
    }
    if section.layer.is_empty() {
        refuse!(
            "{name} cannot be simulated, since {place} has no slabs. Give it a `layer` in place of `layer_spacing`"
        );
    }
    Ok(())
}

impl<'a> SectionStack<'a> {
    fn of(section: &'a Section) -> Self {
        let [layers, rows, columns] = section.volume;
        let pitch = section.segmentation.pitch();
        let depth = section.layer.iter().find(|slab| slab.sensitive).map_or(0.0, |slab| slab.thickness.0);
        let is_deep = depth > pitch / 4.0;
        let is_square = section.segmentation.is_square_grid();
        let has_holes = section.face.is_some();
        let needs_towers = section.gap.0 > 0.0 || (has_holes && is_deep);
        let boundaries = if is_square && needs_towers && rows * columns <= MAX_TOWERS {
            Boundaries::Towers
        } else if has_holes {
            Boundaries::Blocks
        } else if is_square && is_deep && !needs_towers {
            Boundaries::Cells
        } else {
            Boundaries::Slabs
        };
        // Deep cells that are no volumes get short steps instead.
        let max_step = (!boundaries.has_cells() && depth > pitch / 2.0).then_some(pitch / 4.0);
        Self {
            section,
            front: 0.0,
            first_layer: 0,
            layers,
            widened: None,
            boundaries,
            max_step,
            side_margin: SIDE_MARGIN,
        }
    }

    pub fn pitch(&self) -> f64 {
        self.section.segmentation.pitch()
    }

    pub fn back(&self) -> f64 {
        self.front + self.layers as f64 * self.section.depths.spacing
    }

    pub fn cover_thickness(&self) -> f64 {
        self.section.cover.iter().map(|slab| slab.thickness.0).sum()
    }

    pub fn half_size(&self, layer: usize) -> [f64; 2] {
        self.widened.or_else(|| self.section.segmentation.half_size(layer.min(self.layers - 1))).unwrap_or_default()
    }

    /// Whether it has neither gaps nor cells left out.
    pub fn is_regular(&self) -> bool {
        self.section.gap.0 == 0.0 && self.section.face.is_none()
    }

    /// Ranges of layers whose slabs have the same outline: all at once, or each by itself where they are turned.
    pub(super) fn alike_layers(&self) -> Vec<Range<usize>> {
        let are_alike = self.layers == 1
            || (self.half_size(0) == self.half_size(1)
                && (self.boundaries != Boundaries::Blocks || blocks(self.section, 0) == blocks(self.section, 1)));
        let step = if are_alike { self.layers } else { 1 };
        (0..self.layers).step_by(step).map(|first| first..first + step).collect()
    }

    /// Half the size that all its layers cover.
    pub fn common_half_size(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.half_size(0)[axis].min(self.half_size(1)[axis]))
    }

    fn write(&self, later: &[Self], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { section, front, first_layer, layers, .. } = *self;
        let half_size = self.common_half_size();
        let is_wider = |other: &Self| (0..2).any(|axis| other.half_size(0)[axis] > WIDER * half_size[axis]);
        writeln!(f, "{front} {first_layer} {layers} {} {}", self.pitch(), section.birks.0)?;
        let is_narrow = u8::from(later.iter().any(is_wider));
        writeln!(f, "{} {is_narrow} {}", Rectangle::around_axis(half_size), self.side_margin)?;
        let outlines = if self.boundaries == Boundaries::Slabs { 0 } else { self.alike_layers().len().min(2) };
        let holes: Vec<Rectangle> = (0..outlines).flat_map(|layer| holes(section, layer)).collect();
        write_list(f, holes.iter())?;
        [&section.cover, &section.layer].into_iter().try_for_each(|slabs| write_list(f, slabs.iter().map(slab_text)))
    }
}

fn slab_text(Slab { material, thickness, sensitive }: &Slab) -> String {
    format!("{material:?} {} {}", thickness.0, u8::from(*sensitive))
}

fn write_list(f: &mut fmt::Formatter<'_>, mut entries: impl ExactSizeIterator<Item: fmt::Display>) -> fmt::Result {
    writeln!(f, "{}", entries.len())?;
    entries.try_for_each(|entry| writeln!(f, "{entry}"))
}

/// As the driver reads it.
impl fmt::Display for Stack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { detector, sections, task, .. } = self;
        let Physics { list, time_window, photonuclear_limit, .. } = detector.physics();
        writeln!(f, "{list:?} {} {}", time_window.unwrap_or_default().0, photonuclear_limit.unwrap_or_default().0)?;

        writeln!(f, "{}", detector.materials().len())?;
        for (name, Material { density, mass_fractions }) in detector.materials() {
            writeln!(f, "{name:?} {}", density.0)?;
            write_list(f, mass_fractions.iter().map(|(part, fraction)| format!("{part:?} {fraction}")))?;
        }
        writeln!(f, "{}", sections.len())?;
        sections.iter().enumerate().try_for_each(|(number, own)| own.write(&sections[number + 1..], f))?;

        match task {
            DriverTask::Deposits => writeln!(f, "deposits")?,
            DriverTask::Detours(_) => writeln!(f, "detours")?,
            DriverTask::Spots { lattices, stray_unit } => {
                writeln!(f, "spots {stray_unit}")?;
                lattices.iter().try_for_each(|lattice| writeln!(f, "{lattice}"))?;
            }
            DriverTask::HandOver { species, heavy_fragments } => {
                writeln!(f, "hand-over {}", u8::from(*heavy_fragments))?;
                species.iter().try_for_each(|codes| write_list(f, codes.iter()))?;
            }
        }
        Boxes::of(self).fmt(f)
    }
}
