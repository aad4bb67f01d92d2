//! The times of hits and of true photons, through every format.

use std::fmt::Write;

use caloscope::reading::Source;
use caloscope_core::{Detector, Event};
use serde_json::json;

use crate::{public_layouts::write_hdf5, sandbox::Sandbox};

const TIMED: &str = "--detector bgo-timed";
/// The first crystal has two pulses, and the second event has no hit.
const HITS: &str = "event,x,y,energy,time\n0,20,0,50,10.5\n0,20,0,30,80\n0,40,0,9,11\n1,,,,\n2,0,0,70,200.25\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("hits.csv", HITS);
    sandbox
}

fn events(sandbox: &Sandbox, input: &str) -> Vec<Event> {
    sandbox.run(&format!("convert {input} --force -o read.parquet"));
    let batches = caloscope_dataset::EventBatches::open(&Source::of([sandbox.path("read.parquet")]), None).unwrap();
    batches.flat_map(Result::unwrap).map(|shower| shower.event).collect()
}

fn times(sandbox: &Sandbox, input: &str) -> Vec<f32> {
    events(sandbox, input).iter().flat_map(|event| &event.hits).filter_map(|hit| hit.time).collect()
}

#[test]
fn times_survive_every_format_that_holds_hits() {
    let sandbox = sandbox();
    let expected = events(&sandbox, &format!("hits.csv {TIMED}"));
    assert_eq!(times(&sandbox, "hits.csv --columns z="), [10.5, 80.0, 11.0, 200.25]);
    for name in ["out.parquet", "out.root", "out.csv", "out.npz"] {
        sandbox.run(&format!("convert hits.csv {TIMED} -o {name}"));
        assert_eq!(events(&sandbox, &format!("{name} {TIMED}")), expected, "{name}");
    }
    let found = sandbox.json("inspect out.npz");
    assert_eq!(
        [&found["cells"], &found["pulses"], &found["extent"]["time"]],
        [&json!(3), &json!(4), &json!([10.5, 200.25])]
    );
    let notes = sandbox.command(&format!("convert hits.csv {TIMED} -o out.npy")).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&notes).contains("cannot hold event, time"));

    // As many hits as events must not pass for a row a hit.
    sandbox.write("two.csv", "event,x,y,energy,time\n0,20,0,50,10\n0,20,0,30,80\n1,,,,\n");
    sandbox.run(&format!("convert two.csv {TIMED} -o two.npz"));
    assert_eq!(events(&sandbox, "two.npz"), events(&sandbox, &format!("two.csv {TIMED}")));
}

#[test]
fn times_go_with_their_hits_in_padded_arrays_point_clouds_and_images() {
    let sandbox = sandbox();
    let [x, y, energy, time] = [[20.0, 0.0, 40.0], [0.0; 3], [50.0, 0.0, 9.0], [10.5, -1.0, 11.0]];
    let columns = [("x", x), ("y", y), ("energy", energy), ("Hit_Time", time)];
    write_hdf5(&sandbox, "padded.h5", &columns.map(|(name, values)| (name, vec![1, 3], values.to_vec())));
    write_hdf5(&sandbox, "cloud.h5", &[("hits", vec![1, 4, 3], [x, y, energy, time].concat())]);
    let image = |[first, _, second]: [f32; 3]| [&[0.0; 421][..], &[first, second], &[0.0; 418]].concat();
    write_hdf5(
        &sandbox,
        "images.h5",
        &[("cells", vec![1, 29, 29], image(energy)), ("t", vec![1, 29, 29], image(time))],
    );
    let expected = events(&sandbox, &format!("padded.h5 {TIMED}"));
    assert_eq!(times(&sandbox, "padded.h5 --columns z="), [10.5, 11.0]);
    for input in ["cloud.h5 --point-cloud x,y,energy,time", "images.h5"] {
        assert_eq!(events(&sandbox, &format!("{input} {TIMED}")), expected, "{input}");
    }
}

#[test]
fn true_photons_keep_their_times_in_any_unit() {
    let sandbox = sandbox();
    let true_times = |input: &str| -> Vec<f32> {
        events(&sandbox, input)
            .into_iter()
            .flat_map(|event| event.photons.unwrap())
            .filter_map(|own| own.time)
            .collect()
    };
    for (heading, units) in [("time", "ps,time=ns"), ("true_time", "true_time=ps")] {
        sandbox.write("truth.csv", format!("event,x,y,energy,{heading}\n0,20,0,60,1e4\n0,20,0,30,1e4\n2,0,0,70,2e5\n"));
        let input = format!("hits.csv --truth truth.csv --units {units}");
        sandbox.run(&format!("convert {input} {TIMED} --force -o truth.root"));
        assert_eq!(true_times("truth.root"), [10.0, 10.0, 200.0]);
        assert_eq!(true_times(&format!("{input} --detector bgo")), [0.0; 0]);
    }
}

#[test]
fn a_column_called_time_stops_no_file_unless_the_detector_has_timing() {
    let sandbox = sandbox();
    let write = |times: [&str; 3]| {
        let [first, second, third] = times;
        let rows = format!("0,20,0,0,50.5,{first}\n0,40,0,0,9,{second}\n1,0,0,0,70,{third}\n");
        sandbox.write("odd.csv", format!("event,x,y,z,energy,time\n{rows}"));
    };
    sandbox.write("plain.csv", "event,x,y,z,energy\n0,20,0,0,50.5\n0,40,0,0,9\n1,0,0,0,70\n");
    let bytes = |input: &str| {
        sandbox.run(&format!("convert {input} --branches none --force -o out.root"));
        std::fs::read(sandbox.path("out.root")).unwrap()
    };
    for times in [["1700000000", "1700000000", "1700000001"], ["12:30", "12:30", "12:31"], ["nan"; 3], [""; 3]] {
        write(times);
        for detector in ["", "--detector bgo"] {
            assert!(bytes(&format!("odd.csv {detector}")) == bytes(&format!("plain.csv {detector}")), "{times:?}");
        }
    }
    write(["12:30", "12:30", "12:31"]);
    sandbox.refuses(&format!("inspect odd.csv {TIMED}"), &["line 2", "\"time\"", "12:30"]);
    write(["3", "nan", "5"]);
    assert!(bytes("odd.csv --detector bgo") == bytes("plain.csv --detector bgo"));
    assert_eq!(times(&sandbox, "odd.csv"), [3.0, 5.0]);
    sandbox.refuses(&format!("inspect odd.csv {TIMED}"), &["odd.csv", "event 0", "x = 40", "has no time"]);
    let notes = sandbox.command(&format!("inspect plain.csv {TIMED}")).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&notes).contains("no time is read"));
}

#[test]
fn a_wrong_unit_of_time_is_named() {
    let sandbox = sandbox();
    for (per_ns, unit) in [(1e3, "ps"), (1e-3, "us"), (1e-9, "s")] {
        let mut text = "event,x,y,energy,time\n".to_owned();
        (0..50).for_each(|event| writeln!(text, "{event},0,0,200,{}", f64::from(5 * event) * per_ns).unwrap());
        sandbox.write("scaled.csv", text);
        sandbox.refuses(&format!("inspect scaled.csv {TIMED}"), &[&format!("give --units {unit}.")]);
        assert_eq!(times(&sandbox, &format!("scaled.csv {TIMED} --units {unit}"))[49], 245.0);
    }
}

#[test]
fn kept_events_keep_their_times() {
    let sandbox = Sandbox::with(&["tests/data/hits.csv"]);
    sandbox.write("timed.toml", String::from(Detector::open("ahcal").unwrap()) + "[timing]\nresolution = '1 ns'\n");
    let text = sandbox.read("hits.csv");
    let lines = text
        .lines()
        .enumerate()
        .map(|(at, line)| if at == 0 { format!("{line},time\n") } else { format!("{line},{at}\n") });
    sandbox.write("timed.csv", lines.collect::<String>());
    sandbox.run("identify timed.csv --detector timed.toml --keep pion --efficiency 99% -o pions.parquet");
    let all = events(&sandbox, "timed.csv");
    let kept = events(&sandbox, "pions.parquet");
    assert!(kept.len() >= 8 && kept.iter().all(|event| all.contains(event) && event.hits[0].time.is_some()));
}

#[test]
fn edm4hep_gives_a_hits_own_time_or_those_of_its_contributions() {
    let sandbox = sandbox();
    let column = |name, values: &[f32]| (name, vec![1, values.len()], values.to_vec());
    let hits = [
        column("Wall.cellID", &[1.0, 2.0]),
        column("Wall.energy", &[0.75, 0.125]),
        column("Wall.position.x", &[20.0, 40.0]),
        column("Wall.position.y", &[0.0, 0.0]),
        column("Wall.position.z", &[0.0, 0.0]),
    ];
    write_hdf5(&sandbox, "digitised.h5", &[&hits[..], &[column("Wall.time", &[7.0, 8.0])]].concat());
    assert_eq!(times(&sandbox, &format!("digitised.h5 {TIMED}")), [7.0, 8.0]);
    let contributions = [
        column("Wall.contributions_begin", &[0.0, 3.0]),
        column("Wall.contributions_end", &[3.0, 4.0]),
        column("_Wall_contributions.index", &[3.0, 0.0, 1.0, 2.0]),
        column("WallContributions.energy", &[0.25, 0.25, 0.125, 0.25]),
        column("WallContributions.time", &[2.0, 90.0, 5.0, 1.0]),
    ];
    write_hdf5(&sandbox, "simulated.h5", &[hits, contributions].concat());
    let found = events(&sandbox, &format!("simulated.h5 {TIMED}")).remove(0).hits;
    let found: Vec<_> = found.iter().map(|hit| [hit.x, hit.energy, hit.time.unwrap()]).collect();
    assert_eq!(found, [[20.0, 250.0, 1.0], [20.0, 250.0, 2.0], [20.0, 250.0, 90.0], [40.0, 125.0, 5.0]]);
    assert_eq!(sandbox.json("inspect simulated.h5 --detector bgo")["hits"], 2);
}
