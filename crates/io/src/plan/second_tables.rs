//! The plans for tables of labels and of true photons.

use caloscope_core::{Result, refuse};

use super::{
    Packing, ReadPlan,
    table_choice::{LABELS, PHOTONS, named_table, only_table},
};
use crate::{
    ColumnNames, Field, Layout, Table,
    names::{Selection, no_column},
    table::listed,
    times::{TimeUse, select_times},
};

impl ReadPlan {
    /// For a table with a row an event and no hits. «columns» also names those of the events' own file.
    pub fn labels(tables: &[Table], layout: &Layout) -> Result<Self> {
        let has_labels = |table: &Table| {
            Field::LABELS.into_iter().any(|field| !layout.columns.within(table).candidates(field, table).is_empty())
        };
        let place = named_table(tables, layout)?.map_or_else(|| only_table(tables, has_labels, &LABELS), Ok)?;
        let table = &tables[place];
        let columns = match table.columns.len() {
            _ if has_labels(table) => layout.columns.within(table).select(Field::OF_EVENT, table)?,
            1 => vec![(Field::Class, 0)],
            _ => return Err(no_column(Field::Class, table)),
        };
        Self { table: place, ..Self::new(Packing::Columns, Vec::new(), columns) }.checked(table, layout)
    }

    /// For a table of true photons, which are read as its hits: from `true_x` and so on, or else from `x`.
    pub fn photons(tables: &[Table], layout: &Layout) -> Result<Self> {
        let usual = ColumnNames::default();
        let has_truth = |table: &Table| !layout.columns.within(table).candidates(Field::TrueEnergy, table).is_empty();
        let has_hits = |table: &Table| usual.has_places(table) && usual.has_hit_column(Field::Energy, table);
        let place = match named_table(tables, layout)? {
            Some(place) => place,
            None if tables.iter().any(has_truth) => only_table(tables, has_truth, &PHOTONS)?,
            None => only_table(tables, has_hits, &PHOTONS)?,
        };
        let table = &tables[place];
        let names = layout.columns.within(table);
        let true_columns = names.select_photons(table)?.into_iter().map(|(_, at)| at);
        let mut photons: Selection = [Field::X, Field::Y, Field::Energy].into_iter().zip(true_columns).collect();
        if photons.is_empty() && !has_hits(table) {
            refuse!("there are no columns x, y and energy among {}. {}", listed(table.names()), PHOTONS.naming);
        } else if photons.is_empty() {
            photons = [usual.select([Field::Energy], table)?, usual.select_places(table)?].concat();
        }
        let keys = names.select([Field::Event, Field::Run], table)?;
        // A name that is meant for the hits' times is not the photons'.
        let mut own_layout = Layout { columns: names, ..layout.clone() };
        let has_true_time = !own_layout.columns.candidates(Field::TrueTime, table).is_empty();
        let is_left_out = Field::TIMES.iter().any(|&time| layout.columns.get(time) == Some(""));
        let field = if has_true_time { Field::TrueTime } else { Field::Time };
        if !has_true_time {
            own_layout.columns = usual;
        }
        let mut times = select_times(field, table, &table.columns[photons[0].1], &own_layout)?;
        let time = times.pop().filter(|_| !is_left_out).map(|(_, at)| (Field::Time, at));
        let is_doubtful = time.is_some() && TimeUse::of(field, &own_layout) == TimeUse::IfSound;
        photons.extend(time);
        let doubtful_times = is_doubtful.then_some(Field::Time).into_iter().collect();
        Self { table: place, doubtful_times, holds_photons: true, ..Self::new(Packing::Columns, photons, keys) }
            .checked(table, layout)
    }
}
