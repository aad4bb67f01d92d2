//! The key that stands before each record: <https://root.cern/doc/master/dobject.html>.

use super::buffer::Buffer;

/// Where the file's only directory is.
pub const DIRECTORY_OFFSET: i64 = 100;
/// The first of January 2025, so that the same events give the same bytes.
pub const DATE: i32 = (2025 - 1995) << 26 | 1 << 22 | 1 << 17;
/// Version 4, plus a thousand for offsets of 64 bits.
const VERSION: i16 = 1004;
/// The bytes of a key before its names.
const FIXED_SIZE: usize = 34;
const CYCLE: i16 = 1;

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub title: &'a str,
    /// What a basket adds to a plain key.
    pub extension: &'a [u8],
}

impl<'a> Key<'a> {
    pub const fn new(class: &'a str, name: &'a str) -> Self {
        Self { class, name, title: "", extension: &[] }
    }

    pub fn size(self) -> usize {
        self.to_bytes(0, 0, 0).len()
    }

    /// The key of a record at `offset`, whose object has these sizes in the file and once unpacked.
    pub fn to_bytes(self, offset: i64, stored_size: usize, unpacked_size: usize) -> Vec<u8> {
        let mut names = Buffer::default();
        names.text(self.class).text(self.name).text(self.title).raw(self.extension);
        let key_size = FIXED_SIZE + names.bytes.len();
        let parent = if offset == DIRECTORY_OFFSET { 0 } else { DIRECTORY_OFFSET };
        let mut key = Buffer::default();
        key.ints(&[(key_size + stored_size) as i32]).shorts(&[VERSION]).ints(&[unpacked_size as i32, DATE]);
        key.shorts(&[key_size as i16, CYCLE]).longs(&[offset, parent]).raw(&names.bytes);
        key.bytes
    }
}
