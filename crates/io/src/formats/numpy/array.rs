//! Streams the values of one array, from a file of its own or from an archive.

use std::{
    fs::File,
    io::{self, BufReader, Cursor, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result, refuse};
use flate2::{CrcReader, read::DeflateDecoder};
use half::f16;
use npyz::{
    DType, Endianness, NpyHeader, Order, TypeChar,
    zip::{CompressionMethod, ZipArchive},
};

use crate::{column::Values, formats::damaged};

/// An array in Fortran order has each event spread all over it, so it must fit in memory.
const MAX_FORTRAN_BYTES: u64 = 1 << 30;

pub struct Array {
    pub name: String,
    header: NpyHeader,
    bytes: Box<dyn Read + Send>,
}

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
    pub fn array(&mut self, name: &str) -> Result<Array> {
        let entry = self.zip.by_name(&format!("{name}.npy")).map_err(damaged)?;
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(entry.data_start()))?;
        let stored = file.take(entry.compressed_size());
        let bytes: Box<dyn Read + Send> = match entry.compression() {
            CompressionMethod::Stored => Box::new(stored),
            CompressionMethod::Deflated => Box::new(DeflateDecoder::new(stored)),
            other => refuse!("it is compressed with {other}. Save it with numpy.savez or numpy.savez_compressed"),
        };
        Array::new(name, Checked { bytes: CrcReader::new(bytes), checksum: entry.crc32() })
    }

    /// The text in an array of one value, if there is such an array.
    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        if !self.names().iter().any(|known| known == name) {
            return Ok(None);
        }
        match self.array(name)?.read(1)? {
            Values::Texts(mut texts) => Ok(texts.pop()),
            _ => refuse!("array {name:?} is not text"),
        }
    }
}

/// Fails at its end unless the bytes had this checksum.
struct Checked {
    bytes: CrcReader<Box<dyn Read + Send>>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if !buffer.is_empty() && self.bytes.crc().sum() != self.checksum => {
                Err(io::Error::other("wrong checksum"))
            }
            count => Ok(count),
        }
    }
}

impl Array {
    pub fn new(name: &str, bytes: impl Read + Send + 'static) -> Result<Self> {
        let mut bytes = BufReader::new(bytes);
        let header = NpyHeader::from_reader(&mut bytes).map_err(damaged)?;
        Ok(Self { name: name.to_owned(), header, bytes: Box::new(bytes) })
    }

    pub fn shape(&self) -> &[u64] {
        self.header.shape()
    }

    /// Makes the last axis run fastest, if it does not yet.
    pub fn into_c_order(mut self) -> Result<Self> {
        if self.header.order() == Order::C {
            return Ok(self);
        }
        let (count, size) = (self.header.len(), self.element()?.size);
        if count.saturating_mul(size as u64) > MAX_FORTRAN_BYTES {
            refuse!("it is in Fortran order and larger than 1 GiB. Save numpy.ascontiguousarray of it");
        }
        let stored = self.take(count as usize * size)?;
        self.finish()?;
        let mut sorted = Vec::with_capacity(stored.len());
        for mut rest in 0..count {
            let mut at = 0;
            for (length, stride) in self.shape().iter().zip(self.header.strides()).rev() {
                at += rest % length * stride;
                rest /= length;
            }
            sorted.extend_from_slice(&stored[at as usize * size..][..size]);
        }
        Ok(Self { bytes: Box::new(Cursor::new(sorted)), ..self })
    }

    /// The next `count` values.
    pub fn read(&mut self, count: usize) -> Result<Values> {
        let element = self.element()?;
        let bytes = self.take(count.saturating_mul(element.size))?;
        element.decode(bytes).at(format_args!("array {:?}", self.name))
    }

    /// Checks that the array ends here.
    pub fn finish(&mut self) -> Result<()> {
        if self.bytes.read(&mut [0]).map_err(damaged)? > 0 {
            refuse!("more bytes follow the array. Save all images as one array, with one call of numpy.save");
        }
        Ok(())
    }

    fn take(&mut self, size: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.bytes.by_ref().take(size as u64).read_to_end(&mut bytes).map_err(damaged)? < size {
            return Err(damaged("an array ends early"));
        }
        Ok(bytes)
    }

    fn element(&self) -> Result<Element> {
        match self.header.dtype() {
            DType::Plain(plain) if !plain.uses_pickled_array() && plain.num_bytes() > Some(0) => {
                let size = plain.num_bytes().unwrap_or_default();
                Ok(Element { kind: plain.type_char(), size, endianness: plain.endianness() })
            }
            _ => refuse!("array {:?} holds objects or records. Save plain numbers or text, by astype", self.name),
        }
    }
}

struct Element {
    kind: TypeChar,
    size: usize,
    endianness: Endianness,
}

impl Element {
    fn decode(&self, mut bytes: Vec<u8>) -> Result<Values> {
        fn each<const N: usize, T>(bytes: &[u8], decode: impl Fn([u8; N]) -> T) -> Vec<T> {
            bytes.as_chunks().0.iter().map(|&value| decode(value)).collect()
        }
        if self.endianness == Endianness::Big {
            let word = if self.kind == TypeChar::UnicodeStr { 4 } else { self.size };
            bytes.chunks_mut(word).for_each(<[u8]>::reverse);
        }
        let texts = |decode: fn(&[u8]) -> String| {
            Values::Texts(bytes.chunks(self.size).map(|text| decode(text).trim_end_matches('\0').into()).collect())
        };
        Ok(match (self.kind, self.size) {
            (TypeChar::Float, 2) => Values::Floats(each(&bytes, |value| f16::from_le_bytes(value).into())),
            (TypeChar::Float, 4) => Values::Floats(each(&bytes, |value| f32::from_le_bytes(value).into())),
            (TypeChar::Float, 8) => Values::Floats(each(&bytes, f64::from_le_bytes)),
            (TypeChar::Int, 1) => Values::Integers(each(&bytes, |value| i8::from_le_bytes(value).into())),
            (TypeChar::Int, 2) => Values::Integers(each(&bytes, |value| i16::from_le_bytes(value).into())),
            (TypeChar::Int, 4) => Values::Integers(each(&bytes, |value| i32::from_le_bytes(value).into())),
            (TypeChar::Uint | TypeChar::Bool, 1) => Values::Integers(each(&bytes, |[value]| value.into())),
            (TypeChar::Uint, 2) => Values::Integers(each(&bytes, |value| u16::from_le_bytes(value).into())),
            (TypeChar::Uint, 4) => Values::Integers(each(&bytes, |value| u32::from_le_bytes(value).into())),
            (TypeChar::Uint, 8) if bytes.chunks(8).any(|value| value[7] > 127) => {
                refuse!("it holds a number above {}", i64::MAX)
            }
            (TypeChar::Int | TypeChar::Uint, 8) => Values::Integers(each(&bytes, i64::from_le_bytes)),
            (TypeChar::ByteStr, _) => texts(|text| String::from_utf8_lossy(text).into()),
            (TypeChar::UnicodeStr, _) => {
                texts(|text| each(text, u32::from_le_bytes).into_iter().filter_map(char::from_u32).collect())
            }
            _ => refuse!("caloscope does not read its type. Save it as floats, integers or text"),
        })
    }
}
