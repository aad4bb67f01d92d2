//! Plots, tables, event displays and the report that holds them. It never knows how a figure was obtained.
//!
//! - An [`Estimate`] is a number with its interval, or a lower limit. Tables and plots are made of them.
//! - A [`Table`] prints as text, HTML and CSV, or is drawn as a shaded matrix.
//! - A [`Plot`] draws [`Series`] in a frame, as SVG, and lists them as CSV.
//! - A [`Report`] gathers those in one page, and writes its folder.
//! - An [`EventDisplay`] draws one event, and a [`ChannelMap`] a number for each channel.
//! - A [`ImageFormat`] makes PNG or PDF of any of those.
//!
//! ```
//! use caloscope_report::{Axis, Estimate, Plot, Point, Series, Shape};
//!
//! let points = vec![
//!     Point { x: 97.0, y: Estimate::at_least(2700.0) },
//!     Point { x: 99.0, y: Estimate::between(560.0, 420.0, 760.0) },
//! ];
//! let plot = Plot {
//!     title: "Pions against electrons".into(),
//!     x: Axis::linear("Efficiency [%]").between(95.0, 100.0),
//!     y: Axis::log("Rejection"),
//!     series: vec![Series { name: "compact".into(), style: 0, shape: Shape::Markers, points }],
//! };
//! assert!(plot.svg().finish(Some("CALICE Preliminary")).starts_with("<svg"));
//! ```

mod axis;
mod channel_map;
mod colour_scale;
mod correlations;
mod display;
mod estimate;
mod frame;
mod image_format;
mod matrix;
mod page;
mod plot;
mod svg;
mod table;
mod text;

pub use axis::Axis;
pub use channel_map::{ChannelMap, MappedChannel};
pub use display::{CellPart, EventDisplay, Heading, OutputMap, Reconstruction};
pub use estimate::Estimate;
pub use image_format::ImageFormat;
pub use page::Report;
pub use plot::{Plot, Point, Series, Shape};
pub use svg::Svg;
pub use table::Table;
