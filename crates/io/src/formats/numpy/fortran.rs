//! An array in Fortran order has each row spread all over it. This gathers a window of rows at a time.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use caloscope_core::Result;

use crate::{
    formats::array::{buffered_rows, product},
    refusals::damaged,
};

const WINDOW_BYTES: u64 = 1 << 24;

pub struct FortranArray {
    /// An archive cannot seek, so the bytes go to a temporary file when they are first needed.
    source: Box<dyn Read + Send>,
    spool: Option<File>,
    shape: Vec<u64>,
    item_size: usize,
}

impl FortranArray {
    /// Gives up to as many rows as it is asked for, in C order.
    pub fn rows(
        source: Box<dyn Read + Send>,
        shape: Vec<u64>,
        item_size: usize,
    ) -> impl FnMut(u64) -> Result<Vec<u8>> + Send {
        let rows = shape[0];
        let row_size = product(&shape[1..]).saturating_mul(item_size as u64).max(1);
        let mut array = Self { source, spool: None, shape, item_size };
        buffered_rows(rows, row_size, WINDOW_BYTES / row_size, move |start, rows| {
            array.gather(start, rows as usize, row_size as usize)
        })
    }

    fn gather(&mut self, start: u64, rows: usize, row_size: usize) -> Result<Vec<u8>> {
        let spool = match &mut self.spool {
            Some(spool) => spool,
            absent => {
                let spool = absent.insert(tempfile::tempfile()?);
                io::copy(&mut self.source, spool).map_err(damaged)?;
                spool
            }
        };
        let size = self.item_size;
        let mut window = vec![0; rows * row_size];
        // In the file, one cell's items of all rows lie together.
        let mut cell_items = vec![0; rows * size];
        for stored_index in 0..(row_size / size) as u64 {
            spool.seek(SeekFrom::Start((stored_index * self.shape[0] + start) * size as u64))?;
            spool.read_exact(&mut cell_items).map_err(damaged)?;
            let offset = c_index(stored_index, &self.shape[1..]) as usize * size;
            for (row, item) in window.chunks_exact_mut(row_size).zip(cell_items.chunks_exact(size)) {
                row[offset..][..size].copy_from_slice(item);
            }
        }
        Ok(window)
    }
}

/// Turns an index whose first axis varies fastest into one whose last axis does.
fn c_index(mut fortran_index: u64, axes: &[u64]) -> u64 {
    let mut index = 0;
    for length in axes {
        index = index * length + fortran_index % length;
        fortran_index /= length;
    }
    index
}
