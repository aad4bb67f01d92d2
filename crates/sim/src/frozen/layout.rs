//! The stack that stored showers develop in, and how its layers and lengths relate to the detector's.
//!
//! It has the detector's sections in their order, but reaches further than the detector can: to all sides, before the first
//! section and behind the last. So a shower can be moved anywhere within its section, and cut off at the detector's ends.
//! Only the borders between sections do not move with it. A particle is therefore stored in its own layer, and replaces
//! those of layers near that.

use caloscope_core::{Detector, Result, Section, refuse};

use crate::geant4::{DriverTask, SectionStack, Stack};

/// The steps of the lattice in a cell's side. Fewer would blur how a track's energy is shared between cells.
const LATTICE: f64 = 16.0;
/// So few are taken where 16 bits would not reach across the detector otherwise.
const COARSEST_LATTICE: f64 = 8.0;
/// How far energy strayed is stored in units of the detector's width over this.
const STRAY_STEPS: f64 = 64.0;

pub struct Layout {
    pub sections: Vec<SectionLayout>,
    /// How many layers the stack has before the detector's first.
    pub layers_before: i32,
    /// The unit of a spot's strays, in mm.
    pub stray_unit: f32,
}

/// Lengths are in mm, and z is the driver's.
#[derive(Clone, Copy)]
pub struct SectionLayout {
    /// The detector's numbers of its first and last layer.
    pub first: i32,
    pub last: i32,
    /// The z of its first layer's front, in the detector and in the stack of the library.
    pub front: f32,
    pub stored_front: f32,
    pub spacing: f32,
    /// How far through its layer the middle of the sensitive slab is, from 0 to 1.
    pub sensitive_depth: f32,
    /// The unit of a spot's position.
    pub lattice: f32,
}

impl Layout {
    /// With the library's stack, which is made from the detector's own.
    pub fn new<'a>(own: &Stack<'a>) -> Result<(Self, Stack<'a>)> {
        let detector = own.detector;
        check_suits(detector)?;
        let reach = own.sections.iter().map(diagonal).fold(0.0, f64::max);
        let widths = own.sections.iter().map(|section| 2.0 * section.half_size(0).into_iter().fold(f64::MAX, f64::min));
        let narrowest = widths.clone().fold(f64::MAX, f64::min);
        let stray_unit = (narrowest / STRAY_STEPS).max(widths.fold(0.0, f64::max) / f64::from(u8::MAX)) as f32;

        let mut wide = own.clone();
        wide.sections.iter_mut().for_each(|section| section.widened = Some([reach; 2]));
        let layers_before = wide.sections[0].layers - 1;
        wide.sections[0].layers += layers_before;
        // In a single section all particles are stored in the first layer, so none needs more room behind it.
        if let [_, .., last] = &mut wide.sections[..] {
            last.layers = 2 * last.layers - 1;
        }
        let mut wide = wide.lined_up();

        let layout = |(own, wide): (&SectionStack, &SectionStack)| {
            let section = own.section;
            Ok(SectionLayout {
                first: section.first_layer as i32,
                last: section.layers().end as i32 - 1,
                front: own.front as f32,
                stored_front: wide.front as f32,
                spacing: section.depths.spacing as f32,
                sensitive_depth: (section.sensitive_depth() / section.depths.spacing) as f32,
                lattice: lattice(detector, section, reach)? as f32,
            })
        };
        let sections = own.sections.iter().zip(&wide.sections).map(layout).collect::<Result<Vec<_>>>()?;
        wide.task =
            DriverTask::Spots { lattices: sections.iter().map(|section| section.lattice).collect(), stray_unit };
        Ok((Self { sections, layers_before: layers_before as i32, stray_unit }, wide))
    }

    /// The number of the section that has this layer, or is nearest to it.
    #[inline]
    pub fn section_of(&self, layer: i32) -> usize {
        self.sections[1..].partition_point(|section| section.first <= layer)
    }

    pub fn last_layer(&self) -> i32 {
        self.sections[self.sections.len() - 1].last
    }
}

impl SectionLayout {
    /// The z in the detector of the point so far through a layer, from 0 to 1.
    pub fn z(&self, layer: i32, depth: f32) -> f32 {
        self.front + ((layer - self.first) as f32 + depth) * self.spacing
    }
}

fn check_suits(detector: &Detector) -> Result<()> {
    let name = detector.name();
    if detector.layers() == 1 || detector.sections().iter().all(|section| section.layer.len() == 1) {
        refuse!("«fast» needs layers with absorbers, or a [pileup], and {name} has neither. Leave it out");
    }
    if detector.layers() > u8::MAX.into() {
        refuse!("«fast» takes at most 255 layers, and {name} has {}. Leave it out", detector.layers());
    }
    Ok(())
}

/// From corner to corner, in mm and rounded up to whole cells.
fn diagonal(own: &SectionStack) -> f64 {
    // Rounded, so that the sides of a grid of squares are whole numbers.
    let [x, y] = own.half_size(0).map(|half| (2e6 * half / own.pitch()).round() / 1e6);
    x.hypot(y).ceil() * own.pitch()
}

/// As fine as it should be, or else as fine as lets 16 bits reach so far.
fn lattice(detector: &Detector, section: &Section, reach: f64) -> Result<f64> {
    let pitch = section.segmentation.pitch();
    let lattice = (pitch / LATTICE).max(reach / f64::from(i16::MAX));
    if lattice > pitch / COARSEST_LATTICE {
        let most = (f64::from(i16::MAX) / COARSEST_LATTICE).floor();
        refuse!(
            "«fast» takes at most {most} of its smallest cells from corner to corner. Leave it out for {}",
            detector.name()
        );
    }
    Ok(lattice)
}
