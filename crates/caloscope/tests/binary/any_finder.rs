//! `cluster` and `display` on other cells than a wall of squares, and with times.

use std::fmt::Write;

use caloscope_core::{Detector, Event, Hit};

use crate::sandbox::{Row, Sandbox};

const METHODS: [&str; 4] = ["local-maxima", "island", "radius", "clue"];

fn detector_file(section: &str) -> String {
    format!("name = 'own'\n[[section]]\nlayer_spacing = '20 mm'\n{section}\n")
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn bundled_events(sandbox: &Sandbox, file: &str) -> Vec<Event> {
    let showers = caloscope::Source::of([sandbox.path(file)]).showers(None).unwrap();
    showers.flat_map(Result::unwrap).map(|shower| shower.event).collect()
}

fn hit_table(events: impl IntoIterator<Item = Vec<Hit>>) -> String {
    let mut table = "event,x,y,z,energy\n".to_owned();
    for (event, hits) in events.into_iter().enumerate() {
        hits.iter().for_each(|Hit { x, y, z, energy, .. }| writeln!(table, "{event},{x},{y},{z},{energy}").unwrap());
    }
    table
}

#[test]
fn a_wall_of_hexagons_is_clustered_tuned_and_judged_but_takes_no_network() {
    let sandbox = Sandbox::with(&[]);
    let toml = detector_file("hexagons = { layers = 1, rows = 20, columns = 20, pitch = '20 mm' }");
    let wall = Detector::from_toml(&toml).unwrap();
    let mut truth = "event,x,y,energy\n".to_owned();
    // Each photon leaves nine tenths of its energy, in a cell and the six around it.
    let event = |event: usize| {
        let mut hits = Vec::new();
        for (row, energy) in [(3, 200.0 + event as f32), (9 + event / 10, 400.0)] {
            let cell = wall.index([0, row, 4 + event % 10]).unwrap();
            let Hit { x, y, .. } = wall.hit(cell, energy);
            writeln!(truth, "{event},{x},{y},{energy}").unwrap();
            hits.push(wall.hit(cell, 0.72 * energy));
            wall.neighbours(cell, |other, _| hits.push(wall.hit(other, 0.03 * energy)));
        }
        hits
    };
    sandbox.write("hits.csv", hit_table((0..60).map(event)));
    sandbox.write("truth.csv", truth);
    sandbox.write("wall.toml", toml);

    let summary = sandbox.json("cluster hits.csv --detector wall.toml -o clusters.csv");
    assert!(summary["clusters"] == 120 && summary["settings"].as_str().unwrap().starts_with("local-maxima,seed=auto"));
    assert!(sandbox.read("clusters.csv").starts_with("event,x,y,energy\n"));
    let events = "hits.csv --detector wall.toml --truth truth.csv";
    sandbox.run(&format!("train {events} --model clue --split 1:2:1 -o tuned.safetensors"));
    for (finder, closure) in [("", 0.9), ("--model tuned.safetensors", 1.0)] {
        let judged = &sandbox.json(&format!("evaluate {events} {finder} -o report --force"))["models"][0];
        assert!(judged["one_to_one"]["efficiency"]["value"] == 1.0 && judged["fake_fraction"]["value"] == 0.0);
        assert!((judged["energy_closure"]["value"].as_f64().unwrap() - closure).abs() < 1e-3, "{judged}");
    }
    sandbox
        .refuses(&format!("train {events} --model heatmap -o net.safetensors"), &["square grid", "hexagons", "clue"]);
}

#[test]
fn clue_makes_one_shower_of_an_electron_in_layers_and_as_points_and_two_of_two() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let electrons = bundled_events(&sandbox, "showers.parquet").into_iter().filter(|event| event.pdg == Some(11));
    let electrons: Vec<Vec<Hit>> = electrons.step_by(12).map(|event| event.hits).collect();
    let energies: Vec<f64> = electrons.iter().map(|hits| hits.iter().map(|hit| f64::from(hit.energy)).sum()).collect();
    sandbox.write("one.csv", hit_table(electrons.clone()));
    // As a barrel would see them, with the layers along x, and beside a copy.
    let twins = |hits: &Vec<Hit>| {
        let turned =
            |shift: f32| hits.iter().map(move |hit| Hit::new(hit.z + 1500.0, hit.y, hit.x + shift, hit.energy));
        turned(0.0).chain(turned(403.0)).collect()
    };
    sandbox.write("two.csv", hit_table(electrons.iter().map(twins)));
    for (events, showers) in
        [("one.csv --detector ahcal", 1), ("one.csv --detector points", 1), ("two.csv --detector points", 2)]
    {
        assert!(sandbox.run(&format!("cluster {events} -o found.csv --force")).starts_with("Used clue"));
        assert!(sandbox.read("found.csv").starts_with("event,x,y,z,energy\n"));
        let rows = sandbox.rows("found.csv");
        assert_eq!(rows.len(), showers * energies.len(), "{events}");
        for row in &rows {
            let depth = if showers == 1 { number(row, "z") } else { number(row, "x") - 1500.0 };
            let share = number(row, "energy") / energies[number(row, "event") as usize];
            assert!((0.95..1.05).contains(&share) && (50.0..400.0).contains(&depth), "{events}: {row:?}");
        }
    }
    sandbox.refuses("evaluate one.csv --detector ahcal --method clue -o report", &["one flat layer", "40 layers"]);
}

#[test]
fn a_wall_read_as_points_or_as_a_table_gives_the_clusters_of_its_grid() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    let bgo = Detector::open("bgo").unwrap();
    let cells: String =
        (0..bgo.index_count()).map(|cell| bgo.centre(cell)).map(|[x, y, _]| format!("{x},{y},0\n")).collect();
    sandbox.write("table.toml", detector_file(&format!("table.cells = '''x,y,z\n{cells}'''")));
    let events = bundled_events(&sandbox, "crystals.parquet").into_iter().map(|event| event.hits);
    sandbox.write("hits.csv", hit_table(events.filter(|hits| hits.len() > 100).take(20)));
    for method in ["island", "radius,radius=2.33cells", "clue,density_radius=1.5cells"] {
        let [grid, points, table] = ["bgo", "points", "table.toml"].map(|detector| {
            let method = format!("{method},seed=20MeV,hit=1MeV,scale=1");
            sandbox.run(&format!("cluster hits.csv --detector {detector} --method {method} -o found.csv --force"));
            Vec::from_iter(
                sandbox.rows("found.csv").iter().map(|row| ["x", "y", "energy"].map(|name| number(row, name))),
            )
        });
        assert!(grid.len() > 200 && points == grid && table == grid, "{method}");
    }
}

#[test]
fn every_finder_tells_photons_in_the_same_crystals_apart_by_their_times() {
    let sandbox = Sandbox::with(&[]);
    let mut hits = "event,x,y,energy,time\n".to_owned();
    for (energy, time) in [(300.0, 40.0), (150.0, 90.0)] {
        for (x, y, share, delay) in
            [(0, 0, 0.8, 0.0), (20, 0, 0.04, 1.0), (-20, 0, 0.04, -1.0), (0, 20, 0.04, 0.5), (0, -20, 0.04, -0.5)]
        {
            writeln!(hits, "0,{x},{y},{},{}", share * energy, time + delay).unwrap();
        }
    }
    sandbox.write("hits.csv", hits);
    sandbox.write("truth.csv", "event,x,y,energy,time\n0,0,0,300,40\n0,1,1,150,90\n");
    for finder in METHODS.map(|method| format!("--method {method}")).into_iter().chain([String::new()]) {
        sandbox.run(&format!("cluster hits.csv --detector bgo-timed {finder} -o found.csv --force"));
        let rows = sandbox.rows("found.csv");
        assert_eq!(rows.len(), 2, "{finder}");
        for (row, (energy, time)) in rows.iter().zip([(300.0, 40.0), (150.0, 90.0)]) {
            assert!(
                (number(row, "energy") / energy - 1.0).abs() < 0.1 && (number(row, "time") - time).abs() < 0.05,
                "{row:?}"
            );
        }
        let judged = sandbox
            .json(&format!("evaluate hits.csv --detector bgo-timed --truth truth.csv {finder} -o report --force"));
        assert_eq!(judged["models"][0]["one_to_one"]["efficiency"]["value"], 1.0, "{finder}");
        assert!(judged["models"][0]["core_time"]["value"].as_f64().is_some_and(|width| width < 0.1), "{finder}");
    }
    // A window that holds both makes them one, and so does a detector without timing.
    assert_eq!(
        sandbox.json("cluster hits.csv --detector bgo-timed --method radius,window=60ns -o found.csv --force")["clusters"],
        1
    );
    assert_eq!(sandbox.json("cluster hits.csv --detector bgo --method radius -o found.csv --force")["clusters"], 1);
    sandbox.write("untimed.csv", "event,x,y,energy\n0,0,0,300\n");
    sandbox.run("cluster untimed.csv --detector bgo-timed -o found.csv --force");
    assert!(!sandbox.read("found.csv").contains("time"));
    sandbox.run("cluster untimed.csv hits.csv --detector bgo-timed --method clue -o found.csv --force");
    assert_eq!(
        Vec::from_iter(sandbox.rows("found.csv").iter().map(|row| row["time"].is_empty())),
        [true, false, false]
    );

    // Exported for a detector with timing, it takes the times, and gives both clusters with theirs.
    sandbox.run("export heatmap --detector bgo-timed --check hits.csv -o timed.onnx");
    sandbox.run("export heatmap --check hits.csv -o plain.onnx");
    let [timed, plain] = ["timed", "plain"].map(|name| sandbox.read(&format!("{name}.onnx.check.txt")));
    assert!(timed.contains("\ntimes ") && timed.contains("\nclusters 3 1 2 8\n"), "{timed}");
    assert!(!plain.contains("times") && plain.contains("\nclusters 3 1 1 7\n"), "{plain}");

    assert!(sandbox.run("display hits.csv --detector bgo-timed -o event.svg").contains("heatmap finds 2 clusters"));
    assert!(sandbox.read("event.svg").contains("Time [ns]"));
}

#[test]
fn every_shape_of_cell_is_drawn_small_with_its_dead_cells_and_clusters() {
    let sandbox = Sandbox::with(&[]);
    let barrel = |layers| {
        format!("cylinder = {{ layers = {layers}, rows = 20, columns = 60, radius = '200 mm', pitch = '20 mm' }}")
    };
    for (section, words) in [
        (
            "hexagons = { layers = 1, rows = 9, columns = 9, pitch = '10 mm' }\ncells.radius = '38 mm'".to_owned(),
            "no cell",
        ),
        (
            "grid = { layers = 4, rows = 20, columns = 5, pitch = '20 mm', pitch_y = '5 mm', turned = true }"
                .to_owned(),
            "Summed over z",
        ),
        (
            "polar = { layers = 3, sectors = 8, radii = ['0 mm', '5 mm', '9 mm', '20 mm', '40 mm', '80 mm'] }"
                .to_owned(),
            "Summed over x",
        ),
        ("grid = { layers = 24, rows = 1280, columns = 1280, pitch = '30 um' }".to_owned(), "Summed over y"),
        (barrel(1), "End-on, with bars"),
        (barrel(3), "Summed over φ"),
    ] {
        let toml = detector_file(&format!("{section}\nresponse.dead = [[0, 4, 4]]"));
        let detector = Detector::from_toml(&toml).unwrap();
        let cells = (0..detector.index_count())
            .step_by(1 + detector.cell_count() / 3001)
            .filter(|&cell| detector.has_cell(cell));
        sandbox.write("own.toml", toml);
        let hits = cells.map(|cell| detector.hit(cell, 1.0 + (cell % 7) as f32)).collect();
        sandbox.write("hits.csv", hit_table([hits, vec![detector.hit(detector.index([0, 4, 4]).unwrap(), 5.0)]]));
        for event in [1, 0] {
            sandbox.run(&format!(
                "display hits.csv --detector own.toml --method clue,seed=2MeV --event {event} -o event.svg --force"
            ));
            let svg = sandbox.read("event.svg");
            assert!(svg.contains(words) && svg.contains("dead cell") && svg.contains("clue finds"), "{section}");
            assert!(svg.len() < 1_000_000 && !svg.contains("NaN") && !svg.contains("inf"), "{section}: {}", svg.len());
        }
    }
    let spiral = (0..30_000)
        .map(|step| step as f32)
        .map(|step| Hit::new(step.sqrt() * step.cos(), step.sqrt() * step.sin(), step % 30.0 * 9.0, 0.1));
    sandbox.write("points.csv", hit_table([spiral.collect()]));
    assert!(sandbox.run("display points.csv --detector points -o event.svg --force").contains("30000 points"));
    assert!(sandbox.read("event.svg").len() < 2_000_000);
}
