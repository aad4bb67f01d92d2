//! Turns images into lists of hits. An archive's other arrays, with a value an event, give labels and the like.

use std::{collections::BTreeMap, fs::File, path::Path};

use caloscope_core::{Cell, Detector, Error, Hit, Result, invalid, refuse};

use super::{
    AXES_KEY,
    array::{Archive, Array},
};
use crate::{
    Axes, Field, Header, Layout,
    column::{Block, Column, Shape},
    formats::{BLOCK_EVENTS, BLOCK_VALUES, Blocks, Opened, Rows},
    names::{Selection, no_column},
};

struct Reader {
    images: Array,
    others: BTreeMap<Field, Array>,
    detector: Detector,
    /// The cell of each value of an image.
    cells: Vec<u32>,
    events_left: u64,
}

pub fn open_array(path: &Path, layout: &Layout) -> Result<Opened> {
    let columns = vec![Field::Energy.name().to_owned()];
    // The one array has no name to choose, but a name of the user's must not pass unnoticed.
    layout.columns.select(Field::all(), &columns)?;
    let (reader, rows) = Reader::new(Array::new(&columns[0], File::open(path)?)?, layout)?;
    let selection = Selection::from([(Field::Energy, 0)]);
    Ok(Opened { header: Header::default(), columns, selection, rows, blocks: Box::new(reader) })
}

pub fn open_archive(path: &Path, layout: &Layout) -> Result<Opened> {
    let mut archive = Archive::open(path)?;
    let header = Header::from_entries(|key| archive.text(key))?;
    let layout = Layout {
        detector: layout.detector.clone().or_else(|| header.detector.clone()),
        axes: layout.axes.or(archive.text(AXES_KEY)?.map(|axes| axes.parse()).transpose()?),
        ..layout.clone()
    };
    let mut columns = archive.names();
    columns.retain(|name| !name.starts_with("caloscope."));
    let mut selection = layout.columns.select(Field::all(), &columns)?;
    selection.retain(|field, _| Field::OF_EVENT.contains(field));
    let images = find_images(&mut archive, &columns, &layout)?;
    let (mut reader, rows) = Reader::new(archive.array(&columns[images])?, &layout)?;
    for (&field, &at) in &selection {
        let array = archive.array(&columns[at])?;
        if array.shape().iter().product::<u64>() != reader.events_left {
            refuse!(
                "array {:?} has the shape {:?}, for {} images. Leave it out with --columns {field}=",
                array.name,
                array.shape(),
                reader.events_left
            );
        }
        reader.others.insert(field, array);
    }
    selection.insert(Field::Energy, images);
    Ok(Opened { header, columns, selection, rows, blocks: Box::new(reader) })
}

/// The array that is named as the energy and could be images, or else the only one with the most axes.
fn find_images(archive: &mut Archive, names: &[String], layout: &Layout) -> Result<usize> {
    let ranks = names.iter().map(|name| Ok(archive.array(name)?.shape().len())).collect::<Result<Vec<_>>>()?;
    let named = layout.columns.select([Field::Energy], names)?.into_values().find(|&at| ranks[at] >= 2);
    let deepest: Vec<usize> = (0..names.len()).filter(|&at| Some(&ranks[at]) == ranks.iter().max()).collect();
    match (named, &deepest[..]) {
        (Some(at), _) | (None, &[at]) => Ok(at),
        _ if ranks.iter().all(|&rank| rank < 2) => refuse!("none of its arrays holds images"),
        _ => Err(no_column(Field::Energy, names)),
    }
}

fn no_detector(shape: &[u64], layout: &Layout) -> Error {
    let mut built_in = Detector::built_in_names().filter_map(|name| Detector::open(name).ok());
    let fix = match built_in.find(|detector| !Axes::fitting(shape, detector.grid()).is_empty()) {
        Some(detector) => {
            let axes = Axes::choose(layout.axes, shape, &detector).err().map(|error| format!(". Also, {error}"));
            format!("Their shape fits --detector {}{}", detector.name(), axes.unwrap_or_default())
        }
        None => format!("Add --detector, with a grid that fits the shape {shape:?}"),
    };
    invalid!("images do not say which detector they are from. {fix}")
}

impl Reader {
    fn new(images: Array, layout: &Layout) -> Result<(Self, Rows)> {
        let detector = layout.detector.clone().ok_or_else(|| no_detector(images.shape(), layout))?;
        let (axes, grid) = (Axes::choose(layout.axes, images.shape(), &detector)?, detector.grid());
        let events = if images.shape() == axes.shape(grid) { 1 } else { images.shape()[0] };
        let (images, cells) = (images.into_c_order()?, axes.cells(grid));
        Ok((Self { images, others: BTreeMap::new(), detector, cells, events_left: events }, Rows::Images(events, axes)))
    }

    fn next_image(&mut self) -> Result<Vec<Hit>> {
        let Some(energies) = self.images.read(self.cells.len())?.into_floats() else {
            refuse!("array {:?} holds text, not energies", self.images.name);
        };
        let lit = self.cells.iter().zip(energies).filter(|&(_, energy)| energy != 0.0);
        let cells: Vec<Cell> = lit.map(|(&index, energy)| Cell { index, energy: energy as f32 }).collect();
        Ok(self.detector.hits(&cells))
    }
}

impl Blocks for Reader {
    fn next(&mut self) -> Result<Option<Block>> {
        if self.events_left == 0 {
            self.others.values_mut().chain([&mut self.images]).try_for_each(Array::finish)?;
            return Ok(None);
        }
        let mut lists = Field::OF_HIT.map(|field| Column::new(&self.images.name, Shape::List, field.values()));
        let mut events = 0;
        while self.events_left > 0 && events < BLOCK_EVENTS && lists[0].values.len() < BLOCK_VALUES {
            let hits = self.next_image()?;
            for (at, list) in lists.iter_mut().enumerate() {
                list.push_list(Some(hits.iter().map(|hit| [hit.x, hit.y, hit.z, hit.energy][at])));
            }
            self.events_left -= 1;
            events += 1;
        }
        let mut block: Block = Field::OF_HIT.into_iter().zip(lists).collect();
        for (&field, array) in &mut self.others {
            let values = array.read(events)?;
            block.insert(field, Column::of_singles(&array.name, values));
        }
        Ok(Some(block))
    }
}
