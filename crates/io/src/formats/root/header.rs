//! The detector and the origin in a ROOT file. `hadd` keeps those of each file that it merges, as cycles of one name.

use caloscope_core::{Result, refuse};

use super::file::RootFile;
use crate::Header;

/// Gives what holds for all the files that went into this one.
pub fn read_header(file: &RootFile) -> Result<Header> {
    let mut parts = Vec::new();
    for index in 0.. {
        let mut exists = false;
        let part = Header::from_entries(|name| {
            let text = file.text(name, index)?;
            exists |= text.is_some();
            Ok(text)
        })?;
        if !exists {
            break;
        }
        parts.push(part);
    }
    let mut detectors = parts.iter().filter_map(|part| part.detector.as_ref());
    let detector = detectors.next();
    if let Some(first) = detector
        && let Some(other) = detectors.find(|other| other.geometry_id() != first.geometry_id())
    {
        refuse!(
            "it was merged from files for different detectors, {} and {}. Merge those of each detector by themselves",
            first.name(),
            other.name()
        );
    }
    let origin = parts.first().and_then(|part| part.origin.clone());
    let is_common = parts.iter().all(|part| part.origin == origin);
    Ok(Header { detector: detector.cloned(), origin: origin.filter(|_| is_common) })
}
