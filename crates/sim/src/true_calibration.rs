//! The gains that a simulation gives its channels, as a table against which a calibration can be checked.

use caloscope_core::{Detector, Result, refuse};
use caloscope_io::{TableWriter, Target, Value};

use crate::Readout;

const MAX_CHANNELS: u32 = 1 << 24;

/// Writes a row for each channel, as «calibration» takes it: its `mip` in MeV, or without one its `factor`.
pub fn write_true_calibration(detector: &Detector, target: &Target) -> Result<()> {
    if detector.index_count() > MAX_CHANNELS {
        refuse!("{} has over {MAX_CHANNELS} channels, which is the limit for «true_calibration»", detector.name());
    }
    let has_mips = detector.sections().iter().all(|section| section.response.mip.is_some());
    let columns = ["layer", "row", "column", "x", "y", "z", if has_mips { "mip" } else { "factor" }, "status"];
    let mut table = TableWriter::create(target.file(&[])?, &columns.map(str::to_owned))?;
    let readout = Readout::new(detector);
    for index in (0..detector.index_count()).filter(|&index| detector.has_cell(index)) {
        let gain = readout.gain(index);
        let constant = match detector.section_of(index).response.mip {
            Some(mip) if has_mips => gain * mip.0 as f32,
            _ if gain > 0.0 => gain.recip(),
            _ => 0.0,
        };
        let place = detector.place(index).map(|at| Value::Integer(at as i64));
        let centre = detector.centre(index).map(|mm| Value::Float(mm as f32));
        let status = Value::Text(if gain > 0.0 { "ok" } else { "dead" });
        table.row(&[&place[..], &centre, &[Value::Float(constant), status]].concat())?;
    }
    table.finish()
}
