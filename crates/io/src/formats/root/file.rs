//! The container: a header, and directories of keys that each lead to an object.

use std::{collections::HashSet, path::Path};

use caloscope_core::{Error, Result, invalid, refuse};
use hep_root::{
    ByteSource, LocalFile,
    cursor::Cursor,
    file::{
        FileHeader, Key, is_rntuple, is_tree, latest_cycles, parse_directory, parse_header, parse_key, parse_key_list,
    },
};

use super::zip::unzip;
use crate::{formats::damaged, limits::piece};

/// Enough for a file's header, a directory's record, or the fixed part of a key.
const HEAD_SIZE: u64 = 100;

pub struct RootFile {
    source: LocalFile,
    /// The newest cycle of each object, with its path.
    keys: Vec<(String, Key)>,
}

impl RootFile {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = Self { source: LocalFile::open(path).map_err(failure)?, keys: Vec::new() };
        let header = parse_header(&file.head(0)?).map_err(failure)?;
        file.check_closed(&header)?;
        let mut directories = vec![(String::new(), header.begin + u64::from(header.nbytes_name))];
        let mut visited = HashSet::new();
        while let Some((prefix, at)) = directories.pop() {
            let directory = parse_directory(&file.head(at)?, at).map_err(failure)?;
            if directory.seek_keys == 0 && !prefix.is_empty() {
                continue;
            }
            if !visited.insert(directory.seek_keys) {
                return Err(damaged("a directory is in itself"));
            }
            let list = file.read(directory.seek_keys, directory.nbytes_keys.into())?;
            let keys = parse_key_list(&list, directory.seek_keys).map_err(failure)?;
            let mut trees = keys.iter().filter(|key| is_tree(&key.class_name) || is_rntuple(&key.class_name));
            trees.try_for_each(|key| file.check_listed(key))?;
            for key in latest_cycles(&keys) {
                let path = format!("{prefix}{}", key.name);
                if key.class_name.starts_with("TDirectory") {
                    directories.push((path + "/", key.seek_key.saturating_add(key.key_len.into())));
                } else {
                    file.keys.push((path, key.clone()));
                }
            }
        }
        Ok(file)
    }

    /// A tree that was saved on the way looks whole, and would give only its first events.
    fn check_closed(&self, header: &FileHeader) -> Result<()> {
        if header.end > self.source.len() {
            return Err(damaged(format_args!("it has {} of its {} bytes", self.source.len(), header.end)));
        }
        // Closing writes the list of free space. After the end there may be a gap, whose size is negative, but no key.
        let goes_on = self.head(header.end)?.first_chunk().is_some_and(|&size| i32::from_be_bytes(size) > 0);
        if header.seek_free == 0 || goes_on {
            refuse!(
                "it was never closed, so events may be missing. If its program has ended, \
                 keep what can be saved with ROOT's `hadd recovered.root FILE`"
            );
        }
        Ok(())
    }

    /// A wrong name or cycle in the list would let an older, shorter tree pass for the newest.
    fn check_listed(&self, listed: &Key) -> Result<()> {
        let header = self.read(listed.seek_key, listed.key_len.into())?;
        let own = parse_key(&mut Cursor::new(&header, listed.seek_key)).map_err(failure)?;
        if (&own.name, own.cycle) != (&listed.name, listed.cycle) {
            return Err(damaged("a tree is not what its directory says"));
        }
        Ok(())
    }

    pub fn keys(&self) -> &[(String, Key)] {
        &self.keys
    }

    fn head(&self, at: u64) -> Result<Vec<u8>> {
        self.read(at, HEAD_SIZE.min(self.source.len().saturating_sub(at)))
    }

    pub fn read(&self, at: u64, size: u64) -> Result<Vec<u8>> {
        if at.saturating_add(size) > self.source.len() {
            return Err(damaged("a record lies beyond its end"));
        }
        let mut bytes = vec![0; piece("a record", size)?];
        self.source.read_at(at, &mut bytes).map_err(failure)?;
        Ok(bytes)
    }

    /// The key at a place, what its header has beyond a plain key's, and its object.
    pub fn record(&self, at: u64, size: u32) -> Result<(Key, Vec<u8>, Vec<u8>)> {
        let bytes = self.read(at, size.into())?;
        let mut cursor = Cursor::new(&bytes, at);
        let key = parse_key(&mut cursor).map_err(failure)?;
        let Some(rest) =
            bytes.get(cursor.pos()..key.key_len.into()).filter(|_| (key.seek_key, key.nbytes) == (at, size))
        else {
            return Err(damaged("a key is not where it should be"));
        };
        let object = unzip(&bytes[key.key_len.into()..], piece("a basket or object", key.obj_len.into())?)?;
        Ok((key, rest.to_vec(), object))
    }

    pub fn object(&self, key: &Key) -> Result<Vec<u8>> {
        Ok(self.record(key.seek_key, key.nbytes)?.2)
    }

    /// The `TObjString` of this name, if there is one.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let Some((_, key)) = self.keys.iter().find(|(path, key)| path == name && key.class_name == "TObjString") else {
            return Ok(None);
        };
        let object = self.object(key)?;
        let mut cursor = Cursor::new(&object, 0);
        cursor.version().and_then(|_| cursor.tobject()).and_then(|()| cursor.string()).map(Some).map_err(failure)
    }
}

pub fn failure(error: hep_root::Error) -> Error {
    match error {
        hep_root::Error::Io(error) => error.into(),
        hep_root::Error::Unsupported(what) => {
            invalid!(
                "caloscope does not read {what}. If it is not damaged, save it again with ROOT 6: `hadd -O new.root FILE`"
            )
        }
        other => damaged(other),
    }
}
