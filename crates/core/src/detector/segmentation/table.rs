//! Cells that are listed one by one, with their positions and perhaps IDs. Each layer is one row, with a column for each cell.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use serde::Deserialize;

use super::{
    CORNERS, Contact, Depths, Keys, Located, Place, Reach, Segmentation, ShapeKeys, Surface,
    table_text::{ListedCell, parse_cells},
};
use crate::{Length, PointIndex, Result, StableHash, distance, refuse};

/// Cells whose centres are at most so many pitches apart share a side, and up to the second a corner. The next cells of
/// a square lattice are 2 away, and of a hexagonal one 1.73.
const SIDE_REACH: f64 = 1.2;
const CORNER_REACH: f64 = 1.5;
/// The pitch is the median distance to the nearest cell, of at most so many cells.
const PITCH_SAMPLE: usize = 101;
/// In mm. Cells whose z differ by less lie on one plane.
const SAME_PLANE: f64 = 0.01;
/// A stated pitch may be this many times the distance between cells. Beyond that, each cell has too many neighbours.
const MAX_PITCH_RATIO: f64 = 4.0;
/// A few cells far from the axis may be a module in a beam. So many are a barrel.
const MIN_CELLS_OF_BARREL: usize = 64;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableKeys {
    /// Opening a detector's file replaces it by `cells`, so that event files and models carry the table too.
    file: Option<PathBuf>,
    cells: Option<String>,
    unit: Option<String>,
    pitch: Option<Length>,
}

impl ShapeKeys for TableKeys {
    fn segmentation(&self, _: Depths, keys: &Keys) -> Result<Arc<dyn Segmentation>> {
        let (Some(text), None) = (&self.cells, &self.file) else {
            return Err(keys.fault("a `table` needs its `cells`, or a `file` of them beside the detector's own file"));
        };
        let unit = format!("1 {}", self.unit.as_deref().unwrap_or("mm")).parse::<Length>();
        let unit = unit.map_err(|_| keys.at("unit").fault("`unit` must be um, mm, cm or m"))?;
        keys.require_positive("pitch", self.pitch.map(|pitch| pitch.0))?;
        let table = parse_cells(text).and_then(|mut cells| {
            cells.iter_mut().for_each(|cell| cell.centre = cell.centre.map(|at| at * unit.0));
            CellTable::new(cells, self.pitch)
        });
        let table = table.map_err(|error| keys.fault(&format!("in the table of cells, {error}")))?;
        keys.require_volume(table.volume())?;
        Ok(Arc::new(table))
    }
}

#[derive(Debug)]
struct CellTable {
    /// Sorted by layer, and then by y, x and z.
    centres: Vec<[f64; 3]>,
    /// Where each layer starts among `centres`, and where the last one ends.
    layer_starts: Vec<usize>,
    /// Each ID's cell, as an index of `centres`.
    ids: HashMap<i64, usize>,
    /// In the order of the table's lines.
    listed_places: Vec<Place>,
    index: PointIndex,
    pitch: f64,
    surface: Surface,
}

impl CellTable {
    fn new(mut cells: Vec<ListedCell>, stated_pitch: Option<Length>) -> Result<Self> {
        if cells[0].layer.is_none() {
            number_layers_by_z(&mut cells)?;
        }
        cells.sort_by(|a, b| {
            let key = |&ListedCell { layer, centre: [x, y, z], .. }: &ListedCell| (layer, y, x, z);
            key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal)
        });
        let layers: Vec<&[ListedCell]> = cells.chunk_by(|a, b| a.layer == b.layer).collect();
        let is_flat =
            |layer: &&[ListedCell]| layer.iter().all(|cell| (cell.centre[2] - layer[0].centre[2]).abs() <= SAME_PLANE);
        let pitch = match (stated_pitch, median_spacing(&layers)) {
            (Some(stated), Some(found)) if stated.0 > MAX_PITCH_RATIO * found => {
                refuse!("the cells are {found} mm apart, but `pitch` is {stated}. Check it, and the `unit`")
            }
            (Some(stated), _) => stated.0,
            (None, Some(found)) => found,
            (None, None) => refuse!("no layer has two cells to tell their size by. Give the `pitch`"),
        };
        let ends = layers.iter().scan(0, |end, layer| {
            *end += layer.len();
            Some(*end)
        });
        let centres: Vec<[f64; 3]> = cells.iter().map(|cell| cell.centre).collect();
        let mut listed_places = vec![[0; 3]; cells.len()];
        for (layer, own_cells) in layers.iter().enumerate() {
            own_cells.iter().enumerate().for_each(|(column, cell)| listed_places[cell.number] = [layer, 0, column]);
        }
        Ok(Self {
            listed_places,
            index: PointIndex::new(&centres, 2.0 * pitch),
            centres,
            layer_starts: [0].into_iter().chain(ends).collect(),
            ids: cells.iter().enumerate().filter_map(|(number, cell)| Some((cell.id?, number))).collect(),
            pitch,
            surface: if layers.iter().all(is_flat) { Surface::Planes } else { Surface::Shells },
        })
    }

    fn place_of(&self, number: usize) -> Place {
        let layer = self.layer_starts.partition_point(|&start| start <= number) - 1;
        [layer, 0, number - self.layer_starts[layer]]
    }
}

/// Each plane of cells becomes a layer.
fn number_layers_by_z(cells: &mut [ListedCell]) -> Result<()> {
    let radii = || cells.iter().map(|cell| cell.centre[0].hypot(cell.centre[1]));
    if cells.len() >= MIN_CELLS_OF_BARREL && radii().fold(f64::INFINITY, f64::min) > radii().fold(0.0, f64::max) / 2.0 {
        refuse!("no cell is near the axis, as in a barrel, so z cannot tell the layers. Add a column `layer`");
    }
    cells.sort_by(|a, b| a.centre[2].total_cmp(&b.centre[2]));
    for (layer, plane) in (0..).zip(cells.chunk_by_mut(|a, b| b.centre[2] - a.centre[2] <= SAME_PLANE)) {
        plane.iter_mut().for_each(|cell| cell.layer = Some(layer));
    }
    Ok(())
}

/// The median distance from a cell to the nearest one of its layer.
fn median_spacing(layers: &[&[ListedCell]]) -> Option<f64> {
    let count: usize = layers.iter().map(|layer| layer.len()).sum();
    let cells = layers.iter().flat_map(|&layer| layer.iter().map(move |cell| (cell, layer)));
    let to_nearest = |(cell, layer): (&ListedCell, &[ListedCell])| {
        layer.iter().map(|other| distance(cell.centre, other.centre)).filter(|&mm| mm > 0.0).min_by(f64::total_cmp)
    };
    let mut spacings: Vec<f64> = cells.step_by(count.div_ceil(PITCH_SAMPLE)).filter_map(to_nearest).collect();
    spacings.sort_by(f64::total_cmp);
    // Five digits hide the rounding of positions that were stored as floats.
    format!("{:.4e}", spacings.get(spacings.len() / 2)?).parse().ok()
}

impl Segmentation for CellTable {
    fn volume(&self) -> [usize; 3] {
        let fullest = self.layer_starts.windows(2).map(|ends| ends[1] - ends[0]).max();
        [self.layer_starts.len() - 1, 1, fullest.unwrap_or(0)]
    }

    fn has_cell(&self, [layer, _, column]: Place) -> bool {
        self.layer_starts[layer] + column < self.layer_starts[layer + 1]
    }

    fn locate(&self, point: [f64; 3]) -> Option<Located> {
        let (number, mm) = self.index.nearest(point, self.pitch / 2.0)?;
        Some(Located { place: self.place_of(number), off_centre: mm / self.pitch, to_border: self.pitch / 2.0 - mm })
    }

    /// A place without a cell is nowhere.
    fn centre(&self, place @ [layer, _, column]: Place) -> [f64; 3] {
        if self.has_cell(place) { self.centres[self.layer_starts[layer] + column] } else { [f64::NAN; 3] }
    }

    /// A square of one pitch, since the table does not give shapes. It faces along z on planes, and else the axis.
    fn outline(&self, place: Place) -> Vec<[f64; 3]> {
        let centre = self.centre(place);
        let (sin, cos) = centre[1].atan2(centre[0]).sin_cos();
        let [u, v] = match self.surface {
            Surface::Planes => [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
            Surface::Shells => [[-sin, cos, 0.0], [0.0, 0.0, 1.0]],
        };
        CORNERS.map(|[a, b]| [0, 1, 2].map(|axis| centre[axis] + self.pitch * (a * u[axis] + b * v[axis]))).into()
    }

    fn neighbours(&self, place: Place, visit: &mut dyn FnMut(Place, Contact)) {
        self.index.within(self.centre(place), CORNER_REACH * self.pitch, |number, mm| {
            let other = self.place_of(number);
            if other[0] == place[0] && other != place {
                visit(other, if mm <= SIDE_REACH * self.pitch { Contact::Side } else { Contact::Corner });
            }
        });
    }

    fn pitch(&self) -> f64 {
        self.pitch
    }

    fn surface(&self) -> Surface {
        self.surface
    }

    fn reach(&self) -> Option<Reach> {
        None
    }

    fn is_image(&self) -> bool {
        false
    }

    fn place_of_id(&self, id: i64) -> Option<Place> {
        self.ids.get(&id).map(|&number| self.place_of(number))
    }

    fn ids(&self) -> Vec<i64> {
        self.ids.keys().copied().collect()
    }

    fn has_flat_order(&self) -> bool {
        true
    }

    fn listed_places(&self) -> Option<&[Place]> {
        Some(&self.listed_places)
    }

    fn describe(&self) -> String {
        format!("up to {} listed cells of {} mm", self.volume()[2], self.pitch)
    }

    fn add_to_hash(&self, hash: StableHash) -> StableHash {
        let in_micrometres = self.centres.iter().flatten().flat_map(|mm| ((mm * 1e3).round() as i64).to_le_bytes());
        let hash = hash.text("shape", "table").bytes("centres", &in_micrometres.collect::<Vec<u8>>());
        self.layer_starts
            .iter()
            .fold(hash, |hash, &start| hash.integer("start", start as u64))
            .number("pitch", self.pitch)
    }
}
