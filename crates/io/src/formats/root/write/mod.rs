//! Writes a file with one TTree, which gets a basket for each column of each block.

mod branch;
mod buffer;
mod file;
mod key;
mod tree;

use branch::Branch;
use buffer::Buffer;
use caloscope_core::{Result, refuse};
use file::FileWriter;
use key::Key;
use rayon::prelude::*;
use tree::write_tree;

use crate::{Header, Output, column::Column, formats::format::BlockWriter};

/// A key, which holds a branch's name, must stay under 32 kB.
const MAX_NAME_LENGTH: usize = 1000;

struct TreeWriter {
    file: FileWriter,
    name: String,
    branches: Vec<Branch>,
}

pub fn create(output: Output, header: &Header, tree_name: &str) -> Result<Box<dyn BlockWriter>> {
    let mut file = FileWriter::new(output)?;
    for (name, text) in header.entries()? {
        let mut object = Buffer::default();
        object.object(1, |string| string.tobject().text(&text));
        file.append_listed(Key::new("TObjString", name), &object.bytes)?;
    }
    Ok(Box::new(TreeWriter { file, name: tree_name.to_owned(), branches: Vec::new() }))
}

impl TreeWriter {
    fn add_branch(&mut self, column: &Column) -> Result<()> {
        let branch = Branch::new(column);
        if branch.name.len() > MAX_NAME_LENGTH || self.branches.iter().any(|other| other.name == branch.name) {
            refuse!("column {:?} gives no name of its own for a branch. Write .parquet or .csv instead", column.name);
        }
        self.branches.push(branch);
        Ok(())
    }
}

impl BlockWriter for TreeWriter {
    fn write(&mut self, columns: &[Column]) -> Result<()> {
        columns.iter().skip(self.branches.len()).try_for_each(|column| self.add_branch(column))?;
        if columns.iter().all(|column| column.rows.is_empty()) {
            return Ok(());
        }
        let pack = |(branch, column): (&Branch, &Column)| branch.pack_basket(column, &self.name);
        let baskets = self.branches.par_iter().zip(columns).map(pack).collect::<Result<Vec<_>>>()?;
        for (branch, basket) in self.branches.iter_mut().zip(baskets) {
            branch.store_basket(&basket, &self.name, &mut self.file)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let key = Key::new("TTree", &self.name);
        let mut tree = Buffer::after_key(key.size());
        write_tree(&mut tree, &self.name, &self.branches);
        self.file.append_listed(key, &tree.bytes)?;
        self.file.finish()
    }
}
