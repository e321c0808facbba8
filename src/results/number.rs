//! Numbers as the CSV files print them.

/// Rounds to `digits` significant digits, so that the value in memory is the value printed.
pub(crate) fn rounded(value: f64, digits: i32) -> f64 {
    /// Every power of ten that an `f64` holds exactly.
    const POWERS: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17,
        1e18, 1e19, 1e20, 1e21, 1e22,
    ];
    if value == 0.0 {
        return 0.0;
    }
    let decimals = digits - 1 - libm::log10(value.abs()).floor() as i32;
    match POWERS.get(decimals.unsigned_abs() as usize) {
        Some(power) if decimals >= 0 => (value * power).round() / power,
        Some(power) => (value / power).round() * power,
        None => format!("{value:.*e}", digits as usize - 1).parse().unwrap_or(value),
    }
}

/// Appends the shortest text that reads back as `value`.
pub(super) fn push_decimal(out: &mut Vec<u8>, value: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(value);
    out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn rounding_agrees_with_the_standard_formatter_and_reads_back() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(3);
        for _ in 0..20_000 {
            let value = rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-40..30));
            let mut text = Vec::new();
            push_decimal(&mut text, rounded(value, 6));
            let printed: f64 = str::from_utf8(&text).unwrap().parse().unwrap();
            assert_eq!(printed, format!("{value:.5e}").parse::<f64>().unwrap());
        }
    }
}
