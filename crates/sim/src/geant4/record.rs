//! What Geant4 reports of a shot, and the binary record that holds it: a count, and then 12 bytes a deposit.

use std::io::{self, ErrorKind, Read};

use caloscope_core::Cell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deposit {
    pub cell: Cell,
    /// How many cells beyond this one the energy strayed on its way here, towards -x, +x, -y and +y. It is zero
    /// unless the [`Stack`](super::Stack) traces it.
    pub detour: [u8; 4],
}

impl Deposit {
    const BYTES: usize = 12;

    pub fn read_record(reader: &mut impl Read) -> io::Result<Vec<Self>> {
        let mut count = [0; 4];
        reader.read_exact(&mut count)?;
        let size = u64::from(u32::from_le_bytes(count)) * Self::BYTES as u64;
        // Grows with what is there, since a damaged count could be any number.
        let mut bytes = Vec::new();
        if reader.take(size).read_to_end(&mut bytes)? as u64 != size {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let (words, _) = bytes.as_chunks::<4>();
        let deposit = |&[index, detour, energy]: &[[u8; 4]; 3]| Self {
            cell: Cell { index: u32::from_le_bytes(index), energy: f32::from_le_bytes(energy) },
            detour,
        };
        Ok(words.as_chunks().0.iter().map(deposit).collect())
    }

    pub fn record(deposits: &[Self]) -> Vec<u8> {
        let mut record = Vec::with_capacity(4 + deposits.len() * Self::BYTES);
        record.extend((deposits.len() as u32).to_le_bytes());
        for Self { cell, detour } in deposits {
            record.extend([cell.index.to_le_bytes(), *detour, cell.energy.to_le_bytes()].as_flattened());
        }
        record
    }
}
