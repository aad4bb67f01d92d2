//! The record of a finished job, with the checksums that say whether its outputs can still be used.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result, StableHash};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::json::{read_json, write_json};

/// It is written last, so a job that has it has finished.
pub const RECEIPT: &str = "done.json";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// The job has no outputs, and would fail the same way again, as a training does that diverges. The plan goes on.
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub outcome: Outcome,
    /// The time since the job was last started.
    pub seconds: f64,
    pub threads: usize,
    /// What [`checksum_of_inputs`] gave when the job ran.
    pub inputs: u64,
    /// The checksum of each file, by its path within the job's folder.
    pub outputs: BTreeMap<PathBuf, u64>,
}

/// What a job's folder holds.
pub enum StoredOutputs {
    Nothing,
    /// The words name the file.
    Damaged(String),
    Intact(Receipt),
}

impl StoredOutputs {
    /// Reads every output through, to compare it with its checksum.
    pub fn verify(folder: &Path) -> Self {
        if !folder.join(RECEIPT).exists() {
            return Self::Nothing;
        }
        let Ok(receipt) = Receipt::read(folder) else {
            return Self::Damaged(format!("{} is damaged", folder.join(RECEIPT).display()));
        };
        for (name, &expected) in &receipt.outputs {
            let path = folder.join(name);
            match checksum_of_file(&path) {
                Ok(found) if found == expected => {}
                Ok(_) => return Self::Damaged(format!("{} is damaged", path.display())),
                Err(error) => return Self::Damaged(format!("{} cannot be read: {error}", path.display())),
            }
        }
        Self::Intact(receipt)
    }
}

impl Receipt {
    pub fn read(folder: &Path) -> Result<Self> {
        read_json(&folder.join(RECEIPT))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        write_json(&folder.join(RECEIPT), self)
    }
}

/// One checksum over all that these jobs wrote. An input that is made again may come out differently, as a training on
/// a GPU does, and then what followed from it is out of date although its name is the same.
pub fn checksum_of_inputs<'a>(receipts: impl IntoIterator<Item = &'a Receipt>) -> u64 {
    let add_job = |hash: StableHash, receipt: &Receipt| {
        let hash = hash.integer("files", receipt.outputs.len() as u64);
        receipt.outputs.values().fold(hash, |hash, &checksum| hash.integer("file", checksum))
    };
    receipts.into_iter().fold(StableHash::new("inputs", 1), add_job).finish()
}

/// The checksums of these files in a job's folder, and of all files in those that are folders.
pub fn checksums_of_outputs(folder: &Path, outputs: &[&str]) -> Result<BTreeMap<PathBuf, u64>> {
    let mut checksums = BTreeMap::new();
    let mut names: Vec<PathBuf> = outputs.iter().map(PathBuf::from).collect();
    while let Some(name) = names.pop() {
        let path = folder.join(&name);
        if path.is_dir() {
            for entry in fs::read_dir(&path).at(path.display())? {
                names.push(name.join(entry.at(path.display())?.file_name()));
            }
        } else {
            checksums.insert(name, checksum_of_file(&path).at(path.display())?);
        }
    }
    Ok(checksums)
}

fn checksum_of_file(path: &Path) -> io::Result<u64> {
    let mut reader = BufReader::with_capacity(1 << 20, File::open(path)?);
    let mut hash = Xxh3::new();
    loop {
        let bytes = reader.fill_buf()?;
        let length = bytes.len();
        if length == 0 {
            return Ok(hash.digest());
        }
        hash.update(bytes);
        reader.consume(length);
    }
}
