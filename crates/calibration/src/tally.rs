//! What the tracks of a run leave in each channel, and which channels that shows to be dead or hot.

use caloscope_core::{Cell, Detector, Result};

use crate::{
    fit::Signal,
    pedestals::Pedestals,
    raw::RawRun,
    tracks::{Track, TrackFinder},
};

/// More tracks than this would place a MIP better than the fit's model holds.
const ENOUGH_SIGNALS: usize = 5000;
/// A channel is dead if tracks missed it at least so often, and this many times more often than they lit it.
const MIN_MISSES: u32 = 8;
const DEAD_FACTOR: u32 = 10;
/// A channel is hot if it fires off any track at least so often, in at least this share of the events, and this many
/// times more often than its second busiest neighbour.
const MIN_STRAY_HITS: u32 = 25;
const MIN_STRAY_SHARE: f64 = 0.005;
const HOT_FACTOR: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Dead,
    Hot,
}

#[derive(Clone, Default)]
pub struct ChannelTally {
    /// Those of the first tracks that lit it alone.
    pub signals: Vec<Signal>,
    /// How many tracks lit it alone.
    pub tracks: u32,
    /// Its smallest signal in any event with a track, which is where its threshold lies at the most.
    pub lowest: Option<f32>,
    pub fault: Option<Fault>,
    missed: u32,
    stray_hits: u32,
}

pub struct Tally {
    /// By their index.
    pub channels: Vec<ChannelTally>,
    pub events: u64,
    pub tracks: u64,
}

impl Tally {
    pub fn of(run: &RawRun, pedestals: &Pedestals) -> Result<Self> {
        let is_masked = |index| {
            run.detector.is_dead(index) || run.earlier.as_ref().is_some_and(|table| table.channel(index).is_masked)
        };
        let mut faults: Vec<Option<Fault>> =
            (0..run.detector.index_count()).map(|index| is_masked(index).then_some(Fault::Dead)).collect();
        let mut tally = Self::without(&faults, run, pedestals)?;
        let hot: Vec<u32> =
            (0..run.detector.index_count()).filter(|&index| tally.is_hot(index, &run.detector)).collect();
        if !hot.is_empty() {
            // Beside a hot channel, no cell is alone.
            hot.into_iter().for_each(|index| faults[index as usize] = Some(Fault::Hot));
            tally = Self::without(&faults, run, pedestals)?;
        }
        for (channel, fault) in tally.channels.iter_mut().zip(faults) {
            let is_dead = channel.missed >= MIN_MISSES.max(DEAD_FACTOR * channel.tracks);
            channel.fault = fault.or(is_dead.then_some(Fault::Dead));
        }
        Ok(tally)
    }

    /// Leaves out the hits of the channels with a fault.
    fn without(faults: &[Option<Fault>], run: &RawRun, pedestals: &Pedestals) -> Result<Self> {
        let finder = TrackFinder::new(&run.detector);
        let detector = &run.detector;
        let analyse = |readings: Vec<Cell>| {
            let is_unsuppressed = RawRun::reads_everything(detector, &readings);
            let mut cells = pedestals.subtract(&readings);
            cells.retain(|&cell| {
                faults[cell.index as usize].is_none() && (!is_unsuppressed || pedestals.exceeds_noise(cell))
            });
            let track = finder.find(&cells);
            (cells, track)
        };
        let mut tally = Self { channels: vec![ChannelTally::default(); faults.len()], events: 0, tracks: 0 };
        run.read("Seeking tracks", analyse, |(cells, track)| tally.add(&cells, track))?;
        Ok(tally)
    }

    fn add(&mut self, cells: &[Cell], track: Option<Track>) {
        self.events += 1;
        // Other events may be showers, or noise triggers whose signals go below the threshold.
        let Some(track) = track else { return };
        self.tracks += 1;
        for cell in cells {
            let channel = &mut self.channels[cell.index as usize];
            channel.lowest = Some(channel.lowest.map_or(cell.energy, |lowest| lowest.min(cell.energy)));
            channel.stray_hits += u32::from(track.channels.binary_search(&cell.index).is_err());
        }
        for cell in track.lone_cells {
            let channel = &mut self.channels[cell.index as usize];
            channel.tracks += 1;
            if channel.signals.len() < ENOUGH_SIGNALS {
                channel.signals.push(Signal { value: cell.energy, cosine: track.cosine });
            }
        }
        track.missed.into_iter().for_each(|index| self.channels[index as usize].missed += 1);
    }

    fn is_hot(&self, index: u32, detector: &Detector) -> bool {
        let hits = self.channels[index as usize].stray_hits;
        if hits < MIN_STRAY_HITS || f64::from(hits) < MIN_STRAY_SHARE * self.tracks as f64 {
            return false;
        }
        let mut neighbours = Vec::new();
        detector.neighbours(index, |other, _| neighbours.push(self.channels[other as usize].stray_hits));
        neighbours.sort_unstable();
        hits > HOT_FACTOR * neighbours.iter().nth_back(1).unwrap_or(&0)
    }
}
