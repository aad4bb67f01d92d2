//! Reads the columns of a plan, and unpacks them into blocks with one column for each field.

use std::collections::BTreeSet;

use caloscope_core::{Result, refuse};

use crate::{
    Coordinates, Field, Form, Layout, Rows, Table,
    column::{Block, Column, Values},
    formats::BlockReader,
    layouts::{
        cell_id::CellIdDecoder,
        concatenated::Concatenated,
        contributions::Contributions,
        edm4hep::{self, Primaries},
        images::Images,
        padding::Padding,
        point_cloud::PointCloud,
    },
    names::Selection,
    panics::contain,
    plan::{Packing, ReadPlan},
    times::{forget_unmatched, holds_numbers, is_time_of_events},
};

/// The same rows of each field, and of each of the user's own branches.
pub struct FedBlock {
    pub fields: Block,
    pub branches: Vec<Column>,
}

pub struct Feed {
    blocks: Box<dyn BlockReader>,
    /// The field of each of their columns; `None` for one that is not needed.
    fields: Vec<Option<Field>>,
    point_cloud: Option<PointCloud>,
    paddings: [Padding; 2],
    cell_ids: Option<CellIdDecoder>,
    coordinates: Option<Coordinates>,
    counts_hits: bool,
    doubtful_times: Vec<Field>,
    /// The fields whose columns have turned out to be something else.
    dropped: BTreeSet<Field>,
    /// What was read before it was asked for.
    ahead: Option<Result<Option<FedBlock>>>,
}

impl Feed {
    /// `read` starts on some columns of the plan's table.
    pub fn new(
        plan: &ReadPlan,
        table: &Table,
        layout: &Layout,
        mut read: impl FnMut(&Selection) -> Result<Box<dyn BlockReader>>,
    ) -> Result<Self> {
        let columns = [&plan.hit_columns[..], &plan.event_columns].concat();
        let mut fields: Vec<Option<Field>> = columns.iter().map(|&(field, _)| Some(field)).collect();
        let particles = plan.particle_columns.clone().unwrap_or_default();
        let mut blocks: Box<dyn BlockReader> = match &plan.packing {
            Packing::Concatenated => {
                let count_name = &table.columns[plan.event_columns[0].1].name;
                let hits = read(&plan.hit_columns)?;
                Box::new(Concatenated::new(hits, plan.hit_columns.len(), read(&plan.event_columns)?, count_name))
            }
            Packing::Images(arrays) => {
                fields.splice(..arrays.len(), Images::FIELDS.map(Some));
                Box::new(Images::new(read(&columns)?, arrays.clone(), plan.hit_columns.len()))
            }
            Packing::Contributions(links) => Box::new(Contributions::new(
                read(&[&columns[..], &particles, links].concat())?,
                &plan.hit_columns,
                links,
            )),
            Packing::Columns | Packing::PointCloud(_) => read(&[&columns[..], &particles].concat())?,
        };
        if plan.particle_columns.is_some() {
            let wanted = plan.primary_fields(&layout.columns);
            fields.extend(Primaries::FIELDS.map(|field| wanted.contains(&field).then_some(field)));
            blocks = Box::new(Primaries(blocks));
        }
        let form_of = |field| plan.column_of(field).map(|at| &table.columns[at].form);
        let has_photon_arrays = matches!(form_of(Field::TrueEnergy), Some(Form::Array(_)));
        let mut feed = Self {
            blocks,
            fields,
            point_cloud: if let Packing::PointCloud(cloud) = &plan.packing { Some(cloud.clone()) } else { None },
            paddings: [Padding::of_hits(plan.has_fixed_width(table)), Padding::of_photons(has_photon_arrays)],
            cell_ids: plan.cell_ids.clone(),
            coordinates: layout.coordinates,
            counts_hits: layout.count_hits
                || !plan.hit_columns.is_empty() && !plan.sources(table, layout).contains_key(&Field::Energy),
            doubtful_times: plan.doubtful_times.clone(),
            dropped: BTreeSet::new(),
            ahead: None,
        };
        let is_found_by_name = |field| layout.columns.get(field).is_none();
        let has_pdg_per_hit =
            form_of(Field::Pdg).is_some_and(|form| *form != Form::Single || plan.rows(table) == Rows::Hits);
        if has_pdg_per_hit && is_found_by_name(Field::Pdg) {
            feed.drop_if(&[Field::Pdg], has_pdg_of_steps);
        }
        let weights = plan.column_of(Field::Weight).map(|at| table.columns[at].name.as_str());
        if weights == Some(edm4hep::WEIGHT) && is_found_by_name(Field::Weight) {
            feed.drop_if(&[Field::Weight], |block| !has_weights(block));
        }
        if plan.particle_columns.is_some() {
            // Only the events of a particle gun all have one primary particle.
            let wanted = plan.primary_fields(&layout.columns);
            feed.drop_if(&wanted, |block| wanted.iter().any(|field| block[field].rows.contains(&None)));
        }
        Ok(feed)
    }

    pub fn has_dropped(&self, field: Field) -> bool {
        self.dropped.contains(&field)
    }

    /// The doubtful times that the first block shows to be none, or that keep it from being read.
    pub fn unsound_times(&mut self, plan: &ReadPlan) -> Vec<Field> {
        if !self.doubtful_times.is_empty() {
            self.read_ahead();
        }
        let is_unsound = |field: &Field| match &self.ahead {
            Some(Ok(Some(FedBlock { fields: block, .. }))) => {
                !block.get(field).is_some_and(holds_numbers)
                    || *field == Field::Time && !plan.holds_photons && is_time_of_events(block)
            }
            Some(Err(_)) => true,
            _ => false,
        };
        self.doubtful_times.iter().copied().filter(is_unsound).collect()
    }

    /// Leaves out some fields, if the first block shows that their columns are something else.
    fn drop_if(&mut self, fields: &[Field], is_something_else: impl Fn(&Block) -> bool) {
        self.read_ahead();
        if let Some(Ok(Some(FedBlock { fields: block, .. }))) = &mut self.ahead
            && is_something_else(block)
        {
            block.retain(|field, _| !fields.contains(field));
            self.dropped.extend(fields);
        }
    }

    pub fn read_ahead(&mut self) {
        self.ahead = Some(self.next());
    }

    pub fn next(&mut self) -> Result<Option<FedBlock>> {
        if let Some(ahead) = self.ahead.take() {
            return ahead;
        }
        let Some(columns) = contain(|| self.blocks.next())? else { return Ok(None) };
        let mut block = Block::new();
        let mut branches = Vec::new();
        for (field, column) in self.fields.iter().zip(columns).filter_map(|(&field, column)| Some((field?, column))) {
            if field == Field::Branch {
                branches.push(column);
                continue;
            }
            let column = if let Some(earlier) = block.get(&field) { earlier.joined(&column)? } else { column };
            block.insert(field, column);
        }
        if self.has_dropped(Field::Weight) && has_weights(&block) {
            refuse!(
                "its first events have the weight 0, as if none were set, but later ones have a weight. To read the \
                 zeros as weights, add «columns=weight={}». To read no weights, add «columns=weight=»",
                edm4hep::WEIGHT
            );
        }
        block.retain(|field, _| !self.dropped.contains(field));
        Ok(Some(FedBlock { fields: self.unpack(block)?, branches }))
    }

    fn unpack(&mut self, mut block: Block) -> Result<Block> {
        if let Some(cloud) = &self.point_cloud {
            cloud.unpack(&mut block);
        }
        self.paddings.iter_mut().for_each(|padding| padding.remove(&mut block));
        self.doubtful_times.iter().for_each(|&field| forget_unmatched(field, &mut block));
        if let Some(ids) = &self.cell_ids {
            ids.decode(&mut block)?;
        }
        if self.counts_hits {
            count_hits(&mut block);
        }
        if let Some(coordinates) = self.coordinates {
            block = block.into_iter().map(|(field, column)| (coordinates.target_of(field), column)).collect();
        }
        Ok(block)
    }
}

/// Gives every hit the energy 1. Where the file has energies, a hit without a positive one gets 0.
fn count_hits(block: &mut Block) {
    let energies = block.get(&Field::Energy);
    let place = block.iter().find(|(field, _)| field.is_of_hit()).map(|(_, column)| column);
    let Some(column) = energies.or(place) else { return };
    let counts = |at| energies.is_none_or(|energies| energies.values.number(at).is_none_or(|energy| energy > 0.0));
    let values = Values::Floats((0..column.values.len()).map(|at| f64::from(counts(at))).collect());
    let counted = Column { values, rows: column.rows.clone(), ..column.cleared() };
    block.insert(Field::Energy, counted);
}

fn has_weights(block: &Block) -> bool {
    block.get(&Field::Weight).is_some_and(|weights| !weights.values.all_numbers(|weight| weight == 0.0))
}

/// Geant4's steps each have the code of the particle that made them, which says nothing of the event's class.
fn has_pdg_of_steps(block: &Block) -> bool {
    let pdg = &block[&Field::Pdg];
    let changes_within_event = |&row: &usize| {
        let repeats = |column: &Column| column.repeats(row - 1..row + 1) == 2;
        let keys = [Field::Event, Field::Run, Field::File];
        block.contains_key(&Field::Event) && keys.iter().filter_map(|key| block.get(key)).all(repeats) && !repeats(pdg)
    };
    // A single change is more likely two events with the same number.
    let changes = (1..pdg.rows.len()).filter(changes_within_event).count();
    changes > 1 || (0..pdg.rows.len()).any(|row| pdg.count(row) > 1)
}
