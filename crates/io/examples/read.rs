//! Reads files into checked events and does nothing with them, so that `scripts/peers/reading.py` can time that alone.

use std::path::PathBuf;

use caloscope_core::Result;
use caloscope_io::{EventReader, Layout};

fn main() -> Result<()> {
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let mut hits = 0;
        for batch in EventReader::open(&path, &Layout::default())? {
            hits += batch?.iter().map(|event| event.hits.len()).sum::<usize>();
        }
        println!("{}: {hits} hits", path.display());
    }
    Ok(())
}
