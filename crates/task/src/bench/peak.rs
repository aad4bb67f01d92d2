//! The most multiply-adds that the device can do, and the share of that which a model reaches.

use std::time::Instant;

use caloscope_nn::{MultiplyAdds, Precision};
use serde::Serialize;

use crate::device::Device;

/// Other programs can only slow the loop, so the best of this many tries counts. Together they outlast a program's start.
const TRIES: usize = 200;

/// Multiply-adds per second on all threads, in a loop that does nothing else.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Peak {
    pub f32: f64,
    pub bf16: Option<f64>,
}

impl Peak {
    /// `None` for a device that has no such loop.
    pub fn measure(device: &Device) -> Option<Self> {
        let rate = |precision| {
            let one_try = |_| {
                let start = Instant::now();
                let done: Option<u64> = rayon::broadcast(|_| device.multiply_add_loop(precision)).into_iter().sum();
                Some(done? as f64 / start.elapsed().as_secs_f64())
            };
            (0..TRIES).filter_map(one_try).reduce(f64::max)
        };
        let has_bf16 = device.fastest_precision() == Precision::Bf16;
        Some(Self { f32: rate(Precision::F32)?, bf16: has_bf16.then(|| rate(Precision::Bf16)).flatten() })
    }

    /// The time that this work would take at the peak of each precision.
    pub fn seconds_for(self, work: MultiplyAdds) -> f64 {
        work.f32 as f64 / self.f32 + self.bf16.map_or(0.0, |rate| work.bf16 as f64 / rate)
    }
}
