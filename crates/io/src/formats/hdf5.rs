//! HDF5: <https://support.hdfgroup.org/documentation/hdf5/latest/_f_m_t3.html>. A group is a table of its datasets,
//! and a dataset of records is a table by itself.

use std::{cmp::Ordering, path::Path};

use caloscope_core::{Error, Result, invalid, refuse};
use hdf5_pure::{Dataset, Datatype, DatatypeByteOrder, File, Layout, VariableLengthType};

use super::{
    BLOCK_EVENTS, Format, Opened,
    abreast::{Abreast, Pieces},
    array::{Item, Part, product, windowed},
    damaged,
    element::{Element, Kind, Order},
};
use crate::{
    Form, Heading, Table,
    column::{Column, Values},
    limits::{MAX_PIECE, piece},
};

pub const FORMAT: Format =
    Format { name: "HDF5", extensions: &["h5", "hdf5", "hdf", "he5"], open: |path, _| open(path), writing: None };

const OPEN_FOR_WRITING: u32 = 1;
/// Links can lead in circles.
const MAX_GROUPS: usize = 10_000;
/// Small chunks are read about this many bytes at a time.
const WINDOW_BYTES: u64 = 1 << 20;

/// A column's dataset, and its place in the rows of that. Texts of any length are not in the rows.
type Source = (Dataset, Option<Part>);

fn open(path: &Path) -> Result<Opened> {
    let file = File::open_streaming(path).map_err(failure)?;
    match file.superblock().eof_address.cmp(&file.file_size()) {
        Ordering::Greater => return Err(damaged("it is shorter than it declares")),
        Ordering::Less => return Err(never_closed()),
        // Other flags stay set in files that old versions have closed.
        Ordering::Equal if file.superblock().consistency_flags().bits() == OPEN_FOR_WRITING => {
            return Err(never_closed());
        }
        Ordering::Equal => {}
    }
    let (mut tables, mut sources) = (Vec::new(), Vec::new());
    let (mut groups, mut next) = (vec![("/".to_owned(), file.root())], 0);
    while let Some((name, group)) = groups.get(next).cloned() {
        let prefix = if next == 0 { String::new() } else { format!("{name}/") };
        groups.extend(group.iter_groups().map_err(failure)?.map(|(name, group)| (format!("{prefix}{name}"), group)));
        if groups.len() > MAX_GROUPS || prefix.len() > 1000 {
            refuse!(
                "it has more than the limit of {MAX_GROUPS} groups, or groups in themselves. Save all events in one"
            );
        }
        let mut found = vec![(name, Vec::new())];
        for (name, dataset) in group.iter_datasets().map_err(failure)? {
            match dataset.datatype().map_err(failure)? {
                Datatype::Compound { .. } => found.push((format!("{prefix}{name}"), columns("", &dataset)?)),
                _ => found[0].1.extend(columns(&name, &dataset)?),
            }
        }
        for (name, own) in found.into_iter().filter(|(_, own)| !own.is_empty()) {
            let (columns, own): (_, Vec<Source>) = own.into_iter().unzip();
            tables.push(Table { name, columns });
            sources.push(own);
        }
        next += 1;
    }
    Ok(Opened::new(tables.clone(), move |table, selection| {
        Abreast::read(&tables[table], selection, |column| pieces(sources[table][column].clone()))
    }))
}

/// A lone value counts as one row.
fn shape(dataset: &Dataset) -> Result<(u64, Vec<u64>)> {
    let shape = dataset.shape().map_err(failure)?;
    Ok(shape.split_first().map_or((1, Vec::new()), |(&rows, axes)| (rows, axes.to_vec())))
}

fn columns(name: &str, dataset: &Dataset) -> Result<Vec<(Heading, Source)>> {
    let ((rows, axes), datatype) = (shape(dataset)?, dataset.datatype().map_err(failure)?);
    if axes.is_empty() && matches!(datatype, Datatype::VariableLength(VariableLengthType::String(_))) {
        return Ok(vec![(
            Heading { name: name.to_owned(), form: Form::Single, rows: Some(rows) },
            (dataset.clone(), None),
        )]);
    }
    let parts = Part::all(name, &axes, &item(&datatype)).into_iter();
    Ok(parts.map(|part| (part.heading(rows), (dataset.clone(), Some(part)))).collect())
}

fn item(datatype: &Datatype) -> Item {
    let plain = |kind, order| {
        let order = if order == DatatypeByteOrder::BigEndian { Order::Big } else { Order::Little };
        Element::new(kind, datatype.type_size() as usize, order).map_or(Item::Other, Item::Plain)
    };
    let bits = 8 * u64::from(datatype.type_size());
    match datatype {
        // Only those of IEEE 754, whose sizes have these mantissas.
        Datatype::FloatingPoint(float)
            if [(16, 10), (32, 23), (64, 52)].contains(&(bits, float.layout().mantissa_size())) =>
        {
            plain(Kind::Float, float.byte_order())
        }
        Datatype::FixedPoint(integer) if u64::from(integer.layout().bit_precision()) == bits => {
            plain(if integer.layout().signed() { Kind::Signed } else { Kind::Unsigned }, integer.byte_order())
        }
        Datatype::String { .. } => plain(Kind::Text, DatatypeByteOrder::LittleEndian),
        Datatype::Enumeration { base_type, .. } => item(base_type),
        Datatype::Array { base_type, dimensions } => {
            Item::Array(dimensions.iter().copied().map(u64::from).collect(), Box::new(item(base_type)))
        }
        Datatype::Compound { members, .. } => Item::Record(
            members.iter().map(|member| (member.name.clone(), member.byte_offset, item(&member.datatype))).collect(),
        ),
        _ => Item::Other,
    }
}

fn pieces((dataset, part): Source) -> Result<Pieces> {
    let ((rows, axes), item_size) = (shape(&dataset)?, dataset.element_size().map_err(failure)?);
    let chunk_rows = check_storage(&dataset, item_size)?;
    let Some(part) = part else {
        let mut starts = (0..rows).step_by(BLOCK_EVENTS);
        return Ok(Box::new(move || {
            let texts = starts.next().map(|start| dataset.read_string_rows(start, BLOCK_EVENTS as u64));
            Ok(texts.transpose().map_err(failure)?.map(|texts| Column::of_singles("", Values::Texts(texts))))
        }));
    };
    // Whole chunks, so that each is unpacked once, unless they reach over too many rows.
    let row_size = product(&axes).saturating_mul(item_size).max(1);
    let window = (WINDOW_BYTES / row_size).max(1).next_multiple_of(chunk_rows).min(MAX_PIECE / 2 / row_size);
    part.pieces(
        row_size,
        windowed(rows, row_size, window, move |start, rows| dataset.read_raw_rows(start, rows).map_err(failure)),
    )
}

/// Refuses a dataset with parts that were never written, which would read as zeros. Gives the rows of a chunk.
fn check_storage(dataset: &Dataset, item_size: u64) -> Result<u64> {
    let shape = dataset.shape().map_err(failure)?;
    let (is_whole, chunk_rows) = match dataset.layout().map_err(failure)? {
        Layout::Contiguous { address, .. } => (address.is_some() || product(&shape) == 0, 1),
        Layout::Chunked { chunk_shape, .. } => {
            piece("a chunk", product(&chunk_shape).saturating_mul(item_size))?;
            let due: Vec<u64> = shape.iter().zip(&chunk_shape).map(|(all, own)| all.div_ceil(*own.max(&1))).collect();
            let chunks = dataset.chunks().map_err(failure)?;
            chunks.iter().try_for_each(|chunk| piece("a chunk", chunk.storage_size).map(drop))?;
            (chunks.len() as u64 >= product(&due), chunk_shape.first().map_or(1, |&rows| rows.max(1)))
        }
        _ => (true, 1),
    };
    if !is_whole {
        refuse!("part of its shape {shape:?} was never written. Make the file again, or cut it to the rows that were");
    }
    Ok(chunk_rows)
}

fn never_closed() -> Error {
    invalid!("it was never closed, so events may be missing. Wait for its program to end, or make it again")
}

fn failure(error: hdf5_pure::Error) -> Error {
    if matches!(error, hdf5_pure::Error::FileMarkedInUse(_)) { never_closed() } else { damaged(error) }
}
