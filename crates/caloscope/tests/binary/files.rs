//! What is the same for all formats: names, units, labels and checks.

use std::fs;

use caloscope::reading::Source;
use caloscope_core::Detector;
use serde_json::json;

use crate::sandbox::Sandbox;

const HEADING: &str = "event,pdg,x,y,z,energy";

/// A folder with all test files.
pub fn sandbox() -> Sandbox {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data")).unwrap();
    let files: Vec<String> = files.map(|file| file.unwrap().path().display().to_string()).collect();
    Sandbox::with(&files.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Event, x, y, z and energy of each hit as caloscope reads it, sorted and in thousandths.
pub fn hits(sandbox: &Sandbox, input: &str) -> Vec<[i64; 5]> {
    sandbox.run(&format!("convert {input} --branches none --force -o read.csv"));
    let hit = |line: &str| {
        let &[event, .., x, y, z, energy] = &line.split(',').collect::<Vec<_>>()[..] else { panic!("{line}") };
        [event, x, y, z, energy].map(|value| (value.parse::<f64>().unwrap() * 1e3 + 0.123).floor() as i64)
    };
    let mut hits: Vec<_> = sandbox.read("read.csv").lines().skip(1).map(hit).collect();
    hits.sort();
    hits
}

/// Writes hits.csv again with its positions and energies multiplied.
pub fn write_scaled(sandbox: &Sandbox, name: &str, length: f64, energy: f64) {
    let scaled = |line: &str| {
        let cells = line.split(',').zip([1.0, 1.0, length, length, length, energy]);
        cells.map(|(cell, scale)| (cell.parse::<f64>().unwrap() * scale).to_string()).collect::<Vec<_>>().join(",")
    };
    let lines: Vec<String> = sandbox.read("hits.csv").lines().skip(1).map(scaled).collect();
    sandbox.write(name, format!("{HEADING}\n{}\n", lines.join("\n")));
}

#[test]
fn text_reads_as_people_save_it() {
    let sandbox = sandbox();
    let (due, text) = (hits(&sandbox, "hits.csv"), sandbox.read("hits.csv"));
    let european = text.replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{}", text.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 6] = [
        format!("\u{feff}Run 7; \"pions\r\n\r\n{european};;;;;\r\n").into(),
        format!("# x, y, z, energy in mm and MeV\n{}# end\n", text.replace("\n3,", "\n\n3,")).into(),
        format!("# {}", text.replace(',', "  ")).into(),
        text.replace(HEADING, "Event_Num, PDG, Hit_X, Hit_Y, Hit_Z, \"Hit_Energy\"").into(),
        format!("{}000", text.trim_end()).into(),
        utf16,
    ];
    for (index, variant) in variants.into_iter().enumerate() {
        sandbox.write("saved.csv", variant);
        assert!(hits(&sandbox, "saved.csv") == due, "variant {index}");
    }
}

#[test]
fn classes_come_from_options_before_columns() {
    let sandbox = sandbox();
    sandbox.run("convert hits.csv --class kaon=awkward.parquet -o both.parquet");
    assert_eq!(sandbox.json("inspect both.parquet")["classes"], json!({"electron": 10, "kaon": 20, "pion": 10}));
    assert_eq!(sandbox.json("inspect hits.csv --columns class=pdg")["classes"], json!({"11": 10, "-211": 10}));
    sandbox.refuses("convert both.parquet -o both.csv", &["two events have the number 0"]);
}

#[test]
fn true_photons_join_by_event_number() {
    let sandbox = sandbox();
    sandbox.write("crystals.csv", "event,x,y,energy\n0,20,-40,180\n1,,,\n2,0,0,90\n");
    sandbox.write("truth.csv", "event,x,y,energy\n2,1,2,60\n2,3,4,40\n0,22,-41,200\n");
    sandbox.run("convert crystals.csv --detector bgo -o crystals.npy");
    sandbox.run("convert crystals.npy --detector bgo --truth truth.csv -o joined.parquet");
    let showers = Source::of([sandbox.path("joined.parquet")]).showers(None).unwrap().flat_map(Result::unwrap);
    let photons: Vec<Vec<f32>> = showers.map(|s| s.event.photons.unwrap().iter().map(|p| p.x).collect()).collect();
    assert_eq!(photons, [vec![22.0], vec![], vec![1.0, 3.0]]);

    let output = sandbox.command("convert joined.parquet -o joined.csv").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot hold true_x"));
    sandbox.refuses("convert crystals.npy --detector bgo --truth truth.csv -o truth.csv --force", &["is an input"]);
    sandbox.write("truth.csv", "event,x,y,energy\n1,22,-41,200\n3,1,2,100\n");
    sandbox.refuses("inspect crystals.npy --truth truth.csv", &["truth.csv", "event 3", "count from 0"]);
    sandbox.refuses("inspect crystals.csv --detector ahcal", &["no column \"z\""]);
}

#[test]
fn a_wrong_detector_is_refused() {
    let sandbox = sandbox();
    sandbox.refuses("convert hits.csv --detector bgo -o out.parquet", &["hits.csv", "event 0", "off the grid"]);
    sandbox.refuses("convert images_x_y_layer.npz -o out.csv", &["--detector ahcal"]);
    sandbox.refuses("inspect images_x_y_layer.npz --detector ahcal", &["--axes x,y,layer or --axes y,x,layer"]);
    sandbox.refuses("inspect images_x_y_layer.npz --detector bgo", &["not images of bgo"]);
    sandbox.refuses("convert hits.csv -o out.npz", &["--detector"]);

    let ahcal = Detector::open("ahcal").unwrap();
    sandbox.write("lead.toml", String::from(ahcal.clone()).replace("G4_Fe", "G4_Pb"));
    sandbox.run("convert hits.csv --detector ahcal -o iron.parquet");
    sandbox.run("convert hits.csv --detector lead.toml -o lead.parquet");
    sandbox.refuses("inspect iron.parquet lead.parquet", &["lead.parquet", "different geometry"]);

    let for_model =
        |name: &str| Source::of([sandbox.path(name)]).showers(Some(&ahcal.clone().into())).map_err(|e| e.to_string());
    assert_eq!(for_model("hits.csv").unwrap().geometry().name(), "ahcal");
    assert!(for_model("lead.parquet").is_err_and(|error| error.contains("the model is for another ahcal")));
    assert!(for_model("images_x_y_layer.npz").is_err_and(|error| error.contains("do not say which detector")));
}

#[test]
fn a_wrong_unit_is_refused_but_no_single_event() {
    let sandbox = sandbox();
    for (length, energy, fix) in [(1.0, 1e-3, "--units GeV"), (1.0, 1e3, "--units keV"), (0.1, 1.0, "--units cm")] {
        write_scaled(&sandbox, "scaled.csv", length, energy);
        sandbox.refuses("convert hits.csv scaled.csv --detector ahcal -o out.parquet", &["scaled.csv", fix]);
    }
    let crystals: String = (0..12).map(|event| format!("{event},0,0,0.2\n")).collect();
    sandbox.write("crystals.csv", format!("event,x,y,energy\n{crystals}"));
    sandbox.refuses("inspect crystals.csv --detector bgo", &["--units GeV"]);
    sandbox.run("inspect crystals.csv --detector bgo --units GeV");

    let text = sandbox.read("hits.csv");
    for event in 0..20 {
        let lines: Vec<&str> = text.lines().filter(|line| line.starts_with(&format!("{event},"))).collect();
        sandbox.write("one.csv", format!("{HEADING}\n{}\n", lines.join("\n")));
        sandbox.run("inspect one.csv --detector ahcal");
    }
}

#[test]
fn bad_values_are_refused_with_their_place() {
    let sandbox = sandbox();
    for (lines, words) in [
        ("7,1,0,0,0,nan", ["event 7", "\"energy\" holds NaN"]),
        ("7,1,-inf,0,0,1", ["event 7", "\"x\" holds -inf"]),
        ("7,1,0,,0,1", ["event 7", "\"y\" is empty"]),
        ("7,-1,0,0,0,1", ["event 7", "negative"]),
        ("7,1,0,0,0,1\n7,2,0,0,0,1", ["event 7", "differ in their weight"]),
        ("7,1,0,0,0,1\n8,1,0,0,0,1\n7,1,0,0,0,1", ["event 7", "Sort the rows"]),
        ("7,1,0,0,0,1\n\n7.5,1,0,0,0,1", ["line 4", "not a whole number"]),
        ("7,1,0.5,0,\"1,020\",1", ["line 2", "thousands"]),
        ("7,1,0,0,0,1\nevent,weight,x,y,z,energy\n8,1,0,0,0,1", ["line 3", "not a plain number"]),
        ("7,1,0,5,0,0,1", ["line 2", "decimal commas"]),
    ] {
        for line_end in ["\n", "\r\n"] {
            sandbox.write("bad.csv", format!("event,weight,x,y,z,energy\n{lines}\n").replace('\n', line_end));
            sandbox.refuses("convert bad.csv -o out.parquet", &["bad.csv", words[0], words[1]]);
        }
    }
    sandbox.refuses("inspect hits.csv --columns energy=enrgy", &["Did you mean \"energy\"?"]);
    sandbox.refuses("inspect awkward.parquet --columns y=beam_energy", &["event 0", "differ in length"]);
}

#[test]
fn missing_empty_and_cut_off_files_are_refused() {
    let sandbox = sandbox();
    sandbox.refuses("convert -o out.csv", &["no file"]);
    sandbox.refuses("convert hits.csv absent.csv -o out.parquet", &["absent.csv", "no such file"]);
    sandbox.refuses("convert awkward.parquet -o hits.csv", &["--force"]);
    sandbox.write("run7.slcio", "LCIO");
    sandbox.refuses("inspect run7.slcio", &["not a format that caloscope reads"]);
    sandbox.refuses("convert hits.csv -o hits.hdf5", &["not a format that caloscope writes"]);
    sandbox.write("heading.csv", HEADING);
    sandbox.refuses("inspect heading.csv", &["no events"]);
    for name in ["hits.csv", "awkward.parquet", "images_x_y_layer.npz", "cepc_zlib.root", "hits.h5", "records.npy"] {
        let whole = fs::read(sandbox.path(name)).unwrap();
        for (length, cause) in [(whole.len() - 5, "cut off"), (whole.len() - 20, "cut off"), (0, "empty")] {
            // A CSV file that ends within its last value cannot be told from a whole one.
            if name == "hits.csv" && length == whole.len() - 5 {
                continue;
            }
            sandbox.write(name, &whole[..length]);
            sandbox.refuses(&format!("convert {name} --detector ahcal -o out.parquet"), &[name, cause]);
        }
    }
}

#[test]
fn a_newer_format_version_is_refused() {
    let sandbox = sandbox();
    sandbox.run("convert hits.csv -o new.parquet");
    let mut bytes = fs::read(sandbox.path("new.parquet")).unwrap();
    let key = b"caloscope.version";
    // The value follows its key, after a type and a length.
    let value = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len() + 2;
    bytes[value] = b'9';
    sandbox.write("new.parquet", bytes);
    sandbox.refuses("inspect new.parquet", &["format version 9", "Update caloscope"]);
}

#[test]
fn labels_join_by_number_or_by_row() {
    let sandbox = sandbox();
    let row =
        |event: usize| format!("{event};{};0,5\n", if event < 5 { ["kaon", "Kaon"][event % 2] } else { "proton" });
    sandbox.write("labels.csv", format!("Event;Particle;Weight\n{}", (0..25).rev().map(row).collect::<String>()));
    sandbox.run("convert geant4_rows.root --labels labels.csv --columns class=particle -o labelled.parquet");
    let found = sandbox.json("inspect labelled.parquet");
    assert_eq!([&found["classes"], &found["weight"]], [&json!({"kaon": 5, "proton": 15}), &json!(10.0)]);

    sandbox.write("labels.csv", format!("pdg\n{}{}", "13\n".repeat(3), "22\n".repeat(17)));
    assert_eq!(sandbox.json("inspect hits.csv --labels labels.csv")["classes"], json!({"muon": 3, "photon": 17}));
    sandbox.refuses("inspect hits.csv hits.h5 --labels labels.csv", &["labels.csv", "no row for event 0"]);
    sandbox.write("labels.csv", format!("pdg\n{}", "13\n".repeat(21)));
    sandbox.refuses("convert hits.csv --labels labels.csv -o out.csv", &["21 rows for 20 events"]);
    sandbox.write("labels.csv", "event,class\n1,a\n2,b\n");
    sandbox.refuses("convert hits.csv --labels labels.csv -o out.csv", &["no row for event 0"]);
}

#[test]
fn a_toml_file_holds_reading_options() {
    let sandbox = sandbox();
    let due = hits(&sandbox, "hits.csv");
    fs::create_dir(sandbox.path("group")).unwrap();
    sandbox.write("group/ours.toml", String::from(Detector::open("ahcal").unwrap()));
    let options = "\u{feff}# Ours\r\nDetector = 'ours.toml'\r\ntree = 'run7/cells'\r\nunits = 'mip'\r\n[columns]\r\nClass = ''\r\n";
    sandbox.write("group/reading.toml", options);
    assert!(hits(&sandbox, "layouts.root --reading group/reading.toml") == due);
    assert!(!sandbox.read("read.csv").contains("class"));
    assert!(hits(&sandbox, "layouts.root --reading group/reading.toml --tree run7/ntuple --units MeV") == due);
    for (text, words) in [
        ("\ntre = 'a'", ["line 2", "Did you mean \"tree\"?"]),
        ("units = 'GeV,inch'", ["line 1", "unknown unit"]),
        ("[columns]\nenrgy = 'E'", ["line 2", "Did you mean \"energy\"?"]),
    ] {
        sandbox.write("bad.toml", text);
        sandbox.refuses("inspect hits.csv --reading bad.toml", &["bad.toml", words[0], words[1]]);
    }
}

#[test]
fn two_candidates_or_none_are_refused_with_the_option() {
    let sandbox = sandbox();
    sandbox.refuses("inspect layouts.root", &["--tree run7/ntuple", "--tree run7/cells"]);
    sandbox.refuses("inspect layouts.root --tree run7/cels", &["Did you mean \"run7/cells\"?"]);
    sandbox.refuses("inspect edm4hep.root", &["--collection FrontHits, --collection BackHits"]);
    sandbox.refuses("inspect edm4hep.root --collection FrontHit", &["Did you mean \"FrontHits\"?"]);
    sandbox.write("two.csv", "event,x,y,z,Hit_Energy,Digi_Hit_Energy\n0,0,0,0,1,2\n");
    sandbox.refuses("inspect two.csv", &["--columns energy=Hit_Energy, --columns energy=Digi_Hit_Energy"]);
    assert_eq!(sandbox.json("inspect two.csv --columns energy=digi_hit_energy")["energy"], 2.0);
    sandbox.write("none.csv", "Event,Strip,Energy\n0,17,1\n");
    sandbox.refuses("inspect none.csv", &["no positions", "Event, Strip, Energy", "--columns x=NAME"]);
}

#[test]
fn cell_indices_and_mips_need_their_detector() {
    let sandbox = sandbox();
    sandbox.write("cells.csv", "event,layer,row,column,energy\n0,2,0,17,1\n");
    assert_eq!(hits(&sandbox, "cells.csv --detector ahcal --units MIP"), [[0, 342_550, -342_550, 60_000, 461]]);
    sandbox.refuses("identify cells.csv -o out.csv", &["cell indices", "--detector"]);
    sandbox.refuses("convert hits.csv --units MIP -o out.csv", &["size of a MIP", "--detector"]);
    for layer in [40, -1] {
        sandbox.write("cells.csv", format!("event,layer,row,column,energy\n0,{layer},0,0,1\n"));
        sandbox.refuses("convert cells.csv --detector ahcal -o out.csv", &["event 0", "\"layer\"", "from 0 to 39"]);
    }
}

#[test]
fn beam_data_give_the_clean_scores() {
    let sandbox = sandbox();
    let rough = |(at, line): (usize, &str)| {
        let cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        let &[event, pdg, x, y, z, energy] = &cells[..] else { panic!("{line}") };
        let off = [3.0, -3.0, 1.5][at % 3];
        // A negative hit in the same cell, which leaves its sum as it was, and two cells without energy.
        let hits = [(x + off, z - off, energy + 0.25), (x, z, -0.25), (-342.55, 1170.0, 0.0), (342.55, 1170.0, -0.1)];
        hits.map(|(x, z, energy)| format!("{event},{pdg},{x},{},{z},{}\n", y - off, energy / 0.461)).concat()
    };
    let lines: String = sandbox.read("hits.csv").lines().skip(1).enumerate().map(rough).collect();
    sandbox.write("rough.csv", format!("{HEADING}\n{lines}"));
    sandbox.run("identify hits.csv -o clean.csv");
    sandbox.run("identify rough.csv --units MIP -o scores.csv");
    for (clean, rough) in sandbox.rows("clean.csv").iter().zip(sandbox.rows("scores.csv")) {
        let [clean, rough] = [clean, &rough].map(|row| row["p_pion"].parse::<f64>().unwrap());
        assert!((clean - rough).abs() < 1e-4, "{clean} {rough}");
    }
}

#[test]
fn equal_numbers_in_two_runs_or_files_stay_two_events() {
    let sandbox = sandbox();
    sandbox.write("runs.csv", "run,event,x,y,z,energy\n1,5,0,0,0,1\n2,5,0,0,0,1\n2,6,0,0,0,1\n1,6,0,0,0,1\n");
    assert_eq!(sandbox.json("inspect runs.csv")["events"], 4);
    for output in ["both.csv", "both.root", "both.parquet"] {
        sandbox.run(&format!("convert geant4_rows.root geant4_vectors.root -o {output}"));
        assert_eq!(sandbox.json(&format!("inspect {output}"))["events"], 40, "{output}");
    }
}
