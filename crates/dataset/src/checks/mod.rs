//! Holds the first events of a file against its detector and its options.
//!
//! One bad event shows a fault in that event. Only many events together show a wrong unit, frame or detector, and which
//! option would put it right.

mod direction;
mod energies;
mod levels;
mod mips;
mod noise;
mod photons;
mod positions;
mod times;

use caloscope_core::{Context, Deposits, Detector, Error, Event, Geometry, Hit, Result, invalid, refuse};
use caloscope_io::{Contents, Field, Quantity, ReadEvent, Unit};
use rayon::prelude::*;

use crate::Source;

/// So many events with hits are checked before any is used.
const CHECKED_EVENTS: usize = 200;

/// Fewer bad events than this are never taken for a wrong option.
const MIN_FAULTS_OF_FILE: usize = 3;

/// In MeV. No cell ever sees more, so a larger value is a marker or a fault.
const MAX_HIT_ENERGY: f32 = 1e8;

pub const SKIP_ADVICE: &str = "To read such events as events without hits, add «skip_bad_events»";

/// An event's cells or points. Without a detector it has neither.
pub fn deposits_of(hits: &[Hit], geometry: Option<&Geometry>) -> Result<Deposits> {
    check_hit_energies(hits)?;
    geometry.map_or(Ok(Deposits::Cells([].into())), |geometry| geometry.deposits(hits))
}

/// The cells or points of events in memory, in MeV and mm. They get the checks that a file's events get.
pub fn deposits_in_memory(events: &[Event], geometry: &Geometry) -> Result<Vec<Deposits>> {
    let deposits = |event: &Event| {
        let is_finite = |hit: &Hit| [hit.x, hit.y, hit.z, hit.energy].iter().all(|number| number.is_finite());
        if !event.hits.iter().all(is_finite) {
            refuse!("event {}: a hit has a position or an energy that is NaN or infinite", event.number);
        }
        deposits_of(&event.hits, Some(geometry)).at(format_args!("event {}", event.number))
    };
    // Collected in two steps, so that the error is always that of the first bad event.
    let all: Vec<_> = events.par_iter().with_min_len(32).map(deposits).collect();
    let all = all.into_iter().collect::<Result<_>>()?;
    energies::check_energies_in_mev(&events[..events.len().min(CHECKED_EVENTS)], geometry)?;
    Ok(all)
}

fn check_hit_energies(hits: &[Hit]) -> Result<()> {
    if let Some(hit) = hits.iter().find(|hit| hit.energy.abs() > MAX_HIT_ENERGY) {
        refuse!("a hit has {:e} MeV, and the limit is {MAX_HIT_ENERGY:e}. Remove it, or check «units»", hit.energy);
    }
    Ok(())
}

pub struct FirstEvents<'a> {
    source: &'a Source,
    contents: &'a Contents,
    geometry: Option<&'a Geometry>,
    /// Those with hits.
    events: Vec<Event>,
    /// What is wrong with those that could not be read.
    faults: Vec<Error>,
}

impl<'a> FirstEvents<'a> {
    pub fn new(source: &'a Source, contents: &'a Contents, geometry: Option<&'a Geometry>) -> Self {
        Self { source, contents, geometry, events: Vec::new(), faults: Vec::new() }
    }

    pub fn wants_more(&self) -> bool {
        self.events.len() + self.faults.len() < CHECKED_EVENTS
    }

    pub fn add(&mut self, read: ReadEvent) {
        if self.wants_more() {
            match read.sound() {
                Ok(event) if event.hits.is_empty() => {}
                Ok(event) => self.events.push(event),
                Err(fault) => self.faults.push(fault),
            }
        }
    }

    /// Checks all but the true photons. Positions come first, since with a wrong detector the energies say nothing.
    pub fn check(&self) -> Result<()> {
        // On a barrel of one layer, a row and a column place a hit, but an x and a y do not.
        let has_positions = self.contents.fields.contains_key(&Field::X);
        if self.detector().is_none_or(|detector| detector.layers() > 1 || has_positions && !detector.is_planar()) {
            self.contents.require_depth()?;
        }
        self.judge(self.faults.len(), self.faults.first().map(Error::to_string))?;
        self.check_grid()?;
        self.check_first_index()?;
        self.check_length_scale()?;
        self.check_levels()?;
        if self.source.is_raw {
            return Ok(());
        }
        self.check_energy_scale()?;
        self.check_mip_scale()?;
        self.check_direction()?;
        self.check_time_scale()?;
        let too_energetic = self.faults_by(check_hit_energies);
        self.judge(too_energetic.len(), too_energetic.into_iter().next())?;
        self.check_beam_energies()
    }

    /// What a check finds wrong with each event that fails it.
    fn faults_by(&self, check: impl Fn(&[Hit]) -> Result<()>) -> Vec<String> {
        let fault = |event: &Event| Some(format!("event {}: {}", event.number, check(&event.hits).err()?));
        self.events.iter().filter_map(fault).collect()
    }

    /// Refuses the `first` of some faults, unless they are few and the user has asked to skip bad events.
    fn judge(&self, count: usize, first: Option<String>) -> Result<()> {
        let Some(first) = first else { return Ok(()) };
        let checked = self.events.len() + self.faults.len();
        let is_of_file = count >= MIN_FAULTS_OF_FILE && 2 * count > checked;
        match (is_of_file, self.source.skip_bad_events) {
            (false, true) => Ok(()),
            (false, false) => Err(invalid!("{first}. {SKIP_ADVICE}")),
            (true, false) => Err(invalid!("{first}")),
            (true, true) => {
                refuse!("{first}. {count} of its first {checked} events are like this, which is too many to skip")
            }
        }
    }

    fn detector(&self) -> Option<&Detector> {
        self.geometry?.detector()
    }

    /// The detector, if it is a wall of crystals.
    fn wall(&self) -> Option<&Detector> {
        self.detector().filter(|detector| detector.layers() == 1 && detector.is_planar())
    }

    /// Whether the file gives the hits' energies, rather than their number or their levels.
    fn has_energies(&self) -> bool {
        !self.source.count_hits && self.contents.units.of(Quantity::HitEnergy) != Unit::LEVEL
    }

    /// Whether the hits' energies add up to a share of their particle's, which a digital readout's do not.
    fn has_true_sums(&self) -> bool {
        self.has_energies() && self.digital_detector().is_none()
    }

    fn hits(&self) -> impl Iterator<Item = &Hit> + Clone {
        self.events.iter().flat_map(|event| &event.hits)
    }

    /// The size in MeV, mm or ns of the unit in which a quantity is read.
    fn unit_size(&self, quantity: Quantity) -> f64 {
        self.contents.units.of(quantity).size()
    }
}

fn deposited_energy(event: &Event) -> f64 {
    event.hits.iter().map(|hit| f64::from(hit.energy)).sum()
}

/// The value that this share of the values lies below; `None` if there are none.
fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let rank = (values.len() as f64 * share) as usize;
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}
