//! Writes a file with one TTree, a basket for each column of each block.
//!
//! Places always have 64 bits, so the layout is the same for a file of any size.

mod buffer;
mod tree;

use std::io::{Seek, Write};

use buffer::Buffer;
use caloscope_core::{Result, refuse};
use rayon::prelude::*;
use tree::{Basket, Branch, write_tree};

use super::zip::{SETTING, zip};
use crate::{Header, Output, column::Column, formats::Sink};

/// ROOT's description of the classes that we write, so that versions whose classes differ can read them. It is a whole
/// key, for the place after the directory; `scripts/remake-streamers` makes it.
const STREAMERS: &[u8] = include_bytes!("streamers.bin");

/// ROOT 6.40, plus a million for places of 64 bits.
const FILE_VERSION: i32 = 1_064_000;
/// Where the directory is,
const BEGIN: i64 = 100;
/// and where the streamers are.
const STREAMERS_AT: i64 = 300;
/// The first of January 2025, so that the same events give the same bytes.
const DATE: i32 = (2025 - 1995) << 26 | 1 << 22 | 1 << 17;
/// The bytes that a basket adds to a key's header.
const BASKET_HEADER: usize = 19;
/// A key's header must stay under 32 kB.
const MAX_NAME: usize = 1000;

struct Writer {
    output: Output,
    end: i64,
    tree: String,
    branches: Vec<Branch>,
    /// The headers of the keys that the directory lists.
    listed: Vec<Vec<u8>>,
}

#[derive(Clone, Copy)]
struct Key<'a> {
    class: &'a str,
    name: &'a str,
    title: &'a str,
}

const DIRECTORY: Key = Key { class: "TFile", name: "caloscope", title: "" };

impl Key<'_> {
    fn size(self) -> usize {
        self.header(0, &[], [0; 2]).len()
    }

    /// `more` continues it, and `sizes` are the object's after and before compression.
    fn header(self, at: i64, more: &[u8], sizes: [usize; 2]) -> Vec<u8> {
        let (mut names, mut header) = (Buffer::default(), Buffer::default());
        names.text(self.class).text(self.name).text(self.title).raw(more);
        let size = 34 + names.bytes.len();
        header.ints(&[(size + sizes[0]) as i32]).shorts(&[1004]).ints(&[sizes[1] as i32, DATE]);
        header.shorts(&[size as i16, 1]).longs(&[at, if at == BEGIN { 0 } else { BEGIN }]).raw(&names.bytes);
        header.bytes
    }
}

pub fn create(mut output: Output, header: &Header, tree: &str) -> Result<Box<dyn Sink>> {
    output.write_all(&[&[0; STREAMERS_AT as usize], STREAMERS].concat())?;
    let end = STREAMERS_AT + STREAMERS.len() as i64;
    let mut writer = Writer { output, end, tree: tree.to_owned(), branches: Vec::new(), listed: Vec::new() };
    for (name, text) in header.entries()? {
        let mut object = Buffer::default();
        object.object(1, |string| string.tobject().text(&text));
        writer.list(Key { class: "TObjString", name, title: "" }, &object.bytes)?;
    }
    Ok(Box::new(writer))
}

impl Writer {
    /// Gives the key's header.
    fn append(&mut self, key: Key, more: &[u8], stored: &[u8], size: usize) -> Result<Vec<u8>> {
        let header = key.header(self.end, more, [stored.len(), size]);
        self.output.write_all(&[&header, stored].concat())?;
        self.end += (header.len() + stored.len()) as i64;
        Ok(header)
    }

    fn list(&mut self, key: Key, object: &[u8]) -> Result<()> {
        let header = self.append(key, &[], &zip(object)?, object.len())?;
        self.listed.push(header);
        Ok(())
    }

    /// Adds one of the file's own records, and gives its place and size.
    fn append_own(&mut self, object: &[u8]) -> Result<(i64, i32)> {
        let at = self.end;
        self.append(DIRECTORY, &[], object, object.len())?;
        Ok((at, (self.end - at) as i32))
    }

    fn add_branch(&mut self, column: &Column) -> Result<()> {
        let branch = Branch::new(column);
        if branch.name.len() > MAX_NAME || self.branches.iter().any(|other| other.name == branch.name) {
            refuse!("column {:?} gives no name of its own for a branch. Write .parquet or .csv instead", column.name);
        }
        self.branches.push(branch);
        Ok(())
    }
}

impl Sink for Writer {
    fn write(&mut self, columns: &[Column]) -> Result<()> {
        columns.iter().skip(self.branches.len()).try_for_each(|column| self.add_branch(column))?;
        let (tree, mut branches) = (self.tree.clone(), std::mem::take(&mut self.branches));
        let pack = |(branch, column): (&Branch, &Column)| {
            let origin = Key { class: "TBasket", name: &branch.name, title: &tree }.size() + BASKET_HEADER;
            let mut data = Buffer { origin, ..Buffer::default() };
            Ok((branch.fill(column, &mut data)?, zip(&data.bytes)?, data))
        };
        let baskets = branches.par_iter().zip(columns).map(pack).collect::<Result<Vec<_>>>()?;
        let entries = columns.first().map_or(0, |column| column.rows.len()) as i64;
        for (branch, (more, stored, data)) in branches.iter_mut().zip(baskets).filter(|_| entries > 0) {
            let (at, key) = (self.end, Key { class: "TBasket", name: &branch.name, title: &tree });
            self.append(key, &more.bytes, &stored, data.bytes.len())?;
            branch.add(Basket { at, stored_size: (self.end - at) as i32, size: data.place(), entries });
        }
        self.branches = branches;
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let name = self.tree.clone();
        let key = Key { class: "TTree", name: &name, title: "" };
        let mut tree = Buffer { origin: key.size(), ..Buffer::default() };
        write_tree(&mut tree, &name, &self.branches);
        self.list(key, &tree.bytes)?;
        let keys = [&(self.listed.len() as i32).to_be_bytes()[..], &self.listed.concat()].concat();
        let (keys_at, keys_size) = self.append_own(&keys)?;
        // All from the end of this record on is free.
        let end = self.end + DIRECTORY.size() as i64 + 18;
        let (free_at, free_size) =
            self.append_own(&Buffer::default().shorts(&[1001]).longs(&[end, end + 2_000_000_000]).bytes)?;

        let (mut directory, mut head, uuid) = (Buffer::default(), Buffer::default(), [0; 16]);
        let name_size = (DIRECTORY.size() + directory.text(DIRECTORY.name).text(DIRECTORY.title).bytes.len()) as i32;
        directory
            .shorts(&[1005])
            .ints(&[DATE, DATE, keys_size, name_size])
            .longs(&[BEGIN, 0, keys_at])
            .shorts(&[1])
            .raw(&uuid);
        directory.bytes.resize((STREAMERS_AT - BEGIN) as usize - DIRECTORY.size(), 0);
        head.raw(b"root").ints(&[FILE_VERSION, BEGIN as i32]).longs(&[end, free_at]).ints(&[free_size, 1, name_size]);
        head.raw(&[8]).ints(&[SETTING]).longs(&[STREAMERS_AT]).ints(&[STREAMERS.len() as i32]).shorts(&[1]).raw(&uuid);
        head.bytes.resize(BEGIN as usize, 0);
        head.raw(&DIRECTORY.header(BEGIN, &[], [directory.bytes.len(); 2])).raw(&directory.bytes);
        self.output.rewind()?;
        self.output.write_all(&head.bytes)?;
        self.output.finish()
    }
}
