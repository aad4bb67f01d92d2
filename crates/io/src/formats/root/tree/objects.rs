//! Pointers and arrays within one of ROOT's records: <https://root.cern/doc/master/dobject.html>.
//!
//! An object, and the name of a class, is written once. Later pointers give the place where that was.

use hep_root::{
    Result,
    cursor::{BYTE_COUNT_MASK, CLASS_MASK, Cursor, MAP_OFFSET, NEW_CLASS_TAG},
};

/// The unpacked bytes of a record.
#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub bytes: &'a [u8],
    /// Places count from the start of the record's key, which has this many bytes.
    pub key_size: u64,
}

/// What a pointer leads to.
pub struct Object<'a> {
    pub class: String,
    /// The same for all pointers to this object.
    pub place: u64,
    /// Whether it was written earlier, for another pointer.
    pub is_repeated: bool,
    /// At its first member. It cannot read past the object's end.
    pub members: Cursor<'a>,
}

impl<'a> Objects<'a> {
    pub fn start(self) -> Cursor<'a> {
        Cursor::new(self.bytes, self.key_size)
    }

    /// Moves the cursor past a pointer, and past the object if that is written here. `None` is a null pointer.
    pub fn pointer(self, cursor: &mut Cursor<'a>) -> Result<Option<Object<'a>>> {
        if cursor.peek_u32()? & BYTE_COUNT_MASK != 0 {
            return self.object(cursor).map(Some);
        }
        match cursor.u32()? {
            0 => Ok(None),
            place => Ok(Some(Object { is_repeated: true, ..self.object(&mut self.cursor_at(place)?)? })),
        }
    }

    /// The pointers of a TObjArray.
    pub fn array(self, cursor: &mut Cursor<'a>) -> Result<Vec<Option<Object<'a>>>> {
        let length = collection_length(cursor)?;
        let _lower_bound = cursor.u32()?;
        (0..length).map(|_| self.pointer(cursor)).collect()
    }

    /// The objects of a TList.
    pub fn list(self, cursor: &mut Cursor<'a>) -> Result<Vec<Object<'a>>> {
        let mut objects = Vec::new();
        for _ in 0..collection_length(cursor)? {
            objects.extend(self.pointer(cursor)?);
            let _drawing_option = cursor.string()?;
        }
        Ok(objects)
    }

    fn object(self, cursor: &mut Cursor<'a>) -> Result<Object<'a>> {
        let place = cursor.displacement() + MAP_OFFSET;
        let size = (cursor.u32()? & !BYTE_COUNT_MASK) as usize;
        let start = cursor.pos();
        cursor.skip(size)?;
        let mut members = Cursor::new(&self.bytes[..cursor.pos()], self.key_size);
        members.seek(start)?;
        let class = match members.u32()? {
            NEW_CLASS_TAG => members.cstring()?,
            tag => {
                let mut first_use = self.cursor_at(tag & !CLASS_MASK)?;
                if first_use.u32()? != NEW_CLASS_TAG {
                    return Err(members.error("an object has no class"));
                }
                first_use.cstring()?
            }
        };
        Ok(Object { class, place, is_repeated: false, members })
    }

    fn cursor_at(self, place: u32) -> Result<Cursor<'a>> {
        let mut cursor = self.start();
        let position = u64::from(place).checked_sub(MAP_OFFSET + self.key_size);
        cursor.seek(position.ok_or_else(|| cursor.error("a pointer leads out of its record"))? as usize)?;
        Ok(cursor)
    }
}

fn collection_length(cursor: &mut Cursor) -> Result<u32> {
    cursor.version()?;
    cursor.tobject()?;
    let _name = cursor.string()?;
    cursor.u32()
}
