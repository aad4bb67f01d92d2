//! Reads TOML files as people type them, with errors that name their line.

use std::{fs::File, io::Read, path::Path};

use encoding_rs_io::DecodeReaderBytes;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::{Context, Error, Result, choices, invalid};

/// The text is parsed again for each key that is in another letter case, so their number is limited.
const MAX_RESPELLED_KEYS: usize = 1000;

/// A text file, in UTF-8 or with a mark of its encoding.
pub fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    File::open(path).and_then(|file| DecodeReaderBytes::new(file).read_to_string(&mut text)).at(path.display())?;
    Ok(text)
}

/// Keys may be in any letter case. An error gives its line, and for an unknown key the nearest known one.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut text = text.to_owned();
    let mut respelled = 0;
    loop {
        let error = match toml::from_str(&text) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let span = error.span().unwrap_or_default();
        let line = line_number_at(&text, span.start);
        // serde quotes the unknown key first, and then each known one.
        let mut quoted = error.message().split('`').skip(1).step_by(2);
        let Some(key) = quoted.next().filter(|_| error.message().starts_with("unknown field")) else {
            return Err(invalid!("line {line}: {}", error.message()));
        };
        match quoted.clone().find(|known| known.eq_ignore_ascii_case(key)) {
            Some(known) if text.get(span.clone()) == Some(key) && respelled < MAX_RESPELLED_KEYS => {
                text.replace_range(span, known);
                respelled += 1;
            }
            _ => return Err(invalid!("line {line}: unknown key {key:?}. {}", choices(key, quoted))),
        }
    }
}

/// An error that names the line of a value. `path` is the value's keys and array indices, such as `["layer", "2"]`.
pub fn fault_in_toml(text: &str, path: &[&str], message: &str) -> Error {
    let Ok(root) = DeTable::parse(text) else { return invalid!("{message}") };
    let mut start = 0;
    let mut value = &DeValue::Table(root.into_inner());
    for step in path {
        let inner = match value {
            DeValue::Table(table) => {
                table.iter().find(|(key, _)| key.get_ref().eq_ignore_ascii_case(step)).map(|(_, inner)| inner)
            }
            _ => step.parse::<usize>().ok().and_then(|place| value.get(place)),
        };
        let Some(inner) = inner else { break };
        start = inner.span().start;
        value = inner.get_ref();
    }
    invalid!("line {}: {message}", line_number_at(text, start))
}

fn line_number_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The text with all its keys in lower case, for a file whose keys are not all known beforehand. Lines stay as they are.
pub fn lower_case_keys(text: &str) -> String {
    fn lower_keys_in(value: &DeValue, text: &mut String) {
        match value {
            DeValue::Table(table) => {
                for (key, inner) in table {
                    text.get_mut(key.span()).into_iter().for_each(str::make_ascii_lowercase);
                    lower_keys_in(inner.get_ref(), text);
                }
            }
            DeValue::Array(items) => items.iter().for_each(|item| lower_keys_in(item.get_ref(), text)),
            _ => {}
        }
    }
    let mut lowered = text.to_owned();
    // Invalid TOML is left as it is, since the parser that reads it next will report the fault.
    if let Ok(root) = DeTable::parse(text) {
        lower_keys_in(&DeValue::Table(root.into_inner()), &mut lowered);
    }
    lowered
}
