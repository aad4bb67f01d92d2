//! The classes that a file's own labels stand for.

use std::str::FromStr;

use caloscope_core::{Error, Event, Result, refuse};
use caloscope_io::BranchValue;
use serde::Deserialize;

/// Each label and its class, typed as `1=electron,0=pion`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ClassNames(Vec<(String, String)>);

/// A text file may spell the same flag as `1`, `1.0` or `True`.
fn is_same_label(first: &str, second: &str) -> bool {
    let number = |text| BranchValue::parse(text).number();
    first.eq_ignore_ascii_case(second) || number(first).is_some_and(|first| Some(first) == number(second))
}

impl ClassNames {
    /// An event without a label keeps none, and one that has one of the classes already keeps that.
    pub(crate) fn rename(&self, event: &mut Event) -> Result<()> {
        let Some(label) = &mut event.class else { return Ok(()) };
        let by_label = self.0.iter().find(|(known, _)| is_same_label(known, label));
        let Some((_, class)) = by_label.or(self.0.iter().find(|(_, class)| class == label)) else {
            refuse!(
                "its label is {label:?}, which «class_names» does not list. Add it, or cut such events with «where»"
            )
        };
        label.clone_from(class);
        Ok(())
    }
}

impl FromStr for ClassNames {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut pairs = Vec::<(String, String)>::new();
        for pair in text.split(',') {
            let parts = pair.split_once('=').map(|(label, class)| (label.trim(), class.trim()));
            let Some((label, class)) = parts.filter(|(label, class)| !label.is_empty() && !class.is_empty()) else {
                refuse!("{pair:?} is not the file's label, = and its class, such as 1=electron");
            };
            if pairs.iter().any(|(known, _)| is_same_label(known, label)) {
                refuse!("the label {label:?} is given twice");
            }
            pairs.push((label.to_owned(), caloscope_io::usual_spelling(class.to_owned())));
        }
        Ok(Self(pairs))
    }
}

impl TryFrom<String> for ClassNames {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
