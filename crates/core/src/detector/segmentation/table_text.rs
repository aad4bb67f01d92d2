//! Reads a table of cells from CSV, and puts a table's file into the text of its detector.

use std::{collections::HashMap, path::Path};

use toml::de::{DeTable, DeValue};

use crate::{Context, Result, invalid, read_text, refuse};

const MAX_LISTED_CELLS: usize = 1 << 20;
const SEPARATORS: [char; 5] = [',', ';', '\t', '|', ' '];
/// A title and notes may take up so many lines above the header.
const MAX_LINES_ABOVE_HEADER: usize = 100;
const ID_NAMES: [&str; 4] = ["id", "cell_id", "cellid", "cell id"];
const PLAIN: &str = "Write plain numbers, without units or thousands separators";

pub struct ListedCell {
    /// How many cells the table lists before it.
    pub number: usize,
    pub id: Option<i64>,
    pub layer: Option<i64>,
    pub centre: [f64; 3],
}

/// Which field of a line holds what.
struct TableHeader {
    line: u64,
    names: Vec<String>,
    separator: char,
    id: Option<usize>,
    layer: Option<usize>,
    centre: [usize; 3],
}

/// The lines that have any text, each with its number and its fields.
fn lines(text: &str, separator: char) -> impl Iterator<Item = (u64, Vec<String>)> {
    (1..).zip(text.lines()).filter_map(move |(number, line)| {
        let fields =
            line.split(separator).map(|field| field.trim().trim_matches('"').trim().to_lowercase().replace('−', "-"));
        let fields: Vec<String> = fields.filter(|field| separator != ' ' || !field.is_empty()).collect();
        fields.iter().any(|field| !field.is_empty()).then_some((number, fields))
    })
}

fn find_header(text: &str) -> Option<TableHeader> {
    SEPARATORS.into_iter().find_map(|separator| {
        lines(text, separator).take(MAX_LINES_ABOVE_HEADER).find_map(|(line, names)| {
            // NumPy's `savetxt` writes its header as a comment.
            let names = names.iter().map(|name| name.trim_start_matches(['#', ' ']).to_owned());
            let names: Vec<String> = names.skip_while(|name| separator == ' ' && name.is_empty()).collect();
            let find = |known: &[&str]| names.iter().position(|name| known.contains(&name.as_str()));
            let centre = [find(&["x"])?, find(&["y"])?, find(&["z"])?];
            Some(TableHeader { line, separator, id: find(&ID_NAMES), layer: find(&["layer"]), centre, names })
        })
    })
}

/// An ID may use all 64 bits, and be written in hexadecimal. pandas often writes whole numbers as `7.0`.
fn parse_whole(text: &str) -> Option<i64> {
    let is_zeros = |&(_, decimals): &(&str, &str)| ["0", "00"].contains(&decimals);
    let text = text.split_once(['.', ',']).filter(is_zeros).map_or(text, |(digits, _)| digits);
    let unsigned = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    unsigned.map(u64::cast_signed).ok().or_else(|| text.parse().ok())
}

impl TableHeader {
    fn cell(&self, number: usize, fields: &[String]) -> Result<ListedCell> {
        let width = self.names.len();
        if fields.iter().skip(width).any(|field| !field.is_empty()) {
            refuse!("it has more than the header's {width} fields. No field may hold a {:?}", self.separator);
        }
        let field = |at: usize| fields.get(at).map_or("", String::as_str);
        let fault = |at: usize, kind: &str| match field(at) {
            "" => invalid!("column {:?} is empty. Every line below the header must be a whole cell", self.names[at]),
            text => invalid!("column {:?} holds {text:?}, which is not {kind}. {PLAIN}", self.names[at]),
        };
        let whole = |at: usize| parse_whole(field(at)).ok_or_else(|| fault(at, "a whole number"));
        let position = |at: usize| {
            let number = field(at).replace(',', ".").parse::<f64>().ok().filter(|number| number.abs() < 1e9);
            // Adding zero turns −0 into 0.
            number.map(|number| number + 0.0).ok_or_else(|| fault(at, "a position"))
        };
        let [x, y, z] = self.centre.map(position);
        Ok(ListedCell {
            number,
            id: self.id.map(whole).transpose()?,
            layer: self.layer.map(whole).transpose()?,
            centre: [x?, y?, z?],
        })
    }
}

/// A spreadsheet's errors, such as `#REF!`, are no comments.
fn is_comment(first_field: &str) -> bool {
    first_field.starts_with('#') && !first_field.ends_with(['!', '?']) && first_field != "#n/a"
}

/// At least one cell, and none twice.
pub fn parse_cells(text: &str) -> Result<Vec<ListedCell>> {
    let Some(header) = find_header(text) else {
        refuse!("no line names the columns x, y and z. Start the table with a line such as id,layer,x,y,z");
    };
    let mut cells = Vec::new();
    let mut lines_of_ids = HashMap::new();
    let mut lines_of_centres = HashMap::new();
    let mut decimal_mark = None;
    let is_row = |(line, fields): &(u64, Vec<String>)| *line > header.line && !is_comment(&fields[0]);
    for (line, fields) in lines(text, header.separator).filter(is_row) {
        let cell = header.cell(cells.len(), &fields).at(format_args!("line {line}"))?;
        // A table has one decimal mark, so that the other cannot be a thousands separator that is misread.
        for position in header.centre.map(|at| &fields[at]) {
            if let Some(mark) = position.chars().find(|mark| matches!(mark, '.' | ','))
                && let earlier = *decimal_mark.get_or_insert(mark)
                && mark != earlier
            {
                refuse!("line {line}: {position:?} has a {mark:?} where earlier numbers have a {earlier:?}. {PLAIN}");
            }
        }
        if let Some(id) = cell.id
            && let Some(first) = lines_of_ids.insert(id, line)
        {
            refuse!("line {line}: the cell ID {} is already on line {first}. List each cell once", id.cast_unsigned());
        }
        if let Some(first) = lines_of_centres.insert(cell.centre.map(f64::to_bits), line) {
            refuse!("line {line}: the cell at {:?} is already on line {first}. List each cell once", cell.centre);
        }
        if cells.len() == MAX_LISTED_CELLS {
            refuse!("line {line}: a table may list at most {MAX_LISTED_CELLS} cells. Describe them as a `grid`");
        }
        cells.push(cell);
    }
    if cells.is_empty() {
        refuse!("no cell follows the names of the columns on line {}", header.line);
    }
    Ok(cells)
}

/// The detector's text, with each table's `file` replaced by its `cells`. All lines keep their numbers.
pub fn embed_tables(toml: &str, folder: &Path) -> Result<String> {
    /// Where the key starts, and its value.
    fn entry<'a, 'i>(table: &'a DeTable<'i>, name: &str) -> Option<(usize, &'a toml::Spanned<DeValue<'i>>)> {
        let (key, value) = table.iter().find(|(key, _)| key.get_ref().eq_ignore_ascii_case(name))?;
        Some((key.span().start, value))
    }
    let mut embedded = toml.to_owned();
    // Invalid TOML is left as it is, since the parser that reads it next will report the fault.
    let Ok(root) = DeTable::parse(toml) else { return Ok(embedded) };
    let sections = entry(root.get_ref(), "section").and_then(|(_, sections)| sections.get_ref().as_array());
    for section in sections.into_iter().flat_map(|sections| sections.iter().rev()) {
        let table = section.get_ref().as_table().and_then(|section| entry(section, "table")?.1.get_ref().as_table());
        let Some((start, file)) = table.and_then(|table| entry(table, "file")) else { continue };
        let Some(path) = file.get_ref().as_str().map(|name| folder.join(name)) else { continue };
        let text = read_text(&path)?.replace("\r\n", "\n").replace('\r', "\n");
        parse_cells(&text).at(path.display())?;
        let escaped = |character: char| match character {
            '\n' => "\\n".to_owned(),
            '"' | '\\' => format!("\\{character}"),
            _ if character.is_control() => format!("\\u{:04X}", u32::from(character)),
            _ => character.into(),
        };
        let cells: String = text.chars().map(escaped).collect();
        embedded.replace_range(start..file.span().end, &format!("cells = \"{cells}\""));
    }
    Ok(embedded)
}
