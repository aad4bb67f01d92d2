//! The small files that describe jobs, and that jobs hand to each other.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use caloscope_core::{Context, Result, invalid};
use caloscope_io::Target;
use serde::{Serialize, de::DeserializeOwned};

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).at(path.display())?;
    serde_json::from_slice(&bytes).map_err(|error| invalid!("{} cannot be read: {error}", path.display()))
}

/// The file is replaced in one step. One that has this content already is left alone.
pub fn write_json(path: &Path, content: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec_pretty(content).map_err(io::Error::from)?;
    if fs::read(path).is_ok_and(|present| present == bytes) {
        return Ok(());
    }
    let mut file = Target { path: path.to_owned(), force: true }.file(&[])?;
    file.write_all(&bytes).at(path.display())?;
    file.finish()
}
