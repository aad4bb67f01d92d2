//! EDM4hep's collections of calorimeter hits: <https://edm4hep.web.cern.ch>. Each of a hit's members is a column.

use caloscope_core::{Energy, Length, Result, Units, choices, refuse};

use crate::{Field, Table, names::Selection, table::listed};

pub const UNITS: Units = Units { energy: Energy(1e3), length: Length(1.0) };

/// In the order of [`Field::OF_HIT`].
const MEMBERS: [&str; 4] = ["position.x", "position.y", "position.z", "energy"];

/// Clusters have an energy and a position too, but no cell.
pub fn collections(table: &Table) -> Vec<&str> {
    let with_cells = table.names().filter_map(|name| name.strip_suffix(".cellID"));
    with_cells.filter(|collection| members(table, collection).is_some()).collect()
}

fn members(table: &Table, collection: &str) -> Option<Selection> {
    let find = |(field, member): (Field, &str)| {
        let wanted = format!("{collection}.{member}");
        Some((field, table.names().position(|name| name == wanted)?))
    };
    Field::OF_HIT.into_iter().zip(MEMBERS).map(find).collect()
}

/// The hits of the `wanted` collections, or else of the only one.
pub fn select(table: &Table, wanted: &[String]) -> Result<Selection> {
    let known = collections(table);
    if let Some(name) = wanted.iter().find(|name| !known.iter().any(|known| known.eq_ignore_ascii_case(name))) {
        refuse!("there is no EDM4hep collection of calorimeter hits {name:?}. {}", choices(name, &known));
    }
    if wanted.is_empty() && known.len() > 1 {
        refuse!(
            "it has several collections of calorimeter hits. Add one or more of {}",
            listed(known.iter().map(|name| format!("--collection {name}")))
        );
    }
    let is_wanted = |known: &&str| wanted.is_empty() || wanted.iter().any(|name| name.eq_ignore_ascii_case(known));
    Ok(known.into_iter().filter(is_wanted).filter_map(|name| members(table, name)).flatten().collect())
}
