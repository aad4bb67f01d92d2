//! Files that are damaged, unfinished or too large never give a short result, a panic or a long wait.

use std::{env, fs, ops::Range, path::Path};

use caloscope_core::{Detector, Result, Seed};
use caloscope_io::{EventReader, Layout};
use rand::Rng;
use xxhash_rust::xxh3::xxh3_64;

use crate::files::sandbox;

/// Compression would shield a parser from most changes, so the `plain` files have none.
const FUZZED: [(&str, Option<&str>); 16] = [
    ("plain_geant4.root", Some("nt/Vectors")),
    ("plain_geant4.root", Some("nt/Rows")),
    ("plain_rntuple.root", None),
    ("plain_trees.root", Some("run7/cells")),
    ("plain_trees.root", Some("run7/leaves")),
    ("geant4_row_wise.root", Some("nt/Vectors")),
    ("cepc_rntuple.root", None),
    ("cepc_lz4.root", None),
    ("cepc_lzma.root", None),
    ("cepc_zstd.root", None),
    ("no_offsets.root", Some("kept")),
    ("hits.h5", None),
    ("latest_gzip.h5", None),
    ("links.h5", Some("virtual")),
    ("layouts.h5", Some("records/hits")),
    ("records.npy", None),
];

fn count_hits(path: &Path, layout: &Layout) -> Result<usize> {
    EventReader::open(path, layout)?.map(|batch| Ok(batch?.iter().map(|event| event.hits.len()).sum::<usize>())).sum()
}

/// What the checksum of each of an RNTuple's uncompressed envelopes covers. Such a one begins with its type and size.
fn envelopes(bytes: &[u8]) -> Vec<Range<usize>> {
    let envelope = |(start, head): (usize, &[u8])| {
        let &[1..=3, 0, low, high, 0, 0, 0, 0] = head else { return None };
        let end = (start + usize::from(u16::from_le_bytes([low, high]))).checked_sub(8)?;
        (xxh3_64(bytes.get(start..end)?).to_le_bytes() == bytes.get(end..end + 8)?).then_some(start..end)
    };
    bytes.windows(8).enumerate().filter_map(envelope).collect()
}

#[test]
fn changed_files_give_all_their_hits_or_an_error() {
    let sandbox = sandbox();
    let rounds = env::var("CALOSCOPE_FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    for (name, tree) in FUZZED {
        let detector = Detector::open("ahcal").ok();
        let layout = Layout { detector, tree: tree.map(str::to_owned), ..Layout::default() };
        let (whole, path) = (fs::read(sandbox.path(name)).unwrap(), sandbox.path(&format!("changed_{name}")));
        let (due, envelopes) = (count_hits(&sandbox.path(name), &layout).unwrap(), envelopes(&whole));
        assert!(name != "plain_rntuple.root" || envelopes.len() > 2);
        for round in 0..rounds {
            let (mut random, mut bytes) = (Seed::from(1).stream(name, round), whole.clone());
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..whole.len());
                let values =
                    [0, 0x7f, 0x80, 0xff, bytes[at].wrapping_add(1), bytes[at].wrapping_sub(1), random.random()];
                let end = whole.len().min(at + [1, 1, 4, 8][random.random_range(0..4)]);
                bytes[at..end].fill(values[random.random_range(0..values.len())]);
            }
            for envelope in &envelopes {
                let checksum = xxh3_64(&bytes[envelope.clone()]).to_le_bytes();
                bytes[envelope.end..][..8].copy_from_slice(&checksum);
            }
            fs::write(&path, &bytes).unwrap();
            match count_hits(&path, &layout) {
                Ok(hits) => assert_eq!(hits, due, "{name}, round {round}"),
                // That is what a panic becomes.
                Err(error) => assert!(!error.to_string().contains("contradict"), "{name}, round {round}"),
            }
            if round % 10 == 0 {
                fs::write(&path, &whole[..random.random_range(0..whole.len())]).unwrap();
                assert!(count_hits(&path, &layout).is_err(), "{name}, cut in round {round}");
            }
        }
    }
}

#[test]
fn an_older_cycle_never_passes_for_the_newest() {
    let sandbox = sandbox();
    let mut bytes = fs::read(sandbox.path("cepc_zlib.root")).unwrap();
    // The last key of cycle 2 is the directory's. Its cycle comes before two places of four bytes, and its class.
    let is_newest = |key: &[u8]| key.starts_with(&[0, 2]) && key.ends_with(b"\x05TTree");
    let cycle = bytes.windows(16).rposition(is_newest).unwrap();
    bytes[cycle + 1] = 0;
    sandbox.write("changed.root", bytes);
    sandbox.refuses("convert changed.root -o out.csv", &["not what its directory says"]);
}

#[test]
fn a_file_that_was_never_closed_is_refused() {
    let sandbox = sandbox();
    for name in ["never_closed.root", "never_closed.h5"] {
        sandbox.refuses(&format!("convert {name} -o out.csv"), &[name, "never closed"]);
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let sandbox = sandbox();
    sandbox.write("too_large.csv", format!("event,x,y,z,energy\n{}", "0,0,0,0,1\n".repeat(1_000_001)));
    sandbox.write("endless.csv", format!("event,x,y,z,energy\n0,\"{}", "0,0,0,0,1\n".repeat(200_000)));
    for (input, cause) in [
        ("too_large.root --tree tree", "more than 1000000 hits"),
        ("too_large.root --tree rntuple", "more than 1000000 hits"),
        ("too_large.parquet", "more than 1000000 hits"),
        ("too_large.csv", "more than 1000000 hits"),
        ("too_large.h5 --tree chunk", "the limit is 256 MiB"),
        ("too_large.h5 --tree unwritten", "never written"),
        ("endless.csv", "a line is longer"),
    ] {
        sandbox.refuses(&format!("convert {input} --detector ahcal -o out.parquet"), &[cause]);
    }
}
