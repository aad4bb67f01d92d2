//! An array in Fortran order has each row spread all over it. This gathers a window of rows at a time.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use caloscope_core::Result;

use crate::formats::{
    array::{product, windowed},
    damaged,
};

const WINDOW_BYTES: u64 = 1 << 24;

pub struct Fortran {
    /// An archive cannot seek, so the bytes go to a temporary file when they are first needed.
    source: Box<dyn Read + Send>,
    spool: Option<File>,
    shape: Vec<u64>,
    item_size: usize,
}

impl Fortran {
    /// Gives up to as many rows as it is asked for, in C order.
    pub fn rows(
        source: Box<dyn Read + Send>,
        shape: Vec<u64>,
        item_size: usize,
    ) -> impl FnMut(u64) -> Result<Vec<u8>> + Send {
        let (rows, row_size) = (shape[0], product(&shape[1..]).saturating_mul(item_size as u64).max(1));
        let mut array = Self { source, spool: None, shape, item_size };
        windowed(rows, row_size, WINDOW_BYTES / row_size, move |start, rows| {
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
        let (mut window, mut stretch) = (vec![0; rows * row_size], vec![0; rows * size]);
        for stored in 0..(row_size / size) as u64 {
            spool.seek(SeekFrom::Start((stored * self.shape[0] + start) * size as u64))?;
            spool.read_exact(&mut stretch).map_err(damaged)?;
            let (place, _) = self.shape[1..]
                .iter()
                .fold((0, stored), |(place, rest), length| (place * length + rest % length, rest / length));
            for (row, item) in window.chunks_exact_mut(row_size).zip(stretch.chunks_exact(size)) {
                row[place as usize * size..][..size].copy_from_slice(item);
            }
        }
        Ok(window)
    }
}
