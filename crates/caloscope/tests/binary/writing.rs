//! Friend trees, pictures, and users' names in what is written.

use std::fs;

use hep_root::{LocalFile, RootFile};

use crate::{files::sandbox, sandbox::Sandbox};

/// Each entry's values, as a library that is not ours reads them.
fn branch(sandbox: &Sandbox, file: &str, tree: &str, name: &str) -> Vec<Vec<f64>> {
    let file = RootFile::open(LocalFile::open(sandbox.path(file)).unwrap()).unwrap();
    let tree = file.tree(tree).unwrap();
    (0..tree.entries).map(|entry| file.read_values(tree.branch(name).unwrap(), entry).unwrap()).collect()
}

fn column(sandbox: &Sandbox, file: &str, name: &str) -> Vec<f64> {
    sandbox.rows(file).iter().map(|row| row[name].parse::<f32>().unwrap().into()).collect()
}

#[test]
fn a_friend_has_an_entry_for_each_of_its_trees() {
    let sandbox = sandbox();
    sandbox.run("identify hits.csv -o scores.csv");
    sandbox.run("identify geant4_vectors.root geant4_rows.root hits.csv -o friend.root");
    let (scores, each_event) = (column(&sandbox, "scores.csv", "p_pion"), column(&sandbox, "scores.csv", "event"));
    let events = [&each_event[..], &column(&sandbox, "hits.csv", "event"), &each_event].concat();
    assert_eq!(branch(&sandbox, "friend.root", "scores", "event").concat(), events);
    let found = branch(&sandbox, "friend.root", "scores", "p_pion").concat();
    assert!(found.iter().zip(events).all(|(score, event)| (score - scores[event as usize]).abs() < 1e-6));

    // An event keeps the entries of its hits when it is skipped.
    let ahcal = String::from(caloscope_core::Detector::open("ahcal").unwrap());
    sandbox.write("short.toml", ahcal.replace("layers = 40", "layers = 39"));
    let found = sandbox.json("variables geant4_rows.root --detector short.toml --skip-bad-events -o skipped.root");
    assert!(found["skipped"]["bad_events"]["geant4_rows.root"]["count"].as_u64().unwrap() > 0);
    assert_eq!(branch(&sandbox, "skipped.root", "variables", "event").concat(), column(&sandbox, "hits.csv", "event"));

    sandbox.write("empty.csv", "event,x,y,z,energy\n0,,,,\n");
    sandbox.run("identify empty.csv -o empty.root");
    assert!(branch(&sandbox, "empty.root", "scores", "p_pion")[0][0].is_nan());
}

#[test]
fn clusters_become_vectors_and_an_event_without_any_keeps_its_entry() {
    let sandbox = Sandbox::with(&["assets/crystals.parquet"]);
    sandbox.run("convert crystals.parquet -o crystals.root");
    sandbox.run("cluster crystals.parquet -o clusters.csv");
    sandbox.run("cluster crystals.root -o clusters.root");
    let energies = branch(&sandbox, "clusters.root", "clusters", "energy");
    assert!(energies.len() == 200 && energies.iter().any(Vec::is_empty));
    assert_eq!(energies.concat(), column(&sandbox, "clusters.csv", "energy"));
}

#[test]
fn figures_come_as_png_and_pdf() {
    let sandbox = sandbox();
    sandbox.run("display cepc_zstd.root --event 3 -o event.png");
    sandbox.run("display cepc_zstd.root --event 3 -o event.pdf");
    assert!(fs::read(sandbox.path("event.png")).unwrap().starts_with(b"\x89PNG"));
    assert!(fs::read(sandbox.path("event.pdf")).unwrap().starts_with(b"%PDF"));
    sandbox.refuses("display cepc_zstd.root -o event.jpg", &[".svg, .png or .pdf"]);

    // Text needs no font of the machine's.
    let size = |text: &str, extension: &str| {
        let svg =
            format!("<svg xmlns='http://www.w3.org/2000/svg' width='99' height='30'><text y='20'>{text}</text></svg>");
        sandbox.write("text.svg", svg);
        sandbox.run(&format!("convert text.svg --force -o text.{extension}"));
        fs::metadata(sandbox.path(&format!("text.{extension}"))).unwrap().len()
    };
    assert!(["png", "pdf"].iter().all(|extension| size("π ± σ", extension) > size("", extension) + 200));
}

#[test]
fn names_from_a_file_stay_text() {
    let sandbox = Sandbox::with(&[]);
    let line = |class: &str| format!("0,{class},20.15,20.15,0,1,2\n");
    sandbox.write("named.csv", format!("event,class,x,y,z,energy,\u{1b}[2Jnote\n{}", line("=1+<b>\u{1b}[31m")));
    sandbox.run("convert named.csv -o named.root");
    sandbox.run("convert named.root -o again.csv");
    assert!(sandbox.rows("again.csv")[0]["class"].starts_with("'=1+<b>"));
    sandbox.run("display named.root -o event.svg");
    assert!(sandbox.read("event.svg").contains("=1+&lt;b&gt;"));
    assert!(!sandbox.run("inspect named.csv").contains('\u{1b}'));
}
