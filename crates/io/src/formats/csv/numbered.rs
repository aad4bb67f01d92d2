//! Runs of numbered columns, such as `cell_0` to `cell_840`, in which a row holds a flat image.

use std::ops::Range;

use crate::{Form, Heading};

/// A run has at least this many columns, as a wall of 3 × 3 crystals does.
const MIN_RUN: usize = 9;
/// The columns of a longer run are only listed together.
const MAX_LISTED_RUN: usize = 128;

/// The table's columns, each with the cells of a line that it covers. A run is one array, named as `cell_0..cell_840`.
pub fn columns(names: &[String]) -> Vec<(Heading, Range<usize>)> {
    let is_numbered = |name: &str| name.contains(|letter: char| letter.is_ascii_digit());
    let is_same_run = |first: &String, second: &String| {
        is_numbered(first) && is_numbered(second) && without_digits(first).eq(without_digits(second))
    };
    let mut columns = Vec::new();
    let mut start = 0;
    for run in names.chunk_by(is_same_run) {
        if run.len() >= MIN_RUN {
            let name = format!("{}..{}", run[0], run[run.len() - 1]);
            let form = Form::Array(vec![run.len() as u64]);
            columns.push((Heading { name, form, rows: None }, start..start + run.len()));
        }
        if run.len() <= MAX_LISTED_RUN {
            let single = |(name, cell): (&String, usize)| {
                (Heading { name: name.clone(), form: Form::Single, rows: None }, cell..cell + 1)
            };
            columns.extend(run.iter().zip(start..).map(single));
        }
        start += run.len();
    }
    columns
}

fn without_digits(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| !letter.is_ascii_digit())
}

/// Whether the numbers among these cells count up from 0 or 1, as the names do that pandas gives to an array's columns.
pub fn are_counting(cells: &[String]) -> bool {
    let numbers: Vec<f64> = cells.iter().filter_map(|cell| cell.parse().ok()).collect();
    numbers.len() >= MIN_RUN && numbers[0] <= 1.0 && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
}
