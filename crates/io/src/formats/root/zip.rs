//! ROOT's compression: chunks of up to 16 MiB, each after its codec's name and both its sizes.
//!
//! `hep-root` unpacks these too, but more slowly than uproot for zstd and LZMA, and without a bound for LZMA.

use std::io::{self, Read, Write};

use caloscope_core::Result;
use flate2::{Compression, bufread::ZlibDecoder, write::ZlibEncoder};
use liblzma::{bufread::XzDecoder, stream::Stream};
use xxhash_rust::xxh64::xxh64;

use crate::{formats::damaged, limits::MAX_PIECE};

const MAX_CHUNK: usize = 0xff_ffff;
/// ROOT's number for what [`zip`] does: zlib at level 2, which every version reads.
pub const SETTING: i32 = 102;

/// Bytes that are no fewer than `size` are stored as they are.
pub fn unzip(mut packed: &[u8], size: usize) -> Result<Vec<u8>> {
    if let Some(stored) = packed.get(..size) {
        return Ok(stored.to_vec());
    }
    let mut bytes = Vec::new();
    while bytes.len() < size {
        let cut_off = || damaged("compressed bytes end early");
        let (&[first, second, _, ref sizes @ ..], rest) = packed.split_first_chunk::<9>().ok_or_else(cut_off)?;
        let [packed_size, own_size] = [0, 3].map(|at| u32::from_le_bytes([sizes[at], sizes[at + 1], sizes[at + 2], 0]));
        let (chunk, start) = (rest.get(..packed_size as usize).ok_or_else(cut_off)?, bytes.len());
        if own_size == 0 || start + own_size as usize > size {
            return Err(damaged("compressed bytes have the wrong size"));
        }
        bytes.resize(start + own_size as usize, 0);
        unpack([first, second], chunk, &mut bytes[start..]).map_err(damaged)?;
        packed = &rest[chunk.len()..];
    }
    Ok(bytes)
}

fn unpack(codec: [u8; 2], chunk: &[u8], bytes: &mut [u8]) -> io::Result<()> {
    // A stream's checksum is compared when it is asked for more than it has.
    let mut drain =
        |stream: &mut dyn Read| Ok::<_, io::Error>(stream.read_exact(bytes).and(stream.read(&mut [0]))? == 0);
    let fits = match &codec {
        b"ZL" => drain(&mut ZlibDecoder::new(chunk))?,
        b"XZ" => drain(&mut XzDecoder::new_stream(chunk, Stream::new_stream_decoder(MAX_PIECE, 0)?))?,
        b"ZS" => zstd::bulk::decompress_to_buffer(chunk, bytes)? == bytes.len(),
        b"L4" => match chunk.split_first_chunk() {
            Some((&checksum, block)) if u64::from_be_bytes(checksum) == xxh64(block, 0) => {
                lz4_flex::decompress_into(block, bytes).map_err(io::Error::other)? == bytes.len()
            }
            _ => false,
        },
        _ => return Err(io::Error::other("its codec is none of zlib, LZMA, LZ4 and zstd")),
    };
    if fits { Ok(()) } else { Err(io::Error::other("compressed bytes have the wrong size or checksum")) }
}

/// The bytes as they are, unless compression makes them fewer.
pub fn zip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut packed = Vec::new();
    // Half the limit leaves room for a chunk that grows.
    for chunk in bytes.chunks(MAX_CHUNK / 2) {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
        encoder.write_all(chunk)?;
        let stream = encoder.finish()?;
        packed.extend(b"ZL\x08");
        packed.extend([stream.len(), chunk.len()].iter().flat_map(|size| size.to_le_bytes().into_iter().take(3)));
        packed.extend(stream);
    }
    Ok(if packed.len() < bytes.len() { packed } else { bytes.to_vec() })
}
