//! The times in logs, as seconds since 1970.

use chrono::{DateTime, NaiveDateTime};

use crate::error::{Result, error};
use crate::text::{excerpt, key_text};

/// A number above this is not in seconds, as it would lie after the year 5000.
const MOST_SECONDS: f64 = 1e11;

/// A `Clock` reads times. It remembers the last, since many lines in a row have the same.
#[derive(Default)]
pub(super) struct Clock {
    last: Option<(Vec<u8>, f64)>,
}

impl Clock {
    pub fn seconds(&mut self, text: &[u8]) -> Result<f64> {
        if let Some((last_text, seconds)) = &self.last
            && last_text == text
        {
            return Ok(*seconds);
        }
        let seconds = str::from_utf8(text).ok().and_then(|text| parse(text.trim())).ok_or_else(|| {
            error!(
                "`{}` is not a time such as 1767268800, 2026-01-01T12:00:00Z or 01/Jan/2026:12:00:00 +0000",
                excerpt(&key_text(text))
            )
        })?;
        self.last = Some((text.to_vec(), seconds));
        Ok(seconds)
    }
}

fn parse(text: &str) -> Option<f64> {
    if let Ok(mut number) = text.parse::<f64>() {
        // Milliseconds, microseconds and nanoseconds are told by their size.
        while number.is_finite() && number > MOST_SECONDS {
            number /= 1000.0;
        }
        return (0.0..=MOST_SECONDS).contains(&number).then_some(number);
    }
    let with_zone = DateTime::parse_from_str(text, "%d/%b/%Y:%H:%M:%S%.f %z").or_else(|_| text.parse());
    let in_utc = with_zone
        .map(|time| time.naive_utc())
        .or_else(|_| NaiveDateTime::parse_from_str(text, "%d/%b/%Y:%H:%M:%S%.f"))
        .or_else(|_| text.replace(' ', "T").parse::<NaiveDateTime>());
    Some(in_utc.ok()?.and_utc().timestamp_micros() as f64 / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `date -u -d 2026-01-01T12:00:00Z +%s` gives the number.
    #[test]
    fn every_spelling_of_a_time_gives_the_same_seconds() {
        for text in [
            "1767268800",
            "1767268800000",
            "1767268800000000000",
            "01/Jan/2026:13:00:00 +0100",
            "01/Jan/2026:12:00:00.000",
            "2026-01-01T07:00:00-05:00",
            "2026-01-01T12:00:00.000Z",
            "2026-01-01 12:00:00",
        ] {
            assert_eq!(parse(text), Some(1_767_268_800.0), "{text}");
        }
        assert_eq!(["NaN", "inf", "-1", "01/02/2026"].map(parse), [None; 4]);
    }
}
