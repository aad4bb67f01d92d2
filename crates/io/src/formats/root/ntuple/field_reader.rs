//! Reads the entries of one field, cluster by cluster.

use std::sync::Arc;

use caloscope_core::Result;

use super::{
    frames::little_endian,
    metadata::Cluster,
    pages::PageReader,
    schema::{LeafField, StoredColumn},
};
use crate::{
    Form,
    column::{Column, Values},
    formats::{
        array::product,
        format::{BLOCK_EVENTS, BLOCK_VALUES},
        root::file::RootFile,
    },
    limits::{MAX_HITS, piece, too_many_hits},
    refusals::damaged,
};

pub struct FieldReader {
    file: Arc<RootFile>,
    clusters: Arc<[Cluster]>,
    field: LeafField,
    next_cluster: usize,
    /// The first entry of that cluster.
    next_entry: u64,
    current: Option<ClusterReader>,
}

struct ClusterReader {
    ends: Option<PageReader>,
    values: PageReader,
    entries_left: u64,
    /// Where the last list that was read ends, counted in values from the cluster's start.
    last_end: u64,
}

impl FieldReader {
    pub fn new(file: Arc<RootFile>, clusters: Arc<[Cluster]>, field: LeafField) -> Self {
        Self { file, clusters, field, next_cluster: 0, next_entry: 0, current: None }
    }

    pub fn read(&mut self) -> Result<Option<Column>> {
        loop {
            match &mut self.current {
                Some(cluster) if cluster.entries_left > 0 => return cluster.read(&self.field.form).map(Some),
                Some(cluster) if !cluster.values.has_ended() => return Err(damaged("a column has too many values")),
                _ => {}
            }
            let Some(cluster) = self.clusters.get(self.next_cluster) else { return Ok(None) };
            let has_ends = !self.field.ends.is_empty();
            let ends = has_ends.then(|| self.open_pages(cluster, &self.field.ends)).transpose()?;
            let values = self.open_pages(cluster, &self.field.values)?;
            self.current = Some(ClusterReader { ends, values, entries_left: cluster.entries, last_end: 0 });
            self.next_cluster += 1;
            self.next_entry = self.next_entry.saturating_add(cluster.entries);
        }
    }

    /// Opens the one of `columns` that the cluster uses. A cluster from before the field was added has none.
    fn open_pages(&self, cluster: &Cluster, columns: &[StoredColumn]) -> Result<PageReader> {
        let with_pages = |&column: &StoredColumn| Some((column, cluster.columns.get(column.index)?.as_deref()?));
        let is_yet_to_come =
            |column: &&StoredColumn| column.index >= cluster.columns.len() && column.missing_numbers.is_some();
        let (column, pages) = columns
            .iter()
            .find_map(with_pages)
            .or_else(|| columns.iter().find(is_yet_to_come).map(|&column| (column, &[][..])))
            .ok_or_else(|| damaged("a column has no pages"))?;
        let earlier_numbers = self.next_entry.saturating_mul(product(self.field.form.axes()));
        let leading_zeros = column.missing_numbers.unwrap_or(0).saturating_sub(earlier_numbers);
        Ok(PageReader::new(self.file.clone(), column.coding, leading_zeros, pages))
    }
}

impl ClusterReader {
    fn read(&mut self, form: &Form) -> Result<Column> {
        if self.ends.is_none() {
            return self.read_fixed(form);
        }
        let lengths = self.read_lengths()?;
        if *form == Form::List {
            let values = self.values.coding.element.decode(&self.values.take(lengths.iter().sum())?)?;
            return Ok(Column::of_lists("", lengths, values));
        }
        let text = |length| Ok(String::from_utf8_lossy(&self.values.take(length)?).into_owned());
        Ok(Column::of_singles("", Values::Texts(lengths.into_iter().map(text).collect::<Result<_>>()?)))
    }

    fn read_fixed(&mut self, form: &Form) -> Result<Column> {
        let length = piece("a row", product(form.axes()).saturating_mul(8))? / 8;
        let rows = self.entries_left.min((BLOCK_VALUES / length.max(1)).max(1) as u64) as usize;
        self.entries_left -= rows as u64;
        let values = self.values.coding.element.decode(&self.values.take(rows * length)?)?;
        Ok(match form {
            Form::Single => Column::of_singles("", values),
            _ => Column::of_lists("", vec![length; rows], values),
        })
    }

    /// The lengths of a block's worth of lists or texts.
    fn read_lengths(&mut self) -> Result<Vec<usize>> {
        let mut lengths = Vec::new();
        let start = self.last_end;
        while let Some(ends) = &mut self.ends
            && self.entries_left > 0
            && lengths.len() < BLOCK_EVENTS
            && self.last_end - start < BLOCK_VALUES as u64
        {
            let end = little_endian(&ends.take(1)?);
            let length = end.checked_sub(self.last_end).ok_or_else(|| damaged("a list ends before it begins"))?;
            if length > MAX_HITS as u64 {
                return Err(too_many_hits());
            }
            lengths.push(length as usize);
            self.last_end = end;
            self.entries_left -= 1;
        }
        Ok(lengths)
    }
}
