//! From events to what a network sees. Training, inference and the export all choose the same way here.

use caloscope_core::{Cell, Deposits, Detector, Geometry, Pulse, Result, refuse};
use caloscope_nn::{Batch, Feature, Graph, Op, Over, Point};

use crate::frame::{FramedHit, ShowerFrame};

/// An image of more cells would take gigabytes for each batch.
const MAX_IMAGE_CELLS: usize = 1 << 24;
/// On `points`, depth is cut into so many slices. They thicken from 9 mm at the front to 220 mm at 2.7 m, so that they
/// suit an electron in tungsten and a pion in steel alike: slice = 12 ln(1 + depth / 100 mm).
pub(crate) const SLICES: usize = 40;
pub(crate) const SLICE_SCALE: f64 = 12.0;
pub(crate) const SLICE_DEPTH: f64 = 100.0;
/// An event starts when this share of its energy has arrived, so neither early noise nor late neutrons move the start.
/// It is a trace above a quarter, so that hits of equal energies never tie with it.
pub(crate) const START_SHARE: f64 = 0.250_001;

/// A geometry and a network that fit each other.
#[derive(Clone, Debug)]
pub struct NetworkInput {
    frame: ShowerFrame,
    placement: Placement,
    needs_times: bool,
}

/// What a point's layer, row and column are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// The cell's own: in a square grid, and for every network of images.
    Indices,
    /// The cell's own too, for a task that makes its network's input from the hits itself. Their times stay as they are.
    Hits,
    /// Its depth and position in the [`ShowerFrame`].
    Frame,
    /// z, y and x in mm: on `points`, for a network that does not pool layers.
    Coordinates,
}

impl NetworkInput {
    /// The volume to build a network for. Rows and columns are zero where the cells make no image.
    pub fn volume(geometry: &Geometry) -> [usize; 3] {
        let of_detector = |detector: &Detector| detector.image().unwrap_or([detector.layers(), 0, 0]);
        geometry.detector().map_or([SLICES, 0, 0], of_detector)
    }

    /// The image's volume, or an error that names the network and those that work without one.
    pub fn image_for(geometry: &Geometry, name: &str) -> Result<[usize; 3]> {
        let fix = "These work on any cells: bdt, compact, dgcnn, gravnet, dgres, and networks of your own that start from hits";
        match geometry.detector().and_then(Detector::image) {
            Some(volume) if volume.iter().product::<usize>() <= MAX_IMAGE_CELLS => Ok(volume),
            Some(_) => refuse!(
                "{name} needs an image of at most {MAX_IMAGE_CELLS} cells, and {} has more. {fix}",
                geometry.name()
            ),
            None => {
                refuse!("{name} needs cells that make one rectangular image, and {} has none. {fix}", geometry.name())
            }
        }
    }

    /// It is an error if the network was built for another geometry, or asks for what this one lacks.
    pub fn new(geometry: &Geometry, graph: &Graph) -> Result<Self> {
        let detector = geometry.detector();
        let takes_image = graph.has(Op::Image) || graph.has(Op::Coordinates);
        let needs_times = graph.has(Op::Points(Feature::Time));
        let pools_layers = graph.nodes().iter().any(|node| matches!(node.op, Op::Pool { over: Over::Layers, .. }));
        let placement = match detector {
            Some(detector) if takes_image || detector.square_grid().is_some() => Placement::Indices,
            None if !pools_layers => Placement::Coordinates,
            _ => Placement::Frame,
        };
        let takes_any_volume = placement == Placement::Coordinates && graph.volume()[1..] == [0, 0];
        if graph.volume() != Self::volume(geometry) && !takes_any_volume {
            refuse!("it was built for another grid than that of {}", geometry.name());
        }
        if takes_image {
            Self::image_for(geometry, "it")?;
        }
        if needs_times && takes_image {
            refuse!("it takes both an image and times, but a cell can have several pulses. Start it from hits alone");
        }
        if needs_times && detector.and_then(Detector::timing).is_none() {
            refuse!("it takes times, which needs a detector with a `[timing]`, and {} has none", geometry.name());
        }
        Ok(Self { frame: ShowerFrame::new(geometry), placement, needs_times })
    }

    /// The hits as `compact` sees them, for a model that is no network.
    pub fn of_hits(geometry: &Geometry) -> Self {
        let is_square_grid = geometry.detector().is_some_and(|detector| detector.square_grid().is_some());
        let placement = if is_square_grid { Placement::Indices } else { Placement::Frame };
        Self { frame: ShowerFrame::new(geometry), placement, needs_times: false }
    }

    /// For an export whose task makes its network's input from the hits itself.
    pub(crate) fn unplaced(geometry: &Geometry) -> Self {
        let needs_times = geometry.detector().and_then(Detector::timing).is_some();
        Self { frame: ShowerFrame::new(geometry), placement: Placement::Hits, needs_times }
    }

    pub(crate) fn frame(&self) -> &ShowerFrame {
        &self.frame
    }

    pub(crate) fn placement(&self) -> Placement {
        self.placement
    }

    /// Whether the network sees each pulse with its time, in place of each cell.
    pub fn needs_times(&self) -> bool {
        self.needs_times
    }

    /// Refuses an event without times if the network needs them. [`Self::batch`] would give all its hits one time.
    pub fn check(&self, deposits: &Deposits) -> Result<()> {
        if self.needs_times { require_times(deposits) } else { Ok(()) }
    }

    /// The events must have hits.
    pub fn batch<'a>(&self, events: impl IntoIterator<Item = &'a Deposits>) -> Batch {
        let mut batch = Batch::default();
        for deposits in events {
            match (self.frame.detector(), deposits.pulses().filter(|_| self.needs_times)) {
                (Some(detector), Some(pulses)) => {
                    let start = start_time(pulses);
                    let timed = |pulse: &Pulse| (Cell { index: pulse.index, energy: pulse.energy }, pulse.time - start);
                    self.push_cells(&mut batch, detector, pulses.iter().map(timed));
                }
                (Some(detector), None) => {
                    self.push_cells(&mut batch, detector, deposits.cells().iter().map(|&cell| (cell, 0.0)));
                }
                (None, _) => self.push_points(&mut batch, deposits),
            }
        }
        batch
    }

    fn push_cells(&self, batch: &mut Batch, detector: &Detector, cells: impl Iterator<Item = (Cell, f32)> + Clone) {
        if self.placement == Placement::Indices {
            // All sections of an image have the same rows and columns, so the first one's go on through the others.
            let image = &detector.sections()[0];
            let place = |cell: Cell| {
                let [layer, row, column] = image.place(cell.index);
                // Going through `u32` makes the conversion to a float one instruction.
                [layer as u32 as f32, row as u32 as f32, column as u32 as f32]
            };
            batch.push_points(cells.map(|(cell, time)| Point { place: place(cell), value: cell.energy, time }));
        } else {
            let hits = self.frame.place_cells(detector, cells.clone().map(|(cell, _)| cell)).hits;
            batch.push_points(hits.iter().zip(cells).map(|(hit, (_, time))| self.point(hit, time)));
        }
    }

    fn push_points(&self, batch: &mut Batch, deposits: &Deposits) {
        if self.placement == Placement::Coordinates {
            return batch.push(deposits.points().iter().map(|hit| ([hit.z, hit.y, hit.x], hit.energy)));
        }
        let slice = |depth: f64| (SLICE_SCALE * (depth / SLICE_DEPTH).ln_1p()).min(SLICES as f64 - 0.5);
        let sliced = |hit: &FramedHit| self.point(&FramedHit { depth: slice(hit.depth), ..*hit }, 0.0);
        let mut points: Vec<Point> = self.frame.place(deposits).hits.iter().map(sliced).collect();
        points.sort_by_key(|point| point.place[0] as u32);
        batch.push_points(points);
    }

    fn point(&self, hit: &FramedHit, time: f32) -> Point {
        let [row, column] = self.frame.row_and_column(hit.across);
        Point { place: [hit.depth, row, column].map(|at| at as f32), value: hit.energy, time }
    }
}

pub(crate) fn require_times(deposits: &Deposits) -> Result<()> {
    if deposits.pulses().is_none() && !deposits.is_empty() {
        refuse!(
            "the model takes the hits' times, and it has none. It needs a `time` column, which «columns=time=NAME» \
             names, and a «detector» with a `[timing]`. Or train a model on events without times"
        );
    }
    Ok(())
}

fn start_time(pulses: &[Pulse]) -> f32 {
    let mut pulses = pulses.to_vec();
    pulses.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut missing = START_SHARE * pulses.iter().map(|pulse| f64::from(pulse.energy)).sum::<f64>();
    let completes = |pulse: &Pulse| {
        missing -= f64::from(pulse.energy);
        missing <= 0.0
    };
    pulses.into_iter().find(completes).map_or(0.0, |pulse| pulse.time)
}
