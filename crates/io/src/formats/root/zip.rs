//! ROOT's compression: chunks of up to 16 MiB, each after its codec's name and both its sizes.
//!
//! `hep-root` unpacks these too, but more slowly than uproot for zstd and LZMA, and without a bound for LZMA.

use std::io::{self, Read, Write};

use caloscope_core::Result;
use flate2::{Compression, bufread::ZlibDecoder, write::ZlibEncoder};
use liblzma::{bufread::XzDecoder, stream::Stream};
use xxhash_rust::xxh64::xxh64;

use crate::{
    limits::MAX_PIECE,
    refusals::{damaged, unsupported},
};

/// A chunk's sizes have three bytes.
const MAX_CHUNK: usize = 0xff_ffff;
/// ROOT's number for what [`zip`] does: zlib at level 2, which every version reads.
pub const COMPRESSION_SETTING: i32 = 102;
/// The fix for a file with a codec or classes that caloscope does not read.
pub const REWRITE: &str = "Write it again with ROOT 6: `hadd -O -f101 new.root FILE`";

/// Unpacks an object of `size` bytes. One that compression did not make smaller is stored as it is.
pub fn unzip(mut packed: &[u8], size: usize) -> Result<Vec<u8>> {
    if let Some(stored) = packed.get(..size) {
        return Ok(stored.to_vec());
    }
    let cut_off = || damaged("compressed bytes end early");
    let three_byte_size = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]) as usize;
    let mut bytes = Vec::new();
    while bytes.len() < size {
        let (header, rest) = packed.split_first_chunk::<9>().ok_or_else(cut_off)?;
        let codec = &header[..2];
        if codec == b"CS" {
            return Err(unsupported("ROOT's oldest compression", REWRITE));
        }
        let (chunk, rest) = rest.split_at_checked(three_byte_size(&header[3..])).ok_or_else(cut_off)?;
        let start = bytes.len();
        let end = start + three_byte_size(&header[6..]);
        if end == start || end > size {
            return Err(damaged("compressed bytes have the wrong size"));
        }
        bytes.resize(end, 0);
        unpack_chunk(codec, chunk, &mut bytes[start..]).map_err(damaged)?;
        packed = rest;
    }
    Ok(bytes)
}

/// Fails unless the chunk fills `bytes` exactly.
fn unpack_chunk(codec: &[u8], chunk: &[u8], bytes: &mut [u8]) -> io::Result<()> {
    let is_intact = match codec {
        b"ZL" => fills_exactly(ZlibDecoder::new(chunk), bytes)?,
        b"XZ" => fills_exactly(XzDecoder::new_stream(chunk, Stream::new_stream_decoder(MAX_PIECE, 0)?), bytes)?,
        b"ZS" => zstd::bulk::decompress_to_buffer(chunk, bytes)? == bytes.len(),
        b"L4" => match chunk.split_first_chunk() {
            Some((&checksum, block)) if u64::from_be_bytes(checksum) == xxh64(block, 0) => {
                lz4_flex::decompress_into(block, bytes).map_err(io::Error::other)? == bytes.len()
            }
            _ => false,
        },
        _ => return Err(io::Error::other("its codec is none of zlib, LZMA, LZ4 and zstd")),
    };
    if is_intact { Ok(()) } else { Err(io::Error::other("compressed bytes have the wrong size or checksum")) }
}

fn fills_exactly(mut stream: impl Read, bytes: &mut [u8]) -> io::Result<bool> {
    stream.read_exact(bytes)?;
    // A stream compares its checksum only when it is asked for more than it has.
    Ok(stream.read(&mut [0])? == 0)
}

/// Gives the bytes as they are, unless compression makes them fewer.
pub fn zip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut packed = Vec::new();
    // Half the limit leaves room for a chunk that grows.
    for chunk in bytes.chunks(MAX_CHUNK / 2) {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
        encoder.write_all(chunk)?;
        let stream = encoder.finish()?;
        packed.extend(b"ZL\x08");
        packed.extend(&stream.len().to_le_bytes()[..3]);
        packed.extend(&chunk.len().to_le_bytes()[..3]);
        packed.extend(stream);
    }
    Ok(if packed.len() < bytes.len() { packed } else { bytes.to_vec() })
}
