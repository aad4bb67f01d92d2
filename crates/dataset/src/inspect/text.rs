//! An inspection as it is printed.

use std::{collections::BTreeMap, fmt};

use indicatif::HumanCount;

use super::{BeamEnergies, Channels, Inspection, MAX_LISTED, lines::write_lines};

impl Inspection {
    /// The first few names with their numbers of events, and then how many events have another name or none.
    fn counts(&self, counts: &BTreeMap<String, u64>) -> Option<String> {
        let listed = || counts.iter().take(MAX_LISTED);
        let rest = self.events - listed().map(|(_, count)| count).sum::<u64>();
        let rest = (rest > 0).then_some((if counts.len() > MAX_LISTED { "others" } else { "unknown" }, rest));
        (!counts.is_empty()).then(|| with_counts(listed().map(|(name, &count)| (name.as_str(), count)).chain(rest)))
    }
}

fn with_counts(counts: impl Iterator<Item = (impl fmt::Display, u64)>) -> String {
    counts.map(|(name, count)| format!("{name} ({})", HumanCount(count))).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for BeamEnergies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gev = |energy: f32| format!("{} GeV", energy / 1000.0);
        match &self.points {
            Some(points) => f.write_str(&with_counts(points.iter().map(|&(energy, count)| (gev(energy), count)))),
            None => write!(f, "a spectrum from {} to {}", gev(self.lowest), gev(self.highest)),
        }
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "{file}"))?;
        let detector = match (&self.detector, &self.fitting_detector) {
            (Some(name), _) => name.clone(),
            (None, Some(name)) => format!("not named; the hits fit «detector={name}»"),
            (None, None) => "not named, and the hits fit no built-in one".to_owned(),
        };
        let events = self.events as f64;
        let with_mean = |count: u64| format!("{} ({:.1} per event)", HumanCount(count), count as f64 / events);
        let empty = (self.events_without_hits > 0).then(|| format!(" ({} without hits)", self.events_without_hits));
        let unused = if self.pulses.is_none() { "; only a detector with [timing] uses them" } else { "" };
        let totals = [
            ("Detector", Some(detector)),
            ("Events", Some(format!("{}{}", HumanCount(self.events), empty.unwrap_or_default()))),
            ("Hits", Some(with_mean(self.hits))),
            ("Cells", self.cells.filter(|&cells| cells != self.hits).map(with_mean)),
            ("Pulses", self.pulses.map(with_mean)),
            ("Positions", self.extent.positions().filter(|_| self.sections.is_empty())),
            ("Times", self.extent.time.map(|[first, last]| format!("{first:.1} to {last:.1} ns{unused}"))),
            ("Energy", Some(format!("{:.3} MeV ({:.3} per event)", self.energy, self.energy / events))),
            ("Classes", self.counts(&self.classes)),
            ("Beam energies", self.beam_energies.as_ref().map(ToString::to_string)),
            ("True photons", self.photons.map(with_mean)),
            ("Splits", self.counts(&self.splits)),
            ("Sum of weights", self.weight.map(|weight| format!("{weight:.3}"))),
        ];
        let sections = self.sections.iter().filter(|_| self.shows_sections).flat_map(|own| own.lines(self.events));
        let checks = [
            ("MIP peak", self.peak.as_ref().filter(|_| !self.shows_sections).map(ToString::to_string)),
            ("Channels", self.channels.as_ref().map(Channels::summary)),
            ("Warning", self.warning.clone()),
        ];
        write_lines(f, totals.into_iter().chain(sections).chain(checks))?;
        self.channels.iter().try_for_each(|channels| write!(f, "{channels}"))
    }
}
