//! Beam energies in bins: one for each of a few fixed energies, or two a decade for a spectrum.

/// More beam energies than this are a spectrum.
const MAX_FIXED: usize = 100;

/// The lowest and highest energy in each bin that has events, in MeV.
#[derive(Clone, Debug, PartialEq)]
pub struct EnergyBins(Vec<[f32; 2]>);

impl EnergyBins {
    pub fn of(mut energies: Vec<f32>) -> Self {
        if let Some(fixed) = fixed_energies(energies.clone()) {
            return Self(fixed.into_iter().map(|energy| [energy; 2]).collect());
        }
        energies.sort_by(f32::total_cmp);
        // The edges are at 1, 3, 10, 30 and so on.
        let bin = |energy: f32| [energy, energy / 3.0].map(|energy| energy.log10().floor() as i32);
        Self(energies.chunk_by(|&a, &b| bin(a) == bin(b)).map(|bin| [bin[0], bin[bin.len() - 1]]).collect())
    }

    /// The bin of one of the energies.
    pub fn find(&self, energy: f32) -> usize {
        self.0.partition_point(|&[_, high]| high < energy)
    }

    /// On a log scale, in MeV.
    pub fn centres(&self) -> Vec<f64> {
        self.0.iter().map(|&[low, high]| (f64::from(low) * f64::from(high)).sqrt()).collect()
    }

    pub fn names(&self) -> Vec<String> {
        let rounded = |energy: f32| format!("{:.1e}", energy / 1e3).parse().unwrap_or(energy / 1e3);
        let name = |&[low, high]: &[f32; 2]| match low == high {
            true => format!("{} GeV", low / 1e3),
            false => format!("{} to {} GeV", rounded(low), rounded(high)),
        };
        self.0.iter().map(name).collect()
    }
}

/// The distinct energies, if they are few and most of them recur. A small sample from a spectrum has few too.
pub fn fixed_energies(mut energies: Vec<f32>) -> Option<Vec<f32>> {
    energies.sort_by(f32::total_cmp);
    let recurring = energies.chunk_by(f32::eq).filter(|same| same.len() > 1).count();
    energies.dedup();
    (energies.len() <= MAX_FIXED && 2 * recurring > energies.len()).then_some(energies)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_energies_have_a_bin_each_and_a_spectrum_two_a_decade() {
        assert_eq!(EnergyBins::of(vec![5e3, 6e3, 5e3, 6e3]).names(), ["5 GeV", "6 GeV"]);
        let bins = EnergyBins::of((0..500).map(|step| 2000.5 + 36.0 * step as f32).collect());
        assert_eq!(bins.names(), ["2 to 3 GeV", "3 to 10 GeV", "10 to 20 GeV"]);
        assert_eq!([2000.5, 3008.5, 19964.5].map(|energy| bins.find(energy)), [0, 1, 2]);
    }
}
