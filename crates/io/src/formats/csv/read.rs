//! Parses lines into columns.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
};

use caloscope_core::{Context, Result, invalid, refuse};
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    heading::{Heading, cells, records},
    is_formula, numbered,
};
use crate::{
    ColumnNames, Field,
    column::{Column, Shape, Values, whole},
    formats::{BLOCK_VALUES, Blocks, Opened, damaged},
    limits::MAX_LINE,
};

/// The heading must lie within this many bytes.
const HEAD_SIZE: u64 = MAX_LINE as u64;
/// A last value without a line break is compared with this many before it.
const RECENT_LINES: usize = 20;

struct Reader {
    lines: csv::Reader<Text>,
    heading: Heading,
    /// The field and the name of each selected column, and the cells of a line that it covers.
    selection: Vec<(Field, String, Vec<usize>)>,
    lines_before: u64,
    /// The byte that ends the heading.
    line_end: Option<u8>,
    decimal_mark: Option<char>,
    /// The length of the last cell of each recent line.
    recent: VecDeque<usize>,
}

/// Remembers how the text ends, and refuses a line without end.
struct Text {
    bytes: Box<dyn Read + Send>,
    last: u8,
    /// How many bytes were read since the last whole line.
    pending: usize,
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pending > MAX_LINE {
            let cause = format!("a line is longer than the limit of {MAX_LINE} bytes. Check that each quote is closed");
            return Err(io::Error::other(cause));
        }
        let count = self.bytes.read(buffer)?;
        self.pending += count;
        self.last = buffer[..count].last().copied().unwrap_or(self.last);
        Ok(count)
    }
}

pub fn open(path: &Path, names: &ColumnNames) -> Result<Opened> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    let mut head = Vec::new();
    text.by_ref().take(HEAD_SIZE).read_to_end(&mut head)?;
    if head.contains(&0) {
        return Err(damaged("it is not text"));
    }
    let heading = Heading::find(&head, names)?;
    Ok(Opened::new(vec![heading.table()], move |_, selection| {
        let line_end = head[heading.end..].iter().copied().find(|byte| b"\r\n".contains(byte));
        let columns = numbered::columns(&heading.columns);
        let selected = |&(field, at): &(Field, usize)| (field, columns[at].0.name.clone(), columns[at].1.clone());
        let rest = Cursor::new(head.split_off(heading.end)).chain(text);
        Ok(Box::new(Reader {
            lines: records(Text { bytes: Box::new(rest), last: b'\n', pending: 0 }, heading.separator),
            heading,
            selection: selection.iter().map(selected).collect(),
            lines_before: head.iter().filter(|&&byte| byte == b'\n').count() as u64,
            line_end,
            decimal_mark: None,
            recent: VecDeque::new(),
        }))
    }))
}

impl Blocks for Reader {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let empty = |(field, name, cells): &(Field, String, Vec<usize>)| {
            Column::new(name, if cells.len() > 1 { Shape::List } else { Shape::Single }, field.values())
        };
        let widest = self.selection.iter().map(|(.., cells)| cells.len()).max().unwrap_or(1);
        let block_rows = BLOCK_VALUES.div_ceil(widest);
        let mut block: Vec<Column> = self.selection.iter().map(empty).collect();
        let (mut record, mut rows) = (ByteRecord::new(), 0);
        while rows < block_rows && self.lines.read_byte_record(&mut record).map_err(io::Error::from)? {
            self.lines.get_mut().pending = 0;
            let cells: Vec<&[u8]> = cells(&record, self.heading.separator).collect();
            let is_comment = cells.first().is_some_and(|cell| cell.starts_with(b"#")) && !self.is_row(&cells);
            if !is_comment && cells.iter().any(|cell| !cell.is_empty()) {
                self.add(&cells, &mut block).map_err(|error| invalid!("line {}: {error}", self.line()))?;
                rows += 1;
            }
        }
        if rows < block_rows {
            self.check_end()?;
        }
        Ok((rows > 0).then_some(block))
    }
}

impl Reader {
    /// The number of the line that was read last.
    fn line(&self) -> u64 {
        // The reader has passed a line's \n only if no \r came before it.
        self.lines_before + self.lines.position().line() - u64::from(self.line_end == Some(b'\n'))
    }

    /// Whether cells that begin like a comment are data all the same, which they can be if the first is a class.
    fn is_row(&self, cells: &[&[u8]]) -> bool {
        let begins_with_class = self.selection.iter().any(|(field, _, own)| *field == Field::Class && own[0] == 0);
        cells.len() == self.heading.columns.len() && begins_with_class
    }

    fn add(&mut self, cells: &[&[u8]], block: &mut [Column]) -> Result<()> {
        let width = self.heading.columns.len();
        if cells.len() < width {
            refuse!("it has {} of the {width} columns. The file may be cut off: copy or make it again", cells.len());
        }
        if cells[width..].iter().any(|cell| !cell.is_empty()) {
            refuse!("it has {} cells for {width} columns. With decimal commas, separate cells with ;", cells.len());
        }
        for (column, (.., own)) in block.iter_mut().zip(&self.selection) {
            let start = column.values.len();
            for (values_before, &at) in own.iter().enumerate() {
                let name = &self.heading.columns[at];
                push(&mut column.values, cells[at], &mut self.decimal_mark).at(format_args!("column {name:?}"))?;
                if column.shape == Shape::List && column.values.len() == start + values_before {
                    refuse!("column {name:?} is empty. Write 0 for a cell without energy");
                }
            }
            column.rows.push((column.values.len() > start).then_some(start..column.values.len()));
        }
        if self.recent.len() > RECENT_LINES {
            self.recent.pop_front();
        }
        self.recent.push_back(cells[width - 1].len());
        Ok(())
    }

    /// Some programs leave out the last line break, so only a last value that is also short counts as cut off.
    fn check_end(&self) -> Result<()> {
        let longer = self.recent.iter().filter(|&length| Some(length) > self.recent.back());
        let is_short = longer.count() > RECENT_LINES / 2;
        if is_short && !b"\r\n".contains(&self.lines.get_ref().last) {
            refuse!("it seems cut off, in the middle of its last value. If it is whole, end it with a line break");
        }
        Ok(())
    }
}

/// Adds a cell's value, if it has one.
fn push(values: &mut Values, cell: &[u8], decimal_mark: &mut Option<char>) -> Result<()> {
    let text = str::from_utf8(cell).map_err(|_| invalid!("its text is not UTF-8. Save the file as UTF-8"))?;
    match values {
        _ if matches!(text, "" | "NA") => {}
        Values::Texts(values) => values.push(text.strip_prefix('\'').filter(|t| is_formula(t)).unwrap_or(text).into()),
        Values::Floats(values) => values.push(number(text, decimal_mark)?),
        Values::Integers(values) => values.push(match text.parse().or_else(|_| text.parse().map(u64::cast_signed)) {
            Ok(integer) => integer,
            Err(_) => whole(number(text, decimal_mark)?)?,
        }),
    }
    Ok(())
}

/// A file has one decimal mark, so that the other cannot be a thousands separator that is misread.
fn number(text: &str, decimal_mark: &mut Option<char>) -> Result<f64> {
    let mark = text.chars().find(|mark| matches!(mark, '.' | ','));
    let parsed = if mark == Some(',') { text.replacen(',', ".", 1).parse() } else { text.parse() };
    let value = parsed.map_err(|_| invalid!("{text:?} is not a plain number, without unit or thousands separator"))?;
    if let Some(mark) = mark
        && let earlier = *decimal_mark.get_or_insert(mark)
        && mark != earlier
    {
        refuse!("{text:?} has a {mark:?} where earlier numbers have a {earlier:?}. Use no thousands separators");
    }
    Ok(value)
}
