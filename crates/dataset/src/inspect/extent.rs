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

#[inline]
fn widen(range: &mut Option<[f32; 2]>, value: f32) {
    let [low, high] = range.get_or_insert([value; 2]);
    if value < *low {
        *low = value;
    } else if value > *high {
        *high = value;
    }
}

impl Extent {
    pub(super) fn add(&mut self, hits: &[Hit]) {
        for hit in hits {
            widen(&mut self.x, hit.x);
            widen(&mut self.y, hit.y);
            widen(&mut self.z, hit.z);
            if let Some(time) = hit.time {
                widen(&mut self.time, time);
            }
        }
    }

    pub(super) fn positions(&self) -> Option<String> {
        let range = |range: Option<[f32; 2]>| range.map(|[low, high]| format!("{low:.1} to {high:.1}"));
        Some(format!("x = {}, y = {}, z = {} mm", range(self.x)?, range(self.y)?, range(self.z)?))
    }
}
