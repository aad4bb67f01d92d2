//! Writes events as images. An array begins with its length, so their cells wait in a temporary file until the end.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Detector, Hit, Result, invalid, refuse};
use npyz::{
    DType, WriteOptions, WriterBuilder,
    zip::{ZipWriter, write::FileOptions},
};

use super::{archive::AXES_KEY, hit_spool::HitSpool};
use crate::{
    Axes, Field, Header, Output, Value,
    axes::Volume,
    column::{Column, Shape, Values},
    formats::format::BlockWriter,
    limits::MAX_PIECE,
};

struct ImageSpool {
    detector: Detector,
    volume: Volume,
    count: u64,
    /// For each event the number of its cells, and then the index and energy of each.
    spool: BufWriter<File>,
}

struct ArrayWriter {
    output: Output,
    images: ImageSpool,
}

enum Spool {
    Images(ImageSpool),
    Hits(HitSpool),
}

struct ArchiveWriter {
    output: Output,
    spool: Spool,
    entries: Vec<(&'static str, String)>,
    /// The columns with one value an event.
    event_columns: Vec<Column>,
}

pub fn create_array(output: Output, header: &Header) -> Result<Box<dyn BlockWriter>> {
    Ok(Box::new(ArrayWriter { images: ImageSpool::new(&output, header)?, output }))
}

pub fn create_archive(output: Output, header: &Header) -> Result<Box<dyn BlockWriter>> {
    let images = ImageSpool::new(&output, header)?;
    let mut entries = header.entries()?;
    entries.push((AXES_KEY, Axes::usual(images.volume).to_string()));
    Ok(Box::new(ArchiveWriter { output, spool: Spool::Images(images), entries, event_columns: Vec::new() }))
}

pub fn create_archive_of_hits(output: Output, header: &Header) -> Result<Box<dyn BlockWriter>> {
    let spool = Spool::Hits(HitSpool::new(&folder_of(&output)));
    Ok(Box::new(ArchiveWriter { output, spool, entries: header.entries()?, event_columns: Vec::new() }))
}

fn folder_of(output: &Output) -> PathBuf {
    Path::new(".").join(&output.target().path).with_file_name("")
}

impl ImageSpool {
    fn new(output: &Output, header: &Header) -> Result<Self> {
        let detector = header.detector.clone().ok_or_else(|| invalid!("images need a grid. Add «detector»"))?;
        let Some(volume) = detector.image() else {
            refuse!(
                "the cells of {} make no image. Write .parquet, .root, .csv or .npz, which hold hits",
                detector.name()
            )
        };
        let bytes = size_of::<f32>() as u64 * u64::from(detector.index_count());
        if bytes > MAX_PIECE {
            refuse!(
                "an image of {} has {} MiB, and the limit is {}. Write .parquet, .root or .csv, which hold hits",
                detector.name(),
                bytes >> 20,
                MAX_PIECE >> 20
            );
        }
        let spool = tempfile::tempfile_in(folder_of(output))?;
        Ok(Self { detector, volume, count: 0, spool: BufWriter::new(spool) })
    }

    fn add(&mut self, columns: &[Column]) -> Result<()> {
        let lists = Field::OF_HIT.map(|field| columns.iter().find(|column| column.name == field.name()));
        let [Some(x), Some(y), Some(z), Some(energy)] = lists else { refuse!("images need hits") };
        for row in 0..energy.rows.len() {
            let hit = |item| {
                let [x, y, z, energy] = [x, y, z, energy].map(|list| match list.get(row, item) {
                    Value::Float(value) => value,
                    _ => f32::NAN,
                });
                Hit::new(x, y, z, energy)
            };
            let cells = self.detector.cells(&(0..energy.count(row)).map(hit).collect::<Vec<_>>())?;
            let words = cells.iter().flat_map(|cell| [cell.index, cell.energy.to_bits()]);
            [cells.len() as u32]
                .into_iter()
                .chain(words)
                .try_for_each(|word| self.spool.write_all(&word.to_le_bytes()))?;
            self.count += 1;
        }
        Ok(())
    }

    fn write(self, file: &mut impl Write) -> io::Result<()> {
        write_header(file, "<f4", &[&[self.count], &Axes::usual(self.volume).shape(self.volume)[..]].concat())?;
        let mut spool = BufReader::new(self.spool.into_inner()?);
        spool.rewind()?;
        let mut read_word = || {
            let mut bytes = [0; 4];
            spool.read_exact(&mut bytes).map(|()| bytes)
        };
        for _ in 0..self.count {
            let mut image = vec![[0; 4]; self.volume.iter().product()];
            for _ in 0..u32::from_le_bytes(read_word()?) {
                let index = u32::from_le_bytes(read_word()?);
                image[index as usize] = read_word()?;
            }
            file.write_all(image.as_flattened())?;
        }
        Ok(())
    }
}

impl BlockWriter for ArrayWriter {
    fn write(&mut self, columns: &[Column]) -> Result<()> {
        self.images.add(columns)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.images.write(&mut self.output)?;
        self.output.finish()
    }
}

impl BlockWriter for ArchiveWriter {
    fn write(&mut self, columns: &[Column]) -> Result<()> {
        let hit_counts = match &mut self.spool {
            Spool::Images(images) => images.add(columns).map(|()| None)?,
            Spool::Hits(hits) => Some(hits.add(columns)?),
        };
        for (index, column) in
            columns.iter().filter(|column| column.shape == Shape::Single).chain(&hit_counts).enumerate()
        {
            if index == self.event_columns.len() {
                self.event_columns.push(column.clone());
            } else {
                self.event_columns[index].extend(column, 0..column.rows.len())?;
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { mut output, spool, entries, event_columns } = *self;
        let mut zip = ZipWriter::new(&mut output);
        let start = |zip: &mut ZipWriter<_>, name: &str| {
            let options = FileOptions::default().large_file(true).compression_level(Some(3));
            zip.start_file(format!("{name}.npy"), options).map_err(io::Error::from)
        };
        match spool {
            Spool::Images(images) => start(&mut zip, Field::Energy.name()).and_then(|()| images.write(&mut zip))?,
            Spool::Hits(hits) => {
                for array in hits.arrays {
                    start(&mut zip, &array.name)?;
                    array.write(&mut zip)?;
                }
            }
        }
        for column in event_columns.iter().filter(|column| column.values.len() > 0) {
            start(&mut zip, &column.name)?;
            write_singles(&mut zip, column).at(format_args!("column {:?}", column.name))?;
        }
        for (key, text) in entries {
            start(&mut zip, key)?;
            write_texts(&mut zip, &[text], &[])?;
        }
        zip.finish().map_err(io::Error::from)?;
        drop(zip);
        output.finish()
    }
}

pub fn write_header(file: &mut impl Write, dtype: &str, shape: &[u64]) -> io::Result<()> {
    let dtype = DType::Plain(dtype.parse().map_err(io::Error::other)?);
    WriteOptions::new_header_only().dtype(dtype).shape(shape).writer(file).write_header_only().map(drop)
}

fn write_singles(file: &mut impl Write, column: &Column) -> Result<()> {
    if column.values.len() < column.rows.len() {
        refuse!("an array has no gaps, and only some events have a value. Write .parquet instead");
    }
    let shape = [column.rows.len() as u64];
    let (dtype, bytes): (_, Vec<u8>) = match &column.values {
        Values::Integers(values) => ("<i8", values.iter().flat_map(|value| value.to_le_bytes()).collect()),
        Values::Floats(values) if column.is_double => {
            ("<f8", values.iter().flat_map(|value| value.to_le_bytes()).collect())
        }
        Values::Floats(values) => ("<f4", values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect()),
        Values::Texts(texts) => return Ok(write_texts(file, texts, &shape)?),
    };
    write_header(file, dtype, &shape)?;
    Ok(file.write_all(&bytes)?)
}

fn write_texts(file: &mut impl Write, texts: &[String], shape: &[u64]) -> io::Result<()> {
    let width = texts.iter().map(|text| text.chars().count()).fold(1, usize::max);
    write_header(file, &format!("<U{width}"), shape)?;
    let letters = texts.iter().flat_map(|text| text.chars().chain(std::iter::repeat('\0')).take(width));
    file.write_all(&letters.flat_map(|letter| u32::from(letter).to_le_bytes()).collect::<Vec<_>>())
}
