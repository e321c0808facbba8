//! The one figure that `plot --metric` asks for, as a chart or as a table of the same numbers.

mod chart;
mod columns;
mod curves;
mod grid;
mod records;
mod renames;
mod selection;
mod table;
mod trade_off;

use shardlab_core::error::{Error, Result, bail};
use shardlab_render::TextTable;
use shardlab_render::chart::Figure;

use super::Report;
use super::data::Data;
use super::legends;
use grid::Grid;
use renames::Renames;

/// A request says which rows of the results to show, and along what.
#[derive(Clone, Default)]
pub struct Request {
    pub metric: String,
    /// A column, an option, or another metric.
    pub x: String,
    /// A row must have one of the values that are given for each column.
    pub conditions: Vec<Condition>,
    pub renames: Vec<Rename>,
    /// These are of the axes as they are drawn, where x runs from left to right.
    pub x_axis: AxisRequest,
    pub y_axis: AxisRequest,
}

#[derive(Clone, Default)]
pub struct AxisRequest {
    pub label: Option<String>,
    pub is_log: bool,
}

/// A rename gives the `text` that is shown in place of a `spec`.
#[derive(Clone)]
pub struct Rename {
    pub spec: String,
    pub text: String,
}

impl std::str::FromStr for Rename {
    type Err = Error;

    /// A spec may hold `=`, so the text is what follows the last.
    fn from_str(text: &str) -> Result<Self> {
        match text.rsplit_once('=') {
            Some((spec, text)) if !text.trim().is_empty() => {
                Ok(Self { spec: spec.trim().to_owned(), text: text.to_owned() })
            }
            _ => bail!("write SPEC=TEXT, as in ring:vnodes=100=Ours"),
        }
    }
}

#[derive(Clone)]
pub struct Condition {
    pub column: String,
    pub value: String,
}

impl Report {
    pub fn asked_chart(&self, request: &Request) -> Result<Figure> {
        let data = Data::new(self);
        let mut figure = chart(&data, request)?;
        legends::shorten(&data, &mut figure);
        Ok(figure)
    }

    pub fn asked_table(&self, request: &Request) -> Result<TextTable> {
        let data = Data::new(self);
        let grid = Grid::new(&data, request)?;
        let renames = Renames::new(&data, &grid, &request.renames)?;
        let mut table =
            grid.x_metric.map_or_else(|| table::table(&data, &grid), |x| trade_off::table(&grid, x));
        let names = table.rows.iter_mut().flat_map(|row| row.iter_mut().take(table.text_columns));
        names.chain(table.headings.iter_mut().flatten()).for_each(|name| renames.apply(name));
        Ok(table)
    }
}

/// The legend still has whole specs.
pub(super) fn chart<'a>(data: &'a Data<'a>, request: &Request) -> Result<Figure> {
    let grid = Grid::new(data, request)?;
    let renames = Renames::new(data, &grid, &request.renames)?;
    let mut figure = chart::figure(data, &grid, request)?;
    figure.edit_names(&mut |name| renames.apply(name));
    Ok(figure)
}
