//! The ways in which files pack their hits, a module each. Each turns its way into a list of hits for every event.

pub mod cell_id;
pub mod cell_order;
pub mod concatenated;
pub mod contributions;
pub mod coordinates;
pub mod edm4hep;
pub mod first_index;
pub mod image_arrays;
pub mod images;
pub mod padding;
pub mod point_cloud;
