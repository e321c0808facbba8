//! Remainders by a fixed number, found by multiplying. A 64-bit `%` costs more than a hash on many processors.

/// A modulus is a divisor with its reciprocal, as in Barrett's reduction. The `strength_reduce` crate takes
/// four multiplications where this takes two.
#[derive(Clone, Copy)]
pub(crate) struct Modulus {
    divisor: u64,
    /// This is 2^64 over the divisor, rounded down.
    reciprocal: u64,
}

impl Modulus {
    /// `divisor` must be from 1 to 2^63.
    pub fn new(divisor: u64) -> Self {
        Self { divisor, reciprocal: u64::MAX / divisor }
    }

    #[inline(always)]
    pub fn remainder(self, number: u64) -> u64 {
        // The quotient is right, or one too low.
        let quotient = ((u128::from(number) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = number - quotient * self.divisor;
        rest.min(rest.wrapping_sub(self.divisor))
    }
}

#[test]
fn it_gives_what_the_operator_does() {
    use rand::{RngExt, SeedableRng};
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for divisor in (1..300).chain([16_384, 65_537, u32::MAX.into(), 1 << 63]) {
        let last_multiple = u64::MAX - u64::MAX % divisor;
        let edges = [0, divisor - 1, divisor, last_multiple - 1, last_multiple, u64::MAX];
        for number in edges.into_iter().chain((0..100).map(|_| rng.random())) {
            assert_eq!(Modulus::new(divisor).remainder(number), number % divisor);
        }
    }
}
