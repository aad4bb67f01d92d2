//! The order of an image's axes, and when its shape is enough to tell.

use std::{fmt, str::FromStr};

use caloscope_core::{Detector, Error, Grid, Result, invalid, refuse};
use serde::Deserialize;

/// In the order of a cell's place in a [`Grid`].
const NAMES: [&str; 3] = ["layer", "y", "x"];

/// Our own order comes first among those of its length.
const ORDERS: [&[usize]; 8] =
    [&[1, 2], &[2, 1], &[0, 1, 2], &[0, 2, 1], &[2, 1, 0], &[1, 2, 0], &[1, 0, 2], &[2, 0, 1]];

/// The axes of an image array after the event, typed as `x,y,layer` or `y,x`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Axes(&'static [usize]);

impl Axes {
    /// The order that we write.
    pub(crate) fn usual(grid: Grid) -> Self {
        Self(ORDERS[if grid.layers == 1 { 0 } else { 2 }])
    }

    /// The axes of an array of images: those that are `stated`, or else those that its shape leaves.
    pub(crate) fn choose(stated: Option<Self>, shape: &[u64], detector: &Detector) -> Result<Self> {
        let grid = detector.grid();
        let fitting = Self::fitting(shape, grid);
        let listed = || fitting.iter().map(|axes| format!("«axes={axes}»")).collect::<Vec<_>>().join(" or ");
        // No shape tells x from y on a square face. There our own order holds, if the layers are plainly where we put them.
        let is_usual = |first: &Self| {
            !Self::is_flat(shape, grid)
                && first.0.is_sorted()
                && fitting.iter().all(|other| other.0.len() == 2 || other.0[0] == first.0[0])
        };
        match (stated, &fitting[..]) {
            (_, []) => refuse!(
                "an array of shape {} is not images of {}, whose layers, rows and columns are {} × {} × {}. \
                 Give the right «detector»",
                shape_text(shape),
                detector.name(),
                grid.layers,
                grid.rows,
                grid.columns
            ),
            (Some(axes), _) if fitting.contains(&axes) => Ok(axes),
            (Some(axes), _) => refuse!("the axes {axes} do not fit the shape {}. Use {}", shape_text(shape), listed()),
            (None, [only]) => Ok(*only),
            (None, [first, ..]) if is_usual(first) => Ok(*first),
            (None, _) if Self::is_flat(shape, grid) => refuse!(
                "flat images do not tell the order of their cells. Add their axes, the slowest first, as in «axes={}»",
                Self::usual(grid)
            ),
            (None, _) => {
                refuse!("the shape {} does not tell the order of the axes. Add {}", shape_text(shape), listed())
            }
        }
    }

    /// Whether an array has a row for each event, with all cells of this grid in it.
    fn is_flat(shape: &[u64], grid: Grid) -> bool {
        matches!(shape, &[_, cells] if cells == grid.cell_count() as u64) && shape != Self::usual(grid).shape(grid)
    }

    /// The orders in which the array is images of this grid, or one such image. Flat images can be in any.
    pub(crate) fn fitting(shape: &[u64], grid: Grid) -> Vec<Self> {
        if Self::is_flat(shape, grid) {
            return ORDERS.into_iter().map(Self).filter(|axes| axes.0.len() == 3 || grid.layers == 1).collect();
        }
        let rank = shape.len().saturating_sub(1).max(Self::usual(grid).0.len());
        ORDERS.into_iter().map(Self).filter(|axes| axes.0.len() == rank && shape.ends_with(&axes.shape(grid))).collect()
    }

    /// The shape of one image.
    pub(crate) fn shape(self, grid: Grid) -> Vec<u64> {
        self.0.iter().map(|&axis| [grid.layers, grid.rows, grid.columns][axis] as u64).collect()
    }

    /// The cell of each value of an image.
    pub(crate) fn cells(self, grid: Grid) -> Vec<u32> {
        let shape = self.shape(grid);
        let cell = |mut at: usize| {
            let mut place = [0; 3];
            for (&axis, &length) in self.0.iter().zip(&shape).rev() {
                place[axis] = at % length as usize;
                at /= length as usize;
            }
            grid.index(place)
        };
        (0..grid.cell_count()).map(cell).collect()
    }
}

/// As NumPy prints it. A text file does not know its number of rows, which is then given as 0.
pub(crate) fn shape_text(shape: &[u64]) -> String {
    let length =
        |(axis, &length): (usize, &u64)| if axis == 0 && length == 0 { "events".into() } else { length.to_string() };
    format!("({})", shape.iter().enumerate().map(length).collect::<Vec<String>>().join(", "))
}

impl FromStr for Axes {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let typed = text.to_lowercase().replace(' ', "").replace('z', NAMES[0]);
        let typed = typed.strip_prefix("event,").unwrap_or(&typed);
        ORDERS.into_iter().map(Self).find(|axes| axes.to_string() == typed).ok_or_else(|| {
            invalid!("{text:?} is not x, y and perhaps layer, each once and in the array's order, such as x,y,layer")
        })
    }
}

impl TryFrom<String> for Axes {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|&axis| NAMES[axis]).collect::<Vec<_>>().join(","))
    }
}
