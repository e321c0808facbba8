//! A value, a list or a range, spelt out.

use shardlab_core::error::{Result, bail, error, unknown};
use shardlab_core::limits;
use shardlab_core::text::{grouped, rounded};
use toml::Value;

/// Returns every value that `value` stands for, as text. A list may hold ranges.
pub(crate) fn expand(value: &Value) -> Result<Vec<String>> {
    match value {
        Value::String(text) => Ok(vec![text.clone()]),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(vec![value.to_string()]),
        Value::Array(items) if items.is_empty() => bail!("the list is empty; give at least one value"),
        Value::Array(items) => {
            let mut values = Vec::new();
            for item in items {
                values.extend(expand(item)?);
                check_cell_count(values.len() as f64)?;
            }
            Ok(values)
        }
        Value::Table(table) => Ok(Range::read(table)?.values()),
        Value::Datetime(_) => bail!("a date has no meaning here; put text in quotes"),
    }
}

/// Returns how many values [`expand`] would give.
pub(crate) fn count_values(value: &Value) -> Result<f64> {
    match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Table(table) => Ok(Range::read(table)?.count as f64),
        _ => Ok(1.0),
    }
}

/// A range is `count` numbers, each a step or a factor from the last.
struct Range {
    from: f64,
    spacing: Spacing,
    count: u64,
}

enum Spacing {
    Step(f64),
    /// Between ends that are written as whole numbers, the values are rounded to whole numbers too.
    Factor {
        factor: f64,
        is_whole: bool,
    },
}

impl Range {
    fn values(&self) -> Vec<String> {
        let value = |index: u64| match self.spacing {
            Spacing::Step(step) => self.from + index as f64 * step,
            Spacing::Factor { factor, is_whole } => {
                let value = self.from * libm::pow(factor, index as f64);
                if is_whole { value.round() } else { value }
            }
        };
        // Decimal steps are inexact in binary: 3 x 0.1 overshoots 0.3.
        let mut values: Vec<_> = (0..self.count).map(|index| rounded(value(index), 14).to_string()).collect();
        if matches!(self.spacing, Spacing::Factor { .. }) {
            values.dedup();
        }
        values
    }

    fn read(table: &toml::Table) -> Result<Self> {
        const FIELDS: [&str; 4] = ["from", "to", "step", "factor"];
        if let Some(field) = table.keys().find(|field| !FIELDS.contains(&field.as_str())) {
            return Err(unknown("range field", field, FIELDS));
        }
        let number = |field: &str| match table.get(field) {
            Some(&Value::Integer(number)) => Ok(number as f64),
            Some(&Value::Float(number)) if number.is_finite() => Ok(number),
            None if field == "step" => Ok(1.0),
            _ => Err(error!(
                "a range needs a number for `{field}`; write it like {{ from = 1, to = 400, step = 1 }}"
            )),
        };
        let from = number("from")?;
        let to = number("to")?;
        let step = number("step")?;
        if from > to {
            bail!("the range from {from} to {to} runs backwards; write {{ from = {to}, to = {from} }}");
        } else if step <= 0.0 {
            bail!("a step of {step} never reaches the end; use a step above 0");
        }
        let mut spacing = Spacing::Step(step);
        let mut intervals = (to - from) / step;
        if table.contains_key("factor") {
            let factor = number("factor")?;
            if table.contains_key("step") {
                bail!("a range has a `step` or a `factor`; keep one");
            } else if factor <= 1.0 || from <= 0.0 {
                bail!(
                    "a factor of {factor} from {from} never reaches the end; use a factor above 1, and start above 0"
                );
            }
            let is_whole = table["from"].is_integer() && table["to"].is_integer();
            (spacing, intervals) =
                (Spacing::Factor { factor, is_whole }, libm::log(to / from) / libm::log(factor));
        }
        // Decimal steps are inexact in binary: 0.3 / 0.1 falls short of 3.
        let count = (intervals + 1e-9).floor() + 1.0;
        check_cell_count(count)?;
        Ok(Self { from, spacing, count: count as u64 })
    }
}

/// Refuses more cells than an experiment may have.
pub(crate) fn check_cell_count(cells: f64) -> Result<()> {
    if cells > limits::CELLS as f64 {
        let cells = grouped(cells as u128);
        let most = grouped(limits::CELLS);
        bail!(
            "that makes {cells} cells or more, over the limit of {most}; use larger steps or shorter lists"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> String {
        expand(&text.parse().unwrap()).unwrap().join(" ")
    }

    #[test]
    fn ranges_include_both_ends_and_print_as_typed() {
        assert_eq!(expanded("{ from = 0, to = 0.3, step = 0.1 }"), "0 0.1 0.2 0.3");
        assert_eq!(expanded("[1, { from = 10, to = 35, step = 10 }, 'a']"), "1 10 20 30 a");
        assert_eq!(expanded("{ from = 4, to = 4 }"), "4");
        assert_eq!(expanded("{ from = 10, to = 1_000, factor = 10 }"), "10 100 1000");
        assert_eq!(expanded("{ from = 1, to = 6, factor = 1.4 }"), "1 2 3 4 5");
        assert_eq!(expanded("{ from = 0.1, to = 0.5, factor = 2 }"), "0.1 0.2 0.4");
    }
}
