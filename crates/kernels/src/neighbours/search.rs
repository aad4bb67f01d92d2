//! The k nearest neighbours, for sixteen points at once. No matrix of distances is kept.

use crate::{
    Isa,
    buffer::Scratch,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// Distances that are summed side by side, to hide the latency of each sum.
const CANDIDATES: usize = 4;

/// For each row of `points`, lists the numbers of its `k` nearest, from itself outwards. Of equal distances the lower
/// number comes first. With fewer than `k` points, the rest of each list is zeros.
pub fn find_nearest(isa: Isa, points: &[f32], channels: usize, lists: &mut [f32]) {
    let count = points.len() / channels;
    let Some(k) = lists.len().checked_div(count) else { return };
    let mut scratch = Scratch::new((channels + 2 * k) * LANES);
    let (queries, best) = scratch.as_chunks_mut::<LANES>().0.split_at_mut(channels);
    let best = best.as_chunks_mut::<2>().0;
    for (block, lists) in points.chunks(LANES * channels).zip(lists.chunks_mut(LANES * k)) {
        for (lane, point) in block.chunks(channels).cycle().take(LANES).enumerate() {
            queries.iter_mut().zip(point).for_each(|(query, &value)| query[lane] = value);
        }
        best.fill([[f32::INFINITY; LANES], [0.0; LANES]]);
        vectorised!(isa, V => {
            for first in (0..count).step_by(CANDIDATES) {
                let rows: [&[f32]; CANDIDATES] = std::array::from_fn(|i| &points[(first + i).min(count - 1) * channels..][..channels]);
                // Differences, since |a|² − 2a·b + |b|² would let rounding choose between near neighbours.
                let mut distances = [V::splat(0.0); CANDIDATES];
                for (channel, query) in queries[..channels].iter().enumerate() {
                    for (distance, row) in distances.iter_mut().zip(rows) {
                        let difference = V::load(query).sub(V::splat(row[channel]));
                        *distance = difference.mul_add(difference, *distance);
                    }
                }
                for (candidate, distance) in (first..count).zip(distances) {
                    insert(best, distance, V::splat(candidate as f32));
                }
            }
        });
        for (lane, list) in lists.chunks_mut(k).enumerate() {
            list.iter_mut().zip(&*best).for_each(|(entry, [_, numbers])| *entry = numbers[lane]);
        }
    }
}

/// One step of an insertion sort in each lane. `best` holds distances and their points' numbers.
#[inline(always)]
fn insert<V: Vector>(best: &mut [[[f32; LANES]; 2]], distance: V, number: V) {
    let mut place = best.len() - 1;
    let mut here = [V::load(&best[place][0]), V::load(&best[place][1])];
    while distance.any_less(here[0]) {
        let taken = [distance.if_less(here[0], distance, here[0]), distance.if_less(here[0], number, here[1])];
        if place == 0 {
            taken[0].store(&mut best[0][0]);
            return taken[1].store(&mut best[0][1]);
        }
        here = [V::load(&best[place - 1][0]), V::load(&best[place - 1][1])];
        distance.if_less(here[0], here[0], taken[0]).store(&mut best[place][0]);
        distance.if_less(here[0], here[1], taken[1]).store(&mut best[place][1]);
        place -= 1;
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn equal_distances_on_a_grid_go_to_the_lower_number() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for (count, k) in [(1, 3), (5, 10), (16, 1), (37, 10), (130, 20)] {
            let points: Vec<f32> = (0..3 * count).map(|_| random.random_range(0..4) as f32).collect();
            let distance = |a: usize, b: usize| {
                (0..3).map(|i| (points[3 * a + i] - points[3 * b + i]).powi(2) as u32).sum::<u32>()
            };
            let sorted = |point| {
                let mut others: Vec<usize> = (0..count).collect();
                others.sort_by_key(|&other| distance(point, other));
                others.resize(k, 0);
                others
            };
            let expected: Vec<f32> = (0..count).flat_map(sorted).map(|number| number as f32).collect();
            for isa in Isa::available() {
                let mut lists = vec![f32::NAN; count * k];
                find_nearest(isa, &points, 3, &mut lists);
                assert_eq!(lists, expected, "{isa}, {count} points");
            }
        }
    }
}
