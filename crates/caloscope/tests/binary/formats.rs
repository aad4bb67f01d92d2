//! The same events as other programs write them.

use serde_json::json;

use crate::files::{hits, sandbox, write_scaled};

const INPUTS: [&str; 25] = [
    "cepc_zlib.root",
    "cepc_lzma.root",
    "cepc_lz4.root",
    "cepc_zstd.root",
    "cepc_rntuple.root",
    "geant4_rows.root",
    "geant4_vectors.root",
    "geant4_row_wise.root --tree nt/Vectors",
    "geant4_row_wise.root --tree nt/Rows",
    "uproot_default.root",
    "uproot_ttree.root",
    "layouts.root --tree run7/leaves",
    "layouts.root --tree run7/ntuple",
    "layouts.root --tree run7/cells --detector ahcal --units MIP",
    "layouts.root --tree run7/images --detector ahcal",
    "edm4hep.root --collection FrontHits --collection BackHits",
    "hits.h5",
    "layouts.h5 --tree records/hits",
    "layouts.h5 --tree run7/steps --units GeV",
    "layouts.h5 --tree images --detector ahcal",
    "awkward.parquet",
    "pandas_rows.parquet",
    "records.npy",
    "images_x_y_layer.npz --detector ahcal --axes x,y,layer",
    "fortran_big_endian.npz --detector ahcal --axes x,y,layer --columns pdg=y",
];

#[test]
fn other_programs_files_give_the_same_hits() {
    let sandbox = sandbox();
    let due = hits(&sandbox, "hits.csv");
    assert_eq!(due.len(), 1077);
    write_scaled(&sandbox, "gev.csv", 0.1, 1e-3);
    for input in INPUTS.into_iter().chain(["gev.csv --units GeV,cm --detector ahcal"]) {
        assert!(hits(&sandbox, input) == due, "{input}");
    }
    assert!(hits(&sandbox, "images_x_y_layer.npz --detector ahcal --axes y,x,layer") != due);
}

#[test]
fn an_rntuple_unpacks_its_numbers_and_texts() {
    let sandbox = sandbox();
    // Its events count down from 0.
    let mut found: Vec<_> =
        hits(&sandbox, "packed_rntuple.root").iter().map(|&[event, x, y, z, e]| [-event, x, y, z, e]).collect();
    found.sort();
    assert!(found == hits(&sandbox, "hits.csv"));
    let found = sandbox.json("inspect packed_rntuple.root");
    assert_eq!([&found["classes"], &found["weight"]], [&json!({"even": 10, "odd": 10}), &json!(5.0)]);
}

#[test]
fn labels_come_from_texts_but_not_from_each_steps_particle() {
    let sandbox = sandbox();
    let classes = |input: &str| sandbox.json(&format!("inspect {input}"))["classes"].take();
    assert_eq!(classes("layouts.root --tree run7/cells --units MIP"), json!({"even": 10, "odd": 10}));
    assert_eq!(classes("geant4_row_wise.root --tree nt/Vectors"), json!({"even": 10, "odd": 10}));
    assert_eq!(classes("layouts.h5 --tree images"), json!({"electron": 10, "pion": 10}));
    assert_eq!(classes("layouts.h5 --tree run7/steps"), json!({}));
    sandbox.refuses("inspect layouts.h5 --tree run7/steps --columns pdg=pdg", &["differ in their pdg"]);
}

#[test]
fn edm4hep_gives_its_run_and_only_the_named_collections() {
    let sandbox = sandbox();
    let front: Vec<_> = hits(&sandbox, "hits.csv").into_iter().filter(|&[.., z, _]| z < 200_000).collect();
    assert!(hits(&sandbox, "edm4hep.root --collection FrontHits --units GeV") == front);
    assert_eq!(sandbox.rows("read.csv")[0]["run"], "7");
}
