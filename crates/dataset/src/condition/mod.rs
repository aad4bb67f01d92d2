//! A cut on the user's own branches, such as `Cherenkov == 1 && trigger & 4`.

mod parser;

use std::{cmp::Ordering, fmt, str::FromStr};

use caloscope_core::{Error, Result, refuse};
use caloscope_io::BranchValue;
use serde::Deserialize;

/// Comparisons of branches with numbers or texts, joined by `&&`, `||` and `!`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Condition {
    text: String,
    /// The branches that it looks at, each once.
    names: Vec<String>,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    /// Passes if the first stands to the second in one of these orders.
    Compare(Term, &'static [Ordering], Term),
}

#[derive(Clone, Debug)]
enum Term {
    Constant(BranchValue),
    /// A branch by its place in `names`, one `item` of its list, and the `bits` that count.
    Branch {
        place: usize,
        item: Option<usize>,
        bits: Option<i64>,
    },
}

impl Condition {
    /// The cut that holds where each of these does; `None` without any.
    pub fn all(conditions: &[Self]) -> Result<Option<Self>> {
        if conditions.len() < 2 {
            return Ok(conditions.first().cloned());
        }
        conditions.iter().map(|own| format!("({own})")).collect::<Vec<_>>().join(" && ").parse().map(Some)
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    /// The `values` are those of [`Self::names`].
    pub(crate) fn holds(&self, values: &[BranchValue]) -> Result<bool> {
        Ok(self.outcome(&self.test, values)? == Some(true))
    }

    /// `None` where it depends on a value that is missing, so that neither a cut nor its opposite passes that event.
    fn outcome(&self, test: &Test, values: &[BranchValue]) -> Result<Option<bool>> {
        let (tests, deciding) = match test {
            Test::All(tests) => (tests, false),
            Test::Any(tests) => (tests, true),
            Test::Not(test) => return Ok(self.outcome(test, values)?.map(|passes| !passes)),
            Test::Compare(first, orders, second) => {
                let order = order_of(&self.value(first, values)?, &self.value(second, values)?)?;
                return Ok(order.map(|order| orders.contains(&order)));
            }
        };
        let mut outcome = Some(!deciding);
        for test in tests {
            match self.outcome(test, values)? {
                Some(passes) if passes == deciding => return Ok(Some(deciding)),
                Some(_) => {}
                None => outcome = None,
            }
        }
        Ok(outcome)
    }

    fn value(&self, term: &Term, values: &[BranchValue]) -> Result<BranchValue> {
        let (place, item, bits) = match *term {
            Term::Constant(ref value) => return Ok(value.clone()),
            Term::Branch { place, item, bits } => (place, item, bits),
        };
        let name = &self.names[place];
        let value = match (&values[place], item) {
            (BranchValue::List(items), None) if items.len() > 1 => {
                refuse!("{name:?} has {} values in one event. Pick one in «where», as in {name}[0]", items.len())
            }
            (BranchValue::List(items), item) => items.get(item.unwrap_or(0)),
            (value, item) => Some(value).filter(|_| item.unwrap_or(0) == 0),
        };
        match (value.unwrap_or(&BranchValue::Missing), bits) {
            (value @ BranchValue::Missing, _) | (value, None) => Ok(value.clone()),
            (BranchValue::Integer(value), Some(bits)) => Ok(BranchValue::Integer(value & bits)),
            (&BranchValue::Float(value), Some(bits)) if value.fract() == 0.0 => {
                Ok(BranchValue::Integer(value as i64 & bits))
            }
            (value, _) => refuse!("{name:?} holds {:?}, which has no bits for the & in «where»", value.to_string()),
        }
    }
}

fn order_of(first: &BranchValue, second: &BranchValue) -> Result<Option<Ordering>> {
    use BranchValue::{Integer, Missing, Text};
    Ok(match (first, second) {
        (Missing, _) | (_, Missing) => None,
        (Integer(first), Integer(second)) => Some(first.cmp(second)),
        (Text(first), Text(second)) => Some(first.to_lowercase().cmp(&second.to_lowercase())),
        _ => match (first.number(), second.number()) {
            // A branch in single precision never holds exactly the 0.1 that is typed.
            (Some(first), Some(second)) if is_rounding_of(first, second) || is_rounding_of(second, first) => {
                Some(Ordering::Equal)
            }
            (Some(first), Some(second)) => first.partial_cmp(&second),
            _ => refuse!(
                "«where» holds {:?} against {:?}, and only one of them is a number. A text goes in quotes",
                first.to_string(),
                second.to_string()
            ),
        },
    })
}

fn is_rounding_of(single: f64, double: f64) -> bool {
    single.fract() != 0.0 && single == f64::from(double as f32)
}

impl FromStr for Condition {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let (test, names) = parser::parse(text)?;
        Ok(Self { text: text.trim().to_owned(), names, test })
    }
}

impl TryFrom<String> for Condition {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use BranchValue::{Float, Integer, List, Missing, Text};

    fn holds(text: &str) -> Result<bool> {
        let condition: Condition = text.parse()?;
        let value = |name: &String| match &name[..] {
            "trigger" => Integer(6),
            "x" => Float(0.1_f32.into()),
            "beam.kind" => Text("Pion".into()),
            "bits" => List(vec![Integer(1), Integer(0)]),
            _ => Missing,
        };
        condition.holds(&condition.names().iter().map(value).collect::<Vec<_>>())
    }

    #[test]
    fn cuts_read_as_in_root_and_in_python() {
        for (text, due) in [
            ("trigger == 6 && x > -1e-3", true),
            ("trigger=6 AND not (x > 0.1 or bits[1])", true),
            ("trigger & 1 || trigger & 0x4 == 0", false),
            ("(trigger & 2) != 0", true),
            ("0 < x < 0.05", false),
            ("5 <= trigger < 7", true),
            ("beam.kind == 'pion' && bits[0] && !bits[1]", true),
            ("`no such` > 0 || !(`no such` > 0) || bits[2] == 0", false),
            ("gap > 0 || trigger", true),
        ] {
            assert_eq!(holds(text).unwrap(), due, "{text}");
        }
    }

    #[test]
    fn what_is_no_cut_is_refused() {
        let deep = "(".repeat(10_000);
        for text in
            ["", "x >", "x > 1 2", "(x > 1", "x > 5GeV", "bits == 1", "beam.kind > 1", "x + 1 > 2", "1", "'a", &deep]
        {
            assert!(holds(text).is_err(), "{text}");
        }
    }
}
