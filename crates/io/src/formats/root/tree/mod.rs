//! The columns of a TTree: <https://root.cern/doc/master/ttree.html>.
//!
//! `record` parses the branches, `layout` says what their entries hold, and `branch_reader` reads those.

mod basket;
mod branch_reader;
mod entries;
mod layout;
mod numbers;
mod objects;
mod record;
mod streamers;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use branch_reader::{BranchReader, Counter};
use caloscope_core::Result;
use entries::{LeafCoding, VaryingColumn};
use hep_root::file::Key;
use layout::{EntryLayout, counter_size};
use objects::Objects;
use record::{Branch, Tree, parse_tree};
use streamers::Streamers;

use super::{
    file::{RootFile, to_error},
    listed_column::ListedColumn,
};
use crate::{
    Heading,
    formats::array::{ArrayColumn, ItemType, member_name},
    refusals::damaged,
};

pub fn list_columns(file: &Arc<RootFile>, key: &Key) -> Result<Vec<ListedColumn>> {
    let objects = Objects { bytes: &file.object(key)?, key_size: key.key_len.into() };
    let tree = parse_tree(objects, &key.class_name).map_err(to_error)?;
    let branches = name_branches(&tree);
    let is_split = tree.branches.iter().any(|branch| !branch.branches.is_empty());
    let streamers = if is_split { read_streamers(file)? } else { Streamers::default() };
    let branch_of_leaf: HashMap<u64, &Arc<Branch>> =
        branches.iter().filter_map(|&(_, branch)| Some((branch.leaves.first()?.place, branch))).collect();
    let counter_of = |branch: &Branch| {
        let counter = *branch_of_leaf.get(&branch.leaves.first()?.counter?)?;
        let integer_size = counter_size(counter, &streamers)?;
        Some(Counter { reader: BranchReader::new(file.clone(), counter.clone()), integer_size })
    };

    let mut columns = Vec::new();
    for &(ref name, branch) in branches.iter().filter(|(_, branch)| branch.branches.is_empty()) {
        // A tree whose branches were filled one by one may count no entries. A branch with fewer than it has lost some.
        let rows = u64::try_from(branch.entries.max(tree.entries)).map_err(damaged)?;
        // The leaves of a tree's only branch need no prefix to tell them from others.
        let prefix = if branch.leaves.len() > 1 && tree.branches.len() == 1 { "" } else { name };
        let reader = BranchReader::new(file.clone(), branch.clone());
        columns.extend(match EntryLayout::of(branch, &streamers) {
            None => fixed_columns(name, rows, &reader, &ItemType::Other, 0),
            Some(EntryLayout::Fixed { item_type, size }) => fixed_columns(prefix, rows, &reader, &item_type, size),
            Some(EntryLayout::Varying(codings)) => {
                let names = match &branch.leaves[..] {
                    leaves @ [_, _, ..] => leaves.iter().map(|leaf| member_name(prefix, &leaf.name)).collect(),
                    _ => vec![name.clone()],
                };
                varying_columns(names, rows, &reader, codings, counter_of(branch))
            }
        });
    }
    Ok(columns)
}

/// Every branch, with parents before their children. One whose name is taken gets its whole path, as `parent/child`.
fn name_branches(tree: &Tree) -> Vec<(String, &Arc<Branch>)> {
    let mut taken: HashSet<&str> = tree.branches.iter().map(|branch| &*branch.name).collect();
    let mut named = Vec::new();
    let mut waiting: Vec<_> = tree.branches.iter().rev().map(|branch| (branch.name.clone(), branch)).collect();
    while let Some((path, branch)) = waiting.pop() {
        waiting.extend(branch.branches.iter().rev().map(|child| (format!("{path}/{}", child.name), child)));
        named.push((if taken.insert(&branch.name) { branch.name.clone() } else { path }, branch));
    }
    named
}

fn read_streamers(file: &RootFile) -> Result<Streamers> {
    let Some(record) = file.streamer_record()? else { return Ok(Streamers::default()) };
    Streamers::parse(Objects { bytes: &record.object, key_size: record.key.key_len.into() }).map_err(to_error)
}

fn fixed_columns(name: &str, rows: u64, reader: &BranchReader, item_type: &ItemType, size: u64) -> Vec<ListedColumn> {
    let listed = |column: ArrayColumn| {
        let reader = reader.clone();
        ListedColumn::new(column.heading(rows), move || {
            let mut reader = reader.clone();
            column.clone().stream(size, move |rows| reader.read_fixed(rows as usize, size as usize))
        })
    };
    ArrayColumn::list(name, &[], item_type).into_iter().map(listed).collect()
}

fn varying_columns(
    names: Vec<String>,
    rows: u64,
    reader: &BranchReader,
    codings: Vec<LeafCoding>,
    counter: Option<Counter>,
) -> Vec<ListedColumn> {
    let leaves: Arc<[LeafCoding]> = codings.into();
    let listed = |(index, name)| {
        let column = VaryingColumn { leaves: leaves.clone(), index };
        let reader = reader.clone();
        let counter = counter.clone();
        ListedColumn::new(Heading { name, form: column.form(), rows: Some(rows) }, move || {
            let column = column.clone();
            let mut reader = reader.clone();
            let mut counter = counter.clone();
            Ok(Box::new(move || reader.read_varying(&column, counter.as_mut())))
        })
    };
    names.into_iter().enumerate().take(leaves.len()).map(listed).collect()
}
