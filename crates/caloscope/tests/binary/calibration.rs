//! `calibrate`, `--calibration`, and the checks of a run's scale and direction.

use std::{collections::BTreeMap, f64::consts::FRAC_PI_2, fmt::Write};

use caloscope_core::{Moments, Seed, Stream};
use rand::Rng;

use crate::{identify::showers, sandbox::Sandbox};

/// Ten layers of 4 × 4 tiles, with a MIP of 2 MeV.
const TILES: &str = "name = 'tiles'\n[[section]]\nlayer_spacing = '20 mm'\n\
    grid = { layers = 10, rows = 4, columns = 4, pitch = '50 mm' }\nresponse = { mip = '2 MeV', threshold = '1 MeV' }\n";
const DEAD: usize = 4 * 16 + 5;
const HOT: usize = 7 * 16;

fn gauss(random: &mut Stream) -> f64 {
    (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt() * (4.0 * FRAC_PI_2 * random.random::<f64>()).cos()
}

/// In MIPs. Landau's distribution is drawn as a stable one, which shares nothing with the fit's table.
fn signal(random: &mut Stream) -> f64 {
    let angle = FRAC_PI_2 * random.random_range(-1.0..1.0);
    let exponential = -(1.0 - random.random::<f64>()).ln();
    let lambda = (FRAC_PI_2 + angle) * angle.tan() - (exponential * angle.cos() / (FRAC_PI_2 + angle)).ln();
    let deposit = (1.0 + 0.09 * (lambda + 0.2228)).min(100.0);
    deposit + 0.22 * deposit.sqrt() * gauss(random)
}

/// Writes muons at up to 35° and noise triggers in ADC counts, and gives each channel's true MIP and pedestal. The
/// threshold is at two thirds of the typical MIP, so it cuts into the peaks.
fn raw_run(sandbox: &Sandbox) -> Vec<[f64; 2]> {
    let random = &mut Seed::from(1).stream("raw run", 0);
    let truth: Vec<[f64; 2]> = (0..160).map(|_| [300.0 + 45.0 * gauss(random), 400.0 + 40.0 * gauss(random)]).collect();
    let [mut muons, mut noise] = [(); 2].map(|()| "event,layer,row,column,energy\n".to_owned());
    let write = |text: &mut String, event: usize, cell: usize, counts: f64| {
        writeln!(text, "{event},{},{},{},{:.0}", cell / 16, cell / 4 % 4, cell % 4, truth[cell][1] + counts).unwrap();
    };
    for event in 0..5000 {
        let [x, y, slope]: [f64; 3] = [0.0..4.0, 0.0..4.0, -0.7..0.7].map(|range| random.random_range(range));
        for layer in 0..10 {
            let column = x + slope * 0.4 * (layer as f64 - 4.5);
            let cell = 16 * layer + 4 * y as usize + column as usize;
            let counts = truth[cell.min(159)][0] * signal(random) * slope.hypot(1.0);
            if (0.0..4.0).contains(&column) && counts > 200.0 && ![DEAD, HOT].contains(&cell) {
                write(&mut muons, event, cell, counts);
            }
        }
        if event % 2 == 0 {
            write(&mut muons, event, HOT, 250.0);
        }
    }
    for (event, cell) in (0..200).flat_map(|event| (0..160).map(move |cell| (event, cell))) {
        write(&mut noise, event, cell, 20.0 * gauss(random));
    }
    sandbox.write("tiles.toml", TILES);
    sandbox.write("muons.csv", muons);
    sandbox.write("noise.csv", noise);
    truth
}

#[test]
fn inclined_muons_and_noise_triggers_give_each_channels_mip_and_pedestal() {
    let sandbox = Sandbox::with(&[]);
    let truth = raw_run(&sandbox);
    sandbox.refuses("calibrate muons.csv --detector tiles.toml -o table.csv", &["pedestal", "noise triggers"]);
    sandbox.refuses("calibrate noise.csv --detector tiles.toml -o table.csv", &["0 of 200 events have a track"]);
    let section = &sandbox.json("calibrate muons.csv noise.csv --detector tiles.toml -o table.csv")["sections"][0];
    assert_eq!((&section["dead"], &section["hot"]), (&serde_json::json!([[4, 1, 1]]), &serde_json::json!([[7, 0, 0]])));
    let [mut ratios, mut pulls] = [Moments::default(); 2];
    for (row, [mip, pedestal]) in
        sandbox.rows("table.csv").iter().zip(truth).filter(|(row, _)| row["status"] == "fitted")
    {
        let number = |name: &str| row[name].parse::<f64>().unwrap();
        assert!((number("pedestal") - pedestal).abs() < 6.0 && (number("noise") - 20.0).abs() < 4.0, "{row:?}");
        ratios.add(number("mip") / mip);
        pulls.add((number("mip") - mip) / number("mip_error"));
    }
    assert_eq!(section["fitted"], 158);
    assert!((ratios.mean() - 1.0).abs() < 0.02 && ratios.sigma() < 0.04, "{} ± {}", ratios.mean(), ratios.sigma());
    assert!((0.8..1.25).contains(&pulls.sigma()), "{}", pulls.sigma());
    assert!(
        !sandbox.read("table-report/index.html").contains("NaN")
            && sandbox.path("table-report/noise-map-1.svg").exists()
    );

    // The table's pedestals serve a later run of muons alone, and its MIPs put the tracks at one MIP.
    let again = sandbox.json("calibrate muons.csv --detector tiles.toml --calibration table.csv -o again.parquet");
    assert!((again["sections"][0]["mip"].as_f64().unwrap() / section["mip"].as_f64().unwrap() - 1.0).abs() < 1e-3);
    let peak =
        sandbox.json("inspect muons.csv --detector tiles.toml --calibration again.parquet")["peak"]["mips"].as_f64();
    assert!((0.95..1.2).contains(&peak.unwrap()), "{peak:?}");
    sandbox.refuses("inspect muons.csv --detector tiles.toml", &["--calibration"]);
}

#[test]
fn a_groups_own_table_is_read_as_it_was_saved_or_refused() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("tiles.toml", TILES);
    sandbox.write("run.csv", "event,x,y,z,energy\n0,-75,-75,0,700\n0,-25,-75,0,500\n0,25,-75,0,900\n0,75,75,20,550\n");
    let command = "convert run.csv --detector tiles.toml --calibration table.txt --force -o out.csv";
    let energies = |table: &str, options: &str| {
        sandbox.write("table.txt", table);
        sandbox.run(&format!("{command} {options}"));
        Vec::from_iter(sandbox.rows("out.csv").iter().map(|hit| hit["energy"].parse::<f64>().unwrap()))
    };
    // The third channel is masked, and the fourth is not listed.
    let due = [2.0, 1.0, 0.0, 1.0];
    for (table, options) in [
        ("layer,row,column,mip,pedestal,status\n0,0,0,300,400,ok\n0,0,1,200,400,\n0,0,2,,,dead\n", ""),
        (
            "MIP constants, layer by layer\r\n\r\nLayer;Row;Col;MPV;Ped;Dead\r\n0;0;0;300,0;400;0\r\n;;;;;\r\n0;0;1;200;400,0;0\r\n0;0;2;0;0;1",
            "",
        ),
        (
            "\u{feff}Our table of run 7 from the second week\nI J K MIP_ADC pedestal masked\n1 1 1 300 400 False\n2 1 1 200 400 False\n3 1 1 1 1 True\n",
            "--first-index 1",
        ),
        (
            "x\ty\tz\tMIP [ADC]\tPedestal [ADC]\tStatus\n-75\t-75\t0\t300\t400\tGood\n-25\t-75\t0\t200\t400\tgood\n25\t-75\t0\t9\t9\tHOT\n",
            "--first-index 1",
        ),
    ] {
        assert_eq!(energies(table, options), due, "{table}");
    }
    assert_eq!(energies("layer,row,column,factor\n0,0,0,2e-6\n0,0,1,0\n", "--units GeV"), [1.4, 0.0, 1.8, 1.1]);
    for (table, words) in [
        ("layer,row,column,gain\n0,0,0,1.1", &["\"gain\"", "divided", "multiplied"][..]),
        ("layer,row,column,mip\n0,0,0,300\n0,0,0,310", &["row 2", "twice"]),
        ("layer,row,column,mip\n0,4,0,300", &["row 1", "--first-index 1"]),
        ("layer,row,column,mip\n0,0,0,300 ADC", &["\"300 ADC\""]),
        ("layer,row,column,mip,status\n0,0,0,300,1", &["status", "\"dead\""]),
        ("layer;row;column;mip\n0;0;0;980\n0;0;1;990\n0;0;2;1,020", &["[0, 0, 2]", "thousands"]),
        ("layer,row,column,mip,offset\n0,0,0,300,400", &["\"offset\"", "\"pedestal\""]),
        ("row,column,mip\n0,0,300", &["layer"]),
        ("chip,channel,mip\n0,0,300", &["which channel", "layer, row and column"]),
        ("layer,row,column,mip\n", &["no channel"]),
    ] {
        sandbox.write("table.txt", table);
        sandbox.refuses(command, &[&["table.txt"], words].concat());
    }
}

#[test]
fn the_saturation_of_a_sipm_is_undone() {
    let sandbox = Sandbox::with(&[]);
    let limit = 7284.0 / 17.0 * 0.461;
    let read = |energy: f64| limit * (1.0 - (-energy / limit).exp());
    sandbox
        .write("run.csv", format!("event,layer,row,column,energy\n0,0,8,8,{}\n0,1,8,8,{}\n", read(0.5), read(300.0)));
    sandbox.run("convert run.csv --detector ahcal-beam --correct-saturation -o out.csv");
    for (hit, due) in sandbox.rows("out.csv").iter().zip([0.5, 300.0]) {
        assert!((hit["energy"].parse::<f64>().unwrap() / due - 1.0).abs() < 1e-5, "{hit:?}");
    }
    sandbox.refuses("inspect run.csv --detector ahcal --correct-saturation", &["sipm_pixels"]);
}

#[test]
fn a_reversed_axis_or_a_far_wrong_scale_is_refused_and_named() {
    let (sandbox, lines) = showers();
    let write = |pdg: &str, sign: f64, scale: f64| {
        let mut text = "event,x,y,z,energy\n".to_owned();
        for cells in
            lines.iter().take(80_000).map(|line| line.split(',').collect::<Vec<_>>()).filter(|cells| cells[1] == pdg)
        {
            let [z, energy] = [5, 6].map(|at| cells[at].parse::<f64>().unwrap());
            writeln!(text, "{},{},{},{},{}", cells[0], cells[3], cells[4], 585.0 + sign * (z - 585.0), scale * energy)
                .unwrap();
        }
        sandbox.write("run.csv", text);
    };
    for (pdg, sign, scale, cause, confirmation) in [
        ("11", -1.0, 1.0, "--coordinates z=-z+1170.0mm", "--coordinates z=z"),
        ("-211", -1.0, 1.0, "reversed", "--coordinates z=-z+1170.0mm"),
        ("11", 1.0, 37.0, "95% of its hits are above", "--units energy=MeV"),
        ("-211", 1.0, 0.25, "its tracks leave 0.2", "--units energy=MeV"),
    ] {
        write(pdg, sign, scale);
        sandbox.refuses("identify run.csv -o scores.csv", &[cause]);
        assert!(sandbox.json("inspect run.csv")["warning"].as_str().unwrap().contains(cause));
        sandbox.run(&format!("inspect run.csv --detector ahcal {confirmation}"));
    }
}

#[test]
#[ignore = "needs Geant4"]
fn geant4s_muons_give_back_the_simulated_gains() {
    let sandbox = Sandbox::with(&["../../examples/ahcal-uncalibrated.toml"]);
    sandbox.run("simulate --detector ahcal-uncalibrated.toml --particle mu- --energy 10GeV --events 2400 --true-calibration gains.csv -o mu.parquet");
    sandbox.run("calibrate mu.parquet -o table.csv");
    let [mut ratios, mut pulls] = [Moments::default(); 2];
    let mut statuses = BTreeMap::<[String; 2], u32>::new();
    for (found, truth) in sandbox.rows("table.csv").iter().zip(sandbox.rows("gains.csv")) {
        let [mip, error, tracks, due] = [&found["mip"], &found["mip_error"], &found["tracks"], &truth["mip"]]
            .map(|text| text.parse::<f64>().unwrap());
        if tracks >= 400.0 {
            ratios.add(mip / due);
            pulls.add((mip - due) / error);
        }
        let is_in_beam = ["row", "column"].iter().all(|axis| ["8", "9"].contains(&&*found[*axis]));
        if is_in_beam || found["status"] == "dead" {
            *statuses.entry([truth["status"].clone(), found["status"].clone()]).or_default() += 1;
        }
    }
    assert!((ratios.mean() - 1.0).hypot(ratios.sigma()) < 0.03, "{} ± {}", ratios.mean(), ratios.sigma());
    assert!((0.8..1.25).contains(&pulls.sigma()), "{}", pulls.sigma());
    assert_eq!(Vec::from_iter(statuses.keys().map(|pair| pair.join(" as "))), ["dead as dead", "ok as fitted"]);
}
