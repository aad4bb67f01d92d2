//! A branch's baskets and its record, in the versions of their classes that `streamers.bin` describes.

use caloscope_core::{Result, refuse};

use super::{
    buffer::Buffer,
    file::{Extent, FileWriter},
    key::Key,
};
use crate::{
    Value,
    column::{Column, Shape, Values},
    formats::root::zip::{COMPRESSION_SETTING, zip},
};

/// ROOT's default, which matters only to a program that adds entries.
const BASKET_SIZE: i32 = 32_000;
/// ROOT's first guess at the number of entries in a basket, for entries that need offsets.
pub const ENTRY_OFFSET_LENGTH: i32 = 1000;
/// The bytes that a basket adds to its key.
const BASKET_HEADER_SIZE: usize = 19;

const VECTOR_OF_FLOATS: BranchType =
    BranchType::Object { class: "vector<float>", checksum: 89_790_107, version: 6, role: 0 };
const VECTOR_OF_DOUBLES: BranchType =
    BranchType::Object { class: "vector<double>", checksum: 269_370_212, version: 6, role: 0 };
const STRING: BranchType = BranchType::Object { class: "string", checksum: 1_852_773_892, version: 2, role: -1 };

pub struct Branch {
    pub name: String,
    branch_type: BranchType,
    baskets: Vec<StoredBasket>,
}

#[derive(Clone, Copy)]
enum BranchType {
    /// The letter is that of a leaf list, as in `energy/F`.
    Number { letter: char, size: i32 },
    /// The role is ROOT's `fType`.
    Object { class: &'static str, checksum: i32, version: i16, role: i32 },
}

/// A basket that is ready to be written.
pub struct PackedBasket {
    header: Vec<u8>,
    stored: Vec<u8>,
    unpacked_size: usize,
    entries: i64,
}

struct StoredBasket {
    extent: Extent,
    /// With its key.
    unpacked_size: i64,
    entries: i64,
}

impl Branch {
    /// Its name keeps only the characters that ROOT's formulas allow.
    pub fn new(column: &Column) -> Self {
        let branch_type = match (column.shape, &column.values) {
            (Shape::List, _) if column.is_double => VECTOR_OF_DOUBLES,
            (Shape::List, _) => VECTOR_OF_FLOATS,
            (_, Values::Texts(_)) => STRING,
            (_, Values::Integers(_)) => BranchType::Number { letter: 'L', size: 8 },
            (_, Values::Floats(_)) if column.is_double => BranchType::Number { letter: 'D', size: 8 },
            (_, Values::Floats(_)) => BranchType::Number { letter: 'F', size: 4 },
        };
        let name = column.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        Self { name, branch_type, baskets: Vec::new() }
    }

    pub fn entries(&self) -> i64 {
        self.baskets.iter().map(|basket| basket.entries).sum()
    }

    pub fn unpacked_size(&self) -> i64 {
        self.baskets.iter().map(|basket| basket.unpacked_size).sum()
    }

    pub fn stored_size(&self) -> i64 {
        self.baskets.iter().map(|basket| i64::from(basket.extent.size)).sum()
    }

    fn basket_key<'a>(&'a self, tree_name: &'a str, header: &'a [u8]) -> Key<'a> {
        Key { class: "TBasket", name: &self.name, title: tree_name, extension: header }
    }

    pub fn pack_basket(&self, column: &Column, tree_name: &str) -> Result<PackedBasket> {
        let mut data = Buffer::after_key(self.basket_key(tree_name, &[]).size() + BASKET_HEADER_SIZE);
        let mut offsets = Vec::new();
        for row in 0..column.rows.len() {
            offsets.push(data.place());
            self.write_entry(&mut data, column, row)?;
        }
        let entries = offsets.len() as i32;
        let end_of_entries = data.place();
        // This member is the size of each entry, or the length of the array of offsets where there is one.
        let entry_size = match self.branch_type {
            BranchType::Number { size, .. } => size,
            BranchType::Object { .. } => {
                data.ints(&[entries + 1]).ints(&offsets).ints(&[0]);
                entries + 1
            }
        };
        let mut header = Buffer::default();
        header.shorts(&[3]).ints(&[BASKET_SIZE.max(data.place()), entry_size, entries, end_of_entries]).raw(&[0]);
        let stored = zip(&data.bytes)?;
        Ok(PackedBasket { header: header.bytes, stored, unpacked_size: data.bytes.len(), entries: entries.into() })
    }

    fn write_entry(&self, data: &mut Buffer, column: &Column, row: usize) -> Result<()> {
        match (&column.values, column.rows[row].clone()) {
            (values, Some(range)) if column.is_double && column.shape == Shape::List => data.object(9, |vector| {
                vector.ints(&[range.len() as i32]).doubles(range.filter_map(|at| values.number(at)))
            }),
            (Values::Floats(values), Some(range)) if column.is_double => data.doubles(values[range].iter().copied()),
            (Values::Floats(values), Some(range)) if column.shape == Shape::List => {
                data.object(9, |vector| vector.ints(&[range.len() as i32]).floats(&values[range]))
            }
            (Values::Floats(values), Some(range)) => data.floats(&values[range]),
            (Values::Integers(values), Some(range)) => data.longs(&values[range]),
            (Values::Texts(_), _) => data.text(if let Value::Text(text) = column.get(row, 0) { text } else { "" }),
            _ => refuse!("a tree has no gaps, and only some events have a {}. Write .parquet instead", self.name),
        };
        Ok(())
    }

    pub fn store_basket(&mut self, basket: &PackedBasket, tree_name: &str, file: &mut FileWriter) -> Result<()> {
        let key = self.basket_key(tree_name, &basket.header);
        let extent = file.append(key, &basket.stored, basket.unpacked_size)?;
        let unpacked_size = (key.size() + basket.unpacked_size) as i64;
        self.baskets.push(StoredBasket { extent, unpacked_size, entries: basket.entries });
        Ok(())
    }

    /// Writes its part of the tree's record, and gives the number by which a pointer refers to its leaf.
    pub fn write_record(&self, buffer: &mut Buffer) -> i32 {
        let mut leaf = 0;
        match self.branch_type {
            BranchType::Number { .. } => buffer.pointer("TBranch", |branch| self.write_tbranch(branch, &mut leaf)),
            BranchType::Object { class, checksum, version, role } => buffer.pointer("TBranchElement", |pointer| {
                pointer.object(10, |element| {
                    // It holds a whole object. So it has no parent class, is no member, and no branch counts its items.
                    self.write_tbranch(element, &mut leaf).text(class).text("").text("");
                    element.ints(&[checksum]).shorts(&[version]).ints(&[-1, role, -1, 0, 0, 0])
                })
            }),
        };
        leaf
    }

    fn write_tbranch<'a>(&self, buffer: &'a mut Buffer, leaf: &mut i32) -> &'a mut Buffer {
        let (title, entry_offset_length) = match self.branch_type {
            BranchType::Number { letter, .. } => (format!("{}/{letter}", self.name), 0),
            BranchType::Object { .. } => (self.name.clone(), ENTRY_OFFSET_LENGTH),
        };
        // The three arrays have one more slot, for the basket that would come next.
        let basket_count = self.baskets.len() as i32;
        let sizes: Vec<i32> = self.baskets.iter().map(|basket| basket.extent.size).chain([0]).collect();
        let offsets: Vec<i64> = self.baskets.iter().map(|basket| basket.extent.offset).chain([0]).collect();
        let mut first_entries = vec![0];
        for basket in &self.baskets {
            first_entries.push(first_entries[first_entries.len() - 1] + basket.entries);
        }
        buffer.object(13, |branch| {
            branch.tnamed(&self.name, &title).fill_attributes();
            branch
                .ints(&[COMPRESSION_SETTING, BASKET_SIZE, entry_offset_length, basket_count])
                .longs(&[self.entries()]);
            // Its offset in memory and its split level are 0, and so is its first entry.
            branch.io_features().ints(&[0, basket_count + 1, 0]);
            branch.longs(&[self.entries(), 0, self.unpacked_size(), self.stored_size()]);
            branch.array(0, |branches| branches);
            branch.array(1, |leaves| {
                *leaf = self.write_leaf(leaves);
                leaves
            });
            branch.array(0, |kept_baskets| kept_baskets);
            branch.raw(&[1]).ints(&sizes).raw(&[1]).longs(&first_entries).raw(&[1]).longs(&offsets);
            // No other file holds its baskets.
            branch.text("")
        })
    }

    fn write_leaf(&self, buffer: &mut Buffer) -> i32 {
        // A number's leaf ends with its minimum and maximum. An object's ends with its index and type as a member.
        let (class, size, last_members) = match self.branch_type {
            BranchType::Number { letter, size } => (format!("TLeaf{letter}"), size, vec![0; size as usize / 2]),
            BranchType::Object { .. } => ("TLeafElement".to_owned(), 0, vec![-1, -1]),
        };
        buffer.pointer(&class, |pointer| {
            pointer.object(1, |leaf| {
                // It has one value, is signed, and has no counter.
                leaf.object(2, |base| base.tnamed(&self.name, &self.name).ints(&[1, size, 0]).raw(&[0, 0]).ints(&[0]));
                leaf.ints(&last_members)
            })
        })
    }
}
