//! The record of a tree from Geant4's analysis manager, which writes the classes of ROOT 3: TTree 5, TBranch 8 and
//! TBranchElement 1. Every such file describes their members, in its `StreamerInfo`.

use std::{collections::HashMap, sync::Arc};

use hep_root::{
    Branch, Result, Tree,
    cursor::{BYTE_COUNT_MASK, CLASS_MASK, Cursor, MAP_OFFSET, NEW_CLASS_TAG},
    file::parse_key,
    tree::{Basket, Leaf},
};

pub const VERSION: u16 = 5;

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// A class's name is written once, and later objects refer to its place.
    classes: HashMap<u64, String>,
    /// The same holds for a leaf that counts another's values.
    leaves: HashMap<u64, String>,
    /// The place of the object that is being read.
    place: u64,
}

pub fn parse_tree(object: &[u8], origin: u64) -> Result<Tree> {
    let mut parser =
        Parser { cursor: Cursor::new(object, origin), classes: HashMap::new(), leaves: HashMap::new(), place: 0 };
    let cursor = &mut parser.cursor;
    cursor.version()?;
    let (name, title) = cursor.tnamed()?;
    for attributes in ["TAttLine", "TAttFill", "TAttMarker"] {
        cursor.skip_versioned(attributes)?;
    }
    let entries = cursor.f64()? as i64;
    // Three counts of bytes, and seven settings.
    cursor.skip(3 * 8 + 7 * 4)?;
    let branches = parser.array(Parser::branch)?;
    Ok(Tree { name, title, version: VERSION, entries, branches, aliases: None })
}

impl Parser<'_> {
    /// A TObjArray, without its empty places. `object` gets the name of each one's class.
    fn array<T>(&mut self, object: fn(&mut Self, String) -> Result<T>) -> Result<Vec<T>> {
        self.cursor.version()?;
        self.cursor.tobject()?;
        self.cursor.string()?;
        let (length, _lower_bound) = (self.cursor.u32()?, self.cursor.u32()?);
        let mut objects = Vec::new();
        for _ in 0..length {
            self.place = self.cursor.displacement() + MAP_OFFSET;
            let size = self.cursor.u32()?;
            if size & BYTE_COUNT_MASK != 0 {
                let end = self.cursor.pos() + (size & !BYTE_COUNT_MASK) as usize;
                let class = self.class()?;
                objects.push(object(self, class)?);
                self.cursor.seek(end)?;
            }
        }
        Ok(objects)
    }

    fn class(&mut self) -> Result<String> {
        let place = self.cursor.displacement() + MAP_OFFSET;
        let place = match self.cursor.u32()? {
            NEW_CLASS_TAG => {
                self.classes.insert(place, self.cursor.cstring()?);
                place
            }
            tag => (tag & !CLASS_MASK).into(),
        };
        self.classes.get(&place).cloned().ok_or_else(|| self.cursor.error("an object has no class"))
    }

    fn branch(&mut self, kind: String) -> Result<Branch> {
        let is_element = kind == "TBranchElement";
        if is_element {
            self.cursor.version()?;
        }
        let version = self.cursor.version()?.version;
        let (name, title) = self.cursor.tnamed()?;
        self.cursor.skip_versioned("TAttFill")?;
        let mut settings = [0; 8];
        settings.iter_mut().try_for_each(|setting| self.cursor.i32().map(|value| *setting = value))?;
        let [compress, basket_size, entry_offset_len, write_basket, entry_number, _offset, slots, split_level] =
            settings;
        let (entries, tot_bytes, zip_bytes) =
            (self.cursor.f64()? as i64, self.cursor.f64()? as i64, self.cursor.f64()? as i64);
        self.array(|parser, _| Err::<(), _>(parser.cursor.error("Geant4 writes no branch within a branch")))?;
        let (leaves, kept) = (self.array(Self::leaf)?, self.array(Self::basket)?);
        let basket_bytes = self.numbers(slots)?.into_iter().map(|size| size as i32).collect();
        let (basket_entry, basket_seek) = (self.numbers(slots)?, self.numbers(slots)?);
        let _file_name = self.cursor.string()?;
        let class_name = if is_element { self.cursor.string()? } else { String::new() };
        let last =
            |basket: Basket| Arc::new(Basket { first_entry: entries.saturating_sub(basket.nev_buf.into()), ..basket });
        Ok(Branch {
            name,
            title,
            kind,
            version,
            class_name,
            compress,
            basket_size,
            entry_offset_len,
            write_basket,
            entry_number: entry_number.into(),
            split_level,
            entries,
            first_entry: 0,
            tot_bytes,
            zip_bytes,
            basket_bytes,
            basket_entry,
            basket_seek,
            embedded_baskets: kept.into_iter().map(last).collect(),
            kept_unread: None,
            branches: Vec::new(),
            leaves,
            element_type: 0,
            streamer_type: -1,
        })
    }

    /// A byte before them says whether they are absent, or have four bytes or eight.
    fn numbers(&mut self, count: i32) -> Result<Vec<i64>> {
        match self.cursor.u8()? {
            0 => Ok(Vec::new()),
            1 => (0..count).map(|_| self.cursor.i32().map(i64::from)).collect(),
            _ => (0..count).map(|_| self.cursor.i64()).collect(),
        }
    }

    fn leaf(&mut self, class: String) -> Result<Leaf> {
        let cursor = &mut self.cursor;
        let (_own, _base, (name, _title)) = (cursor.version()?, cursor.version()?, cursor.tnamed()?);
        let (len, _size, _offset, _is_range) = (cursor.i32()?, cursor.i32()?, cursor.i32()?, cursor.u8()?);
        let (unsigned, counter) = (cursor.u8()? != 0, cursor.u32()?);
        let count = (counter != 0).then(|| self.leaves.get(&counter.into()).cloned().unwrap_or_default());
        self.leaves.insert(self.place, name.clone());
        Ok(Leaf { name, class, len, unsigned, element_type: -1, count })
    }

    /// One that was not yet full at the end. In the file its entries' offsets follow them, but here they come first.
    fn basket(&mut self, _class: String) -> Result<Basket> {
        let cursor = &mut self.cursor;
        let key = parse_key(cursor)?;
        let (_version, _size, _entry_size) = (cursor.u16()?, cursor.i32()?, cursor.i32()?);
        let (nev_buf, last, flag) = (cursor.i32()?, cursor.i32()?, cursor.u8()?);
        let offsets = match flag {
            11 if nev_buf > 0 => cursor.bytes(4 + 4 * cursor.peek_u32()? as usize)?,
            11 | 12 => &[],
            _ => return Err(cursor.error("a basket has an unknown layout")),
        };
        let buffer = cursor.bytes(last as usize)?;
        let data = [buffer.get(key.key_len.into()..).unwrap_or_default(), offsets].concat();
        Ok(Basket { index: 0, key, nev_buf, last, first_entry: 0, data })
    }
}
