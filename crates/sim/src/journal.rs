//! Geant4's records on disk, shot by shot, so that work resumes after a kill.
//!
//! The file is a heading that says what is being simulated, and then each shot's record with its checksum. That depends on
//! the record's place, so that where a file system has no locks, two writers cannot leave a wrong file that passes.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Progress, Result, refuse};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::geant4::Record;

/// The start of every journal. Raise its number when the records change their form.
const MAGIC: &str = "caloscope journal 3\n";
const CHECKSUM_LABEL: &str = "\nchecksum ";
/// A subject lists a run's particles and energies, and is never longer than this.
const MAX_HEADING: u64 = 1 << 24;

pub struct Journal {
    file: File,
    path: PathBuf,
    heading: String,
    shots: u64,
    /// Only the process that writes a file may delete it.
    is_writer: bool,
}

impl Journal {
    /// Opens or begins the journal of the work that `subject` describes, and drops what is torn or damaged. Gives `None`
    /// while another process has it.
    pub fn open(path: &Path, subject: &str, progress: &dyn Progress) -> Result<Option<Self>> {
        let file = File::options().read(true).append(true).create(true).open(path).at(path.display())?;
        // Some clusters' file systems have no locks, and that is no reason not to simulate.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Ok(None);
        }
        let heading = heading(subject);
        let found = read_heading(&file).at(path.display())?;
        let (shots, sound_length) = if found == heading.as_bytes() {
            count_sound_records(&file, heading.len() as u64).at(path.display())?
        } else if has_sound_checksum(&found) {
            refuse!(
                "{} is from another simulation, which its first lines describe. Finish that one, or delete the file",
                path.display()
            );
        } else {
            (0, 0)
        };
        if sound_length < file.metadata().at(path.display())?.len() {
            progress.note(&format!(
                "{} is cut off or damaged after {shots} events, so the rest is simulated again",
                path.display()
            ));
            file.set_len(sound_length).at(path.display())?;
        }
        if sound_length == 0 {
            (&file).write_all(heading.as_bytes()).at(path.display())?;
        }
        Ok(Some(Self { file, path: path.to_owned(), heading, shots, is_writer: true }))
    }

    /// The sound records of a journal of this `subject`, if there is one. It needs neither a lock nor the right to write.
    pub fn read(path: &Path, subject: &str) -> Option<Self> {
        let file = File::open(path).ok()?;
        let heading = heading(subject);
        read_heading(&file).ok().filter(|found| found == heading.as_bytes())?;
        let (shots, _) = count_sound_records(&file, heading.len() as u64).ok()?;
        Some(Self { file, path: path.to_owned(), heading, shots, is_writer: false })
    }

    /// One that is gone when the process ends.
    pub fn temporary() -> Result<Self> {
        let folder = std::env::temp_dir();
        let file = tempfile::tempfile_in(&folder).at(folder.display())?;
        Ok(Self { file, path: folder, heading: String::new(), shots: 0, is_writer: false })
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
        let mut reader = BufReader::new(&self.file);
        let path = &self.path;
        Ok((0..self.shots).map(move |shot| read_checked(&mut reader, shot).at(path.display())))
    }

    /// Deletes the file.
    pub fn discard(mut self) {
        self.shots = 0;
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.is_writer && self.shots == 0 {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Ends a subject with its checksum. Its journal is then never taken for a damaged one of other work, and overwritten.
pub fn with_checksum(subject: &str) -> String {
    format!("{subject}{CHECKSUM_LABEL}{:016x}", xxh3_64(subject.as_bytes()))
}

fn has_sound_checksum(found: &[u8]) -> bool {
    let subject = str::from_utf8(found).ok().and_then(|found| found.strip_prefix(MAGIC)?.rsplit_once(CHECKSUM_LABEL));
    subject.is_some_and(|(subject, _)| found == heading(&with_checksum(subject)).as_bytes())
}

fn heading(subject: &str) -> String {
    format!("{MAGIC}{subject}\n\0")
}

fn read_heading(file: &File) -> io::Result<Vec<u8>> {
    let mut found = Vec::new();
    BufReader::new(file.take(MAX_HEADING)).read_until(0, &mut found)?;
    Ok(found)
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

/// How many sound records follow the byte `start`, and where the last of them ends.
fn count_sound_records(file: &File, start: u64) -> io::Result<(u64, u64)> {
    let mut reader = BufReader::new(file);
    reader.seek(SeekFrom::Start(start))?;
    let mut records = 0;
    loop {
        let end = reader.stream_position()?;
        match read_checked(&mut reader, records) {
            Ok(_) => records += 1,
            Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidData) => {
                return Ok((records, end));
            }
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Pulse, Silent};

    use super::*;

    fn shot(size: u32) -> Record {
        // Only the third pulse has a time, so that some records have times and others none.
        let pulses: Vec<_> = (0..size).map(|index| Pulse { index, energy: 0.5, time: (index / 2) as f32 }).collect();
        Record { spot_counts: vec![size], ..Record::of_pulses(&pulses) }
    }

    fn open(path: &Path) -> Journal {
        Journal::open(path, &with_checksum("test"), &Silent).unwrap().unwrap()
    }

    #[test]
    fn a_journal_cut_padded_or_damaged_anywhere_resumes_to_the_same_shots() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let shots = [shot(2), shot(0), shot(3)];
        let finish = || {
            let mut journal = open(&path);
            shots[journal.shots() as usize..].iter().for_each(|shot| journal.append(shot).unwrap());
            assert_eq!(journal.replay().unwrap().collect::<Result<Vec<_>>>().unwrap(), shots);
        };
        finish();
        let whole = fs::read(&path).unwrap();
        for cut in 0..=whole.len() {
            let zeros = vec![0; cut % 2 * 100];
            fs::write(&path, [&whole[..cut], &zeros].concat()).unwrap();
            finish();
            assert_eq!(fs::read(&path).unwrap(), whole, "cut at {cut}");
        }
        for place in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[place] ^= 1;
            fs::write(&path, damaged).unwrap();
            assert!(Journal::read(&path, &with_checksum("test")).is_none_or(|journal| journal.shots() < 3));
            finish();
            assert_eq!(fs::read(&path).unwrap(), whole, "damaged at {place}");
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
        assert!(Journal::open(&path, &with_checksum("test"), &Silent).unwrap().is_none());
        drop(journal);
        assert!(Journal::open(&path, &with_checksum("other"), &Silent).is_err());
        assert_eq!(open(&path).shots(), 1);
    }
}
