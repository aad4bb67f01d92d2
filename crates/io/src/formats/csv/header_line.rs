//! Finds the line that names the columns, and with it the separator.

use std::{cmp::Reverse, io::Read};

use caloscope_core::{Result, refuse};
use csv::{ByteRecord, ReaderBuilder};

use super::numbered;
use crate::{ColumnNames, Field, Table};

/// Of those that split a line equally well, the first is taken.
const SEPARATORS: [u8; 5] = *b",;\t| ";
/// How many lines of titles and comments may come first.
const MAX_PREAMBLE: usize = 200;
/// A line that names this many fields, such as event, x, y and energy, and has data below it ends the search.
const ENOUGH_FIELDS: usize = 4;
/// A line with so many numbers is a flat image, which needs no line of names.
const MIN_IMAGE_CELLS: usize = 25;

pub struct HeaderLine {
    pub separator: u8,
    pub columns: Vec<String>,
    /// How many bytes of the text come before the end of this line.
    pub end: usize,
}

/// One way to read one line as the names of the columns.
struct Candidate {
    line: HeaderLine,
    /// How many of caloscope's fields it names.
    field_count: usize,
}

impl Candidate {
    /// The line that names most fields is best. If none names any, it is the first with most columns.
    fn rank(&self) -> (usize, usize, Reverse<usize>) {
        match self.field_count {
            0 => (0, self.line.columns.len(), Reverse(self.line.end)),
            count => (count, 0, Reverse(0)),
        }
    }
}

impl HeaderLine {
    /// The line that names the most fields, among those of `text` before its data.
    pub fn find(text: &[u8], names: &ColumnNames) -> Result<Self> {
        let mut end = 0;
        let lines = text.split_inclusive(|byte| b"\r\n".contains(byte)).map(|line| {
            end += line.len();
            (line, end - usize::from(line.ends_with(b"\n") || line.ends_with(b"\r")))
        });
        let mut best: Option<Candidate> = None;
        for (line, end) in lines.filter(|(line, _)| !line.trim_ascii().is_empty()).take(MAX_PREAMBLE + 1) {
            if best.as_ref().is_some_and(|best| best.field_count >= ENOUGH_FIELDS && best.line.has_as_data(line)) {
                break;
            }
            if let Some(separator) = separator_of_image(line) {
                if best.as_ref().is_some_and(|best| best.line.columns.len() >= MIN_IMAGE_CELLS) {
                    break;
                }
                return Ok(Self::before_image(line, separator, end));
            }
            // Of equal candidates the last wins. So the true header wins over a comment that names the columns too.
            let splits = SEPARATORS.into_iter().rev().map(|separator| Self::split(line, separator, end));
            let candidates = splits.map(|line| Candidate { field_count: line.count_fields(names), line });
            best = best.into_iter().chain(candidates).max_by_key(Candidate::rank);
        }
        let Some(Candidate { line, field_count }) = best else { refuse!("it is empty") };
        let numbers = line.columns.iter().filter(|name| is_number(name)).count();
        let is_data = numbers == line.columns.len() || field_count == 0 && 2 * numbers > line.columns.len();
        if is_data && !numbered::are_counting(&line.columns) {
            refuse!(
                "no line names the columns. Add a first line such as event,x,y,z,energy, or cell_0,cell_1,... for images"
            );
        }
        Ok(line)
    }

    /// Stands in for the missing names above a flat image, by numbering its cells.
    fn before_image(line: &[u8], separator: u8, end: usize) -> Self {
        let cell_count = Self::split(line, separator, end).columns.len();
        let columns = (0..cell_count).map(|cell| cell.to_string()).collect();
        let start = end - line.strip_suffix(b"\n").or(line.strip_suffix(b"\r")).unwrap_or(line).len();
        Self { separator, columns, end: start }
    }

    pub fn table(&self) -> Table {
        let columns = numbered::columns(&self.columns).into_iter().map(|(column, _)| column).collect();
        Table { name: String::new(), columns }
    }

    fn count_fields(&self, names: &ColumnNames) -> usize {
        let table = self.table();
        // Titles speak of the time too often for it to count.
        Field::all()
            .filter(|field| !Field::TIMES.contains(field) && !names.candidates(*field, &table).is_empty())
            .count()
    }

    fn has_as_data(&self, line: &[u8]) -> bool {
        !line.starts_with(b"#") && Self::split(line, self.separator, 0).columns.iter().any(|cell| is_number(cell))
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

/// The separator of a line that holds the numbers of a flat image, and not their names.
fn separator_of_image(line: &[u8]) -> Option<u8> {
    let is_image = |&separator: &u8| {
        let cells = HeaderLine::split(line, separator, 0).columns;
        let numbers = cells.iter().filter(|cell| is_number(&cell.replacen(',', ".", 1))).count();
        numbers >= MIN_IMAGE_CELLS && !numbered::are_counting(&cells)
    };
    SEPARATORS.into_iter().filter(|_| !line.starts_with(b"#")).find(is_image)
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}

pub fn records<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// The cells of a line. Several spaces are one separator.
pub fn cells(record: &ByteRecord, separator: u8) -> impl Iterator<Item = &[u8]> {
    record.iter().filter(move |cell| separator != b' ' || !cell.is_empty()).map(<[u8]>::trim_ascii)
}
