//! Computes something of each of a source's events, and writes it as rows of a table or entries of a friend tree.

use caloscope_core::{Context, Progress, Result, refuse};
use caloscope_io::{Destination, FriendWriter, Sheet, Sink, TableWriter, Value};

use caloscope_dataset::{Shower, ShowerBatches, Source};

pub struct ResultWriter<'a> {
    pub source: &'a Source,
    pub showers: ShowerBatches,
    pub target: Destination<'a>,
    pub progress: &'a dyn Progress,
}

/// Takes an event's rows, without the columns that say which event it is.
pub type Rows<'a> = &'a mut dyn FnMut(&[Value]) -> Result<()>;

enum Writer {
    Table(TableWriter),
    Friend(FriendWriter),
}

impl ResultWriter<'_> {
    /// Adds the columns `event`, and `run` and `file` where those tell events apart. Returns the number of events.
    pub fn write<T: Send>(
        self,
        sheet: &Sheet,
        compute: impl Fn(&[Shower]) -> Vec<T> + Sync,
        mut rows: impl FnMut(T, Rows) -> Result<()>,
    ) -> Result<u64> {
        let Self { source, mut showers, target, progress } = self;
        let files: Vec<String> = source.files.iter().map(|input| input.path.display().to_string()).collect();
        let (has_runs, has_files) = (showers.has_runs(), files.len() > 1);
        let keys = [Some("event"), has_runs.then_some("run"), has_files.then_some("file")];
        let keys: Vec<String> = keys.into_iter().flatten().map(str::to_owned).collect();
        let mut writer = match target.open(&source.paths())? {
            Sink::File(output) if output.target().extension() == "root" => {
                Writer::Friend(FriendWriter::create(output, &keys, sheet)?)
            }
            output => Writer::Table(TableWriter::create(output, &[&keys[..1], &sheet.columns, &keys[1..]].concat())?),
        };
        let mut events = 0;
        progress.start(&format!("Writing {target}"), showers.total());
        let mut next = showers.next();
        while let Some(batch) = next.transpose()? {
            // Much of reading takes one thread, so the others compute meanwhile.
            let mut results = Vec::new();
            next = rayon::in_place_scope(|scope| {
                scope.spawn(|_| results = compute(&batch));
                showers.next()
            });
            for (shower @ Shower { event, file, .. }, result) in batch.iter().zip(results) {
                let mut keys = vec![Value::Integer(event.number)];
                keys.extend(has_runs.then(|| event.run.map_or(Value::Missing, Value::Integer)));
                keys.extend(has_files.then(|| Value::Text(&files[*file])));
                rows(result, &mut |values| writer.row(&keys, values))
                    .at(format_args!("{}: event {}", files[*file], event.number))?;
                if let Writer::Friend(friend) = &mut writer {
                    friend.end_event(&keys, showers.entries(shower))?;
                }
            }
            events += batch.len() as u64;
            progress.reach(events)?;
        }
        match writer {
            Writer::Table(table) => table.finish()?,
            Writer::Friend(friend) => friend.finish()?,
        }
        Ok(events)
    }
}

impl Writer {
    fn row(&mut self, keys: &[Value], values: &[Value]) -> Result<()> {
        if values.iter().any(|value| matches!(value, Value::Float(number) if !number.is_finite())) {
            refuse!("its energies are so large that the network overflows. Check them, and «units»");
        }
        match self {
            Self::Table(table) => table.row(&[&keys[..1], values, &keys[1..]].concat()),
            Self::Friend(friend) => friend.row(values),
        }
    }
}
