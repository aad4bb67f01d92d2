//! Some entries of one branch, unpacked: <https://root.cern/doc/master/classTBasket.html>.

use hep_root::{Error, Result, cursor::Cursor, file::Key};

use crate::formats::root::file::Record;

/// With this feature, a basket has its entries' sizes in place of their offsets, or neither if a leaf counts them.
const GENERATE_OFFSET_MAP: u8 = 1;

#[derive(Clone)]
pub struct Basket {
    pub entry_count: usize,
    /// The entries, one after the other.
    pub bytes: Vec<u8>,
    /// Where each entry starts in those. Empty if the basket does not say.
    pub starts: Vec<usize>,
}

/// What a basket adds to its key.
struct BasketHeader {
    features: u8,
    entry_count: usize,
    /// Where the entries end, counted from the start of the key.
    end: usize,
    /// Says which parts follow the header of a basket that is kept in its tree's record.
    flag: u8,
}

impl BasketHeader {
    fn parse(cursor: &mut Cursor) -> Result<Self> {
        let _version = cursor.u16()?;
        let _buffer_size = cursor.i32()?;
        // A negative size of an entry announces a byte of features.
        let features = if cursor.i32()? < 0 { cursor.u8()? } else { 0 };
        if features & !GENERATE_OFFSET_MAP != 0 {
            return Err(Error::Unsupported(format!("baskets with the features {features:#b}")));
        }
        Ok(Self { features, entry_count: cursor.u32()? as usize, end: cursor.u32()? as usize, flag: cursor.u8()? })
    }

    /// Reads the array of the entries' offsets, which count from the start of the key.
    fn parse_offsets(&self, cursor: &mut Cursor) -> Result<Vec<usize>> {
        let length = cursor.u32()? as usize;
        if length < self.entry_count {
            return Err(cursor.error("a basket has fewer offsets than entries"));
        }
        let (offsets, _) = cursor.bytes(4 * length)?.as_chunks();
        Ok(offsets[..self.entry_count].iter().map(|&offset| u32::from_be_bytes(offset) as usize).collect())
    }
}

impl Basket {
    /// One that is a record of its own. Its offsets follow its entries.
    pub fn parse_stored(record: Record) -> Result<Self> {
        let header = BasketHeader::parse(&mut Cursor::new(&record.key_extension, record.key.seek_key))?;
        let key_size = usize::from(record.key.key_len);
        let mut bytes = record.object;
        let mut cursor = Cursor::new(&bytes, record.key.seek_key);
        let entries_size = header.end.wrapping_sub(key_size);
        cursor.seek(entries_size)?;
        let mut starts = if cursor.at_end() { Vec::new() } else { header.parse_offsets(&mut cursor)? };
        if header.features & GENERATE_OFFSET_MAP != 0 {
            // Each number is the size of the entry before.
            (1..starts.len()).for_each(|entry| starts[entry] += starts[entry - 1]);
        } else {
            starts.iter_mut().for_each(|start| *start = start.wrapping_sub(key_size));
        }
        bytes.truncate(entries_size);
        Ok(Self { entry_count: header.entry_count, bytes, starts })
    }

    /// One that is kept in its tree's record. Its offsets come first, and then a copy of its key before its entries.
    pub fn parse_kept(key: &Key, cursor: &mut Cursor) -> Result<Self> {
        let header = BasketHeader::parse(cursor)?;
        if header.entry_count == 0 {
            return Ok(Self { entry_count: 0, bytes: Vec::new(), starts: Vec::new() });
        }
        let key_size = usize::from(key.key_len);
        let offsets = match header.flag {
            11 => header.parse_offsets(cursor)?,
            12 | 91 | 92 => Vec::new(),
            51 => {
                let offsets = header.parse_offsets(cursor)?;
                let _displacements = header.parse_offsets(cursor)?;
                offsets
            }
            flag => return Err(Error::Unsupported(format!("baskets of the kind {flag} within a tree's record"))),
        };
        let bytes = cursor.bytes(header.end)?.get(key_size..).unwrap_or_default().to_vec();
        let starts = offsets.into_iter().map(|offset| offset.wrapping_sub(key_size)).collect();
        Ok(Self { entry_count: header.entry_count, bytes, starts })
    }

    /// The bytes of one entry. `None` if its offsets are missing or make no sense.
    pub fn entry(&self, index: usize) -> Option<&[u8]> {
        let end = self.starts.get(index + 1).copied().unwrap_or(self.bytes.len());
        self.bytes.get(*self.starts.get(index)?..end)
    }
}
