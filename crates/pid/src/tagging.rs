//! Labels that are sometimes wrong, as those of a Cherenkov counter are, and that may leave classes out.

use std::{collections::BTreeMap, fmt, str::FromStr};

use caloscope_core::{Error, Result, choices, invalid, refuse};
use serde::{Deserialize, Serialize};

use crate::{classifier::argmax, validation::ScoredEvent};

/// An estimate rests on at least so many events of a class.
const LEAST_SURE_EVENTS: usize = 20;
/// Below this, wrong labels among a model's surest events may as well be its own mistakes.
const LEAST_RATE: f64 = 0.003;
/// Above this, it is more likely the model that is wrong.
pub const MAX_ESTIMATED_RATE: f64 = 0.25;

/// What a user states: for each class, the share of its events that have another's label. A rate without a class is for all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct MistagRates(BTreeMap<Option<String>, f64>);

/// How events of each class come to be labelled.
#[derive(Clone, Debug)]
pub struct Tagging {
    /// `[true class][label]`: the probability of that label. The row of a class that is no label is all zeros.
    probabilities: Vec<Vec<f64>>,
}

impl FromStr for MistagRates {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut rates = BTreeMap::new();
        for part in text.split(',') {
            let (class, rate) = part.rsplit_once('=').map_or((None, part), |(class, rate)| (Some(class.trim()), rate));
            let percent = rate.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
            let percent = percent.filter(|percent| (0.0..50.0).contains(percent)).ok_or_else(|| {
                invalid!("{part:?} is no rate from 0% to below 50%. Give rates as in electron=5%,pion=2.5%")
            })?;
            if rates.insert(class.map(str::to_owned), percent / 100.0).is_some() {
                refuse!("{part:?} repeats a class. Give each one rate");
            }
        }
        Ok(Self(rates))
    }
}

impl TryFrom<String> for MistagRates {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for MistagRates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(class, rate): (&Option<String>, &f64)| {
            let class = class.as_ref().map(|class| format!("{class}=")).unwrap_or_default();
            format!("{class}{}%", (1e6 * rate).round() / 1e4)
        };
        f.write_str(&self.0.iter().map(part).collect::<Vec<_>>().join(","))
    }
}

impl From<MistagRates> for String {
    fn from(rates: MistagRates) -> Self {
        rates.to_string()
    }
}

impl Tagging {
    /// `is_label` says for each class whether any event has it as its label.
    pub fn exact(is_label: &[bool]) -> Self {
        Self::with_rates(is_label, &vec![0.0; is_label.len()])
    }

    pub fn stated(MistagRates(stated): &MistagRates, classes: &[String], is_label: &[bool]) -> Result<Self> {
        let labels = || classes.iter().zip(is_label).filter(|&(_, &is_label)| is_label).map(|(class, _)| class);
        let mut rates = vec![stated.get(&None).copied().unwrap_or(0.0); classes.len()];
        for (name, &rate) in stated.iter().filter_map(|(name, rate)| Some((name.as_ref()?, rate))) {
            let exact = labels().find(|label| *label == name);
            let label = exact.or_else(|| labels().find(|label| label.eq_ignore_ascii_case(name)));
            let Some(class) = classes.iter().position(|class| Some(class) == label) else {
                refuse!("«mistag» names {name:?}, and no event has that label. {}", choices(name, labels()));
            };
            rates[class] = rate;
        }
        Ok(Self::with_rates(is_label, &rates))
    }

    /// From the labels of the surer half of the events that a model gives each class. A counter does not see the shower, so
    /// it errs as often on those as on any.
    pub fn estimated<'a>(events: impl Iterator<Item = &'a ScoredEvent>, is_label: &[bool]) -> Self {
        let mut called = vec![Vec::new(); is_label.len()];
        for event in events {
            if let Some(class) = argmax(&event.probabilities) {
                let doubt: f32 = (0..is_label.len()).filter(|&c| c != class).map(|c| event.probabilities[c]).sum();
                called[class].push((doubt, event.class));
            }
        }
        let mut estimated = Self::exact(is_label);
        for (class, events) in called.iter_mut().enumerate().filter(|&(class, _)| is_label[class]) {
            events.sort_by(|a, b| a.0.total_cmp(&b.0));
            let surest = &events[..events.len() / 2];
            if surest.len() >= LEAST_SURE_EVENTS {
                let share = |label| surest.iter().filter(|event| event.1 == label).count() as f64 / surest.len() as f64;
                estimated.probabilities[class] = (0..is_label.len()).map(share).collect();
            }
        }
        if estimated.highest_rate() < LEAST_RATE { Self::exact(is_label) } else { estimated }
    }

    /// A wrong label is any of the others equally often.
    fn with_rates(is_label: &[bool], rates: &[f64]) -> Self {
        let others = is_label.iter().filter(|&&is_label| is_label).count().saturating_sub(1).max(1) as f64;
        let probability = |class: usize, label: usize| match is_label[class] && is_label[label] {
            false => 0.0,
            true if class == label => 1.0 - rates[class],
            true => rates[class] / others,
        };
        let classes = 0..is_label.len();
        let row = |class| classes.clone().map(|label| probability(class, label)).collect();
        Self { probabilities: classes.clone().map(row).collect() }
    }

    pub fn is_label(&self, class: usize) -> bool {
        self.probabilities[class].iter().any(|&probability| probability > 0.0)
    }

    pub fn labels(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.probabilities.len()).filter(|&class| self.is_label(class))
    }

    pub fn has_all_classes(&self) -> bool {
        self.labels().count() == self.probabilities.len()
    }

    pub fn is_exact(&self) -> bool {
        self.highest_rate() == 0.0
    }

    pub fn highest_rate(&self) -> f64 {
        self.labels().map(|class| 1.0 - self.probabilities[class][class]).fold(0.0, f64::max)
    }

    /// Rounded to a tenth of a per cent.
    pub fn rates(&self, classes: &[String]) -> MistagRates {
        let rate = |class: usize| (1e3 * (1.0 - self.probabilities[class][class])).round() / 1e3;
        MistagRates(self.labels().map(|class| (Some(classes[class].clone()), rate(class))).collect())
    }

    /// The probability that an event of this class gets this label.
    pub fn probability(&self, class: usize, label: usize) -> f64 {
        self.probabilities[class][label]
    }

    /// Gives an event the class that its label and its scores together make the likeliest.
    pub fn relabel(&self, event: &mut ScoredEvent) {
        let weight = |class: usize| f64::from(event.probabilities[class]) * self.probability(class, event.class);
        let likelier = self.labels().filter(|&class| weight(class) > weight(event.class));
        event.class = likelier.max_by(|&a, &b| weight(a).total_cmp(&weight(b))).unwrap_or(event.class);
    }

    /// −ln of the probability of an event's label, if it is of one of the labelled classes.
    pub fn loss(&self, event: &ScoredEvent) -> f64 {
        let probability = |class: usize| f64::from(event.probabilities[class]).max(1e-12);
        let of_label: f64 = self.labels().map(|class| probability(class) * self.probability(class, event.class)).sum();
        -(of_label / self.labels().map(probability).sum::<f64>()).ln()
    }
}
