//! Hits with times: a cell can have several pulses in an event.

use serde::Deserialize;

use super::{Detector, keys::Keys};
use crate::{Cell, Hit, Result, Time, refuse};

/// What a detector knows of time. One without it ignores the times of hits.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// The Gaussian error of a pulse's time.
    pub resolution: Time,
    /// A deposit that comes so soon after a pulse's first joins it. Without this, a cell has one pulse.
    pub merge: Option<Time>,
    /// The particles of an event arrive evenly over so long, from time 0 on.
    #[serde(default)]
    pub bunch: Time,
}

impl Timing {
    pub(super) fn check(self, keys: &Keys) -> Result<()> {
        keys.require_not_negative("resolution", Some(self.resolution.0))?;
        keys.require_positive("merge", self.merge.map(|merge| merge.0))?;
        keys.require_not_negative("bunch", Some(self.bunch.0))
    }

    /// Joins the deposits of each cell into pulses, at their energy-weighted times. They are sorted by cell and time.
    pub fn merge_into_pulses(self, mut deposits: Vec<Pulse>) -> Vec<Pulse> {
        // Sorted by energy too, so that sums round the same way for any hit order.
        deposits.sort_unstable_by(|a, b| {
            a.index.cmp(&b.index).then(a.time.total_cmp(&b.time)).then(a.energy.total_cmp(&b.energy))
        });
        let window = self.merge.map_or(f32::INFINITY, |merge| merge.0 as f32);
        let mut pulses = Vec::with_capacity(deposits.len());
        let mut rest = &deposits[..];
        while let Some(first) = rest.first() {
            let later =
                rest[1..].iter().take_while(|next| next.index == first.index && next.time - first.time <= window);
            let (parts, after) = rest.split_at(1 + later.count());
            pulses.push(Pulse::sum_of(parts));
            rest = after;
        }
        pulses
    }
}

/// An energy in MeV that a cell saw at a time in ns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pulse {
    pub index: u32,
    pub energy: f32,
    pub time: f32,
}

impl Pulse {
    /// Parts without energy, which noise makes, have no say in the time.
    fn sum_of(parts: &[Self]) -> Self {
        let first = parts[0];
        let weight = |part: &Self| f64::from(part.energy.max(0.0));
        let total: f64 = parts.iter().map(weight).sum();
        let moment: f64 = parts.iter().map(|part| weight(part) * f64::from(part.time - first.time)).sum();
        Self {
            index: first.index,
            energy: parts.iter().map(|part| f64::from(part.energy)).sum::<f64>() as f32,
            time: if total > 0.0 { first.time + (moment / total) as f32 } else { first.time },
        }
    }

    /// Each cell with the sum of its pulses, which are sorted by cell.
    pub fn cells(pulses: &[Self]) -> Vec<Cell> {
        let sum = |same: &[Self]| Cell { index: same[0].index, energy: Self::sum_of(same).energy };
        pulses.chunk_by(|a, b| a.index == b.index).map(sum).collect()
    }
}

impl Detector {
    /// The pulses of an event, sorted by cell and time; `None` if the detector or the hits have no times.
    pub fn pulses(&self, hits: &[Hit]) -> Result<Option<Vec<Pulse>>> {
        if self.timing().is_none() || !hits.is_empty() && hits.iter().all(|hit| hit.time.is_none()) {
            return Ok(None);
        }
        let mut deposits = Vec::with_capacity(hits.len());
        for hit @ &Hit { x, y, z, energy, time } in hits {
            let index = self.index_of_hit(hit)?;
            match time.filter(|time| time.is_finite()) {
                Some(time) => deposits.push(Pulse { index, energy, time }),
                None if energy <= 0.0 => {}
                None => refuse!("the hit at x = {x}, y = {y}, z = {z} mm has no time, as the event's others have"),
            }
        }
        Ok(Some(self.read_out_pulses(deposits)))
    }

    /// Joins deposits into pulses, and drops those that are in dead cells, below the threshold or without energy.
    pub fn read_out_pulses(&self, deposits: Vec<Pulse>) -> Vec<Pulse> {
        let one_pulse_per_cell = Timing { resolution: Time(0.0), merge: None, bunch: Time(0.0) };
        let mut pulses = self.timing().unwrap_or(one_pulse_per_cell).merge_into_pulses(deposits);
        pulses.retain_mut(|pulse| self.signal(pulse.index, pulse.energy).map(|signal| pulse.energy = signal).is_some());
        pulses
    }

    /// A hit at the centre of each pulse's cell.
    pub fn hits_of_pulses(&self, pulses: &[Pulse]) -> Vec<Hit> {
        pulses.iter().map(|pulse| Hit { time: Some(pulse.time), ..self.hit(pulse.index, pulse.energy) }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Geometry;

    #[test]
    fn deposits_join_the_pulse_whose_first_they_follow_within_10_ns() {
        let hit = |time, energy| Hit { time: Some(time), ..Hit::new(0.0, 0.0, 0.0, energy) };
        let hits = [hit(31.0, 5.0), hit(20.0, 3.0), hit(28.0, 1.0), hit(100.0, 0.5)];
        let deposits = |name: &str| name.parse::<Geometry>().unwrap().deposits(&hits).unwrap();
        let timed = deposits("bgo-timed");
        let pulses: Vec<_> = timed.pulses().unwrap().iter().map(|pulse| [pulse.time, pulse.energy]).collect();
        assert_eq!(pulses, [[22.0, 4.0], [31.0, 5.0]]);
        assert_eq!(timed.cells(), [Cell { index: 420, energy: 9.0 }]);
        assert_eq!((deposits("bgo").pulses(), deposits("bgo").cells()[0].energy), (None, 9.5));
    }
}
