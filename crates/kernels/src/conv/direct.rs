//! Convolution as it is defined, less the taps on padding. Taps that read copies of one upsampled pixel are summed
//! into one filter, so the upsampled map is never made.

use rayon::prelude::*;

use super::{
    ConvShape, Finish, Method,
    filters::{Layout, Mixing, PANEL},
    gradient::Gradient,
    product::Product,
    stencil::{Link, Stencil},
};
use crate::{
    Buffer, Isa, Update,
    buffer::Scratch,
    reduction::{share, sum_of_parts},
    vector::LANES,
};

const SLAB_ROWS: usize = 384;
const SLAB_PARTS: usize = 4;

pub struct Direct {
    isa: Isa,
    layout: Layout,
    forward: Stencil,
    backward: Stencil,
    /// From taps to filters and back, where they differ.
    mixing: Option<[Mixing; 2]>,
}

impl Direct {
    pub fn new(isa: Isa, shape: ConvShape) -> Self {
        let upsampled = shape.upsample > 1;
        let mut filters: Vec<Vec<usize>> = (0..if upsampled { 0 } else { shape.taps() }).map(|tap| vec![tap]).collect();
        let mut links = Vec::new();
        for target in 0..shape.pixels()[1] {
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
        let mixing = Mixing { terms, sources: shape.taps() };
        Self {
            isa,
            layout: shape.layout(filters.len()),
            forward: Stencil::new(shape.pixels(), filters.len(), &links),
            backward: Stencil::transposed(shape.pixels(), filters.len(), &links),
            mixing: upsampled.then(|| [mixing.transposed(), mixing]).map(|[back, forth]| [forth, back]),
        }
    }

    /// The values in a slab of the input and of the output. All panels work on one slab while it is in cache.
    fn slab(&self) -> [usize; 2] {
        let [sources, targets] = self.forward.pixels();
        // A region may be one pixel, so it takes many events to fill its tiles.
        let events = SLAB_ROWS.div_ceil(targets).max(if self.forward.regions().len() > 1 { 64 } else { 1 });
        [events * sources * self.layout.depth, events * targets * self.layout.width]
    }

    /// For so many rows that reading them again for each panel would cost more than several copies of the sums.
    fn learn_by_slabs(&self, source: &[f32], target_gradient: &[f32], mut update: Update) {
        let (isa, layout, [inputs, outputs]) = (self.isa, self.layout, self.slab());
        let slabs: Vec<_> = source.chunks(inputs).zip(target_gradient.chunks(outputs)).collect();
        let sums = sum_of_parts(isa, SLAB_PARTS, layout.len(), |part, sums| {
            for &(source, target_gradient) in &slabs[share(slabs.len(), part, SLAB_PARTS)] {
                Gradient { isa, stencil: &self.forward, layout, source, target_gradient }.add_all(sums);
            }
        });
        update.apply(isa, &sums[..layout.len()]);
    }

    /// Vector multiplications an event.
    pub fn cost(&self) -> usize {
        self.forward.links() * self.layout.depth * self.layout.blocks()
    }
}

impl Method for Direct {
    fn derive(&self, weights: &[f32], filters: &mut Buffer) -> bool {
        let Some([mixing, _]) = &self.mixing else { return false };
        filters.resize(self.layout.len());
        mixing.apply(self.isa, self.layout.depth, weights, filters);
        true
    }

    fn forward(&self, filters: &[f32], source: &[f32], finish: Finish, output: &mut [f32]) {
        let [inputs, outputs] = self.slab();
        output.par_chunks_mut(outputs).zip(source.par_chunks(inputs)).for_each(|(output, source)| {
            Product { isa: self.isa, stencil: &self.forward, layout: self.layout, source, finish }.run(filters, output);
        });
    }

    fn input_gradient(&self, filters: &[f32], source: &[f32], input_gradient: &mut [f32]) {
        let (layout, finish) = (self.layout.transposed(), Finish::default());
        // Larger slabs, since each transposes the filters anew.
        let [inputs, outputs] = self.slab().map(|values| 2 * values);
        input_gradient.par_chunks_mut(inputs).zip(source.par_chunks(outputs)).for_each(|(input_gradient, source)| {
            let product = Product { isa: self.isa, stencil: &self.backward, layout, source, finish };
            product.run_transposed(filters, self.forward.used(), input_gradient);
        });
    }

    fn learn(&self, source: &[f32], target_gradient: &[f32], mut update: Update) {
        let Self { isa, layout, .. } = *self;
        if self.mixing.is_none() && layout.blocks() > PANEL && source.len() >= 2 * SLAB_PARTS * self.slab()[0] {
            return self.learn_by_slabs(source, target_gradient, update);
        }
        let gradient = Gradient { isa, stencil: &self.forward, layout, source, target_gradient };
        let (parts, width) = (gradient.parts(), layout.panel_blocks());
        let block_weights = update.weights.len() / layout.blocks();
        update.chunks(width * block_weights).enumerate().for_each(|(panel, mut update)| {
            let blocks = update.weights.len() / block_weights;
            let len = blocks * layout.block_len();
            let sums = sum_of_parts(isa, parts, len, |part, sums| gradient.add(panel * width, [part, parts], sums));
            if let Some([_, unmixing]) = &self.mixing {
                let mut taps = Scratch::new(update.weights.len());
                unmixing.apply(isa, layout.depth, &sums, &mut taps);
                return update.step(isa, &taps);
            }
            for block in 0..blocks {
                for filter in self.forward.used() {
                    let start = block * layout.block_len() + filter * layout.depth * LANES;
                    let range = start..start + layout.depth * LANES;
                    update.part(range.clone()).step(isa, &sums[range]);
                }
            }
        });
    }
}
