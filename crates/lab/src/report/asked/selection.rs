//! Picks the records that a request asks for, and settles what it leaves open.

use std::collections::HashMap;

use shardlab_core::error::{Result, bail};
use shardlab_core::group;
use shardlab_core::text::{excerpt, listed};
use shardlab_core::workload::Measure;

use super::Request;
use super::columns::Column;
use super::records::Record;
use crate::report::data::Data;
use crate::results::Timed;

const MOST_VALUES_LISTED: usize = 40;

/// A selection is the records to show, of which there is at least one, and what the reader must be told of them.
pub(super) struct Selection<'a> {
    pub x: Column<'a>,
    pub records: Vec<Record<'a>>,
    pub notes: Vec<String>,
}

/// A filter lets through the records that have any of its values in its column.
struct Filter<'a> {
    column: Column<'a>,
    values: Vec<String>,
}

impl Filter<'_> {
    fn passes(&self, value: Option<String>) -> bool {
        value.is_some_and(|value| self.values.contains(&value))
    }
}

impl<'a> Selection<'a> {
    pub fn new(
        data: &Data<'a>,
        request: &Request,
        x_metric: Option<&'a str>,
        records: Vec<Record<'a>>,
    ) -> Result<Self> {
        let is_axis =
            |column| !matches!(column, Column::Kind | Column::Measure | Column::Scenario | Column::Operation);
        let x = match x_metric {
            Some(name) => Column::Metric(name),
            None => Column::named(data, &records, &request.x, "--x", is_axis)?,
        };
        let mut wanted = Vec::new();
        for (name, conditions) in group::by_key(&request.conditions, |condition| &condition.column) {
            let column = Column::named(data, &records, name, "column", |_| true)?;
            wanted.push((
                column,
                conditions.iter().map(|condition| condition.value.as_str()).collect::<Vec<_>>(),
            ));
        }
        let mut selection = Self { x, records, notes: Vec::new() };
        let mut filters = Vec::new();
        for (column, typed) in wanted {
            let filter = selection.filter_for(data, column, &typed, &request.metric, !filters.is_empty())?;
            selection.records.retain(|record| filter.passes(column.of(data, record)));
            filters.push(filter);
        }
        selection.settle_open_columns(data, &filters);
        selection.keep_those_with_x(data)?;
        selection.note_absent_schemes(data, &filters);
        Ok(selection)
    }

    /// Refuses a value that no record has, and lists those that there are.
    fn filter_for(
        &self,
        data: &Data,
        column: Column<'a>,
        typed: &[&str],
        metric: &str,
        follows_others: bool,
    ) -> Result<Filter<'a>> {
        let present = group::distinct(self.records.iter().filter_map(|record| column.of(data, record)));
        let mut values = Vec::new();
        for typed in typed {
            let meant: Vec<_> =
                present.iter().filter(|value| column.means(data, typed, value)).cloned().collect();
            if meant.is_empty() {
                let scope = if follows_others { " that meets the earlier choices" } else { "" };
                bail!(
                    "no row of `{metric}`{scope} has the {} `{}`; {}",
                    column.name(),
                    excerpt(typed),
                    choices(&present)
                );
            }
            values.extend(meant);
        }
        Ok(Filter { column, values })
    }

    /// Keeps the records that are preferred, if there are any.
    fn prefer(&mut self, is_preferred: impl Fn(&Record) -> bool) {
        if self.records.iter().any(&is_preferred) {
            self.records.retain(is_preferred);
        }
    }

    /// What is not asked for is the keys, the cluster as it starts, the time of a lookup, and a scenario's last step.
    fn settle_open_columns(&mut self, data: &Data, filters: &[Filter]) {
        let x = self.x;
        let is_open = |column| x != column && filters.iter().all(|filter| filter.column != column);
        if is_open(Column::Measure) {
            // How popular keys are shows only in the requests.
            if matches!(x, Column::WorkloadOption("exponent" | "requests")) {
                self.prefer(|record| record.measure == Some(Measure::Requests));
            }
            self.prefer(|record| record.measure == Some(Measure::Keys));
        }
        if is_open(Column::Change) {
            self.prefer(|record| record.change.is_empty());
        }
        if is_open(Column::Operation) {
            self.prefer(|record| record.operation == Some(Timed::Lookup));
        }
        if is_open(Column::Step) && is_open(Column::LiveNodes) {
            let mut last_steps = HashMap::new();
            for step in self.records.iter().filter_map(|record| record.step) {
                let last = last_steps.entry(step.scenario).or_insert(0);
                *last = step.number.max(*last);
            }
            self.prefer(|record| record.step.is_some_and(|step| last_steps[step.scenario] == step.number));
        }
        if x == Column::Nodes && is_open(Column::Cluster) {
            let count = self.records.len();
            self.prefer(|record| data.clusters[record.index.cluster].is_count());
            if self.records.len() < count {
                self.notes.push("Clusters from files are left out.".to_owned());
            }
        }
    }

    /// A scheme without the option stays, as a level line. A workload without it has no place on the axis.
    fn keep_those_with_x(&mut self, data: &Data) -> Result<()> {
        let x = self.x;
        if self.records.iter().all(|record| x.of(data, record).is_none()) {
            bail!("none of the rows that were picked has `{}`; pick others, or another --x", x.name());
        }
        if !x.is_of_curve() {
            self.records.retain(|record| x.of(data, record).is_some());
        }
        Ok(())
    }

    fn note_absent_schemes(&mut self, data: &Data, filters: &[Filter]) {
        let mut is_shown = vec![false; data.schemes.specs.len()];
        for record in &self.records {
            is_shown[record.index.scheme] = true;
        }
        let mut absent = Vec::new();
        for (scheme, spec) in data.schemes.specs.iter().enumerate() {
            let mut of_scheme = filters.iter().filter(|filter| filter.column.is_of_scheme());
            if !is_shown[scheme] && of_scheme.all(|filter| filter.passes(filter.column.of_scheme(data, spec)))
            {
                absent.push(data.schemes.labels[scheme].as_str());
            }
        }
        if !absent.is_empty() {
            self.notes.push(format!("There is no such figure for {}.", listed(&absent)));
        }
    }
}

pub(super) fn choices(values: &[String]) -> String {
    if values.is_empty() {
        return "they have none, so leave it out".to_owned();
    }
    let shown: Vec<_> = values.iter().take(MOST_VALUES_LISTED).map(|value| format!("`{value}`")).collect();
    match values.len() - shown.len() {
        0 => format!("the choices are {}", shown.join(", ")),
        more => format!("the choices are {} and {more} more", shown.join(", ")),
    }
}
