//! Turns events into columns, and hands them to a format in blocks of bounded size.

use std::{collections::BTreeSet, path::PathBuf};

use caloscope_core::{Context, Detector, Event, Result, refuse};

use crate::{
    BranchValue, Field, Header, Sink, Value,
    branches::BranchWriter,
    column::{Column, Shape},
    formats::{BlockWriter, RowContent, WriteSupport},
    table::listed,
};

/// A block ends after this many events, hits and photons.
const BLOCK_SIZE: usize = 1 << 19;

/// The file gets the optional columns that its first block of events has, and those given to [`Self::expect`].
pub struct EventWriter {
    path: PathBuf,
    format: &'static WriteSupport,
    writer: Box<dyn BlockWriter>,
    header: Header,
    columns: Vec<(Field, Column)>,
    branches: Vec<BranchWriter>,
    size: usize,
    known: BTreeSet<Field>,
    /// What the first block had.
    written: Option<BTreeSet<Field>>,
    file: Option<String>,
}

impl EventWriter {
    /// The output's extension picks the format.
    pub fn create(output: impl Into<Sink>, header: &Header) -> Result<Self> {
        let output = output.into();
        let path = output.name();
        let (format, writer) = output.start(|_| true, header, "events")?;
        let columns = Field::written().map(|field| (field, empty_column(field))).collect();
        let known = Field::OF_HIT.into_iter().chain([Field::Event]).collect();
        Ok(Self {
            path,
            format,
            writer,
            header: header.clone(),
            columns,
            branches: Vec::new(),
            size: 0,
            known,
            written: None,
            file: None,
        })
    }

    /// Makes room for fields that may first turn up late in the file.
    pub fn expect(&mut self, fields: impl IntoIterator<Item = Field>) {
        let is_written = |&field: &Field| field != Field::File && Field::written().any(|written| written == field);
        self.known.extend(fields.into_iter().filter(is_written));
    }

    /// Makes room for the user's own branches, before any event is written.
    pub fn expect_branches(&mut self, names: &[String]) {
        self.branches = names.iter().cloned().map(BranchWriter::new).collect();
    }

    /// Names the file of the events that follow. Where a row is a hit, only that keeps equal event numbers apart.
    pub fn begin_file(&mut self, name: &str) {
        self.file = (self.format.row_content == RowContent::Hits).then(|| name.to_owned());
    }

    pub fn write(&mut self, events: &[Event]) -> Result<()> {
        events.iter().try_for_each(|event| self.write_with_branches(event, []))
    }

    /// The `values` are those of the expected branches, in their order.
    pub fn write_with_branches(&mut self, event: &Event, values: impl IntoIterator<Item = BranchValue>) -> Result<()> {
        if self.size >= BLOCK_SIZE {
            self.flush().at(self.path.display())?;
        }
        for (field, column) in &mut self.columns {
            let is_known = match field {
                Field::Time => push_times(column, Some(event.hits.iter().map(|hit| hit.time)), &self.known, *field),
                Field::TrueTime => {
                    let times = event.photons.as_ref().map(|photons| photons.iter().map(|photon| photon.time));
                    push_times(column, times, &self.known, *field)
                }
                _ => {
                    push(column, *field, event, self.file.as_deref())?;
                    column.rows.last().is_some_and(Option::is_some)
                }
            };
            if is_known {
                self.known.insert(*field);
            }
        }
        let mut values = values.into_iter();
        for branch in &mut self.branches {
            branch.push(values.next().unwrap_or(BranchValue::Missing), event.hits.len());
        }
        self.size += 1 + event.hits.len() + event.photons.as_ref().map_or(0, Vec::len);
        Ok(())
    }

    /// A sentence for the user, if the events so far had something that the format cannot hold.
    pub fn omission(&self) -> Option<String> {
        let lost = self.format.missing_fields.iter().filter(|field| self.known.contains(field));
        let mut lost: Vec<&str> = lost.map(|field| field.name()).collect();
        lost.extend(self.branches.iter().filter(|branch| !branch.fits(self.format)).map(|branch| &*branch.name));
        if !self.format.has_header {
            lost.extend(self.header.detector.as_ref().map(|_| "the detector"));
            lost.extend(self.header.origin.as_ref().map(|_| "the origin"));
        }
        let path = self.path.display();
        let file_unit = self.header.detector.as_ref().filter(|_| !self.format.has_header).and_then(Detector::file_unit);
        let units = if file_unit.is_some() { ". Its energies are in MeV, so read it with «units=MeV»" } else { "" };
        (!lost.is_empty())
            .then(|| format!("{path} cannot hold {}{units}. A .parquet file keeps everything", listed(&lost)))
    }

    /// Whether the file holds the energies of the detector's cells, rather than hits.
    pub fn writes_images(&self) -> bool {
        self.format.row_content == RowContent::Images
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush().at(self.path.display())?;
        self.writer.finish().at(self.path.display())
    }

    fn flush(&mut self) -> Result<()> {
        let written = self.written.get_or_insert_with(|| self.known.clone());
        if let Some(field) = self.known.difference(written).find(|field| !self.format.missing_fields.contains(field)) {
            refuse!("later events have a {field}, but the first ones have none. Write them to separate files");
        }
        let columns = self.columns.iter_mut().map(|(field, column)| (*field, column.take()));
        let columns =
            columns.filter(|(field, _)| written.contains(field) && !self.format.missing_fields.contains(field));
        let mut columns: Vec<Column> = columns.map(|(_, column)| column).collect();
        for branch in &mut self.branches {
            columns.extend(branch.take(self.format)?);
        }
        self.size = 0;
        self.writer.write(&columns)
    }
}

fn empty_column(field: Field) -> Column {
    Column::new(
        field.name(),
        if Field::OF_EVENT.contains(&field) { Shape::Single } else { Shape::List },
        field.values(),
    )
}

fn push(column: &mut Column, field: Field, event: &Event, file: Option<&str>) -> Result<()> {
    let hits = event.hits.iter();
    let photons = event.photons.as_ref().map(|photons| photons.iter());
    let mut single = |value: Option<Value>| column.push(value.unwrap_or(Value::Missing));
    match field {
        Field::Event => single(Some(Value::Integer(event.number)))?,
        Field::Run => single(event.run.map(Value::Integer))?,
        Field::File => single(file.map(Value::Text))?,
        Field::Pdg => single(event.pdg.map(|pdg| Value::Integer(pdg.into())))?,
        Field::Class => single(event.class.as_deref().map(Value::Text))?,
        Field::BeamEnergy => single(event.beam_energy.map(Value::Float))?,
        Field::Weight => single(event.weight.map(Value::Float))?,
        Field::Split => single(event.split.map(|split| split.to_string()).as_deref().map(Value::Text))?,
        Field::X => column.push_list(Some(hits.map(|hit| hit.x))),
        Field::Y => column.push_list(Some(hits.map(|hit| hit.y))),
        Field::Z => column.push_list(Some(hits.map(|hit| hit.z))),
        Field::Energy => column.push_list(Some(hits.map(|hit| hit.energy))),
        Field::Column | Field::Row | Field::Layer | Field::CellId | Field::HitCount => {}
        Field::Time | Field::TrueTime | Field::Branch => {}
        Field::TrueX => column.push_list(photons.map(|photons| photons.map(|photon| photon.x))),
        Field::TrueY => column.push_list(photons.map(|photons| photons.map(|photon| photon.y))),
        Field::TrueEnergy => column.push_list(photons.map(|photons| photons.map(|photon| photon.energy))),
    }
    Ok(())
}

/// Says whether there is any time. In a file that has times, one that is unknown is NaN.
fn push_times(
    column: &mut Column,
    times: Option<impl ExactSizeIterator<Item = Option<f32>> + Clone>,
    known: &BTreeSet<Field>,
    field: Field,
) -> bool {
    let has_time = times.clone().is_some_and(|mut times| times.any(|time| time.is_some()));
    let times = times.filter(|times| has_time || times.len() == 0 || known.contains(&field));
    column.push_list(times.map(|times| times.map(|time| time.unwrap_or(f32::NAN))));
    has_time
}
