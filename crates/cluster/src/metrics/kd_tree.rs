//! Finds the photons or clusters near a place without looking at all the others.

use super::matching::EnergyPoint;

/// A k-d tree in one array: the middle of a slice splits the rest, along x and y in turn.
pub struct KdTree {
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    position: [f64; 2],
    number: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Neighbour {
    /// In mm.
    pub distance: f64,
    /// As it was given to [`KdTree::new`].
    pub number: usize,
}

impl KdTree {
    /// Takes each point with the number by which the caller knows it.
    pub fn new<'a>(points: impl Iterator<Item = (usize, &'a EnergyPoint)>) -> Self {
        let mut nodes: Vec<Node> =
            points.map(|(number, point)| Node { position: [point.x, point.y], number }).collect();
        split(&mut nodes, 0);
        Self { nodes }
    }

    /// Visits every point up to `reach` mm from `centre`.
    pub fn within(&self, centre: &EnergyPoint, mut reach: f64, mut visit: impl FnMut(Neighbour)) {
        search(&self.nodes, 0, [centre.x, centre.y], &mut reach, &mut |neighbour, _| visit(neighbour));
    }

    /// The nearest point up to `reach` mm away whose number is accepted. Of equally near ones, the lowest number wins.
    pub fn nearest(&self, centre: &EnergyPoint, mut reach: f64, accept: impl Fn(usize) -> bool) -> Option<Neighbour> {
        let mut nearest = None;
        search(&self.nodes, 0, [centre.x, centre.y], &mut reach, &mut |neighbour, reach| {
            if accept(neighbour.number) && nearest.is_none_or(|nearest| neighbour < nearest) {
                nearest = Some(neighbour);
                *reach = neighbour.distance;
            }
        });
        nearest
    }
}

fn split(nodes: &mut [Node], axis: usize) {
    if nodes.len() > 1 {
        let (below, _, above) =
            nodes.select_nth_unstable_by(nodes.len() / 2, |a, b| a.position[axis].total_cmp(&b.position[axis]));
        split(below, 1 - axis);
        split(above, 1 - axis);
    }
}

/// `visit` may shorten the reach, and so cut the rest of the search short.
fn search(nodes: &[Node], axis: usize, centre: [f64; 2], reach: &mut f64, visit: &mut impl FnMut(Neighbour, &mut f64)) {
    let middle = nodes.len() / 2;
    let Some(&Node { position, number }) = nodes.get(middle) else { return };
    let offset = [centre[0] - position[0], centre[1] - position[1]];
    let mut sides = [&nodes[..middle], &nodes[middle + 1..]];
    if offset[axis] > 0.0 {
        sides.reverse();
    }
    let [own_side, far_side] = sides;
    search(own_side, 1 - axis, centre, reach, visit);
    if offset[axis].abs() <= *reach {
        let distance = offset[0].hypot(offset[1]);
        if distance <= *reach {
            visit(Neighbour { distance, number }, reach);
        }
        search(far_side, 1 - axis, centre, reach, visit);
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;

    use super::*;

    #[test]
    fn it_finds_what_a_look_at_every_spot_finds() {
        let mut random = Seed::from(1).stream("spots", 0);
        // Whole numbers give many equal distances, and spots that coincide.
        let mut coordinate = || f64::from(random.random_range(0..25));
        let points: Vec<EnergyPoint> =
            (0..300).map(|_| EnergyPoint { x: coordinate(), y: coordinate(), energy: 1.0 }).collect();
        let tree = KdTree::new(points.iter().enumerate());
        for (own, centre) in points.iter().enumerate() {
            let all =
                points.iter().enumerate().map(|(number, point)| Neighbour { distance: centre.distance(point), number });
            let others = all.clone().filter(|neighbour| neighbour.number != own);
            let nearest = others.min_by(|a, b| a.distance.total_cmp(&b.distance));
            assert_eq!(tree.nearest(centre, f64::INFINITY, |number| number != own), nearest);

            let mut near = Vec::new();
            tree.within(centre, 5.0, |neighbour| near.push(neighbour));
            near.sort_by_key(|neighbour| neighbour.number);
            assert_eq!(near, all.filter(|neighbour| neighbour.distance <= 5.0).collect::<Vec<_>>());
        }
    }
}
