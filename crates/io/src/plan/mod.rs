//! Decides which table of a file has the events, and which of its columns holds what.

mod channels;
mod checks;
mod events;
mod hit_columns;
mod second_tables;
mod table_choice;

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Axes, ColumnNames, Field, FileUnits, Form, Heading, Layout, Quantity, Table, Unit,
    cell_finder::FirstCell,
    layouts::{cell_id::CellIdDecoder, edm4hep::Primaries, image_arrays::ImageArray, point_cloud::PointCloud},
    names::Selection,
};

/// What a row of a table is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    Hits,
    /// An event, with its hits as lists or as arrays.
    Events,
    /// A hit in some columns and an event in the others, of which one counts each event's hits.
    CountedHits,
    /// They have no axes where their cells have an order of their own.
    Images(Option<Axes>),
    PointClouds,
    Labels,
}

/// How the hits are packed into their columns.
pub enum Packing {
    /// Each quantity has a column of its own.
    Columns,
    Concatenated,
    /// One array, or one for each section.
    Images(Arc<[ImageArray]>),
    /// EDM4hep's contributions, with the columns that link them to their hits.
    Contributions(Selection),
    PointCloud(PointCloud),
}

pub struct ReadPlan {
    /// The table's place among those of its file.
    pub table: usize,
    pub packing: Packing,
    pub hit_columns: Selection,
    /// Those with an event's number, labels and true photons.
    pub event_columns: Selection,
    /// EDM4hep's particles, of which the primary one labels an event.
    pub particle_columns: Option<Selection>,
    pub cell_ids: Option<CellIdDecoder>,
    /// The units that the format or the column's name gives, unless the user states others.
    units: Vec<(Quantity, Unit)>,
    /// The times that nobody has asked for. They are read only if they are sound.
    pub doubtful_times: Vec<Field>,
    /// Whether its hits stand for true photons.
    pub holds_photons: bool,
    /// Whether each row is about one of the detector's channels, and so is read as an event with one hit.
    holds_channels: bool,
}

impl ReadPlan {
    fn new(packing: Packing, hit_columns: Selection, event_columns: Selection) -> Self {
        Self {
            table: 0,
            packing,
            hit_columns,
            event_columns,
            particle_columns: None,
            cell_ids: None,
            units: Vec::new(),
            doubtful_times: Vec::new(),
            holds_photons: false,
            holds_channels: false,
        }
    }

    /// What EDM4hep's primary particle gives, since no column does and the user has not left it out.
    pub fn primary_fields(&self, names: &ColumnNames) -> Vec<Field> {
        let is_open = |&field: &Field| self.column_of(field).is_none() && names.get(field).is_none();
        Primaries::FIELDS.into_iter().filter(is_open).collect()
    }

    pub fn column_of(&self, field: Field) -> Option<usize> {
        self.hit_columns.iter().chain(&self.event_columns).find(|&&(own, _)| own == field).map(|&(_, at)| at)
    }

    /// The first column of the hits, or of a table of labels.
    pub fn first_column<'a>(&self, table: &'a Table) -> &'a Heading {
        let first = self.hit_columns.iter().chain(&self.event_columns).next();
        &table.columns[first.map_or(0, |&(_, at)| at)]
    }

    pub fn rows(&self, table: &Table) -> Rows {
        match &self.packing {
            Packing::Images(arrays) => Rows::Images(arrays[0].order.axes),
            Packing::PointCloud(_) => Rows::PointClouds,
            Packing::Concatenated => Rows::CountedHits,
            Packing::Columns if self.holds_channels => Rows::Events,
            Packing::Columns if self.hit_columns.is_empty() => Rows::Labels,
            Packing::Columns if self.first_column(table).form == Form::Single => Rows::Hits,
            Packing::Columns | Packing::Contributions(_) => Rows::Events,
        }
    }

    /// How many events there are, where that is known without reading them.
    pub fn event_count(&self, table: &Table) -> Option<u64> {
        match &self.packing {
            Packing::Images(arrays) if arrays[0].order.is_one_image => Some(1),
            Packing::Concatenated => table.columns[self.event_columns[0].1].rows,
            _ if self.rows(table) == Rows::Hits => None,
            _ => self.first_column(table).rows,
        }
    }

    /// Whether every event has room for the same number of hits.
    pub fn has_fixed_width(&self, table: &Table) -> bool {
        !matches!(self.packing, Packing::Images(_)) && matches!(self.first_column(table).form, Form::Array(_))
    }

    /// How the file counts columns, rows and layers.
    pub fn first_cells(&self, layout: &Layout) -> [FirstCell; 3] {
        // An image's indices are made while it is read, and count from 0.
        if matches!(self.packing, Packing::Images(_)) {
            return [FirstCell::At(0); 3];
        }
        std::array::from_fn(|axis| {
            let field = Field::OF_CELL[axis];
            // Layers count from the front even where their field has a sign.
            let is_signed = field != Field::Layer && self.cell_ids.as_ref().is_some_and(|ids| ids.is_signed(field));
            layout.first_index.unwrap_or_default().of(axis, is_signed.then_some(FirstCell::BeforeMiddle))
        })
    }

    /// The units of the file's numbers. `energy_unit` holds where neither the user nor the format says another.
    pub fn units(&self, energy_unit: Unit, layout: &Layout) -> FileUnits {
        let mut usual = FileUnits::with_energies_in(energy_unit);
        self.units.iter().for_each(|&(quantity, unit)| usual.set(quantity, unit));
        layout.units.in_format(usual)
    }

    /// The names of the columns from which each field comes in the end.
    pub fn sources(&self, table: &Table, layout: &Layout) -> BTreeMap<Field, Vec<String>> {
        let mut columns = [&self.hit_columns[..], &self.event_columns].concat();
        if let Packing::PointCloud(cloud) = &self.packing {
            let (_, array) = columns.remove(0);
            columns.extend(cloud.fields().map(|field| (field, array)));
        }
        if let (Some(ids), Some(at)) = (&self.cell_ids, self.column_of(Field::CellId)) {
            columns.extend(ids.fields().map(|field| (field, at)));
        }
        let primary_fields = self.primary_fields(&layout.columns);
        columns.extend(self.particle_columns.iter().flatten().filter(|(field, _)| primary_fields.contains(field)));
        let mut sources = BTreeMap::<Field, Vec<String>>::new();
        for (field, at) in columns.into_iter().filter(|&(field, _)| field != Field::Branch) {
            let field = layout.coordinates.unwrap_or_default().target_of(field);
            sources.entry(field).or_default().push(table.columns[at].name.clone());
        }
        sources
    }
}
