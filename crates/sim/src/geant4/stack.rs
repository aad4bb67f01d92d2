//! The geometry, the physics and the task that the driver is set up with.

use std::fmt;

use caloscope_core::{Detector, Grid, Material, Physics, Result, Slab, refuse};

const MAX_SLABS: usize = 10_000;
/// Where there are gaps or holes, Geant4 may place each cell of the face by itself.
const MAX_TOWERS: usize = 1 << 17;

/// A detector's slabs, as wide and as many as `grid` says.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    pub detector: &'a Detector,
    pub grid: Grid,
    pub segmentation: Segmentation,
    pub task: DriverTask<'a>,
}

/// Which boundaries Geant4 knows.
#[derive(Clone, Copy, PartialEq)]
pub enum Segmentation {
    /// Each slab is whole, which is the fastest.
    Slabs,
    /// Geant4 shortens an electron's steps near a boundary, and far from one they are too long to say which cell has
    /// the energy. So deep cells need boundaries of their own, where a thin slab has its faces.
    Cells,
    /// Whole slabs, in as few rectangles as cover the cells that exist.
    Blocks,
    /// Each cell of the face is a stack of its own, or is left out.
    Towers,
}

impl Segmentation {
    /// Whether it has neither gaps nor cells left out.
    pub fn is_regular(self) -> bool {
        matches!(self, Self::Slabs | Self::Cells)
    }
}

/// What the driver reports of each shot.
#[derive(Clone, Copy)]
pub enum DriverTask<'a> {
    Deposits,
    /// Deposits, told apart by their [`detour`](super::Deposit::detour).
    Detours,
    /// Deposits, and the soft particles with these PDG codes, which it stops.
    HandOver(&'a [i32]),
    /// [`Spot`](super::Spot)s, with their positions and their strays in these units of length.
    Spots {
        lattice: f32,
        stray_unit: f32,
    },
}

impl<'a> Stack<'a> {
    pub fn of(detector: &'a Detector) -> Result<Self> {
        let name = detector.name();
        let grid = detector.grid();
        let slabs = detector.cover().len() + grid.layers * detector.layer().len();
        if slabs > MAX_SLABS {
            refuse!("{name} has {slabs} slabs over all its layers, and at most {MAX_SLABS} can be simulated");
        }
        let is_deep = detector.layer().iter().any(|slab| slab.sensitive && slab.thickness.0 > grid.pitch.0 / 4.0);
        let segmentation = match (detector.face().contains(&false), is_deep) {
            _ if detector.gap().0 > 0.0 => Segmentation::Towers,
            (true, true) => Segmentation::Towers,
            (true, false) => Segmentation::Blocks,
            (false, true) => Segmentation::Cells,
            (false, false) => Segmentation::Slabs,
        };
        if !segmentation.is_regular() && detector.face().len() > MAX_TOWERS {
            let cells = detector.face().len();
            refuse!("{name} has {cells} cells in a layer, and with [cells] at most {MAX_TOWERS} can be simulated");
        }
        Ok(Self { detector, grid, segmentation, task: DriverTask::Deposits })
    }
}

/// As the driver reads it.
impl fmt::Display for Stack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { detector, grid: Grid { layers, rows, columns, pitch }, segmentation, task } = *self;
        let Physics { list, birks, time_window } = detector.physics();
        writeln!(f, "{list:?} {} {}", birks.0, time_window.unwrap_or_default().0)?;
        write!(f, "{layers} {rows} {columns} {} ", pitch.0)?;
        match segmentation {
            Segmentation::Slabs => writeln!(f, "0 slabs 1"),
            Segmentation::Cells => writeln!(f, "0 cells 1"),
            Segmentation::Blocks | Segmentation::Towers => {
                let name = if segmentation == Segmentation::Blocks { "blocks" } else { "towers" };
                let face: String = detector.face().iter().map(|&exists| if exists { '1' } else { '0' }).collect();
                writeln!(f, "{} {name} {face}", detector.gap().0)
            }
        }?;

        writeln!(f, "{}", detector.materials().len())?;
        for (name, Material { density, mass_fractions }) in detector.materials() {
            writeln!(f, "{name:?} {} {}", density.0, mass_fractions.len())?;
            mass_fractions.iter().try_for_each(|(part, fraction)| writeln!(f, "{part:?} {fraction}"))?;
        }
        for slabs in [detector.cover(), detector.layer()] {
            writeln!(f, "{}", slabs.len())?;
            slabs.iter().try_for_each(|Slab { material, thickness, sensitive }| {
                writeln!(f, "{material:?} {} {}", thickness.0, u8::from(*sensitive))
            })?;
        }

        match task {
            DriverTask::Deposits => writeln!(f, "deposits"),
            DriverTask::Detours => writeln!(f, "detours"),
            DriverTask::Spots { lattice, stray_unit } => writeln!(f, "spots {lattice} {stray_unit}"),
            DriverTask::HandOver(species) => {
                writeln!(f, "hand-over {}", species.len())?;
                species.iter().try_for_each(|pdg| writeln!(f, "{pdg}"))
            }
        }
    }
}
