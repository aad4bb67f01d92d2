//! The plan for a table with a row for each of the detector's channels, such as a calibration.

use caloscope_core::{Result, refuse};

use super::{
    ReadPlan,
    hit_columns::has_hits,
    table_choice::{CHANNELS, only_table},
};
use crate::{BranchChoice, Carried, ColumnNames, Field, Layout, Table, table::listed};

/// Other common names for a channel's column, row and layer.
const INDEX_NAMES: [[&str; 3]; 2] = [["i", "j", "k"], ["ix", "iy", "iz"]];

impl Layout {
    /// The ways in which such a table may name its channels: the usual ones, and those of the events' own files.
    pub(crate) fn for_channels(&self) -> Vec<Self> {
        let is_place = |field: Field| Field::OF_CELL.contains(&field) || field == Field::CellId;
        let of_events = self.columns.clone().into_iter().filter(|&(field, _)| is_place(field)).collect();
        let others = INDEX_NAMES.map(|names| Field::OF_CELL.into_iter().zip(names.map(str::to_owned)).collect());
        let with_names = |places: Vec<(Field, String)>| {
            let unread = Field::all().filter(|&field| !is_place(field) && !Field::OF_POSITION.contains(&field));
            let mut columns = ColumnNames::default();
            columns.extend(unread.map(|field| (field, String::new())).chain(places));
            Self {
                detector: self.receiver().cloned(),
                columns,
                cell_id: self.cell_id.clone(),
                first_index: self.first_index,
                count_hits: true,
                branches: BranchChoice { needed: Vec::new(), carried: Carried::All },
                ..Self::default()
            }
        };
        [Vec::new(), of_events].into_iter().chain(others).map(with_names).collect()
    }
}

impl ReadPlan {
    pub fn channels(tables: &[Table], layout: &Layout) -> Result<Self> {
        // The events' bit fields apply only to a table that has nothing but IDs.
        let layout_of = |table: &Table| Layout {
            cell_id: layout.cell_id.clone().filter(|_| !layout.columns.has_places(table)),
            ..layout.clone()
        };
        let place = only_table(tables, |table| has_hits(table, &layout_of(table)), &CHANNELS)?;
        let table = &tables[place];
        let layout = layout_of(table);
        if !has_hits(table, &layout) {
            refuse!(
                "its columns {} do not say which channel a row is about. {}",
                listed(table.names()),
                CHANNELS.naming
            );
        }
        Self { table: place, holds_channels: true, ..Self::of_hits(table, &layout)? }.checked(table, &layout)
    }
}
