//! Reads one row of a block as physics: checks its numbers, and brings them to MeV and mm.

use std::ops::Range;

use caloscope_core::{Context, Event, Hit, Particle, Photon, Result, class_of, invalid, refuse};

use crate::{
    Field, Value,
    column::{Block, Column, Shape, Values, whole},
    limits::{MAX_HITS, too_many_hits},
    names::leave_out,
    units::Measure,
};

/// Rows that differ only in their hits are taken as one.
pub struct Row<'a> {
    /// By field.
    columns: [Option<&'a Column>; Field::COUNT],
    measure: &'a Measure,
    /// Its place in the block.
    pub rows: Range<usize>,
}

impl<'a> Row<'a> {
    /// Stands before the first row.
    pub fn new(block: &'a Block, measure: &'a Measure) -> Self {
        let mut columns = [None; Field::COUNT];
        block.iter().for_each(|(&field, column)| columns[field as usize] = Some(column));
        Self { columns, measure, rows: 0..0 }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> bool {
        self.rows = self.rows.end..self.rows.end + 1;
        self.columns.iter().flatten().all(|column| self.rows.start < column.rows.len())
    }

    /// Takes in the rows that follow, as long as each is a whole hit and they say the same of their event.
    pub fn widen(&mut self) {
        let start = self.rows.start;
        let end = Field::all().filter_map(|field| Some((field, self.columns[field as usize]?))).fold(
            usize::MAX,
            |end, (field, column)| {
                let rows = start..end.min(column.rows.len());
                if !field.is_of_hit() {
                    start + column.repeats(rows)
                } else if column.shape == Shape::Single {
                    start + column.rows[rows].iter().take_while(|row| row.is_some()).count().max(1)
                } else {
                    start + 1
                }
            },
        );
        self.rows.end = end;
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
            class: self.text(Field::Class)?.map(usual_spelling),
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
        use Field::{Column, Energy, Layer, Row, X, Y, Z};
        let (start, count) = (hits.len(), self.common_length(&[X, Y, Z, Energy, Column, Row, Layer])?);
        if start + count > MAX_HITS {
            return Err(too_many_hits());
        }
        hits.resize(start + count, Hit { x: 0.0, y: 0.0, z: 0.0, energy: 0.0 });
        let hits = &mut hits[start..];
        let either = |position: Field, index| if self.columns[position as usize].is_some() { position } else { index };
        self.fill(either(X, Column), hits.iter_mut().map(|hit| &mut hit.x))?;
        self.fill(either(Y, Row), hits.iter_mut().map(|hit| &mut hit.y))?;
        self.fill(either(Z, Layer), hits.iter_mut().map(|hit| &mut hit.z))?;
        self.fill(Energy, hits.iter_mut().map(|hit| &mut hit.energy))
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
        let length =
            |&field: &Field| Some((self.known(field).map_or(0, |(_, at)| at.len()), self.columns[field as usize]?));
        let (lengths, key) = (fields.iter().filter_map(length), |&(length, _): &(usize, &Column)| length);
        let Some(((least, short), (most, long))) = lengths.clone().min_by_key(key).zip(lengths.max_by_key(key)) else {
            return Ok(0);
        };
        if least == most {
            Ok(most)
        } else if short.shape == Shape::Single && long.shape == Shape::Single {
            refuse!("column {:?} is empty or NaN in a row that has a {:?}", short.name, long.name)
        } else {
            refuse!(
                "its lists differ in length: {:?} has {least} values, and {:?} has {most}. Check --columns",
                short.name,
                long.name
            )
        }
    }

    /// The field's column and the place of this row's values in it.
    fn known(&self, field: Field) -> Option<(&'a Column, Range<usize>)> {
        let column = self.columns[field as usize]?;
        let first = column.rows[self.rows.start].clone()?;
        Some((column, if field.is_of_hit() { column.span(self.rows.clone()) } else { first }))
    }

    /// The same for what an event has one of. EDM4hep keeps that in a list of one.
    fn single(&self, field: Field) -> Result<Option<(&'a Column, usize)>> {
        match self.known(field) {
            Some((column, at)) if at.len() > 1 => {
                refuse!("column {:?} holds lists, but an event has one {field}. {}", column.name, leave_out(field))
            }
            known => Ok(known.and_then(|(column, mut at)| Some((column, at.next()?)))),
        }
    }

    fn fill<'t>(&self, field: Field, targets: impl Iterator<Item = &'t mut f32>) -> Result<()> {
        let Some((column, range)) = self.known(field) else { return Ok(()) };
        let (scale, centres) = (self.measure.scale(field), self.measure.centres(field));
        let put = |(target, value): (&mut f32, f32)| {
            *target = value;
            if !value.is_finite() {
                refuse!("column {:?} holds {value:?}. Drop that value, or make it finite", column.name);
            }
            Ok(())
        };
        // The usual case has a loop of its own, since it is much of the time of reading.
        if let (Values::Floats(values), None) = (&column.values, centres) {
            return targets.zip(values[range].iter().map(|value| (value * scale) as f32)).try_for_each(put);
        }
        for (target, at) in targets.zip(range) {
            let value = match &column.values {
                Values::Floats(values) => values[at],
                Values::Integers(values) => values[at] as f64,
                Values::Texts(values) => refuse!("column {:?} holds {:?}, not a number", column.name, values[at]),
            };
            let value = match centres {
                None => (value * scale) as f32,
                Some(centres) => {
                    *centres.get(value as usize).filter(|_| value as usize as f64 == value).ok_or_else(|| {
                        invalid!(
                            "column {:?} holds {value}, but the detector's {field}s count from 0 to {}. \
                         Give the right --detector, or count from 0",
                            column.name,
                            centres.len() - 1
                        )
                    })?
                }
            };
            put((target, value))?;
        }
        Ok(())
    }

    fn float(&self, field: Field) -> Result<Option<f32>> {
        let mut value = self.single(field)?.map(|_| 0.0);
        self.fill(field, value.iter_mut())?;
        Ok(value)
    }

    pub fn integer(&self, field: Field) -> Result<Option<i64>> {
        let Some((column, at)) = self.single(field)? else { return Ok(None) };
        let integer = match &column.values {
            Values::Integers(values) => Ok(values[at]),
            Values::Floats(values) => whole(values[at]),
            Values::Texts(values) => Err(invalid!("{:?} is text, not a number", values[at])),
        };
        integer.map(Some).at(format_args!("column {:?}", column.name))
    }

    pub fn text(&self, field: Field) -> Result<Option<String>> {
        Ok(match self.single(field)?.map(|(column, at)| column.values.get(at)) {
            Some(Value::Text(text)) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            _ => self.integer(field)?.map(|label| label.to_string()),
        })
    }
}

/// A particle's class in any letter case is that class. Other labels stay as they are.
fn usual_spelling(label: String) -> String {
    let class = label.parse().ok().map(|particle: Particle| class_of(particle.pdg));
    class.filter(|class| class.eq_ignore_ascii_case(&label)).unwrap_or(label)
}
