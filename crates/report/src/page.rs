//! A report: one page that needs no other file, and beside it each plot as SVG and all numbers as CSV.

use std::{fs, path::Path};

use caloscope_core::{Context, Result};

use crate::{Plot, Svg, Table, correlations, matrix, text::escaped};

/// Tables and figures are numbered in the order of their adding. Each has a `name` for its files, which must not come
/// from a user.
pub struct Report {
    title: String,
    /// The experiment's label, which stands on every figure.
    label: Option<String>,
    body: String,
    files: Vec<(String, Vec<u8>)>,
}

impl Report {
    pub fn new(title: &str, label: Option<&str>) -> Self {
        Self { title: escaped(title), label: label.map(str::to_owned), body: String::new(), files: Vec::new() }
    }

    pub fn heading(&mut self, text: &str) {
        self.body += &format!("<h2>{}</h2>\n", escaped(text));
    }

    pub fn paragraph(&mut self, text: &str) {
        self.body += &format!("<p>{}</p>\n", escaped(text));
    }

    /// Short facts, each after its name.
    pub fn facts(&mut self, facts: &[(&str, String)]) {
        let fact = |(name, text): &(&str, String)| format!("<dt>{}</dt><dd>{}</dd>\n", escaped(name), escaped(text));
        self.body += &format!("<dl>\n{}</dl>\n", facts.iter().map(fact).collect::<String>());
    }

    pub fn table(&mut self, name: &str, table: &Table, caption: &str) -> Result<()> {
        let caption = escaped(caption);
        let link = self.attach(name, "csv", table.csv()?);
        let table = table.html();
        self.body +=
            &format!("<figure class=\"table\">\n<figcaption>{caption} {link}</figcaption>\n{table}\n</figure>\n");
        Ok(())
    }

    /// Only a link to the numbers of a table that is too large to show.
    pub fn link_table(&mut self, name: &str, table: &Table, caption: &str) -> Result<()> {
        let link = self.attach(name, "csv", table.csv()?);
        self.body += &format!("<p>{} {link}</p>\n", escaped(caption));
        Ok(())
    }

    /// A sentence takes the place of a plot without points.
    pub fn plot(&mut self, name: &str, plot: &Plot, caption: &str) -> Result<()> {
        self.add_plot(name, plot, Plot::svg, caption)
    }

    /// With a panel below, of each series over the first. They have their points at the same places.
    pub fn plot_with_ratio(&mut self, name: &str, plot: &Plot, caption: &str) -> Result<()> {
        self.add_plot(name, plot, Plot::svg_with_ratio, caption)
    }

    fn add_plot(&mut self, name: &str, plot: &Plot, draw: fn(&Plot) -> Svg, caption: &str) -> Result<()> {
        if plot.is_empty() {
            self.paragraph(&format!(
                "There are too few entries to plot “{}” against “{}”.",
                plot.y.label, plot.x.label
            ));
        } else {
            self.figure(name, draw(plot), plot.csv()?, caption);
        }
        Ok(())
    }

    /// A table of percentages, drawn as shaded tiles under a title.
    pub fn matrix(&mut self, name: &str, title: &str, table: &Table, caption: &str) -> Result<()> {
        self.figure(name, matrix::svg(title, table), table.csv()?, caption);
        Ok(())
    }

    /// A square table of values from −1 to 1.
    pub fn correlations(&mut self, name: &str, table: &Table, caption: &str) -> Result<()> {
        self.figure(name, correlations::svg(table), table.csv()?, caption);
        Ok(())
    }

    /// A drawing without numbers, such as an event display.
    pub fn picture(&mut self, name: &str, svg: Svg, caption: &str) {
        self.embed(name, svg, caption, "");
    }

    /// Links to another report, whose files go into a folder of this one's.
    pub fn attach_report(&mut self, folder: &str, title: &str, files: Vec<(String, Vec<u8>)>) {
        self.files.extend(files.into_iter().map(|(name, content)| (format!("{folder}/{name}"), content)));
        self.body += &format!("<p><a href=\"{folder}/index.html\">{}</a></p>\n", escaped(title));
    }

    fn figure(&mut self, name: &str, svg: Svg, csv: Vec<u8>, caption: &str) {
        let link = self.attach(name, "csv", csv);
        self.embed(name, svg, caption, &link);
    }

    fn embed(&mut self, name: &str, svg: Svg, caption: &str, link: &str) {
        let svg = svg.finish(self.label.as_deref());
        let caption = escaped(caption);
        let links = [&self.attach(name, "svg", svg.clone().into()), link].join(" ");
        self.body += &format!("<figure class=\"plot\">\n{svg}<figcaption>{caption} {links}</figcaption>\n</figure>\n");
    }

    /// Adds a file to the folder, and gives a link to it.
    fn attach(&mut self, name: &str, extension: &str, content: Vec<u8>) -> String {
        self.files.push((format!("{name}.{extension}"), content));
        format!("<a href=\"{name}.{extension}\">{}</a>", extension.to_uppercase())
    }

    /// The page. Its links lead to the files that [`Self::write`] puts beside it.
    pub fn html(&self) -> String {
        let Self { title, body, .. } = self;
        let label: String =
            self.label.iter().map(|label| format!("<p class=\"label\">{}</p>\n", escaped(label))).collect();
        let style = include_str!("page.css");
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n\
             <body>\n{label}<h1>{title}</h1>\n{body}</body>\n</html>\n"
        )
    }

    /// Writes `index.html` and the other files into a folder that exists.
    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::write(folder.join("index.html"), self.html()).at("index.html")?;
        for (name, content) in &self.files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, content)).at(name)?;
        }
        Ok(())
    }
}
