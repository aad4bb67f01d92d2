//! Pooling of maps and of points.

use burn::{prelude::*, tensor::module};
use caloscope_nn::{Over, Reduce, Shape, Window};

use crate::forward::{ForwardPass, Rows};

impl<B: Backend> ForwardPass<'_, B> {
    pub fn pool(&self, reduce: Reduce, over: Over, input_shape: Shape, input: Rows<B>) -> Rows<B> {
        if let Over::Window(Window { size, stride, padding }) = over {
            let planes = self.planes(input_shape, input);
            let stride = [stride; 2];
            return Self::rows(match reduce {
                Reduce::Max => module::max_pool2d(planes, size, stride, padding, [1, 1], false),
                Reduce::Mean => module::avg_pool2d(planes, size, stride, padding, false, false),
                Reduce::Sum => {
                    module::avg_pool2d(planes, size, stride, padding, true, false) * (size[0] * size[1]) as f32
                }
            });
        }
        let groups = match over {
            Over::Layers => self.graph.volume()[0],
            Over::Slots(slots) => slots,
            _ => 1,
        };
        let mut members = vec![Vec::new(); self.batch.events() * groups];
        for (event, members) in members.chunks_mut(groups).enumerate() {
            for (rank, row) in
                (input_shape.rows_before(self.batch, event)..input_shape.rows_before(self.batch, event + 1)).enumerate()
            {
                let group = match over {
                    Over::Layers => self.batch.points()[row].place[0] as usize,
                    Over::Slots(_) => rank,
                    _ => 0,
                };
                members.get_mut(group).into_iter().for_each(|members| members.push(row));
            }
        }
        self.pool_groups(reduce, &members, input)
    }

    /// Pools the rows that each group of `members` lists. Groups are padded to one length with a row that changes no
    /// result.
    pub fn pool_groups(&self, reduce: Reduce, members: &[Vec<usize>], input: Rows<B>) -> Rows<B> {
        let channels = input.dims()[1];
        let longest = members.iter().map(Vec::len).max().unwrap_or(0).max(1);
        let padded = members.iter().flat_map(|group| (0..longest).map(|place| group.get(place).copied()));
        let groups = (self.take)(input, &Vec::from_iter(padded), if reduce == Reduce::Max { f32::MIN } else { 0.0 });
        let groups = groups.reshape([members.len(), longest, channels]);
        let pooled = if reduce == Reduce::Max { groups.max_dim(1) } else { groups.sum_dim(1) };
        let factor = |group: &Vec<usize>| match (group.len(), reduce) {
            (0, _) => 0.0,
            (count, Reduce::Mean) => 1.0 / count as f32,
            _ => 1.0,
        };
        pooled.flatten(0, 1) * self.floats(members.iter().map(factor).collect(), 1)
    }
}
