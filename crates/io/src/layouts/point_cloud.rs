//! One array with all quantities of all hits, whose axes are event, quantity and hit, or event, hit and quantity.

use std::str::FromStr;

use caloscope_core::{Error, Result, invalid, refuse};
use serde::Deserialize;

use crate::{
    ColumnNames, Field, Heading, Table,
    column::{Block, Column},
    names::Selection,
    table::listed,
};

/// An array with more quantities than this is taken for images, when a refusal says what to try.
const MAX_USUAL_QUANTITIES: u64 = 8;

/// The quantities of a point cloud in their order, typed as `x,y,z,energy`. One that is not read is `_`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct PointCloudOrder(Vec<Option<Field>>);

impl PointCloudOrder {
    fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().flatten().copied()
    }

    pub(crate) fn fits(&self, column: &Heading) -> bool {
        matches!(column.form.axes(), axes @ [_, _] if axes.contains(&(self.0.len() as u64)))
    }
}

impl FromStr for PointCloudOrder {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let quantity = |name: &str| {
            match name.trim() {
            "_" => Ok(None),
            name => name
                .parse()
                .ok()
                .filter(|&field: &Field| field.is_of_hit() && field != Field::CellId)
                .map(Some)
                .ok_or_else(|| {
                    invalid!(
                        "{name:?} is none of x, y, z, energy, time, column, row and layer. Write _ for what is not to be read"
                    )
                }),
        }
        };
        let order = Self(text.split(',').map(quantity).collect::<Result<_>>()?);
        let count = |fields: &[Field]| order.fields().filter(|field| fields.contains(field)).count();
        let across = [count(&[Field::X, Field::Column]), count(&[Field::Y, Field::Row])];
        if across != [1, 1]
            || [&[Field::Z, Field::Layer][..], &[Field::Energy], &[Field::Time]].into_iter().any(|one| count(one) > 1)
        {
            refuse!("{text:?} must have an x and a y, or a column and a row, and nothing twice, as in x,y,z,energy");
        }
        Ok(order)
    }
}

impl TryFrom<String> for PointCloudOrder {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// How to take one file's array apart.
#[derive(Clone)]
pub struct PointCloud {
    order: PointCloudOrder,
    /// The length of the array's axis of hits.
    width: usize,
    has_quantities_last: bool,
}

impl PointCloud {
    /// The field under which the whole array is read.
    const ARRAY: Field = Field::X;

    /// Finds the array: the one that is named as the energy, or else the only one that fits.
    pub fn select(order: &PointCloudOrder, table: &Table, names: &ColumnNames) -> Result<(Self, Selection)> {
        let fitting: Vec<usize> = (0..table.columns.len()).filter(|&at| order.fits(&table.columns[at])).collect();
        let named = names.candidates(Field::Energy, table).into_iter().find(|at| fitting.contains(at));
        let array = match (named, &fitting[..]) {
            (Some(array), _) | (None, &[array]) => array,
            (None, []) => refuse!(
                "«point_cloud» has {count} quantities, but no array has the axes (event, {count}, hit) or (event, hit, \
                 {count}). Give it one name for each quantity, and _ for those that are not to be read",
                count = order.0.len()
            ),
            (None, several) => refuse!(
                "several of its arrays could be the point cloud. Add one of {}",
                listed(several.iter().map(|&at| format!("«columns=energy={}»", table.columns[at].name)))
            ),
        };
        let axes = table.columns[array].form.axes();
        let has_quantities_last = axes[1] == order.0.len() as u64;
        let width = axes[usize::from(!has_quantities_last)] as usize;
        Ok((Self { order: order.clone(), width, has_quantities_last }, vec![(Self::ARRAY, array)]))
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.order.fields()
    }

    /// Replaces the block's array by a column for each quantity.
    pub fn unpack(&self, block: &mut Block) {
        let Some(array) = block.remove(&Self::ARRAY) else { return };
        let quantities = self.order.0.len();
        for (quantity, field) in self.order.0.iter().enumerate() {
            let Some(field) = *field else { continue };
            let column: Column = if self.has_quantities_last {
                array.filtered(|_, item| item % quantities == quantity)
            } else {
                array.filtered(|_, item| item / self.width == quantity)
            };
            block.insert(field, column);
        }
    }
}

/// For a refusal: the option to try, if an array of this shape may be a point cloud.
pub fn advice(shape: &[u64]) -> Option<String> {
    let &[_, first, second] = shape else { return None };
    let quantities = Some(first.min(second)).filter(|count| (3..=MAX_USUAL_QUANTITIES).contains(count))?;
    let example = if quantities == 3 {
        "x,y,energy".into()
    } else {
        format!("x,y,z,energy{}", ",_".repeat(quantities as usize - 4))
    };
    Some(format!(
        "If it is a point cloud, name its {quantities} quantities in their order, as in «point_cloud={example}»"
    ))
}
