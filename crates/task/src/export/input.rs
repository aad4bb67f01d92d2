//! [`Geometry::deposits`] and [`NetworkInput::batch`] in ONNX's operators: from what a framework has at hand to what a
//! network sees. Each form of input has a file of its own.

use caloscope_core::{Detector, Geometry};
use caloscope_nn::onnx::{Input, Onnx, Points, Type, Wire};

use super::{cell_list, image, point_cloud};
use crate::NetworkInput;

/// How an exported network takes its events.
#[derive(Clone, Copy)]
pub(super) enum InputForm<'a> {
    /// With its `[layers, rows, columns]`.
    Image(&'a Detector, [usize; 3]),
    CellList(&'a Detector),
    PointCloud,
}

impl<'a> InputForm<'a> {
    pub fn of(geometry: &'a Geometry, input: &NetworkInput) -> Self {
        match (geometry.detector(), NetworkInput::image_for(geometry, "an export")) {
            (Some(detector), Ok(volume)) if !input.needs_times() => Self::Image(detector, volume),
            (Some(detector), _) => Self::CellList(detector),
            (None, _) => Self::PointCloud,
        }
    }

    pub fn prepare<'o>(self, onnx: &'o Onnx, input: &NetworkInput) -> PreparedInput<'o> {
        match self {
            Self::Image(detector, volume) => image::prepare(onnx, detector, volume, input),
            Self::CellList(detector) => cell_list::prepare(onnx, detector, input),
            Self::PointCloud => point_cloud::prepare(onnx, input),
        }
    }
}

pub struct PreparedInput<'a> {
    pub input: Input<'a>,
    /// `[event, 1]`
    pub has_hits: Wire<'a>,
    /// The inputs, for people.
    pub words: String,
    /// The number of events that were given, if a batch without any is padded to one.
    pub(super) events: Option<Wire<'a>>,
}

impl<'a> PreparedInput<'a> {
    /// Takes a value with a row for each event that the network saw, and drops the row of padding.
    pub fn without_padding(&self, answer: Wire<'a>) -> Wire<'a> {
        self.events.map_or(answer, |events| answer.lookup(events.range()))
    }
}

/// Lists of hits with axes `[event, hit]`. Searches and maxima fail on an empty axis, so they get at least one event, and
/// one more hit. Both are masked.
pub(super) struct PaddedLists<'a> {
    events: Wire<'a>,
    padding: Wire<'a>,
    pub mask: Wire<'a>,
}

impl<'a> PaddedLists<'a> {
    pub fn new(mask: Wire<'a>) -> Self {
        let onnx = mask.onnx;
        let events = mask.length(0);
        let more_events = ((events * -1) + 1).at_least(0).widen(0);
        let padding = onnx.concat(&[onnx.list(&[0, 0]), more_events, onnx.list(&[1])], 0);
        Self { events, padding, mask: mask.cast(Type::Float).with("Pad", padding).above(0.0) }
    }

    /// With zeros where it is masked.
    pub fn floats(&self, list: Wire<'a>) -> Wire<'a> {
        self.mask.choose(list.with("Pad", self.padding), 0.0)
    }

    pub fn integers(&self, list: Wire<'a>) -> Wire<'a> {
        self.mask.choose(list.with("Pad", self.padding), 0)
    }

    pub fn finish(&self, points: Points<'a>, words: String) -> PreparedInput<'a> {
        let has_hits = points.counts().above(0).lookup(self.events.range());
        PreparedInput { input: Input::Points(points), has_hits, words, events: Some(self.events) }
    }
}
