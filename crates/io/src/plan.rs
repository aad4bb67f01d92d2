//! Decides which table of a file has the events, and which of its columns holds what.

use std::collections::BTreeMap;

use caloscope_core::{Context, Detector, Result, invalid, refuse};

use crate::{
    Axes, ColumnNames, Field, Form, Heading, Layout, Table, Unit,
    layouts::{
        cell_id::CellIdDecoder,
        edm4hep::{self, Primaries},
        images::{ImageArray, could_hold_images},
        point_cloud::PointCloud,
    },
    names::{Selection, leave_out, no_column},
    table::listed,
};

/// What a row of a table is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    Hits,
    /// An event, with its hits as lists or as arrays.
    Events,
    /// A hit in some columns and an event in the others, of which one counts each event's hits.
    CountedHits,
    Images(Axes),
    PointClouds,
    Labels,
}

/// How the hits are packed into their columns.
pub enum Packing {
    /// Each quantity has a column of its own.
    Columns,
    Concatenated,
    Images(ImageArray),
    PointCloud(PointCloud),
}

pub struct ReadPlan {
    /// The table's place among those of its file.
    pub table: usize,
    pub packing: Packing,
    pub hit_columns: Selection,
    /// Those with an event's number, labels and true photons.
    pub event_columns: Selection,
    /// EDM4hep's particles, of which the primary one labels an event.
    pub particle_columns: Option<Selection>,
    pub cell_ids: Option<CellIdDecoder>,
    /// The unit of energy that the format has, unless the user states another.
    pub energy_unit: Unit,
}

impl ReadPlan {
    fn new(packing: Packing, hit_columns: Selection, event_columns: Selection) -> Self {
        let energy_unit = Unit::MEV;
        Self { table: 0, packing, hit_columns, event_columns, particle_columns: None, cell_ids: None, energy_unit }
    }

    pub fn events(tables: &[Table], layout: &Layout) -> Result<Self> {
        let has_hits = |table: &Table| has_hits(table, layout);
        let has_images = |table: &Table| table.columns.iter().any(|column| could_hold_images(column, layout));
        let place = match named_table(tables, layout)? {
            Some(place) => place,
            None if tables.iter().any(has_hits) => only_table(tables, has_hits, &HITS)?,
            None => only_table(tables, has_images, &HITS)?,
        };
        let table = &tables[place];
        let plan =
            if holds_images(table, layout) { Self::of_images(table, layout) } else { Self::of_hits(table, layout) };
        let plan = plan.and_then(|plan| Self { table: place, ..plan }.checked(table, layout));
        if tables.len() > 1 { plan.at(format_args!("tree {:?}", table.name)) } else { plan }
    }

    /// For a table with a row an event and no hits. «columns» also names those of the events' own file.
    pub fn labels(tables: &[Table], layout: &Layout) -> Result<Self> {
        let has_labels = |table: &Table| {
            Field::LABELS.into_iter().any(|field| !layout.columns.within(table).candidates(field, table).is_empty())
        };
        let place = named_table(tables, layout)?.map_or_else(|| only_table(tables, has_labels, &LABELS), Ok)?;
        let table = &tables[place];
        let columns = match table.columns.len() {
            _ if has_labels(table) => layout.columns.within(table).select(Field::OF_EVENT, table)?,
            1 => vec![(Field::Class, 0)],
            _ => return Err(no_column(Field::Class, table)),
        };
        Self { table: place, ..Self::new(Packing::Columns, Vec::new(), columns) }.checked(table, layout)
    }

    /// For a table of true photons, which are read as its hits: from `true_x` and so on, or else from `x`.
    pub fn photons(tables: &[Table], layout: &Layout) -> Result<Self> {
        let usual = ColumnNames::default();
        let has_truth = |table: &Table| !layout.columns.within(table).candidates(Field::TrueEnergy, table).is_empty();
        let has_hits = |table: &Table| usual.has_places(table) && usual.has_hit_column(Field::Energy, table);
        let place = match named_table(tables, layout)? {
            Some(place) => place,
            None if tables.iter().any(has_truth) => only_table(tables, has_truth, &PHOTONS)?,
            None => only_table(tables, has_hits, &PHOTONS)?,
        };
        let table = &tables[place];
        let names = layout.columns.within(table);
        let true_columns = names.select_photons(table)?.into_iter().map(|(_, at)| at);
        let mut photons: Selection = [Field::X, Field::Y, Field::Energy].into_iter().zip(true_columns).collect();
        if photons.is_empty() && !has_hits(table) {
            refuse!("there are no columns x, y and energy among {}. {}", listed(table.names()), PHOTONS.naming);
        } else if photons.is_empty() {
            photons = [usual.select([Field::Energy], table)?, usual.select_places(table)?].concat();
        }
        let keys = names.select([Field::Event, Field::Run], table)?;
        Self { table: place, ..Self::new(Packing::Columns, photons, keys) }.checked(table, layout)
    }

    fn of_images(table: &Table, layout: &Layout) -> Result<Self> {
        let array = ImageArray::find(table, layout)?;
        let of_events = if array.is_one_image { Vec::new() } else { select_event_columns(table, &layout.columns)? };
        let energies = vec![(Field::Energy, array.column)];
        Ok(Self::new(Packing::Images(array), energies, of_events))
    }

    fn of_hits(table: &Table, layout: &Layout) -> Result<Self> {
        let names = &layout.columns;
        let collections = edm4hep::collections(table);
        let has_own_columns = names.has_places(table) && names.has_hit_column(Field::Energy, table);
        let is_edm4hep = !layout.collections.is_empty() || !collections.is_empty() && !has_own_columns;
        let mut packing = Packing::Columns;
        let hit_columns = if let Some(order) = &layout.point_cloud {
            let (cloud, mut columns) = PointCloud::select(order, table, names)?;
            if cloud.fields().all(|field| field != Field::Energy) {
                columns.extend(select_energy(table, &table.columns[columns[0].1], layout)?);
            }
            packing = Packing::PointCloud(cloud);
            columns
        } else if is_edm4hep {
            edm4hep::select_hits(table, &layout.collections, layout.cell_id.is_some())?
        } else {
            let places =
                if layout.cell_id.is_some() { select_cell_id(table, names) } else { names.select_places(table) }?;
            [select_energy(table, &table.columns[places[0].1], layout)?, places].concat()
        };
        let first = &table.columns[hit_columns[0].1];
        let mut plan = Self::new(packing, hit_columns, select_event_columns(table, names)?);
        match first.form {
            Form::Single => plan.find_concatenation(table, names)?,
            Form::Array(_) => plan.event_columns.extend(names.select([Field::HitCount], table)?),
            Form::List | Form::Other | Form::Unreadable(_) => {}
        }
        if plan.rows(table) == Rows::Hits {
            plan.event_columns.extend(names.select([Field::File], table)?);
        }
        let is_in = |collection: &&str| first.name.strip_prefix(collection).is_some_and(|rest| rest.starts_with('.'));
        if collections.iter().any(is_in) {
            plan.energy_unit = Unit::GEV;
            let needs_primary = !plan.primary_fields(names).is_empty();
            plan.particle_columns = edm4hep::select_particles(table).filter(|_| needs_primary);
        }
        if let (Some(encoding), Some(at)) = (&layout.cell_id, plan.column_of(Field::CellId)) {
            let layers = grid_detector(&table.columns[at].name, "cell IDs", layout)?.grid().layers;
            plan.cell_ids = Some(CellIdDecoder::new(encoding, names, layers)?);
        }
        Ok(plan)
    }

    /// Hits without an event's number each are concatenated, if a column of another length counts them.
    fn find_concatenation(&mut self, table: &Table, names: &ColumnNames) -> Result<()> {
        let hit_rows = self.first_column(table).rows;
        if self.column_of(Field::Event).is_some_and(|at| table.columns[at].rows == hit_rows) {
            return Ok(());
        }
        if let Some(count) = names.select([Field::HitCount], table)?.pop()
            && (table.columns[count.1].rows != hit_rows || hit_rows.is_some() && names.get(Field::HitCount).is_some())
        {
            self.packing = Packing::Concatenated;
            self.event_columns.insert(0, count);
        }
        Ok(())
    }

    /// What EDM4hep's primary particle gives, since no column does and the user has not left it out.
    pub fn primary_fields(&self, names: &ColumnNames) -> Vec<Field> {
        let is_open = |&field: &Field| self.column_of(field).is_none() && names.get(field).is_none();
        Primaries::FIELDS.into_iter().filter(is_open).collect()
    }

    pub fn column_of(&self, field: Field) -> Option<usize> {
        self.hit_columns.iter().chain(&self.event_columns).find(|&&(own, _)| own == field).map(|&(_, at)| at)
    }

    /// The first column of the hits, or of a table of labels.
    fn first_column<'a>(&self, table: &'a Table) -> &'a Heading {
        let first = self.hit_columns.iter().chain(&self.event_columns).next();
        &table.columns[first.map_or(0, |&(_, at)| at)]
    }

    pub fn rows(&self, table: &Table) -> Rows {
        match &self.packing {
            Packing::Images(array) => Rows::Images(array.axes),
            Packing::PointCloud(_) => Rows::PointClouds,
            Packing::Concatenated => Rows::CountedHits,
            Packing::Columns if self.hit_columns.is_empty() => Rows::Labels,
            Packing::Columns if self.first_column(table).form == Form::Single => Rows::Hits,
            Packing::Columns => Rows::Events,
        }
    }

    /// How many events there are, where that is known without reading them.
    pub fn event_count(&self, table: &Table) -> Option<u64> {
        match &self.packing {
            Packing::Images(array) if array.is_one_image => Some(1),
            Packing::Concatenated => table.columns[self.event_columns[0].1].rows,
            _ if self.rows(table) == Rows::Hits => None,
            _ => self.first_column(table).rows,
        }
    }

    /// Whether every event has room for the same number of hits.
    pub fn has_fixed_width(&self, table: &Table) -> bool {
        !matches!(self.packing, Packing::Images(_)) && matches!(self.first_column(table).form, Form::Array(_))
    }

    /// The indices of the first column, row and layer.
    pub fn first_indices(&self, layout: &Layout) -> [i64; 3] {
        // An image's indices are made while it is read, and count from 0.
        let has_own_indices = !matches!(self.packing, Packing::Images(_));
        let Some(detector) = layout.detector.as_ref().filter(|_| has_own_indices) else { return [0; 3] };
        let grid = detector.grid();
        std::array::from_fn(|axis| {
            let is_signed = self.cell_ids.as_ref().is_some_and(|ids| ids.is_signed(Field::OF_CELL[axis]));
            // Layers count from the front even where their field has a sign.
            let cells_before_centre = [grid.columns, grid.rows].get(axis).map(|&cells| cells as i64 / 2);
            let signed_first = cells_before_centre.filter(|_| is_signed).map(|cells| -cells);
            layout.first_index.unwrap_or_default().of(axis, signed_first)
        })
    }

    /// The names of the columns from which each field comes in the end.
    pub fn sources(&self, table: &Table, layout: &Layout) -> BTreeMap<Field, Vec<String>> {
        let mut columns = [&self.hit_columns[..], &self.event_columns].concat();
        if let Packing::PointCloud(cloud) = &self.packing {
            let (_, array) = columns.remove(0);
            columns.extend(cloud.fields().map(|field| (field, array)));
        }
        if let (Some(ids), Some(at)) = (&self.cell_ids, self.column_of(Field::CellId)) {
            columns.extend(ids.fields().map(|field| (field, at)));
        }
        let primary_fields = self.primary_fields(&layout.columns);
        columns.extend(self.particle_columns.iter().flatten().filter(|(field, _)| primary_fields.contains(field)));
        let mut sources = BTreeMap::<Field, Vec<String>>::new();
        for (field, at) in columns {
            let field = layout.coordinates.unwrap_or_default().target_of(field);
            sources.entry(field).or_default().push(table.columns[at].name.clone());
        }
        sources
    }

    fn checked(self, table: &Table, layout: &Layout) -> Result<Self> {
        if self.rows(table) == Rows::Hits && self.column_of(Field::Event).is_none() {
            return Err(no_column(Field::Event, table));
        }
        let sources = self.sources(table, layout);
        if let Some(names) = Field::OF_CELL.iter().find_map(|index| sources.get(index)) {
            grid_detector(&names[0], "cell indices", layout)?;
        }
        let has_positions = Field::OF_POSITION.iter().any(|position| sources.contains_key(position));
        for (position, index) in Field::OF_POSITION.into_iter().zip(Field::OF_CELL).filter(|_| has_positions) {
            let columns = [position, index].iter().filter(|field| sources.contains_key(field)).count();
            if columns > 1 || columns == 0 && position != Field::Z {
                refuse!(
                    "«coordinates» swaps an axis on which the hits have no position. Name all three with «columns»"
                );
            }
        }
        let first = self.first_column(table);
        let first_of_events = match self.packing {
            Packing::Concatenated => &table.columns[self.event_columns[0].1],
            _ => first,
        };
        check_columns(table, &self.hit_columns, first)?;
        check_columns(table, &self.event_columns, first_of_events)?;
        Ok(self)
    }
}

/// The detector that gives a meaning to the cell indices or IDs in a column.
fn grid_detector<'a>(column: &str, content: &str, layout: &'a Layout) -> Result<&'a Detector> {
    layout.detector.as_ref().ok_or_else(|| {
        invalid!(
            "column {column:?} holds {content}, which do not say which detector they are from. Add «detector» with a \
             built-in one or a .toml file"
        )
    })
}

/// Refuses columns that cannot be read, or that have another number of rows than the `first`.
fn check_columns(table: &Table, columns: &Selection, first: &Heading) -> Result<()> {
    for &(field, at) in columns {
        let Heading { name, form, rows } = &table.columns[at];
        let fix =
            if field.is_of_hit() { format!("Name another with «columns={field}=NAME»") } else { leave_out(field) };
        if let Form::Unreadable(cause) = form {
            refuse!("column {name:?}: {cause}");
        }
        if *form == Form::Other {
            refuse!("column {name:?} holds neither numbers, nor lists of numbers, nor text. {fix}");
        }
        if let Some((own, expected)) = rows.zip(first.rows).filter(|(own, expected)| own != expected) {
            refuse!(
                "its columns differ in length: {name:?} has {own} rows, and {:?} has {expected}. {fix}",
                first.name
            );
        }
    }
    Ok(())
}

fn has_hits(table: &Table, layout: &Layout) -> bool {
    let names = &layout.columns;
    if let Some(order) = &layout.point_cloud {
        return table.columns.iter().any(|column| order.fits(column));
    }
    let has_places = match layout.cell_id {
        Some(_) => names.has_hit_column(Field::CellId, table),
        None => names.has_places(table),
    };
    let has_energy = layout.count_hits || names.has_hit_column(Field::Energy, table);
    has_places && has_energy || !edm4hep::collections(table).is_empty()
}

fn holds_images(table: &Table, layout: &Layout) -> bool {
    let has_images = table.columns.iter().any(|column| could_hold_images(column, layout));
    let has_arrays = table.columns.iter().any(|column| !column.form.axes().is_empty());
    if layout.point_cloud.is_some() || layout.cell_id.is_some() {
        false
    } else if has_hits(table, layout) {
        // Beside flat images, a lone x and y are where the particle hit.
        let is_single = |&at: &usize| table.columns[at].form == Form::Single;
        let x = layout.columns.candidates(Field::X, table);
        has_images && has_arrays && layout.axes.is_some() && x.first().is_some_and(is_single)
    } else {
        has_images || has_arrays && (layout.axes.is_some() || table.columns.len() == 1)
    }
}

/// The column of the hits' energies, which goes with the column `place` of their positions. Counted hits need none.
fn select_energy(table: &Table, place: &Heading, layout: &Layout) -> Result<Selection> {
    let is_of_event = |at: usize| table.columns[at].form == Form::Single && place.form != Form::Single;
    match layout.columns.select([Field::Energy], table)?.pop() {
        Some((field, at)) if !is_of_event(at) => Ok(vec![(field, at)]),
        _ if layout.count_hits => Ok(Vec::new()),
        Some((_, at)) => refuse!(
            "column {:?} has one value for each event, so it is not the energy of the hits in {:?}. Name that with \
             «columns=energy=NAME». If the hits have no energy, add «count_hits»",
            table.columns[at].name,
            place.name
        ),
        None => Err(no_column(Field::Energy, table)),
    }
}

fn select_cell_id(table: &Table, names: &ColumnNames) -> Result<Selection> {
    let selection = names.select([Field::CellId], table)?;
    if selection.is_empty() { Err(no_column(Field::CellId, table)) } else { Ok(selection) }
}

/// A `file` only tells events apart where a row is a hit, so it is not among these.
fn select_event_columns(table: &Table, names: &ColumnNames) -> Result<Selection> {
    let of_event = Field::OF_EVENT.into_iter().filter(|&field| field != Field::File);
    Ok([names.select(of_event, table)?, names.select_photons(table)?].concat())
}

/// What is sought among a file's tables, in the words of a refusal.
struct Sought {
    content: &'static str,
    /// The option that picks its table.
    option: &'static str,
    /// How to name its columns.
    naming: &'static str,
}

const HITS: Sought = Sought {
    content: "hits with positions and energies",
    option: "tree",
    naming: "Name their columns with «columns=x=NAME,y=NAME,z=NAME,energy=NAME»",
};
const LABELS: Sought =
    Sought { content: "labels", option: "labels_tree", naming: "Name their column with «columns=class=NAME»" };
const PHOTONS: Sought = Sought {
    content: "true photons",
    option: "truth_tree",
    naming: "Name their columns with «columns=true_x=NAME,true_y=NAME,true_energy=NAME»",
};

/// The table that the user names. The name does not apply to a format without trees.
fn named_table(tables: &[Table], layout: &Layout) -> Result<Option<usize>> {
    let name = layout.tree.as_ref().filter(|_| tables.iter().all(|table| !table.name.is_empty()));
    name.map(|name| Table::find(tables, name)).transpose()
}

/// A file's only table, or its only one that `fits`.
fn only_table(tables: &[Table], fits: impl Fn(&Table) -> bool, sought: &Sought) -> Result<usize> {
    let Sought { content, option, naming } = sought;
    let fitting: Vec<usize> = (0..tables.len()).filter(|&at| tables.len() == 1 || fits(&tables[at])).collect();
    match fitting[..] {
        [only] => Ok(only),
        [] if tables.is_empty() => refuse!("it holds no tree, table or array"),
        [] => {
            let holds = tables.iter().map(|table| format!("{:?} has {}", table.name, listed(table.names())));
            refuse!(
                "none of its trees has {content} by the usual names: {}. Add «{option}=NAME». {naming}",
                holds.take(8).collect::<Vec<_>>().join("; ")
            )
        }
        _ => refuse!(
            "several of its trees could hold the {content}. Add one of {}",
            listed(fitting.iter().map(|&at| format!("«{option}={}»", tables[at].name)))
        ),
    }
}
