//! Suggests a spelling, for the end of an error about an unknown name.

/// On a scale where equal names have 1, and names with nothing in common 0.
const MIN_SIMILARITY: f64 = 0.6;

/// A sentence that offers the known name nearest to `asked`, or lists them all when none is near.
pub fn choices<S: AsRef<str>>(asked: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let similarity = |name: &str| strsim::normalized_damerau_levenshtein(&asked.to_lowercase(), &name.to_lowercase());
    match known.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(nearest) if similarity(nearest) >= MIN_SIMILARITY => format!("Did you mean {nearest:?}?"),
        Some(_) => format!("The choices are {}.", known.join(", ")),
        None => "There are none.".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::choices;

    #[test]
    fn offers_the_nearest_name_or_all() {
        assert_eq!(choices("Hit_energy", ["Hit_X", "Hit_Energy"]), "Did you mean \"Hit_Energy\"?");
        assert_eq!(choices("zzz", ["ahcal", "bgo"]), "The choices are ahcal, bgo.");
    }
}
