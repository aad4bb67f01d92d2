//! Files of detectors with sections, with any shape of cell, and with digital readout.

use std::fmt::Write;

use caloscope::reading::Source;
use caloscope_core::{Detector, Seed};
use rand::Rng;
use serde_json::json;

use crate::{public_layouts::write_hdf5, sandbox::Sandbox};

const SQUARES: &str = "grid = { layers = 10, rows = 9, columns = 9, pitch = '10 mm' }";
const STRIPS: &str =
    "grid = { layers = 20, rows = 12, columns = 4, pitch = '45 mm', pitch_y = '15 mm', turned = true }";
const HEXAGONS: &str = "hexagons = { layers = 10, rows = 9, columns = 9, pitch = '10 mm' }";
const POLAR: &str = "polar = { layers = 10, sectors = 16, radii = ['0 mm', '10 mm', '20 mm', '30 mm', '40 mm'] }";
const CYLINDER: &str = "cylinder = { layers = 10, rows = 5, columns = 30, radius = '100 mm', pitch = '10 mm' }";
/// Its lines are not in the order of its cells.
const TABLE: &str = "table.cells = '''id,x,y,z\n70,10,0,20\n0xff,0,0,0\n71,0,0,20\n9,10,0,0\n8,0,10,0'''";

fn toml(sections: &[&str]) -> String {
    sections
        .iter()
        .fold("name = 'mine'\n".to_owned(), |text, keys| text + "[[section]]\nlayer_spacing = '20 mm'\n" + keys + "\n")
}

fn with_detector(sections: &[&str]) -> (Sandbox, Detector) {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("mine.toml", toml(sections));
    (sandbox, Detector::from_toml(&toml(sections)).unwrap())
}

/// The index and the energy of each cell of the first event.
fn cells(sandbox: &Sandbox, input: &str) -> Vec<(u32, f32)> {
    sandbox.run(&format!("convert {input} --detector mine.toml --force -o read.parquet"));
    let mut batches = Source::of([sandbox.path("read.parquet")]).showers(None).unwrap();
    batches.next().unwrap().unwrap()[0].deposits.cells().iter().map(|cell| (cell.index, cell.energy)).collect()
}

#[test]
fn indices_and_flat_arrays_name_the_cells_of_every_shape() {
    for sections in [&[STRIPS][..], &[HEXAGONS], &[POLAR], &[CYLINDER], &[STRIPS, HEXAGONS, SQUARES]] {
        let (sandbox, detector) = with_detector(sections);
        let expected: Vec<(u32, f32)> = (0..detector.index_count()).map(|index| (index, 1.5 + index as f32)).collect();
        let mut text = "event,layer,row,column,energy\n".to_owned();
        for &(index, energy) in &expected {
            let [layer, row, column] = detector.place(index);
            writeln!(text, "0,{layer},{row},{column},{energy}").unwrap();
        }
        sandbox.write("cells.csv", text);
        let energies = expected.iter().map(|&(_, energy)| energy).collect();
        write_hdf5(&sandbox, "flat.h5", &[("cells", vec![1, expected.len()], energies)]);
        sandbox.run("convert cells.csv --detector mine.toml -o out.npz");
        for input in ["cells.csv", "flat.h5 --axes layer,y,x", "out.npz"] {
            assert!(cells(&sandbox, input) == expected, "{input} of {sections:?}");
        }
        if detector.image().is_none() {
            sandbox.refuses("convert cells.csv --detector mine.toml -o out.npy", &["make no image", ".parquet"]);
        }
    }
}

#[test]
fn a_tables_cells_are_named_by_their_ids_or_by_the_order_of_its_lines() {
    let (sandbox, detector) = with_detector(&[TABLE]);
    sandbox.write("ids.csv", "event,cellID,energy\n0,70,1\n0,0xff,2\n0,71,3\n0,9,4\n0,8,5\n");
    write_hdf5(&sandbox, "flat.h5", &[("cells", vec![1, 5], vec![1.0, 2.0, 3.0, 4.0, 5.0])]);
    let found = cells(&sandbox, "ids.csv");
    let energy_at = |centre| found.iter().find(|&&(index, _)| detector.centre(index) == centre).unwrap().1;
    assert_eq!([[10.0, 0.0, 20.0], [0.0; 3], [0.0, 10.0, 0.0]].map(energy_at), [1.0, 2.0, 5.0]);
    assert_eq!(cells(&sandbox, "flat.h5"), found);
    sandbox.write("ids.csv", "event,cellID,energy\n0,70,1\n4,72,2\n");
    sandbox.refuses("inspect ids.csv --detector mine.toml", &["ids.csv", "event 4", "cell ID 72", "does not list"]);
}

#[test]
fn a_table_reads_as_programs_save_it() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("mine.toml", toml(&["table.file = 'cells.csv'"]));
    sandbox.write("ids.csv", "event,cell_id,energy\n0,7,1.5\n");
    for text in ["# id x y z\n# made today\n8 1.5 0 0\n7 -1.5 0 0\n", "ID;x;y;z\r\n8,0;1,5;0;0\r\n7,0;−1,5;0;0\r\n"] {
        sandbox.write("cells.csv", text);
        assert_eq!(cells(&sandbox, "ids.csv"), [(0, 1.5)], "{text}");
    }
    sandbox.write("cells.csv", "id;x;y;z\n8;1.5;0;0\n7;-1.5;0;1,200\n");
    sandbox.refuses("inspect ids.csv --detector mine.toml", &["cells.csv", "line 3", "thousands"]);
}

#[test]
fn overlaps_repeated_ids_and_hits_in_no_cell_are_refused_with_their_place() {
    let holed = format!("{SQUARES}\ncells.holes = [{{ rows = [4, 4], columns = [4, 4] }}]");
    let apart = format!("{HEXAGONS}\ngap_before = '100 mm'");
    for (sections, position, cause) in [
        (&[SQUARES][..], [4, 0, 0], "0.40 of a step from the centre of the nearest cell"),
        (&[&holed], [0, 0, 20], "has no cell: it leaves out [1, 4, 4]"),
        (&[STRIPS], [500, 0, 20], "beyond the edge"),
        (&[SQUARES, &apart], [0, 0, 250], "no layer is at that z"),
        (&[SQUARES, &apart], [90, 0, 320], "beyond the edge of the layers in \"section 2\""),
        (&[POLAR], [41, 0, 0], "beyond the edge"),
        (&[CYLINDER], [100, 10, 60], "beyond the edge"),
        (&[CYLINDER], [30, 40, 0], "radius of 50.0 mm"),
        (&[TABLE], [10, 10, 0], "no listed cell"),
    ] {
        let (sandbox, detector) = with_detector(sections);
        let [x, y, z] = position;
        let sound = detector.centre(0).map(|mm| mm.to_string()).join(",");
        sandbox.write("hits.csv", format!("event,x,y,z,energy\n5,{sound},1\n6,{sound},1\n7,{x},{y},{z},1\n"));
        let place = format!("hits.csv: event 7: the hit at x = {x}, y = {y}, z = {z} mm");
        sandbox.refuses("convert hits.csv --detector mine.toml -o out.csv", &[&place, cause]);
    }
    let (sandbox, _) = with_detector(&[STRIPS, SQUARES]);
    sandbox.write("hits.csv", "event,layer,row,column,energy\n3,19,0,8,1\n");
    let inspect = "inspect hits.csv --detector mine.toml";
    sandbox.refuses(inspect, &["event 3", "column 8", "section 1's columns count from 0 to 3"]);
    sandbox.write("mine.toml", toml(&[SQUARES, &format!("{HEXAGONS}\nz = '150 mm'")]));
    sandbox.refuses(inspect, &["mine.toml: line 5", "overlap", "z = 190.00 mm"]);
    sandbox.write("mine.toml", toml(&["table.file = 'cells.csv'"]));
    sandbox.write("cells.csv", "id,x,y,z\n1,0,0,0\n2,10,0,0\n1,20,0,0\n");
    sandbox.refuses(inspect, &["cells.csv: line 4", "cell ID 1 is already on line 2"]);
}

#[test]
fn each_section_has_its_own_mip_and_levels() {
    let [fine, coarse] =
        [(STRIPS, 0.25), (SQUARES, 500.0)].map(|(cells, mip)| format!("{cells}\nresponse.mip = '{mip} MeV'"));
    let (sandbox, _) = with_detector(&[&fine, &coarse]);
    let write = |column: &str, [front, back]: [f64; 2]| {
        let rows = (0..12).map(|event| format!("{event},0,0,0,{front}\n{event},20,0,0,{back}\n"));
        sandbox.write("hits.csv", format!("event,layer,row,column,{column}\n{}", rows.collect::<String>()));
    };
    let inspect = "inspect hits.csv --detector mine.toml";
    write("energy", [2.0, 3.0]);
    assert_eq!(cells(&sandbox, "hits.csv --units MIP"), [(0, 0.5), (960, 1500.0)]);
    write("energy", [0.0005, 1.5]);
    sandbox.refuses(inspect, &["--units GeV"]);
    let sections = sandbox.json(&format!("{inspect} --units GeV"))["sections"].take();
    assert_eq!(
        [&sections[0]["energy"], &sections[1]["energy"], &sections[1]["cells"]],
        [&json!(6.0), &json!(18000.0), &json!(12)]
    );

    let levels = "response.thresholds = ['0.5 MeV', '5 MeV', '15 MeV']";
    sandbox.write(
        "mine.toml",
        toml(&[&format!("{STRIPS}\n{levels}"), &format!("{SQUARES}\nresponse.readout = 'binary'")]),
    );
    write("Thr", [3.0, 1.0]);
    assert_eq!(cells(&sandbox, "hits.csv --units GeV"), [(0, 15.0), (960, 1.0)]);
    write("energy", [2.0, 1.0]);
    sandbox.refuses(inspect, &["--units level"]);
    assert_eq!(cells(&sandbox, "hits.csv --units level"), [(0, 5.0), (960, 1.0)]);
    assert_eq!(cells(&sandbox, "hits.csv --units energy=MeV"), [(0, 0.5), (960, 1.0)]);
    write("level", [4.0, 1.0]);
    sandbox.refuses(inspect, &["event 0", "level 4", "from 0 to 3"]);
}

#[test]
fn the_barrel_of_cms_reads_rows_and_columns_in_gev() {
    let sandbox = Sandbox::with(&["../../examples/cms-barrel.toml"]);
    sandbox.write("hits.csv", "event,row,column,energy,time\n0,169,359,2.5,nan\n0,0,0,0.0625,3\n");
    sandbox.run("convert hits.csv --detector cms-barrel.toml -o hits.root");
    for input in ["hits.csv --detector cms-barrel.toml", "hits.root"] {
        let found = sandbox.json(&format!("inspect {input}"));
        assert_eq!(
            [&found["energy"], &found["cells"], &found["extent"]["z"]],
            [&json!(2562.5), &json!(1), &json!([-1859.0, 1859.0])]
        );
    }
    sandbox.write("flat.csv", "event,x,y,energy\n0,1290,11,2.5\n");
    sandbox.refuses("inspect flat.csv --detector cms-barrel.toml", &["no column \"z\""]);
}

#[test]
fn bad_channels_and_each_sections_mip_peak_are_found_in_every_shape() {
    let hexagons = Detector::from_toml(&toml(&[HEXAGONS])).unwrap();
    let listed =
        (0..hexagons.index_count()).map(|index| hexagons.centre(index).map(|mm| mm.to_string()).join(",") + "\n");
    let table = format!("table.cells = '''x,y,z\n{}'''", listed.collect::<String>());
    for shapes in [&[STRIPS, HEXAGONS][..], &[POLAR], &[CYLINDER], &[&table]] {
        let sections: Vec<String> =
            (1..).zip(shapes).map(|(mip, cells)| format!("{cells}\nresponse.mip = '{mip} MeV'")).collect();
        let (sandbox, detector) = with_detector(&sections.iter().map(String::as_str).collect::<Vec<_>>());
        let last = detector.sections().last().unwrap();
        let [_, rows, columns] = last.volume;
        let [dead, hot] = [4, 7].map(|layer| last.index([layer, rows / 2, columns / 2]));
        let mut random = Seed::from(1).stream("muons", 0);
        let mut text = "event,layer,row,column,energy\n".to_owned();
        for event in 0..40 * rows * columns {
            let tracks = detector.sections().iter().flat_map(|section| {
                let [layers, rows, columns] = section.volume;
                (0..layers).map(move |layer| section.index([layer, event / columns % rows, event % columns]))
            });
            for index in tracks.chain((event % 4 == 0).then_some(hot)).filter(|&index| index != dead) {
                let [layer, row, column] = detector.place(index);
                writeln!(text, "{event},{layer},{row},{column},{:.3}", random.random_range(0.95..1.05)).unwrap();
            }
        }
        sandbox.write("muons.csv", text);
        let found = sandbox.json("inspect muons.csv --detector mine.toml --units MIP");
        let expected = [dead, hot].map(|index| json!([detector.place(index)]));
        assert_eq!([&found["channels"]["dead"], &found["channels"]["hot"]], expected.each_ref());
        for (mip, section) in (1..).zip(found["sections"].as_array().unwrap()) {
            assert!((section["peak"]["energy"].as_f64().unwrap() / f64::from(mip) - 1.0).abs() < 0.03, "{section}");
        }
    }
}

#[test]
fn two_billion_pixels_take_no_memory_of_their_own() {
    let (sandbox, _) = with_detector(&[
        "grid = { layers = 1200, rows = 1280, columns = 1280, pitch = '30 um' }\nresponse.readout = 'binary'",
    ]);
    let rows = (0..100).map(|event| format!("{event},0,{event},640\n{event},1199,1279,1279\n"));
    sandbox.write("pixels.csv", format!("event,layer,row,column\n{}", rows.collect::<String>()));
    // Two bytes for each pixel would not fit.
    sandbox.add_program(
        "limited",
        &format!("ulimit -v 3000000\nexec {} \"$@\" --threads 2", env!("CARGO_BIN_EXE_caloscope")),
    );
    let run = |arguments: &str| {
        let mut shell = std::process::Command::new("sh");
        let output = shell.arg("limited").args(arguments.split(' ')).current_dir(sandbox.path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run("convert pixels.csv --detector mine.toml -o pixels.parquet");
    assert!(run("inspect pixels.parquet").contains("[1199, 1279, 1279], # hot"));
    sandbox.refuses("convert pixels.parquet -o pixels.npz", &["limit", ".parquet"]);
}
