//! `simulate` in sections, strips, hexagons and pixels, with times.

use caloscope::{Event, Hit, Source};
use caloscope_core::Moments;

use crate::sandbox::Sandbox;

const TUNGSTEN: &str = "layer = [{ material = 'G4_W', thickness = '5 mm' }, \
    { material = 'G4_POLYSTYRENE', thickness = '1 mm', sensitive = true }]";

/// Has Geant4 simulate a detector with these keys, and reads the events.
pub fn simulated(sandbox: &Sandbox, keys: &str, arguments: &str) -> Vec<Event> {
    sandbox.write("own.toml", keys);
    sandbox.run(&format!("simulate --detector own.toml {arguments} --force -o out.parquet"));
    let showers = Source::of([sandbox.path("out.parquet")]).showers(None).unwrap();
    showers.flat_map(Result::unwrap).map(|shower| shower.event).collect()
}

fn of_sections(sections: &[&str]) -> String {
    sections.iter().fold("name = 'own'\n".to_owned(), |text, keys| format!("{text}[[section]]\n{TUNGSTEN}\n{keys}\n"))
}

pub fn sum(event: &Event, term: impl Fn(&Hit) -> f32) -> f64 {
    event.hits.iter().map(term).map(f64::from).sum()
}

pub fn moments(values: impl IntoIterator<Item = f64>) -> Moments {
    let mut moments = Moments::default();
    values.into_iter().for_each(|value| moments.add(value));
    moments
}

/// Holds the mean of a sum over hits in two samples against each other, within four standard errors.
pub fn assert_same_mean(samples: [&[Event]; 2], term: fn(&Hit) -> f32) {
    let [(fast, fast_error), (full, full_error)] = samples.map(|events| {
        let sums = moments(events.iter().map(|event| sum(event, term)));
        (sums.mean(), sums.sigma() / (events.len() as f64).sqrt())
    });
    assert!((fast - full).abs() < 4.0 * fast_error.hypot(full_error), "{fast} against {full} ± {full_error}");
}

#[test]
fn what_is_not_made_of_planar_slabs_is_refused() {
    let sandbox = Sandbox::with(&[]);
    let grid = "grid = { layers = 2, rows = 2, columns = 2, pitch = '10 mm' }";
    let shapes = [
        "cylinder = { layers = 1, rows = 5, columns = 60, radius = '100 mm', pitch = '10 mm' }",
        "polar = { layers = 3, sectors = 8, radii = ['0 mm', '5 mm'] }",
        "table.cells = '''id,x,y,z\n1,0,0,900\n2,10,0,900'''",
    ];
    let read_only = shapes.map(|shape| (of_sections(&[shape]), "can be read but not simulated"));
    let without_slabs = format!("{}[[section]]\nname = 'tail'\nlayer_spacing = '9 mm'\n{grid}", of_sections(&[grid]));
    for (text, words) in read_only.into_iter().chain([(without_slabs, "section \"tail\" has no slabs")]) {
        sandbox.write("own.toml", text);
        sandbox.refuses("simulate --detector own.toml --particle e- --energy 1GeV --events 1 -o out.parquet", &[words]);
    }
}

/// Cells are no volumes, so slabs of one size get the same showers. One cell a layer then has all that Geant4 deposited.
#[test]
#[ignore = "needs Geant4"]
fn hexagons_and_strips_hold_all_that_geant4_deposits_and_gaps_take_their_share() {
    let sandbox = Sandbox::with(&[]);
    let energies = |cells: &str| -> Vec<f64> {
        let arguments = "--particle e- --energy 300MeV --beam half_width=36mm,angle=0deg..40deg --events 60";
        simulated(&sandbox, &of_sections(&[cells]), arguments)
            .iter()
            .map(|event| sum(event, |hit| hit.energy))
            .collect()
    };
    let strips = "grid = { layers = 6, rows = 16, columns = 4, pitch = '20 mm', pitch_y = '5 mm', turned = true }";
    // A shower depends on the last bit of a slab's size, and with this pitch that size can be typed exactly.
    let hexagons = "hexagons = { layers = 6, rows = 9, columns = 8, pitch = '9.666 mm' }";
    for (cells, sides) in
        [(strips, "pitch = '80 mm'"), (hexagons, "pitch = '72.495 mm', pitch_y = '72.54868012583 mm'")]
    {
        let whole = energies(&format!("grid = {{ layers = 6, rows = 1, columns = 1, {sides} }}"));
        for (in_cells, deposited) in energies(cells).into_iter().zip(whole) {
            assert!((in_cells - deposited).abs() <= 1e-5 * deposited, "{cells}: {in_cells} of {deposited} MeV");
        }
    }
    let [with_gaps, without] = ["1 mm", "0 mm"].map(|gap| energies(&format!("{strips}\ncells.gap = '{gap}'")));
    let share = with_gaps.iter().sum::<f64>() / without.iter().sum::<f64>();
    assert!((share - 0.8 * 0.95).abs() < 0.05, "{share}");
}

#[test]
#[ignore = "needs Geant4"]
fn a_muon_crosses_each_section_in_a_straight_line_at_the_speed_of_light() {
    let sandbox = Sandbox::with(&[]);
    let strips = "grid = { layers = 4, rows = 40, columns = 5, pitch = '40 mm', pitch_y = '5 mm', turned = true }";
    let hexagons = "hexagons = { layers = 4, rows = 61, columns = 61, pitch = '8 mm' }\ngap_before = '600 mm'\n\
                    birks = '5 mm/MeV'\ncells.holes = [{ rows = [0, 20], columns = [0, 20] }]";
    let keys = of_sections(&[strips, hexagons]) + "[timing]\nresolution = '0 ns'";
    let events =
        simulated(&sandbox, &keys, "--particle mu- --energy 50GeV --beam x=11mm,y=-23mm,angle=10deg --events 40");
    let median = |layer_z: f32, value: fn(&Hit) -> f32| {
        let in_layer = events.iter().flat_map(|event| &event.hits).filter(|hit| (hit.z - layer_z).abs() < 0.1);
        let mut values: Vec<f32> = in_layer.map(value).collect();
        values.sort_by(f32::total_cmp);
        values[values.len() / 2]
    };
    // The first layer measures y, and the second x.
    assert_eq!([median(0.0, |hit| hit.y), median(6.0, |hit| hit.x)], [-22.5, 12.5]);
    let path = 629.5 / 10_f32.to_radians().cos();
    assert!((median(624.0, |hit| hit.x) - 11.0 - path * 10_f32.to_radians().sin()).abs() < 5.0);
    assert!((median(624.0, |hit| hit.time.unwrap()) - path / 299.79).abs() < 0.005);
    // At 0.15 MeV/mm, Birks' law leaves 1 / (1 + 0.75) of the light, in the one section that has a constant.
    let quenched = median(624.0, |hit| hit.energy) / median(0.0, |hit| hit.energy);
    assert!((0.45..0.7).contains(&quenched), "{quenched}");
}

#[test]
#[ignore = "needs Geant4"]
fn forty_million_binary_pixels_are_simulated() {
    let pixels = "name = 'pixels'
        layer = [{ material = 'G4_W', thickness = '3 mm' }, { material = 'G4_Si', thickness = '25 um', sensitive = true }]
        grid = { layers = 24, rows = 1280, columns = 1280, pitch = '30 um' }
        response = { readout = 'binary', threshold = '0.3 keV', noise = '0.05 keV', gain_spread = '5%' }";
    let events = simulated(&Sandbox::with(&[]), pixels, "--particle e- --energy 500MeV,1GeV --events 20");
    assert!(events.iter().flat_map(|event| &event.hits).all(|hit| hit.energy == 3e-4));
    let [soft, hard] =
        [0, 1].map(|first| moments(events.iter().skip(first).step_by(2).map(|event| sum(event, |_| 1.0))));
    assert!(soft.mean() > 40.0 && (1.7..2.3).contains(&(hard.mean() / soft.mean())), "{soft:?} {hard:?}");
}

#[test]
#[ignore = "needs Geant4"]
fn frozen_showers_cross_from_one_section_into_the_next_as_full_ones_do_and_at_the_same_times() {
    let sandbox = Sandbox::with(&[]);
    let strips = "grid = { layers = 3, rows = 12, columns = 3, pitch = '20 mm', pitch_y = '5 mm', turned = true }";
    let hexagons = "hexagons = { layers = 2, rows = 15, columns = 13, pitch = '10 mm' }\ngap_before = '60 mm'";
    let keys = of_sections(&[strips, hexagons]) + "[response]\nthreshold = '50 keV'\n[timing]\nresolution = '0 ns'";
    let arguments = "--particle e- --energy 2GeV --beam whole_face=true,angle=0deg..20deg --events 1500";
    let [fast, full] = ["--fast", ""].map(|method| simulated(&sandbox, &keys, &format!("{arguments} {method}")));
    let terms: [fn(&Hit) -> f32; 6] = [
        |hit| f32::from(hit.z < 50.0),
        |hit| f32::from(hit.z > 50.0),
        |hit| hit.energy * f32::from(hit.z < 50.0),
        |hit| hit.energy * f32::from(hit.z > 50.0),
        |hit| hit.x.hypot(hit.y),
        |hit| hit.time.unwrap().min(1.0),
    ];
    terms.into_iter().for_each(|term| assert_same_mean([&fast, &full], term));
}
