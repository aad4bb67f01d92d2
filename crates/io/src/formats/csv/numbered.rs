//! Runs of numbered columns, such as `cell_0` to `cell_840`, in which a row holds a flat image.

use crate::{Form, Heading};

/// A run has at least this many columns, as a wall of 3 × 3 crystals does.
const MIN_RUN: usize = 9;
/// The columns of a longer run are only listed together.
const MAX_LISTED_RUN: usize = 128;

/// The table's columns, each with the cells of a line that it covers. A run is one array, named as `cell_0..cell_840`.
pub fn columns(names: &[String]) -> Vec<(Heading, Vec<usize>)> {
    let is_same_run = |first: &String, second: &String| {
        numbers(first).next().is_some() && numbers(second).next().is_some() && letters(first).eq(letters(second))
    };
    let mut columns = Vec::new();
    let mut start = 0;
    for run in names.chunk_by(is_same_run) {
        if run.len() >= MIN_RUN {
            let mut cells: Vec<usize> = (start..start + run.len()).collect();
            // Columns that were sorted by name have cell_10 before cell_2. With several numbers, the file's order holds.
            if numbers(&run[0]).count() == 1 {
                cells.sort_by_key(|&cell| numbers(&names[cell]).next());
            }
            let name = format!("{}..{}", names[cells[0]], names[cells[run.len() - 1]]);
            columns.push((Heading { name, form: Form::Array(vec![run.len() as u64]), rows: None }, cells));
        }
        if run.len() <= MAX_LISTED_RUN {
            let single = |name: &String| Heading { name: name.clone(), form: Form::Single, rows: None };
            columns.extend(run.iter().zip(start..).map(|(name, cell)| (single(name), vec![cell])));
        }
        start += run.len();
    }
    columns
}

fn numbers(name: &str) -> impl Iterator<Item = u64> {
    name.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| !letter.is_ascii_digit())
}

/// Whether the numbers among these cells are all those from 0 or 1 up, as the names are that pandas gives to an array.
pub fn are_counting(cells: &[String]) -> bool {
    let mut numbers: Vec<f64> = cells.iter().filter_map(|cell| cell.parse().ok()).collect();
    numbers.sort_by(f64::total_cmp);
    numbers.len() >= MIN_RUN && numbers[0] <= 1.0 && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
}
