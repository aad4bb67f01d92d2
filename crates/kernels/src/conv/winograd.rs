//! Winograd's convolution: m × m outputs of an r × r kernel from (m + r − 1)² products, not m²r².
//!
//! Y = Aᵀ[(G w Gᵀ) ⊙ (Bᵀ X B)]A, as in Lavin and Gray, "Fast algorithms for convolutional neural networks". The
//! matrices come from interpolating polynomials. The backward passes are the same steps, transposed.
//!
//! After upsampling by u, each of the u² phases of the output is a convolution of the small input with a smaller
//! kernel. They share the input's transform.

use rayon::prelude::*;

use super::{
    BiasAndRelu, ConvAlgorithm, ConvShape,
    filters::{FilterLayout, FilterMixing},
    gradient::FilterGradient,
    product::StencilProduct,
    stencil::{Link, Stencil},
    transform::{MAX_POINTS, Matrix, Transform},
};
use crate::{
    AlignedBuffer, InstructionSet, Update,
    buffer::Scratch,
    reduction::{MAX_PARTS, part_range, sum_of_parts},
    vector::LANES,
};

/// Where the polynomials are evaluated. The last point of each scheme is infinity.
const INTERPOLATION_POINTS: [f64; MAX_POINTS - 1] = [0.0, 1.0, -1.0, 0.5, -2.0, 2.0, -0.5];

/// How many floats of filters stay in a core's cache beside the tiles.
const CACHE_FLOATS: usize = 1 << 18;

pub struct Winograd {
    isa: InstructionSet,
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
fn cost(shape: &ConvShape, step: usize, training_batch: Option<usize>) -> usize {
    let points = step + coarse_kernel(shape).side - 1;
    let phases = shape.upsample.pow(2);
    let tiles = tiles(shape, step).iter().product::<usize>();
    let blocks = shape.outputs.div_ceil(LANES) * phases;
    let products = points.pow(2) * shape.inputs * blocks;
    let transforms = points.pow(2) * (2 * points + 8) * (shape.inputs.div_ceil(LANES) + blocks);
    tiles * (products + transforms)
        + training_batch.map_or(0, |training_batch| products * 6 * shape.taps() / training_batch.max(1))
}

/// `[point, power]`: each point raised to the powers below `count`. At infinity, only the highest power remains.
fn vandermonde(points: usize, count: usize) -> Vec<Vec<f64>> {
    let finite = INTERPOLATION_POINTS[..points - 1]
        .iter()
        .map(|point| (0..count).map(|power| point.powi(power as i32)).collect());
    finite.chain([(0..count).map(|power| f64::from(power + 1 == count)).collect()]).collect()
}

/// Bᵀ: the coefficients of the polynomial that is 1 at each point and 0 at the others.
fn lagrange_coefficients(points: usize) -> Vec<Vec<f64>> {
    let polynomial = |own: usize| {
        let mut coefficients = vec![0.0; points];
        coefficients[0] = 1.0;
        for (_, root) in INTERPOLATION_POINTS[..points - 1].iter().enumerate().filter(|&(other, _)| other != own) {
            let scale = if own + 1 < points { INTERPOLATION_POINTS[own] - root } else { 1.0 };
            let shifted = |power: usize| power.checked_sub(1).map_or(0.0, |lower| coefficients[lower]);
            coefficients = (0..points).map(|power| (shifted(power) - root * coefficients[power]) / scale).collect();
        }
        coefficients
    };
    (0..points).map(polynomial).collect()
}

fn padded_matrix(rows: &[Vec<f64>]) -> Matrix {
    std::array::from_fn(|i| std::array::from_fn(|j| rows.get(i).and_then(|row| row.get(j)).map_or(0.0, |&x| x as f32)))
}

impl Winograd {
    /// The scheme with the cheapest tile size, if there is one whose [`cost`] is below `limit`.
    pub fn cheaper_than(
        limit: usize,
        isa: InstructionSet,
        shape: ConvShape,
        training_batch: Option<usize>,
    ) -> Option<Self> {
        let is_square = shape.kernel[0] == shape.kernel[1] && shape.padding[0] == shape.padding[1];
        let side = coarse_kernel(&shape).side;
        if !is_square || shape.stride > 1 || side < 2 {
            return None;
        }
        let step =
            (3..=(MAX_POINTS + 1).saturating_sub(side)).min_by_key(|&step| cost(&shape, step, training_batch))?;
        (cost(&shape, step, training_batch) < limit).then(|| Self::new(isa, shape, step))
    }

    fn new(isa: InstructionSet, shape: ConvShape, step: usize) -> Self {
        let CoarseKernel { side, padding } = coarse_kernel(&shape);
        let phases = shape.upsample;
        let points = step + side - 1;
        let tiles = tiles(&shape, step);
        let input = Transform {
            matrix: padded_matrix(&lagrange_coefficients(points)),
            points,
            patch: points,
            step,
            tiles,
            padding: [padding; 2],
            size: shape.size,
            phases: 1,
            channels: shape.inputs,
        };
        let output = Transform {
            matrix: padded_matrix(&vandermonde(points, step)),
            patch: step,
            padding: [0; 2],
            size: shape.output_size(),
            phases,
            channels: shape.outputs,
            ..input
        };
        // G, with each tap of the fine kernel in the place of the coarse tap that it reads through.
        let filter_transform = vandermonde(points, side);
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
            layout: shape.layout(filters),
            input,
            output,
            forward: Stencil::new(pixels, filters, &links),
            backward: Stencil::transposed(pixels, filters, &links),
            unmixing: mixing.transposed(),
            mixing,
        }
    }

    /// How many events are transformed together. They are few, to stay in cache, unless the filters overflow it anyway.
    fn events_per_group(&self) -> usize {
        let rows: usize = if self.layout.len() > CACHE_FLOATS { 96 } else { 24 };
        rows.div_ceil(self.input.tiles[0] * self.input.tiles[1])
    }

    fn to_tiles(&self, transform: &Transform, maps: &[f32]) -> Scratch {
        let mut tiles = Scratch::new(maps.len() / transform.map_len() * transform.tiles_len());
        let events = tiles.par_chunks_mut(transform.tiles_len()).zip(maps.par_chunks(transform.map_len()));
        events.for_each(|(tiles, map)| transform.to_tiles(self.isa, map, tiles));
        tiles
    }

    fn convolve(&self, pass: WinogradPass, source: &[f32], target: &mut [f32]) {
        let WinogradPass { from, stencil, layout, filters, to, bias_and_relu } = pass;
        let isa = self.isa;
        let groups = target
            .par_chunks_mut(self.events_per_group() * to.map_len())
            .zip(source.par_chunks(self.events_per_group() * from.map_len()));
        groups.for_each(|(target, source)| {
            let mut products = Scratch::new(target.len() / to.map_len() * to.tiles_len());
            let source = &self.to_tiles(from, source);
            StencilProduct { isa, stencil, layout, source, bias_and_relu: BiasAndRelu::default() }
                .run(filters, &mut products);
            let events = target.par_chunks_mut(to.map_len()).zip(products.par_chunks(to.tiles_len()));
            events.for_each(|(map, tiles)| to.to_map(isa, tiles, bias_and_relu, map));
        });
    }
}

/// What differs between the forward pass and the input's gradient.
#[derive(Clone, Copy)]
struct WinogradPass<'a> {
    from: &'a Transform,
    stencil: &'a Stencil,
    layout: FilterLayout,
    filters: &'a [f32],
    to: &'a Transform,
    bias_and_relu: BiasAndRelu<'a>,
}

impl ConvAlgorithm for Winograd {
    fn derive(&self, weights: &[f32], filters: &mut AlignedBuffer) -> bool {
        filters.resize(self.layout.len());
        self.mixing.apply(self.isa, self.layout.input_channels, weights, filters);
        true
    }

    fn forward(&self, filters: &[f32], input: &[f32], bias_and_relu: BiasAndRelu, output: &mut [f32]) {
        let from = &self.input;
        let to = &self.output;
        self.convolve(
            WinogradPass { from, stencil: &self.forward, layout: self.layout, filters, to, bias_and_relu },
            input,
            output,
        );
    }

    fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        let layout = self.layout.transposed();
        let mut transposed = Scratch::new(layout.len());
        transposed.par_chunks_mut(layout.block_len()).enumerate().for_each(|(block, transposed)| {
            self.layout.transpose(self.isa, self.forward.used_filters(), filters, block, transposed);
        });
        let from = &self.output;
        let to = &self.input;
        let bias_and_relu = BiasAndRelu::default();
        let pass = WinogradPass { from, stencil: &self.backward, layout, filters: &transposed, to, bias_and_relu };
        self.convolve(pass, output_gradient, input_gradient);
    }

    fn learn(&self, input: &[f32], output_gradient: &[f32], mut update: Update) {
        let Self { isa, layout, .. } = *self;
        let inputs: Vec<_> = input.chunks(self.events_per_group() * self.input.map_len()).collect();
        let gradients: Vec<_> = output_gradient.chunks(self.events_per_group() * self.output.map_len()).collect();
        let max_parts = if layout.len() > CACHE_FLOATS { 2 } else { MAX_PARTS };
        let parts = 1 << (inputs.len() / 4).clamp(2, max_parts).ilog2();
        let sums = sum_of_parts(isa, parts, layout.len(), |part, sums| {
            for group in part_range(inputs.len(), part, parts) {
                let source = self.to_tiles(&self.input, inputs[group]);
                let target = self.to_tiles(&self.output, gradients[group]);
                FilterGradient { isa, stencil: &self.forward, layout, source: &source, target_gradient: &target }
                    .add_all(sums);
            }
        });
        let mut gradient = Scratch::new(update.weights.len());
        self.unmixing.apply(isa, layout.input_channels, &sums, &mut gradient);
        update.apply(isa, &gradient);
    }
}
