//! Reads an RNTuple's anchor, header, footer and page lists.

use caloscope_core::Result;
use hep_root::{cursor::Cursor, file::Key};

use super::{
    frames::{Envelope, Frame, Locator, SAVE_AS_TTREE},
    pages::Page,
    schema::Schema,
};
use crate::{
    formats::root::file::{RootFile, to_error},
    refusals::{damaged, unsupported},
};

/// A cluster's flag, which a later version of the format may use.
const IS_SHARDED: u64 = 1;

/// Some entries of all columns.
pub struct Cluster {
    pub entries: u64,
    /// The pages of each column, or `None` where another holds its values. Columns that were added later are missing.
    pub columns: Vec<Option<Vec<Page>>>,
}

/// The object that an RNTuple's key leads to.
struct Anchor {
    /// The first number of the format's version.
    epoch: u16,
    header: Envelope,
    footer: Envelope,
}

pub fn read_metadata(file: &RootFile, key: &Key) -> Result<(Schema, Vec<Cluster>)> {
    let anchor = parse_anchor(&file.object(key)?).map_err(to_error)?;
    if anchor.epoch != 1 {
        let fix = format!("It reads format 1, which ROOT writes from 6.34 on. {SAVE_AS_TTREE}");
        return Err(unsupported(format_args!("RNTuples of format {}", anchor.epoch), &fix));
    }
    let mut schema = Schema::default();
    let header = anchor.header.read(file)?;
    let mut header = Frame(&header);
    header.check_features()?;
    let _name = header.text()?;
    let _description = header.text()?;
    let _writer = header.text()?;
    schema.extend(&mut header)?;

    let footer = anchor.footer.read(file)?;
    let mut footer = Frame(&footer);
    footer.check_features()?;
    let _header_checksum = footer.number(8)?;
    let mut late_fields = footer.frame()?;
    if !late_fields.0.is_empty() {
        schema.extend(&mut late_fields)?;
    }
    let mut clusters = Vec::new();
    for page_list in footer.list(parse_cluster_group)? {
        clusters.extend(parse_page_list(Frame(&page_list.read(file)?))?);
    }
    Ok((schema, clusters))
}

fn parse_anchor(object: &[u8]) -> hep_root::Result<Anchor> {
    let mut cursor = Cursor::new(object, 0);
    cursor.version()?;
    let epoch = cursor.u16()?;
    let _finer_versions = cursor.bytes(6)?;
    let mut envelope = || -> hep_root::Result<Envelope> {
        let locator = Locator { offset: cursor.u64()?, size: cursor.u64()? };
        Ok(Envelope { locator, unpacked_size: cursor.u64()? })
    };
    Ok(Anchor { epoch, header: envelope()?, footer: envelope()? })
}

/// Gives the envelope with the group's page list.
fn parse_cluster_group(mut group: Frame) -> Result<Envelope> {
    let _first_entry = group.number(8)?;
    let _entries = group.number(8)?;
    let _clusters = group.number(4)?;
    Ok(Envelope { unpacked_size: group.number(8)?, locator: group.locator()? })
}

fn parse_page_list(mut page_list: Frame) -> Result<Vec<Cluster>> {
    let _header_checksum = page_list.number(8)?;
    let entries = page_list.list(parse_cluster_entries)?;
    let columns = page_list.frame()?.items(|cluster| cluster.list(parse_pages))?;
    if columns.len() != entries.len() {
        return Err(damaged("a cluster has no pages"));
    }
    Ok(entries.into_iter().zip(columns).map(|(entries, columns)| Cluster { entries, columns }).collect())
}

fn parse_cluster_entries(mut summary: Frame) -> Result<u64> {
    let _first_entry = summary.number(8)?;
    let entries = summary.number(7)?;
    if summary.number(1)? & IS_SHARDED != 0 {
        return Err(unsupported("RNTuples with sharded clusters", SAVE_AS_TTREE));
    }
    Ok(entries)
}

fn parse_pages(mut column: Frame) -> Result<Option<Vec<Page>>> {
    let pages = column.items(|page| {
        // A negative count says that a checksum follows the page.
        let count = (page.number(4)? as u32).cast_signed();
        Ok(Page { count: count.unsigned_abs().into(), has_checksum: count < 0, locator: page.locator()? })
    })?;
    let is_used = column.number(8)?.cast_signed() >= 0;
    Ok(is_used.then_some(pages))
}
