//! A benchmark as text.

use std::fmt;

use super::{Benchmark, Peak, Rate, Timing};
use crate::device::Difference;

impl Benchmark {
    /// What the times hold for, in words.
    pub fn machine(&self) -> String {
        format!("{} on {} threads, training in {}", self.device, self.threads, self.precision)
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.machine())?;
        if let Some(Peak { f32, bf16 }) = self.peak {
            let in_bf16 = bf16.map(|rate| format!(", and {:.0} in bf16", 1e-9 * rate)).unwrap_or_default();
            writeln!(f, "Peak: {:.0} billion multiply-adds per second in f32{in_bf16}", 1e-9 * f32)?;
        }
        let compared = self.rows.iter().any(|row| row.difference.is_some());
        let [above, below] = if compared { ["  Difference from CPU", "   Outputs  Gradients"] } else { [""; 2] };
        writeln!(f, "{:>63}{:>27}{above}", "Training", "Inference")?;
        let rates = "   Batch  Events/s  Of peak";
        writeln!(f, "Model           Parameters Size [MB]{rates}{rates}{below}")?;
        for Timing { model, parameters, megabytes, training, inference, difference } in &self.rows {
            write!(f, "{model:14}{parameters:12}{megabytes:10.2}")?;
            for Rate { batch, events_per_second, share_of_peak } in [training, inference] {
                let share = share_of_peak.map_or("-".to_owned(), |share| format!("{:.0}%", 100.0 * share));
                write!(f, "{batch:8}{events_per_second:10.*}{share:>9}", usize::from(*events_per_second < 100.0))?;
            }
            if let Some(Difference { outputs, gradients }) = difference {
                write!(f, "{outputs:10.0e}{gradients:11.0e}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
