//! What a file says about all of its events.

use caloscope_core::{Detector, Origin};

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub detector: Option<Detector>,
    pub origin: Option<Origin>,
}
