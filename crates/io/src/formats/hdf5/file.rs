//! Opens a file, and the others that it refers to, if they are whole.

use std::{
    cmp::Ordering,
    env,
    fs::File,
    io::{ErrorKind, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Error, Result, invalid};
use rust_hdf5::{
    H5File, Hdf5Error,
    format::{
        FormatError,
        superblock::{SuperblockV0V1, SuperblockV2V3, detect_superblock_version},
    },
};

use crate::refusals::{damaged, unsupported};

const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";
/// The superblock is at the start of the file, or at this offset times a power of two.
const MIN_USER_BLOCK: u64 = 512;
const MAX_SUPERBLOCK_SIZE: u64 = 512;
/// The superblock's flags while a program writes to the file, alone or with readers beside it.
const OPEN_FOR_WRITING: [u32; 2] = [0b001, 0b101];

/// What a file's first record says about its state.
struct Superblock {
    /// Where the superblock was when the file was written.
    base: u64,
    end: u64,
    flags: u32,
}

pub fn open_file(path: &Path) -> Result<H5File> {
    check_closed(path)?;
    // Many network file systems have no locks.
    H5File::options().no_locking().open(path).map_err(to_error)
}

/// Opens the file that a link or a virtual dataset in `referrer` names, and gives its path too. It is looked for where
/// the HDF5 library looks, which includes the folders in the environment variable `prefix_variable`.
pub fn open_referred_file(referrer: &Path, name: &str, prefix_variable: &str) -> Result<(PathBuf, H5File)> {
    let stored = Path::new(name);
    let relative = if stored.is_absolute() { Path::new(stored.file_name().unwrap_or_default()) } else { stored };
    let mut folders: Vec<PathBuf> = env::var_os(prefix_variable).iter().flat_map(env::split_paths).collect();
    folders.extend([referrer.with_file_name(""), PathBuf::new(), referrer.canonicalize()?.with_file_name("")]);
    let as_stored = stored.is_absolute().then(|| stored.to_owned());
    let mut candidates = as_stored.into_iter().chain(folders.iter().map(|folder| folder.join(relative)));
    let path = candidates.find(|path| path.is_file()).ok_or_else(|| missing_file(name))?;
    let file = open_file(&path).at(path.display())?;
    Ok((path, file))
}

fn check_closed(path: &Path) -> Result<()> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let (start, superblock) = find_superblock(&mut file, size)?;
    let Superblock { base, end, flags } = decode_superblock(&superblock).map_err(|error| to_error(error.into()))?;
    // A user block that was put in front later has moved the end by as much as the superblock.
    match end.saturating_add(start).saturating_sub(base).cmp(&size) {
        Ordering::Greater => Err(damaged("it is shorter than it declares")),
        // Other flags than these stay set in files that old versions have closed.
        Ordering::Equal if !OPEN_FOR_WRITING.contains(&flags) => Ok(()),
        Ordering::Equal | Ordering::Less => Err(invalid!(
            "it was never closed, so events may be missing. Wait for its program to end, or make it again"
        )),
    }
}

/// Gives the superblock's offset and its bytes.
fn find_superblock(file: &mut File, size: u64) -> Result<(u64, Vec<u8>)> {
    let mut start = 0;
    while start < size {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.take(MAX_SUPERBLOCK_SIZE).read_to_end(&mut bytes)?;
        if bytes.starts_with(SIGNATURE) {
            return Ok((start, bytes));
        }
        start = MIN_USER_BLOCK.max(2 * start);
    }
    Err(damaged("it lacks HDF5's signature"))
}

fn decode_superblock(bytes: &[u8]) -> Result<Superblock, FormatError> {
    Ok(if detect_superblock_version(bytes)? < 2 {
        let old = SuperblockV0V1::decode(bytes)?;
        Superblock { base: old.base_address, end: old.end_of_file_address, flags: old.file_consistency_flags }
    } else {
        let new = SuperblockV2V3::decode(bytes)?;
        Superblock { base: new.base_address, end: new.end_of_file_address, flags: new.file_consistency_flags.into() }
    })
}

fn missing_file(name: &str) -> Error {
    invalid!("its values are in the file {name:?}, which is missing. Put that file beside this one")
}

/// Tells a damaged file from one that is valid but cannot be read here.
pub fn to_error(error: Hdf5Error) -> Error {
    match error {
        Hdf5Error::Unsupported(feature) | Hdf5Error::Format(FormatError::UnsupportedFeature(feature)) => unsupported(
            format_args!("this feature of HDF5: {feature}"),
            "Save the numbers as plain floats or integers, with gzip or without compression",
        ),
        Hdf5Error::DanglingLink { target, .. } => {
            invalid!("it is a link to {target:?}, which does not exist. Restore that, or correct the link")
        }
        Hdf5Error::ExternalFileNotFound { file, .. } => missing_file(&file),
        Hdf5Error::Io(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            error.into()
        }
        other => damaged(other),
    }
}
