//! Writes the container: records one after the other, and at last the header and the directory that lead to them.
//!
//! Offsets always have 64 bits, so the layout is the same for a file of any size.

use std::io::{Seek, Write};

use caloscope_core::Result;
use xxhash_rust::xxh3::Xxh3;

use super::{
    buffer::Buffer,
    key::{DATE, DIRECTORY_OFFSET, Key},
};
use crate::{
    Output,
    formats::root::zip::{COMPRESSION_SETTING, zip},
};

/// ROOT's description of the classes that we write, so that versions whose classes differ can read them. It is a whole
/// record, which `scripts/remake-streamers` makes for [`STREAMERS_OFFSET`].
const STREAMERS: &[u8] = include_bytes!("streamers.bin");
const STREAMERS_OFFSET: i64 = 300;

/// ROOT 6.40, plus a million for offsets of 64 bits.
const FILE_VERSION: i32 = 1_064_000;
/// These two have a thousand added for offsets of 64 bits.
const DIRECTORY_VERSION: i16 = 1005;
const FREE_SEGMENT_VERSION: i16 = 1001;
const UUID_VERSION: i16 = 1;

/// The key of the directory, of its list of keys, and of the list of free space.
const FILE_KEY: Key = Key::new("TFile", "caloscope");

pub struct FileWriter {
    output: Output,
    end: i64,
    /// The keys that the directory lists.
    listed_keys: Vec<Vec<u8>>,
    /// Of all records so far.
    hasher: Xxh3,
}

/// Where a record is, with its key.
#[derive(Clone, Copy)]
pub struct Extent {
    pub offset: i64,
    pub size: i32,
}

impl FileWriter {
    pub fn new(mut output: Output) -> Result<Self> {
        output.write_all(&[&[0; STREAMERS_OFFSET as usize], STREAMERS].concat())?;
        let end = STREAMERS_OFFSET + STREAMERS.len() as i64;
        Ok(Self { output, end, listed_keys: Vec::new(), hasher: Xxh3::new() })
    }

    /// Adds a record that no directory lists. `stored` is its object after compression.
    pub fn append(&mut self, key: Key, stored: &[u8], unpacked_size: usize) -> Result<Extent> {
        let record = [&key.to_bytes(self.end, stored.len(), unpacked_size), stored].concat();
        self.output.write_all(&record)?;
        self.hasher.update(&record);
        let extent = Extent { offset: self.end, size: record.len() as i32 };
        self.end += record.len() as i64;
        Ok(extent)
    }

    /// Adds an object that can be found by its name.
    pub fn append_listed(&mut self, key: Key, object: &[u8]) -> Result<()> {
        let stored = zip(object)?;
        self.listed_keys.push(key.to_bytes(self.end, stored.len(), object.len()));
        self.append(key, &stored, object.len()).map(drop)
    }

    pub fn finish(mut self) -> Result<()> {
        let mut keys = Buffer::default();
        keys.ints(&[self.listed_keys.len() as i32]).raw(&self.listed_keys.concat());
        let key_list = self.append(FILE_KEY, &keys.bytes, keys.bytes.len())?;
        let free_list = self.append_free_list()?;
        let uuid = self.uuid();

        let mut directory = Buffer::default();
        directory.text(FILE_KEY.name).text(FILE_KEY.title);
        let name_size = (FILE_KEY.size() + directory.bytes.len()) as i32;
        directory.shorts(&[DIRECTORY_VERSION]).ints(&[DATE, DATE, key_list.size, name_size]);
        directory.longs(&[DIRECTORY_OFFSET, 0, key_list.offset]).shorts(&[UUID_VERSION]).raw(&uuid);
        let directory_size = (STREAMERS_OFFSET - DIRECTORY_OFFSET) as usize - FILE_KEY.size();
        directory.bytes.resize(directory_size, 0);

        // The header's members are listed at <https://root.cern/doc/master/header.html>.
        let mut head = Buffer::default();
        head.raw(b"root").ints(&[FILE_VERSION, DIRECTORY_OFFSET as i32]).longs(&[self.end, free_list.offset]);
        head.ints(&[free_list.size, 1, name_size]).raw(&[8]).ints(&[COMPRESSION_SETTING]);
        head.longs(&[STREAMERS_OFFSET]).ints(&[STREAMERS.len() as i32]).shorts(&[UUID_VERSION]).raw(&uuid);
        head.bytes.resize(DIRECTORY_OFFSET as usize, 0);
        head.raw(&FILE_KEY.to_bytes(DIRECTORY_OFFSET, directory_size, directory_size)).raw(&directory.bytes);
        self.output.rewind()?;
        self.output.write_all(&head.bytes)?;
        self.output.finish()
    }

    /// The list has one segment, which begins where its own record ends.
    fn append_free_list(&mut self) -> Result<Extent> {
        const SIZE: usize = 2 + 2 * 8;
        const FREE_BYTES: i64 = 2_000_000_000;
        let end = self.end + (FILE_KEY.size() + SIZE) as i64;
        self.append(
            FILE_KEY,
            &Buffer::default().shorts(&[FREE_SEGMENT_VERSION]).longs(&[end, end + FREE_BYTES]).bytes,
            SIZE,
        )
    }

    /// uproot's cache takes two files with one UUID for the same. A hash of the content tells files apart as a random
    /// UUID would, and the same events still give the same bytes. RFC 9562 has its version 8 for such.
    fn uuid(&self) -> [u8; 16] {
        let mut uuid = self.hasher.digest128().to_be_bytes();
        uuid[6] = uuid[6] & 0x0f | 0x80;
        uuid[8] = uuid[8] & 0x3f | 0x80;
        uuid
    }
}
