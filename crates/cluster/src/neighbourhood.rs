//! The signals of one layer, or of an event without a detector, and which of them are near each other.
//!
//! Distances are counted in cells. Two cells that share a side are 1 apart and two that share a corner √2, whatever their
//! shape. All others are as far apart as their centres, in pitches. Nothing here grows with the number of cells.

use std::{cell::OnceCell, cmp::Ordering, f64::consts::TAU};

use caloscope_core::{Contact, Detector, Hit, PointIndex, Pulse, Section, distance};

use crate::{
    map::FaceBins,
    sharing::REACH,
    signal::{Part, Signal},
};

/// In cells. Within it, a search needs only the cells that touch. The next ones are √3 away, among hexagons.
const TOUCHING_RADIUS: f32 = 1.7;
/// Points up to so many pitches apart count as sharing a side, and up to the second a corner.
const SIDE_REACH: f64 = 1.2;
const CORNER_REACH: f64 = 1.5;

pub struct Neighbourhood<'a> {
    pub signals: Vec<Signal>,
    /// In mm.
    pub pitch: f64,
    /// In ns. Signals that are further apart in time are no neighbours.
    window: f32,
    /// Each signal's cell. Points have none.
    cells: Vec<u32>,
    lookup: Lookup<'a>,
    /// Made by the first search that goes beyond the touching cells.
    index: OnceCell<PointIndex>,
}

enum Lookup<'a> {
    /// A square grid, where neighbours follow from rows and columns.
    Rows {
        face: FaceBins,
        first_cell: u32,
    },
    /// Any other cells. `by_cell` has each signal's cell and number, sorted.
    Contacts {
        section: &'a Section,
        by_cell: Vec<(u32, usize)>,
    },
    Points,
}

/// Each layer that has any of these pulses, which are sorted by cell: its section, and its own pulses.
pub fn layers<'a, 'b>(detector: &'a Detector, pulses: &'b [Pulse]) -> impl Iterator<Item = (&'a Section, &'b [Pulse])> {
    let mut rest = pulses;
    std::iter::from_fn(move || {
        let first = rest.first()?.index;
        let section = detector.section_of(first);
        let [_, rows, columns] = section.volume;
        let last = section.index([section.place(first)[0], rows - 1, columns - 1]);
        Some((section, rest.split_off(..rest.partition_point(|pulse| pulse.index <= last))?))
    })
}

impl<'a> Neighbourhood<'a> {
    /// The pulses are those of one layer, sorted by cell. Without times, they all have the same.
    pub fn of_layer(section: &'a Section, pulses: &[Pulse], window: f32) -> Self {
        let segmentation = &*section.segmentation;
        let pitch = segmentation.pitch();
        let new = |pulses: &[Pulse], signals, lookup| {
            let cells = pulses.iter().map(|pulse| pulse.index).collect();
            Self { signals, pitch, window, cells, lookup, index: OnceCell::new() }
        };
        let signal = |pulse: &Pulse, position| Signal { position, energy: pulse.energy, time: pulse.time };
        if segmentation.is_square_grid() {
            let [_, rows, columns] = section.volume;
            let layer = pulses.first().map_or(0, |pulse| section.place(pulse.index)[0]);
            let first_cell = section.index([layer, 0, 0]);
            let [x, y, z] = segmentation.centre([layer, 0, 0]);
            // Asking the segmentation for each centre would take as long as the clustering.
            let centre = |bin: u32| {
                [x + f64::from(bin % columns as u32) * pitch, y + f64::from(bin / columns as u32) * pitch, z]
            };
            let signals = pulses.iter().map(|pulse| signal(pulse, centre(pulse.index - first_cell))).collect();
            return new(
                pulses,
                signals,
                Lookup::Rows { face: FaceBins { rows, columns, side: pitch as f32 }, first_cell },
            );
        }
        let centre = |pulse: &Pulse| segmentation.centre(section.place(pulse.index));
        let mut pulses = pulses.to_vec();
        if !section.is_planar() {
            sort_around_barrel(&mut pulses, centre);
        }
        let mut by_cell: Vec<_> = pulses.iter().map(|pulse| pulse.index).zip(0..).collect();
        by_cell.sort_unstable();
        new(
            &pulses,
            pulses.iter().map(|pulse| signal(pulse, centre(pulse))).collect(),
            Lookup::Contacts { section, by_cell },
        )
    }

    pub fn of_points(hits: &[Hit], pitch: f64) -> Self {
        let signals = hits.iter().map(Signal::of_point).collect();
        Self { signals, pitch, window: 0.0, cells: Vec::new(), lookup: Lookup::Points, index: OnceCell::new() }
    }

    /// The cell of a signal, in a detector.
    pub fn cell(&self, signal: usize) -> u32 {
        self.cells[signal]
    }

    pub fn energy(&self, signal: usize) -> f32 {
        self.signals[signal].energy
    }

    /// The signals with at least `threshold` MeV, the most energetic first. Equal ones stay in their order.
    pub fn seeds(&self, threshold: f32) -> Vec<usize> {
        let mut seeds: Vec<usize> = (0..self.signals.len()).filter(|&seed| self.energy(seed) >= threshold).collect();
        seeds.sort_by(|&a, &b| self.energy(b).total_cmp(&self.energy(a)));
        seeds
    }

    /// Visits the other signals up to `radius` cells from one and close to it in time, in their order. Each comes with the
    /// square of its distance.
    #[inline]
    pub fn near(&self, own: usize, radius: f32, mut visit: impl FnMut(usize, f32)) {
        let time = self.signals[own].time;
        let mut visit = |other: usize, squared_distance: f32| {
            if other != own && squared_distance <= radius * radius && self.is_in_time(other, time) {
                visit(other, squared_distance);
            }
        };
        match self.lookup {
            Lookup::Rows { face, first_cell } => {
                self.in_square(face, first_cell, self.cells[own] - first_cell, radius as u32, visit);
            }
            _ => self.candidates(own, radius).into_iter().for_each(|(other, squared)| visit(other, squared)),
        }
    }

    /// Visits the signals that a shower at `centre` reaches, which has grown from the signal `seed`.
    pub fn in_reach(&self, centre: &Signal, seed: usize, mut visit: impl FnMut(usize)) {
        let Lookup::Rows { face, first_cell } = self.lookup else {
            visit(seed);
            return self.near(seed, REACH as f32 + 0.5, |other, _| visit(other));
        };
        let Some(under) = face.at(centre.position[0] as f32, centre.position[1] as f32) else { return };
        self.in_square(face, first_cell, under as u32, REACH as u32, |other, _| {
            if self.is_in_time(other, self.signals[seed].time) {
                visit(other);
            }
        });
    }

    /// The cluster that these parts make.
    pub fn cluster(&self, parts: &[Part], log_weight: f32) -> Signal {
        let parts = parts.iter().map(|&(signal, energy)| Signal { energy, ..self.signals[signal] });
        Signal::log_weighted(parts, log_weight)
    }

    /// The square of the distance from a signal's centre to a position, in pitches.
    pub fn squared_distance(&self, signal: usize, position: [f64; 3]) -> f32 {
        (distance(self.signals[signal].position, position) / self.pitch).powi(2) as f32
    }

    #[inline]
    fn is_in_time(&self, signal: usize, time: f32) -> bool {
        (self.signals[signal].time - time).abs() <= self.window
    }

    /// Visits the signals up to `reach` rows and columns from a bin of the face, with the squares of their distances.
    #[inline]
    fn in_square(&self, face: FaceBins, first_cell: u32, bin: u32, reach: u32, mut visit: impl FnMut(usize, f32)) {
        let columns = face.columns as u32;
        let span = |at: u32, count: u32| [at.saturating_sub(reach), at.saturating_add(reach).min(count - 1)];
        let row = bin / columns;
        let column = bin % columns;
        let [bottom, top] = span(row, face.rows as u32);
        let [left, right] = span(column, columns);
        let mut next = 0;
        for other_row in bottom..top + 1 {
            let row_start = first_cell + other_row * columns;
            next += self.cells[next..].partition_point(|&cell| cell < row_start + left);
            while let Some(&cell) = self.cells.get(next).filter(|&&cell| cell <= row_start + right) {
                let [across, along] = [other_row.abs_diff(row), (cell - row_start).abs_diff(column)].map(|n| n as f32);
                visit(next, across * across + along * along);
                next += 1;
            }
        }
    }

    /// At least all signals up to `radius` cells from one, in their order and with the squares of their distances.
    fn candidates(&self, own: usize, radius: f32) -> Vec<(usize, f32)> {
        let mut found = Vec::new();
        if let Lookup::Contacts { section, by_cell } = &self.lookup {
            let mut add = |cell: u32, squared_distance: f32| {
                let from_cell = &by_cell[by_cell.partition_point(|&(other, _)| other < cell)..];
                let in_cell = from_cell.iter().take_while(|&&(other, _)| other == cell);
                found.extend(in_cell.map(|&(_, signal)| (signal, squared_distance)));
            };
            add(self.cells[own], 0.0);
            section.neighbours(self.cells[own], |cell, contact| {
                add(cell, if contact == Contact::Side { 1.0 } else { 2.0 })
            });
        }
        let is_points = matches!(self.lookup, Lookup::Points);
        if is_points || radius > TOUCHING_RADIUS {
            // The margin keeps a cell at the very radius, whichever way its distance rounds.
            let reach = f64::from(radius).max(CORNER_REACH) * self.pitch * 1.001;
            let positions = || self.signals.iter().map(|signal| signal.position).collect::<Vec<_>>();
            let index = self.index.get_or_init(|| PointIndex::new(&positions(), 2.0 * reach));
            index.within(self.signals[own].position, reach, |other, mm| {
                let squared_distance = match mm / self.pitch {
                    cells if is_points && cells <= SIDE_REACH => 1.0,
                    cells if is_points && cells <= CORNER_REACH => 2.0,
                    cells => without_rounding_errors(cells * cells),
                };
                found.push((other, squared_distance));
            });
        }
        // The sort is stable, so a cell that touches keeps that distance.
        found.sort_by_key(|&(other, _)| other);
        found.dedup_by_key(|&mut (other, _)| other);
        found
    }
}

/// Makes numbers of order one equal that differ only by rounding, so that ties stay ties wherever in a detector they occur.
pub fn without_rounding_errors(value: f64) -> f32 {
    ((value * 4096.0).round() / 4096.0) as f32
}

/// Sorts pulses by z, and then by φ from the most energetic one on. Ties and sums go by this order, so turning an event around
/// the axis changes no result.
fn sort_around_barrel(pulses: &mut [Pulse], centre: impl Fn(&Pulse) -> [f64; 3]) {
    struct Placed {
        phi: f64,
        z: f64,
        pulse: Pulse,
    }
    let place = |pulse: &Pulse| {
        let [x, y, z] = centre(pulse);
        Placed { phi: y.atan2(x), z, pulse: *pulse }
    };
    let mut placed: Vec<_> = pulses.iter().map(place).collect();
    placed.sort_by(|a, b| a.phi.total_cmp(&b.phi));
    let first_in_column = |own: &Placed| placed.partition_point(|other| other.phi < own.phi);
    // Of equally energetic pulses, the start is the one after the widest gap, where no cluster is cut in two.
    let merit = |own: &Placed| {
        let before = &placed[(first_in_column(own) + placed.len() - 1) % placed.len()];
        (own.pulse.energy, without_rounding_errors((own.phi - before.phi).rem_euclid(TAU)), own.z)
    };
    let start = placed.iter().max_by(|a, b| merit(a).partial_cmp(&merit(b)).unwrap_or(Ordering::Equal));
    let start = start.map_or(0, first_in_column);
    placed.rotate_left(start);
    placed.sort_by(|a, b| a.z.total_cmp(&b.z));
    pulses.iter_mut().zip(placed).for_each(|(pulse, sorted)| *pulse = sorted.pulse);
}
