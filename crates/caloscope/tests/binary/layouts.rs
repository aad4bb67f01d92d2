//! The same hits, packed in the ways that other programs pack them.

use std::{fmt::Write, fs, path::Path};

use caloscope_core::Detector;
use serde_json::json;

use crate::{files::hits, sandbox::Sandbox};

const CELL_ID: &str = "--cell-id system:8,layer:8,x:32:-16,y:-16 --detector ahcal";
const INDICES: &str = "--columns column=hitI,row=hitJ,layer=hitK --units MIP --detector ahcal";

/// A folder with `hits.csv`, `no_entries.root` and all files of `tests/layouts`.
fn sandbox() -> Sandbox {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/layouts");
    let files: Vec<String> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path().display().to_string()).collect();
    Sandbox::with(
        &files
            .iter()
            .map(String::as_str)
            .chain(["tests/data/hits.csv", "tests/data/no_entries.root"])
            .collect::<Vec<_>>(),
    )
}

#[test]
fn every_layout_gives_the_same_hits() {
    let sandbox = sandbox();
    let expected = hits(&sandbox, "hits.csv");
    for input in [
        "flat_images.h5 --detector ahcal --axes layer,y,x",
        "flat_lists.parquet --detector ahcal --axes x,y,layer",
        "padded_zero.h5",
        "padded_999.h5 --detector ahcal",
        "padded_nan.h5",
        "padded_energy.h5 --detector ahcal",
        "groups.h5 --tree minus_one",
        "groups.h5 --tree stale",
        "counted.h5",
        "point_cloud.h5 --point-cloud x,y,z,energy",
        "groups.h5 --point-cloud energy,z,_,y,x",
        &format!("indices_from_one.root {INDICES} --first-index 1"),
        "world_coordinates.root --coordinates x=y,y=z+10cm,z=x-1250mm --detector ahcal",
        &format!("cell_ids.root {CELL_ID}"),
        &format!("cell_ids.parquet {CELL_ID} --first-index 1"),
        &format!("edm4hep_gun.root {CELL_ID} --first-index layer=1"),
        "cell_ids.root --cell-id a:8:8,b:32:-16,c:-16 --columns layer=a,column=b,row=c --detector ahcal",
        "edm4hep_gun.root",
        "counted.h5 --columns x=rechit_y --columns x=rechit_x,nhits=nhits",
    ] {
        assert!(hits(&sandbox, input) == expected, "{input}");
    }
    let mirrored = hits(&sandbox, "hits.csv --coordinates x=-x");
    assert!(mirrored.iter().all(|&[event, x, y, z, energy]| expected.contains(&[event, -x, y, z, energy])));
}

#[test]
fn a_reading_file_holds_every_layout_option() {
    let sandbox = sandbox();
    let expected = hits(&sandbox, "hits.csv");
    for (file, options) in [
        ("point_cloud.h5", "point_cloud = 'x, y, z, energy'"),
        ("world_coordinates.root", "coordinates = 'x = y, y = z + 100 mm, z = x - 1.25 m'"),
        ("cell_ids.parquet", "cell_id = 'system:8,layer:8,x:32:-16,y:-16'\nfirst_index = 1"),
        ("cell_ids.parquet", "cell_id = 'system:8,layer:8,x:32:-16,y:-16'\nfirst_index = 'layer=1,row=-9'"),
        ("groups.h5", "tree = 'steps'\nlabels_tree = 'primary'\nunits = 'beam_energy=GeV'\nskip_bad_events = true"),
    ] {
        sandbox.write("reading.toml", format!("detector = 'ahcal'\n{options}"));
        assert!(hits(&sandbox, &format!("{file} --reading reading.toml")) == expected, "{options}");
    }
    sandbox.write("reading.toml", "count_hits = true");
    assert_eq!(sandbox.json("inspect hits.csv --reading reading.toml")["energy"], 1077.0);
}

#[test]
fn a_row_of_text_can_be_an_image() {
    let sandbox = sandbox();
    let mut images = vec![vec!["0".to_owned(); 40 * 18 * 18]; 20];
    for hit in sandbox.rows("hits.csv") {
        let [event, x, y, z] = ["event", "x", "y", "z"].map(|name| hit[name].parse::<f64>().unwrap());
        let cell = (z / 30.0 * 18.0 + (y / 40.3 + 8.5).round()) * 18.0 + (x / 40.3 + 8.5).round();
        images[event as usize][cell as usize].clone_from(&hit["energy"]);
    }
    let lines = |prefix: &str| images.iter().map(|image| format!("{prefix}{}\n", image.join(","))).collect::<String>();
    let names = |stem: &str| (0..12_960).map(|cell| format!("{stem}{cell}")).collect::<Vec<_>>().join(",");
    let expected = hits(&sandbox, "hits.csv");
    for text in [
        lines(""),
        format!("# Run 7\n{}", lines("").replace(',', " ")),
        format!("{}\n{}", names(""), lines("")),
        format!("label,{}\r\n{}", names("cell_"), lines("pion,")).replace(',', ";").replace('.', ","),
    ] {
        sandbox.write("images.csv", &text);
        assert!(hits(&sandbox, "images.csv --detector ahcal --axes layer,y,x") == expected, "{}", &text[..40]);
    }
    assert_eq!(sandbox.rows("read.csv")[0]["class"], "pion");
    sandbox.refuses("inspect images.csv --detector ahcal", &["flat images", "--axes layer,y,x"]);

    // Columns that are sorted by name count by their numbers all the same.
    let mut cells: Vec<usize> = (0..841).collect();
    cells.sort_by_key(usize::to_string);
    let line = |cell_text: fn(&usize) -> String| cells.iter().map(cell_text).collect::<Vec<_>>().join(",");
    sandbox.write(
        "sorted.csv",
        line(|cell| format!("e{cell}")) + "\n" + &line(|&cell| (u8::from(cell == 2) * 7).to_string()),
    );
    assert_eq!(hits(&sandbox, "sorted.csv --detector bgo --axes y,x"), [[0, -240_000, -280_000, 0, 7000]]);
    // The first of some small images must not pass for their names.
    sandbox.write("small.csv", "pion,1.5,0.0,0.0,0.0,2.5,0.0,0.0,0.0,3.5\n".repeat(3));
    sandbox.refuses("inspect small.csv --axes y,x", &["no line names the columns"]);
}

#[test]
fn padding_is_dropped_from_rows_but_a_bad_hit_is_not() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("rows.csv", "event,x,y,energy\n0,20,0,5\n0,20,0,-999\n1,-999,-999,-999\n2,0,0,-1\n2,0,0,4\n");
    let found = sandbox.json("inspect rows.csv --detector bgo");
    assert_eq!([&found["events"], &found["hits"], &found["cells"]], [3, 3, 2]);
    assert_eq!(found["energy"], 8.0);
    sandbox.write("rows.csv", "event,x,y,energy\n0,20,0,5\n0,0,0,nan\n");
    sandbox.refuses("inspect rows.csv --detector bgo", &["holds NaN"]);
}

#[test]
fn labels_come_from_the_primary_particle_or_from_a_second_group() {
    let sandbox = sandbox();
    let codes = |input: &str| {
        sandbox.run(&format!("convert {input} --force -o read.csv"));
        sandbox.rows("read.csv").into_iter().map(|row| row["pdg"].clone()).collect::<Vec<_>>()
    };
    for input in [
        "edm4hep_gun.root",
        "groups.h5 --tree steps --labels-tree primary --units beam_energy=GeV",
        "hits.csv --labels groups.h5 --labels-tree primary --units beam_energy=GeV",
    ] {
        assert!(codes(input) == codes("hits.csv"), "{input}");
        assert_eq!(sandbox.json(&format!("inspect {input}"))["beam_energies"]["points"], json!([[5000.0, 20]]));
    }
    let twice = sandbox.json("inspect groups.h5 groups.h5 --tree steps --labels-tree primary --units beam_energy=GeV");
    assert_eq!(twice["classes"], json!({"electron": 20, "pion": 20}));
    assert_eq!(sandbox.json("inspect edm4hep_gun.root --columns pdg=")["classes"], json!({}));
    sandbox.refuses("inspect hits.csv --labels groups.h5", &["--labels-tree primary"]);
}

#[test]
fn true_photons_come_from_a_second_group() {
    let sandbox = sandbox();
    sandbox.refuses("inspect hits.csv --truth groups.h5", &["--truth-tree steps"]);
    for input in ["hits.csv --truth groups.h5", "groups.h5 --tree stale"] {
        assert_eq!(sandbox.json(&format!("inspect {input} --truth-tree steps"))["photons"], 1077, "{input}");
    }
}

#[test]
fn edm4hep_gives_its_weights_unless_none_is_set() {
    let sandbox = sandbox();
    assert_eq!(sandbox.json("inspect edm4hep_weighted.root")["weight"], 47.5);
    assert!(sandbox.json("inspect edm4hep_gun.root")["weight"].is_null());
    assert_eq!(sandbox.json("inspect edm4hep_gun.root --columns weight=EventHeader.weight")["weight"], 0.0);
}

#[test]
fn hits_count_one_each_on_request() {
    let sandbox = sandbox();
    sandbox.write("pads.csv", "event,layer,row,column\n0,0,3,4\n0,1,3,4\n1,0,0,0\n");
    sandbox.refuses("inspect pads.csv --detector ahcal", &["no column \"energy\"", "--count-hits"]);
    assert_eq!(sandbox.json("inspect pads.csv --detector ahcal --count-hits")["energy"], 3.0);
    assert_eq!(
        hits(&sandbox, "pads.csv --detector ahcal --count-hits --units MIP")[2],
        [1000, -342_550, -342_550, 0, 461]
    );
    assert_eq!(sandbox.json("inspect padded_zero.h5 --count-hits")["energy"], 1077.0);
}

#[test]
fn a_file_without_entries_is_skipped_among_others() {
    let sandbox = sandbox();
    sandbox.write("heading.csv", "event,x,y,z,energy\n");
    let input = format!("no_entries.root cell_ids.root {CELL_ID}");
    assert!(hits(&sandbox, &input) == hits(&sandbox, "hits.csv"));
    let found = sandbox.json("identify heading.csv hits.csv no_entries.root -o scores.csv");
    assert_eq!(found["skipped"]["empty_files"], json!(["heading.csv", "no_entries.root"]));
    assert_eq!(sandbox.rows("scores.csv").len(), 20);
    let notes = sandbox.command(&format!("inspect {input}")).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&notes).contains("no_entries.root has no entries, and was skipped"));
    sandbox.refuses("inspect no_entries.root", &["holds no events"]);
    sandbox.refuses("inspect no_entries.root heading.csv", &["none of the 2 files"]);
}

#[test]
fn bad_events_are_skipped_on_request_and_keep_their_rows() {
    let sandbox = sandbox();
    let mut text = String::new();
    for line in sandbox.read("hits.csv").lines() {
        let bad_hit = match line.split(',').next().unwrap() {
            "3" => Some("20.15,20.15,0,nan"),
            "7" => Some("9000,20.15,0,1"),
            "19" => Some("20.15,20.15,0,1e30"),
            _ => None,
        };
        writeln!(text, "{line}").unwrap();
        if let Some(hit) = bad_hit {
            writeln!(text, "{},{hit}", line.split(',').take(2).collect::<Vec<_>>().join(",")).unwrap();
        }
    }
    sandbox.write("bad.csv", text);
    sandbox.refuses("identify bad.csv -o scores.csv", &["event 3", "NaN", "--skip-bad-events"]);
    let found = sandbox.json("identify bad.csv --skip-bad-events -o scores.csv");
    assert_eq!(found["skipped"]["bad_events"]["bad.csv"]["count"], 3);
    sandbox.run("identify hits.csv -o clean.csv");
    let rows = sandbox.rows("scores.csv");
    assert_eq!(rows.len(), 20);
    for (event, (row, clean)) in rows.iter().zip(sandbox.rows("clean.csv")).enumerate() {
        assert!(if [3, 7, 19].contains(&event) { row["p_pion"].is_empty() } else { *row == clean }, "{row:?}");
    }
    let found = sandbox.json("inspect bad.csv --detector ahcal --skip-bad-events");
    assert_eq!([&found["events_without_hits"], &found["classes"]], [&json!(3), &json!({"electron": 10, "pion": 10})]);
    // A wrong option makes every event bad, and must not give a file of empty events.
    sandbox.refuses("identify world_coordinates.root --skip-bad-events -o all.csv", &["too many to skip"]);
}

#[test]
fn a_refused_layout_names_the_option_that_reads_it() {
    let sandbox = sandbox();
    for (input, words) in [
        ("flat_images.h5", "--detector ahcal"),
        ("flat_images.h5 --detector ahcal", "--axes layer,y,x"),
        ("point_cloud.h5", "--point-cloud x,y,z,energy"),
        ("point_cloud.h5 --detector ahcal", "--point-cloud x,y,z,energy"),
        ("point_cloud.h5 --point-cloud x,y,energy", "has 3 quantities"),
        (&format!("indices_from_one.root {INDICES}"), "--first-index 1"),
        (&format!("cell_ids.parquet {CELL_ID}"), "--first-index 1"),
        ("world_coordinates.root --detector ahcal", "--coordinates"),
        ("world_coordinates.root --coordinates z=x", "does not use the file's z"),
        ("world_coordinates.root --coordinates z=z-1250", "no unit"),
        ("cell_ids.root --detector ahcal", "--cell-id"),
        ("cell_ids.root --cell-id layer:8,x:60", "an ID has 64"),
        ("cell_ids.root --cell-id layer:8,u:8,v:8 --detector ahcal", "--columns column=NAME"),
        ("groups.h5 --tree miscounted", "counts fewer hits"),
    ] {
        sandbox.refuses(&format!("convert {input} -o out.parquet"), &[words]);
    }
}

/// Runs `inspect` again with the units that its refusal asks for added, and gives those with what it then finds.
fn inspect_as_advised(sandbox: &Sandbox, input: &str, units: &str) -> (String, serde_json::Value) {
    let refusal = sandbox.command(&format!("inspect {input} {units}")).output().unwrap().stderr;
    let refusal = String::from_utf8(refusal).unwrap();
    let (_, advice) = refusal.split_once("give --units ").unwrap_or_else(|| panic!("{input}: {refusal}"));
    let advised = advice.split_whitespace().next().unwrap().trim_end_matches('.');
    (advised.to_owned(), sandbox.json(&format!("inspect {input} {units} --units {advised}")))
}

#[test]
fn each_quantity_can_have_its_own_unit_and_a_wrong_one_is_named() {
    let sandbox = sandbox();
    for (length, energy, beam, stated, advised) in [
        (1.0, 1.0, 5.0, "", "beam_energy=GeV"),
        (1.0, 1e-3, 5.0, "", "GeV"),
        (1.0, 1e-3, 5000.0, "", "energy=GeV"),
        (1.0, 1e-3, 5000.0, "--units GeV", "GeV,beam_energy=MeV"),
        (0.1, 1e-3, 5.0, "--units GeV", "GeV,cm"),
        (1.0, 1.0 / 0.461, 5.0, "--units MIP", "MIP,beam_energy=GeV"),
    ] {
        let mut text = "event,beam_energy,x,y,z,energy\n".to_owned();
        for hit in sandbox.rows("hits.csv") {
            let [x, y, z] = ["x", "y", "z"].map(|name| hit[name].parse::<f64>().unwrap() * length);
            let energy = hit["energy"].parse::<f64>().unwrap() * energy;
            writeln!(text, "{},{beam},{x},{y},{z},{energy}", hit["event"]).unwrap();
        }
        sandbox.write("units.csv", text);
        let (units, found) = inspect_as_advised(&sandbox, "units.csv --detector ahcal", stated);
        assert_eq!(units, advised);
        assert_eq!(found["beam_energies"]["lowest"], 5000.0, "{advised}");
        assert!((found["energy"].as_f64().unwrap() - 2498.572).abs() < 1e-2, "{advised}");
    }
    // The user has the last word.
    assert_eq!(sandbox.json("inspect units.csv --units MIP,beam_energy=MeV")["beam_energies"]["lowest"], 5.0);
    let notes = |input: &str| {
        String::from_utf8(sandbox.command(&format!("convert {input} --force -o out.parquet")).output().unwrap().stderr)
            .unwrap()
    };
    sandbox.write("muon.csv", "event,beam_energy,x,y,z,energy\n0,100,20.15,20.15,0,0.5\n");
    assert!(notes("muon.csv --detector ahcal").contains("add beam_energy=GeV"));
    assert_eq!(notes("muon.csv --detector ahcal --units beam_energy=GeV"), "");
    sandbox.write("plain.toml", String::from(Detector::open("ahcal").unwrap()).split_once("[response]").unwrap().0);
    assert!(notes("hits.csv --detector plain.toml").contains("Energies are read in MeV"));
    assert!(sandbox.run("inspect hits.csv").contains("energy in MeV (assumed)"));
}

#[test]
fn true_photons_may_be_a_small_part_of_their_events_but_must_be_where_they_hit() {
    let sandbox = Sandbox::with(&[]);
    let position = |event: i32| [20 * (event % 12) + 40, 20 * (event / 12) + 60];
    let mut hits = "event,x,y,energy\n".to_owned();
    for event in 0..30 {
        let [x, y] = position(event);
        writeln!(hits, "{event},{x},{y},90\n{event},-200,-200,20000").unwrap();
    }
    sandbox.write("hits.csv", hits);
    let write_truth = |x_factor: f64, y_factor: f64, energy: f64| {
        let row = |event| {
            let [x, y] = position(event).map(f64::from);
            format!("{event},{},{},{energy}\n", x * x_factor, y * y_factor)
        };
        sandbox.write("truth.csv", format!("event,x,y,energy\n{}", (0..30).map(row).collect::<String>()));
    };
    let input = "hits.csv --detector bgo --truth truth.csv";
    write_truth(1.0, 1.0, 100.0);
    assert_eq!(sandbox.json(&format!("inspect {input}"))["photons"], 30);
    write_truth(1.0, -1.0, 100.0);
    sandbox.refuses(&format!("inspect {input}"), &["only 0 of the first 30 true photons"]);
    write_truth(1.0, 1.0, 0.1);
    assert_eq!(inspect_as_advised(&sandbox, input, "").0, "true_energy=GeV");
    write_truth(0.1, 0.1, 100.0);
    assert_eq!(inspect_as_advised(&sandbox, input, "").0, "true_position=cm");
}
