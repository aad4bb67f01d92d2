//! The k nearest neighbours, for sixteen points at once.

use crate::{
    InstructionSet,
    buffer::Scratch,
    isa::vectorised,
    vector::{LANES, Vector},
};

/// The squared distances between two blocks of sixteen points: `[their point, our point]`.
type DistanceSquare = [[f32; LANES]; LANES];

/// Fills `lists`, which has axes `[point, rank]`, with the indices of each point's nearest points, from itself
/// outwards. `points` has axes `[point, channel]`.
///
/// Of equal distances the lower index comes first. With fewer points than ranks, the rest of each list is zeros.
pub fn find_nearest(isa: InstructionSet, points: &[f32], channels: usize, lists: &mut [f32]) {
    let count = points.len() / channels;
    let Some(k) = lists.len().checked_div(count) else { return };
    let blocks = count.div_ceil(LANES);
    let mut scratch = Scratch::new((blocks * channels + 2 * k + blocks * blocks * LANES) * LANES);
    let (columns, rest) = scratch.as_chunks_mut::<LANES>().0.split_at_mut(blocks * channels);
    let (best, squares) = rest.split_at_mut(2 * k);
    let best = best.as_chunks_mut::<2>().0;
    let squares = squares.as_chunks_mut::<LANES>().0;
    vectorised!(isa, V => {
        V::prefetch_all(points);
        for (block, columns) in points.chunks(LANES * channels).zip(columns.chunks_mut(channels)) {
            to_columns::<V>(block, columns);
        }
        for (ours, lists) in lists.chunks_mut(LANES * k).enumerate() {
            // Distances are symmetric, so those to earlier blocks are already known.
            for theirs in ours..blocks {
                let our_columns = &columns[ours * channels..][..channels];
                let their_columns = &columns[theirs * channels..];
                let square = if V::HAS_MANY_REGISTERS {
                    squared_distances::<V, 16>(our_columns, their_columns)
                } else {
                    squared_distances::<V, 4>(our_columns, their_columns)
                };
                V::transpose(&square, &mut squares[theirs * blocks + ours]);
                squares[ours * blocks + theirs] = square;
            }
            best.fill([[f32::INFINITY; LANES], [0.0; LANES]]);
            for (candidate, distance) in squares[ours * blocks..].as_flattened()[..count].iter().enumerate() {
                insert_sorted(best, V::load(distance), V::splat(candidate as u32 as f32));
            }
            for (lane, list) in lists.chunks_mut(k).enumerate() {
                list.iter_mut().zip(&*best).for_each(|(entry, [_, indices])| *entry = indices[lane]);
            }
        }
    });
}

/// Turns up to sixteen points into a vector for each channel.
#[inline(always)]
fn to_columns<V: Vector>(points: &[f32], columns: &mut [[f32; LANES]]) {
    let channels = columns.len();
    for (chunk, columns) in columns.chunks_mut(LANES).enumerate() {
        let mut rows = [[0.0; LANES]; LANES];
        let mut transposed = [[0.0; LANES]; LANES];
        for (row, point) in rows.iter_mut().zip(points.chunks(channels)) {
            V::read(&point[chunk * LANES..]).store(row);
        }
        V::transpose(&rows, &mut transposed);
        columns.copy_from_slice(&transposed[..columns.len()]);
    }
}

/// Sums squared differences. The faster |a|² − 2a·b + |b|² would let rounding choose between near neighbours.
/// The sums for `AT_ONCE` of their points stay in registers.
#[inline(always)]
fn squared_distances<V: Vector, const AT_ONCE: usize>(
    ours: &[[f32; LANES]],
    theirs: &[[f32; LANES]],
) -> DistanceSquare {
    let mut square = DistanceSquare::default();
    for (part, rows) in square.chunks_mut(AT_ONCE).enumerate() {
        let mut sums = [V::splat(0.0); AT_ONCE];
        for (ours, theirs) in ours.iter().zip(theirs) {
            for (sum, &theirs) in sums.iter_mut().zip(&theirs.as_chunks::<AT_ONCE>().0[part]) {
                let difference = V::load(ours).sub(V::splat(theirs));
                *sum = difference.mul_add(difference, *sum);
            }
        }
        for (row, sum) in rows.iter_mut().zip(sums) {
            sum.store(row);
        }
    }
    square
}

/// One step of an insertion sort in each lane. `best` has axes `[rank, distance or index, lane]`.
#[inline(always)]
fn insert_sorted<V: Vector>(best: &mut [[[f32; LANES]; 2]], distance: V, index: V) {
    let mut place = best.len() - 1;
    let mut here = [V::load(&best[place][0]), V::load(&best[place][1])];
    while distance.any_less(here[0]) {
        let taken = [distance.if_less(here[0], distance, here[0]), distance.if_less(here[0], index, here[1])];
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
            let expected: Vec<f32> = (0..count).flat_map(sorted).map(|index| index as f32).collect();
            for isa in InstructionSet::available() {
                let mut lists = vec![f32::NAN; count * k];
                find_nearest(isa, &points, 3, &mut lists);
                assert_eq!(lists, expected, "{isa}, {count} points");
            }
        }
    }
}
