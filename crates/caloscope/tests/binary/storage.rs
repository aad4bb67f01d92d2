//! The less usual ways in which ROOT, HDF5 and Parquet store the same columns, and the checksums of what we write.

use std::fs;

use caloscope_core::Event;
use caloscope_io::{Catalogue, EventReader, Layout};
use serde_json::json;

use crate::{
    files::{hits, sandbox},
    sandbox::Sandbox,
};

const MEMBERS: &str = "--columns x=posX,y=posY,z=posZ,energy=edep";
const SPLIT_VECTOR: &str = "--columns x=cells.x,y=cells.y,z=cells.z,energy=cells.energy";
const SPLIT_CLONES: &str = "--columns x=hits.x,y=hits.y,z=hits.z,energy=hits.energy";
const SPLIT_FILES: [&str; 2] = ["split_classes.root", "split_classes_root5.root"];

/// Hits are in thousandths, and a number that is packed into a range may round to the next one.
fn assert_same_hits(sandbox: &Sandbox, input: &str, expected: &[[i64; 5]]) {
    let in_order = |hits: &[[i64; 5]]| {
        let mut hits = hits.to_vec();
        hits.sort_by_key(|&[event, x, y, z, _]| [event, (x + 5) / 10, (y + 5) / 10, (z + 5) / 10]);
        hits.concat()
    };
    let found = in_order(&hits(sandbox, input));
    assert_eq!(found.len(), 5 * expected.len(), "{input}");
    let is_close =
        |(index, (found, expected)): (usize, (&i64, i64))| (found - expected).abs() <= i64::from(index % 5 > 0);
    assert!(found.iter().zip(in_order(expected)).enumerate().all(is_close), "{input}");
}

#[test]
fn every_way_of_storing_gives_the_same_hits() {
    let sandbox = sandbox();
    let expected = hits(&sandbox, "hits.csv");
    for input in [
        "rdataframe_snapshot.root",
        "long_and_double32.root",
        "no_offsets.root --tree tree",
        "no_offsets.root --tree kept",
        "latest_gzip.h5",
        "soft_link.h5",
        "sparse_images.h5 --detector ahcal",
        "links.h5 --tree virtual",
        "links.h5 --tree external",
        "links.h5 --tree latest",
        "no_last_line_break.csv",
    ] {
        assert_same_hits(&sandbox, input, &expected);
    }
    for file in SPLIT_FILES {
        for columns in [MEMBERS, SPLIT_VECTOR, SPLIT_CLONES] {
            assert_same_hits(&sandbox, &format!("{file} {columns}"), &expected);
        }
    }
    let second_half: Vec<_> = expected.into_iter().filter(|hit| hit[0] >= 10_000).collect();
    assert_same_hits(&sandbox, "links.h5 --tree second_half", &second_half);
}

#[test]
fn packed_floats_and_texts_in_classes_read_as_in_root() {
    let sandbox = sandbox();
    for file in SPLIT_FILES {
        // Each was set to 3.14 or -3.14. Eight bits of mantissa make that 3.140625, and twelve 3.1401367.
        for (member, expected) in [("angle", "3.14"), ("half", "3.1401367")] {
            sandbox.run(&format!("convert {file} {MEMBERS},weight={member} --force -o read.csv"));
            assert_eq!(sandbox.rows("read.csv")[0]["weight"], expected, "{file}");
        }
        sandbox.refuses(&format!("convert {file} {MEMBERS},weight=coarse -o out.csv"), &["-3.140625"]);
        let classes =
            |member: &str| sandbox.json(&format!("inspect {file} {MEMBERS},class={member}"))["classes"].take();
        assert_eq!(classes("label"), json!({"even": 10, "odd": 10}));
        assert_eq!(classes("kind"), json!({"early": 5, "late": 15}));
        sandbox.refuses(&format!("inspect {file} {MEMBERS},weight=nested"), &["nested", "neither numbers"]);
    }
}

#[test]
fn fields_that_were_added_late_are_empty_or_zero_before() {
    let found = sandbox().json("inspect late_fields.root");
    assert_eq!([&found["events"], &found["hits"], &found["weight"]], [&json!(25), &json!(1077), &json!(4.0)]);
}

#[test]
fn a_tree_without_entries_has_its_columns() {
    let sandbox = sandbox();
    let catalogue = Catalogue::read(&sandbox.path("no_entries.root"), &Layout::default()).unwrap();
    assert_eq!(catalogue.tables[0].rows(), Some(0));
    assert_eq!(EventReader::open(&sandbox.path("no_entries.root"), &Layout::default()).unwrap().count(), 0);
}

#[test]
fn stale_bytes_after_a_closed_root_file_do_not_matter() {
    let sandbox = sandbox();
    let bytes = fs::read(sandbox.path("uproot_ttree.root")).unwrap();
    // A file that shrinks keeps the end of its older closing records.
    sandbox.write("stale.root", [&bytes, &b"\x21\xff\x03\x9d"[..], &bytes[bytes.len() - 70..]].concat());
    assert!(hits(&sandbox, "stale.root") == hits(&sandbox, "hits.csv"));
}

#[test]
fn our_root_files_have_their_own_uuids() {
    let sandbox = sandbox();
    let uuid = |input: &str| {
        sandbox.run(&format!("convert {input} --force -o out.root"));
        hep_root::file::parse_header(&fs::read(sandbox.path("out.root")).unwrap()).unwrap().uuid
    };
    assert_ne!(uuid("part_1.h5"), uuid("part_2.h5"));
    assert_eq!(uuid("part_1.h5"), uuid("part_1.h5"));
}

#[test]
fn a_merged_root_file_keeps_only_what_all_its_parts_say() {
    let sandbox = sandbox();
    let header =
        EventReader::open(&sandbox.path("hadd_two_seeds.root"), &Layout::default()).unwrap().contents().header.clone();
    assert_eq!(header.detector.unwrap().name(), "ahcal");
    assert_eq!(header.origin, None);
    sandbox.refuses("inspect hadd_two_detectors.root", &["different detectors", "ahcal", "bgo"]);
}

#[test]
fn hdf5_texts_end_at_their_terminator_or_padding() {
    let sandbox = sandbox();
    for group in ["terminated", "spaces"] {
        assert_eq!(
            sandbox.json(&format!("inspect storage.h5 --tree {group}"))["classes"],
            json!({"even": 10, "odd": 10})
        );
    }
}

#[test]
fn valid_hdf5_files_that_give_no_events_are_not_called_damaged() {
    let sandbox = sandbox();
    let refuses = |input: &str, words: &[&str]| {
        let arguments = format!("convert {input} -o out.csv");
        sandbox.refuses(&arguments, words);
        assert!(!String::from_utf8_lossy(&sandbox.command(&arguments).output().unwrap().stderr).contains("damaged"));
    };
    refuses("storage.h5 --tree unfinished", &["never written"]);
    refuses("storage.h5 --tree unknown_filter", &["energy", "does not read", "32013"]);
    refuses("links.h5 --tree dangling", &["energy", "/nowhere"]);
    fs::remove_file(sandbox.path("part_2.h5")).unwrap();
    refuses("links.h5 --tree virtual", &["part_2.h5", "missing"]);
    refuses("links.h5 --tree second_half", &["part_2.h5", "missing"]);
    fs::copy(sandbox.path("never_closed.h5"), sandbox.path("part_2.h5")).unwrap();
    refuses("links.h5 --tree virtual", &["part_2.h5", "never closed"]);
}

#[test]
fn a_range_index_numbers_the_events() {
    let sandbox = sandbox();
    let from_100: Vec<_> =
        hits(&sandbox, "hits.csv").iter().map(|&[event, x, y, z, e]| [event + 100_000, x, y, z, e]).collect();
    assert!(hits(&sandbox, "range_index_from_100.parquet") == from_100);
    // One row was dropped from that file, so its index no longer fits.
    assert_eq!(hits(&sandbox, "stale_metadata.parquet")[0][0], 0);
}

#[test]
fn a_parquet_page_with_the_wrong_checksum_is_refused() {
    sandbox().refuses("convert bad_checksum.parquet -o out.csv", &["bad_checksum.parquet", "damaged", "checksum"]);
}

#[test]
fn no_flipped_bit_changes_what_our_parquet_files_give() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write(
        "few.csv",
        "event,class,weight,x,y,z,energy\n3,a,2,20.15,20.15,0,1\n3,a,2,20.15,20.15,30,4\n5,b,1,20.15,20.15,0,2\n",
    );
    sandbox.run("convert few.csv --detector ahcal -o few.parquet");
    let path = sandbox.path("few.parquet");
    let read = || -> Option<(Option<String>, Vec<Event>)> {
        let reader = EventReader::open(&path, &Layout::default()).ok()?;
        let detector = reader.contents().header.detector.clone().map(String::from);
        Some((detector, reader.collect::<Result<Vec<_>, _>>().ok()?.concat()))
    };
    let expected = read().unwrap();
    let whole = fs::read(&path).unwrap();
    let mut refused = 0;
    for index in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[index] ^= 1 << (index % 8);
        fs::write(&path, bytes).unwrap();
        match read() {
            Some(found) => assert_eq!(found, expected, "byte {index}"),
            None => refused += 1,
        }
    }
    assert!(refused > whole.len() / 2);
}

#[test]
fn a_copy_of_our_parquet_file_by_pyarrow_is_not_called_damaged() {
    let sandbox = sandbox();
    assert!(hits(&sandbox, "copied_by_pyarrow.parquet") == hits(&sandbox, "hits.csv"));
}
