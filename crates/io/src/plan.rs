//! Decides which table of a file has the events, and which of its columns holds what.

use std::{collections::BTreeMap, sync::Arc};

use caloscope_core::{Context, Detector, Result, invalid, refuse};

use crate::{
    Axes, ColumnNames, Field, FileUnits, Form, Heading, Layout, Quantity, Table, Unit,
    cell_finder::{FirstCell, lists_ids},
    hit_columns::{has_hits, has_images, is_read_as_images, level_column, select_energy, select_places},
    layouts::{
        cell_id::CellIdDecoder,
        edm4hep::{self, Primaries},
        image_arrays::{ImageArray, calogan_of},
        point_cloud::PointCloud,
    },
    names::{Selection, leave_out, no_column},
    table::listed,
    table_choice::{HITS, LABELS, PHOTONS, named_table, only_table},
    times::{TimeUse, select_times},
};

/// What a row of a table is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    Hits,
    /// An event, with its hits as lists or as arrays.
    Events,
    /// A hit in some columns and an event in the others, of which one counts each event's hits.
    CountedHits,
    /// They have no axes where their cells have an order of their own.
    Images(Option<Axes>),
    PointClouds,
    Labels,
}

/// How the hits are packed into their columns.
pub enum Packing {
    /// Each quantity has a column of its own.
    Columns,
    Concatenated,
    /// One array, or one for each section.
    Images(Arc<[ImageArray]>),
    /// EDM4hep's contributions, with the columns that link them to their hits.
    Contributions(Selection),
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
    /// The units that the format or the column's name gives, unless the user states others.
    units: Vec<(Quantity, Unit)>,
    /// The times that nobody has asked for. They are read only if they are sound.
    pub doubtful_times: Vec<Field>,
    /// Whether its hits stand for true photons.
    pub holds_photons: bool,
}

impl ReadPlan {
    fn new(packing: Packing, hit_columns: Selection, event_columns: Selection) -> Self {
        Self {
            table: 0,
            packing,
            hit_columns,
            event_columns,
            particle_columns: None,
            cell_ids: None,
            units: Vec::new(),
            doubtful_times: Vec::new(),
            holds_photons: false,
        }
    }

    pub fn events(tables: &[Table], layout: &Layout) -> Result<Self> {
        let has_hits = |table: &Table| has_hits(table, layout);
        let has_images = |table: &Table| has_images(table, layout);
        let place = match named_table(tables, layout)? {
            Some(place) => place,
            None if tables.iter().any(has_hits) => only_table(tables, has_hits, &HITS)?,
            None => only_table(tables, has_images, &HITS)?,
        };
        let table = &tables[place];
        let plan = if is_read_as_images(table, layout) {
            Self::of_images(table, layout)
        } else {
            Self::of_hits(table, layout)
        };
        let plan = plan.and_then(|plan| {
            let is_doubtful =
                |&field: &Field| plan.column_of(field).is_some() && TimeUse::of(field, layout) == TimeUse::IfSound;
            let doubtful_times = Field::TIMES.into_iter().filter(is_doubtful).collect();
            Self { table: place, doubtful_times, ..plan }.checked(table, layout)
        });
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
        // A name that is meant for the hits' times is not the photons'.
        let mut own_layout = Layout { columns: names, ..layout.clone() };
        let has_true_time = !own_layout.columns.candidates(Field::TrueTime, table).is_empty();
        let is_left_out = Field::TIMES.iter().any(|&time| layout.columns.get(time) == Some(""));
        let field = if has_true_time { Field::TrueTime } else { Field::Time };
        if !has_true_time {
            own_layout.columns = usual;
        }
        let mut times = select_times(field, table, &table.columns[photons[0].1], &own_layout)?;
        let time = times.pop().filter(|_| !is_left_out).map(|(_, at)| (Field::Time, at));
        let is_doubtful = time.is_some() && TimeUse::of(field, &own_layout) == TimeUse::IfSound;
        photons.extend(time);
        let doubtful_times = is_doubtful.then_some(Field::Time).into_iter().collect();
        Self { table: place, doubtful_times, holds_photons: true, ..Self::new(Packing::Columns, photons, keys) }
            .checked(table, layout)
    }

    fn of_images(table: &Table, layout: &Layout) -> Result<Self> {
        let arrays = ImageArray::find(table, layout)?;
        let mut of_events =
            if arrays[0].order.is_one_image { Vec::new() } else { select_event_columns(table, layout)? };
        let mut images: Selection = arrays.iter().map(|array| (Field::Energy, array.column)).collect();
        let mut units = Vec::new();
        if let [only] = &arrays[..] {
            images.extend(select_times(Field::Time, table, &table.columns[only.column], layout)?);
            images.dedup_by_key(|&mut (_, at)| at);
        } else if layout.columns.get(Field::BeamEnergy).is_none()
            && of_events.iter().all(|&(field, _)| field != Field::BeamEnergy)
        {
            // Beside the arrays of sections, a lone energy is the beam's. CaloGAN has it in GeV.
            let is_beam = |column: &Heading| column.name == Field::Energy.name() && column.form == Form::Single;
            of_events.extend(table.columns.iter().position(is_beam).map(|at| (Field::BeamEnergy, at)));
            if table.columns.iter().any(is_beam) && calogan_of(std::slice::from_ref(table)).is_some() {
                units.push((Quantity::BeamEnergy, Unit::GEV));
            }
        }
        if layout.has_levels() && (layout.count_hits || level_column(table, layout) == Some(arrays[0].column)) {
            units.push((Quantity::HitEnergy, Unit::LEVEL));
        }
        Ok(Self { units, ..Self::new(Packing::Images(arrays.into()), images, of_events) })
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
            let edm4hep::HitColumns { hits, links } = edm4hep::select_hits(table, layout)?;
            if !links.is_empty() {
                packing = Packing::Contributions(links);
            }
            hits
        } else {
            let places = select_places(table, layout)?;
            let place = &table.columns[places[0].1];
            [select_energy(table, place, layout)?, places, select_times(Field::Time, table, place, layout)?].concat()
        };
        let first = &table.columns[hit_columns[0].1];
        let mut plan = Self::new(packing, hit_columns, select_event_columns(table, layout)?);
        match first.form {
            Form::Single => plan.find_concatenation(table, names)?,
            Form::Array(_) => plan.event_columns.extend(names.select([Field::HitCount], table)?),
            Form::List | Form::Other | Form::Unreadable(_) => {}
        }
        if plan.rows(table) == Rows::Hits {
            plan.event_columns.extend(names.select([Field::File], table)?);
        }
        let is_in = |collection: &&str| first.name.strip_prefix(collection).is_some_and(|rest| rest.starts_with('.'));
        if is_edm4hep || collections.iter().any(is_in) {
            plan.units =
                [Quantity::HitEnergy, Quantity::BeamEnergy, Quantity::TrueEnergy].map(|own| (own, Unit::GEV)).into();
            let needs_primary =
                !plan.primary_fields(names).is_empty() && !matches!(plan.packing, Packing::Concatenated);
            plan.particle_columns = edm4hep::select_particles(table).filter(|_| needs_primary);
        }
        if let (Some(encoding), Some(at)) = (&layout.cell_id, plan.column_of(Field::CellId)) {
            let detector = grid_detector(&table.columns[at].name, "cell IDs", layout)?;
            if lists_ids(detector) {
                refuse!("{} lists its cell IDs, so they need no bit fields. Leave out «cell_id»", detector.name());
            }
            plan.cell_ids = Some(CellIdDecoder::new(encoding, names, detector.layers())?);
        }
        let holds_levels = match plan.column_of(Field::Energy) {
            Some(at) => level_column(table, layout) == Some(at),
            None => !plan.sources(table, layout).contains_key(&Field::Energy),
        };
        if layout.has_levels() && (holds_levels || layout.count_hits) {
            plan.units.push((Quantity::HitEnergy, Unit::LEVEL));
        }
        Ok(plan)
    }

    /// Hits without an event's number each are concatenated, if a column of another length counts them.
    fn find_concatenation(&mut self, table: &Table, names: &ColumnNames) -> Result<()> {
        let hit_rows = self.first_column(table).rows;
        let is_named = hit_rows.is_some() && names.get(Field::HitCount).is_some();
        if !is_named && self.column_of(Field::Event).is_some_and(|at| table.columns[at].rows == hit_rows) {
            return Ok(());
        }
        if let Some(count) = names.select([Field::HitCount], table)?.pop()
            && (table.columns[count.1].rows != hit_rows || is_named)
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
            Packing::Images(arrays) => Rows::Images(arrays[0].order.axes),
            Packing::PointCloud(_) => Rows::PointClouds,
            Packing::Concatenated => Rows::CountedHits,
            Packing::Columns if self.hit_columns.is_empty() => Rows::Labels,
            Packing::Columns if self.first_column(table).form == Form::Single => Rows::Hits,
            Packing::Columns | Packing::Contributions(_) => Rows::Events,
        }
    }

    /// How many events there are, where that is known without reading them.
    pub fn event_count(&self, table: &Table) -> Option<u64> {
        match &self.packing {
            Packing::Images(arrays) if arrays[0].order.is_one_image => Some(1),
            Packing::Concatenated => table.columns[self.event_columns[0].1].rows,
            _ if self.rows(table) == Rows::Hits => None,
            _ => self.first_column(table).rows,
        }
    }

    /// Whether every event has room for the same number of hits.
    pub fn has_fixed_width(&self, table: &Table) -> bool {
        !matches!(self.packing, Packing::Images(_)) && matches!(self.first_column(table).form, Form::Array(_))
    }

    /// How the file counts columns, rows and layers.
    pub fn first_cells(&self, layout: &Layout) -> [FirstCell; 3] {
        // An image's indices are made while it is read, and count from 0.
        if matches!(self.packing, Packing::Images(_)) {
            return [FirstCell::At(0); 3];
        }
        std::array::from_fn(|axis| {
            let field = Field::OF_CELL[axis];
            // Layers count from the front even where their field has a sign.
            let is_signed = field != Field::Layer && self.cell_ids.as_ref().is_some_and(|ids| ids.is_signed(field));
            layout.first_index.unwrap_or_default().of(axis, is_signed.then_some(FirstCell::BeforeMiddle))
        })
    }

    /// The units of the file's numbers. `energy_unit` holds where neither the user nor the format says another.
    pub fn units(&self, energy_unit: Unit, layout: &Layout) -> FileUnits {
        let mut usual = FileUnits::with_energies_in(energy_unit);
        self.units.iter().for_each(|&(quantity, unit)| usual.set(quantity, unit));
        layout.units.in_format(usual)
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
        if let Some(detector) = &layout.detector {
            check_mix_of_indices(&sources, detector)?;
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

/// An index stands for a position only if all cells with that index share it.
fn check_mix_of_indices(sources: &BTreeMap<Field, Vec<String>>, detector: &Detector) -> Result<()> {
    let has = |field| sources.contains_key(&field);
    let has_positions = Field::OF_POSITION.into_iter().any(has);
    let is_ambiguous = (has(Field::Column) || has(Field::Row)) && detector.square_grid().is_none()
        || has(Field::Layer) && !detector.is_planar();
    if has_positions && is_ambiguous {
        refuse!(
            "its hits have positions on some axes and cell indices on others, which does not place them in {}. Name \
             all of x, y and z, or all of column, row and layer, with «columns». Leave out the others, as in «columns=z=»",
            detector.name()
        );
    }
    Ok(())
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

/// A `file` only tells events apart where a row is a hit, so it is not among these.
fn select_event_columns(table: &Table, layout: &Layout) -> Result<Selection> {
    let of_event = Field::OF_EVENT.into_iter().filter(|&field| field != Field::File);
    let mut selection = layout.columns.select(of_event, table)?;
    let photons = layout.columns.select_photons(table)?;
    if let Some(&(_, at)) = photons.first() {
        selection.extend(photons);
        selection.extend(select_times(Field::TrueTime, table, &table.columns[at], layout)?);
    }
    Ok(selection)
}
