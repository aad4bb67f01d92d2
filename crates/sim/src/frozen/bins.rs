//! Bins in layer, energy, angle and depth that each hold a few stored showers: a k-d tree.
//!
//! The stored particles come from real showers. So bins are narrow where particles are common, and within a bin they
//! are spread as those that they replace: a wide bin blurs a shower, but does not bias it.

use std::{collections::VecDeque, ops::Range};

/// A bin with more is halved.
const MAX_PER_BIN: usize = 16;

pub type Point = [f32; 4];
/// The one axis whose values come in steps.
const LAYER_AXIS: usize = 0;

/// The root comes first. A lookup mostly waits for memory, so the nodes are small and lie together.
pub struct ShowerBins(Vec<Node>);

enum Node {
    Leaf(Range<u32>),
    /// The upper half follows the lower one.
    Split {
        axis: u8,
        edge: f32,
        lower: u32,
    },
}

impl ShowerBins {
    /// Reorders the entries, so that each bin is a range of them. `first` is the place of the first in its list.
    pub fn of<T>(entries: &mut [(Point, T)], first: usize) -> Self {
        let mut nodes = Vec::new();
        let mut waiting = VecDeque::from([(entries, first)]);
        while let Some((entries, first)) = waiting.pop_front() {
            if entries.len() <= MAX_PER_BIN {
                nodes.push(Node::Leaf(first as u32..(first + entries.len()) as u32));
                continue;
            }
            let (axis, middle) = halve(entries);
            let lower = (nodes.len() + 1 + waiting.len()) as u32;
            nodes.push(Node::Split { axis: axis as u8, edge: entries[middle].0[axis], lower });
            let (below, above) = entries.split_at_mut(middle);
            waiting.extend([(below, first), (above, first + middle)]);
        }
        Self(nodes)
    }

    /// Starts the search for a point's bin.
    pub fn search(&self, point: Point) -> BinSearch<'_> {
        BinSearch { nodes: &self.0, point, node: 0 }
    }
}

pub struct BinSearch<'a> {
    nodes: &'a [Node],
    point: Point,
    node: usize,
}

impl BinSearch<'_> {
    /// Goes one level down, or gives the entries of the bin if it is there.
    #[inline]
    fn step(&mut self) -> Option<Range<usize>> {
        match self.nodes[self.node] {
            Node::Leaf(ref entries) => Some(entries.start as usize..entries.end as usize),
            Node::Split { axis, edge, lower } => {
                self.node = lower as usize + usize::from(self.point[usize::from(axis)] >= edge);
                None
            }
        }
    }
}

/// The entries in each search's bin. All go down together, so that the CPU waits for the nodes of several at once.
pub fn finish_searches(mut searches: Vec<Option<BinSearch>>) -> Vec<Option<Range<usize>>> {
    while searches.iter_mut().flatten().map(BinSearch::step).filter(Option::is_none).count() > 0 {}
    searches.into_iter().map(|search| search?.step()).collect()
}

/// Orders the entries into two halves along their widest axis. Gives that axis, and where the upper half starts.
fn halve<T>(entries: &mut [(Point, T)]) -> (usize, usize) {
    let mut low = [f32::MAX; 4];
    let mut high = [f32::MIN; 4];
    for (point, _) in entries.iter() {
        low = [0, 1, 2, 3].map(|axis| low[axis].min(point[axis]));
        high = [0, 1, 2, 3].map(|axis| high[axis].max(point[axis]));
    }
    let widest = |a: &usize, b: &usize| (high[*a] - low[*a]).total_cmp(&(high[*b] - low[*b]));
    let axis = (0..4).max_by(widest).unwrap_or(0);
    let by_axis = |a: &(Point, T), b: &(Point, T)| a.0[axis].total_cmp(&b.0[axis]);
    let middle = entries.len() / 2;
    if axis != LAYER_AXIS {
        entries.select_nth_unstable_by(middle, by_axis);
        return (axis, middle);
    }
    // Many entries share a layer. All must be on the side where that layer's particles look for them.
    entries.sort_by(by_axis);
    let median = entries[middle].0[axis];
    (axis, entries.partition_point(|(point, _)| point[axis] < median || point[axis] == low[axis]))
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;

    use super::*;

    fn around(bins: &ShowerBins, point: Point) -> Range<usize> {
        finish_searches(vec![Some(bins.search(point))]).remove(0).unwrap()
    }

    #[test]
    fn replacing_points_from_their_bins_keeps_their_mean_and_stays_close() {
        let mut random = Seed::from(1).stream("test", 0);
        let mut draw = || [0.0, 10.0 * random.random::<f32>().powi(4), random.random(), random.random()];
        let mut entries: Vec<_> = (0..20_000).map(|_| (draw(), ())).collect();
        let bins = ShowerBins::of(&mut entries, 0);
        assert!((0..entries.len()).all(|place| around(&bins, entries[place].0).contains(&place)));
        let (mut bias, mut distance) = (0.0, 0.0);
        for point in (0..10_000).map(|_| draw()) {
            let bin = &entries[around(&bins, point)];
            let shift = bin.iter().map(|(stored, _)| stored[1] - point[1]).sum::<f32>() / bin.len() as f32;
            (bias, distance) = (bias + shift / 1e4, distance + shift.abs() / 1e4);
        }
        assert!(bias.abs() < 0.003 && distance < 0.08, "{bias} {distance}");
    }

    #[test]
    fn each_entry_is_in_its_own_bin_though_many_share_a_layer() {
        let mut random = Seed::from(1).stream("test", 0);
        let mut draw = || [(6.0 * random.random::<f32>().powi(3)).floor(), random.random(), random.random(), 0.0];
        let mut entries: Vec<_> = (0..2000).map(|_| (draw(), ())).collect();
        let bins = ShowerBins::of(&mut entries, 0);
        assert!((0..entries.len()).all(|place| around(&bins, entries[place].0).contains(&place)));
    }
}
