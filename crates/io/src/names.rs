//! Finds the column of each field by its name, in the same way for every format.

use std::{collections::BTreeMap, str::FromStr};

use caloscope_core::{Error, Result, choices, invalid, refuse};

use crate::Field;

/// The user's names for columns, typed as `x=Hit_X,energy=Hit_Energy`. An empty name leaves a field unread.
#[derive(Clone, Debug, Default)]
pub struct ColumnNames(BTreeMap<Field, String>);

/// Where each field is among a file's columns.
pub type Selection = BTreeMap<Field, usize>;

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

impl ColumnNames {
    /// Finds all fields that a table has, and refuses one that lacks an energy or a position across the beam.
    pub(crate) fn select_table(&self, columns: &[String]) -> Result<Selection> {
        let selection = self.select(Field::all(), columns)?;
        let has_photons = Field::OF_PHOTON.iter().any(|field| selection.contains_key(field));
        let photons = Field::OF_PHOTON.into_iter().filter(|_| has_photons);
        match [Field::Energy, Field::X, Field::Y].into_iter().chain(photons).find(|f| !selection.contains_key(f)) {
            Some(field) => Err(no_column(field, columns)),
            None => Ok(selection),
        }
    }

    /// Finds those of `fields` that are there, and refuses a name of the user's that is not.
    pub(crate) fn select(&self, fields: impl IntoIterator<Item = Field>, columns: &[String]) -> Result<Selection> {
        let mut selection = Selection::new();
        for field in fields {
            if let Some(index) = self.find(field, columns)? {
                selection.insert(field, index);
            }
        }
        Ok(selection)
    }

    fn find(&self, field: Field, columns: &[String]) -> Result<Option<usize>> {
        match self.0.get(&field) {
            Some(name) if name.is_empty() => Ok(None),
            Some(name) => match position(name, columns)? {
                None => refuse!("there is no column {name:?}. {}", choices(name, columns)),
                found => Ok(found),
            },
            None => {
                let is_free = |name: &&&str| self.0.values().all(|taken| plain(taken) != **name);
                field.names().iter().filter(is_free).find_map(|name| position(name, columns).transpose()).transpose()
            }
        }
    }
}

pub fn no_column(field: Field, columns: &[String]) -> Error {
    invalid!("there is no column \"{field}\". {} Name it with --columns {field}=NAME", choices(field.name(), columns))
}

/// The column with exactly this name, or else with another spelling of it.
fn position(name: &str, columns: &[String]) -> Result<Option<usize>> {
    let mut alike: Vec<usize> = (0..columns.len()).filter(|&at| plain(&columns[at]) == plain(name)).collect();
    if alike.iter().any(|&at| columns[at] == name) {
        alike.retain(|&at| columns[at] == name);
    }
    if let [first, second, ..] = alike[..] {
        refuse!("the columns {:?} and {:?} could both be {name}. Rename one", columns[first], columns[second]);
    }
    Ok(alike.pop())
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace([' ', '-', '.'], "_")
}
