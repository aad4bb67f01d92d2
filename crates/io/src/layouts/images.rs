//! Turns dense images into lists of the cells that have energy.

use std::sync::Arc;

use caloscope_core::{Result, invalid, refuse};

use super::{cell_order::CellOrder, image_arrays::ImageArray};
use crate::{
    Field,
    column::{Column, Values},
    formats::{BLOCK_EVENTS, BLOCK_VALUES, BlockReader},
};

/// Takes blocks that begin with the images, and gives blocks that begin with [`Self::FIELDS`] instead.
///
/// An array of times may follow a lone array of energies. It becomes lists too.
pub struct Images {
    blocks: Box<dyn BlockReader>,
    arrays: Arc<[ImageArray]>,
    /// How many columns are images, that of the times included.
    column_count: usize,
}

impl Images {
    pub const FIELDS: [Field; 4] = [Field::Layer, Field::Row, Field::Column, Field::Energy];

    pub fn new(blocks: Box<dyn BlockReader>, arrays: Arc<[ImageArray]>, column_count: usize) -> Self {
        Self { blocks, arrays, column_count }
    }

    fn order_of(&self, column: usize) -> &CellOrder {
        &self.arrays.get(column).unwrap_or(&self.arrays[0]).order
    }
}

fn values_of(images: Column, order: &CellOrder) -> Result<Vec<f64>> {
    let mut lengths = (0..images.rows.len()).map(|row| images.count(row));
    if let Some(length) = lengths.find(|&length| length != order.len() && !order.is_one_image) {
        refuse!(
            "column {:?} has a row of {length} values, but an image of the detector has {}. Give the right «detector». \
             If these are not images, leave out «axes»",
            images.name,
            order.len()
        );
    }
    images.values.into_floats().ok_or_else(|| invalid!("array {:?} holds text, not numbers", images.name))
}

impl BlockReader for Images {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let mut places = [const { Vec::new() }; 3];
        let mut energies = Vec::new();
        let mut times = Vec::new();
        let mut lengths = Vec::new();
        let mut other_columns = Vec::<Column>::new();
        let mut name = String::new();
        let sizes: Vec<usize> = (0..self.column_count).map(|column| self.order_of(column).len()).collect();
        // A lone image has its layers for rows, so it may come in several blocks.
        let mut pending = vec![Vec::new(); self.column_count];
        while lengths.len() < BLOCK_EVENTS && energies.len() < BLOCK_VALUES {
            let Some(mut block) = self.blocks.next()? else { break };
            name.clone_from(&block[0].name);
            for (column, images) in block.drain(..self.column_count).enumerate() {
                let values = values_of(images, self.order_of(column))?;
                if pending[column].is_empty() {
                    pending[column] = values;
                } else {
                    pending[column].extend(values);
                }
            }
            let events = pending.iter().zip(&sizes).map(|(values, size)| values.len() / size).min().unwrap_or(0);
            for event in 0..events {
                let image_of = |column: usize| Some(&pending.get(column)?[event * sizes[column]..][..sizes[column]]);
                let time_image = image_of(self.arrays.len());
                let start = energies.len();
                for (array, image) in self.arrays.iter().zip((0..).map_while(image_of)) {
                    array.order.for_each_hit(image, |at, place| {
                        places.iter_mut().zip(place).for_each(|(list, index)| list.push(index as i64));
                        energies.push(image[at]);
                        times.extend(time_image.map(|image| image[at]));
                    });
                }
                lengths.push(energies.len() - start);
            }
            pending.iter_mut().zip(&sizes).for_each(|(values, size)| drop(values.drain(..events * size)));
            if other_columns.is_empty() {
                other_columns = block;
            } else {
                other_columns.iter_mut().zip(&block).try_for_each(|(all, new)| all.extend(new, 0..new.rows.len()))?;
            }
        }
        let times = (self.column_count > self.arrays.len()).then_some(Values::Floats(times));
        let lists = places.into_iter().map(Values::Integers).chain([Values::Floats(energies)]).chain(times);
        let lists = lists.map(|values| Column::of_lists(&name, lengths.iter().copied(), values));
        Ok((!lengths.is_empty()).then(|| lists.chain(other_columns).collect()))
    }
}
