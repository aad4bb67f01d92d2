//! Finds the line that names the columns, and with it the separator.

use std::io::Read;

use caloscope_core::{Result, refuse};
use csv::{ByteRecord, ReaderBuilder};

use crate::{ColumnNames, Field, names::Selection};

const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How many lines of titles and comments may come first.
const MAX_PREAMBLE: usize = 200;

pub struct Heading {
    pub separator: u8,
    pub columns: Vec<String>,
    /// How many bytes of the text come before the end of this line.
    pub end: usize,
}

impl Heading {
    /// The line that names the most fields, among the first of `text`.
    pub fn find(text: &[u8], names: &ColumnNames) -> Result<(Self, Selection)> {
        let mut end = 0;
        let lines = text.split_inclusive(|byte| b"\r\n".contains(byte)).map(|line| {
            end += line.len();
            (line, end - usize::from(line.ends_with(b"\n") || line.ends_with(b"\r")))
        });
        let lines = lines.filter(|(line, _)| !line.trim_ascii().is_empty()).take(MAX_PREAMBLE + 1);
        let candidates = lines.flat_map(|(line, end)| SEPARATORS.map(|separator| Self::split(line, separator, end)));
        let fields = |heading: &Self| {
            let is_named = |&field: &Field| names.select([field], &heading.columns).is_ok_and(|found| found.len() == 1);
            Field::all().filter(is_named).count()
        };
        // A comment may name the columns too. Of equals the later line wins, and then the commoner separator.
        let rank = |heading: &Self| match fields(heading) {
            0 => (0, 0, heading.columns.len()),
            count => (count, heading.end, usize::from(heading.separator != b' ')),
        };
        let mut candidates: Vec<Self> = candidates.collect();
        candidates.reverse();
        let Some(heading) = candidates.into_iter().max_by_key(rank) else { refuse!("it is empty") };
        if heading.columns.iter().all(|name| name.parse::<f64>().is_ok()) {
            refuse!("no line names the columns. Add a first line such as event,x,y,z,energy");
        }
        let selection = names.select_table(&heading.columns)?;
        Ok((heading, selection))
    }

    fn split(line: &[u8], separator: u8, end: usize) -> Self {
        // NumPy's `savetxt` writes its header as a comment.
        let line = line.strip_prefix(b"#").unwrap_or(line);
        let record = records(line, separator).into_byte_records().next().and_then(Result::ok).unwrap_or_default();
        let name = |cell| String::from_utf8_lossy(cell).trim().trim_matches('"').to_owned();
        let mut columns: Vec<String> = cells(&record, separator).map(name).collect();
        while columns.pop_if(|name| name.is_empty()).is_some() {}
        Self { separator, columns, end }
    }
}

pub fn records<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// The cells of a line. Several spaces are one separator.
pub fn cells(record: &ByteRecord, separator: u8) -> impl Iterator<Item = &[u8]> {
    record.iter().filter(move |cell| separator != b' ' || !cell.is_empty()).map(<[u8]>::trim_ascii)
}
