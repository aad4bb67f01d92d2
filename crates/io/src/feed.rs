//! Gives a format's columns their fields.

use caloscope_core::Result;

use crate::{
    Field,
    column::{Block, Column},
    formats::Blocks,
    panics::contain,
};

pub struct Feed {
    blocks: Box<dyn Blocks>,
    /// The field of each of their columns; `None` for one that turned out to be something else.
    fields: Vec<Option<Field>>,
    /// What was read before it was asked for.
    ahead: Option<Result<Option<Block>>>,
}

impl Feed {
    pub fn new(blocks: Box<dyn Blocks>, fields: Vec<Field>) -> Self {
        Self { blocks, fields: fields.into_iter().map(Some).collect(), ahead: None }
    }

    pub fn next(&mut self) -> Result<Option<Block>> {
        if let Some(ahead) = self.ahead.take() {
            return ahead;
        }
        let Some(columns) = contain(|| self.blocks.next())? else { return Ok(None) };
        let mut block = Block::new();
        for (field, column) in self.fields.iter().zip(columns).filter_map(|(&field, column)| Some((field?, column))) {
            let column = if let Some(earlier) = block.get(&field) { earlier.joined(&column)? } else { column };
            block.insert(field, column);
        }
        Ok(Some(block))
    }

    pub fn read_ahead(&mut self) {
        self.ahead = Some(self.next());
    }

    /// Geant4's steps each have the code of the particle that made them, which says nothing of the event's class.
    /// Leaves out such a column, if the first block has one, and says whether it did.
    pub fn drop_pdg_of_steps(&mut self) -> bool {
        self.read_ahead();
        let Some(Ok(Some(block))) = &mut self.ahead else { return false };
        let pdg = &block[&Field::Pdg];
        let changes_within_event = |&row: &usize| {
            let repeats = |column: &Column| column.repeats(row - 1..row + 1) == 2;
            let keys = [Field::Event, Field::Run, Field::File];
            block.contains_key(&Field::Event)
                && keys.iter().filter_map(|key| block.get(key)).all(repeats)
                && !repeats(pdg)
        };
        // One change alone is rather two events with the same number.
        let changes = (1..pdg.rows.len()).filter(changes_within_event).count();
        let is_of_steps = changes > 1 || (0..pdg.rows.len()).any(|row| pdg.count(row) > 1);
        if is_of_steps {
            block.remove(&Field::Pdg);
            self.fields.iter_mut().for_each(|field| _ = field.take_if(|field| *field == Field::Pdg));
        }
        is_of_steps
    }
}
