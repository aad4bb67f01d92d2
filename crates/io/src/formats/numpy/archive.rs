//! The arrays in a zip file.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result, refuse};
use flate2::{CrcReader, read::DeflateDecoder};
use npyz::zip::{CompressionMethod, ZipArchive};

use super::array::NpyArray;
use crate::{column::Values, refusals::damaged};

/// The array in which our archives name the axes of their images.
pub const AXES_KEY: &str = "caloscope.axes";

pub struct Archive {
    path: PathBuf,
    zip: ZipArchive<File>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), zip: ZipArchive::new(File::open(path)?).map_err(damaged)? })
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.zip.file_names().filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())).collect();
        names.sort();
        names
    }

    /// Each array gets a handle of its own, because the archive lends out only one reader at a time.
    pub fn array(&mut self, name: &str) -> Result<NpyArray> {
        let entry = self.zip.by_name(&format!("{name}.npy")).map_err(damaged)?;
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(entry.data_start()))?;
        let stored = file.take(entry.compressed_size());
        let bytes: Box<dyn Read + Send> = match entry.compression() {
            CompressionMethod::Stored => Box::new(stored),
            CompressionMethod::Deflated => Box::new(DeflateDecoder::new(stored)),
            other => refuse!("it is compressed with {other}. Save it with numpy.savez or numpy.savez_compressed"),
        };
        let bytes = ChecksumReader { bytes: CrcReader::new(bytes), checksum: entry.crc32() };
        NpyArray::new(Box::new(bytes), entry.size()).at(format_args!("array {name:?}"))
    }

    /// The text in an array of one value, if there is such an array.
    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        if !self.names().iter().any(|known| known == name) {
            return Ok(None);
        }
        let array = self.array(name)?;
        let first_rows = match array.columns(name).into_iter().next() {
            Some(column) => array.stream(column)?()?,
            None => None,
        };
        match first_rows.map(|rows| rows.values) {
            Some(Values::Texts(mut texts)) => Ok(texts.pop()),
            _ => refuse!("array {name:?} is not text"),
        }
    }
}

/// Fails at its end unless the bytes had this checksum.
struct ChecksumReader {
    bytes: CrcReader<Box<dyn Read + Send>>,
    checksum: u32,
}

impl Read for ChecksumReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if !buffer.is_empty() && self.bytes.crc().sum() != self.checksum => {
                Err(io::Error::other("wrong checksum"))
            }
            count => Ok(count),
        }
    }
}
