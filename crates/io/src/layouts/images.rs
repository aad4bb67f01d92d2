//! Turns dense images into lists of the cells that have energy.

use caloscope_core::{Detector, Error, Grid, Result, invalid, refuse};

use super::point_cloud;
use crate::{
    Axes, Field, Form, Heading, Layout, Table,
    axes::shape_text,
    column::{Column, Values},
    formats::{BLOCK_EVENTS, BLOCK_VALUES, BlockReader},
    table::listed,
};

/// The column of a table that holds images.
pub struct ImageArray {
    pub column: usize,
    pub axes: Axes,
    /// Whether the array has no axis of events.
    pub is_one_image: bool,
}

/// Whether a row of the column can be an image. A flat one can if it has a value for each cell.
pub fn could_hold_images(column: &Heading, layout: &Layout) -> bool {
    match (&column.form, column.form.axes()) {
        (Form::List, _) => layout.axes.is_some(),
        (_, []) => false,
        (_, &[length]) => match &layout.detector {
            Some(detector) => detector.grid().cell_count() as u64 == length,
            None => built_in_detectors().any(|detector| detector.grid().cell_count() as u64 == length),
        },
        _ => true,
    }
}

fn built_in_detectors() -> impl Iterator<Item = Detector> {
    Detector::built_in_names().filter_map(|name| Detector::open(name).ok())
}

impl ImageArray {
    /// The images are the array that is named as the energy, or else the only one with the most values in a row.
    pub fn find(table: &Table, layout: &Layout) -> Result<Self> {
        let rank = |at: usize| {
            let column = &table.columns[at];
            (could_hold_images(column, layout), column.form.axes().len(), column.form == Form::List)
        };
        let highest = (0..table.columns.len()).map(rank).max();
        let best: Vec<usize> = (0..table.columns.len()).filter(|&at| Some(rank(at)) == highest).collect();
        let named = layout.columns.select([Field::Energy], table)?.pop().map(|(_, at)| at);
        let named = named.filter(|&at| matches!(table.columns[at].form, Form::Array(_) | Form::List));
        let Some(column) = named.or_else(|| (best.len() == 1).then(|| best[0])) else {
            let options = best.iter().map(|&at| format!("«columns=energy={}»", table.columns[at].name));
            refuse!("several of its arrays could be the images. Add one of {}", listed(options));
        };
        let Heading { form, rows, .. } = &table.columns[column];
        let mut shape = [&[rows.unwrap_or(0)], form.axes()].concat();
        let detector = layout.detector.as_ref().ok_or_else(|| no_detector(&shape, layout))?;
        if *form == Form::List {
            // Only reading tells how long the lists are.
            shape.push(detector.grid().cell_count() as u64);
        }
        let axes = Axes::choose(layout.axes, &shape, detector).map_err(|error| match point_cloud::advice(&shape) {
            Some(advice) if Axes::fitting(&shape, detector.grid()).is_empty() => invalid!("{error}. {advice}"),
            _ => error,
        })?;
        Ok(Self { column, axes, is_one_image: shape == axes.shape(detector.grid()) })
    }
}

fn no_detector(shape: &[u64], layout: &Layout) -> Error {
    let fitting = built_in_detectors().find(|detector| !Axes::fitting(shape, detector.grid()).is_empty());
    let text = shape_text(shape);
    let fix = match (fitting, point_cloud::advice(shape)) {
        (Some(detector), _) => {
            let axes = Axes::choose(layout.axes, shape, &detector).err().map(|error| format!(". Also, {error}"));
            format!("Their shape fits «detector={}»{}", detector.name(), axes.unwrap_or_default())
        }
        (None, Some(advice)) => {
            return invalid!(
                "its array of shape {text} does not say what it holds. {advice}. If it is images, add their «detector»"
            );
        }
        (None, None) => format!("Add «detector», with a grid that fits the shape {text}"),
    };
    invalid!("images do not say which detector they are from. {fix}")
}

/// Takes blocks whose first column is the images, and gives blocks that begin with [`Self::FIELDS`] instead.
pub struct Images {
    blocks: Box<dyn BlockReader>,
    grid: Grid,
    is_one_image: bool,
    /// The cell of each value of an image.
    cells: Vec<u32>,
}

impl Images {
    pub const FIELDS: [Field; 4] = [Field::Layer, Field::Row, Field::Column, Field::Energy];

    pub fn new(blocks: Box<dyn BlockReader>, array: &ImageArray, grid: Grid) -> Self {
        Self { blocks, grid, is_one_image: array.is_one_image, cells: array.axes.cells(grid) }
    }

    fn energies(&self, images: Column) -> Result<Vec<f64>> {
        let mut lengths = (0..images.rows.len()).map(|row| images.count(row));
        if let Some(length) = lengths.find(|&length| length != self.cells.len() && !self.is_one_image) {
            refuse!(
                "column {:?} has a row of {length} values, but an image of the detector has {}. Give the right \
                 «detector». If these are not images, leave out «axes»",
                images.name,
                self.cells.len()
            );
        }
        images.values.into_floats().ok_or_else(|| invalid!("array {:?} holds text, not energies", images.name))
    }
}

impl BlockReader for Images {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let mut places = [const { Vec::new() }; 3];
        let mut energies = Vec::new();
        let mut lengths = Vec::new();
        let mut other_columns = Vec::<Column>::new();
        let mut name = String::new();
        // A lone image has its layers for rows, so it may come in several blocks.
        let mut pending = Vec::new();
        while lengths.len() < BLOCK_EVENTS && energies.len() < BLOCK_VALUES {
            let Some(mut block) = self.blocks.next()? else { break };
            let images = block.remove(0);
            name.clone_from(&images.name);
            pending.extend(self.energies(images)?);
            for image in pending.chunks_exact(self.cells.len()) {
                let start = energies.len();
                for (&cell, &energy) in self.cells.iter().zip(image).filter(|&(_, &energy)| energy != 0.0) {
                    places.iter_mut().zip(self.grid.place(cell)).for_each(|(list, at)| list.push(at as i64));
                    energies.push(energy);
                }
                lengths.push(energies.len() - start);
            }
            pending.drain(..pending.len() - pending.len() % self.cells.len());
            if other_columns.is_empty() {
                other_columns = block;
            } else {
                other_columns.iter_mut().zip(&block).try_for_each(|(all, new)| all.extend(new, 0..new.rows.len()))?;
            }
        }
        let lists = places.into_iter().map(Values::Integers).chain([Values::Floats(energies)]);
        let lists = lists.map(|values| Column::of_lists(&name, lengths.iter().copied(), values));
        Ok((!lengths.is_empty()).then(|| lists.chain(other_columns).collect()))
    }
}
