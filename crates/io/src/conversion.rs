//! Turns what a file stores into MeV, and into mm in the detector's frame.

use caloscope_core::{Detector, Result, invalid};

use crate::{Field, FileUnits, Layout, Quantity, Unit};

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

/// The columns, the rows or the layers of a detector, as a file counts them.
pub struct CellAxis {
    first_index: i64,
    /// The position of each, in mm.
    centres: Vec<f32>,
}

impl CellAxis {
    /// The position of the cells with this index. `field` and `column` say where the index is from.
    pub fn centre(&self, index: f64, field: Field, column: &str) -> Result<f32> {
        let from_first = index - self.first_index as f64;
        let centre = self.centres.get(from_first as usize).filter(|_| from_first as usize as f64 == from_first);
        centre.copied().ok_or_else(|| {
            let first = self.first_index;
            let last = first + self.centres.len() as i64 - 1;
            let fix = if first == 0 && index == (last + 1) as f64 {
                "If the file counts from 1, add «first_index=1»".to_owned()
            } else {
                format!("If the file counts from another number, give it with «first_index={field}=NUMBER»")
            };
            invalid!(
                "column {column:?} gives the {field} {index}, but the detector's {field}s count from {first} to {last}. \
                 {fix}. Otherwise give the right «detector»"
            )
        })
    }
}

pub struct Conversion {
    by_field: [Linear; Field::COUNT],
    /// In the order of [`Field::OF_CELL`]; `None` without a detector.
    cell_axes: Option<[CellAxis; 3]>,
}

impl Conversion {
    /// `first_indices` are those of the file's first column, row and layer.
    pub fn new(units: FileUnits, first_indices: [i64; 3], layout: &Layout) -> Result<Self> {
        let detector = layout.detector.as_ref();
        let size = |quantity| units.of(quantity).size();
        let hit_energy = if units.of(Quantity::HitEnergy) == Unit::MIP {
            let mip = layout.mip.or_else(|| detector?.response().mip).ok_or_else(|| {
                invalid!("energies in MIPs need the size of a MIP. Give a «detector» whose response has a `mip`")
            })?;
            mip.0
        } else {
            size(Quantity::HitEnergy)
        };
        // Adding a negative zero changes no number, not even the sign of a zero.
        let scaled = |factor| Linear { factor, offset: -0.0 };
        let mut by_field = [scaled(1.0); Field::COUNT];
        by_field[Field::Energy as usize] = scaled(hit_energy);
        by_field[Field::BeamEnergy as usize] = scaled(size(Quantity::BeamEnergy));
        by_field[Field::TrueEnergy as usize] = scaled(size(Quantity::TrueEnergy));
        by_field[Field::TrueX as usize] = scaled(size(Quantity::TruePosition));
        by_field[Field::TrueY as usize] = scaled(size(Quantity::TruePosition));
        for (field, axis) in Field::OF_POSITION.into_iter().zip(layout.coordinates.unwrap_or_default().axes()) {
            by_field[field as usize] = Linear { factor: axis.sign * size(Quantity::HitPosition), offset: axis.offset };
        }
        Ok(Self { by_field, cell_axes: detector.map(|detector| cell_axes(detector, first_indices)) })
    }

    pub fn linear(&self, field: Field) -> Linear {
        self.by_field[field as usize]
    }

    /// `None` for a field that is no cell index.
    pub fn cell_axis(&self, field: Field) -> Option<&CellAxis> {
        let axis = Field::OF_CELL.iter().position(|&index| index == field)?;
        Some(&self.cell_axes.as_ref()?[axis])
    }
}

fn cell_axes(detector: &Detector, [first_column, first_row, first_layer]: [i64; 3]) -> [CellAxis; 3] {
    let grid = detector.grid();
    let spacing = detector.layer_spacing();
    let x = (0..grid.columns).map(|column| grid.centre(0, column)[0] as f32);
    let y = (0..grid.rows).map(|row| grid.centre(row, 0)[1] as f32);
    let z = (0..grid.layers).map(|layer| (layer as f64 * spacing) as f32);
    [
        CellAxis { first_index: first_column, centres: x.collect() },
        CellAxis { first_index: first_row, centres: y.collect() },
        CellAxis { first_index: first_layer, centres: z.collect() },
    ]
}
