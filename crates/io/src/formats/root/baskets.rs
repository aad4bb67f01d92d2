//! Reads a branch's entries, a basket at a time.

use std::sync::Arc;

use caloscope_core::Result;
use hep_root::{Branch, tree::Basket};

use super::{
    file::{RootFile, failure},
    leaves::Leaf,
};
use crate::formats::{BLOCK_EVENTS, BLOCK_VALUES, abreast::Pieces, damaged};

#[derive(Clone)]
pub struct Baskets {
    file: Arc<RootFile>,
    branch: Arc<Branch>,
    current: Option<Arc<Basket>>,
    next_basket: usize,
    next_entry: i64,
}

impl Baskets {
    pub fn new(file: Arc<RootFile>, branch: Arc<Branch>) -> Self {
        Self { file, branch, current: None, next_basket: 0, next_entry: 0 }
    }

    /// The basket with the next entry, and how many it has from there on.
    fn basket(&mut self) -> Result<Option<(Arc<Basket>, usize)>> {
        loop {
            if let Some(basket) = self.current.take() {
                let left = basket.first_entry + i64::from(basket.nev_buf) - self.next_entry;
                if left > 0 {
                    return Ok(Some((self.current.insert(basket).clone(), left as usize)));
                }
            }
            // The last baskets may have stayed in the tree's own record.
            let basket = match self.next_basket.checked_sub(self.branch.write_basket.try_into().map_err(damaged)?) {
                None => Arc::new(self.read(self.next_basket)?),
                Some(kept) if kept < self.branch.embedded_baskets.len() => self.branch.embedded_baskets[kept].clone(),
                Some(_) => return Ok(None),
            };
            if basket.first_entry != self.next_entry {
                return Err(damaged("its baskets do not follow each other"));
            }
            (self.current, self.next_basket) = (Some(basket), self.next_basket + 1);
        }
    }

    fn read(&self, index: usize) -> Result<Basket> {
        let Branch { name, basket_seek, basket_bytes, basket_entry, .. } = &*self.branch;
        let (Some(&at), Some(&size), Some(&first_entry)) =
            (basket_seek.get(index), basket_bytes.get(index), basket_entry.get(index))
        else {
            return Err(damaged("a basket has no place"));
        };
        let (key, header, data) = self.file.record(at as u64, size as u32)?;
        // The header ends with the number of entries, where they end, and a flag.
        match header.last_chunk() {
            Some(&[a, b, c, d, e, f, g, h, _]) if key.name == *name => {
                let [nev_buf, last] = [[a, b, c, d], [e, f, g, h]].map(i32::from_be_bytes);
                Ok(Basket { index, key, nev_buf, last, first_entry, data })
            }
            _ => Err(damaged("a basket is another branch's")),
        }
    }

    /// The bytes of up to `most` entries of one size.
    pub fn rows(&mut self, most: usize, size: usize) -> Result<Vec<u8>> {
        let Some((basket, left)) = self.basket()? else { return Ok(Vec::new()) };
        let end = basket.nev_buf as usize * size;
        if i64::from(basket.last) != i64::from(basket.key.key_len) + end as i64 || basket.data.len() < end {
            return Err(damaged("a basket has not the size of its entries"));
        }
        self.next_entry += most.min(left) as i64;
        Ok(basket.data[end - left * size..][..most.min(left) * size].to_vec())
    }

    /// For entries that differ in size.
    pub fn pieces(mut self, leaf: Leaf) -> Pieces {
        Box::new(move || {
            let Some((basket, left)) = self.basket()? else { return Ok(None) };
            let (mut entries, mut size) = (Vec::new(), 0);
            while entries.len() < left.min(BLOCK_EVENTS) && size < 8 * BLOCK_VALUES {
                let (start, end) = basket.entry_bounds(&self.branch, self.next_entry).map_err(failure)?;
                entries.push(&basket.data[start..end]);
                (size, self.next_entry) = (size + end - start, self.next_entry + 1);
            }
            leaf.decode(&entries).map(Some)
        })
    }
}
