//! The order of an image's axes, and when its shape is enough to tell.

use std::{fmt, str::FromStr};

use caloscope_core::{Error, Place, Result, invalid, refuse};
use serde::Deserialize;

/// `[layers, rows, columns]`
pub(crate) type Volume = [usize; 3];

/// In the order of a cell's [`Place`].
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
    pub(crate) fn usual([layers, ..]: Volume) -> Self {
        Self(ORDERS[if layers == 1 { 0 } else { 2 }])
    }

    /// The axes of an array of images: those that are `stated`, or else those that its shape leaves. `None` if none fit.
    pub(crate) fn choose(stated: Option<Self>, shape: &[u64], volume: Volume) -> Result<Option<Self>> {
        let rank = shape.len().saturating_sub(1).max(Self::usual(volume).0.len());
        let fits = |axes: &Self| axes.0.len() == rank && shape.ends_with(&axes.shape(volume));
        let fitting: Vec<Self> = ORDERS.into_iter().map(Self).filter(fits).collect();
        let listed = || fitting.iter().map(|axes| format!("«axes={axes}»")).collect::<Vec<_>>().join(" or ");
        // No shape tells x from y on a square face. There our own order holds, if the layers are plainly where we put them.
        let is_usual = |first: &Self| {
            first.0.is_sorted() && fitting.iter().all(|other| other.0.len() == 2 || other.0[0] == first.0[0])
        };
        match (stated, &fitting[..]) {
            (_, []) => Ok(None),
            (Some(axes), _) if fitting.contains(&axes) => Ok(Some(axes)),
            (Some(axes), _) => refuse!("the axes {axes} do not fit the shape {}. Use {}", shape_text(shape), listed()),
            (None, [only]) => Ok(Some(*only)),
            (None, [first, ..]) if is_usual(first) => Ok(Some(*first)),
            (None, _) => {
                refuse!("the shape {} does not tell the order of the axes. Add {}", shape_text(shape), listed())
            }
        }
    }

    pub(crate) fn has_layers(self) -> bool {
        self.0.len() == 3
    }

    /// The shape of one image.
    pub(crate) fn shape(self, volume: Volume) -> Vec<u64> {
        self.0.iter().map(|&axis| volume[axis] as u64).collect()
    }

    /// The cell of the value that is `at` this place of an image.
    #[inline]
    pub(crate) fn place(self, volume: Volume, at: usize) -> Place {
        // Division is faster in 32 bits, and the limit on the number of cells lets every place fit.
        let mut at = at as u32;
        let mut place = [0; 3];
        for &axis in self.0.iter().rev() {
            place[axis] = (at % volume[axis] as u32) as usize;
            at /= volume[axis] as u32;
        }
        place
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
