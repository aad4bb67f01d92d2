//! The instruction set, picked at run time.

use std::fmt;

/// An instruction set that this CPU has: there is no way to make another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(pub(crate) Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Isa {
    /// The fastest first.
    pub fn available() -> Vec<Self> {
        let mut kinds = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            kinds.extend(is_x86_feature_detected!("avx512f").then_some(Kind::Avx512));
            kinds.push(Kind::Avx2);
        }
        kinds.push(Kind::Portable);
        kinds.into_iter().map(Self).collect()
    }

    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Compiles `work`, which must be `#[inline(always)]`, for this instruction set and runs it.
    #[inline(always)]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        vectorised!(self, _V => work())
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.0).to_lowercase())
    }
}

#[cfg(target_arch = "x86_64")]
impl Isa {
    #[inline(always)]
    pub(crate) fn with_avx512<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx2,fma")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        assert_eq!(self.0, Kind::Avx512);
        // SAFETY: `available` found these features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    pub(crate) fn with_avx2<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        assert_eq!(self.0, Kind::Avx2);
        // SAFETY: `available` found these features.
        unsafe { enabled(work) }
    }
}

/// Runs `$body` with `$V` as the instruction set's [`Vector`](crate::vector::Vector). Nothing else names those types.
macro_rules! vectorised {
    ($isa:expr, $V:ident => $body:expr) => {
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Kind::Avx512 => {
                type $V = $crate::vector::Avx512;
                $isa.with_avx512(
                    #[inline(always)]
                    || $body,
                )
            }
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Kind::Avx2 => {
                type $V = $crate::vector::Avx2;
                $isa.with_avx2(
                    #[inline(always)]
                    || $body,
                )
            }
            $crate::isa::Kind::Portable => {
                type $V = $crate::vector::Portable;
                $body
            }
        }
    };
}
pub(crate) use vectorised;
