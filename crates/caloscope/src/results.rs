//! Computes something of each of a source's events, and writes it as rows of a table.

use caloscope_core::{Context, Progress, Result, refuse};
use caloscope_io::{TableWriter, Target, Value};

use crate::reading::{Shower, Showers, Source};

pub struct Results<'a> {
    pub source: &'a Source,
    pub showers: Showers,
    pub target: &'a Target,
    pub progress: &'a dyn Progress,
}

/// Takes an event's rows, without the columns that say which event it is.
pub type Rows<'a> = &'a mut dyn FnMut(&[Value]) -> Result<()>;

impl Results<'_> {
    /// Puts `event` before `columns`, and after them `run` and `file` where those tell events apart.
    /// Returns the number of events.
    pub fn write<T>(
        self,
        columns: Vec<String>,
        compute: impl Fn(&[Shower]) -> Vec<T>,
        mut rows: impl FnMut(T, Rows) -> Result<()>,
    ) -> Result<u64> {
        let Self { source, showers, target, progress } = self;
        let files: Vec<String> = source.files.iter().map(|input| input.path.display().to_string()).collect();
        let (has_runs, has_files) = (showers.has_runs(), files.len() > 1);
        let places = [has_runs.then_some("run"), has_files.then_some("file")].into_iter().flatten();
        let names: Vec<String> =
            ["event".to_owned()].into_iter().chain(columns).chain(places.map(str::to_owned)).collect();
        let (mut table, mut events) = (TableWriter::create(target.file(&source.paths())?, &names)?, 0);
        progress.start(&format!("Writing {}", target.path.display()), showers.total());
        for batch in showers {
            let batch = batch?;
            for (Shower { event, file, .. }, result) in batch.iter().zip(compute(&batch)) {
                let mut row = |values: &[Value]| {
                    if values.iter().any(|value| matches!(value, Value::Float(number) if !number.is_finite())) {
                        refuse!("its energies are so large that the network overflows. Check them, and --units");
                    }
                    let mut row = [&[Value::Integer(event.number)], values].concat();
                    row.extend(has_runs.then(|| event.run.map_or(Value::Missing, Value::Integer)));
                    row.extend(has_files.then(|| Value::Text(&files[*file])));
                    table.row(&row)
                };
                rows(result, &mut row).at(format_args!("{}: event {}", files[*file], event.number))?;
            }
            events += batch.len() as u64;
            progress.reach(events)?;
        }
        table.finish()?;
        Ok(events)
    }
}
