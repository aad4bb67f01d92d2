//! Tells when positions are in another unit or frame than was said, or when indices count from another number.

use caloscope_core::{Detector, Event, Geometry, Hit, HitScale, Result, refuse};
use caloscope_io::{Field, Quantity, Unit};

use super::FirstEvents;
use crate::detector::describe_cells;

/// The size of fewer showers than this says little about their unit.
const MIN_EVENTS_FOR_SPREAD: usize = 20;
/// Hits may spread this many times more, or less, than those that a model learned from.
const MAX_SPREAD_FACTOR: f32 = 5.0;
/// If so many events have a hit at index 1, some hit should be at index 0.
const MIN_EVENTS_AT_INDEX_ONE: usize = 10;
/// A refusal describes at most so many sections.
const MAX_DESCRIBED_SECTIONS: usize = 4;

impl FirstEvents<'_> {
    /// Refuses hits off the grid, with the likeliest cause.
    pub(super) fn check_grid(&self) -> Result<()> {
        let Some(detector) = self.detector() else { return Ok(()) };
        let faults = self.faults_by(|hits| detector.cells(hits).map(drop));
        let Some(first) = faults.first() else { return Ok(()) };
        if let Some(unit) = self.fitting_length_unit(detector) {
            let units = self.source.units.with_shared(Quantity::HitPosition, unit);
            refuse!("{first}. The hits are on the grid if they are in {unit}: give «units={units}»");
        }
        let advice = if 2 * faults.len() > self.events.len() {
            let cells: Vec<String> =
                detector.sections().iter().take(MAX_DESCRIBED_SECTIONS).map(describe_cells).collect();
            format!(
                "The hits lie at x = {}, y = {} and z = {} mm, and it has {}. Give the right «detector». If the file has \
                 another origin or other axes, say how the detector's follow from them, as in \
                 «coordinates=x=y,y=z+100mm,z=x-1250mm»",
                self.extent(|hit| hit.x),
                self.extent(|hit| hit.y),
                self.extent(|hit| hit.z),
                cells.join("; then ")
            )
        } else {
            "Most events fit, but check that this is the right «detector»".to_owned()
        };
        self.judge(faults.len(), Some(format!("{first}. {advice}")))
    }

    /// Another unit in which all hits are on the grid.
    fn fitting_length_unit(&self, detector: &Detector) -> Option<Unit> {
        let current = self.unit_size(Quantity::HitPosition);
        let fits = |unit: &Unit| {
            let factor = (unit.size() / current) as f32;
            let scaled = |hit: &Hit| Hit { x: hit.x * factor, y: hit.y * factor, z: hit.z * factor, ..*hit };
            let is_on_grid = |event: &Event| detector.cells(&event.hits.iter().map(scaled).collect::<Vec<_>>()).is_ok();
            // In too small a unit, any hit would be in the central cell.
            let mut cells = self.hits().map(|hit| detector.cell_of(&scaled(hit)));
            let first_cell = cells.next();
            self.events.iter().all(is_on_grid) && (factor > 1.0 || cells.any(|cell| Some(cell) != first_cell))
        };
        let has_positions = self.contents.fields.contains_key(&Field::X);
        [Unit::MM, Unit::CM, Unit::M, Unit::UM]
            .into_iter()
            .filter(|unit| has_positions && unit.size() != current)
            .find(fits)
    }

    fn extent(&self, coordinate: fn(&Hit) -> f32) -> String {
        let lowest = self.hits().map(coordinate).fold(f32::INFINITY, f32::min);
        let highest = self.hits().map(coordinate).fold(f32::NEG_INFINITY, f32::max);
        format!("{lowest:.1} to {highest:.1}")
    }

    /// Indices from 1 fit the grid as long as no hit reaches its far end, and then every hit is one cell off.
    pub(super) fn check_first_index(&self) -> Result<()> {
        let Some(detector) = self.detector().filter(|_| self.source.first_index.is_none()) else { return Ok(()) };
        // A grid's places run from the layer to the column.
        let indices = Field::OF_CELL.into_iter().rev().enumerate();
        let indices: Vec<(usize, Field)> =
            indices.filter(|(_, index)| self.contents.fields.contains_key(index)).collect();
        let events_at = |axis: usize, index: usize| {
            let is_there = |hit: &Hit| detector.cell_of(hit).is_some_and(|cell| detector.place(cell)[axis] == index);
            self.events.iter().filter(|event| event.hits.iter().any(is_there)).count()
        };
        if indices.iter().all(|&(axis, _)| events_at(axis, 0) == 0)
            && let Some((_, index)) = indices.iter().find(|&&(axis, _)| events_at(axis, 1) >= MIN_EVENTS_AT_INDEX_ONE)
        {
            refuse!(
                "its indices seem to count from 1: many events have a hit in {index} 1, and no hit has an index 0. Add \
                 «first_index=1», or «first_index=0» if they do count from 0"
            );
        }
        Ok(())
    }

    /// Without a grid to be off, positions can only be held against those that the model learned from.
    pub(super) fn check_length_scale(&self) -> Result<()> {
        if let Some(Geometry::Points(Some(usual))) = self.geometry
            && let Some(found) = HitScale::of(self.hits())
            && self.events.len() >= MIN_EVENTS_FOR_SPREAD
            && !(usual.spread / MAX_SPREAD_FACTOR..=usual.spread * MAX_SPREAD_FACTOR).contains(&found.spread)
        {
            let size = self.unit_size(Quantity::HitPosition) * f64::from(usual.spread / found.spread);
            let unit = Unit::nearest_length(size);
            refuse!(
                "the positions seem to be in another unit: the hits spread over {:.1} mm, where the model's spread over \
                 {:.1} mm. For {unit}, give «units={}»",
                found.spread,
                usual.spread,
                self.source.units.with_shared(Quantity::HitPosition, unit)
            );
        }
        Ok(())
    }
}
