//! What is written reads back, in every format and across blocks.

use std::fs;

use caloscope_core::{Cell, Detector, Event, Origin, Photon, Result, Seed, Split};
use caloscope_io::{EventReader, EventWriter, Field, Header, Layout, TableWriter, Target, Value};
use parquet::file::reader::SerializedFileReader;
use rand::Rng;
use tempfile::TempDir;

/// Rows and columns differ, so that swapped axes show.
fn detector() -> Detector {
    let toml = String::from(Detector::open("ahcal").unwrap());
    Detector::from_toml(&toml.replace("layers = 40", "layers = 5").replace("rows = 18", "rows = 7")).unwrap()
}

fn random_events(count: u64) -> Vec<Event> {
    let detector = detector();
    let event = |index| {
        let mut random = Seed::from(1).stream("round trip", index);
        let size = random.random_range(0..3) * random.random_range(0..300);
        let mut cell = |_| Cell { index: random.random_range(0..630), energy: random.random_range(0.3..9.0) };
        let hits = detector.hits(&detector.read_out((0..size).map(&mut cell).collect()));
        let photons = (0..size % 4).map(|_| Photon::new(random.random(), random.random(), 7.5)).collect();
        Event {
            number: (1 << 60) + index as i64 / 2,
            run: Some(index as i64 % 2),
            hits,
            pdg: Some(-211),
            class: Some(["=1+1", "π, \"late\"", "-211"][size % 3].to_owned()),
            beam_energy: Some(random.random_range(1e3..1e5)),
            weight: Some(random.random()),
            split: Some([Split::Train, Split::Validation, Split::Test][size % 3]),
            photons: (index % 5 > 0).then_some(photons),
        }
    };
    (0..count).map(event).collect()
}

fn target(folder: &TempDir, name: &str) -> Target {
    Target::new(folder.path().join(name))
}

fn write(target: &Target, header: &Header, events: &[Event]) -> Result<()> {
    let mut writer = EventWriter::create(target.file(&[])?, header)?;
    events.chunks(999).try_for_each(|batch| writer.write(batch))?;
    writer.finish()
}

fn read(target: &Target, layout: &Layout) -> Result<Vec<Event>> {
    Ok(EventReader::open(&target.path, layout)?.collect::<Result<Vec<_>>>()?.concat())
}

#[test]
fn events_survive_every_format() {
    let (folder, events) = (TempDir::new().unwrap(), random_events(5000));
    assert!(events.iter().any(|event| event.hits.is_empty()));
    let origin = Origin { geant4: "11.4.2".into(), seed: 7.into(), library: None, request: "pions".into() };
    let header = Header { detector: Some(detector()), origin: Some(origin) };
    for (name, count) in [("a.parquet", 5000), ("a.root", 5000), ("a.npz", 5000), ("a.csv", 1500), ("a.tsv", 50)] {
        let (target, mut due) = (target(&folder, name), events[..count].to_vec());
        if name == "a.root" {
            assert!(write(&target, &header, &due).unwrap_err().to_string().contains("a tree has no gaps"));
            due.iter_mut().for_each(|event| _ = event.photons.get_or_insert_default());
        }
        write(&target, &header, &due).unwrap();
        if !["a.parquet", "a.root"].contains(&name) {
            due.iter_mut().for_each(|event| event.photons = None);
        }
        assert!(read(&target, &Layout::default()).unwrap() == due, "{name}");
        let origin = EventReader::open(&target.path, &Layout::default()).unwrap().contents().header.origin.clone();
        assert_eq!(origin, header.origin.clone().filter(|_| !name.ends_with("sv")));
    }
    let array = target(&folder, "a.npy");
    write(&array, &header, &events[..50]).unwrap();
    let images = read(&array, &Layout { detector: Some(detector()), ..Layout::default() }).unwrap();
    assert!(images.iter().map(|event| &event.hits).eq(events[..50].iter().map(|event| &event.hits)));
}

#[test]
fn a_column_that_turns_up_late_is_kept_if_expected_and_else_refused() {
    let folder = TempDir::new().unwrap();
    let (target, mut events) = (target(&folder, "late.parquet"), random_events(6000));
    events[..5999].iter_mut().for_each(|event| event.pdg = None);
    assert!(write(&target, &Header::default(), &events).unwrap_err().to_string().contains("later events have a pdg"));
    let mut writer = EventWriter::create(target.file(&[]).unwrap(), &Header::default()).unwrap();
    writer.expect([Field::Pdg]);
    writer.write(&events).and_then(|()| writer.finish()).unwrap();
    assert!(read(&target, &Layout::default()).unwrap() == events);
}

#[test]
fn damaged_files_never_panic_and_cut_ones_never_read() {
    let (folder, events) = (TempDir::new().unwrap(), random_events(6));
    let layout = Layout { detector: Some(detector()), ..Layout::default() };
    for name in ["a.parquet", "a.npz", "a.npy"] {
        let target = target(&folder, name);
        write(&target, &Header { detector: Some(detector()), origin: None }, &events).unwrap();
        let whole = fs::read(&target.path).unwrap();
        let mut random = Seed::from(1).stream(name, 0);
        for _ in 0..150 {
            let (mut bytes, at) = (whole.clone(), random.random_range(0..whole.len()));
            fs::write(&target.path, &bytes[..at]).unwrap();
            assert!(read(&target, &layout).is_err(), "{name} cut at {at}");
            bytes[at] = random.random();
            fs::write(&target.path, &bytes).unwrap();
            assert!(read(&target, &layout).map_or(true, |read| read.len() == events.len()), "{name} changed at {at}");
        }
    }
}

#[test]
fn tables_keep_gaps_and_text() {
    let folder = TempDir::new().unwrap();
    let write = |name| {
        let target = target(&folder, name);
        let mut table = TableWriter::create(target.file(&[])?, &["event", "class", "p"].map(String::from))?;
        table.row(&[Value::Integer(-1), Value::Text("empty"), Value::Missing])?;
        table.row(&[Value::Integer(2), Value::Text("=A1"), Value::Float(0.25)])?;
        table.finish().map(|()| target.path)
    };
    assert_eq!(fs::read_to_string(write("t.csv").unwrap()).unwrap(), "event,class,p\n-1,empty,\n2,'=A1,0.25\n");
    let file = SerializedFileReader::new(fs::File::open(write("t.parquet").unwrap()).unwrap()).unwrap();
    let rows: Vec<String> = file.into_iter().map(|row| row.unwrap().to_string()).collect();
    assert_eq!(rows, [r#"{event: -1, class: "empty", p: null}"#, r#"{event: 2, class: "=A1", p: 0.25}"#]);
    assert!(write("t.npz").is_err());
}
