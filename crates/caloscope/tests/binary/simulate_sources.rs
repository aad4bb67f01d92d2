//! The sources of `simulate`: multiplicities, spectra, angles, targets and bunches.

use std::collections::BTreeSet;

use caloscope::{Event, Hit, Photon};

use crate::{
    sandbox::Sandbox,
    simulate::NARROW,
    simulate_layouts::{assert_same_mean, moments, simulated, sum},
};

const WALL: &str = "name = 'wall'
    layer = [{ material = 'G4_BGO', thickness = '230 mm', sensitive = true }]
    grid = { layers = 1, rows = 29, columns = 29, pitch = '20 mm' }\n";

fn photons(event: &Event) -> &[Photon] {
    event.photons.as_ref().unwrap()
}

#[test]
#[ignore = "needs Geant4"]
fn the_photons_of_a_neutral_pion_that_reach_the_wall_are_its_truth_and_have_its_mass() {
    let arguments = "--particle pi0 --energy 600MeV --beam whole_face=true,target_distance=800mm --events 100";
    let events = simulated(&Sandbox::with(&[]), WALL, arguments);
    let pairs: Vec<_> = events.iter().filter(|event| photons(event).len() == 2).collect();
    assert!((15..85).contains(&pairs.len()) && events.iter().any(|event| photons(event).len() == 1));
    for event in pairs {
        let [a, b] = [0, 1].map(|number| photons(event)[number]);
        let from_target = |photon: Photon| photon.x.hypot(photon.y).hypot(800.0);
        let cosine = (a.x * b.x + a.y * b.y + 800.0 * 800.0) / from_target(a) / from_target(b);
        let mass = (2.0 * a.energy * b.energy * (1.0 - cosine)).sqrt();
        assert!((mass - 134.98).abs() < 0.1 && event.pdg == Some(111), "{mass} MeV");
    }
    let incident: f32 = events.iter().flat_map(photons).map(|photon| photon.energy).sum();
    let share = events.iter().map(|event| sum(event, |hit| hit.energy)).sum::<f64>() / f64::from(incident);
    assert!((0.85..1.02).contains(&share), "{share}");
}

#[test]
#[ignore = "needs Geant4"]
fn a_list_of_multiplicities_and_a_flat_spectrum_are_keys_or_options() {
    let sandbox = Sandbox::with(&[]);
    let own = format!("{WALL}pileup = {{ multiplicity = [1, 4], energy = 'flat:2MeV..20MeV' }}");
    let plain = format!("{WALL}pileup = {{ max_photons = 9, mean_energy = '1 GeV', energy_spread = '0 GeV' }}");
    let options = "--multiplicity 1,4 --energy flat:2MeV..20MeV";
    let beam = format!("{options} --particle gamma --beam whole_face=true");
    for (keys, options) in [(&own[..], ""), (&plain, options), (WALL, &beam)] {
        let events = simulated(&sandbox, keys, &format!("{options} --events 300"));
        assert_eq!(events.iter().map(|event| photons(event).len()).collect::<BTreeSet<_>>(), [1, 4].into());
        let all = |value: fn(&Photon) -> f32| moments(events.iter().flat_map(photons).map(value).map(f64::from));
        let [energy, x] = [all(|photon| photon.energy), all(|photon| photon.x)];
        assert!(
            (energy.mean() - 11.0).abs() < 0.8 && (x.sigma() - 580.0 / 12_f64.sqrt()).abs() < 12.0,
            "{energy:?} {x:?}"
        );
    }
}

#[test]
#[ignore = "needs Geant4"]
fn a_range_of_angles_leans_every_way() {
    let planes = "name = 'planes'
        layer = [{ material = 'G4_Si', thickness = '0.1 mm', sensitive = true }, { material = 'G4_Galactic', thickness = '99.9 mm' }]
        grid = { layers = 2, rows = 100, columns = 100, pitch = '1 mm' }";
    let events =
        simulated(&Sandbox::with(&[]), planes, "--particle mu- --energy 50GeV --beam angle=10deg..20deg --events 400");
    let behind = |event: &Event| {
        event.hits.iter().copied().filter(|hit| hit.z > 50.0).max_by(|a, b| a.energy.total_cmp(&b.energy))
    };
    let all = |value: fn(Hit) -> f32| moments(events.iter().filter_map(behind).map(value).map(f64::from));
    let angles = all(|hit| (hit.x.hypot(hit.y) / 100.0).atan().to_degrees());
    assert!((angles.mean() - 15.0).abs() < 0.6 && (angles.sigma() - 10.0 / 12_f64.sqrt()).abs() < 0.4, "{angles:?}");
    assert!(all(|hit| hit.x).mean().abs() < 4.0 && all(|hit| hit.y).mean().abs() < 4.0);
}

#[test]
#[ignore = "needs Geant4"]
fn pulses_come_with_their_photons_all_through_the_bunch_in_full_and_mixed_events() {
    let sandbox = Sandbox::with(&[]);
    let keys = format!(
        "{NARROW}\nresponse.threshold = '0.5 MeV'\n[timing]\nresolution = '1 ns'\nmerge = '10 ns'\nbunch = '250 ns'"
    );
    let arguments = "--multiplicity 1,6 --events 4000";
    let [fast, full] = ["--fast", ""].map(|method| simulated(&sandbox, &keys, &format!("{arguments} {method}")));
    for events in [&fast, &full] {
        let arrivals = moments(events.iter().flat_map(photons).map(|photon| photon.time.unwrap().into()));
        assert!((arrivals.mean() - 125.0).abs() < 3.0 && (arrivals.sigma() - 72.2).abs() < 2.0, "{arrivals:?}");
        let lone = events.iter().filter(|event| photons(event).len() == 1);
        let delays =
            lone.flat_map(|event| event.hits.iter().map(|hit| hit.time.unwrap() - photons(event)[0].time.unwrap()));
        // The shower's centre is about 30 mm deep, which light takes 0.1 ns for.
        let delays = moments(delays.filter(|delay| delay.abs() < 5.0).map(f64::from));
        assert!((delays.mean() - 0.1).abs() < 0.09 && (delays.sigma() - 1.0).abs() < 0.07, "{delays:?}");
    }
    assert_same_mean([&fast, &full], |_| 1.0);
    assert_same_mean([&fast, &full], |hit| hit.energy);
}
