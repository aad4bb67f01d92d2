//! Reads what the driver sends of a shot: lists, each after its length, as `driver/record.hh` writes them.

use std::io::{self, Read};

use super::{
    Record,
    record::{Times, read_list},
    tally::{Step, Tally},
};

pub fn read_report(reader: &mut impl Read, tally: &mut Tally) -> io::Result<Record> {
    loop {
        let steps: Vec<Step> = read_list(reader)?;
        if steps.is_empty() {
            break;
        }
        steps.iter().for_each(|step| tally.add(step));
    }
    let (deposits, deposit_times) = tally.take();
    let soft = read_list(reader)?;
    let soft_times = read_list(reader)?;
    let spots = read_list(reader)?;
    let times = Times { deposits: deposit_times, soft: soft_times, spots: read_list(reader)? };
    Ok(Record {
        deposits,
        soft,
        spots,
        spot_counts: read_list(reader)?,
        times: if tally.has_times() { times } else { Times::default() },
        photons: read_list(reader)?,
    })
}
