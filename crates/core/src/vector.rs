//! Picks vector instructions at run time, so that a plain build uses all that the processor has.

use std::sync::LazyLock;

/// A `Vectors` is proof that this processor has a set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vectors(Set);

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
enum Set {
    Portable,
    Avx2,
    Avx512,
}

impl Vectors {
    pub const PORTABLE: Self = Self(Set::Portable);

    /// Every set that this processor has, narrowest first.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let sets = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("bmi2");
            let avx512 = avx2
                && has!("avx512f")
                && has!("avx512cd")
                && has!("avx512bw")
                && has!("avx512dq")
                && has!("avx512vl");
            [(true, Set::Portable), (avx2, Set::Avx2), (avx512, Set::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let sets = [(true, Set::Portable)];
        sets.into_iter().filter_map(|(is_there, set)| is_there.then_some(Self(set))).collect()
    }

    /// The widest set, unless `SHARDLAB_VECTORS` names a narrower one.
    #[inline]
    pub fn best() -> Self {
        static BEST: LazyLock<Vectors> = LazyLock::new(|| {
            let asked = std::env::var("SHARDLAB_VECTORS").unwrap_or_default();
            let sets = Vectors::available();
            let named = sets.iter().find(|each| format!("{:?}", each.0).eq_ignore_ascii_case(&asked));
            *named.or(sets.last()).unwrap_or(&Vectors::PORTABLE)
        });
        *BEST
    }

    /// Runs `kernel` as compiled for this set. That takes effect only on code that is inlined,
    /// so the closure and all it calls must be `#[inline(always)]`.
    #[inline]
    #[allow(unsafe_code)]
    pub fn run<T>(self, kernel: impl FnOnce() -> T) -> T {
        match self.0 {
            // SAFETY: only `available` makes these two, after detecting each feature that they enable.
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => unsafe { with_avx2(kernel) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Set::Avx512 => unsafe { with_avx512(kernel) },
            _ => kernel(),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi2")]
fn with_avx2<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi2,avx512f,avx512cd,avx512bw,avx512dq,avx512vl")]
fn with_avx512<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}
