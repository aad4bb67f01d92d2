//! Straight lines of equal cells within a section, across its layers and within one, for any shape of cell.

use caloscope_core::{Contact, Place, Section, distance};

/// How many cells of a line count on each side, so that one bad channel does not hide the next.
const REACH: usize = 2;
/// Two steps have one direction if the cosine between them is above this. Two sides of a hexagon have 0.5.
const MIN_ALIGNMENT: f64 = 0.8;
/// In steps. A cell that is nearer than this to the same x and y lies right behind another.
const MAX_OFFSET: f64 = 0.05;

/// The cells that follow one in some direction, the nearest first. The outline may leave some of them out.
pub struct Arm {
    direction: [f64; 3],
    pub cells: Vec<u32>,
}

impl Arm {
    pub fn is_opposite(&self, other: &Self) -> bool {
        cosine(self.direction, other.direction) < -MIN_ALIGNMENT
    }
}

fn cosine(first: [f64; 3], second: [f64; 3]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

fn direction(section: &Section, from: Place, to: Place) -> [f64; 3] {
    let [from, to] = [from, to].map(|place| section.segmentation.centre(place));
    std::array::from_fn(|axis| (to[axis] - from[axis]) / distance(from, to))
}

/// The cell right behind one, or with a `sign` of -1 in front of it. Among turned strips, it is two layers away.
pub fn next_in_depth(section: &Section, place @ [layer, row, column]: Place, sign: isize) -> Option<Place> {
    let cells = &section.segmentation;
    let mut layers = [sign, 2 * sign].into_iter().filter_map(|step| layer.checked_add_signed(step));
    if cells.is_image() {
        return layers.next().filter(|&next| next < section.volume[0]).map(|next| [next, row, column]);
    }
    let [x, y, _] = cells.centre(place);
    layers.filter(|&next| next < section.volume[0] && section.is_planar()).find_map(|next| {
        let located = cells.locate([x, y, cells.centre([next, 0, 0])[2]])?;
        (located.place[0] == next && located.off_centre < MAX_OFFSET).then_some(located.place)
    })
}

/// The cells of its layer that share a side with one, each with its direction.
fn sides(section: &Section, place: Place) -> Vec<(Place, [f64; 3])> {
    let mut sides = Vec::new();
    section.segmentation.neighbours(place, &mut |other, contact| {
        if contact == Contact::Side {
            sides.push((other, direction(section, place, other)));
        }
    });
    sides
}

/// The lines that start at a cell: one through each of its sides, and one to the front and to the back.
pub fn arms(section: &Section, index: u32) -> Vec<Arm> {
    let place = section.place(index);
    let arm = |first: Place, next: &dyn Fn(&Place) -> Option<Place>| Arm {
        direction: direction(section, place, first),
        cells: std::iter::successors(Some(first), next).take(REACH).map(|cell| section.index(cell)).collect(),
    };
    let across = sides(section, place).into_iter().map(|(first, outwards)| {
        let is_onwards = |&(_, step): &(Place, [f64; 3])| cosine(outwards, step) > MIN_ALIGNMENT;
        arm(first, &|&last| sides(section, last).into_iter().find(is_onwards).map(|(next, _)| next))
    });
    let in_depth = [-1, 1].into_iter().filter_map(|sign| {
        Some(arm(next_in_depth(section, place, sign)?, &|&last| next_in_depth(section, last, sign)))
    });
    across.chain(in_depth).collect()
}
