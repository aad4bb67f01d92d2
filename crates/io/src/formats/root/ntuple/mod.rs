//! The numbers, lists of numbers and texts of an RNTuple, version 1:
//! <https://github.com/root-project/root/blob/master/tree/ntuple/doc/BinaryFormatSpecification.md>.

mod coding;
mod field_reader;
mod frames;
mod metadata;
mod pages;
mod schema;

use std::sync::Arc;

use caloscope_core::Result;
use field_reader::FieldReader;
use hep_root::file::Key;
use metadata::{Cluster, read_metadata};
use schema::LeafField;

use super::{file::RootFile, listed_column::ListedColumn};
use crate::Heading;

pub fn list_columns(file: &Arc<RootFile>, key: &Key) -> Result<Vec<ListedColumn>> {
    let (schema, clusters) = read_metadata(file, key)?;
    let clusters: Arc<[Cluster]> = clusters.into();
    let rows = clusters.iter().fold(0, |rows: u64, cluster| rows.saturating_add(cluster.entries));
    let listed = |field: LeafField| {
        let heading = Heading { name: field.name.clone(), form: field.form.clone(), rows: Some(rows) };
        let file = file.clone();
        let clusters = clusters.clone();
        ListedColumn::new(heading, move || {
            let mut reader = FieldReader::new(file.clone(), clusters.clone(), field.clone());
            Ok(Box::new(move || reader.read()))
        })
    };
    Ok(schema.leaves().map(listed).collect())
}
