//! Which source pixels feed each target pixel, and through which filter.
//!
//! Target pixels that see the same pattern form a region, and a region over all events is one matrix product. Taps on
//! padding are in no pattern, so they cost nothing; on maps of 3 × 3 or less that is most of them.

use std::{collections::BTreeMap, ops::Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub target: usize,
    pub source: usize,
    pub filter: usize,
}

/// Consecutive source pixels that meet consecutive filters, so that their channels are one stretch of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    /// From the pattern's first source pixel.
    pub source: usize,
    pub filter: usize,
    pub pixels: usize,
}

pub struct Region {
    /// The first source pixel of the pattern, and the target pixel.
    pub pixels: Vec<[usize; 2]>,
    pub runs: Vec<Run>,
}

/// Every target pixel is in exactly one region, and every link is within bounds. The kernels' safety rests on that.
pub struct Stencil {
    pixels: [usize; 2],
    filters: usize,
    regions: Vec<Region>,
    used: Vec<usize>,
}

impl Stencil {
    /// `pixels` counts the source and the target pixels of an event.
    pub fn new(pixels: [usize; 2], filters: usize, links: &[Link]) -> Self {
        let mut feeds = vec![Vec::new(); pixels[1]];
        for link in links {
            assert!(link.source < pixels[0] && link.filter < filters);
            feeds[link.target].push((link.source, link.filter));
        }
        let mut regions = BTreeMap::<Vec<Run>, Vec<[usize; 2]>>::new();
        for (target, mut feed) in feeds.into_iter().enumerate() {
            feed.sort_unstable();
            let first = feed.first().map_or(0, |&(source, _)| source);
            let runs = feed.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b);
            let runs = runs.map(|run| Run { source: run[0].0 - first, filter: run[0].1, pixels: run.len() });
            regions.entry(runs.collect()).or_default().push([first, target]);
        }
        let mut used: Vec<usize> = links.iter().map(|link| link.filter).collect();
        used.sort_unstable();
        used.dedup();
        Self {
            pixels,
            filters,
            regions: regions.into_iter().map(|(runs, pixels)| Region { pixels, runs }).collect(),
            used,
        }
    }

    /// The stencil of the backward pass, for filters in the order that `Layout::transpose` gives.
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
    pub fn used(&self) -> &[usize] {
        &self.used
    }

    pub fn links(&self) -> usize {
        self.regions.iter().map(|region| region.pixels.len() * region.taps()).sum()
    }

    /// Walks these rows of a region, which are counted over all events. `channels` are the source's and the target's.
    #[inline(always)]
    pub fn offsets<'a>(&self, region: &'a Region, rows: Range<usize>, channels: [usize; 2]) -> Offsets<'a> {
        let (event, pixel) = (rows.start / region.pixels.len(), rows.start % region.pixels.len());
        Offsets { pixels: &region.pixels, event_pixels: self.pixels, channels, event, pixel, left: rows.len() }
    }
}

pub struct Offsets<'a> {
    pixels: &'a [[usize; 2]],
    event_pixels: [usize; 2],
    channels: [usize; 2],
    event: usize,
    pixel: usize,
    left: usize,
}

impl Offsets<'_> {
    pub fn left(&self) -> usize {
        self.left
    }

    /// Where the next row's source and target start. After the last row, that one again.
    #[inline(always)]
    pub fn next_row(&mut self) -> [usize; 2] {
        let start =
            |side: usize| (self.event * self.event_pixels[side] + self.pixels[self.pixel][side]) * self.channels[side];
        let offsets = [start(0), start(1)];
        self.left = self.left.saturating_sub(1);
        if self.left > 0 {
            self.pixel += 1;
            if self.pixel == self.pixels.len() {
                (self.event, self.pixel) = (self.event + 1, 0);
            }
        }
        offsets
    }

    #[inline(always)]
    pub fn take<const ROWS: usize>(&mut self) -> [[usize; 2]; ROWS] {
        let mut offsets = [[0; 2]; ROWS];
        for offset in &mut offsets {
            *offset = self.next_row();
        }
        offsets
    }
}

impl Region {
    pub fn taps(&self) -> usize {
        self.runs.iter().map(|run| run.pixels).sum()
    }
}
