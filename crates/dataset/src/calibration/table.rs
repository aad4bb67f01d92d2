//! Reads a table of calibration constants with a row a channel, as `calibrate` writes it or as a group keeps it.

use std::{collections::HashMap, path::Path};

use caloscope_core::{Context, Detector, ReadoutKind, Result, Section, refuse};
use caloscope_io::{BranchValue, EventReader, Layout, ReadEvent, is_alike, listed};

use crate::{SkipLog, checks::median};

const MIP_NAMES: [&str; 6] = ["mip", "mpv", "mip_mpv", "mip_adc", "mpv_adc", "adc_per_mip"];
const FACTOR_NAMES: [&str; 2] = ["factor", "calibration_factor"];
const PEDESTAL_NAMES: [&str; 5] = ["pedestal", "ped", "pedestal_adc", "ped_adc", "pedestal_mean"];
const FLAG_NAMES: [&str; 3] = ["masked", "dead", "bad"];
const MASKING_STATUSES: [&str; 7] = ["dead", "hot", "noisy", "bad", "masked", "off", "disabled"];
const WORKING_STATUSES: [&str; 6] = ["ok", "good", "alive", "fitted", "few tracks", "poor fit"];
/// No working channel is this many times more or less sensitive than its section's typical one.
const MAX_GAIN_RATIO: f64 = 100.0;

/// One channel's constants, in the numbers of the files of events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Channel {
    pub pedestal: Option<f64>,
    /// What a MIP reads above the pedestal.
    pub mip: Option<f64>,
    /// Takes the place of `mip`: it turns what is read above the pedestal into an energy in the files' unit.
    pub factor: Option<f64>,
    pub is_masked: bool,
}

/// Where each quantity is among the table's branches.
struct Columns<'a> {
    names: &'a [String],
    mip: Option<usize>,
    factor: Option<usize>,
    pedestal: Option<usize>,
    status: Option<usize>,
    flag: Option<usize>,
}

/// Each listed channel by its index, and each section's typical one, which also fills the gaps in the others.
pub fn read(
    path: &Path,
    layout: &Layout,
    detector: &Detector,
    log: &SkipLog,
) -> Result<(HashMap<u32, Channel>, Vec<Channel>)> {
    let mut reader = EventReader::open_channels(path, layout)?;
    let contents = reader.contents().clone();
    if detector.layers() > 1 && contents.require_depth().is_err() {
        refuse!("{}: it does not say which layer a channel is in. Give it a column \"layer\" or \"z\"", path.display());
    }
    let columns = Columns::find(&contents.branches.names).at(path.display())?;
    let mut channels = HashMap::new();
    while let Some(rows) = reader.read_with_faults()? {
        for row in rows {
            let number = row.event.number + 1;
            columns.add(row, detector, &mut channels).at(format_args!("{}: row {number}", path.display()))?;
        }
    }
    if channels.is_empty() {
        refuse!("{}: it lists no channel", path.display());
    }
    let typical = detector.sections().iter().map(|section| columns.typical_channel(&channels, section));
    let typical: Vec<Channel> = typical.collect::<Result<_>>().at(path.display())?;
    let mut lacking = detector.cell_count() - channels.len();
    let mut indices: Vec<u32> = channels.keys().copied().collect();
    indices.sort_unstable();
    for index in indices {
        let Some(channel) = channels.get_mut(&index).filter(|channel| !channel.is_masked) else { continue };
        let usual = typical[detector.section_number(index)];
        let gain = |channel: &Channel| channel.mip.or(channel.factor);
        lacking += usize::from(gain(channel).is_none() && gain(&usual).is_some());
        if let Some((own, usual)) = gain(channel).zip(gain(&usual))
            && (own / usual).max(usual / own) > MAX_GAIN_RATIO
        {
            refuse!(
                "{}: the channel {:?} has the constant {own}, and a typical one {usual}. Write numbers without thousands \
                 separators, or give it the status dead",
                path.display(),
                detector.place(index)
            );
        }
        channel.pedestal = channel.pedestal.or(usual.pedestal);
        channel.mip = channel.mip.or(usual.mip);
        channel.factor = channel.factor.or(usual.factor);
    }
    if lacking > 0 && columns.mip.or(columns.factor).or(columns.pedestal).is_some() {
        let total = detector.cell_count();
        let path = path.display();
        log.add_assumptions([format!(
            "{path} has no constant for {lacking} of {total} channels. They take the median of their section"
        )]);
    }
    Ok((channels, typical))
}

impl<'a> Columns<'a> {
    fn find(names: &'a [String]) -> Result<Self> {
        let place = |usual: &[&str]| {
            let found: Vec<usize> =
                (0..names.len()).filter(|&at| usual.iter().any(|own| is_alike(own, &names[at]))).collect();
            if found.len() > 1 {
                refuse!("its columns {} mean the same. Keep one", listed(found.iter().map(|&at| &names[at])));
            }
            Ok(found.first().copied())
        };
        let columns = Self {
            names,
            mip: place(&MIP_NAMES)?,
            factor: place(&FACTOR_NAMES)?,
            pedestal: place(&PEDESTAL_NAMES)?,
            status: place(&["status"])?,
            flag: place(&FLAG_NAMES)?,
        };
        let has_gain = columns.mip.or(columns.factor).is_some();
        let is_gain =
            |name: &&String| ["gain", "const", "calib", "mip"].iter().any(|word| name.to_lowercase().contains(word));
        let meaning = "Call it \"mip\" if the signals are divided by it to give MIPs, or \"factor\" if they are multiplied by it to give energies";
        if let Some(name) = names.iter().find(is_gain).filter(|_| !has_gain) {
            refuse!("the name of its column {name:?} does not say how that is applied. {meaning}");
        }
        if !has_gain && columns.pedestal.or(columns.status).or(columns.flag).is_none() {
            refuse!(
                "it has no column mip, factor, pedestal or status among {}. Which has the constants? {meaning}",
                listed(names)
            );
        }
        let is_pedestal =
            |name: &&String| ["ped", "offset", "baseline"].iter().any(|word| name.to_lowercase().contains(word));
        if let Some(name) = names.iter().find(is_pedestal).filter(|_| columns.pedestal.is_none()) {
            refuse!(
                "if its column {name:?} is to be subtracted from the signals, call it \"pedestal\". Otherwise remove it"
            );
        }
        if columns.mip.and(columns.factor).is_some() {
            refuse!("it has both a mip and a factor. Keep one");
        }
        Ok(columns)
    }

    fn add(&self, row: ReadEvent, detector: &Detector, channels: &mut HashMap<u32, Channel>) -> Result<()> {
        row.fault.map_or(Ok(()), Err)?;
        let [hit] = row.event.hits[..] else { refuse!("it does not name one channel") };
        let Some(index) = detector.cell_of(&hit) else {
            // A table may well list the whole grid, with the places that the outline leaves out.
            let place = detector.cells(&[caloscope_core::Hit { energy: 0.0, ..hit }]);
            return place.map(drop).map_err(|error| {
                error.reworded(|cause| format!("{cause}. A table's positions are in mm, in the detector's frame"))
            });
        };
        let values = &row.branches;
        let factor = self.number(self.factor, values)?;
        let is_flagged = self.number(self.flag, values)?.is_some_and(|flag| flag != 0.0);
        let channel = Channel {
            pedestal: self.number(self.pedestal, values)?,
            // Zero or less is how many tables mark a fit that failed.
            mip: self.number(self.mip, values)?.filter(|&mip| mip > 0.0),
            factor: factor.filter(|&factor| factor > 0.0),
            is_masked: self.status.map_or(Ok(false), |at| is_masking(&values[at]))?
                || is_flagged
                || factor == Some(0.0),
        };
        if channels.insert(index, channel).is_some() {
            refuse!("the channel {:?} is there twice. Give each layer, row and column once", detector.place(index));
        }
        Ok(())
    }

    fn number(&self, column: Option<usize>, values: &[BranchValue]) -> Result<Option<f64>> {
        let Some(at) = column.filter(|&at| values[at] != BranchValue::Missing) else { return Ok(None) };
        match values[at].number().or_else(|| values[at].to_string().parse().ok()) {
            Some(number) if number.is_finite() => Ok(Some(number)),
            _ => refuse!("column {:?} holds {:?}, which is not a plain number", self.names[at], values[at].to_string()),
        }
    }

    fn typical_channel(&self, channels: &HashMap<u32, Channel>, section: &Section) -> Result<Channel> {
        let working =
            || channels.iter().filter(|(index, channel)| section.indices.contains(index) && !channel.is_masked);
        let middle = |of: fn(&Channel) -> Option<f64>| median(working().filter_map(|(_, channel)| of(channel)));
        let typical = Channel {
            pedestal: middle(|channel| channel.pedestal),
            mip: middle(|channel| channel.mip),
            factor: middle(|channel| channel.factor),
            is_masked: false,
        };
        let name = &section.name;
        if typical.mip.is_some() && section.response.mip.is_none() {
            refuse!(
                "it gives MIPs, but the «detector» has no `mip` that says their energy. Add that, or give a column \"factor\""
            );
        }
        let needs_gain = self.mip.or(self.factor).is_some() && section.response.readout == ReadoutKind::Analogue;
        if needs_gain && typical.mip.or(typical.factor).is_none() {
            refuse!("it has no constant above zero for any channel of {name}. Add those, or check the «detector»");
        }
        Ok(typical)
    }
}

fn is_masking(status: &BranchValue) -> Result<bool> {
    let status = status.to_string();
    let is_among = |known: &[&str]| known.iter().any(|known| is_alike(known, &status));
    if !status.is_empty() && !is_among(&WORKING_STATUSES) && !is_among(&MASKING_STATUSES) {
        refuse!(
            "its status is {status:?}. Write ok, dead or hot, or give a column \"dead\" with 1 for a channel to leave out"
        );
    }
    Ok(is_among(&MASKING_STATUSES))
}
