//! Decides whether a file's times are read. Many files have a column `time` that is no time of a hit.

use caloscope_core::{Result, refuse};

use crate::{
    Field, Form, Heading, Layout, Table,
    column::{Block, Column, Shape, Values},
    names::{Selection, leave_out},
};

#[derive(Clone, Copy, PartialEq)]
pub enum TimeUse {
    /// The user names the column, or the detector has timing. A fault in it is refused.
    Needed,
    /// Without a detector, times are carried along if their column looks like times. Nothing in it is refused.
    IfSound,
    Ignored,
}

impl TimeUse {
    /// `field` is one of [`Field::TIMES`].
    pub fn of(field: Field, layout: &Layout) -> Self {
        match (layout.columns.get(field), layout.receiver()) {
            (Some(""), _) => Self::Ignored,
            (Some(_), _) => Self::Needed,
            (None, None) => Self::IfSound,
            (None, Some(detector)) if detector.timing().is_some() => Self::Needed,
            (None, Some(_)) => Self::Ignored,
        }
    }
}

/// The column of times that has a value for each one of `partner`, if there is one and it is to be read.
pub fn select_times(field: Field, table: &Table, partner: &Heading, layout: &Layout) -> Result<Selection> {
    let mut fitting = layout.columns.candidates(field, table);
    fitting.retain(|&at| goes_with(&table.columns[at], partner));
    match (TimeUse::of(field, layout), &fitting[..]) {
        (TimeUse::Needed | TimeUse::IfSound, &[only]) => Ok(vec![(field, only)]),
        (TimeUse::Needed, [_, _, ..]) => layout.columns.select([field], table),
        (TimeUse::Needed, []) if layout.columns.get(field).is_some() => {
            // This refuses a name that no column has.
            layout.columns.select([field], table)?;
            let name = layout.columns.get(field).unwrap_or_default();
            refuse!("column {name:?} has not one time for each value of {:?}. {}", partner.name, leave_out(field))
        }
        _ => Ok(Vec::new()),
    }
}

fn goes_with(times: &Heading, partner: &Heading) -> bool {
    let is_list_beside_array =
        matches!((&times.form, &partner.form), (Form::List, Form::Array(_)) | (Form::Array(_), Form::List));
    times.rows == partner.rows && (times.form == partner.form || is_list_beside_array)
}

/// Another column of the same hits or photons.
fn partner_of(field: Field, block: &Block) -> Option<&Column> {
    let is_partner = |other: Field| if field == Field::Time { other.is_of_hit() } else { other == Field::TrueEnergy };
    block.iter().find(|&(&other, _)| is_partner(other)).map(|(_, column)| column)
}

/// Makes the times of a row unknown where there is not one for each of its hits or photons.
pub fn forget_unmatched(field: Field, block: &mut Block) {
    let Some(mut times) = block.remove(&field) else { return };
    if let Some(partner) = partner_of(field, block) {
        for row in 0..times.rows.len() {
            if times.count(row) != partner.count(row) {
                times.rows[row] = None;
            }
        }
    }
    block.insert(field, times);
}

/// Whether a column holds numbers. Where a row is a hit, some must be finite, since a text file gives NaN for any text.
pub fn holds_numbers(times: &Column) -> bool {
    let is_void = times.shape == Shape::Single && times.values.all_numbers(|time| !time.is_finite());
    !matches!(times.values, Values::Texts(_)) && !is_void
}

/// Whether all rows of an event repeat one time, which is then the event's own.
pub fn is_time_of_events(block: &Block) -> bool {
    let (Some(events), Some(times)) = (block.get(&Field::Event), block.get(&Field::Time)) else { return false };
    let repeats = |column: &Column, row: usize| column.repeats(row - 1..row + 1) == 2;
    let mut further_rows = (1..times.rows.len()).filter(|&row| repeats(events, row)).peekable();
    times.shape == Shape::Single && further_rows.peek().is_some() && further_rows.all(|row| repeats(times, row))
}
