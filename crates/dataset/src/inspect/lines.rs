//! Facts after their labels, wrapped for a terminal.

use std::fmt;

const LABEL_WIDTH: usize = 15;
const TEXT_WIDTH: usize = 100;

/// A line may break after a comma. A terminal would obey a file's control characters, so those are replaced.
pub fn write_lines<'a>(
    f: &mut fmt::Formatter<'_>,
    lines: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> fmt::Result {
    for (mut label, text) in lines.into_iter().filter_map(|(label, text)| Some((label, text?))) {
        let mut line = String::new();
        for item in text.replace(char::is_control, "\u{fffd}").split_inclusive(", ") {
            if !line.is_empty() && line.len() + item.len() > TEXT_WIDTH {
                writeln!(f, "{:<LABEL_WIDTH$}{}", std::mem::take(&mut label), std::mem::take(&mut line).trim_end())?;
            }
            line += item;
        }
        writeln!(f, "{label:<LABEL_WIDTH$}{line}")?;
    }
    Ok(())
}
