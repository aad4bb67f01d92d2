//! `simulate`. The tests that need Geant4 use small detectors and soft particles, to be quick.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::Command,
    thread,
    time::Duration,
};

use caloscope_core::Detector;

use crate::{
    job::{Job, wait_until},
    sandbox::Sandbox,
};

const BEAM: &str = "simulate --detector ahcal --particle e-,pi- --energy 1GeV..3GeV";

/// So narrow that every crystal is at an edge, and much energy crosses it.
pub const NARROW: &str = r#"
    name = "narrow"
    layer = [{ material = "G4_BGO", thickness = "60 mm", sensitive = true }]
    grid = { layers = 1, rows = 2, columns = 3, pitch = "4 mm" }
    pileup = { max_photons = 1, mean_energy = "15 MeV", energy_spread = "0 MeV" }
"#;

/// So small that its library is quick to build, and that showers leave it everywhere.
const THIN: &str = r#"
    name = "thin"
    cover = [{ material = "G4_Al", thickness = "3 mm" }]
    layer = [{ material = "G4_W", thickness = "4 mm" }, { material = "G4_Si", thickness = "1 mm", sensitive = true }]
    grid = { layers = 4, rows = 12, columns = 12, pitch = "5 mm" }
    cells = { holes = [{ rows = [10, 11], columns = [10, 11] }] }
    response = { threshold = "0.1 MeV" }
"#;

/// A sandbox with `own.toml`, which is `ahcal` with one change.
fn with_changed_ahcal(from: &str, to: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("own.toml", String::from(Detector::open("ahcal").unwrap()).replace(from, to));
    sandbox
}

/// The x, y, z and energy of the hits of each event that has some.
fn read_hits(sandbox: &Sandbox, name: &str) -> Vec<Vec<[f64; 4]>> {
    let mut events = BTreeMap::<String, Vec<_>>::new();
    let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_path(sandbox.path(name)).unwrap();
    for row in reader.deserialize::<BTreeMap<String, String>>().map(Result::unwrap) {
        if !row["energy"].is_empty() {
            let hit = ["x", "y", "z", "energy"].map(|column| row[column].parse().unwrap());
            events.entry(row["event"].clone()).or_default().push(hit);
        }
    }
    events.into_values().collect()
}

/// The mean over events of a sum over hits, and the error of that mean.
fn mean_sum(events: &[Vec<[f64; 4]>], term: impl Fn([f64; 4]) -> f64) -> (f64, f64) {
    let sums: Vec<f64> = events.iter().map(|hits| hits.iter().copied().map(&term).sum()).collect();
    let count = sums.len() as f64;
    let mean = sums.iter().sum::<f64>() / count;
    (mean, sums.iter().map(|sum| (sum - mean).powi(2)).sum::<f64>().sqrt() / count)
}

#[test]
fn bad_requests_are_refused_before_geant4_is_needed() {
    let sandbox = with_changed_ahcal("half_width = \"40.3 mm\"", "half_width = \"1 m\"");
    for (arguments, words) in [
        ("ahcal --particle pion- --energy 5GeV", "unknown particle"),
        ("ahcal --particle e- --energy 5", "no unit"),
        ("ahcal --particle e- --energy 9GeV..2GeV", "backwards"),
        ("ahcal --particle e- --energy 0GeV..2GeV", "from 1 keV to 10 TeV"),
        ("ahcal --particle e-,electron --energy 5GeV", "e- is given twice"),
        ("ahcal --particle e- --energy 5GeV,5000MeV", "5GeV is given twice"),
        ("ahcal --particle e-", "needs a beam"),
        ("ahcal --particle e- --energy 5GeV --beam x=340mm", "the face ends"),
        ("ahcal --particle e- --energy 5GeV --beam angel=3deg", "Did you mean \"angle\""),
        ("ahcal --particle e- --energy 5GeV --beam angle=3", "no unit"),
        ("ahcal --particle e- --energy 5GeV --beam angle=80deg", "the limit is 60"),
        ("ahcal --particle e- --energy steep:1GeV..2GeV", "unknown spectrum"),
        ("ahcal --particle e- --energy 5GeV --beam angle=20deg..0deg", "backwards"),
        ("ahcal --particle e- --energy 5GeV --beam angle=5deg,target_distance=1m", "a target gives"),
        ("bgo --multiplicity 0", "no event has a particle"),
        ("bgo --beam x=0mm --fast", "Leave it out for a --beam that is aimed"),
        ("bgo --energy 1GeV,2GeV --fast", "Make a file of each"),
        ("hcal", "Did you mean \"ahcal\""),
        ("own.toml --particle e- --energy 5GeV", "own.toml: line 30: with this `half_width`"),
    ] {
        sandbox.refuses(&format!("simulate --events 1 -o out.parquet --detector {arguments}"), &[words]);
    }
    sandbox.refuses(&format!("{BEAM} --events 0 -o out.parquet"), &["from 1 to"]);
    sandbox.refuses(&format!("{BEAM} --events {} -o out.parquet", u64::MAX), &["from 1 to"]);
    sandbox.refuses(&format!("{BEAM} --events 1 -o out.docx"), &["out.docx", "parquet"]);
    sandbox.refuses(&format!("{BEAM} --events 1 -o own.toml"), &["--force"]);
}

#[test]
fn without_geant4_the_error_says_how_to_install_it() {
    let sandbox = Sandbox::with(&[]);
    for arguments in [BEAM, "simulate --detector bgo --fast"] {
        let mut command = sandbox.command(&format!("{arguments} --events 1 -o out.parquet"));
        let output = command.env("PATH", sandbox.path("")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("conda create"));
        assert_eq!(sandbox.files(), [""; 0]);
    }
}

#[test]
#[ignore = "needs Geant4"]
fn a_seed_gives_the_same_events_for_any_thread_count() {
    let sandbox = Sandbox::with(&[]);
    let events = |options: &str| {
        sandbox.run(&format!("{BEAM} --events 30 {options} --force -o out.csv"));
        sandbox.read("out.csv")
    };
    let alone = events("--threads 1");
    assert_eq!(alone, events("--threads 3"));
    assert_ne!(alone, events("--seed 2"));
    assert_ne!(alone, events("--reserved"));
    assert_eq!(sandbox.files(), ["out.csv"]);
}

#[test]
#[ignore = "needs Geant4"]
fn a_muon_leaves_a_mip_in_every_layer() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run("simulate --detector ahcal --particle mu- --energy 10GeV --events 50 -o muons.csv");
    let hits = read_hits(&sandbox, "muons.csv").concat();
    for layer in 0..40 {
        assert!(hits.iter().filter(|hit| hit[2] == f64::from(layer) * 30.0).count() >= 48, "layer {layer}");
    }
    // The most probable deposit: the middle of the narrowest range that holds a third of the hits.
    let mut energies: Vec<f64> = hits.iter().map(|hit| hit[3]).collect();
    energies.sort_by(f64::total_cmp);
    let ranges = energies.iter().zip(&energies[energies.len() / 3..]);
    let (low, high) = ranges.min_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0))).unwrap();
    let mip = Detector::open("ahcal").unwrap().sections()[0].response.mip.unwrap().0;
    assert!(((low + high) / 2.0 / mip - 1.0).abs() < 0.1, "{low} to {high} MeV");
}

#[test]
#[ignore = "needs Geant4"]
fn a_thick_crystal_collects_an_electrons_energy_around_the_beam() {
    let sandbox = Sandbox::with(&[]);
    let block = r#"
        name = "block"
        layer = [{ material = "G4_PbWO4", thickness = "100 mm", sensitive = true }]
        grid = { layers = 4, rows = 31, columns = 41, pitch = "10 mm" }
    "#;
    sandbox.write("block.toml", block);
    sandbox.run("simulate --detector block.toml --particle e- --energy 500MeV --events 50 -o out.csv");
    let events = read_hits(&sandbox, "out.csv");
    let (energy, _) = mean_sum(&events, |[.., energy]| energy);
    assert!((490.0..=500.0).contains(&energy), "{energy} MeV");
    for axis in [0, 1] {
        let (centre, _) = mean_sum(&events, |hit| hit[axis] * hit[3] / energy);
        assert!(centre.abs() < 1.0, "{centre} mm");
    }
}

#[test]
#[ignore = "needs Geant4"]
fn a_killed_run_resumes_to_the_events_of_an_unbroken_one() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(&format!("{BEAM} --events 150 -o unbroken.csv"));
    let arguments = format!("{BEAM} --events 150 --threads 1 -o out.csv");
    let journal_size = || fs::metadata(sandbox.path("out.csv.partial")).map_or(0, |file| file.len());

    let job = Job::start(&sandbox, &arguments);
    wait_until("some events were finished", || journal_size() > 5000);
    drop(job);
    sandbox.refuses(&format!("{arguments} --seed 2"), &["out.csv.partial", "another simulation"]);

    // Neither a comment nor another spelling makes it another detector.
    let ahcal = String::from(Detector::open("ahcal").unwrap());
    sandbox.write("reworded.toml", format!("# A comment.\n{}", ahcal.replace("40.3 mm", "4.03 cm")));
    let arguments = arguments.replace("ahcal", "reworded.toml");
    let (mut job, before) = (Job::start(&sandbox, &arguments), journal_size());
    wait_until("more events were finished", || journal_size() > before + 5000);
    job.press_ctrl_c();
    assert_eq!(job.0.wait().unwrap().code(), Some(130));
    assert_eq!(sandbox.files(), ["out.csv.partial", "reworded.toml", "unbroken.csv"]);

    let resumed = sandbox.command(&arguments).output().unwrap();
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("Resuming"));
    // The files' comments hold the detector's text.
    let rows = |name| sandbox.read(name).lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    assert_eq!(rows("out.csv"), rows("unbroken.csv"));
    assert_eq!(sandbox.files(), ["out.csv", "reworded.toml", "unbroken.csv"]);
}

#[test]
#[ignore = "needs Geant4"]
fn geant4_ends_with_the_run_even_within_a_shower() {
    let sandbox = Sandbox::with(&[]);
    // Each of these events takes Geant4 many minutes.
    let heavy = NARROW.replace("max_photons = 1", "max_photons = 1000").replace("15 MeV", "10 TeV");
    sandbox.write("heavy.toml", heavy.replace("60 mm", "600 mm").replace("4 mm", "400 mm"));
    let start = || {
        let job = Job::start(&sandbox, "simulate --detector heavy.toml --events 9 --threads 2 -o out.parquet");
        wait_until("Geant4 started", || job.processes().iter().filter(|name| name.contains("driver")).count() == 2);
        thread::sleep(Duration::from_secs(1));
        job
    };

    let mut job = start();
    job.press_ctrl_c();
    assert_eq!(job.0.wait().unwrap().code(), Some(130));
    assert_eq!(job.processes(), [""; 0]);
    assert_eq!(sandbox.files(), ["heavy.toml"]);

    let mut job = start();
    job.0.kill().unwrap();
    wait_until("Geant4 ended", || job.processes().is_empty());
    assert!(!sandbox.path("out.parquet").exists());
}

#[test]
#[ignore = "needs Geant4"]
fn what_geant4_cannot_do_is_reported_in_its_words() {
    for (from, to, words) in [
        ("QGSP_BERT", "QGSP_ERNIE", ["unknown physics list", "QGSP_ERNIE"]),
        ("0.5 mm", "1e-12 mm", ["Geant4 stopped", "Dimensions too small"]),
    ] {
        let arguments = "simulate --detector own.toml --particle e- --energy 1GeV --events 4 -o out.parquet";
        with_changed_ahcal(from, to).refuses(arguments, &words);
    }
}

#[test]
#[ignore = "needs Geant4"]
fn mixed_photons_leak_at_the_edges_as_transported_ones_do() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("narrow.toml", NARROW);
    let arguments = "simulate --detector narrow.toml --events 60000";
    // Two at once, which on first use both want to build the library.
    let mut twin = Job::start(&sandbox, &format!("{arguments} --fast --threads 1 -o twin.csv"));
    let origin = &sandbox.json(&format!("{arguments} --fast -o fast.csv"))["origin"];
    assert!(origin["library"].is_string(), "{origin}");
    assert!(twin.0.wait().unwrap().success());
    assert!(sandbox.read("twin.csv") == sandbox.read("fast.csv"));

    sandbox.run(&format!("{arguments} -o full.csv"));
    let [fast, full] = ["fast.csv", "full.csv"].map(|name| read_hits(&sandbox, name));
    let terms: [fn([f64; 4]) -> f64; 3] = [|_| 1.0, |[.., energy]| energy, |[x, .., energy]| x.abs() * energy];
    for term in terms {
        let [(fast, fast_error), (full, full_error)] = [&fast, &full].map(|events| mean_sum(events, term));
        assert!((fast - full).abs() < 4.0 * fast_error.hypot(full_error), "{fast} against {full} ± {full_error}");
    }
}

#[test]
#[ignore = "needs Geant4"]
fn frozen_showers_match_full_ones_where_they_leak_on_every_side() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("thin.toml", THIN);
    // Inclined, beside the edge, and towards the hole.
    let arguments =
        "simulate --detector thin.toml --particle e- --energy 2GeV --beam x=-25mm,y=20mm,angle=25deg --events 1500";
    // Two at once, which on first use both want to build the library.
    let mut twin = Job::start(&sandbox, &format!("{arguments} --fast --threads 1 -o twin.csv"));
    let origin = &sandbox.json(&format!("{arguments} --fast -o fast.csv"))["origin"];
    assert!(origin["library"].is_string() && origin["request"].as_str().unwrap().contains("25 deg"), "{origin}");
    assert!(twin.0.wait().unwrap().success());
    assert!(sandbox.read("twin.csv") == sandbox.read("fast.csv"));

    assert!(sandbox.json(&format!("{arguments} -o full.csv"))["origin"]["library"].is_null());
    let [fast, full] = ["fast.csv", "full.csv"].map(|name| read_hits(&sandbox, name));
    assert!(fast.concat().iter().all(|&[x, y, ..]| x < 20.0 || y < 20.0));
    // The beam runs exactly between two rows, and still showers in the first layer.
    assert!(mean_sum(&full, |hit| f64::from(hit[2] == 0.0)).0 > 0.9);
    let terms: [fn([f64; 4]) -> f64; 5] = [|_| 1.0, |hit| hit[3], |hit| hit[0], |hit| hit[1], |hit| hit[2] * hit[3]];
    for term in terms {
        let [(fast, fast_error), (full, full_error)] = [&fast, &full].map(|events| mean_sum(events, term));
        assert!((fast - full).abs() < 4.0 * fast_error.hypot(full_error), "{fast} against {full} ± {full_error}");
    }

    let job = Job::start(&sandbox, &format!("{arguments} --fast --threads 1 -o killed.csv"));
    wait_until("some events were finished", || {
        fs::metadata(sandbox.path("killed.csv.partial")).is_ok_and(|file| file.len() > 5000)
    });
    drop(job);
    sandbox.run(&format!("{arguments} --fast -o killed.csv"));
    assert!(sandbox.read("killed.csv") == sandbox.read("fast.csv"));
}

#[test]
#[ignore = "needs Geant4"]
fn a_beam_enters_where_and_how_it_is_told() {
    let sandbox = Sandbox::with(&[]);
    let beam = "x=100mm,y=-200mm,half_width=0mm,sigma=30mm,angle=20deg,azimuth=90deg";
    sandbox.run(&format!(
        "simulate --detector ahcal --particle mu- --energy 50GeV --beam {beam} --events 200 -o muons.csv"
    ));
    let hits = read_hits(&sandbox, "muons.csv").concat();
    for z in [0.0, 900.0] {
        let layer: Vec<_> = hits.iter().filter(|hit| hit[2] == z).collect();
        let mean =
            |term: &dyn Fn(&[f64; 4]) -> f64| layer.iter().map(|hit| term(hit)).sum::<f64>() / layer.len() as f64;
        let (x, y, sigma) = (mean(&|hit| hit[0]), mean(&|hit| hit[1]), mean(&|hit| (hit[0] - 100.0).powi(2)).sqrt());
        assert!((x - 100.0).abs() < 10.0 && (y + 200.0 - z * 20_f64.to_radians().tan()).abs() < 10.0, "{x} {y}");
        assert!((27.0..42.0).contains(&sigma), "{sigma}");
    }
}

#[test]
#[ignore = "needs Geant4"]
fn the_real_response_counts_photoelectrons_loses_channels_and_shares_models() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run("simulate --detector ahcal-beam --particle mu- --energy 10GeV --beam half_width=300mm --events 200 -o muons.csv");
    let crossed = |hits: &Vec<[f64; 4]>| hits.iter().map(|hit| hit[2] as i64).collect::<BTreeSet<_>>().len();
    let share = read_hits(&sandbox, "muons.csv").iter().map(crossed).sum::<usize>() as f64 / (200.0 * 40.0);
    // 7% are dead, and a few per cent of MIPs fall below the threshold.
    assert!((0.86..0.94).contains(&share), "{share}");
    sandbox.run("identify muons.csv -o scores.csv");
    assert_eq!(sandbox.rows("scores.csv").len(), 200);
}

#[test]
#[ignore = "needs Geant4"]
fn padme_has_no_hit_in_its_hole_and_its_photons_lean_outwards() {
    let sandbox = Sandbox::with(&[]);
    let padme = String::from(Detector::open("padme").unwrap());
    sandbox.write("lone.toml", padme.replace("max_photons = 36", "max_photons = 1"));
    sandbox.run("simulate --detector lone.toml --events 600 -o lone.parquet");
    let (mut shifts, mut count) = (0.0, 0.0);
    for shower in
        caloscope::reading::Source::of([sandbox.path("lone.parquet")]).showers(None).unwrap().flat_map(Result::unwrap)
    {
        let (hits, photons) = (shower.event.hits, shower.event.photons.unwrap());
        assert!(
            hits.iter()
                .all(|hit| hit.x.abs().max(hit.y.abs()) > 53.0 && hit.x.hypot(hit.y) < 310.0 && hit.energy >= 1.0)
        );
        let energy: f32 = hits.iter().map(|hit| hit.energy).sum();
        if let [photon] = photons[..]
            && (150.0..270.0).contains(&photon.x.hypot(photon.y))
            && energy > 50.0
        {
            let along = hits.iter().map(|hit| hit.energy * (hit.x * photon.x + hit.y * photon.y)).sum::<f32>();
            (shifts, count) = (shifts + along / energy / photon.x.hypot(photon.y).powi(2) - 1.0, count + 1.0);
        }
    }
    // The shower's centre is about 60 mm deep, and the target 3,500 mm away.
    assert!((0.01..0.025).contains(&(shifts / count)), "{}", shifts / count);
}

/// Runs a command that must succeed, with the sandbox's own folder `cache`, and gives its standard error.
fn notes_with_own_cache(sandbox: &Sandbox, arguments: &str, change: impl FnOnce(&mut Command)) -> String {
    let mut command = sandbox.command(arguments);
    change(command.env("CALOSCOPE_CACHE", sandbox.path("cache")));
    let output = command.output().unwrap();
    let notes = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{arguments}: {notes}");
    notes
}

fn cached_file(sandbox: &Sandbox, start: &str) -> PathBuf {
    let mut files = fs::read_dir(sandbox.path("cache")).unwrap().map(Result::unwrap);
    files.find(|file| file.file_name().to_string_lossy().starts_with(start)).unwrap().path()
}

#[test]
#[ignore = "needs Geant4"]
fn what_is_damaged_in_the_cache_is_made_again_and_an_unwritable_cache_is_no_obstacle() {
    let sandbox = Sandbox::with(&[]);
    // Energetic photons get the smallest library, and in thin crystals it is quick to build.
    sandbox.write("narrow.toml", NARROW.replace("15 MeV", "2 GeV").replace("60 mm", "2 mm"));
    let arguments = "simulate --detector narrow.toml --fast --events 500 --force -o out.csv";
    notes_with_own_cache(&sandbox, arguments, |_| ());
    let events = sandbox.read("out.csv");
    let library = cached_file(&sandbox, "photons-");
    let sound_library = fs::read(&library).unwrap();
    let damage = |path: &PathBuf, place: usize| {
        let mut bytes = fs::read(path).unwrap();
        bytes[place] ^= 1;
        fs::write(path, bytes).unwrap();
    };

    // First in a shower near the library's end, and then in its heading.
    damage(&cached_file(&sandbox, "driver-"), 20_000);
    for (place, driver_notes) in [(sound_library.len() - 1000, 1), (30, 0)] {
        damage(&library, place);
        let notes = notes_with_own_cache(&sandbox, arguments, |_| ());
        assert!(notes.contains("cut off or damaged"), "{notes}");
        assert_eq!(notes.matches("is damaged, and is not used").count(), driver_notes, "{notes}");
        assert_eq!(notes.matches("Compiling").count(), driver_notes, "{notes}");
        assert!(sandbox.read("out.csv") == events && fs::read(&library).unwrap() == sound_library);
    }

    // Not even root can make a folder in a file.
    let notes = notes_with_own_cache(&sandbox, arguments, |command| {
        command.env("CALOSCOPE_CACHE", sandbox.path("narrow.toml/cache"));
    });
    assert_eq!(notes.matches("for this run alone").count(), 2, "{notes}");
    assert!(sandbox.read("out.csv") == events);
}

#[test]
#[ignore = "needs Geant4"]
fn an_event_that_geant4_aborts_is_simulated_again() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("thin.toml", THIN);
    // A compiler that makes the driver fail on about one seed in eight, and on every event of 300 MeV.
    let compiler = r#"#!/bin/sh
        sed -i -e 's/^.*setSeeds.*$/& if (seeds[0] % 16 == 0) event->SetEventAborted(); if (seeds[0] % 16 == 1) std::abort();/' \
            -e 's/^.*SetKineticEnergy.*$/& if (energy == 300) event->SetEventAborted();/' "$(dirname "$1")/gun.hh"
        PATH="$(geant4-config --prefix)/bin:$PATH" exec c++ "$@"
    "#;
    sandbox.write("compiler", compiler);
    fs::set_permissions(sandbox.path("compiler"), fs::Permissions::from_mode(0o755)).unwrap();
    let arguments = "simulate --detector thin.toml --particle e- --events 24";
    let simulate = |options: &str| {
        notes_with_own_cache(&sandbox, &format!("{arguments} --energy 200MeV {options}"), |command| {
            command.env("CXX", sandbox.path("compiler"));
        })
    };
    let notes = simulate("--threads 1 -o alone.csv");
    simulate("--threads 2 -o together.csv");
    assert!(sandbox.read("alone.csv") == sandbox.read("together.csv"));

    // Only the events that it names differ from those of a driver that never fails.
    sandbox.run(&format!("{arguments} --energy 200MeV -o sound.csv"));
    let [repeated, sound] = ["alone.csv", "sound.csv"].map(|name| read_hits(&sandbox, name));
    let changed = repeated.iter().zip(&sound).filter(|(repeated, sound)| repeated != sound).count();
    assert_eq!(repeated.len(), 24);
    assert!(changed > 0 && notes.contains(&format!("Geant4 aborted {changed} of 24 events")), "{changed}: {notes}");

    let mut hopeless = sandbox.command(&format!("{arguments} --energy 300MeV --threads 1 -o never.csv"));
    let output = hopeless.env("CALOSCOPE_CACHE", sandbox.path("cache")).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("failed on event 0 with 8"));
}

/// Geant4 11.1.0 to 11.2.0 loses them with its default settings.
#[test]
#[ignore = "needs Geant4"]
fn photons_above_100_mev_break_up_iron_nuclei_unless_the_detector_has_a_limit() {
    let sandbox = Sandbox::with(&[]);
    // A pair leaves about 5 MeV in so thin a plate. Only nuclear fragments leave as much as the threshold.
    let plate = r#"
        name = "plate"
        layer = [{ material = "G4_Fe", thickness = "4 mm", sensitive = true }]
        grid = { layers = 1, rows = 1, columns = 1, pitch = "20 mm" }
        response = { threshold = "40 MeV" }
    "#;
    let reactions = |physics: &str| {
        sandbox.write("plate.toml", format!("{plate}\nphysics = {{ {physics} }}"));
        let photons = "--particle gamma --energy 300MeV --events 100000";
        sandbox.json(&format!("simulate --detector plate.toml {photons} -o out.parquet --force"))["hits"]
            .as_u64()
            .unwrap()
    };
    // With 0.4 mb a nucleon, 75 of the photons react, and about a quarter of those leave so much.
    for physics in ["", "photonuclear_limit = '400 MeV'"] {
        let reactions = reactions(physics);
        assert!((5..45).contains(&reactions), "{physics}: {reactions}");
    }
    assert_eq!(reactions("photonuclear_limit = '100 MeV'"), 0);
}
