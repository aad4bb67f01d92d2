//! Winograd's convolution: m × m outputs of an r × r kernel from (m + r − 1)² products, not m²r².
//!
//! Y = Aᵀ[(G w Gᵀ) ⊙ (Bᵀ X B)]A, as in Lavin and Gray, "Fast algorithms for convolutional neural networks". The
//! matrices come from interpolating polynomials. The backward passes are the same steps, transposed.
//!
//! After upsampling by u, each of the u² phases of the output is a convolution of the small input with a smaller
//! kernel. They share the input's transform.

use rayon::prelude::*;

use super::{
    ConvShape, Finish, Method,
    filters::{Layout, Mixing},
    gradient::Gradient,
    product::Product,
    stencil::{Link, Stencil},
    transform::{MAX_POINTS, Matrix, Transform},
};
use crate::{
    Buffer, Isa, Update,
    buffer::Scratch,
    reduction::{MAX_PARTS, share, sum_of_parts},
    vector::LANES,
};

/// Where the polynomials are evaluated. The last point of each scheme is infinity.
const POINTS: [f64; MAX_POINTS - 1] = [0.0, 1.0, -1.0, 0.5, -2.0, 2.0, -0.5];

/// The floats that stay in a core's cache beside the tiles.
const CACHED: usize = 1 << 18;

pub struct Winograd {
    isa: Isa,
    layout: Layout,
    input: Transform,
    output: Transform,
    forward: Stencil,
    backward: Stencil,
    mixing: Mixing,
    unmixing: Mixing,
}

/// The kernel's side and the padding, as the input sees them before it is upsampled.
fn coarse_kernel(shape: &ConvShape) -> (usize, usize) {
    let padding = shape.padding[0].div_ceil(shape.upsample);
    let last_tap = shape.upsample - 1 + shape.kernel[0] - 1 + padding * shape.upsample - shape.padding[0];
    (last_tap / shape.upsample + 1, padding)
}

fn tiles(shape: &ConvShape, step: usize) -> [usize; 2] {
    shape.output_size().map(|size| size.div_ceil(step * shape.upsample))
}

/// Vector multiplications an event, with the transforms and their traffic counted as more of them.
fn cost(shape: &ConvShape, step: usize, batch: Option<usize>) -> usize {
    let (points, phases) = (step + coarse_kernel(shape).0 - 1, shape.upsample.pow(2));
    let (tiles, blocks) = (tiles(shape, step).iter().product::<usize>(), shape.outputs.div_ceil(LANES) * phases);
    let products = points.pow(2) * shape.inputs * blocks;
    let transforms = points.pow(2) * (2 * points + 8) * (shape.inputs.div_ceil(LANES) + blocks);
    tiles * (products + transforms) + batch.map_or(0, |batch| products * 6 * shape.taps() / batch.max(1))
}

/// Each point's powers below `count`. At infinity only the highest is left.
fn powers(points: usize, count: usize) -> Vec<Vec<f64>> {
    let finite = POINTS[..points - 1].iter().map(|point| (0..count).map(|power| point.powi(power as i32)).collect());
    finite.chain([(0..count).map(|power| f64::from(power + 1 == count)).collect()]).collect()
}

/// Bᵀ: the coefficients of the polynomial that is 1 at each point and 0 at the others.
fn interpolation(points: usize) -> Vec<Vec<f64>> {
    let polynomial = |own: usize| {
        let mut coefficients = vec![0.0; points];
        coefficients[0] = 1.0;
        for (_, root) in POINTS[..points - 1].iter().enumerate().filter(|&(other, _)| other != own) {
            let scale = if own + 1 < points { POINTS[own] - root } else { 1.0 };
            let shifted = |power: usize| power.checked_sub(1).map_or(0.0, |lower| coefficients[lower]);
            coefficients = (0..points).map(|power| (shifted(power) - root * coefficients[power]) / scale).collect();
        }
        coefficients
    };
    (0..points).map(polynomial).collect()
}

fn matrix(rows: &[Vec<f64>]) -> Matrix {
    std::array::from_fn(|i| std::array::from_fn(|j| rows.get(i).and_then(|row| row.get(j)).map_or(0.0, |&x| x as f32)))
}

impl Winograd {
    pub fn cheaper_than(limit: usize, isa: Isa, shape: ConvShape, batch: Option<usize>) -> Option<Self> {
        let square = shape.kernel[0] == shape.kernel[1] && shape.padding[0] == shape.padding[1];
        let side = coarse_kernel(&shape).0;
        if !square || shape.stride > 1 || side < 2 {
            return None;
        }
        let step = (3..=(MAX_POINTS + 1).saturating_sub(side)).min_by_key(|&step| cost(&shape, step, batch))?;
        (cost(&shape, step, batch) < limit).then(|| Self::new(isa, shape, step))
    }

    fn new(isa: Isa, shape: ConvShape, step: usize) -> Self {
        let ((side, padding), phases) = (coarse_kernel(&shape), shape.upsample);
        let (points, tiles) = (step + side - 1, tiles(&shape, step));
        let input = Transform {
            matrix: matrix(&interpolation(points)),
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
            matrix: matrix(&powers(points, step)),
            patch: step,
            padding: [0; 2],
            size: shape.output_size(),
            phases,
            channels: shape.outputs,
            ..input
        };
        // G, with each tap of the fine kernel in the place of the coarse tap that it reads through.
        let g = powers(points, side);
        let weight = |phase: usize, point: usize, tap: usize| {
            g[point][(phase + tap + padding * phases - shape.padding[0]) / phases]
        };
        let (square, filters) = (points * points, (phases * points).pow(2));
        let terms = |filter: usize| {
            let (phase, position, side) = (filter / square, filter % square, shape.kernel[0]);
            let along_rows = |tap: usize| weight(phase / phases, position / points, tap / side);
            let along_columns = |tap: usize| weight(phase % phases, position % points, tap % side);
            (0..shape.taps())
                .map(|tap| (tap, (along_rows(tap) * along_columns(tap)) as f32))
                .filter(|term| term.1 != 0.0)
                .collect()
        };
        let mixing = Mixing { terms: (0..filters).map(terms).collect(), sources: shape.taps() };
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

    /// The events that are transformed together: few, to stay in cache, unless the filters do not fit it anyway.
    fn group(&self) -> usize {
        let rows: usize = if self.layout.len() > CACHED { 96 } else { 24 };
        rows.div_ceil(self.input.tiles[0] * self.input.tiles[1])
    }

    fn cut(&self, transform: &Transform, maps: &[f32]) -> Scratch {
        let mut tiles = Scratch::new(maps.len() / transform.map_len() * transform.tiles_len());
        let events = tiles.par_chunks_mut(transform.tiles_len()).zip(maps.par_chunks(transform.map_len()));
        events.for_each(|(tiles, map)| transform.cut(self.isa, map, tiles));
        tiles
    }

    fn convolve(&self, pass: Pass, source: &[f32], target: &mut [f32]) {
        let (Pass { from, stencil, layout, filters, to, finish }, isa) = (pass, self.isa);
        let groups =
            target.par_chunks_mut(self.group() * to.map_len()).zip(source.par_chunks(self.group() * from.map_len()));
        groups.for_each(|(target, source)| {
            let mut products = Scratch::new(target.len() / to.map_len() * to.tiles_len());
            let source = &self.cut(from, source);
            Product { isa, stencil, layout, source, finish: Finish::default() }.run(filters, &mut products);
            let events = target.par_chunks_mut(to.map_len()).zip(products.par_chunks(to.tiles_len()));
            events.for_each(|(map, tiles)| to.paste(isa, tiles, finish, map));
        });
    }
}

#[derive(Clone, Copy)]
struct Pass<'a> {
    from: &'a Transform,
    stencil: &'a Stencil,
    layout: Layout,
    filters: &'a [f32],
    to: &'a Transform,
    finish: Finish<'a>,
}

impl Method for Winograd {
    fn derive(&self, weights: &[f32], filters: &mut Buffer) -> bool {
        filters.resize(self.layout.len());
        self.mixing.apply(self.isa, self.layout.depth, weights, filters);
        true
    }

    fn forward(&self, filters: &[f32], input: &[f32], finish: Finish, output: &mut [f32]) {
        let (from, to) = (&self.input, &self.output);
        self.convolve(Pass { from, stencil: &self.forward, layout: self.layout, filters, to, finish }, input, output);
    }

    fn input_gradient(&self, filters: &[f32], output_gradient: &[f32], input_gradient: &mut [f32]) {
        let layout = self.layout.transposed();
        let mut transposed = Scratch::new(layout.len());
        transposed.par_chunks_mut(layout.block_len()).enumerate().for_each(|(block, transposed)| {
            self.layout.transpose(self.isa, self.forward.used(), filters, block, transposed);
        });
        let (from, to, finish) = (&self.output, &self.input, Finish::default());
        let pass = Pass { from, stencil: &self.backward, layout, filters: &transposed, to, finish };
        self.convolve(pass, output_gradient, input_gradient);
    }

    fn learn(&self, input: &[f32], output_gradient: &[f32], mut update: Update) {
        let Self { isa, layout, .. } = *self;
        let inputs: Vec<_> = input.chunks(self.group() * self.input.map_len()).collect();
        let gradients: Vec<_> = output_gradient.chunks(self.group() * self.output.map_len()).collect();
        let most = if layout.len() > CACHED { 2 } else { MAX_PARTS };
        let parts = 1 << (inputs.len() / 4).clamp(2, most).ilog2();
        let sums = sum_of_parts(isa, parts, layout.len(), |part, sums| {
            for group in share(inputs.len(), part, parts) {
                let (source, target) = (self.cut(&self.input, inputs[group]), self.cut(&self.output, gradients[group]));
                Gradient { isa, stencil: &self.forward, layout, source: &source, target_gradient: &target }
                    .add_all(sums);
            }
        });
        let mut gradient = Scratch::new(update.weights.len());
        self.unmixing.apply(isa, layout.depth, &sums, &mut gradient);
        update.apply(isa, &gradient);
    }
}
