//! Lookups of many hashes at once, as loops that the compiler turns into vector instructions.
//! Each scheme's own file has the plain definition, which these are tested against.

pub(super) mod anchor;
pub(super) mod in_few_steps;
pub(super) mod jump;
pub(super) mod rendezvous;

/// Adding this to a smaller whole number puts that number in the low bits of the float.
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// Converts a number below 2^52 through its bits, since AVX2 cannot convert 64-bit integers.
#[inline(always)]
fn to_float(number: u64) -> f64 {
    f64::from_bits(TWO_TO_52.to_bits() | number) - TWO_TO_52
}

/// Converts a whole number below 2^32 through its bits, since the range checks of `as` are slow in vectors.
#[inline(always)]
fn to_integer(number: f64) -> u32 {
    (number + TWO_TO_52).to_bits() as u32
}

/// Returns hashes that include both extremes, and that leave the last vector partly filled.
#[cfg(test)]
pub(super) fn some_hashes() -> Vec<u64> {
    (0..5001).map(|index| crate::hash::splitmix::draw(7, index)).chain([0, u64::MAX]).collect()
}
