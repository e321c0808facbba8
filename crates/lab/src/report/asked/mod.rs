//! The one figure that `plot --metric` asks for, as a chart or as a table of the same numbers.

mod chart;
mod columns;
mod grid;
mod records;
mod selection;
mod table;

use shardlab_core::error::Result;
use shardlab_render::TextTable;
use shardlab_render::chart::Figure;

use super::Report;
use super::data::Data;
use grid::Grid;

/// A request says which rows of the results to show, and along what.
pub struct Request {
    pub metric: String,
    pub x: String,
    /// A row must have one of the values that are given for each column.
    pub conditions: Vec<Condition>,
}

#[derive(Clone)]
pub struct Condition {
    pub column: String,
    pub value: String,
}

impl Report {
    pub fn asked_chart(&self, request: &Request) -> Result<Figure> {
        let data = Data::new(self);
        chart::figure(&data, &Grid::new(&data, request)?)
    }

    pub fn asked_table(&self, request: &Request) -> Result<TextTable> {
        let data = Data::new(self);
        Ok(table::table(&data, &Grid::new(&data, request)?))
    }
}
