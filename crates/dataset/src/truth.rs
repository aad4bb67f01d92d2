//! Joins true photons from a second table to events, by their numbers.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Event, Geometry, Photon, Result, invalid, refuse};
use caloscope_io::{EventReader, Field, Layout};

use super::check_energy_scale;

pub(super) struct Truth {
    pub path: PathBuf,
    has_runs: bool,
    /// By run and event number; `None` once an event has taken them.
    photons: BTreeMap<(Option<i64>, i64), Option<Vec<Photon>>>,
}

impl Truth {
    pub fn read(path: &Path, layout: &Layout, detector: Option<&Geometry>) -> Result<Self> {
        let reader = EventReader::open_photons(path, layout)?;
        let (has_runs, units) = (reader.contents().fields.contains_key(&Field::Run), reader.contents().units);
        let mut photons = BTreeMap::new();
        for batch in reader {
            let events = batch?;
            if let Some(detector) = detector.filter(|_| photons.is_empty()) {
                let scale = check_energy_scale(&events, detector, units).at(path.display());
                scale
                    .map_err(|error| invalid!("{error}. It holds for the hits too, so save both in the same units"))?;
            }
            for Event { run, number, hits, .. } in events {
                let own = hits.iter().map(|hit| Photon { x: hit.x, y: hit.y, energy: hit.energy }).collect();
                if photons.insert((run, number), Some(own)).is_some() {
                    refuse!("{}: event {number} is there twice", path.display());
                }
            }
        }
        if photons.is_empty() {
            refuse!("{}: it holds no photons", path.display());
        }
        Ok(Self { path: path.to_owned(), has_runs, photons })
    }

    /// Without taking them.
    pub fn of(&self, event: &Event) -> Option<Vec<Photon>> {
        self.photons.get(&(event.run.filter(|_| self.has_runs), event.number))?.clone()
    }

    /// An event that the table does not list has no photons.
    pub fn attach(&mut self, events: &mut [Event]) -> Result<()> {
        for event in events {
            event.photons = match self.photons.get_mut(&(event.run.filter(|_| self.has_runs), event.number)) {
                Some(None) => refuse!(
                    "{}: two events have the number {}. Give both files a column \"run\"",
                    self.path.display(),
                    event.number
                ),
                Some(photons) => photons.take(),
                None => Some(Vec::new()),
            };
        }
        Ok(())
    }

    /// Photons that are left over mean that the files do not belong together, or count their events differently.
    pub fn finish(self) -> Result<()> {
        if let Some(((run, number), _)) = self.photons.iter().find(|(_, photons)| photons.is_some()) {
            refuse!(
                "{}: it has photons for event {number}{}, which is not among the events. \
                 Check that the two files belong together; events without numbers count from 0",
                self.path.display(),
                run.map(|run| format!(" of run {run}")).unwrap_or_default()
            );
        }
        Ok(())
    }
}
