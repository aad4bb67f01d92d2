//! Reads one row of a block as physics: checks its numbers, and brings them to MeV, mm and ns.

use std::ops::Range;

use caloscope_core::{Context, Error, Event, Hit, Particle, Photon, Result, Split, class_of, invalid, refuse};

use crate::{
    Field, Value,
    column::{Block, Column, Shape, Values, whole},
    conversion::Conversion,
    limits::{MAX_HITS, too_many_hits},
    names::leave_out,
};

/// Rows that differ only in their hits are taken as one.
pub struct Row<'a> {
    /// The column of each field, at the field's number.
    columns: [Option<&'a Column>; Field::COUNT],
    conversion: &'a Conversion,
    /// Its place in the block.
    pub rows: Range<usize>,
}

impl<'a> Row<'a> {
    /// Stands before the first row.
    pub fn new(block: &'a Block, conversion: &'a Conversion) -> Self {
        let mut columns = [None; Field::COUNT];
        block.iter().for_each(|(&field, column)| columns[field as usize] = Some(column));
        Self { columns, conversion, rows: 0..0 }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> bool {
        self.rows = self.rows.end..self.rows.end + 1;
        self.columns.iter().flatten().all(|column| self.rows.start < column.rows.len())
    }

    /// Takes in the rows that follow, as long as each is a whole hit and they say the same of their event.
    pub fn widen(&mut self) {
        let start = self.rows.start;
        let mut end = usize::MAX;
        for (field, column) in Field::all().filter_map(|field| Some((field, self.columns[field as usize]?))) {
            let rows = start..end.min(column.rows.len());
            let alike = if !field.is_of_hit() {
                column.repeats(rows)
            } else if column.shape == Shape::Single {
                column.rows[rows].iter().take_while(|row| row.is_some()).count().max(1)
            } else {
                1
            };
            end = start + alike;
        }
        self.rows.end = end;
    }

    /// The event of this row without its hits, and the first fault among its other columns, which are then left out.
    pub fn event(&self, number: i64) -> (Event, Option<Error>) {
        fn sound<T>(value: Result<Option<T>>, first_fault: &mut Option<Error>) -> Option<T> {
            value.unwrap_or_else(|fault| {
                first_fault.get_or_insert(fault);
                None
            })
        }
        let mut fault = None;
        let event = Event {
            number,
            run: sound(self.integer(Field::Run), &mut fault),
            hits: Vec::new(),
            pdg: sound(self.pdg(), &mut fault),
            class: sound(self.text(Field::Class), &mut fault).map(usual_spelling),
            beam_energy: sound(self.float(Field::BeamEnergy), &mut fault),
            weight: sound(self.weight(), &mut fault),
            split: sound(self.split(), &mut fault),
            photons: sound(self.photons(), &mut fault),
        };
        (event, fault)
    }

    fn pdg(&self) -> Result<Option<i32>> {
        self.integer(Field::Pdg)?.map(|pdg| pdg.try_into().map_err(|_| invalid!("{pdg} is no PDG code"))).transpose()
    }

    fn weight(&self) -> Result<Option<f32>> {
        match self.float(Field::Weight)? {
            Some(weight) if weight < 0.0 => {
                refuse!("its weight is {weight}, and weights must not be negative. {}", leave_out(Field::Weight))
            }
            weight => Ok(weight),
        }
    }

    fn split(&self) -> Result<Option<Split>> {
        self.text(Field::Split)?.map(|split| split.parse()).transpose()
    }

    /// Refuses a further row of an event that disagrees with the rows before it.
    pub fn check_continues(&self, event: &Event) -> Result<()> {
        let (own, fault) = self.event(event.number);
        fault.map_or(Ok(()), Err)?;
        let agreement = [
            (Field::Pdg, own.pdg == event.pdg),
            (Field::Class, own.class == event.class),
            (Field::BeamEnergy, own.beam_energy == event.beam_energy),
            (Field::Weight, own.weight == event.weight),
            (Field::Split, own.split == event.split),
            (Field::TrueEnergy, own.photons == event.photons),
        ];
        match agreement.into_iter().find(|(_, agrees)| !agrees) {
            Some((Field::TrueEnergy, _)) => refuse!("its rows differ in their true photon. Give photons by «truth»"),
            Some((field, _)) => refuse!("its rows differ in their {field}, but an event has one. {}", leave_out(field)),
            None => Ok(()),
        }
    }

    pub fn add_hits(&self, hits: &mut Vec<Hit>) -> Result<()> {
        use Field::{CellId, Column, Energy, Layer, Row, X, Y, Z};
        let start = hits.len();
        let count = self.common_length(&[X, Y, Z, Energy, Column, Row, Layer, CellId])?;
        if start + count > MAX_HITS {
            return Err(too_many_hits());
        }
        hits.resize(start + count, Hit::new(0.0, 0.0, self.conversion.first_layer_z, 0.0));
        let hits = &mut hits[start..];
        self.place_by_cell(hits)?;
        self.fill(X, hits.iter_mut().map(|hit| &mut hit.x))?;
        self.fill(Y, hits.iter_mut().map(|hit| &mut hit.y))?;
        self.fill(Z, hits.iter_mut().map(|hit| &mut hit.z))?;
        self.fill(Energy, hits.iter_mut().map(|hit| &mut hit.energy))?;
        if let Some(unit) = &self.conversion.sectional_unit {
            hits.iter_mut().try_for_each(|hit| unit.in_mev(hit).map(|mev| hit.energy = mev))?;
        }
        self.fill_times(Field::Time, hits.iter_mut().map(|hit| &mut hit.time))
    }

    /// Puts the hits at the centres of the cells that their IDs or indices name. A position that they have replaces that.
    fn place_by_cell(&self, hits: &mut [Hit]) -> Result<()> {
        let ids = self.known(Field::CellId);
        let indices = Field::OF_CELL.map(|field| self.known(field));
        let has_cells = ids.is_some() || indices.iter().any(Option::is_some);
        let Some(cells) = self.conversion.cells.as_ref().filter(|_| has_cells) else { return Ok(()) };
        for (item, hit) in hits.iter_mut().enumerate() {
            let stored = |(column, range): &(&'a Column, Range<usize>)| (*column, range.start + item);
            let centre = match &ids {
                Some(ids) => cells.centre_of_id(stored(ids))?,
                None => cells.centre(indices.each_ref().map(|index| index.as_ref().map(stored)))?,
            };
            [hit.x, hit.y, hit.z] = centre.map(|mm| mm as f32);
        }
        Ok(())
    }

    /// A gap, NaN or infinity is a time that is unknown.
    fn fill_times<'t>(&self, field: Field, targets: impl ExactSizeIterator<Item = &'t mut Option<f32>>) -> Result<()> {
        let Some((column, range)) = self.known(field).filter(|_| targets.len() > 0) else { return Ok(()) };
        let name = &column.name;
        if range.len() != targets.len() {
            refuse!("column {name:?} has {} times for {} energies. {}", range.len(), targets.len(), leave_out(field));
        }
        let linear = self.conversion.linear(field);
        for (target, at) in targets.zip(range) {
            let Some(stored) = column.values.number(at) else {
                refuse!("column {name:?} holds text, not times. {}", leave_out(field))
            };
            *target = Some(linear.apply(stored)).filter(|time| time.is_finite());
        }
        Ok(())
    }

    fn photons(&self) -> Result<Option<Vec<Photon>>> {
        if Field::OF_PHOTON.iter().all(|&field| self.known(field).is_none()) {
            return Ok(None);
        }
        let mut photons = vec![Photon::new(0.0, 0.0, 0.0); self.common_length(&Field::OF_PHOTON)?];
        self.fill(Field::TrueX, photons.iter_mut().map(|photon| &mut photon.x))?;
        self.fill(Field::TrueY, photons.iter_mut().map(|photon| &mut photon.y))?;
        self.fill(Field::TrueEnergy, photons.iter_mut().map(|photon| &mut photon.energy))?;
        self.fill_times(Field::TrueTime, photons.iter_mut().map(|photon| &mut photon.time))?;
        Ok(Some(photons))
    }

    fn common_length(&self, fields: &[Field]) -> Result<usize> {
        let length =
            |&field: &Field| Some((self.known(field).map_or(0, |(_, at)| at.len()), self.columns[field as usize]?));
        let lengths = fields.iter().filter_map(length);
        let shortest = lengths.clone().min_by_key(|&(length, _)| length);
        let longest = lengths.max_by_key(|&(length, _)| length);
        let Some(((least, short), (most, long))) = shortest.zip(longest) else { return Ok(0) };
        if least == most {
            Ok(most)
        } else if short.shape == Shape::Single && long.shape == Shape::Single {
            refuse!("column {:?} is empty or NaN in a row that has a {:?}", short.name, long.name)
        } else {
            refuse!(
                "its lists differ in length: {:?} has {least} values, and {:?} has {most}. Check «columns»",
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
        let linear = self.conversion.linear(field);
        let put = |(target, value): (&mut f32, f32)| {
            *target = value;
            if !value.is_finite() {
                refuse!("column {:?} holds {value:?}. Drop that value, or make it finite", column.name);
            }
            Ok(())
        };
        // The usual case has a loop of its own, since it is much of the time of reading.
        if let Values::Floats(values) = &column.values {
            return targets.zip(values[range].iter().map(|&value| linear.apply(value))).try_for_each(put);
        }
        for (target, at) in targets.zip(range) {
            let stored = match &column.values {
                Values::Floats(values) => values[at],
                Values::Integers(values) => values[at] as f64,
                Values::Texts(values) => refuse!("column {:?} holds {:?}, not a number", column.name, values[at]),
            };
            put((target, linear.apply(stored)))?;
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
pub fn usual_spelling(label: String) -> String {
    let class = label.parse().ok().map(|particle: Particle| class_of(particle.pdg));
    class.filter(|class| class.eq_ignore_ascii_case(&label)).unwrap_or(label)
}
