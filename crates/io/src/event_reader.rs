//! Reads a file of any format as batches of events.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::Path};

use caloscope_core::{Context, Detector, Event, Result, invalid, refuse};

use crate::{
    BranchPlan, Field, FileUnits, Header, Layout, ReadEvent, Rows, Storage, Table, Unit,
    assembly::Assembly,
    branches::NumberCoding,
    conversion::Conversion,
    feed::Feed,
    formats::{Format, OpenedFile, UserNames},
    layouts::image_arrays::calogan_of,
    names::{Selection, no_column},
    panics::contain,
    plan::ReadPlan,
    times::TimeUse,
};

/// What a file holds, whether or not that makes events.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub format: &'static str,
    pub tables: Vec<Table>,
}

impl Catalogue {
    pub fn read<'a>(storage: impl Into<Storage<'a>>, layout: &Layout) -> Result<Self> {
        let storage = storage.into();
        let (format, opened) = open(storage, layout).at(storage)?;
        Ok(Self { format, tables: opened.tables })
    }

    /// Whether the file is known to have no row at all, as one of a failed job.
    pub fn is_empty(&self) -> bool {
        self.tables.iter().flat_map(|table| &table.columns).all(|column| column.rows == Some(0))
    }
}

/// What a file says about its events before they are read.
#[derive(Clone, Debug)]
pub struct Contents {
    pub header: Header,
    /// The name of the tree or group that is read; empty if the format has none.
    pub tree: String,
    pub rows: Rows,
    /// Whether a row is an entry of a ROOT tree, which a friend tree must match.
    pub has_entries: bool,
    /// The names of the columns of each field that is read.
    pub fields: BTreeMap<Field, Vec<String>>,
    /// Those that the user states, or else the format's own.
    pub units: FileUnits,
    pub branches: BranchPlan,
    event_count: Option<u64>,
    /// What to say to those who need a z, if the hits have none.
    no_depth: Option<String>,
}

impl Contents {
    /// For a file without entries.
    pub fn of_empty_file(layout: &Layout) -> Self {
        Self {
            header: Header::default(),
            tree: String::new(),
            rows: Rows::Events,
            has_entries: false,
            fields: BTreeMap::new(),
            units: layout.units.in_format(FileUnits::with_energies_in(Unit::MEV)),
            branches: BranchPlan::default(),
            event_count: Some(0),
            no_depth: None,
        }
    }

    /// How many events there are, where that is known without reading them.
    pub fn events(&self) -> Option<u64> {
        self.event_count
    }

    /// Refuses hits without a z or a layer, unless the user has left those out.
    pub fn require_depth(&self) -> Result<()> {
        self.no_depth.as_ref().map_or(Ok(()), |message| Err(invalid!("{message}")))
    }
}

/// Gives batches of bounded size, and nothing after an error. Without a z or a layer, all hits are in the first layer.
///
/// As an iterator, it takes the first bad event for an error. [`Self::read_with_faults`] goes on after one.
pub struct EventReader {
    /// The file, for messages.
    name: String,
    contents: Contents,
    /// `None` after the end or an error.
    feed: Option<Feed>,
    assembly: Assembly,
}

/// Gives the format's name too.
pub(crate) fn open(storage: Storage, layout: &Layout) -> Result<(&'static str, OpenedFile)> {
    let path = match storage {
        Storage::File(path) => path,
        Storage::Memory(table) => return Ok(("arrays in memory", table.open())),
    };
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => refuse!("there is no such file. Check its name"),
        Ok(file) if file.is_dir() => refuse!("it is a folder. Name the files in it"),
        Ok(file) if !file.is_file() => refuse!("it is not an ordinary file. Save it to one first"),
        Ok(file) if file.len() == 0 => refuse!("it is empty. Copy or make it again"),
        other => other?,
    };
    let format = Format::for_reading(path)?;
    let needs_times = TimeUse::of(Field::Time, layout) == TimeUse::Needed;
    let user_names = UserNames { columns: &layout.columns, table: layout.tree.as_deref(), needs_times };
    Ok((format.name, contain(|| (format.open)(path, user_names))?))
}

impl EventReader {
    /// The file's extension picks the format.
    pub fn open<'a>(storage: impl Into<Storage<'a>>, layout: &Layout) -> Result<Self> {
        let storage = storage.into();
        Self::new(storage, layout, ReadPlan::events).at(storage)
    }

    /// Reads a table with a row an event and some of [`Field::LABELS`], as events without hits.
    pub fn open_labels(path: &Path, tree: Option<&str>, layout: &Layout) -> Result<Self> {
        Self::new(path.into(), &layout.for_second_table(tree), ReadPlan::labels).at(path.display())
    }

    /// Reads a table of true photons, as events with a hit for each.
    pub fn open_photons(path: &Path, tree: Option<&str>, layout: &Layout) -> Result<Self> {
        let layout = Layout { units: layout.units.for_photons(), ..layout.for_second_table(tree) };
        Self::new(path.into(), &layout, ReadPlan::photons).at(path.display())
    }

    /// Reads a table with a row a channel, as events with one hit in that channel. Its other columns are their branches.
    pub fn open_channels(path: &Path, layout: &Layout) -> Result<Self> {
        let open = |layout: &Layout| Self::new(path.into(), layout, ReadPlan::channels);
        let layouts = layout.for_channels();
        let fitting = layouts.iter().find_map(|layout| open(layout).ok());
        fitting.map_or_else(|| open(&layouts[0]), Ok).at(path.display())
    }

    fn new(storage: Storage, layout: &Layout, make_plan: fn(&[Table], &Layout) -> Result<ReadPlan>) -> Result<Self> {
        let (format, OpenedFile { mut header, axes, hit_counts, tables, read }) = open(storage, layout)?;
        header.detector = header.detector.or_else(|| calogan_of(&tables).filter(|_| layout.detector.is_none()));
        let detector = layout.detector.clone().or_else(|| header.detector.clone());
        let mut layout = Layout { detector, axes: layout.axes.or(axes), ..layout.clone() };
        layout.columns.extend(hit_counts.map(|name| (Field::HitCount, name.to_owned())));
        let mut plan = make_plan(&tables, &layout)?;
        let table = &tables[plan.table];
        let branches = plan.add_branches(table, &layout.branches)?;
        // An open file gives one set of columns, so it is opened again for a second.
        let mut unused_read = Some(read);
        let read_columns = |columns: &Selection| {
            let read = match unused_read.take() {
                Some(read) => read,
                None => open(storage, &layout)?.1.read,
            };
            contain(|| read(plan.table, columns))
        };
        let mut feed = Feed::new(&plan, table, &layout, read_columns);
        let unsound = feed.as_mut().map_or_else(|_| plan.doubtful_times.clone(), |feed| feed.unsound_times(&plan));
        if !unsound.is_empty() {
            layout.columns.extend(unsound.into_iter().map(|field| (field, String::new())));
            return Self::new(storage, &layout, make_plan);
        }
        let feed = feed?;
        // A file that names its detector is one of ours, and those are all in MeV.
        let file_unit = layout.receiver().filter(|_| header.detector.is_none()).and_then(Detector::file_unit);
        let units = plan.units(file_unit.map_or(Unit::MEV, |unit| Unit::nearest_energy(unit.0)), &layout);
        let mut fields = plan.sources(table, &layout);
        fields.retain(|&field, _| !feed.has_dropped(field));
        let rows = plan.rows(table);
        let has_depth =
            matches!(rows, Rows::Images(_)) || [Field::Z, Field::Layer].iter().any(|z| fields.contains_key(z));
        let may_be_flat = layout.columns.get(Field::Z).is_some() || fields.contains_key(&Field::CellId);
        let contents = Contents {
            header,
            tree: table.name.clone(),
            rows,
            has_entries: storage.has_entries(),
            fields,
            units,
            branches,
            event_count: plan.event_count(table),
            no_depth: (!has_depth && !may_be_flat).then(|| no_column(Field::Z, table).to_string()),
        };
        let coding = if Format::is_text(format) { NumberCoding::Text } else { NumberCoding::Binary };
        let assembly = Assembly::new(rows, Conversion::new(units, plan.first_cells(&layout), &layout), coding);
        Ok(Self { name: storage.to_string(), contents, feed: Some(feed), assembly })
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// The next batch, with each bad event in its place. `None` means that the file has ended.
    pub fn read_with_faults(&mut self) -> Result<Option<Vec<ReadEvent>>> {
        while let Some(mut feed) = self.feed.take() {
            let Some(block) = feed.next().at(&self.name)? else {
                return Ok(self.assembly.unfinished.take().map(|last| vec![last]));
            };
            let (events, ()) = rayon::join(|| self.assembly.add_block(&block), || feed.read_ahead());
            let events = events.at(&self.name)?;
            self.feed = Some(feed);
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }
}

impl Iterator for EventReader {
    type Item = Result<Vec<Event>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.read_with_faults().transpose()?;
        let events =
            batch.and_then(|batch| batch.into_iter().map(ReadEvent::sound).collect::<Result<Vec<_>>>().at(&self.name));
        if events.is_err() {
            self.feed = None;
        }
        Some(events)
    }
}
