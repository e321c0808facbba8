//! Numbers as the CSV files print them.

/// Appends the shortest text that reads back as `value`.
pub(super) fn push_decimal(out: &mut Vec<u8>, value: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(value);
    out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use shardlab_core::text::rounded;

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
