//! The built-in finder in noise, beside dead crystals and on other walls; its crystals; and what `evaluate` says of a wall.

use std::{collections::BTreeMap, sync::LazyLock};

use caloscope::{Cluster, Model};
use caloscope_core::{Detector, Event, Hit, Photon, Seed};
use rand::Rng;

use crate::sandbox::{Row, Sandbox};

const SIDE: usize = 29;

/// Geant4's photons away from the edge, each with its event's hits.
fn lone_photons() -> &'static [(Photon, Vec<Hit>)] {
    static PHOTONS: LazyLock<Vec<(Photon, Vec<Hit>)>> = LazyLock::new(|| {
        let sandbox = Sandbox::with(&[]);
        sandbox.run("simulate --detector bgo --multiplicity 1 --energy 100MeV..1GeV --events 700 -o lone.parquet");
        let showers = caloscope::Source::of([sandbox.path("lone.parquet")]).showers(None).unwrap();
        let events =
            showers.flat_map(Result::unwrap).map(|shower| (shower.event.photons.unwrap()[0], shower.event.hits));
        events.filter(|(photon, _)| photon.x.abs().max(photon.y.abs()) < 230.0).collect()
    });
    &PHOTONS
}

/// Adds noise to every crystal, and keeps those above the threshold. Both are in MeV.
fn read_out(hits: &[Hit], [noise, threshold]: [f32; 2], number: usize) -> Event {
    let mut random = Seed::from(1).stream("noise", number as u64);
    let mut image = [0.0; SIDE * SIDE].map(|_: f32| {
        let [radius, angle] = [1.0 - random.random::<f32>(), random.random()];
        noise * (-2.0 * radius.ln()).sqrt() * (std::f32::consts::TAU * angle).cos()
    });
    let at = |mm: f32| (mm / 20.0 + 14.5) as usize;
    hits.iter().for_each(|hit| image[at(hit.y) * SIDE + at(hit.x)] += hit.energy);
    let mm = |at: usize| 20.0 * (at as f32 - 14.0);
    let hits = (0..SIDE * SIDE).map(|cell| Hit::new(mm(cell % SIDE), mm(cell / SIDE), 0.0, image[cell]));
    Event { hits: hits.filter(|hit| hit.energy > threshold).collect(), ..Event::default() }
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_by(f32::total_cmp);
    values[values.len() / 2]
}

fn bgo_with(keys: &str) -> String {
    String::from(Detector::open("bgo").unwrap()) + keys
}

#[test]
#[ignore = "needs Geant4"]
fn noise_that_nobody_states_neither_adds_to_a_photon_nor_passes_for_one() {
    let model = Model::open("heatmap").unwrap();
    let lone = lone_photons();
    for readout in [[2.0, 0.0], [3.0, 6.0], [5.0, 0.0], [5.0, 15.0]] {
        let events: Vec<_> =
            lone.iter().enumerate().map(|(number, (_, hits))| read_out(hits, readout, number)).collect();
        let found = model.cluster(&events).unwrap();
        let single = |(found, (photon, _)): (&caloscope::EventClusters, &(Photon, _))| {
            <[Cluster; 1]>::try_from(&found.clusters[..]).ok().map(|[cluster]| (cluster, photon.energy))
        };
        let pairs: Vec<_> = found.iter().zip(lone).filter_map(single).collect();
        let response = median(pairs.iter().map(|(cluster, energy)| cluster.energy / energy).collect());
        let pull = |(cluster, energy): &(Cluster, f32)| (cluster.energy - energy).abs() / cluster.errors.unwrap()[2];
        // Half of a Gaussian is within 0.67 σ.
        let pull = median(pairs.iter().map(pull).collect());
        assert!(pairs.len() * 100 > lone.len() * 96 && (response - 1.0).abs() < 0.02, "{readout:?}: {response}");
        assert!(
            (0.5..0.85).contains(&pull) && found.iter().all(|found| found.out_of_range == Some(false)),
            "{readout:?}: {pull}"
        );

        let empty: Vec<_> = (0..500).map(|number| read_out(&[], readout, number)).collect();
        let invented: usize = model.cluster(&empty).unwrap().iter().map(|found| found.clusters.len()).sum();
        assert!(invented <= 5, "{readout:?}: {invented}");
    }
    let beyond = model.cluster(&[read_out(&[], [15.0, 0.0], 0)]).unwrap();
    assert_eq!(beyond[0].out_of_range, Some(true));
}

#[test]
#[ignore = "needs Geant4"]
fn photons_on_and_beside_a_dead_crystal_get_their_energy_back_with_errors_that_hold() {
    let detector = Detector::from_toml(&bgo_with("[response]\ndead = [[0, 14, 14]]")).unwrap();
    let model = Model::open("heatmap").unwrap().for_detector(&detector.into()).unwrap();
    let lone = lone_photons();
    let mut pulls = Vec::new();
    for place in (0..9).map(|at| [at % 3 - 1, at / 3 - 1].map(|crystals| 20.0 * crystals as f32)) {
        let moved = |(photon, hits): &(Photon, Vec<Hit>)| {
            let [x, y] = [photon.x, photon.y].map(|mm| 20.0 * (mm / 20.0).round());
            let hits = hits.iter().map(|hit| Hit { x: hit.x - x + place[0], y: hit.y - y + place[1], ..*hit });
            Event { hits: hits.filter(|hit| hit.x.abs().max(hit.y.abs()) < 290.0).collect(), ..Event::default() }
        };
        let found = model.cluster(&Vec::from_iter(lone.iter().map(moved))).unwrap();
        let pairs =
            found.iter().zip(lone).filter_map(|(found, (photon, _))| Some((*found.clusters.first()?, photon.energy)));
        let pairs = Vec::from_iter(pairs);
        let response = median(pairs.iter().map(|(cluster, energy)| cluster.energy / energy).collect());
        assert!(pairs.len() * 10 > lone.len() * 8 && (0.8..1.15).contains(&response), "{place:?}: {response}");
        pulls.extend(pairs.iter().map(|(cluster, energy)| (cluster.energy - energy) / cluster.errors.unwrap()[2]));
    }
    let far = pulls.iter().filter(|pull| pull.abs() > 4.0).count();
    assert!(far * 50 <= pulls.len(), "{far} of {}", pulls.len());
}

#[test]
#[ignore = "needs Geant4"]
fn a_turned_event_gives_the_turned_clusters() {
    let model = Model::open("heatmap").unwrap();
    let lone = lone_photons();
    let [plain, turned] = [|hit: &Hit| *hit, |hit: &Hit| Hit { x: -hit.y, y: hit.x, ..*hit }].map(|turn| {
        let events = lone.iter().map(|(_, hits)| Event { hits: hits.iter().map(turn).collect(), ..Event::default() });
        model.cluster(&Vec::from_iter(events)).unwrap()
    });
    let misses = plain.iter().zip(&turned).map(|(plain, turned)| {
        let [plain, turned] = [plain, turned].map(|found| found.clusters[0]);
        (turned.x + plain.y).hypot(turned.y - plain.x)
    });
    assert!(median(misses.collect()) < 0.3);
}

#[test]
fn the_built_in_finder_moves_to_a_wall_of_another_size() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    sandbox.write("large.toml", bgo_with("").replace("rows = 29", "rows = 41").replace("columns = 29", "columns = 93"));
    sandbox.run(
        "train crystals.parquet --detector large.toml --from heatmap --epochs 1 --split 3:1:6 -o large.safetensors",
    );
    let evaluation =
        sandbox.json("evaluate crystals.parquet --detector large.toml --model large.safetensors -o report");
    assert!(evaluation["models"][0]["one_to_one"]["efficiency"]["value"].as_f64() > Some(0.88), "{evaluation}");
}

#[test]
fn every_finder_writes_the_crystals_that_make_its_clusters() {
    let sandbox = Sandbox::with(&[
        "assets/crystals.parquet",
        "assets/showers.parquet",
        "tests/released/format-1/heatmap.safetensors",
    ]);
    let number = |row: &Row, name: &str| row[name].parse::<f64>().unwrap();
    for (finder, tolerance) in
        [("", 0.15), ("--model heatmap.safetensors", 0.15), ("--method local-maxima,scale=1", 1e-4)]
    {
        sandbox.run(&format!("cluster crystals.parquet {finder} -o clusters.csv --force"));
        sandbox.run(&format!("cluster crystals.parquet {finder} --crystals -o shares.csv --force"));
        let (clusters, rows) = (sandbox.rows("clusters.csv"), sandbox.rows("shares.csv"));
        let by_cluster: Vec<_> =
            rows.chunk_by(|a, b| a["event"] == b["event"] && a["cluster"] == b["cluster"]).collect();
        assert_eq!(by_cluster.len(), clusters.len());
        let mut misses = Vec::new();
        for (cluster, crystals) in clusters.iter().zip(by_cluster) {
            assert!(cluster.iter().all(|(name, value)| crystals[0][name] == *value), "{cluster:?}");
            assert!(!finder.is_empty() || number(cluster, "energy") >= 10.0);
            let sum: f64 = crystals.iter().map(|row| number(row, "share") * number(row, "crystal_energy")).sum();
            misses.push((sum / number(cluster, "energy") - 1.0).abs() as f32);
        }
        assert!(median(misses) < tolerance, "{finder}");
        let mut shares = BTreeMap::<_, f64>::new();
        for row in &rows {
            *shares.entry(["event", "crystal_x", "crystal_y"].map(|name| &row[name])).or_default() +=
                number(row, "share");
        }
        assert!(
            shares.values().all(|&sum| sum < 1.0001)
                && median(shares.values().map(|&sum| sum as f32).collect()) > 0.999
        );
    }
    sandbox.refuses("cluster showers.parquet --crystals -o out.csv", &["--crystals needs a detector of one layer"]);
    sandbox.run("display crystals.parquet --event 3 -o event.svg");
    assert!(sandbox.read("event.svg").matches("#56b4e9").count() > 10);
}

#[test]
fn evaluate_gives_the_core_resolution_of_each_region_and_the_mass_from_a_target() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("wall.toml", bgo_with("target_distance = '1 m'"));
    let [mut hits, mut truth, mut found] = ["event,x,y,energy\n"; 3].map(str::to_owned);
    let mut random = Seed::from(1).stream("pairs", 0);
    for event in 0..3000 {
        // Two equal photons of a mass of 135 MeV, which are measured to 3% / √E inside and to 20% at the edge.
        let x = 20.0 * random.random_range(3..15) as f64;
        let energy = 67.5 * x.hypot(1000.0) / x;
        let resolution = if x > 250.0 { 0.2 } else { 0.03 / (energy / 1e3).sqrt() };
        for x in [-x, x] {
            let error = (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
            hits += &format!("{event},{x},0,{}\n", energy * random.random_range(0.8..0.9));
            truth += &format!("{event},{x},0,{energy}\n");
            found += &format!("{event},{x},0,{}\n", energy * (1.0 + resolution * error));
        }
    }
    found += "0,0,100,3\n";
    [("hits.csv", hits), ("truth.csv", truth), ("found.csv", found)]
        .into_iter()
        .for_each(|(name, text)| sandbox.write(name, text));
    let evaluation =
        sandbox.json("evaluate hits.csv --detector wall.toml --truth truth.csv --results found.csv -o report");
    let figure =
        |name: &str| evaluation.pointer(&format!("/models/1/{name}")).and_then(|value| value.as_f64()).unwrap();
    assert!((figure("two_photon_mass/peak/value") - 135.0).abs() < 0.6, "{evaluation}");
    assert!((figure("inner/resolution_fit/stochastic/value") - 0.03).abs() < 0.005, "{evaluation}");
    assert!(figure("whole_face/energy/sigma/value") > 1.3 * figure("inner/energy/sigma/value"));
    // The soft row counts too.
    assert_eq!(figure("fake_fraction/passed"), 1.0);
    assert!(
        ["mass", "core-resolution", "core-resolution-inner"]
            .iter()
            .all(|plot| sandbox.path(&format!("report/{plot}.svg")).exists())
    );
}
