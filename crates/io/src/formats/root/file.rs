//! The container: a header, and directories of keys that each lead to an object.

use std::{collections::HashSet, path::Path};

use caloscope_core::{Error, Result, refuse};
use hep_root::{
    ByteSource, LocalFile,
    cursor::Cursor,
    file::{
        FileHeader, Key, is_rntuple, is_tree, latest_cycles, parse_directory, parse_header, parse_key, parse_key_list,
    },
};

use super::zip::{REWRITE, unzip};
use crate::{
    limits::piece,
    refusals::{damaged, unsupported},
};

/// Enough for a file's header, a directory's record, or a key with names of any usual length.
const HEAD_SIZE: u64 = 2048;
const TEXT_CLASS: &str = "TObjString";

pub struct RootFile {
    source: LocalFile,
    header: FileHeader,
    /// The newest cycle of each object, and all cycles of texts, with their paths.
    keys: Vec<(String, Key)>,
}

/// An object with the key that stands before it.
pub struct Record {
    pub key: Key,
    /// What the key has beyond a plain one's members, as a basket's has.
    pub key_extension: Vec<u8>,
    /// Unpacked.
    pub object: Vec<u8>,
}

impl RootFile {
    pub fn open(path: &Path) -> Result<Self> {
        let source = LocalFile::open(path).map_err(to_error)?;
        let header = parse_header(&read_head(&source, 0)?).map_err(to_error)?;
        let mut file = Self { source, header, keys: Vec::new() };
        file.check_closed()?;
        file.keys = file.list_keys()?;
        Ok(file)
    }

    /// A tree that was saved on the way looks whole, and would give only its first events.
    fn check_closed(&self) -> Result<()> {
        let end = self.header.end;
        if end > self.source.len() {
            return Err(damaged(format_args!("it has {} of its {end} bytes", self.source.len())));
        }
        // A program that wrote on has left a key at the end, which names that very place. A closed file may have stale
        // bytes there, even an older copy of one of its own closing records, whose class is TFile.
        let key_at_end = parse_key(&mut Cursor::new(&read_head(&self.source, end)?, end));
        let was_written_on = key_at_end
            .is_ok_and(|key| key.seek_key == end && key.nbytes.cast_signed() > 0 && key.class_name != "TFile");
        // Only closing writes the list of free space.
        if self.header.seek_free == 0 || was_written_on {
            refuse!(
                "it was never closed, so events may be missing. If its program has ended, \
                 keep what can be saved with ROOT's `hadd recovered.root FILE`"
            );
        }
        Ok(())
    }

    fn list_keys(&self) -> Result<Vec<(String, Key)>> {
        let mut found = Vec::new();
        let mut directories = vec![(String::new(), self.header.begin + u64::from(self.header.nbytes_name))];
        let mut visited = HashSet::new();
        while let Some((prefix, offset)) = directories.pop() {
            let directory = parse_directory(&read_head(&self.source, offset)?, offset).map_err(to_error)?;
            let is_empty_subdirectory = directory.seek_keys == 0 && !prefix.is_empty();
            if is_empty_subdirectory {
                continue;
            }
            if !visited.insert(directory.seek_keys) {
                return Err(damaged("a directory is in itself"));
            }
            let list = self.read(directory.seek_keys, directory.nbytes_keys.into())?;
            let keys = parse_key_list(&list, directory.seek_keys).map_err(to_error)?;
            let mut trees = keys.iter().filter(|key| is_tree(&key.class_name) || is_rntuple(&key.class_name));
            trees.try_for_each(|key| self.check_listed(key))?;
            let (texts, objects): (Vec<Key>, Vec<Key>) = keys.into_iter().partition(|key| key.class_name == TEXT_CLASS);
            for key in latest_cycles(&objects).into_iter().chain(&texts) {
                let path = format!("{prefix}{}", key.name);
                if key.class_name.starts_with("TDirectory") {
                    directories.push((path + "/", key.seek_key.saturating_add(key.key_len.into())));
                } else {
                    found.push((path, key.clone()));
                }
            }
        }
        Ok(found)
    }

    /// A wrong name or cycle in a directory's list would let an older, shorter tree pass for the newest.
    fn check_listed(&self, listed: &Key) -> Result<()> {
        let bytes = self.read(listed.seek_key, listed.key_len.into())?;
        let stored = parse_key(&mut Cursor::new(&bytes, listed.seek_key)).map_err(to_error)?;
        if stored.name != listed.name || stored.cycle != listed.cycle {
            return Err(damaged("a tree is not what its directory says"));
        }
        Ok(())
    }

    pub fn keys(&self) -> &[(String, Key)] {
        &self.keys
    }

    pub fn read(&self, offset: u64, size: u64) -> Result<Vec<u8>> {
        read(&self.source, offset, size)
    }

    pub fn record(&self, offset: u64, size: u32) -> Result<Record> {
        let bytes = self.read(offset, size.into())?;
        let mut cursor = Cursor::new(&bytes, offset);
        let key = parse_key(&mut cursor).map_err(to_error)?;
        let key_size = usize::from(key.key_len);
        let Some(key_extension) =
            bytes.get(cursor.pos()..key_size).filter(|_| key.seek_key == offset && key.nbytes == size)
        else {
            return Err(damaged("a key is not where it should be"));
        };
        let object = unzip(&bytes[key_size..], piece("a basket or object", key.obj_len.into())?)?;
        Ok(Record { key, key_extension: key_extension.to_vec(), object })
    }

    pub fn object(&self, key: &Key) -> Result<Vec<u8>> {
        Ok(self.record(key.seek_key, key.nbytes)?.object)
    }

    /// The list that describes the members of the file's classes, if it has one.
    pub fn streamer_record(&self) -> Result<Option<Record>> {
        (self.header.seek_info != 0).then(|| self.record(self.header.seek_info, self.header.nbytes_info)).transpose()
    }

    /// One of the cycles of the text with this name, or `None` if `index` is past them.
    pub fn text(&self, name: &str, index: usize) -> Result<Option<String>> {
        let mut cycles = self.keys.iter().filter(|(path, key)| path == name && key.class_name == TEXT_CLASS);
        let Some((_, key)) = cycles.nth(index) else { return Ok(None) };
        let object = self.object(key)?;
        let mut cursor = Cursor::new(&object, 0);
        cursor.version().and_then(|_| cursor.tobject()).and_then(|()| cursor.string()).map(Some).map_err(to_error)
    }
}

fn read(source: &LocalFile, offset: u64, size: u64) -> Result<Vec<u8>> {
    if offset.saturating_add(size) > source.len() {
        return Err(damaged("a record lies beyond its end"));
    }
    let mut bytes = vec![0; piece("a record", size)?];
    source.read_at(offset, &mut bytes).map_err(to_error)?;
    Ok(bytes)
}

/// The start of a record whose size is not known yet.
fn read_head(source: &LocalFile, offset: u64) -> Result<Vec<u8>> {
    read(source, offset, HEAD_SIZE.min(source.len().saturating_sub(offset)))
}

/// Tells a damaged file from one that is valid but cannot be read here.
pub fn to_error(error: hep_root::Error) -> Error {
    match error {
        hep_root::Error::Io(error) => error.into(),
        hep_root::Error::Unsupported(feature) => unsupported(feature, REWRITE),
        other => damaged(other),
    }
}
