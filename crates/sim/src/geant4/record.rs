//! What Geant4 reports of a shot. In a journal it is lists, each after its length.

use std::io::{self, ErrorKind, Read};

use bytemuck::{Pod, Zeroable};
use caloscope_core::Pulse;

use super::Track;

/// Is set in the length of a record's first list if its times and photons follow the other four.
const IS_EXTENDED: u32 = 1 << 31;

/// Which lists are filled depends on the [`DriverTask`](super::DriverTask).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// Sorted by cell.
    pub deposits: Vec<Deposit>,
    /// The particles that were handed over.
    pub soft: Vec<Track>,
    pub spots: Vec<Spot>,
    /// How many of the spots each of the shot's particles made.
    pub spot_counts: Vec<u32>,
    pub times: Times,
    /// The photons that decays sent to the plane of the face.
    pub photons: Vec<Arrival>,
}

/// In ns, for each entry of a record's list of the same name. All are empty where the detector has no timing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times {
    pub deposits: Vec<f32>,
    pub soft: Vec<SoftTime>,
    pub spots: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SoftTime {
    /// When the particle was stopped.
    pub time: f32,
    /// How much of the time window was left then.
    pub left: f32,
}

/// A photon in the plane of the face, within it or not.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Arrival {
    pub position: [f32; 2],
    pub energy: f32,
    pub time: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Deposit {
    pub index: u32,
    /// How many cells beyond this one the energy strayed on its way here, towards -x, +x, -y and +y.
    pub detour: [u8; 4],
    pub energy: f32,
}

/// The energy at one point of a fine lattice, from a particle that started on the axis.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Spot {
    pub x: i16,
    pub y: i16,
    pub layer: i16,
    /// How far the energy strayed beyond both its start and this spot, towards +x, +y, -x and -y.
    pub strays: [u8; 4],
    /// How many layers before this one it has been in, and how many after it.
    pub before: u8,
    pub after: u8,
    pub energy: f32,
}

impl Record {
    pub fn read(reader: &mut impl Read) -> io::Result<Self> {
        let first_length = read_length(reader)?;
        let mut record = Self {
            deposits: read_entries(reader, first_length & !IS_EXTENDED)?,
            soft: read_list(reader)?,
            spots: read_list(reader)?,
            spot_counts: read_list(reader)?,
            ..Self::default()
        };
        if first_length & IS_EXTENDED != 0 {
            record.times = Times { deposits: read_list(reader)?, soft: read_list(reader)?, spots: read_list(reader)? };
            record.photons = read_list(reader)?;
        }
        Ok(record)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let is_extended = self.times != Times::default() || !self.photons.is_empty();
        let first_length = self.deposits.len() as u32 | if is_extended { IS_EXTENDED } else { 0 };
        let mut bytes = [&first_length.to_ne_bytes(), bytemuck::cast_slice(&self.deposits)].concat();
        write_list(&self.soft, &mut bytes);
        write_list(&self.spots, &mut bytes);
        write_list(&self.spot_counts, &mut bytes);
        if is_extended {
            write_list(&self.times.deposits, &mut bytes);
            write_list(&self.times.soft, &mut bytes);
            write_list(&self.times.spots, &mut bytes);
            write_list(&self.photons, &mut bytes);
        }
        bytes
    }

    /// Its deposits, each at its time or else at 0.
    pub fn pulses(&self) -> impl Iterator<Item = Pulse> {
        let times = self.times.deposits.iter().copied().chain(std::iter::repeat(0.0));
        self.deposits.iter().zip(times).map(|(&Deposit { index, energy, .. }, time)| Pulse { index, energy, time })
    }

    /// Times are left out if they are all 0.
    pub fn of_pulses(pulses: &[Pulse]) -> Self {
        let deposits = pulses.iter().map(|&Pulse { index, energy, .. }| Deposit { index, detour: [0; 4], energy });
        let mut record = Self { deposits: deposits.collect(), ..Self::default() };
        if pulses.iter().any(|pulse| pulse.time != 0.0) {
            record.times.deposits = pulses.iter().map(|pulse| pulse.time).collect();
        }
        record
    }
}

pub(super) fn read_list<T: Pod>(reader: &mut impl Read) -> io::Result<Vec<T>> {
    let length = read_length(reader)?;
    read_entries(reader, length)
}

fn read_length(reader: &mut impl Read) -> io::Result<u32> {
    let mut length = [0; 4];
    reader.read_exact(&mut length)?;
    Ok(u32::from_ne_bytes(length))
}

fn read_entries<T: Pod>(reader: &mut impl Read, length: u32) -> io::Result<Vec<T>> {
    let size = u64::from(length) * size_of::<T>() as u64;
    // Grows with what is there, since a damaged length could be any number.
    let mut bytes = Vec::with_capacity(size.min(1 << 16) as usize);
    if reader.take(size).read_to_end(&mut bytes)? as u64 != size {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(bytemuck::pod_collect_to_vec(&bytes))
}

fn write_list<T: Pod>(list: &[T], bytes: &mut Vec<u8>) {
    bytes.extend((list.len() as u32).to_ne_bytes());
    bytes.extend_from_slice(bytemuck::cast_slice(list));
}
