//! The library, on events in memory.

use caloscope::{Error, Event, Model, Options, Silent, Source, Target, identify, recipe};

use crate::sandbox::Sandbox;

fn events(sandbox: &Sandbox, name: &str) -> Vec<Event> {
    let showers = Source::of([sandbox.path(name)]).showers(None).unwrap();
    showers.flat_map(Result::unwrap).map(|shower| shower.event).collect()
}

#[test]
fn one_model_gives_several_threads_the_commands_scores() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    sandbox.run("identify showers.parquet -o scores.csv");
    let rows = sandbox.rows("scores.csv");
    let events = events(&sandbox, "showers.parquet");
    let model = &Model::open("compact").unwrap();
    std::thread::scope(|scope| {
        for (events, rows) in events.chunks(300).zip(rows.chunks(300)) {
            scope.spawn(move || {
                for (scores, row) in model.identify(events).unwrap().iter().zip(rows) {
                    assert_eq!(scores.class, row["class"]);
                    assert!((scores.probabilities[3] - row["p_pion"].parse::<f32>().unwrap()).abs() < 1e-6);
                }
            });
        }
    });
}

#[test]
fn errors_have_the_type_of_their_cause_and_name_no_flag() {
    let sandbox = Sandbox::with(&["assets/showers.parquet", "assets/crystals.parquet"]);
    let model = Model::open("compact").unwrap();
    let to = |name: &str| Target::new(sandbox.path(name));
    let of = |name: &str| Source::of([sandbox.path(name)]);
    sandbox.write("cut.safetensors", "{}");
    let errors = [
        model.cluster(&[]).err(),
        identify(&of("crystals.parquet"), &model, &to("scores.csv"), &Silent).err(),
        identify(&of("showers.parquet"), &model, &to("crystals.parquet"), &Silent).err(),
        Model::open(sandbox.path("cut.safetensors")).err(),
        recipe("bdt", Options::default().with("batch", 8)).err(),
    ];
    let errors = errors.map(Option::unwrap);
    assert!(
        matches!(
            &errors,
            [Error::WrongTask(_), Error::WrongDetector(_), Error::Exists(_), Error::Damaged(_), Error::Setting { name, .. }] if name == "batch"
        ),
        "{errors:?}"
    );
    assert!(errors.iter().all(|error| !error.to_string().contains(" -")), "{errors:?}");
}

#[test]
fn events_in_memory_get_the_checks_of_a_files() {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let model = Model::open("compact").unwrap();
    let refusal = |change: fn(&mut caloscope::Hit)| {
        let mut events = events(&sandbox, "showers.parquet");
        events.iter_mut().flat_map(|event| &mut event.hits).for_each(change);
        model.identify(&events).unwrap_err().to_string()
    };
    assert!(refusal(|hit| hit.energy /= 1e3).contains("not to be in MeV"));
    assert!(refusal(|hit| hit.energy = f32::NAN).contains("NaN"));
    assert!(refusal(|hit| hit.x /= 10.0).contains("event 0"));
}
