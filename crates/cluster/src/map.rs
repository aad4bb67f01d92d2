//! Square bins over the whole face of the detector, several to a crystal.

use caloscope_core::Grid;

/// A value in each bin. Rows run along y.
#[derive(Clone, Debug, PartialEq)]
pub struct FaceMap {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f32>,
    /// What the values are, with their unit.
    pub quantity: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct FaceBins {
    pub rows: usize,
    pub columns: usize,
    /// A bin's side in mm.
    pub side: f32,
}

impl FaceBins {
    pub fn new(grid: Grid, per_crystal: usize) -> Self {
        Self {
            rows: grid.rows * per_crystal,
            columns: grid.columns * per_crystal,
            side: grid.pitch.0 as f32 / per_crystal as f32,
        }
    }

    pub fn count(self) -> usize {
        self.rows * self.columns
    }

    /// The bin under a position, if the face reaches there.
    pub fn at(self, x: f32, y: f32) -> Option<usize> {
        let along = |mm: f32, bins: usize| {
            let place = mm / self.side + bins as f32 / 2.0;
            (0.0..=bins as f32).contains(&place).then(|| (place as usize).min(bins - 1))
        };
        Some(along(y, self.rows)? * self.columns + along(x, self.columns)?)
    }

    /// x and y in mm.
    pub fn centre(self, bin: usize) -> [f32; 2] {
        [(bin % self.columns, self.columns), (bin / self.columns, self.rows)]
            .map(|(index, bin_count)| (index as f32 + 0.5 - bin_count as f32 / 2.0) * self.side)
    }

    /// The square of bins up to `reach` away, as far as the face goes.
    pub fn around(self, bin: usize, reach: usize) -> impl Iterator<Item = usize> {
        let span = move |index: usize, bin_count: usize| index.saturating_sub(reach)..bin_count.min(index + reach + 1);
        span(bin / self.columns, self.rows)
            .flat_map(move |row| span(bin % self.columns, self.columns).map(move |column| row * self.columns + column))
    }

    /// The bins above `threshold` that no bin up to `reach` away exceeds, the highest first. Of equal ones, the first
    /// counts.
    pub fn peaks(self, values: &[f32], threshold: f32, reach: usize) -> Vec<usize> {
        let is_higher =
            |other: usize, bin: usize| values[other] > values[bin] || (values[other] == values[bin] && other < bin);
        let is_peak =
            |&bin: &usize| values[bin] > threshold && !self.around(bin, reach).any(|other| is_higher(other, bin));
        let mut peaks: Vec<usize> = (0..self.count()).filter(is_peak).collect();
        peaks.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        peaks
    }

    pub fn map(self, values: Vec<f32>, quantity: &'static str) -> FaceMap {
        FaceMap { rows: self.rows, columns: self.columns, values, quantity }
    }
}
