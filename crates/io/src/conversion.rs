//! Turns what a file stores into MeV and ns, and into mm in the detector's frame.

use caloscope_core::{Detector, Hit, ReadoutKind, Result, invalid, refuse};

use crate::{
    Field, FileUnits, Layout, Quantity, Unit,
    cell_finder::{CellFinder, FirstCell},
};

/// A stored value times `factor`, plus `offset`.
#[derive(Clone, Copy)]
pub struct Linear {
    factor: f64,
    offset: f64,
}

impl Linear {
    pub fn apply(self, value: f64) -> f32 {
        (value * self.factor + self.offset) as f32
    }
}

pub struct Conversion {
    by_field: [Linear; Field::COUNT],
    /// `None` without a detector.
    pub cells: Option<CellFinder>,
    /// The z of hits that have none.
    pub first_layer_z: f32,
    /// `None` where one factor gives the energy of every hit.
    pub sectional_unit: Option<SectionalUnit>,
}

impl Conversion {
    /// `first_cells` say how the file counts columns, rows and layers.
    pub fn new(units: FileUnits, first_cells: [FirstCell; 3], layout: &Layout) -> Result<Self> {
        let size = |quantity| units.of(quantity).size();
        // Adding a negative zero changes no number, not even the sign of a zero.
        let scaled = |factor| Linear { factor, offset: -0.0 };
        let mut by_field = [scaled(1.0); Field::COUNT];
        for (field, quantity) in [
            (Field::Energy, Quantity::HitEnergy),
            (Field::Time, Quantity::HitTime),
            (Field::BeamEnergy, Quantity::BeamEnergy),
            (Field::TrueEnergy, Quantity::TrueEnergy),
            (Field::TrueX, Quantity::TruePosition),
            (Field::TrueY, Quantity::TruePosition),
            (Field::TrueTime, Quantity::TrueTime),
        ] {
            by_field[field as usize] = scaled(size(quantity));
        }
        for (field, axis) in Field::OF_POSITION.into_iter().zip(layout.coordinates.unwrap_or_default().axes()) {
            by_field[field as usize] = Linear { factor: axis.sign * size(Quantity::HitPosition), offset: axis.offset };
        }
        let mut sectional_unit = SectionalUnit::new(units.of(Quantity::HitEnergy), layout)?;
        if let Some(mip) = sectional_unit.as_ref().and_then(SectionalUnit::common_mip) {
            by_field[Field::Energy as usize] = scaled(mip);
            sectional_unit = None;
        }
        let planar = layout.receiver().filter(|detector| detector.is_planar());
        Ok(Self {
            by_field,
            cells: layout.detector.clone().map(|detector| CellFinder::new(detector, first_cells)),
            first_layer_z: planar.map_or(0.0, |detector| detector.centre(0)[2] as f32),
            sectional_unit,
        })
    }

    pub fn linear(&self, field: Field) -> Linear {
        self.by_field[field as usize]
    }
}

/// A unit of hits that each section has its own of.
pub enum SectionalUnit {
    Mip(Detector),
    /// An analogue section has no levels, so its hits stay in MeV.
    Level(Detector),
}

impl SectionalUnit {
    fn new(unit: Unit, layout: &Layout) -> Result<Option<Self>> {
        let has_mips = |detector: &Detector| detector.sections().iter().all(|section| section.response.mip.is_some());
        match (unit, layout.receiver()) {
            (Unit::MIP, Some(detector)) if has_mips(detector) => Ok(Some(Self::Mip(detector.clone()))),
            (Unit::MIP, _) => {
                refuse!("energies in MIPs need the size of a MIP. Give a «detector» with a `mip` for all its cells")
            }
            (Unit::LEVEL, Some(detector)) if layout.has_levels() => Ok(Some(Self::Level(detector.clone()))),
            (Unit::LEVEL, _) => {
                refuse!("levels count the thresholds that a cell passed. Give a «detector» with `thresholds`")
            }
            _ => Ok(None),
        }
    }

    /// In MeV, if the unit is a MIP and all sections have the same.
    fn common_mip(&self) -> Option<f64> {
        let Self::Mip(detector) = self else { return None };
        let mip = detector.sections()[0].response.mip?;
        detector.sections().iter().all(|section| section.response.mip == Some(mip)).then_some(mip.0)
    }

    /// The energy of a hit that is in this unit.
    pub fn in_mev(&self, hit: &Hit) -> Result<f32> {
        let (Self::Mip(detector) | Self::Level(detector)) = self;
        // A hit in no cell is refused later, with the cause.
        let cell = if detector.sections().len() > 1 { detector.cell_of(hit) } else { None };
        let section = detector.section_of(cell.unwrap_or(0));
        let response = &section.response;
        let level = hit.energy;
        match (self, &response.readout) {
            (Self::Mip(_), _) => Ok((f64::from(hit.energy) * response.mip.unwrap_or_default().0) as f32),
            (_, ReadoutKind::Analogue) => Ok(hit.energy),
            _ if level == 0.0 => Ok(0.0),
            (_, readout) => response.signal_of_level(level as usize).filter(|_| level.fract() == 0.0).ok_or_else(|| {
                let highest = if let ReadoutKind::Thresholds(thresholds) = readout { thresholds.len() } else { 1 };
                invalid!(
                    "a hit has the level {level}, but the levels of {} are the whole numbers from 0 to {highest}. Check \
                     «columns», «units» and the «detector»",
                    section.name
                )
            }),
        }
    }
}
