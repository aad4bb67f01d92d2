//! Names and numbers as text. Users choose the names of classes, models and files, so none may become markup.

/// Text for HTML or SVG. XML cannot hold control characters, even escaped.
pub fn escaped(text: &str) -> String {
    let forbidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_quoted_attribute(&text.replace(forbidden, " ")).into_owned()
}

/// Text for a CSV field. A spreadsheet runs a field that starts like a formula, unless an apostrophe precedes it.
pub fn spreadsheet_safe(text: &str) -> String {
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{text}") } else { text.to_owned() }
}

/// At most `max_letters` letters, with an ellipsis in place of the middle.
pub fn shortened(text: &str, max_letters: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= max_letters {
        return text.to_owned();
    }
    let kept = (max_letters - 1) / 2;
    letters[..kept].iter().chain(&['…']).chain(&letters[letters.len() - kept..]).collect()
}

/// A count with commas between its thousands.
pub fn with_thousands_separators(count: u64) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", with_thousands_separators(count / 1000), count % 1000)
    }
}

/// A number with a true minus sign, and none before zero.
pub fn decimal(number: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", number.abs());
    if number < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit)) { format!("−{digits}") } else { digits }
}
