use caloscope_core::{Cell, Detector};

use super::*;

fn variables([layers, rows, columns]: [usize; 3], places: impl Iterator<Item = [usize; 3]>) -> Vec<f32> {
    let grid = format!("grid = {{ layers = {layers}, rows = {rows}, columns = {columns}, pitch = '10 mm' }}");
    let detector =
        Detector::from_toml(&format!("name = 'test'\n[[section]]\nlayer_spacing = '20 mm'\n{grid}")).unwrap();
    let cells = places.map(|place| Cell { index: detector.index(place).unwrap(), energy: 1.0 }).collect();
    VariableSet::new(&detector.into(), VARIABLES).measure(&Deposits::Cells(cells))
}

#[test]
fn a_straight_track_has_no_shower() {
    let depth = (513.5_f32).sqrt();
    let expected = [1.0, 42.0, 42.0, 42.0, 40.0, 0.5_f32.sqrt(), 1.0, 1.0, 40.0, 0.0, 0.0, depth];
    assert_eq!(variables([40, 18, 18], (0..40).map(|layer| [layer, 8, 9])), expected);
}

#[test]
fn a_block_in_the_corner_of_an_uneven_grid() {
    // Layers 1 to 3, rows 2 to 4 and columns 4 to 6, so the boxes at the edge are partial.
    let found = variables([7, 5, 7], (0..27).map(|cell| [1 + cell / 9, 2 + cell / 3 % 3, 4 + cell % 3]));
    let ratio = |boxes: f32, alpha: f32| (27.0 / boxes).ln() / alpha.ln();
    let fd_1 = 1.0 + (ratio(12.0, 2.0) + ratio(12.0, 3.0) + ratio(6.0, 6.0) + ratio(3.0, 9.0) + ratio(3.0, 18.0)) / 5.0;
    let fd_6 = 1.0 + 2_f32.ln() * (1.0 / 9_f32.ln() + 1.0 / 18_f32.ln()) / 2.0;
    let expected =
        [49.0 / 9.0, 1.0, 4.0, 0.0, 27.0, (19.0_f32 / 3.0).sqrt(), fd_1, fd_6, 3.0, 3.0, 1.0, (14.0_f32 / 3.0).sqrt()];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5), "{found:?}");
}

#[test]
fn hits_do_not_touch_across_an_edge_or_between_layers() {
    assert_eq!(variables([2, 4, 4], [[0, 0, 3], [0, 1, 0], [0, 3, 2], [1, 0, 2]].into_iter())[0], 1.0);
}
