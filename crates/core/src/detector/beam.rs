//! Where single particles meet the front face, and from which direction.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Angle, Context, Length, Result, choices, refuse};

/// The steepest beam, in degrees.
const MAX_ANGLE: f64 = 60.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Beam {
    pub x: Length,
    pub y: Length,
    /// Particles are spread evenly over ± this, in x and y.
    pub half_width: Length,
    /// A Gaussian spread on top of that.
    pub sigma: Length,
    /// The polar angle from the z axis.
    pub angle: Angle,
    /// The direction in which the beam is tilted: 0 is towards +x, and 90° towards +y.
    pub azimuth: Angle,
}

impl Beam {
    /// This beam with changes such as `x=200mm,angle=10deg`.
    pub fn with(mut self, changes: &str) -> Result<Self> {
        for change in changes.split(',') {
            let Some((key, value)) = change.split_once('=') else {
                refuse!("{change:?} has no value. Give the beam as in x=200mm,angle=10deg");
            };
            match key.trim().to_lowercase().as_str() {
                "x" => self.x = value.parse().at(key)?,
                "y" => self.y = value.parse().at(key)?,
                "half_width" => self.half_width = value.parse().at(key)?,
                "sigma" => self.sigma = value.parse().at(key)?,
                "angle" => self.angle = value.parse().at(key)?,
                "azimuth" => self.azimuth = value.parse().at(key)?,
                _ => {
                    let known = choices(key, ["x", "y", "half_width", "sigma", "angle", "azimuth"]);
                    refuse!("the beam has no {key:?}. {known}")
                }
            }
        }
        Ok(self)
    }

    /// If the beam does not suit a face of this half size, the key that is at fault and a message about it.
    pub fn fault(&self, half_size: [f64; 2]) -> Option<(&'static str, String)> {
        let [half_x, half_y] = half_size;
        let widths = [("half_width", self.half_width), ("sigma", self.sigma)];
        if let Some((key, width)) = widths.into_iter().find(|(_, width)| width.0 < 0.0) {
            return Some((key, format!("`{key}` is {width}, but must not be negative")));
        }
        if self.angle.0.abs() > MAX_ANGLE {
            return Some(("angle", format!("`angle` is {}, and the limit is {MAX_ANGLE} deg", self.angle)));
        }
        let half_width = self.half_width.0;
        // Each key, how far from the axis it takes the beam, and where the face ends.
        let extents = [
            ("half_width", half_width, half_x.min(half_y)),
            ("sigma", self.sigma.0, half_x.min(half_y)),
            ("x", self.x.0.abs() + half_width, half_x),
            ("y", self.y.0.abs() + half_width, half_y),
        ];
        let (key, reach, edge) = extents.into_iter().find(|(_, reach, edge)| reach > edge)?;
        let message = format!(
            "with this `{key}` the beam reaches {reach:.1} mm from the axis, and the face ends at {edge:.1} mm"
        );
        Some((key, message))
    }

    /// The unit vector `[x, y, z]` along the beam.
    pub fn direction(&self) -> [f64; 3] {
        let (sin_theta, cos_theta) = self.angle.0.to_radians().sin_cos();
        let (sin_phi, cos_phi) = self.azimuth.0.to_radians().sin_cos();
        [sin_theta * cos_phi, sin_theta * sin_phi, cos_theta]
    }
}

/// Writes the beam in the form that [`Beam::with`] reads.
impl fmt::Display for Beam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { x, y, half_width, sigma, angle, azimuth } = self;
        write!(f, "x={x}, y={y}, half_width={half_width}, sigma={sigma}, angle={angle}, azimuth={azimuth}")
    }
}
