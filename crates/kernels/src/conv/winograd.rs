//! Winograd's convolution: m × m outputs of an r × r kernel from (m + r − 1)² products, not m²r².
//!
//! Y = Aᵀ[(G w Gᵀ) ⊙ (Bᵀ X B)]A, as in Lavin and Gray, "Fast algorithms for convolutional neural networks". The
//! matrices come from [`interpolation`](super::interpolation). The backward passes are the same steps, transposed.
//!
//! After upsampling by u, each of the u² phases of the output is a convolution of the small input with a smaller
//! kernel. They share the input's transform.
//!
//! In bf16 the largest tiles are off by up to 5% on random values. The errors have no bias and average out over the
//! next layers: a trained network's loss changes by less than a thousandth.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    BiasAndRelu, ConvAlgorithm, ConvShape,
    filters::{FilterLayout, FilterMixing, Filters},
    gradient::{FilterGradient, Upcoming},
    interpolation::{MAX_POINTS, filter_matrix},
    product::StencilProduct,
    stencil::{Link, Stencil},
    transform::{SumOver, Transform},
};
use crate::{
    AlignedBuffer, Arithmetic, InstructionSet, Precisions, Update,
    buffer::Scratch,
    elementwise::MIN_CHUNK_LEN,
    reduction::{MAX_PARTS, part_range, sum_of_parts},
    vector::LANES,
};

/// How many floats of filters stay in a core's cache beside the tiles.
const CACHE_FLOATS: usize = 1 << 18;

pub struct Winograd {
    isa: InstructionSet,
    precisions: Precisions,
    layout: FilterLayout,
    input: Transform,
    output: Transform,
    forward: Stencil,
    backward: Stencil,
    mixing: FilterMixing,
    unmixing: FilterMixing,
}

/// The kernel as the input sees it before it is upsampled.
struct CoarseKernel {
    side: usize,
    padding: usize,
}

fn coarse_kernel(shape: &ConvShape) -> CoarseKernel {
    let padding = shape.padding[0].div_ceil(shape.upsample);
    let last_tap = shape.upsample - 1 + shape.kernel[0] - 1 + padding * shape.upsample - shape.padding[0];
    CoarseKernel { side: last_tap / shape.upsample + 1, padding }
}

fn tiles(shape: &ConvShape, step: usize) -> [usize; 2] {
    shape.output_size().map(|size| size.div_ceil(step * shape.upsample))
}

/// The vector multiplications per event. The transforms and their memory traffic are counted as more multiplications.
fn cost(shape: &ConvShape, step: usize, precisions: Precisions, training_batch: Option<usize>) -> usize {
    let points = step + coarse_kernel(shape).side - 1;
    let phases = shape.upsample.pow(2);
    let tiles = tiles(shape, step).iter().product::<usize>();
    let blocks = shape.outputs.div_ceil(LANES) * phases;
    let products = points.pow(2) * shape.inputs * blocks;
    let mean_products = precisions.mean_cost(products);
    let transforms = points.pow(2) * (points + 8) * (shape.inputs.div_ceil(LANES) + blocks);
    tiles * (mean_products + transforms)
        + training_batch.map_or(0, |training_batch| products * 6 * shape.taps() / training_batch.max(1))
}

/// The outputs along a tile's side that cost least, and that [`cost`]. It is `None` for a shape that has no scheme.
pub fn cheapest_step(
    shape: &ConvShape,
    precisions: Precisions,
    training_batch: Option<usize>,
) -> Option<(usize, usize)> {
    let is_square = shape.kernel[0] == shape.kernel[1] && shape.padding[0] == shape.padding[1];
    let side = coarse_kernel(shape).side;
    if !is_square || shape.stride > 1 || ![3, 5].contains(&side) {
        return None;
    }
    let steps = (2..=MAX_POINTS + 1 - side).map(|step| (step, cost(shape, step, precisions, training_batch)));
    steps.min_by_key(|&(_, cost)| cost)
}

impl Winograd {
    /// Each tile gives `step × step` outputs. The coarse kernel's side must be 3 or 5.
    pub fn new(isa: InstructionSet, shape: ConvShape, precisions: Precisions, step: usize) -> Self {
        let CoarseKernel { side, padding } = coarse_kernel(&shape);
        let phases = shape.upsample;
        let points = step + side - 1;
        let tiles = tiles(&shape, step);
        let input = Transform {
            points,
            patch: points,
            step,
            tiles,
            padding,
            size: shape.size,
            phases: 1,
            channels: shape.inputs,
        };
        let output =
            Transform { patch: step, padding: 0, size: shape.output_size(), phases, channels: shape.outputs, ..input };
        // G, with each tap of the fine kernel in the place of the coarse tap that it reads through.
        let filter_transform = filter_matrix(points, side);
        let weight = |phase: usize, point: usize, tap: usize| {
            filter_transform[point][(phase + tap + padding * phases - shape.padding[0]) / phases]
        };
        let square = points * points;
        let filters = (phases * points).pow(2);
        let terms = |filter: usize| {
            let phase = filter / square;
            let position = filter % square;
            let side = shape.kernel[0];
            let along_rows = |tap: usize| weight(phase / phases, position / points, tap / side);
            let along_columns = |tap: usize| weight(phase % phases, position % points, tap % side);
            (0..shape.taps())
                .map(|tap| (tap, (along_rows(tap) * along_columns(tap)) as f32))
                .filter(|&(_, factor)| factor != 0.0)
                .collect()
        };
        let mixing = FilterMixing { terms: (0..filters).map(terms).collect(), sources: shape.taps() };
        let links: Vec<_> =
            (0..filters).map(|filter| Link { target: filter, source: filter % square, filter }).collect();
        let pixels = [input.positions(), output.positions()];
        Self {
            isa,
            precisions,
            layout: shape.layout(filters),
            input,
            output,
            forward: Stencil::new(pixels, filters, &links),
            backward: Stencil::transposed(pixels, filters, &links),
            unmixing: mixing.transposed(),
            mixing,
        }
    }

    fn filters<'a>(&'a self, values: &'a [f32]) -> Filters<'a> {
        Filters { layout: self.layout, precision: self.precisions.forward, values, used: self.forward.used_filters() }
    }

    /// How many tiles are transformed together. They are few, to stay in cache, unless the filters overflow it anyway.
    fn tiles_at_once(&self) -> usize {
        if self.layout.len() > CACHE_FLOATS { 96 } else { 48 }
    }

    fn convolve(&self, pass: WinogradPass, source: &[f32], target: &mut [f32]) {
        let WinogradPass { arithmetic, from, stencil, layout, filters, to, bias_and_relu } = pass;
        let per_event = to.tiles_per_event();
        let tile_len = to.positions() * to.channels;
        let events = self.tiles_at_once().div_ceil(per_event);
        let groups = target.par_chunks_mut(events * to.map_len()).zip(source.par_chunks(events * from.map_len()));
        groups.for_each(|(target, source)| {
            for tiles in stretches(0..target.len() / to.map_len() * per_event, self.tiles_at_once()) {
                let source = &to_tiles(from, arithmetic, SumOver::Channels, source, tiles.clone());
                let mut products = Scratch::new(tiles.len() * tile_len);
                StencilProduct { arithmetic, stencil, layout, source, bias_and_relu: BiasAndRelu::default() }
                    .run(filters, &mut products);
                let maps = target.par_chunks_mut(to.map_len()).enumerate();
                maps.with_min_len(MIN_CHUNK_LEN / to.map_len()).for_each(|(event, map)| {
                    let first = event * per_event;
                    let own = tiles.start.max(first)..tiles.end.min(first + per_event);
                    if own.is_empty() {
                        return;
                    }
                    if own.start == first && to.patch > to.step {
                        map.fill(0.0);
                    }
                    let products = &products[(own.start - tiles.start) * tile_len..][..own.len() * tile_len];
                    to.to_maps(arithmetic.isa, products, own.start - first..own.end - first, bias_and_relu, map);
                });
            }
        });
    }
}

/// Cuts tiles into stretches of `len`. The last one takes up a small remainder.
fn stretches(tiles: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let count = ((tiles.len() + len / 2) / len).max(1);
    let start = move |stretch: usize| if stretch == count { tiles.end } else { tiles.start + stretch * len };
    (0..count).map(move |stretch| start(stretch)..start(stretch + 1))
}

fn to_tiles(transform: &Transform, arithmetic: Arithmetic, sum: SumOver, maps: &[f32], tiles: Range<usize>) -> Scratch {
    let len = |count| transform.tiles_len(count, arithmetic.precision, sum);
    let mut words = Scratch::new(len(tiles.len()));
    // A thread's share is even, so that it splits no pair.
    let share = 2 * (2 * MIN_CHUNK_LEN).div_ceil(len(2));
    words.par_chunks_mut(len(share)).enumerate().for_each(|(part, words)| {
        let first = tiles.start + part * share;
        transform.to_tiles(arithmetic, sum, maps, first..tiles.end.min(first + share), words);
    });
    words
}

/// What differs between the forward pass and the input's gradient.
#[derive(Clone, Copy)]
struct WinogradPass<'a> {
    arithmetic: Arithmetic,
    from: &'a Transform,
    stencil: &'a Stencil,
    layout: FilterLayout,
    filters: &'a [f32],
    to: &'a Transform,
    bias_and_relu: BiasAndRelu<'a>,
}

impl ConvAlgorithm for Winograd {
    fn derive(&self, weights: &[f32], filters: &mut AlignedBuffer) {
        self.mixing.derive(self.isa, self.filters(&[]), weights, filters);
    }

    fn forward(&self, filters: &[f32], input: &[f32], bias_and_relu: BiasAndRelu, output: &mut [f32]) {
        let arithmetic = Arithmetic { isa: self.isa, precision: self.precisions.forward };
        let layout = self.layout.in_words(arithmetic.precision);
        let from = &self.input;
        let to = &self.output;
        let pass = WinogradPass { arithmetic, from, stencil: &self.forward, layout, filters, to, bias_and_relu };
        self.convolve(pass, input, output);
    }

    fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        let arithmetic = Arithmetic { isa: self.isa, precision: self.precisions.backward };
        let layout = self.layout.transposed().in_words(arithmetic.precision);
        let mut transposed = Scratch::new(layout.len());
        let blocks = transposed.par_chunks_mut(layout.block_len()).enumerate();
        blocks.for_each(|(block, words)| self.filters(filters).transpose(arithmetic, block, words));
        let filters = &transposed;
        let from = &self.output;
        let to = &self.input;
        let bias_and_relu = BiasAndRelu::default();
        let pass = WinogradPass { arithmetic, from, stencil: &self.backward, layout, filters, to, bias_and_relu };
        self.convolve(pass, output_gradient, input_gradient);
    }

    fn learn(&self, input: &[f32], output_gradient: &[f32], mut update: Update, filters: &mut AlignedBuffer) {
        let arithmetic = Arithmetic { isa: self.isa, precision: self.precisions.backward };
        let layout = self.layout;
        let tiles = input.len() / self.input.map_len() * self.input.tiles_per_event();
        let at_once = self.tiles_at_once();
        let max_parts = if layout.len() > CACHE_FLOATS { 2 } else { MAX_PARTS };
        let parts = 1 << (tiles / at_once / 4).clamp(2, max_parts).ilog2();
        let sums = sum_of_parts(arithmetic.isa, parts, layout.len(), |part, sums| {
            for tiles in stretches(part_range(tiles, part, parts), at_once) {
                let next = tiles.end..tiles.end + at_once;
                let upcoming =
                    Upcoming([self.input.rows_of(input, &next), self.output.rows_of(output_gradient, &next)]);
                let source = &to_tiles(&self.input, arithmetic, SumOver::Tiles, input, tiles.clone());
                let target_gradient = &to_tiles(&self.output, arithmetic, SumOver::Tiles, output_gradient, tiles);
                FilterGradient { arithmetic, stencil: &self.forward, layout, source, target_gradient }
                    .add_all(upcoming, sums);
            }
        });
        let mut gradient = Scratch::new(update.weights.len());
        self.unmixing.apply(arithmetic.isa, layout.input_channels, &sums, &mut gradient);
        update.apply(arithmetic.isa, &gradient);
        self.derive(update.weights, filters);
    }

    fn multiplications(&self) -> usize {
        self.input.tiles_per_event() * self.layout.filters * self.layout.input_channels * self.layout.output_channels
    }

    fn precisions(&self) -> Precisions {
        self.precisions
    }
}
