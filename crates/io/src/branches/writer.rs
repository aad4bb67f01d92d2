//! Makes a column of each branch. The first block of events shows its kind.

use caloscope_core::{Result, invalid};

use super::BranchValue;
use crate::{
    Field,
    column::{Column, Shape, Values, whole},
    formats::{RowContent, WriteSupport},
    names::is_alike,
};

pub struct BranchWriter {
    pub name: String,
    /// Each event's value, and its number of hits.
    pending: Vec<(BranchValue, usize)>,
    /// `None` until the first block has shown it.
    kind: Option<Kind>,
}

#[derive(Clone)]
struct Kind {
    shape: Shape,
    values: Values,
}

impl BranchWriter {
    pub fn new(name: String) -> Self {
        Self { name, pending: Vec::new(), kind: None }
    }

    pub fn push(&mut self, value: BranchValue, hits: usize) {
        self.pending.push((value, hits));
    }

    /// Integers with gaps become floats, as in pandas, so that every format can hold them.
    fn kind(&self) -> Kind {
        if let Some(kind) = &self.kind {
            return kind.clone();
        }
        let values = || self.pending.iter().map(|(value, _)| value);
        let has_lists = values().any(|value| matches!(value, BranchValue::List(_)));
        let items =
            || values().filter(|value| !has_lists || **value != BranchValue::Missing).flat_map(BranchValue::items);
        let values = if items().any(|item| matches!(item, BranchValue::Text(_))) {
            Values::Texts(Vec::new())
        } else if items().next().is_some() && items().all(|item| matches!(item, BranchValue::Integer(_))) {
            Values::Integers(Vec::new())
        } else {
            Values::Floats(Vec::new())
        };
        Kind { shape: if has_lists { Shape::List } else { Shape::Single }, values }
    }

    pub fn fits(&self, format: &WriteSupport) -> bool {
        let Kind { shape, values } = self.kind();
        let is_list_of_texts = shape == Shape::List && matches!(values, Values::Texts(_));
        // A format without lists of its own may need this name to count the hits.
        let is_taken = self.name == Field::HitCount.name() && format.has_header && format.branch_shapes.len() < 2;
        // Where a row is a hit, an event's time would be read as that of its hits.
        let is_mistaken =
            format.row_content == RowContent::Hits && Field::Time.names().iter().any(|time| is_alike(time, &self.name));
        format.branch_shapes.contains(&shape) && !is_list_of_texts && !is_taken && !is_mistaken
    }

    /// The values since the last call; `None` if the format cannot hold them.
    pub fn take(&mut self, format: &WriteSupport) -> Result<Option<Column>> {
        let Kind { shape, mut values } = self.kind.insert(self.kind()).clone();
        let pending = std::mem::take(&mut self.pending);
        if !self.fits(format) {
            return Ok(None);
        }
        let mut lengths = Vec::new();
        for (value, hits) in &pending {
            let start = values.len();
            let pushed = match (shape, value) {
                (Shape::List, BranchValue::List(items)) => items.iter().try_for_each(|item| push(&mut values, item)),
                (Shape::List, BranchValue::Missing) => Some(()),
                // Where a row was a hit, all hits of this event had the same value.
                (Shape::List, same) => (0..*hits).try_for_each(|_| push(&mut values, same)),
                (Shape::Single, value) => push(&mut values, value),
            };
            pushed.ok_or_else(|| {
                invalid!(
                    "the branch {:?} holds {:?}, which is of another kind than in its first events. Name the others with \
                     «branches»",
                    self.name,
                    value.to_string().chars().take(40).collect::<String>()
                )
            })?;
            lengths.push(values.len() - start);
        }
        Ok(Some(Column { shape, is_double: true, ..Column::of_lists(&self.name, lengths, values) }))
    }
}

fn push(values: &mut Values, value: &BranchValue) -> Option<()> {
    match (values, value) {
        (_, BranchValue::List(_)) => return None,
        (Values::Texts(texts), value) => texts.push(value.to_string()),
        (Values::Integers(integers), &BranchValue::Integer(value)) => integers.push(value),
        (Values::Integers(integers), value) => integers.push(whole(value.number()?).ok()?),
        (Values::Floats(floats), BranchValue::Missing) => floats.push(f64::NAN),
        (Values::Floats(floats), value) => floats.push(value.number()?),
    }
    Some(())
}
