//! The numbers, lists of numbers and texts of an RNTuple, version 1:
//! <https://github.com/root-project/root/blob/master/tree/ntuple/doc/BinaryFormatSpecification.md>.

mod frames;
mod pages;
mod schema;

use std::sync::Arc;

use caloscope_core::{Result, refuse};
use frames::{Frame, Locator, envelope};
use hep_root::{cursor::Cursor, file::Key};
use pages::{Page, Pages};
use schema::{Leaf, Representations, Schema};

use super::{
    Readable,
    file::{RootFile, failure},
};
use crate::{
    Form, Heading,
    column::{Column, Values},
    formats::{BLOCK_EVENTS, BLOCK_VALUES, array::product, damaged},
    limits::{MAX_HITS, piece, too_many_hits},
};

struct Cluster {
    entries: u64,
    /// The pages of each column; `None` where another represents it.
    columns: Vec<Option<Vec<Page>>>,
}

pub fn columns(file: &Arc<RootFile>, key: &Key) -> Result<Vec<Readable>> {
    let (epoch, anchor) = anchor(&file.object(key)?).map_err(failure)?;
    if epoch != 1 {
        refuse!(
            "it is an RNTuple of format {epoch}, and caloscope reads format 1, which ROOT writes from 6.34 on. Save it again"
        );
    }
    let [header, footer] = anchor.map(|[at, size, unpacked]| envelope(file, Locator { at, size }, unpacked));
    let (header, footer, mut schema) = (header?, footer?, Schema::default());
    let (mut header, mut footer) = (Frame(&header), Frame(&footer));
    let (_features, _name, _description, _writer) =
        (header.features()?, header.text()?, header.text()?, header.text()?);
    schema.extend(&mut header)?;
    let (_features, _header_checksum, mut extension) = (footer.features()?, footer.number(8)?, footer.frame()?);
    if !extension.0.is_empty() {
        schema.extend(&mut extension)?;
    }
    let groups = footer.list(|mut group| {
        let (_first, _entries, _clusters, unpacked) =
            (group.number(8)?, group.number(8)?, group.number(4)?, group.number(8)?);
        clusters(Frame(&envelope(file, group.locator()?, unpacked)?))
    })?;
    let clusters: Arc<[Cluster]> = groups.into_iter().flatten().collect();
    let rows = Some(clusters.iter().fold(0, |rows: u64, cluster| rows.saturating_add(cluster.entries)));
    let readable = |leaf: Leaf| -> Readable {
        let (file, clusters) = (file.clone(), clusters.clone());
        let heading = Heading { name: leaf.name.clone(), form: leaf.form.clone(), rows };
        let start = move || {
            let mut reader =
                Reader { file: file.clone(), clusters: clusters.clone(), leaf: leaf.clone(), next: 0, current: None };
            Ok(Box::new(move || reader.next()) as _)
        };
        (heading, Box::new(start))
    };
    Ok(schema.leaves().map(readable).collect())
}

/// The format's epoch, and the place, stored size and full size of the header and of the footer.
fn anchor(object: &[u8]) -> hep_root::Result<(u16, [[u64; 3]; 2])> {
    let mut cursor = Cursor::new(object, 0);
    let (_class, epoch, _finer_versions) = (cursor.version()?, cursor.u16()?, cursor.skip(6)?);
    let mut link = || Ok::<_, hep_root::Error>([cursor.u64()?, cursor.u64()?, cursor.u64()?]);
    Ok((epoch, [link()?, link()?]))
}

fn clusters(mut page_list: Frame) -> Result<Vec<Cluster>> {
    let _header_checksum = page_list.number(8)?;
    let entries = page_list.list(|mut summary| match (summary.number(8)?, summary.number(7)?, summary.number(1)?) {
        (_first, entries, flags) if flags & 1 == 0 => Ok(entries),
        _ => refuse!("its clusters are sharded, which RNTuple 1.0 does not know. Save it as a TTree"),
    })?;
    let column = |mut column: Frame| {
        let pages = column.items(|page| {
            let count = (page.number(4)? as u32).cast_signed();
            Ok(Page { count: count.unsigned_abs().into(), has_checksum: count < 0, locator: page.locator()? })
        })?;
        Ok((column.number(8)?.cast_signed() >= 0).then_some(pages))
    };
    let columns = page_list.frame()?.items(|cluster| cluster.list(column))?;
    if columns.len() != entries.len() {
        return Err(damaged("a cluster has no pages"));
    }
    Ok(entries.into_iter().zip(columns).map(|(entries, columns)| Cluster { entries, columns }).collect())
}

/// Goes through one leaf, cluster by cluster.
struct Reader {
    file: Arc<RootFile>,
    clusters: Arc<[Cluster]>,
    leaf: Leaf,
    next: usize,
    current: Option<Progress>,
}

struct Progress {
    ends: Option<Pages>,
    values: Pages,
    entries_left: u64,
    /// Of the last list, counted from the cluster's start.
    end: i64,
}

impl Reader {
    fn next(&mut self) -> Result<Option<Column>> {
        loop {
            match &mut self.current {
                Some(cluster) if cluster.entries_left > 0 => return cluster.read(&self.leaf.form).map(Some),
                Some(cluster) if !cluster.values.is_empty() => return Err(damaged("a column has too many values")),
                _ => {}
            }
            let Some(cluster) = self.clusters.get(self.next) else { return Ok(None) };
            let pages = |columns: &Representations| {
                let used = columns.iter().find_map(|&(at, coding)| Some((coding, cluster.columns.get(at)?.as_ref()?)));
                used.map(|(coding, pages)| Pages::new(self.file.clone(), coding, pages))
                    .ok_or_else(|| damaged("a column has no pages"))
            };
            let ends = (!self.leaf.ends.is_empty()).then(|| pages(&self.leaf.ends)).transpose()?;
            self.current =
                Some(Progress { ends, values: pages(&self.leaf.values)?, entries_left: cluster.entries, end: 0 });
            self.next += 1;
        }
    }
}

impl Progress {
    fn read(&mut self, form: &Form) -> Result<Column> {
        let element = self.values.coding.element;
        let Some(ends) = &mut self.ends else {
            let length = piece("a row", product(form.axes()).saturating_mul(8))? / 8;
            let rows = self.entries_left.min((BLOCK_VALUES / length.max(1)).max(1) as u64) as usize;
            self.entries_left -= rows as u64;
            let values = element.decode(&self.values.take(rows * length)?)?;
            let is_single = *form == Form::Single;
            return Ok(if is_single {
                Column::of_singles("", values)
            } else {
                Column::of_lists("", vec![length; rows], values)
            });
        };
        let (mut lengths, start) = (Vec::new(), self.end);
        while self.entries_left > 0 && lengths.len() < BLOCK_EVENTS && self.end - start < BLOCK_VALUES as i64 {
            let end = ends.take(1)?.iter().rfold(0, |end, &byte| end << 8 | i64::from(byte));
            match usize::try_from(end.saturating_sub(self.end)) {
                Ok(length @ ..=MAX_HITS) => lengths.push(length),
                Ok(_) => return Err(too_many_hits()),
                Err(_) => return Err(damaged("a list ends before it begins")),
            }
            (self.end, self.entries_left) = (end, self.entries_left - 1);
        }
        if *form == Form::List {
            return Ok(Column::of_lists("", lengths, element.decode(&self.values.take((self.end - start) as usize)?)?));
        }
        let text = |length| Ok(String::from_utf8_lossy(&self.values.take(length)?).into_owned());
        Ok(Column::of_singles("", Values::Texts(lengths.into_iter().map(text).collect::<Result<_>>()?)))
    }
}
