//! Finds the column of each field by its name, in the same way for every format.

use std::{collections::BTreeMap, str::FromStr};

use caloscope_core::{Error, Result, choices, invalid, refuse};
use serde::Deserialize;

use crate::{Field, Table, table::listed};

/// The user's names for columns, typed as `x=Hit_X,energy=Hit_Energy`. An empty name leaves a field unread.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct ColumnNames(BTreeMap<Field, String>);

/// Where each field is among a table's columns. The lists of a field that is there several times are joined.
pub type Selection = Vec<(Field, usize)>;

impl FromStr for ColumnNames {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut names = BTreeMap::new();
        for pair in text.split(',') {
            let Some((field, name)) = pair.split_once('=') else {
                refuse!("{pair:?} is not our name, = and the file's name, such as energy=Hit_Energy");
            };
            if names.insert(field.trim().parse()?, name.trim().to_owned()).is_some() {
                refuse!("{field} is named twice");
            }
        }
        Ok(Self(names))
    }
}

impl Extend<(Field, String)> for ColumnNames {
    fn extend<T: IntoIterator<Item = (Field, String)>>(&mut self, names: T) {
        self.0.extend(names);
    }
}

impl IntoIterator for ColumnNames {
    type Item = (Field, String);
    type IntoIter = std::collections::btree_map::IntoIter<Field, String>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl ColumnNames {
    pub(crate) fn get(&self, field: Field) -> Option<&str> {
        self.0.get(&field).map(String::as_str)
    }

    /// Without the names that are meant for another table.
    pub(crate) fn within(&self, table: &Table) -> Self {
        let is_there =
            |&(&field, name): &(&Field, &String)| name.is_empty() || !self.candidates(field, table).is_empty();
        Self(self.0.iter().filter(is_there).map(|(&field, name)| (field, name.clone())).collect())
    }

    /// Whether a table has a column for this field of hits. An array with more axes would be images.
    pub(crate) fn has_hit_column(&self, field: Field, table: &Table) -> bool {
        self.candidates(field, table).iter().any(|&at| table.columns[at].form.axes().len() < 2)
    }

    /// Whether a table says where hits are across the beam.
    pub(crate) fn has_places(&self, table: &Table) -> bool {
        let has = |field| self.has_hit_column(field, table);
        (has(Field::X) || has(Field::Column)) && (has(Field::Y) || has(Field::Row))
    }

    /// Finds where a table's hits are: on each axis the position, or else the cell's index.
    pub(crate) fn select_places(&self, table: &Table) -> Result<Selection> {
        let mut selection = Selection::new();
        for (position, index) in Field::OF_POSITION.into_iter().zip(Field::OF_CELL) {
            let is_named = |field| self.get(field).is_some_and(|name| !name.is_empty());
            if is_named(position) && is_named(index) {
                refuse!("«columns» names both {position} and {index}. Name one of them");
            }
            let has_position = !is_named(index) && (is_named(position) || !self.candidates(position, table).is_empty());
            match self.select([if has_position { position } else { index }], table)?.pop() {
                None if position != Field::Z => return Err(no_column(position, table)),
                found => selection.extend(found),
            }
        }
        Ok(selection)
    }

    /// Finds all of the true photons' columns, or none.
    pub(crate) fn select_photons(&self, table: &Table) -> Result<Selection> {
        let selection = self.select(Field::OF_PHOTON, table)?;
        match Field::OF_PHOTON.into_iter().find(|&field| selection.iter().all(|&(found, _)| found != field)) {
            Some(missing) if !selection.is_empty() => Err(no_column(missing, table)),
            _ => Ok(selection),
        }
    }

    /// Finds those of `fields` that are there, and refuses a name of the user's that is not.
    pub(crate) fn select(&self, fields: impl IntoIterator<Item = Field>, table: &Table) -> Result<Selection> {
        let mut selection = Selection::new();
        for field in fields {
            match (&self.candidates(field, table)[..], self.get(field)) {
                ([], None | Some("")) => {}
                ([], Some(name)) => refuse!("there is no column {name:?}. {}", choices(name, table.names())),
                (&[only], _) => selection.push((field, only)),
                (several, _) => {
                    let names: Vec<&str> = several.iter().map(|&at| &*table.columns[at].name).collect();
                    let options = listed(names.iter().map(|name| format!("«columns={field}={name}»")));
                    refuse!("the columns {} could each be the {field}. Add one of {options}", listed(names));
                }
            }
        }
        Ok(selection)
    }

    /// The columns with the user's name for a field, or else with a usual name that the user gives to no other.
    pub(crate) fn candidates(&self, field: Field, table: &Table) -> Vec<usize> {
        let called = |is_meant: &dyn Fn(&str) -> bool| {
            table.names().enumerate().filter(|(_, name)| is_meant(name)).map(|(at, _)| at).collect::<Vec<_>>()
        };
        match self.get(field) {
            Some("") => Vec::new(),
            Some(own) if table.names().any(|name| name == own) => called(&|name| name == own),
            Some(own) => called(&|name| is_alike(own, name) || is_alike(own, &format!("{}/{name}", table.name))),
            None => called(&|name| {
                field.names().iter().any(|usual| is_alike(usual, name))
                    && !self.0.values().any(|own| is_alike(own, name))
            }),
        }
    }
}

/// Whether two names differ only in letter case and punctuation.
pub fn is_alike(first: &str, second: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(first).eq(letters(second))
}

pub fn no_column(field: Field, table: &Table) -> Error {
    let missing = format!("there is no column \"{field}\" among {}", listed(table.names()));
    let name_it = format!("Name it with «columns={field}=NAME»");
    let has_cell_ids = !ColumnNames::default().candidates(Field::CellId, table).is_empty();
    let has_arrays = table.columns.iter().any(|column| !column.form.axes().is_empty());
    match field {
        Field::X | Field::Y if has_cell_ids => invalid!(
            "its hits have cell IDs, but no positions. Give the IDs' bit fields, as in «cell_id=\
             system:8,layer:8,x:32:-16,y:-16», and their «detector». Or give a «detector» whose `table` lists the IDs"
        ),
        Field::X | Field::Y => invalid!(
            "its hits have no positions: {missing}. Name positions with «columns=x=NAME,y=NAME,z=NAME», or cell indices \
             with «columns=column=NAME,row=NAME,layer=NAME»{}",
            if has_arrays { ". If an array holds flat images, add their «detector» and «axes»" } else { "" }
        ),
        Field::Z => {
            invalid!("{missing}. {name_it}. If all hits are in one layer, give that «detector», or add «columns=z=»")
        }
        Field::Energy => invalid!(
            "{missing}. {name_it}. If the hits have no energy, add «count_hits». If they have only \
             the threshold that they passed, name that column so, and add «units=level»"
        ),
        Field::Event => invalid!(
            "{missing}. {name_it}. If the events' hits lie end to end, name the column that counts them with \
             «columns=nhits=NAME»"
        ),
        _ => invalid!("{missing}. {name_it}"),
    }
}

pub fn leave_out(field: Field) -> String {
    format!("To leave it out, add «columns={field}=»")
}
