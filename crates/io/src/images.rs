//! Turns dense images into lists of the cells that have energy.

use caloscope_core::{Grid, Result, refuse};

use crate::{
    Axes, Field,
    column::{Column, Values},
    formats::{BLOCK_EVENTS, BLOCK_VALUES, Blocks},
};

/// Takes blocks whose first column is the images, and gives blocks that begin with [`Self::FIELDS`] instead.
pub struct Images {
    blocks: Box<dyn Blocks>,
    grid: Grid,
    /// The cell of each value of an image.
    cells: Vec<u32>,
}

impl Images {
    pub const FIELDS: [Field; 4] = [Field::Layer, Field::Row, Field::Column, Field::Energy];

    pub fn new(blocks: Box<dyn Blocks>, axes: Axes, grid: Grid) -> Self {
        Self { blocks, grid, cells: axes.cells(grid) }
    }
}

impl Blocks for Images {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let (mut places, mut energies, mut lengths) = ([const { Vec::new() }; 3], Vec::new(), Vec::new());
        let (mut others, mut name) = (Vec::<Column>::new(), String::new());
        // A lone image has its layers for rows, so it may come in several blocks.
        let mut values = Vec::new();
        while lengths.len() < BLOCK_EVENTS && energies.len() < BLOCK_VALUES {
            let Some(mut block) = self.blocks.next()? else { break };
            let images = block.remove(0);
            let Some(floats) = images.values.into_floats() else {
                refuse!("array {:?} holds text, not energies", images.name);
            };
            name = images.name;
            values.extend(floats);
            for image in values.chunks_exact(self.cells.len()) {
                let start = energies.len();
                for (&cell, &energy) in self.cells.iter().zip(image).filter(|&(_, &energy)| energy != 0.0) {
                    places.iter_mut().zip(self.grid.place(cell)).for_each(|(list, at)| list.push(at as i64));
                    energies.push(energy);
                }
                lengths.push(energies.len() - start);
            }
            values.drain(..values.len() - values.len() % self.cells.len());
            if others.is_empty() {
                others = block;
            } else {
                others.iter_mut().zip(&block).try_for_each(|(all, new)| all.extend(new, 0..new.rows.len()))?;
            }
        }
        let lists = places.into_iter().map(Values::Integers).chain([Values::Floats(energies)]);
        let lists = lists.map(|values| Column::of_lists(&name, lengths.iter().copied(), values));
        Ok((!lengths.is_empty()).then(|| lists.chain(others).collect()))
    }
}
