//! One photon's shower in a wide wall of crystals, and how it is moved into a detector.
//!
//! Cutting a shower off at the detector's edge is not enough, since in the wide wall some energy crosses that edge
//! and scatters back. So each deposit knows the rectangle that its energy travelled in, and counts only if all of that
//! lies within the detector. This leaves exactly the deposits that the detector by itself would have seen.

use caloscope_core::{Grid, Photon, Pulse, Symmetry};

use crate::{
    geant4::{Deposit, Record},
    sums::CellSums,
};

pub struct MovableShower {
    /// From the centre of the crystal that it hit.
    photon: Photon,
    parts: Box<[Part]>,
}

/// In crystals from the one that was hit, along x and y.
struct Part {
    place: [i16; 2],
    /// How far its energy travelled towards -x, +x, -y and +y.
    reach: [i16; 4],
    energy: f32,
    time: f32,
}

/// Where a shower is put.
pub struct Move {
    /// `[column, row]`
    pub crystal: [usize; 2],
    pub symmetry: Symmetry,
    /// In ns.
    pub delay: f32,
}

impl MovableShower {
    /// From the deposits of a photon in the middle crystal of `wall`.
    pub fn new(photon: Photon, record: &Record, wall: Grid) -> Self {
        let part = |(&Deposit { detour, .. }, Pulse { index, energy, time }): (&Deposit, Pulse)| {
            let [_, row, column] = wall.place(index);
            let [x, y] = [column as i16 - wall.columns as i16 / 2, row as i16 - wall.rows as i16 / 2];
            let [left, right, down, up] = detour.map(i16::from);
            Part { place: [x, y], reach: [left - x, right + x, down - y, up + y], energy, time }
        };
        Self { photon, parts: record.deposits.iter().zip(record.pulses()).map(part).collect() }
    }

    /// Adds it to the `sums` of a grid's cells, and gives the photon's truth there.
    pub fn add_to(
        &self,
        sums: &mut CellSums,
        grid: Grid,
        Move { crystal: [column, row], symmetry, delay }: Move,
    ) -> Photon {
        // Turning the detector into the shower's frame once is cheaper than turning each part.
        let signs: [isize; 2] = symmetry.mirrors.map(|is_mirrored| if is_mirrored { -1 } else { 1 });
        let room = symmetry.exchange([[column, grid.columns - 1 - column], [row, grid.rows - 1 - row]]);
        let [[left, right], [down, up]] = [0, 1].map(|axis| {
            let [below, above] = room[axis].map(|crystals| crystals as i16);
            if signs[axis] < 0 { [above, below] } else { [below, above] }
        });
        let strides = symmetry.exchange([1, grid.columns as isize]);
        let hit = grid.index([0, row, column]);
        for &Part { place: [x, y], reach, energy, time } in &self.parts {
            if reach.iter().zip([left, right, down, up]).all(|(&reach, room)| reach <= room) {
                let shift = isize::from(x) * signs[0] * strides[0] + isize::from(y) * signs[1] * strides[1];
                sums.add(Pulse { index: hit.wrapping_add_signed(shift as i32), energy, time: time + delay });
            }
        }
        let photon = symmetry.photon(self.photon);
        let centre = grid.centre(row, column);
        Photon { x: centre[0] as f32 + photon.x, y: centre[1] as f32 + photon.y, ..photon }
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Length, Seed};
    use rand::Rng;

    use super::*;

    #[test]
    fn deposits_turn_with_their_photon_and_count_only_if_their_path_stayed_inside() {
        let wall = Grid { layers: 1, rows: 9, columns: 9, pitch: Length(10.0) };
        let grid = Grid { rows: 4, columns: 5, ..wall };
        // The photon's offset, times ten, leads to the deposit. On its way the energy went one crystal further along x.
        let deposit = Deposit { index: wall.index([0, 6, 5]), energy: 7.0, detour: [1, 1, 2, 0] };
        let record = Record { deposits: vec![deposit], ..Record::default() };
        let shower = MovableShower::new(Photon::new(1.0, 2.0, 9.0), &record, wall);
        let mut random = Seed::from(1).stream("test", 0);
        for _ in 0..1000 {
            let (column, row) = (random.random_range(0..5), random.random_range(0..4));
            let mut sums = CellSums::Array(vec![0.0; 20]);
            let symmetry = Symmetry::ALL[random.random_range(0..8)];
            let photon = shower.add_to(&mut sums, grid, Move { crystal: [column, row], symmetry, delay: 0.0 });
            let [x, y] = grid.centre(row, column);
            let [dx, dy] = [f64::from(photon.x) - x, f64::from(photon.y) - y];
            let furthest = [x + 20.0 * dx.signum(), y + 20.0 * dy.signum()];
            let stayed = furthest.iter().zip(grid.half_size()).all(|(at, half)| at.abs() < half);
            let index = grid.index([0, (row as f64 + dy) as usize, (column as f64 + dx) as usize]);
            let expected = Vec::from_iter(stayed.then_some(Pulse { index, energy: 7.0, time: 0.0 }));
            assert_eq!(sums.take(), expected, "{photon:?}");
        }
    }
}
