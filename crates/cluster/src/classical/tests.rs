//! What must hold for every classical method, on every shape of cell.

use caloscope_core::{Cell, Contact, Seed};
use rand::Rng;

use super::*;

const CYLINDER: &str = "cylinder = { layers = 1, rows = 12, columns = 40, radius = '130 mm', pitch = '20 mm' }";

fn geometry(section: &str) -> Geometry {
    Detector::from_toml(&format!("name = 'test'\n[[section]]\nlayer_spacing = '20 mm'\n{section}")).unwrap().into()
}

/// The clusters of each method, the most energetic first, in cells that are given by their places.
fn clusters(geometry: &Geometry, cells: &[([usize; 3], f32)]) -> [Vec<Cluster>; 4] {
    let detector = geometry.detector().unwrap();
    let cells = cells.iter().map(|&(place, energy)| Cell { index: detector.index(place).unwrap(), energy });
    let deposits = Deposits::Cells(detector.read_out(cells.collect()).into());
    METHODS.map(|method| {
        let finder = ClassicalFinder::parse(&format!("{},scale=1,hit=0MeV,seed=25MeV", method.name), geometry).unwrap();
        let mut found = finder.find(geometry, &deposits);
        found.sort_by(|a, b| b.energy.total_cmp(&a.energy));
        found
    })
}

fn energies(clusters: &[Cluster]) -> Vec<f32> {
    clusters.iter().map(|cluster| cluster.energy.round()).collect()
}

#[test]
fn two_equal_neighbours_are_one_cluster_between_them() {
    for found in clusters(&"bgo".parse().unwrap(), &[([0, 14, 14], 100.0), ([0, 14, 15], 100.0)]) {
        assert_eq!(found.len(), 1);
        assert!((found[0].x - 10.0).abs() < 1e-3 && (found[0].energy - 200.0).abs() < 1e-3, "{found:?}");
    }
}

#[test]
fn far_showers_keep_their_own_energy_even_in_a_corner() {
    let bgo = "bgo".parse().unwrap();
    for found in clusters(&bgo, &[([0, 0, 0], 300.0), ([0, 0, 1], 8.0), ([0, 1, 0], 8.0), ([0, 20, 20], 50.0)]) {
        assert_eq!(energies(&found), [316.0, 50.0]);
        assert!((-280.0..-275.0).contains(&found[0].x) && (found[0].x - found[0].y).abs() < 1e-3, "{found:?}");
    }
    assert!(clusters(&bgo, &[]).iter().all(Vec::is_empty));
}

#[test]
fn a_cluster_takes_the_cells_at_its_sides_whatever_their_shape_and_has_their_weight() {
    for (shape, peak, far) in [
        ("hexagons = { layers = 1, rows = 12, columns = 12, pitch = '10 mm' }", [0, 3, 3], [0, 10, 10]),
        ("grid = { layers = 1, rows = 42, columns = 5, pitch = '45 mm', pitch_y = '5 mm' }", [0, 9, 2], [0, 30, 2]),
        (
            "polar = { layers = 1, sectors = 16, radii = ['0 mm', '5 mm', '20 mm', '50 mm', '90 mm'] }",
            [0, 0, 2],
            [0, 8, 2],
        ),
        ("grid = { layers = 1, rows = 6000, columns = 6000, pitch = '30 um' }", [0, 5998, 5998], [0, 0, 0]),
        ("table.cells = '''x,y,z\n0,0,0\n10,0,0\n20,0,0\n90,0,0'''", [0, 0, 1], [0, 0, 3]),
        (CYLINDER, [0, 5, 0], [0, 5, 20]),
    ] {
        let geometry = geometry(&format!("weight = 2\n{shape}"));
        let detector = geometry.detector().unwrap();
        let mut cells = vec![(peak, 100.0), (far, 30.0)];
        detector.neighbours(detector.index(peak).unwrap(), |index, contact| {
            cells.extend((contact == Contact::Side).then(|| (detector.place(index), 20.0)));
        });
        for found in clusters(&geometry, &cells) {
            assert_eq!(energies(&found), [200.0 + 40.0 * (cells.len() - 2) as f32, 60.0], "{shape}");
            assert_eq!(found[0].z.is_some(), shape == CYLINDER);
        }
    }
}

#[test]
fn turning_a_barrel_changes_no_energy_even_among_equal_cells() {
    let mut random = Seed::from(1).stream("barrel", 0);
    for layers in [1, 1, 1, 3] {
        let barrel = geometry(&CYLINDER.replace("layers = 1", &format!("layers = {layers}")));
        let mut cell = || {
            let place = [random.random_range(0..layers), random.random_range(0..12), random.random_range(0..40)];
            (place, 10.1 * random.random_range(1..5) as f32)
        };
        let cells: Vec<_> = (0..120).map(|_| cell()).collect();
        let exact_energies = |turn: usize| {
            let turned =
                cells.iter().map(|&([layer, row, column], energy)| ([layer, row, (column + turn) % 40], energy));
            clusters(&barrel, &turned.collect::<Vec<_>>()).map(|found| Vec::from_iter(found.iter().map(|c| c.energy)))
        };
        let unturned = exact_energies(0);
        assert!(unturned.iter().all(|energies| !energies.is_empty()));
        (1..40).for_each(|turn| assert_eq!(exact_energies(turn), unturned, "{turn}"));
    }
}

#[test]
fn clue_links_long_crystals_in_depth_and_keeps_their_neighbours_apart() {
    let stack = "grid = { layers = 2, rows = 30, columns = 30, pitch = '20 mm' }";
    let stack = Detector::from_toml(&format!("name = 'test'\n[[section]]\nlayer_spacing = '200 mm'\n{stack}")).unwrap();
    let cells = [([0, 5, 5], 300.0), ([1, 5, 5], 100.0), ([0, 5, 13], 200.0), ([1, 5, 13], 50.0)];
    let [local_maxima, .., clue] = clusters(&stack.into(), &cells);
    assert_eq!(energies(&local_maxima), [300.0, 200.0, 100.0, 50.0]);
    assert_eq!((energies(&clue), clue[0].z), (vec![400.0, 250.0], Some(50.0)));
}

#[test]
fn a_description_reads_back() {
    for geometry in ["bgo", "bgo-timed", "cepc", "points"].map(|name| name.parse().unwrap()) {
        for method in METHODS {
            let text = ClassicalFinder::parse(method.name, &geometry).unwrap().describe(&geometry);
            assert_eq!(ClassicalFinder::parse(&text.to_uppercase(), &geometry).unwrap().describe(&geometry), text);
        }
    }
}
