//! The geometry and physics that the driver is set up with.

use std::fmt;

use caloscope_core::{Detector, Grid, Material, Physics, Result, Slab, refuse};

const MAX_SLABS: usize = 10_000;

/// A detector's slabs, as wide as `grid`.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    pub detector: &'a Detector,
    pub grid: Grid,
    /// Whether deposits are told apart by their [`detour`](super::Deposit::detour).
    pub traces_detours: bool,
}

impl<'a> Stack<'a> {
    pub fn of(detector: &'a Detector) -> Result<Self> {
        let stack = Self { detector, grid: detector.grid(), traces_detours: false };
        if stack.slab_count() > MAX_SLABS {
            let (name, slabs) = (detector.name(), stack.slab_count());
            refuse!("{name} has {slabs} slabs over all its layers, and at most {MAX_SLABS} can be simulated");
        }
        Ok(stack)
    }

    /// Geant4 shortens an electron's steps near a boundary, and far from one they are too long to say which cell has
    /// the energy. So deep cells need boundaries of their own. A thin slab has its faces, and is faster left whole.
    fn cells_are_volumes(&self) -> bool {
        self.detector.layer().iter().any(|slab| slab.sensitive && slab.thickness.0 > self.grid.pitch.0 / 4.0)
    }

    fn slab_count(&self) -> usize {
        self.detector.cover().len() + self.grid.layers * self.detector.layer().len()
    }
}

/// As the driver reads it.
impl fmt::Display for Stack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { detector, grid: Grid { layers, rows, columns, pitch }, traces_detours } = *self;
        let Physics { list, birks, time_window } = detector.physics();
        writeln!(f, "{list:?} {} {}", birks.0, time_window.unwrap_or_default().0)?;
        writeln!(
            f,
            "{rows} {columns} {} {} {}",
            pitch.0,
            u8::from(self.cells_are_volumes()),
            u8::from(traces_detours)
        )?;

        writeln!(f, "{}", detector.materials().len())?;
        for (name, Material { density, mass_fractions }) in detector.materials() {
            writeln!(f, "{name:?} {} {}", density.0, mass_fractions.len())?;
            mass_fractions.iter().try_for_each(|(part, fraction)| writeln!(f, "{part:?} {fraction}"))?;
        }

        writeln!(f, "{}", self.slab_count())?;
        let mut slabs = detector.cover().iter().chain((0..layers).flat_map(|_| detector.layer()));
        slabs.try_for_each(|Slab { material, thickness, sensitive }| {
            writeln!(f, "{material:?} {} {}", thickness.0, u8::from(*sensitive))
        })
    }
}
