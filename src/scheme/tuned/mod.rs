//! Lookups of many hashes at once, as loops that the compiler turns into vector instructions.
//! Each scheme's own file has the plain definition, which these are tested against.

pub(super) mod anchor;
pub(super) mod jump;
pub(super) mod rendezvous;

/// In the bits of this float, the lowest stands for 1.
const UNITS: f64 = (1u64 << 52) as f64;

/// For a number below 2^52, since AVX2 cannot convert 64-bit integers.
#[inline(always)]
fn to_float(number: u64) -> f64 {
    f64::from_bits(UNITS.to_bits() | number) - UNITS
}

/// Not a multiple of any count of lanes, and with the extremes.
#[cfg(test)]
pub(super) fn some_hashes() -> Vec<u64> {
    (0..5001).map(|index| crate::hash::splitmix::draw(7, index)).chain([0, u64::MAX]).collect()
}
