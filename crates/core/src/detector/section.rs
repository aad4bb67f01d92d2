//! A part of a detector whose layers, cells and response are all alike.

use std::{ops::Range, sync::Arc};

use super::{
    Contact, Depths, Located, Place, Reach, Response, Segmentation, Slab, Surface,
    description::{Description, SectionKeys},
    keys::Keys,
    materials::{check_slabs, thickness},
};
use crate::{Birks, Length, Result};

/// How far from a cell's centre a hit may lie, in steps from one cell to the next. This accepts test-beam files, whose
/// positions are a few mm off, and refuses a wrong unit or a wrong detector.
pub(super) const POSITION_TOLERANCE: f64 = 0.25;

/// Its places count layers from its own first one. Its cells' indices are those of the whole detector.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub segmentation: Arc<dyn Segmentation>,
    /// `[layers, rows, columns]`
    pub volume: [usize; 3],
    /// The detector's number of its first layer.
    pub first_layer: usize,
    /// The indices of its cells, with those that are left out. The column changes fastest, then the row.
    pub indices: Range<u32>,
    /// The slabs in front of the first layer.
    pub cover: Vec<Slab>,
    /// The slabs of each layer, front to back. Exactly one is sensitive. A section that is only read may have none.
    pub layer: Vec<Slab>,
    /// Where its layers are along z, if they are planes that follow a rule.
    pub depths: Depths,
    /// The empty space between neighbouring cells.
    pub gap: Length,
    pub birks: Birks,
    pub response: Response,
    /// The factor on its cells in the detector's energy sum.
    pub weight: f64,
    /// Whether each cell of a layer exists, with axes `[row, column]`; `None` where the outline leaves none out.
    pub face: Option<Vec<bool>>,
}

impl Section {
    /// The section that follows the `earlier` ones.
    pub(super) fn new(mut own: SectionKeys, detector: &Description, earlier: &[Self], keys: &Keys) -> Result<Self> {
        check_stack(&mut own, detector, keys)?;
        keys.require_positive("weight", own.weight)?;
        keys.require_not_negative("birks", own.birks.map(|birks| birks.0))?;
        own.response.check(&keys.at("response"))?;

        let shapes = own.shapes();
        let given: Vec<_> = shapes.iter().filter_map(|&(key, shape)| Some((key, shape?))).collect();
        let [(shape_key, shape)] = given[..] else {
            let known = shapes.iter().map(|(key, _)| format!("`{key}`")).collect::<Vec<_>>().join(", ");
            return Err(keys.fault(&format!("a section needs exactly one of {known}, and this has {}", given.len())));
        };
        let layer = own.layer.clone().unwrap_or_default();
        let spacing = own.layer_spacing.map_or(thickness(&layer), |spacing| spacing.0);
        let after_earlier = earlier.iter().rev().find_map(Self::z_range_of_planes).map_or(0.0, |[_, back]| {
            back + own.gap_before.unwrap_or_default().0 + thickness(&own.cover) + sensitive_depth(&layer, spacing)
        });
        let depths = Depths { first: own.z.map_or(after_earlier, |z| z.0), spacing };
        let segmentation = shape.segmentation(depths, &keys.at(shape_key))?;
        keys.require(spacing > 0.0 || segmentation.reach().is_none(), || {
            "the slabs of each `layer` are missing. A [[section]] that is only read may give its `layer_spacing` instead".into()
        })?;
        let is_placed_along_z = matches!(segmentation.reach(), Some(Reach::FromAxis(_)));
        keys.at(shape_key).require(is_placed_along_z || own.z.or(own.gap_before).is_none(), || {
            format!("a `{shape_key}` gives its own positions, so leave out `z` and `gap_before`")
        })?;

        let volume = segmentation.volume();
        let first_cell = earlier.last().map_or(0, |section| section.indices.end);
        let end = first_cell.checked_add(volume.iter().product::<usize>() as u32);
        Ok(Self {
            name: own.name.clone().unwrap_or_else(|| format!("section {}", earlier.len() + 1)),
            volume,
            first_layer: earlier.last().map_or(0, |section| section.layers().end),
            indices: first_cell
                ..end.ok_or_else(|| keys.fault(&format!("the sections have over {} cells", u32::MAX)))?,
            cover: own.cover.clone(),
            layer,
            depths,
            gap: own.cells.gap,
            birks: own.birks.unwrap_or(detector.physics.birks),
            response: own.response.response(&detector.response, &keys.at("response"))?,
            weight: own.weight.unwrap_or(1.0),
            face: own.cells.face(&*segmentation, &keys.at("cells"))?,
            segmentation,
        })
    }

    /// The detector's numbers of its layers.
    pub fn layers(&self) -> Range<usize> {
        self.first_layer..self.first_layer + self.volume[0]
    }

    #[inline]
    pub fn index(&self, [layer, row, column]: Place) -> u32 {
        let [_, rows, columns] = self.volume;
        self.indices.start + ((layer * rows + row) * columns + column) as u32
    }

    /// `None` beyond its layers, rows or columns.
    pub fn checked_index(&self, place: Place) -> Option<u32> {
        place.iter().zip(self.volume).all(|(&at, count)| at < count).then(|| self.index(place))
    }

    #[inline]
    pub fn place(&self, index: u32) -> Place {
        // Division is faster in 32 bits, and the limit on the number of cells lets every index fit.
        let index = index - self.indices.start;
        let rows = self.volume[1] as u32;
        let columns = self.volume[2] as u32;
        let line = index / columns;
        [(line / rows) as usize, (line % rows) as usize, (index % columns) as usize]
    }

    /// Whether a place of its volume has a cell, which neither the outline nor a hole leaves out.
    #[inline]
    pub fn has_cell(&self, place @ [_, row, column]: Place) -> bool {
        self.is_in_outline(row, column) && self.segmentation.has_cell(place)
    }

    #[inline]
    pub(super) fn is_in_outline(&self, row: usize, column: usize) -> bool {
        self.face.as_ref().is_none_or(|face| face[row * self.volume[2] + column])
    }

    /// How many cells exist.
    pub fn cell_count(&self) -> usize {
        let [layers, _, columns] = self.volume;
        match &self.face {
            Some(face) => layers * face.iter().filter(|&&exists| exists).count(),
            None if self.segmentation.reach().is_some() => self.indices.len(),
            // A table's layers are rows that end at different columns.
            None => {
                let in_layer = |layer| (0..columns).take_while(|&column| self.has_cell([layer, 0, column])).count();
                (0..layers).map(in_layer).sum()
            }
        }
    }

    /// The place whose centre a hit at this point is near enough to, whether or not the outline leaves it out.
    #[inline]
    pub(super) fn cell_around(&self, point: [f64; 3]) -> Option<Located> {
        self.segmentation.locate(point).filter(|located| located.off_centre <= POSITION_TOLERANCE)
    }

    /// The cell of a layer that a deposit at this x and y lands in; `None` in a gap, a hole or beyond the edge.
    #[inline]
    pub fn cell_under(&self, layer: usize, [x, y]: [f64; 2]) -> Option<u32> {
        let located = self.segmentation.locate([x, y, self.depths.of_layer(layer)])?;
        let is_in_gap = self.gap.0 > 0.0 && located.to_border < self.gap.0 / 2.0;
        (!is_in_gap && self.has_cell(located.place)).then(|| self.index(located.place))
    }

    /// Visits the index of each cell that touches this one within its layer.
    pub fn neighbours(&self, index: u32, mut visit: impl FnMut(u32, Contact)) {
        self.segmentation.neighbours(self.place(index), &mut |place, contact| {
            if self.has_cell(place) {
                visit(self.index(place), contact);
            }
        });
    }

    /// From a layer's front to the middle of its sensitive slab, in mm.
    pub fn sensitive_depth(&self) -> f64 {
        sensitive_depth(&self.layer, self.depths.spacing)
    }

    /// From the front of its cover to the back of its last layer, where the first sensitive slab is at this depth.
    fn depth_range(&self, first: f64) -> [f64; 2] {
        let front = first - self.sensitive_depth();
        [front - thickness(&self.cover), front + self.volume[0] as f64 * self.depths.spacing]
    }

    /// The z of its front and its back, if its layers are planes that follow a rule.
    pub fn z_range_of_planes(&self) -> Option<[f64; 2]> {
        matches!(self.segmentation.reach()?, Reach::FromAxis(_)).then(|| self.depth_range(self.depths.first))
    }

    /// The ranges of radius and of z that it fills; `None` for a table of cells.
    pub fn envelope(&self) -> Option<[[f64; 2]; 2]> {
        Some(match self.segmentation.reach()? {
            Reach::FromAxis(radius) => [[0.0, radius], self.depth_range(self.depths.first)],
            Reach::AlongAxis(half_length) => {
                let [x, y, _] = self.segmentation.centre([0; 3]);
                [self.depth_range(x.hypot(y)), [-half_length, half_length]]
            }
        })
    }

    pub fn is_planar(&self) -> bool {
        self.segmentation.surface() == Surface::Planes
    }
}

/// The index of a place whose layer is counted through all these sections.
pub(super) fn index_among(sections: &[Section], [layer, row, column]: Place) -> Option<u32> {
    let section = sections.iter().find(|section| section.layers().contains(&layer))?;
    section.checked_index([layer - section.first_layer, row, column])
}

fn sensitive_depth(layer: &[Slab], spacing: f64) -> f64 {
    let sensitive = layer.iter().position(|slab| slab.sensitive);
    sensitive.map_or(spacing / 2.0, |at| thickness(&layer[..at]) + layer[at].thickness.0 / 2.0)
}

fn check_stack(section: &mut SectionKeys, detector: &Description, keys: &Keys) -> Result<()> {
    keys.require_positive("layer_spacing", section.layer_spacing.map(|spacing| spacing.0))?;
    keys.at("z").require(section.z.is_none() || section.gap_before.is_none(), || {
        "`z` and `gap_before` both place the section. Give one of them".into()
    })?;
    keys.at("cover")
        .require(section.cover.iter().all(|slab| !slab.sensitive), || "`cover` cannot be sensitive".into())?;
    check_slabs(&mut section.cover, &detector.materials, &keys.at("cover"))?;
    let Some(layer) = &mut section.layer else { return Ok(()) };
    keys.at("layer_spacing").require(section.layer_spacing.is_none(), || {
        "the slabs of `layer` give the spacing, so leave out `layer_spacing`".into()
    })?;
    let sensitive = layer.iter().filter(|slab| slab.sensitive).count();
    keys.at("layer").require(sensitive == 1, || {
        format!("{sensitive} slabs of `layer` have `sensitive = true`, and exactly one must")
    })?;
    check_slabs(layer, &detector.materials, &keys.at("layer"))
}
