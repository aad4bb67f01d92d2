//! A stack as the boxes that Geant4 is given, so that the driver need not know what shape cells have.

use std::{fmt, ops::Range};

use caloscope_core::Slab;

use super::{
    blocks::{Rectangle, blocks},
    stack::{Boundaries, SectionStack, Stack},
};

const VACUUM: &str = "G4_Galactic";
/// The number of the first box, which holds all others.
const WORLD: usize = 0;

/// Each box comes after its mother.
pub struct Boxes<'a>(Vec<Volume<'a>>);

#[derive(Clone)]
struct Volume<'a> {
    material: &'a str,
    size: [f64; 3],
    section: usize,
    /// Its number in the whole stack, if it is sensitive.
    layer: Option<usize>,
    /// Whether no step in it can pass from one cell into another.
    is_in_cells: bool,
    max_step: Option<f64>,
    mother: usize,
    copies: Copies,
}

#[derive(Clone)]
enum Copies {
    /// Centres, from the mother's.
    At(Vec<[f64; 3]>),
    /// So many fill the mother, along y or along x.
    Rows(usize),
    Columns(usize),
}

/// A box that slabs are put into.
#[derive(Clone, Copy)]
struct Envelope {
    number: usize,
    /// The z of its centre.
    middle: f64,
    /// Of its slabs along x and y.
    size: [f64; 2],
}

impl<'a> Boxes<'a> {
    pub fn of(stack: &Stack<'a>) -> Self {
        let half_sizes = stack.sections.iter().flat_map(|section| [0, 1].map(|layer| section.half_size(layer)));
        let [x, y] = [0, 1].map(|axis| half_sizes.clone().map(|half| 2.0 * half[axis]).fold(0.0, f64::max) + 2.0);
        let back = stack.sections.iter().map(SectionStack::back).fold(0.0, f64::max);
        let length = 2.0 * back.max(stack.sections[0].cover_thickness() + stack.upstream) + 2.0;
        let world = Volume {
            material: VACUUM,
            size: [x, y, length],
            section: 0,
            layer: None,
            is_in_cells: stack.sections.iter().all(|section| section.boundaries.has_cells()),
            max_step: None,
            mother: WORLD,
            copies: Copies::At(Vec::new()),
        };
        let mut boxes = Self(vec![world]);
        (0..stack.sections.len()).for_each(|number| boxes.add_section(stack, number));
        boxes
    }

    fn add_section(&mut self, stack: &Stack<'a>, number: usize) {
        let own = &stack.sections[number];
        let plain = Volume { section: number, is_in_cells: own.boundaries.has_cells(), ..self.0[WORLD].clone() };
        let mut front = own.front - own.cover_thickness();
        for layers in own.alike_layers() {
            let back = own.front + layers.end as f64 * own.section.depths.spacing;
            let is_alone = stack.sections.len() == 1 && layers.len() == own.layers;
            let (middle, length) =
                if is_alone { (0.0, self.0[WORLD].size[2] - 1.0) } else { ((front + back) / 2.0, back - front) };
            let mut add_envelope = |size @ [x, y]: [f64; 2], centres: Vec<[f64; 2]>| {
                let copies = Copies::At(centres.into_iter().map(|[x, y]| [x, y, middle]).collect());
                Envelope { number: self.add(Volume { size: [x, y, length], copies, ..plain.clone() }), middle, size }
            };
            let envelopes = match own.boundaries {
                Boundaries::Slabs | Boundaries::Cells => {
                    vec![Envelope {
                        number: WORLD,
                        middle: 0.0,
                        size: own.half_size(layers.start).map(|half| 2.0 * half),
                    }]
                }
                Boundaries::Blocks => {
                    let envelope = |block: Rectangle| {
                        add_envelope(in_half_cells(own, block.size()), vec![in_half_cells(own, block.centre())])
                    };
                    blocks(own.section, layers.start).into_iter().map(envelope).collect()
                }
                Boundaries::Towers => vec![add_envelope([own.pitch(); 2], tower_centres(own))],
            };
            for envelope in envelopes {
                self.fill(Volume { mother: envelope.number, ..plain.clone() }, envelope, own, layers.clone());
            }
            front = back;
        }
    }

    /// Adds the slabs of some layers, and the cover with the first. They take their other fields from `plain`.
    fn fill(&mut self, plain: Volume<'a>, envelope: Envelope, own: &SectionStack<'a>, layers: Range<usize>) {
        let section = own.section;
        let cover = if layers.start == 0 { &section.cover[..] } else { &[] };
        let mut front = own.front + layers.start as f64 * section.depths.spacing;
        front -= cover.iter().map(|slab| slab.thickness.0).sum::<f64>();
        let in_layers = layers.flat_map(|layer| section.layer.iter().map(move |slab| (slab, layer)));
        for (Slab { material, thickness, sensitive }, layer) in cover.iter().map(|slab| (slab, 0)).chain(in_layers) {
            let gap = if *sensitive && own.boundaries == Boundaries::Towers { section.gap.0 } else { 0.0 };
            let [x, y] = envelope.size.map(|size| size - gap);
            let slab = Volume {
                material,
                size: [x, y, thickness.0],
                layer: sensitive.then_some(own.first_layer + layer),
                max_step: own.max_step.filter(|_| *sensitive),
                copies: Copies::At(vec![[0.0, 0.0, front + thickness.0 / 2.0 - envelope.middle]]),
                ..plain.clone()
            };
            let mother = self.add(slab.clone());
            if *sensitive && own.boundaries == Boundaries::Cells {
                let pitch = own.pitch();
                let [columns, rows] = envelope.size.map(|size| (size / pitch).round() as usize);
                let row = Volume { size: [x, pitch, thickness.0], mother, copies: Copies::Rows(rows), ..slab.clone() };
                let mother = self.add(row);
                self.add(Volume {
                    size: [pitch, pitch, thickness.0],
                    mother,
                    copies: Copies::Columns(columns),
                    ..slab
                });
            }
            front += thickness.0;
        }
    }

    fn add(&mut self, volume: Volume<'a>) -> usize {
        self.0.push(volume);
        self.0.len() - 1
    }
}

/// Takes the errors of rounding out of lengths in a grid of squares. A shower depends on their last bit.
fn in_half_cells(own: &SectionStack, lengths: [f64; 2]) -> [f64; 2] {
    let rounded = |length: f64| (2.0 * length / own.pitch()).round() * own.pitch() / 2.0;
    if own.section.segmentation.is_square_grid() { lengths.map(rounded) } else { lengths }
}

fn tower_centres(own: &SectionStack) -> Vec<[f64; 2]> {
    let [_, rows, columns] = own.section.volume;
    let places = (0..rows).flat_map(|row| (0..columns).map(move |column| [0, row, column]));
    let [half_x, half_y] = own.half_size(0);
    let from_edge = |at: usize| (at as f64 + 0.5) * own.pitch();
    let centre = |[_, row, column]: [usize; 3]| [from_edge(column) - half_x, from_edge(row) - half_y];
    places.filter(|&place| own.section.has_cell(place)).map(centre).collect()
}

/// As `driver/geometry.hh` reads them.
impl fmt::Display for Boxes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.0.len())?;
        for (number, volume) in self.0.iter().enumerate() {
            let Volume { material, size: [x, y, z], section, layer, is_in_cells, max_step, mother, copies } = volume;
            let layer = layer.map_or(-1, |layer| layer as i64);
            let max_step = max_step.unwrap_or(0.0);
            writeln!(f, "{material:?} {x} {y} {z} {section} {layer} {} {max_step}", u8::from(*is_in_cells))?;
            match copies {
                _ if number == WORLD => {}
                Copies::At(centres) => {
                    writeln!(f, "{mother} at {}", centres.len())?;
                    centres.iter().try_for_each(|[x, y, z]| writeln!(f, "{x} {y} {z}"))?;
                }
                Copies::Rows(count) => writeln!(f, "{mother} rows {count}")?,
                Copies::Columns(count) => writeln!(f, "{mother} columns {count}")?,
            }
        }
        Ok(())
    }
}
