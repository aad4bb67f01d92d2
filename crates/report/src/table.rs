//! Estimates in rows and columns.

use std::fmt;

use crate::{
    Estimate, estimate,
    text::{escaped, inert},
};

#[derive(Clone, Debug)]
pub struct Table {
    /// What tells the rows apart, such as `Quantity`.
    pub row_heading: String,
    /// What tells the columns apart, such as `Model`.
    pub column_heading: String,
    pub columns: Vec<String>,
    /// Each row's name, and an estimate for each column.
    pub rows: Vec<(String, Vec<Estimate>)>,
}

impl Table {
    /// The headings are what tells the rows apart, and what the columns.
    pub fn new(
        headings: [&str; 2],
        columns: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = (String, Vec<Estimate>)>,
    ) -> Self {
        let [row_heading, column_heading] = headings.map(str::to_owned);
        let columns = columns.into_iter().map(Into::into).collect();
        Self { row_heading, column_heading, columns, rows: rows.into_iter().collect() }
    }

    pub(crate) fn html(&self) -> String {
        let columns: String =
            self.columns.iter().map(|name| format!("<th colspan=\"2\">{}</th>", escaped(name))).collect();
        let row = |(name, estimates): &(String, Vec<Estimate>)| {
            format!("<tr><th>{}</th>{}</tr>\n", escaped(name), estimates.iter().map(html_cell).collect::<String>())
        };
        let rows: String = self.rows.iter().map(row).collect();
        let corner = escaped(&self.row_heading);
        format!("<table>\n<thead><tr><th>{corner}</th>{columns}</tr></thead>\n<tbody>\n{rows}</tbody>\n</table>")
    }

    pub(crate) fn csv(&self) -> std::io::Result<Vec<u8>> {
        let entries = self.rows.iter().flat_map(|(row, estimates)| {
            self.columns.iter().zip(estimates).map(|(column, &estimate)| (row.as_str(), inert(column), estimate))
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
    let counts = estimate.counts().unwrap_or_default();
    format!("<td>{} {errors}</td><td class=\"counts\">{counts}</td>", escaped(&value))
}

/// Aligned columns, for a terminal.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.rows.iter().map(|(name, _)| name.clone());
        let mut columns: Vec<Vec<String>> = vec![[String::new()].into_iter().chain(names).collect()];
        for (at, name) in self.columns.iter().enumerate() {
            let estimates = self.rows.iter().map(|(_, estimates)| estimates[at]);
            let counts = estimates.clone().map(|e| e.counts().map(|counts| format!("({counts})")).unwrap_or_default());
            columns.push([name.clone()].into_iter().chain(estimates.map(|e| e.to_string())).collect());
            if counts.clone().any(|counts| !counts.is_empty()) {
                columns.push([String::new()].into_iter().chain(counts).collect());
            }
        }
        for line in 0..=self.rows.len() {
            let padded = |column: &Vec<String>| {
                let width = column.iter().map(|text| text.chars().count()).max().unwrap_or(0);
                format!("{:width$}  ", column[line])
            };
            writeln!(f, "{}", columns.iter().map(padded).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
