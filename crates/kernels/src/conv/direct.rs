//! Convolution by its definition, skipping the taps that fall on padding.
//!
//! After upsampling, several taps read copies of one pixel. They are summed into one filter, so the upsampled map is
//! never made.

use rayon::prelude::*;

use super::{
    BiasAndRelu, ConvAlgorithm, ConvShape,
    filters::{FilterLayout, FilterMixing, Filters},
    gradient::{FilterGradient, Upcoming},
    product::StencilProduct,
    stencil::{Link, Stencil, TARGET},
};
use crate::{
    AlignedBuffer, Arithmetic, InstructionSet, Precision, Precisions, Update,
    buffer::Scratch,
    reduction::{MAX_PARTS, part_range, sum_of_parts},
    vector::LANES,
};

/// The events are worked through in chunks of about this many output pixels, which stay in cache.
const CHUNK_ROWS: usize = 384;
/// The fewest partial sums that [`Direct::learn_by_chunks`] keeps.
const MIN_CHUNK_PARTS: usize = 4;

pub struct Direct {
    isa: InstructionSet,
    precisions: Precisions,
    layout: FilterLayout,
    forward: Stencil,
    backward: Stencil,
    /// After upsampling, this sums the taps into filters. Otherwise each tap is a filter.
    mixing: Option<FilterMixing>,
    /// Takes the filters' gradients back to the taps.
    unmixing: Option<FilterMixing>,
}

impl Direct {
    pub fn new(isa: InstructionSet, shape: ConvShape, precisions: Precisions) -> Self {
        let upsampled = shape.upsample > 1;
        // For each filter, the taps that it is the sum of.
        let mut filters: Vec<Vec<usize>> = (0..if upsampled { 0 } else { shape.taps() }).map(|tap| vec![tap]).collect();
        let mut links = Vec::new();
        for target in 0..shape.pixels()[TARGET] {
            let mut reads: Vec<_> = shape.reads(target).collect();
            reads.sort_unstable();
            for same_source in reads.chunk_by(|a, b| a.0 == b.0) {
                let taps = || same_source.iter().map(|&(_, tap)| tap);
                let filter = filters.iter().position(|known| known.iter().copied().eq(taps())).unwrap_or_else(|| {
                    filters.push(taps().collect());
                    filters.len() - 1
                });
                links.push(Link { target, source: same_source[0].0, filter });
            }
        }
        let terms = filters.iter().map(|taps| taps.iter().map(|&tap| (tap, 1.0)).collect()).collect();
        let mixing = FilterMixing { terms, sources: shape.taps() };
        Self {
            isa,
            precisions,
            layout: shape.layout(filters.len()),
            forward: Stencil::new(shape.pixels(), filters.len(), &links),
            backward: Stencil::transposed(shape.pixels(), filters.len(), &links),
            unmixing: upsampled.then(|| mixing.transposed()),
            mixing: upsampled.then_some(mixing),
        }
    }

    /// The number of floats in a chunk of the input, and in a chunk of the output.
    fn chunk_lens(&self) -> [usize; 2] {
        let [sources, targets] = self.forward.pixels();
        // A region may have only one pixel per event, and then needs many events to fill its tiles.
        let events = CHUNK_ROWS.div_ceil(targets).max(if self.forward.regions().len() > 1 { 64 } else { 1 });
        [events * sources * self.layout.input_channels, events * targets * self.layout.output_channels]
    }

    fn filters<'a>(&'a self, values: &'a [f32]) -> Filters<'a> {
        Filters { layout: self.layout, precision: self.precisions.forward, values, used: self.forward.used_filters() }
    }

    fn unrounded<'a>(&'a self, weights: &'a [f32]) -> Filters<'a> {
        Filters { precision: Precision::F32, ..self.filters(weights) }
    }

    /// Calls `work` with the filters' gradient from these events.
    fn with_gradient(&self, source: &[f32], target_gradient: &[f32], work: impl FnOnce(FilterGradient)) {
        let arithmetic = Arithmetic { isa: self.isa, precision: self.precisions.backward };
        let layout = self.layout;
        let [sources, targets] = self.forward.pixels();
        let source = &arithmetic.pair_events(source, sources * layout.input_channels);
        let target_gradient = &arithmetic.pair_events(target_gradient, targets * layout.output_channels);
        work(FilterGradient { arithmetic, stencil: &self.forward, layout, source, target_gradient });
    }

    /// Reads each chunk once, for all panels. This needs several copies of the sums, which pays only for many rows.
    fn learn_by_chunks(&self, source: &[f32], target_gradient: &[f32], update: &mut Update) {
        let isa = self.isa;
        let layout = self.layout;
        let [input_len, output_len] = self.chunk_lens();
        let chunks: Vec<_> = source.chunks(input_len).zip(target_gradient.chunks(output_len)).collect();
        // Each panel of each part can go to a thread of its own.
        let panels = layout.blocks().div_ceil(layout.panel_blocks());
        let parts = 1 << (chunks.len() / 2).min(MAX_PARTS / panels).max(MIN_CHUNK_PARTS).ilog2();
        let sums = sum_of_parts(isa, parts, layout.len(), |part, sums| {
            for chunk in part_range(chunks.len(), part, parts) {
                let (source, target_gradient) = chunks[chunk];
                let upcoming = Upcoming(chunks[(chunks.len() - 1).min(chunk + 1)].into());
                self.with_gradient(source, target_gradient, |gradient| gradient.add_all(upcoming, sums));
            }
        });
        update.apply(isa, &sums[..layout.len()]);
    }

    /// Moves each panel's weights while their gradient is in cache, and rounds them into `rounded` unless that is empty.
    /// A large layer's time goes into reading its weights, and both products then read half as much.
    fn learn_by_panels(&self, gradient: &FilterGradient, update: &mut Update, rounded: &mut [f32]) {
        let isa = self.isa;
        let layout = self.layout;
        let parts = gradient.parts();
        let panel_blocks = layout.panel_blocks();
        let block_weights = update.weights.len() / layout.blocks();
        let rounded_len = layout.in_words(Precision::Bf16).block_len();
        let mut rounded: Vec<_> = rounded.chunks_mut(panel_blocks * rounded_len).collect();
        rounded.resize_with(layout.blocks().div_ceil(panel_blocks), Default::default);
        update.chunks(panel_blocks * block_weights).zip(rounded).enumerate().for_each(
            |(panel, (mut update, rounded))| {
                let blocks = update.weights.len() / block_weights;
                let len = blocks * layout.block_len();
                let upcoming = Upcoming([update.weights, update.moments[0]]);
                let sums = sum_of_parts(isa, parts, len, |part, sums| {
                    gradient.add(panel * panel_blocks, [part, parts], upcoming, sums)
                });
                if let Some(unmixing) = &self.unmixing {
                    let mut taps = Scratch::new(update.weights.len());
                    unmixing.apply(isa, layout.input_channels, &sums, &mut taps);
                    return update.step(isa, &taps);
                }
                for block in 0..blocks {
                    for filter in self.forward.used_filters() {
                        let start = block * layout.block_len() + filter * layout.input_channels * LANES;
                        let range = start..start + layout.input_channels * LANES;
                        update.part(range.clone()).step(isa, &sums[range]);
                    }
                    if let Some(rounded) = rounded.chunks_mut(rounded_len).nth(block) {
                        self.unrounded(update.weights).round(isa, block, rounded);
                    }
                }
            },
        );
    }

    /// The number of vector multiplications per event.
    pub fn cost(&self) -> usize {
        self.precisions.mean_cost(self.forward.links() * self.layout.input_channels * self.layout.blocks())
    }
}

impl ConvAlgorithm for Direct {
    fn derive(&self, weights: &[f32], filters: &mut AlignedBuffer) {
        match (&self.mixing, self.precisions.forward) {
            (Some(mixing), _) => mixing.derive(self.isa, self.filters(&[]), weights, filters),
            (None, Precision::Bf16) => self.unrounded(weights).round_all(self.isa, filters),
            (None, Precision::F32) => {}
        }
    }

    fn forward(&self, filters: &[f32], input: &[f32], bias_and_relu: BiasAndRelu, output: &mut [f32]) {
        let arithmetic = Arithmetic { isa: self.isa, precision: self.precisions.forward };
        let layout = self.layout.in_words(arithmetic.precision);
        let [input_len, output_len] = self.chunk_lens();
        output.par_chunks_mut(output_len).zip(input.par_chunks(input_len)).for_each(|(output, input)| {
            let source = &arithmetic.pair_channels(input, self.layout.input_channels);
            StencilProduct { arithmetic, stencil: &self.forward, layout, source, bias_and_relu }.run(filters, output);
        });
    }

    fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        let arithmetic = Arithmetic { isa: self.isa, precision: self.precisions.backward };
        let layout = self.layout.transposed().in_words(arithmetic.precision);
        let bias_and_relu = BiasAndRelu::default();
        // The chunks are larger here, since the filters are transposed again for each.
        let [input_len, output_len] = self.chunk_lens().map(|values| 2 * values);
        let chunks = input_gradient.par_chunks_mut(input_len).zip(output_gradient.par_chunks(output_len));
        chunks.for_each(|(input_gradient, output_gradient)| {
            let source = &arithmetic.pair_channels(output_gradient, self.layout.output_channels);
            StencilProduct { arithmetic, stencil: &self.backward, layout, source, bias_and_relu }
                .run_making_panels(input_gradient, |block, panel| {
                    self.filters(filters).transpose(arithmetic, block, panel)
                });
        });
    }

    fn learn(&self, input: &[f32], output_gradient: &[f32], mut update: Update, filters: &mut AlignedBuffer) {
        let has_many_chunks = input.len() >= 2 * MIN_CHUNK_PARTS * self.chunk_lens()[0];
        let mut by_panels = |rounded: &mut [f32]| {
            self.with_gradient(input, output_gradient, |gradient| {
                self.learn_by_panels(&gradient, &mut update, rounded)
            });
        };
        match (&self.mixing, has_many_chunks) {
            (None, false) => return by_panels(filters),
            (None, true) => self.learn_by_chunks(input, output_gradient, &mut update),
            (Some(_), _) => by_panels(&mut []),
        }
        self.derive(update.weights, filters);
    }

    fn multiplications(&self) -> usize {
        self.forward.links() * self.layout.input_channels * self.layout.output_channels
    }

    fn precisions(&self) -> Precisions {
        self.precisions
    }
}
