//! Decides which table of a file has the events, and which of its columns holds what.

use caloscope_core::{Context, Detector, Error, Result, Units, invalid, refuse};

use crate::{
    Axes, ColumnNames, Field, Form, Heading, Layout, Table, edm4hep,
    names::{Selection, leave_out, no_column},
    table::listed,
};

/// What a row of a table is, and how many events that makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    Hits,
    Events(u64),
    Images(u64, Axes),
    Labels,
}

pub struct Plan {
    pub table: usize,
    pub selection: Selection,
    pub rows: Rows,
    /// The format's own.
    pub units: Units,
}

impl Plan {
    pub fn events(tables: &[Table], layout: &Layout) -> Result<Self> {
        let has_hits = |table: &Table| layout.columns.has_hits(table) || !edm4hep::collections(table).is_empty();
        let has_images = |table: &Table| table.columns.iter().any(|column| column.form.axes().len() > 1);
        let table = match &layout.tree {
            Some(name) if tables.iter().all(|table| !table.name.is_empty()) => Table::find(tables, name)?,
            _ if tables.iter().any(has_hits) => only(tables, has_hits)?,
            _ => only(tables, has_images)?,
        };
        let own = &tables[table];
        let is_one_array = matches!(&own.columns[..], [Heading { form: Form::Array(_), .. }]);
        let plan = if !has_hits(own) && (has_images(own) || is_one_array) { images } else { hits };
        let plan = plan(own, layout).and_then(|plan| Self { table, ..plan }.checked(own));
        if tables.len() > 1 { plan.at(format_args!("tree {:?}", own.name)) } else { plan }
    }

    /// For a table with a row an event and no hits. `--columns` also names those of the events' own file.
    pub fn labels(tables: &[Table], layout: &Layout) -> Result<Self> {
        let has_labels = |table: &Table| {
            Field::LABELS.into_iter().any(|field| !layout.columns.within(table).candidates(field, table).is_empty())
        };
        let table = only(tables, has_labels)?;
        let own = &tables[table];
        let selection = match own.columns.len() {
            _ if has_labels(own) => layout.columns.within(own).select(Field::OF_EVENT, own)?,
            1 => vec![(Field::Class, 0)],
            _ => return Err(no_column(Field::Class, own)),
        };
        Self { table, selection, rows: Rows::Labels, units: Units::default() }.checked(own)
    }

    /// For a table of true photons, which are read as its hits: from `true_x` and so on, or else from `x`.
    pub fn photons(tables: &[Table], layout: &Layout) -> Result<Self> {
        let usual = ColumnNames::default();
        let has_truth = |table: &Table| !layout.columns.within(table).candidates(Field::TrueEnergy, table).is_empty();
        let table = only(tables, has_truth).or_else(|_| only(tables, |table| usual.has_hits(table)))?;
        let (own, names) = (&tables[table], layout.columns.within(&tables[table]));
        let places = names.select_photons(own)?.into_iter().map(|(_, at)| at);
        let mut selection: Selection = [Field::X, Field::Y, Field::Energy].into_iter().zip(places).collect();
        if selection.is_empty() {
            selection = usual.select_hits(own)?;
        }
        selection.extend(names.select([Field::Event, Field::Run], own)?);
        Self { table, ..Self::of_hits(own, selection, layout)? }.checked(own)
    }

    /// The first column tells whether a row is a hit or an event.
    fn of_hits(table: &Table, selection: Selection, layout: &Layout) -> Result<Self> {
        let first = &table.columns[selection[0].1];
        let rows = if first.form == Form::Single { Rows::Hits } else { Rows::Events(first.rows.unwrap_or(0)) };
        if rows == Rows::Hits && selection.iter().all(|&(field, _)| field != Field::Event) {
            return Err(no_column(Field::Event, table));
        }
        let index = selection.iter().find(|(field, _)| Field::OF_CELL.contains(field));
        if let (Some(&(_, at)), None) = (index, &layout.detector) {
            let name = &table.columns[at].name;
            refuse!(
                "column {name:?} holds cell indices, which do not say which detector they are from. Add --detector"
            );
        }
        Ok(Self { table: 0, selection, rows, units: Units::default() })
    }

    fn checked(self, table: &Table) -> Result<Self> {
        let first = &table.columns[self.selection[0].1];
        for &(field, at) in &self.selection {
            let Heading { name, form, rows } = &table.columns[at];
            let fix = if field.is_of_hit() { "Check --columns".to_owned() } else { leave_out(field) };
            if *form == Form::Other {
                refuse!("column {name:?} holds neither numbers, nor lists of numbers, nor text. {fix}");
            }
            if let Some((own, due)) = rows.zip(first.rows).filter(|(own, due)| own != due) {
                refuse!("its columns differ in length: {name:?} has {own} rows, and {:?} has {due}. {fix}", first.name);
            }
        }
        Ok(self)
    }
}

/// A file's only table, or its only one that `fits`.
fn only(tables: &[Table], fits: impl Fn(&Table) -> bool) -> Result<usize> {
    let fitting: Vec<usize> = (0..tables.len()).filter(|&at| tables.len() == 1 || fits(&tables[at])).collect();
    match fitting[..] {
        [only] => Ok(only),
        [] if tables.is_empty() => refuse!("it holds no tree, table or array"),
        [] => {
            let holds = tables.iter().map(|table| format!("{:?} has {}", table.name, listed(table.names())));
            refuse!(
                "none of its trees has hits with positions and energies by the usual names: {}. \
                 Add --tree NAME, and --columns x=NAME,y=NAME,z=NAME,energy=NAME",
                holds.take(8).collect::<Vec<_>>().join("; ")
            )
        }
        _ => refuse!(
            "several of its trees could be meant. Add one of {}",
            listed(fitting.iter().map(|&at| format!("--tree {}", tables[at].name)))
        ),
    }
}

fn hits(table: &Table, layout: &Layout) -> Result<Plan> {
    let (names, collections) = (&layout.columns, edm4hep::collections(table));
    let is_edm4hep = !layout.collections.is_empty() || !collections.is_empty() && !names.has_hits(table);
    let mut selection =
        if is_edm4hep { edm4hep::select(table, &layout.collections)? } else { names.select_hits(table)? };
    let first = &table.columns[selection[0].1];
    let is_in = |collection: &&str| first.name.strip_prefix(collection).is_some_and(|rest| rest.starts_with('.'));
    let units = if collections.iter().any(is_in) { edm4hep::UNITS } else { Units::default() };
    let of_event = Field::OF_EVENT.into_iter().filter(|&field| field != Field::File || first.form == Form::Single);
    selection.extend([names.select(of_event, table)?, names.select_photons(table)?].concat());
    Ok(Plan { units, ..Plan::of_hits(table, selection, layout)? })
}

/// The images are the array that is named as the energy, or else the only one with the most axes.
fn images(table: &Table, layout: &Layout) -> Result<Plan> {
    let rank = |at: usize| table.columns[at].form.axes().len();
    let most = (0..table.columns.len()).map(rank).max();
    let deepest: Vec<usize> = (0..table.columns.len()).filter(|&at| Some(rank(at)) == most).collect();
    let named = layout.columns.select([Field::Energy], table)?.pop().filter(|&(_, at)| rank(at) > 0);
    let ((Some((_, at)), _) | (None, &[at])) = (named, &deepest[..]) else {
        let options = deepest.iter().map(|&at| format!("--columns energy={}", table.columns[at].name));
        refuse!("several of its arrays could be the images. Add one of {}", listed(options));
    };
    let shape = [&[table.columns[at].rows.unwrap_or(0)], table.columns[at].form.axes()].concat();
    let detector = layout.detector.as_ref().ok_or_else(|| no_detector(&shape, layout))?;
    let axes = Axes::choose(layout.axes, &shape, detector)?;
    let mut selection = vec![(Field::Energy, at)];
    let is_one_image = shape == axes.shape(detector.grid());
    if !is_one_image {
        selection
            .extend([layout.columns.select(Field::OF_EVENT, table)?, layout.columns.select_photons(table)?].concat());
    }
    let rows = Rows::Images(if is_one_image { 1 } else { shape[0] }, axes);
    Ok(Plan { table: 0, selection, rows, units: Units::default() })
}

fn no_detector(shape: &[u64], layout: &Layout) -> Error {
    let mut built_in = Detector::built_in_names().filter_map(|name| Detector::open(name).ok());
    let fix = match built_in.find(|detector| !Axes::fitting(shape, detector.grid()).is_empty()) {
        Some(detector) => {
            let axes = Axes::choose(layout.axes, shape, &detector).err().map(|error| format!(". Also, {error}"));
            format!("Their shape fits --detector {}{}", detector.name(), axes.unwrap_or_default())
        }
        None => format!("Add --detector, with a grid that fits the shape {shape:?}"),
    };
    invalid!("images do not say which detector they are from. {fix}")
}
