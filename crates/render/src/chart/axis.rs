//! Axes with round ticks. A log axis keeps zeros, on a row of their own below a break.

use shardlab_core::text::{grouped, rounded};

/// The row for zeros takes this fraction of a log axis.
const ZERO_ROW: f64 = 0.09;
/// Marks keep this fraction of the axis away from its ends, to stay clear of the frame.
const INSET: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Plain,
    /// Shares of 1, printed as percentages.
    Percent,
}

/// A scaling says where an axis starts, and when it turns logarithmic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scaling {
    /// The axis starts at zero, or is logarithmic if the values span more than a factor of 20.
    Amount,
    /// The values are loads over fair loads, so the axis starts at 1. It is logarithmic if they pass 6.
    Ratio,
    /// The axis starts at zero, and is never logarithmic.
    Linear,
    /// The values are those of a swept option, and the axis covers just their range.
    Sweep,
    /// The values are one thing over another, so 1 is always shown. It is logarithmic if they span a factor of 4.
    AroundOne,
    /// The axis is logarithmic, with a row of its own for any zeros.
    Log,
}

/// An axis maps values to fractions of a panel's width or height, and has the ticks to read them by.
pub struct Axis {
    pub(super) label: String,
    pub(super) ticks: Vec<Tick>,
    scale: Scale,
}

pub(super) struct Tick {
    /// The tick is this far along the axis, from 0 to 1.
    pub fraction: f64,
    pub text: String,
    /// This is set for a power of ten on a log axis.
    pub is_decade: bool,
}

#[derive(Clone, Copy)]
enum Scale {
    Linear {
        low: f64,
        high: f64,
    },
    Log {
        low: f64,
        high: f64,
        has_zero_row: bool,
    },
    /// There are this many rows, counted from the top.
    Rows(usize),
    Columns(usize),
    /// A picture, such as that of a ring, has no axes.
    Absent,
}

impl Axis {
    /// Returns an axis that shows all of `values` and `extras`. Extras far below the values do not
    /// stretch a log axis; they join the zeros, and that row's tick says so.
    pub fn fit(label: &str, unit: Unit, scaling: Scaling, values: &[f64], extras: &[f64]) -> Self {
        let all = [values, extras].concat();
        let least = all.iter().copied().fold(f64::INFINITY, f64::min);
        let most = all.iter().copied().fold(0.0, f64::max);
        // A value that is tiny beside the largest is a zero with a rounding error.
        let least_value = least_above(values, most * 1e-12).unwrap_or(most);
        let least_shown = least_above(&all, least_value / 30.0).unwrap_or(most);

        let (scale, ticks) = match scaling {
            _ if values.iter().any(|&value| value < 0.0) => linear_around(least, most),
            Scaling::Log if least_shown > 0.0 => {
                log_around(least_shown, most.max(least_shown * 1.001), least < least_shown)
            }
            Scaling::Sweep if least > 0.0 && most >= 20.0 * least => log_within(least, most),
            Scaling::Sweep => linear_within(least, most),
            Scaling::Amount if most > 20.0 * least_shown => {
                log_around(least_shown, most, least < least_shown)
            }
            Scaling::Amount | Scaling::Linear | Scaling::Log => linear_around(0.0, most),
            Scaling::AroundOne if most.max(1.0) > 4.0 * least_shown.min(1.0) => {
                log_around(least_shown.min(1.0), most.max(1.0), least < least_shown)
            }
            Scaling::AroundOne => linear_around(least.min(0.99), most.max(1.01)),
            Scaling::Ratio if most > 6.0 && least > 0.0 => log_around(least.min(1.0), most, false),
            Scaling::Ratio => linear_around(least.min(1.0), most.max(1.001)),
        };
        let mut axis = Self { label: label.to_owned(), ticks: Vec::new(), scale };
        let in_powers = ticks.iter().any(|&tick| tick != 0.0 && !(1e-5..=1e7).contains(&tick.abs()));
        for tick in ticks {
            axis.add_tick(tick, tick_text(tick, unit, in_powers));
        }
        if let Scale::Log { low, has_zero_row: true, .. } = scale {
            let holds_only_zeros = all.iter().all(|&value| value == 0.0 || value >= low);
            let text = if holds_only_zeros {
                tick_text(0.0, unit, in_powers)
            } else {
                format!("< {}", tick_text(low, unit, in_powers))
            };
            axis.add_tick(0.0, text);
        }
        axis
    }

    /// Returns an axis with one row for each name. Row i is at the value i.
    pub fn rows(label: &str, names: Vec<String>) -> Self {
        Self::named(label, Scale::Rows(names.len()), names)
    }

    pub fn columns(label: &str, names: Vec<String>) -> Self {
        Self::named(label, Scale::Columns(names.len()), names)
    }

    pub fn absent() -> Self {
        Self::named("", Scale::Absent, Vec::new())
    }

    fn named(label: &str, scale: Scale, names: Vec<String>) -> Self {
        let mut axis = Self { label: label.to_owned(), ticks: Vec::new(), scale };
        for (index, name) in names.into_iter().enumerate() {
            axis.add_tick(index as f64, name);
        }
        axis
    }

    fn add_tick(&mut self, value: f64, text: String) {
        let power = value.log10();
        let is_decade = matches!(self.scale, Scale::Log { .. }) && (power - power.round()).abs() < 1e-9;
        self.ticks.push(Tick { fraction: self.fraction(value), text, is_decade });
    }

    pub(super) fn is_absent(&self) -> bool {
        matches!(self.scale, Scale::Absent)
    }

    pub(super) fn row_count(&self) -> Option<usize> {
        if let Scale::Rows(count) = self.scale { Some(count) } else { None }
    }

    /// Returns where a log axis is broken off from its row for zeros, if it has one.
    pub(super) fn break_fraction(&self) -> Option<f64> {
        matches!(self.scale, Scale::Log { has_zero_row: true, .. }).then_some(ZERO_ROW * 0.62)
    }

    /// Returns how far along the axis a value lies, from 0 at the left or bottom to 1 at the right or top.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Linear { low, high } => inset((value - low) / (high - low), INSET),
            Scale::Log { low, has_zero_row: true, .. } if value < low => INSET,
            Scale::Log { low, high, has_zero_row } => {
                inset((value / low).ln() / (high / low).ln(), if has_zero_row { ZERO_ROW } else { INSET })
            }
            Scale::Rows(count) => 1.0 - (value + 0.5) / count as f64,
            Scale::Columns(count) => (value + 0.5) / count as f64,
            Scale::Absent => value,
        }
    }
}

/// Squeezes a fraction into the part of the axis that runs from `start` to just short of its end.
fn inset(fraction: f64, start: f64) -> f64 {
    start + fraction.clamp(0.0, 1.0) * (1.0 - INSET - start)
}

fn least_above(values: &[f64], bound: f64) -> Option<f64> {
    values.iter().copied().filter(|&value| value > bound).reduce(f64::min)
}

/// Returns 1, 2 or 5 times a power of ten, such that `span` is cut into at most seven steps.
fn round_step(span: f64) -> f64 {
    let power = 10f64.powf((span / 7.0).log10().floor());
    for factor in [1.0, 2.0, 5.0] {
        if span / (factor * power) <= 7.0 {
            return factor * power;
        }
    }
    10.0 * power
}

fn multiples(step: f64, first: f64, last: f64) -> Vec<f64> {
    (first as i64..=last as i64).map(|index| rounded(index as f64 * step, 12)).collect()
}

/// Returns a scale that is widened to the round values around the range, and its ticks.
fn linear_around(least: f64, most: f64) -> (Scale, Vec<f64>) {
    let most = if most > least { most } else { least + 1.0 };
    let step = round_step(most - least);
    let first = (least / step + 1e-9).floor();
    let last = (most / step - 1e-9).ceil();
    (Scale::Linear { low: first * step, high: last * step }, multiples(step, first, last))
}

/// Returns a scale that ends just where the range does, and the round values within it.
fn linear_within(low: f64, high: f64) -> (Scale, Vec<f64>) {
    if high <= low {
        return linear_around(0.0, high);
    }
    let step = round_step(high - low);
    // Counts such as 3, 4 and 5 get no ticks between them.
    let step = if low.fract() == 0.0 && low >= 1.0 && high - low >= 2.0 { step.max(1.0) } else { step };
    (Scale::Linear { low, high }, multiples(step, (low / step - 1e-9).ceil(), (high / step + 1e-9).floor()))
}

/// Returns round values from at or below `least` to at or above `most`.
fn log_ticks(least: f64, most: f64) -> Vec<f64> {
    let decades = (most / least).log10();
    let factors: &[f64] = match decades {
        ..0.6 => &[1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0],
        ..=3.01 => &[1.0, 2.0, 5.0],
        _ => &[1.0],
    };
    let stride = (decades / 9.0).ceil().max(1.0) as usize;
    let powers = (least.log10().floor() as i32..=most.log10().ceil() as i32 + stride as i32).step_by(stride);
    let mut ticks = Vec::new();
    for power in powers {
        for factor in factors {
            ticks.push(rounded(factor * 10f64.powi(power), 2));
        }
    }
    let first = ticks.iter().rposition(|&tick| tick <= least).unwrap_or(0);
    let last = ticks.iter().position(|&tick| tick >= most).unwrap_or(ticks.len() - 1);
    ticks[first..=last].to_vec()
}

fn log_around(least: f64, most: f64, has_zero_row: bool) -> (Scale, Vec<f64>) {
    let ticks = log_ticks(least, most);
    (Scale::Log { low: ticks[0], high: ticks[ticks.len() - 1], has_zero_row }, ticks)
}

/// The ends of a sweep get ticks too, where they are round and there is room.
fn log_within(low: f64, high: f64) -> (Scale, Vec<f64>) {
    let mut ticks = log_ticks(low, high);
    ticks.retain(|tick| (low..=high).contains(tick));
    for end in [low, high].into_iter().filter(|&end| rounded(end, 2) == end) {
        if ticks.iter().all(|tick| (tick / end).ln().abs() > 0.085 * (high / low).ln()) {
            ticks.push(end);
        }
    }
    (Scale::Log { low, high, has_zero_row: false }, ticks)
}

fn tick_text(tick: f64, unit: Unit, in_powers: bool) -> String {
    if tick < 0.0 {
        return format!("−{}", tick_text(-tick, unit, in_powers));
    }
    let (value, suffix) = if unit == Unit::Percent { (rounded(tick * 100.0, 12), "%") } else { (tick, "") };
    let text = if in_powers && value != 0.0 {
        power_of_ten_text(value)
    } else if value.fract() == 0.0 {
        grouped(value as u64)
    } else {
        value.to_string()
    };
    text + suffix
}

/// Writes a value such as 2e-7 as `2×10⁻⁷`.
fn power_of_ten_text(value: f64) -> String {
    const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let scientific = format!("{value:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let mut text = if mantissa == "1" { "10".to_owned() } else { format!("{mantissa}×10") };
    for character in exponent.chars() {
        match character.to_digit(10) {
            Some(digit) => text.push(SUPERSCRIPTS[digit as usize]),
            None => text.push('⁻'),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(unit: Unit, scaling: Scaling, values: &[f64], extras: &[f64]) -> String {
        let axis = Axis::fit("", unit, scaling, values, extras);
        axis.ticks.into_iter().map(|tick| tick.text).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(
            ticks(Unit::Plain, Scaling::Amount, &[0.1, 0.33], &[]),
            "0 | 0.05 | 0.1 | 0.15 | 0.2 | 0.25 | 0.3 | 0.35"
        );
        assert_eq!(
            ticks(Unit::Percent, Scaling::Amount, &[0.03, 0.9], &[]),
            "2% | 5% | 10% | 20% | 50% | 100%"
        );
        assert_eq!(
            ticks(Unit::Plain, Scaling::Sweep, &[1.0, 400.0], &[]),
            "1 | 2 | 5 | 10 | 20 | 50 | 100 | 200 | 400"
        );
        assert_eq!(
            ticks(Unit::Plain, Scaling::Amount, &[2e-7, 0.002], &[]),
            "10⁻⁷ | 10⁻⁶ | 10⁻⁵ | 10⁻⁴ | 10⁻³ | 10⁻²"
        );
    }

    #[test]
    fn a_log_axis_keeps_zeros_and_says_what_else_is_on_their_row() {
        assert!(ticks(Unit::Plain, Scaling::Amount, &[0.02, 1.0], &[0.0]).ends_with("0.5 | 1 | 0"));
        assert!(ticks(Unit::Plain, Scaling::Amount, &[0.02, 1.0], &[0.0, 1e-5]).ends_with("1 | < 0.02"));
    }
}
