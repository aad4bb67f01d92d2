//! The user's own branches: as labels, in cuts, and carried along.

use std::fmt::Write;

use crate::{identify::showers, sandbox::Sandbox};

/// The first 200 showers as `run.csv`, without their truth. Even events are electrons, and fire the Cherenkov counter.
fn beam_run() -> Sandbox {
    let (sandbox, lines) = showers();
    let mut text = "event,x,y,z,energy,Cherenkov,Time_Stamp,spill,tdc\n".to_owned();
    for (line, cells) in lines.iter().map(|line| line.split(',').collect::<Vec<_>>()).enumerate() {
        let event: u32 = cells[0].parse().unwrap();
        if event < 200 {
            let stamp = 1_700_000_000.125 + f64::from(event);
            writeln!(text, "{event},{},{},{stamp},=s{},{line}", cells[3..].join(","), 1 - event % 2, event / 100)
                .unwrap();
        }
    }
    sandbox.write("run.csv", text);
    sandbox.run("convert run.csv --detector ahcal -o run.root");
    sandbox
}

#[test]
fn branches_survive_every_format_that_can_hold_them() {
    let sandbox = beam_run();
    sandbox.run("convert run.root -o run.parquet");
    sandbox.run("convert run.parquet -o run.npz");
    for (file, lost) in [("run.root", true), ("run.parquet", true), ("run.npz", false)] {
        let output = sandbox.command(&format!("convert {file} -o back.csv --force")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("cannot hold tdc"), lost, "{output:?}");
        let last = sandbox.rows("back.csv").pop().unwrap();
        assert_eq!(["Cherenkov", "Time_Stamp", "spill"].map(|name| &last[name]), ["0", "1700000199.125", "'=s1"]);
    }
    assert_eq!(sandbox.json("inspect run.parquet --where tdc[1]==1")["events"], 1);

    sandbox.run("identify run.root --keep pion --efficiency 99% --branches cherenkov -o pions.csv");
    let pions = sandbox.rows("pions.csv");
    assert!(pions.iter().all(|hit| hit["Cherenkov"] == "0" || hit["event"].ends_with(['0', '2', '4', '6', '8'])));
    assert!(pions.len() > 1000 && !pions[0].contains_key("spill"));
}

#[test]
fn a_branch_labels_and_cuts_events() {
    let sandbox = beam_run();
    let labels = "--columns class=Cherenkov --class-names 1=electron,0=Pion";
    for file in ["run.root", "run.csv"] {
        let found =
            sandbox.json(&format!("inspect {file} {labels} --where spill=='=s1' --where Time_Stamp<1700000150.5"));
        assert_eq!(found["classes"], serde_json::json!({"electron": 26, "pion": 25}));
        assert_eq!(found["skipped"]["cut_events"][file]["failed"], 149);
    }
    sandbox.write("beam.toml", "where = 'Cherenkov & 1'\nclass_names = '1=electron'\ncolumns.class = 'Cherenkov'");
    assert_eq!(sandbox.json("inspect run.root --reading beam.toml --where event<10")["classes"]["electron"], 5);
    for (options, words) in [
        ("--where Cherenkof==1", &["Did you mean \"Cherenkov\""][..]),
        ("--where Cherenkov==2", &["no event passes"]),
        ("--where tdc>0", &["tdc[0]"]),
        ("--where Cherenkov>5GeV", &["without a unit"]),
        ("--class-names 1=electron", &["--columns class="]),
        ("--columns class=Cherenkov --class-names 1=electron", &["event 1", "\"0\"", "--where"]),
        ("--branches energy", &["\"energy\""]),
    ] {
        sandbox.refuses(&format!("convert run.root {options} -o out.parquet"), words);
    }
}

#[test]
fn a_friend_tree_keeps_the_entries_of_cut_events_and_holds_the_pass_flag() {
    let sandbox = beam_run();
    let selection = "run.root --where event>=100 --keep pion --efficiency 99%";
    let kept = sandbox.json(&format!("identify {selection} -o pions.parquet"))["kept"].as_u64().unwrap();
    assert_eq!(sandbox.json(&format!("identify {selection} --flag -o friend.root"))["passed"], kept);
    let friend = caloscope::PlainTable::read(&sandbox.path("friend.root"), &|name| name == "pass").unwrap();
    let flags = &friend.numbers[0].1;
    assert!(flags.len() == 200 && flags[..100].iter().all(|flag| flag.is_nan()));
    assert!(flags[100..].iter().sum::<f64>() == kept as f64 && kept.abs_diff(50) < 4, "{kept}");
}

#[test]
fn selected_pions_of_a_mixed_run_meet_simulated_pions() {
    let sandbox = beam_run();
    sandbox.run("convert showers.parquet --where pdg==-211&&event>=200&&event<400 -o pions.parquet");
    sandbox.write("raw.toml", "where = 'Time_Stamp > 0'");
    let compare = "compare pions.parquet run.csv --reading-b raw.toml --force -o report";
    let mixed = sandbox.json(compare);
    let selected = sandbox.json(&format!("{compare} --keep pion --efficiency 99%"));
    assert!(mixed["auc"][0]["low"].as_f64().unwrap() > 0.6, "{mixed}");
    assert!((selected["auc"][0]["value"].as_f64().unwrap() - 0.5).abs() < 0.15, "{selected}");
    assert_eq!(selected["groups"][0]["name"], "selected pion");
    assert!(selected["files"][1]["rejected"].as_u64().unwrap().abs_diff(100) < 5);
}
