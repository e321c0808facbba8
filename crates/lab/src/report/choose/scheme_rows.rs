//! The markers of a chart that has a row for each scheme.

use shardlab_render::chart::{Marks, Point, Series, Shape, Style};

use crate::report::data::Data;

/// Row markers are one figure of every scheme, such as what it moves.
pub(super) struct RowMarkers<'a> {
    pub label: &'a str,
    /// There is one for each row, with its x and its whisker.
    pub dots: Vec<Option<Point>>,
    pub theory: Vec<Option<f64>>,
}

/// A lone figure has each scheme's own marker. Several are told apart by their shapes, which follow their places in the list.
pub(super) fn series(data: &Data, schemes: &[usize], all: &[RowMarkers]) -> Vec<Series> {
    let styles = data.styles_of(schemes);
    let shown: Vec<_> =
        all.iter().enumerate().filter(|(_, markers)| markers.dots.iter().any(Option::is_some)).collect();
    let (mut series, mut theory) = (Vec::new(), Vec::new());
    for (place, &(number, markers)) in shown.iter().enumerate() {
        let shape = (all.len() > 1).then(|| Shape::ALL[number % Shape::ALL.len()]);
        series.extend(
            shape.map(|shape| Series::new(markers.label, Style::legend_of(shape), Marks::Dots(Vec::new()))),
        );
        // The markers of a row are spread over its height, so that equal values all show.
        let y_of = |row: usize| row as f64 + 0.75 * ((place as f64 + 0.5) / shown.len() as f64 - 0.5);
        for (row, (dot, &style)) in markers.dots.iter().zip(&styles).enumerate() {
            let style = shape.map_or(style, |shape| style.with_shape(shape));
            series.extend(
                dot.map(|dot| Series::new("", style, Marks::Dots(vec![Point { y: y_of(row), ..dot }]))),
            );
        }
        theory.extend(
            markers.theory.iter().enumerate().filter_map(|(row, x)| Some(Point::new((*x)?, y_of(row)))),
        );
    }
    series.extend(
        (!theory.is_empty()).then(|| Series::new("theory", Style::THEORY.as_tick(), Marks::Dots(theory))),
    );
    series
}
