//! Parses lines into columns.

use std::{
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
};

use caloscope_core::{Context, Result, invalid, refuse};
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    formula::without_apostrophe,
    header_line::{HeaderLine, cells, records},
    numbered,
};
use crate::{
    Field,
    column::{Column, Shape, Values, whole},
    formats::format::{BLOCK_VALUES, BlockReader, OpenedFile, UserNames},
    limits::MAX_LINE,
    refusals::damaged,
};

/// The header line must lie within this many bytes.
const HEAD_SIZE: u64 = MAX_LINE as u64;

struct CsvReader {
    lines: csv::Reader<LimitedLines>,
    header: HeaderLine,
    selection: Vec<SelectedColumn>,
    /// The lines above the header line.
    lines_before: u64,
    /// The byte that ends the header line.
    line_end: Option<u8>,
    /// The first one that was met.
    decimal_mark: Option<char>,
}

struct SelectedColumn {
    field: Field,
    name: String,
    /// The cells of a line that it covers, which are several for a flat image.
    cells: Vec<usize>,
    /// Whether a text that is no number gives NaN.
    is_lenient: bool,
}

/// Refuses a line without end, which the parser would hold in memory.
struct LimitedLines {
    bytes: Box<dyn Read + Send>,
    /// How many bytes were read since the last whole line.
    bytes_in_line: usize,
}

impl Read for LimitedLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes_in_line > MAX_LINE {
            let cause = format!("a line is longer than the limit of {MAX_LINE} bytes. Check that each quote is closed");
            return Err(io::Error::other(cause));
        }
        let count = self.bytes.read(buffer)?;
        self.bytes_in_line += count;
        Ok(count)
    }
}

pub fn open(path: &Path, UserNames { columns: names, needs_times, .. }: UserNames) -> Result<OpenedFile> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    let mut head = Vec::new();
    text.by_ref().take(HEAD_SIZE).read_to_end(&mut head)?;
    if head.contains(&0) {
        return Err(damaged("it is not text"));
    }
    let header = HeaderLine::find(&head, names)?;
    Ok(OpenedFile::new(vec![header.table()], move |_, selection| {
        let line_end = head[header.end..].iter().copied().find(|byte| b"\r\n".contains(byte));
        let columns = numbered::columns(&header.columns);
        let selected = |&(field, index): &(Field, usize)| {
            let (heading, cells) = &columns[index];
            let is_lenient = !needs_times && Field::TIMES.contains(&field);
            SelectedColumn { field, name: heading.name.clone(), cells: cells.clone(), is_lenient }
        };
        let rest = Cursor::new(head.split_off(header.end)).chain(text);
        Ok(Box::new(CsvReader {
            lines: records(LimitedLines { bytes: Box::new(rest), bytes_in_line: 0 }, header.separator),
            header,
            selection: selection.iter().map(selected).collect(),
            lines_before: head.iter().filter(|&&byte| byte == b'\n').count() as u64,
            line_end,
            decimal_mark: None,
        }))
    }))
}

impl BlockReader for CsvReader {
    fn next(&mut self) -> Result<Option<Vec<Column>>> {
        let empty = |SelectedColumn { field, name, cells, .. }: &SelectedColumn| {
            Column::new(name, if cells.len() > 1 { Shape::List } else { Shape::Single }, field.values())
        };
        let widest = self.selection.iter().map(|column| column.cells.len()).max().unwrap_or(1);
        let block_rows = BLOCK_VALUES.div_ceil(widest);
        let mut block: Vec<Column> = self.selection.iter().map(empty).collect();
        let mut record = ByteRecord::new();
        let mut rows = 0;
        while rows < block_rows && self.lines.read_byte_record(&mut record).map_err(io::Error::from)? {
            self.lines.get_mut().bytes_in_line = 0;
            let cells: Vec<&[u8]> = cells(&record, self.header.separator).collect();
            let is_comment = cells.first().is_some_and(|cell| cell.starts_with(b"#")) && !self.is_row(&cells);
            if !is_comment && cells.iter().any(|cell| !cell.is_empty()) {
                self.add_row(&cells, &mut block).map_err(|error| invalid!("line {}: {error}", self.line_number()))?;
                rows += 1;
            }
        }
        Ok((rows > 0).then_some(block))
    }
}

impl CsvReader {
    /// The number of the line that was read last.
    fn line_number(&self) -> u64 {
        // The reader has passed a line's \n only if no \r came before it.
        self.lines_before + self.lines.position().line() - u64::from(self.line_end == Some(b'\n'))
    }

    /// Whether cells that begin like a comment are data all the same, which they can be if the first is a class.
    fn is_row(&self, cells: &[&[u8]]) -> bool {
        let begins_with_class =
            self.selection.iter().any(|column| column.field == Field::Class && column.cells[0] == 0);
        cells.len() == self.header.columns.len() && begins_with_class
    }

    fn add_row(&mut self, cells: &[&[u8]], block: &mut [Column]) -> Result<()> {
        let width = self.header.columns.len();
        if cells.len() < width {
            refuse!("it has {} of the {width} columns. The file may be cut off: copy or make it again", cells.len());
        }
        if cells[width..].iter().any(|cell| !cell.is_empty()) {
            refuse!("it has {} cells for {width} columns. With decimal commas, separate cells with ;", cells.len());
        }
        for (column, selected) in block.iter_mut().zip(&self.selection) {
            let start = column.values.len();
            for (values_before, &index) in selected.cells.iter().enumerate() {
                let name = &self.header.columns[index];
                if selected.field == Field::Branch {
                    let text = String::from_utf8_lossy(cells[index]);
                    let is_gap = column.shape == Shape::List && matches!(&*text, "" | "NA");
                    push_cell(&mut column.values, if is_gap { b"nan" } else { text.as_bytes() }, &mut None)?;
                } else if selected.is_lenient {
                    // Its decimal mark must not make the other columns' a fault.
                    let mut decimal_mark = self.decimal_mark;
                    push_cell(&mut column.values, cells[index], &mut decimal_mark)
                        .or_else(|_| push_cell(&mut column.values, b"nan", &mut decimal_mark))?;
                } else {
                    push_cell(&mut column.values, cells[index], &mut self.decimal_mark)
                        .at(format_args!("column {name:?}"))?;
                }
                if column.shape == Shape::List && column.values.len() == start + values_before {
                    refuse!("column {name:?} is empty. Write 0 for a cell without energy");
                }
            }
            column.rows.push((column.values.len() > start).then_some(start..column.values.len()));
        }
        Ok(())
    }
}

/// Adds a cell's value, if it has one.
fn push_cell(values: &mut Values, cell: &[u8], decimal_mark: &mut Option<char>) -> Result<()> {
    let text = str::from_utf8(cell).map_err(|_| invalid!("its text is not UTF-8. Save the file as UTF-8"))?;
    match values {
        _ if matches!(text, "" | "NA") => {}
        Values::Texts(values) => values.push(without_apostrophe(text).into()),
        Values::Floats(values) => values.push(parse_number(text, decimal_mark)?),
        Values::Integers(values) if text.starts_with("0x") => {
            let id = u64::from_str_radix(&text[2..], 16).map_err(|_| invalid!("{text:?} is not a whole number"))?;
            values.push(id.cast_signed());
        }
        Values::Integers(values) => values.push(match text.parse().or_else(|_| text.parse().map(u64::cast_signed)) {
            Ok(integer) => integer,
            Err(_) => whole(parse_number(text, decimal_mark)?)?,
        }),
    }
    Ok(())
}

/// A file has one decimal mark, so that the other cannot be a thousands separator that is misread.
fn parse_number(text: &str, decimal_mark: &mut Option<char>) -> Result<f64> {
    let mark = text.chars().find(|mark| matches!(mark, '.' | ','));
    let parsed = if mark == Some(',') { text.replacen(',', ".", 1).parse() } else { text.parse() };
    // Typeset tables have a true minus sign.
    let parsed = parsed.or_else(|_| text.replacen(',', ".", 1).replace('−', "-").parse());
    let value = parsed.map_err(|_| invalid!("{text:?} is not a plain number, without unit or thousands separator"))?;
    if let Some(mark) = mark
        && let earlier = *decimal_mark.get_or_insert(mark)
        && mark != earlier
    {
        refuse!("{text:?} has a {mark:?} where earlier numbers have a {earlier:?}. Use no thousands separators");
    }
    Ok(value)
}
