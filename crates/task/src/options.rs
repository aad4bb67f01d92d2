//! Settings by name, as the command line, Python and a study's file give them, on their way into a typed settings struct.

use std::collections::BTreeMap;

use caloscope_core::{Error, Result, choices};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

/// Whoever receives them takes out those that it knows, and then calls [`Self::finish`] to refuse the rest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Options {
    values: BTreeMap<String, Value>,
    /// The names that were asked for, to suggest in place of a misspelt one.
    #[serde(skip)]
    known: Vec<&'static str>,
}

impl Options {
    /// Empty ones, which suggest these names too in place of a misspelt one.
    pub fn suggesting(names: &[&'static str]) -> Self {
        Self { values: BTreeMap::new(), known: names.to_vec() }
    }

    /// `None` leaves the option unset.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        // Through text, a single-precision 0.003 stays 0.003.
        let value = serde_json::to_string(&value).and_then(|text| serde_json::from_str(&text)).unwrap_or(Value::Null);
        if !value.is_null() {
            self.values.insert(name.to_owned(), value);
        }
        self
    }

    #[must_use]
    pub fn without(mut self, name: &str) -> Self {
        self.values.remove(name);
        self
    }

    /// Leaves the option in place. `None` if it is unset or of another type.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.values.get(name)?).ok()
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.known.push(name);
        let value = self.values.remove(name).map(serde_json::from_value).transpose();
        value.map_err(|error| Error::setting(name, format!("«{name}»: {error}")))
    }

    /// A whole number within limits, or the default.
    pub fn take_count(&mut self, name: &'static str, default: usize, [least, most]: [usize; 2]) -> Result<usize> {
        match self.take(name)?.unwrap_or(default) {
            count if (least..=most).contains(&count) => Ok(count),
            count => Err(Error::setting(
                name,
                format!("«{name}» is {count}, but must be from {least} to the limit of {most}"),
            )),
        }
    }

    /// A learning rate, or the default.
    pub fn take_rate(&mut self, default: f32) -> Result<f32> {
        match self.take("rate")?.unwrap_or(default) {
            rate if rate > 0.0 && rate.is_finite() => Ok(rate),
            _ => Err(Error::setting("rate", "«rate» must be a number above zero, such as 1e-3")),
        }
    }

    /// Refuses what nobody has taken. `subject` is what the options are for.
    pub fn finish(self, subject: &str) -> Result<()> {
        let Some(name) = self.values.keys().next() else { return Ok(()) };
        let advice = Some(choices(name, &self.known)).filter(|advice| advice.ends_with('?'));
        let advice = advice.as_deref().unwrap_or("Leave it out");
        Err(Error::setting(name, format!("«{name}» does not apply to {subject}. {advice}")))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value))
    }
}
