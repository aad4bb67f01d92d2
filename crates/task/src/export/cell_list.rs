//! The input of any detector: a list of hits that name their cells. Nothing here grows with the square of the hits.

use caloscope_core::{Detector, Place, Section, Time};
use caloscope_nn::onnx::{
    Double,
    Length::{Fixed, Free},
    Onnx, Points, Type, Wire,
};

use super::{
    frame,
    input::{PaddedLists, PreparedInput},
    readout::signals,
};
use crate::{
    NetworkInput,
    network_input::{Placement, START_SHARE},
};

/// Searches within an event halve their step so often, which is enough for four million hits.
const HALVINGS: u32 = 22;
/// The index of masked hits, which sorts them behind all cells.
const NO_CELL: i64 = 1 << 40;

/// Each cell's ID and place, sorted by ID; `None` unless all cells have one.
pub fn listed_ids(detector: &Detector) -> Option<Vec<(i64, Place)>> {
    let ids = detector.sections().iter().flat_map(|section| section.segmentation.ids());
    let mut ids: Vec<_> = ids.filter_map(|id| Some((id, detector.place(detector.index_of_id(id)?)))).collect();
    ids.sort_unstable();
    (ids.len() == detector.cell_count()).then_some(ids)
}

pub fn prepare<'a>(onnx: &'a Onnx, detector: &Detector, input: &NetworkInput) -> PreparedInput<'a> {
    let axes = [Free("event"), Free("hit")];
    let ids = listed_ids(detector);
    let (cells, cell_words) = match ids {
        Some(_) => (onnx.input("cell_ids", Type::Integer, &axes), "cell_ids [event, hit]"),
        None => (
            onnx.input("cells", Type::Integer, &[axes[0], axes[1], Fixed(3)]),
            "cells [event, hit, 3], with layer, row and column from 0",
        ),
    };
    let energies = onnx.input("energies", Type::Float, &axes);
    let times = input.needs_times().then(|| onnx.input("times", Type::Float, &axes));
    let time_words = if times.is_some() { " times [event, hit], in ns;" } else { "" };
    let lists = PaddedLists::new(onnx.input("mask", Type::Boolean, &axes));

    let (place, is_known) = match &ids {
        Some(ids) => {
            let (found, is_listed) = find(&ids.iter().map(|&(id, _)| id).collect::<Vec<_>>(), lists.integers(cells));
            let part = |axis: usize| onnx.list(&ids.iter().map(|(_, place)| place[axis] as i64).collect::<Vec<_>>());
            ([0, 1, 2].map(|axis| part(axis).lookup(found)), lists.mask & is_listed)
        }
        None => ([0, 1, 2].map(|axis| lists.integers(cells.part(axis))), lists.mask),
    };
    let indices = is_known.choose(index_of(detector, place), NO_CELL);
    let times = times.map(|times| lists.floats(times));
    let hits = indices.length(1);
    let order = times.map_or(indices.smallest(hits), |times| {
        let by_time = times.smallest(hits);
        by_time.take(indices.take(by_time).smallest(hits))
    });
    let sorted = SortedHits {
        indices: indices.take(order),
        energies: lists.floats(energies).take(order),
        times: times.map(|times| times.take(order)),
    };
    let place @ [layers, ..] = place.map(|at| at.take(order));

    let (is_first, sums, times) = sorted.merged(detector);
    let signals = signals(detector, sums, layers);
    let mut kept = is_first & signals.above(0.0) & sorted.indices.below(NO_CELL);
    if !detector.dead_cells().is_empty() {
        let dead: Vec<i64> = detector.dead_cells().iter().map(|&index| index.into()).collect();
        kept = kept & find(&dead, sorted.indices).1.apply("Not");
    }
    let energies = kept.choose(signals, 0.0);
    let times = match times.map(|times| kept.choose(times, 0.0)) {
        Some(times) if input.placement() == Placement::Hits => times,
        Some(times) => since_start(times, energies),
        None => energies * 0.0,
    };
    let [layer, row, column] = place.map(|at| at.cast(Type::Float));
    let [row, column] = match input.placement() {
        Placement::Frame => frame::place_cells(detector, input.frame(), place, energies),
        _ => [row, column],
    };
    let words = format!(
        "{cell_words}, in any order; energies [event, hit], in MeV;{time_words} mask [event, hit], false for padding."
    );
    lists.finish(Points::select([layer, row, column, energies, times], kept, hits.range()), words)
}

fn index_of<'a>(detector: &Detector, [layer, row, column]: [Wire<'a>; 3]) -> Wire<'a> {
    let by_layer = |of: fn(&Section, usize) -> i64| {
        let layers =
            detector.sections().iter().flat_map(|section| (0..section.volume[0]).map(move |at| of(section, at)));
        layer.onnx.list(&layers.collect::<Vec<_>>()).lookup(layer)
    };
    by_layer(|section, layer| section.index([layer, 0, 0]).into())
        + row * by_layer(|section, _| section.volume[2] as i64)
        + column
}

/// Hits with axes `[event, hit]`, sorted by cell and time. The last one is masked.
struct SortedHits<'a> {
    indices: Wire<'a>,
    energies: Wire<'a>,
    times: Option<Wire<'a>>,
}

impl<'a> SortedHits<'a> {
    /// Whether each hit is the first of its cell or pulse, and if so their summed energy and their mean time.
    fn merged(&self, detector: &Detector) -> (Wire<'a>, Wire<'a>, Option<Wire<'a>>) {
        let Self { indices, energies, times } = *self;
        let end = indices.length(1) - 1;
        let zeros = zeros_like(indices);
        let numbers = zeros + indices.length(1).range();
        let window = times.zip(detector.timing().and_then(|timing| timing.merge));
        let joins = |other: Wire<'a>| {
            let is_same_cell = indices.take(other).equals(indices);
            let is_soon =
                |(times, merge): (Wire<'a>, Time)| (times.take(other) - times).above(merge.0 as f32).apply("Not");
            window.map_or(is_same_cell, |window| is_same_cell & is_soon(window))
        };
        let last = last_where(numbers, end, HALVINGS, joins);

        let is_first = if window.is_some() {
            // The first hit starts a pulse, and so does the hit after each pulse. Each table leaps twice as many pulses.
            let leaps = std::iter::successors(Some((last + 1).at_most(end)), |leap| Some(leap.take(*leap)));
            let leaps: Vec<_> = leaps.take(HALVINGS as usize).collect();
            let advance = |first: Wire<'a>, leap: &Wire<'a>| {
                let next = leap.take(first);
                next.above(numbers).choose(first, next)
            };
            leaps.iter().rev().fold(zeros, advance).equals(numbers)
        } else {
            numbers.equals(0) | indices.take((numbers - 1).at_least(0)).below(indices)
        };
        let sum = |values: Wire<'a>| {
            let running = values.with("CumSum", 1);
            running.take(last) - running + values
        };
        let mean_time = |times: Wire<'a>| {
            let weights = energies.at_least(0.0).cast(Type::Double);
            let total = sum(weights).at_least(Double(f32::MIN_POSITIVE.into()));
            (sum(weights * times.cast(Type::Double)) / total).cast(Type::Float)
        };
        (is_first, sum(energies.cast(Type::Double)).cast(Type::Float), times.map(mean_time))
    }
}

/// As `start_time` in `network_input.rs`.
fn since_start<'a>(times: Wire<'a>, energies: Wire<'a>) -> Wire<'a> {
    let order = times.smallest(times.length(1));
    let energies = energies.take(order).cast(Type::Double);
    let earlier = energies.with("CumSum", 1).below(energies.sum(1).widen(1) * Double(START_SHARE)).count(1);
    times - times.take(order).take(earlier.widen(1))
}

/// Where each value is in a sorted list, and whether it is there at all.
fn find<'a>(sorted: &[i64], values: Wire<'a>) -> (Wire<'a>, Wire<'a>) {
    let list = values.onnx.list(sorted);
    let zeros = zeros_like(values);
    let end = values.onnx.integers(&[sorted.len() as i64 - 1], &[]);
    let found = last_where(zeros, end, sorted.len().ilog2() + 1, |at| list.lookup(at).above(values).apply("Not"));
    (found, list.lookup(found).equals(values))
}

/// The last position from `start` to `end` at which a condition holds that, once it fails, stays false.
fn last_where<'a>(start: Wire<'a>, end: Wire<'a>, halvings: u32, holds: impl Fn(Wire<'a>) -> Wire<'a>) -> Wire<'a> {
    (0..halvings).rev().fold(start, |last, power| {
        let further = (last + (1_i64 << power)).at_most(end);
        holds(further).choose(further, last)
    })
}

fn zeros_like(values: Wire) -> Wire {
    values.onnx.integers(&[0], &[]).with("Expand", values.apply("Shape"))
}
