//! Reads a branch's entries, a basket at a time.

use std::sync::Arc;

use caloscope_core::Result;

use super::{
    basket::Basket,
    entries::{VaryingColumn, big_endian},
    record::{BasketLocation, Branch},
};
use crate::{
    column::Column,
    formats::{
        format::{BLOCK_EVENTS, BLOCK_VALUES},
        root::{
            file::{RootFile, to_error},
            zip::REWRITE,
        },
    },
    refusals::{damaged, unsupported},
};

/// Entries of varying size are decoded about this many bytes at a time.
const BLOCK_BYTES: usize = 8 * BLOCK_VALUES;

#[derive(Clone)]
pub struct BranchReader {
    file: Arc<RootFile>,
    branch: Arc<Branch>,
    basket: Arc<Basket>,
    /// How many of that basket's entries were read.
    entries_taken: usize,
    next_basket: usize,
    next_entry: i64,
}

/// The branch that holds the lengths of another's arrays, one integer an entry.
#[derive(Clone)]
pub struct Counter {
    pub reader: BranchReader,
    pub integer_size: usize,
}

impl BranchReader {
    pub fn new(file: Arc<RootFile>, branch: Arc<Branch>) -> Self {
        let basket = Arc::new(Basket { entry_count: 0, bytes: Vec::new(), starts: Vec::new() });
        Self { file, branch, basket, entries_taken: 0, next_basket: 0, next_entry: 0 }
    }

    /// The bytes of up to `most` entries that each have `size` bytes, and none at the end.
    pub fn read_fixed(&mut self, most: usize, size: usize) -> Result<Vec<u8>> {
        let count = self.entries_at_hand()?.min(most);
        if count == 0 {
            return Ok(Vec::new());
        }
        if self.basket.entry_count.checked_mul(size) != Some(self.basket.bytes.len()) {
            return Err(damaged("a basket does not have the size of its entries"));
        }
        let bytes = self.basket.bytes[self.entries_taken * size..][..count * size].to_vec();
        self.advance(count);
        Ok(bytes)
    }

    /// The next rows of a column whose entries differ in size.
    pub fn read_varying(&mut self, column: &VaryingColumn, counter: Option<&mut Counter>) -> Result<Option<Column>> {
        let count = self.entries_at_hand()?.min(BLOCK_EVENTS);
        if count == 0 {
            return Ok(None);
        }
        if let Some(counter) = counter.filter(|_| self.basket.starts.is_empty()) {
            self.restore_offsets(column, counter)?;
        }
        let mut entries = Vec::new();
        let mut size = 0;
        while entries.len() < count && size < BLOCK_BYTES {
            let entry = self.basket.entry(self.entries_taken + entries.len());
            let entry = entry.ok_or_else(|| damaged("a basket's offsets do not fit its entries"))?;
            size += entry.len();
            entries.push(entry);
        }
        let rows = column.decode(&entries)?;
        self.advance(rows.rows.len());
        Ok(Some(rows))
    }

    /// ROOT can be told to leave out the offsets of counted arrays, since their lengths are in another branch.
    fn restore_offsets(&mut self, column: &VaryingColumn, counter: &mut Counter) -> Result<()> {
        let basket = Arc::make_mut(&mut self.basket);
        let mut end = 0_usize;
        for length in counter.read(self.next_entry, basket.entry_count)? {
            basket.starts.push(end);
            end = end.saturating_add(column.entry_size(length));
        }
        if end != basket.bytes.len() {
            return Err(damaged("a basket does not have the size that its counter gives"));
        }
        Ok(())
    }

    fn advance(&mut self, entries: usize) {
        self.entries_taken += entries;
        self.next_entry += entries as i64;
    }

    /// Moves on to a basket with unread entries, and says how many it has. Gives 0 at the branch's end.
    fn entries_at_hand(&mut self) -> Result<usize> {
        while self.entries_taken == self.basket.entry_count {
            let stored = &self.branch.stored_baskets;
            self.basket = match stored.get(self.next_basket) {
                Some(location) => Arc::new(self.read_basket(location)?),
                None => match self.branch.kept_baskets.get(self.next_basket - stored.len()) {
                    Some(basket) => basket.clone(),
                    None => return Ok(0),
                },
            };
            self.entries_taken = 0;
            self.next_basket += 1;
        }
        Ok(self.basket.entry_count - self.entries_taken)
    }

    fn read_basket(&self, location: &BasketLocation) -> Result<Basket> {
        if !self.branch.file_name.is_empty() {
            return Err(unsupported(format_args!("a branch that is kept in {:?}", self.branch.file_name), REWRITE));
        }
        if location.first_entry != self.next_entry {
            return Err(damaged("its baskets do not follow each other"));
        }
        let record = self.file.record(location.offset, location.size)?;
        if record.key.name != self.branch.name {
            return Err(damaged("a basket is another branch's"));
        }
        Basket::parse_stored(record).map_err(to_error)
    }
}

impl Counter {
    /// The lengths of `count` entries from `first_entry` on, which must not lie before those that were read last.
    fn read(&mut self, first_entry: i64, count: usize) -> Result<Vec<usize>> {
        let mut lengths = Vec::new();
        while lengths.len() < count {
            let to_skip = (first_entry - self.reader.next_entry).max(0) as usize;
            let bytes = self.reader.read_fixed(to_skip + count - lengths.len(), self.integer_size)?;
            if bytes.is_empty() {
                return Err(damaged("a counter has too few entries"));
            }
            lengths.extend(bytes.chunks_exact(self.integer_size).skip(to_skip).map(big_endian));
        }
        Ok(lengths)
    }
}
