//! What the plots of `evaluate`, `compare`, `display` and `study` say and show.

use std::fs;

use crate::sandbox::Sandbox;

const STUDY: &str = "detector = 'ahcal'
label = 'From the file'
[[sample]]
file = 'showers.parquet'
[[model]]
model = 'bdt'
epochs = 3
";

/// Two photons in `bgo`, and another tool's clusters that miss both.
fn two_photons() -> Sandbox {
    let sandbox = Sandbox::with(&["tests/data/hits.csv"]);
    sandbox.write("crystals.csv", "event,x,y,energy\n0,0,0,300\n0,20,0,30\n1,100,0,200\n");
    sandbox.write("truth.csv", "event,x,y,energy\n0,3,0,350\n1,100,2,220\n");
    sandbox.write("theirs.csv", "event,x,y,energy\n0,-200,0,350\n");
    sandbox
}

fn assert_every_figure_says(sandbox: &Sandbox, folder: &str, text: &str) {
    let paths = fs::read_dir(sandbox.path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let figures: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "svg")).collect();
    assert!(figures.len() > 5, "{folder}");
    for path in figures {
        assert!(fs::read_to_string(&path).unwrap().contains(&format!(">{text}</text>")), "{}", path.display());
    }
}

#[test]
fn the_label_stands_on_every_figure_as_text() {
    let sandbox = two_photons();
    let escaped = "R&amp;D&lt;script&gt;";
    for (command, folder) in [
        ("evaluate hits.csv --detector ahcal", "classes"),
        ("evaluate crystals.csv --detector bgo --truth truth.csv", "clusters"),
        ("compare hits.csv hits.csv --detector ahcal", "comparison"),
    ] {
        sandbox.run(&format!("{command} --label R&D<script> -o {folder}"));
        assert_every_figure_says(&sandbox, folder, escaped);
        assert!(!sandbox.read(&format!("{folder}/index.html")).contains("<script"));
    }
    sandbox.run("display hits.csv --label R&D<script> -o event.svg");
    assert!(sandbox.read("event.svg").contains(escaped));
    sandbox.run("convert event.svg -o event.png");
}

#[test]
fn a_study_takes_its_label_from_its_file_or_the_command_and_names_variables_in_full() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    sandbox.write("study.toml", STUDY);
    sandbox.run("study study.toml -o out");
    assert_every_figure_says(&sandbox, "out", "From the file");
    assert!(sandbox.run("study study.toml --label Preliminary -o out").starts_with("Ran 1 of"));
    assert_every_figure_says(&sandbox, "out", "Preliminary");

    let page = sandbox.read("out/index.html");
    assert!(page.contains("<th>Fractal dimension, from single cells</th>") && !page.contains(">fd_1<"));
    assert!(sandbox.rows("out/importance-1.csv").iter().any(|row| row["Variable"] == "fd_1"));
}

#[test]
fn a_sentence_replaces_a_plot_without_points() {
    let sandbox = two_photons();
    sandbox.run("evaluate crystals.csv --detector bgo --truth truth.csv --results theirs.csv -o both");
    assert!(sandbox.read("both/residuals-x.svg").contains("theirs (no entries)"));
    assert!(!sandbox.path("both/efficiency-energy.svg").exists());
    assert!(sandbox.read("both/index.html").contains("too few entries to plot “Photon efficiency [%]”"));

    // No cluster passes this seed, so the histograms of the residuals are empty too.
    sandbox.run("evaluate crystals.csv --detector bgo --truth truth.csv --method radius,seed=1GeV -o none");
    assert!(!sandbox.read("none/index.html").contains("<svg"));
}

#[test]
fn data_are_black_points_beside_a_simulated_histogram() {
    let sandbox = Sandbox::with(&["assets/showers.parquet", "tests/data/hits.csv"]);
    sandbox.run("compare showers.parquet hits.csv -o report");
    let plot = sandbox.read("report/hits-1.svg");
    let markers: Vec<_> = plot.lines().filter(|line| line.starts_with("<polygon")).collect();
    assert!(markers.len() > 2 && markers.iter().all(|marker| marker.contains("fill=\"#000000\"")));
    assert!(plot.lines().any(|line| line.starts_with("<polyline") && line.contains("#0072b2")));
}

#[test]
fn a_finder_for_another_detector_is_refused_with_a_method_that_works() {
    let sandbox = two_photons();
    let bgo = String::from(caloscope_core::Detector::open("bgo").unwrap());
    sandbox.write("wall.toml", bgo.replace("rows = 29", "rows = 31"));
    for command in [
        "cluster crystals.csv --detector wall.toml -o clusters.csv",
        "evaluate crystals.csv --detector wall.toml --truth truth.csv -o report",
    ] {
        sandbox.refuses(&format!("{command} --model heatmap"), &["--model", "--method local-maxima"]);
        assert!(sandbox.run(command).contains("Used local-maxima"));
    }
}
