//! What Geant4 reports of a shot. As bytes it is four lists, each after its length, as `driver/record.hh` writes them.

use std::io::{self, ErrorKind, Read};

use bytemuck::{Pod, Zeroable};
use caloscope_core::Cell;

use super::Track;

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
        Ok(Self {
            deposits: read_list(reader)?,
            soft: read_list(reader)?,
            spots: read_list(reader)?,
            spot_counts: read_list(reader)?,
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_list(&self.deposits, &mut bytes);
        write_list(&self.soft, &mut bytes);
        write_list(&self.spots, &mut bytes);
        write_list(&self.spot_counts, &mut bytes);
        bytes
    }

    pub fn cells(&self) -> Vec<Cell> {
        self.deposits.iter().map(|&Deposit { index, energy, .. }| Cell { index, energy }).collect()
    }

    pub fn of_cells(cells: &[Cell]) -> Self {
        let deposits = cells.iter().map(|&Cell { index, energy }| Deposit { index, detour: [0; 4], energy });
        Self { deposits: deposits.collect(), ..Self::default() }
    }
}

fn read_list<T: Pod>(reader: &mut impl Read) -> io::Result<Vec<T>> {
    let mut length = [0; 4];
    reader.read_exact(&mut length)?;
    let size = u64::from(u32::from_ne_bytes(length)) * size_of::<T>() as u64;
    // Grows with what is there, since a damaged length could be any number.
    let mut bytes = Vec::new();
    if reader.take(size).read_to_end(&mut bytes)? as u64 != size {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(bytemuck::pod_collect_to_vec(&bytes))
}

fn write_list<T: Pod>(list: &[T], bytes: &mut Vec<u8>) {
    bytes.extend((list.len() as u32).to_ne_bytes());
    bytes.extend_from_slice(bytemuck::cast_slice(list));
}
