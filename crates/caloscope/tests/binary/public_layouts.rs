//! Our own showers in the layouts of CaloChallenge and CaloGAN, and as a binary detector's hits.

use std::{
    f64::consts::{PI, TAU},
    fmt::Write,
};

use caloscope::reading::Source;
use caloscope_core::{Event, Hit};
use rust_hdf5::H5File;

use crate::sandbox::Sandbox;

/// Each array has its name, its shape and its values.
pub fn write_hdf5(sandbox: &Sandbox, name: &str, arrays: &[(&str, Vec<usize>, Vec<f32>)]) {
    let file = H5File::create(sandbox.path(name)).unwrap();
    for (name, shape, values) in arrays {
        let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
        file.new_dataset::<f32>().shape(shape).create(name).unwrap().write_raw(values).unwrap();
    }
    file.close().unwrap();
}

/// The bundled electrons: two independent halves, and the second half again with showers that start two layers later.
fn samples() -> (Sandbox, [(&'static str, Vec<Event>); 3]) {
    let sandbox = Sandbox::with(&["assets/showers.parquet"]);
    let showers = Source::of([sandbox.path("showers.parquet")]).showers(None).unwrap().flat_map(Result::unwrap);
    let electrons = showers.map(|shower| shower.event).filter(|event| event.pdg == Some(11));
    let (first, second): (Vec<Event>, Vec<Event>) = electrons.partition(|event| event.number / 4 % 2 == 0);
    let mut later = second.clone();
    for event in &mut later {
        event.hits.iter_mut().for_each(|hit| hit.z += 60.0);
        event.hits.retain(|hit| hit.z < 1200.0);
    }
    (sandbox, [("first", first), ("independent", second), ("distorted", later)])
}

fn ahcal_layer(hit: &Hit) -> usize {
    (hit.z / 30.0).round() as usize
}

/// An array with `size` values for each event, in which each hit adds to the one that `bin` gives it.
fn binned(events: &[Event], size: usize, bin: impl Fn(&Hit) -> Option<usize>) -> Vec<f32> {
    let mut values = vec![0.0; events.len() * size];
    for (event, image) in events.iter().zip(values.chunks_mut(size)) {
        event.hits.iter().filter_map(|hit| Some((bin(hit)?, hit))).for_each(|(at, hit)| image[at] += hit.energy);
    }
    values
}

fn beam_energies(events: &[Event], unit: f32) -> Vec<f32> {
    events.iter().map(|event| event.beam_energy.unwrap() / unit).collect()
}

/// `compare` must find no difference between the independent halves, and a plain one to the distorted copy.
fn assert_compare_tells_them_apart(sandbox: &Sandbox, extension: &str, options: &str) {
    let auc = |other: &str| {
        let result = sandbox.json(&format!("compare first.{extension} {other}.{extension} {options} -o {other}"));
        ["value", "high"].map(|key| result["auc"][0][key].as_f64().unwrap())
    };
    let [value, high] = auc("independent");
    let [distorted, _] = auc("distorted");
    println!("AUC with {options:?}: {value:.3} ± {:.3} independent, {distorted:.3} distorted", high - value);
    assert!((value - 0.5).abs() < 3.0 * (high - value) && distorted - 0.5 > 8.0 * (high - value));
}

/// Each layer has the edges of its rings, its number of sectors, and the first of `ahcal`'s layers that it holds.
fn check_calochallenge(layers: &[(Vec<f64>, usize, usize)], voxels: usize) {
    let (sandbox, samples) = samples();
    let mut xml = "<Bins>\n<Bin pid=\"22\" name=\"photon\">\n".to_owned();
    for (id, (radii, sectors, _)) in layers.iter().enumerate() {
        let edges = radii.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
        writeln!(xml, "<Layer id=\"{id}\" r_edges=\"{edges}\" n_bin_alpha=\"{sectors}\" />").unwrap();
    }
    sandbox.write("binning.xml", xml + "</Bin>\n</Bins>\n");
    let voxel = |hit: &Hit| {
        let layer = layers.iter().rposition(|(radii, _, first)| radii.len() > 1 && *first <= ahcal_layer(hit))?;
        let before: usize = layers[..layer].iter().map(|(radii, sectors, _)| (radii.len() - 1) * sectors).sum();
        let (radii, sectors, _) = &layers[layer];
        let [x, y, _] = hit.position();
        let ring = radii.iter().position(|&edge| edge > x.hypot(y))? - 1;
        let sector = ((y.atan2(x) + PI + 1e-6) / TAU * *sectors as f64) as usize;
        Some(before + sector * (radii.len() - 1) + ring)
    };
    for (name, events) in &samples {
        let showers = ("showers", vec![events.len(), voxels], binned(events, voxels, voxel));
        let beam = ("incident_energies", vec![events.len(), 1], beam_energies(events, 1.0));
        write_hdf5(&sandbox, &format!("{name}.h5"), &[showers, beam]);
    }
    sandbox.refuses("convert first.h5 -o out.parquet", &["CaloChallenge", "--detector binning.xml"]);
    sandbox.refuses("convert first.h5 --detector bgo -o out.parquet", &["CaloChallenge", &voxels.to_string()]);
    sandbox.run("convert first.h5 --detector binning.xml -o first.parquet");
    let read = Source::of([sandbox.path("first.parquet")]).showers(None).unwrap().flat_map(Result::unwrap);
    let expected = binned(&samples[0].1, voxels, voxel);
    assert_eq!(
        read.zip(expected.chunks(voxels))
            .zip(&samples[0].1)
            .filter(|((shower, image), event)| {
                let hit = (0..).zip(image.iter().copied()).filter(|&(_, energy)| energy > 0.0);
                shower.deposits.cells().iter().map(|cell| (cell.index, cell.energy)).eq(hit)
                    && shower.event.beam_energy == event.beam_energy
            })
            .count(),
        300
    );
    assert_compare_tells_them_apart(&sandbox, "h5", "--detector binning.xml");
}

#[test]
fn calochallenge_with_unequal_layers_reads_as_it_is() {
    let rings = |count: usize| (0..=count).map(|ring| 400.0 * (ring as f64 / count as f64).powi(2)).collect();
    let layers = [
        (rings(8), 1, 0),
        (rings(16), 10, 2),
        (rings(19), 10, 5),
        (rings(5), 1, 10),
        (vec![0.0], 1, 0),
        (rings(5), 1, 15),
    ];
    check_calochallenge(&layers, 368);
}

#[test]
fn calochallenge_with_equal_layers_reads_as_it_is() {
    let radii: Vec<f64> = (0..=9).map(|ring| 40.0 * f64::from(ring)).collect();
    check_calochallenge(&(0..45).map(|layer| (radii.clone(), 16, layer)).collect::<Vec<_>>(), 6480);
}

#[test]
fn calogan_reads_as_it_is() {
    let (sandbox, samples) = samples();
    for (name, events) in &samples {
        let layer = |name, [rows, columns]: [usize; 2], depths: std::ops::Range<usize>| {
            let along =
                |mm: f32, count: usize| (mm.abs() < 240.0).then(|| ((mm + 240.0) / 480.0 * count as f32) as usize);
            let cell = |hit: &Hit| {
                Some(along(hit.y, rows)? * columns + along(hit.x, columns)?)
                    .filter(|_| depths.contains(&ahcal_layer(hit)))
            };
            (name, vec![events.len(), rows, columns], binned(events, rows * columns, cell))
        };
        let arrays = [
            layer("layer_0", [3, 96], 0..4),
            layer("layer_1", [12, 12], 4..14),
            layer("layer_2", [12, 6], 14..40),
            ("energy", vec![events.len(), 1], beam_energies(events, 1e3)),
            ("overflow", vec![events.len(), 3], vec![0.0; 3 * events.len()]),
        ];
        write_hdf5(&sandbox, &format!("{name}.h5"), &arrays);
    }
    for input in ["first.h5", "first.h5 --detector calogan"] {
        sandbox.run(&format!("convert {input} --force -o first.parquet"));
        let read = Source::of([sandbox.path("first.parquet")]).showers(None).unwrap().flat_map(Result::unwrap);
        // The first layer's strips are fine enough in x to give each hit back its own.
        let moment = |event: &Event, depth: f32| {
            let front = event.hits.iter().filter(|hit| hit.z < depth && hit.x.abs().max(hit.y.abs()) < 240.0);
            front.fold([0.0; 2], |[sum, moment], hit| [sum + hit.energy, moment + hit.energy * hit.x])
        };
        let is_same = |(read, event): &(Event, &Event)| {
            let [[sum, found], [_, expected]] = [moment(read, 1.0), moment(event, 100.0)];
            (found - expected).abs() <= 2.5 * sum && read.beam_energy == event.beam_energy
        };
        assert_eq!(read.map(|shower| shower.event).zip(&samples[0].1).filter(is_same).count(), 300);
    }
    assert_compare_tells_them_apart(&sandbox, "h5", "");
}

#[test]
fn a_binary_detectors_file_needs_no_energies() {
    let (sandbox, samples) = samples();
    let grid = "grid = { layers = 40, rows = 18, columns = 18, pitch = '40.3 mm' }";
    sandbox.write(
        "pads.toml",
        format!("name = 'pads'\nresponse.readout = 'binary'\n[[section]]\nlayer_spacing = '30 mm'\n{grid}"),
    );
    for (name, events) in &samples {
        let mut text = "event,beam_energy,layer,row,column\n".to_owned();
        for (event, hit) in events.iter().flat_map(|event| event.hits.iter().map(move |hit| (event, hit))) {
            let [row, column] = [hit.y, hit.x].map(|mm| (mm / 40.3 + 9.0) as usize);
            writeln!(text, "{},{},{},{row},{column}", event.number, event.beam_energy.unwrap(), ahcal_layer(hit))
                .unwrap();
        }
        sandbox.write(&format!("{name}.csv"), text);
    }
    let hits: usize = samples[0].1.iter().map(|event| event.hits.len()).sum();
    assert_eq!(sandbox.json("inspect first.csv --detector pads.toml")["cells"], hits);
    assert_compare_tells_them_apart(&sandbox, "csv", "--detector pads.toml");
}
