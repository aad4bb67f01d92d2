//! Which cell each value of an array belongs to, where the array has a value for every cell of some sections.

use caloscope_core::{Place, Result, Section, refuse};

use crate::{Axes, axes::Volume};

pub struct CellOrder {
    /// One after the other.
    parts: Vec<Part>,
    /// `None` where the cells have an order of their own.
    pub axes: Option<Axes>,
    /// Whether the array has no axis of events.
    pub is_one_image: bool,
}

/// Its layers are counted through the whole detector.
enum Part {
    Image { first_layer: usize, volume: Volume, axes: Axes },
    Listed(Vec<Place>),
}

impl Part {
    fn len(&self) -> usize {
        match self {
            Self::Image { volume, .. } => volume.iter().product(),
            Self::Listed(places) => places.len(),
        }
    }

    #[inline]
    fn place(&self, at: usize) -> Place {
        match self {
            &Self::Image { first_layer, volume, axes } => {
                let [layer, row, column] = axes.place(volume, at);
                [first_layer + layer, row, column]
            }
            Self::Listed(places) => places[at],
        }
    }
}

/// The layers, rows and columns of sections that all have the same rows and columns.
pub fn common_volume(sections: &[Section]) -> Option<Volume> {
    let [_, rows, columns] = sections.first()?.volume;
    let fits = |own: &Section| own.segmentation.listed_places().is_none() && own.volume[1..] == [rows, columns];
    sections.iter().all(fits).then(|| [sections.iter().map(|section| section.volume[0]).sum(), rows, columns])
}

/// The lengths that a flat array of these cells can have: with the places that an outline leaves out, and without.
pub fn flat_lengths(sections: &[Section]) -> [u64; 2] {
    let full = |section: &Section| section.segmentation.listed_places().map_or(section.indices.len(), <[Place]>::len);
    [sections.iter().map(full).sum::<usize>(), sections.iter().map(Section::cell_count).sum()].map(|sum| sum as u64)
}

impl CellOrder {
    /// For an array of this shape, whose axes may be `stated`. `None` if it has not a value for each cell.
    pub fn new(sections: &[Section], shape: &[u64], stated: Option<Axes>) -> Result<Option<Self>> {
        let volume = common_volume(sections);
        let is_one_image = volume.is_some_and(|volume| shape == Axes::usual(volume).shape(volume));
        if let &[_, length] = shape
            && flat_lengths(sections).contains(&length)
            && !is_one_image
        {
            return Self::flat(sections, length as usize, stated).map(Some);
        }
        let Some(volume) = volume else { return Ok(None) };
        Ok(Axes::choose(stated, shape, volume)?.map(|axes| Self {
            parts: vec![Part::Image { first_layer: sections[0].first_layer, volume, axes }],
            axes: Some(axes),
            is_one_image: shape == axes.shape(volume),
        }))
    }

    fn flat(sections: &[Section], length: usize, stated: Option<Axes>) -> Result<Self> {
        let whole = common_volume(sections);
        let layers = sections.iter().map(|section| section.volume[0]);
        let usual = Axes::usual(whole.unwrap_or([layers.max().unwrap_or(1); 3]));
        let axes = match stated {
            Some(axes) if usual.has_layers() && !axes.has_layers() => {
                refuse!("the axes {axes} leave out the layer. Add it, as in «axes={usual}»")
            }
            Some(axes) => axes,
            None if sections.iter().all(|section| section.segmentation.has_flat_order()) => usual,
            None => refuse!(
                "flat images do not tell the order of their cells. Add their axes, the slowest first, as in «axes={usual}»"
            ),
        };
        let part_of =
            |&Section { first_layer, volume, ref segmentation, .. }: &Section| match segmentation.listed_places() {
                Some(places) => Part::Listed(
                    places.iter().map(|&[layer, row, column]| [first_layer + layer, row, column]).collect(),
                ),
                None => Part::Image { first_layer, volume, axes },
            };
        let parts = match whole {
            Some(volume) => vec![Part::Image { first_layer: sections[0].first_layer, volume, axes }],
            None => sections.iter().map(part_of).collect(),
        };
        let mut order = Self { parts, axes: stated, is_one_image: false };
        if order.len() > length {
            let exists = |&[layer, row, column]: &Place| {
                let mut own = sections.iter().filter(|section| section.layers().contains(&layer));
                own.any(|section| section.has_cell([layer - section.first_layer, row, column]))
            };
            let places = order.parts.iter().flat_map(|part| (0..part.len()).map(|at| part.place(at)));
            order.parts = vec![Part::Listed(places.filter(exists).collect())];
        }
        Ok(order)
    }

    /// How many values an event has.
    pub fn len(&self) -> usize {
        self.parts.iter().map(Part::len).sum()
    }

    /// Visits each of an event's values that is not zero, with its place in the array and its cell.
    pub fn for_each_hit(&self, values: &[f64], mut visit: impl FnMut(usize, Place)) {
        let mut start = 0;
        for part in &self.parts {
            let (runs, rest) = values[start..start + part.len()].as_chunks::<8>();
            let mut visit_run = |first: usize, run: &[f64]| {
                for (at, _) in (first..).zip(run).filter(|&(_, &value)| value != 0.0) {
                    visit(start + at, part.place(at));
                }
            };
            // Nearly all of an image is empty, so eight values are passed over with one test.
            for (number, run) in runs.iter().enumerate() {
                let bits = |at: usize| run[at].to_bits();
                if bits(0) | bits(1) | bits(2) | bits(3) | bits(4) | bits(5) | bits(6) | bits(7) != 0 {
                    visit_run(8 * number, run);
                }
            }
            visit_run(8 * runs.len(), rest);
            start += part.len();
        }
    }
}
