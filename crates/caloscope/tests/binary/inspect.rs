//! `inspect`.

use caloscope_core::{Detector, Seed};
use rand::Rng;
use serde_json::json;

use crate::{
    files::{sandbox, write_scaled},
    sandbox::Sandbox,
};

#[test]
fn inspect_says_what_a_file_holds() {
    let sandbox = sandbox();
    let found = sandbox.json("inspect awkward.parquet");
    assert_eq!([&found["events"], &found["hits"]], [20, 1077]);
    assert!((found["energy"].as_f64().unwrap() - 2498.572).abs() < 1e-3);
    assert_eq!(found["classes"], json!({"electron": 10, "pion": 10}));
    assert_eq!(found["fitting_detector"], "ahcal");
    assert!(sandbox.run("inspect awkward.parquet").contains("5 GeV (12), 10 GeV (8)"));
    assert!(sandbox.run("inspect images_x_y_layer.npz --axes x,y,layer").contains("energy=imgs"));
    write_scaled(&sandbox, "gev.csv", 1.0, 1e-3);
    assert!(sandbox.run("inspect gev.csv").contains("--units GeV"));
}

#[test]
fn trees_and_columns_are_listed_even_if_they_give_no_events() {
    let output = sandbox().command("inspect layouts.root").output().unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        ["run7/ntuple, 1,077 rows", "layer[], row[]", "energy[40][18][18]"].iter().all(|part| listing.contains(part))
    );
}

#[test]
fn bad_channels_and_the_mip_peak_are_found_in_a_narrow_beam() {
    let (sandbox, mut random) = (Sandbox::with(&[]), Seed::from(1).stream("muons", 0));
    let (dead, hot) = ([[0, 8, 8], [7, 8, 9], [8, 8, 9]], [30, 2, 15]);
    let mut text = "event,layer,row,column,energy\n".to_owned();
    for event in 0..1500 {
        let [row, column] = [(); 2].map(|()| 7 + random.random_range(0..2) + random.random_range(0..3));
        let track = (0..40).map(|layer| [layer, row, column]).filter(|place| !dead.contains(place));
        for [layer, row, column] in track.chain((event % 4 == 0).then_some(hot)) {
            let mips = 0.9 + 0.1 * (random.random::<f64>() + random.random::<f64>()) + random.random::<f64>().powi(8);
            text += &format!("{event},{layer},{row},{column},{mips:.3}\n");
        }
    }
    sandbox.write("muons.csv", text);
    let found = sandbox.json("inspect muons.csv --detector ahcal --units MIP");
    assert_eq!([&found["channels"]["dead"], &found["channels"]["hot"]], [&json!(dead), &json!([hot])]);
    assert!((found["peak"]["mips"].as_f64().unwrap() - 1.0).abs() < 0.03, "{}", found["peak"]);

    let printed = sandbox.run("inspect muons.csv");
    assert!(printed.contains("add --units MIP"), "{printed}");
    let ahcal = String::from(Detector::open("ahcal").unwrap());
    sandbox.write("masked.toml", ahcal.replace("[response]\n", &printed[printed.find("[response]").unwrap()..]));
    let masked = &sandbox.json("inspect muons.csv --detector masked.toml --units MIP")["channels"];
    assert_eq!([&masked["dead"], &masked["hot"]], [&json!([]); 2]);
    assert_eq!(masked["listed"].as_array().unwrap().len(), 4);
}

#[test]
fn sound_showers_show_no_bad_channel() {
    let sandbox = Sandbox::with(&["assets/showers.parquet", "assets/crystals.parquet"]);
    for name in ["showers", "crystals"] {
        let channels = &sandbox.json(&format!("inspect {name}.parquet"))["channels"];
        assert_eq!([&channels["dead"], &channels["hot"]], [&json!([]); 2], "{name}");
        assert!(channels["judged"].as_u64().unwrap() > 500, "{channels}");
    }
}

#[test]
fn the_mip_peak_ignores_what_piles_up_at_the_threshold_and_follows_the_scale() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let mut random = Seed::from(1).stream("noise", 0);
    sandbox.run("convert showers.parquet -o showers.csv");
    let all_hits = sandbox.rows("showers.csv");
    let hits: Vec<_> = all_hits.iter().filter(|hit| hit["pdg"] == "-211").take(30_000).collect();
    let mut peak_at = |scale: f64| {
        let mut text = "event,x,y,z,energy\n".to_owned();
        for hit in &hits {
            let [event, x, y, z] = ["event", "x", "y", "z"].map(|name| &hit[name]);
            text += &format!("{event},{x},{y},{z},{}\n", scale * hit["energy"].parse::<f64>().unwrap());
            if random.random_bool(0.2) {
                let [x, y] = [(); 2].map(|()| 40.3 * (f64::from(random.random_range(0..18)) - 8.5));
                text += &format!("{event},{x},{y},{},{}\n", 30 * random.random_range(0..40), scale * 0.25);
            }
        }
        sandbox.write("scaled.csv", text);
        sandbox.json("inspect scaled.csv --detector ahcal")["peak"]["mips"].as_f64().unwrap()
    };
    for scale in [0.4, 1.0, 3.0] {
        let mips = peak_at(scale);
        assert!((0.95..1.1).contains(&(mips / scale)), "{mips} MIP at a scale of {scale}");
    }
    // The core of an electron's shower is as narrow as a track, and must not pass for one.
    let text = sandbox.read("showers.csv");
    let electrons = text.lines().filter(|line| line.split(',').nth(1) != Some("-211"));
    sandbox.write("electrons.csv", electrons.map(|line| format!("{line}\n")).collect::<String>());
    let found = sandbox.json("inspect electrons.csv --detector ahcal");
    assert!(found["classes"]["pion"].is_null() && found["peak"].is_null(), "{}", found["peak"]);
}
