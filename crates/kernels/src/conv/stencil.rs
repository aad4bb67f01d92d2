//! Which source pixels feed each target pixel, and through which filter.
//!
//! Target pixels that see the same pattern form a region, and a region over all events is one matrix product. Taps on
//! padding are in no pattern, so they cost nothing; on maps of 3 × 3 or less that is most of them.

use std::{collections::BTreeMap, mem::MaybeUninit, ops::Range};

/// Counts and offsets come in pairs `[source, target]`, with these indices.
pub const SOURCE: usize = 0;
pub const TARGET: usize = 1;

/// One term of a convolution: the target pixel gains the source pixel times the filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub target: usize,
    pub source: usize,
    pub filter: usize,
}

/// Consecutive source pixels that meet consecutive filters, so that their channels are one stretch of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PixelRun {
    /// Counted from the pattern's first source pixel.
    pub source: usize,
    pub filter: usize,
    pub pixels: usize,
}

/// The target pixels that share one pattern of runs.
pub struct Region {
    /// `[source, target]` for each target pixel, where the source is the first pixel of its pattern.
    pub pixels: Vec<[usize; 2]>,
    pub runs: Vec<PixelRun>,
}

/// Every target pixel is in exactly one region, and every link is within bounds. The kernels' safety rests on that.
pub struct Stencil {
    pixels: [usize; 2],
    filters: usize,
    regions: Vec<Region>,
    used_filters: Vec<usize>,
}

impl Stencil {
    /// `pixels` counts the source and the target pixels of an event.
    pub fn new(pixels: [usize; 2], filters: usize, links: &[Link]) -> Self {
        let mut links_by_target = vec![Vec::new(); pixels[TARGET]];
        for link in links {
            assert!(link.source < pixels[SOURCE] && link.filter < filters);
            links_by_target[link.target].push((link.source, link.filter));
        }
        let mut regions = BTreeMap::<Vec<PixelRun>, Vec<[usize; 2]>>::new();
        for (target, mut target_links) in links_by_target.into_iter().enumerate() {
            target_links.sort_unstable();
            let first = target_links.first().map_or(0, |&(source, _)| source);
            let runs = target_links.chunk_by(|&(source, filter), &next| next == (source + 1, filter + 1));
            let runs = runs.map(|run| PixelRun { source: run[0].0 - first, filter: run[0].1, pixels: run.len() });
            regions.entry(runs.collect()).or_default().push([first, target]);
        }
        let mut used_filters: Vec<usize> = links.iter().map(|link| link.filter).collect();
        used_filters.sort_unstable();
        used_filters.dedup();
        Self {
            pixels,
            filters,
            regions: regions.into_iter().map(|(runs, pixels)| Region { pixels, runs }).collect(),
            used_filters,
        }
    }

    /// The stencil of the backward pass, for filters in the order that `FilterLayout::transpose` gives.
    pub fn transposed([sources, targets]: [usize; 2], filters: usize, links: &[Link]) -> Self {
        let flip = |link: &Link| Link { target: link.source, source: link.target, filter: filters - 1 - link.filter };
        Self::new([targets, sources], filters, &links.iter().map(flip).collect::<Vec<_>>())
    }

    pub fn pixels(&self) -> [usize; 2] {
        self.pixels
    }

    pub fn filters(&self) -> usize {
        self.filters
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The filters that some link goes through.
    pub fn used_filters(&self) -> &[usize] {
        &self.used_filters
    }

    pub fn links(&self) -> usize {
        self.regions.iter().map(|region| region.pixels.len() * region.taps()).sum()
    }

    /// Walks these rows of a region, which are counted over all events. `channels` are the source's and the target's.
    #[inline(always)]
    pub fn offsets<'a>(&self, region: &'a Region, rows: Range<usize>, channels: [usize; 2]) -> RowOffsets<'a> {
        let event = rows.start / region.pixels.len();
        let pixel = rows.start % region.pixels.len();
        RowOffsets { pixels: &region.pixels, event_pixels: self.pixels, channels, event, pixel, left: rows.len() }
    }
}

/// Walks a region's rows, and gives each one's offsets `[source, target]` in floats.
pub struct RowOffsets<'a> {
    pixels: &'a [[usize; 2]],
    event_pixels: [usize; 2],
    channels: [usize; 2],
    event: usize,
    pixel: usize,
    left: usize,
}

impl RowOffsets<'_> {
    /// Writes where the next rows' source and target start, for as many as fit and are left, and returns those.
    #[inline(always)]
    pub fn fill<'a>(&mut self, room: &'a mut [MaybeUninit<[usize; 2]>]) -> &'a [[usize; 2]] {
        let count = self.left.min(room.len());
        self.left -= count;
        let start = |event: usize, pixel: [usize; 2]| {
            let side = |side: usize| (event * self.event_pixels[side] + pixel[side]) * self.channels[side];
            [side(SOURCE), side(TARGET)]
        };
        if let [only] = *self.pixels {
            let step = start(1, [0, 0]);
            let mut next = start(self.event, only);
            for offsets in &mut room[..count] {
                offsets.write(next);
                next = [next[SOURCE] + step[SOURCE], next[TARGET] + step[TARGET]];
            }
            self.event += count;
        } else {
            for offsets in &mut room[..count] {
                offsets.write(start(self.event, self.pixels[self.pixel]));
                self.pixel += 1;
                if self.pixel == self.pixels.len() {
                    self.event += 1;
                    self.pixel = 0;
                }
            }
        }
        // SAFETY: either branch has written these.
        unsafe { room[..count].assume_init_ref() }
    }
}

impl Region {
    pub fn taps(&self) -> usize {
        self.runs.iter().map(|run| run.pixels).sum()
    }
}
