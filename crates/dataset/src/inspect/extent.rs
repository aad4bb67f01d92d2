//! Where and when the hits are.

use caloscope_core::Hit;
use serde::Serialize;

/// The lowest and the highest value of each quantity, in mm and ns. It is `None` where no hit has it.
#[derive(Debug, Default, Serialize)]
pub struct Extent {
    pub x: Option<[f32; 2]>,
    pub y: Option<[f32; 2]>,
    pub z: Option<[f32; 2]>,
    pub time: Option<[f32; 2]>,
}

fn widen(range: &mut Option<[f32; 2]>, values: impl Iterator<Item = f32>) {
    let [start_low, start_high] = range.unwrap_or([f32::INFINITY, f32::NEG_INFINITY]);
    let [low, high] = values.fold([start_low, start_high], |[low, high], value| [low.min(value), high.max(value)]);
    *range = (low <= high).then_some([low, high]);
}

impl Extent {
    pub(super) fn add(&mut self, hits: &[Hit]) {
        widen(&mut self.x, hits.iter().map(|hit| hit.x));
        widen(&mut self.y, hits.iter().map(|hit| hit.y));
        widen(&mut self.z, hits.iter().map(|hit| hit.z));
        widen(&mut self.time, hits.iter().filter_map(|hit| hit.time));
    }

    pub(super) fn positions(&self) -> Option<String> {
        let range = |range: Option<[f32; 2]>| range.map(|[low, high]| format!("{low:.1} to {high:.1}"));
        Some(format!("x = {}, y = {}, z = {} mm", range(self.x)?, range(self.y)?, range(self.z)?))
    }
}
