//! What a file says about all of its events.

use std::io;

use caloscope_core::{Context, Detector, Origin, Result, invalid, refuse};

/// Rises when an older caloscope would misread a file.
const VERSION: u32 = 1;

const VERSION_KEY: &str = "caloscope.version";
const DETECTOR_KEY: &str = "caloscope.detector";
const ORIGIN_KEY: &str = "caloscope.origin";

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub detector: Option<Detector>,
    pub origin: Option<Origin>,
}

impl Header {
    /// The keys and texts that a file stores.
    pub(crate) fn entries(&self) -> Result<Vec<(&'static str, String)>> {
        let origin = self.origin.as_ref().map(serde_json::to_string).transpose().map_err(io::Error::from)?;
        let entries = [
            (VERSION_KEY, Some(VERSION.to_string())),
            (DETECTOR_KEY, self.detector.clone().map(String::from)),
            (ORIGIN_KEY, origin),
        ];
        Ok(entries.into_iter().filter_map(|(key, text)| Some((key, text?))).collect())
    }

    /// Refuses a file of a newer format, whose other entries may follow other rules.
    pub(crate) fn check_version(entry: impl FnOnce(&str) -> Result<Option<String>>) -> Result<()> {
        if let Some(version) = entry(VERSION_KEY)?.filter(|text| !text.parse().is_ok_and(|n: u32| n <= VERSION)) {
            refuse!("it has format version {version}, and this caloscope reads up to {VERSION}. Update caloscope");
        }
        Ok(())
    }

    pub(crate) fn from_entries(mut entry: impl FnMut(&str) -> Result<Option<String>>) -> Result<Self> {
        Self::check_version(&mut entry)?;
        let detector = entry(DETECTOR_KEY)?.map(|toml| Detector::from_toml(&toml)).transpose().at(DETECTOR_KEY)?;
        let origin = entry(ORIGIN_KEY)?.map(|json| serde_json::from_str(&json)).transpose();
        Ok(Self { detector, origin: origin.map_err(|error| invalid!("{ORIGIN_KEY}: {error}"))? })
    }
}
