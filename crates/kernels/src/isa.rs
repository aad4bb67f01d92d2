//! The instruction set, picked at run time.

use std::fmt;

/// The vector instructions to compute with. Variables of this type are called `isa`.
///
/// Only [`Self::available`] makes one, so holding one proves that this CPU has its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(pub(crate) InstructionSetKind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstructionSetKind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl InstructionSet {
    /// Those that this CPU has, with the fastest first.
    pub fn available() -> Vec<Self> {
        let mut kinds = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            kinds.extend(is_x86_feature_detected!("avx512f").then_some(InstructionSetKind::Avx512));
            kinds.push(InstructionSetKind::Avx2);
        }
        kinds.push(InstructionSetKind::Portable);
        kinds.into_iter().map(Self).collect()
    }

    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Whether it has instructions that multiply bf16.
    pub fn has_bf16(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.0 == InstructionSetKind::Avx512 {
            return is_x86_feature_detected!("avx512bf16")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vl");
        }
        false
    }

    /// Compiles `work`, which must be `#[inline(always)]`, for this instruction set and runs it.
    #[inline(always)]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        vectorised!(self, _V => work())
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.0).to_lowercase())
    }
}

#[cfg(target_arch = "x86_64")]
impl InstructionSet {
    #[inline(always)]
    pub(crate) fn with_avx512<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx2,fma")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        assert_eq!(self.0, InstructionSetKind::Avx512);
        // SAFETY: only `available` makes this kind, and only on a CPU that has these features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    pub(crate) fn with_avx512_bf16<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512bf16,avx512bw,avx512vl,avx512f,avx2,fma")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        assert!(self.has_bf16());
        // SAFETY: that has just found the first three features, and the others come with its kind.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    pub(crate) fn with_avx2<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        assert_eq!(self.0, InstructionSetKind::Avx2);
        // SAFETY: only `available` makes this kind, and only on a CPU that has these features.
        unsafe { enabled(work) }
    }
}

/// Runs `$body` with `$V` as the instruction set's [`Vector`](crate::vector::Vector). Only the macros here name those
/// types.
macro_rules! vectorised {
    ($isa:expr, $V:ident => $body:expr) => {
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::isa::InstructionSetKind::Avx512 => {
                type $V = $crate::vector::Avx512;
                $isa.with_avx512(
                    #[inline(always)]
                    || $body,
                )
            }
            #[cfg(target_arch = "x86_64")]
            $crate::isa::InstructionSetKind::Avx2 => {
                type $V = $crate::vector::Avx2;
                $isa.with_avx2(
                    #[inline(always)]
                    || $body,
                )
            }
            $crate::isa::InstructionSetKind::Portable => {
                type $V = $crate::vector::Portable;
                $body
            }
        }
    };
}
pub(crate) use vectorised;

/// As [`vectorised`], with a vector that multiplies bf16.
macro_rules! in_bf16 {
    ($isa:expr, $V:ident => $body:expr) => {
        match $isa.has_bf16() {
            #[cfg(target_arch = "x86_64")]
            true => {
                type $V = $crate::vector::Avx512<true>;
                $isa.with_avx512_bf16(
                    #[inline(always)]
                    || $body,
                )
            }
            _ => {
                type $V = $crate::vector::Portable<true>;
                $body
            }
        }
    };
}
pub(crate) use in_bf16;

/// As [`vectorised`], with a vector that multiplies in an [`Arithmetic`](crate::Arithmetic)'s precision.
macro_rules! in_precision {
    ($arithmetic:expr, $V:ident => $body:expr) => {
        match $arithmetic.precision {
            $crate::Precision::F32 => $crate::isa::vectorised!($arithmetic.isa, $V => $body),
            $crate::Precision::Bf16 => $crate::isa::in_bf16!($arithmetic.isa, $V => $body),
        }
    };
}
pub(crate) use in_precision;
