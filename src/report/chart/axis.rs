//! Axes with round ticks. A log axis keeps zeros, on a row of their own below a break.

use crate::results::rounded;
use crate::text::grouped;

/// The part of a log axis that its row for zeros takes.
const BASEMENT: f64 = 0.09;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Plain,
    /// Shares of 1, printed as percentages.
    Percent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scaling {
    /// From zero, or logarithmic if the values span more than a factor of 20.
    Amount,
    /// A load over its fair load: from 1, and logarithmic if it goes far.
    Ratio,
    /// From zero, always.
    Linear,
    /// Just the range of the values, for an option that is swept.
    Setting,
}

pub(crate) struct Axis {
    pub(super) label: String,
    /// Each tick's place from 0 to 1, and its text.
    pub(super) ticks: Vec<(f64, String)>,
    scale: Scale,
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
        has_basement: bool,
    },
    /// This many rows, from the top.
    Rows(usize),
    Columns(usize),
    /// For a picture.
    Absent,
}

impl Axis {
    /// An axis that shows all of `values` and `extras`. Extras far below the values do not
    /// stretch a log axis; they join the zeros, and that row's tick says so.
    pub fn fit(label: &str, unit: Unit, scaling: Scaling, values: &[f64], extras: &[f64]) -> Self {
        let all = || values.iter().chain(extras).copied();
        let (least, most) = (all().fold(f64::INFINITY, f64::min), all().fold(0.0, f64::max));
        let least_over = |values: &mut dyn Iterator<Item = f64>, bound: f64| {
            values.filter(|&value| value > bound).fold(most, f64::min)
        };
        let reach = least_over(&mut values.iter().copied(), most * 1e-12) / 30.0;
        let least_shown = least_over(&mut all(), reach);

        let (scale, ticks) = match scaling {
            Scaling::Setting if least > 0.0 && most >= 20.0 * least => log_within(least, most),
            Scaling::Setting => linear_within(least, most),
            Scaling::Amount if most > 20.0 * least_shown => {
                log_around(least_shown, most, least < least_shown)
            }
            Scaling::Amount | Scaling::Linear => linear_around(0.0, most),
            Scaling::Ratio if most > 6.0 && least > 0.0 => log_around(least.min(1.0), most, false),
            Scaling::Ratio => linear_around(least.min(1.0), most.max(1.001)),
        };
        let mut axis = Self { label: label.to_owned(), ticks: Vec::new(), scale };
        let in_powers = ticks.iter().any(|&tick| tick != 0.0 && !(1e-5..=1e7).contains(&tick));
        let text = |tick| tick_text(tick, unit, in_powers);
        axis.ticks = ticks.iter().map(|&tick| (axis.place(tick), text(tick))).collect();
        if let Scale::Log { low, has_basement: true, .. } = scale {
            let all_zero = all().all(|value| value == 0.0 || value >= low);
            axis.ticks.push((axis.place(0.0), if all_zero { text(0.0) } else { format!("< {}", text(low)) }));
        }
        axis
    }

    /// One row for each name; row i is at value i.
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
        axis.ticks =
            names.into_iter().enumerate().map(|(index, name)| (axis.place(index as f64), name)).collect();
        axis
    }

    pub(super) fn is_absent(&self) -> bool {
        matches!(self.scale, Scale::Absent)
    }

    pub(super) fn row_count(&self) -> Option<usize> {
        if let Scale::Rows(count) = self.scale { Some(count) } else { None }
    }

    /// Where the axis is broken, if it is.
    pub(super) fn gap(&self) -> Option<f64> {
        matches!(self.scale, Scale::Log { has_basement: true, .. }).then_some(BASEMENT * 0.62)
    }

    /// From 0 at the left or bottom to 1 at the right or top.
    pub(super) fn place(&self, value: f64) -> f64 {
        // Marks at the ends stay clear of the frame.
        let inset = |fraction: f64, start: f64| start + fraction.clamp(0.0, 1.0) * (0.98 - start);
        match self.scale {
            Scale::Linear { low, high } => inset((value - low) / (high - low), 0.02),
            Scale::Log { low, has_basement: true, .. } if value < low => 0.02,
            Scale::Log { low, high, has_basement } => {
                inset((value / low).ln() / (high / low).ln(), if has_basement { BASEMENT } else { 0.02 })
            }
            Scale::Rows(count) => 1.0 - (value + 0.5) / count as f64,
            Scale::Columns(count) => (value + 0.5) / count as f64,
            Scale::Absent => value,
        }
    }
}

/// 1, 2 or 5 times a power of ten, that cuts `span` into at most seven.
fn round_step(span: f64) -> f64 {
    let power = 10f64.powf((span / 7.0).log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| span / step <= 7.0)
        .unwrap_or(10.0 * power)
}

fn multiples(step: f64, first: f64, last: f64) -> Vec<f64> {
    (first as i64..=last as i64).map(|index| rounded(index as f64 * step, 12)).collect()
}

fn linear_around(least: f64, most: f64) -> (Scale, Vec<f64>) {
    let most = if most > least { most } else { least + 1.0 };
    let step = round_step(most - least);
    let (first, last) = ((least / step + 1e-9).floor(), (most / step - 1e-9).ceil());
    (Scale::Linear { low: first * step, high: last * step }, multiples(step, first, last))
}

fn linear_within(low: f64, high: f64) -> (Scale, Vec<f64>) {
    if high <= low {
        return linear_around(0.0, high);
    }
    let step = round_step(high - low);
    // Counts such as 3, 4 and 5 get no ticks between them.
    let step = if low.fract() == 0.0 && low >= 1.0 && high - low >= 2.0 { step.max(1.0) } else { step };
    (Scale::Linear { low, high }, multiples(step, (low / step - 1e-9).ceil(), (high / step + 1e-9).floor()))
}

/// Round values from at or below `least` to at or above `most`.
fn log_ticks(least: f64, most: f64) -> Vec<f64> {
    let decades = (most / least).log10();
    let factors: &[f64] = if decades <= 3.01 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let stride = (decades / 9.0).ceil().max(1.0) as usize;
    let powers = (least.log10().floor() as i32..=most.log10().ceil() as i32 + stride as i32).step_by(stride);
    let ticks: Vec<f64> = powers
        .flat_map(|power| factors.iter().map(move |factor| rounded(factor * 10f64.powi(power), 1)))
        .collect();
    let first = ticks.iter().rposition(|&tick| tick <= least).unwrap_or(0);
    let last = ticks.iter().position(|&tick| tick >= most).unwrap_or(ticks.len() - 1);
    ticks[first..=last].to_vec()
}

fn log_around(least: f64, most: f64, has_basement: bool) -> (Scale, Vec<f64>) {
    let ticks = log_ticks(least, most);
    (Scale::Log { low: ticks[0], high: ticks[ticks.len() - 1], has_basement }, ticks)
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
    (Scale::Log { low, high, has_basement: false }, ticks)
}

fn tick_text(tick: f64, unit: Unit, in_powers: bool) -> String {
    let (value, suffix) = if unit == Unit::Percent { (rounded(tick * 100.0, 12), "%") } else { (tick, "") };
    let text = if in_powers && value != 0.0 {
        let raise = |c: char| {
            c.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
        };
        let scientific = format!("{value:e}");
        let (mantissa, power) = scientific.split_once('e').unwrap_or_default();
        let factor = if mantissa == "1" { String::new() } else { format!("{mantissa}×") };
        format!("{factor}10{}", power.chars().map(raise).collect::<String>())
    } else if value.fract() == 0.0 {
        grouped(value as u64)
    } else {
        value.to_string()
    };
    text + suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(unit: Unit, scaling: Scaling, values: &[f64], extras: &[f64]) -> String {
        let axis = Axis::fit("", unit, scaling, values, extras);
        axis.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" | ")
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
            ticks(Unit::Plain, Scaling::Setting, &[1.0, 400.0], &[]),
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
