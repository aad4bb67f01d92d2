//! What must hold for every shape of cell, and for detectors of several sections.

use rand::Rng;

use super::*;
use crate::{Hit, Seed, distance};

const SHAPES: [&str; 6] = [
    "grid = { layers = 3, rows = 5, columns = 4, pitch = '10 mm' }",
    "grid = { layers = 3, rows = 9, columns = 2, pitch = '45 mm', pitch_y = '5 mm', turned = true }",
    "hexagons = { layers = 3, rows = 6, columns = 5, pitch = '10 mm' }",
    "polar = { layers = 3, sectors = 8, radii = ['0 mm', '5 mm', '12 mm', '30 mm'] }",
    "cylinder = { layers = 3, rows = 5, columns = 60, radius = '100 mm', pitch = '10 mm' }",
    "table.cells = '''id,x,y,z\n1,0,0,0\n2,10,0,0\n3,0,10,0\n4,10,10,0\n5,0,0,20\n6,10,0,20'''",
];

fn of_sections(sections: &[&str]) -> Result<Detector> {
    let sections: String =
        sections.iter().map(|keys| format!("[[section]]\nlayer_spacing = '20 mm'\n{keys}\n")).collect();
    Detector::from_toml(&format!("name = 'test'\n{sections}"))
}

fn cells(detector: &Detector) -> impl Iterator<Item = u32> {
    (0..detector.index_count()).filter(|&index| detector.has_cell(index))
}

fn neighbours(detector: &Detector, index: u32) -> Vec<(u32, Contact)> {
    let mut found = Vec::new();
    detector.neighbours(index, |other, contact| found.push((other, contact)));
    found
}

#[test]
fn each_cell_is_located_at_its_centre() {
    for shape in SHAPES {
        let detector = of_sections(&[shape]).unwrap();
        assert_eq!(cells(&detector).count(), detector.cell_count());
        for index in cells(&detector) {
            assert_eq!(detector.cell_of(&detector.hit(index, 1.0)), Some(index), "{shape}");
            assert_eq!(detector.index(detector.place(index)), Some(index));
        }
    }
}

#[test]
fn neighbours_are_mutual_and_share_as_many_corners_as_their_contact_says() {
    for shape in SHAPES {
        let detector = of_sections(&[shape]).unwrap();
        for index in cells(&detector) {
            assert!(!neighbours(&detector, index).is_empty());
            for (other, contact) in neighbours(&detector, index) {
                assert!(neighbours(&detector, other).contains(&(index, contact)), "{shape}");
                let is_shared =
                    |corner: &[f64; 3]| detector.outline(other).iter().any(|&at| distance(*corner, at) < 1e-6);
                let shared = detector.outline(index).iter().filter(|corner| is_shared(corner)).count();
                assert!(shared >= if contact == Contact::Side { 2 } else { 1 }, "{shape}: {index} {other}");
            }
        }
    }
}

#[test]
fn every_point_of_a_simulated_slab_lies_in_the_cell_with_the_nearest_centre() {
    let mut random = Seed::from(1).stream("points", 0);
    for shape in &SHAPES[..3] {
        let detector = of_sections(&[shape]).unwrap();
        let section = &detector.sections()[0];
        for layer in (0..3).cycle().take(3000) {
            let [x, y] = section.segmentation.half_size(layer).unwrap().map(|half| random.random_range(-half..half));
            let away = |index: &u32| distance(detector.centre(*index), [x, y, 20.0 * layer as f64]);
            let in_layer = cells(&detector).filter(|&index| detector.place(index)[0] == layer);
            assert_eq!(
                section.cell_under(layer, [x, y]),
                in_layer.min_by(|a, b| away(a).total_cmp(&away(b))),
                "{shape}"
            );
        }
    }
}

#[test]
fn a_section_follows_the_one_before_with_its_own_readout_and_weight() {
    let second = format!("{}\ngap_before = '5 mm'\nweight = 3\nresponse.thresholds = ['1 MeV', '5 MeV']", SHAPES[2]);
    let detector = of_sections(&[SHAPES[0], &second]).unwrap();
    let first_of_second = detector.index([3, 0, 0]).unwrap();
    assert_eq!((detector.layers(), detector.centre(first_of_second)[2], detector.image()), (6, 65.0, None));
    let hits = [(0, 0.5), (first_of_second, 0.5), (first_of_second + 1, 4.0), (first_of_second + 2, 70.0)];
    let cells = detector.cells(&hits.map(|(index, energy)| detector.hit(index, energy))).unwrap();
    assert_eq!(cells.iter().map(|cell| cell.energy).collect::<Vec<_>>(), [0.5, 1.0, 5.0]);
    assert_eq!((detector.energy_sum(&cells), detector.read_out(cells.clone())), (18.5, cells));
}

#[test]
fn forty_million_binary_pixels_are_a_detector() {
    let pixels = "grid = { layers = 24, rows = 1280, columns = 1280, pitch = '30 um' }\nresponse.readout = 'Binary'";
    let detector = of_sections(&[pixels]).unwrap();
    let last = detector.index_count() - 1;
    assert_eq!(detector.cells(&[detector.hit(last, 0.02)]).unwrap(), [Cell { index: last, energy: 1.0 }]);
    assert!(detector.cells(&[Hit::new(20.0, 0.0, 0.0, 1.0)]).is_err());
}

#[test]
fn overlaps_and_repeated_cells_are_refused_with_their_place() {
    let moved = format!("{}\nz = '50 mm'", SHAPES[0]);
    let wider = SHAPES[4].replace("100 mm", "150 mm");
    let repeated = SHAPES[5].replace("\n5,", "\n2,");
    let elsewhere = "table = { pitch = '10 mm', cells = '''id,x,y,z\n4,0,0,500''' }";
    for (sections, message) in [
        (
            vec![SHAPES[0], &moved],
            "line 5: the sections \"section 1\" and \"section 2\" overlap: the first ends at z = 50.00",
        ),
        (vec![SHAPES[4], &wider], "at radii of [140.0, 150.0] mm"),
        (vec![SHAPES[5], SHAPES[5]], "both have a cell at [0.00, 0.00, 0.00] mm"),
        (vec![SHAPES[5], elsewhere], "both list the cell ID 4"),
        (vec![&repeated], "line 6: the cell ID 2 is already on line 3"),
    ] {
        let error = of_sections(&sections).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_table_as_a_spreadsheet_saves_it_is_the_same_detector() {
    let saved = "table.unit = 'cm'\ntable.cells = '''My cells;;;\n\nX;Y;Z;CellID\n1;0;2;6\n0;0;2,0;5\n;;;\n\
                 1;1;0;4\n0;1;0;3\n1;0;0;2\n0;0;0;0x1'''";
    let [clean, saved] = [SHAPES[5], saved].map(|table| of_sections(&[table]).unwrap());
    assert_eq!(saved.geometry_id(), clean.geometry_id());
    assert_eq!((saved.index_of_id(1), saved.centre(saved.index_of_id(6).unwrap())), (Some(0), [10.0, 0.0, 20.0]));
}

#[test]
fn calochallenge_voxels_have_the_order_of_our_cells() {
    let xml = r#"<Bins><Bin pid="22"><Layer id="0" r_edges="0,5,10" n_bin_alpha="1"/><Layer id="1" r_edges="0" n_bin_alpha="1"/>
        <Layer id="2" r_edges="0,2,4,8" n_bin_alpha="4"/><Layer id="3" r_edges="0,2,4,8" n_bin_alpha="4"/></Bin></Bins>"#;
    let detector = Detector::from_toml(&calochallenge::to_toml(xml, "bins").unwrap()).unwrap();
    assert_eq!((detector.cell_count(), detector.layers(), detector.place(2 + 12 + 3 + 2)), (26, 3, [2, 1, 2]));
    let [x, y, _] = detector.centre(2 + 2);
    assert!(distance([x, y, 0.0], [-18_f64.sqrt(), -18_f64.sqrt(), 0.0]) < 1e-9);
}
