//! EDM4hep's simulated hits have no time, but each of their contributions has. So each contribution becomes a hit.

use caloscope_core::Result;

use crate::{Field, Table, column::Column, formats::BlockReader, names::Selection, refusals::damaged};

/// For each hit its first link and its last, and for each link its contribution.
const LINK_COLUMNS: usize = 3;

/// The columns of one collection's contributions.
pub struct ContributionColumns {
    pub energy: usize,
    pub time: usize,
    /// Their fields only say that they hold numbers.
    pub links: Selection,
}

impl ContributionColumns {
    pub fn find(table: &Table, collection: &str) -> Option<Self> {
        let find = |wanted: String| table.names().position(|name| name == wanted);
        // podio named the links by their number before version 0.17.
        let index =
            find(format!("_{collection}_contributions.index")).or_else(|| find(format!("{collection}#0.index")))?;
        let begin = find(format!("{collection}.contributions_begin"))?;
        let end = find(format!("{collection}.contributions_end"))?;
        Some(Self {
            energy: find(format!("{collection}Contributions.energy"))?,
            time: find(format!("{collection}Contributions.time"))?,
            links: [begin, end, index].map(|at| (Field::Time, at)).into(),
        })
    }
}

/// Takes blocks that begin with the energy, the places and the time of each collection, and end with each one's links.
/// It gives blocks without the links, in which those lists have an item for each contribution.
pub struct Contributions {
    blocks: Box<dyn BlockReader>,
    collections: usize,
    columns_per_collection: usize,
}

impl Contributions {
    pub fn new(blocks: Box<dyn BlockReader>, hit_columns: &Selection, links: &Selection) -> Self {
        let collections = links.len() / LINK_COLUMNS;
        Self { blocks, collections, columns_per_collection: hit_columns.len() / collections }
    }
}

/// For each row, the hit and the contribution of every link.
fn follow(links: &[Column]) -> Option<Vec<Vec<[usize; 2]>>> {
    let [begins, ends, indices] = links else { return None };
    let of_row = |row: usize| {
        let mut pairs = Vec::new();
        for hit in 0..begins.count(row) {
            for link in begins.number(row, hit)? as usize..ends.number(row, hit)? as usize {
                // Each link belongs to one hit, which bounds the work on a damaged file.
                (pairs.len() < indices.count(row)).then_some(())?;
                pairs.push([hit, indices.number(row, link)? as usize]);
            }
        }
        Some(pairs)
    };
    (0..begins.rows.len()).map(of_row).collect()
}

impl BlockReader for Contributions {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let Some(mut block) = self.blocks.next()? else { return Ok(None) };
        let links = block.split_off(block.len() - self.collections * LINK_COLUMNS);
        let broken = || damaged("a hit refers to a contribution that is not there");
        for (columns, links) in block.chunks_mut(self.columns_per_collection).zip(links.chunks(LINK_COLUMNS)) {
            let pairs = follow(links).ok_or_else(broken)?;
            for (number, column) in columns.iter_mut().enumerate() {
                let is_of_contribution = number == 0 || number == self.columns_per_collection - 1;
                let items = pairs.iter().map(|row| row.iter().map(move |pair| pair[usize::from(is_of_contribution)]));
                *column = column.picked(items).ok_or_else(broken)?;
            }
        }
        Ok(Some(block))
    }
}
