//! Refuses a plan whose columns cannot make events together.

use std::collections::BTreeMap;

use caloscope_core::{Detector, Result, invalid, refuse};

use super::{Packing, ReadPlan, Rows};
use crate::{
    Field, Form, Heading, Layout, Table,
    names::{Selection, leave_out, no_column},
};

impl ReadPlan {
    pub(super) fn checked(self, table: &Table, layout: &Layout) -> Result<Self> {
        if self.rows(table) == Rows::Hits && self.column_of(Field::Event).is_none() {
            return Err(no_column(Field::Event, table));
        }
        let sources = self.sources(table, layout);
        if let Some(names) = Field::OF_CELL.iter().find_map(|index| sources.get(index)) {
            grid_detector(&names[0], "cell indices", layout)?;
        }
        let has_positions = Field::OF_POSITION.iter().any(|position| sources.contains_key(position));
        for (position, index) in Field::OF_POSITION.into_iter().zip(Field::OF_CELL).filter(|_| has_positions) {
            let columns = [position, index].iter().filter(|field| sources.contains_key(field)).count();
            if columns > 1 || columns == 0 && position != Field::Z {
                refuse!(
                    "«coordinates» swaps an axis on which the hits have no position. Name all three with «columns»"
                );
            }
        }
        if let Some(detector) = &layout.detector {
            check_mix_of_indices(&sources, detector)?;
        }
        let first = self.first_column(table);
        let first_of_events = match self.packing {
            Packing::Concatenated => &table.columns[self.event_columns[0].1],
            _ => first,
        };
        check_columns(table, &self.hit_columns, first)?;
        check_columns(table, &self.event_columns, first_of_events)?;
        Ok(self)
    }
}

/// The detector that gives a meaning to the cell indices or IDs in a column.
pub fn grid_detector<'a>(column: &str, content: &str, layout: &'a Layout) -> Result<&'a Detector> {
    layout.detector.as_ref().ok_or_else(|| {
        invalid!(
            "column {column:?} holds {content}, which do not say which detector they are from. Add «detector» with a \
             built-in one or a .toml file"
        )
    })
}

/// An index stands for a position only if all cells with that index share it.
fn check_mix_of_indices(sources: &BTreeMap<Field, Vec<String>>, detector: &Detector) -> Result<()> {
    let has = |field| sources.contains_key(&field);
    let has_positions = Field::OF_POSITION.into_iter().any(has);
    let is_ambiguous = (has(Field::Column) || has(Field::Row)) && detector.square_grid().is_none()
        || has(Field::Layer) && !detector.is_planar();
    if has_positions && is_ambiguous {
        refuse!(
            "its hits have positions on some axes and cell indices on others, which does not place them in {}. Name \
             all of x, y and z, or all of column, row and layer, with «columns». Leave out the others, as in «columns=z=»",
            detector.name()
        );
    }
    Ok(())
}

/// Refuses columns that cannot be read, or that have another number of rows than the `first`.
fn check_columns(table: &Table, columns: &Selection, first: &Heading) -> Result<()> {
    for &(field, at) in columns {
        let Heading { name, form, rows } = &table.columns[at];
        let fix =
            if field.is_of_hit() { format!("Name another with «columns={field}=NAME»") } else { leave_out(field) };
        if let Form::Unreadable(cause) = form {
            refuse!("column {name:?}: {cause}");
        }
        if *form == Form::Other {
            refuse!("column {name:?} holds neither numbers, nor lists of numbers, nor text. {fix}");
        }
        if let Some((own, expected)) = rows.zip(first.rows).filter(|(own, expected)| own != expected) {
            refuse!(
                "its columns differ in length: {name:?} has {own} rows, and {:?} has {expected}. {fix}",
                first.name
            );
        }
    }
    Ok(())
}
