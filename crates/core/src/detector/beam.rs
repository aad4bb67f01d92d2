//! Where particles meet the front face, from which direction, and how many at once.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AngleRange, Multiplicity};
use crate::{Context, Length, Result, Stream, choices, invalid, refuse};

/// The steepest beam, in degrees.
const MAX_ANGLE: f64 = 60.0;
/// In mm. Beyond it, 32 bits no longer tell where a particle from the target meets the face.
const MAX_TARGET_DISTANCE: f64 = 1e6;
const KEYS: [&str; 9] =
    ["x", "y", "half_width", "sigma", "whole_face", "angle", "azimuth", "target_distance", "multiplicity"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Beam {
    pub x: Length,
    pub y: Length,
    /// Particles are spread evenly over ± this, in x and y.
    pub half_width: Length,
    /// A Gaussian spread on top of that.
    pub sigma: Length,
    /// Spreads them evenly over all cells of the first layer instead, as in any detector with pile-up.
    pub whole_face: bool,
    /// The polar angle from the z axis.
    pub angle: AngleRange,
    /// The direction in which the beam is tilted: 0 is towards +x, and 90° towards +y. See [`Self::azimuths`].
    pub azimuth: Option<AngleRange>,
    /// Particles start at a point on the axis this far before the face, which gives them their direction.
    pub target_distance: Option<Length>,
    /// How many particles an event has. Without it, that is one, or what the detector's pile-up says.
    pub multiplicity: Option<Multiplicity>,
}

impl Beam {
    /// This beam with changes such as `x=200mm,angle=10deg`.
    pub fn with(mut self, changes: &str) -> Result<Self> {
        let mut parts = changes.split(',').peekable();
        while let Some(change) = parts.next() {
            let Some((written_key, value)) = change.split_once('=') else {
                refuse!("{change:?} has no value. Give the beam as in x=200mm,angle=10deg");
            };
            let key = written_key.trim().to_lowercase();
            let mut value = value.to_owned();
            // A list of numbers has commas of its own.
            while let Some(entry) = parts.next_if(|next| key == "multiplicity" && !next.contains('=')) {
                value = format!("{value},{entry}");
            }
            if !KEYS.contains(&key.as_str()) {
                refuse!("the beam has no {written_key:?}. {}", choices(written_key, KEYS));
            }
            self.set(&key, &value).at(written_key)?;
        }
        Ok(self)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        self.whole_face &= !["x", "y", "half_width", "sigma"].contains(&key);
        match key {
            "x" => self.x = value.parse()?,
            "y" => self.y = value.parse()?,
            "half_width" => self.half_width = value.parse()?,
            "sigma" => self.sigma = value.parse()?,
            "whole_face" => {
                let flag = value.trim().to_lowercase().parse();
                self.whole_face = flag.map_err(|_| invalid!("{value:?} is neither true nor false"))?;
            }
            "angle" => self.angle = value.parse()?,
            "azimuth" => self.azimuth = Some(value.parse()?),
            "target_distance" => self.target_distance = Some(value.parse()?),
            _ => self.multiplicity = Some(value.parse()?),
        }
        Ok(())
    }

    /// If the beam does not suit a face of this half size, the key that is at fault and a message about it.
    pub fn fault(&self, half_size: [f64; 2]) -> Option<(&'static str, String)> {
        let [half_x, half_y] = half_size;
        let widths = [("half_width", self.half_width), ("sigma", self.sigma)];
        if let Some((key, width)) = widths.into_iter().find(|(_, width)| width.0 < 0.0) {
            return Some((key, format!("`{key}` is {width}, but must not be negative")));
        }
        if let Some(fault) = self.fault_of_direction() {
            return Some(fault);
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

    fn fault_of_direction(&self) -> Option<(&'static str, String)> {
        if self.angle.low.0.abs().max(self.angle.high.0.abs()) > MAX_ANGLE {
            return Some(("angle", format!("`angle` is {}, and the limit is {MAX_ANGLE} deg", self.angle)));
        }
        let distance = self.target_distance?;
        if self.is_inclined() {
            return Some(("angle", "a target gives each particle its direction, so `angle` must be 0 deg".into()));
        }
        (distance.0 <= 0.0 || distance.0 > MAX_TARGET_DISTANCE).then(|| {
            let limit = Length(MAX_TARGET_DISTANCE);
            ("target_distance", format!("`target_distance` is {distance}, but must be above zero and at most {limit}"))
        })
    }

    pub fn is_inclined(&self) -> bool {
        self.angle != AngleRange::default()
    }

    /// Unless they are given, one angle leans towards +x, and a range of angles leans every way.
    pub fn azimuths(&self) -> AngleRange {
        self.azimuth.unwrap_or(if self.angle.is_fixed() { AngleRange::default() } else { AngleRange::ALL_AROUND })
    }

    /// The unit vector `[x, y, z]` along one of its particles, where there is no target.
    pub fn direction(&self, random: &mut Stream) -> [f64; 3] {
        let (sin_theta, cos_theta) = self.angle.draw(random).sin_cos();
        let (sin_phi, cos_phi) = self.azimuths().draw(random).sin_cos();
        [sin_theta * cos_phi, sin_theta * sin_phi, cos_theta]
    }
}

/// Writes the beam in the form that [`Beam::with`] reads.
impl fmt::Display for Beam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { x, y, half_width, sigma, whole_face, angle, azimuth: _, target_distance, multiplicity } = self;
        if *whole_face {
            f.write_str("whole_face=true")?;
        } else {
            write!(f, "x={x}, y={y}, half_width={half_width}, sigma={sigma}")?;
        }
        match target_distance {
            Some(distance) => write!(f, ", target_distance={distance}")?,
            None => write!(f, ", angle={angle}, azimuth={}", self.azimuths())?,
        }
        multiplicity.map_or(Ok(()), |multiplicity| write!(f, ", multiplicity={multiplicity}"))
    }
}
