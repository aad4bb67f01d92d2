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
        if matches!(writer, Writer::Friend(_)) {
            showers = showers.with_cut_events();
        }
        let mut events = 0;
        let mut events_read = 0;
        progress.start(&format!("Writing {target}"), showers.total());
        let mut next = showers.next();
        while let Some(batch) = next.transpose()? {
            let are_cut: Vec<bool> = batch.iter().map(|shower| shower.is_cut).collect();
            let (cut, batch): (Vec<Shower>, Vec<Shower>) = batch.into_iter().partition(|shower| shower.is_cut);
            // Much of reading takes one thread, so the others compute meanwhile.
            let mut results = Vec::new();
            next = rayon::in_place_scope(|scope| {
                if !batch.is_empty() {
                    scope.spawn(|_| results = compute(&batch));
                }
                showers.next()
            });
            // An event that is cut has no result, and only keeps its entries in a friend tree.
            let mut cut = cut.iter().map(|shower| (shower, None));
            let mut computed = batch.iter().zip(results.into_iter().map(Some));
            let in_order = are_cut.iter().filter_map(|&is_cut| if is_cut { cut.next() } else { computed.next() });
            for (shower @ Shower { event, file, .. }, result) in in_order {
                let mut keys = vec![Value::Integer(event.number)];
                keys.extend(has_runs.then(|| event.run.map_or(Value::Missing, Value::Integer)));
                keys.extend(has_files.then(|| Value::Text(&files[*file])));
                if let Some(result) = result {
                    rows(result, &mut |values| writer.row(&keys, values))
                        .at(format_args!("{}: event {}", files[*file], event.number))?;
                }
                if let Writer::Friend(friend) = &mut writer {
                    friend.end_event(&keys, showers.entries(shower))?;
                }
            }
            events += batch.len() as u64;
            events_read += are_cut.len() as u64;
            progress.reach(events_read)?;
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
