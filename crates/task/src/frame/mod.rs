//! Gives every hit a depth and a position across the shower, in any geometry. Variables and networks start from these.
//!
//! | Geometry | Depth | Across |
//! |---|---|---|
//! | planes | the layer | x and y |
//! | a barrel | the layer | from the shower's own axis |
//! | `points` | mm along the shower's own axis, from its first hit | from that axis |

pub(crate) mod axis;

use std::ops::Range;

pub use axis::ShowerAxis;
use caloscope_core::{Cell, Deposits, Detector, Geometry, Hit, Reach, Section};

#[derive(Clone, Debug)]
pub struct ShowerFrame {
    detector: Option<Detector>,
    cell_size: f64,
    /// The lowest x and y of any cell's face, in a planar detector.
    corner: Option<[f64; 2]>,
    sections: Vec<FrameSection>,
}

/// What a model may know of a section.
#[derive(Clone, Debug)]
pub struct FrameSection {
    pub layers: Range<usize>,
    /// In MeV.
    pub mip: Option<f32>,
    pub weight: f32,
    /// The lowest and highest x, and y, that its cells cover, in mm; `None` unless the detector is planar.
    pub bounds: Option<[[f64; 2]; 2]>,
}

#[derive(Clone, Copy, Debug)]
pub struct FramedHit {
    /// The layer, or on `points` in mm.
    pub depth: f64,
    /// In mm.
    pub across: [f64; 2],
    pub energy: f32,
}

pub struct FramedShower {
    /// In the order of the event's cells or points.
    pub hits: Vec<FramedHit>,
    /// `None` on planes, where it is the detector's.
    pub axis: Option<ShowerAxis>,
}

impl ShowerFrame {
    pub fn new(geometry: &Geometry) -> Self {
        let Some(detector) = geometry.detector() else {
            return Self { detector: None, cell_size: 1.0, corner: None, sections: Vec::new() };
        };
        let describe = |section: &Section| FrameSection {
            layers: section.layers(),
            mip: section.response.mip.map(|mip| mip.0 as f32),
            weight: section.weight as f32,
            bounds: detector.is_planar().then(|| bounds(section)),
        };
        let sections: Vec<_> = detector.sections().iter().map(describe).collect();
        let lowest =
            |axis: usize| sections.iter().filter_map(|section| Some(section.bounds?[axis][0])).reduce(f64::min);
        Self {
            detector: Some(detector.clone()),
            cell_size: Self::cell_size_of(geometry),
            corner: lowest(0).zip(lowest(1)).map(Into::into),
            sections,
        }
    }

    /// The largest pitch of any section, in mm; and 1 mm on `points`.
    pub fn cell_size_of(geometry: &Geometry) -> f64 {
        let sections = geometry.detector().map_or(&[][..], Detector::sections);
        sections.iter().map(|section| section.segmentation.pitch()).reduce(f64::max).unwrap_or(1.0)
    }

    pub fn detector(&self) -> Option<&Detector> {
        self.detector.as_ref()
    }

    /// The unit of a network's rows and columns, in mm: the largest pitch of any section.
    pub fn cell_size(&self) -> f64 {
        self.cell_size
    }

    /// Empty on `points`.
    pub fn sections(&self) -> &[FrameSection] {
        &self.sections
    }

    /// The `[row, column]` that a network sees for a position across the shower. In a square grid they are the cell's own.
    #[inline]
    pub fn row_and_column(&self, across: [f64; 2]) -> [f64; 2] {
        let [x, y] = self.origin();
        [(across[1] - y) / self.cell_size, (across[0] - x) / self.cell_size]
    }

    /// The position that is row 0 and column 0.
    pub(crate) fn origin(&self) -> [f64; 2] {
        self.corner.map_or([0.0; 2], |corner| corner.map(|at| at + self.cell_size / 2.0))
    }

    /// The size of a planar detector's face in `[rows, columns]`, which run from −0.5 to half a cell below that.
    pub fn face(&self) -> Option<[f32; 2]> {
        let highest =
            |axis: usize| self.sections.iter().filter_map(|section| Some(section.bounds?[axis][1])).reduce(f64::max);
        Some(self.row_and_column([highest(0)?, highest(1)?]).map(|edge| (edge + 0.5) as f32))
    }

    pub fn place(&self, deposits: &Deposits) -> FramedShower {
        match &self.detector {
            Some(detector) => self.place_cells(detector, deposits.cells().iter().copied()),
            None => place_points(deposits.points()),
        }
    }

    pub(crate) fn place_cells(&self, detector: &Detector, cells: impl Iterator<Item = Cell>) -> FramedShower {
        let located =
            cells.map(|cell| (detector.place(cell.index)[0] as f64, detector.centre(cell.index), cell.energy));
        if self.corner.is_some() {
            let hits = located.map(|(depth, [x, y, _], energy)| FramedHit { depth, across: [x, y], energy });
            return FramedShower { hits: hits.collect(), axis: None };
        }
        let located: Vec<_> = located.collect();
        let axis = ShowerAxis::through_layers(&located, self.cell_size);
        let hits = located.into_iter().map(|(depth, at, energy)| FramedHit { depth, across: axis.across(at), energy });
        FramedShower { hits: hits.collect(), axis: Some(axis) }
    }
}

fn place_points(points: &[Hit]) -> FramedShower {
    let axis = ShowerAxis::of_points(points);
    let entry = axis.entry(points);
    let framed = |hit: &Hit| {
        let at = hit.position();
        FramedHit { depth: (axis.along(at) - entry).max(0.0), across: axis.across(at), energy: hit.energy }
    };
    FramedShower { hits: points.iter().map(framed).collect(), axis: Some(axis) }
}

fn bounds(section: &Section) -> [[f64; 2]; 2] {
    let cells = &section.segmentation;
    // The second layer may be turned.
    let half_sizes = [0, section.volume[0].min(2) - 1].map(|layer| cells.half_size(layer));
    match (half_sizes, cells.reach()) {
        ([Some(first), Some(second)], _) => [0, 1].map(|axis| first[axis].max(second[axis])).map(|half| [-half, half]),
        (_, Some(Reach::FromAxis(radius) | Reach::AlongAxis(radius))) => [[-radius, radius]; 2],
        (_, None) => [0, 1].map(|axis| {
            let places = section.indices.clone().map(|index| section.place(index));
            let centres = places.filter(|&place| section.has_cell(place)).map(|place| cells.centre(place)[axis]);
            let [low, high] = centres.fold([f64::MAX, f64::MIN], |[low, high], at| [low.min(at), high.max(at)]);
            [low - cells.pitch() / 2.0, high + cells.pitch() / 2.0]
        }),
    }
}
