//! What the program knows of a metric. The metrics themselves stand in the files of their studies.

/// A metric is one column of a per-trial file, and one `metric` of the summary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metric {
    /// The name in CSV files, which must never change.
    pub name: &'static str,
    /// One line for `shardlab list`.
    pub meaning: &'static str,
    pub unit: Unit,
    /// A chart's title. `{change}` stands for the change, and `{after}` for " after CHANGE" if there is one.
    pub title: &'static str,
    /// The label of a chart's axis. `{measure}` stands for what is counted.
    pub axis: &'static str,
    pub is_lower_better: bool,
}

/// A unit says how a metric is summarised, scaled and printed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// A count, a size or any other plain number.
    Plain,
    /// The square of the measure's own unit.
    Squared,
    /// A load over its fair load, which is at best 1.
    Ratio,
    /// A share of 1, or a chance.
    Share,
    /// It is 0 or 1 in each trial, so its mean is a chance and gets Wilson's interval.
    YesOrNo,
}

impl Metric {
    /// Returns a metric that is better when lower, and that charts call by its name.
    pub const fn new(name: &'static str, unit: Unit, meaning: &'static str) -> Self {
        Self { name, meaning, unit, title: name, axis: name, is_lower_better: true }
    }

    /// Gives the metric its words for charts. Only `report/choose/` decides what is drawn.
    pub const fn charted(self, title: &'static str, axis: &'static str) -> Self {
        Self { title, axis, ..self }
    }

    pub const fn higher_is_better(self) -> Self {
        Self { is_lower_better: false, ..self }
    }
}
