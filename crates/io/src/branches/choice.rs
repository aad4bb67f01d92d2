//! Picks the columns of a table that are read as the user's own branches.

use caloscope_core::{Result, choices, refuse};

use crate::{
    Field, Form, Heading, Rows, Table,
    layouts::edm4hep,
    names::is_alike,
    plan::{Packing, ReadPlan},
};

/// Beside hits in arrays, a longer array is taken for another quantity of those, with their padding.
const MAX_ARRAY_OF_EVENT: u64 = 16;

/// The branches that are wanted.
#[derive(Clone, Debug, Default)]
pub struct BranchChoice {
    /// Those that a cut looks at.
    pub needed: Vec<String>,
    pub carried: Carried,
}

/// The branches that are written again with their events.
#[derive(Clone, Debug, Default)]
pub enum Carried {
    #[default]
    None,
    /// All that can be.
    All,
    Named(Vec<String>),
}

/// The branches of one file, by its own names.
#[derive(Clone, Debug, Default)]
pub struct BranchPlan {
    /// In the order of each event's values: first the needed ones, as they were asked for, and then the carried ones.
    pub names: Vec<String>,
    pub needed: usize,
    /// The columns that are neither read nor carried, although all were asked for.
    pub left_out: Vec<String>,
}

impl BranchPlan {
    pub fn carried(&self) -> &[String] {
        &self.names[self.needed..]
    }
}

impl ReadPlan {
    /// Adds the chosen branches to the columns that are read.
    pub fn add_branches(&mut self, table: &Table, choice: &BranchChoice) -> Result<BranchPlan> {
        let mut columns = Vec::new();
        for name in &choice.needed {
            columns.push(self.named_branch(name, "«where»", table)?);
        }
        let mut left_out = Vec::new();
        match &choice.carried {
            Carried::None => {}
            Carried::Named(names) => {
                for name in names {
                    let at = self.named_branch(name, "«branches»", table)?;
                    if self.has_reserved_name(&table.columns[at]) {
                        refuse!("caloscope's own files give {name:?} a meaning, so leave it out of «branches»");
                    }
                    if !columns[choice.needed.len()..].contains(&at) {
                        columns.push(at);
                    }
                }
            }
            Carried::All => {
                // The branches of podio refer to each other, and mean nothing one by one.
                let is_edm4hep = !edm4hep::collections(table).is_empty();
                for (at, column) in table.columns.iter().enumerate().filter(|&(at, _)| !self.is_redundant(at, table)) {
                    let is_read = self.event_columns.iter().any(|&(_, read)| read == at);
                    if !is_edm4hep && self.has_value_per_event(column, table) && !self.has_reserved_name(column) {
                        columns.push(at);
                    } else if !is_read {
                        left_out.push(column.name.clone());
                    }
                }
            }
        }
        let names = columns.iter().map(|&at| table.columns[at].name.clone()).collect();
        self.event_columns.extend(columns.into_iter().map(|at| (Field::Branch, at)));
        Ok(BranchPlan { names, needed: choice.needed.len(), left_out })
    }

    fn named_branch(&self, name: &str, option: &str, table: &Table) -> Result<usize> {
        let found = table.names().position(|own| own == name);
        let Some(at) = found.or_else(|| table.names().position(|own| is_alike(own, name))) else {
            refuse!("there is no column {name:?} for {option}. {}", choices(name, table.names()))
        };
        if !self.has_value_per_event(&table.columns[at], table) {
            refuse!("column {name:?} has no number, text or short list for each event, so {option} cannot use it");
        }
        Ok(at)
    }

    fn has_value_per_event(&self, column: &Heading, table: &Table) -> bool {
        let hits = self.first_column(table);
        let rows = match &self.packing {
            Packing::Images(arrays) if arrays[0].order.is_one_image => return false,
            Packing::Concatenated => table.columns[self.event_columns[0].1].rows,
            _ => hits.rows,
        };
        let has_arrays = !hits.form.axes().is_empty();
        let fits = match &column.form {
            Form::Single => true,
            _ if self.rows(table) == Rows::Hits => false,
            Form::List => true,
            Form::Array(axes) => matches!(axes[..], [length] if !has_arrays || length <= MAX_ARRAY_OF_EVENT),
            Form::Other | Form::Unreadable(_) => false,
        };
        fits && column.rows == rows
    }

    /// Whether a column would be taken for one of ours, when the file that it is written to is read.
    fn has_reserved_name(&self, column: &Heading) -> bool {
        let is_free = |field| field == Field::Time && self.column_of(field).is_none();
        let mut reserved = Field::written().filter(|&field| !is_free(field)).flat_map(Field::names);
        reserved.any(|name| is_alike(name, &column.name))
    }

    /// Whether a column is one of the hits', or only repeats or counts what another holds.
    fn is_redundant(&self, at: usize, table: &Table) -> bool {
        let name = &table.columns[at].name;
        let has = |name: &str| table.names().any(|own| own == name);
        let of_hits = || self.hit_columns.iter().map(|&(_, at)| table.columns[at].name.as_str());
        let is_parent_of = |member: &str| member.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        let is_member =
            name.rsplit_once('.').is_some_and(|(parent, axis)| ["x", "y", "z"].contains(&axis) && has(parent));
        // A text file lists its numbered columns both singly and as one run, such as `cell_0..cell_24`.
        let stem = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
        let is_in_run = |run: &str| run.split_once("..").is_some_and(|(first, _)| stem(first) == stem(name));
        let is_counter = name
            .strip_prefix('n')
            .is_some_and(|list| table.columns.iter().any(|column| column.name == list && column.form == Form::List));
        let counts_hits = self.event_columns.contains(&(Field::HitCount, at));
        of_hits().any(|own| own == name || is_parent_of(own) || is_in_run(own))
            || name.is_empty()
            || name.contains("..")
            || is_member
            || is_counter
            || counts_hits
    }
}
