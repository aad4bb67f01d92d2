//! Reads a file of any format as batches of events.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Event, Result, Units, invalid, refuse};

use crate::{
    Field, Form, Header, Layout, Rows, Table,
    assembly::Assembly,
    feed::Feed,
    formats::{Format, Opened},
    images::Images,
    names::no_column,
    panics::contain,
    plan::Plan,
};

/// What a file holds, whether or not that makes events.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub format: &'static str,
    pub tables: Vec<Table>,
}

impl Catalogue {
    pub fn read(path: &Path, layout: &Layout) -> Result<Self> {
        let (format, opened) = open(path, layout).at(path.display())?;
        Ok(Self { format: format.name, tables: opened.tables })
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
    pub units: Units,
    /// What to say to those who need a z, if the hits have none.
    no_depth: Option<String>,
}

impl Contents {
    /// How many events there are, where that is known without reading them.
    pub fn events(&self) -> Option<u64> {
        match self.rows {
            Rows::Hits | Rows::Labels => None,
            Rows::Events(count) | Rows::Images(count, _) => Some(count),
        }
    }

    /// Refuses hits without a z or a layer, unless the user has left those out.
    pub fn require_depth(&self) -> Result<()> {
        self.no_depth.as_ref().map_or(Ok(()), |message| Err(invalid!("{message}")))
    }
}

/// Gives batches of bounded size, and nothing after an error. Without a z or a layer, all hits are at z = 0.
pub struct EventReader {
    path: PathBuf,
    contents: Contents,
    /// `None` after the end or an error.
    feed: Option<Feed>,
    assembly: Assembly,
}

fn open(path: &Path, layout: &Layout) -> Result<(&'static Format, Opened)> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => refuse!("there is no such file. Check its name"),
        Ok(file) if file.is_dir() => refuse!("it is a folder. Name the files in it"),
        Ok(file) if !file.is_file() => refuse!("it is not an ordinary file. Save it to one first"),
        Ok(file) if file.len() == 0 => refuse!("it is empty. Copy or make it again"),
        other => other?,
    };
    let format = Format::for_reading(path)?;
    Ok((format, contain(|| (format.open)(path, &layout.columns))?))
}

impl EventReader {
    /// The file's extension picks the format.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self> {
        Self::new(path, layout, Plan::events).at(path.display())
    }

    /// Reads a table with a row an event and some of [`Field::LABELS`], as events without hits.
    pub fn open_labels(path: &Path, layout: &Layout) -> Result<Self> {
        Self::new(path, &layout.of_truth(), Plan::labels).at(path.display())
    }

    /// Reads a table of true photons, as events with a hit for each.
    pub fn open_photons(path: &Path, layout: &Layout) -> Result<Self> {
        Self::new(path, &layout.of_truth(), Plan::photons).at(path.display())
    }

    fn new(path: &Path, layout: &Layout, plan: fn(&[Table], &Layout) -> Result<Plan>) -> Result<Self> {
        let (format, Opened { header, axes, tables, read }) = open(path, layout)?;
        let detector = layout.detector.clone().or_else(|| header.detector.clone());
        let layout = Layout { detector, axes: layout.axes.or(axes), ..layout.clone() };
        let Plan { table: place, selection, rows, units } = plan(&tables, &layout)?;
        let table = &tables[place];
        let mut blocks = contain(|| read(place, &selection))?;
        let mut fields: Vec<Field> = selection.iter().map(|&(field, _)| field).collect();
        if let (Rows::Images(_, axes), Some(detector)) = (rows, &layout.detector) {
            blocks = Box::new(Images::new(blocks, axes, detector.grid()));
            fields.splice(..1, Images::FIELDS);
        }
        let has_depth = fields.contains(&Field::Z) || fields.contains(&Field::Layer);
        let mut contents = Contents {
            header,
            tree: table.name.clone(),
            rows,
            has_entries: format.has_entries(),
            fields: BTreeMap::new(),
            units: layout.units.or(units),
            no_depth: (!has_depth && layout.columns.get(Field::Z).is_none())
                .then(|| no_column(Field::Z, table).to_string()),
        };
        for &(field, at) in &selection {
            contents.fields.entry(field).or_default().push(table.columns[at].name.clone());
        }
        let mut feed = Feed::new(blocks, fields);
        let may_be_of_steps = |&(field, at): &(Field, usize)| {
            field == Field::Pdg && (rows == Rows::Hits || table.columns[at].form != Form::Single)
        };
        if selection.iter().any(may_be_of_steps) && layout.columns.get(Field::Pdg).is_none() && feed.drop_pdg_of_steps()
        {
            contents.fields.remove(&Field::Pdg);
        }
        let assembly = Assembly::new(rows, contents.units, layout);
        Ok(Self { path: path.to_owned(), contents, feed: Some(feed), assembly })
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    fn read(&mut self) -> Result<Option<Vec<Event>>> {
        while let Some(mut feed) = self.feed.take() {
            let Some(block) = feed.next()? else { return Ok(self.assembly.open.take().map(|last| vec![last])) };
            let (events, ()) = rayon::join(|| self.assembly.add_block(&block), || feed.read_ahead());
            let events = events?;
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
        self.read().at(self.path.display()).transpose()
    }
}
