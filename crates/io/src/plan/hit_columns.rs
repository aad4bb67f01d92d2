//! Tells whether a table holds hits or images, and finds the columns of the hits' places and energies.

use caloscope_core::{Result, refuse};

use crate::{
    Field, Form, Heading, Layout, Table,
    cell_finder::lists_ids,
    layouts::{
        edm4hep,
        image_arrays::{arrays_of_sections, could_hold_images},
    },
    names::{Selection, is_alike, no_column},
};

/// The usual names of a column that counts the thresholds which a cell passed.
const LEVEL_NAMES: [&str; 6] = ["level", "hit_level", "threshold", "hit_threshold", "thr", "hit_thr"];

pub fn has_hits(table: &Table, layout: &Layout) -> bool {
    let names = &layout.columns;
    if let Some(order) = &layout.point_cloud {
        return table.columns.iter().any(|column| order.fits(column));
    }
    let has_places = if is_placed_by_id(table, layout) {
        names.has_hit_column(Field::CellId, table)
    } else {
        names.has_places(table)
    };
    let needs_energy = !layout.count_hits && !layout.is_binary() && level_column(table, layout).is_none();
    has_places && (!needs_energy || names.has_hit_column(Field::Energy, table))
        || !edm4hep::collections(table).is_empty()
}

pub fn has_images(table: &Table, layout: &Layout) -> bool {
    table.columns.iter().any(|column| could_hold_images(column, layout))
        || layout.detector.as_ref().is_some_and(|detector| arrays_of_sections(table, detector).is_some())
}

pub fn is_read_as_images(table: &Table, layout: &Layout) -> bool {
    let has_arrays = table.columns.iter().any(|column| !column.form.axes().is_empty());
    if layout.point_cloud.is_some() || layout.cell_id.is_some() {
        false
    } else if has_hits(table, layout) {
        // Beside flat images, a lone x and y are where the particle hit.
        let is_single = |&at: &usize| table.columns[at].form == Form::Single;
        let x = layout.columns.candidates(Field::X, table);
        has_images(table, layout) && has_arrays && layout.axes.is_some() && x.first().is_some_and(is_single)
    } else {
        has_images(table, layout) || has_arrays && (layout.axes.is_some() || table.columns.len() == 1)
    }
}

/// IDs place the hits if the user gives their bit fields. IDs that the detector lists do so if nothing else can, or if the
/// user names their column.
fn is_placed_by_id(table: &Table, layout: &Layout) -> bool {
    let names = &layout.columns;
    let is_preferred = !names.has_places(table) || names.get(Field::CellId).is_some_and(|name| !name.is_empty());
    layout.cell_id.is_some() || is_preferred && layout.detector.as_ref().is_some_and(lists_ids)
}

pub fn select_places(table: &Table, layout: &Layout) -> Result<Selection> {
    if !is_placed_by_id(table, layout) {
        return layout.columns.select_places(table);
    }
    let selection = layout.columns.select([Field::CellId], table)?;
    if selection.is_empty() { Err(no_column(Field::CellId, table)) } else { Ok(selection) }
}

/// The column of levels, for a detector that has them.
pub fn level_column(table: &Table, layout: &Layout) -> Option<usize> {
    let is_meant = |name: &str| layout.columns.get(Field::Energy).is_none_or(|own| is_alike(own, name));
    let is_level = |name: &str| LEVEL_NAMES.iter().any(|usual| is_alike(usual, name)) && is_meant(name);
    table.names().position(is_level).filter(|_| layout.has_levels())
}

/// The column of the hits' energies or levels, which goes with the column `place` of their positions. Hits that are only
/// counted need none.
pub fn select_energy(table: &Table, place: &Heading, layout: &Layout) -> Result<Selection> {
    let is_of_event = |at: usize| table.columns[at].form == Form::Single && place.form != Form::Single;
    let energy = layout.columns.select([Field::Energy], table)?.pop().map(|(_, at)| at);
    if let Some(at) = energy.into_iter().chain(level_column(table, layout)).find(|&at| !is_of_event(at)) {
        return Ok(vec![(Field::Energy, at)]);
    }
    match energy {
        _ if layout.count_hits || layout.is_binary() => Ok(Vec::new()),
        Some(at) => refuse!(
            "column {:?} has one value for each event, so it is not the energy of the hits in {:?}. Name that with \
             «columns=energy=NAME». If the hits have no energy, add «count_hits»",
            table.columns[at].name,
            place.name
        ),
        None => Err(no_column(Field::Energy, table)),
    }
}
