//! Reads one row of a block as physics: checks its numbers, and brings them to MeV and mm.

use caloscope_core::{Context, Event, Hit, Photon, Result, Units, invalid, refuse};

use crate::{
    Field, Value,
    column::{Block, Column, Shape, Values, whole},
};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// By field.
    columns: [Option<&'a Column>; Field::COUNT],
    units: Units,
    pub index: usize,
}

impl<'a> Row<'a> {
    pub fn first(block: &'a Block, units: Units) -> Result<Self> {
        let mut columns = [None; Field::COUNT];
        for (&field, column) in block {
            if column.shape == Shape::List && Field::OF_EVENT.contains(&field) {
                refuse!("column {:?} holds lists, but an event has one {field}. {}", column.name, leave_out(field));
            }
            columns[field as usize] = Some(column);
        }
        Ok(Self { columns, units, index: 0 })
    }

    /// The event of this row, without its hits.
    pub fn event(&self, number: i64) -> Result<Event> {
        let pdg = self.integer(Field::Pdg)?.map(|pdg| pdg.try_into().map_err(|_| invalid!("{pdg} is no PDG code")));
        let weight = self.float(Field::Weight)?;
        if let Some(weight) = weight.filter(|&weight| weight < 0.0) {
            refuse!("its weight is {weight}, and weights must not be negative. {}", leave_out(Field::Weight));
        }
        Ok(Event {
            number,
            run: self.integer(Field::Run)?,
            hits: Vec::new(),
            pdg: pdg.transpose()?,
            class: self.text(Field::Class)?,
            beam_energy: self.float(Field::BeamEnergy)?,
            weight,
            split: self.text(Field::Split)?.map(|split| split.parse()).transpose()?,
            photons: self.photons()?,
        })
    }

    /// Refuses a further row of an event that disagrees with the rows before it.
    pub fn check_continues(&self, event: &Event) -> Result<()> {
        let own = self.event(event.number)?;
        let agreement = [
            (Field::Pdg, own.pdg == event.pdg),
            (Field::Class, own.class == event.class),
            (Field::BeamEnergy, own.beam_energy == event.beam_energy),
            (Field::Weight, own.weight == event.weight),
            (Field::Split, own.split == event.split),
            (Field::TrueEnergy, own.photons == event.photons),
        ];
        match agreement.into_iter().find(|(_, agrees)| !agrees) {
            Some((Field::TrueEnergy, _)) => refuse!("its rows differ in their true photon. Give photons by --truth"),
            Some((field, _)) => refuse!("its rows differ in their {field}, but an event has one. {}", leave_out(field)),
            None => Ok(()),
        }
    }

    pub fn add_hits(&self, hits: &mut Vec<Hit>) -> Result<()> {
        let start = hits.len();
        hits.resize(start + self.common_length(&Field::OF_HIT)?, Hit { x: 0.0, y: 0.0, z: 0.0, energy: 0.0 });
        let hits = &mut hits[start..];
        self.fill(Field::X, hits.iter_mut().map(|hit| &mut hit.x))?;
        self.fill(Field::Y, hits.iter_mut().map(|hit| &mut hit.y))?;
        self.fill(Field::Z, hits.iter_mut().map(|hit| &mut hit.z))?;
        self.fill(Field::Energy, hits.iter_mut().map(|hit| &mut hit.energy))
    }

    fn photons(&self) -> Result<Option<Vec<Photon>>> {
        if Field::OF_PHOTON.iter().all(|&field| self.known(field).is_none()) {
            return Ok(None);
        }
        let mut photons = vec![Photon { x: 0.0, y: 0.0, energy: 0.0 }; self.common_length(&Field::OF_PHOTON)?];
        self.fill(Field::TrueX, photons.iter_mut().map(|photon| &mut photon.x))?;
        self.fill(Field::TrueY, photons.iter_mut().map(|photon| &mut photon.y))?;
        self.fill(Field::TrueEnergy, photons.iter_mut().map(|photon| &mut photon.energy))?;
        Ok(Some(photons))
    }

    fn common_length(&self, fields: &[Field]) -> Result<usize> {
        let columns = fields.iter().filter_map(|&field| self.columns[field as usize]);
        let length = |column: &&Column| column.count(self.index);
        let (Some(short), Some(long)) = (columns.clone().min_by_key(length), columns.max_by_key(length)) else {
            return Ok(0);
        };
        match (length(&short), length(&long)) {
            (least, most) if least == most => Ok(most),
            _ if short.shape == Shape::Single && long.shape == Shape::Single => {
                refuse!("column {:?} is empty or NaN in a row that has a {:?}", short.name, long.name)
            }
            (least, most) => {
                refuse!(
                    "its lists differ in length: {:?} has {least} values, and {:?} has {most}",
                    short.name,
                    long.name
                )
            }
        }
    }

    /// The field's column and the place of this row's values in it.
    fn known(&self, field: Field) -> Option<(&'a Column, std::ops::Range<usize>)> {
        let column = self.columns[field as usize]?;
        Some((column, column.rows[self.index].clone()?))
    }

    fn fill<'t>(&self, field: Field, targets: impl Iterator<Item = &'t mut f32>) -> Result<()> {
        let Some((column, range)) = self.known(field) else { return Ok(()) };
        let scale = match field {
            Field::BeamEnergy | Field::Energy | Field::TrueEnergy => self.units.energy.0,
            Field::Weight => 1.0,
            _ => self.units.length.0,
        };
        for (target, at) in targets.zip(range) {
            let value = match &column.values {
                Values::Floats(values) => values[at],
                Values::Integers(values) => values[at] as f64,
                Values::Texts(values) => refuse!("column {:?} holds {:?}, not a number", column.name, values[at]),
            };
            *target = (value * scale) as f32;
            if !target.is_finite() {
                refuse!("column {:?} holds {:?}. Drop that value, or make it finite", column.name, *target);
            }
        }
        Ok(())
    }

    fn float(&self, field: Field) -> Result<Option<f32>> {
        let mut value = self.known(field).map(|_| 0.0);
        self.fill(field, value.iter_mut())?;
        Ok(value)
    }

    pub fn integer(&self, field: Field) -> Result<Option<i64>> {
        let Some((column, range)) = self.known(field) else { return Ok(None) };
        let integer = match &column.values {
            Values::Integers(values) => Ok(values[range.start]),
            Values::Floats(values) => whole(values[range.start]),
            Values::Texts(values) => Err(invalid!("{:?} is text, not a number", values[range.start])),
        };
        integer.map(Some).at(format_args!("column {:?}", column.name))
    }

    fn text(&self, field: Field) -> Result<Option<String>> {
        Ok(match self.known(field).map(|(column, range)| column.values.get(range.start)) {
            Some(Value::Text(text)) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            _ => self.integer(field)?.map(|label| label.to_string()),
        })
    }
}

fn leave_out(field: Field) -> String {
    format!("To leave it out, add --columns {field}=")
}
