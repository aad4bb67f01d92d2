//! The assignment problem where each row may take only a few columns.
//!
//! Rows are added one by one, each along the cheapest chain of reassignments, which Dijkstra's search finds (Jonker and
//! Volgenant, Computing 38 (1987) 325). A search ends at the first free column, so it stays in its row's neighbourhood.

use std::{cmp::Reverse, collections::BinaryHeap};

use caloscope_core::Result;

use super::InterruptCheck;

/// What a row without a column costs. It is more than all pairs can cost together, so that the most pairs are made.
pub const UNASSIGNED_COST: f64 = 1e6;

#[derive(Clone)]
struct Column {
    row: Option<usize>,
    /// Costs are reduced by the potentials of their row and column, which keeps them from being negative.
    potential: f64,
    /// In the present search: the cost of the cheapest chain to here, the row before it, and whether that is final.
    chain_cost: f64,
    reached_from: usize,
    is_settled: bool,
}

/// Each row's column: the most pairs, and among those the cheapest. `allowed_columns` adds a row's columns, each with
/// its cost.
pub fn assign(
    [row_count, column_count]: [usize; 2],
    allowed_columns: impl Fn(usize, &mut Vec<(usize, f64)>),
    interrupt: &mut InterruptCheck,
) -> Result<Vec<Option<usize>>> {
    // After the real columns, each row has one of its own, which stands for having none.
    let free = Column { row: None, potential: 0.0, chain_cost: f64::INFINITY, reached_from: 0, is_settled: false };
    let mut columns = vec![free; column_count + row_count];
    let mut column_of_row = vec![None; row_count];
    let mut row_potentials = vec![0.0; row_count];
    let mut queue = BinaryHeap::new();
    let mut reached = Vec::new();
    let mut allowed = Vec::new();

    for new_row in 0..row_count {
        let mut row = new_row;
        let mut cost_so_far = 0.0;
        let free_column = loop {
            interrupt.step()?;
            allowed_columns(row, &mut allowed);
            allowed.push((column_count + row, UNASSIGNED_COST));
            for (number, cost) in allowed.drain(..) {
                let column = &mut columns[number];
                let chain_cost = cost_so_far + (cost - row_potentials[row] - column.potential).max(0.0);
                if !column.is_settled && chain_cost < column.chain_cost {
                    if column.chain_cost.is_infinite() {
                        reached.push(number);
                    }
                    column.chain_cost = chain_cost;
                    column.reached_from = row;
                    // Positive floats sort as their bits do. Of equal costs, a free column ends the search soonest.
                    queue.push(Reverse((chain_cost.to_bits(), column.row.is_some(), number)));
                }
            }
            let cheapest = std::iter::from_fn(|| queue.pop())
                .map(|Reverse((.., number))| number)
                .find(|&number| !columns[number].is_settled)
                .expect("the new row's own column is free, and in the queue");
            columns[cheapest].is_settled = true;
            cost_so_far = columns[cheapest].chain_cost;
            match columns[cheapest].row {
                Some(holder) => row = holder,
                None => break cheapest,
            }
        };

        queue.clear();
        row_potentials[new_row] += cost_so_far;
        for number in reached.drain(..) {
            let column = &mut columns[number];
            if let Some(holder) = column.row.filter(|_| column.is_settled) {
                row_potentials[holder] += cost_so_far - column.chain_cost;
                column.potential -= cost_so_far - column.chain_cost;
            }
            column.chain_cost = f64::INFINITY;
            column.is_settled = false;
        }

        // Back along the chain, each row takes the next column and leaves its old one to the row before.
        let mut vacant = Some(free_column);
        while let Some(number) = vacant {
            let row = columns[number].reached_from;
            columns[number].row = Some(row);
            vacant = column_of_row[row].replace(number);
        }
    }
    Ok(column_of_row.into_iter().map(|column| column.filter(|&column| column < column_count)).collect())
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;

    use super::*;

    #[test]
    fn it_makes_the_pairs_that_a_dense_solver_makes() {
        for case in 0..300 {
            let mut random = Seed::from(1).stream("costs", case);
            let [rows, columns] = [(); 2].map(|()| random.random_range(0..40));
            let allowed_share = random.random_range(0.0..0.3);
            let cost =
                |_| if random.random_bool(allowed_share) { random.random_range(0.0..2.0) } else { UNASSIGNED_COST };
            let costs: Vec<f64> = (0..rows * columns).map(cost).collect();

            let mut expected = vec![None; rows];
            let (dense_rows, dense_columns) = lsap::solve(rows, columns, &costs, false).unwrap();
            for (row, column) in dense_rows.into_iter().zip(dense_columns) {
                expected[row] = (costs[row * columns + column] < UNASSIGNED_COST).then_some(column);
            }
            let allowed_columns = |row: usize, allowed: &mut Vec<_>| {
                let own = costs[row * columns..][..columns].iter().copied().enumerate();
                allowed.extend(own.filter(|&(_, cost)| cost < UNASSIGNED_COST));
            };
            assert_eq!(
                assign([rows, columns], allowed_columns, &mut InterruptCheck::never()).unwrap(),
                expected,
                "case {case}"
            );
        }
    }
}
