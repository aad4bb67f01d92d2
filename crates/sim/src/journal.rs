//! Geant4's records on disk, shot by shot, so that work resumes after a kill.
//!
//! The file is a heading that says what is being simulated, and then each shot's record with its checksum. That depends on
//! the record's place, so that where a file system has no locks, two writers cannot leave a wrong file that passes.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result, refuse};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::geant4::Record;

/// Raise it when the records, or the showers that a seed gives, change.
pub const FORMAT: u32 = 3;

pub struct Journal {
    file: File,
    path: PathBuf,
    heading: String,
    shots: u64,
}

impl Journal {
    /// Opens or begins the journal of the work that `subject` describes, and drops a torn end. Gives `None` while
    /// another process has it.
    pub fn open(path: &Path, subject: &str) -> Result<Option<Self>> {
        let file = File::options().read(true).append(true).create(true).open(path).at(path.display())?;
        // Some clusters' file systems have no locks, and that is no reason not to simulate.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Ok(None);
        }
        let heading = format!("caloscope journal {FORMAT}\n{subject}\n\0");
        let mut found = Vec::new();
        (&file).take(heading.len() as u64).read_to_end(&mut found).at(path.display())?;
        if !heading.as_bytes().starts_with(&found) {
            refuse!(
                "{} is from another simulation, which its first lines describe. Finish that one, or delete the file",
                path.display()
            );
        }
        (&file).write_all(&heading.as_bytes()[found.len()..]).at(path.display())?;
        let shots = keep_whole_records(&file).at(path.display())?;
        Ok(Some(Self { file, path: path.to_owned(), heading, shots }))
    }

    /// How many shots it holds.
    pub fn shots(&self) -> u64 {
        self.shots
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut bytes = record.bytes();
        bytes.extend(xxh3_64_with_seed(&bytes, self.shots).to_le_bytes());
        self.file.write_all(&bytes).at(self.path.display())?;
        self.shots += 1;
        Ok(())
    }

    /// The record of each shot, from the first.
    pub fn replay(&mut self) -> Result<impl Iterator<Item = Result<Record>>> {
        self.file.seek(SeekFrom::Start(self.heading.len() as u64)).at(self.path.display())?;
        let (mut reader, path) = (BufReader::new(&self.file), &self.path);
        Ok((0..self.shots).map(move |shot| read_checked(&mut reader, shot).at(path.display())))
    }

    /// Deletes the file.
    pub fn discard(mut self) {
        self.shots = 0;
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.shots == 0 {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn read_checked(reader: &mut impl Read, shot: u64) -> io::Result<Record> {
    let record = Record::read(reader)?;
    let mut checksum = [0; 8];
    reader.read_exact(&mut checksum)?;
    if checksum != xxh3_64_with_seed(&record.bytes(), shot).to_le_bytes() {
        return Err(ErrorKind::InvalidData.into());
    }
    Ok(record)
}

/// Counts the sound records from the file's position, and cuts it off after them.
fn keep_whole_records(file: &File) -> io::Result<u64> {
    let mut reader = BufReader::new(file);
    let mut records = 0;
    loop {
        let end = reader.stream_position()?;
        match read_checked(&mut reader, records) {
            Ok(_) => records += 1,
            Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidData) => {
                return file.set_len(end).map(|()| records);
            }
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Cell;

    use super::*;

    fn shot(size: u32) -> Record {
        let cells: Vec<_> = (0..size).map(|index| Cell { index, energy: 0.5 }).collect();
        Record { spot_counts: vec![size], ..Record::of_cells(&cells) }
    }

    fn open(path: &Path) -> Journal {
        Journal::open(path, "test").unwrap().unwrap()
    }

    #[test]
    fn a_journal_cut_anywhere_or_padded_with_zeros_resumes_to_the_same_shots() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let shots = [shot(2), shot(0), shot(3)];
        let finish = || {
            let mut journal = open(&path);
            shots[journal.shots() as usize..].iter().for_each(|shot| journal.append(shot).unwrap());
            assert_eq!(journal.replay().unwrap().collect::<Result<Vec<_>>>().unwrap(), shots);
            journal.heading.len()
        };
        let heading = finish();
        let whole = fs::read(&path).unwrap();
        for cut in 0..=whole.len() {
            let zeros = vec![0; if cut < heading { 0 } else { cut % 2 * 100 }];
            fs::write(&path, [&whole[..cut], &zeros].concat()).unwrap();
            finish();
            assert_eq!(fs::read(&path).unwrap(), whole, "cut at {cut}");
        }
    }

    #[test]
    fn a_record_that_was_written_twice_counts_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let mut journal = open(&path);
        for _ in 0..2 {
            journal.shots = 0;
            journal.append(&shot(1)).unwrap();
        }
        drop(journal);
        assert_eq!(open(&path).shots(), 1);
    }

    #[test]
    fn a_journal_serves_one_process_and_one_subject() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let mut journal = open(&path);
        journal.append(&shot(1)).unwrap();
        assert!(Journal::open(&path, "test").unwrap().is_none());
        drop(journal);
        assert!(Journal::open(&path, "other").is_err());
        assert_eq!(open(&path).shots(), 1);
    }
}
