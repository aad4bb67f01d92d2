//! What sets each channel of a section apart, in every event alike: its gain, and whether it works.

use caloscope_core::{Response, Section, Seed, Stream};
use rand::{Rng, seq::IndexedRandom};
use rand_distr::StandardNormal;

/// A section with more cells keeps no list of them.
const MAX_LISTED: usize = 1 << 24;

pub enum Channels {
    Alike,
    /// Each cell's gain, which is zero where it is dead. Exactly the stated share is dead.
    Listed(Vec<f32>),
    /// Each cell's gain and fate follow from its index, whenever it is hit.
    Drawn,
}

impl Channels {
    pub fn of(section: &Section) -> Self {
        let response = &section.response;
        if response.gain_spread.0 == 0.0 && response.dead_fraction.0 == 0.0 {
            return Self::Alike;
        }
        if section.indices.len() > MAX_LISTED {
            return Self::Drawn;
        }
        let first = section.indices.start;
        let stream = |purpose| Seed::from(response.seed).stream(purpose, first.into());
        let existing: Vec<u32> =
            section.indices.clone().filter(|&index| section.has_cell(section.place(index))).collect();
        let mut gains = vec![0.0; section.indices.len()];
        let mut random = stream("gains");
        existing.iter().for_each(|index| gains[(index - first) as usize] = draw_gain(response, &mut random));
        let dead = (response.dead_fraction.0 / 100.0 * existing.len() as f64).round() as usize;
        existing.choose_multiple(&mut stream("dead"), dead).for_each(|index| gains[(index - first) as usize] = 0.0);
        Self::Listed(gains)
    }

    /// It is zero where the cell is dead or left out.
    pub fn gain(&self, section: &Section, index: u32) -> f32 {
        match self {
            Self::Listed(gains) => gains[(index - section.indices.start) as usize],
            _ if section.face.is_some() && !section.has_cell(section.place(index)) => 0.0,
            Self::Alike => 1.0,
            Self::Drawn => {
                let response = &section.response;
                let random = &mut Seed::from(response.seed).stream("channel", index.into());
                if random.random_bool(response.dead_fraction.0 / 100.0) { 0.0 } else { draw_gain(response, random) }
            }
        }
    }
}

fn draw_gain(response: &Response, random: &mut Stream) -> f32 {
    let offset = response.gain_spread.0 / 100.0 * random.sample::<f64, _>(StandardNormal);
    (1.0 + offset).max(0.0) as f32
}
