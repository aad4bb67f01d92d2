//! Says why a hit is in no cell.

use super::{Detector, Reach, Section, section::POSITION_TOLERANCE};
use crate::{Error, Hit, invalid};

impl Detector {
    #[cold]
    pub(super) fn stray_hit_error(&self, hit: &Hit) -> Error {
        let Hit { x, y, z, .. } = *hit;
        let hit_at = format!("the hit at x = {x}, y = {y}, z = {z} mm");
        let point = hit.position();
        let candidates =
            self.sections().iter().filter_map(|section| Some((section, section.segmentation.locate(point)?)));
        let nearest = candidates.min_by(|a, b| a.1.off_centre.total_cmp(&b.1.off_centre));
        let cause = match nearest {
            Some((section, located)) if !section.has_cell(located.place) => {
                let place = self.place(section.index(located.place));
                return invalid!("{hit_at} is where {} has no cell: it leaves out {place:?}", self.name());
            }
            Some((section, located)) => format!(
                "it is {:.2} of a step from the centre of the nearest cell{}, at {:.3?} mm, and the limit is \
                 {POSITION_TOLERANCE}",
                located.off_centre,
                self.in_section(section),
                section.segmentation.centre(located.place)
            ),
            None => self.whereabouts(point),
        };
        invalid!("{hit_at} is off the grid of {}: {cause}", self.name())
    }

    /// Where a point is that lies within no cell's borders.
    fn whereabouts(&self, point: [f64; 3]) -> String {
        if let Some(section) = self.sections().iter().find(|section| is_among_layers(section, point)) {
            return format!("it is beyond the edge of the layers{}", self.in_section(section));
        }
        if self.sections().iter().any(|section| section.segmentation.reach().is_none()) {
            return "no listed cell is within half a pitch of it".to_owned();
        }
        if self.is_planar() {
            return "no layer is at that z".to_owned();
        }
        format!("no layer is at that z and its radius of {:.1} mm", point[0].hypot(point[1]))
    }

    /// A detector of one section needs no such words.
    fn in_section(&self, section: &Section) -> String {
        if self.sections().len() > 1 { format!(" in {:?}", section.name) } else { String::new() }
    }
}

/// Whether the point would be in a cell, if the section's layers had no edge.
fn is_among_layers(section: &Section, [x, y, z]: [f64; 3]) -> bool {
    let [first_x, first_y, _] = section.segmentation.centre([0; 3]);
    let from_first = match section.segmentation.reach() {
        Some(Reach::FromAxis(_)) => z - section.depths.first,
        Some(Reach::AlongAxis(_)) => x.hypot(y) - first_x.hypot(first_y),
        None => return false,
    };
    (-0.5..section.volume[0] as f64 - 0.5).contains(&(from_first / section.depths.spacing))
}
