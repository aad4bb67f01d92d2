//! The plan for a table of events, whether it holds hits or images.

use caloscope_core::{Context, Result, refuse};

use super::{
    Packing, ReadPlan, Rows,
    checks::grid_detector,
    hit_columns::{has_hits, has_images, is_read_as_images, level_column, select_energy, select_places},
    table_choice::{HITS, named_table, only_table},
};
use crate::{
    ColumnNames, Field, Form, Heading, Layout, Quantity, Table, Unit,
    cell_finder::lists_ids,
    layouts::{
        cell_id::CellIdDecoder,
        edm4hep,
        image_arrays::{ImageArray, calogan_of},
        point_cloud::PointCloud,
    },
    names::Selection,
    times::{TimeUse, select_times},
};

impl ReadPlan {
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

    pub(super) fn of_hits(table: &Table, layout: &Layout) -> Result<Self> {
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
