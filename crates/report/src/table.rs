//! Estimates in rows and columns.

use std::{collections::BTreeMap, fmt};

use crate::{
    Estimate, estimate,
    text::{escaped, spreadsheet_safe},
};

/// In a terminal, more columns than this have their counts below their figures, and not beside them.
const MAX_COLUMNS_WITH_COUNTS_BESIDE: usize = 3;

#[derive(Clone, Debug)]
pub struct Table {
    /// What tells the rows apart, such as `Quantity`.
    pub row_heading: String,
    /// What tells the columns apart, such as `Model`.
    pub column_heading: String,
    pub columns: Vec<String>,
    /// Each row's name, and an estimate for each column.
    pub rows: Vec<(String, Vec<Estimate>)>,
    /// What a reader sees in place of a row's name. The CSV file keeps the name.
    row_titles: BTreeMap<String, String>,
}

impl Table {
    /// `headings` are the heading of the rows and that of the columns.
    pub fn new(
        headings: [&str; 2],
        columns: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = (String, Vec<Estimate>)>,
    ) -> Self {
        let [row_heading, column_heading] = headings.map(str::to_owned);
        let columns = columns.into_iter().map(Into::into).collect();
        Self { row_heading, column_heading, columns, rows: rows.into_iter().collect(), row_titles: BTreeMap::new() }
    }

    /// Takes pairs of a row's name, such as `fd_1`, and its title.
    pub fn with_row_titles<'a>(self, titles: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self {
            row_titles: titles.into_iter().map(|(name, title)| (name.to_owned(), title.to_owned())).collect(),
            ..self
        }
    }

    pub(crate) fn title_of<'a>(&'a self, row: &'a str) -> &'a str {
        self.row_titles.get(row).map_or(row, String::as_str)
    }

    pub(crate) fn html(&self) -> String {
        let columns: String = self.columns.iter().map(|name| format!("<th>{}</th>", escaped(name))).collect();
        let row = |(name, estimates): &(String, Vec<Estimate>)| {
            format!(
                "<tr><th>{}</th>{}</tr>\n",
                escaped(self.title_of(name)),
                estimates.iter().map(html_cell).collect::<String>()
            )
        };
        let rows: String = self.rows.iter().map(row).collect();
        let corner = escaped(&self.row_heading);
        format!("<table>\n<thead><tr><th>{corner}</th>{columns}</tr></thead>\n<tbody>\n{rows}</tbody>\n</table>")
    }

    pub(crate) fn csv(&self) -> std::io::Result<Vec<u8>> {
        let entries = self.rows.iter().flat_map(|(row, estimates)| {
            self.columns
                .iter()
                .zip(estimates)
                .map(|(column, &estimate)| (row.as_str(), spreadsheet_safe(column), estimate))
        });
        estimate::csv([&self.row_heading, &self.column_heading], entries)
    }
}

fn html_cell(estimate: &Estimate) -> String {
    let (value, errors) = estimate.rounded();
    let errors = match errors.as_slice() {
        [up, down] => format!("<span class=\"errors\">{up}<br>{down}</span>"),
        symmetric => symmetric.concat(),
    };
    let counts = estimate.counts().map(|counts| format!("<div class=\"counts\">{counts}</div>")).unwrap_or_default();
    format!("<td>{} {errors}{counts}</td>", escaped(&value))
}

/// Aligned columns, for a terminal.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = |estimate: &Estimate| estimate.counts().map(|counts| format!("({counts})")).unwrap_or_default();
        let is_narrow = self.columns.len() <= MAX_COLUMNS_WITH_COUNTS_BESIDE;
        let mut lines: Vec<Vec<String>> = Vec::new();
        let mut add = |name: &str, cells: Vec<[String; 2]>| {
            let line = |name: &str, cells: Vec<String>| [name.to_owned()].into_iter().chain(cells).collect();
            if is_narrow {
                return lines.push(line(name, cells.concat()));
            }
            let (figures, counts): (_, Vec<String>) = cells.into_iter().map(<(_, _)>::from).unzip();
            lines.push(line(name, figures));
            lines.extend(counts.iter().any(|counts| !counts.is_empty()).then(|| line("", counts)));
        };
        add("", self.columns.iter().map(|name| [name.clone(), String::new()]).collect());
        for (name, estimates) in &self.rows {
            add(name, estimates.iter().map(|estimate| [estimate.to_string(), counts(estimate)]).collect());
        }
        let width = |column: usize| lines.iter().filter_map(|line| Some(line.get(column)?.chars().count())).max();
        let widths: Vec<usize> = (0..).map_while(width).collect();
        for line in &lines {
            let cells = line.iter().zip(&widths).filter(|(_, width)| **width > 0);
            writeln!(f, "{}", cells.map(|(cell, &width)| format!("{cell:width$}  ")).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
